"""Sweeps through the command: killed and resumed, with a failing run, by site, across cohorts, and on Slurm."""

import os
import shutil
import subprocess

import psutil
import pytest
from browser import wait_until
from commands import command, run

import prostate_wb as pw
from prostate_wb.common.tables import read_results
from prostate_wb.data.phantoms import make_phantom

COMMON = """
task: segmentation
settings: {steps: 150, pixel_mm: 3, window_px: 32, widths: [8, 16], folds: 2}
plugin: plugin.py
"""
PLUGIN = """
import prostate_wb as pw, prostate_wb.training.loop as loop, torch
loop.SAVE_SECONDS = 0.1
pw.register_model("segmentation", "mine", lambda channels, classes: torch.nn.Conv2d(channels, classes, 5, padding=2))
pw.register_model("segmentation", "broken", lambda channels, classes: torch.nn.Conv2d(channels, classes, 5))
"""


def build_sweep_command(directory, text, data, out="out"):
    (directory / "plugin.py").write_text(PLUGIN)
    (directory / "sweep.yaml").write_text(COMMON + text)
    return "prostate-wb", "sweep", directory / "sweep.yaml", "--data", data, "--out", directory / out


def scores(directory):
    return read_results(directory / "report.csv").drop(columns=["training_minutes", "memory_mb", "predict_ms"])


def test_a_failed_run_is_reported_and_the_rest_finish(phantoms, tmp_path):
    arguments = build_sweep_command(
        tmp_path, "fold: 0\nvariants: {broken: {model: broken}, 'mine {1}': {model: mine}}", phantoms
    )
    said = run(*arguments, "--workers", 2, status=1)
    assert "1 run(s) finished, 1 failed" in said and "broken/fold0-seed0: Given (8, 5, 32, 32)" in said
    assert set(scores(tmp_path / "out").variant) == {"mine {1}"}
    assert (tmp_path / "out/mine {1}/fold0-seed0.ipynb").exists()
    assert "broken is not finished" in (tmp_path / "out/report.md").read_text(encoding="utf-8")
    with pytest.raises(pw.InputError, match="steps was 150, now 9"):
        pw.sweep(tmp_path / "sweep.yaml", data=phantoms, out=tmp_path / "out", steps=9)


@pytest.mark.slow
def test_killed_and_run_again_gives_the_same_table(phantoms, tmp_path):
    text = "fold: [0, 1]\nvariants: {full: , no bank: {bank_size: 0}}"
    run(*build_sweep_command(tmp_path, text, phantoms, "whole"))
    arguments, out = build_sweep_command(tmp_path, text, phantoms), tmp_path / "out"
    sweep = subprocess.Popen(command(*arguments))
    wait_until(lambda: list(out.glob("*/*/metrics.json")) and list(out.glob("no bank/*/checkpoint.pt")), 300)
    kernels = psutil.Process(sweep.pid).children(recursive=True)
    sweep.kill()
    sweep.wait()
    finished = {path: path.stat().st_mtime_ns for path in out.glob("*/*/metrics.json")}
    assert "4 run(s), of which" in run(*arguments) and 1 <= len(finished) < 4
    assert kernels and not any(kernel.is_running() and kernel.status() != "zombie" for kernel in kernels)
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert scores(out).equals(scores(tmp_path / "whole"))

    assert "Wilcoxon" in run("prostate-wb", "report", out, "--baseline", "no bank", "--out", tmp_path / "table.tex")
    assert "Paired difference from no bank" in (tmp_path / "table.tex").read_text(encoding="utf-8")


@pytest.mark.slow
def test_sites_and_an_external_cohort(phantoms, tmp_path):
    data, other = shutil.copytree(phantoms, tmp_path / "data"), tmp_path / "other"
    (data / "manifest.csv").write_text(
        "case,site\n" + "".join(f"synthetic00{i},{site}\n" for i, site in enumerate("ABBCA"))
    )
    for phantom in (make_phantom(seed, pixel_mm=3) for seed in (7, 8)):
        phantom.scan.save(other / f"{phantom.scan.name}.nii.gz")
        phantom.mask.save(other / f"{phantom.scan.name}_segmentation.nii.gz")
    shutil.copy(data / "dataset.json", other)
    text = "paired: false\nvariants: {by site: {hold_out: site, test: null}, external: }"
    run(*build_sweep_command(tmp_path, text, data), "--test", other, "--set", "steps=20")
    by_site = pw.Run(tmp_path / "out/by site/cv-seed0").cases
    assert set(zip(by_site.site, by_site.fold)) == {("A", 0), ("B", 1), ("C", 2)}
    assert list(pw.Run(tmp_path / "out/external/test-seed0").cases.case) == ["synthetic007", "synthetic008"]
    assert "not scored on the same data" in run("prostate-wb", "report", tmp_path / "out", "--paired", status=1)

    make_phantom(20, pixel_mm=3).scan.save(data / "synthetic000.nii.gz")
    assert "started on other data" in run(
        *build_sweep_command(tmp_path, text, data), "--test", other, "--set", "steps=20", status=1
    )


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("PROSTATE_WB_TEST_PARTITION"),
    reason="set PROSTATE_WB_TEST_PARTITION to a Slurm partition of yours",
)
def test_on_slurm(phantoms, tmp_path):
    options = f"slurm: {{partition: {os.environ['PROSTATE_WB_TEST_PARTITION']}, time: 10, cpus_per_task: 1}}"
    arguments = build_sweep_command(
        tmp_path,
        f"{options}\nfold: 0\nvariants: {{full: , mine: {{model: mine}}, broken: {{model: broken}}}}",
        phantoms,
    )
    assert "2 run(s) finished, 1 failed" in run(*arguments, "--slurm", status=1)
    assert set(scores(tmp_path / "out").variant) == {"full", "mine"} and any(tmp_path.glob("out/.slurm/*_log.out"))
