"""The sheet that a laboratory works from: the genes, the equation and a worked example."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from ..cohorts.covariates import Term
from ..preprocessing.logs import LAST_CYCLE, UNLOGGED
from ..preprocessing.scale import SCALE_WORDS
from ..storage import atomic_path
from .assay import DYNAMIC_RANGE, plain_logs
from .parts import Parts

_FORMULAS = {
    "ct": f"{LAST_CYCLE} − Ct. A well that is undetermined, or later than that, has x = 0",
    "counts": "log2(count + 0.5)",
    "tpm": "log2(TPM + 1)",
    "linear": f"log2(value), after raising any value to 1/{DYNAMIC_RANGE} of the sample's median",
}


@dataclass(frozen=True, eq=False)
class Handover:
    """Its tables are `genes`, `equation`, `gaps` and `example`. It holds no real sample."""

    panel: Parts

    @cached_property
    def _used(self) -> np.ndarray:
        return np.array([gene.copies > 0 for gene in self.panel.markers])

    @property
    def _terms(self) -> tuple[Term, ...]:
        return self.panel.encoder.terms if self.panel.encoder else ()

    @cached_property
    def equation(self) -> pd.DataFrame:
        """Each term's weight in each score, covariates in their own units, and the constant."""
        panel, model, terms = self.panel, self.panel.model, self._terms
        contrasts = model.link.contrasts
        table = (contrasts.to_numpy() @ np.c_[model.weights, model.intercepts]).T
        for row, term in enumerate(terms, start=len(panel.markers)):
            table[row] /= term.spread
            table[-1] -= term.mean * table[row]
        names = [*map(str, panel.markers), *(term.name for term in terms), "constant"]
        whole = pd.DataFrame(table, pd.Index(names, name="term"), contrasts.index)
        return whole[np.pad(self._used, (0, len(terms) + 1), constant_values=True)]

    @property
    def gaps(self) -> pd.DataFrame:
        """Each covariate term's x where the covariate is blank, or is none of the known levels."""
        levels = self.panel.encoder.levels if self.panel.encoder else {}
        rows = [(t.name, ", ".join(levels.get(t.covariate, ())), t.mean) for t in self._terms]
        return pd.DataFrame(rows, columns=["term", "known levels", "x if blank or unknown"])

    def _as_measured(self, logs: np.ndarray) -> np.ndarray:
        scale = self.panel.assay.scale
        if scale not in UNLOGGED:
            return np.round(LAST_CYCLE - logs if scale == "ct" else logs, 2)
        return np.array([float(f"{value:.3g}") for value in np.exp2(logs)]).round(
            0 if scale == "counts" else 12
        )

    @cached_property
    def genes(self) -> pd.DataFrame:
        """What to measure: each gene's role, its usual value here, and its x if it has no value."""
        panel, assay, levels = self.panel, self.panel.assay, self.panel.model.levels
        genes = (*panel.markers, *panel.references)
        table = pd.DataFrame(map(vars, genes))[["symbol", "id", "entrez"]]
        roles = [gene.role for gene in panel.markers]
        table["expression"] = roles + ["reference gene"] * len(panel.references)
        table["usual value"] = self._as_measured(assay.envelope.levels[: len(genes)])
        usual = assay.recipe.levels if assay.normalised_by == "panel" else levels
        table["usual x"] = pd.Series(np.r_[usual, assay.recipe.levels][: len(genes)])
        table["x if blank"] = pd.Series(np.where(assay.undetected, assay.limits, levels))
        return table[[gene.copies > 0 for gene in genes]].reset_index(drop=True)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A made-up sample that is typical of a high score: as measured, and its x."""
        assay, model = self.panel.assay, self.panel.model
        effects, levels = (
            model.effects[model.link.contrasts.iloc[-1].argmax()],
            assay.envelope.levels,
        )
        raw = self._as_measured(levels + np.pad(effects, (0, len(levels) - len(effects))))[None]
        raw[0, np.flatnonzero(~self._used)] = np.nan
        logs = plain_logs(raw, assay.scale) if self._level_cancels else assay.logs(raw, assay.scale)
        return raw[0], np.where(self._used, logs[0, : len(effects)], model.levels)

    @property
    def _level_cancels(self) -> bool:
        assay = self.panel.assay
        return assay.normalised_by == "panel" and assay.steps(assay.scale).scale not in UNLOGGED

    @cached_property
    def example(self) -> pd.DataFrame:
        """The worked example: what is measured, each x, each weight times x, and their sum."""
        (raw, logs), usual = self._sample, [term.mean for term in self._terms]
        x = pd.Series(np.r_[logs[self._used], usual, 1], self.equation.index)
        parts = self.equation.mul(x, axis=0).add_prefix("adds to ")
        given = np.r_[raw[: len(logs)][self._used], usual, np.nan]
        table = pd.concat([parts.assign(measured=given, x=x), parts.sum().to_frame("sum").T])
        return table[["measured", "x", *parts]].rename_axis("term")

    @property
    def result(self) -> dict[str, Any]:
        """What the panel says of the worked example."""
        panel, model = self.panel, self.panel.model
        covariates = np.zeros((1, len(self._terms)))
        scores = model.scores(self._sample[1][None], covariates)
        given = model.linked(scores, panel.assay.pooled)
        table = model.link.table(scores, given, model.link.calls(given))
        return table.filter(regex="^(?!at_prevalence|note|score)").iloc[0].to_dict()

    @property
    def conversion(self) -> list[str]:
        """The steps from what is measured to each gene's x."""
        assay = self.panel.assay
        recipe, blank = assay.steps(assay.scale), "A gene with no value takes its “x if blank”"
        whose = {
            "panel": "the genes that have a value",
            "references": "the reference genes",
            "profile": f"the {len(recipe.levels):,} genes of the profile that panel.json lists",
        }.get(assay.normalised_by)
        if recipe.scale in UNLOGGED:
            value = f"max(v, {recipe.floor:.4g})" if recipe.floor else "v"
            formula = f"x = log2({value}{f' + {recipe.offset:.4g}' * bool(recipe.offset)})."
            level = (
                f"Find the sample's level: the median of log2(v) − usual x over {whose}, skipping "
                "any v of zero or less. Divide each value v by 2 to the power of that level."
            )
            return [*[level] * bool(whose), formula, f"{blank}."]
        formula = f"x = {_FORMULAS.get(assay.scale, 'the value as it is')}."
        level = f"the median of x − usual x over {whose}"
        level += ", skipping any x of 0" * (recipe.scale == "ct")
        if self._level_cancels:
            return [formula, f"{blank}, plus {level}."]
        return [formula, *[f"From each x subtract {level}."] * bool(whose), f"{blank}."]

    @property
    def decision(self) -> list[str]:
        """From the score to the answer."""
        model = self.panel.model
        elsewhere = (
            "For a sample from another platform, as genesel predict marks it, multiply the score "
            f"by {model.sureness_elsewhere:.4f} before taking that probability."
        )
        pooled = "The panel comes from several cohorts, so do that for every sample."
        steps = model.link.describe()
        return steps + [elsewhere, *[pooled] * self.panel.assay.pooled] * (len(steps) > 1)

    def _render(self, page: bool) -> str:
        templates = Environment(loader=PackageLoader("genesel.panel", ""), autoescape=True)
        scale = SCALE_WORDS[self.panel.assay.scale]
        return templates.get_template("handover.html.j2").render(
            sheet=self, panel=self.panel, scale=scale, page=page
        )

    def save(self, path: str | Path) -> None:
        """Write the sheet as one HTML page, which prints as it shows."""
        with atomic_path(path) as scratch:
            scratch.write_text(self._render(page=True), encoding="utf-8")

    def _repr_html_(self) -> str:
        return self._render(page=False)

    def __repr__(self) -> str:
        tables = [self.genes.to_string(index=False), self.equation.round(4).to_string()]
        return "\n".join([repr(self.panel), tables[0], *self.conversion, tables[1], *self.decision])
