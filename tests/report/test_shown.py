import io
import json
import re
import xml.etree.ElementTree as ET

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython.core.formatters import DisplayFormatter

from genesel import Dataset, GeneselError, Panel, report
from genesel.io import read_csv
from genesel.plots.style import PALETTE, axes, class_colors, class_markers, method_color, plain
from genesel.report.privacy import names_samples
from genesel.report.session import SESSION
from genesel.report.svg import to_svg
from tests.report.notebooks import CLASS, GENE, SAMPLE, contents
from tests.simulated import planted

HOSTILE = [GENE, CLASS, SAMPLE, "{a} VALUE0EULAV", "&amp; `code`", "# title", "_a_", "\\$5 and $6"]


@pytest.fixture(autouse=True)
def restore_style():
    with mpl.rc_context():
        yield


def soup(shown):
    return BeautifulSoup(shown.rendered()[0], "html.parser")


def svg(ax):
    return report.figure(ax, "", "name").rendered()[1]["figures/name.svg"]


@pytest.mark.parametrize("text", HOSTILE)
def test_values_stay_text_while_the_template_is_markdown(text):
    passage = report.text("**{name}** has {score:.1%}", name=text, score=0.25)
    shown = soup(passage)
    assert [tag.name for tag in shown.find_all()] == ["p", "strong"]
    assert shown.p.get_text() == repr(passage) == f"{text} has 25.0%"
    assert soup(report.text("{items}", items=[text])).select_one("ul > li").get_text() == text
    assert soup(report.caution([text])).p.get_text() == text


@pytest.mark.parametrize("text", HOSTILE)
def test_every_part_of_a_table_stays_text(text):
    shown = soup(report.table(pd.DataFrame({text: [text]}), text))
    shown.a.decompose()
    for part in (shown.figcaption, shown.th, shown.td):
        assert part.get_text().strip() == text
        assert not part.find_all()


@pytest.mark.parametrize("text", HOSTILE)
def test_figures_draw_names_as_they_are(text):
    ax = axes()
    ax.plot([0, 1], label=plain(text + "\x00"))
    ax.legend()
    drawn = ET.fromstring(svg(ax))
    assert text in [part.strip() for part in drawn.itertext()]
    assert not plt.fignum_exists(ax.figure.number)


@pytest.mark.parametrize("layout", ["constrained", "tight", None])
def test_a_figure_is_drawn_as_savefig_draws_it_and_is_left_as_it_was(layout):
    def figure():
        ax = plt.subplots(layout=layout, dpi=120)[1]
        ax.plot([0, 1000], label="A long name")
        ax.set(xlabel="Across", title="Above")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return ax.figure

    def numbers(svg):
        without_ids = re.sub(rb'(id="|#)\w+', b"", svg)
        return np.array(re.findall(rb"\d+(?:\.\d+)?", without_ids), dtype=float)

    ours, theirs = figure(), io.BytesIO()
    canvas, engine = ours.canvas, ours.get_layout_engine()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure().savefig(theirs, format="svg", bbox_inches="tight", metadata={"Date": None})
    assert numbers(to_svg(ours)) == pytest.approx(numbers(theirs.getvalue()), abs=0.01)
    assert (ours.canvas, ours.get_layout_engine(), ours.dpi) == (canvas, engine, 120)
    plt.close("all")


def test_only_web_addresses_become_links():
    urls = ['https://example.org/?a="b"', "javascript:alert(1)", np.nan]
    shown = soup(report.table(pd.DataFrame({"gene": list("abc")}), "", links={"gene": urls}))
    assert [link["href"] for link in shown.select("td a")] == urls[:1]


def test_cells_are_rounded_and_long_text_is_folded_whole():
    long = "word " * 60
    row = {"a": 0.123456, "b": 12345.6, "c": np.nan, "d": True, "e": 1471, "f": 0.5, "g": long}
    cells = soup(report.table(pd.DataFrame([row]), "", formats={"f": "{:.0%}"})).select("td")
    assert [cell.get_text().strip("\n") for cell in cells] == [
        "0.123",
        "12,346",
        "–",
        "yes",
        "1471",
        "50%",
        long,
    ]
    assert cells[-1].details


def test_a_large_heatmap_is_a_picture_inside_the_svg():
    ax = axes()
    ax.pcolormesh(np.random.default_rng(0).random((100, 100)))
    assert svg(ax).count(b"<path") < 100


def test_files_arrive_only_on_saving_and_tables_are_saved_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(SESSION, "files", {})
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"score": np.linspace(0, 1, 300)}, pd.RangeIndex(300, name="rank"))
    DisplayFormatter().format(report.table(frame, "Scores", "scores", public=True))
    report.save("", "mine", private={"calls.csv": frame})
    assert contents(tmp_path) == {}
    report.save("run", "mine", private={"calls.csv": frame})
    pd.testing.assert_frame_equal(read_csv(tmp_path / "run/tables/scores.csv"), frame.reset_index())
    record = json.loads((tmp_path / "run/run.json").read_text())
    marks = {name: entry["per_sample"] for name, entry in record["files"].items()}
    assert marks == {"calls.csv": True, "tables/scores.csv": False}


def test_a_panel_or_findings_from_other_data_are_not_saved(tmp_path):
    data = planted()
    part = data.take(range(2, len(data.X)))
    panel = Panel.fit(part, provenance={"fingerprint": part.fingerprint})
    with pytest.raises(GeneselError, match=r"panel\.json came from other data"):
        report.save(tmp_path, "mine", data, private={"panel.json": panel})
    with pytest.raises(GeneselError, match="the findings came from other data"):
        report.save(tmp_path, "mine", data, findings={"fingerprint": part.fingerprint})
    assert contents(tmp_path) == {}
    report.save(tmp_path, "mine", part, private={"panel.json": panel})
    report.save(tmp_path, "mine", data, private={"panel.json": panel.calibrate(data)})


def test_a_tilde_in_out_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    report.save("~/run", "mine")
    assert (tmp_path / "home/run/run.json").is_file()


def test_what_is_no_file_is_refused_by_name(tmp_path):
    with pytest.raises(GeneselError, match=r"plot\.svg must be a table, text or a Path, not Axes"):
        report.save(tmp_path, "mine", public={"plot.svg": axes()})
    assert contents(tmp_path) == {}


def test_what_does_not_apply_is_none():
    empty = [report.table(pd.DataFrame(), ""), report.figure(None, ""), report.caution([])]
    assert empty == [None] * 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("GSM101 is odd.", True),
        ("Patient pt-0007, twice", True),
        ("Ann, Bob and Cy", True),
        ("GSM1012 and 12 genes in 3 classes", False),
        ("Ann", False),
    ],
)
def test_samples_and_patients_are_recognised_in_text(text, named):
    X = pd.DataFrame(np.eye(5), ["GSM101", "12", "Ann", "Bob", "Cy"])
    assert names_samples(text, data=Dataset(X, groups=["pt-0007"] * 5)) == named


def test_classes_keep_their_colour_and_stay_distinct():
    assert class_colors(["b", "a", "b"]) == class_colors(["a", "b"])
    assert len(set(class_colors(range(12)).values())) == 12
    colors, markers = class_colors(range(40)), class_markers(range(40))
    assert len({(colors[name], markers[name]) for name in range(40)}) == 40


def test_each_method_has_its_own_colour():
    from genesel.methods import METHODS

    assert len({method_color(name) for name in METHODS}) == len(METHODS)
    assert method_color("a user's own") in PALETTE
