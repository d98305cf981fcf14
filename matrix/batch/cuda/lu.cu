// LU with partial pivoting, left-looking, one panel of columns at a time. A thread keeps its row throughout: an
// exchange only relabels two rows, and they move once, at the end.
#include "matrix/batch/cuda/crew.cuh"

namespace gusset::detail::batched::gpu {
namespace {

/// For all the teams of a warp. A thread whose pivot is small has that pivot's `place`, and the others have -1.
template <class T, class Team>
__device__ Status second_look(T* matrix, Index stride, int steps, int place, Real<T> bound) {
  const Strided<T> LU{matrix, 1, stride};
  Status status = Status::ok;
  bool doubted = false;
  if (place >= 0) {
    const auto [pivot, margin] = lu_pivot<Real<T>>(LU, place);
    status = is_finite(bound) ? lu_verdict(margin) : Status::not_finite;
    doubted = status == Status::ok && is_doubtful(pivot, 2 * bound);
  }
  if (!any_of_team<Team>(doubted)) return status;
  const Crew crew(Team::size());
  return worse(status, judge_lu(crew, LU, steps, work_of<T>(crew)));
}

template <class T, class Team>
__global__ __launch_bounds__(Team::most_threads) void factor(Array A, Array pivots, Index count, Verdicts verdicts) {
  using R = Real<T>;
  constexpr int width = Team::template panel<T>;
  constexpr bool one_panel = !Team::whole_block && width == Team::in_warp;
  __shared__ Line<T, width> lines[2][Team::per_block];  // two, so that a step needs one barrier

  const Index k = Team::index();
  const int lane = Team::lane();
  const int n = int(A.cols);
  const Index stride = narrow_stride(A);
  const int steps = min(int(A.rows), n);
  const bool active = k < count && lane < A.rows;
  T* const matrix = A.matrix<T>(min(k, count - 1));
  const T* const row = matrix + lane;

  int place = lane;  // where the exchanges so far have put this row
  int came_from = 0;
  R own_pivot = 0;
  unsigned largest = 0;
  int left = 0;
  for (;; left += width) {
    T a[width];
#pragma unroll
    for (int c = 0; c < width; ++c) a[c] = active && left + c < n ? row[(left + c) * stride] : T{};

    // Replays the earlier steps on this panel. A row that was already a pivot has no multiplier.
    for (int from = 0; !one_panel && from < min(left, steps); from += width) {
      T l[width];
#pragma unroll
      for (int c = 0; c < width; ++c) l[c] = active && place > from + c ? row[(from + c) * stride] : T{};
#pragma unroll
      for (int c = 0; c < width; ++c) {
        T* const line = lines[c % 2][Team::slot()].at;
        if (place == from + c) {
#pragma unroll
          for (int r = 0; r < width; ++r) line[r] = a[r];
        }
        Team::sync();
#pragma unroll
        for (int r = 0; r < width; ++r) a[r] = less_product(a[r], l[c], line[r]);
      }
    }

#pragma unroll
    for (int c = 0; c < width; ++c) {
      const int j = left + c;
      if (j >= steps) break;
      const int chosen = PivotKey::row(Team::max(active && place >= j ? PivotKey::of(magnitude(a[c]), place) : 0));
      place = place == chosen ? j : (place == j ? chosen : place);
      T* const line = lines[c % 2][Team::slot()].at;
      if (place == j) {
        came_from = chosen;
        own_pivot = magnitude(a[c]);
#pragma unroll
        for (int r = c / 2 * 2; r < width; ++r) line[r] = a[r];
      }
      Team::sync();
      if (place > j && magnitude(line[c]) != 0) {
        a[c] = a[c] * reciprocal(line[c]);
#pragma unroll
        for (int r = c + 1; r < width; ++r) a[r] = less_product(a[r], a[c], line[r]);
      }
    }

    const bool last = one_panel || left + width >= n;
    if (!one_panel) Team::sync();
    T* const target = matrix + (last ? place : lane) + left * stride;
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (!active || left + c >= n) continue;
      largest = max(largest, size_bits(a[c]));
      target[c * stride] = a[c];
    }
    if (last) break;
  }

  const bool moves = active && place != lane;
  for (int from = 0; !one_panel && from < left; from += width) {
    T l[width];
#pragma unroll
    for (int c = 0; c < width; ++c) l[c] = moves ? row[(from + c) * stride] : T{};
    Team::sync();
#pragma unroll
    for (int c = 0; c < width; ++c)
      if (moves) matrix[place + (from + c) * stride] = l[c];
  }

  // Multipliers are at most about one, so only a pivot that is small beside the largest entry can fail or be doubtful.
  Team::sync();
  const R bound = size_from<R>(unsigned(Team::max(largest)));
  constexpr R least_share = (is_complex<T> ? 4 : 1) * doubtful_share<R>;
  const R share = Team::whole_block ? fmax(4 * steps * pivot_noise<R>(most_own_rows), least_share) : least_share;
  const bool has_pivot = active && place < steps;
  if (has_pivot) pivots.matrix<int>(k)[place] = came_from + 1;
  const bool small = has_pivot && !(own_pivot > share * bound);
  if (any_in_step<Team>(small))
    report(verdicts, k, second_look<T, Team>(matrix, stride, steps, small ? place : -1, bound));
}

}  // namespace

cudaError_t lu(const Launch& launch, const Job& job) {
  return with_team(job.scalar, std::max(job.out.rows, job.out.cols), [&]<class T, class Team>(T, Team) {
    const unsigned threads = Team::threads(job.out.rows);
    factor<T, Team><<<Team::blocks(job.count), threads, work_bytes<T>(threads), launch.stream>>>(
        job.out, job.values, job.count, launch.verdicts);
  });
}

}  // namespace gusset::detail::batched::gpu
