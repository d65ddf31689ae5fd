import gzip

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import GeneselError
from genesel.genes import annotate, coverage, resolve, tables, translate
from tests.genes.matrices import matrix, symbols

MARKERS = {"M27891_at": "CST3", "X95735_at": "ZYX", "M23197_at": "CD33", "M31523_at": "TCF3"}


@pytest.mark.parametrize(
    ("gene", "symbol", "how"),
    [
        ("TP53", "TP53", "symbol"),
        (" tp53 ", "TP53", "symbol"),
        ("TP53#2", "TP53", "symbol"),
        ("HLA.DRA", "HLA-DRA", "symbol"),
        ("p53", "TP53", "alias"),
        ("SEPT9", "SEPTIN9", "alias"),
        ("7157", "TP53", "entrez"),
        (7157, "TP53", "entrez"),
        (7157.0, "TP53", "entrez"),
        ("TP53|7157", "TP53", "entrez"),
        ("TP53 (7157)", "TP53", "entrez"),
        ("ENSG00000141510", "TP53", "ensembl"),
        ("ENSG00000141510.16", "TP53", "ensembl"),
        ("NM_000546.6", "TP53", "accession"),
        ("X02469", "TP53", "accession"),
        ("X02469.1", "TP53", "accession"),
        ("1000_at", "MAPK3", "probe"),
        ("201746_at", "TP53", "probe"),
        ("X201746_at", "TP53", "probe"),
        *[(probe, symbol, "probe") for probe, symbol in MARKERS.items()],
    ],
)
def test_each_kind_of_id(gene, symbol, how):
    row = genesel.annotate([gene]).iloc[0]
    assert (row["id"], row["symbol"], row["resolved_by"]) == (str(gene), symbol, how)
    assert row["source"] == tables.SOURCE


def test_one_row_for_each_id_in_order():
    table = annotate(["ZYX", "no such gene", "TP53", "ZYX", "", "7157", "999999999"])
    assert symbols(table) == ["ZYX", "", "TP53", "ZYX", "", "TP53", ""]
    assert table.loc[2, ["entrez", "name"]].tolist() == ["7157", "tumor protein p53"]
    assert list(annotate([]).columns) == list(table.columns)


def plain_table(name):
    path = tables.reference_file(f"{name}.tsv.gz")
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("name", "column"),
    [("human_genes", "aliases"), ("human_genes", "ensembl"), ("probes_hgu133a", "probe")],
)
def test_lookups_equal_pandas(name, column):
    plain = plain_table(name)
    plain = plain.assign(key=plain[column].str.upper().str.split("|")).explode("key")
    wanted = set(plain["key"].iloc[::50]) - {""} | {plain["key"].iloc[-1]} - {""}
    expected = plain[plain["key"].isin(wanted)].groupby("key")["entrez"].unique().map("|".join)
    assert {key: tables.lookup(name, column)[key] for key in wanted} == expected.to_dict()


def test_searching_accessions_equals_a_join():
    plain = plain_table("genbank_to_entrez")
    wanted = [*plain["accession"].iloc[::97], plain["accession"].iloc[-1]]
    genes = plain[plain["accession"].isin(wanted)].groupby("accession")["entrez"].unique()
    assert plain["accession"].is_monotonic_increasing
    assert {name: tables.accession(name) for name in wanted} == genes.map("|".join).to_dict()
    assert tables.accession("X0246") == tables.accession("") == ""


@pytest.mark.parametrize("gene", [np.int64(7157), 7157.0, "TP53"])
def test_one_id_needs_no_list(gene):
    assert symbols(resolve(gene)) == ["TP53"]


def test_every_gene_gets_its_own_symbol_and_name():
    genes, columns = plain_table("human_genes"), ["entrez", "symbol", "name"]
    found = resolve(genes["entrez"], id_type="entrez")
    assert found[columns].to_numpy().tolist() == genes[columns].to_numpy().tolist()


def test_every_official_symbol_wins_over_aliases():
    genes = plain_table("human_genes")
    genes = genes[~genes["symbol"].str.upper().duplicated(keep=False)]
    contested = genes[genes["symbol"].isin(genes["aliases"].str.split("|").explode())]
    assert len(contested) > 1000
    assert resolve(contested["symbol"])["entrez"].tolist() == contested["entrez"].tolist()


@pytest.mark.parametrize("gene", ["CAP", "TP53 /// ZYX"])
def test_ambiguous_id_names_no_gene(gene):
    row = annotate([gene]).iloc[0]
    assert row["status"] == "ambiguous"
    assert pd.isna(row["entrez"]) and pd.isna(row["symbol"])
    assert len(row["candidates"].split(", ")) > 1


@pytest.mark.parametrize(
    "ids",
    [
        range(4),
        range(1, 3000),
        np.random.default_rng(0).choice(7000, 300, replace=False),
        range(7892501, 7892600),
        np.random.default_rng(0).integers(21000, 900000, 500),
        ["V1"],
        [f"V{i}" for i in range(1, 12000)],
        [f"X{i}" for i in range(1, 16000, 7)],
        [f"f{i}" for i in range(10)],
        [f"g{i}" for i in range(3, 300, 2)],
        ["AFFX-HUMGAPDH/M33197_M_at"],
    ],
)
def test_numbers_and_placeholders_are_not_genes(ids):
    for given in (ids, matrix(ids)):
        assert set(resolve(given)["status"]) == {"unresolved"}


@pytest.mark.parametrize("ids", [["F2", "F3", "F5"], [f"CDK{i}" for i in range(1, 11)]])
def test_numbered_families_of_real_genes(ids):
    assert symbols(resolve(ids)) == ids


def test_a_matrix_must_prove_that_its_numbers_are_entrez_ids():
    ids = np.random.default_rng(0).choice(tables.genes()["entrez"].tolist()[:20000], 100, False)
    assert resolve(matrix(ids))["entrez"].tolist() == list(ids)
    assert not any(symbols(resolve(matrix(ids, platform="two-colour cDNA"))))
    few = matrix(["7157", "672"])
    assert "id_type" in coverage(resolve(few))
    assert symbols(resolve(few, id_type="entrez")) == ["TP53", "BRCA1"]
    assert symbols(resolve(["TP53"], id_type="none")) == [""]


def test_brainarray_ids_are_not_u95_probes():
    entrez = ["1000", *tables.genes()["entrez"].tolist()[12000:12100]]
    assert resolve(matrix([f"{gene}_at" for gene in entrez]))["entrez"].tolist() == entrez


def test_clone_names_among_symbols_are_not_accessions():
    assert symbols(resolve([*tables.genes()["symbol"].tolist()[:30], "X02469.1"]))[-1] == ""


def test_gene_info_is_used_and_titles_are_marked():
    info = pd.DataFrame(
        {
            "entrez": ["7157", "", "", ""],
            "symbol": ["", "ZYX", "", ""],
            "description": ["", "", "15 kDa selenoprotein", "ESTs"],
        }
    )
    table = resolve(matrix(["672", "673", "674", "675"], gene_info=info))
    assert symbols(table) == ["TP53", "ZYX", "SELENOF", ""]
    assert table["resolved_by"].tolist()[:3] == ["entrez column", "symbol column", "title"]
    assert table["description"].iloc[3] == "ESTs"
    assert coverage(table).startswith("3 of 4 ids (75%)")


def test_human_tables_are_not_applied_to_a_mouse():
    assert symbols(annotate(["Actb", "TP53", "7157"], species="mouse")) == ["", "", ""]
    with pytest.raises(GeneselError, match="Did you mean 'mouse'"):
        annotate(["Actb"], species="muose")


MOUSE = ["Irgm1", "Actb", "Cd4", "C3", "Gapdh"]


@pytest.mark.parametrize(
    "ids",
    [
        MOUSE,
        MOUSE[:1],
        matrix(MOUSE),
        matrix([name.lower() for name in MOUSE]),
        matrix(
            [f"ENSMUSG{number:011}" for number in range(5)],
            gene_info=pd.DataFrame({"symbol": MOUSE, "description": "15 kDa selenoprotein"}),
        ),
    ],
)
def test_symbols_spelt_as_another_species_get_no_human_gene_by_default(ids):
    table = annotate(ids)
    assert not any(symbols(table)) and "Set species" in table.attrs["notes"][0]


def test_human_symbols_with_small_letters_are_still_human():
    assert symbols(resolve(matrix(["C1orf43", "C11orf58", "TP53"]))) == [
        "C1orf43",
        "C11orf58",
        "TP53",
    ]
    assert symbols(resolve(matrix(["Sept9", "ZYX", "TP53"]))) == ["SEPTIN9", "ZYX", "TP53"]
    assert symbols(resolve(["Tp53"], id_type="symbol")) == ["TP53"]


def test_another_species_names_are_not_taken_for_human_aliases():
    yeast = ["TP53", "CDC19", "SSA1", *(f"YAL{i:03}W" for i in range(60))]
    table = resolve(yeast)
    assert not any(symbols(table)) and "Set species" in coverage(table)
    assert all(symbols(resolve(yeast, id_type="symbol"))[:3])


def test_some_genes_are_judged_with_all_the_others():
    data = matrix(range(8000))
    assert symbols(annotate(data, genes=["7157"])) == [""]
    with pytest.raises(GeneselError, match="'TP53'"):
        annotate(data, genes=["TP53"])


def test_translate():
    found = translate(["M27891_at", "TP53", "CAP"], ["ENSG00000101439", "CAP1", "cst3"])
    assert found == {"M27891_at": ["ENSG00000101439", "cst3"], "TP53": [], "CAP": []}
    saved = pd.DataFrame({"id": ["a", "b"], "entrez": ["7157", None]})
    assert translate(saved, ["TP53", "junk"]) == {"a": ["TP53"], "b": []}


def test_tables_are_read_once(monkeypatch):
    ids = ["p53", "1000_at", "X02469", "M27891_at"]
    first = annotate(ids), genesel.load_network()
    monkeypatch.delattr(tables, "reference_file")
    assert annotate(ids).equals(first[0])
    assert genesel.load_network() is first[1]


@pytest.mark.parametrize("name", ["khan-bundled", "nci60", "notterman-bundled"])
def test_bundled_data_without_ids(name):
    assert set(resolve(genesel.load(name))["status"]) == {"unresolved"}


@pytest.mark.parametrize(("name", "least"), [("golub", 0.82), ("armstrong", 0.88)])
def test_coverage_of_full_chips(downloads, name, least):
    assert (resolve(genesel.load(name))["status"] == "resolved").mean() >= least


def test_downloaded_maps(downloads):
    assert symbols(resolve([*MARKERS, "1552256_a_at"])) == [*MARKERS.values(), "SCARB1"]


def test_a_missing_download_is_reported():
    assert "Plus 2 probe map" in coverage(resolve(["1552256_a_at"]))


def test_khans_clones(downloads):
    data = genesel.load("khan")
    table = resolve(data)
    assert (table["resolved_by"] == "title").sum() > 1000
    assert "entrez" not in set(table["resolved_by"])
    assert not any(symbols(resolve(list(data.X.columns))))


GEO_TABLE = """\
^PLATFORM = GPL1
!Platform_title = Chip, version 1
#ID = Probe
#Gene Symbol = Symbol
!platform_table_begin
ID\tGB_ACC\tGene Title\tGene Symbol\tENTREZ_GENE_ID
672\t\t"5' end\tP53\t7157
2\t\t\tZYX\t
3\t\t\tDDR1 /// MIR4640\t780 /// 100616237
4\t\t\t---\t---
!platform_table_end
^SAMPLE = GSM1
4\t7.5\t1\tCD33\t945
"""


@pytest.mark.parametrize(
    "text",
    [
        GEO_TABLE.replace("\"5' end", "5' end"),
        GEO_TABLE,
        "672,TP53\n2,7791\n3,DDR1///MIR4640\n",
        "\ufeffMy chip;\r\nsymbol;probe id\r\nTP53;672\r\n;\r\nZYX;2\r\nDDR1;3\r\nMIR4640;3\r\n",
        "ID\tgene_assignment\n672\tNM_1 // TP53 // p53 /// NM_2 // TP53 // p53\n2\tN // ZYX // z\n"
        "3\tN // DDR1 // d /// N // MIR4640 // m\n4\t---\n",
    ],
)
def test_probe_map_files(text, tmp_path):
    path = tmp_path / "map.txt.gz"
    path.write_bytes(gzip.compress(text.encode()))
    table = resolve(["672", "2", "3", "4", "7157"], probe_map=path)
    assert symbols(table) == ["TP53", "ZYX", "", "", ""]
    assert table.loc[2, "candidates"] == "DDR1, MIR4640"


def test_probe_map_objects():
    frame = pd.DataFrame({"probe": ["a", "b"], "entrez": [7157, np.nan]})
    for probe_map in ({"a": "TP53"}, frame, frame.set_index("probe")):
        assert symbols(resolve(["a", "b"], probe_map=probe_map)) == ["TP53", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no probes"),
        ("a,b,c\n1,2,3\n", "line 1: no column"),
        ("probe,symbol\na,TP53\nb,ZYX,CD33\n", "line 3: found 3 columns"),
        ("probe,symbol\nz,TP53\n", "another platform"),
    ],
)
def test_bad_probe_maps(write, text, message):
    with pytest.raises(GeneselError, match=message):
        resolve(["a"], probe_map=write(text))


def test_a_missing_id_is_not_the_gene_nan():
    assert list(resolve([float("nan"), None, "NAN"])["status"] == "resolved") == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Gene stable ID\tTranscript stable ID\tGene name\tAGILENT SurePrint G3 GE 8x60k probe\n"
        "ENSG00000141510\tENST00000269305\tTP53\tA_23_P26810\n"
        "ENSG00000141510\tENST00000413465\tTP53\t\n",
        '"","hgnc_symbol","agilent_wholegenome"\n"1","TP53","A_23_P26810"\n',
        '"PROBEID" "SYMBOL" "GENENAME"\n"1" "A_23_P26810" "TP53" "tumor protein p53"\n',
    ],
    ids=["BioMart", "write.csv", "write.table"],
)
def test_probe_maps_from_biomart_and_r(write, text):
    assert symbols(annotate(["A_23_P26810"], probe_map=write(text))) == ["TP53"]


def test_the_usual_markers_of_bundled_data_are_named_offline():
    table = resolve(["U46499_at", "U05259_rna1_at", "D88422_at", "M96326_rna1_at", "HBD"])
    assert symbols(table) == ["MGST1", "CD79A", "CSTA", "AZU1", "HBD"]
