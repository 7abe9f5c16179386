"""Fixtures, and the closing count."""

import os
import tempfile
from pathlib import Path

import pytest
from commands import ROOT

import prostate_wb as pw

os.environ.setdefault("MPLBACKEND", "agg")
os.environ["HF_HUB_ETAG_TIMEOUT"] = "60"  # a very large one overflows in the hub's HTTP client
PRIVATE_DIRECTORY = tempfile.TemporaryDirectory()  # so that no test adds to the real table of pseudonyms
os.environ["PROSTATE_WB_PRIVATE_DIRECTORY"] = PRIVATE_DIRECTORY.name
if "PYTEST_XDIST_WORKER" in os.environ:  # there is one worker for each core
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def real_data():
    directory = Path(os.environ.get("PROSTATE_WB_TEST_DATA", ROOT.parent / "shared/data"))
    if not (directory / "promise12").is_dir():
        pytest.skip("no real scans: set PROSTATE_WB_TEST_DATA to their directory")
    return directory


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    return pw.write_phantoms(tmp_path_factory.mktemp("phantoms"), 5, pixel_mm=3)


@pytest.fixture(scope="session")
def gland_run(tmp_path_factory):
    """A segmentation run that finds the gland in phantoms, trained once for all tests of this process."""
    directory = tmp_path_factory.mktemp("gland")
    data = pw.write_phantoms(directory / "data", 8, pixel_mm=3)
    settings = {"target": "gland", "pixel_mm": 3, "window_px": 32, "widths": (16, 24), "stem_stride": 1}
    return pw.train("segmentation", data, directory / "run", fold="all", steps=150, **settings)


def pytest_collection_modifyitems(items):
    """Start with the longest test, so that no worker waits for it at the end."""
    items.sort(key=lambda item: "mypy" not in item.name)


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
