"""A steel bar in scikit-fem. As a program, it times 100,800 equations against scipy.sparse.linalg.spsolve."""

import time
from typing import Any

import gusset.skfem
import numpy as np
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity


def bar(nodes: tuple[int, int, int]) -> Any:
    mesh = skfem.MeshHex.init_tensor(*(np.arange(count, dtype=float) for count in nodes))
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex1()), intorder=3)
    stiffness = linear_elasticity(*lame_parameters(210000, 0.3)).assemble(basis)
    loads = basis.zeros()
    loads[basis.nodal_dofs[1, mesh.p[2] == nodes[2] - 1]] = 1
    return skfem.condense(stiffness, loads, D=basis.get_dofs(lambda x: x[2] == 0))


def main() -> None:
    system = bar((20, 20, 85))
    answers, seconds = [], []
    for name, solver in (("Gusset", gusset.skfem.Solver(backend="cpu")), ("spsolve", None)):
        start = time.perf_counter()
        answers.append(skfem.solve(*system, solver=solver))
        seconds.append(time.perf_counter() - start)
        print(f"{name}: {seconds[-1]:.2f} s for {system[0].shape[0]} equations", flush=True)
    difference = abs(answers[0] - answers[1]).max() / abs(answers[1]).max()
    print(f"{seconds[1] / seconds[0]:.1f} times as fast (target 5); the answers differ by {difference:.0e}")
    if not difference < 1e-7:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
