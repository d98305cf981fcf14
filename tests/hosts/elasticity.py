"""A steel bar in scikit-fem. As a program, it times 100,800 equations against scipy.sparse.linalg.spsolve."""

import multiprocessing
import time
from typing import Any

import gusset.skfem
import numpy as np
import skfem
from scipy.sparse.linalg import spsolve
from skfem.models.elasticity import lame_parameters, linear_elasticity


def bar(nodes: tuple[int, int, int]) -> Any:
    mesh = skfem.MeshHex.init_tensor(*(np.arange(count, dtype=float) for count in nodes))
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex1()), intorder=3)
    stiffness = linear_elasticity(*lame_parameters(210000, 0.3)).assemble(basis)
    loads = basis.zeros()
    loads[basis.nodal_dofs[1, mesh.p[2] == nodes[2] - 1]] = 1
    return skfem.condense(stiffness, loads, D=basis.get_dofs(lambda x: x[2] == 0))


def main() -> None:
    """spsolve gets a minute, which is far more than the target allows it."""
    stiffness, loads, _, _ = bar((20, 20, 85))
    start = time.perf_counter()
    u = gusset.skfem.Solver(backend="cpu")(stiffness, loads)
    own = time.perf_counter() - start
    error = abs(stiffness @ u - loads).max() / (abs(stiffness) @ abs(u)).max()
    print(f"Gusset: {own:.2f} s for {len(u)} equations, with a backward error of {error:.0e}", flush=True)

    peer = multiprocessing.Process(target=spsolve, args=(stiffness, loads), daemon=True)
    start = time.perf_counter()
    peer.start()
    peer.join(60)
    seconds = time.perf_counter() - start
    print(
        f"spsolve: {'stopped after ' if peer.is_alive() else ''}{seconds:.0f} s, {seconds / own:.0f} times as long (target 5)"
    )
    if not error < 1e-13:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
