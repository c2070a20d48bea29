"""Tests that the manual's examples run, and that its links, paths and API reference are current."""

import doctest
import importlib
import re
import runpy
import shlex
import subprocess
import sys
import textwrap

import jax
import pytest

import tcnjax
from tests.helpers import REPOSITORY_ROOT

README_PATH = REPOSITORY_ROOT / "README.md"
PAGES = [README_PATH, *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(REPOSITORY_ROOT.glob("notebooks/*.ipynb"))
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts)
    for path in sorted(REPOSITORY_ROOT.glob("tcnjax/**/*.py"))
    if b">>> " in path.read_bytes()
]
# The lookahead excludes placeholders, as in the HTTP header value "tcnjax/VERSION".
REPOSITORY_PATH_PATTERN = re.compile(
    r"(?<![\w/.-])(?:tcnjax|experiments|tests|docs|notebooks|\.ci)/(?![A-Z])[\w./*-]*"
)


def extract_code_blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def execute_example(code, filename):
    # The test suite makes rank promotion an error; the examples assume JAX's default.
    with jax.numpy_rank_promotion("allow"):
        exec(compile(code, filename, "exec"), {"__name__": "__main__"})


def convert_heading_to_anchor(heading):
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


@pytest.fixture(scope="module")
def make_api_globals():
    """The global variables of docs/make_api.py."""
    return runpy.run_path(REPOSITORY_ROOT / "docs/make_api.py")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=() if page == README_PATH else pytest.mark.slow)
        for page in PAGES
        if extract_code_blocks(page)
    ],
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    code = "\n".join(extract_code_blocks(page))
    if "import pytorch_tcn" in code:
        pytest.importorskip("pytorch_tcn")
    monkeypatch.chdir(tmp_path)
    execute_example(code, page.name)


@pytest.mark.slow
def test_readme_commands_forecast_from_example_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    execute_example(extract_code_blocks(README_PATH)[0], README_PATH.name)
    shell_code = "".join(extract_code_blocks(README_PATH, "sh"))
    commands = re.findall(r"(?m)^\.venv/bin/(tcnjax .*)", shell_code)
    _, predict_output = (
        subprocess.check_output([sys.executable, "-m", *shlex.split(command)], text=True)
        for command in commands
    )
    header, *rows = predict_output.splitlines()
    assert header == "date,sold"
    assert len(rows) == 14


@pytest.mark.slow
@pytest.mark.parametrize("module_name", MODULES_WITH_EXAMPLES)
def test_docstring_examples_run(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with jax.numpy_rank_promotion("allow"):
        results = doctest.testmod(importlib.import_module(module_name))
    assert results.attempted and not results.failed


def test_api_reference_is_current(make_api_globals):
    committed_page = (REPOSITORY_ROOT / "docs/api.md").read_text()
    assert make_api_globals["render_page"]() == committed_page, "run docs/make_api.py"


def test_api_reference_lists_every_exported_name(make_api_globals):
    listed_names = re.findall(r"### `tcnjax\.(\w+)", make_api_globals["render_page"]())
    assert set(tcnjax.__all__) - set(listed_names) == {"MODELS"}


def test_api_reference_omits_internal_hooks(make_api_globals):
    listed_methods = set(re.findall(r"#### `\w+\.(\w+)`", make_api_globals["render_page"]()))
    assert {"fit", "save", "update", "last", "for_length", "split"} <= listed_methods
    assert not {"init_cell", "step", "check_settings", "gather"} & listed_methods


def test_render_docstring_converts_google_style_to_markdown(make_api_globals):
    docstring = """Computes one step::

        h = relu(W x + u * h)

    Args:
        x: The input, whose description
            has two lines.
        **settings: Other settings.

    Returns:
        The next state: an array.

    Raises:
        DataError: `x` is empty.

    Example:
        Two statements:

        >>> total = 1 + 1

        >>> total
        2
    """
    expected = """\
        Computes one step:

        ```text
        h = relu(W x + u * h)
        ```

        **Args:**

        - `x`: The input, whose description has two lines.
        - `**settings`: Other settings.

        **Returns:**

        The next state: an array.

        **Raises:**

        - `DataError`: `x` is empty.

        **Example:**

        Two statements:

        ```pycon
        >>> total = 1 + 1

        >>> total
        2
        ```"""
    assert make_api_globals["render_docstring"](docstring) == textwrap.dedent(expected)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target_path = page.parent / (target or page.name)
        assert target_path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target_path.read_text())
            assert anchor in [convert_heading_to_anchor(heading) for heading in headings]


@pytest.mark.parametrize("document", [*PAGES, *NOTEBOOKS], ids=lambda document: document.name)
def test_repository_paths_exist(document):
    paths = {path.rstrip(".") for path in REPOSITORY_PATH_PATTERN.findall(document.read_text())}
    missing_paths = sorted(path for path in paths if not any(REPOSITORY_ROOT.glob(path)))
    assert not missing_paths


def test_import_defers_slow_dependencies_and_backend_initialization():
    code = """
import sys, jax, tcnjax
tcnjax.create, tcnjax.train, tcnjax.datasets, tcnjax.plot_curves, tcnjax.save_weights, tcnjax.Stream
assert not {"matplotlib", "orbax", "pandas", "sklearn", "tensorflow_datasets"} & {*sys.modules}
jax.config.update("jax_num_cpu_devices", 3)  # Raises if a backend is already initialized.
assert jax.device_count("cpu") == 3
"""
    subprocess.run([sys.executable, "-c", code], check=True)
