"""Widening a pool of genes by their neighbours in an interaction network."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ..errors import GeneselError, check_count, listing
from .base import Selector, controlled_genes, training_data
from .relieff import ReliefF


@dataclass(frozen=True, eq=False, repr=False)
class ColumnNetwork:
    """An interaction network laid over the columns of a matrix; see `Network.for_genes`.

    Attributes
    ----------
    nodes : int array of shape (columns,)
        Each column's gene in the network, or -1. Probes of one gene share a node.
    edges : int array of shape (2, interactions)
        The interactions among measured genes, each once.
    evidence : int array of shape (interactions,), or None
        The records behind each. None where the source counts none: then every edge is used.
    n_nodes : int
        The genes in the whole network.
    usable : bool
        Whether enough genes were found in the network for it to matter.
    genes : Index or None
        The columns' names.
    """

    nodes: np.ndarray
    edges: np.ndarray
    evidence: np.ndarray | None
    n_nodes: int
    usable: bool = True
    description: str = ""
    genes: pd.Index | None = None

    def describe(self) -> str:
        """In words: the source, and how many of the genes it holds."""
        return self.description

    def __repr__(self) -> str:
        return f"ColumnNetwork({len(self.nodes):,} columns, {self.edges.shape[1]:,} interactions)"

    def take(self, columns: Any) -> Self:
        """The same network over some columns, chosen by position or by a boolean mask."""
        columns = np.asarray(columns)
        genes = None if self.genes is None else self.genes[columns]
        return replace(self, nodes=self.nodes[columns], genes=genes)

    def supported(self, min_evidence: int) -> np.ndarray:
        """Which edges have at least so many records."""
        check_count("min_evidence", min_evidence)
        if self.evidence is None:
            return np.ones(self.edges.shape[1], dtype=bool)
        return self.evidence >= min_evidence

    def widen(
        self,
        pool: Any,
        min_evidence: int = 2,
        control: bool = False,
        random_state: Any = 0,
        allowed: np.ndarray | None = None,
    ) -> np.ndarray:
        """The pool's columns, then every column whose gene interacts with one of theirs.

        With `control`, as many random columns are added instead. Only columns in the boolean
        mask `allowed` are added.
        """
        if not self.usable:
            raise GeneselError(self.description)
        pool = np.asarray(pool, dtype=np.int64)
        first, second = self.edges.compress(self.supported(min_evidence), axis=1)
        # One spare slot, which no edge touches, stands for the node -1.
        is_seed, is_neighbour = np.zeros((2, self.n_nodes + 1), dtype=bool)
        is_seed[self.nodes[pool]] = True
        is_neighbour[second[is_seed[first]]] = is_neighbour[first[is_seed[second]]] = True
        outside = np.ones(len(self.nodes), dtype=bool) if allowed is None else allowed.copy()
        outside[pool] = False
        added = np.flatnonzero(outside & is_neighbour[self.nodes])
        if control:
            generator = check_random_state(random_state)
            added = np.sort(generator.choice(np.flatnonzero(outside), len(added), replace=False))
        return np.concatenate([pool, added])


@dataclass(eq=False, repr=False)
class NetworkSelector(Selector):
    """ReliefF's best genes, and every gene that interacts directly with one of them.

    Parameters
    ----------
    network : ColumnNetwork
        From `genesel.load_network().for_genes(data)`. A DataFrame's genes are found in it by
        name, so earlier steps of a pipeline may drop some.
    n_features_to_select : int, default=200
        The genes that ReliefF keeps, before their neighbours are added.
    share : float, optional
        A share of the genes in place of that number.
    n_neighbors : int, default=5
        ReliefF's nearest hits and misses.
    min_evidence : int, default=2
        The records that an interaction needs, in a source that counts them.
    control : bool, default=False
        Add as many random genes instead, to see whether the network itself helps.
    random_state : int, default=0
        The seed of the control.
    include, exclude : lists of gene names or column numbers, optional
        Genes forced into the pool, and genes kept out of it.

    Attributes
    ----------
    seeds_ : int array
        ReliefF's columns, best first.
    order_ : int array
        Those, then the added columns from the highest ReliefF score down.
    """

    network: ColumnNetwork
    n_features_to_select: int = 200
    _: KW_ONLY
    share: float | None = None
    n_neighbors: int = 5
    min_evidence: int = 2
    control: bool = False
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the genes on these samples, and widen the best."""
        X, codes, _ = training_data(self, X, y)
        network = self._network_over(X.shape[1])
        forced, free = controlled_genes(self, None)
        relieff = ReliefF(
            self.n_features_to_select,
            share=self.share,
            n_neighbors=self.n_neighbors,
            include=forced.tolist(),
            exclude=np.setdiff1d(np.flatnonzero(~free), forced).tolist(),
        ).fit(X, codes)
        self.seeds_ = relieff.order_
        # Columns go in by score, so that neither the order nor the control follows X's layout.
        by_score = np.argsort(-relieff.scores_, kind="stable")
        pool = network.take(by_score).widen(
            np.argsort(by_score)[self.seeds_],
            self.min_evidence,
            self.control,
            self.random_state,
            free[by_score],
        )
        self.order_ = by_score[pool]
        return self

    def _network_over(self, n_columns: int) -> ColumnNetwork:
        if not isinstance(self.network, ColumnNetwork):
            raise GeneselError("network must come from `load_network(...).for_genes(data)`.")
        names = self._numeric_ids or getattr(self, "feature_names_in_", None)
        if names is not None and self.network.genes is not None:
            if ((places := self.network.genes.get_indexer(names)) < 0).any():
                unknown = listing(np.asarray(names)[places < 0])
                raise GeneselError(f"The network was laid over other genes: it lacks {unknown}.")
            return self.network.take(places)
        if len(self.network.nodes) != n_columns:
            raise GeneselError(
                f"The network was laid over {len(self.network.nodes):,} genes, but X has "
                f"{n_columns:,}. Keep the genes' names, with `set_output(transform='pandas')` on "
                "the pipeline, or pass `network.take(kept_columns)`."
            )
        return self.network
