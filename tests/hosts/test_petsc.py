"""libgusset_petsc.so. Debian's petsc4py and dolfinx belong to the system's Python, so petsc_cases.py runs there."""

import pytest
from conftest import SOURCE, run

SYSTEM_PYTHON = "/usr/bin/python3"


def run_cases(prefix, tmp_path, name, *launcher):
    if not (found := list(prefix.rglob("libgusset_petsc.so"))):
        pytest.skip("PETSc was not found when Gusset was built")
    (tmp_path / "lib").symlink_to(found[0].parent)  # PETSc splits its options at blanks
    options = {"PETSC_OPTIONS": f"-dll_append {tmp_path}/lib/libgusset_petsc.so"}
    options |= dict.fromkeys(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"], "1")
    command = [*launcher, SYSTEM_PYTHON, "-m", "pytest", "-x", "-p", "no:cacheprovider", SOURCE / "tests/hosts" / name]
    done = run(*command, env=options)
    assert " passed" in done.stdout


@pytest.mark.slow
def test_petsc4py_and_dolfinx(prefix, tmp_path):
    run_cases(prefix, tmp_path, "petsc_cases.py")


@pytest.mark.slow
def test_parallel_matrices(prefix, tmp_path):
    if not list(prefix.rglob("libgusset_cluster.so")):
        pytest.skip("the cluster back end was not built")
    run_cases(prefix, tmp_path, "petsc_parallel_cases.py", "mpirun", "--oversubscribe", "--timeout", 120, "-n", 3)
