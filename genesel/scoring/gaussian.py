"""Gaussian classifiers."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from .engine import Classifier

CLASSIFIERS = {
    "lda": Classifier(lambda seed: LinearDiscriminantAnalysis()),
    "qda": Classifier(lambda seed: QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1)),
    "naive-bayes": Classifier(lambda seed: GaussianNB()),
}
