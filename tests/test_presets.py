"""Both papers' published configurations run, at full size, for a step or two. ResNet-50 comes from the hub."""

from pathlib import Path

import pytest
import torch
from commands import run

import prostate_wb as pw
from prostate_wb.common.storage import read_json
from prostate_wb.common.tables import read_results
from prostate_wb.data.fingerprint import Fingerprint
from prostate_wb.data.phantom_files import write_patches, write_pictures
from prostate_wb.experiments.tasks import find_task
from prostate_wb.experiments.train import make_config
from prostate_wb.segmentation.networks.factory import build_network
from prostate_wb.segmentation.plan import make_plan

pytestmark = pytest.mark.slow


def test_mcm_unet_paper_preset(phantoms, tmp_path):
    trained = pw.train(
        "segmentation", phantoms, tmp_path, preset="paper", fold="all", steps=1, batch_size=2, bank_size=2
    )
    assert read_json(Path(trained, "plan.json"))["window_px"] == 512 and len(trained.history) == 1
    scan = pw.read_scan(phantoms / "synthetic000.nii.gz")
    assert pw.segment(scan, trained).grid.matches(scan.grid)


def test_prostatenet_paper_preset(tmp_path):
    pictures = write_pictures(tmp_path / "pictures", patients=10, slices=1)
    trained = pw.train("detection", pictures, tmp_path / "run", preset="paper", steps=1, batch_size=4)
    assert read_json(Path(trained, "plan.json"))["parameters"] == pytest.approx(32.7e6, rel=0.05)
    assert pw.detect(pictures / "synthetic0_0.png", trained, out=tmp_path / "out").score.between(0, 1).all()


def test_real_dicom_to_score(real_data, tmp_path):
    """Only that the path runs: eight studies are too few to learn from, and their labels here are made up."""
    studies = sorted((real_data / "prostatex/dicom").iterdir())
    (tmp_path / "cases.csv").write_text("\n".join(["image,label", *(f"{s},{i % 2}" for i, s in enumerate(studies))]))
    settings = ["--fold", "all", "--set", "steps=10", "--set", "members=1"]
    run("prostate-wb", "train", "detection", tmp_path / "cases.csv", "--out", tmp_path / "run", *settings)
    assert read_json(tmp_path / "run/plan.json")["input"]["channels"] == ["t2w", "adc", "hbv"]
    run("prostate-wb", "detect", real_data / "prostatex/dicom", "--model", tmp_path / "run", "--out", tmp_path / "out")
    scores = read_results(tmp_path / "out/scores.csv")
    assert len(scores) == len(list(tmp_path.glob("out/*.png"))) == 8 and scores.score.between(0, 1).all()
    assert (
        "trained on volumes"
        in pw.detect(real_data / "prostatex/t2_slices/ProstateX-0000/1-09.png", tmp_path / "run").error[0]
    )


@pytest.mark.parametrize("model", ["unet", "unet_plus_plus", "unet3d", "swin_unet", "transunet"])
def test_segmentation_baseline_at_full_size(model):
    """Shapes alone, with no weights, since one real step of each takes minutes on a CPU."""
    config = make_config(find_task("segmentation"), "paper", {"model": model})
    side, depth = (320, 16) if model == "unet3d" else (512, 1)
    with torch.device("meta"):
        network = build_network(config, make_plan(config, [Fingerprint(label_ml={"1": 40})]))
        assert network(torch.zeros(2, depth, side, side)).shape == (2 * depth, 2, side, side)
    assert (config.window_px, config.slices) == (side, depth)


@pytest.mark.parametrize("model", ["faster_rcnn", "eoml", "swin"])
def test_detection_baseline_fine_tunes(model, tmp_path):
    settings = {"preset": "paper", "pretrained": False, "image_px": 64, "steps": 2, "batch_size": 4}
    trained = pw.train(
        "detection", write_patches(tmp_path / "data", range(16)), tmp_path / "run", model=model, **settings
    )
    assert trained.cases[model].between(0, 1).all()
