"""Users' tables, as they save them, give the right rows to the right cases, or an error that names the cause."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import prostate_wb as pw
from prostate_wb.cli import app
from prostate_wb.common.tables import read_results
from prostate_wb.data.phantoms import make_phantom
from prostate_wb.detection.preprocessing import check_positions


@pytest.mark.parametrize("seed", range(20))
def test_a_table_gives_the_same_facts_however_it_is_saved(seed, tmp_path):
    rng = np.random.default_rng(seed)
    expected = {f"{number:04}": round(rng.uniform(1, 90), 1) for number in rng.choice(500, 6, replace=False) + 10}
    for name in expected:
        (tmp_path / f"{name}.nii").touch()
    delimiter, encoding = rng.choice(list(",;\t")), rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])
    header = ["ID", rng.choice(["Patient", "PATIENT ID", "pat_id"]), "PSA (ng/mL)", "Âge"]
    rows = [
        [number, name if seed % 2 else int(name), str(expected[name]).replace(".", rng.choice([".", ","])), 60]
        for number, name in enumerate(rng.permutation(list(expected)), 1)
    ]
    order = rng.permutation(4)
    with (tmp_path / "psa.txt").open("w", encoding=encoding, newline="") as file:
        lines = [[line[index] for index in order] for line in (header, *rows)]
        csv.writer(file, delimiter=delimiter).writerows([["Résultats"], []] * int(rng.integers(2)) + lines + [[""] * 4])
    cohort = pw.read_cohort(tmp_path, table=tmp_path / "psa.txt")
    assert {case.name: case.psa for case in cohort} == expected and set(cohort.table()["âge"]) == {"60"}


def test_only_a_used_cell_stops_a_command(gland_run, phantoms, tmp_path):
    (table := tmp_path / "psa.csv").write_text("MRN,tPSA,pirads,label\nsynthetic000,6.5,high,maybe\nabsent,<0.1,2,0")
    arguments = [
        "segment",
        phantoms / "synthetic000.nii.gz",
        "--model",
        gland_run.path,
        "--out",
        tmp_path / "m",
        "--table",
        table,
    ]
    result = CliRunner().invoke(
        app, [*map(str, arguments), "--columns", "patient=MRN,psa=tPSA"], catch_exceptions=False
    )
    assert result.exit_code == 0 and read_results(tmp_path / "m/measurements.csv").psa.tolist() == [6.5]
    with pytest.raises(pw.InputError, match="row 2: label is 'maybe'"):
        pw.read_cohort(phantoms, table=table)
    with pytest.raises(pw.InputError, match="heading PSA2, which no table has"):
        pw.read_cohort(phantoms, columns={"psa": "PSA2"})


def test_a_second_findings_table_needs_a_choice(tmp_path):
    (tmp_path / "P1.nii").touch()
    for name, answer in {"findings.csv": "yes", "findings_old.csv": "no"}.items():
        (tmp_path / name).write_text(f"patient,position (RAS),significant\nP1,1 2 3,{answer}")
    with pytest.raises(pw.InputError, match="findings.csv, findings_old.csv"):
        pw.read_cohort(tmp_path)
    [case] = pw.read_cohort(tmp_path, findings=tmp_path / "findings.csv")
    assert case.label == 1 and case.findings[0].position_mm == (-1, -2, 3)


def test_a_position_in_ras_is_recognised():
    mask = make_phantom(0, pixel_mm=2).mask
    mask.grid.affine[1, 3] += 30
    check_positions([(5, 38, 0)], mask)
    with pytest.raises(pw.InputError, match="It fits as RAS"):
        check_positions([(-5, -38, 0)], mask)


def test_verdicts_survive_a_spreadsheet(gland_run, tmp_path):
    for seed, name in enumerate(["0012", "0013"]):
        make_phantom(seed, pixel_mm=4).scan.save(tmp_path / f"data/{name}.nii.gz")
    pw.review(tmp_path / "data", out=(out := tmp_path / "masks"), model=gland_run).accept("0012")
    (out / "reviewed/review.csv").write_text("case;status;note;reader\n12;Accepted;très bien;A\n", encoding="cp1252")
    table = read_results(out / "measurements.csv")
    table.assign(case=table.case.astype(int)).to_csv(out / "measurements.csv", sep=";", decimal=",", index=False)
    review = pw.review(tmp_path / "data", out=out)
    review.accept("0013")
    assert [case.name for case in review.cohort] == ["0012", "0013"]
    assert "0012,accepted,très bien,A" in (out / "reviewed/review.csv").read_text(encoding="utf-8")


def test_each_directory_is_listed_once_for_paths_in_another_case(tmp_path):
    (tmp_path / "scans").mkdir()
    for number in range(200):
        (tmp_path / f"scans/c{number}.nii").touch()
    (tmp_path / "cases.csv").write_text("\n".join(["image", *(f"Scans/C{number}.NII" for number in range(200))]))
    script = """
import sys, prostate_wb as pw
read, events = pw.read_cohort, []
sys.addaudithook(lambda name, args: name in ("os.listdir", "os.scandir") and events.append(str(args[0])))
print(sum(case.source.files["t2w"][0].exists() for case in read("cases.csv")), sum("scans" in e for e in events))
"""
    case_count, listings = map(int, subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split())
    assert case_count == 200 and listings < 5
