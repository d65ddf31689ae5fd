import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import GeneselError, load_network
from genesel.genes import resolve, tables
from tests.genes.matrices import matrix

GENES = ["TP53", "MDM2", "BRCA1", "ZYX"]
RECORDS = [
    ("7157", "4193", "TP53", "MDM2", "physical", "9606", "9606"),
    ("4193", "7157", "MDM2", "TP53", "physical", "9606", "9606"),
    ("7157", "672", "TP53", "BRCA1", "physical", "9606", "9606"),
    ("7157", "7157", "TP53", "TP53", "physical", "9606", "9606"),
    ("7157", "7791", "TP53", "ZYX", "genetic", "9606", "9606"),
    ("7157", "17246", "TP53", "Mdm2", "physical", "9606", "10090"),
    ("22059", "17246", "Trp53", "Mdm2", "physical", "10090", "10090"),
]
TAB3 = (
    "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t"
    "Official Symbol Interactor A\tOfficial Symbol Interactor B\tExperimental System Type\t"
    "Organism ID Interactor A\tOrganism ID Interactor B\n"
) + "".join("\t".join(["1", *record]) + "\n" for record in RECORDS)
MITAB = "".join(
    f"entrez gene/locuslink:{a}\tentrez gene/locuslink:{b}\t"
    f"biogrid:1|entrez gene/locuslink:{symbol_a}\tbiogrid:2|entrez gene/locuslink:{symbol_b}\t"
    f'-\t-\t-\t"A (2000)"\t-\ttaxid:{taxon_a}\ttaxid:{taxon_b}\t'
    f'psi-mi:"MI:{"0407" if kind == "physical" else "0796"}"(a type)\t-\t-\t-\n'
    for a, b, symbol_a, symbol_b, kind, taxon_a, taxon_b in RECORDS
)
STRING = "protein1 protein2 combined_score\n" + "".join(
    f"9606.ENSP0000000000{a} 9606.ENSP0000000000{b} {score}\n"
    for a, b, score in [(1, 2, 999), (2, 1, 999), (1, 3, 700), (1, 4, 699)]
)
PAIRS = [["TP53", "MDM2"], ["TP53", "BRCA1"]]


def pairs(network, genes=GENES, min_evidence=1):
    return network.among(genes, min_evidence).to_numpy().tolist()


@pytest.mark.parametrize("text", [TAB3, TAB3.replace("Organism ID", "Organism"), MITAB])
def test_biogrid_keeps_physical_records_within_the_species(write, text):
    network = load_network(write(text))
    assert pairs(network) == [["TP53", "MDM2", 2], ["TP53", "BRCA1", 1]]
    assert pairs(network, min_evidence=2) == [["TP53", "MDM2", 2]]
    mouse = load_network(write(text), species="mouse")
    assert pairs(mouse, ["Trp53", "Mdm2"]) == [["Trp53", "Mdm2", 1]]
    with pytest.raises(GeneselError, match="None of the 7 rows"):
        load_network(write(text), species="rat")


def test_archives(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(TAB3.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("BIOGRID-ORGANISM-Bos_taurus.txt", "")
        archive.writestr("BIOGRID-ORGANISM-Homo_sapiens.txt", TAB3)
    for name in ("a.gz", "a.zip"):
        assert len(pairs(load_network(tmp_path / name))) == 2
    with pytest.raises(GeneselError, match="holds 2 files"):
        load_network(tmp_path / "a.zip", species="rat")
    (tmp_path / "a.gz").write_bytes(gzip.compress(TAB3.encode())[:-20])
    with pytest.raises(GeneselError, match="truncated or damaged"):
        load_network(tmp_path / "a.gz")


@pytest.mark.parametrize(
    "text",
    [
        "TP53\tMDM2\nBRCA1\tTP53\n",
        "# from a paper\n\ntp53 mdm2\n672  ENSG00000141510\n",
        '\ufeffMy network,\r\nsource,target,kind\r\n"TP53",MDM2,pp\r\n,,\r\nTP53,BRCA1,pp\r\n',
        "7157;4193;0,5\n7157;672;0,9\n",
        "#node1\tnode2\tcombined_score\nTP53\tMDM2\t0.999\nTP53\tBRCA1\t0.7\nTP53\tZYX\t0.4\n",
        "node1,node2,Combined Score\nTP53,MDM2,0.999\nTP53,BRCA1,0.7\nTP53,ZYX,0.4\n",
    ],
)
def test_lists_without_records_ignore_the_threshold(write, text):
    assert pairs(load_network(write(text)), min_evidence=2) == PAIRS


def test_string_with_protein_info(write):
    links = write(STRING)
    unnamed = load_network(links).for_genes(GENES)
    assert not unnamed.usable and "protein.info" in unnamed.describe()
    names = "".join(f"9606.ENSP0000000000{i}\t{gene}\t9\n" for i, gene in enumerate(GENES, 1))
    write("#string_protein_id\tpreferred_name\tsize\n" + names, "9606.protein.info.v12.0.txt")
    assert pairs(load_network(links), min_evidence=2) == PAIRS
    assert pairs(load_network(links, min_score=900)) == PAIRS[:1]
    with pytest.raises(GeneselError, match="taxon 9606"):
        load_network(links, species="mouse")


def test_string_through_mygene(write, service):
    for number, entrez in enumerate(["7157", "4193", "672"], 1):
        service.hits[f"ENSP0000000000{number}"] = [{"entrezgene": entrez}]
    assert pairs(load_network(write(STRING))) == PAIRS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TAB3 + "1\t7157\t672\n", "line 9: found 3 columns"),
        (TAB3.replace("\t672\t", "\tBRCA1\t"), "line 4: 'BRCA1' is not an Entrez id"),
        (TAB3.replace("genetic", "9606"), "line 6"),
        (TAB3.replace("Experimental", "Other"), "line 1: the header has no column"),
        (MITAB + "a\tb\n", "line 8: found 2 columns"),
        (STRING.replace("699", "high"), "line 5"),
        ("TP53\tMDM2\n\nZYX\n", "line 3"),
        ("TP53\tMDM2\nTP53\tpp\tZYX\n", "line 2"),
        ("TP53\tMDM2\n\0\0", "NUL bytes"),
        ("983\t891\n7,157\t672\n", "line 2: '7,157' is not a gene id"),
        ("TP53\tNaN\n", "line 1: 'NaN' is not a gene id"),
        ("", "no interactions"),
    ],
)
def test_a_malformed_file_names_the_line(write, text, message):
    with pytest.raises(GeneselError, match=message):
        load_network(write(text))


def test_made_up_names_match_a_file_that_uses_them_and_no_other(write):
    data = matrix([f"f{i}" for i in range(50)])
    own = load_network(write("f2 f3\nf3 f20\n")).for_genes(data)
    assert own.widen([3]).tolist() == [3, 2, 20]
    clotting = load_network(write("F2 F3\nF2 SERPINC1\nTP53 MDM2\nZYX VASP\n"))
    assert not clotting.for_genes(data).usable


def test_few_mapped_genes_are_refused():
    network = load_network().for_genes(matrix(["TP53", "MDM2", *(f"V{i}" for i in range(100))]))
    with pytest.raises(GeneselError, match=r"2 of the 102 .* too few"):
        network.widen([0])


def test_the_bundled_network_is_only_for_humans():
    with pytest.raises(GeneselError, match="is human"):
        load_network(species="mouse")
    with pytest.raises(GeneselError, match="species is mouse"):
        load_network().for_genes(resolve(["Actb"], "mouse"))


@pytest.mark.parametrize("min_evidence", [1, 5])
def test_widening_equals_a_plain_join(min_evidence):
    genes = resolve(genesel.load("golub-bundled"))
    entrez, pool = genes["entrez"].astype(float), np.arange(0, 1800, 20)
    edges = pd.read_csv(tables.reference_file("biogrid_human_entrez.tsv.gz"), sep="\t")
    a, b = (edges.loc[edges["n_records"] >= min_evidence, end] for end in ("entrez_a", "entrez_b"))
    partners = {*b[a.isin(entrez[pool])], *a[b.isin(entrez[pool])]}
    widened = load_network().for_genes(genes).widen(pool, min_evidence)
    assert sorted(widened) == sorted({*pool, *np.flatnonzero(entrez.isin(partners))})


@pytest.mark.parametrize(
    ("name", "species", "n_edges"),
    [
        ("biogrid_tab3_sample.txt", "human", 17),
        ("BIOGRID-ORGANISM-Cavia_porcellus-3.4.128.tab2.txt.gz", 10141, 2),
        ("BIOGRID-ORGANISM-Bos_taurus-3.1.74.mitab", 9913, 13),
        ("9606.protein.links.full.v11.0.txt.gz", "human", 9),
    ],
)
def test_real_files(shared, name, species, n_edges):
    assert load_network(shared / "networks" / name, species, 0).edges.shape[1] == n_edges


def mitab(a, b, aliases=("-", "-"), negative="false"):
    cells = [a, b, "-", "-", *aliases, "-", "-", "-", "taxid:9606(human)", "taxid:9606(human)"]
    cells += ['psi-mi:"MI:0915"(physical association)', *["-"] * 23, negative, *["-"] * 6]
    return "\t".join(cells) + "\n"


def test_a_negative_pair_is_no_edge(write):
    tp53, mdm2, esr1 = (f"entrez gene/locuslink:{gene}" for gene in (7157, 4193, 2099))
    network = load_network(write(mitab(tp53, mdm2) + mitab(tp53, esr1, negative="true")))
    assert network.among(["TP53", "MDM2", "ESR1"], 1).to_numpy().tolist() == [["TP53", "MDM2", 1]]


def test_only_negative_pairs_make_an_empty_network(write):
    row = mitab("entrez gene/locuslink:7157", "entrez gene/locuslink:2099", negative="true")
    assert not load_network(write(row)).for_genes(["TP53", "ESR1"]).usable


def test_intact_is_read_by_its_gene_names(write):
    pair = "uniprotkb:P04637", "uniprotkb:Q00987"
    names = [f"psi-mi:x(display_long)|uniprotkb:{gene}(gene name)" for gene in ("TP53", "MDM2")]
    assert len(load_network(write(mitab(*pair, names))).among(["7157", "4193"], 1)) == 1
    with pytest.raises(GeneselError, match="UniProt ids alone"):
        load_network(write(mitab(*pair)))
