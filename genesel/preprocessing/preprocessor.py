"""The transformer that fits a recipe to training samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.stats import f_oneway
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..dataset import SCALES, align
from ..errors import GeneselError, check_choice, check_count, listing
from .recipe import Recipe
from .references import choose_references
from .scale import SCALE_WORDS, clipping_level, infer_scale, some_rows

DETECTED_READS = 10
_BLOCK_VALUES = 250_000


class Preprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Normalise, log, filter and impute expression values, as suits their scale.

    A sample's output depends only on itself and the fit. Genes are not z-scored.

    Parameters
    ----------
    scale : {"counts", "tpm", "linear", "log"}, optional
        What the values are. By default it is inferred from the training samples.
    normalise : bool, optional
        Whether to bring each sample to a common level. By default, where the matrix is a broad
        profile of abundances: not for a few dozen genes, log ratios or z-scores.
    reference_genes : int, default 0
        Normalise by this many stable genes, which an assay can measure, not by the profile.
    keep : sequence of gene names or column numbers, optional
        Genes that are never filtered out.

    Attributes
    ----------
    scale_ : str
    support_ : boolean array of shape (genes,)
        The genes in the output.
    references_ : array
        The columns that set each sample's level.
    recipe_ : Recipe
    means_ : array of shape (kept genes,)
        Training means, which stand in for missing values.

    Examples
    --------
    >>> Preprocessor(scale="tpm").fit_transform([[0, 3], [3, 7], [7, 15]])
    array([[0., 2.],
           [2., 3.],
           [3., 4.]])
    """

    def __init__(
        self,
        scale: str | None = None,
        *,
        normalise: bool | None = None,
        reference_genes: int = 0,
        keep: Sequence[str | int] | None = None,
    ) -> None:
        self.scale = scale
        self.normalise = normalise
        self.reference_genes = reference_genes
        self.keep = keep

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the steps from training samples.

        Give the labels: they keep genes that only a small class expresses, and they show
        whether the classes were sequenced to different depths, which is then undone.
        """
        if self.scale is not None:
            check_choice("scale", self.scale, SCALES)
        if self.normalise not in (None, True, False):
            raise GeneselError(f"normalise must be True, False or None, not {self.normalise!r}.")
        check_count("reference_genes", self.reference_genes, 0)
        if self.reference_genes and self.normalise is False:
            raise GeneselError("reference_genes are for normalising, but normalise is False.")
        labels = np.asarray(align(y, X, "labels"))
        X = self._values(X, reset=True)
        if y is not None and labels.shape != (len(X),):
            raise GeneselError(f"X has {len(X):,} samples, but y has shape {labels.shape}.")
        codes = np.zeros(len(X), int) if y is None else np.unique(labels, return_inverse=True)[1]
        forced = self._forced()
        self.scale_ = self.scale or infer_scale(X)
        if self.scale_ in ("counts", "tpm") and np.fmin.reduce(X, axis=None) < 0:
            raise GeneselError(
                f"The scale is {self.scale_!r}, but some values are negative. "
                "Use 'log' for logged values, or 'linear' for intensities."
            )
        self.references_, levels = choose_references(
            X, self.scale_, self.normalise, self.reference_genes, forced
        )
        recipe = Recipe(self.scale_, levels)
        parts = [recipe.shifts(rows[:, self.references_]) for rows in _blocks(X)]
        shifts = np.nan_to_num(np.concatenate(parts))
        self.recipe_, detected = _complete(recipe, X, shifts, codes)
        self._levels_differ = self.scale_ != "counts" and _differ(shifts, codes, 0.001)
        self._filter(X, forced, detected, np.bincount(codes).min())
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Log-scale values of the kept genes, with none missing."""
        check_is_fitted(self)
        X = self._values(X, reset=False)
        kept = np.flatnonzero(self.support_)
        result = np.empty((len(X), len(kept)))
        for rows, target in zip(_blocks(X), _blocks(result, X.shape[1]), strict=True):
            values = rows if len(kept) == X.shape[1] else rows.take(kept, axis=1)
            target[:] = self.recipe_.apply(values, rows[:, self.references_])
            if (missing := np.isnan(target)).any():
                np.copyto(target, self.means_, where=missing)
        return result

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the kept genes."""
        return super().get_feature_names_out(input_features)[self.support_]

    def describe(self) -> str:
        """What was done, in words for a report."""
        check_is_fitted(self)
        recipe, count = self.recipe_, len(self.references_)
        how = "given" if self.scale else "recognised"
        steps = [f"The data were {how} as {SCALE_WORDS[self.scale_]}."]
        if count:
            kind = "stable reference" if self.reference_genes else "well-measured"
            steps.append(
                f"Each sample was brought to a common level by its median ratio to the training "
                f"samples over {count:,} {kind} genes."
            )
        else:
            steps.append("Samples were taken to be on a common level already.")
        if self._levels_differ:
            steps.append(
                "The classes differ in that level, which was taken to be technical. If the matrix "
                "was cut down to genes that differ between them, it is not: use --no-normalise."
            )
        if recipe.thin_to is not None:
            steps.append(
                "The classes differ in sequencing depth, so reads were dropped at random from "
                "deeper samples until they matched the shallowest class."
            )
        if recipe.floor:
            steps.append(f"Values below {recipe.floor:.3g} were raised to it.")
        if self.scale_ != "log":
            added = f" after adding {recipe.offset:.3g}" if recipe.offset else ""
            steps.append(f"Logarithms to base 2 were taken{added}.")
        if self.support_.all():
            steps.append("No gene was filtered out.")
        else:
            aside = ", or were set aside as references" if self.reference_genes else ""
            steps.append(
                f"Filtering kept {self.support_.sum():,} of {self.n_features_in_:,} genes; the "
                f"rest were barely detected, constant or mostly missing{aside}."
            )
        if self.n_missing_:
            steps.append(
                f"Missing values ({self.n_missing_:,}) were replaced by their gene's mean."
            )
        return " ".join(steps)

    def _values(self, X: Any, reset: bool) -> np.ndarray:
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _forced(self) -> np.ndarray:
        forced = np.zeros(self.n_features_in_, dtype=bool)
        if self.keep is None or not len(self.keep):
            return forced
        genes = [self.keep] if isinstance(self.keep, str) else self.keep
        column_of: dict[Any, int] = {i: i for i in range(self.n_features_in_)}
        column_of |= {name: i for i, name in enumerate(getattr(self, "feature_names_in_", ()))}
        if unknown := [gene for gene in genes if gene not in column_of]:
            raise GeneselError(f"The data have no gene named {listing(unknown)}.")
        forced[[column_of[gene] for gene in genes]] = True
        return forced

    def _filter(self, X: np.ndarray, forced: np.ndarray, detected: float, smallest: int) -> None:
        known, above, total = np.zeros((3, X.shape[1]))
        low, high = np.full((2, X.shape[1]), np.nan)
        for rows in _blocks(X):
            logs = self.recipe_.apply(rows, rows[:, self.references_])
            above += (logs > detected).sum(axis=0, dtype=np.int32)
            known += len(logs)
            if (missing := np.isnan(logs)).any():
                known -= missing.sum(axis=0)
                logs[missing] = 0
            total += logs.sum(axis=0)
            low, high = np.fmin(low, np.fmin.reduce(rows)), np.fmax(high, np.fmax.reduce(rows))
        usable = (known >= len(X) / 2) & (high > low)
        if self.reference_genes:
            usable[self.references_] = False
        expressed = usable & (above >= max(2, min(0.1 * len(X), smallest / 2)))
        self.support_ = (expressed if expressed.any() else usable) | forced
        if not self.support_.any():
            raise GeneselError(
                f"No gene varies across the {len(X)} sample(s) and is measured in half of them."
            )
        self.means_ = (total / np.maximum(known, 1))[self.support_]
        self.n_missing_ = int((len(X) - known[self.support_]).sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _blocks(X: np.ndarray, width: int | None = None) -> Iterator[np.ndarray]:
    """Views of a few rows at a time, so that no temporary is the size of the matrix."""
    step = max(8, _BLOCK_VALUES // (width or X.shape[1]))
    return (X[start : start + step] for start in range(0, len(X), step))


def _complete(
    recipe: Recipe, X: np.ndarray, shifts: np.ndarray, codes: np.ndarray
) -> tuple[Recipe, float]:
    """The recipe with its floor and offset, and the output value above which a gene is detected."""
    if recipe.scale == "log":
        return recipe, -np.inf
    if recipe.scale == "tpm":
        return replace(recipe, offset=1.0), 1.0
    sizes = np.exp2(shifts)
    if recipe.scale == "counts":
        thin_to = _common_depth(shifts, codes)
        read = 1 / (thin_to or float(np.median(sizes)))
        return replace(recipe, offset=read, thin_to=thin_to), np.log2(DETECTED_READS * read)
    most = max(10, _BLOCK_VALUES // X.shape[1])
    rows = some_rows(X, most)
    scaled = rows / some_rows(sizes, most)[:, None]
    if np.mean(scaled < 0) > 0.01:
        floor = offset = -np.median(scaled[scaled < 0]) / 2  # negative intensities are pure noise
    elif clipped := clipping_level(rows):
        floor = offset = clipped
    else:
        floor, offset = scaled.min(where=scaled > 0, initial=np.finfo(float).max) / 2, 0.0
    return replace(recipe, floor=float(floor), offset=float(offset)), np.log2(2 * floor + offset)


def _common_depth(shifts: np.ndarray, codes: np.ndarray) -> float | None:
    """The depth that nearly all samples reach, if the classes differ in depth.

    Dividing by depth leaves shallow samples noisier and richer in zeros, which a classifier finds.
    """
    if not _differ(shifts, codes, 0.05):
        return None
    shallowest = min(_by_class(shifts, codes), key=np.mean)
    return float(np.exp2(np.quantile(shallowest, 0.1)))


def _differ(shifts: np.ndarray, codes: np.ndarray, significance: float) -> bool:
    """Whether the classes' levels differ by a quarter or more, and by more than chance."""
    classes = _by_class(shifts, codes)
    if np.ptp([members.mean() for members in classes]) < np.log2(1.25):
        return False
    return len(classes) < len(shifts) and not f_oneway(*classes).pvalue > significance


def _by_class(shifts: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    return [shifts[codes == code] for code in range(codes.max() + 1)]
