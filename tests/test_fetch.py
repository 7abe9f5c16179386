"""fetch against a local server that answers as Zenodo's records API does, and the zone model trained on its result."""

import hashlib
import io
import json
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from commands import run

import prostate_wb as pw
from prostate_wb.data.phantoms import make_phantom


def zip_contents(directory):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in directory.rglob("*.*"):
            archive.write(path, path.relative_to(directory.parent))
    return content.getvalue()


def prostate158(directory, part, seeds):
    for seed in seeds:
        phantom, case = make_phantom(seed, pixel_mm=2), directory / f"prostate158_{part}/{part}/{seed:03}"
        for channel, name in {"t2w": "t2", "adc": "adc", "hbv": "dwi"}.items():
            phantom.channel(channel).save(case / f"{name}.nii.gz")
        replace(phantom.mask, array=phantom.mask.array.astype(float), labels={}).save(
            case / "t2_anatomy_reader1.nii.gz"
        )
        phantom.lesion.save(case / "t2_tumor_reader1.nii.gz")
    return zip_contents(directory / f"prostate158_{part}")


@pytest.fixture
def zenodo(monkeypatch):
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path, b"") if self.headers["User-Agent"].startswith("prostate_wb/") else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def publish(record, name, content, served=None):
        link = f"/api/records/{record}/files/{name}/content"
        file = {
            "key": name,
            "size": len(content),
            "checksum": f"md5:{hashlib.md5(content).hexdigest()}",
            "links": {"self": host + link},
        }
        pages[f"/api/records/{record}"] = json.dumps(
            {"metadata": {"license": {"id": "test-licence"}}, "files": [file]}
        ).encode()
        pages[link] = served or content

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        host = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PROSTATE_WB_ZENODO", host)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever).start()
        yield publish
        server.shutdown()


def test_promise12_is_checked_and_unpacked(zenodo, phantoms, tmp_path, capsys):
    with pytest.raises(pw.InputError, match="404"):
        pw.fetch("promise12", tmp_path)
    content = zip_contents(phantoms)
    zenodo(8026660, "training_data.zip", content, served=content[:-1] + b"x")
    with pytest.raises(pw.InputError, match="MD5 hash"):
        pw.fetch("promise12", tmp_path)
    assert not list(tmp_path.glob("[!.]*"))

    zenodo(8026660, "training_data.zip", content)
    assert len(pw.read_cohort(pw.fetch("promise12", tmp_path)).with_masks()) == 5
    assert "Licence: test-licence" in capsys.readouterr().out
    zenodo(8026660, "training_data.zip", b"not asked for again")
    assert len(pw.read_cohort(pw.fetch("promise12", tmp_path))) == 5
    assert "Research use" in capsys.readouterr().out


def test_zone_model_from_prostate158(zenodo, tmp_path):
    zenodo(6481141, "prostate158_train.zip", prostate158(tmp_path / "source", "train", range(20, 25)))
    zenodo(6592345, "prostate158_test.zip", prostate158(tmp_path / "source", "test", [1, 2]))
    run("prostate-wb", "fetch", "prostate158", cwd=tmp_path)
    small = [
        word
        for s in ("steps=200", "pixel_mm=2", "window_px=48", "widths=16,24", "stem_stride=1")
        for word in ("--set", s)
    ]
    run("prostate-wb", "train", "segmentation", "prostate158", "--out", "zones", "--fold", "test", *small, cwd=tmp_path)
    cases = pw.Run(tmp_path / "zones").cases
    assert list(cases.case) == ["001", "002"] and cases[["dice_central", "dice_peripheral"]].mean().min() > 0.65
