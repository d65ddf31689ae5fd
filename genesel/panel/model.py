"""A panel with all that it takes to judge a new sample."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.covariates import Encoder
from ..cohorts.patients import with_patients
from ..dataset import Dataset, Displayed
from ..engine.settings import Settings
from ..engine.training import Training
from ..errors import GeneselError, check_count, in_words, listing, option
from ..genes import resolve
from ..preprocessing import levels_lost
from ..preprocessing.references import BROAD_PROFILE
from ..preprocessing.scale import SCALE_WORDS
from . import file, stored
from .assay import ALONE, Assay
from .envelope import wild_values
from .handover import Handover
from .intake import Intake
from .matching import Gene, described
from .method import PanelMethod, predictions
from .prevalence import at_shares, class_shares
from .provenance import record
from .threshold import Threshold

_ALONE = "The panel's own genes were put on the log2 scale, and no other gene is used."
_CONTRARY = (
    "In the calibration samples the genes run against their direction in training. Check those "
    "samples' outcomes, and that any Ct or delta Ct values were declared as such."
)


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Displayed):
    """Genes, preprocessing and model, frozen. Make one with `fit` or `load`.

    Attributes
    ----------
    classes : tuple
        Empty if the outcome is a time to an event or a number.
    markers : tuple of Gene
        The genes that the model weighs, in the order of choice.
    references : tuple of Gene
        The reference genes, if any were asked for. `genes` has the ids of both.
    landmarks : tuple of Gene
        Genes from across the profile, for a panel that normalises by them.
    provenance : dict
        What the panel was made from, and how. It holds no sample's id or values.

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("golub-bundled")
    >>> panel = Panel.fit(data, n_genes=5)
    >>> list(panel.predict(data.X[panel.genes]))[:4]
    ['sample', 'predicted', 'p_ALL', 'p_AML']
    """

    classes: tuple[Any, ...]
    markers: tuple[Gene, ...]
    references: tuple[Gene, ...]
    landmarks: tuple[Gene, ...]
    assay: Assay
    model: Any
    provenance: dict[str, Any]
    encoder: Encoder | None = None
    threshold: Threshold | None = None
    platform: str = ""

    @classmethod
    def fit(
        cls,
        data: Dataset,
        n_genes: int | None = None,
        max_genes: int | None = None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
        reference_genes: int | Iterable[str] = 0,
        normalise: bool | None = None,
        random_state: int = 0,
        provenance: Mapping[str, Any] | None = None,
        identities: pd.DataFrame | None = None,
        *,
        measurable: Any = None,
        covariates: bool = False,
        positive: Any = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> "Panel":
        """Run, on all samples, the procedure that `evaluate` scores as "panel".

        Parameters
        ----------
        data, n_genes, max_genes, include, exclude, measurable, reference_genes, normalise
            As for `evaluate`.
        covariates : bool, default False
            Also use the Dataset's covariates, and choose genes for what they add to those.
        positive, sensitivity, specificity : optional
            A class, and one of the two that its calls must reach. The cut-off is chosen on inner
            folds, which `random_state` seeds.
        provenance : mapping, optional
            More to record, such as `Evidence.findings`. It must be fit for JSON.
        identities : DataFrame, optional
            `genes.resolve`'s table for `data`, where its defaults do not do.
        """
        settings = Settings.of(
            data,
            n_genes=n_genes,
            max_genes=max_genes,
            include=include,
            exclude=exclude,
            measurable=measurable,
            reference_genes=reference_genes,
            normalise=normalise,
            directions=False,
        )
        check_count("random_state", random_state, 0)
        training = Training(with_patients(data)[0], settings, random_state)
        method = PanelMethod(bool(covariates))
        asked = Threshold.asked(training.outcome, positive, sensitivity, specificity)
        fitted, steps = method.fit(training), training.preprocessor
        identities = resolve(data) if identities is None else identities
        way = fitted.assay.normalised_by
        made = record(data, data.X.to_numpy()[:, fitted.columns]) | {
            "parameters": settings.controls(data.X.columns) | {"random_state": random_state},
            "preprocessing": _ALONE if way in ALONE else steps.describe(),
            "cautions": list(data.cautions),
        }
        if way == "panel" and data.X.shape[1] < BROAD_PROFILE:
            made["directions"] = "relative"
        return cls(
            tuple(getattr(training.outcome, "classes", np.empty(0)).tolist()),
            described(identities, fitted.columns),
            described(identities, steps.references_ if way == "references" else ()),
            described(identities, steps.references_ if way == "profile" else ()),
            fitted.assay,
            fitted.model,
            made | dict(provenance or {}),
            fitted.encoder,
            asked and asked.fit(training, method.fit),
            data.platform,
        )

    @property
    def genes(self) -> list[str]:
        """The ids of all that must be measured: the markers, then any reference genes."""
        return list(dict.fromkeys(g.id for g in (*self.markers, *self.references) if g.copies))

    @property
    def covariates(self) -> list[str]:
        """What must be known of a patient besides the genes."""
        return self.encoder.covariates if self.encoder else []

    @property
    def kind(self) -> str:
        """What the panel predicts: "classes", "survival" or "value"."""
        return "classes" if self.classes else self.model.kind

    @property
    def task(self) -> str:
        """The same, for readers."""
        return in_words(self.classes) or {"survival": "survival", "value": "a number"}[self.kind]

    @property
    def linear(self) -> Any:
        """The model, or for a version 1 panel the nearest one that has an equation."""
        return getattr(self.model, "linear", self.model)

    @property
    def is_relative(self) -> bool:
        """Whether it is known only how the genes move against one another, as on a small assay."""
        return self.provenance.get("directions") == "relative"

    @property
    def effects(self) -> np.ndarray:
        """Each gene's log2 change with the outcome, or if `is_relative` that less their mean."""
        effects = self.linear.effects
        return effects - self.is_relative * effects.mean(axis=1, keepdims=True)

    @property
    def needs_profile(self) -> bool:
        """Whether new samples must be measured across the profile, to be normalised."""
        return self.assay.normalised_by == "profile"

    def needs(self) -> str:
        """What must be known of a new sample, in words."""
        size = len({gene.id for gene in self.markers if gene.copies})
        own = "its one gene" if size == 1 else f"its {size} genes"
        text = f"The panel needs only {own} measured."
        if self.references:
            names = in_words(gene for gene in self.references if gene.copies)
            text = f"The panel needs only {own} and these reference genes: {names}."
        elif self.needs_profile:
            text = (
                f"The panel needs the whole profile: {own}, and for normalisation the "
                f"{len(self.landmarks):,} others listed in its file. For an assay of a few genes, "
                f"choose a panel again without {option('normalise')}."
            )
        if self.encoder:
            text += f" It also takes each patient's {in_words(self.covariates)}."
        made = "calibrated" if self.assay.calibrated else "trained"
        return f"{text} It was {made} on {SCALE_WORDS[self.assay.scale]}."

    @property
    def cautions(self) -> list[str]:
        """The cautions of the run that made the panel, after any verdict but "supported"."""
        verdict = self.provenance.get("verdict") or "supported"
        warning = f"The verdict on this panel was {verdict!r}. Do not rely on its predictions."
        return [warning] * (verdict != "supported") + list(self.provenance.get("cautions", ()))

    def predict(
        self, data: Dataset | pd.DataFrame, skip_refused: bool = False, *, prevalence: Any = None
    ) -> pd.DataFrame:
        """Judge each sample on its own values alone.

        Parameters
        ----------
        data : Dataset or DataFrame
            Declare a Dataset's `scale` if it is not that of the training data.
        skip_refused : bool, default False
            Leave a few unfit samples without a call, and say why in a column "refused".
        prevalence : mapping or float, optional
            The classes' shares where the panel is used; by default those of the study. A number
            is the share of the positive class, or else of the rarer of two.

        Returns
        -------
        DataFrame
            A row per sample. For classes, "predicted", "p_<class>" for equally common classes,
            and "at_prevalence_<class>"; for survival, "risk", higher being worse; for a number,
            "predicted". `attrs["notes"]` has the cautions, and what was done to the file.

        Raises
        ------
        GeneselError
            If needed genes are absent, or the file or a sample is plainly on another scale.
        """
        intake = Intake.of(self, data)
        if intake.barrier:
            raise GeneselError(intake.barrier)
        intake.check_samples(skip_refused)
        calls = self.calls(intake, prevalence)
        return calls if skip_refused else calls.drop(columns="refused")

    def scores(self, intake: Intake) -> np.ndarray:
        """The model's output for every sample, refused or not."""
        soften = intake.elsewhere | self.assay.pooled
        rows = ~np.isnan(intake.logs).all(axis=1, keepdims=True)
        logs = np.where(rows, intake.logs, self.linear.levels)
        return predictions(self.model, logs, intake.covariates, soften)

    def calls(self, intake: Intake, prevalence: Any = None) -> pd.DataFrame:
        """`predict`'s table for a file that has been judged."""
        scores, notes = self.scores(intake), [*self.cautions, *intake.notes]
        if self.classes:
            table, assumed = self._class_columns(scores, prevalence)
            notes += [self.threshold.describe()] if self.threshold else []
            notes.append(assumed)
        elif prevalence:
            raise GeneselError(f"{option('prevalence')} is for classes, and this panel has none.")
        else:
            table, assumed = pd.DataFrame(self.model.table(scores)), ""
        if (refused := intake.reasons != "").any():
            if self.classes:  # as objects, a blank cannot turn the class 1 into 1.0
                table = table.astype({"predicted": object})
            table = table[~refused].reindex(table.index)
        table.insert(0, "sample", intake.data.X.index)
        home = "as in calibration" if self.assay.calibrated else "as in training"
        table["platform"] = np.where(intake.elsewhere, "another platform", home)
        if verdict := self.provenance.get("verdict"):
            table["verdict"] = verdict
        if assumed:
            table["note"] = assumed
        table["refused"] = intake.reasons
        table.attrs["notes"] = notes
        return table

    def decided(self, probabilities: np.ndarray) -> np.ndarray:
        """Each sample's call, as a place among `classes`."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return self.codes(self.threshold.calls(probabilities, list(map(str, self.classes))))

    def _class_columns(self, given: np.ndarray, prevalence: Any) -> tuple[pd.DataFrame, str]:
        names, threshold = list(map(str, self.classes)), self.threshold
        sizes = pd.Series(self.provenance["samples"])[names]
        shares = class_shares(sizes, prevalence, threshold.positive if threshold else None)
        columns = [f"{prefix}_{name}" for prefix in ("p", "at_prevalence") for name in names]
        table = pd.DataFrame(np.hstack([given, at_shares(given, shares)]), columns=columns)
        table.insert(0, "predicted", [self.classes[code] for code in self.decided(given)])
        listed = in_words(f"{name} {100 * share:.3g}%" for name, share in shares.items())
        source = "" if prevalence else ", as in the study"
        return table, f"p_ assumes equal classes; at_prevalence_ assumes {listed}{source}."

    def log_values(self, data: Dataset | pd.DataFrame) -> pd.DataFrame:
        """The markers in log2 as the model sees them, after the checks of `predict`."""
        intake = Intake.of(self, data)
        intake.check_samples(skip=False)
        return intake.frame(intake.logs)

    def codes(self, labels: Iterable[Any]) -> np.ndarray:
        """Each label's place among `classes`, whatever its case; −1 for any other."""
        places = {str(name).casefold(): place for place, name in enumerate(self.classes)}
        places |= {str(name): place for place, name in enumerate(self.classes)}
        return np.array([places.get(s, places.get(s.casefold(), -1)) for s in map(str, labels)])

    def outcomes(self, data: Dataset) -> np.ndarray:
        """What is known of some samples, as the model takes it."""
        needed = {"classes": ["y"], "survival": ["time", "event"], "value": ["value"]}[self.kind]
        if any(getattr(data, name) is None for name in needed):
            options = in_words(option("label" if name == "y" else name) for name in needed)
            raise GeneselError(
                f"This takes the outcome, which {data.name} lacks. Name it with {options}."
            )
        if data.y is None or not self.classes:
            return data.outcome.y
        if (codes := self.codes(data.y)).max() < 0:
            raise GeneselError(
                f"The classes of {data.name}, {listing(data.y.unique())}, are not the panel's, "
                f"{listing(self.classes)}. Rename them: {option('classes', ['Panel=Cohort'])}."
            )
        return codes

    def calibrate(self, bridge: Dataset) -> "Panel":
        """A new Panel, moved to the platform of a few samples whose outcome is known.

        Three of each class are enough, and controls alone will do. No gene is chosen again.
        """
        intake = Intake.of(self, bridge)
        y, data = self.outcomes(intake.data), intake.data
        if data.y is not None and self.classes and y.min() < 0:
            raise GeneselError(
                f"The panel has no class {listing(data.y[y < 0].unique())}. Keep only samples of "
                f"{listing(self.classes)}, with {option('classes')}."
            )
        if len(y) < 2:
            raise GeneselError(
                "Calibration takes at least two samples, and three a class is better."
            )
        intake.check_samples(skip=False)
        made = record(data, intake.reading.raw[:, : len(self.markers)])
        made |= {"parent": self.checksum, "scale": intake.reading.scale}
        identities = resolve(data)
        measured = iter(intake.strongest_columns)
        roles: dict[str, Any] = {
            role: tuple(
                described(identities, [column])[0] if column >= 0 else replace(gene, copies=0)
                for gene, column in zip(getattr(self, role), measured, strict=False)
            )
            for role in ("markers", "references", "landmarks")
        }
        inputs = self.provenance["inputs"]
        inputs = sorted(inputs.values()) if isinstance(inputs, dict) else inputs
        provenance = self.provenance | {"inputs": inputs, "calibration": made}
        moved = self.moved(intake, y)
        if np.vdot(moved.effects, self.effects) < 0:
            provenance["cautions"] = [*provenance.get("cautions", ()), _CONTRARY]
        return replace(moved, provenance=provenance, **roles)

    def moved(self, intake: Intake, y: np.ndarray) -> "Panel":
        """The part of `calibrate` that changes predictions."""
        old, reading = self.assay, intake.reading
        wild = wild_values(
            intake.logs, y if self.classes else np.zeros(len(y)), self.linear.spreads
        )
        model = self.linear.calibrated(np.where(wild, np.nan, intake.logs), y, intake.covariates)
        plain = reading.logs.copy()
        plain[:, : wild.shape[1]][wild] = np.nan
        assay = replace(
            old,
            scale=reading.scale,
            has_levels=not (reading.are_ratios or levels_lost(reading.raw, reading.scale)),
            limits=old.limits + model.levels - self.linear.levels,
            envelope=old.envelope.moved_to(plain, np.median(model.spreads / self.linear.spreads)),
            pooled=False,
            calibrated=True,
        )
        return replace(self, model=model, assay=assay, platform=intake.data.platform)

    def handover(self) -> Handover:
        """The sheet for the laboratory. It displays itself, and `save` writes it as a page."""
        return Handover(self)

    @cached_property
    def checksum(self) -> str:
        """What identifies this panel: the key of that name in its file."""
        return file.document(self._content())["checksum"]

    def _content(self) -> dict[str, Any]:
        return {"kind": self.model.kind, **asdict(self)}

    def save(self, path: str | Path) -> None:
        """Write the panel as JSON."""
        file.write(self._content(), path)

    @classmethod
    def load(cls, path: str | Path) -> "Panel":
        """Read a saved panel. A cut, edited or newer file is refused."""
        content = file.read(path)
        try:
            panel = cls(**stored.parts(content))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise GeneselError(f"{path} is not laid out as a panel is: {error!r}.") from None
        vars(panel)["checksum"] = content["checksum"]
        return panel

    def __repr__(self) -> str:
        names = in_words(gene.symbol or gene.id for gene in self.markers if gene.copies)
        title = f"Panel for {self.task}, from {self.provenance['dataset']}: {names}"
        return "\n".join([title, self.needs(), *self.cautions])
