// Substitution with a triangle of 64 x 64 tiles, in one kernel.
//
// A thread block owns 64 unknowns of a few columns. It subtracts each tile's product as the unknowns that the tile
// needs appear, with the next few tiles already on their way, then multiplies by the inverse diagonal tile. The
// unknowns are their own flags: they start as a NaN that no result can be, so handing them on costs one trip through
// the second-level cache. As in the tile factorization, tickets make sure that a block waits only for running blocks.
//
// A Triangle says where the tiles are. Its row(task) has
//   index, steps   which 64 unknowns, and how many tiles lie off the diagonal
//   source(k)      the unknowns that tile k multiplies, in the order in which they will appear
//   tile(k)        with tile(steps) the inverse; it is 64 lines, or fewer, of 64 entries, `stride` apart
//   negative       a bit for each unknown whose right-hand side is negated
// Triangle::transposed says whether the tiles multiply as they are or transposed. Triangle::most_ahead of them, two or
// four, are fetched early. Their lines are copied to shared memory Triangle::pitch entries apart, and
// Triangle::block(copy, i, j) is this lane's part of a block, as in tile_layout.cuh.
#pragma once

#include <cuda_pipeline.h>

#include "matrix/cuda/tile_layout.cuh"

namespace gusset::detail::cuda {

constexpr int solve_threads = 256;
constexpr long long not_yet = -1;  // all ones

template <class F>
struct TileLines {
  const F* entries;
  Index stride = tile_size;
  int count = tile_size;
};

/// To shared memory, with `pitch` entries from line to line.
template <int pitch, class F>
__device__ void start_tile_copy(TileLines<F> tile, F* copy) {
  constexpr int each = 16 / sizeof(F), lines_at_once = solve_threads * each / tile_size;
  const int line = threadIdx.x * each / tile_size, along = threadIdx.x * each % tile_size;
  const F* from = tile.entries + line * tile.stride + along;
  F* to = copy + line * pitch + along;
#pragma unroll
  for (int first = 0; first < tile.count; first += lines_at_once, from += lines_at_once * tile.stride)
    __pipeline_memcpy_async(to + first * pitch, from, 16);
}

/// A thread's share of a tile: a row of blocks for each warp or, of a transposed tile, a column.
template <class Triangle>
struct Share {
  using F = typename Triangle::Scalar;
  static constexpr bool transposed = Triangle::transposed;

  double2 blocks[tile_blocks];  ///< converted before the wait for the unknowns, not after it

  __device__ explicit Share(const F* copy) {
#pragma unroll
    for (int k = 0; k < tile_blocks; ++k) {
      const Pair<F> pair = transposed ? Triangle::block(copy, k, warp_index()) : Triangle::block(copy, warp_index(), k);
      blocks[k] = {pair.x, pair.y};
    }
  }

  /// Adds this thread's terms of the tile's product with x.
  __device__ void add_product(double2& sum, const double* x) const {
    double2 odd{};  // a second chain of additions halves the wait for the last
#pragma unroll
    for (int k = 0; k < tile_blocks; ++k) {
      const double2 factor = transposed ? double2{x[8 * k + lane_row()], x[8 * k + lane_row()]}
                                        : *reinterpret_cast<const double2*>(x + 8 * k + lane_column());
      double2& to = k % 2 == 0 ? sum : odd;
      to = {to.x + blocks[k].x * factor.x, to.y + blocks[k].y * factor.y};
    }
    sum = {sum.x + odd.x, sum.y + odd.y};
  }

  /// Which of the 64 results `total` gives this thread, and whether it is the one thread to write it.
  __device__ static int unknown() {
    return 8 * warp_index() + (transposed ? lane_column() + lane_row() % 2 : lane_row());
  }
  __device__ static bool writes() { return transposed ? lane_row() < 2 : lane_column() == 0; }

  __device__ static double total(double2 sum) {
    const auto other = [](double value, int step) { return __shfl_xor_sync(whole_warp, value, step); };
    if (!transposed) {
      const double half = sum.x + sum.y + other(sum.x + sum.y, 1);
      return half + other(half, 2);
    }
    const bool odd = lane_row() % 2 != 0;
    double result = (odd ? sum.y : sum.x) + other(odd ? sum.x : sum.y, 4);
    result += other(result, 8);
    return result + other(result, 16);
  }
};

/// This lane's two of 64 unknowns, as they stand.
__device__ inline longlong2 peek_at_unknowns(const double* from) {
  longlong2 bits;
  asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
               : "=l"(bits.x), "=l"(bits.y)
               : "l"(from + 2 * lane_index())
               : "memory");
  return bits;
}

/// One warp waits for 64 unknowns, unless an earlier peek has found them, and copies them to shared memory.
__device__ inline void await_unknowns(const double* from, double* to, longlong2 bits) {
  while (bits.x == not_yet || bits.y == not_yet) bits = peek_at_unknowns(from);
  reinterpret_cast<double2*>(to)[lane_index()] = {__longlong_as_double(bits.x), __longlong_as_double(bits.y)};
}

__device__ inline void publish_unknown(double* to, double value) {
  const long long bits = __double_as_longlong(value);
  asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(to), "l"(bits == not_yet ? not_yet - 1 : bits) : "memory");
}

/// Block in which place i of the factors is row order[i]. A null order is the identity.
struct Ordered {
  Block vectors;
  const int* order = nullptr;

  /// -1 for the padding.
  __device__ Index row_of(Index place) const {
    return place >= vectors.rows ? -1 : (order != nullptr ? order[place] : place);
  }
};

/// A thread block's work: a row(task) of the triangle, for some columns from `left` on.
struct Assignment {
  unsigned task;
  int left, columns;
};

/// The counter starts as all ones, like the unknowns.
template <int group>
__device__ Assignment take_ticket(unsigned* counter, const Block& results) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1) + 1;
  __syncthreads();
  const int groups = int(results.cols + group - 1) / group, left = ticket % groups * group;
  return {ticket / groups, left, min(group, int(results.cols) - left)};
}

/// results = inv(triangle) given, with a copy to `out`, which may have no rows. There is room for `ahead` tiles:
/// one, two or four.
template <class Triangle, int group>
__global__ void __launch_bounds__(solve_threads)
    substitute_kernel(Triangle triangle, Ordered given, Block results, Ordered out, unsigned* ticket, int ahead) {
  using F = typename Triangle::Scalar;
  using Mine = Share<Triangle>;
  extern __shared__ double2 copies[];
  __shared__ __align__(16) double unknowns[group][tile_size];
  __shared__ __align__(16) double rests[group][tile_size];
  const Assignment mine = take_ticket<group>(ticket, results);
  const auto row = triangle.row(mine.task);
  const int left = mine.left, columns = mine.columns;
  const auto copy_of = [&](int k) {
    return reinterpret_cast<F*>(copies) + (k & (ahead - 1)) * tile_size * Triangle::pitch;
  };
  const auto fetch = [&](int k) {
    if (k <= row.steps) start_tile_copy<Triangle::pitch>(row.tile(k), copy_of(k));
    __pipeline_commit();
  };
  const auto take = [&](int k) {
    if (ahead == 1) __pipeline_wait_prior(0);
    if (ahead == 2) __pipeline_wait_prior(1);
    if (ahead == 4) __pipeline_wait_prior(3);
    __syncthreads();
    return Mine(copy_of(k));
  };
  for (int k = 0; k < ahead; ++k) fetch(k);

  const Index place = Index{row.index} * tile_size + Mine::unknown();
  const Index from = given.row_of(place);
  const Index to = out.row_of(place);
  double right_side[group];
  double2 sums[group] = {};
#pragma unroll
  for (int j = 0; j < group; ++j) {
    right_side[j] = j < columns && from >= 0 ? at(given.vectors, from, left + j) : 0;
    if ((row.negative >> Mine::unknown() & 1) != 0) right_side[j] = -right_side[j];
  }

  // A block that has fallen behind finds the unknowns there, and asking a step early lets it catch up.
  const auto unknowns_of = [&](int k) { return &at(results, Index{row.source(k)} * tile_size, left + warp_index()); };
  const double* wanted = row.steps > 0 && warp_index() < columns ? unknowns_of(0) : nullptr;
  longlong2 early{not_yet, not_yet};
  for (int k = 0; k < row.steps; ++k) {
    const double* next = k + 1 < row.steps && wanted != nullptr ? unknowns_of(k + 1) : nullptr;
    const Mine tile = take(k);
    if (wanted != nullptr) await_unknowns(wanted, unknowns[warp_index()], early);
    if ((wanted = next) != nullptr) early = peek_at_unknowns(wanted);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < group; ++j)
      if (j < columns) tile.add_product(sums[j], unknowns[j]);
    fetch(k + ahead);
  }

#pragma unroll
  for (int j = 0; j < group; ++j) {
    const double rest = right_side[j] - Mine::total(sums[j]);
    if (Mine::writes()) rests[j][Mine::unknown()] = rest;
  }
  const Mine inverse = take(row.steps);
#pragma unroll
  for (int j = 0; j < group; ++j) {
    double2 sum{};
    inverse.add_product(sum, rests[j]);
    const double value = Mine::total(sum);
    if (j >= columns || !Mine::writes()) continue;
    publish_unknown(&at(results, place, left + j), value);
    if (to >= 0) at(out.vectors, to, left + j) = value;
  }
}

template <class Triangle>
cudaError_t substitute(const Triangle& triangle, Ordered given, Block results, Ordered out, unsigned* ticket,
                       cudaStream_t stream) {
  const int group = results.cols <= 2 ? int(results.cols) : (results.cols <= 4 ? 4 : 8);
  const auto kernel = group <= 2 ? (group == 1 ? substitute_kernel<Triangle, 1> : substitute_kernel<Triangle, 2>)
                                 : (group == 4 ? substitute_kernel<Triangle, 4> : substitute_kernel<Triangle, 8>);
  const unsigned blocks = unsigned(results.rows / tile_size) * blocks_for(results.cols, group);
  constexpr int tile_bytes = tile_size * Triangle::pitch * sizeof(typename Triangle::Scalar);
  int ahead = group <= 4 ? Triangle::most_ahead : 2;
  while (ahead * tile_bytes + 9000 > most_shared_bytes()) ahead /= 2;
  const int bytes = ahead * tile_bytes;
  if (bytes > 32'768)
    if (const cudaError_t status = allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes)) return status;
  kernel<<<blocks, solve_threads, bytes, stream>>>(triangle, given, results, out, ticket, ahead);
  return cudaGetLastError();
}

/// X, gathered, goes through one triangle and then another, and is scattered back. Each stage takes the arguments of
/// `substitute` that follow its triangle.
template <class First, class Second>
cudaError_t substitute_twice(Block X, const int* gather, const int* scatter, double* scratch, cudaStream_t stream,
                             const First& first, const Second& second) {
  const Index padded = whole_tiles(X.rows);
  const Block halfway{scratch, padded, X.cols};
  const Block results{scratch + padded * X.cols, padded, X.cols};
  auto* tickets = reinterpret_cast<unsigned*>(scratch + 2 * padded * X.cols);
  if (const cudaError_t status = cudaMemsetAsync(scratch, 0xff, substitution_scratch(X) * sizeof(double), stream))
    return status;
  if (const cudaError_t status = first(Ordered{X, gather}, halfway, Ordered{}, tickets, stream)) return status;
  return second(Ordered{halfway}, results, Ordered{X, scatter}, tickets + 1, stream);
}

}  // namespace gusset::detail::cuda
