"""Each way of getting Gusset solves a model outside the checkout."""

import json
import os
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import BUILD, SOURCE, mfem_flags, run

TUTORIAL = SOURCE / "examples/tutorial"
HEADERS = '#include <gusset/settings_file.hpp>\nextern "C" {\n#include <gusset/gusset.h>\n}\n'  # from all three folders


def require_program_works(root, folder):
    info = json.loads(run(root / "bin/gusset", "info", "--json").stdout)
    assert Path(info["examples"]).is_relative_to(root)
    [cuda] = [backend for backend in info["backends"] if backend["name"] == "cuda"]
    assert ("not built" not in (cuda["reason"] or "")) == (BUILD / "libgusset_cuda.so").exists()
    model = Path(info["examples"]) / "models/cantilever.inp"
    result = json.loads(run(root / "bin/gusset", "run", model, "--json", cwd=folder).stdout)
    assert result["max_displacement"]["value"] == pytest.approx(1.435, rel=1e-3)
    (folder / "job.inp").write_text(model.read_text())
    assert "took 1 of 1" in run(root / "bin/gusset-ccx", "job", cwd=folder).stderr


def test_the_moved_prefix_runs(prefix, tmp_path):
    require_program_works(prefix, tmp_path)


def test_find_package(prefix, tmp_path):
    run(
        "cmake",
        "-GNinja",
        "-S",
        prefix / "share/gusset/examples/tutorial",
        "-B",
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", tmp_path)
    assert "100% tests passed" in run("ctest", "--test-dir", tmp_path).stdout


def test_pkg_config(prefix, tmp_path):
    [description] = prefix.rglob("gusset.pc")
    flags = run("pkg-config", "--cflags", "--libs", "gusset", env={"PKG_CONFIG_PATH": str(description.parent)}).stdout
    run("cc", TUTORIAL / "4_call_from_c.c", *shlex.split(flags), "-o", tmp_path / "host")
    assert "moves 20" in run(tmp_path / "host", env={"LD_LIBRARY_PATH": str(description.parents[1])}).stdout


def test_find_package_in_the_build_folder(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(host CXX Fortran)
        find_package(gusset 0.1 REQUIRED)
        add_executable(host "{SOURCE}/tests/hosts/fortran_host.f90" ${{gusset_FORTRAN_SOURCE}} headers.cpp)
        target_link_libraries(host PRIVATE gusset::gusset)
        """)
    (tmp_path / "headers.cpp").write_text(HEADERS)
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={BUILD}")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/host").stdout == "All agree.\n"


def test_pkg_config_in_the_build_folder(tmp_path):
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "gusset", env={"PKG_CONFIG_PATH": str(BUILD)}).stdout)
    run("c++", "-std=c++20", "-fsyntax-only", *flags, "-xc++", "-", input=HEADERS)
    run("cc", "-std=c99", "-pedantic-errors", TUTORIAL / "4_call_from_c.c", *flags, "-o", tmp_path / "host")
    assert "moves 20" in run(tmp_path / "host", env={"LD_LIBRARY_PATH": str(BUILD)}).stdout


def test_only_gussets_own_names_are_exported(prefix):
    [library] = prefix.rglob("libgusset.so.0")
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert "gusset_solve" in names
    assert [name for name in names if "gusset" not in name[:12]] == []


def test_the_debian_packages(tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    for package in tmp_path.glob("*.deb"):
        run("dpkg", "--extract", package, tmp_path / "root")
    [main] = tmp_path.glob("gusset_*.deb")
    depends = run("dpkg", "--field", main, "Depends").stdout
    assert "openblas" in depends and "cublas" not in depends
    require_program_works(tmp_path / "root/usr", tmp_path)


@pytest.mark.skipif("GUSSET_MFEM" not in os.environ, reason="GUSSET_MFEM names no installation of MFEM")
def test_mfem(prefix, tmp_path):
    [library] = prefix.rglob("libgusset.so")
    run(
        "c++",
        "-std=c++20",
        SOURCE / "tests/hosts/mfem_host.cpp",
        f"-I{prefix}/include",
        library,
        f"-Wl,-rpath,{library.parent}",
        *mfem_flags(),
        "-o",
        tmp_path / "host",
    )
    assert "agree" in run(tmp_path / "host").stdout


@pytest.mark.slow
def test_fetch_content(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(host CXX)
        include(FetchContent)
        FetchContent_Declare(gusset GIT_REPOSITORY "{SOURCE.as_uri()}" GIT_TAG {run("git", "rev-parse", "HEAD", cwd=SOURCE).stdout})
        FetchContent_MakeAvailable(gusset)
        add_executable(host "{TUTORIAL}/1_assemble_and_solve.cpp")
        target_link_libraries(host PRIVATE gusset::gusset)
        """)
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build", "-DGUSSET_CUDA=OFF", "-DGUSSET_CLUSTER=OFF")
    run("cmake", "--build", tmp_path / "build")
    assert "moves 20" in run(tmp_path / "build/host").stdout


@pytest.mark.slow
def test_pip_from_git(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", f"git+{SOURCE.as_uri()}", "-Ccmake.define.GUSSET_CUDA=OFF")
    assert run(python, "-c", "import gusset; print(gusset.solve([[4]], [10]))", cwd=tmp_path).stdout == "[2.5]\n"


@pytest.mark.slow
def test_the_wheel_needs_only_what_every_linux_has(tmp_path):
    run(SOURCE / "dev", "wheel", env={"PYTHON": sys.executable})
    [wheel] = SOURCE.glob("build-wheel/dist/*manylinux*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    with_cuda = "gusset/libgusset_cuda.so" in zipfile.ZipFile(wheel).namelist()
    run(python, "-m", "pip", "install", f"{wheel}[cuda]" if with_cuda else wheel)
    [package] = tmp_path.glob("venv/lib/*/site-packages/gusset")
    assert (package / "_core.pyi").exists()
    notices = " ".join(path.name for path in package.parent.glob("gusset*.dist-info/licenses/*"))
    assert all(name in notices for name in ("openblas", "libamd", "libfmt", "libgfortran", "libgomp"))

    # What the loader finds for each library, with all that it needs in turn.
    found = {
        name: Path(place).resolve()
        for library in package.glob("*.so")
        for name, place in re.findall(r"(\S+) => (\S+)", run("ldd", library).stdout)
    }
    outside = {name.partition(".")[0] for name, place in found.items() if not place.is_relative_to(tmp_path)}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libz"}
    assert with_cuda == any("cusolver" in name for name in found)
    (tmp_path / "solver.toml").write_text('[solver]\nprecision = "mixed"\n')
    program = "import gusset; print(gusset.solve([[4]], [10], config='solver.toml'))"
    assert run(python, "-c", program, cwd=tmp_path).stdout == "[2.5]\n"
