"""Held-out predictions for subsets of genes, as refitting the classifier would give them."""

from .classifiers import CLASSIFIERS, make_classifier
from .folds import fold_codes
from .scorer import SubsetScorer
