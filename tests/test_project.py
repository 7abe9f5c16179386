"""The notebooks pass, are lint-free and typed, and are what the package was exported from."""

import ast
import json
import shutil

import pytest
from commands import ROOT, run
from notebook_runner import FORK_SERVER, execute_notebook

NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
TESTED = [path for path in NOTEBOOKS if not path.with_name(".notest").exists()]  # test_notebooks.py has the rest


@pytest.mark.parametrize("notebook", TESTED, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_notebook(notebook, pytestconfig, tmp_path):
    """Each notebook runs alone, in a new process, through the function that nbdev_test calls."""
    arguments = notebook, pytestconfig.getini("filterwarnings"), tmp_path / "output"
    process = FORK_SERVER.Process(target=execute_notebook, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0, (tmp_path / "output").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", ["nbs/metrics", pytest.param("nbs", marks=pytest.mark.slow)])
def test_nbdev_test_command(path):
    """nbdev_test exits with 0 if nothing matched, so the notebooks in its log are counted."""
    output = run("nbdev_test", "--path", path, "--do_print", cwd=ROOT)
    assert output.count("- Completed ") == sum(notebook.is_relative_to(ROOT / path) for notebook in TESTED) > 0


@pytest.mark.parametrize("check", ["ruff check .", "ruff format --check .", "mypy", "lint-imports"])
def test_static_check(check):
    run(*check.split(), cwd=ROOT)


def test_package_is_a_fresh_export(tmp_path):
    """Exporting into an empty directory also finds a module whose notebook is gone."""
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "settings.ini", tmp_path)
    run("nbdev_export", cwd=tmp_path)
    fresh, committed = (
        {p.relative_to(root): p.read_bytes() for p in root.glob("prostate_wb/**/*.py")} for root in (tmp_path, ROOT)
    )
    assert not [name for name in fresh.keys() | committed.keys() if fresh.get(name) != committed.get(name)], (
        "run make export"
    )


def test_cells_have_ids_and_no_widget_state_is_saved():
    for path in NOTEBOOKS:
        notebook = json.loads(path.read_bytes())
        assert "widgets" not in notebook["metadata"] and all(cell.get("id") for cell in notebook["cells"]), path


def test_examples_keep_their_imports_apart():
    """nbdev_docs runs any cell that imports, without the examples before it."""
    for path in NOTEBOOKS:
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "code" and not (source := "".join(cell["source"])).startswith("#| export"):
                assert len({isinstance(s, ast.Import | ast.ImportFrom) for s in ast.parse(source).body}) < 2, path
