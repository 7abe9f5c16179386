"""Damaged files, a full disk, a read-only directory, a second process, a stale cache: an error, and no loss."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from commands import TINY, UNPRIVILEGED, command, run

import prostate_wb as pw
from prostate_wb.common.tables import read_results
from prostate_wb.data.phantom_files import write_dicom
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.experiments.run import lock_run
from prostate_wb.segmentation.model import SegmentationModel

BRIEF = {"pixel_mm": 3, "widths": (8, 16), "bank_size": 8, "steps": 3}
PHANTOM = make_phantom(0, pixel_mm=4)


def write_damaged_copy(path, read, count=40, within=None):
    """What `read` gives, where it raises no InputError, as `path` is cut short or has one bit changed."""
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for turn, address in enumerate(rng.integers(within or len(whole), size=count)):
        flipped = bytes([whole[address] ^ 1 << rng.integers(8)])
        path.write_bytes(whole[:address] + (flipped + whole[address + 1 :] if turn % 2 else b""))
        with suppress(pw.InputError):
            yield read()
    path.write_bytes(whole)


@pytest.mark.parametrize("suffix", [".nii.gz", ".mha", ".nrrd"])
def test_damaged_compressed_voxels_are_never_returned(suffix, tmp_path):
    path = PHANTOM.scan.save(tmp_path / f"scan{suffix}")
    assert all(
        np.array_equal(scan.array, PHANTOM.scan.array) for scan in write_damaged_copy(path, lambda: pw.read_scan(path))
    )
    assert pw.read_scan(path).grid.matches(PHANTOM.scan.grid)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".nii", ".mha", ".nrrd"])
def test_a_damaged_header_is_read_or_refused(suffix, tmp_path):
    """Plain headers have no checksum, so one that is still valid can only be believed."""
    path = PHANTOM.scan.save(tmp_path / f"scan{suffix}")
    scans = list(write_damaged_copy(path, lambda: pw.read_scan(path), 120, within=350))
    assert 0 < len(scans) <= 60 and all(np.isfinite(scan.grid.affine).all() for scan in scans)


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_slice_never_moves_the_others(tmp_path):
    middle = write_dicom(PHANTOM.scan, tmp_path)[7]
    scans = list(write_damaged_copy(middle, lambda: pw.read_scan(tmp_path), 60, within=1200))
    assert 0 < len(scans) <= 30 and all(scan.grid.matches(PHANTOM.scan.grid) for scan in scans)


def test_a_damaged_zip_is_read_whole_or_refused(tmp_path):
    write_dicom(PHANTOM.scan, tmp_path / "study")
    path = tmp_path / "study.zip"
    shutil.move(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "study"), path)
    for scan in write_damaged_copy(path, lambda: pw.read_scan(path)):
        assert np.array_equal(scan.array, PHANTOM.scan.array)
    assert pw.read_scan(path).grid.matches(PHANTOM.scan.grid)


def test_a_damaged_manifest_is_read_or_refused(phantoms, tmp_path):
    path = shutil.copytree(phantoms, tmp_path / "data") / "cases.csv"
    rows = [f"synthetic00{i}.nii.gz,synthetic00{i}_segmentation.nii.gz,P{i},{i % 2},4.{i},{i % 2}" for i in range(5)]
    path.write_text("\n".join(["image,mask,patient,label,psa,fold", *rows]))
    cohorts = list(write_damaged_copy(path, lambda: pw.read_cohort(path), 200))
    assert 0 < len(cohorts) < 200 and all(case.label in (0, 1, None) for cohort in cohorts for case in cohort)


@pytest.fixture(scope="module")
def finished(phantoms, tmp_path_factory):
    return pw.train("segmentation", phantoms, tmp_path_factory.mktemp("finished"), **BRIEF)


@pytest.mark.parametrize("within", [None, 8000], ids=["weights", "description"])
def test_a_damaged_model_never_loads_changed(within, finished, tmp_path):
    path = tmp_path / "model.safetensors"
    original = SegmentationModel.load(shutil.copy(finished.path / path.name, path))
    for model in write_damaged_copy(path, lambda: SegmentationModel.load(path), 100, within):
        assert model.description == original.description
        torch.testing.assert_close(model.network.state_dict(), original.network.state_dict(), rtol=0, atol=0)
    assert SegmentationModel.load(path).plan == original.plan


@pytest.mark.parametrize("name", ["config.json", "metrics.json", "cases.csv", "split.csv", "history.csv"])
def test_an_emptied_run_file_is_named(name, finished, tmp_path):
    (shutil.copytree(finished, tmp_path / "run") / name).write_bytes(b"")
    with pytest.raises(pw.InputError, match=f"{name} cannot be read"):
        pw.write_report(tmp_path / "run")


@contextmanager
def limit_file_size(size):
    """The operating system refuses to let any file grow past `size` bytes."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nii", ".mha", ".seg.nrrd", ".stl", ".seg.dcm", ".rtstruct.dcm"])
def test_a_full_disk_keeps_the_old_mask(suffix, tmp_path):
    write_dicom(PHANTOM.scan, tmp_path / "study")
    mask = replace(PHANTOM.mask, headers=pw.read_scan(tmp_path / "study").headers)
    old = (path := mask.save(tmp_path / f"out/mask{suffix}")).read_bytes()
    for size in (10, len(old) // 2, len(old) - 40):
        with pytest.raises(OSError, match=f"mask{suffix} could not be written"), limit_file_size(size):
            mask.save(path)
        assert path.read_bytes() == old and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("size", [100, 20_000, 150_000], ids=["audit", "preparation", "later"])
def test_training_resumes_after_a_full_disk(size, finished, phantoms, tmp_path):
    with pytest.raises(OSError, match="could not be written"), limit_file_size(size):
        pw.train("segmentation", phantoms, tmp_path, **BRIEF)
    assert pw.train("segmentation", phantoms, tmp_path, **BRIEF).cases.equals(finished.cases)


@pytest.mark.parametrize("arguments", [["segment"], ["audit"], ["train", "segmentation"]], ids=" ".join)
def test_a_read_only_directory_is_named(arguments, phantoms, tmp_path):
    (out := tmp_path / "locked").mkdir(0o555)
    done = subprocess.run(
        [*UNPRIVILEGED, *command("prostate-wb", *arguments, phantoms, "--out", out)], capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "Permission denied" in done.stderr and str(out) in done.stderr


def test_a_second_process_leaves_the_run_alone(phantoms, tmp_path):
    with lock_run(pw.Run(tmp_path)):
        said = run("prostate-wb", "train", "segmentation", phantoms, "--out", tmp_path, *TINY, status=1)
    assert "Another process is training" in said and not any(tmp_path.glob("[!.]*"))


@pytest.fixture
def interrupted(phantoms, tmp_path, monkeypatch):
    """A run that was stopped as it began to save its model, and its own copy of the data."""
    data = shutil.copytree(phantoms, tmp_path / "data")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SegmentationModel, "save", Mock(side_effect=KeyboardInterrupt))
        pw.train("segmentation", data, tmp_path / "run", **BRIEF)
    return data, tmp_path / "run"


def test_changed_data_or_settings_do_not_resume_a_run(interrupted):
    data, out = interrupted
    with pytest.raises(pw.InputError, match="intensity was log, now zscore"):
        pw.train("segmentation", data, out, intensity="zscore", **BRIEF)
    mask = pw.read_mask(path := data / "synthetic003_segmentation.nii.gz")
    replace(mask, array=np.roll(mask.array, 1, axis=2)).save(path)
    with pytest.raises(pw.InputError, match="other data: synthetic003 differ"):
        pw.train("segmentation", data, out, **BRIEF)
    assert (out / "checkpoint.pt").exists()


def test_a_cache_left_in_an_emptied_folder_is_not_believed(interrupted, tmp_path):
    data, out = interrupted
    for path in out.glob("[!.]*"):  # as rm run/* does
        path.unlink()
    again, fresh = (pw.train("segmentation", data, to, intensity="zscore", **BRIEF) for to in (out, tmp_path / "new"))
    assert again.history.loss.tolist() == pytest.approx(fresh.history.loss.tolist(), rel=1e-4)


def test_a_damaged_checkpoint_is_named(interrupted):
    data, out = interrupted
    content = bytearray((out / "checkpoint.pt").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = bytes(range(250)) * 2
    (out / "checkpoint.pt").write_bytes(content)
    with pytest.raises(pw.InputError, match="checkpoint.pt"):
        pw.train("segmentation", data, out, **BRIEF)


def test_every_case_without_a_gland_is_named_at_once(tmp_path, monkeypatch):
    def nothing(_, scan):
        return pw.Mask(np.zeros(scan.grid.shape, np.uint8), scan.grid)

    monkeypatch.setattr(type(pw.load_segmenter()), "__call__", nothing)
    data = pw.write_phantoms(tmp_path / "data", 10, pixel_mm=4)
    with pytest.raises(pw.InputError, match="(?s)10 case.*synthetic000.*synthetic009"):
        pw.train("detection", data, tmp_path / "run", preset="tiny")


def test_two_jobs_into_one_directory_keep_both_rows(gland_run, phantoms, tmp_path, monkeypatch):
    """The second job runs from start to end while the first is predicting."""
    segmenter = type(pw.load_segmenter(gland_run))
    predict = segmenter.__call__

    def run_second_job(self, scan):
        monkeypatch.setattr(segmenter, "__call__", predict)
        pw.segment(phantoms / "synthetic001.nii.gz", gland_run, out=tmp_path)
        return predict(self, scan)

    monkeypatch.setattr(segmenter, "__call__", run_second_job)
    pw.segment(phantoms / "synthetic000.nii.gz", gland_run, out=tmp_path)
    assert sorted(read_results(tmp_path / "measurements.csv").case) == ["synthetic000", "synthetic001"]
