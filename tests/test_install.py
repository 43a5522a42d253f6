"""Fresh installs of the last commit. They need a package index; the demo then needs nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

CHECKOUT = Path(__file__).parents[1]
OFFLINE = """import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("the demo must work offline")
sys.addaudithook(refuse)
"""


def run(*command, **options):
    return subprocess.check_output(command, encoding="utf-8", **options)


def wheel():
    run("git", "clone", CHECKOUT, "clone")  # building leaves files in the tree
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", "./clone")
    (built,) = Path("dist").glob("giati-*.whl")
    return built


def repository():
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_a_fresh_install_runs_the_demo_among_the_users_own_folders(write, tmp_path, source):
    write({"own/corpora/mine.es": "hola", "own/experiments/notes": ""})
    write({"hooks/sitecustomize.py": OFFLINE})
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv")
    run(programs / "pip", "install", "--no-compile", source())
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONPATH": str(tmp_path / "hooks")}
    there = {"cwd": "own", "env": os.environ | cold}
    assert "translations equal their references" in run(
        programs / "giati", "demo", "-o", "model", **there
    )
    program = "import giati; print(giati.load('model').translate('Mañana lloverá en Bilbao.'))"
    assert "rain in Bilbao" in run(programs / "python", "-c", program, **there)
