#pragma once

#include "matrix/backend/engine.hpp"

namespace gusset::detail::cpu {

/// One triangle of a square array of factors, as it is applied.
template <class F>
struct StoredTriangle {
  const F* data;
  int n;
  int stride;
  bool lower;      ///< after any transposition
  char operation;  ///< as the BLAS has it: N, T or C
  bool unit_diagonal;
};

/// Y = inv(T) Y.
template <class F>
void solve_triangle(const StoredTriangle<F>& T, MatrixView<F> Y, Kernels kernels, int threads);

}  // namespace gusset::detail::cpu
