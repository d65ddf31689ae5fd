"""What the main notebook settles before its long work, so that a bad file fails at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...dataset import Dataset
from ...evaluation.study import checked_methods
from ...genes import Network, load_network, resolve
from ...genes.gene_sets import BUILT_IN, load_gene_sets
from ...genes.identifiers import species_of
from ...methods import DEFAULT_METHODS, NETWORK_METHOD, title
from ...selection.network import ColumnNetwork
from ...storage import sha256
from ..page import Page


@dataclass(frozen=True, eq=False)
class Plan:
    methods: list[str]  # the panel first
    identities: pd.DataFrame
    network: Network | None
    widening: ColumnNetwork | None
    inputs: dict[str, str]  # the SHA-256 of each file beside the data

    def show_omissions(self, page: Page) -> None:
        if self.widening and not self.widening.usable:
            page.caution(
                "{method} was not run. {why}",
                method=title(NETWORK_METHOD),
                why=self.widening.describe(),
            )


def plan_run(
    data: Dataset,
    methods: str | Iterable[str],
    species: str | int,
    probe_map: str,
    id_type: str,
    network: str,
    gene_sets: str,
) -> Plan:
    """Identify the genes and read the user's files. A network adds the method that uses it."""
    default = [*DEFAULT_METHODS, NETWORK_METHOD] if network else DEFAULT_METHODS
    names = list(dict.fromkeys(["panel", *checked_methods(methods or default)]))
    identities = resolve(data, species, probe_map or None, id_type or None)
    own_sets = "" if str(gene_sets).lower() in BUILT_IN else gene_sets
    if own_sets:
        load_gene_sets(own_sets, species_of(identities))
    loaded = widening = None
    if network or NETWORK_METHOD in names:
        loaded = load_network(network or None, species)
        widening = loaded.for_genes(identities)
        if not widening.usable and NETWORK_METHOD in names:
            names.remove(NETWORK_METHOD)
    files = [Path(name).expanduser() for name in (probe_map, network, own_sets) if name]
    return Plan(names, identities, loaded, widening, {path.name: sha256(path) for path in files})
