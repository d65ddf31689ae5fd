"""The transformer that fits a recipe to training samples."""

from collections.abc import Sequence, Sized
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..dataset import align
from ..errors import GeneselError, check_count, in_words, listing
from .blanks import judge_blanks
from .depth import DETECTED_READS, by_class, common_depth, differ, too_shallow
from .logs import UNLOGGED, Conversion, log_terms
from .recipe import Recipe
from .references import choose_references, find_housekeepers, share_seen
from .scale import SCALE_WORDS, clipping_level, scale_of, some_rows
from .tally import Tally, row_blocks

_VALUES_READ = 250_000


@dataclass(eq=False, repr=False)
class Preprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Normalise, log, filter and impute expression values, as suits their scale.

    A sample's output depends only on itself and the fit. It is log2, higher for more RNA, and not
    z-scored.

    Parameters
    ----------
    scale : {"counts", "tpm", "linear", "log", "ct", "ratio"}, optional
        What the values are. By default it is inferred from the training samples.
    normalise : bool, optional
        Whether to bring each sample to a common level. By default, where the matrix is a broad
        profile of abundances: not for a few dozen genes, log ratios or z-scores.
    reference_genes : int, or sequence of gene names or column numbers, default 0
        Normalise by these genes, or by this many stable ones, and leave them out of the output.
    keep : sequence of gene names or column numbers, optional
        Genes that are never filtered out.
    symbols : sequence of str, optional
        Each column's gene symbol, to recognise housekeepers by. By default the column names.
    measurable : sequence of gene names or column numbers, optional
        The only genes that may be picked as stable references.

    Attributes
    ----------
    scale_ : str
    support_ : boolean array of shape (genes,)
        The genes in the output.
    references_ : array
        The columns that set each sample's level.
    normalised_by_ : {"", "profile", "housekeepers", "stable", "named"}
    housekeepers_ : array
        The columns of the usual housekeepers, if this is a targeted assay.
    recipe_ : Recipe
    undetected_ : boolean array of shape (genes,)
        The genes whose blanks are below the detection limit, and not missing at random.
    depths_differ_ : bool
        Whether the classes were sequenced to different depths.

    Examples
    --------
    >>> Preprocessor(scale="tpm").fit_transform([[0, 3], [3, 7], [7, 15]])
    array([[0., 2.],
           [2., 3.],
           [3., 4.]])
    """

    scale: str | None = None
    _: KW_ONLY
    normalise: bool | None = None
    reference_genes: int | Sequence[str | int] = 0
    keep: Sequence[str | int] | None = None
    symbols: Sequence[str] | None = None
    measurable: Sequence[str | int] | None = None

    def fit(self, X: Any, y: Any = None, cohorts: Any = None) -> Self:
        """Learn the steps from training samples.

        Give the labels: they keep genes that only a small class expresses, and they show
        whether the classes were sequenced to different depths, which is then undone. With each
        sample's cohort, depths are compared within cohorts.
        """
        if self.normalise not in (None, True, False):
            raise GeneselError(f"normalise must be True, False or None, not {self.normalise!r}.")
        normalise = None if self.normalise is None else bool(self.normalise)
        y, cohorts = align(y, X, "labels"), align(cohorts, X, "cohorts")
        X = self._values(X, reset=True)
        codes = _class_codes(_by_sample(y, "y", len(X)))
        cohorts = pd.factorize(_by_sample(cohorts, "cohorts", len(X)))[0]
        forced = np.isin(np.arange(X.shape[1]), self._columns(self.keep))
        names = getattr(self, "feature_names_in_", ())
        self.symbols_ = names if self.symbols is None else self.symbols
        self.scale_ = scale_of(X, self.scale, self.symbols_)
        self.housekeepers_ = find_housekeepers(X, self.scale_, self.symbols_, forced)
        barred = np.full(X.shape[1], self.measurable is not None)
        barred[self._columns(self.measurable)] = False
        if (wanted := self._wanted_references(X)) and normalise is False:
            raise GeneselError("reference_genes are for normalising, but normalise is False.")
        self.normalised_by_, self.references_, levels = choose_references(
            X, self.scale_, normalise, wanted, barred | forced, self.housekeepers_
        )
        recipe = Recipe(self.scale_, levels)
        parts = [recipe.shifts(X[rows, self.references_]) for rows in row_blocks(X.shape)]
        shifts = np.nan_to_num(np.concatenate(parts))
        self._levels_differ = self.scale_ != "counts" and differ(shifts, codes, 0.001)
        self.recipe_ = _completed(recipe, X, shifts, codes)
        self._filter(X, codes, forced, cohorts)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Log-scale values of the kept genes, with none missing."""
        check_is_fitted(self)
        X = self._values(X, reset=False)
        kept = np.flatnonzero(self.support_)
        stand_ins = np.where(self.undetected_, self._limits, self._usual)[kept]
        result = np.empty((len(X), len(kept)))
        for rows in row_blocks(X.shape):
            values = X[rows] if len(kept) == X.shape[1] else X[rows].take(kept, axis=1)
            result[rows] = self.recipe_.apply(values, X[rows, self.references_])
            np.copyto(result[rows], stand_ins, where=np.isnan(result[rows]))
        return result

    def conversion(self, columns: Any) -> Conversion:
        """The steps for a few columns measured alone: logs and blanks, no normalisation."""
        check_is_fitted(self)
        floor, offset = self.recipe_.floor, self.recipe_.offset
        if self.scale_ == "counts":
            floor, offset = log_terms(np.empty(0), "counts")
        per_gene = (part[columns] for part in (self._usual, self.undetected_, self._limits))
        return Conversion(self.scale_, floor, offset, *per_gene)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the kept genes."""
        return super().get_feature_names_out(input_features)[self.support_]

    def describe(self) -> str:
        """What was done, in words for a report."""
        check_is_fitted(self)
        recipe = self.recipe_
        steps = [f"The data were read as {SCALE_WORDS[self.scale_]}."]
        if self.scale_ == "ct":
            steps.append("They were subtracted from 40, so that higher means more RNA.")
        steps.append(self._describe_level())
        if recipe.thin_to is not None:
            steps.append(
                "The classes differ in sequencing depth, so reads were dropped at random from "
                "deeper samples until they matched the shallowest class."
            )
        elif self.depths_differ_:
            steps.append(
                "The classes differ in how many genes go undetected, as when they differ in "
                "sequencing depth, so only genes that some class measures well were kept."
            )
        if recipe.floor:
            steps.append(f"Values below {recipe.floor:.3g} were raised to it.")
        if self.scale_ in UNLOGGED:
            added = f" after adding {recipe.offset:.3g}" if recipe.offset else ""
            steps.append(f"Logarithms to base 2 were taken{added}.")
        if self.support_.all():
            steps.append("This step kept every gene.")
        else:
            aside = ", or were set aside as references" if self._sets_aside else ""
            steps.append(
                f"Filtering kept {self.support_.sum():,} of {self.n_features_in_:,} genes; the "
                f"rest were barely detected, constant or mostly missing{aside}."
            )
        if self.n_undetected_:
            steps.append(
                f"Blanks that gather in dim genes or in one class ({self.n_undetected_:,}) were "
                "taken as undetected, and put just below the lowest values measured."
            )
        if self.n_missing_:
            steps.append(
                f"Missing values ({self.n_missing_:,}) were replaced by their gene's mean."
            )
        return " ".join(steps)

    def _describe_level(self) -> str:
        if not self.normalised_by_:
            return "Samples were taken to be on a common level already."
        kind = {"profile": "well-measured", "housekeepers": "housekeeping"}
        genes = f"{len(self.references_):,} {kind.get(self.normalised_by_, 'reference')} genes"
        if self.normalised_by_ != "profile" and len(self.symbols_):
            genes += f" ({in_words(self.symbols_[column] for column in self.references_)})"
        differs = " The classes differ in that level, which was taken to be technical."
        return (
            "Each sample was brought to a common level by its median ratio to the training "
            f"samples over {genes}.{differs if self._levels_differ else ''}"
        )

    @property
    def _sets_aside(self) -> bool:
        return self.normalised_by_ in ("named", "stable")

    def _values(self, X: Any, reset: bool) -> np.ndarray:
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _columns(self, genes: Any) -> list[int]:
        if genes is None or not len(genes):
            return []
        genes = [genes] if isinstance(genes, str) else genes
        column_of: dict[Any, int] = {i: i for i in range(self.n_features_in_)}
        column_of |= {name: i for i, name in enumerate(getattr(self, "feature_names_in_", ()))}
        if unknown := [gene for gene in genes if gene not in column_of]:
            raise GeneselError(f"The data have no gene named {listing(unknown)}.")
        return list(dict.fromkeys(column_of[gene] for gene in genes))

    def _wanted_references(self, X: np.ndarray) -> Any:
        """A number of genes to find, or the columns of the named ones."""
        wanted: Any = self.reference_genes
        if isinstance(wanted, Sized):
            wanted = self._columns(wanted)
            if (dim := np.compress(share_seen(X, self.scale_, wanted) < 0.5, wanted)).size:
                names = listing(np.take(self.symbols_, dim) if len(self.symbols_) else dim)
                raise GeneselError(f"These reference genes are mostly undetected: {names}.")
        else:
            check_count("reference_genes", wanted, 0)
        return wanted or 0

    def _too_shallow(self, X: np.ndarray, codes: np.ndarray, cohorts: Any) -> np.ndarray:
        recipe = self.recipe_
        if self.scale_ == "ratio" or recipe.offset == recipe.floor > 0:  # arrays have no zeros
            return np.zeros(X.shape[1], dtype=bool)
        parts = by_class(np.arange(len(X)), cohorts)
        masks = [too_shallow(X, self.scale_, codes, rows, self.undetected_) for rows in parts]
        return np.any(masks, axis=0)

    def _filter(self, X: np.ndarray, codes: np.ndarray, forced: np.ndarray, cohorts: Any) -> None:
        sizes = np.bincount(codes)
        tally = Tally(sizes, X.shape[1], _detected(self.recipe_))
        for rows in row_blocks(X.shape):
            tally.add(self.recipe_.apply(X[rows], X[rows, self.references_]), codes[rows])
        usable = np.fmax.reduce(X) > np.fmin.reduce(X)
        self.undetected_, self._limits = judge_blanks(tally, self.scale_)
        usable &= (tally.known >= len(X) / 2) | self.undetected_
        shallow = self._too_shallow(X, codes, cohorts)
        self.depths_differ_ = self.recipe_.thin_to is not None or bool(shallow.any())
        if self._sets_aside:
            usable[self.references_] = False
        expressed = usable & (tally.above >= max(2, min(0.1 * len(X), sizes.min() / 2)))
        choices = (genes for genes in (expressed & ~shallow, expressed) if genes.any())
        self.support_ = next(choices, usable) | forced
        if not self.support_.any():
            raise GeneselError(
                f"No gene varies across the {len(X)} sample(s) and is measured in half of them."
            )
        at_limit = self.undetected_ * (1 - tally.known / len(X))
        self._usual = tally.mean + at_limit * (self._limits - tally.mean)
        blanks = (len(X) - tally.known) * self.support_
        self.n_undetected_ = int(blanks[self.undetected_].sum())
        self.n_missing_ = int(blanks[~self.undetected_].sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _by_sample(values: Any, name: str, n_samples: int) -> np.ndarray:
    """A value for each sample; the same for all if none are given."""
    values = np.zeros(n_samples) if values is None else np.asarray(values)
    if values.shape != (n_samples,):
        raise GeneselError(f"X has {n_samples:,} samples, but {name} has shape {values.shape}.")
    return values


def _class_codes(y: np.ndarray) -> np.ndarray:
    """Classes from 0. In a pipeline y may be a number or a survival time, which has none."""
    codes = np.unique(y, return_inverse=True)[1]
    return codes if y.dtype.names is None and codes.max() < len(y) / 2 else np.zeros_like(codes)


def _detected(recipe: Recipe) -> float:
    """The output value above which a gene is detected."""
    if recipe.scale == "counts":
        return np.log2(DETECTED_READS * recipe.offset)
    if recipe.scale == "linear":
        return np.log2(2 * recipe.floor + recipe.offset)
    return {"tpm": 1.0, "ct": 0.0}.get(recipe.scale, -np.inf)


def _completed(recipe: Recipe, X: np.ndarray, shifts: np.ndarray, codes: np.ndarray) -> Recipe:
    """The recipe with its floor, offset and thinning."""
    sizes = np.exp2(shifts)
    if recipe.scale == "counts":
        thin_to = common_depth(shifts, codes)
        return replace(recipe, offset=1 / (thin_to or float(np.median(sizes))), thin_to=thin_to)
    most = max(10, _VALUES_READ // X.shape[1])
    rows = some_rows(X, most)
    if not clipping_level(rows):  # scaling would smear a pile of clipped values
        rows = rows / some_rows(sizes, most)[:, None]
    floor, offset = log_terms(rows, recipe.scale)
    return replace(recipe, floor=floor, offset=offset)
