// Brings floats into the split form that tensor cores multiply, and a diagonal block into tiles and back.
#include <cuda_fp16.h>

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/tile_layout.cuh"

namespace gusset::detail::cuda {
namespace {

/// Splits entry(i, j) for four rows from i on. What overflows becomes infinite, and fails a later pivot.
template <class Entry>
__device__ void split_four(const SplitView& to, Index i, Index j, const Entry& entry) {
  struct alignas(8) Four {
    __half values[4];
  } high, low;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const float value = entry(i + k, j) * to.scale;
    high.values[k] = __float2half(value);
    low.values[k] = __float2half(value - __half2float(high.values[k]));
  }
  for (int term = 0; term < to.terms; ++term)
    *reinterpret_cast<Four*>(to.data + i + j * to.stride + term * to.step) = term == to.low_term ? low : high;
}

template <class Entry>
__global__ void split_kernel(unsigned fours, Index cols, SplitView to, Entry entry) {
  const auto index = unsigned(thread_index());
  if (index / fours < cols) split_four(to, 4 * (index % fours), index / fours, entry);
}

template <class Entry>
cudaError_t split_entries(Index rows, Index cols, SplitView to, cudaStream_t stream, const Entry& entry) {
  split_kernel<<<blocks_for(rows / 4 * cols), block_threads, 0, stream>>>(unsigned(rows / 4), cols, to, entry);
  return cudaGetLastError();
}

/// Entry (i, j) of the Schur complement, counted from its corner, for i >= j.
template <class T, class F>
struct SchurEntry {
  Schur<F> S;
  Index top;

  __device__ F operator()(Index i, Index j) const {
    i += S.left + top;
    j += S.left;
    return F(expanded_entry<T>(S.A, S.how, i, j) + (S.left > 0 ? at(S.updates, i, j) : 0));
  }
};

/// A thread takes one row of one 8 x 8 block of a tile. Rows are counted through both triangles.
struct TileRow {
  __device__ explicit TileRow(const TileMap& map) {
    const int row = threadIdx.x % tile_size,
              column = 8 * (blockIdx.y * (block_threads / tile_size) + threadIdx.x / tile_size);
    position = Index{blockIdx.x} * tile_entries + tile_position(row, column);
    i = map.row_of[blockIdx.x] * tile_size + row;
    left = map.column_of[blockIdx.x] * tile_size + column;
  }

  Index position;
  int i;
  int left;
};

template <class F>
struct alignas(16) Eight {
  F entries[8];
};

template <class T, class F>
__global__ void pack_kernel(SchurEntry<T, F> entry, TileMap map, int height, F* tiles) {
  const TileRow row(map);
  const Index rows = min(Index{height}, entry.S.updates.rows - entry.S.left);
  Eight<F> eight;
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    const int i = row.i, j = row.left + k;
    eight.entries[k] = i < rows && j < entry.S.width ? entry(max(i, j), min(i, j)) : F(i % height == j);
  }
  *reinterpret_cast<Eight<F>*>(tiles + row.position) = eight;
}

/// Row i of the inverse of a lower triangular 8 x 8 block, which lies by rows.
template <class F>
__device__ Eight<F> inverse_row(const F* block, int i) {
  double x[8];
  Eight<F> result;
#pragma unroll
  for (int j = 7; j >= 0; --j) {
    double sum = j == i ? 1 : 0;
#pragma unroll
    for (int k = j + 1; k < 8; ++k) sum -= x[k] * block[8 * k + j];
    result.entries[j] = F(x[j] = sum / block[9 * j]);
  }
  return result;
}

template <class F>
__global__ void unpack_kernel(TileMap map, int height, const F* tiles, MatrixView<F> L, SplitView inverse) {
  const TileRow row(map);
  const F* entries = tiles + row.position;
  if (row.i >= height && row.i % 4 == 0)
    for (int k = 0; k < 8; ++k)
      split_four(inverse, row.i - height, row.left + k, [&](Index i, Index) { return entries[8 * (i % 4) + k]; });
  if (row.i >= L.rows || row.left > row.i) return;
  const Eight<F> eight = row.i / 8 == row.left / 8 ? inverse_row(entries - row.i % 8 * 8, row.i % 8)
                                                   : *reinterpret_cast<const Eight<F>*>(entries);
#pragma unroll
  for (int k = 0; k < 8; ++k)
    if (row.left + k <= row.i) at(L, row.i, row.left + k) = eight.entries[k];
}

dim3 grid_for(const TileMap& map) { return {unsigned(map.tiles), tile_entries / 8 / block_threads}; }

}  // namespace

cudaError_t split(MatrixView<float> from, SplitView to, cudaStream_t stream) {
  return split_entries(from.rows, from.cols, to, stream, [=] __device__(Index i, Index j) { return at(from, i, j); });
}

template <class F>
cudaError_t split_left(MatrixView<F> from, SplitView to, cudaStream_t stream) {
  const MatrixView<float> parts = as_real(from);
  if (!ComplexScalar<F>) return split(parts, to, stream);
  return split_entries(parts.rows, 2 * parts.cols, to, stream, [=] __device__(Index i, Index j) {
    const float part = at(parts, i ^ (j & 1), j / 2);
    return (j & ~i & 1) != 0 ? -part : part;
  });
}

template <class F>
cudaError_t split_transposed(MatrixView<F> from, SplitView to, cudaStream_t stream) {
  const MatrixView<float> parts = as_real(from);
  if (!ComplexScalar<F>) return split(parts, to, stream);
  return split_entries(from.rows, 2 * from.cols, to, stream,
                       [=] __device__(Index i, Index j) { return at(parts, 2 * i + (j & 1), j / 2); });
}

cudaError_t split_below(const Schur<float>& S, SplitView to, cudaStream_t stream) {
  const Index rows = S.updates.rows - S.left - S.width;
  return is_single(S.A.scalar) ? split_entries(rows, S.width, to, stream, SchurEntry<float, float>{S, S.width})
                               : split_entries(rows, S.width, to, stream, SchurEntry<double, float>{S, S.width});
}

template <class F>
cudaError_t pack_block(const Schur<F>& S, const TileMap& map, int height, F* tiles, cudaStream_t stream) {
  return launch_for(S.A, [&](auto scalar) {
    pack_kernel<<<grid_for(map), block_threads, 0, stream>>>(SchurEntry<decltype(scalar), F>{S, 0}, map, height, tiles);
  });
}

template <class F>
cudaError_t unpack_block(const Schur<F>& S, const TileMap& map, int height, const F* tiles, SplitView inverse,
                         cudaStream_t stream) {
  const MatrixView<F> L{&S.updates(S.left, S.left), std::min<Index>(height, S.updates.rows - S.left), S.width,
                        S.updates.stride};
  unpack_kernel<<<grid_for(map), block_threads, 0, stream>>>(map, height, tiles, L, inverse);
  return cudaGetLastError();
}

template cudaError_t split_left(MatrixView<float>, SplitView, cudaStream_t);
template cudaError_t split_left(MatrixView<std::complex<float>>, SplitView, cudaStream_t);
template cudaError_t split_transposed(MatrixView<float>, SplitView, cudaStream_t);
template cudaError_t split_transposed(MatrixView<std::complex<float>>, SplitView, cudaStream_t);
template cudaError_t pack_block(const Schur<float>&, const TileMap&, int, float*, cudaStream_t);
template cudaError_t unpack_block(const Schur<float>&, const TileMap&, int, const float*, SplitView, cudaStream_t);
template cudaError_t pack_block(const Schur<double>&, const TileMap&, int, double*, cudaStream_t);
template cudaError_t unpack_block(const Schur<double>&, const TileMap&, int, const double*, SplitView, cudaStream_t);

}  // namespace gusset::detail::cuda
