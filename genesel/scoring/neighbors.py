"""Nearest neighbours."""

from sklearn.neighbors import KNeighborsClassifier

from .engine import Classifier

CLASSIFIERS = {
    "1nn": Classifier(lambda seed: KNeighborsClassifier(1)),
    "3nn": Classifier(lambda seed: KNeighborsClassifier(3)),
    "5nn": Classifier(lambda seed: KNeighborsClassifier(5)),
}
