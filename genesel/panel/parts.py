"""What a frozen panel holds. `Panel` adds what it does."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..cohorts.covariates import Encoder
from ..dataset import Dataset, Displayed
from ..errors import GeneselError, in_words, listing, option
from ..outcomes import Classes, Outcome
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
    classes : tuple
        Empty if the outcome is a time to an event or a number.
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

    classes: tuple[Any, ...]
    markers: tuple[Gene, ...]
    references: tuple[Gene, ...]
    landmarks: tuple[Gene, ...]
    assay: Assay
    model: LinearModel
    provenance: dict[str, Any]
    encoder: Encoder | None = None
    threshold: Threshold | None = None
    platform: str = ""
    earlier: Earlier | None = None

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """From the content of a panel.json of any version."""
        own: dict[str, Any] = {
            name: tuple(Gene(**gene) for gene in content[name]) for name in GENE_LISTS
        }
        if content["format_version"] < file.VERSION:
            own |= earlier.parts(content)
        else:
            own["model"] = LinearModel.from_json(content["model"], content["kind"])
            own["assay"] = Assay.from_json(content["assay"])
        encoder, threshold = content.get("encoder"), content.get("threshold")
        return cls(
            classes=tuple(content["classes"]),
            provenance=content["provenance"],
            encoder=encoder and Encoder.from_json(encoder),
            threshold=threshold and Threshold(**threshold),
            platform=content.get("platform", ""),
            **own,
        )

    def to_json(self) -> dict[str, Any]:
        if self.earlier:
            return self.earlier.content
        return {"kind": self.kind} | {k: v for k, v in asdict(self).items() if k != "earlier"}

    @cached_property
    def checksum(self) -> str:
        """What identifies this panel: the key of that name in its file."""
        return file.document(self.to_json())["checksum"]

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
        return self.model.link.kind

    @property
    def task(self) -> str:
        """The same, for readers."""
        return in_words(self.classes) or self.model.link.task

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
        advice = "Do not rely on its predictions"
        advice += " in a laboratory where it was not calibrated" * (verdict == "calibrate")
        warning = f"The verdict on this panel was {verdict!r}. {advice}."
        return [warning] * (verdict != "supported") + list(self.provenance.get("cautions", ()))

    def codes(self, labels: Iterable[Any]) -> np.ndarray:
        """Each label's place among `classes`, whatever its case; −1 for any other."""
        places = {str(name).casefold(): place for place, name in enumerate(self.classes)}
        places |= {str(name): place for place, name in enumerate(self.classes)}
        return np.array([places.get(s, places.get(s.casefold(), -1)) for s in map(str, labels)])

    def outcomes(self, data: Dataset) -> np.ndarray:
        """What is known of some samples, as the model takes it."""
        needed = self.model.link.fields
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

    def outcome_of(self, data: Dataset) -> Outcome:
        """The same as an Outcome, with all of the panel's classes, even if some are absent."""
        if not self.classes:
            return data.outcome
        classes = np.array(self.classes, dtype=object)
        return Classes(classes[self.outcomes(data)], data.blocks, classes)

    @property
    def contrasts(self) -> np.ndarray:
        """What turns the model's scores into those that people read: two classes need only one.

        That is the positive class's less the other's, or without a threshold the second's.
        """
        scores = np.eye(len(self.model.centre))
        positive = self.threshold.column(self.classes) if self.threshold else -1
        return scores[[positive]] - scores[[positive - 1]] if len(scores) == 2 else scores

    @property
    def score_names(self) -> list[str]:
        return [f"score {name}" for name in self.classes] if len(self.classes) > 2 else ["score"]

    def decided(self, probabilities: np.ndarray) -> np.ndarray:
        """Each sample's call, as a place among `classes`."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return self.codes(self.threshold.calls(probabilities, list(map(str, self.classes))))

    def __repr__(self) -> str:
        names = in_words(gene.symbol or gene.id for gene in self.markers if gene.copies)
        title = f"Panel for {self.task}, from {self.provenance['dataset']}: {names}"
        return "\n".join([title, self.needs(), *self.cautions])
