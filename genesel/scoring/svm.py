"""Support vector machines with LIBSVM's defaults."""

from sklearn.svm import SVC

from .engine import Classifier

CLASSIFIERS = {
    "svm-linear": Classifier(lambda seed: SVC(kernel="linear")),
    "svm-poly": Classifier(lambda seed: SVC(kernel="poly", gamma="auto")),
    "svm-rbf": Classifier(lambda seed: SVC(kernel="rbf", gamma="auto")),
    "svm-sigmoid": Classifier(lambda seed: SVC(kernel="sigmoid", gamma="auto")),
}
