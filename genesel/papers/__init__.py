"""What the papers' notebooks need beyond the selectors and `evaluate`."""

from . import comparison, datasets, published, results, scores, steps, verdicts

__all__ = ["comparison", "datasets", "published", "results", "scores", "steps", "verdicts"]
