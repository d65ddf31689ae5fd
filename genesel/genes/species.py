"""Species by common name or NCBI taxon id."""

from ..errors import check_choice
from ..storage import facts

HUMAN = "human"
_TAXA, _LATIN = facts("genes")["taxa"], facts("genes")["latin"]


def species_name(species: str | int) -> str:
    """The common name if the species has one here, else its taxon id."""
    name = str(species).strip().lower()
    name = (_LATIN | {taxon: common for common, taxon in _TAXA.items()}).get(name, name)
    if not name.isdecimal():
        check_choice("species", name, [*_TAXA, "or an NCBI taxon id"])
    return name


def taxon_id(species: str) -> str:
    return _TAXA.get(species, species)


def latin_name(species: str) -> str:
    """As in the names of BioGRID's files; empty if unknown."""
    names = {common: latin for latin, common in _LATIN.items()}
    return names.get(species, "").capitalize().replace(" ", "_")
