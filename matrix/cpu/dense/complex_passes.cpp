// The passes over a full complex matrix.
#include <mutex>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// So many rows are walked together, which keeps the matrix and its transpose alike in the cache.
constexpr Index rows_together = 64;

using ProductRow = ComplexRow<Reduction::product>;

/// The vector loops of a product. Each adds the columns [left, right) to the rows [top, bottom), in plain sums of a few
/// terms, which the rows then merge with compensation.
template <class R>
struct ProductRuns {
  const ComplexMatrix<R>& A;
  const double* x;
  Index top;
  Index bottom;
  ProductRow* rows;

  void add(double re, double im, Index i, Index j, double& first_re, double& first_im, double& second) const {
    re = re * A.row_scale[2 * i] * A.column_scale[2 * j];
    im = im * A.row_scale[2 * i] * A.column_scale[2 * j];
    first_re += re * x[2 * j] - im * x[2 * j + 1];
    first_im += re * x[2 * j + 1] + im * x[2 * j];
    second += (std::abs(re) + std::abs(im)) * (std::abs(x[2 * j]) + std::abs(x[2 * j + 1]));
  }

  /// Entry (i, j) is stored as that.
  void across(Index left, Index right) const {
    constexpr Index run = 16;
    for (Index begin = left; begin < right; begin += run) {
      double sums[3][rows_together] = {};
      for (Index j = begin; j < std::min(right, begin + run); ++j) {
        const R* const column = A.parts + 2 * j * A.stride;
        for (Index i = top; i < bottom; i += 32 / sizeof(R)) __builtin_prefetch(column + 2 * (i + 4 * A.stride));
#pragma omp simd
        for (Index i = top; i < bottom; ++i)
          add(column[2 * i], column[2 * i + 1], i, j, sums[0][i - top], sums[1][i - top], sums[2][i - top]);
      }
      for (Index at = 0; at < bottom - top; ++at) rows[at].merge({{sums[0][at], sums[1][at]}, {}, sums[2][at]});
    }
  }

  /// Entry (i, j) is stored as (j, i), with this sign on its imaginary part.
  void down(Index left, Index right, double sign) const {
    constexpr Index run = 32;
    for (Index i = top; i < bottom; ++i) {
      const R* const column = A.parts + 2 * i * A.stride;
      for (Index begin = left; begin < right; begin += run) {
        const Index end = std::min(right, begin + run);
        double re = 0, im = 0, size = 0;
#pragma omp simd reduction(+ : re, im, size)
        for (Index j = begin; j < end; ++j) add(column[2 * j], sign * column[2 * j + 1], i, j, re, im, size);
        rows[i - top].merge({{re, im}, {}, size});
      }
    }
  }
};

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
          Index left = 0, right = A.n;  // the columns that go entry by entry
          if constexpr (decltype(constant)::value == Reduction::product) {
            // A lower triangle's conjugate transpose is itself, unless it is only symmetric.
            if (!(A.lower && transposed && !A.hermitian)) {
              left = A.lower ? begin : (transposed ? 0 : A.n);
              right = A.lower ? end : left;
              vectorised([&](auto) {
                const ProductRuns<std::remove_cvref_t<decltype(*parts)>> runs{A, x, begin, end, rows};
                runs.across(0, left);
                runs.down(right, A.n, A.lower && !A.hermitian ? 1 : -1);
              });
            }
          }
          for (Index j = left; j < right; ++j)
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
