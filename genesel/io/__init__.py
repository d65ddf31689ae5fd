"""Files in, Dataset out."""

from .reader import read, read_matrix
from .results import read_csv, write_csv

__all__ = ["read", "read_csv", "read_matrix", "write_csv"]
