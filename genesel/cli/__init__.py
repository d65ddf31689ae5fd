"""The `genesel` command. It parses and calls, importing late so that `--help` is instant."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import GeneselError, option
from ..report.notebook import COMMANDS, SHIPPED, Notebook, main_notebook
from ..report.terminal import say, tell
from . import panels
from .options import add_groups, add_options, parameters_of

_LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
_RUN_USAGE = """%(prog)s FILE --samples SHEET --label COLUMN [options]
       %(prog)s FILE --samples SHEET --time COLUMN --event COLUMN [options]
       %(prog)s FILE --samples SHEET --value COLUMN [options]
       %(prog)s [DATASET] [options]"""
_IN_TERMINAL = "GENESEL_COMMAND"  # makes advice name options in place of parameters


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # print in whatever letters the terminal has
        sys.stdout.reconfigure(errors="backslashreplace")
    # jsonschema would spend half a second on this optional grammar, which no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    parser = _parser()
    options = vars(parser.parse_args(arguments))
    call = options.pop("call", parser.print_help)
    if call not in (_notebook, _batch):  # these two take parameters by their own names
        os.environ[_IN_TERMINAL] = "1"
    try:
        call(**options)
    except GeneselError as error:
        return _fail(str(error))
    except BrokenPipeError:  # as after `| head`; the flush at exit must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        advice = " Free some space and run this again." if error.errno == errno.ENOSPC else ""
        return _fail(f"{error.strerror or error}{where}.{advice}")
    except KeyboardInterrupt:
        tell("\ngenesel: interrupted. The same command continues the work.")
        return 130
    finally:
        os.environ.pop(_IN_TERMINAL, None)
    return 0


def _fail(message: str) -> int:
    tell(f"genesel: error: {message}")
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="genesel",
        description="Find the few genes that predict an outcome, and how well they will work "
        "on the next patient.",
        epilog="`genesel run` alone makes a report on a bundled leukemia dataset.",
    )
    parser.add_argument("--version", action="version", version=f"genesel {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(call: Callable[..., None]) -> argparse.ArgumentParser:
        summary = (call.__doc__ or "").rstrip(".")
        added = commands.add_parser(
            call.__name__.lstrip("_"),
            help=summary[:1].lower() + summary[1:],
            description=call.__doc__,
            argument_default=argparse.SUPPRESS,  # defaults belong to what is called
        )
        added.set_defaults(call=call)
        return added

    run = command(_run)
    run.usage = _RUN_USAGE
    run.add_argument(
        "dataset",
        nargs="*",
        metavar="DATASET|FILE",
        help="a name or a table; several are pooled as cohorts (default: golub-bundled)",
    )
    run.add_argument("--out", metavar="DIR", help="default: reports/<dataset>")
    _add_parameters(run, "run")

    panels.add_commands(command)
    validate = command(_validate)
    validate.add_argument(
        "panel", metavar="PANEL", help="a panel.json, or a file of a signature's genes and weights"
    )
    validate.add_argument(
        "dataset", nargs="+", metavar="FILE", help="a table or a dataset; several are cohorts"
    )
    validate.add_argument("--out", metavar="DIR", help="default: reports/<file>-validate")
    _add_parameters(validate, "validate")

    reproduce = command(_reproduce)
    reproduce.add_argument("--paper", choices=("relieff-ga", "mice"), help="default: both")
    reproduce.add_argument("--datasets", **_LIST, metavar="NAME", help="default: the paper's")
    reproduce.add_argument("--bundled", action="store_true", help="download nothing")
    reproduce.add_argument("--quick", action="store_true", help="a small budget, to try it out")
    reproduce.add_argument("--out", metavar="DIR", help="default: reports/papers")
    add_options(reproduce, ("n_jobs", "scheduler"))

    notebook = command(_notebook)
    notebook.add_argument("name", metavar="NOTEBOOK", help="a name such as mice, or a path")
    notebook.add_argument("settings", nargs="*", metavar="NAME=VALUE", help="a list is [A, B]")
    notebook.add_argument("--out", metavar="DIR", help="default: reports/<dataset>-<notebook>")

    batch = command(_batch)
    batch.add_argument("path", metavar="FILE.yaml")
    batch.add_argument("--out", metavar="DIR", help="default: the file's `out`, or reports")
    batch.add_argument("--again", action="store_true", help="repeat finished runs too")

    publish = command(_publish)
    publish.add_argument("folders", nargs="+", metavar="DIR", help="runs, or folders of runs")
    publish.add_argument("--out", metavar="DIR", help="default: site")
    publish.add_argument("--title", help="heading of the index page")
    publish.add_argument(
        "--with-samples", action="store_true", help="keep sample ids and sample-level data"
    )

    command(_datasets).add_argument("names", nargs="*", metavar="NAME", help="datasets to download")
    command(_init).add_argument("folder", metavar="DIR")
    return parser


def _add_parameters(parser: argparse.ArgumentParser, command: str) -> None:
    notebooks = {name: taken for name, (own, taken) in COMMANDS.items() if own == command}
    taken = {"out"}.union(*notebooks.values())
    add_groups(parser, [p for p in parameters_of(*notebooks).values() if p.name not in taken])


def _report(name: str, texts: dict[str, Any], out: str | None) -> None:
    from ..report.run import run_notebook

    parameters = (notebook := Notebook(name)).from_text(texts)
    folder = out or Path("reports") / notebook.folder_for(parameters)
    _say_found(run_notebook(name, parameters, folder))


def _say_found(report: Path) -> None:
    """Print a run's answer, its verdict and every caution."""
    from ..report.findings import findings_of
    from ..report.folder import RunFolder

    found = findings_of(RunFolder(report.parent))
    lines = [found["answer"], found.get("verdict") and f"Verdict: {found['verdict']}"]
    for line in filter(None, [*lines, *(f"Caution: {each}" for each in found["cautions"])]):
        say(line)
    say(f"Report: {report}")


def _run(out: str | None = None, **parameters: Any) -> None:
    """Choose genes for classes, survival or a number, test them, and write a report."""
    notebook = main_notebook(parameters)
    if foreign := [name for name in parameters if name not in parameters_of(notebook)]:
        outcome = "classes" if notebook == "select_panel" else "--time, --event or --value"
        raise GeneselError(f"{option(foreign[0])} does not go with {outcome}.")
    _report(notebook, parameters, out)


def _validate(out: str | None = None, **parameters: Any) -> None:
    """Report how a saved panel, or a published signature, does on new, labelled cohorts."""
    _report("validate", parameters, out)


def _notebook(name: str, settings: Sequence[str] = (), out: str | None = None) -> None:
    """Run any one notebook into a report."""
    from ..report.batch import parse_settings

    texts = parse_settings(Notebook(name), settings)
    _report(name, texts, out or texts.get("out"))


def _reproduce(**options: Any) -> None:
    """Repeat the two papers' experiments, with held-out figures beside theirs."""
    from ..report.reproduce import reproduce

    print(f"Results: {reproduce(**options)}")


def _batch(**options: Any) -> None:
    """Run the notebooks and datasets that a YAML file lists."""
    from ..report.batch import run_batch

    for report in run_batch(**options):
        _say_found(report)


def _publish(**options: Any) -> None:
    """Turn finished runs into a static website."""
    from ..report.publish import publish

    say(publish(**options))


def _datasets(names: Sequence[str] = ()) -> None:
    """List the public datasets, or download some."""
    from ..catalogue import listing, load

    for name in names:
        print(load(name))
    if not names:
        table = listing().reset_index()
        row = "{:<18} {:>7} {:>6} {:>7}  {:<22} {}"
        columns = ["name", "samples", "genes", "classes", "status", "title"]
        for cells in [columns, *table[columns].to_numpy()]:
            print(row.format(*cells))


def _init(folder: str) -> None:
    """Copy the notebooks into a folder, to open in JupyterLab."""
    from ..storage import atomic_path

    for source in SHIPPED.values():
        target = Path(folder) / source.name
        if not target.exists():
            with atomic_path(target) as scratch:
                scratch.write_bytes(source.read_bytes())
            print(f"Copied {target}")
        elif target.read_bytes() != source.read_bytes():
            print(f"Kept {target}, which differs from genesel's. Move it away for a fresh copy.")
