"""What the caller has said, which settles what a table leaves open."""

from collections.abc import Collection
from dataclasses import dataclass

from .names import bare, file_stem, has_gene_form, look_like_samples


@dataclass(frozen=True)
class Hints:
    wanted: Collection[str] = ()  # the folded names of the label, group and batch
    sample_ids: Collection[str] = ()  # bare ids from the sample sheet
    orientation: str | None = None
    decimal: str | None = None
    header: bool = True

    def is_listed(self, name: str) -> bool:
        """Whether the sample sheet has this id."""
        return bool(self.sample_ids) and bare(file_stem(name)) in self.sample_ids

    def must_be_numbers(self, name: str) -> bool:
        """Whether a name is so plainly a gene's or a sample's that text under it is a fault."""
        return self.is_listed(name) or has_gene_form(name) or look_like_samples([name])
