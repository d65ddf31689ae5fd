"""Gaussian classifiers: LDA, QDA and naive Bayes."""

from ..engine import Classifier
from .bayes import BayesEngine
from .lda import LDAEngine
from .models import LDA, QDA, NaiveBayes
from .qda import QDAEngine

CLASSIFIERS = {
    "lda": Classifier(lambda seed: LDA(), LDAEngine),
    "qda": Classifier(lambda seed: QDA(), QDAEngine),
    "naive-bayes": Classifier(lambda seed: NaiveBayes(), BayesEngine),
}
