"""The shipped notebooks under plain papermill: the jobs, and the workbench on phantoms and on a user's archive."""

import json
import re

import nbformat
import pytest
from commands import run

import prostate_wb as pw
from prostate_wb.cli.lab import copy_notebooks
from prostate_wb.common.tables import read_results
from prostate_wb.data.phantom_files import write_dicom, write_patches
from prostate_wb.data.phantoms import make_phantom


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    copy_notebooks(path := tmp_path_factory.mktemp("workbench"))
    return path


def papermill(directory, notebook, status=0, **parameters):
    """What papermill logged, and the notebook that it left."""
    arguments = [word for name, value in parameters.items() for word in ("-p", name, value)]
    log = run(
        "papermill",
        f"{notebook}.ipynb",
        "left.ipynb",
        "--log-output",
        *arguments,
        cwd=directory,
        status=status,
        timeout=900,
    )
    return log, (directory / "left.ipynb").read_text(encoding="utf-8")


def test_training_job_is_the_same_run_as_python(directory, phantoms):
    settings = {"steps": 25, "pixel_mm": 3, "widths": "[8,16]", "batch_dice": "false", "learning_rate": "5e-3"}
    log, left = papermill(directory, "jobs/train_segmentation", data=phantoms, out="job", **settings)
    direct = pw.train("segmentation", phantoms, directory / "direct", **settings)
    assert (directory / "job/model.safetensors").read_bytes() == (direct.path / "model.safetensors").read_bytes()
    assert "Learning transition and peripheral" in log and direct.metrics["summary"] in left and "Best, median" in left

    _, left = papermill(directory, "jobs/evaluate", model="job", data=phantoms, out="scores")
    assert read_results(directory / "scores/summary.csv")["mean"][0] == pytest.approx(direct.metrics["dice"], abs=1e-5)
    assert "The model learned on 4" in left


def test_a_misspelt_parameter_stops_the_job(directory, phantoms):
    log, _ = papermill(directory, "jobs/train_segmentation", status=1, data=phantoms, out="never", minuets=5)
    assert "Did you mean minutes?" in log and not (directory / "never").exists()


@pytest.mark.slow
def test_detection_jobs(directory):
    data = write_patches(directory / "patches", range(32))
    _, left = papermill(directory, "jobs/train_detection", data=data, out="cancer", preset="tiny", steps=20)
    assert pw.Run(directory / "cancer").metrics["summary"] in left
    (directory / "mine.yaml").write_text(
        "task: detection\npreset: tiny\nfold: 0\nvariants: {full: , plain: {sru: false}}"
    )
    _, left = papermill(directory, "jobs/ablate", sweep="mine.yaml", data=data, out="ablation", minutes=0.02)
    assert "Paired difference from full" in left and "DeLong" in left


@pytest.mark.parametrize(
    "name",
    [
        "audit",
        *(
            pytest.param(n, marks=pytest.mark.slow)
            for n in ("start_here", "review", "train", "detect", "ablations", "protocols")
        ),
    ],
)
def test_workbench_on_phantoms(directory, name):
    _, left = papermill(directory, name)
    assert "image/png" in left and "jupyter.widget" not in left and len(left) < 1_500_000


@pytest.mark.parametrize("name", ["start_here", "review"])
def test_a_saved_notebook_holds_no_volume_and_no_name(directory, tmp_path, name):
    """P2. The archive's directories bear patients' names, and so do the headers."""
    write_dicom(make_phantom(0, pixel_mm=0.5).scan, tmp_path / "archive/DOE_JOHN", PatientName="DOE^JOHN")
    _, left = papermill(directory, name, DATA=tmp_path / "archive")
    assert "image/png" in left and "DOE" not in json.dumps(remove_pictures(json.loads(left)))
    assert "jupyter.widget" not in left and len(left) < 600_000  # the volume is over 2 MB


def remove_pictures(content):
    if isinstance(content, dict):
        return {key: remove_pictures(value) for key, value in content.items() if key != "image/png"}
    return (
        [*map(remove_pictures, content)] if isinstance(content, list) else re.sub(r"base64,[\w+/=]+", "", str(content))
    )


def test_itkwidgets_cannot_hang_a_batch_run(directory, tmp_path):
    """This stand-in for itkwidgets never returns from its import, as the real one never returns offline."""
    (tmp_path / "itkwidgets.py").write_text("import time; time.sleep(3600)")
    make_phantom(0).scan.save(tmp_path / "scan.nii.gz")
    cells = ["import prostate_wb as pw\npw.view('scan.nii.gz', backend='itkwidgets')", "print('the next cell')"]
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), tmp_path / "itk.ipynb")
    run("jupyter", "nbconvert", "--execute", "--to", "html", "itk.ipynb", cwd=tmp_path, timeout=300)
    assert "data:image/png" in (tmp_path / "itk.html").read_text(encoding="utf-8")
