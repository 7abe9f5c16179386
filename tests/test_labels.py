"""A mask's values mean what the file says, in every format, in training and in scores."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import torch

import prostate_wb as pw
from prostate_wb.data.audit import run_audit
from prostate_wb.data.phantom_files import write_dicom
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.segmentation.config import PRESETS
from prostate_wb.segmentation.fold import preprocess_cases
from prostate_wb.segmentation.plan import make_plan

PHANTOM = make_phantom(1, pixel_mm=3)
ZONES = PHANTOM.mask.array
ABOVE = np.roll(ZONES > 0, 5, axis=0) & (ZONES == 0)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    write_dicom(PHANTOM.scan, directory := tmp_path_factory.mktemp("study"))
    return pw.read_scan(directory)


@pytest.mark.parametrize("seed", range(4))
def test_structures_survive_every_format(seed, scan, tmp_path):
    rng = np.random.default_rng(seed)
    names = [
        "PZ",
        "transition",
        *rng.choice(["bladder", "Läsion 1", "ignore", "stroma", "Samenblase"], 2, replace=False),
    ]
    values = rng.choice(np.arange(1, 256), 4, replace=False).tolist()
    array = np.select([ZONES == 2, ZONES == 1, ABOVE, np.roll(ABOVE, 14, 2)], values).astype(np.uint8)
    original = mask = pw.Mask(array, scan.grid, labels=dict(zip(values, map(str, names))), headers=scan.headers)
    for suffix in rng.permutation([".nii.gz", ".nii", ".mha", ".seg.nrrd", ".seg.dcm", ".rtstruct.dcm"]):
        mask = pw.read_mask(mask.save(tmp_path / f"mask{suffix}"), scan)
        assert mask.labels == original.labels and np.array_equal(mask.array, array), suffix
    assert (
        mask.gland[ZONES > 0].all()
        and not mask.gland[np.isin(array, [v for v, n in mask.labels.items() if n == "bladder"])].any()
    )


def write_slicer_file(path, array, names, keep_record=False):
    image = sitk.ReadImage(replace(PHANTOM.mask, array=array.astype(np.uint8)).save(path))
    for key in () if keep_record else image.GetMetaDataKeys():
        image.EraseMetaData(key)
    for index, (value, name) in enumerate(names.items()):
        for key, text in {"Name": name, "LabelValue": value, "Layer": 0}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    sitk.WriteImage(image, path)


def test_zones_are_matched_by_name_across_a_cohort(tmp_path):
    write_slicer_file(tmp_path / "a.seg.nrrd", ZONES + 3 * ABOVE, {1: "TZ", 2: "PZ", 3: "Bladder"}, keep_record=True)
    write_slicer_file(tmp_path / "b.seg.nrrd", (3 - ZONES) % 3, {1: "Peripheral zone", 2: "Transition zone"})
    for name in "ab":
        PHANTOM.scan.save(tmp_path / f"{name}.nii.gz")
    cohort = pw.read_cohort(tmp_path)
    for case in cohort:
        assert (
            np.array_equal(cohort.read(case)[1].array, ZONES) and cohort.read_mask(case).labels == PHANTOM.mask.labels
        )


@pytest.mark.parametrize("name", ["PIRADS 4", "Liver", "Prostate cancer"])
def test_another_structure_is_never_scored_as_the_gland(name, tmp_path):
    write_slicer_file(path := tmp_path / "a.seg.nrrd", ZONES > 0, {1: name})
    with pytest.raises(pw.InputError, match="must be named Prostate"):
        pw.evaluate(PHANTOM.mask, path)


def test_ignored_voxels_stay_out_of_scores_training_and_export(tmp_path):
    gland, data = ZONES > 0, tmp_path / "data"
    ignored = np.zeros_like(gland)
    ignored[..., : gland.shape[2] // 2] = True
    PHANTOM.scan.save(data / "imagesTr/a_0000.nii.gz")
    pw.Mask(np.where(ignored, 3, gland + 2 * ABOVE).astype(np.uint8), PHANTOM.scan.grid).save(
        data / "labelsTr/a.nii.gz"
    )
    labels = {"background": 0, "prostate": 1, "bladder": 2, "ignore": 3}
    (data / "dataset.json").write_text(json.dumps({"channel_names": {"0": "T2"}, "labels": labels}))
    pw.Mask((gland | ignored).view(np.uint8), PHANTOM.scan.grid).save(tmp_path / "predicted/a.nii.gz")
    exported = pw.export_nnunet(data, tmp_path / "exported")
    assert np.array_equal(pw.read_mask(data / "labelsTr/a.nii.gz").gland, gland & ~ignored)
    assert [pw.evaluate(tmp_path / "predicted", truth).dice[0] for truth in (data, exported)] == [1, 1]

    checked, config = (
        run_audit(pw.read_cohort(data), ["t2w"]),
        PRESETS["fast"].with_changes({"pixel_mm": 3, "batch_size": 64}),
    )
    plan = make_plan(config, list(checked.fingerprints.values()))
    batches = preprocess_cases(checked, checked.cohort.cases, config, plan, tmp_path / "cache")
    target = batches.draw(np.random.default_rng(0), torch.device("cpu"))[1]
    assert plan.labels == {1: "gland"} and target.shape[1] == 2 and 0.35 < target.sum(1).mean() < 0.75


def test_stray_voxels_are_named_and_move_no_extent(tmp_path):
    array = ZONES.copy()
    array[0, 2, 2:4] = 1
    stray = replace(PHANTOM.mask, array=array)
    assert pw.measure(stray)["ellipsoid_ml"] == pw.measure(PHANTOM.mask)["ellipsoid_ml"]
    shifted = replace(PHANTOM.mask, array=np.roll(ZONES, 1, axis=0))
    assert pw.evaluate(shifted, stray).dice_base[0] == pw.evaluate(shifted, PHANTOM.mask).dice_base[0]
    PHANTOM.scan.save(tmp_path / "a.nii.gz"), stray.save(tmp_path / "a_mask.nii.gz")
    assert "2 stray voxel(s)" in pw.audit(tmp_path).cases.problems[0]


@pytest.mark.parametrize("sform_code", [1, 2])
def test_a_nifti_whose_transforms_disagree(sform_code, tmp_path):
    image = nib.load(path := PHANTOM.scan.save(tmp_path / "scan.nii.gz"))
    image.set_sform(image.affine + np.outer([10, 0, 0, 0], [0, 0, 0, 1]), code=sform_code)
    nib.save(image, path)
    mask = replace(PHANTOM.mask, grid=(scan := pw.read_scan(path)).grid)
    assert np.allclose(nib.load(mask.save(tmp_path / "mask.nii.gz")).affine, nib.load(path).affine)
    for name in ("mask.nii.gz", "mask.seg.nrrd"):
        assert np.allclose(
            sitk.ReadImage(mask.save(tmp_path / name)).GetOrigin(), sitk.ReadImage(path).GetOrigin(), atol=1e-3
        )

    sitk.WriteImage(sitk.ReadImage(tmp_path / "mask.nii.gz"), tmp_path / "itk.nii.gz")
    nib.save(nib.Nifti1Image(ZONES.T, nib.load(path).affine), tmp_path / "nibabel.nii.gz")
    for copy in (tmp_path / "itk.nii.gz", tmp_path / "nibabel.nii.gz"):
        assert pw.evaluate(mask, copy).dice[0] == 1 and np.array_equal(pw.read_mask(copy, scan).array, ZONES)
