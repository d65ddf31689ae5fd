"""What a second core gains, in wall time."""

import tempfile
from collections.abc import Iterator

from .bench_commands import genesel_command
from .harness import Row


def rows() -> Iterator[Row]:
    line = "reproduce --paper relieff-ga --datasets armstrong-bundled --jobs {0} --out on-{0}"
    with tempfile.TemporaryDirectory() as folder:
        two, one = (genesel_command(folder, line.format(cores)) for cores in (2, 1))
    yield Row("`reproduce`, two cores", "armstrong-bundled", two, "one core", one, target=1.7)
