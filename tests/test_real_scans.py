"""The readers and the bundled model on public scans, which are not in the repository."""

import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from commands import ROOT, run
from rt_utils import RTStructBuilder

import prostate_wb as pw
from prostate_wb.common.tables import read_results
from prostate_wb.imaging.dicom.series import read_stack
from prostate_wb.imaging.dicom.series_selection import classify_stack, iterate_stacks
from prostate_wb.imaging.grid import list_axis_orders
from prostate_wb.imaging.perceptual_hash import compute_scan_hash, find_duplicate_scans

STUDIES = [f"ProstateX-{n:04}" for n in range(8)]


@pytest.fixture(scope="module")
def masks(real_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("masks")
    run("prostate-wb", "segment", real_data / "prostatex/dicom", "--out", out, "--format", "seg,rtstruct,nrrd,stl")
    return out


def test_archive_segments_in_one_command(masks, real_data):
    measurements = read_results(masks / "measurements.csv")
    assert list(measurements.case) == STUDIES and measurements.volume_ml.between(15, 200).all()
    assert measurements.source.str.contains("t2_tse_tra").all() and not measurements.seen_in_training.any()


@pytest.mark.parametrize(
    "min_dice",
    [0.875, pytest.param(0.93, marks=pytest.mark.xfail(strict=True, reason="not reached: see docs/results.md"))],
    ids=["no regression", "target"],
)
def test_agreement_with_model_labelled_masks(min_dice, masks, real_data):
    scores = pw.evaluate(masks, real_data / "prostatex/gland_masks")
    assert len(scores) == 7 and scores.dice.mean() >= min_dice


@pytest.mark.parametrize("study", STUDIES)
def test_every_format_matches_in_patient_space(study, masks, real_data):
    """D7. SimpleITK reads the series and places each SEG frame; rt-utils fills the outlines."""
    files = [header.filename for header in pw.read_scan(real_data / "prostatex/dicom" / study).headers]
    directory = str(files[0]).rsplit("/", 1)[0]
    series = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(directory))
    assert np.array_equal(sitk.GetArrayFromImage(series), pw.read_scan(directory).array)

    def on_series(name):
        image = sitk.ReadImage(masks / name)
        assert image.GetSize() == series.GetSize()
        return sitk.GetArrayFromImage(sitk.Resample(image, series, sitk.Transform(), sitk.sitkNearestNeighbor))

    expected = on_series(f"{study}.nii.gz")
    assert expected.any() and np.array_equal(on_series(f"{study}.seg.nrrd"), expected)

    seg, decoded = pydicom.dcmread(masks / f"{study}.seg.dcm"), np.zeros_like(expected)
    assert np.allclose(
        seg.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient,
        np.reshape(series.GetDirection(), (3, 3)).T[:2].ravel(),
        atol=1e-4,
    )
    for frame, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array):
        index = series.TransformPhysicalPointToContinuousIndex(
            [float(v) for v in frame.PlanePositionSequence[0].ImagePositionPatient]
        )
        assert np.allclose(index, (0, 0, round(index[2])), atol=0.01)
        decoded[round(index[2])] = pixels
    assert np.array_equal(decoded, expected)

    outlines = RTStructBuilder.create_from(directory, str(masks / f"{study}.rtstruct.dcm")).get_roi_mask_by_name(
        "gland"
    )
    assert np.count_nonzero(np.moveaxis(outlines, -1, 0) != expected) < 0.002 * expected.sum()


def test_mask_does_not_depend_on_axis_order_scale_or_zip(masks, real_data, tmp_path):
    study = real_data / "prostatex/dicom/ProstateX-0003"
    scan = pw.read_scan(shutil.make_archive(tmp_path / "study", "zip", study))
    expected = pw.read_mask(masks / "ProstateX-0003.nii.gz")
    for order in list_axis_orders()[::12]:
        stored = pw.Scan(order.apply(scan.array), order.grid(scan.grid)).save(tmp_path / "scan.mha")
        assert pw.evaluate(pw.segment(stored), expected).dice[0] > 0.999
    assert pw.evaluate(pw.segment(replace(scan, array=scan.array / 1e4 - 0.02)), expected).dice[0] > 0.995


def test_wrong_series_are_refused(real_data):
    with pytest.raises(pw.InputError, match="gap of 6.0 mm"):
        pw.segment(real_data / "formats/missing_slice")
    study = next((real_data / "prostatex/dicom/ProstateX-0000").iterdir())
    for pattern, cause in [("*t2tsesag*", "sagittal"), ("*t2tsecor*", "coronal"), ("*ADC*", "No axial t2w")]:
        with pytest.raises(pw.InputError, match=cause):
            pw.segment(next(study.glob(pattern)))


def test_series_choice(real_data):
    study = real_data / "prostatex/dicom/ProstateX-0001"
    table = pw.list_series(study)
    assert dict(zip(table.chosen, table.series)).items() >= {"t2w": "10", "adc": "8", "hbv": "9"}.items()
    assert list(table.b_value[table.series.str.startswith("7.")]) == [50, 400, 800]
    assert "series 6" in pw.read_scan(study, series=6).choice
    assert pw.read_scan(real_data / "formats/prostate3t").grid.shape == (19, 384, 384)


def test_layouts(real_data, tmp_path):
    promise, prostatex, slices = (
        pw.read_cohort(real_data / name) for name in ("promise12", "prostatex", "prostatex/t2_slices")
    )
    assert promise.layout == "PROMISE12" and promise.table().fold.value_counts().tolist() == [8] * 5
    assert [case.name for case in prostatex] == STUDIES and len(prostatex.with_masks()) == 7
    assert prostatex[0].label == 1 and prostatex[0].findings[0].position_mm == (25.7457, 31.8707, -38.511)
    assert len(slices) == 1986
    assert slices.table().groupby("patient").label.max().agg(["size", "sum"]).tolist() == [
        99,
        70,
    ]
    for name in (real_data / "formats/transverse_plane_file_names.txt").read_text().splitlines():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert len(pw.read_cohort(tmp_path)) == 1528


def test_training_scans_are_distinct_and_known_to_the_bundled_model(real_data):
    cohort = pw.read_cohort(real_data / "promise12")
    assert not find_duplicate_scans({case.name: compute_scan_hash(case.source.read()) for case in cohort})
    assert pw.segment(cohort[20].source.read()).seen_in_training
    assert (ROOT / "prostate_wb/weights/gland.safetensors").stat().st_size <= 10e6


def test_audit_raises_no_false_alarm(real_data):
    """The mask of ProstateX-0000 is a tenth of a voxel off its series, through rounding alone."""
    cases = pw.audit(real_data / "prostatex").cases
    assert "error" not in set(cases.status) and list(cases.case[cases.problems.str.contains("b = 1000")]) == STUDIES[:3]


@pytest.mark.parametrize(
    "study", [STUDIES[5], *(pytest.param(s, marks=pytest.mark.slow) for s in STUDIES if s != STUDIES[5])]
)
def test_only_the_t2w_passes_unflagged_as_bare_voxels(study, real_data):
    [case] = pw.read_cohort(real_data / "prostatex/dicom" / study)
    passed = []
    for stack in (stack for stack in iterate_stacks(case.source.study) if stack.plane == "axial"):
        with suppress(pw.InputError):
            passed += [] if pw.segment(pw.Scan(*read_stack(stack)[:2])).flags else [classify_stack(stack)]
    assert passed == ["t2w"] * (2 if study == STUDIES[1] else 1)
