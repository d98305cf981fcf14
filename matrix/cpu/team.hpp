// When work on a full matrix is shared among threads.
//
// Idle threads spin for a while: OpenMP's, and those of the host's BLAS. Where a host takes turns between its BLAS and
// Gusset, each turn of a team loses some milliseconds to the other's. So briefer work stays on the calling thread.
#pragma once

#include "matrix/base/scalar.hpp"
#include "matrix/base/tasks.hpp"

namespace gusset::detail::cpu {

/// For work that takes as long as so many real flops in double.
inline int team_for(double flops, int threads) { return flops > 1.5e8 ? thread_count(threads) : 1; }

/// For a factorization of `share` n^3 operations, and the passes that lead up to it.
inline int team_to_factor(Index n, Scalar scalar, double share, int threads) {
  return team_for(share * double(n) * double(n) * double(n) * parts_of(scalar) * bytes_of(scalar) / 8, threads);
}

/// For each step of a solve. A few columns are bound by reading the matrix.
inline int team_to_solve(Index n, Scalar scalar, Index columns, int threads) {
  return team_for(double(n) * double(n) * parts_of(scalar) * double(56 + 4 * parts_of(scalar) * columns), threads);
}

}  // namespace gusset::detail::cpu
