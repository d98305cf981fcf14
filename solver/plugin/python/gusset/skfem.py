"""For scikit-fem: `skfem.solve(*skfem.condense(K, f, D=held), solver=gusset.skfem.Solver())`."""

from ._arrays import Array
from ._solving import Factors


class Solver:
    """Keeps the ordering from call to call if only the values change, and the factors if nothing does."""

    def __init__(self, **settings: object) -> None:
        self._settings = settings
        self.factors: Factors | None = None

    def __call__(self, matrix: Array, b: Array) -> Array:
        if self.factors is None:
            self.factors = Factors(matrix, **self._settings)
        else:
            self.factors.update(matrix)
        return self.factors.solve(b)
