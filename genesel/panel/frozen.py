"""A panel with all that it takes to judge a new sample."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.patients import with_patients
from ..dataset import Dataset
from ..engine.settings import Settings
from ..engine.training import Fitted, Training
from ..errors import GeneselError, check_count
from ..genes import resolve
from ..preprocessing import levels_lost
from ..preprocessing.recipe import Recipe
from ..preprocessing.references import BROAD_PROFILE
from . import file
from .assay import ALONE
from .envelope import wild_values
from .handover import Handover
from .intake import Intake
from .matching import described
from .method import Equation, fit_panel
from .parts import GENE_LISTS, Parts
from .provenance import check_about, record
from .roles import gene_roles
from .threshold import Threshold

_ALONE = "The panel's own genes were put on the log2 scale, and no other gene is used."
_CONTRARY = (
    "In the calibration samples the genes run against their direction in training. Check those "
    "samples' outcomes, and that any Ct or delta Ct values were declared as such."
)


class Panel(Parts):
    """Genes, preprocessing and model, frozen. Make one with `Evaluation.freeze`, `fit` or `load`.

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("golub-bundled")
    >>> panel = Panel.fit(data, n_genes=5)
    >>> list(panel.predict(data.X[panel.genes]))[:4]
    ['sample', 'predicted', 'p_ALL', 'p_AML']
    """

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
        fit = partial(fit_panel, covariates=bool(covariates))
        asked = {"positive": positive, "sensitivity": sensitivity, "specificity": specificity}
        return cls.of(
            fit(training).equation, data.fingerprint, training, fit, provenance, identities, **asked
        )

    @classmethod
    def of(
        cls,
        equation: Equation,
        fingerprint: str,
        training: Training,
        fit: Callable[[Training], Fitted],
        provenance: Mapping[str, Any] | None = None,
        identities: pd.DataFrame | None = None,
        **cut_off: Any,
    ) -> "Panel":
        """Freeze what `fit` gave for these samples. Only a cut-off is still to be chosen.

        The `fingerprint` is of the Dataset as it was given, before any patients were recognised.
        """
        data, steps, columns = training.data, training.preprocessor, equation.columns
        training.outcome.check_folds(data.patients, 2)
        asked, way = Threshold.asked(training.outcome, **cut_off), equation.assay.normalised_by
        identities = resolve(data) if identities is None else identities
        controls = training.settings.controls(data.X.columns)
        made = record(data, data.X.to_numpy()[:, columns]) | {
            "fingerprint": fingerprint,
            "gene_ids": list(data.X.columns[columns]),
            "parameters": controls | {"random_state": training.seed},
            "preprocessing": _ALONE if way in ALONE else steps.describe(),
            "cautions": list(data.cautions),
        }
        check_about(provenance or {}, made)
        if way == "panel" and data.X.shape[1] < BROAD_PROFILE:
            made["directions"] = "relative"
        roles = gene_roles(training, columns, equation.encoder)["role"]
        model: Any = equation.model
        if asked:
            model = replace(model, link=replace(model.link, threshold=asked.fit(training, fit)))
        return cls(
            described(identities, columns, roles),
            described(identities, steps.references_ if way == "references" else ()),
            described(identities, steps.references_ if way == "profile" else ()),
            equation.assay,
            model,
            made | dict(provenance or {}),
            equation.encoder,
            data.platform,
        )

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
            "at_prevalence_<class>" and the equation's "score"; for survival, "risk", higher
            being worse; for a number, "predicted". `attrs["notes"]` has the cautions, and what
            was done to the file.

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

    def calls(self, intake: Intake, prevalence: Any = None) -> pd.DataFrame:
        """`predict`'s table for a file that has been judged."""
        table = self.model.link.table(intake.scores, intake.predictions, intake.calls, prevalence)
        notes = [*self.cautions, *intake.notes, *table.attrs.get("notes", ())]
        if self.earlier:  # its calls do not come from the equation
            table = table.drop(columns=table.filter(regex="^score").columns)
        if (refused := intake.reasons != "").any():
            # As objects, a blank cannot turn the class 1 into 1.0.
            table = table.astype(dict.fromkeys(table.select_dtypes(["integer", bool]), object))
            table = table[~refused].reindex(table.index)
        table.insert(0, "sample", intake.data.X.index)
        home = "as in calibration" if self.assay.calibrated else "as in training"
        table["platform"] = np.where(intake.elsewhere, "another platform", home)
        if verdict := self.provenance.get("verdict"):
            table["verdict"] = verdict
        if "note" in table:
            table["note"] = table.pop("note")
        table["refused"] = intake.reasons
        table.attrs["notes"] = notes
        return table

    def calibrate(self, bridge: Dataset) -> "Panel":
        """A new Panel, moved to the platform of a few samples whose outcome is known.

        Three of each class are enough, and controls alone will do. No gene is chosen again.
        """
        intake = Intake.of(self, self.model.link.in_own_terms(bridge))
        self.model.link.check_bridge(data := intake.data)
        y = self.model.link.outcomes(data)
        if len(y) < 2:
            raise GeneselError(
                "Calibration takes at least two samples, and three a class is better."
            )
        intake.check_samples(skip=False)
        made = record(data, intake.reading.raw[:, : len(self.markers)])
        made |= {"parent": self.checksum, "scale": intake.reading.scale}
        identities = resolve(data)
        measured = iter(intake.strongest_columns)
        genes: dict[str, Any] = {
            name: tuple(
                described(identities, [place], [gene.role])[0]
                if place >= 0
                else replace(gene, copies=0)
                for gene, place in zip(getattr(self, name), measured, strict=False)
            )
            for name in GENE_LISTS
        }
        inputs = self.provenance["inputs"]
        inputs = sorted(inputs.values()) if isinstance(inputs, dict) else inputs
        provenance = self.provenance | {"inputs": inputs, "calibration": made}
        moved = self.moved(intake, y)
        targets = self.model.link.targets(y)
        if np.vdot(intake.scores, targets - targets.mean(axis=0)) < 0:
            provenance["cautions"] = [*provenance.get("cautions", ()), _CONTRARY]
        return replace(moved, provenance=provenance, **genes)

    def moved(self, intake: Intake, y: np.ndarray) -> "Panel":
        """The part of `calibrate` that changes predictions."""
        old, reading, recipe = self.assay, intake.reading, self.assay.recipe
        wild = wild_values(intake.logs, self.model.link.groups(y), self.model.spreads)
        plain = reading.logs.copy()
        plain[:, : wild.shape[1]][wild] = np.nan
        logs = np.where(wild, np.nan, intake.logs)
        # Where no other gene sets the level, the usual values become this platform's own.
        lift = np.nanmedian(plain - logs) if old.normalised_by == "panel" else 0.0
        model = self.model.calibrated(logs + lift, y, intake.covariates)
        if old.normalised_by == "panel":
            floor, offset = recipe.floor * 2**lift, recipe.offset * 2**lift
            recipe = Recipe(recipe.scale, model.levels, floor, offset)
        assay = replace(
            old,
            scale=reading.scale,
            has_levels=not (
                reading.are_ratios
                or levels_lost(reading.raw, reading.scale, intake.data.scale == "log")
            ),
            recipe=replace(recipe, thin_to=None),
            limits=old.limits + model.levels - self.model.levels,
            envelope=old.envelope.moved_to(plain, np.median(model.spreads / self.model.spreads)),
            pooled=False,
            calibrated=True,
        )
        return replace(self, model=model, assay=assay, platform=intake.data.platform, earlier=None)

    def handover(self) -> Handover:
        """The sheet for the laboratory. It displays itself, and `save` writes it as a page."""
        return Handover(self)

    def save(self, path: str | Path) -> None:
        """Write the panel as JSON."""
        file.write(self.to_json(), path)

    @classmethod
    def load(cls, path: str | Path) -> "Panel":
        """Read a saved panel. A cut, edited or newer file is refused."""
        content = file.read(path)
        try:
            return cls.from_json(content)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise GeneselError(f"{path} is not laid out as a panel is: {error!r}.") from None
