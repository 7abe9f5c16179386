"""Execute one notebook in a process that is forked with the slow third-party imports already done."""

import builtins
import multiprocessing
import os
import sys
import warnings

PRELOADED = """
accelerate cv2 highdicom ipyniivue matplotlib.pyplot nbdev.test nibabel pandas papermill pytest pytorch_grad_cam
scipy.stats seaborn SimpleITK sklearn.linear_model sklearn.model_selection timm torch._dynamo
"""
FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(PRELOADED.split())


def execute_notebook(path, warning_filters, output_path):
    """Exit with 0 if every cell of the notebook passes under pytest's `warning_filters`."""
    from nbdev.test import test_nb

    with output_path.open("w") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    for action, message, category, module in (line.split(":") for line in warning_filters):
        warnings.filterwarnings(action, message, getattr(builtins, category), module)
    passed, _ = test_nb(path, skip_flags=["notest"])
    sys.exit(not passed)
