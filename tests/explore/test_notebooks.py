import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT, skillmine

NOTEBOOKS = [ROOT / "notebooks" / f"explore_{subject}.ipynb" for subject in ("clusters", "topic")]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_an_open_one_lets_the_weekly_run_write(path, own_copy, monkeypatch):
    monkeypatch.delenv("SKILLMINE_WORKSPACE", raising=False)
    notebook = nbformat.read(path, as_version=4)
    cells = {index: cell for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"}
    assert not any(cell.outputs or cell.execution_count for cell in cells.values()), "clear the outputs"
    (folder := own_copy / "notebooks").mkdir()
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}})
    with client.setup_kernel():
        for index, cell in cells.items():
            client.execute_cell(cell, index)
            [output] = cell.outputs
            assert ("image/png" in output.data) == (".plot_" in cell.source)
        backfill = skillmine("run", "--week", "2025-W36", "--threshold", 1000, "--workspace", own_copy, "--json")
        assert backfill.json["week"] == "2025-W36"
        client.execute_cell(cell, index)
