"""What can be predicted. Each kind knows how it is stratified, shuffled and scored."""

from .base import Outcome
from .classes import Classes
from .intervals import Resampling
from .survival import Survival
from .value import Value

BY_HEADLINE = {kind.headline: kind for kind in (Classes, Survival, Value)}
