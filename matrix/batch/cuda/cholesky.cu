// Cholesky, left-looking, one panel of columns at a time. Only the lower triangle is touched.
#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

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
  const bool active = k < count && lane < n;
  T* const row = A.matrix<T>(min(k, count - 1)) + lane;
  const R diagonal = active ? real_part(row[lane * A.stride]) : 1;

  R taint = 0;  // stays zero unless an entry is NaN or Inf
  R own_pivot = 0;
  for (int left = 0; left < (one_panel ? 1 : n); left += width) {
    const int own = lane - left;  // this row's diagonal entry, within the panel
    const bool below = active && own >= 0;
    const bool on_top = own >= 0 && own < width;
    T a[width];
#pragma unroll
    for (int c = 0; c < width; ++c) a[c] = below && c <= own ? row[(left + c) * A.stride] : T{};
#pragma unroll
    for (int c = 0; c < width; ++c) taint += real_part(a[c]) * 0 + imaginary_part(a[c]) * 0;

    // panel -= L(rows, earlier) L(top rows, earlier)^H
    for (int from = 0; !one_panel && from < left; from += width) {
      T l[width];
#pragma unroll
      for (int c = 0; c < width; ++c) l[c] = below ? row[(from + c) * A.stride] : T{};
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
      if (own >= c) row[(left + c) * A.stride] = l;
#pragma unroll
      for (int r = c + 1; r < width; ++r) a[r] = less_product(a[r], l * scale, column[r]);
    }
  }
  const R margin = cholesky_margin<R>(own_pivot, diagonal, lane);
  if (active) report(verdicts, k, taint == 0 ? cholesky_verdict(margin) : Status::not_finite);
}

}  // namespace

cudaError_t cholesky(const Launch& launch, const Job& job) {
  return with_team(job.scalar, job.out.rows, [&]<class T, class Team>(T, Team) {
    factor<T, Team><<<Team::blocks(job.count), Team::threads(job.out.rows), 0, launch.stream>>>(job.out, job.count,
                                                                                                launch.verdicts);
  });
}

}  // namespace gusset::detail::batched::gpu
