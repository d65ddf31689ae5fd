from .saving import save as save
from .shown import answer as answer
from .shown import caution as caution
from .shown import figure as figure
from .shown import methods as methods
from .shown import table as table
from .shown import text as text
