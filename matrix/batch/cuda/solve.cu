// Two triangular solves. A thread keeps one row of a few right-hand sides, and streams its row of the factors past it.
#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

/// How one of the two triangles is read from the factors.
struct Triangle {
  bool transposed;
  bool conjugated;
  bool unit;
};

struct Solve {
  Array X;
  Array factors;
  Array pivots;  ///< empty for Cholesky
  Triangle lower;
  Triangle upper;
  bool exchanges_first;  ///< rows are exchanged before the solves, or else after them
  Index groups;          ///< of right-hand sides, for each matrix
};

template <class T>
__device__ T from_lane(T value, int lane, int lanes) {
  if constexpr (is_complex<T>) {
    return {from_lane(value.re, lane, lanes), from_lane(value.im, lane, lanes)};
  } else {
    return __shfl_sync(whole_warp, value, lane, lanes);
  }
}

/// A few columns at a time: the warp that has their diagonal finds the unknowns, and hands them to the other warps.
template <bool lower, class Team, class T, int sides>
__device__ void substitute(T (&x)[sides], const T* matrix, Index stride, Triangle triangle, T diagonal, int n,
                           bool active) {
  constexpr int width = Team::in_warp < 8 ? Team::in_warp : 8;
  __shared__ T found[2][Team::whole_block ? width : 1][sides];
  const int lane = Team::lane();
  const T scale = triangle.unit ? from_parts<T>(1) : reciprocal(conjugate(diagonal, triangle.conjugated));
  const T* const row = matrix + lane * (triangle.transposed ? stride : 1);
  const Index step = triangle.transposed ? 1 : stride;
  const int panels = (n + width - 1) / width;
  for (int turn = 0; turn < panels; ++turn) {
    const int left = (lower ? turn : panels - 1 - turn) * width;
    T a[width];
#pragma unroll
    for (int c = 0; c < width; ++c) {
      const int j = left + c;
      a[c] = active && (lower ? lane > j : lane < j && j < n) ? conjugate(row[j * step], triangle.conjugated) : T{};
    }
    const bool finds = !Team::whole_block || lane / 32 == left / 32;
    if (finds) {
#pragma unroll
      for (int t = 0; t < width; ++t) {
        const int c = lower ? t : width - 1 - t;
#pragma unroll
        for (int s = 0; s < sides; ++s)
          x[s] = less_product(x[s], a[c], from_lane(x[s] * scale, left + c, Team::in_warp));
      }
    }
    if constexpr (Team::whole_block) {
      if (lane >= left && lane < left + width) {
#pragma unroll
        for (int s = 0; s < sides; ++s) found[turn % 2][lane - left][s] = x[s] * scale;
      }
      Team::sync();
      if (!finds && (lower ? lane > left : lane < left)) {
#pragma unroll
        for (int c = 0; c < width; ++c) {
#pragma unroll
          for (int s = 0; s < sides; ++s) x[s] = less_product(x[s], a[c], found[turn % 2][c][s]);
        }
      }
    }
  }
#pragma unroll
  for (int s = 0; s < sides; ++s) x[s] = x[s] * scale;
  Team::sync();
}

template <class T, class Team, int sides>
__global__ __launch_bounds__(Team::most_threads) void solve_kernel(Solve job, Index count, Verdicts verdicts) {
  const Index task = Team::index();
  const Index unbounded = sides == 1 ? task : task / job.groups;
  const Index first = sides == 1 ? 0 : (task - unbounded * job.groups) * sides;
  const Index k = min(unbounded, count - 1);
  const int lane = Team::lane();
  const int n = int(job.X.rows);
  const bool active = unbounded < count && lane < n;
  const T* const matrix = job.factors.matrix<T>(k);
  const T diagonal = active ? matrix[lane * (job.factors.stride + 1)] : from_parts<T>(1);

  bool valid = true;
  const int moved = job.pivots.rows == 0 ? lane : origin<Team>(job.pivots.matrix<int>(k), n, valid);
  const Strided<T> X = entries_of<T>(job.X, k);
  T x[sides];
#pragma unroll
  for (int s = 0; s < sides; ++s)
    x[s] = active && first + s < job.X.cols ? X(job.exchanges_first ? moved : lane, first + s) : T{};

  substitute<true, Team>(x, matrix, job.factors.stride, job.lower, diagonal, n, active);
  substitute<false, Team>(x, matrix, job.factors.stride, job.upper, diagonal, n, active);
  if (!active) return;

  bool finite = true;
#pragma unroll
  for (int s = 0; s < sides; ++s) {
    if (first + s >= job.X.cols) break;
    finite &= is_finite(x[s]);
    X(job.exchanges_first ? lane : moved, first + s) = x[s];
  }
  if (!valid) report(verdicts, k, Status::bad_pivots);
  if (!finite || !is_finite(diagonal) || magnitude(diagonal) == 0)
    report(verdicts, k, solve_verdict(entries_of<T>(job.factors, k), n, lane, finite));
}

}  // namespace

cudaError_t solve(const Launch& launch, const Job& job) {
  constexpr int several = 4;
  const bool plain = job.op == Op::plain;
  const bool conjugated = job.op == Op::conjugate_transposed;
  Solve task{.X = job.out,
             .factors = job.in,
             .pivots = job.values,
             .lower = {!plain, conjugated, plain},
             .upper = {!plain, conjugated, !plain},
             .exchanges_first = plain,
             .groups = (job.out.cols + several - 1) / several};
  if (job.operation == Operation::cholesky_solve) {
    task.lower = {false, false, false};
    task.upper = {true, true, false};
  }
  return with_team(job.scalar, job.out.rows, [&]<class T, class Team>(T, Team) {
    const auto kernel = job.out.cols == 1 ? solve_kernel<T, Team, 1> : solve_kernel<T, Team, several>;
    kernel<<<Team::blocks(job.count * task.groups), Team::threads(job.out.rows), 0, launch.stream>>>(task, job.count,
                                                                                                     launch.verdicts);
  });
}

}  // namespace gusset::detail::batched::gpu
