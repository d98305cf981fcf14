// Checks the entries on the device, and makes scaled copies of them.
#include "matrix/cuda/device.cuh"

namespace gusset::detail::cuda {
namespace {

/// Full matrices are walked in squares of this edge, so that reading a square's mirror image hits the cache.
constexpr int square = 32;
const dim3 square_threads(square, 8);

dim3 squares_for(Index rows, Index cols) { return {blocks_for(rows, square), blocks_for(cols, square)}; }

/// Calls visit(i, j, which of the four) for this thread's entries of its block's square.
template <class Visit>
__device__ void for_square(Index rows, Index cols, const Visit& visit) {
  const Index i = Index{blockIdx.x} * square + threadIdx.x;
#pragma unroll
  for (int step = 0; step < square; step += 8) {
    const Index j = Index{blockIdx.y} * square + threadIdx.y + step;
    if (i < rows && j < cols) visit(i, j, step / 8);
  }
}

// ---- Checks ----

__device__ void note(Position& first, Position place) {
  if (place < first) atomicMin(&first, place);  // the plain read spares nearly all of the atomics
}

template <class T>
__global__ void diagonal_kernel(DeviceMatrix A, double* diagonal) {
  const Index i = thread_index();
  if (i < A.n) diagonal[i] = A.offsets != nullptr ? band_entry<T>(A, i, i) : full_entry<T>(A, i, i);
}

template <class T>
__device__ void examine(Index n, Index i, Index j, T a_ij, T a_ji, const double* diagonal, Defects* found) {
  const Position place = i + j * n;
  if (!isfinite(a_ij)) note(found->not_finite, place);
  if (a_ij == a_ji || found->asymmetric < place) return;
  note(nearly_equal(a_ij, a_ji, T(diagonal[i]), T(diagonal[j])) ? found->inexact : found->asymmetric, place);
}

/// A block takes a square of the lower triangle, and its mirror image.
template <class T>
__global__ void check_full_kernel(DeviceMatrix A, const double* diagonal, Defects* found) {
  if (blockIdx.x < blockIdx.y) return;
  __shared__ T images[square][square + 1];
  T entries[square / 8], above[square / 8];
  const Index row = Index{blockIdx.y} * square + threadIdx.x, left = Index{blockIdx.x} * square + threadIdx.y;
  for_square(A.n, A.n, [&](Index i, Index j, int slot) { entries[slot] = full_entry<T>(A, i, j); });
#pragma unroll
  for (int k = 0; k < square / 8; ++k)
    above[k] = row < A.n && left + 8 * k < A.n ? full_entry<T>(A, row, left + 8 * k) : 0;
#pragma unroll
  for (int k = 0; k < square / 8; ++k) {
    if (!isfinite(above[k])) note(found->not_finite, row + (left + 8 * k) * A.n);
    images[threadIdx.y + 8 * k][threadIdx.x] = above[k];
  }
  __syncthreads();
  for_square(A.n, A.n, [&](Index i, Index j, int slot) {
    examine(A.n, i, j, entries[slot], i > j ? images[i % square][j % square] : entries[slot], diagonal, found);
  });
}

/// Each block takes columns in turn, until nonzeros have been found on both sides.
template <class T>
__global__ void triangles_kernel(DeviceMatrix A, int* found) {
  const volatile int* seen = found;
  const int parts = parts_of(A.scalar);
  for (Index j = blockIdx.x; j < A.n; j += gridDim.x) {
    const bool known[] = {seen[0] != 0, seen[1] != 0};
    for (int side = 0; side < 2; ++side) {
      const Index end = known[side] ? 0 : side == 0 ? A.n : j;
      for (Index i = (side == 0 ? j + 1 : 0) * parts + threadIdx.x; i < end * parts; i += blockDim.x) {
        if (stored<T>(A, i + j * A.stride * parts) == 0) continue;
        atomicOr(found + side, 1);
        break;
      }
    }
    if (known[0] && known[1]) return;
  }
}

constexpr int finite_loads = 8;

/// The grid's x is the column.
template <class T>
__global__ void not_finite_kernel(MatrixView<const T> B, bool lower, Position* first) {
  const Index j = blockIdx.x;
  const auto row = [&](int k) {
    return (Index{blockIdx.y} * finite_loads + k) * block_threads + threadIdx.x + (lower ? j / 32 * 32 : 0);
  };
  T entries[finite_loads];
#pragma unroll
  for (int k = 0; k < finite_loads; ++k) entries[k] = row(k) < B.rows && !(lower && row(k) < j) ? at(B, row(k), j) : 0;
#pragma unroll
  for (int k = 0; k < finite_loads; ++k)
    if (!isfinite(entries[k])) note(*first, row(k) + j * B.rows);
}

template <class T>
void launch_not_finite(MatrixView<const T> B, bool lower, Position* first, cudaStream_t stream) {
  const dim3 grid(unsigned(B.cols), blocks_for(B.rows, finite_loads * block_threads));
  not_finite_kernel<<<grid, block_threads, 0, stream>>>(B, lower, first);
}

template <class T>
__global__ void check_band_kernel(DeviceMatrix A, bool symmetry, const double* diagonal, Defects* found) {
  const Index i = thread_index() / row_threads;
  if (i >= A.n) return;
  for (Index position = A.offsets[i] + threadIdx.x % row_threads; position < A.offsets[i + 1];
       position += row_threads) {
    const Index j = A.columns[position];
    const T entry = stored<T>(A, position);
    examine(A.n, i, j, entry, symmetry && i > j ? band_entry<T>(A, j, i) : entry, diagonal, found);
  }
}

// ---- Scaled copies ----

template <class T>
__global__ void panel_kernel(DeviceMatrix A, bool transposed, Index left, Block panel, float* sizes) {
  for_square(A.n, panel.cols, [&](Index i, Index k, int) {
    const Index j = left + k;
    const double entry =
        (transposed ? full_entry<T>(A, j, i) : full_entry<T>(A, i, j)) * A.row_scale[i] * A.column_scale[j];
    at(panel, i, k) = entry;
    sizes[i + k * A.n] = rough_size(entry);
  });
}

template <class T, class F>
__global__ void expand_full_kernel(DeviceMatrix A, Expansion how, bool transposed, MatrixView<F> to) {
  if (how.symmetric && blockIdx.x < blockIdx.y) return;
  __shared__ F entries[square][square + 1];
  for_square(to.rows, to.cols,
             [&](Index i, Index j, int) { entries[j % square][i % square] = F(expanded_entry<T>(A, how, i, j)); });
  __syncthreads();
  const Index top = Index{transposed ? blockIdx.y : blockIdx.x} * square;
  const Index left = Index{transposed ? blockIdx.x : blockIdx.y} * square;
  const int i = threadIdx.x;
  for (int j = threadIdx.y; j < square; j += blockDim.y)
    if (top + i < to.rows && left + j < to.cols) at(to, top + i, left + j) = transposed ? entries[i][j] : entries[j][i];
}

template <class T, class F>
__global__ void expand_band_kernel(DeviceMatrix A, Expansion how, const std::int32_t* place, MatrixView<F> to) {
  for_scaled_entries<T>(A, how, place, [&](int i, int j, double value) { at(to, i, j) = static_cast<F>(value); });
}

}  // namespace

cudaError_t find_triangles(const DeviceMatrix& full, int* lower_and_upper, cudaStream_t stream) {
  return launch_for(full, [&](auto scalar) {
    triangles_kernel<decltype(scalar)><<<256, block_threads, 0, stream>>>(full, lower_and_upper);
  });
}

cudaError_t copy_diagonal(const DeviceMatrix& A, double* diagonal, cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    diagonal_kernel<decltype(scalar)><<<blocks_for(A.n), block_threads, 0, stream>>>(A, diagonal);
  });
}

cudaError_t check_entries(const DeviceMatrix& A, bool symmetry, const double* diagonal, Defects* found,
                          cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    using T = decltype(scalar);

    if (A.offsets != nullptr) {
      check_band_kernel<T><<<blocks_for(A.n * row_threads), block_threads, 0, stream>>>(A, symmetry, diagonal, found);
    } else if (symmetry) {
      check_full_kernel<T><<<squares_for(A.n, A.n), square_threads, 0, stream>>>(A, diagonal, found);
    } else {
      launch_not_finite<T>({static_cast<const T*>(A.values), A.n, A.n, A.stride}, A.lower, &found->not_finite, stream);
    }
  });
}

template <class T>
cudaError_t find_not_finite(MatrixView<T> B, Position* place, cudaStream_t stream) {
  launch_not_finite<T>(B, false, place, stream);
  return cudaGetLastError();
}

cudaError_t scaled_panel(const DeviceMatrix& A, bool transposed, Index left, Block panel, float* sizes,
                         cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    panel_kernel<decltype(scalar)><<<squares_for(A.n, panel.cols), square_threads, 0, stream>>>(
        as_applied(A, transposed), transposed, left, panel, sizes);
  });
}

template <class F>
cudaError_t expand_full(const DeviceMatrix& A, Expansion how, bool transposed, MatrixView<F> to, cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    expand_full_kernel<decltype(scalar)>
        <<<squares_for(to.rows, to.cols), square_threads, 0, stream>>>(A, how, transposed, to);
  });
}

template <class F>
cudaError_t expand_band(const DeviceMatrix& A, Expansion how, const std::int32_t* place, MatrixView<F> to,
                        cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    expand_band_kernel<decltype(scalar)>
        <<<blocks_for(A.n * row_threads), block_threads, 0, stream>>>(A, how, place, to);
  });
}

template cudaError_t find_not_finite(MatrixView<float>, Position*, cudaStream_t);
template cudaError_t find_not_finite(MatrixView<double>, Position*, cudaStream_t);
template cudaError_t expand_full(const DeviceMatrix&, Expansion, bool, MatrixView<float>, cudaStream_t);
template cudaError_t expand_full(const DeviceMatrix&, Expansion, bool, MatrixView<double>, cudaStream_t);
template cudaError_t expand_band(const DeviceMatrix&, Expansion, const std::int32_t*, MatrixView<float>, cudaStream_t);
template cudaError_t expand_band(const DeviceMatrix&, Expansion, const std::int32_t*, MatrixView<double>, cudaStream_t);

}  // namespace gusset::detail::cuda
