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

/// Calls visit(position in the block's tile, i, j), with rows counted through both triangles.
template <class Visit>
__device__ void for_tile(const TileMap& map, const Visit& visit) {
  const int i = threadIdx.x % tile_size;
  const int j = blockIdx.y * (block_threads / tile_size) + threadIdx.x / tile_size;
  visit(tile_position(i, j), map.row_of[blockIdx.x] * tile_size + i, map.column_of[blockIdx.x] * tile_size + j);
}

template <class T, class F>
__global__ void pack_kernel(SchurEntry<T, F> entry, TileMap map, int size, F* tiles) {
  for_tile(map, [&](int position, int i, int j) {
    const bool of_block = i < entry.S.width && j < entry.S.width;
    tile_at(tiles, blockIdx.x)[position] = of_block ? entry(max(i, j), min(i, j)) : F(i % size == j);
  });
}

/// Entry (i, j) of the inverse of a lower triangular 8 x 8 block, which lies by rows.
template <class F>
__device__ F inverse_entry(const F* block, int i, int j) {
  double column[8];
  double result = 0;
#pragma unroll
  for (int row = 0; row < 8; ++row) {
    double sum = row == j ? 1 : 0;
#pragma unroll
    for (int k = 0; k < row; ++k) sum -= block[8 * row + k] * column[k];
    column[row] = sum / block[9 * row];
    if (row == i) result = column[row];
  }
  return F(result);
}

template <class F>
__global__ void unpack_kernel(TileMap map, int size, const F* tiles, MatrixView<F> L, SplitView inverse) {
  const F* tile = tile_at(tiles, blockIdx.x);
  for_tile(map, [&](int position, int i, int j) {
    if (i >= size && i % 4 == 0)
      split_four(inverse, i - size, j, [&](Index row, Index) { return tile[position + 8 * (row % 4)]; });
    if (i >= L.rows || j > i) return;
    at(L, i, j) = i / 8 == j / 8 ? inverse_entry(tile + position / 64 * 64, i % 8, j % 8) : tile[position];
  });
}

dim3 grid_for(const TileMap& map) { return {unsigned(map.tiles), tile_entries / block_threads}; }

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
cudaError_t pack_block(const Schur<F>& S, const TileMap& map, int size, F* tiles, cudaStream_t stream) {
  return launch_for(S.A, [&](auto scalar) {
    pack_kernel<<<grid_for(map), block_threads, 0, stream>>>(SchurEntry<decltype(scalar), F>{S, 0}, map, size, tiles);
  });
}

template <class F>
cudaError_t unpack_block(const Schur<F>& S, const TileMap& map, int size, const F* tiles, SplitView inverse,
                         cudaStream_t stream) {
  const MatrixView<F> L{&S.updates(S.left, S.left), S.width, S.width, S.updates.stride};
  unpack_kernel<<<grid_for(map), block_threads, 0, stream>>>(map, size, tiles, L, inverse);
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
