import random
import re

import pytest

from genesel.io.digits import parse_short


@pytest.mark.parametrize(("separator", "decimal"), ["\t.", ",.", " .", ";,"])
def test_any_cell_is_parsed_as_float_does_or_declined(separator, decimal):
    generator = random.Random(0)
    alphabet = [*"0123456789" * 3, *decimal * 4, *"--+e/é"]
    for _ in range(1500):
        cells = ["".join(generator.choices(alphabet, k=generator.randint(0, 9))) for _ in range(2)]
        values = parse_short([separator.join(cells)], 2, separator, decimal)
        typed = [cell.replace(decimal, ".") for cell in cells]
        if all(re.fullmatch(r"-?(?=.{1,8}$)(\d+\.?\d*|\.\d+)", cell) for cell in typed):
            assert values.tolist() == [[float(cell) for cell in typed]]
        else:
            assert values is None


def test_rows_of_unequal_length_are_declined():
    assert parse_short(["1,2", "3,4"], 2, ",", ".").tolist() == [[1, 2], [3, 4]]
    assert parse_short(["1", "2,3,4"], 2, ",", ".") is None
