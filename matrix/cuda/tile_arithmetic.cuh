// What a block of four warps does to one tile that it holds in registers: products, factorizations and divisions.
#pragma once

#include <cuda/atomic>

#include "matrix/backend/tile_ldlt.hpp"
#include "matrix/cuda/fragment.cuh"

namespace gusset::detail::cuda {

constexpr int factor_threads = 128;

/// One flag a tile: all ones, then zero or one once the tile is done.
struct Flags {
  static constexpr unsigned pending = ~0U;

  unsigned* flags;

  __device__ auto flag(int tile) const {
    return ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device>(flags[tile]);
  }
  __device__ unsigned state(int tile) const { return flag(tile).load(::cuda::memory_order_relaxed); }
  __device__ bool done(int tile) const { return state(tile) != pending; }

  /// After `done` has been seen, and before the barrier that lets the block read the tile.
  __device__ static void acquire() {
    ::cuda::atomic_thread_fence(::cuda::memory_order_acquire, ::cuda::thread_scope_device);
  }

  /// Both steps. Returns the state.
  __device__ unsigned await(int tile) const {
    unsigned seen = state(tile);
    while (seen == pending) seen = state(tile);
    acquire();
    return seen;
  }

  __device__ void publish(int tile, bool mark = false) const {
    __syncthreads();
    if (threadIdx.x == 0) flag(tile).store(unsigned{mark}, ::cuda::memory_order_release);
  }
};

/// The tile, spread over the block's registers.
template <class Real>
using Held = Fragment<Real>[tile_blocks];

/// Where the pivots of a diagonal tile go. Those from `width` on are padding, and are one.
struct Pivots {
  double* by_place;
  unsigned first;
  int width;
  TileProgress* progress;
};

/// The power of two that brings a positive number into [1, 2), if it is a normal one.
__device__ inline double unit_of(double value) {
  return __hiloint2double(0x7fe00000 - (__double2hiint(value) & 0x7ff00000), 0);
}
__device__ inline float unit_of(float value) {
  return __int_as_float(0x7f000000 - (__float_as_int(value) & 0x7f800000));
}

/// For block k of the diagonal, held by one warp, the lower triangle W with W a W' = I: Gaussian elimination,
/// repeated on an identity. A pivot that fails is recorded and replaced, so that every other block can finish.
///
/// Every other tile waits for this, and a division is slow. So a row is multiplied by the pivot, where its multiplier
/// would be divided by it, and `growth` is what the row has gained by that.
template <class Real>
__device__ Pair<Real> invert_block(Pair<Real> a, int k, const Pivots& pivots) {
  const int row = lane_row();
  Pair<Real> w{Real(row == lane_column()), Real(row == lane_column() + 1)};
  Real own_pivot = 1, growth = 1;
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    const Real in_column = j % 2 == 0 ? a.x : a.y;
    const Real pivot = __shfl_sync(whole_warp, in_column, 4 * j + j / 2);
    if (row == j) own_pivot = pivot;
    if (j == 7) break;
    const Real keep = pivot * unit_of(pivot);
    const Real multiplier = __shfl_sync(whole_warp, in_column, 4 * row + j / 2) * unit_of(pivot);
    const bool changes = row > j && pivot > 0;
    const auto eliminate = [&](Real& value) {
      const Real above = __shfl_sync(whole_warp, value, 4 * j + lane_index() % 4);
      if (changes) value = keep * value - multiplier * above;
    };
    eliminate(a.x);
    eliminate(a.y);
    eliminate(w.x);
    eliminate(w.y);
    if (changes) growth *= keep;
  }
  const Real scale = own_pivot > 0 ? rsqrt(own_pivot * growth) : 1, root = own_pivot * scale;
  if (const int at = 8 * k + row; at < pivots.width && lane_column() == 0) {
    pivots.by_place[pivots.first + at] = own_pivot > 0 ? root * root : own_pivot;
    if (!(own_pivot > 0)) atomicMin(&pivots.progress->failed_place, pivots.first + at);
  }
  return {w.x * scale, w.y * scale};
}

// A diagonal tile is stored as L with each 8 x 8 diagonal block inverted. Dividing by it is then all products, yet
// nearly as stable as substitution. Only its first `blocks` block columns need be there.

/// Block column k of C inv(L').
template <class Real, class F>
__device__ void finish_column(Held<Real>& C, const F* L, int k) {
  Fragment<Real> quotient{};
  quotient.add_product(C[k], load_block<Real>(L, k, k));
  C[k] = quotient;
}

/// Takes that finished column out of the later ones.
template <class Real, class F>
__device__ void update_later_columns(Held<Real>& C, const F* L, int k, int blocks) {
  const Fragment<Real> a = C[k].negated();
#pragma unroll
  for (int j = 0; j < tile_blocks; ++j)
    if (j > k && j < blocks) C[j].add_product(a, load_block<Real>(L, j, k));
}

template <class Real, class F>
__device__ void divide(Held<Real>& C, const F* L, int blocks = tile_blocks) {
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) {
    if (k >= blocks) break;
    finish_column(C, L, k);
    update_later_columns(C, L, k, blocks);
  }
}

/// Leaves the L of C = L L' in shared memory. Blocks above the diagonal are not written.
template <class Real, class F>
__device__ void cholesky(Held<Real>& C, F* L, const Pivots& pivots) {
  const int blocks = (pivots.width + 7) / 8;
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) {
    if (warp_index() == k / 2) store_block(L, k, k, invert_block<Real>(k % 2 == 0 ? C[k].top : C[k].bottom, k, pivots));
    __syncthreads();
    if (k >= blocks - 1) break;
    finish_column(C, L, k);
    if (2 * warp_index() > k) store_block(L, 2 * warp_index(), k, C[k].top);
    if (2 * warp_index() + 1 > k) store_block(L, 2 * warp_index() + 1, k, C[k].bottom);
    __syncthreads();
    if (2 * warp_index() + 1 > k) update_later_columns(C, L, k, blocks);
  }
}

/// Calls visit(i, j, entry) for each of the 32 entries that this thread holds.
template <class Real, class Visit>
__device__ void for_held(Held<Real>& C, const Visit& visit) {
  const int i = 16 * warp_index() + lane_row();
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) {
    const int j = 8 * k + lane_column();
    visit(i, j, C[k].top.x);
    visit(i, j + 1, C[k].top.y);
    visit(i + 8, j, C[k].bottom.x);
    visit(i + 8, j + 1, C[k].bottom.y);
  }
}

struct BlockTeam {
  template <class Visit>
  __device__ void each(const Visit& visit) const {
    if (threadIdx.x < tile_size) visit(int(threadIdx.x));
  }
  template <class Visit>
  __device__ void each_row(const Visit& visit) const {
    for (int i = warp_index(); i < tile_size; i += factor_threads / 32) visit(i);
  }
  template <class Visit>
  __device__ void each_column(const Visit& visit) const {
    visit(lane_index());
    visit(lane_index() + 32);
  }
  /// Every warp searches for itself, which spares a barrier.
  template <class Size>
  __device__ int largest(const Size& size) const {
    const auto low = size(lane_index());
    const auto high = size(lane_index() + 32);
    auto most = fmax(low, high);
    for (int step = 16; step > 0; step /= 2) most = fmax(most, __shfl_xor_sync(whole_warp, most, step));
    const unsigned lows = __ballot_sync(whole_warp, low == most);
    const unsigned highs = __ballot_sync(whole_warp, high == most);
    return lows != 0 ? __ffs(lows) - 1 : __ffs(highs) + 31;
  }
  __device__ void sync() const { __syncthreads(); }
};

template <class Real, class F>
__device__ void finish_indefinite_diagonal(Held<Real>& C, PivotingTileOf<Real>& work, TileData<F> data, int row,
                                           TileProgress* progress) {
  for_held(C, [&](int i, int j, Real entry) {
    if (i >= j) work.a[i][j] = work.a[j][i] = entry;
  });
  const int failed = factor_indefinite_tile(BlockTeam{}, work);
  for_held(C, [&](int i, int j, Real& entry) { entry = work.w[i][j]; });
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) C[k].store(tile_at(data.inverses, row), k);
  if (threadIdx.x < tile_size) data.pivots[row * tile_size + threadIdx.x] = work.pivot[threadIdx.x];
  const std::uint64_t low = __ballot_sync(whole_warp, work.pivot[lane_index()] < 0);
  const std::uint64_t high = __ballot_sync(whole_warp, work.pivot[lane_index() + 32] < 0);
  if (threadIdx.x != 0) return;
  data.negative[row] = high << 32 | low;
  if (failed >= 0) atomicMin(&progress->failed_place, unsigned(row * tile_size + failed));
}

}  // namespace gusset::detail::cuda
