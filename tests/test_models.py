"""The check that every model passes: it learns on phantoms, is saved, and once loaded gives the same answers."""

import numpy as np
import pytest
import torch
from commands import run as run_program
from torch import nn

import prostate_wb as pw
from prostate_wb.data.phantom_files import write_patches, write_pictures
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.detection.networks.factory import MODELS as DETECTORS
from prostate_wb.detection.networks.heads import BoxHead
from prostate_wb.detection.preprocessing import GLAND_MM
from prostate_wb.segmentation.networks.factory import MODELS as SEGMENTERS


def small_segmenter(channels, classes):
    layers = [(nn.Conv2d(n, 16, 3, padding=d, dilation=d), nn.ReLU()) for n, d in [(channels, 1), (16, 2), (16, 4)]]
    return nn.Sequential(*sum(layers, ()), nn.Conv2d(16, classes, 1))


def small_detector(channels, classes):
    layers = nn.Conv2d(channels, 8, 8, 8), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveMaxPool2d(3), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(72, classes))


pw.register_model("segmentation", "mine", small_segmenter)
pw.register_model("detection", "mine", small_detector)


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    return write_patches(tmp_path_factory.mktemp("patches"), range(48))


@pytest.mark.parametrize(
    "model",
    [
        *(pytest.param(m, marks=[pytest.mark.slow] * (m in ("unet3d", "swin_unet", "transunet"))) for m in SEGMENTERS),
        "mine",
    ],
)
def test_segmenter(model, phantoms, tmp_path):
    small = {"target": "gland", "pixel_mm": 3, "window_px": 32, "widths": (12, 16, 24), "stem_stride": 1}
    small = {name: value for name, value in small.items() if (model, name) != ("mine", "widths")}
    run = pw.train(
        "segmentation", phantoms, tmp_path / "run", model=model, steps=200 if "swin" in model else 120, **small
    )
    assert run.metrics["dice"] > 0.7

    case = run.cases.case[0]
    scan = pw.read_scan(phantoms / f"{case}.nii.gz")
    mask = pw.segment(scan, (run.path / "model.safetensors").rename(tmp_path / "alone.safetensors"))
    assert mask.grid.matches(scan.grid)
    assert np.array_equal(mask.array, pw.read_mask(run.path / f"predictions/{case}.nii.gz").array)


@pytest.mark.parametrize("model", [*DETECTORS, "mine"])
def test_detector(model, patches, tmp_path):
    run = pw.train(
        "detection", patches, tmp_path / "run", preset="tiny", model=model, members=1, folds=3, steps=60, batch_size=16
    )
    assert run.metrics["auc"] > 0.8

    again = pw.detect(pw.read_cohort(patches).subset(list(run.cases.case[:2])), run, out=tmp_path / "out")
    assert np.allclose(again.score, run.cases[model][:2], atol=0.02) and len(list(tmp_path.glob("out/*.png"))) == 2
    assert "score" in pw.explain(run).figure().get_suptitle() and pw.write_report(run).exists()


def test_faster_rcnn_takes_boxes_from_lesion_masks(gland_run, tmp_path, monkeypatch):
    data = pw.write_phantoms(tmp_path / "data", 24, pixel_mm=2, channels=("t2w", "adc"))
    settings = {"preset": "tiny", "model": "faster_rcnn", "members": 1, "folds": 3, "steps": 80, "segmenter": gland_run}
    with pytest.raises(pw.InputError, match="no finding or lesion mask"):
        pw.train("detection", data, tmp_path / "run", **settings)
    with pytest.raises(pw.InputError, match="no finding or lesion mask"):
        pw.train("detection", write_pictures(tmp_path / "pictures", 8), tmp_path / "run", **settings)

    for seed in range(1, 24, 2):
        make_phantom(seed, pixel_mm=2).lesion.save(data / f"synthetic{seed:03}_lesion.nii.gz")
    taught, forward = [], BoxHead.forward
    monkeypatch.setattr(BoxHead, "forward", lambda *given: taught.extend(given[2:]) or forward(*given))
    run = pw.train("detection", data, tmp_path / "run", batch_size=16, **settings)

    # Phantom lesions are 12 to 18 mm across, and lie behind the gland's centre, which is the image's.
    boxes = (
        torch.cat([image_boxes for batch in taught for image_boxes in batch]).cpu().numpy() * GLAND_MM / 64
        - GLAND_MM / 2
    )
    assert 8 < np.median(boxes[:, 2] - boxes[:, 0]) < 18 and 3 < np.median(boxes[:, [1, 3]].mean(1)) < 18
    assert run.history.loss.iloc[-1] < 0.8 * run.history.loss.iloc[0]
    assert "heat" in pw.explain(run, layer="backbone").figure().get_suptitle()


def test_a_model_file_names_its_unregistered_network(phantoms, tmp_path):
    pw.train("segmentation", phantoms, tmp_path / "run", model="mine", steps=1, pixel_mm=4, fold="all")
    assert "register_model" in run_program(
        "prostate-wb", "segment", phantoms, "--model", tmp_path / "run", "--out", tmp_path / "m", status=1
    )
