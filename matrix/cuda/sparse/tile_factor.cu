// A = L S L' on a variable band of tiles, in one kernel.
//
// A thread block owns one tile (I, J). It keeps the tile in registers, subtracts L(I, K) S L(J, K)' for each earlier
// column K as soon as a flag says that those two tiles are done, finishes the tile, and raises its own flag. So the
// bulk of a tile's arithmetic is done long before its column is reached, and only the last product, one diagonal
// factorization and one division lie on the chain from one column to the next, with no launch between them.
//
// Blocks take their tiles by ticket, in an order in which a tile comes after all that it needs. A waiting block
// therefore waits only for blocks that are already running, however few the device runs at once.
//
// F is what is stored, and Real the arithmetic. A data-centre card multiplies doubles no slower than floats.
#include <cuda_pipeline.h>

#include "matrix/cuda/tile_arithmetic.cuh"

namespace gusset::detail::cuda {
namespace {

/// Operands stream through shared memory a slab of 16 columns at a time.
constexpr int slab_entries = 16 * tile_size;
constexpr int slabs_per_tile = tile_entries / slab_entries;
constexpr int stages = 3;

/// Starts a copy that bypasses the first-level cache, which other blocks' writes do not reach.
template <int entries, class F>
__device__ void start_copy(F* to, const F* from) {
  constexpr int each = 16 / sizeof(F);
#pragma unroll
  for (int first = 0; first < entries; first += factor_threads * each)
    __pipeline_memcpy_async(to + first + threadIdx.x * each, from + first + threadIdx.x * each, 16);
}

/// Up to 32 of the products that a tile needs.
struct Products {
  int own[32];    ///< tile (I, K)
  int other[32];  ///< tile (J, K)
  std::uint64_t negative[32];
  int count;
  int ready;
};

/// Run by the first warp: lists the products for up to 32 tiles of the row from `first` on, before tile `index`.
__device__ void list_products(const TileMap& map, int first, int index, int column, Products& products) {
  const int own = first + lane_index();
  int other = -1;
  if (own < index) {
    const int k = map.column_of[own];
    const int begin = map.row_starts[column];
    const int diagonal = map.row_starts[column + 1] - 1;
    other = diagonal - (column - k);  // right unless the row has gaps
    if (other < begin || map.column_of[other] != k) other = lower_bound(map.column_of, begin, diagonal, k);
    if (map.column_of[other] != k) other = -1;
  }
  const unsigned found = __ballot_sync(whole_warp, other >= 0);
  const int slot = __popc(found & ((1U << lane_index()) - 1));
  if (other >= 0) {
    products.own[slot] = own;
    products.other[slot] = other;
  }
  if (lane_index() == 0) products.count = __popc(found);
}

/// Run by the first warp: waits for product `next`, and counts how many more are ready behind it.
__device__ void await_products(const TileMap& map, Flags flags, const std::uint64_t* negative, int next,
                               Products& products) {
  const int lane = lane_index();
  const bool listed = lane >= next && lane < products.count;
  const auto done = [&] { return bool(flags.done(products.own[lane]) & flags.done(products.other[lane])); };
  unsigned ready = __ballot_sync(whole_warp, listed && done());
  while ((ready >> next & 1) == 0) ready = __ballot_sync(whole_warp, lane == next && done());
  Flags::acquire();
  const int end = next + __clz(__brev(~(ready >> next)));
  if (negative != nullptr && lane >= next && lane < end)
    products.negative[lane] = __ldcg(&negative[map.column_of[products.own[lane]]]);
  if (lane == 0) products.ready = end;
}

template <class F, class Real, bool indefinite>
__device__ void subtract_products(Held<Real>& C, const F* tiles, const Products& products, int begin, int end,
                                  F* shared) {
  const int slabs = (end - begin) * slabs_per_tile;
  const auto stage = [&](int slab) { return shared + slab % stages * 2 * slab_entries; };
  const auto fetch = [&](int slab) {
    if (slab < slabs) {
      const int product = begin + slab / slabs_per_tile;
      const int offset = slab % slabs_per_tile * slab_entries;
      start_copy<slab_entries>(stage(slab), tile_at(tiles, products.own[product]) + offset);
      start_copy<slab_entries>(stage(slab) + slab_entries, tile_at(tiles, products.other[product]) + offset);
    }
    __pipeline_commit();
  };
  for (int slab = 0; slab < stages - 1; ++slab) fetch(slab);
  for (int slab = 0; slab < slabs; ++slab) {
    __pipeline_wait_prior(stages - 2);
    __syncthreads();
    fetch(slab + stages - 1);
    const unsigned positive =
        indefinite ? ~unsigned(products.negative[begin + slab / slabs_per_tile] >> slab % slabs_per_tile * 16) : ~0U;
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const Fragment<Real> a = indefinite ? Fragment<Real>::load(stage(slab), k).negated(positive >> 8 * k)
                                          : Fragment<Real>::load(stage(slab), k).negated();
#pragma unroll
      for (int j = 0; j < tile_blocks; ++j) C[j].add_product(a, load_block<Real>(stage(slab) + slab_entries, j, k));
    }
  }
}

template <class F, class Real, bool indefinite>
__device__ void factor_tile(const TileMap& map, const TileData<F>& data, TileProgress* progress, int index) {
  extern __shared__ double2 dynamic_shared[];
  __shared__ Products products;
  F* shared = reinterpret_cast<F*>(dynamic_shared);
  const Flags flags{reinterpret_cast<unsigned*>(progress + 1)};
  const int row = map.row_of[index];
  const int column = map.column_of[index];
  F* tile = tile_at(data.tiles, index);
  Held<Real> C;
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) C[k] = Fragment<Real>::load(tile, k);

  for (int first = map.row_starts[row]; first < index; first += 32) {
    if (warp_index() == 0) list_products(map, first, index, column, products);
    __syncthreads();
    const int count = products.count;
    for (int next = 0; next < count;) {
      if (warp_index() == 0) await_products(map, flags, data.negative, next, products);
      __syncthreads();
      const int ready = products.ready;
      subtract_products<F, Real, indefinite>(C, data.tiles, products, next, ready, shared);
      next = ready;
    }
    __syncthreads();
  }

  if (row == column) {
    if constexpr (indefinite) {
      using Work = PivotingTileOf<Real>;
      if (sizeof(Real) == 8 && data.spill.data != nullptr) {
        finish_indefinite_diagonal(C, *own_share<Work>(data.spill), data, row, progress);
      } else {
        finish_indefinite_diagonal(C, *reinterpret_cast<Work*>(dynamic_shared), data, row, progress);
      }
      flags.publish(index);
    } else {
      cholesky(C, shared, {data.pivots, unsigned(row * tile_size), tile_size, progress});
#pragma unroll
      for (int k = 0; k < tile_blocks; ++k)
        if (2 * warp_index() + 1 >= k) Fragment<Real>::load(shared, k).store(tile, k);
      flags.publish(index);
      // The solves want the whole inverse. It is off the chain, now that the flag is up.
      for_held(C, [](int i, int j, Real& entry) { entry = i == j ? 1 : 0; });
      divide(C, shared);
      for_held(C, [&](int i, int j, Real entry) { tile_at(data.inverses, row)[tile_position(j, i)] = F(entry); });
    }
    return;
  }

  const int diagonal = map.row_starts[column + 1] - 1;
  if (threadIdx.x == 0) {
    while (!flags.done(diagonal)) {
    }
    Flags::acquire();
  }
  __syncthreads();
  start_copy<tile_entries>(shared, indefinite ? tile_at(data.inverses, column) : tile_at(data.tiles, diagonal));
  __pipeline_commit();
  const std::uint64_t negative = indefinite ? __ldcg(&data.negative[column]) : 0;
  __pipeline_wait_prior(0);
  __syncthreads();
  if constexpr (indefinite) {  // C W' S
    for (int j = 0; j < tile_blocks; ++j) {
      Fragment<Real> product{};
#pragma unroll
      for (int k = 0; k < tile_blocks; ++k) product.add_product(C[k], load_block<Real>(shared, j, k));
      product.negated(unsigned(negative >> 8 * j)).store(tile, j);
    }
  } else {
    divide(C, shared);
#pragma unroll
    for (int k = 0; k < tile_blocks; ++k) C[k].store(tile, k);
  }
  flags.publish(index);
}

/// How many blocks share a multiprocessor. With more, their registers would spill.
constexpr int resident_blocks = 3;

template <class F, class Real, bool indefinite>
__global__ void __launch_bounds__(factor_threads, resident_blocks)
    factor_kernel(TileMap map, TileData<F> data, TileProgress* progress) {
  __shared__ unsigned ticket;
  for (;;) {
    if (threadIdx.x == 0) ticket = atomicAdd(&progress->ticket, 1) + 1;
    __syncthreads();
    if (ticket >= map.tiles) return;
    factor_tile<F, Real, indefinite>(map, data, progress, map.tasks[ticket]);
    __syncthreads();
  }
}

/// Diagonal tiles get both triangles, and the last one is padded with the identity.
template <class T, class F>
__global__ void expand_kernel(DeviceMatrix A, Expansion how, TileMap map, F* tiles) {
  if (const int i = int(A.n % tile_size + thread_index());
      A.n % tile_size != 0 && thread_index() < tile_size && i < tile_size)
    tile_at(tiles, map.tiles - 1)[tile_position(i, i)] = 1;
  for_scaled_entries<T>(A, how, map.place, [&](int i, int j, double value) {
    const int row = i / tile_size;
    F* tile = tile_at(tiles, lower_bound(map.column_of, map.row_starts[row], map.row_starts[row + 1], j / tile_size));
    tile[tile_position(i % tile_size, j % tile_size)] = F(value);
    if (j / tile_size == row) tile[tile_position(j % tile_size, i % tile_size)] = F(value);
  });
}

template <class F, class Real, bool indefinite>
cudaError_t launch_factor(const TileMap& map, TileData<F> data, TileProgress* progress, int multiprocessors,
                          cudaStream_t stream) {
  const bool spills = data.spill.data != nullptr;
  const int bytes =
      std::max(2 * stages * slab_entries * sizeof(F), indefinite && !spills ? sizeof(PivotingTileOf<Real>) : 0);
  const auto kernel = factor_kernel<F, Real, indefinite>;
  if (const cudaError_t status = allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes)) return status;
  const int blocks = std::min(map.tiles, multiprocessors * (spills ? 1 : resident_blocks));
  kernel<<<blocks, factor_threads, bytes, stream>>>(map, data, progress);
  return cudaGetLastError();
}

}  // namespace

template <class F>
cudaError_t expand_tiles(const DeviceMatrix& A, Expansion how, const TileMap& map, F* tiles, cudaStream_t stream) {
  return launch_for(A, [&](auto scalar) {
    expand_kernel<decltype(scalar)><<<blocks_for(A.n * row_threads), block_threads, 0, stream>>>(A, how, map, tiles);
  });
}

template <class F>
cudaError_t factor_tiles(const TileMap& map, TileData<F> data, TileProgress* progress, int multiprocessors,
                         cudaStream_t stream) {
  const auto definite = data.in_double ? launch_factor<F, double, false> : launch_factor<F, F, false>;
  const auto indefinite = data.in_double ? launch_factor<F, double, true> : launch_factor<F, F, true>;
  return (data.negative != nullptr ? indefinite : definite)(map, data, progress, multiprocessors, stream);
}

template cudaError_t expand_tiles(const DeviceMatrix&, Expansion, const TileMap&, float*, cudaStream_t);
template cudaError_t expand_tiles(const DeviceMatrix&, Expansion, const TileMap&, double*, cudaStream_t);
template cudaError_t factor_tiles(const TileMap&, TileData<float>, TileProgress*, int, cudaStream_t);
template cudaError_t factor_tiles(const TileMap&, TileData<double>, TileProgress*, int, cudaStream_t);

}  // namespace gusset::detail::cuda
