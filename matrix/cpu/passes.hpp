// Passes over the entries in host memory. Each row is summed by one thread in a fixed order, so the results do not
// depend on the thread count.
#pragma once

#include "matrix/backend/complex_entries.hpp"
#include "matrix/backend/engine.hpp"
#include "matrix/cpu/team.hpp"

namespace gusset::detail::cpu {

/// The threads for a pass over the entries that leads up to a factorization.
inline int threads_for_pass(const Entries& entries, int threads) {
  return entries.structure ? threads : team_to_factor(entries.n, in_precision(entries.scalar, false), 1.0 / 3, threads);
}

/// The same for any reduction. A product belongs to a solve.
inline int threads_for_pass(const Entries& entries, Reduction kind, Index columns, int threads) {
  if (entries.structure || kind != Reduction::product) return threads_for_pass(entries, threads);
  return team_to_solve(entries.n, entries.scalar, columns, threads);
}

/// Calls visit(column, first row, end row) on pieces of some columns, so that one long column has work for every
/// thread.
template <class Visit>
void for_each_piece(int threads, Index rows, Index columns, const Visit& visit) {
  pipelined_for(rows * columns > grain_for(2) ? threads : 1, rows * columns, grain_for(8), [&](Index begin, Index end) {
    for (Index j = begin / rows; j * rows < end; ++j)
      visit(j, std::max<Index>(0, begin - j * rows), std::min(rows, end - j * rows));
  });
}

/// Whether there is no NaN and no Inf.
template <class T>
bool all_finite(const T* values, Index count) {
  T poison = 0;  // 0 * x is NaN for exactly those
#pragma omp simd reduction(+ : poison)
  for (Index i = 0; i < count; ++i) poison += 0 * values[i];
  return poison == 0;
}

/// Engine::check_entries.
CheckedEntries check_entries(const Entries& entries, Check level, int threads);

/// Engine::reduce_rows. For a rank's share, which must not be empty, the scales and vectors cover only its own lines.
void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first, Block second,
                 int threads);

/// Reduction::product for a sparse matrix as it stands, several times as fast. False, with no result, if the scales are
/// so extreme that they must be applied entry by entry.
bool multiply_sparse(const ScaledMatrix& matrix, Block X, Block Y, Block W, int threads, HostArray<std::byte>& scratch);

/// The same for a full matrix, real or complex, and many columns. Its sums are not compensated.
void multiply_wide(const ScaledMatrix& matrix, bool transposed, Block X, Block Y, Block W, int threads);

/// The first two for complex entries and a few columns.
CheckedEntries check_complex(const Entries& entries, Check level, int threads);
void reduce_complex(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first, Block second,
                    int threads);

/// The same for a sparse complex matrix, and any number of columns.
CheckedEntries check_complex_rows(const Entries& entries, Check level, int threads);
void reduce_complex_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                         Block second, int threads);

/// With the scales that apply to it or to its transpose.
template <class R>
ComplexMatrix<R> complex_matrix(const ScaledMatrix& matrix, const R* parts, bool transposed = false) {
  const Entries& entries = matrix.entries;
  return {parts,
          entries.n,
          entries.stride,
          entries.lower,
          entries.hermitian,
          (transposed ? matrix.column_scale : matrix.row_scale).get(),
          (transposed ? matrix.row_scale : matrix.column_scale).get()};
}

}  // namespace gusset::detail::cpu
