"""Each pitfall in docs/pitfalls.md has a guard, and a test that fails when that guard is taken out."""

import json
import multiprocessing
import os
import re
import shutil
import sys

import pytest
from commands import ROOT

# The pitfall, the notebook with its guard, the guard, what replaces it, and the notebook that must fail, if another.
GUARDS = [
    ("G1", "imaging/grid", "if shear > MAX_SHEAR_DEGREES:", "if False:"),
    ("G1", "imaging/files", "_read_nifti(path) if NIFTI_SUFFIX.search(path.name) else", ""),
    ("G2", "imaging/grid", "moved_mm <= 0.2 * self.spacing.min()", "moved_mm == 0"),
    ("G3", "imaging/scan", "if self.array.any() and not placed.array.any():", "if False:"),
    ("G4", "imaging/grid", "if cosines[i, axes[i]] < 0", "if False"),
    ("G5", "imaging/sources", "resample(scan.array, scan.grid, first.grid)", "np.resize(scan.array, first.grid.shape)"),
    ("G6", "imaging/scan", "else self.array > 0", "else self.array == 1", "imaging/read"),
    ("G7", "imaging/scan", " or _looks_like_ct(scan.array)", ""),
    ("G7", "imaging/convert", "(index is None and len(volumes) > 1) or ", "", "imaging/files"),
    ("D1", "imaging/dicom/series", 'np.argsort(heights, kind="stable")', "np.arange(len(heights))"),
    ("D2", "imaging/dicom/series", "if gaps.max() > 1.1 * gaps.min() + 0.02:", "if False:"),
    ("D3", "imaging/dicom/series", "elif not np.array_equal(planes[i], planes[kept[-1]]):", "elif False:"),
    ("D4", "imaging/dicom/series", "frame.contrast if repeats else ()", "()"),
    ("D5", "imaging/dicom/series_selection", ' and stack.plane == "axial"', ""),
    ("D6", "imaging/dicom/series", "plane.astype(np.float32) * slope + intercept", "plane"),
    ("D7", "imaging/dicom/export", "planes[..., None] ==", "planes[..., ::-1, None] =="),
    ("S1", "metrics/statistics", "scores.loc[cases.missed.astype(bool)] =", "_ ="),
    ("S2", "metrics/segmentation", "np.percentile(d, 95)", "np.percentile(pooled, 95)"),
    ("S3", "metrics/segmentation", "= _resample_to_common_grid(predicted, truth)", "= predicted.on(truth.grid), truth"),
    ("S4", "data/folds", "joined.merge(a, b)", "pass"),
    ("S5", "experiments/compare", "baseline.samples[score].mean(0)", "baseline.samples[score].mean()"),
    ("S6", "metrics/classification", "if len(set(y)) < 2:", "if False:"),
    ("R1", "data/audit", "if errors:", "if False:"),
    ("R1", "cli/commands", "int(len(done) < len(rows))", "0"),
    ("R2", "training/loop", "optimiser.load_state_dict(saved)", "pass"),
    ("R3", "experiments/run", "if old.get(key) != value", "if False"),
    (
        "R3",
        "inference/mask_directory",
        "if not overwrite and not all(_holds_mask(path, mask) for path in existing):",
        "if False:",
    ),
    (
        "R4",
        "models/header",
        'safe_open(path, "numpy") as file',
        "safe_open(path.read_bytes()[0] == 128 and "
        ' __import__("pickle").load(path.open("rb")) or path, "numpy") as file',
        "models/model_file",
    ),
    ("R5", "segmentation/sampler", ".to(device).float()", ".float()"),
    ("P1", "models/gradcam", "output.detach().mean(", "0 * output.detach().mean("),
    ("P2", "views/live", "if is_interactive():", "if self._frame and False:"),
    ("P2", "imaging/dicom/studies", "if _identifies(real_name, private_words)", "if False"),
    ("P3", "common/tables", "escape_formula(cell) if", "cell if"),
    ("P3", "reports/page", "autoescape=True", "autoescape=False"),
]


def read_code_cells(name):
    cells = json.loads((ROOT / f"nbs/{name}.ipynb").read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def test_every_pitfall_has_a_guard():
    listed = re.findall(r"^\| ([A-Z]\d) ", (ROOT / "docs/pitfalls.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert len(listed) == 28 and set(listed) == {pitfall for pitfall, *_ in GUARDS}
    assert [guard for _, home, guard, *_ in GUARDS if "".join(read_code_cells(home)).count(guard) != 1] == []


def exit_at_first_failed_test(cells, package):
    """Exit with 3 if an example fails. A definition that no longer runs would prove nothing, and exits with 1."""
    sys.path.insert(0, str(package))
    os.environ["MPLBACKEND"] = "agg"
    namespace = {"__name__": "__main__"}
    for cell in cells:
        try:
            exec(cell, namespace)
        except (Exception, pytest.fail.Exception) as error:
            if cell.startswith("#| export") or isinstance(error, NameError | ImportError | SyntaxError):
                raise
            sys.exit(3)


@pytest.mark.slow
@pytest.mark.parametrize("row", GUARDS, ids=lambda row: f"{row[0]} {row[1]}")
def test_a_test_fails_without_the_guard(row, tmp_path):
    _, home, guard, instead, *tested = row
    module = shutil.copytree(ROOT / "prostate_wb", tmp_path / "prostate_wb") / f"{home}.py".replace(
        "commands", "__init__"
    )
    module.write_text(module.read_text(encoding="utf-8").replace(guard, instead), encoding="utf-8")
    cells = [cell.replace(guard, instead) for cell in read_code_cells(*tested or [home])]
    process = multiprocessing.get_context("spawn").Process(target=exit_at_first_failed_test, args=(cells, tmp_path))
    process.start()
    process.join()
    assert process.exitcode == 3
