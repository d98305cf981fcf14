// Cholesky and LU of a full matrix, by panels. Both leave LAPACK's own factors, and return LAPACK's info.
#pragma once

#include <span>

#include "matrix/backend/engine.hpp"

namespace gusset::detail::cpu {

/// In place on the lower triangle. The upper one is workspace, of which the `overhang` is read before it is written.
template <class F>
int factor_cholesky(MatrixView<F> A, int threads);

/// With partial pivoting. Row i is exchanged with row pivots[i] - 1.
template <class F>
int factor_lu(MatrixView<F> A, std::span<int> pivots, int threads);

/// What either takes beside the factors.
template <class F>
Bytes elimination_bytes(Index n, Factorization method, int threads);

}  // namespace gusset::detail::cpu
