import html
import json
import re
import subprocess

import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.output.blocks import Table
from bayesmove.output.markup import as_latex

NAMES = ["<b>&_%=1+1", "=1+1 $x^$"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    frame = bm.simulate_walk("composite_crw", 100, animals=2, switch=0.1)
    frame["id"] = frame["id"].cat.rename_categories(NAMES)
    frame.loc[5, "x"] = None
    folder = tmp_path_factory.mktemp("report")
    bm.compare(frame, models="power_law,exponential,hmm").export(folder)
    return folder


def test_names_stay_text_in_every_output(folder):
    assert "<b>" not in (folder / "report.html").read_text()
    assert r"\textless{}b\textgreater{}\&\_\%=1+1" in (folder / "data.tex").read_text()
    assert r"\<b\>\&\_%=1+1" in (folder / "data.md").read_text()
    for name in ("data.csv", "hmm_states.csv"):
        assert set(pd.read_csv(folder / name)["animal"]) == {NAMES[0], f"'{NAMES[1]}"}


def test_the_data_table_accounts_for_each_animal(folder):
    table = pd.read_csv(folder / "data.csv", index_col=0)
    assert table[["rows read", "rows used", "missing"]].to_numpy().tolist() == [
        [101, 100, 2],
        [101, 101, 0],
    ]
    assert list(table.iloc[:, 2:].sum(axis=1)) == [100, 100]


def test_every_figure_comes_in_three_formats(folder):
    stems = [{each.stem for each in folder.glob(f"*.{kind}")} for kind in ("pdf", "svg", "png")]
    assert (
        stems[0]
        == stems[1]
        == stems[2]
        >= {"survival", "frequency", "weights", "gains", "checks", "states_hmm", "profiles_hmm"}
    )


def test_latex_has_minus_signs_and_guards_brackets():
    assert r"{}[a] & $-$1.5 $\pm$ 2e-5 \\" in as_latex(Table(["", "x"], [["[a]", "-1.5 ± 2e-5"]]))


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_in_a_browser(folder, chromium, tmp_path, width):
    probe = """const page = this.contentDocument;
        document.body.textContent = JSON.stringify({
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        drawn: [...page.images].map(i => i.naturalWidth > 0 && i.src.startsWith('data:')),
        first: page.querySelector('h2').textContent,
        data: page.querySelector('#data').innerText})"""
    page = html.escape((folder / "report.html").read_text())
    frame = tmp_path / "frame.html"
    frame.write_text(
        f'<meta charset="utf-8"><iframe width="{width}" onload="{probe}" srcdoc="{page}"></iframe>'
    )
    quiet = [
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
    ]
    command = [
        chromium,
        "--headless",
        "--no-sandbox",
        *quiet,
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        frame.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.S)[1]))
    assert (found["overflow"], found["first"]) == (0, "Verdict")
    assert len(found["drawn"]) >= 9
    assert all(found["drawn"])
    assert NAMES[0] in found["data"]
