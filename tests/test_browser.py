"""The workbench in real JupyterLab: pixels, clicks, strokes, what is saved, and what leaves the machine."""

import json
import shutil
import socket
import urllib.request

import numpy as np
import psutil
import pytest
from browser import CHROMIUM, browser, lab_server, pixels, wait_until

import prostate_wb as pw
from prostate_wb.imaging.grid import create_axial_grid, list_axis_orders

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium: put it on PATH, or set PROSTATE_WB_CHROMIUM")

# A block of 96 × 96 × 48 mm, tilted by 25° and stored in an odd axis order. Its mask is a box that lies off
# centre along every axis: to the patient's left, to the front and towards the head.
UPRIGHT = create_axial_grid((12, 96, 128), (4, 1, 0.75), tilt_degrees=25, centre_mm=(10, -20, 30))
BOX = np.s_[7:10, 20:40, 80:112]


def write_block(directory, name, box=BOX):
    order, mask = list_axis_orders()[29], np.zeros(UPRIGHT.shape, np.uint8)
    mask[box] = 1
    image = np.random.default_rng(0).integers(400, 500, UPRIGHT.shape).astype(np.int16)
    image[:, ::8, ::8] = np.where(np.arange(16) % 2, 0, 900)
    grid = order.grid(UPRIGHT)
    pw.Scan(order.apply(image), grid).save(directory / f"scans/{name}.nii.gz")
    return pw.Mask(order.apply(mask), grid).save(directory / f"masks/{name}.nii.gz")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    write_block(directory, "0012")
    write_block(directory, "<b>second", np.s_[2:5, 60:80, 16:48])
    rows = ["case,volume_ml,flags,error,confidence", "0012,5.8,,,0.7", "<b>second,5.8,,,0.9"]
    (directory / "masks/measurements.csv").write_text("\n".join(rows))
    with lab_server(directory) as (address, token):
        yield directory, address, token


@pytest.fixture
def lab(server, request):
    with browser(*server, webgl=getattr(request, "param", True)) as opened:
        yield opened
        assert not opened.outside
    shutil.rmtree(server[0] / "masks/reviewed", ignore_errors=True)


def extent(where):
    """Top, bottom, left and right of the true pixels."""
    rows, columns = np.nonzero(where)
    return np.array([rows.min(), rows.max() + 1, columns.min(), columns.max() + 1])


def tiles(picture):
    """The extent of each picture of the scan, from left to right and top to bottom."""
    from scipy import ndimage

    parts = ndimage.label(
        ndimage.binary_opening(ndimage.binary_closing(picture.sum(2) > 90, iterations=1), iterations=3)
    )[0]
    extents = [extent(parts == n) for n in range(1, parts.max() + 1)]
    return sorted((box for box in extents if box[1] - box[0] > 40), key=lambda box: (box[2] // 50, box[0]))


def find_orange(picture, box):
    """The extent of the orange in a tile, as fractions of its height and width; None if there is none."""
    tile = picture[box[0] : box[1], box[2] : box[3]]
    orange = tile[..., 0] - tile[..., 2] > 40
    return extent(orange) / np.repeat(tile.shape[:2], 2) if orange.any() else None


AXIAL = (20 / 96, 40 / 96, 80 / 128, 112 / 128)
CORONAL = (2 / 12, 5 / 12, 80 / 128, 112 / 128)
SAGITTAL = (2 / 12, 5 / 12, 20 / 96, 40 / 96)


def axial_plane_shows(stage, expected):
    picture = pixels(stage)
    if not (planes := tiles(picture)):
        return False
    seen = find_orange(picture, planes[0])
    return seen is None if expected is None else seen is not None and np.allclose(seen, expected, atol=0.02)


@pytest.mark.parametrize("lab", [True, False], ids=["webgl", "sliders"], indirect=True)
def test_the_overlay_is_where_the_phantom_is(lab, request):
    lab.open("import prostate_wb as pw\npw.view('scans/0012.nii.gz', 'masks/0012.nii.gz')")
    lab.do("notebook:run-all-cells")
    webgl = request.node.callspec.id == "webgl"
    stage = lab.page.locator(".pw-stage canvas" if webgl else ".pw-stage img").first
    wait_until(lambda: axial_plane_shows(stage, AXIAL))
    picture = pixels(stage)
    axial, *_, coronal, sagittal = tiles(picture)
    for box, expected, aspect in [(axial, AXIAL, 1), (coronal, CORONAL, 0.5), (sagittal, SAGITTAL, 0.5)]:
        assert find_orange(picture, box) == pytest.approx(expected, abs=0.04)
        assert (box[1] - box[0]) / (box[3] - box[2]) == pytest.approx(aspect, abs=0.03)

    lab.page.locator(".pw-slice .noUi-handle").focus()
    for _ in range(3):
        lab.page.keyboard.press("ArrowLeft")
    wait_until(lambda: axial_plane_shows(stage, None))
    lab.button("Base").click()
    wait_until(lambda: axial_plane_shows(stage, AXIAL))

    notebook = json.loads(saved := lab.saved())
    assert len(saved) < 400_000 and "widgets" not in notebook["metadata"]
    assert "image/png" in notebook["cells"][0]["outputs"][0]["data"]


REVIEW = "import prostate_wb as pw\nreview = pw.review('scans', out='masks')\nreview"


def test_a_table_click_changes_the_case(lab):
    lab.open(REVIEW)
    lab.do("notebook:run-all-cells")
    stage, lines = lab.page.locator(".pw-stage canvas").first, lab.page.locator(".pw-line")
    wait_until(lambda: axial_plane_shows(stage, AXIAL))
    for line in (1, 0, 1, 0, 1):  # faster than the kernel can answer
        lines.nth(line).click()
    wait_until(lambda: axial_plane_shows(stage, (60 / 96, 80 / 96, 16 / 128, 48 / 128)))
    lab.page.locator(".pw-view b", has_text="<b>second, 5.8 mL").wait_for()

    for _ in range(2):
        lab.page.locator(".pw-head").get_by_text("confidence").click()
    assert lines.first.inner_text().startswith("<b>second")
    lab.button("Reject").click()
    wait_until(lambda: axial_plane_shows(stage, AXIAL))  # the next in the table's order
    assert "<b>second,rejected" in (lab.directory / "masks/reviewed/review.csv").read_text()

    scan = lab.directory / "scans/<b>second.nii.gz"
    hidden = scan.rename(lab.directory / "hidden")
    lines.first.click()
    lab.page.get_by_role("alert").get_by_text("does not exist").wait_for()
    hidden.rename(scan)
    wait_until(lambda: not lab.button("Accept").is_visible())


@pytest.mark.slow
def test_a_stroke_reaches_the_file_at_its_world_position(lab):
    lab.open(REVIEW)
    lab.do("notebook:run-all-cells")
    stage, mouse = lab.page.locator(".pw-stage canvas").first, lab.page.mouse
    wait_until(lambda: axial_plane_shows(stage, AXIAL))
    original, path = pw.read_mask(lab.directory / "masks/0012.nii.gz"), lab.directory / "masks/reviewed/0012.nii.gz"

    def stroke(tool, *points):
        """Drag through (row, column) points of the upright block."""
        lab.button(tool).click()
        top, bottom, left, right = wait_until(lambda: len(planes := tiles(pixels(stage))) == 1 and planes)[0]
        lab.wait_until_idle()
        corner = stage.bounding_box()
        for n, (row, column) in enumerate(points):
            x, y = left + (column + 0.5) / 128 * (right - left), top + (row + 0.5) / 96 * (bottom - top)
            mouse.move(corner["x"] + x, corner["y"] + y, steps=3)
            if not n:
                mouse.down()
        mouse.up()

    def list_changed_voxels():
        return path.exists() and np.argwhere(pw.read_mask(path).array != original.array).tolist()

    stroke("Paint", (70, 20), (70, 50))
    added = original.grid.to_world(wait_until(list_changed_voxels))
    assert np.linalg.norm(added.mean(0) - UPRIGHT.to_world((8, 70, 35))) < 1
    assert np.ptp(UPRIGHT.to_index(added), axis=0) == pytest.approx([0, 4, 34], abs=2)
    assert pw.read_mask(path).grid.matches(original.grid) and pw.read_mask(path).predicted

    stroke("Erase", (30, 85), (30, 105))
    wait_until(lambda: len(list_changed_voxels()) > len(added))
    assert pw.read_mask(path).on(UPRIGHT).array[7:10, 30, 95].tolist() == [1, 0, 1]
    lab.button("Undo").click()
    wait_until(lambda: len(list_changed_voxels()) == len(added))

    lab.page.get_by_label("Fill a loop").check()
    stroke("Paint", (45, 20), (45, 40), (60, 40), (60, 20), (46, 20))
    wait_until(lambda: len(list_changed_voxels()) > len(added))
    assert len(list_changed_voxels()) - len(added) == pytest.approx(16 * 21, rel=0.15)
    assert pw.read_mask(path).on(UPRIGHT).array[7:10, 52, 30].tolist() == [0, 1, 0]

    lab.kernel("restart")
    lab.wait_until_idle()
    lab.do("notebook:run-all-cells")
    lab.page.locator(".pw-line", has_text="corrected").wait_for()
    lab.button("Look").and_(lab.page.locator(".mod-active")).wait_for()
    wait_until(lambda: axial_plane_shows(stage, (20 / 96, 73 / 96, 18 / 128, 112 / 128)))


@pytest.mark.slow
def test_an_interrupted_run_resumes(lab):
    small = "steps=400, pixel_mm=3, widths=(8, 16), fold='all'"
    lab.open(
        "import prostate_wb as pw, prostate_wb.training.loop as loop\nloop.SAVE_SECONDS = loop.CALLBACK_SECONDS = 0.5\n"
        f"pw.train('segmentation', pw.write_phantoms('few', 2, pixel_mm=3), 'run', {small})"
    )
    lab.page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    curve = lab.page.locator(".jp-OutputArea img")
    first = curve.get_attribute("src")
    wait_until(lambda: curve.get_attribute("src") != first and (lab.directory / "run/checkpoint.pt").exists())
    lab.kernel("interrupt")
    lab.page.get_by_text("The same call resumes").first.wait_for()
    lab.wait_until_idle()
    assert not pw.Run(lab.directory / "run").finished
    lab.do("notebook:run-all-cells")
    lab.page.get_by_text("400 steps").wait_for()
    assert pw.Run(lab.directory / "run").history.step.tolist() == list(range(20, 401, 20))


def test_the_server_wants_its_token_and_listens_on_loopback(server):
    with pytest.raises(OSError, match="403"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{server[1]}/api/contents")
    port, children = int(server[1].rsplit(":")[-1]), psutil.Process().children(recursive=True)
    listening = [
        c.laddr
        for p in children
        if p.is_running()
        for c in p.net_connections()
        if c.type == socket.SOCK_STREAM and not c.raddr
    ]
    assert {address.ip for address in listening if address.port == port} == {"127.0.0.1"}
