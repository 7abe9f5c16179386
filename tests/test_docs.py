"""Every example in the manual runs as written, on phantoms under the names that it uses. Every link leads somewhere."""

import doctest
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import brief
import numpy as np
import pytest
import torch
import yaml
from commands import ROOT
from test_api import FUNCTIONS
from test_fetch import prostate158, zenodo  # noqa: F401 (a fixture)
from test_processes import LOCAL
from typer.testing import CliRunner

import prostate_wb as pw
from prostate_wb.cli import app
from prostate_wb.data.manifest import TableOptions
from prostate_wb.data.phantom_files import write_dicom, write_patches, write_pictures
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.experiments import sweep
from prostate_wb.experiments.sweep_file import list_jobs, read_sweep

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need what a test does not have. The tests run make test and the demo itself; make bench runs nnU-Net's side.
NOT_RUN = re.compile(r"make |pip install|nnUNetv2_|cp \$nnUNet|accelerate launch --multi_gpu|.*\$nnUNet_results")


def examples(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def inputs(gland_run, tmp_path_factory):
    root, findings = tmp_path_factory.mktemp("inputs"), ["patient,position,zone,significant"]
    data = pw.write_phantoms(root / "my_data", 16, pixel_mm=3, channels=("t2w", "adc"))
    (root / ".package/weights").mkdir(parents=True)
    shutil.copy(gland_run.path / "model.safetensors", root / ".package/weights/gland.safetensors")
    for seed in range(20, 36):
        phantom, name = make_phantom(seed, pixel_mm=3), f"P{seed - 19:03}"
        for number, (channel, description) in enumerate({"t2w": "t2_tra", "adc": "ADC"}.items()):
            fields = {"StudyInstanceUID": f"1.{seed}", "PatientID": name, "SeriesDescription": description}
            write_dicom(phantom.channel(channel), root / "archive" / name, SeriesNumber=number, **fields)
        for directory in ("references", "prostatex/gland_masks"):
            phantom.mask.save(root / directory / f"{name}.nii.gz")
        findings.append(f"{name},0 8 0,PZ,{seed % 2}")
    for directory in ("patient", "new_studies/P001", "prostatex/dicom/P001"):
        shutil.copytree(root / "archive/P001", root / directory)
    shutil.copytree(root / "archive", root / "prostatex/dicom", dirs_exist_ok=True)
    (root / "archive/findings.csv").write_text("\n".join(findings))
    (root / "psa.csv").write_text("case,psa\nP001,6.4")
    shutil.copytree(data, root / "promise12")
    rows = (f"synthetic{n:03},{'AB'[n % 2]}" for n in range(16))
    (root / "promise12/folds.csv").write_text("\n".join(["case,site", *rows]))
    write_patches(root / "prostatex/lesion_patches", range(24))
    write_pictures(root / "prostatex/t2_slices", 16, 2)
    (root / ".site").mkdir()
    (root / ".site/sitecustomize.py").write_text("import brief, pytest; brief.shrink(pytest.MonkeyPatch())")
    return root


def run_line(line, inputs):
    """Our own command runs in this process, which saves its imports."""
    program, *arguments = shlex.split(os.path.expandvars(line), comments=True)
    if program == "prostate-wb":
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, line + result.output
    else:
        environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(inputs / ".site"), str(ROOT / "tests")]),
            "PHANTOM_PACKAGE": os.environ["PHANTOM_PACKAGE"],
        }
        subprocess.run(line, shell=True, check=True, env=LOCAL | environment, timeout=600)


def correct_three_masks(review):
    """What the reader does with the brush, between two cells."""
    review.widget(webgl=True)
    for name in ("P001", "P002", "P003"):
        review.cases.value = name
        stroke = np.zeros(review.viewer.scene.grid.shape, bool)
        stroke[review.viewer.scene.find_landmarks()["mid"][0], 8:20, 8:20] = True
        review.viewer.on_stroke(stroke)
    assert (review.table.status == "corrected").sum() == 3


def run_example(kind, text, inputs, namespace):
    if kind == "sh":
        for line in (line for line in text.splitlines() if not NOT_RUN.match(line)):
            run_line(line, inputs)
    elif kind == "python":
        exec(text, namespace)
        if "review = pw.review(" in text and "archive" in text:
            correct_three_masks(namespace["review"])
    elif kind == "yaml":
        namespace["sweep"] = {"task": "segmentation", "data": "x", "variants": {"a": None}} | yaml.safe_load(text)
        Path("example.yaml").write_text(yaml.safe_dump(namespace["sweep"]))
        assert list_jobs(read_sweep("example.yaml"))
    elif "position" in text:
        for name in ("P001", "P002"):
            shutil.copytree(f"archive/{name}", f"example/{name}")
        Path("example/findings.csv").write_text(text)
        assert pw.read_cohort("example")[0].findings
    else:
        Path(f"example.{kind}").write_text(text)
        assert len(TableOptions().read(Path(f"example.{kind}")).rows) == text.count("\n") - 1


@pytest.fixture
def workspace(inputs, tmp_path, monkeypatch, zenodo):  # noqa: F811
    """The working directory holds the inputs that the manual names, and every budget is small."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PHANTOM_PACKAGE", str(inputs / ".package"))
    monkeypatch.setenv("nnUNet_raw", "raw")
    brief.shrink(monkeypatch)
    # A sweep trains each variant's first run, with no kernel. tests/test_sweeps.py has whole ones.
    monkeypatch.setattr(sweep, "list_jobs", lambda plan: {name: jobs[:1] for name, jobs in list_jobs(plan).items()})
    monkeypatch.setattr(sweep, "run_locally", lambda jobs, workers: [(job, "") for job in jobs if job.run().finished])
    zenodo(6481141, "prostate158_train.zip", prostate158(tmp_path / "source", "train", range(3)))
    zenodo(6592345, "prostate158_test.zip", prostate158(tmp_path / "source", "test", [5]))


@pytest.mark.slow
def test_docstring_examples(workspace):
    pw.train("segmentation", "my_data", out="runs/mine")
    for name in [*FUNCTIONS, "Run"]:
        examples = doctest.DocTestParser().get_examples(inspect.getdoc(getattr(pw, name)))
        assert examples
        for example in examples:
            exec(example.source, {"pw": pw, "torch": torch, name: getattr(pw, name)})


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, marks=[pytest.mark.slow] * (p.stem != "building_blocks"), id=p.stem)
        for p in PAGES
        if examples(p)
    ],
)
def test_examples(page, inputs, workspace):
    namespace = {}
    for kind, text in examples(page):
        run_example(kind, text, inputs, namespace)


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("data_cards/*.md")], ids=lambda path: path.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], anchor
