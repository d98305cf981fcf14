// The inverse by Gauss-Jordan elimination with partial pivoting, with a whole row in each thread's registers.
//
// Each step shifts the row by one place: the eliminated column of A leaves at the front, and a column of the inverse
// enters at the back. Registers are then indexed by constants although the loop over the steps is not unrolled. Rows
// are never exchanged, and each is divided by its pivot only at the end.
#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

template <class T, class Team, int width>
__global__ __launch_bounds__(Team::most_threads) void invert(Array X, Array A, Index count, Verdicts verdicts) {
  using R = Real<T>;
  __shared__ Line<T, width> lines[2][Team::per_block];
  __shared__ R sizes[Team::per_block][width][width + 1];  // |A|
  __shared__ int pivot_rows[Team::per_block][width];

  const Index k = Team::index();
  const int lane = Team::lane();
  const int slot = Team::slot();
  const int n = int(A.rows);
  const bool active = k < count && lane < n;

  T a[width];
  const T* const row = A.matrix<T>(min(k, count - 1)) + lane;
#pragma unroll
  for (int c = 0; c < width; ++c) a[c] = active && c < n ? row[c * A.stride] : T{};
  R taint = 0;  // stays zero unless an entry is NaN or Inf
#pragma unroll
  for (int c = 0; c < width; ++c) {
    taint += magnitude(a[c]) * 0;
    if (active) sizes[slot][lane][c] = magnitude(a[c]);
  }

  int own_step = -1;  // the step that took this row as its pivot, and so the row of the inverse that it becomes
  T own_scale{};
  bool zero_pivot = false;
#pragma unroll 2
  for (int j = 0; j < n; ++j) {
    const int chosen = PivotKey::row(Team::max(active && own_step < 0 ? PivotKey::of(magnitude(a[0]), lane) : 0));
    T* const line = lines[j % 2][slot].at;
    if (lane == chosen) {
      own_step = j;
      pivot_rows[slot][j] = lane;
#pragma unroll
      for (int c = 0; c < width; ++c) line[c] = a[c];
    }
    Team::sync();
    const T scale = reciprocal(line[0]);
    const T multiplier = lane == chosen ? T{} : a[0] * scale;
    zero_pivot |= magnitude(line[0]) == 0;
    if (lane == chosen) own_scale = scale;
#pragma unroll
    for (int c = 1; c < width; ++c) a[c - 1] = less_product(a[c], multiplier, line[c]);
    a[width - 1] = lane == chosen ? from_parts<T>(1) : -multiplier;
  }

  R sensitivity = 0;
  T* const target = X.matrix<T>(min(k, count - 1)) + own_step;
#pragma unroll
  for (int c = 0; c < width; ++c) {
    if (!active || c < width - n) continue;
    const int column = pivot_rows[slot][c - (width - n)];
    const T entry = a[c] * own_scale;
    target[column * X.stride] = entry;
    sensitivity += magnitude(entry) * sizes[slot][column][own_step];
  }
  for (int distance = Team::in_warp / 2; distance > 0; distance /= 2)
    sensitivity += __shfl_xor_sync(whole_warp, sensitivity, distance);
  if (active) report(verdicts, k, taint == 0 ? inverse_verdict(sensitivity, zero_pivot) : Status::not_finite);
}

template <class T, int width, int threads = width>
void start(const Launch& launch, const Job& job) {
  using Of = Team<threads>;
  invert<T, Of, width>
      <<<Of::blocks(job.count), Of::most_threads, 0, launch.stream>>>(job.out, job.in, job.count, launch.verdicts);
}

}  // namespace

cudaError_t gauss_jordan(const Launch& launch, const Job& job) {
  with_scalar(job.scalar, [&, n = job.in.rows]<class T>(T) {
    if (n <= 4) return start<T, 4>(launch, job);
    if (n <= 8) return start<T, 8>(launch, job);
    if (n <= 12) return start<T, 12, 16>(launch, job);
    if (n <= 16) return start<T, 16>(launch, job);
    if (n <= 24) return start<T, 24, 32>(launch, job);
    start<T, 32>(launch, job);
  });
  return cudaGetLastError();
}

}  // namespace gusset::detail::batched::gpu
