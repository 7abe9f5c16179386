"""The public interface is typed and documented, and the package keeps its architecture."""

import ast
import doctest
import graphlib
import inspect
import json
import re
from importlib import import_module

import grimp
import jedi
import numpy as np
import pytest
from commands import ROOT, run

import prostate_wb as pw
from prostate_wb.experiments.tasks import TASK_PACKAGES, format_settings_page

FUNCTIONS = [name for name in dir(pw) if inspect.isfunction(getattr(pw, name))]


@pytest.mark.parametrize("name", sorted({*FUNCTIONS, *pw.nn.__all__}))
def test_docstring_has_every_argument_and_an_example(name):
    docstring = inspect.getdoc(getattr(pw, name))
    documented = re.findall(r"^    \**(\w+): ", docstring.partition("Args:\n")[2].partition("\n\n")[0], re.MULTILINE)
    assert documented == list(inspect.signature(getattr(pw, name)).parameters)
    assert "Example:\n    >>> " in docstring and ("Returns:" in docstring or name not in FUNCTIONS)


@pytest.mark.parametrize("name", [*pw.nn.__all__, "Scan", "Mask"])
def test_docstring_example_prints_what_it_shows(name):
    """test_docs.py runs the examples that need files."""
    namespace = {"pw": pw, "np": np, "torch": import_module("torch"), name: getattr(pw, name)}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(pw, name)), namespace, name, None, 0)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted and not result.failed


def test_an_editor_sees_every_name_and_its_return_type():
    project = jedi.Project(ROOT)
    completions = jedi.Script("import prostate_wb as pw\npw.", project=project).complete()
    assert set(dir(pw)) <= {completion.name for completion in completions}
    inferred = jedi.Script("import prostate_wb as pw\nscan = pw.read_scan('a')\nscan", project=project).infer()
    assert [definition.name for definition in inferred] == ["Scan"]


@pytest.mark.slow
def test_mypy_sees_return_types(tmp_path):
    lines = ["import prostate_wb as pw", "reveal_type(pw.segment('a'))", "reveal_type(pw.nn.MCMUNet())", "pw.segmnet"]
    (tmp_path / "user.py").write_text("\n".join(lines))
    output = run("mypy", tmp_path / "user.py", cwd=ROOT, status=1)
    assert "scan.Mask" in output and "mcm_unet.MCMUNet" in output and 'no attribute "segmnet"' in output


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == format_settings_page() + "\n", "run make export"


def test_there_is_no_import_cycle():
    graph = grimp.build_graph("prostate_wb", exclude_type_checking_imports=True, cache_dir=None)
    sorter = graphlib.TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in graph.modules})
    assert len(list(sorter.static_order())) > 100


def test_no_module_compares_a_task_name():
    for path in ROOT.glob("prostate_wb/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Compare):
                assert not {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)} & TASK_PACKAGES.keys(), path


def test_each_chapter_and_workbench_notebook_is_saved_with_a_picture():
    chapters = re.findall(r"\((\w+/[\w/]+\.ipynb)\)", (ROOT / "nbs/index.ipynb").read_text(encoding="utf-8"))
    assert len(chapters) >= 12
    for path in [*(ROOT / "nbs" / chapter for chapter in chapters), *ROOT.glob("nbs/workbench/*.ipynb")]:
        outputs = json.dumps([cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"]])
        assert "image/png" in outputs and len(outputs) < 900_000, path
