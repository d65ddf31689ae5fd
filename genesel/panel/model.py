"""A panel with all that it takes to classify a new sample."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..dataset import Dataset
from ..errors import GeneselError, check_count, listing
from ..evaluation.study import Study
from ..genes import resolve
from ..methods import fit_panel
from ..preprocessing.recipe import Recipe
from ..preprocessing.references import well_measured
from ..preprocessing.scale import SCALE_WORDS
from ..selection.discriminant import Discriminant
from . import file, refusals
from .envelope import Envelope, Measured
from .matching import Gene, candidates, check_found, training_genes

_OPTIONAL_LANDMARKS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Genes, preprocessing and classifier, frozen. Make one with `fit` or `load`.

    Attributes
    ----------
    classes : tuple
    markers : tuple of Gene
        The panel, in the order of choice. `genes` gives their ids.
    references : tuple of Gene
        The genes that an assay must also measure, in the reference-gene mode.
    landmarks : tuple of Gene
        Genes from across the profile, which show whether a sample is on the training scale.
        A panel that needs the whole profile normalises by them.
    provenance : dict
        What the panel was made from, and how. It holds no sample's id or values.

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("khan-bundled")
    >>> list(Panel.fit(data, n_genes=5).predict(data))
    ['sample', 'predicted', 'p_BL', 'p_EWS', 'p_NB', 'p_RMS']
    """

    classes: tuple[Any, ...]
    markers: tuple[Gene, ...]
    references: tuple[Gene, ...]
    landmarks: tuple[Gene, ...]
    recipe: Recipe
    discriminant: Discriminant
    envelope: Envelope
    provenance: dict[str, Any]

    @classmethod
    def fit(
        cls,
        data: Dataset,
        n_genes: int | None = None,
        max_genes: int | None = None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
        reference_genes: int = 0,
        normalise: bool | None = None,
        random_state: int = 0,
        provenance: Mapping[str, Any] | None = None,
        identities: pd.DataFrame | None = None,
    ) -> "Panel":
        """Run, on all samples, the procedure that `evaluate` scores as "panel".

        Parameters
        ----------
        data, n_genes, max_genes, include, exclude, reference_genes, normalise, random_state
            As for `evaluate`.
        provenance : mapping, optional
            More to record, such as the held-out accuracy. It must be fit for JSON.
        identities : DataFrame, optional
            `genes.resolve`'s table for `data`, where its defaults do not do.
        """
        study = Study.of(data, n_genes, max_genes, include, exclude, reference_genes, normalise)
        check_count("random_state", random_state, 0)
        training = study.training(np.ones(len(study.y), dtype=bool), random_state)
        X, steps, classifier = study.X, training.preprocessor, fit_panel(training)

        columns, landmarks = training.columns[classifier.order_], steps.references_
        if reference_genes or not len(landmarks):
            landmarks = well_measured(X, steps.scale_, _OPTIONAL_LANDMARKS)
        measured = Measured(X[:, columns], X[:, steps.references_], X[:, landmarks])
        identities = resolve(data) if identities is None else identities
        record = {
            "genesel": __version__,
            "dataset": data.name,
            "inputs": dict(data.sources),
            "samples": {str(name): int(n) for name, n in data.labels.value_counts().items()},
            "parameters": study.settings.controls(data.X.columns) | {"random_state": random_state},
            "preprocessing": steps.describe(),
        }
        return cls(
            tuple(np.unique(data.labels.to_numpy()).tolist()),
            training_genes(identities, columns),
            training_genes(identities, steps.references_ if reference_genes else ()),
            training_genes(identities, landmarks),
            steps.recipe_,
            classifier.discriminant_,
            Envelope.around(measured, steps.recipe_, classifier.discriminant_),
            record | dict(provenance or {}),
        )

    @property
    def genes(self) -> list[str]:
        """The ids of the panel's genes, in the order of choice."""
        return [gene.id for gene in self.markers]

    @property
    def needs_profile(self) -> bool:
        """Whether new samples must be measured across the profile, to be normalised."""
        return bool(len(self.recipe.levels)) and not self.references

    def needs(self) -> str:
        """What must be measured in a new sample, in words."""
        own = "its one gene" if len(self.markers) == 1 else f"its {len(self.markers)} genes"
        given = f"Give {SCALE_WORDS[self.recipe.scale]}, measured as in training."
        if self.references:
            names = ", ".join(map(str, self.references))
            return f"The panel needs only {own} and these reference genes: {names}. {given}"
        if not self.needs_profile:
            return f"The panel needs only {own} measured. {given}"
        return (
            f"The panel needs the whole profile: {own}, and for normalisation the "
            f"{len(self.landmarks):,} others listed in its file. {given} For an assay of a few "
            "genes, choose the panel again with reference genes (--reference-genes 5)."
        )

    def predict(self, data: Dataset | pd.DataFrame, skip_refused: bool = False) -> pd.DataFrame:
        """Classify each sample on its own values alone.

        Parameters
        ----------
        data : Dataset or DataFrame
        skip_refused : bool, default False
            Leave a few unfit samples without a call, and say why in a column "refused".

        Returns
        -------
        DataFrame
            A row per sample: "sample", "predicted", and "p_<class>" for each class.

        Raises
        ------
        GeneselError
            If a needed gene is absent, or a sample is mostly blank or plainly on another scale.
        """
        logs, reasons = self._screened(data, skip_refused)
        called = np.flatnonzero(reasons == "")
        probabilities = self.discriminant.probabilities(logs.to_numpy()[called])
        calls = pd.DataFrame(probabilities, called, [f"p_{name}" for name in self.classes])
        calls.insert(0, "predicted", [self.classes[i] for i in probabilities.argmax(1)])
        if skip_refused:  # as objects, a blank cannot turn the class 1 into 1.0
            calls = calls.astype({"predicted": object}).reindex(range(len(logs)))
            calls["refused"] = reasons
        calls.insert(0, "sample", logs.index)
        return calls.reset_index(drop=True)

    def log_values(self, data: Dataset | pd.DataFrame) -> pd.DataFrame:
        """The panel's genes as the classifier sees them, after the checks of `predict`."""
        return self._screened(data, skip_refused=False)[0]

    def save(self, path: str | Path) -> None:
        """Write the panel as JSON."""
        file.write(asdict(self), path)

    @classmethod
    def load(cls, path: str | Path) -> "Panel":
        """Read a saved panel. A cut, edited or newer file is refused."""
        content = file.read(path)
        try:
            return cls(
                tuple(content["classes"]),
                tuple(Gene(**gene) for gene in content["markers"]),
                tuple(Gene(**gene) for gene in content["references"]),
                tuple(Gene(**gene) for gene in content["landmarks"]),
                Recipe(**_with_arrays(content["recipe"])),
                Discriminant(**_with_arrays(content["discriminant"])),
                Envelope(**_with_arrays(content["envelope"])),
                content["provenance"],
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise GeneselError(f"{path} is not laid out as a panel is: {error!r}.") from None

    def __repr__(self) -> str:
        return f"Panel of {listing(self.markers, 10)} for {listing(self.classes)}"

    def _oriented(self, data: Any) -> Dataset:
        """A Dataset with genes in columns. In a small table, only the ids show which way is up."""
        if isinstance(data, pd.DataFrame):
            data = Dataset(data)
        if not isinstance(data, Dataset):
            raise GeneselError(
                f"A panel finds its genes by id, so it takes a Dataset or a DataFrame, "
                f"not {type(data).__name__}. Read a file with genesel.io.read_matrix."
            )
        in_rows, in_columns = (ids.astype(str).isin(self.genes).sum() for ids in data.X.axes)
        if in_columns == 0 and in_rows == len(self.genes):
            return Dataset(data.X.T, name=data.name, scale=data.scale)
        return data

    def _screened(self, data: Any, skip_refused: bool) -> tuple[pd.DataFrame, np.ndarray]:
        """The panel's genes on the log scale, and why each sample is refused, or ""."""
        data = self._oriented(data)
        needed = (*self.markers, *self.references)
        found = candidates(needed, self.landmarks, data)
        check_found(needed, found, data)
        values, landmarks = _values(data, self.markers, found), _values(data, self.landmarks, found)
        references = landmarks if self.needs_profile else _values(data, self.references, found)
        self._check_file(data, values)
        measured = Measured(values, references, landmarks)
        breaches = self.envelope.breaches(measured, self.recipe, self.discriminant)
        refused = [
            *refusals.unmeasured(data.X.index, values, references, self.needs()),
            *refusals.off_scale(data.X.index, breaches, SCALE_WORDS[self.recipe.scale]),
        ]
        reasons = refusals.reasons(refused, skip_refused)
        logs = self.recipe.apply(values, references)
        return pd.DataFrame(logs, index=data.X.index, columns=self.genes), reasons

    def _check_file(self, data: Dataset, values: np.ndarray) -> None:
        if len(values) > 2 and (empty := np.isnan(values).all(axis=0)).any():
            raise GeneselError(
                f"{data.name} has no values for {listing(np.array(self.genes)[empty])}. "
                "Measure them, or choose a new panel without them (--exclude)."
            )
        expected, kinds = SCALE_WORDS[self.recipe.scale], {data.scale, self.recipe.scale}
        if data.scale and len(kinds) == 2 and ("log" in kinds or kinds == {"counts", "tpm"}):
            raise GeneselError(
                f"{data.name} is on a different scale: it holds {SCALE_WORDS[data.scale]}, but the "
                f"panel was trained on {expected}. Give those, or train on data like these."
            )


def _values(data: Dataset, genes: Sequence[Gene], found: dict[str, list[str]]) -> np.ndarray:
    """The genes' columns; NaN for a gene that is not there exactly once."""
    single = np.array([len(found[gene.id]) == 1 for gene in genes], dtype=bool)
    names = [found[gene.id][0] for gene in genes if len(found[gene.id]) == 1]
    values = np.full((len(data.X), len(genes)), np.nan)
    values[:, single] = data.X[names].to_numpy()
    return values


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value, dtype=np.float64) if isinstance(value, list) else value
        for name, value in fields.items()
    }
