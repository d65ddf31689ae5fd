"""How each study's files become a Dataset.

A builder has the name of its dataset, and takes the files of its entry. A dataset without one is
`bundled`, and needs nothing done to it.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from ..dataset import Dataset

_SINGH_UNNAMED = 67


def bundled(matrix: Path, sheet: Path) -> Dataset:
    X = pd.read_csv(matrix, sep="\t", index_col=0, dtype={0: str}, keep_default_na=False).T
    info = pd.read_csv(sheet, index_col=0, dtype=str).loc[X.index]
    return Dataset(X, info.get("label"), groups=info.get("patient"), sample_info=info)


def golub(values: Path, sheet: Path) -> Dataset:
    study = _r_object(values, "golub")
    X = study["x"].to_pandas()
    known = _r_object(sheet, "golubInfo")
    known = known.set_axis(known["Samples"].astype(int).astype(str)).loc[X.index]
    subtypes = {"allB": "B-ALL", "allT": "T-ALL", "aml": "AML"}
    info = pd.DataFrame(
        {
            "label": list(study["y"]),
            "subtype": [subtypes[code] for code in known["cancer"]],
            "split": np.where(X.index.astype(int) <= 38, "train", "test"),
            "tissue": list(known["BM.PB"]),
            "source": list(known["Source"]),
        },
        index=X.index,
    )
    return Dataset(X, info["label"], sample_info=info)


def armstrong(archive: Path) -> Dataset:
    table = _armstrong_table(archive).dropna(how="all")
    return Dataset(_numbered(table.drop(columns="class")), list(table["class"]))


def shipp(values: Path, golub_values: Path) -> Dataset:
    study = _r_object(values, "shipp")
    probes = _r_object(golub_values, "golub")["x"].to_pandas().columns
    return Dataset(_numbered(study["x"], probes), list(study["y"]))


def notterman(path: Path) -> Dataset:
    table = pd.read_csv(path, skiprows=range(1, 8), index_col=0)
    table = table[table.index.notna()]
    X = table.filter(regex=r"^(Tumor|Normal) \d+$").T
    labels, patients = zip(*X.index.str.split(), strict=True)
    descriptions = table["Description"].fillna("").str.strip('" ').to_frame("description")
    return Dataset(X, labels, [f"P{number}" for number in patients], gene_info=descriptions)


def alon(values: Path, accessions: Path) -> Dataset:
    study = _r_object(values, "Colon")
    X = np.asarray(study["X"])
    header = accessions.read_text(encoding="utf-8").partition("\n")[0].split(",")
    genes = [name.strip() for name in header[: X.shape[1]]]
    return Dataset(_numbered(X, genes), np.where(study["Y"] == 1, "normal", "tumor"))


def khan(values: Path, annotation: Path) -> Dataset:
    study = _r_object(values, "khan2001")
    X = study["x"].to_pandas()
    known = _r_object(annotation, "khan")["annotation"][["CloneID", "Symbol", "LLID"]]
    known = known.astype("string").drop_duplicates("CloneID").set_index("CloneID")
    genes = known.reindex(X.columns).fillna("").set_axis(["symbol", "entrez"], axis=1)
    genes["entrez"] = genes["entrez"].where(genes["entrez"].str.isdigit(), "")
    genes["description"] = list(study["descr"])
    split = np.where(X.index.str.startswith("TEST"), "test", "train")
    info = pd.DataFrame({"label": list(study["y"]), "split": split}, index=X.index)
    data = Dataset(X, info["label"], gene_info=genes.astype(str), sample_info=info)
    return data.take(info["label"] != "non-SRBCT")


def gordon(values: Path) -> Dataset:
    study = _r_object(values, "gordon")
    return Dataset(_numbered(study["x"].to_pandas()), list(study["y"]))


def singh(values: Path, armstrong_archive: Path) -> Dataset:
    study = _r_object(values, "singh")
    return Dataset(_with_singh_probes(study["x"], armstrong_archive), list(study["y"]))


def singh5966(*files: Path) -> Dataset:
    data = singh(*files)
    X = data.X.clip(10, 16_000)
    varies = (X.max() / X.min() > 5) & (X.max() - X.min() > 50)
    return replace(data, X=np.log10(X.loc[:, varies]))


def singh20(*files: Path) -> Dataset:
    data = singh(*files)
    return data.take(data.labels.groupby(data.labels).cumcount() < 10)


def singh_test(values: Path, armstrong_archive: Path) -> Dataset:
    table = _r_object(values, "prostate.test").to_numpy(dtype=float)
    labels = np.where(table[:, -1] == 0, "Tumor", "Normal")
    return Dataset(_with_singh_probes(table[:, :-1], armstrong_archive), labels)


def tcga_crc(path: Path) -> Dataset:
    study = _r_object(path, "crcTCGAsubset")
    X = study.assayData["exprs"].to_pandas().T
    info = study.phenoData.data.loc[X.index, ["CMS.Syn", "MSI", "gender", "age"]]
    info = info.astype("string").rename(columns=str).dropna(subset="CMS.Syn")
    genes = study.featureData.data[["symbol", "entrez"]].astype("string").fillna("").astype(str)
    return Dataset(X.loc[info.index], list(info["CMS.Syn"]), gene_info=genes, sample_info=info)


def tcga_brca(values: Path, groups: Path) -> Dataset:
    X = _r_object(values, "breastTCGA_Mat").to_pandas().T
    return Dataset(X, list(_r_object(groups, "breastTCGA_Group")), groups=X.index.str[:12])


def _by_subtype(data: Dataset) -> Dataset:
    return replace(data, y=pd.DataFrame(data.sample_info)["subtype"])


def nci60(*files: Path) -> Dataset:
    data = bundled(*files)
    return data.take(data.labels != "PROSTATE")


def golub3(*files: Path) -> Dataset:
    return _by_subtype(golub(*files))


def golub3_bundled(*files: Path) -> Dataset:
    return _by_subtype(bundled(*files))


def _r_object(path: Path, name: str) -> Any:
    import rdata  # brings xarray, which is slow to import

    with warnings.catch_warnings():
        # It warns of R classes and encodings that it handles well enough for these fixed files.
        warnings.simplefilter("ignore", UserWarning)
        return rdata.read_rda(path)[name]


def _numbered(values: Any, genes: Any = None) -> pd.DataFrame:
    """A table whose source has no sample ids, with S001, S002, ..."""
    samples = [f"S{number:03}" for number in range(1, len(values) + 1)]
    columns = values.columns if genes is None else genes
    return pd.DataFrame(np.asarray(values, dtype=float), index=samples, columns=columns)


def _armstrong_table(archive: Path, rows: int | None = None) -> pd.DataFrame:
    with ZipFile(archive) as files, files.open("MLL.csv") as table:
        return pd.read_csv(table, index_col=0, nrows=rows, low_memory=False)


def _with_singh_probes(values: Any, armstrong_archive: Path) -> pd.DataFrame:
    probes = _armstrong_table(armstrong_archive, rows=1).columns.drop("class")
    unnamed = [f"V{number}" for number in range(1, _SINGH_UNNAMED + 1)]
    return _numbered(values, [*unnamed, *probes[_SINGH_UNNAMED - values.shape[1] :]])
