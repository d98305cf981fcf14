// The passes over a full complex matrix.
#include <mutex>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// So many rows are walked together, which keeps the matrix and its transpose alike in the cache.
constexpr Index rows_together = 64;

/// The vector loops of a reduction. Each adds the columns [left, right) to the rows [top, bottom), in plain sums of a
/// few terms, which the rows then merge with compensation. `sign` goes on the imaginary parts.
template <Reduction kind, class R>
struct Runs {
  const ComplexMatrix<R>& A;
  const double* x;
  Index top;
  Index bottom;
  ComplexRow<kind>* rows;

  /// Only a product has a second part of its own.
  void add(double re, double im, Index i, Index j, double& first_re, double& first_im, double& second) const {
    const double row_scale = A.row_scale[2 * i], column_scale = A.column_scale[2 * j];
    if constexpr (kind == Reduction::product) {
      re = re * row_scale * column_scale;
      im = im * row_scale * column_scale;
      first_re += re * x[2 * j] - im * x[2 * j + 1];
      first_im += re * x[2 * j + 1] + im * x[2 * j];
      second += (std::abs(re) + std::abs(im)) * (std::abs(x[2 * j]) + std::abs(x[2 * j + 1]));
    } else {
      accumulate<kind>(first_re, second, ComplexEntry{re, im}.modulus(), row_scale, column_scale, x[2 * j]);
    }
  }

  void merge(Index i, double first_re, double first_im, double second) const {
    rows[i - top].merge({{first_re, kind == Reduction::product ? first_im : first_re}, {}, second});
  }

  /// Entry (i, j) is stored as that.
  void across(Index left, Index right, double sign) const {
    constexpr Index run = 16;
    for (Index begin = left; begin < right; begin += run) {
      double parts[3][rows_together] = {};
      for (Index j = begin; j < std::min(right, begin + run); ++j) {
        const R* const column = A.parts + 2 * j * A.stride;
        for (Index i = top; i < bottom; i += 32 / sizeof(R)) __builtin_prefetch(column + 2 * (i + 4 * A.stride));
#pragma omp simd
        for (Index i = top; i < bottom; ++i)
          add(column[2 * i], sign * column[2 * i + 1], i, j, parts[0][i - top], parts[1][i - top], parts[2][i - top]);
      }
      for (Index i = top; i < bottom; ++i) merge(i, parts[0][i - top], parts[1][i - top], parts[2][i - top]);
    }
  }

  /// Entry (i, j) is stored as (j, i). Each lane has sums of its own.
  void down(Index left, Index right, double sign) const {
    constexpr Index lanes = 16, run = 8 * lanes;
    for (Index i = top; i < bottom; ++i) {
      const R* const column = A.parts + 2 * i * A.stride;
      for (Index begin = left; begin < right; begin += run) {
        double parts[3][lanes] = {};
        for (Index first = begin; first < std::min(right, begin + run); first += lanes) {
          const Index count = std::min(lanes, right - first);
#pragma omp simd
          for (Index lane = 0; lane < count; ++lane) {
            const Index j = first + lane;
            add(column[2 * j], sign * column[2 * j + 1], i, j, parts[0][lane], parts[1][lane], parts[2][lane]);
          }
        }
#pragma GCC unroll 4
        for (Index half = lanes / 2; half > 0; half /= 2)  // pairwise
          for (Index lane = 0; lane < half; ++lane) {
            parts[0][lane] = merge_first<kind>(parts[0][lane], parts[0][lane + half]);
            parts[1][lane] += parts[1][lane + half];
            parts[2][lane] += parts[2][lane + half];
          }
        merge(i, parts[0][0], parts[1][0], parts[2][0]);
      }
    }
  }
};

/// Whether the stored entries of column j in the rows [top, bottom) are finite and, if they are to be compared, equal
/// to their mirror images or the conjugates of those.
template <class R>
bool is_flawless(const ComplexMatrix<R>& A, Index top, Index bottom, Index j, bool compare, bool conjugate) {
  const R* const column = A.parts + 2 * j * A.stride;
  for (Index i = top; i < bottom; i += 32 / sizeof(R)) __builtin_prefetch(column + 2 * (i + 4 * A.stride));
  const Index below = std::clamp(j, top, bottom), first = A.lower ? below : top;
  bool flawless = all_finite(column + 2 * first, 2 * (bottom - first));
  for (Index i = below; compare && i < bottom; ++i) {
    const ComplexEntry image = A(j, i).conjugated(conjugate);
    flawless &= (column[2 * i] == image.re) & (column[2 * i + 1] == image.im);
  }
  return flawless;
}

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
      const bool conjugate = level == Check::hermitian;
      const auto compare = [&] { return level > Check::finite && found.asymmetric == nowhere; };
      vectorised([&](auto) {
        for (Index j = 0; j < (A.lower ? end : n); ++j) {
          if (is_flawless(A, begin, end, j, compare(), conjugate)) continue;
          for (Index i = begin; i < end; ++i)
            A.check(i, j, compare(), conjugate, result.diagonal.data(),
                    [&](auto kind) { found.*kind = std::min(found.*kind, Position(i + j * n)); });
        }
      });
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
      parallel_for(
          threads_for_pass(matrix.entries, kind, first.cols, threads), A.n, rows_together, [&](Index begin, Index end) {
            for (Index k = 0; k < first.cols; ++k) {
              ComplexRow<decltype(constant)::value> rows[rows_together];
              const double* x = X.data != nullptr ? &X(0, k) : A.column_scale;
              // The columns [left, right) of a lower triangle cross its diagonal, and go entry by entry.
              const Index left = A.lower ? begin : (transposed ? 0 : A.n), right = A.lower ? end : left;
              const bool symmetric = A.lower && !A.hermitian;
              vectorised([&](auto) {
                const Runs<decltype(constant)::value, std::remove_cvref_t<decltype(*parts)>> runs{A, x, begin, end,
                                                                                                  rows};
                runs.across(0, left, symmetric && transposed ? -1 : 1);
                runs.down(right, A.n, symmetric && !transposed ? 1 : -1);
              });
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
