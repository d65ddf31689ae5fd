"""The sheet that a laboratory works from: the genes, the equation and a worked example."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from scipy.special import logit, softmax

from ..cohorts.covariates import Term
from ..preprocessing.logs import LAST_CYCLE, UNLOGGED
from ..preprocessing.scale import SCALE_WORDS
from ..storage import atomic_path
from .assay import plain_logs

if TYPE_CHECKING:
    from .model import Panel

_SLIGHT = 0.25  # standard deviations: a gene that changes less only balances the others
_WORDS = {"survival": "with worse outcome", "value": "with a higher value"}


@dataclass(frozen=True, eq=False)
class Handover:
    """Its tables are `genes`, `equation` and `example`. It holds no real sample."""

    panel: "Panel"

    @cached_property
    def _used(self) -> np.ndarray:
        return np.array([gene.copies > 0 for gene in self.panel.markers])

    @cached_property
    def _positive(self) -> int:
        panel = self.panel
        return panel.threshold.column(panel.classes) if panel.threshold else -1

    @property
    def _terms(self) -> tuple[Term, ...]:
        return self.panel.encoder.terms if self.panel.encoder else ()

    def _coefficients(self, kept: np.ndarray) -> pd.DataFrame:
        """A column for each score, of which two classes need only one. The last row is constant."""
        model, classes = self.panel.linear, self.panel.classes
        if not classes:  # a gene that this platform lacks passes its weight on to the others
            steps = np.where(self._used, np.eye(model.n_genes + 1, model.n_genes), np.nan)
            scores = model.predict(steps, np.zeros((len(steps), len(self._terms))))[:, 0]
            weights = np.r_[scores[:-1] - scores[-1], model.weights[0, model.n_genes :]]
            return pd.DataFrame({"score": np.r_[weights[kept], scores[-1]]})
        table = np.column_stack(model.on(kept).equation(self.panel.assay.pooled))
        if len(classes) == 2:
            return pd.DataFrame({"score": table[self._positive] - table[self._positive - 1]})
        return pd.DataFrame(table.T, columns=[f"score {name}" for name in classes])

    @cached_property
    def equation(self) -> pd.DataFrame:
        """Each term's weight in each score, covariates in their own units, and the constant."""
        markers, terms = self.panel.markers, self._terms
        kept = np.flatnonzero(np.r_[self._used, np.ones(len(terms))])
        table = self._coefficients(kept)
        for row, term in enumerate(terms, start=int(self._used.sum())):
            table.iloc[row] /= term.spread
            table.iloc[-1] -= term.mean * table.iloc[row]
        names = np.array([*map(str, markers), *(term.name for term in terms)])[kept]
        return table.set_axis(pd.Index([*names, "constant"], name="term"))

    def _as_measured(self, logs: np.ndarray) -> np.ndarray:
        scale = self.panel.assay.scale
        if scale not in UNLOGGED:
            return np.round(LAST_CYCLE - logs if scale == "ct" else logs, 2)
        return np.array([float(f"{value:.3g}") for value in np.exp2(logs)]).round(
            0 if scale == "counts" else 12
        )

    @cached_property
    def genes(self) -> pd.DataFrame:
        """What to measure, with each gene's direction and its usual value on this platform."""
        panel, model = self.panel, self.panel.linear
        roles = []
        for effects, spread, undetected in zip(
            panel.effects.T, model.spreads, panel.assay.undetected, strict=True
        ):
            if np.abs(effects).max() < _SLIGHT * spread and not panel.is_relative:
                role = "little change: balances the others"
            elif panel.classes:
                role = f"higher in {panel.classes[effects.argmax()]}"
            else:
                role = f"{'higher' if effects[0] > 0 else 'lower'} {_WORDS[panel.kind]}"
            role += ", relative to the other genes" * panel.is_relative
            roles.append(role + "; a blank counts as undetected" * bool(undetected))
        genes = (*panel.markers, *panel.references)
        table = pd.DataFrame(map(vars, genes))[["symbol", "id", "entrez"]]
        table["expression"] = roles + ["reference gene"] * len(panel.references)
        table["usual value"] = self._as_measured(panel.assay.envelope.levels[: len(genes)])
        return table[[gene.copies > 0 for gene in genes]].reset_index(drop=True)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A made-up sample that is typical of the last class, or of a high score: raw, and x."""
        assay, effects = self.panel.assay, self.panel.linear.effects[self._positive]
        levels = assay.envelope.levels
        raw = self._as_measured(levels + np.pad(effects, (0, len(levels) - len(effects))))[None]
        raw[0, np.flatnonzero(~self._used)] = np.nan
        cancels = assay.normalised_by == "panel" and assay.steps(assay.scale).scale not in UNLOGGED
        logs = plain_logs(raw, assay.scale) if cancels else assay.logs(raw, assay.scale)
        return raw[0], logs[0, : len(effects)]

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
        panel, scores = self.panel, self.example.iloc[-1, 2:].to_numpy()
        if not panel.classes:
            table = panel.model.table(np.c_[scores, scores])
            return {name: column[0] for name, column in table.items()}
        if len(panel.classes) == 2:
            scores = scores * np.eye(2)[self._positive]
        given = softmax(scores)[None]
        shares = {f"p_{name}": share for name, share in zip(panel.classes, given[0], strict=True)}
        return {"predicted": panel.classes[panel.decided(given)[0]], **shares}

    @property
    def conversion(self) -> list[str]:
        """The steps from what is measured to each gene's x."""
        assay = self.panel.assay
        recipe, count = assay.steps(assay.scale), len(assay.recipe.levels)
        usual = np.exp2(recipe.levels) if recipe.scale in UNLOGGED else recipe.levels
        listed = ", ".join(f"{level:.4g}" for level in usual)
        whose = {
            "panel": f"the genes above and, in their order, {listed}",
            "references": f"the reference genes and, in their order, {listed}",
            "profile": f"the {count:,} genes of the profile and their levels in panel.json",
        }.get(assay.normalised_by)
        if recipe.scale in UNLOGGED:
            value = f"max(v, {recipe.floor:.4g})" if recipe.floor else "v"
            steps = [f"x = log2({value}{f' + {recipe.offset:.4g}' * bool(recipe.offset)})."]
            divide = f"Divide each value v by the median ratio between {whose}. Skip zeros."
            return [divide, *steps] if whose else steps
        formula = {"ct": f"{LAST_CYCLE} − Ct, or 0 if undetermined", "counts": "log2(count + 0.5)"}
        formula |= {"tpm": "log2(TPM + 1)", "linear": "log2(value)"}
        steps = [f"x = {formula.get(assay.scale, 'the value as it is')}."]
        if whose and assay.normalised_by != "panel":
            steps.append(f"From each x take the median difference between the x of {whose}.")
        return steps

    @property
    def decision(self) -> list[str]:
        """From the score to the answer."""
        panel, model, threshold = self.panel, self.panel.model, self.panel.threshold
        if panel.kind == "value":
            return ["The score is the predicted value."]
        if panel.kind == "survival":
            hazard = np.interp(model.horizon, model.times, model.hazards)
            return [
                "The score is the risk: the log hazard ratio to the average training patient. "
                "Below {:.3f} it is low, above {:.3f} high, and between them intermediate.".format(
                    *model.cut_offs
                ),
                f"The chance of no event by time {model.horizon:g} is "
                f"exp(−{hazard:.4g} × exp(score)).",
            ]
        chosen = [threshold.describe()] if threshold else []
        if len(panel.classes) > 2:
            rule = "Call the class with the highest score" + ", but for this:" * bool(chosen)
            return [
                "Each class's p is exp(its score), divided by the sum of those over all classes.",
                rule if chosen else f"{rule}.",
                *chosen,
            ]
        positive, other = panel.classes[self._positive], panel.classes[self._positive - 1]
        cutoff = logit(threshold.cutoff) if threshold else 0
        return [
            f"Call {positive} if the score is above {cutoff:.4g}, and {other} otherwise.",
            f"p_{positive} = 1 / (1 + exp(−score)), where both classes are equally common.",
            *chosen,
        ]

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
