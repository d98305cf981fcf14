// Operations on blocks of vectors. The grid's y is the column.
#include "matrix/cuda/device.cuh"

namespace gusset::detail::cuda {
namespace {

template <class Visit>
__global__ void for_entries_kernel(Index rows, Visit visit) {
  if (thread_index() < rows) visit(thread_index(), Index{blockIdx.y});
}

/// Calls visit(i, j) on the device for each entry of a rows x cols block.
template <class Visit>
cudaError_t for_entries(Index rows, Index cols, cudaStream_t stream, const Visit& visit) {
  for_entries_kernel<<<dim3(blocks_for(rows), static_cast<unsigned>(cols)), block_threads, 0, stream>>>(rows, visit);
  return cudaGetLastError();
}

/// Magnitudes order as their bits do.
__device__ void raise_to(double& shared, double magnitude) {
  for (int step = 16; step > 0; step /= 2) magnitude = fmax(magnitude, __shfl_xor_sync(whole_warp, magnitude, step));
  if (threadIdx.x % 32 == 0 && magnitude > shared)
    atomicMax(reinterpret_cast<long long*>(&shared), __double_as_longlong(magnitude));
}

__global__ void copy_kernel(unsigned* to, const unsigned* from, Index count) {
  if (const Index at = thread_index(); at < count) to[at] = from[at];
}

constexpr int residuals_per_thread = 4;

__global__ void residual_kernel(Block R, Block W, Block B, Block X, double target, ResidualSize* sizes) {
  const Index j = blockIdx.y;
  ResidualSize size;
  for (Index i = thread_index(); i < R.rows; i += Index{gridDim.x} * blockDim.x)
    size.merge(detail::residual(at(R, i, j), at(W, i, j), at(B, i, j), at(X, i, j), target));
  raise_to(sizes[j].residual, size.residual);
  raise_to(sizes[j].solution, size.solution);
  raise_to(sizes[j].componentwise, size.componentwise);
  raise_to(sizes[j].unsettled, size.unsettled);
}

/// One block of 32 warps a column.
__global__ void __launch_bounds__(1024) dot_kernel(Block X, Block Y, double* sums) {
  __shared__ double by_warp[32];
  const auto warp_sum = [](double sum) {
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(whole_warp, sum, step);
    return sum;
  };
  double sum = 0;
#pragma unroll 4
  for (Index i = threadIdx.x; i < X.rows; i += blockDim.x) sum += at(X, i, blockIdx.x) * at(Y, i, blockIdx.x);
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = warp_sum(by_warp[threadIdx.x % 32]);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <class T>
__global__ void losses_kernel(Block from, const double* scales, const int* exponents, double* losses) {
  const Index i = thread_index();
  const Index j = blockIdx.y;
  raise_to(losses[j], i < from.rows ? larger(0, rescaling_loss<T>(at(from, i, j), scales[i], exponents[j])) : 0);
}

}  // namespace

template <class T>
cudaError_t load_columns(MatrixView<T> B, const double* scales, Block to, int* exponents, cudaStream_t stream) {
  const cudaError_t status = for_entries(B.rows, B.cols, stream, [=] __device__(Index i, Index j) {
    const int exponent = scaled_exponent(at(B, i, j), scales[i]);
    if (exponent > exponents[j]) atomicMax(&exponents[j], exponent);
  });
  if (status != cudaSuccess) return status;
  return for_entries(B.rows, B.cols, stream, [=] __device__(Index i, Index j) {
    at(to, i, j) = rescaled(at(B, i, j), scales[i], -exponents[j]);
  });
}

template <class T>
cudaError_t measure_losses(Block from, const double* scales, const int* exponents, double* losses,
                           cudaStream_t stream) {
  const dim3 grid(blocks_for(from.rows), static_cast<unsigned>(from.cols));
  losses_kernel<T><<<grid, block_threads, 0, stream>>>(from, scales, exponents, losses);
  return cudaGetLastError();
}

template <class T>
cudaError_t store_columns(Block from, const double* scales, const int* exponents, MatrixView<T> X,
                          cudaStream_t stream) {
  return for_entries(X.rows, X.cols, stream, [=] __device__(Index i, Index j) {
    at(X, i, j) = static_cast<T>(rescaled(at(from, i, j), scales[i], exponents[j]));
  });
}

cudaError_t copy_words(void* to, const void* from, Index bytes, cudaStream_t stream) {
  copy_kernel<<<blocks_for(bytes / 4), block_threads, 0, stream>>>(static_cast<unsigned*>(to),
                                                                   static_cast<const unsigned*>(from), bytes / 4);
  return cudaGetLastError();
}

cudaError_t axpby(Block Y, Block X, const Coefficients& coefficients, cudaStream_t stream) {
  return for_entries(Y.rows, Y.cols, stream, [=] __device__(Index i, Index j) {
    const double* c = coefficients.many != nullptr ? coefficients.many : coefficients.few;
    at(Y, i, j) = detail::axpby(c[j], at(X, i, j), c[Y.cols + j], at(Y, i, j));
  });
}

cudaError_t residual(Block R, Block W, Block B, Block X, double target, ResidualSize* sizes, cudaStream_t stream) {
  const dim3 grid(blocks_for(R.rows, block_threads * residuals_per_thread), static_cast<unsigned>(R.cols));
  residual_kernel<<<grid, block_threads, 0, stream>>>(R, W, B, X, target, sizes);
  return cudaGetLastError();
}

cudaError_t drop_rounding(Block R, Block W, double target, const double* floors, cudaStream_t stream) {
  return for_entries(R.rows, R.cols, stream, [=] __device__(Index i, Index j) {
    at(R, i, j) = detail::drop_rounding(at(R, i, j), at(W, i, j), target, floors[j]);
  });
}

cudaError_t dot(Block X, Block Y, double* sums, cudaStream_t stream) {
  dot_kernel<<<static_cast<unsigned>(X.cols), 1024, 0, stream>>>(X, Y, sums);
  return cudaGetLastError();
}

cudaError_t absolute(Block X, float* sizes, cudaStream_t stream) {
  return for_entries(X.rows, X.cols, stream,
                     [=] __device__(Index i, Index j) { sizes[i + j * X.rows] = rough_size(at(X, i, j)); });
}

cudaError_t widen(const float* sizes, Block to, cudaStream_t stream) {
  return for_entries(to.rows, to.cols, stream,
                     [=] __device__(Index i, Index j) { at(to, i, j) = sizes[i + j * to.rows]; });
}

template <class F>
cudaError_t convert(Block X, const std::int32_t* order, int parts, MatrixView<F> Y, bool back, cudaStream_t stream) {
  return for_entries(X.rows, X.cols, stream, [=] __device__(Index i, Index j) {
    double& original = at(X, order == nullptr ? i : (parts == 1 ? order[i] : 2 * Index{order[i / 2]} + i % 2), j);
    if (back) {
      original = at(Y, i, j);
    } else {
      at(Y, i, j) = static_cast<F>(original);
    }
  });
}

template <class From, class To>
cudaError_t pick(const From* from, Index step, Index count, To* to, cudaStream_t stream) {
  return for_entries(count, 1, stream, [=] __device__(Index i, Index) { to[i] = from[i * step]; });
}

template <class R>
cudaError_t check_roots(const R* roots, Index step, Index count, int* info, cudaStream_t stream) {
  return for_entries(count, 1, stream, [=] __device__(Index i, Index) {
    if (!(roots[i * step] > 0) && atomicCAS(info, 0, int(i) + 1) != 0) atomicMin(info, int(i) + 1);
  });
}

template <class F>
cudaError_t swap_rows(MatrixView<F> A, const std::int64_t* pivots, int count, bool backwards, cudaStream_t stream) {
  return for_entries(A.cols, 1, stream, [=] __device__(Index j, Index) {
    for (int step = 0; step < count; ++step) {
      const int i = backwards ? count - 1 - step : step;
      const Index other = pivots[i] - 1;
      if (other <= i || other >= A.rows) continue;  // a panel full of NaN may leave any number
      const F held = at(A, i, j);
      at(A, i, j) = at(A, other, j);
      at(A, other, j) = held;
    }
  });
}

__global__ static void empty_kernel() {}

cudaError_t load_a_kernel() {
  cudaFuncAttributes found{};
  return cudaFuncGetAttributes(&found, reinterpret_cast<const void*>(empty_kernel));
}

template cudaError_t load_columns(MatrixView<float>, const double*, Block, int*, cudaStream_t);
template cudaError_t measure_losses<float>(Block, const double*, const int*, double*, cudaStream_t);
template cudaError_t store_columns(Block, const double*, const int*, MatrixView<float>, cudaStream_t);
template cudaError_t load_columns(MatrixView<double>, const double*, Block, int*, cudaStream_t);
template cudaError_t measure_losses<double>(Block, const double*, const int*, double*, cudaStream_t);
template cudaError_t store_columns(Block, const double*, const int*, MatrixView<double>, cudaStream_t);
template cudaError_t convert(Block, const std::int32_t*, int, MatrixView<float>, bool, cudaStream_t);
template cudaError_t convert(Block, const std::int32_t*, int, MatrixView<double>, bool, cudaStream_t);
template cudaError_t pick(const float*, Index, Index, double*, cudaStream_t);
template cudaError_t pick(const double*, Index, Index, double*, cudaStream_t);
template cudaError_t pick(const int*, Index, Index, std::int64_t*, cudaStream_t);
template cudaError_t check_roots(const float*, Index, Index, int*, cudaStream_t);
template cudaError_t check_roots(const double*, Index, Index, int*, cudaStream_t);
template cudaError_t swap_rows(MatrixView<float>, const std::int64_t*, int, bool, cudaStream_t);
template cudaError_t swap_rows(MatrixView<double>, const std::int64_t*, int, bool, cudaStream_t);
template cudaError_t swap_rows(MatrixView<double2>, const std::int64_t*, int, bool, cudaStream_t);

}  // namespace gusset::detail::cuda
