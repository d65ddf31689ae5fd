"""Decision trees and their ensembles."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from .engine import Classifier

CLASSIFIERS = {
    "tree": Classifier(lambda seed: DecisionTreeClassifier(random_state=seed)),
    "bagging": Classifier(
        lambda seed: RandomForestClassifier(max_features=None, random_state=seed)
    ),
    "forest": Classifier(lambda seed: RandomForestClassifier(random_state=seed)),
}
