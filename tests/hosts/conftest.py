"""Gusset inside real hosts. `./dev hosts` installs them and runs this folder."""

import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"


def run(*command, check=True, env=None, **options):
    """Without this checkout's package on the path, so that what is installed has to stand alone."""
    clean = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "GUSSET_CONFIG")}
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        env=clean | (env or {}),
        **options,
    )
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def mfem_flags():
    mfem = os.environ["GUSSET_MFEM"]
    return [f"-I{mfem}/include", f"-L{mfem}/lib", "-lmfem", "-lmpi", "-lHYPRE", f"-Wl,-rpath,{mfem}/lib"]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")
