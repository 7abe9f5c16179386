"""A setting takes effect or is refused, and training does not depend on the user's own libraries or the hub."""

import math
from unittest.mock import Mock

import huggingface_hub
import pytest
import timm
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from safetensors.torch import save_file

import prostate_wb as pw
from prostate_wb.detection.networks.encoders import TIMM
from prostate_wb.detection.networks.factory import build_network
from prostate_wb.experiments.tasks import find_task
from prostate_wb.experiments.train import make_config
from prostate_wb.metrics.classification import score_classifier


@pytest.mark.parametrize(
    ("task", "model", "name", "value"),
    [
        ("segmentation", "unet", "bank_size", 0),
        ("segmentation", "swin_unet", "context_modules", 0),
        ("segmentation", "mcm_unet", "patch_slices", 16),
        ("detection", "resnet", "sru", False),
        ("detection", "vit", "birds", 5),
    ],
)
def test_a_setting_that_the_model_ignores_is_refused(task, model, name, value, phantoms, tmp_path):
    with pytest.raises(pw.InputError, match=f"{name} has no effect on model={model}"):
        pw.train(task, phantoms, tmp_path / "run", model=model, **{name: value})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("model", ["resnet", "vit", "swin", "eoml"])
def test_each_backbone_gets_the_scaling_that_it_was_pretrained_with(model):
    config = make_config(find_task("detection"), "fast", {"model": model}).rrm
    expected = timm.get_pretrained_cfg(TIMM[config.backbone][0])
    assert config.input_scaling == pytest.approx((sum(expected.mean) / 3, sum(expected.std) / 3), abs=1e-3)


def test_vit_loads_cached_weights_with_no_request(tmp_path, monkeypatch):
    weights = timm.create_model(TIMM["vit"][0]).state_dict()
    save_file(weights, path := tmp_path / "model.safetensors")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", Mock(return_value=str(path)))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=AssertionError("a request was made")))
    network = build_network(make_config(find_task("detection"), "fast", {"model": "vit"}), 3, True)
    assert torch.equal(network.backbone.network.model.cls_token, weights["cls_token"])


def test_a_hub_failure_is_named_before_any_work(phantoms, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", Mock(return_value=None))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=OSError("503 Service Unavailable")))
    with pytest.raises(pw.InputError, match="503 Service Unavailable"):
        pw.train("detection", phantoms, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_training_after_the_users_own_accelerator(phantoms, tmp_path, monkeypatch):
    monkeypatch.setattr(AcceleratorState, "_shared_state", {})  # so that the next test starts without one
    Accelerator(mixed_precision="bf16", cpu=not torch.cuda.is_available())
    assert pw.train("segmentation", phantoms, tmp_path, fold="all", steps=1, pixel_mm=4, widths=(4, 4)).finished


@pytest.mark.parametrize(("count", "reason"), [(2, "at least 2 patients of each class"), (12, "do not vary")])
def test_a_perfect_auc_on_few_patients_has_no_interval(count, reason):
    labels = [index % 2 for index in range(count)]
    auc = score_classifier(labels, labels, range(count))["auc"]
    assert auc["value"] == 1 and math.isnan(auc["low"]) and reason in auc["no_interval"]


def test_a_stored_run_refuses_a_call_that_omits_its_setting(phantoms, tmp_path):
    settings = {"fold": "all", "steps": 1, "pixel_mm": 4, "widths": (4, 4)}
    pw.train("segmentation", phantoms, tmp_path, bank_size=0, **settings)
    with pytest.raises(pw.InputError, match="bank_size was 0, now 64"):
        pw.train("segmentation", phantoms, tmp_path, **settings)
