"""Stand-ins that let the manual's examples run as written, in seconds and offline."""

import os
from pathlib import Path

from prostate_wb.detection.config import PRESETS as DETECTION
from prostate_wb.segmentation import model
from prostate_wb.segmentation.config import PRESETS as SEGMENTATION
from prostate_wb.training.config import TrainingConfig

SMALL = {"pixel_mm": 3, "window_px": 32, "widths": (16, 24), "stem_stride": 1}


def shrink(patch):
    """Every preset is small, every budget is three steps, and the bundled model is one that knows phantoms."""
    for name in ("fast", "paper"):
        patch.setitem(SEGMENTATION, name, SEGMENTATION["fast"].with_changes(SMALL))
    patch.setitem(
        DETECTION, "fast", DETECTION["tiny"].with_changes({"pretrained": False, "members": 1, "iterations": 2})
    )
    patch.setattr(TrainingConfig, "compute_progress", lambda config, steps, seconds: steps / 3)
    patch.setattr(model, "files", lambda package: Path(os.environ["PHANTOM_PACKAGE"]))
