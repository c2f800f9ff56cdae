from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# The surrogate's maxima under the paper's likelihood, which mpmath confirmed.
CHECKS = {
    "mashanova-2010": """
import json
exact = json.load(open("../../shared/reference/aphid_surrogate.json"))["paper"]["2"]
assert len(published.loc[2]) == 4
for (model, name), row in published.loc[2].iterrows():
    assert abs(row["mle"] / exact[model]["estimates"][name.replace("rate", "lambda")] - 1) < 1e-3
    assert abs(row["loglik"] - exact[model]["log_likelihood"]) < 1e-3
"""
}


def has_figure(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_executed_and_runs_at_reduced_size(path, shared, monkeypatch):
    notebook = nbformat.read(path, 4)
    assert has_figure(notebook)
    assert not any("from bayesmove" in cell.source for cell in notebook.cells)
    monkeypatch.setenv("BAYESMOVE_QUICK", "1")
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS.get(path.stem, "")))
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    assert has_figure(notebook)
