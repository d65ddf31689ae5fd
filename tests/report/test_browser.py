"""Reports and a published site, as Chromium shows them."""

import re
import shutil
import subprocess
from codecs import BOM_UTF8
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname, urlopen

import numpy as np
import pandas as pd
import pytest

from genesel import plots, report
from genesel.cli import main
from genesel.report.export import body_of, report_html
from genesel.report.publish import publish
from tests.report.notebooks import CLASS, GENE, SAMPLE, all_text


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    found = [*filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))]
    if not found:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found[0])


def check_page(browser, path):
    """Check what every page must do, and give its visible text and its links to local files."""
    page = browser.new_page(viewport={"width": 400, "height": 700})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
    assert page.locator("main script, [onerror], details.code[open]").count() == 0
    policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    text = page.inner_text("body")

    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    sections = page.locator("nav li a").all()
    assert [link.inner_text() for link in sections] == page.locator("h2").all_inner_texts()
    for link, heading in zip(sections, page.locator("h2").all(), strict=True):
        link.click()
        assert heading.evaluate("heading => heading.matches(':target')")
    addresses = map(urlsplit, page.evaluate("[...document.links].map(link => link.href)"))
    files = {Path(url2pathname(url.path)) for url in addresses if url.scheme == "file"}
    assert [file for file in files if not file.is_file()] == []
    page.close()
    return text, files


def test_a_report(browser, hostile_run):
    text, _ = check_page(browser, hostile_run / "report.html")
    assert f"The gene is {GENE}, in {CLASS}." in text
    assert f"{SAMPLE} is odd." in text


def test_a_reader_can_sort_and_download(browser, hostile_run, tmp_path):
    page = browser.new_page(viewport={"width": 400, "height": 700})
    page.goto(Path(shutil.copy(hostile_run / "report.html", tmp_path)).as_uri())
    page.keyboard.press("Tab")
    assert page.evaluate("!!document.activeElement.closest('nav')")
    table = page.locator("figure.table").first
    for expected in (
        ["G", "=", "<"],
        ["<", "=", "G"],
    ):  # by the values, which are shown as 10 and 10
        table.get_by_role("button", name="score").click()
        assert [name[0] for name in table.locator("td:first-child").all_inner_texts()] == expected
    for kind, name in (("CSV", "tables/genes.csv"), ("SVG", "figures/classes.svg")):
        with page.expect_download() as download:
            page.get_by_role("link", name=kind).first.click()
        assert download.value.path().read_bytes() == (hostile_run / name).read_bytes()
    page.close()


def test_a_published_site(browser, hostile_run, tmp_path):
    index = publish([hostile_run], tmp_path, title=GENE).index
    text, files = check_page(browser, index)
    assert GENE in text
    assert CLASS in text
    own = tmp_path / hostile_run.name / "report.html"
    assert own in files
    text, files = check_page(browser, own)
    assert f"The gene is {GENE}, in {CLASS}." in text
    assert "is left out here" in text
    assert {index, own.parent / "tables/genes.csv"} <= files


def test_the_main_report_on_hostile_files_and_its_site(browser, tmp_path, monkeypatch, capsys):
    """The data have an outlier, a wrong label and a sample with none, so the report names them."""
    monkeypatch.chdir(tmp_path)
    samples = [f"{SAMPLE}{number}" for number in range(31)]
    values = np.random.default_rng(0).normal(8, 1, (31, 60))
    values[:15, 0] += 6
    values[3, 1:] += np.random.default_rng(1).normal(0, 5, 59)
    pd.DataFrame(values, samples, [GENE, *(f"g{n}" for n in range(59))]).T.to_csv("values.csv")
    labels = ["β"] + [CLASS] * 14 + ["β"] * 15 + [None]
    pd.DataFrame({"sample": samples, "class": labels}).to_csv("sheet.csv", index=False)
    options = "--label class --methods f-test --repeats 3 --permutations 0 --jobs 1"
    assert (
        main(["run", "values.csv", "--samples", "sheet.csv", "--scale", "log", *options.split()])
        == 0
    )
    assert "\nVerdict: supported\n" in capsys.readouterr().out
    text, _ = check_page(browser, tmp_path / "reports/values/report.html")
    assert all(name in text for name in (GENE, CLASS, *(samples[n] for n in (0, 3, 30))))
    page = browser.new_page()
    page.goto((tmp_path / "reports/values/report.html").as_uri())
    links = page.evaluate(
        "[...document.querySelectorAll('.download')].map(a => [a.download, a.href])"
    )
    page.close()
    assert len(dict(links)) == len(links) and "table.csv" not in dict(links)
    tables = [urlopen(address).read() for name, address in links if name.endswith(".csv")]
    assert any("β".encode() in table for table in tables)
    assert all(table.isascii() or table.startswith(BOM_UTF8) for table in tables)

    assert main(["publish", "reports"]) == 0
    text, _ = check_page(browser, tmp_path / "site/values/report.html")
    assert GENE in text
    assert b"patient_7" not in all_text(tmp_path / "site")


def page_of(shown, path):
    output = {"data": shown._repr_mimebundle_()[0]}
    cell = {"cell_type": "code", "source": "", "tags": [], "outputs": [output]}
    path.write_text(report_html(body_of([cell]), {"notebook": "one"}, files=[]), encoding="utf-8")
    return path.as_uri()


@pytest.mark.parametrize(
    ("name", "least_scale"), [("Genes and covariates", 0.65), ("wide " * 12, 0)]
)
def test_a_phone_shows_the_whole_of_a_figure(browser, tmp_path, name, least_scale):
    scores = pd.DataFrame({"c_index": 0.7, "low": 0.6, "high": 0.8}, [name, "Genes"])
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.goto(page_of(report.figure(plots.score_intervals(scores), "Scores."), tmp_path / "a.html"))
    image = page.locator("figure img")
    box = image.bounding_box()
    assert box["x"] + box["width"] <= 390
    assert box["width"] / image.evaluate("image => image.naturalWidth") > least_scale
    page.close()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
def test_a_printed_table_has_its_headings_on_every_page(browser, tmp_path):
    table = report.table(pd.DataFrame({"Expression": range(150)}), "Long.")
    page = browser.new_page()
    page.goto(page_of(table, tmp_path / "a.html"))
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True
    )
    sheets = text.stdout.decode().split("\f")[:-1]
    assert len(sheets) > 2
    assert all("Expression" in sheet for sheet in sheets)
    page.close()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
@pytest.mark.parametrize(("kind", "rows"), [("table", 3), ("table", 30), ("plot", 3), ("plot", 60)])
def test_a_printed_caption_stays_with_what_it_describes(browser, tmp_path, kind, rows):
    names = ["Topmost", *(f"gene {row}" for row in range(1, rows))]
    scores = pd.DataFrame({"c_index": 0.7, "low": 0.6, "high": 0.8}, names)
    caption = f"Opening {'words ' * 80} Closing"
    drawn = report.figure(plots.score_intervals(scores), caption)
    page = browser.new_page()
    page.goto(
        page_of(drawn if kind == "plot" else report.table(scores, caption), tmp_path / "a.html")
    )
    page.evaluate("""() => {  // a copy at each distance from the foot of a page
        const output = document.querySelector('.output');
        for (let height = 640; height < 920; height += 20) output.insertAdjacentHTML('afterend',
            `<div style="break-before: page; height: ${height}px"></div>${output.outerHTML}`);
    }""")
    text = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf()).decode()
    found = [re.findall("Opening|Closing|Topmost", sheet) for sheet in text.split("\f")]
    assert {len(words) for words in found} == {0, 3}
    page.close()
