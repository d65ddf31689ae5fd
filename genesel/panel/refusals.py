"""Samples that a panel will not call: why, and the way forward."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import GeneselError, listing

_ENOUGH_OF_A_PROFILE = 100  # genes


@dataclass(frozen=True, eq=False)
class Refusal:
    samples: np.ndarray  # a mask
    reason: str  # for a cell of a table
    message: str  # names the samples and the way forward


def unmeasured(
    ids: pd.Index, markers: np.ndarray, references: np.ndarray, needs: str
) -> list[Refusal]:
    """Samples that lack most of the panel, or of the genes that normalise it."""
    sparse = np.isnan(markers).mean(axis=1) > 0.5
    measured = np.count_nonzero(~np.isnan(references), axis=1)
    short = measured < min(references.shape[1] / 2, _ENOUGH_OF_A_PROFILE)
    return [
        Refusal(
            sparse,
            "most of the panel's genes have no value",
            f"Most of the panel's genes have no value in {listing(ids[sparse])}. "
            "Measure those samples again.",
        ),
        Refusal(
            short,
            "too few of the genes that normalise have a value",
            f"Cannot normalise {listing(ids[short])}: only {measured[short].max(initial=0)} "
            f"of the {references.shape[1]:,} genes for that have a value. {needs}",
        ),
    ]


def off_scale(ids: pd.Index, breaches: dict[str, np.ndarray], expected: str) -> list[Refusal]:
    """Samples outside the envelope, the commonest breach first."""
    off = np.any(list(breaches.values()), axis=0)
    return [
        Refusal(
            breaches[reason],
            reason,
            f"{off.sum():,} of {len(off):,} samples are on a different scale from the training "
            f"data ({listing(ids[off], 20)}): {reason}. The panel was trained on {expected}; give "
            "values processed in the same way, or train a panel on data from their platform.",
        )
        for reason in sorted(breaches, key=lambda name: -breaches[name].sum())
    ]


def reasons(refusals: Sequence[Refusal], skip: bool) -> np.ndarray:
    """Why each sample is refused, or "". It is an error if any is, unless `skip` and they are few.

    When half of a file is refused, the rest has probably only slipped past the same checks.
    """
    why = np.select([each.samples for each in refusals], [each.reason for each in refusals], "")
    refused = np.count_nonzero(why)
    few = refused < len(why) / 2
    if not refused or (skip and few):
        return why
    message = next(each.message for each in refusals if each.samples.any())
    if few:
        message += f" To call the other {len(why) - refused:,} samples, add --skip-refused."
    elif skip:
        message += " Half of the samples or more are refused, which is too many to skip."
    raise GeneselError(message)
