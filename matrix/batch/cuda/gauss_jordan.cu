// The inverse by Gauss-Jordan elimination with partial pivoting, with a whole row in each thread's registers.
//
// Each step shifts the row by one place: the eliminated column of A leaves at the front, and a column of the inverse
// enters at the back. Registers are then indexed by constants although the loop over the steps is not unrolled. Rows
// are never exchanged, and each is divided by its pivot only at the end.
#include "matrix/batch/cuda/crew.cuh"

namespace gusset::detail::batched::gpu {
namespace {

/// Elimination leaves no factors to judge, so this repeats it with the same pivots, and keeps them in LU. That may be
/// A.
template <class T>
__device__ __noinline__ Status judge_by_lu(Crew crew, Strided<T> LU, Strided<T> A, int n, int own_step) {
  const int i = crew.lane;
  GUSSET_ROLLED
  for (int c = 0; c < n; ++c) {
    const T entry = i < n ? A(i, c) : T{};
    crew.sync();
    if (i < n) LU(own_step, c) = entry;
  }
  GUSSET_ROLLED
  for (int j = 0; j < n; ++j) {
    crew.sync();
    if (i <= j || i >= n) continue;
    const T multiplier = LU(i, j) = LU(i, j) * reciprocal(LU(j, j));
    GUSSET_ROLLED
    for (int c = j + 1; c < n; ++c) LU(i, c) = less_product(LU(i, c), multiplier, LU(j, c));
  }
  const Status status = judge_lu(crew, LU, n, work_of<T>(crew));
  crew.sync();
  return status;
}

/// With the second look, one kernel would take two registers too many for three blocks to run at once.
template <class T, int width>
constexpr int least_blocks = sizeof(T) == 16 && width == 24 ? 3 : 0;

template <class T, class Team, int width>
__global__ __launch_bounds__(Team::most_threads, least_blocks<T, width>) void invert(Array X, Array A, Index count,
                                                                                     Verdicts verdicts) {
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
  for (int c = 0; c < width; ++c) a[c] = active && c < n ? row[c * narrow_stride(A)] : T{};
  R taint = 0;  // stays zero unless an entry is NaN or Inf
#pragma unroll
  for (int c = 0; c < width; ++c) {
    taint += magnitude(a[c]) * 0;
    if (active) sizes[slot][lane][c] = magnitude(a[c]);
  }

  int own_step = -1;  // the step that took this row as its pivot, and so the row of the inverse that it becomes
  T own_scale{};
  R least = R(HUGE_VAL);  // of the pivots
  unsigned largest = 0;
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
    least = fmin(least, magnitude(line[0]));
    largest = max(largest, size_bits(line[0]));
    if (lane == chosen) own_scale = scale;
#pragma unroll
    for (int c = 1; c < width; ++c) a[c - 1] = less_product(a[c], multiplier, line[c]);
    a[width - 1] = lane == chosen ? from_parts<T>(1) : -multiplier;
  }

  R sensitivity = 0;
  T* const inverse = X.matrix<T>(min(k, count - 1));
  const auto store = [&](int step, T unscaled) {
    const int column = pivot_rows[slot][step];
    const T entry = unscaled * own_scale;
    (inverse + own_step)[unsigned(column) * narrow_stride(X)] = entry;
    sensitivity += magnitude(entry) * sizes[slot][column][own_step];
  };
  if (k < count && least > 0 && least <= doubtful_ratio<R> * size_from<R>(largest)) {
    // X lends its room to the factors. Meanwhile the row waits in local memory, and leaves the registers free.
    T kept[width];
#pragma unroll
    for (int c = 0; c < width; ++c) kept[c] = a[c];
    const Status status = judge_by_lu(Crew(Team::size()), entries_of<T>(X, k), entries_of<T>(A, k), n, own_step);
    if (status == Status::singular) report(verdicts, k, status);
    GUSSET_ROLLED
    for (int step = 0; active && step < n; ++step) store(step, kept[width - n + step]);
  } else if (active) {
#pragma unroll
    for (int c = 0; c < width; ++c)
      if (c >= width - n) store(c - (width - n), a[c]);
  }
  for (int distance = Team::in_warp / 2; distance > 0; distance /= 2)
    sensitivity += __shfl_xor_sync(whole_warp, sensitivity, distance);
  if (active) report(verdicts, k, taint == 0 ? inverse_verdict(sensitivity, least == 0) : Status::not_finite);
}

template <class T, int width, int threads = width>
void start(const Launch& launch, const Job& job) {
  using Of = Team<threads>;
  invert<T, Of, width><<<Of::blocks(job.count), Of::most_threads, work_bytes<T>(Of::most_threads), launch.stream>>>(
      job.out, job.in, job.count, launch.verdicts);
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
