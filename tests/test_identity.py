"""A mask, a row or a verdict never passes to another patient, and a patient's name never reaches an output."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import prostate_wb as pw
from prostate_wb.common.pseudonyms import get_lookup_path, read_lookup_table
from prostate_wb.common.tables import read_results
from prostate_wb.data.folds import assign_folds, group_cases
from prostate_wb.data.phantom_files import write_dicom
from prostate_wb.data.phantoms import make_phantom

IDENTIFIED = {"PatientName": "Müller^Jörg", "PatientID": "0070412345", "PatientIdentityRemoved": "NO"}


def write_study(directory, seed, patient="P1", year=2019, **fields):
    study = {
        "PatientID": patient,
        "StudyDate": f"{year}0301",
        "StudyInstanceUID": f"1.2.{year}.{sum(patient.encode())}",
    }
    return write_dicom(make_phantom(seed, pixel_mm=4).scan, directory, **study | fields)


def touch_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize("seed", range(6))
def test_other_cases_never_change_a_case(seed, gland_run, tmp_path):
    """Others are added, renamed and reordered at random, in a directory whose names may or may not be patient ids."""
    rng, archive, out = np.random.default_rng(seed), tmp_path / "inbox", tmp_path / "masks"
    case_directory = archive / ["P1", "P1/2019", "dicom/P1/2019/t2", "first", "site_a/first/t2", "first/20190301"][seed]
    write_study(case_directory, 0)
    [expected] = pw.segment(archive, gland_run, out=out).to_dict("records")
    content = (out / f"{expected['case']}.nii.gz").read_bytes()
    others = [("P0", "P0", 2019), ("P1/2021", "P1", 2021), ("P1/2017", "P1", 2017), ("site_b/first", "P2", 2019)]
    for step, index in enumerate(rng.permutation(len(others))[:3], 1):
        directory, patient, year = others[index]
        write_study(archive / directory, step, patient, year)
        if patient != "P1" and rng.random() < 0.5:
            (archive / directory).rename(archive / f"A{step}")
        rows = pw.segment(archive, gland_run, out=out)
        assert len(rows) == step + 1 and not rows.error.any()
        assert rows[rows.case_id == expected["case_id"]].to_dict("records") == [expected]
        assert len(read_results(out / "measurements.csv")) == step + 1
    fresh = pw.segment(archive, gland_run, out=tmp_path / "fresh").set_index("case_id").loc[expected["case_id"]]
    assert (
        (tmp_path / f"fresh/{fresh.case}.nii.gz").read_bytes()
        == (out / f"{expected['case']}.nii.gz").read_bytes()
        == content
    )


def test_a_study_is_named_after_its_patients_directory(tmp_path):
    for index, directory in enumerate(["my project/P001/visit1", "my project/0012/dicom/t2", "anna/x/y"]):
        write_study(tmp_path / directory, index, f"unrelated{index}")
    assert sorted(case.name for case in pw.read_cohort(tmp_path)) == ["0012", "P001", "anna"]


def test_two_patients_with_one_study_uid(tmp_path):
    for seed, patient in enumerate(["PA", "PB"]):
        write_study(tmp_path / patient, seed, patient, StudyInstanceUID="1.2.3")
    assert [(case.name, case.patient) for case in pw.read_cohort(tmp_path)] == [("PA", "PA"), ("PB", "PB")]
    write_study(tmp_path / "PC", 2, "PB", 2021, StudyInstanceUID="1.2.3")
    with pytest.raises(pw.InputError, match="different examinations"):
        pw.read_scan(tmp_path, case="PB")


@pytest.mark.parametrize(
    "pattern",
    ["P{p}/20{v}/t2.nii", "P{p}/visit{v}.nii", "P{p}_20{v}-03-01.nii", "sub-{p}/ses-{v}/sub-{p}_ses-{v}_T2w.nii"],
)
def test_visits_are_grouped_by_patient(pattern, tmp_path):
    cohort = pw.read_cohort(touch_files(tmp_path, *(pattern.format(p=p, v=v) for p in range(3) for v in (19, 20))))
    assert sorted(map(len, group_cases(cohort))) == [2, 2, 2]


@pytest.mark.parametrize("pattern", ["P{p}/{v}/t2.nii", "P{p}/{v}.nii", "P{p}_{v}.nii"])
def test_ambiguous_visits_are_not_split(pattern, tmp_path):
    names = [pattern.format(p=p, v=v) for p in range(3) for v in "ab"]
    with pytest.raises(pw.InputError, match="No patient is known"):
        assign_folds(group_cases(pw.read_cohort(touch_files(tmp_path, *names))))
    (tmp_path / "cases.csv").write_text("\n".join(["image,Proband", *(f"{name},{name[1]}" for name in names)]))
    assert len(group_cases(pw.read_cohort(tmp_path / "cases.csv", columns={"patient": "Proband"}))) == 3


def test_a_review_follows_its_scan(gland_run, tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    for number in (1, 2):
        write_study(project / f"data/P1/2019/{number}", number, SeriesNumber=number)
    pw.segment("data", gland_run, out="chosen", series=1)
    for review in (pw.review("data", out="chosen"), pw.review("data", model=gland_run)):
        review.accept("P1")
    write_study(project / "data/P1/2021", 3, year=2021)
    monkeypatch.chdir(project.rename(tmp_path / "renamed"))

    table = pw.review("data", model=gland_run).table.set_index("case")
    assert table.status.to_dict() == {"P1": "accepted", "P1_2021": ""}
    [case] = pw.read_cohort("chosen/reviewed")
    assert np.array_equal(case.source.read().array, make_phantom(1, pixel_mm=4).scan.array)


def test_a_verdict_does_not_pass_to_a_replaced_scan(gland_run, tmp_path):
    first = make_phantom(0, pixel_mm=4).scan
    path, out = first.save(tmp_path / "data/a.nii.gz"), tmp_path / "masks"
    pw.review(path.parent, out=out, model=gland_run).accept("a")
    make_phantom(1, grid=first.grid).scan.save(path)
    for read in (lambda: pw.review(path.parent, out=out).read("a"), pw.read_cohort(out / "reviewed")[0].source.read):
        with pytest.raises(pw.InputError, match="not the one that its mask was made from"):
            read()
    for status in ("", "accepted"):  # the new scan has no verdict, and the first still has its own
        pw.segment(path, gland_run, out=out, overwrite=True)
        assert pw.review(path.parent, out=out).table.status.tolist() == [status]
        first.save(path)


def test_a_prediction_of_another_scan_is_not_scored(gland_run, phantoms, tmp_path):
    reference = make_phantom(0, pixel_mm=3)
    other = replace(reference.channel("t2w"), array=make_phantom(9, grid=reference.scan.grid).scan.array[::-1, :, ::-1])
    pw.segment(other, gland_run).save(tmp_path / "synthetic000.nii.gz")
    pw.segment(phantoms / "synthetic001.nii.gz", gland_run).save(tmp_path / "synthetic001.nii.gz")
    scores = pw.evaluate(tmp_path, phantoms)
    assert "another scan" in scores.error[0] and scores.dice[1] > 0.8 and scores.seen_in_training[1]


@pytest.mark.parametrize("suffix", [".seg.dcm", ".rtstruct.dcm"])
def test_a_mask_from_another_frame_of_reference(suffix, tmp_path):
    for name in ("own", "other"):
        write_study(tmp_path / name, 0, FrameOfReferenceUID=f"1.2.{len(name)}")
    path = replace(make_phantom(0, pixel_mm=4).mask, headers=pw.read_scan(tmp_path / "other").headers).save(
        tmp_path / f"m{suffix}"
    )
    with pytest.raises(pw.InputError, match="another FrameOfReferenceUID"):
        pw.read_mask(path, pw.read_scan(tmp_path / "own"))


def test_a_changed_lesion_mask_is_other_data(phantoms, tmp_path):
    data, settings = (
        shutil.copytree(phantoms, tmp_path / "data"),
        {"steps": 1, "pixel_mm": 4, "widths": (4, 4), "fold": "all"},
    )
    lesion = make_phantom(1, pixel_mm=3).lesion
    path = lesion.save(data / "synthetic001_lesion.nii.gz")
    pw.train("segmentation", data, tmp_path / "run", **settings)
    replace(lesion, array=np.roll(lesion.array, 1, 2)).save(path)
    with pytest.raises(pw.InputError, match="other data: synthetic001 differ"):
        pw.train("segmentation", data, tmp_path / "run", **settings)


@pytest.mark.parametrize("directory", ["Mueller_Joerg", "MULLER", "70412345"])
def test_no_output_identifies_the_patient(directory, gland_run, tmp_path, caplog):
    patient, out = tmp_path / "archive" / directory, tmp_path / "out"
    write_study(patient / "2019", 0, **IDENTIFIED)
    write_study(patient / "2021", 1, year=2021, **IDENTIFIED)[4].unlink()
    (tmp_path / "archive/Meier_Hans.zip").write_bytes(b"damaged")
    make_phantom(0, pixel_mm=4).mask.save(tmp_path / f"references/{directory}_2019.nii.gz")
    (tmp_path / "psa.csv").write_text("MRN,PSA,Date,Age,Vorname\n70412345,6.5,2019-02-01,61,Jörg")

    rows = pw.segment(patient.parent, gland_run, out=out / "masks", table=tmp_path / "psa.csv", formats=["nrrd"])
    assert rows.error.astype(bool).tolist() == [False, True, True] and (rows.psa[0], rows.age[0]) == (6.5, "61")
    scores = pw.evaluate(out / "masks", tmp_path / "references")
    assert scores.case[0] == rows.case[0] and scores.dice[0] > 0.8
    cohort = pw.read_cohort(patient, table=tmp_path / "psa.csv")
    pw.audit(patient.parent, out=out / "audit")
    pw.review(patient, out=out / "masks").accept(rows.case[0])
    assert len(pw.read_cohort(out / "masks/reviewed")) == 1

    texts = [
        caplog.text,
        rows.to_csv(),
        scores.to_csv(),
        cohort.table().to_csv(),
        repr(vars(cohort[0])),
        repr(cohort[0].source.read()),
    ]
    texts += [
        f"{path.relative_to(out)} {path.read_bytes().decode(errors='ignore')}"
        for path in out.rglob("*")
        if path.is_file()
    ]
    text = " ".join(texts).replace(str(tmp_path), "").casefold()
    assert not [word for word in ("ller", "jörg", "joerg", "70412345", "meier") if word in text]
    assert f"{directory}_2019" in read_lookup_table()[rows.case[0]] and not get_lookup_path().is_relative_to(tmp_path)
    assert pw.segment(patient / "2019", gland_run, out=tmp_path / "real", real_names=True).case.tolist() == [directory]


def test_picai_as_distributed(tmp_path):
    names = [
        f"images/10000/10000_100000{i}_{channel}.mha" for i in (0, 1) for channel in ("t2w", "adc", "hbv", "cor", "sag")
    ]
    sets = ["csPCa_lesion_delineations/human_expert/resampled", "csPCa_lesion_delineations/human_expert/original"]
    sets += [
        "csPCa_lesion_delineations/AI/Bosma22a",
        *(f"anatomical_delineations/whole_gland/AI/{n}" for n in ("Bosma22b", "Guerbet23")),
    ]
    touch_files(
        tmp_path, *names, *(f"picai_labels/{mask_set}/10000_100000{i}.nii.gz" for mask_set in sets for i in (0, 1, 2))
    )
    marksheet = touch_files(tmp_path, name := "picai_labels/clinical_information/marksheet.csv") / name
    marksheet.write_text(
        'patient_id,study_id,lesion_PIRADS,case_ISUP,case_csPCa\n10000,1000000,N/A,0,NO\n10000,1000001,"2,4",3,YES'
    )
    cohort = pw.read_cohort(tmp_path)
    assert [(c.patient, c.label, c.pirads, c.attributes["case_isup"]) for c in cohort] == [
        ("10000", 0, None, "0"),
        ("10000", 1, 4, "3"),
    ]
    assert [(c.mask.parent.name, c.lesion_mask.parent.name) for c in cohort] == [("Bosma22b", "resampled")] * 2
