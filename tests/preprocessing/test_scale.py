import numpy as np
import pandas as pd
import pytest

import genesel
from benchmarks.counts import counts
from genesel.preprocessing import infer_scale

RNG = np.random.default_rng(0)
COUNTS = counts(depth=3)[0]
NORMAL = RNG.normal(size=COUNTS.shape)
PER_LENGTH = COUNTS / RNG.uniform(0.5, 5, COUNTS.shape[1])
TPM = 1e6 * PER_LENGTH / PER_LENGTH.sum(axis=1, keepdims=True)
INTENSITIES = np.exp(RNG.normal(5, 1.5, COUNTS.shape[1]) + 0.4 * NORMAL)

KINDS = {
    "counts": (COUNTS, "counts"),
    "shallow counts": (RNG.poisson(3.0, COUNTS.shape), "counts"),
    "counts without zeros": (RNG.poisson(200.0, COUNTS.shape), "counts"),
    "salmon's counts": (COUNTS * np.where(np.arange(1500) % 2, 1, 0.937), "counts"),
    "TPM": (TPM, "tpm"),
    "FPKM": (TPM * RNG.uniform(0.3, 0.5, (len(TPM), 1)), "tpm"),
    "intensities": (INTENSITIES, "linear"),
    "with negatives": (np.rint(INTENSITIES + 60 * NORMAL[::-1]), "linear"),
    "clipped": (np.rint(np.clip(INTENSITIES, 20, 16000)), "linear"),
    "ratios": (np.exp(NORMAL), "linear"),
    "proportions": (TPM / 1e6, "linear"),
    "logged intensities": (np.log2(INTENSITIES), "log"),
    "logged counts": (np.log2(COUNTS + 1), "log"),
    "logged sparse counts": (np.log1p(counts(median=0.1)[0]), "log"),
    "log ratios": (RNG.standard_t(3, COUNTS.shape), "log"),
    "z-scores of skewed genes": ((TPM - TPM.mean(axis=0)) / (TPM.std(axis=0) + 1e-9), "log"),
    "Ct values": (RNG.uniform(18, 36, 30) + NORMAL[:, :30], "log"),
    "large normal values": (100 + 15 * NORMAL, "log"),
    "wide normal values": (50 * NORMAL, "log"),
    "genotypes": (RNG.integers(3, size=COUNTS.shape), "log"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_value_is_recognised_with_or_without_blanks(kind):
    X, scale = KINDS[kind]
    assert infer_scale(X.astype(float)) == scale
    assert (
        infer_scale(np.where(np.random.default_rng(1).random(X.shape) < 0.03, np.nan, X)) == scale
    )


@pytest.mark.parametrize("name", ["singh-bundled", "notterman-bundled", "khan-bundled", "nci60"])
def test_real_data_are_recognised(name):
    data = genesel.load(name)
    assert infer_scale(data.X.to_numpy()) == data.scale


def card(housekeeper):
    """A small assay as delta Ct: the first gene has less RNA in class B."""
    values = pd.DataFrame(6 + NORMAL[:40, :12], columns=[f"gene{i}" for i in range(12)])
    values.iloc[20:, 0] += 3
    return values.assign(GAPDH=0.0) if housekeeper else values, ["A"] * 20 + ["B"] * 20


@pytest.mark.parametrize("housekeeper", [False, True])
@pytest.mark.parametrize("shift", [0, -6])
def test_a_small_assay_that_may_be_delta_ct_needs_its_scale(housekeeper, shift):
    X, y = card(housekeeper)
    data = genesel.Dataset(X + shift, y)
    for work in (
        lambda: genesel.evaluate(data, ["f-test"]),
        lambda: genesel.Panel.fit(data),
        lambda: genesel.Preprocessor().fit(data.X, y),
        lambda: genesel.combine([data, genesel.Dataset(X + 1, y, scale="ct")]),
    ):
        with pytest.raises(genesel.GeneselError, match="also for delta Ct"):
            work()


def test_housekeepers_at_the_top_show_that_a_small_assay_is_in_logs():
    X, y = card(True)
    assert genesel.Preprocessor().fit(-X, y).scale_ == "log"


def test_a_real_card_as_delta_ct_needs_its_scale(shared):
    stem = shared / "cohorts/tb/india_qpcr_gse74092"
    data = genesel.read(f"{stem}.tsv.gz", samples=f"{stem}.samples.csv", label="label")
    delta = data.X.sub(data.X["RPL23A"], axis=0)
    with pytest.raises(genesel.GeneselError, match="nothing shows which way is up"):
        genesel.evaluate(genesel.Dataset(delta, data.y), ["panel"])


def test_combine_keeps_a_declared_scale():
    parts = [genesel.Dataset(NORMAL[rows], scale="log") for rows in (slice(20), slice(20, 40))]
    pooled = genesel.combine(parts)
    assert {pooled.scale, *pooled.cohort_scales.values()} == {"log"}
    assert "ratio" not in " ".join(pooled.notes)
