import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from genesel.io import read_csv, read_matrix, write_csv
from tests.io.checks import assert_matrix

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "a;=1", 'a;"=1', "-1"]
TEXTS = [
    *FORMULAS,
    "'=1",
    "''-",
    "'plain",
    "001",
    "1e5",
    "NA",
    "nan",
    "True",
    "",
    'a,"b"\r\nc',
    "é",
]


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula(separator, tmp_path):
    frame = pd.DataFrame({"=name": FORMULAS}, index=pd.Index(FORMULAS, name="@id"))
    write_csv(frame.astype("category"), tmp_path / "x.csv", index=True)
    with (tmp_path / "x.csv").open(newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    cells = [cell for row in rows for cell in row]
    assert len(cells) > len(FORMULAS)
    assert not [cell for cell in cells if cell.lstrip(" ").startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("text", TEXTS)
def test_tables_read_back_unchanged(text, tmp_path):
    frame = pd.DataFrame(
        {
            "=text": [text, text],
            "gaps": [text, np.nan],
            "whole": [-1, 2],
            "real": [-0.1 - 0.2, np.nan],
            "flag": [True, False],
        },
        index=pd.Index([text, "002"], name="-id"),
    )
    write_csv(frame, tmp_path / "x.csv", index=True)
    pd.testing.assert_frame_equal(
        read_csv(tmp_path / "x.csv", index_col=0), frame, check_exact=True
    )


def test_any_text_reads_back(tmp_path):
    generator = random.Random(0)
    texts = ["".join(generator.choices("'\"=-;, \t\r\n1a", k=n % 6)) for n in range(3000)]
    write_csv(pd.DataFrame({"text": texts}), tmp_path / "x.csv")
    assert read_csv(tmp_path / "x.csv")["text"].tolist() == texts


def test_our_matrix_is_read_as_a_users_is(X, tmp_path):
    X = X.rename(index={"pt-0": "-pt"}, columns={"MYC": "=MYC"})
    write_csv(X, tmp_path / "x.csv", index=True)
    assert_matrix(read_matrix(tmp_path / "x.csv"), X)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "x.csv").write_text("old")
    with pytest.raises(UnicodeEncodeError):
        write_csv(pd.DataFrame({"a": ["fine", "\ud800"]}, dtype=object), tmp_path / "x.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_stream():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"a": ["=b"], "n": [-1]}), stream)
    assert stream.getvalue() == "a,n\n'=b,-1\n"
