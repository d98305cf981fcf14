// Passes over the entries in host memory. Each row is summed by one thread in a fixed order, so the results do not
// depend on the thread count.
#pragma once

#include "matrix/backend.hpp"

namespace gusset::detail::cpu {

/// The threads for a pass over the entries. Idle OpenMP threads spin for milliseconds on the cores that the BLAS's own
/// threads want next, which costs a small full matrix more than they save it.
inline int threads_for_pass(const Entries& entries, int threads) {
  return entries.structure || entries.n > 1536 ? threads : 1;
}

/// Whether there is no NaN and no Inf.
template <class T>
bool all_finite(const T* values, Index count) {
  T poison = 0;  // 0 * x is NaN for exactly those
#pragma omp simd reduction(+ : poison)
  for (Index i = 0; i < count; ++i) poison += 0 * values[i];
  return poison == 0;
}

/// Engine::survey.
Survey survey(const Entries& entries, Look look, int threads);

/// Engine::sweep. For a rank's share, which must not be empty, the scales and vectors cover only its own lines.
void sweep(const Operand& matrix, Sweep kind, bool transposed, Block X, Block first, Block second, int threads);

/// Y = A X, unscaled. Y is X or does not overlap it. `engine`, unless null, makes the passes.
template <class T>
void multiply(const Entries& entries, MatrixView<T> Y, MatrixView<const T> X, int threads, Engine* engine);

}  // namespace gusset::detail::cpu
