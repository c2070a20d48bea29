"""Tests that the notebooks run in a Jupyter kernel at reduced sizes, and display their plots."""

import json

import nbclient
import nbformat
import pytest

from tests.helpers import FAST_COMPILE_ENVIRONMENT, REPOSITORY_ROOT

NOTEBOOK_PATHS = {path.stem: path for path in sorted(REPOSITORY_ROOT.glob("notebooks/*.ipynb"))}
NOTEBOOKS_WITHOUT_DOWNLOADS = ("first_model", "devices")


def read_notebook(name):
    return nbformat.read(NOTEBOOK_PATHS[name], as_version=4)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_notebooks_have_identical_install_cells():
    install_sources = {get_code_cells(read_notebook(name))[0].source for name in NOTEBOOK_PATHS}
    assert len(install_sources) == 1


@pytest.mark.parametrize("name", NOTEBOOK_PATHS)
def test_notebook_is_stored_without_outputs(name):
    cells = get_code_cells(read_notebook(name))
    assert not any(cell.outputs or cell.execution_count for cell in cells)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["default", "relative", "url", "installed"])
def test_install_cell_passes_source_to_pip(scenario, tmp_path, monkeypatch):
    checkout = tmp_path.resolve() / "a checkout"
    (checkout / "notebooks").mkdir(parents=True)
    monkeypatch.chdir(checkout / "notebooks")
    source, expected_requirements = {
        "default": (None, [checkout]),
        # The path must be made absolute, or pip would look the name up in its package index.
        "relative": ("tcnjax", [checkout / "notebooks/tcnjax"]),
        "url": (checkout.as_uri(), [f"git+{checkout.as_uri()}"]),
        "installed": (None, []),
    }[scenario]
    monkeypatch.delenv("TCNJAX_SOURCE", raising=False)
    if source:
        monkeypatch.setenv("TCNJAX_SOURCE", source)
    # The kernel records the shell commands of `%pip` instead of running them, so nothing installs.
    setup_code = f"""
import importlib.metadata, shlex
importlib.metadata.distributions = lambda name: [name] if {scenario == "installed"} else []
commands = []
get_ipython().system = lambda command: commands.append(shlex.split(command)[1:])
"""
    install_code = get_code_cells(read_notebook("devices"))[0].source
    report_code = "import json; print(json.dumps(commands))"
    cells = [nbformat.v4.new_code_cell(code) for code in (setup_code, install_code, report_code)]
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells), timeout=120)
    (output,) = notebook.cells[-1].outputs
    assert json.loads(output.text) == [
        ["-m", "pip", "install", "--quiet", str(requirement)]
        for requirement in expected_requirements
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOK_PATHS)
def test_notebook_runs_and_displays_plots(name, tmp_path, monkeypatch, request):
    if name not in NOTEBOOKS_WITHOUT_DOWNLOADS:
        monkeypatch.setenv("TCNJAX_DATA", str(request.getfixturevalue("data_dir").resolve()))
    for variable, value in (FAST_COMPILE_ENVIRONMENT | {"TCNJAX_QUICK": "1"}).items():
        monkeypatch.setenv(variable, value)
    monkeypatch.chdir(tmp_path)
    cells = get_code_cells(nbclient.execute(read_notebook(name), timeout=900))
    plotting_cells = [
        cell for cell in cells if "plt.show()" in cell.source or "tcnjax.plot_" in cell.source
    ]
    assert plotting_cells
    for cell in plotting_cells:
        assert any("image/png" in output.get("data", {}) for output in cell.outputs)
