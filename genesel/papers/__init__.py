"""What the papers' notebooks need beyond the selectors and `evaluate`."""

from . import comparison, datasets, published, results, scores, steps, verdicts
