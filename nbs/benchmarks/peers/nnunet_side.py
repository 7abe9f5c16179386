"""nnU-Net's side of benchmarks/peers. It runs in the peers' environment, and prints its result as the last line."""

import json
import os
import sys
import time
from pathlib import Path
from statistics import median

import torch
from nnunetv2.experiment_planning.plan_and_preprocess_api import extract_fingerprints, plan_experiments, preprocess
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.paths import nnUNet_preprocessed
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

CPU, BATCH = torch.device("cpu"), 4


def prepare(dataset):
    """Plan with the torch resampling, which is its fastest, and preprocess for 2D."""
    os.environ["nnUNet_n_proc_DA"] = "2"  # noqa: SIM112 (its planner takes this for a number of threads)
    extract_fingerprints([1], num_processes=2)
    plans = plan_experiments([1], experiment_planner_class_name="nnUNetPlanner_torchres")
    preprocess([1], plans, ("2d",), (2,))
    Path(nnUNet_preprocessed, Path(dataset).name, "splits_final.json").write_bytes(
        Path(dataset, "splits_final.json").read_bytes()
    )


def train(dataset, fold, minutes):
    """Its own steps and schedule, with the schedule fitted to the budget and no time spent on validation."""
    directory = Path(nnUNet_preprocessed, Path(dataset).name)
    plans, described = (
        json.loads((directory / name).read_text()) for name in ("nnUNetPlans_torchres.json", "dataset.json")
    )
    plans["configurations"]["2d"]["batch_size"] = BATCH
    trainer = nnUNetTrainer(plans | {"continue_training": False}, "2d", fold, described, CPU)
    trainer.on_train_start()
    trainer.network.train()
    started, steps = time.perf_counter(), []
    while (spent := (time.perf_counter() - started) / 60 / minutes) < 1:
        trainer.lr_scheduler.step(spent * trainer.num_epochs)
        batch, before = next(trainer.dataloader_train), time.perf_counter()
        trainer.train_step(batch)
        steps.append(time.perf_counter() - before)
    trainer.on_train_end()
    shape = trainer.configuration_manager
    return {
        "model": trainer.output_folder_base,
        "steps": len(steps),
        "step_seconds": median(steps),
        "batch": BATCH,
        "patch": shape.patch_size,
        "widths": shape.network_arch_init_kwargs["features_per_stage"],
    }


def predict(model, fold, mirror, scans, out):
    """The seconds that each scan takes, file to file, with the model loaded."""
    predictor = nnUNetPredictor(use_mirroring=mirror, perform_everything_on_device=False, device=CPU, allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(model, (fold,))
    Path(out).mkdir(parents=True, exist_ok=True)
    seconds = []
    for name, path in scans.items():
        started = time.perf_counter()
        image, properties = SimpleITKIO().read_images([path])
        predictor.predict_single_npy_array(image, properties, output_file_truncated=f"{out}/{name}")
        seconds.append(time.perf_counter() - started)
    return seconds


if __name__ == "__main__":
    print(json.dumps({"prepare": prepare, "train": train, "predict": predict}[sys.argv[1]](**json.loads(sys.argv[2]))))
