"""qPCR: exports with a row for each well, undetected wells, and technical replicates."""

import re
from itertools import compress, takewhile

import numpy as np
import pandas as pd

from ..dataset import LEAST_USUAL_CT, distinct_ids
from ..errors import GeneselError, option
from .cells import Grid, cells_of, trimmed
from .files import check_size
from .names import HEADINGS, WORDS, bare, folded
from .numbers import UNDETECTED, read_rows
from .table import SAMPLES_IN_ROWS, Hints, Table, margin

_LAST_CYCLE, _MOST_CYCLES, _BIOMARK_UNDETECTED = 40, 60, 999
_CLEAN_CONTROL = 35  # a later Ct in a well with no template is usually a primer dimer
_STRAY = 2  # cycles, or fourfold: more than pipetting explains
_TARGET = "(target)"


def well_columns(header: list[str]) -> tuple[int, int, int] | None:
    """Where the sample, the target and the Ct stand, if this is the header of a list of wells."""
    keys = [bare(name) for name in distinct_ids(header[:60])]
    has_wells = "well" in keys or "pos" in keys
    # Biomark heads two columns "Name". Cp is also a gene, so it takes a column of wells beside it.
    wanted = [list(HEADINGS[f"well_{kind}"]) for kind in ("sample", "target", "ct")]
    if "rconc" in keys:
        wanted = [["name"], ["name2"], ["value"]]
    elif has_wells:
        wanted[2] = ["cp", *wanted[2]]
    sample, target, ct = (next((keys.index(k) for k in ks if k in keys), None) for ks in wanted)
    if has_wells and ct is not None and None in (sample, target):
        raise GeneselError("A list of qPCR wells needs columns headed 'Sample' and 'Target'.")
    if sample is None or target is None or ct is None:
        return None
    if "rconc" in keys and not sample < keys.index("rconc") < target < ct:
        raise GeneselError("Biomark's wells are read by the order of their columns. Restore it.")
    return sample, target, ct


def list_wells(grid: Grid) -> Table | None:
    """A row for each well, with its target among the text, if this is a list of wells."""
    found = ((at, columns) for at, row in enumerate(grid.rows) if (columns := well_columns(row)))
    top, (sample, target, ct) = next(found, (None, (0, 0, 0)))
    if top is None:
        return None
    names = distinct_ids(trimmed(grid.rows[top]))
    # Settings, a summary, or another plate's titles and header may follow the wells.
    lines = list(takewhile(lambda line: line[1].strip() != "Summary", grid.lines[top + 1 :]))
    assays = ["".join(cells_of(line)[target : target + 1]) for _, line in lines]
    are_wells = [_is_well(line, grid.rows[top], ct) for _, line in lines]
    known = set(compress(assays, are_wells)) - {""}  # by which a well with no Ct is told too
    are_wells = [own or assay in known for own, assay in zip(are_wells, assays, strict=True)]
    body = Grid(list(compress(lines, are_wells)), least=ct + 2)
    # No Ct is in the thousands, so a comma can only be a decimal mark.
    has_commas = any("," in "".join(row[ct : ct + 1]) for _, row in body.rows_from(0))
    hints = Hints("ct", decimal="," if has_commas else ".")
    wells = read_rows(body, names, set(range(len(names))) - {ct}, sample, hints)
    cts, text = wells.values[:, 0], {bare(name): cells for name, cells in wells.rows.items()}
    cts[(cts <= 0) | (cts == _BIOMARK_UNDETECTED)] = UNDETECTED
    if text.keys() & {"fluor", "cqerror"}:  # CFX and LightCycler 96 have no word for no Cq
        cts[np.isnan(cts)] = UNDETECTED
    targets = wells.rows.pop(names[target])
    if not any(targets):
        targets = next((text[key] for key in text if WORDS["dye_heading"].fullmatch(key)), targets)
        if len(set(targets) - {""}) < 2:  # one dye, such as SYBR Green, serves any number of genes
            raise GeneselError(f"The column {names[target]!r} is empty. Name each well's target.")
        wells.notes.append(f"The column {names[target]!r} is empty, so dyes name the targets.")
    wells.rows[_TARGET] = targets.to_numpy()
    if "ampstatus" in text:  # QuantStudio gives a Ct to noise that crosses the threshold
        cts[text["ampstatus"].map(bare).eq("noamp").to_numpy()] = UNDETECTED
    for key in filter(WORDS["flag_heading"].fullmatch, text):
        marked = (key + " " + text[key]).map(WORDS["unused_well"].fullmatch).notna().to_numpy()
        # Biomark also fails every well in which nothing was amplified.
        marked = marked & ((cts != UNDETECTED) | (key != "call"))
        cts[marked] = np.nan
        wells.note("Failed or omitted wells not used", (wells.rows.index + " " + targets)[marked])
    blank = pd.Series("", targets.index)
    roles = next((text[key] for key in HEADINGS["well_role"] if key in text), blank)
    controls = list(map(_is_control, targets.index, targets, roles))
    is_empty = (roles.index + " " + roles).map(WORDS["no_template"].search).notna()
    dirty = targets[is_empty & (cts < _CLEAN_CONTROL) & np.array(controls)].unique()
    wells.note("Possible contamination: controls with no template amplified", dirty)
    wells.drop_rows(controls, "Control wells set aside", "a control well")
    unnamed = (wells.rows.index == "") | (wells.rows[_TARGET] == "")
    wells.values, wells.rows = wells.values[~unnamed], wells.rows[~unnamed]
    return wells


def _is_well(line: str, header: list[str], ct: int) -> bool:
    """A line that starts as a well does is one even if it is short, so that a cut is noticed."""
    cells = trimmed(cells_of(line))
    is_place = not cells[0] or re.match(r"[A-Za-z]?\d", cells[0])
    return len(cells) > (2 if is_place else ct) and cells != trimmed(header)


def _is_control(sample: str, target: str, role: str) -> bool:
    names = bare(sample), bare(sample).replace(bare(target), "", 1)
    is_named = WORDS["control_name"].fullmatch(sample) or any(map(WORDS["blank"].fullmatch, names))
    return bool(sample and (is_named or WORDS["control_role"].fullmatch(bare(role))))


def join_plates(plates: list[Table]) -> Table:
    """A row for each replicate of each sample, and a column for each target."""
    text = pd.concat([plate.rows for plate in plates]).fillna("")
    if text.empty:
        raise GeneselError("No well has both a sample and a target, other than controls.")
    typed = text.pop(_TARGET)
    usual = typed.groupby(typed.map(folded).to_numpy()).transform("first")
    samples, (columns, targets) = text.index.to_numpy(), pd.factorize(usual)
    replicates = text.groupby([samples, columns]).cumcount().to_numpy()
    rows, keys = pd.factorize(pd.MultiIndex.from_arrays([samples, replicates]))
    check_size(len(keys) * len(targets))
    values = np.full((len(keys), len(targets)), np.nan)
    values[rows, columns] = np.concatenate([plate.values[:, 0] for plate in plates])
    about = _agreed(text, samples).loc[keys.get_level_values(0)].rename_axis("")
    table = Table(values, about, margin(targets), SAMPLES_IN_ROWS, scale="ct")
    table.notes = [f"Read as {len(text):,} qPCR wells, from {plates[0].columns.index[0]!r}."]
    table.note("Targets merged with another spelling", typed[typed != usual].unique())
    for plate in plates:
        table.notes += [note for note in plate.notes if note not in table.notes]
        table.left_out |= {name: why for name, why in plate.left_out.items() if name not in samples}
    return table


def _average_replicates(table: Table, what: str) -> None:
    """The mean of an id's rows with a Ct near their median. Undetected if none has a Ct.

    Unless most of those with a Ct agree, nothing says which is right, and the value is missing.
    """
    cts, ids = pd.DataFrame(table.values), table.rows.index.to_numpy()
    detected = cts.where(cts != UNDETECTED)
    stray = (detected - detected.groupby(ids).transform("median")).abs() > _STRAY
    stray |= detected.notna() & (2 * stray - detected.notna()).groupby(ids).transform("sum").ge(0)
    means = detected.mask(stray).groupby(ids, sort=False).mean()
    is_undetected = cts.groupby(ids, sort=False).min() == UNDETECTED
    table.values = means.mask(is_undetected, UNDETECTED).to_numpy(dtype=float)
    table.rows = _agreed(table.rows, ids).rename_axis(table.rows.index.name)
    table.notes.append(f"Repeated {what} are averaged as replicates.")
    places = (f"{ids[row]} {table.columns.index[at]}" for row, at in np.argwhere(stray))
    table.note(f"Replicates set aside, over {_STRAY} cycles from the median", dict.fromkeys(places))


def _agreed(text: pd.DataFrame, by: object) -> pd.DataFrame:
    """The columns that say one thing of most samples. A calibrator on every plate gets a gap."""
    groups = text.groupby(by, sort=False)
    agrees = groups.nunique() == 1
    first = groups.first().where(agrees, "").loc[:, agrees.mean() > 0.5]
    return margin(first.index, first.items())


def settle_ct(table: Table) -> None:
    """One Ct for each sample and target, if the values are Ct."""
    if table.scale != "ct" and np.fmax.reduce(table.values, axis=None) != UNDETECTED:
        return
    table.values = np.where(table.values == _BIOMARK_UNDETECTED, UNDETECTED, table.values)
    for side in ("samples", "targets"):
        if table.rows.index.has_duplicates:
            _average_replicates(table, side)
        table.transpose()
    undetected = table.values == UNDETECTED
    if not undetected.any():
        return
    cts = table.values[table.values < UNDETECTED]
    last = cts.max(initial=_LAST_CYCLE)
    # Delta Ct has no last cycle, and no other sample may stand in for one. An instrument's own
    # list of wells is never delta Ct, though pre-amplified Ct are as low.
    is_delta = not table.only_genes and cts.size and np.median(cts) < LEAST_USUAL_CT
    if table.scale not in (None, "ct", "log" if is_delta else "ct") or last > _MOST_CYCLES:
        raise GeneselError(
            "Some cells are marked as undetermined, as qPCR instruments do, but the values are "
            f"not on the scale {option('scale', 'ct')}. Leave those cells empty."
        )
    table.values = np.where(undetected, np.nan if is_delta else last, table.values)
    table.scale = table.scale if is_delta else "ct"
    fate = "left blank, as delta Ct has no last cycle" if is_delta else f"set to cycle {last:g}"
    table.notes.append(f"Undetected values ({undetected.sum():,}) are {fate}.")
