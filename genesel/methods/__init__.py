"""What can be evaluated: any estimator, a list of genes, or a short name for an estimator."""

from ..engine.training import Method
from .given import by_name, read_method
from .selected import Ranking
from .shortcuts import METHODS, NETWORK_METHOD, default_methods
from .signature import Signature
