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
from ..errors import GeneselError, check_count, counted, in_words, option
from ..genes import resolve
from ..plots.captions import captioned
from ..preprocessing.references import BROAD_PROFILE
from . import calibration, file
from .assay import ALONE
from .handover import Handover
from .intake import Intake
from .matching import described
from .method import Equation, fit_panel
from .parts import Parts
from .prevalence import plain_shares
from .provenance import check_about, record
from .roles import gene_roles
from .threshold import Threshold

_ALONE = "The panel's own genes were put on the log2 scale, and no other gene is used."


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
        roles = gene_roles(training, columns, equation.encoder, prior=equation.model.fixed)["role"]
        model: Any = equation.model
        if (positive := cut_off.get("positive")) is not None:
            own = {"positive": str(positive), "threshold": asked and asked.fit(training, fit)}
            model = replace(model, link=replace(model.link, **own))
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
        self,
        data: Dataset | pd.DataFrame,
        skip_refused: bool = False,
        *,
        prevalence: Any = None,
        provisional: bool = False,
    ) -> pd.DataFrame:
        """Check a file against the panel's ranges, and judge each sample on its own values.

        Parameters
        ----------
        data : Dataset or DataFrame
            Declare a Dataset's `scale` if it is not that of the training data.
        skip_refused : bool, default False
            Leave a few unfit samples without a call, and say why in a column "refused".
        prevalence : mapping or float, optional
            The classes' shares where the panel is used; by default those of the study. A number
            is the share of the positive class, or else of the rarer of two.
        provisional : bool, default False
            Go on where the cut-off seems to have moved, and add a column that marks the rows.

        Returns
        -------
        DataFrame
            A row per sample. For classes, "predicted", "p_<class>" for equally common classes,
            "at_prevalence_<class>" and the equation's "score"; for survival, "risk", higher
            being worse; for a number, "predicted". `attrs["notes"]` has the cautions, and what
            was done to the file. On another platform there is no risk group or survival, and
            "predicted" is the likeliest class, whatever cut-off was asked for.

        Raises
        ------
        GeneselError
            If needed genes are absent, the file or a sample is plainly on another scale, or the
            cut-off seems to have moved.
        """
        intake, prevalence = self._intake(data), plain_shares(prevalence)
        intake.check_samples(skip_refused)
        if (doubt := intake.doubt(prevalence)) and not provisional:
            mix = f", or if the mix is really so, give it here as {option('prevalence')}"
            raise GeneselError(
                f"{doubt} To settle it, `calibrate` the panel: on three samples of each class, or "
                f"on this file with a rough {option('prevalence')}. Or go on with "
                f"{option('provisional', True)}{mix * (not prevalence)}."
            )
        calls = self.calls(intake, prevalence, withhold=intake.is_elsewhere)
        if provisional:
            calls["provisional"] = intake.is_elsewhere
            for words in ("notes", "cautions") if doubt else ():
                calls.attrs[words].insert(0, f"These calls are provisional. {doubt}")
        if not skip_refused:
            del calls["refused"]
            calls.attrs["shown"]["columns"].remove("refused")
        return calls

    def _intake(self, data: Dataset | pd.DataFrame) -> Intake:
        if (intake := Intake.of(self, data)).barrier:
            raise GeneselError(intake.barrier)
        return intake

    def explain(self, data: Dataset | pd.DataFrame) -> pd.DataFrame:
        """What each gene, and any covariate, adds to each sample's score.

        That is its weight times its distance from its usual value, so a gene that was left out
        adds nothing. A row's sum and `attrs["usual"]`, the score of the usual sample, make the
        score. With more than two classes, it is the score of the likeliest. A refused sample's
        row is blank.
        """
        intake, model = self._intake(data), self.model
        contrasts = model.link.contrasts.to_numpy()
        contrasts = contrasts[(intake.scores @ contrasts.T).argmax(axis=1)]
        gaps = np.nan_to_num(intake.checked[:, : len(self.markers)] - model.levels)
        names = [gene.id for gene in self.markers]
        if self.encoder:
            gaps = np.c_[gaps, intake.covariates - model.covariate_means]
            names += [term.covariate for term in self.encoder.terms]
        parts = pd.DataFrame((gaps * (contrasts @ model.weights)).T, names, intake.data.X.index)
        parts = parts.groupby(level=0, sort=False).sum().T
        usual = (intake.scores * contrasts).sum(axis=1) - parts.sum(axis=1)
        parts[intake.reasons != ""] = np.nan
        parts = parts.drop(columns=[gene.id for gene in self.markers if not gene.copies])
        parts.attrs = {"usual": usual.tolist(), "names": {g.id: g.name for g in self.markers}}
        return captioned(parts, "reasons", direction=f"Red speaks for {model.link.rising}.")

    def check(self, data: Dataset | pd.DataFrame) -> pd.DataFrame:
        """A row for each well: its value, its x as on the sheet, its range, and its "status"."""
        intake = self._intake(data)
        wide = " These ranges are wide, as they were not measured on this platform."
        return captioned(intake.table, "wells", wide=wide * intake.is_wide)

    def calls(self, intake: Intake, prevalence: Any = None, withhold: bool = False) -> pd.DataFrame:
        """`predict`'s table for a file that has been judged. A validation withholds nothing."""
        calls = None if withhold else intake.calls
        table = self.model.link.table(intake.scores, intake.predictions, calls, prevalence)
        history = [f"When the panel was made: {caution}" for caution in self.cautions]
        cautions, rules = [*intake.notes, *history], table.attrs.get("notes", [])
        if self.earlier:  # its calls do not come from the equation
            table = table.drop(columns=table.filter(regex="^score").columns)
        if (refused := intake.reasons != "").any():
            # As objects, a blank cannot turn the class 1 into 1.0.
            table = table.astype(dict.fromkeys(table.select_dtypes(["integer", bool]), object))
            table = table[~refused].reindex(table.index)
        table.insert(0, "sample", intake.data.X.index)
        home = "as in calibration" if self.assay.calibrated else "as in training"
        table["platform"] = "another platform" if intake.is_elsewhere else home
        table["left_out"] = intake.left_out
        if verdict := self.provenance.get("verdict"):
            table["verdict"] = verdict
        if "note" in table:
            table["note"] = table.pop("note")
        table["refused"] = intake.reasons
        groups = table.get("predicted" if self.classes else "risk_group", pd.Series())
        tally = in_words(f"{count:,} {name}" for name, count in groups.value_counts().items())
        summary = f"Results for {counted(np.sum(~refused), 'sample')}{f': {tally}' * bool(tally)}."
        summary += f" No call for {counted(refused.sum(), 'sample')}." * bool(refused.any())
        table.attrs = {"notes": cautions + rules, "cautions": cautions, "summary": summary}
        shown = captioned(table, "calls", rules=" ".join(rules)).attrs["shown"]
        for name in table.filter(regex="^(p|at_prevalence|survival_at)_"):
            shown["headings"] = shown["headings"] | {name: self.model.link.heading(name)}
            shown["formats"] = shown["formats"] | {name: "{:.0%}"}
        return table

    def calibrate(self, bridge: Dataset | pd.DataFrame, prevalence: Any = None) -> "Panel":
        """A new Panel, moved to the platform of some samples. No gene is chosen again.

        With outcomes, three samples of each class are enough, and controls alone will do. A panel
        that was calibrated on this platform before adds them to what it learnt then.

        Without outcomes it takes a dozen samples or more, that are typical of the patients to
        come. For classes, give their rough shares as `prevalence`; any labels are then unused.
        For survival that is optional, and is the share of events by the panel's horizon.
        """
        return calibration.calibrated(self, bridge, plain_shares(prevalence))

    def moved(self, intake: Intake, y: np.ndarray) -> "Panel":
        """The part of `calibrate` that changes predictions."""
        return calibration.moved(self, intake, y)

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
