#include "matrix/cpu/passes.hpp"

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// The operands of a reduction. "Row" and "column" are those of the matrix as it is applied, transposed or not.
template <class T>
struct Job {
  const Entries& entries;
  const T* values;
  bool transposed;
  const double* row_scale;
  const double* column_scale;
  Block X;
  Block first;
  Block second;

  /// Reductions that read no X are given the scales in its place.
  const double* x(Index column) const { return X.data != nullptr ? &X(0, column) : column_scale; }
};

/// Adds count entries of row i, which lie side by side, to its results. column(k) says which column entry k is in.
template <Reduction kind, class T, class Column>
void accumulate_run(const Job<T>& job, Index i, Index rhs, const T* run, Index count, const Column& column) {
  const double* x = job.x(rhs);
  const double* scales = job.column_scale;
  const double own = job.row_scale[i];
  double first = job.first(i, rhs);
  double second = job.second(i, rhs);
  double carry = 0;
  constexpr Index longest_plain_sum = 32;
  for (Index begin = 0; begin < count; begin += longest_plain_sum) {
    const Index end = std::min(count, begin + longest_plain_sum);
    double part = 0;
    if (count <= 12) {  // too few to repay the vector loop's start and end
      for (Index k = 0; k < count; ++k) accumulate<kind>(part, second, run[k], own, scales[column(k)], x[column(k)]);
    } else if constexpr (sums(kind)) {
#pragma omp simd reduction(+ : part, second)
      for (Index k = begin; k < end; ++k) accumulate<kind>(part, second, run[k], own, scales[column(k)], x[column(k)]);
    } else {
#pragma omp simd reduction(max : part) reduction(+ : second)
      for (Index k = begin; k < end; ++k) accumulate<kind>(part, second, run[k], own, scales[column(k)], 0);
    }
    merge_compensated<kind>(first, carry, part);
  }
  job.first(i, rhs) = first;
  job.second(i, rhs) = second;
}

template <Reduction kind, class T>
void reduction_band(const Job<T>& job, Index begin, Index end) {
  const Structure& structure = *job.entries.structure;
  std::vector<T> mirrored;
  MirrorImages images;
  for (Index i = begin; i < end; ++i) {
    const auto columns = structure.row(i);
    const T* row = job.values + structure.offsets[i];
    if (job.transposed) {
      mirrored.resize(columns.size());
      for (Index at = structure.offsets[i]; T & entry : mirrored) entry = job.values[images.find(structure, i, at++)];
      row = mirrored.data();
    }
    for (Index rhs = 0; rhs < job.first.cols; ++rhs)
      accumulate_run<kind>(job, i, rhs, row, std::ssize(columns), [&](Index k) { return columns[k]; });
  }
}

/// Adds the entries in rows [top, end) of `count` stored columns from j on to those rows' results. Several columns at
/// once spare loads and stores of the results, and keep several streams coming from memory. `carries` is for the same
/// rows.
template <Reduction kind, int count, class T>
void add_across(const Job<T>& job, MatrixView<const T> A, Index j, Index top, Index end, Block carries) {
  for (Index rhs = 0; rhs < job.first.cols; ++rhs) {
    double* firsts = &job.first(0, rhs);
    double* seconds = &job.second(0, rhs);
    double* carry = &carries(0, rhs);
    const double* scales = job.row_scale;
    double own[count];
    double x[count];
    std::copy_n(job.column_scale + j, count, own);
    std::copy_n(job.x(rhs) + j, count, x);
#pragma omp simd
    for (Index i = top; i < end; ++i) {
      double part = 0;
      double second = seconds[i];
#pragma GCC unroll 8
      for (int c = 0; c < count; ++c) accumulate<kind>(part, second, A(i, j + c), scales[i], own[c], x[c]);
      merge_compensated<kind>(firsts[i], carry[i - top], part);
      seconds[i] = second;
    }
  }
}

/// Adds stored column i to row i's results. Sums are kept apart by lane, so that none waits for the last. The next
/// column is fetched meanwhile.
template <Reduction kind, class T>
void add_down(const Job<T>& job, MatrixView<const T> A, Index i) {
  constexpr int lanes = 16;
  const Index even_end = A.rows / lanes * lanes;
  const T* column = &A(0, i);
  for (Index rhs = 0; rhs < job.first.cols; ++rhs) {
    const double* x = job.x(rhs);
    const double own = job.row_scale[i];
    double first[lanes] = {};
    double second[lanes] = {};
    double carry[lanes] = {};
    for (Index k = 0; k < even_end;) {
      double part[lanes] = {};
      for (const Index end = std::min<Index>(even_end, k + 8 * Index{lanes}); k < end; k += lanes) {
        if (rhs == job.first.cols - 1 && i + 1 < A.cols)
          for (int lane = 0; lane < lanes; lane += 64 / sizeof(T)) __builtin_prefetch(&A(k + lane, i + 1), 0, 2);
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane)
          accumulate<kind>(part[lane], second[lane], column[k + lane], own, job.column_scale[k + lane], x[k + lane]);
      }
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) merge_compensated<kind>(first[lane], carry[lane], part[lane]);
    }
    for (int half = lanes / 2; half > 0; half /= 2)  // pairwise
      for (int lane = 0; lane < half; ++lane) {
        first[lane] = merge_first<kind>(first[lane], first[lane + half]);
        second[lane] += second[lane + half];
      }
    job.first(i, rhs) = merge_first<kind>(job.first(i, rhs), first[0]);
    job.second(i, rhs) += second[0];
    accumulate_run<kind>(job, i, rhs, column + even_end, A.rows - even_end, [&](Index k) { return even_end + k; });
  }
}

/// Row i takes its entries across the stored columns for A, and down stored column i for A'.
template <Reduction kind, class T>
void reduction_full(const Job<T>& job, Index begin, Index end) {
  const MatrixView<const T> A = job.entries.stored(job.values);
  if (job.transposed) {
    for (Index i = begin; i < end; ++i) add_down<kind>(job, A, i);
    return;
  }
  constexpr int together = 4;
  std::vector<double> carried((end - begin) * job.first.cols);
  const Block carries{carried.data(), end - begin, job.first.cols};
  Index j = 0;
  for (; j + together <= A.cols; j += together) add_across<kind, together>(job, A, j, begin, end, carries);
  for (; j < A.cols; ++j) add_across<kind, 1>(job, A, j, begin, end, carries);
}

/// So many columns of X go with one reading of a lower triangle, which bounds the memory of the runs' results.
constexpr Index columns_together = 3;

/// A lower triangle's results are no faster to fetch than its entries, so each fetch of them serves this many columns.
constexpr int both_ways = 8;

/// Adds that many stored columns from j on, in the rows [top, end), both to those rows' results and to those of rows j
/// onwards. `end - top` is a multiple of `lanes`, and each lane has sums of its own down the columns.
template <Reduction kind, int lanes, class T>
void add_both_ways(const Job<T>& job, MatrixView<const T> A, Index j, Index top, Index end, Block carries) {
  struct Down {
    double first[both_ways][lanes];
    double carry[both_ways][lanes];
    double second[both_ways][lanes];
  } downs[columns_together] = {};
  for (Index begin = top; begin < end; begin += 16 * lanes)  // the entries stay in the first cache for the next column
    for (Index rhs = 0; rhs < job.first.cols; ++rhs) {
      const double *const x = job.x(rhs), *const rows = job.row_scale, *const columns = job.column_scale;
      double *const firsts = &job.first(0, rhs), *const seconds = &job.second(0, rhs), *const carry = &carries(0, rhs);
      double parts[both_ways][lanes] = {}, sizes[both_ways][lanes] = {};
      for (Index k = begin; k < std::min<Index>(end, begin + 16 * lanes); k += lanes) {
#pragma GCC unroll 8
        for (int c = 0; c < both_ways; ++c) __builtin_prefetch(&A(k, j + c) + 16 * lanes, 0, 2);
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane) {
          const Index i = k + lane;
          double part = 0, second = seconds[i];
#pragma GCC unroll 8
          for (int c = 0; c < both_ways; ++c) {
            const double entry = A(i, j + c);
            accumulate<kind>(part, second, entry, rows[i], columns[j + c], x[j + c]);
            accumulate<kind>(parts[c][lane], sizes[c][lane], entry, rows[j + c], columns[i], x[i]);
          }
          merge_compensated<kind>(firsts[i], carry[i], part);
          seconds[i] = second;
        }
      }
      Down& down = downs[rhs];
      for (int c = 0; c < both_ways; ++c)
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane) {
          merge_compensated<kind>(down.first[c][lane], down.carry[c][lane], parts[c][lane]);
          down.second[c][lane] += sizes[c][lane];
        }
    }
  for (Index rhs = 0; rhs < job.first.cols; ++rhs)
    for (int c = 0; c < both_ways; ++c) {
      double first = 0, second = 0;
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes; ++lane) {
        first = merge_first<kind>(first, downs[rhs].first[c][lane]);
        second += downs[rhs].second[c][lane];
      }
      merge_compensated<kind>(job.first(j + c, rhs), carries(j + c, rhs), first);
      job.second(j + c, rhs) += second;
    }
}

/// What the columns [begin, end) of a lower triangle give to every row from `begin` on: both ways, in one reading.
template <Reduction kind, class T>
void reduce_lower_columns(const Job<T>& job, Index begin, Index end, Block carries) {
  constexpr int lanes = 64 / sizeof(T);
  const MatrixView<const T> A = job.entries.stored(job.values);
  for (Index left = begin; left < end; left += both_ways) {
    const Index right = std::min(end, left + both_ways);
    const Index top = right - left == both_ways ? right + (A.rows - right) % lanes : A.rows;
    for (Index rhs = 0; rhs < job.first.cols; ++rhs)
      for (Index i = left; i < top; ++i) {  // the square on the diagonal, and the odd rows below it
        double part = 0, second = job.second(i, rhs);
        for (Index j = left; j < (i < right ? top : right); ++j)
          accumulate<kind>(part, second, A(std::max(i, j), std::min(i, j)), job.row_scale[i], job.column_scale[j],
                           job.x(rhs)[j]);
        merge_compensated<kind>(job.first(i, rhs), carries(i, rhs), part);
        job.second(i, rhs) = second;
      }
    if (top < A.rows) add_both_ways<kind, lanes>(job, A, left, top, A.rows, carries);
  }
}

/// The triangle is cut into runs of columns with equal areas. Each has results of its own, which are merged in order.
template <Reduction kind, class T>
void reduction_lower(const Job<T>& job, int threads) {
  const Index n = job.entries.n, columns = job.first.cols, runs = std::clamp<Index>(n / 500 * 2, 1, 32);
  const auto start = [&](Index run) {
    return run == runs ? n : Index(double(n) * (1 - std::sqrt(1 - double(run) / double(runs)))) / both_ways * both_ways;
  };
  const HostArray<double> shares("a product", n, 3 * columns * runs);
  const auto share = [&](Index run, Index which) {
    return Block{&shares[(3 * run + which) * columns * n], n, columns};
  };
  parallel_for(threads, runs, 1, [&](Index run, Index) {
    std::fill_n(share(run, 0).data, 3 * columns * n, 0.0);
    Job<T> own = job;
    own.first = share(run, 0);
    own.second = share(run, 1);
    vectorised([&](auto) { reduce_lower_columns<kind>(own, start(run), start(run + 1), share(run, 2)); });
  });
  for_each_piece(threads, n, columns, [&](Index rhs, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double first = 0, second = 0, carry = 0;
      for (Index run = 0; run < runs; ++run) {
        merge_compensated<kind>(first, carry, share(run, 0)(i, rhs));
        second += share(run, 1)(i, rhs);
      }
      job.first(i, rhs) = first;
      job.second(i, rhs) = second;
    }
  });
}

template <Reduction kind, class T>
void run(const Job<T>& job, int threads) {
  const Structure* structure = job.entries.structure.get();
  const Index run_of_rows = std::clamp<Index>(job.first.rows / thread_count(threads) / 32 * 32 + 32, 128, 512);
  const Index grain = structure != nullptr ? grain_for(structure->mean_row_length() * job.first.cols) : run_of_rows;
  parallel_for(threads_for_pass(job.entries, kind, job.first.cols, threads), job.first.rows, grain,
               [&](Index begin, Index end) {
                 for (Index rhs = 0; rhs < job.first.cols; ++rhs) {
                   std::fill_n(&job.first(begin, rhs), end - begin, 0.0);
                   std::fill_n(&job.second(begin, rhs), end - begin, 0.0);
                 }
                 if (structure != nullptr)
                   return reduction_band<kind>(job, begin, end);  // bound by its gathers at any vector width
                 vectorised([&](auto) { reduction_full<kind>(job, begin, end); });
               });
}

}  // namespace

void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first, Block second,
                 int threads) {
  if (!matrix.entries.structure && X.cols >= columns_for_blas)
    return multiply_wide(matrix, transposed, X, first, second, threads);
  if (matrix.entries.is_complex()) return reduce_complex(matrix, kind, transposed, X, first, second, threads);
  const double* row_scale = (transposed ? matrix.column_scale : matrix.row_scale).get();
  const double* column_scale = (transposed ? matrix.row_scale : matrix.column_scale).get();
  with_values(matrix.entries, [&]<class T>(const T* values) {
    Job<T> job{matrix.entries, values, transposed, row_scale, column_scale, X, first, second};
    with_reduction(kind, [&](auto constant) {
      // One triangle takes more arithmetic than the whole, which pays only while reading is the larger part.
      const bool halved = matrix.self_adjoint && first.cols <= 2 && matrix.entries.n > 1000;
      if (matrix.entries.structure || !(matrix.entries.lower || halved)) return run<constant()>(job, threads);
      for (Index left = 0; left < first.cols; left += columns_together) {
        const Index count = std::min(columns_together, first.cols - left);
        if (X.data != nullptr) job.X = X.columns(left, count);
        job.first = first.columns(left, count);
        job.second = second.columns(left, count);
        reduction_lower<constant()>(job, threads_for_pass(matrix.entries, kind, first.cols, threads));
      }
    });
  });
}

}  // namespace gusset::detail::cpu
