// Subtracts the updates of earlier panels from a tile that a thread block holds in registers.
//
// The operands are whichever rows of an earlier panel fall within the tile's rows and columns. They are spread to their
// places on the way to shared memory, with zeros between, so nothing is ever scattered or added atomically. Blocks of
// the tile that they miss are skipped.
#pragma once

#include <cuda_pipeline.h>

#include "matrix/cuda/sparse/tree_kernels.hpp"
#include "matrix/cuda/tile_arithmetic.cuh"

namespace gusset::detail::cuda {

/// Operands stream through shared memory in slabs of 64 rows and 16 real columns.
constexpr int slab_depth = 16;
constexpr int slab_entries = slab_depth * tile_size;
constexpr int stages = 3;

/// Rows lie one after another. Some have their halves swapped, so that a warp's reads of a block meet no bank twice.
template <class F>
__device__ int slab_position(int row, int column) {
  return row * slab_depth + (column ^ (row * sizeof(F) & 8));
}

template <class F>
__device__ Pair<F> slab_block(const F* slab, int block_row, int block_column) {
  return *reinterpret_cast<const Pair<F>*>(slab + slab_position<F>(lane_row(), 8 * block_column + lane_column()) +
                                           8 * block_row * slab_depth);
}

/// The tile loses A S B'.
struct Product {
  Index starts[2];  ///< of A and of B, among the entries
  Index rows;       ///< where the places of A's rows start
  std::uint64_t columns;
  std::uint64_t negative;
  int count;  ///< of A's rows
  int depth;
  int source;
  int tiles[2];  ///< that hold the first rows of A and of B
  bool straddles[2];
  std::uint8_t blocks;  ///< a bit for each block of the tile's columns that B reaches
};

/// The rows of an update's source that fall within the tile.
struct Reach {
  int begin;
  short count;
  short update;  ///< among those that were searched together
};

/// Up to 32 products at a time.
struct Batch {
  static constexpr std::uint8_t absent = 0xff;

  Reach reaches[factor_threads];
  int reaches_by_warp[factor_threads / 32];
  Product products[32];
  alignas(4) std::uint8_t operand_rows[32][2][tile_size];  ///< which row of A, or B, goes to each row, or column
  int places[tile_size];                                   ///< of the tile's rows
  int ready;
};

/// Where one of the arrays starts.
struct Array {
  Index entries;
  int tiles;
};

/// Up to 64 rows of a panel.
struct Target {
  Panel panel;  ///< with only the updates that the task subtracts
  int top;
  int count;  ///< of rows
  Array own;
  Array other;  ///< the same, but for LU

  __device__ bool is_diagonal() const { return top == 0; }
  __device__ int blocks() const { return (panel.width + 7) / 8; }
  __device__ bool has(int row, int column) const { return row < count && column < panel.width; }
  __device__ Index position(int row, int column) const { return own.entries + panel.row_start(top + row) + column; }
  __device__ int flag() const { return own.tiles + panel.tile_of(top); }
};

/// A thread for each update from `first` on. Lists those that reach the tile, and returns how many they are.
__device__ inline int find_reaches(const TreeMap& map, const Target& tile, int first, Batch& batch) {
  int begin = 0, end = 0;
  if (first + threadIdx.x < tile.panel.update_count) {
    const Update update = map.updates[tile.panel.updates + first + threadIdx.x];
    begin = update.row;
    end = update.row + __popcll(update.columns);
    if (!tile.is_diagonal()) {
      const int* const rows = map.rows + map.panels[update.source].rows;
      const int height = map.panels[update.source].height;
      const int lowest = map.rows[tile.panel.rows + tile.top],
                highest = map.rows[tile.panel.rows + tile.top + tile.count - 1];
      const bool alone = tile.count == tile.panel.height - tile.panel.width;
      begin = std::exchange(end, alone ? height : end);
      for (int step = alone ? 0 : 1 << (31 - __clz(height - begin | 1)); step > 0; step /= 2) {  // two searches in one
        const int next_begin = rows[min(begin + step, height) - 1], next_end = rows[min(end + step, height) - 1];
        if (begin + step <= height && next_begin < lowest) begin += step;
        if (end + step <= height && next_end <= highest) end += step;
      }
    }
  }
  const unsigned found = __ballot_sync(whole_warp, end > begin);
  if (lane_index() == 0) batch.reaches_by_warp[warp_index()] = __popc(found);
  __syncthreads();
  int slot = __popc(found & ((1U << lane_index()) - 1)), total = 0;
#pragma unroll
  for (int warp = 0; warp < factor_threads / 32; ++warp) {
    slot += warp < warp_index() ? batch.reaches_by_warp[warp] : 0;
    total += batch.reaches_by_warp[warp];
  }
  if (end > begin) batch.reaches[slot] = {begin, short(end - begin), short(threadIdx.x)};
  __syncthreads();
  return total;
}

__device__ inline Product product_of(const TreeMap& map, const Target& tile, const Update& update, Reach reach) {
  const Panel source = map.panels[update.source];
  const int a = source.tile_of(reach.begin), b = source.tile_of(update.row);
  Product product{{tile.own.entries + source.row_start(reach.begin), tile.other.entries + source.row_start(update.row)},
                  source.rows + reach.begin,
                  update.columns,
                  0,
                  reach.count,
                  source.width,
                  update.source,
                  {tile.own.tiles + a, tile.other.tiles + b},
                  {source.tile_of(reach.begin + reach.count - 1) != a,
                   source.tile_of(update.row + __popcll(update.columns) - 1) != b},
                  0};
#pragma unroll
  for (int j = 0; j < tile_blocks; ++j) product.blocks |= int((update.columns >> 8 * j & 0xff) != 0) << j;
  return product;
}

/// A warp for each product in turn.
__device__ inline void spread_operands(const TreeMap& map, const Target& tile, int count, Batch& batch) {
  for (int at = warp_index(); at < count; at += factor_threads / 32) {
    const Product& product = batch.products[at];
    auto& [of_rows, of_columns] = batch.operand_rows[at];
    const bool scattered = !tile.is_diagonal() && product.count < tile.count;
    int places[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int i = 32 * half + lane_index();
      places[half] = scattered && i < product.count ? map.rows[product.rows + i] : -1;
      const std::uint64_t bit = std::uint64_t{1} << i;
      const std::uint8_t row = (product.columns & bit) != 0 ? __popcll(product.columns & (bit - 1)) : Batch::absent;
      of_columns[i] = row;
      of_rows[i] = tile.is_diagonal() ? row : (scattered || i >= tile.count ? Batch::absent : i);
    }
    __syncwarp();
#pragma unroll
    for (int half = 0; half < 2; ++half)
      if (places[half] >= 0) of_rows[lower_bound(batch.places, 0, tile.count, places[half])] = 32 * half + lane_index();
  }
}

/// Run by the first warp: waits for product `next`, and counts how many more are ready behind it. A flag is
/// marked if its panel has a negative pivot.
__device__ inline void await_products(Flags flags, const std::uint64_t* negative, int next, int count, Batch& batch) {
  const int lane = lane_index();
  Product& product = batch.products[lane];
  unsigned state = 0;
  const auto done = [&] {
    const int a = product.tiles[0], b = product.tiles[1];
    state =
        flags.state(a) | flags.state(a + product.straddles[0]) | flags.state(b) | flags.state(b + product.straddles[1]);
    return state != Flags::pending;
  };
  unsigned ready = __ballot_sync(whole_warp, lane >= next && lane < count && done());
  while ((ready >> next & 1) == 0) ready = __ballot_sync(whole_warp, lane == next && done());
  Flags::acquire();
  const int end = next + __clz(__brev(~(ready >> next)));
  if (state != 0 && lane >= next && lane < end) product.negative = __ldcg(&negative[product.source]);
  if (lane == 0) batch.ready = end;
}

template <int parts, class F>
__device__ void subtract_products(Held<F> (&C)[parts], const TreeData<F>& data, const Batch& batch, int begin, int end,
                                  F* shared) {
  // Eight threads copy four rows of each operand. Those of A are among their own warp's rows of the tile.
  const auto rows_of = [&](int at, int operand) {
    return reinterpret_cast<const unsigned*>(batch.operand_rows[at][operand])[threadIdx.x / 8];
  };
  const auto stage = [&](unsigned slab) { return shared + slab % stages * 2 * slab_entries; };
  int fetched = begin, fetched_depth = 0;
  const auto fetch = [&](int slab) {
    if (fetched < end) {
      const Product& product = batch.products[fetched];
      const int depth = parts * product.depth, column = threadIdx.x % 8 * 2;
      const unsigned row_bytes = parts * sizeof(F) * Panel::pitch_of(product.depth);
      const unsigned outside = fetched_depth + column < depth ? 0 : ~0U;
      const unsigned rows[] = {rows_of(fetched, 0) | outside, rows_of(fetched, 1) | outside};
      const Index starts[] = {product.starts[0], product.starts[1]};
      F* const to = stage(slab) + threadIdx.x / 8 * 4 * slab_depth;
#pragma unroll
      for (int operand = 0; operand < 2; ++operand) {
        auto* from = reinterpret_cast<const char*>(data.entries + parts * starts[operand] + fetched_depth + column);
        asm("" : "+l"(from));  // so that each address takes one instruction, and not five
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const unsigned row = __byte_perm(rows[operand], 0, 0x4440 + i);
          start_pair_copy(to + operand * slab_entries + slab_position<F>(i, column),
                          reinterpret_cast<const F*>(from + std::size_t{row} * row_bytes), row != Batch::absent);
        }
      }
      if ((fetched_depth += slab_depth) >= depth) {
        fetched_depth = 0;
        ++fetched;
      }
    }
    __pipeline_commit();
  };

  for (int slab = 0; slab < stages - 1; ++slab) fetch(slab);
  for (int at = begin, slab = 0; at < end; ++at) {
    const Product& product = batch.products[at];
    const int depth = parts * product.depth;
    const unsigned blocks = __any_sync(whole_warp, rows_of(at, 0) != ~0U) ? product.blocks : 0;
    for (int done = 0; done < depth; done += slab_depth, ++slab) {
      __pipeline_wait_prior(stages - 2);
      __syncthreads();
      fetch(slab + stages - 1);
      const F* const A = stage(slab);
      const unsigned positive = ~unsigned(product.negative >> done / parts) >> lane_column() / parts;
      const auto multiply = [&](int k, unsigned wanted) {
        const Fragment<F> rows{slab_block(A, 2 * warp_index(), k), slab_block(A, 2 * warp_index() + 1, k)};
        const Fragment<F> a =
            rows.negated_pairs((positive >> 8 / parts * k & 1) != 0, (positive >> 8 / parts * k & 2 / parts) != 0);
#pragma unroll
        for (int j = 0; j < tile_blocks; ++j) {
          if ((wanted >> j & 1) == 0) continue;
          const Pair<F> b = slab_block(A + slab_entries, j, k);
          add_product<parts>(C[0][j], C[parts - 1][j], a, {b.x, negated_if(parts == 2 && data.conjugates(), b.y)});
        }
      };
      if (blocks == 0xff) {  // with no branch between the loads and the products
        multiply(0, 0xff);
        multiply(1, 0xff);
      } else if (blocks != 0) {
        multiply(0, blocks);
        if (done + 8 < depth) multiply(1, blocks);
      }
    }
  }
}

/// Subtracts each product as soon as flags say that its operands are done.
template <int parts, class F>
__device__ void subtract_updates(Held<F> (&C)[parts], const TreeMap& map, const TreeData<F>& data, const Target& tile,
                                 Flags flags, Batch& batch, F* shared) {
  if (threadIdx.x < tile.count && tile.panel.update_count > 0)
    batch.places[threadIdx.x] = map.rows[tile.panel.rows + tile.top + threadIdx.x];
  for (int first = 0; first < tile.panel.update_count; first += factor_threads) {
    const int reaches = find_reaches(map, tile, first, batch);
    for (int taken = 0; taken < reaches; taken += 32) {
      const int count = min(32, reaches - taken);
      if (threadIdx.x < count) {
        const Reach reach = batch.reaches[taken + threadIdx.x];
        batch.products[threadIdx.x] =
            product_of(map, tile, map.updates[tile.panel.updates + first + reach.update], reach);
      }
      __syncthreads();
      spread_operands(map, tile, count, batch);
      for (int next = 0; next < count;) {
        if (warp_index() == 0) await_products(flags, data.negative, next, count, batch);
        __syncthreads();
        const int ready = batch.ready;
        subtract_products(C, data, batch, next, ready, shared);
        next = ready;
      }
      __syncthreads();
    }
  }
}

}  // namespace gusset::detail::cuda
