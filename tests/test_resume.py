"""R2: a run that is killed, or runs out of disk, resumes to the weights it would have had."""

import errno
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import TINY, run
from safetensors.torch import load_file

import prostate_wb as pw
from prostate_wb.data.phantom_files import write_pictures
from prostate_wb.training import loop

SETTINGS = {"pixel_mm": 3, "widths": (8, 16), "bank_size": 8, "steps": 120}
pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU kernels repeat exactly")

# The command as users run it, but saving at every step, so that a kill often lands inside a save.
EAGER = "from prostate_wb import cli; from prostate_wb.training import loop; loop.SAVE_SECONDS = 0; cli.main()"


@pytest.fixture(scope="module")
def uninterrupted(phantoms, tmp_path_factory):
    return load_file(
        Path(pw.train("segmentation", phantoms, tmp_path_factory.mktemp("whole"), **SETTINGS), "model.safetensors")
    )


def test_killed_run_resumes_exactly(phantoms, uninterrupted, tmp_path):
    arguments = ["train", "segmentation", str(phantoms), "--out", str(tmp_path), "--set", "steps=120", *TINY]
    checkpoint = tmp_path / "checkpoint.pt"
    for delay in (0.05, 0.21):
        before = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        process = subprocess.Popen([sys.executable, "-c", EAGER, *arguments])
        while process.poll() is None and (checkpoint.exists() and checkpoint.stat().st_mtime_ns) == before:
            time.sleep(0.01)
        time.sleep(delay)
        process.kill()
        process.wait()
        assert 0 < torch.load(checkpoint)["clock"]["steps"] < 120 and not pw.Run(tmp_path).finished
    run("prostate-wb", *arguments)
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), uninterrupted, rtol=0, atol=0)
    assert not [*tmp_path.rglob(".draft-*"), *tmp_path.rglob("*.npy"), *tmp_path.glob("checkpoint.pt")]


@pytest.mark.slow
def test_killed_at_twenty_random_moments(phantoms, tmp_path):
    """The moments span a whole cross-validation: audit, preparation, training, saving and scoring."""
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload(["prostate_wb.segmentation.task", "prostate_wb.experiments.train"])

    def work(out, kill_after=None):
        process = forking.Process(target=cross_validate, args=(phantoms, out, started := forking.Event()))
        process.start()
        started.wait()
        begun = time.monotonic()
        process.join(kill_after)
        process.kill()
        process.join()
        return time.monotonic() - begun

    def outcome(out):
        return [(out / name).read_bytes() for name in ("cases.csv", *(f"fold_{k}/model.safetensors" for k in "01"))]

    seconds, killed = work(tmp_path / "whole"), 0
    for attempt, fraction in enumerate(np.random.default_rng(0).random(60)):
        work(out := tmp_path / str(attempt), fraction * seconds)
        killed += not pw.Run(out).finished
        work(out)
        assert outcome(out) == outcome(tmp_path / "whole"), fraction
        assert not [*out.rglob(".draft-*"), *out.rglob("*.npy"), *out.rglob("checkpoint.pt")]
        if killed == 20:
            break
    assert killed == 20


def cross_validate(data, out, started):
    loop.SAVE_SECONDS = 0
    started.set()
    pw.train("segmentation", data, out, fold="cv", folds=2, **SETTINGS | {"steps": 25})


def test_full_disk_keeps_the_last_checkpoint(phantoms, uninterrupted, tmp_path, monkeypatch):
    write, saves = Path.write_bytes, []

    def fill_up(path, content):
        saves.extend([1] * path.name.endswith("checkpoint.pt"))
        if len(saves) > 30:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(Path, "write_bytes", fill_up)
        pw.train("segmentation", phantoms, tmp_path, **SETTINGS)
    assert torch.load(tmp_path / "checkpoint.pt")["clock"]["steps"] == 30
    pw.train("segmentation", phantoms, tmp_path, **SETTINGS)
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), uninterrupted, rtol=0, atol=0)


def test_interrupted_detection_resumes_exactly(tmp_path, monkeypatch):
    pictures = write_pictures(tmp_path / "pictures", patients=16, slices=2)
    settings = {"preset": "tiny", "steps": 10}
    whole, record, calls = pw.train("detection", pictures, tmp_path / "whole", **settings), loop._record_loss, []

    def interrupt(*args, **options):
        calls.append(1)
        if len(calls) == 25:  # in the second member's warm-up
            raise KeyboardInterrupt
        record(*args, **options)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop, "_record_loss", interrupt)
    with pytest.raises(KeyboardInterrupt):
        pw.train("detection", pictures, tmp_path / "resumed", **settings)
    resumed = pw.train("detection", pictures, tmp_path / "resumed", **settings)
    assert len(calls) == 41
    assert Path(resumed, "model.safetensors").read_bytes() == Path(whole, "model.safetensors").read_bytes()
