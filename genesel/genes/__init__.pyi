from .annotation import annotate as annotate
from .enrichment import enrich as enrich
from .identifiers import coverage as coverage
from .identifiers import resolve as resolve
from .identifiers import translate as translate
from .network import Network as Network
from .network import load_network as load_network
