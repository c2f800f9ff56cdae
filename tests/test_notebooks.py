from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# The paper's Table 1, at the cut-off of 2 s.
CHECKS = {
    "mashanova-2010": """
ours = published.loc[2].sort_index()
np.testing.assert_allclose(ours["mle"], [0.097, 1.869, 1.667, 0.007], atol=0.005)
np.testing.assert_allclose(ours["loglik"], [-5405.30, -4858.02, -4828.27, -4828.27], atol=0.1)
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
