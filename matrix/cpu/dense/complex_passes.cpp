// The passes over a full complex matrix.
#include <mutex>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/passes.hpp"

namespace gusset::detail::cpu {
namespace {

/// So many rows are walked together, which keeps the matrix and its transpose alike in the cache.
constexpr Index rows_together = 64;

}  // namespace

CheckedEntries check_complex(const Entries& entries, Check level, int threads) {
  const Index n = entries.n;
  CheckedEntries result{HostVector<double>(n), {}};
  std::mutex mutex;
  with_values(entries, [&](const auto* parts) {
    const auto A = complex_matrix({entries, {}, {}, {}}, parts);
    for (Index i = 0; i < n; ++i) result.diagonal[i] = A.diagonal(i);
    if (level == Check::diagonal) return;
    parallel_for(threads_for_pass(entries, threads), n, rows_together, [&](Index begin, Index end) {
      Defects found;
      for (Index j = 0; j < n; ++j)
        for (Index i = begin; i < end; ++i)
          A.check(i, j, level > Check::finite && found.asymmetric == nowhere, level == Check::hermitian,
                  result.diagonal.data(), [&](auto kind) { found.*kind = std::min(found.*kind, Position(i + j * n)); });
      const std::lock_guard lock(mutex);
      result.found.merge(found);
    });
  });
  return result;
}

void reduce_complex(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first, Block second,
                    int threads) {
  with_values(matrix.entries, [&](const auto* parts) {
    const auto A = complex_matrix(matrix, parts, transposed);
    with_reduction(kind, [&](auto constant) {
      parallel_for(threads_for_pass(matrix.entries, threads), A.n, rows_together, [&](Index begin, Index end) {
        for (Index k = 0; k < first.cols; ++k) {
          ComplexRow<decltype(constant)::value> rows[rows_together];
          const double* x = X.data != nullptr ? &X(0, k) : A.column_scale;
          for (Index j = 0; j < A.n; ++j)
            for (Index i = begin; i < end; ++i)
              rows[i - begin].add(A(i, j, transposed), A.row_scale[2 * i], A.column_scale[2 * j], x + 2 * j);
          for (Index at = 2 * begin; at < 2 * end; ++at) {
            first(at, k) = rows[at / 2 - begin].first[at % 2];
            second(at, k) = rows[at / 2 - begin].second;
          }
        }
      });
    });
  });
}

}  // namespace gusset::detail::cpu
