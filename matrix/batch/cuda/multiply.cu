// Products of small matrices, and of one small matrix with a very wide one, which is cut into strips. Both operands
// pass through shared memory, and each thread sums a patch of the result in registers.
#include <cuda_pipeline.h>

#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {
namespace {

constexpr int patch_cols = 4;
constexpr int most_threads = 256;

/// A block has x * y threads for each of z strips.
struct Plan {
  explicit Plan(const Job& job)
      : m(int(job.out.rows)),
        depth(int(job.extra.rows)),
        patch_rows(m <= 4 ? 1 : (m <= 16 ? 2 : 4)),
        a_stride(job.op == Op::plain ? m : m | 1),
        x_stride(depth | 1),
        one_a(job.in.step == 0) {
    constexpr Index comfortable_bytes = 32 << 10;  // leaves room for several blocks on a multiprocessor
    const Index item = job.out.item_bytes;
    const Index x = (m + patch_rows - 1) / patch_rows;
    const Index widest = std::max<Index>(8, comfortable_bytes / (x_stride * item * patch_cols));
    const Index y =
        std::max<Index>(1, std::min({(job.out.cols + patch_cols - 1) / patch_cols, most_threads / x, widest}));
    strip = int(std::min(job.out.cols, y * patch_cols));
    strips = (job.out.cols + strip - 1) / strip;
    const Index a_bytes = Index{a_stride} * depth * item;
    const Index each = Index{x_stride} * strip * item + (one_a ? 0 : a_bytes);
    const Index z = std::clamp<Index>(std::min(most_threads / (x * y), comfortable_bytes / each), 1, 64);
    threads = dim3(x, y, z);
    bytes = z * each + (one_a ? a_bytes : 0);
  }

  int m;
  int depth;
  int patch_rows;
  int a_stride;  ///< in shared memory; odd where a warp crosses columns
  int x_stride;
  bool one_a;
  int strip;     ///< its columns
  Index strips;  ///< of each matrix
  dim3 threads;
  Index bytes;
};

/// Starts copying a rows x cols matrix. Of `threads` threads, consecutive ones take consecutive entries.
template <class T>
__device__ void fetch(T* to, int row_step, int column_step, const T* from, Index stride, int rows, int cols, int thread,
                      int threads) {
  const int down = threads % rows;
  const int across = threads / rows;
  for (int i = thread % rows, j = thread / rows; j < cols;) {
    __pipeline_memcpy_async(to + i * row_step + j * column_step, from + i + j * stride, sizeof(T));
    i += down;
    j += across + (i >= rows);
    if (i >= rows) i -= rows;
  }
}

template <class T, int patch_rows>
__global__ __launch_bounds__(most_threads) void product(Array Y, Array A, Array X, Plan plan, Index count, Op op,
                                                        T alpha, T beta) {
  extern __shared__ __align__(16) char memory[];
  const int a_entries = plan.a_stride * plan.depth;
  T* const a = reinterpret_cast<T*>(memory) + (plan.one_a ? 0 : threadIdx.z * a_entries);
  T* const x = reinterpret_cast<T*>(memory) + (plan.one_a ? 1 : blockDim.z) * a_entries +
               threadIdx.z * plan.x_stride * plan.strip;

  const Index task = Index{blockIdx.x} * blockDim.z + threadIdx.z;
  const Index k = plan.strips == 1 ? task : (count == 1 ? task >= plan.strips : task / plan.strips);
  const Index left = (task - k * plan.strips) * plan.strip;
  const int cols = int(min(Index{plan.strip}, Y.cols - left));
  const int team = blockDim.x * blockDim.y;
  const int thread = threadIdx.x + threadIdx.y * blockDim.x;
  const bool plain = op == Op::plain;
  if (plan.one_a || k < count) {
    fetch(a, plain ? 1 : plan.a_stride, plain ? plan.a_stride : 1, A.matrix<T>(k), A.stride, int(A.rows), int(A.cols),
          plan.one_a ? thread + threadIdx.z * team : thread, plan.one_a ? team * blockDim.z : team);
  }
  if (k < count) fetch(x, 1, plan.x_stride, X.matrix<T>(k) + left * X.stride, X.stride, plan.depth, cols, thread, team);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (k >= count) return;

  // A patch's rows and columns are spread out, so that neighbouring threads read and write neighbouring entries.
  const T* rows[patch_rows];
  const T* columns[patch_cols];
#pragma unroll
  for (int r = 0; r < patch_rows; ++r) rows[r] = a + min(int(threadIdx.x + r * blockDim.x), plan.m - 1);
#pragma unroll
  for (int c = 0; c < patch_cols; ++c)
    columns[c] = x + min(int(threadIdx.y + c * blockDim.y), cols - 1) * plan.x_stride;
  T sums[patch_rows][patch_cols] = {};  // negated
#pragma unroll 4
  for (int d = 0; d < plan.depth; ++d) {
#pragma unroll
    for (int r = 0; r < patch_rows; ++r) {
      const T entry = conjugate(rows[r][d * plan.a_stride], op == Op::conjugate_transposed);
#pragma unroll
      for (int c = 0; c < patch_cols; ++c) sums[r][c] = less_product(sums[r][c], entry, columns[c][d]);
    }
  }

  T* const y = Y.matrix<T>(k) + left * Y.stride;
#pragma unroll
  for (int c = 0; c < patch_cols; ++c) {
#pragma unroll
    for (int r = 0; r < patch_rows; ++r) {
      const int i = threadIdx.x + r * blockDim.x;
      const int j = threadIdx.y + c * blockDim.y;
      if (i >= plan.m || j >= cols) continue;
      T& entry = y[i + j * Y.stride];
      entry = less_product(Y.read ? beta * entry : T{}, alpha, sums[r][c]);
    }
  }
}

}  // namespace

bool multiply_fits(const Job& job, Index shared_bytes) {
  return std::max(job.out.rows, job.extra.rows) <= most_own_rows && Plan(job).bytes <= shared_bytes;
}

cudaError_t multiply(const Launch& launch, const Job& job) {
  const Plan plan(job);
  with_scalar(job.scalar, [&]<class T>(T) {
    const auto number = [](std::complex<double> value) { return from_parts<T>(value.real(), value.imag()); };
    const auto kernel = plan.patch_rows == 1 ? product<T, 1> : (plan.patch_rows == 2 ? product<T, 2> : product<T, 4>);
    allow_shared_bytes(kernel, plan.bytes, launch.shared_bytes);
    const auto blocks = unsigned((job.count * plan.strips + plan.threads.z - 1) / plan.threads.z);
    kernel<<<blocks, plan.threads, plan.bytes, launch.stream>>>(job.out, job.in, job.extra, plan, job.count, job.op,
                                                                number(job.alpha), number(job.beta));
  });
  return cudaGetLastError();
}

}  // namespace gusset::detail::batched::gpu
