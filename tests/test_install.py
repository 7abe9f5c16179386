"""A user's install with plain pip, in a new environment away from the checkout, which nothing may write to.

A wheel and a git URL are each installed on every supported Python, with the versions that pip resolves.
"""

import os
import shutil
import subprocess

import pytest
from browser import CHROMIUM, browser, lab_server
from commands import ROOT, UNPRIVILEGED, command, run

import prostate_wb as pw

pytestmark = pytest.mark.slow
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def build_wheel(source):
    run("uv", "build", "--wheel", source)
    return next(source.glob("dist/*.whl"))


def create_git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "As it stands"]):
        subprocess.run(["git", *arguments], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


INSTALLS = {
    "wheel, 3.15": (build_wheel, "3.15"),
    "git, 3.14": (create_git_url, "3.14"),
    "wheel, 3.14": (build_wheel, "3.14"),
    "git, 3.15": (create_git_url, "3.15"),
}
# Every install segments real studies. The longer checks run on one install for each Python.
on_each_python = pytest.mark.parametrize("programs", ["wheel, 3.15", "git, 3.14"], indirect=True, scope="module")


@pytest.fixture(scope="module")
def programs(request, tmp_path_factory):
    """The directory of the new environment's programs."""
    create_requirement, python_version = INSTALLS[request.param]
    home = tmp_path_factory.mktemp("install")
    names = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (home / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, home / "source" / name)
    run("uv", "venv", "--seed", "--python", python_version, home / "venv", cwd=home)
    run(home / "venv" / SCRIPTS / "pip", "install", "--quiet", create_requirement(home / "source"), cwd=home)
    shutil.rmtree(home / "source")
    directories = list(next(home.glob("venv/**/site-packages/prostate_wb")).glob("**/"))
    for directory in directories:
        directory.chmod(0o555)
    yield home / "venv" / SCRIPTS
    for directory in directories:
        directory.chmod(0o755)
    shutil.rmtree(home)


def create_user_environment(programs, directory, program, *arguments):
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    arguments = [*UNPRIVILEGED, *command(programs / program, *arguments)]
    done = subprocess.run(arguments, cwd=directory, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@on_each_python
def test_demo(programs, tmp_path):
    assert "report.html" in create_user_environment(programs, tmp_path, "prostate-wb", "demo")
    assert pw.Run(tmp_path / "demo/segmentation").metrics["dice"] > 0.8
    assert pw.Run(tmp_path / "demo/detection").metrics["auc"] > 0.7 and any(tmp_path.glob("demo/heatmaps/*.png"))


@pytest.mark.parametrize("programs", INSTALLS, indirect=True, scope="module")
def test_real_studies(programs, real_data, tmp_path):
    archive = real_data / "prostatex/dicom"
    create_user_environment(
        programs, tmp_path, "prostate-wb", "segment", archive, "--out", "masks", "--format", "seg,rtstruct,nrrd,stl"
    )
    assert len(list(tmp_path.glob("masks/*.nii.gz"))) == 8
    assert pw.evaluate(pw.segment(archive / "ProstateX-0003"), tmp_path / "masks/ProstateX-0003.nii.gz").dice[0] > 0.99


@on_each_python
def test_monai_baseline_trains(programs, phantoms, tmp_path):
    settings = ["--set", "model=unet", "--set", "steps=2", "--set", "pixel_mm=3"]
    create_user_environment(
        programs, tmp_path, "prostate-wb", "train", "segmentation", phantoms, "--out", "run", *settings
    )
    assert pw.Run(tmp_path / "run").history.step.tolist() == [2]


@on_each_python
def test_cards_jobs_and_sweeps(programs, phantoms, tmp_path):
    script = "import prostate_wb as pw; print(pw.__file__, pw.data_card('bundled_model')[:19])"
    said = create_user_environment(programs, tmp_path, "python", "-c", script)
    assert str(programs.parent) in said and "The bundled model" in said
    create_user_environment(programs, tmp_path, "prostate-wb", "notebooks")
    given = ["-r", "data", phantoms, "-p", "out", "runs/a", "-p", "steps", 5, "-p", "pixel_mm", 3]
    create_user_environment(
        programs, tmp_path, "papermill", "workbench/jobs/train_segmentation.ipynb", "report.ipynb", *given
    )
    assert "Dice" in create_user_environment(
        programs, tmp_path, "prostate-wb", "report", "runs", "--out", "report.html"
    )
    assert (tmp_path / "workbench/sweeps/mcm_table2.yaml").exists()


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium")
@on_each_python
def test_lab(programs, tmp_path):
    cell = "import prostate_wb as pw\npw.view(pw.write_phantoms('data', 1, pixel_mm=2) / 'synthetic000.nii.gz')"
    with lab_server(tmp_path, programs / "prostate-wb") as address, browser(tmp_path, *address) as lab:
        lab.open(cell)
        lab.do("notebook:run-all-cells")
        lab.page.wait_for_selector(".pw-stage canvas")
        assert (tmp_path / "start_here.ipynb").exists() and not lab.page.locator(".pw-error").count()
        assert not lab.outside and not lab.page.get_by_text("Jupyter news").count()
