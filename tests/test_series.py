"""Vendors' DICOM conventions give the right series and the right voxels."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest

import prostate_wb as pw
from prostate_wb.data.phantom_files import write_dicom
from prostate_wb.data.phantoms import make_phantom

SCAN = make_phantom(0, pixel_mm=6).scan


def write_series(directory, number, private=(), **fields):
    scan = replace(SCAN, array=SCAN.array + number)
    for path in write_dicom(scan, directory, StudyInstanceUID="1.2", SeriesNumber=number, **fields):
        dataset = pydicom.dcmread(path)
        for tag, representation, value in private:
            dataset.add_new(tag, representation, value)
        dataset.save_as(path)


@pytest.mark.parametrize(
    "describe",
    [
        lambda b: {"Manufacturer": "UIH", "SeriesDescription": "dwi", "private": [(0x00651009, "FD", float(b))]},
        lambda b: {"SequenceName": f"*re_b{b}t", "SeriesDescription": "resolve"},
        lambda b: {"SeriesDescription": f"ep2d_diff_b{b}"},
    ],
    ids=["United Imaging", "sequence name", "description"],
)
def test_high_b_is_the_highest_or_an_error(describe, tmp_path):
    write_series(tmp_path, 8, **describe(50))
    with pytest.raises(pw.InputError, match="highest b-value is 50"):
        pw.read_scan(tmp_path, channel="hbv")
    write_series(tmp_path, 7, **describe(1400))
    assert pw.read_scan(tmp_path, channel="hbv").b_value == 1400
    write_series(tmp_path, 6, SeriesDescription="diff_CALC_BVAL")
    with pytest.raises(pw.InputError, match="b-value of series 6 .* is not recorded"):
        pw.read_scan(tmp_path, channel="hbv")


def test_a_b0_image_is_never_the_t2w(tmp_path):
    write_series(tmp_path, 3)
    write_series(tmp_path, 4, [(0x20011020, "LO", "DwiSE")], Manufacturer="Philips", SeriesDescription="SSh")
    for b_value in (0, 1000):
        write_series(tmp_path, 5, SeriesInstanceUID="1.2.5", SeriesDescription="SSh", DiffusionBValue=b_value)
    assert pw.read_scan(tmp_path).series == "3"


def test_monochrome1_is_inverted(tmp_path):
    for path in write_dicom(SCAN, tmp_path):
        dataset = pydicom.dcmread(path)
        dataset.set_pixel_data(4095 - dataset.pixel_array, "MONOCHROME1", 12)
        dataset.save_as(path)
    assert np.array_equal(pw.read_scan(tmp_path).array, SCAN.array)


def test_damaged_zips_with_one_name_are_separate_cases(tmp_path):
    write_dicom(SCAN, tmp_path / "P1")
    for name in ("P2", "P3"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "dicom.zip").write_bytes(b"PK")
    assert [(case.name, bool(case.source.error)) for case in pw.read_cohort(tmp_path)] == [
        ("P1", False),
        ("P2", True),
        ("P3", True),
    ]
