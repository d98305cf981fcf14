// Householder QR, and the forming of Q, in shared memory with a thread for each column. LQ is QR of the conjugate
// transpose, taken on the way in and out.
#include "matrix/batch/cuda/reflector.cuh"
#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

/// A job's shapes, as those of a QR.
struct Plan {
  explicit Plan(const Job& job)
      : adjoint(job.op != Op::plain),
        m(int(adjoint ? job.out.cols : job.out.rows)),
        n(int(adjoint ? job.out.rows : job.out.cols)),
        reflectors(int(job.values.rows)),
        stride(m | 1),
        entries(Index{stride} * (job.operation == Operation::qr ? n : n + reflectors) + 2 * reflectors) {}

  /// A block is one warp, with as many teams as fit, or one team of several warps.
  int teams() const { return n <= 4 ? 8 : (n <= 8 ? 4 : (n <= 16 ? 2 : 1)); }

  bool adjoint;
  int m;
  int n;  ///< columns of the result
  int reflectors;
  int stride;     ///< in shared memory
  Index entries;  ///< of shared memory, for each matrix
};

/// Calls visit(entry in shared memory, entry in global memory), in the order of the global ones.
template <class Team, class T, class Visit>
__device__ void for_entries(T* shared, const Plan& plan, int cols, T* global, Index stride, const Visit& visit) {
  for (int j = 0; j < (plan.adjoint ? plan.m : cols); ++j)
    for (int i = Team::lane(); i < (plan.adjoint ? cols : plan.m); i += Team::size())
      visit(shared[plan.adjoint ? j + i * plan.stride : i + j * plan.stride], global[i + j * stride]);
}

template <class Team, class T>
__device__ void load(T* shared, const Plan& plan, int cols, const Array& from, Index k) {
  for_entries<Team>(shared, plan, cols, from.matrix<T>(k), from.stride,
                    [&](T& near, T& far) { near = conjugate(far, plan.adjoint); });
}

template <class Team, class T>
__device__ void store(const Array& to, Index k, T* shared, const Plan& plan, const Verdicts& verdicts) {
  bool finite = true;
  for_entries<Team>(shared, plan, plan.n, to.matrix<T>(k), to.stride, [&](T& near, T& far) {
    finite &= is_finite(near);
    far = conjugate(near, plan.adjoint);
  });
  if (!finite) report(verdicts, k, Status::not_finite);
}

/// The sum of conj(v_i) x_i over [first, end).
template <class T>
__device__ T dot(const T* v, const T* x, int first, int end) {
  T negated{};
#pragma unroll 4
  for (int i = first; i < end; ++i) negated = less_product(negated, conjugate(v[i]), x[i]);
  return -negated;
}

template <class T>
__device__ void subtract_multiple(T* __restrict__ x, const T* __restrict__ v, T factor, int first, int end) {
#pragma unroll 4
  for (int i = first; i < end; ++i) x[i] = less_product(x[i], factor, v[i]);
}

template <class T, class Team>
__global__ __launch_bounds__(Team::most_threads) void factor(Array A, Array taus, Plan plan, Index count,
                                                             Verdicts verdicts) {
  using R = Real<T>;
  extern __shared__ __align__(16) char memory[];
  T* const matrix = reinterpret_cast<T*>(memory) + Team::slot() * plan.entries;
  T* const tau = matrix + plan.stride * plan.n;
  T* const scale = tau + plan.reflectors;
  const Index k = Team::index();
  const int lane = Team::lane();
  const bool active = k < count && lane < plan.n;
  T* const x = matrix + lane * plan.stride;
  if (k < count) load<Team>(matrix, plan, plan.n, A, k);
  Team::sync();

  R unit = 1;
  if (active) {
    R largest = 0;
    for (int i = 0; i < plan.m; ++i) largest = fmax(largest, magnitude(x[i]));
    unit = unit_for(largest);
    for (int i = 0; i < plan.m; ++i) x[i] = x[i] * (1 / unit);
  }
  for (int j = 0; j < plan.reflectors; ++j) {
    Team::sync();
    const T* const tail = matrix + j * plan.stride;
    const T product = active && lane >= j ? dot(tail, x, j + 1, plan.m) : T{};
    if (active && lane == j) make_reflector(x[j], real_part(product), tau[j], scale[j]);
    Team::sync();
    if (!active || lane <= j) continue;
    const T w = conjugate(tau[j]) * (x[j] + conjugate(scale[j]) * product);
    x[j] = x[j] - w;
    subtract_multiple(x, tail, w * scale[j], j + 1, plan.m);
  }
  Team::sync();
  if (active) {
    for (int i = 0; i < plan.m; ++i) x[i] = i <= lane ? x[i] * unit : x[i] * scale[lane];
    if (lane < plan.reflectors) taus.matrix<T>(k)[lane] = tau[lane];
    if (lane < plan.reflectors && !is_finite(tau[lane])) report(verdicts, k, Status::not_finite);
  }
  Team::sync();
  if (k < count) store<Team>(A, k, matrix, plan, verdicts);
}

/// Column c of Q is H_0 ... H_c e_c: the later reflectors leave e_c alone.
template <class T, class Team>
__global__ __launch_bounds__(Team::most_threads) void form(Array Q, Array factors, Array taus, Plan plan, Index count,
                                                           Verdicts verdicts) {
  extern __shared__ __align__(16) char memory[];
  T* const result = reinterpret_cast<T*>(memory) + Team::slot() * plan.entries;
  T* const tails = result + plan.stride * plan.n;
  const Index k = Team::index();
  const int lane = Team::lane();
  if (k < count) load<Team>(tails, plan, plan.reflectors, factors, k);
  Team::sync();
  if (k < count && lane < plan.n) {
    T* const x = result + lane * plan.stride;
    for (int i = 0; i < plan.m; ++i) x[i] = from_parts<T>(i == lane ? 1 : 0);
    for (int j = plan.reflectors - 1; j >= 0; --j) {
      if (j > lane) continue;
      const T* const tail = tails + j * plan.stride;
      const T w = taus.matrix<T>(k)[j] * (x[j] + dot(tail, x, j + 1, plan.m));
      x[j] = x[j] - w;
      subtract_multiple(x, tail, w, j + 1, plan.m);
    }
  }
  Team::sync();
  if (k < count) store<Team>(Q, k, result, plan, verdicts);
}

}  // namespace

bool reflectors_fit(const Job& job, Index shared_bytes) {
  const Plan plan(job);
  return plan.n <= most_own_rows && plan.teams() * plan.entries * job.out.item_bytes <= shared_bytes;
}

cudaError_t reflect(const Launch& launch, const Job& job) {
  const Plan plan(job);
  const Index bytes = plan.teams() * plan.entries * job.out.item_bytes;
  const auto blocks = unsigned((job.count + plan.teams() - 1) / plan.teams());
  const unsigned threads = Team<0>::threads(plan.n);
  return with_team(job.scalar, plan.n, [&]<class T, class Team>(T, Team) {
    if (job.operation == Operation::qr) {
      allow_shared_bytes(factor<T, Team>, bytes, launch.shared_bytes);
      factor<T, Team><<<blocks, threads, bytes, launch.stream>>>(job.out, job.values, plan, job.count, launch.verdicts);
    } else {
      allow_shared_bytes(form<T, Team>, bytes, launch.shared_bytes);
      form<T, Team>
          <<<blocks, threads, bytes, launch.stream>>>(job.out, job.in, job.values, plan, job.count, launch.verdicts);
    }
  });
}

}  // namespace gusset::detail::batched::gpu
