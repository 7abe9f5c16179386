"""What each released format stored still opens, and gives the answers that it gave then.

The fixtures were written by the release that their directory names, on the phantoms that are made again here.
"""

import json
import shutil

import numpy as np
import pytest
import torch
from commands import ROOT

import prostate_wb as pw
from prostate_wb.common.tables import read_results
from prostate_wb.data.phantom_files import write_dicom, write_patches
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.detection.networks import factory as detection_models
from prostate_wb.experiments.tasks import find_task
from prostate_wb.experiments.train import make_config
from prostate_wb.segmentation.networks import factory as segmentation_models
from prostate_wb.segmentation.plan import Plan

RELEASES = sorted(path.parent for path in ROOT.glob("tests/formats/*/segmentation"))
STORED = ROOT / "tests/formats/0.2.1"
SEGMENTER = {
    "steps": 150,
    "target": "gland",
    "pixel_mm": 3,
    "window_px": 32,
    "widths": (8, 12),
    "stem_stride": 1,
    "bank_size": 4,
}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_stored_segmentation_run(release, phantoms, tmp_path):
    run = pw.Run(shutil.copytree(release / "segmentation", tmp_path / "run"))
    case = run.cases.case[0]
    mask = pw.segment(phantoms / f"{case}.nii.gz", run)
    assert pw.evaluate(mask, run.path / f"predictions/{case}.nii.gz").dice[0] > 0.98 and not mask.seen_in_training
    assert pw.segment(phantoms, run, out=tmp_path / "masks").seen_in_training.sum() == 4
    assert pw.compare(run).table.query("score == 'dice'")["mean"].item() == pytest.approx(run.metrics["dice"], abs=1e-5)
    assert pw.review(run, data=phantoms).table.case.tolist() == [case] and "Dice" in run._repr_html_()
    assert f"{case}, Dice {run.cases.dice[0]:.3f}" in pw.explain(run, data=phantoms).figure().get_suptitle()
    assert run.metrics["summary"] in pw.write_report(run, phantoms).read_text(encoding="utf-8")
    assert pw.train("segmentation", phantoms, run, **SEGMENTER).finished  # the same call finds it finished
    with pytest.raises(pw.InputError, match="model was mcm_unet, now unet"):
        pw.train("segmentation", phantoms, run, model="unet", **SEGMENTER)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_stored_detection_run(release, tmp_path):
    run, data = pw.Run(release / "detection"), pw.read_cohort(write_patches(tmp_path, range(20)))
    scores = pw.detect(data.subset(list(run.cases.case)), run)
    assert np.allclose(scores.score, run.cases.prostatenet, atol=0.02) and not scores.seen_in_training.any()
    assert pw.compare(run).table.query("score == 'auc'")["mean"].item() == pytest.approx(run.metrics["auc"])


def test_a_run_begun_by_the_first_release_finishes_with_its_settings(phantoms, tmp_path):
    run = pw.Run(shutil.copytree(ROOT / "tests/formats/0.1.0/segmentation", tmp_path / "run"))
    for name in ("metrics.json", "model.safetensors"):
        (run.path / name).unlink()
    assert pw.train("segmentation", phantoms, run, **SEGMENTER).finished
    assert pw.load_segmenter(run).models[0].config.network.skips == "concatenate"


@pytest.fixture
def identified_archive(tmp_path):
    """Three studies of two patients, in directories that have the patients' names."""
    for seed, directory in enumerate(["Phantom_Alpha", "Phantom_Beta/2019", "Phantom_Beta/2021"]):
        write_dicom(
            make_phantom(seed, pixel_mm=3).scan,
            tmp_path / "archive" / directory,
            PatientID=f"9000000{1 + (seed > 0)}",
            PatientName=directory.split("/")[0].replace("_", "^"),
            PatientIdentityRemoved="NO",
            StudyInstanceUID=f"1.2.{seed + 1}",
            SeriesInstanceUID=f"1.2.{seed + 1}.1",
        )
    return tmp_path / "archive"


@pytest.mark.parametrize("name", ["review", "review_identified"])
def test_a_stored_review(name, phantoms, identified_archive, tmp_path):
    scans, directory = phantoms if name == "review" else identified_archive, tmp_path / "masks"
    shutil.copytree(STORED / name, directory)
    stored = read_results(STORED / name / "reviewed/review.csv")
    for _ in range(2):  # the second time, it opens what this release has written
        review = pw.review(scans, out=directory)
        table = review.table.set_index("case")
        assert len(table) == len(list((STORED / name).glob("*.nii.gz")))
        verdicts = table[table.status != ""][["status", "note"]]
        assert sorted(verdicts.values.tolist()) == sorted(stored[["status", "note"]].values.tolist())
        for row in stored[stored.status != "rejected"].itertuples():
            [case] = table.index[table.status == row.status]
            expected = pw.read_mask(STORED / name / f"reviewed/{row.case}.nii.gz")
            assert np.array_equal(review.read(case)[1].array, expected.array)
        assert len(review.cohort) == len(pw.read_cohort(directory / "reviewed")) == 2


def test_a_stored_run_on_identified_dicom(identified_archive, tmp_path):
    for seed, name in enumerate(["Phantom_Alpha", "Phantom_Beta_2019", "Phantom_Beta_2021"]):
        make_phantom(seed, pixel_mm=3).mask.save(identified_archive / f"{name}_segmentation.nii.gz")
    run = pw.Run(shutil.copytree(STORED / "run_identified", tmp_path / "run"))
    review = pw.review(run, data=identified_archive)
    _, mask, reference = review.read(review.table.case[0])
    assert pw.evaluate(mask, reference).dice[0] == pytest.approx(run.metrics["dice"], abs=1e-5)
    assert pw.train("segmentation", identified_archive, run, folds=2, **SEGMENTER).finished


def test_a_stored_sweep(phantoms, tmp_path):
    directory = shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    modified = {path: path.stat().st_mtime_ns for path in directory.glob("*/*/model.safetensors")}
    table = pw.compare(pw.sweep(STORED / "sweep.yaml", data=phantoms, out=directory)).table
    assert len(modified) == 2 and all(path.stat().st_mtime_ns == time for path, time in modified.items())
    expected = read_results(STORED / "sweep/report.csv")
    for column in ("mean", "difference"):
        assert np.allclose(table[column], expected[column], rtol=1e-5, equal_nan=True)


@pytest.mark.parametrize("task", ["segmentation", "detection"])
def test_an_unfinished_run_resumes_from_its_checkpoint(task, phantoms, tmp_path):
    directory = shutil.copytree(STORED / f"unfinished_{task}", tmp_path / "run")
    stored_history = torch.load(min(directory.glob("checkpoint*.pt")))["clock"]["history"]
    if task == "segmentation":
        run = pw.train(task, phantoms, directory, **SEGMENTER)
        assert run.metrics["dice"] > 0.85 and run.history.step.max() == 150
    else:
        run = pw.train(task, write_patches(tmp_path / "data", range(20)), directory, preset="tiny", members=1, steps=20)
        assert run.metrics["auc"] > 0.9 and run.history.step.tolist() == [20, 20]
    seconds = [row["seconds"] for row in stored_history]  # training again would not repeat these
    assert seconds and run.history.seconds[: len(seconds)].tolist() == pytest.approx(seconds, rel=1e-5)


TENSORS = json.loads((STORED / "tensors.json").read_bytes())


@pytest.mark.parametrize("name", TENSORS)
def test_tensor_names_and_shapes_are_those_of_stored_models(name):
    task, model = name.split("/")
    if task == "segmentation":
        plan = Plan(pixel_mm=0.64, window_px=160, widths=(32, 48, 96, 128), labels={1: "gland"})
        network = segmentation_models.build_network(make_config(find_task(task), "fast", {"model": model}), plan)
    else:
        config = make_config(find_task(task), "fast", {"model": model, "members": 1})
        network = detection_models.build_network(config, 3, True, pretrained=False)
    assert {key: "x".join(map(str, tensor.shape)) for key, tensor in network.state_dict().items()} == TENSORS[name]
