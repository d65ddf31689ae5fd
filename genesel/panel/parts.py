"""What a frozen panel holds. `Panel` adds what it does."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..cohorts.covariates import Encoder
from ..dataset import Displayed
from ..errors import counted, in_words, option
from ..preprocessing.scale import SCALE_WORDS
from . import earlier, file
from .assay import Assay
from .earlier import Earlier
from .matching import Gene
from .model import LinearModel
from .threshold import Threshold

GENE_LISTS = ("markers", "references", "landmarks")


@dataclass(frozen=True, eq=False, repr=False)
class Parts(Displayed):
    """Genes, preprocessing and model.

    Attributes
    ----------
    markers : tuple of Gene
        The genes that the model weighs, in the order of choice. Each has its `role`.
    references : tuple of Gene
        The reference genes, if any were asked for. `genes` has the ids of both.
    landmarks : tuple of Gene
        Genes from across the profile, for a panel that normalises by them.
    provenance : dict
        What the panel was made from, and how. It holds no sample's id or values.
    earlier : Earlier or None
        The arithmetic of a file that an earlier release saved.
    """

    markers: tuple[Gene, ...]
    references: tuple[Gene, ...]
    landmarks: tuple[Gene, ...]
    assay: Assay
    model: LinearModel
    provenance: dict[str, Any]
    encoder: Encoder | None = None
    platform: str = ""
    earlier: Earlier | None = None

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """From the content of a panel.json of any version."""
        own: dict[str, Any] = {
            name: tuple(Gene(**gene) for gene in content[name]) for name in GENE_LISTS
        }
        if content["format_version"] <= earlier.LAST_VERSION:
            own |= earlier.parts(content)
        else:
            own["model"] = LinearModel.from_json(content["model"], content["kind"])
            own["assay"] = Assay.from_json(content["assay"])
            own["encoder"] = content["encoder"] and Encoder.from_json(content["encoder"])
        return cls(provenance=content["provenance"], platform=content.get("platform", ""), **own)

    def to_json(self) -> dict[str, Any]:
        if self.earlier:
            return self.earlier.content
        parts = {name: part for name, part in asdict(self).items() if name != "earlier"}
        threshold = self.threshold and asdict(self.threshold)
        return {"kind": self.kind, "classes": self.classes, "threshold": threshold} | parts

    @property
    def classes(self) -> tuple[Any, ...]:
        """Empty if the outcome is a time to an event or a number."""
        return getattr(self.model.link, "classes", ())

    @property
    def threshold(self) -> Threshold | None:
        """The cut-off for a needed sensitivity or specificity, if one was asked for."""
        return getattr(self.model.link, "threshold", None)

    @cached_property
    def checksum(self) -> str:
        """What identifies this panel: the key of that name in its file."""
        return file.document(self.to_json())["checksum"]

    @property
    def wells(self) -> tuple[Gene, ...]:
        """The markers, then any reference genes."""
        return (*self.markers, *self.references)

    @property
    def usual(self) -> np.ndarray:
        """The usual log2 value of each of the `wells`."""
        return np.r_[self.model.levels, self.assay.recipe.levels][: len(self.wells)]

    @property
    def genes(self) -> list[str]:
        """The ids of all that must be measured: the markers, then any reference genes."""
        return list(dict.fromkeys(gene.id for gene in self.wells if gene.copies))

    @property
    def covariates(self) -> list[str]:
        """What must be known of a patient besides the genes."""
        return self.encoder.covariates if self.encoder else []

    @property
    def kind(self) -> str:
        """What the panel predicts: "classes", "survival" or "value"."""
        return self.model.link.kind

    @property
    def task(self) -> str:
        """The same, for readers."""
        return self.model.link.task

    @property
    def is_relative(self) -> bool:
        """Whether it is known only how the genes move against one another, as on a small assay."""
        return self.provenance.get("directions") == "relative"

    @property
    def effects(self) -> np.ndarray:
        """Each gene's log2 change with the outcome, or if `is_relative` that less their mean."""
        effects = self.model.effects
        return effects - self.is_relative * effects.mean(axis=1, keepdims=True)

    @property
    def needs_profile(self) -> bool:
        """Whether new samples must be measured across the profile, to be normalised."""
        return self.assay.normalised_by == "profile"

    @property
    def has_ranges(self) -> bool:
        """Whether its ranges were measured on one platform. Otherwise only gross faults count."""
        return not (self.earlier or self.assay.pooled)

    @property
    def scale_words(self) -> str:
        """What it was trained on, or calibrated to."""
        scale = self.assay.scale if self.assay.has_levels else "ratio"
        if scale == "log":
            return (
                "logs to the base used in calibration" if self.assay.calibrated else "log2 values"
            )
        return "delta Ct or other low Ct values" if self.assay.is_delta else SCALE_WORDS[scale]

    def needs(self, with_scale: bool = True) -> str:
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
        return text + f" It was {made} on {self.scale_words}." * with_scale

    @property
    def calibration(self) -> str:
        """How it was calibrated, in words, if it was."""
        if not (made := self.provenance.get("calibration")):
            return ""
        size, name = counted(sum(made["samples"].values()), "sample"), made["dataset"]
        text = f"Calibrated on {size}{', the latest from' if made.get('adds') else ' of'} {name}"
        text += f", with no outcomes, assuming {made.get('assumed')}" * bool(made.get("assumed"))
        lost = in_words(f"{n:,} because {why}" for why, n in made.get("left_out", {}).items())
        return f"{text}." + f" Left out: {lost}." * bool(lost)

    @property
    def cautions(self) -> list[str]:
        """The cautions of the run that made the panel, after any verdict but "supported"."""
        verdict = self.provenance.get("verdict") or "supported"
        advice = "Do not rely on its predictions"
        advice += " in a laboratory where it was not calibrated" * (verdict == "calibrate")
        warning = f"The verdict on this panel was {verdict!r}. {advice}."
        return [warning] * (verdict != "supported") + list(self.provenance.get("cautions", ()))

    def __repr__(self) -> str:
        names = in_words(gene.name for gene in self.markers if gene.copies)
        title = f"Panel for {self.task}, from {self.provenance['dataset']}: {names}"
        return "\n".join(filter(None, [title, self.needs(), self.calibration, *self.cautions]))
