// The inverse from P A = L U. A thread finds one row of it, by y U = e and then w L = y, so that X A - I is small, as
// after LAPACK's getri. It keeps one panel of the row in registers and the rest in X, and the factors pass through
// shared memory a square at a time. Column j of W is kept where the exchanges will take it.
#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

template <class T, class Team>
struct Row {
  static constexpr int width = Team::template panel<T>;

  /// Solves with U from the first panel on, or with L from the last.
  template <bool upper>
  __device__ void substitute() {
    const int panels = (n + width - 1) / width;
    for (int turn = 0; turn < panels; ++turn) {
      const int left = (upper ? turn : panels - 1 - turn) * width;
      T a[width];
#pragma unroll
      for (int c = 0; c < width; ++c) a[c] = upper ? from_parts<T>(Team::lane() == left + c) : entry(left + c);
      for (int earlier = 0; earlier < turn; ++earlier) {
        const int top = (upper ? earlier : panels - 1 - earlier) * width;
        const bool zeros = upper && top + width <= Team::lane() / 32 * 32;  // for the whole warp
        T known[width];
#pragma unroll
        for (int c = 0; c < width; ++c) known[c] = zeros ? T{} : entry(top + c);
        const T* const square = fetch(top, left);
        if (zeros) continue;
#pragma unroll
        for (int c = 0; c < width; c += 2) {
#pragma unroll
          for (int r = 0; r < width; ++r) {
            a[r] = less_product(a[r], known[c], square[c + r * width]);
            a[r] = less_product(a[r], known[c + 1], square[c + 1 + r * width]);
          }
        }
      }
      const T* const square = fetch(left, left);
#pragma unroll
      for (int step = 0; step < width; ++step) {
        const int r = upper ? step : width - 1 - step;
#pragma unroll
        for (int c = 0; c < width; ++c)
          if (upper ? c < r : c > r) a[r] = less_product(a[r], a[c], square[c + r * width]);
        if (upper) a[r] = a[r] * square[r + r * width];
      }
#pragma unroll
      for (int c = 0; c < width; ++c) {
        if (!active || left + c >= n) continue;
        row[columns[left + c] * stride] = a[c];
        finite &= is_finite(a[c]);
      }
    }
  }

  __device__ T entry(int j) const { return active && j < n ? row[columns[j] * stride] : T{}; }

  /// A square of the factors, with reciprocals on their diagonal and zeros past their edge.
  __device__ const T* fetch(int top, int left) {
    __shared__ Line<T, width * width> squares[2][Team::per_block];  // two, so that one barrier is enough
    T* const square = squares[++fetched % 2][Team::slot()].at;
#pragma unroll 4
    for (int at = Team::lane(); at < width * width; at += Team::size()) {
      const int i = top + at % width;
      const int j = left + at / width;
      square[at] = i < n && j < n ? (i == j ? scales[i] : factors(i, j)) : T{};
    }
    Team::sync();
    return square;
  }

  Strided<T> factors;
  const T* scales;
  const int* columns;
  T* row;
  Index stride;
  int n;
  bool active;
  bool finite = true;
  int fetched = 0;
};

template <class T, class Team>
__global__ __launch_bounds__(Team::most_threads) void invert(Array X, Array LU, Array pivots, Index count,
                                                             Verdicts verdicts) {
  __shared__ int columns[Team::most_threads];
  __shared__ T scales[Team::most_threads];
  const Index k = min(Team::index(), count - 1);
  const int lane = Team::lane();
  const int n = int(X.rows);
  const bool active = Team::index() < count && lane < n;
  const Strided<T> factors = entries_of<T>(LU, k);
  const T diagonal = lane < n ? factors(lane, lane) : from_parts<T>(1);

  bool valid = true;
  columns[threadIdx.x] = origin<Team>(pivots.matrix<int>(k), n, valid);
  scales[threadIdx.x] = reciprocal(diagonal);
  Team::sync();
  const int first = threadIdx.x - lane;
  Row<T, Team> row{factors, scales + first, columns + first, X.matrix<T>(k) + lane, X.stride, n, active};
  row.template substitute<true>();
  row.template substitute<false>();

  if (!active) return;
  if (!valid) report(verdicts, k, Status::bad_pivots);
  if (!row.finite || !is_finite(diagonal) || magnitude(diagonal) == 0)
    report(verdicts, k, solve_verdict(factors, n, lane, row.finite));
}

}  // namespace

cudaError_t lu_inverse(const Launch& launch, const Job& job) {
  return with_team(job.scalar, job.out.rows, [&]<class T, class Team>(T, Team) {
    invert<T, Team><<<Team::blocks(job.count), Team::threads(job.out.rows), 0, launch.stream>>>(
        job.out, job.in, job.values, job.count, launch.verdicts);
  });
}

}  // namespace gusset::detail::batched::gpu
