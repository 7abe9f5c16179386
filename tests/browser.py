"""A real JupyterLab, started by `prostate-wb lab`, and headless Chromium to drive it."""

import io
import os
import re
import shutil
import subprocess
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
import numpy as np
from commands import IS_ROOT, command
from PIL import Image
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("PROSTATE_WB_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # no DNS query leaves the machine
]
WEBGL = ["--use-gl=angle", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


def wait_until(condition, seconds=30):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def pixels(element):
    return np.array(Image.open(io.BytesIO(element.screenshot())).convert("RGB")).astype(int)


@contextmanager
def lab_server(directory, program="prostate-wb"):
    """Yield the address and token that `prostate-wb lab` prints. JupyterLab's own settings stay in `directory`."""
    homes = {
        name: str(directory / f".{name}") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    }
    options = ["--no-browser", "--port=18888", "--LabApp.expose_app_in_browser=True"]
    options += ["--allow-root"] * IS_ROOT
    with (log := directory / ".log").open("w") as output:
        server = subprocess.Popen(command(program, "lab", directory, *options), stderr=output, env=os.environ | homes)
    try:
        yield wait_until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\S*token=(\w+)", log.read_text()), 120).groups()
    finally:
        server.terminate()
        server.wait(60)


@dataclass
class Lab:
    """`outside` lists every request that was not to the server. Those are never sent."""

    directory: Path
    address: str
    token: str
    page: object
    outside: list = field(default_factory=list)

    def open(self, *cells, name=None):
        """Open a new notebook of these cells, or the one named, with an idle kernel."""
        self.path = self.directory / (name or f"{uuid.uuid4().hex[:8]}.ipynb")
        if cells:
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            nbformat.write(
                nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)], metadata=kernel), self.path
            )
        self.page.goto(f"{self.address}/doc/workspaces/{uuid.uuid4().hex}/tree/{self.path.name}?token={self.token}")
        self.wait_until_idle()
        self.page.evaluate("window.jupyterapp.shell.collapseLeft()")

    def wait_until_idle(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )

    def do(self, name):
        self.page.evaluate("name => window.jupyterapp.commands.execute(name).then(() => null)", name)

    def kernel(self, action):
        self.page.evaluate(f"window.jupyterapp.shell.currentWidget.sessionContext.session.kernel.{action}()")

    def button(self, label):
        return self.page.locator(".pw-view button").get_by_text(label, exact=True)

    def saved(self):
        self.do("docmanager:save")
        return self.path.read_text(encoding="utf-8")


@contextmanager
def browser(directory, address, token, webgl=True, size=(1280, 1100)):
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=CHROMIUM, args=QUIET + (WEBGL if webgl else ["--disable-3d-apis"])
        )
        page = chromium.new_page(viewport=dict(zip(("width", "height"), size)))
        page.set_default_timeout(120_000)
        lab = Lab(directory, address, token, page)
        elsewhere = re.compile(f"^(https?|wss?)://(?!{re.escape(address.removeprefix('http://'))}/)")
        page.context.route(elsewhere, lambda route: (lab.outside.append(route.request.url), route.abort()))
        page.on("websocket", lambda socket: elsewhere.match(socket.url) and lab.outside.append(socket.url))
        try:
            yield lab
        finally:
            for session in page.request.get(f"{address}/api/sessions?token={token}").json():
                page.request.delete(f"{address}/api/sessions/{session['id']}?token={token}")
            chromium.close()
