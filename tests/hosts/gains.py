"""The gains that open docs/hosts.md: seconds on the processor, on one thread, from a host's matrix to its answer."""

import os
import sys
import tempfile
from pathlib import Path

import scipy.io
from conftest import BUILD, SOURCE, mfem_flags, run
from elasticity import bar

HERE = SOURCE / "tests/hosts"
NODES = (14, 14, 52)
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}

IN_PYTHON = """
import sys, time, numpy, scipy.io
import {module}
K = scipy.io.mmread(sys.argv[1]).tocsr()
f = K @ numpy.ones(K.shape[0])
start = time.process_time()
u = {call}(K, f)
print(time.process_time() - start)
assert abs(u - 1).max() < 1e-7
"""


def seconds(*command, **environment):
    return [float(word) for word in run(*command, env=ONE_THREAD | environment).stdout.split()]


def in_python(file, module, call, **environment):
    return seconds(sys.executable, "-c", IN_PYTHON.format(module=module, call=call), file, **environment)[0]


def show(host, own, peer, theirs):
    print(f"{host}: Gusset {own:.2f} s, {peer} {theirs:.2f} s, {theirs / own:.1f} times as long", flush=True)


def main(folder):
    K = bar(NODES)[0]
    scipy.io.mmwrite(file := folder / "K.mtx", K, symmetry="general")
    print(f"A bar of {K.shape[0]} free equations")

    own = in_python(file, "gusset.skfem", "gusset.skfem.Solver()", PYTHONPATH=str(BUILD / "python"))
    show("scikit-fem", own, "SciPy's spsolve", in_python(file, "skfem", "skfem.solve"))

    own, theirs = (
        in_python(file, "pypardiso", "pypardiso.spsolve", PYPARDISO_MKL_RT=str(library))
        for library in (BUILD / "libgusset_pardiso.so", os.environ["GUSSET_MKL"])
    )
    show("pypardiso", own, "Intel's PARDISO", theirs)

    choices = ["lu:gusset", "lu:petsc", "lu:mumps", "cholesky:mumps"]
    program = ["/usr/bin/python3", HERE / "dolfinx_bar.py", "x".join(map(str, NODES))]
    own, *others = seconds(*program, *choices, PETSC_OPTIONS=f"-dll_append {BUILD}/libgusset_petsc.so")
    for choice, theirs in zip(choices[1:], others, strict=True):
        show("dolfinx", own, choice, theirs)

    flags = [f"-I{SOURCE}/{part}/include" for part in ("matrix", "solver", "solver/plugin")]
    flags += [*run("pkg-config", "--cflags", "eigen3").stdout.split(), f"-L{BUILD}", "-lgusset", f"-Wl,-rpath,{BUILD}"]
    run(
        "c++", "-std=c++20", "-O3", "-march=native", "-DNDEBUG", HERE / "eigen_times.cpp", *flags, "-o", folder / "host"
    )
    own, theirs = seconds(folder / "host", file)
    show("Eigen", own, "SimplicialLDLT", theirs)

    if "GUSSET_MFEM" in os.environ:
        run("c++", "-std=c++20", "-O2", HERE / "mfem_times.cpp", *flags, *mfem_flags(), "-o", folder / "host")
        own, theirs = seconds(folder / "host")
        show("MFEM", own, "Gauss-Seidel PCG", theirs)

    if sys.version_info >= (3, 12):
        own, theirs = seconds(sys.executable, HERE / "opensees_times.py", PYTHONPATH=str(BUILD / "python"))
        show("OpenSeesPy", own, "ProfileSPD", theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
