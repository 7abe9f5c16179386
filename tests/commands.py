"""Running installed programs from tests."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TINY = [word for setting in ("pixel_mm=3", "widths=8,16", "bank_size=8") for word in ("--set", setting)]
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# Root may write anywhere, unless it gives that up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * IS_ROOT


def command(program, *arguments):
    """`program` is one of this environment's, or a whole path."""
    return [str(Path(sys.executable).parent / program), *map(str, arguments)]


def run(program, *arguments, status=0, **options):
    """Run a program of this environment and return all it printed. `status=None` accepts any exit status."""
    done = subprocess.run(command(program, *arguments), capture_output=True, text=True, **options)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done.stdout + done.stderr
