"""Protein interaction networks, and laying one over a dataset's genes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset import distinct_ids
from ..errors import GeneselError
from ..selection.network import ColumnNetwork
from . import tables
from .identifiers import Genes, best_names, coverage, resolve, species_of
from .keys import find_keys, keys_of_names
from .network_files import read_interactions
from .species import HUMAN, species_name

LEAST_COVERAGE = 0.1  # of the measured genes, or of the network's if it has fewer


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Undirected interactions between genes; see `load_network`.

    Attributes
    ----------
    node_of : dict
        The node of each Entrez id, and of each name that the source uses.
    edges : int array of shape (2, interactions)
    evidence : int array of shape (interactions,), or None
        The records behind each interaction, if the source counts them.
    """

    name: str
    species: str
    node_of: dict[str, int]
    n_nodes: int
    edges: np.ndarray
    evidence: np.ndarray | None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Network {self.name}: {self.n_nodes:,} genes, {self.edges.shape[1]:,} interactions"

    def for_genes(self, genes: Genes) -> ColumnNetwork:
        """The network over the columns of a Dataset, or the rows of a table from `resolve`."""
        identities = resolve(genes, self.species)
        if (species := species_of(identities)) != self.species:
            raise GeneselError(
                f"The genes' species is {species}, but that of {self.name} is {self.species}. "
                f"Load a network with species={species!r}."
            )
        nodes = find_keys(identities, self.node_of)
        measured = np.zeros(self.n_nodes + 1, dtype=bool)
        measured[nodes] = True
        kept = measured[self.edges[0]] & measured[self.edges[1]]
        found = int((nodes >= 0).sum())
        usable = bool(kept.any()) and found >= LEAST_COVERAGE * min(len(nodes), self.n_nodes)
        words = [
            f"{found:,} of the {len(nodes):,} measured genes ({found / max(len(nodes), 1):.0%}) "
            f"are in {self.name}, with {kept.sum():,} interactions among them.",
            *self.notes,
        ]
        if not usable:
            words += ["That is too few, so the network cannot be used.", coverage(identities)]
        evidence = None if self.evidence is None else self.evidence[kept]
        edges, ids = self.edges.compress(kept, axis=1), pd.Index(distinct_ids(identities["id"]))
        return ColumnNetwork(nodes, edges, evidence, self.n_nodes, usable, " ".join(words), ids)

    def among(self, genes: Genes, min_evidence: int = 2) -> pd.DataFrame:
        """The interactions among some genes.

        The table has `gene_a`, `gene_b` and, if the source counts them, `records`. Pairs of
        genes that come early in `genes` come first.
        """
        identities = resolve(genes, self.species)
        network, labels = self.for_genes(identities), best_names(identities).to_numpy()
        nodes, first_rows = np.unique(network.nodes, return_index=True)
        kept = network.supported(min_evidence)
        early, late = np.sort(first_rows[np.searchsorted(nodes, network.edges[:, kept])], axis=0)
        table = pd.DataFrame({"gene_a": labels[early], "gene_b": labels[late]})
        if network.evidence is not None:
            table["records"] = network.evidence[kept]
        return table.iloc[np.lexsort((early, late))].reset_index(drop=True)


def load_network(
    source: str | Path | None = None,
    species: str | int = HUMAN,
    min_score: int = 700,
    protein_info: str | Path | None = None,
) -> Network:
    """Read a network of protein interactions.

    Parameters
    ----------
    source : path, optional
        A BioGRID TAB2, TAB3 or MITAB file, STRING links, or two columns of gene ids; plain,
        gzipped or zipped. By default, the bundled human BioGRID.
    species : str or int
        Of BioGRID's rows, only physical interactions within this species are kept.
    min_score : int, default=700
        The least combined score, of 1,000, for a STRING link; 700 is its "high confidence".
    protein_info : path, optional
        STRING's protein.info file, which names its proteins. By default it is sought beside
        the links, and failing that MyGene.info is asked.
    """
    species = species_name(species)
    if not source:
        if species != HUMAN:
            raise GeneselError(
                f"The bundled network is human. For {species}, give a BioGRID or STRING file."
            )
        return _bundled()
    path = Path(source).expanduser()
    found = read_interactions(path, species, min_score, protein_info)
    ends, names = pd.factorize(np.array(found.ends, dtype=object))
    node_of, node_of_name, notes = keys_of_names(names.tolist(), species, found.id_type)
    node_of |= {f"name:{symbol.upper()}": node_of[gene] for gene, symbol in found.symbols.items()}
    n_nodes = int(node_of_name.max()) + 1
    low, high = np.sort(node_of_name[ends].reshape(-1, 2), axis=1).T
    pairs, records = np.unique((low * n_nodes + high)[low != high], return_counts=True)
    edges = np.array(np.divmod(pairs, n_nodes), dtype=np.int32)
    evidence = records.astype(np.int32) if found.counts_records else None
    return Network(path.name, species, node_of, n_nodes, edges, evidence, (*found.notes, *notes))


@cache
def _bundled() -> Network:
    path = tables.reference_file("biogrid_human_entrez.tsv.gz")
    table = pd.read_csv(path, sep="\t", dtype=np.int32, na_filter=False).to_numpy().T
    ends, entrez = pd.factorize(table[:2].ravel())
    node_of = {str(gene): node for node, gene in enumerate(entrez.tolist())}
    edges = ends.astype(np.int32).reshape(2, -1)
    return Network("the bundled human BioGRID", HUMAN, node_of, len(entrez), edges, table[2].copy())
