"""The examples in the README and the docs, on small files and with a quick sampler."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayesmove as bm
from bayesmove.comparison.settings import Settings
from bayesmove.studies import runner

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!-->\n)^```(python|sh|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    for language, text in BLOCK.findall(page.read_text()):
        if language != "sh":
            yield language, text
        else:
            yield from (("sh", line) for line in text.splitlines() if line.startswith("bayesmove "))


@pytest.mark.parametrize("page", [p for p in PAGES if list(examples(p))], ids=lambda p: p.stem)
def test_examples_run(page, shared, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    usual = Settings.sampler_for
    monkeypatch.setattr(
        Settings,
        "sampler_for",
        lambda *given: replace(usual(*given), method="importance", draws=500),
    )
    monkeypatch.setattr(runner, "cpu_count", lambda: 1)
    tracks = shared / "data/tracks"
    Path("elk.csv").symlink_to(tracks / "elk.csv")
    Path("termite.txt").symlink_to(next(tracks.glob("termites_5fps/*F_2_after*")))
    bm.simulate_walk("composite_crw", 150, switch=0.1).to_csv("tracks.csv", index=False)
    np.savetxt("bouts.csv", 5 * np.random.default_rng(0).pareto(1, 150))
    names = {}
    for language, text in examples(page):
        if language == "toml":
            Path("study.toml").write_text(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            code, _, errors = run(*shlex.split(text, comments=True)[1:])
            assert code == 0, errors


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(bm.__all__)


def test_the_tests_that_the_docs_name_exist():
    sources = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/development.md").read_text())
    assert named
    assert [name for name in named if f"def {name}(" not in sources] == []
