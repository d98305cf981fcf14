// Cholesky, left-looking, one panel of columns at a time. Only the lower triangle is touched.
#include "matrix/batch/cuda/crew.cuh"

namespace gusset::detail::batched::gpu {
namespace {

/// For all the teams of a warp.
template <class T, class Team>
__device__ Status second_look(bool doubted, T* matrix, Index stride, int n, Pivot<Real<T>> own) {
  const Crew crew(Team::size());
  const bool fails = doubted && cholesky_verdict(cholesky_margin<Real<T>>(own.size, own.term, crew.lane)) != Status::ok;
  const bool failed = any_of_team<Team>(fails);
  if (!any_of_team<Team>(doubted)) return Status::ok;
  if (failed) return Status::not_positive_definite;
  PivotWork<T>* const work = work_of<T>(crew);
  work[crew.lane].pivot = own;
  const bool lost = has_lost_pivot<Factorization::cholesky>(crew, Strided<T>{matrix, 1, stride}, n, work);
  return lost ? Status::not_positive_definite : Status::ok;
}

template <class T, class Team>
__global__ __launch_bounds__(Team::most_threads) void factor(Array A, Index count, Verdicts verdicts) {
  using R = Real<T>;
  constexpr int width = Team::template panel<T>;
  constexpr bool one_panel = !Team::whole_block && width == Team::in_warp;
  __shared__ Line<T, width> columns[2][Team::per_block];
  __shared__ Line<T, one_panel ? 1 : width * width> squares[2][Team::per_block];

  const Index k = Team::index();
  const int lane = Team::lane();
  const int n = int(A.rows);
  const Index stride = narrow_stride(A);
  const bool active = k < count && lane < n;
  T* const row = A.matrix<T>(min(k, count - 1)) + lane;
  const R diagonal = active ? real_part(row[lane * stride]) : 1;

  R taint = 0;  // stays zero unless an entry is NaN or Inf
  R own_pivot = 0;
  unsigned largest = 0;  // of the pivots as far as the end of this row's panel
  for (int left = 0; left < (one_panel ? 1 : n); left += width) {
    const int own = lane - left;  // this row's diagonal entry, within the panel
    const bool below = active && own >= 0;
    const bool on_top = own >= 0 && own < width;
    T a[width];
#pragma unroll
    for (int c = 0; c < width; ++c) a[c] = below && c <= own ? row[(left + c) * stride] : T{};
#pragma unroll
    for (int c = 0; c < width; ++c) taint += real_part(a[c]) * 0 + imaginary_part(a[c]) * 0;

    // panel -= L(rows, earlier) L(top rows, earlier)^H
    for (int from = 0; !one_panel && from < left; from += width) {
      T l[width];
#pragma unroll
      for (int c = 0; c < width; ++c) l[c] = below ? row[(from + c) * stride] : T{};
      T* const square = squares[from / width % 2][Team::slot()].at;
      if (on_top) {
#pragma unroll
        for (int c = 0; c < width; ++c) square[c * width + own] = conjugate(l[c]);
      }
      Team::sync();
      if (below) {
#pragma unroll
        for (int c = 0; c < width; ++c) {
#pragma unroll
          for (int r = 0; r < width; ++r) a[r] = less_product(a[r], l[c], square[c * width + r]);
        }
      }
    }

#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (left + c >= n) break;
      T* const column = columns[c % 2][Team::slot()].at;
      if (on_top) column[own] = conjugate(a[c]);
      Team::sync();
      if (!below) continue;
      const R pivot = real_part(column[c]);
      const R scale = rsqrt(pivot);
      const T l = own == c ? from_parts<T>(pivot * scale) : a[c] * scale;
      if (own == c) own_pivot = pivot;
      largest = max(largest, size_bits(pivot));
      if (own >= c) row[(left + c) * stride] = l;
#pragma unroll
      for (int r = c + 1; r < width; ++r) a[r] = less_product(a[r], l * scale, column[r]);
    }
  }
  const Pivot<R> own{own_pivot, diagonal};
  const bool doubted = active && (!(own_pivot > 0) || is_doubtful(own, size_from<R>(largest)));
  const bool tainted = active && taint != 0;
  if (!any_in_step<Team>(doubted || tainted)) return;
  if (tainted) report(verdicts, k, Status::not_finite);
  report(verdicts, k, second_look<T, Team>(doubted, row - lane, stride, n, own));
}

}  // namespace

cudaError_t cholesky(const Launch& launch, const Job& job) {
  return with_team(job.scalar, job.out.rows, [&]<class T, class Team>(T, Team) {
    const unsigned threads = Team::threads(job.out.rows);
    factor<T, Team><<<Team::blocks(job.count), threads, work_bytes<T>(threads), launch.stream>>>(job.out, job.count,
                                                                                                 launch.verdicts);
  });
}

}  // namespace gusset::detail::batched::gpu
