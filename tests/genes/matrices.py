import numpy as np
import pandas as pd

from genesel import Dataset


def matrix(ids, **facts):
    """A Dataset that is of interest only for its gene ids."""
    return Dataset(pd.DataFrame(np.zeros((2, len(ids))), columns=list(ids)), **facts)


def symbols(table):
    return table["symbol"].fillna("").tolist()
