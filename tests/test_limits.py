"""A header that claims more than the limits is refused at once, in a process that could not allocate it."""

import gzip
import struct
import subprocess
import sys
import zipfile

import nibabel as nib
import pydicom
import pytest

from prostate_wb.data.phantom_files import write_dicom
from prostate_wb.data.phantoms import make_phantom

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
import prostate_wb as pw
try:
    (pw.read_cohort if sys.argv[1].endswith("csv") else pw.read_scan)(sys.argv[1])
except pw.InputError as error:
    print(error)
"""


def nifti(path):
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    path.write_bytes(gzip.compress(header.binaryblock + bytes(64)))


def metaimage(path):
    path.write_text("NDims = 3\nDimSize = 2000 2000 2000\nElementType = MET_SHORT\nElementDataFile = LOCAL\nxx")


def nrrd(path):
    path.write_text("NRRD0004\ntype: short\ndimension: 3\nsizes: 2000 2000 2000\nendian: little\nencoding: raw\n\nxx")


def dicom(path):
    for file in write_dicom(make_phantom(0, pixel_mm=6).scan, path):
        dataset = pydicom.dcmread(file)
        dataset.Rows = dataset.Columns = 60_000
        dataset.save_as(file)


def archive(path):
    with zipfile.ZipFile(path, "w") as file:
        for i in range(60):
            file.writestr(str(i), "x")
    path.write_bytes(path.read_bytes().replace(struct.pack("<II", 1, 1), struct.pack("<II", 1, 2**32 - 2)))


def table(path):
    with path.open("wb") as file:
        file.truncate(2**30)


@pytest.mark.parametrize(
    ("name", "make"),
    [("a.nii.gz", nifti), ("a.mha", metaimage), ("a.nrrd", nrrd), ("a", dicom), ("a.zip", archive), ("a.csv", table)],
)
def test_refused_under_a_memory_cap(name, make, tmp_path):
    make(tmp_path / name)
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path / name], capture_output=True, text=True, timeout=60)
    assert "the limit" in done.stdout, done.stdout + done.stderr
