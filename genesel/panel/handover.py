"""The sheet that a laboratory works from: the genes, the arithmetic and a worked example."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from ..cohorts.covariates import Term
from ..preprocessing.logs import LAST_CYCLE, UNLOGGED
from ..storage import atomic_path
from .assay import DYNAMIC_RANGE, FLOORED
from .parts import Parts
from .ranges import FAINT, most_out

_TEMPLATES = Environment(loader=PackageLoader("genesel.panel", ""), autoescape=True)


@dataclass(frozen=True, eq=False)
class Handover:
    """Its tables are `genes`, `equation` and `example`. It holds no real sample."""

    panel: Parts

    @cached_property
    def _used(self) -> np.ndarray:
        return np.array([gene.copies > 0 for gene in self.panel.markers])

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of the covariates."""
        return self.panel.encoder.terms if self.panel.encoder else ()

    @cached_property
    def equation(self) -> pd.DataFrame:
        """Each term's weight in each score, covariates in their own units, and the constant."""
        panel, model, terms = self.panel, self.panel.model, self.terms
        contrasts = model.link.contrasts
        table = (contrasts.to_numpy() @ np.c_[model.weights, model.intercepts]).T
        for row, term in enumerate(terms, start=len(panel.markers)):
            table[row] /= term.spread
            table[-1] -= term.mean * table[row]
        names = [*map(str, panel.markers), *(term.name for term in terms), "constant"]
        whole = pd.DataFrame(table, pd.Index(names, name="term"), contrasts.index)
        return whole[np.pad(self._used, (0, len(terms) + 1), constant_values=True)]

    def _as_measured(self, logs: np.ndarray) -> np.ndarray:
        scale = self.panel.assay.scale
        if scale not in UNLOGGED:
            return np.round(LAST_CYCLE - logs if scale == "ct" else logs, 2)
        rounded = np.array([float(f"{value:.3g}") for value in np.exp2(logs)])
        return rounded.round() if scale == "counts" else rounded

    @property
    def _usual(self) -> np.ndarray:
        """The log2 values of the usual sample, with the usual amount of RNA."""
        levels, usual = self.panel.assay.envelope.levels, self.panel.usual
        return np.r_[usual + np.median(levels[: len(usual)] - usual), levels[len(usual) :]]

    @cached_property
    def genes(self) -> pd.DataFrame:
        """What to measure: each gene's role, its usual value here, and the range of its x.

        A gene that "may be off" is often undetermined in sound samples. A blank well has failed,
        unless the gene has an "x if blank".
        """
        panel, assay, genes = self.panel, self.panel.assay, self.panel.wells
        table = pd.DataFrame(map(vars, genes))[["symbol", "id", "entrez"]]
        table["expression"] = [gene.role or "reference gene" for gene in genes]
        table["usual value"] = self._as_measured(self._usual[: len(genes)])
        table["usual x"] = panel.usual
        table["lowest x"], table["highest x"] = assay.ranges.ends(not panel.has_ranges)
        table["may be off"] = assay.ranges.may_be_off & (assay.scale == "ct" and not assay.is_delta)
        table["x if blank"] = pd.Series(np.where(assay.undetected, assay.limits, np.nan))
        return table[[gene.copies > 0 for gene in genes]].reset_index(drop=True)

    @property
    def limits(self) -> dict[str, Any]:
        """What a sample must meet to be called, as `Intake.reasons` has it."""
        assay, markers = self.panel.assay, int(self._used.sum())
        checks_rna = assay.scale in FLOORED and self.panel.has_ranges
        return {
            "markers": markers,
            "failed": most_out(markers),
            "blank": int(len(self._used) * assay.most_blank) - (len(self._used) - markers),
            "references": len(self.panel.references) // 2,
            "level": assay.ranges.least_level if checks_rna else None,
            "faint": LAST_CYCLE - FAINT if assay.scale == "ct" else 2**FAINT,
        }

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A made-up sample that is typical of a high score: as measured, and its x."""
        assay, model = self.panel.assay, self.panel.model
        effects, levels = model.effects[model.link.contrasts.iloc[-1].argmax()], self._usual
        raw = self._as_measured(levels + np.pad(effects, (0, len(levels) - len(effects))))[None]
        raw[0, np.flatnonzero([not gene.copies for gene in self.panel.wells])] = np.nan
        logs = assay.wells(raw, assay.scale)[0, : len(effects)]
        return raw, np.where(self._used, logs, model.levels)

    @cached_property
    def example(self) -> pd.DataFrame:
        """The worked example: what is measured, each x, each weight times x, and their sum.

        `attrs["level"]` is the sample's level.
        """
        (raw, logs), usual = self._sample, [term.mean for term in self.terms]
        x = pd.Series(np.r_[logs[self._used], usual, 1], self.equation.index)
        parts = self.equation.mul(x, axis=0).add_prefix("adds to ")
        given = np.r_[raw[0, : len(logs)][self._used], np.full(len(usual) + 1, np.nan)]
        table = pd.concat([parts.assign(measured=given, x=x), parts.sum().to_frame("sum").T])
        table = table[["measured", "x", *parts]].rename_axis("term")
        table.attrs["level"] = float(self.panel.assay.levels(raw, self.panel.assay.scale)[0])
        return table

    @property
    def result(self) -> dict[str, Any]:
        """What the panel says of the worked example."""
        model, pooled = self.panel.model, self.panel.assay.pooled
        scores = model.scores(self._sample[1][None], np.zeros((1, len(self.terms))))
        given = model.linked(scores)
        table = model.link.table(scores, given, None if pooled else model.link.calls(given))
        left_out = "at_prevalence|note|score" + "|p_" * pooled
        return table.filter(regex=f"^(?!{left_out})").iloc[0].dropna().to_dict()

    @property
    def decision(self) -> list[str]:
        """From the score to the answer."""
        return self.panel.model.link.describe(not self.panel.assay.pooled)

    def render(self, page: bool) -> str:
        """As HTML: a whole page, or a part of one."""
        assay = self.panel.assay
        return _TEMPLATES.get_template("handover.html.j2").render(
            sheet=self,
            panel=self.panel,
            recipe=assay.steps(assay.scale),
            last_cycle=LAST_CYCLE,
            dynamic_range=DYNAMIC_RANGE,
            page=page,
        )

    def content(self, suffix: str) -> bytes:
        """One HTML page, which prints as it shows, or for ".xlsx" a live spreadsheet."""
        if suffix.lower() != ".xlsx":
            return self.render(page=True).encode()
        from .workbook import workbook

        workbook(self).save(content := BytesIO())
        return content.getvalue()

    def save(self, path: str | Path) -> None:
        """Write the `content` that the file's name calls for."""
        with atomic_path(path) as scratch:
            scratch.write_bytes(self.content(Path(path).suffix))

    def _repr_html_(self) -> str:
        return self.render(page=False)

    def __repr__(self) -> str:
        tables = [self.genes.round(3).to_string(index=False), self.equation.round(4).to_string()]
        return "\n".join([repr(self.panel), *tables, *self.decision])
