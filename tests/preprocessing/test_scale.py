import numpy as np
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
