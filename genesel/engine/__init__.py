"""Folds, workers and saved progress: where methods meet samples that they never saw."""
