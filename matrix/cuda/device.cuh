// What the kernels share: launch shapes, and reading the entries.
#pragma once

#include <algorithm>
#include <utility>

#include "matrix/cuda/kernels.hpp"

namespace gusset::detail::cuda {

constexpr int block_threads = 256;
constexpr unsigned whole_warp = 0xffffffff;

inline unsigned blocks_for(Index count, Index per_block = block_threads) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

__device__ inline Index thread_index() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__device__ T* own_share(Spill spill) {
  return reinterpret_cast<T*>(spill.data + Index{blockIdx.x} * spill.each);
}

template <class T>
__device__ T& at(const MatrixView<T>& view, Index row, Index col) {
  return view.data[row + col * view.stride];
}

/// The first position in [begin, end) whose value is not below `wanted`.
template <class Position>
__device__ Position lower_bound(const std::int32_t* sorted, Position begin, Position end, Index wanted) {
  while (begin < end) {
    const Position middle = begin + (end - begin) / 2;
    if (sorted[middle] < wanted) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

template <class T>
__device__ T stored(const DeviceMatrix& A, Index position) {
  return static_cast<const T*>(A.values)[position];
}

/// Entry (i, j) of a full matrix.
template <class T>
__device__ T full_entry(const DeviceMatrix& A, Index i, Index j) {
  return stored<T>(A, A.lower && i < j ? j + i * A.stride : i + j * A.stride);
}

/// Entry (i, j) of what is to be factored: the scaled full matrix, padded with the identity.
template <class T>
__device__ double expanded_entry(const DeviceMatrix& A, Expansion how, Index i, Index j) {
  if (i >= A.n || j >= A.n) return i == j ? 1 : 0;
  double value = full_entry<T>(A, i, j);
  if (how.average) value += (full_entry<T>(A, j, i) - value) / 2;
  return value * A.row_scale[i] * A.column_scale[j] + (i == j ? how.shift : 0);
}

/// Entry (i, j) of a band matrix.
template <class T>
__device__ T band_entry(const DeviceMatrix& A, Index i, Index j) {
  const Index position = lower_bound(A.columns, A.offsets[i], A.offsets[i + 1], j);
  return position < A.offsets[i + 1] && A.columns[position] == j ? stored<T>(A, position) : T{0};
}

/// So many threads share a row of a band matrix.
constexpr int row_threads = 8;

/// Calls put(place of i, place of j, scaled value) for this thread's share of the nonzeros of a band matrix.
template <class T, class Put>
__device__ void for_scaled_entries(const DeviceMatrix& A, Expansion how, const std::int32_t* place, const Put& put) {
  const Index i = thread_index() / row_threads;
  if (i >= A.n) return;
  for (Index position = A.offsets[i] + threadIdx.x % row_threads; position < A.offsets[i + 1];
       position += row_threads) {
    const Index j = A.columns[position];
    if (how.symmetric && place[j] > place[i]) continue;
    double value = stored<T>(A, position);
    if (how.average) value += (band_entry<T>(A, j, i) - value) / 2;
    value = value * A.row_scale[i] * A.column_scale[j] + (i == j ? how.shift : 0);
    if (value != 0) put(place[i], place[j], value);
  }
}

/// The matrix with the scales that apply to its transpose, if that is wanted.
inline DeviceMatrix as_applied(DeviceMatrix A, bool transposed) {
  if (transposed) std::swap(A.row_scale, A.column_scale);
  return A;
}

/// Calls launch(float{}) or launch(double{}), as the entries or their parts are, and returns the status of its launch.
template <class Launch>
cudaError_t launch_for(const DeviceMatrix& A, const Launch& launch) {
  is_single(A.scalar) ? launch(float{}) : launch(double{});
  return cudaGetLastError();
}

}  // namespace gusset::detail::cuda
