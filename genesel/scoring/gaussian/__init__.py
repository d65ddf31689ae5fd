"""Gaussian classifiers: LDA, QDA and naive Bayes."""
