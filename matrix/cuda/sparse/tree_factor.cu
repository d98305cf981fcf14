// A = L S R' on a whole tree of fronts, in one kernel.
//
// As for a band, a thread block takes a tile by ticket, keeps it in registers, subtracts its updates, finishes it, and
// raises its flag. Here a tile is up to 64 rows of a panel. Arithmetic is in the factors' own precision.
#include "matrix/cuda/sparse/tree_pivots.cuh"
#include "matrix/cuda/sparse/tree_updates.cuh"

namespace gusset::detail::cuda {
namespace {

/// As many as the registers allow.
template <class F, int parts>
constexpr int resident_blocks = sizeof(F) * parts > 8 ? 2 : 3;

/// Of a full inverse in shared memory. A warp's reads of a block then meet no bank twice.
template <int parts>
constexpr int inverse_pitch = parts* tile_size + 8;

/// Only a tile of complex doubles can be too large for shared memory.
template <class F, int parts>
__device__ bool is_spilled(Spill spill) {
  return sizeof(F) * parts > 8 && spill.data != nullptr;
}

template <class F>
__device__ Pair<F>& pair_at(F* entries, Index position) {
  return *reinterpret_cast<Pair<F>*>(entries + position);
}

/// Calls visit(block row, this lane's pair in each part, its place among the entries) in block column k of the tile.
template <class F, class Visit>
__device__ void for_pairs(Fragment<F>& re, Fragment<F>& im, int k, const Target& tile, const Visit& visit) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int block_row = 2 * warp_index() + half, row = 8 * block_row + lane_row(), column = 8 * k + lane_column();
    if (tile.has(row, column))
      visit(block_row, half == 0 ? re.top : re.bottom, half == 0 ? im.top : im.bottom, tile.position(row, column));
  }
}

// Complex entries move a part at a time. Wider accesses would tie each part to the other's registers, and the products
// need those of one part side by side.
template <int parts, class F>
__device__ void load_column(Fragment<F>& re, Fragment<F>& im, int k, const Target& tile, F* entries) {
  for_pairs(re, im, k, tile, [&](int, Pair<F>& real, Pair<F>& imaginary, Index at) {
    if (parts == 1) return void(real = __ldcg(&pair_at(entries, at)));
    real = {__ldcg(&entries[2 * at]), __ldcg(&entries[2 * at + 2])};
    imaginary = {__ldcg(&entries[2 * at + 1]), __ldcg(&entries[2 * at + 3])};
  });
}

template <int parts, class F>
__device__ void store_column(Fragment<F> re, Fragment<F> im, int k, const Target& tile, F* entries) {
  for_pairs(re, im, k, tile, [&](int, Pair<F> real, Pair<F> imaginary, Index at) {
    if (parts == 1) return void(pair_at(entries, at) = real);
    const F values[] = {real.x, imaginary.x, real.y, imaginary.y};
    for (int part = 0; part < 4; ++part) entries[2 * at + part] = values[part];
  });
}

template <int parts, class F>
__device__ void store_tile(Held<F> (&C)[parts], const Target& tile, F* entries) {
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k) store_column<parts>(C[0][k], C[parts - 1][k], k, tile, entries);
}

// ---- The diagonal block ----

/// Cholesky's method in registers. If a pivot is not positive it is noted in `trial`, and nothing is written.
template <class F>
__device__ bool finish_definite(Held<F>& C, const Target& tile, const TreeData<F>& data, TileProgress& trial,
                                Flags flags, F* shared) {
  for_held(C, [&](int i, int j, F& entry) { entry = i == j && i >= tile.count ? 1 : entry; });
  cholesky(C, shared, {data.pivots, unsigned(tile.panel.first), tile.count, &trial});
  if (trial.failed_place != ~0U) return false;
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k)
    for_pairs(C[k], C[k], k, tile, [&](int i, Pair<F>, Pair<F>, Index at) {
      if (i >= k) pair_at(data.entries, at) = load_stored(shared, i, k);
    });
  flags.publish(tile.flag());
  // The solves want the whole inverse. It is off the chain, now that the flag is up.
  if (16 * warp_index() + 8 >= tile.count) return true;
  for_held(C, [](int i, int j, F& entry) { entry = i == j ? 1 : 0; });
  divide(C, shared, tile.blocks());
#pragma unroll
  for (int k = 0; k < tile_blocks; ++k)
    for_pairs(C[k], C[k], k, tile, [&](int i, Pair<F> pair, Pair<F>, Index at) {
      if (i < k) pair_at(data.entries, at) = pair;
    });
  return true;
}

struct Inverted {
  int failed;
  std::uint64_t negative;
};

/// Out of line, so that it takes no registers from the tile.
template <int parts, class F>
__noinline__ __device__ Inverted invert_with_pivots(const Panel& panel, TreeData<F> data) {
  using Work = typename BlockInverter<F, parts>::Shared;
  extern __shared__ double2 dynamic_shared[];
  const auto invert = [&](Work* work) -> Inverted {
    BlockInverter<F, parts> inverter(*work, panel, data);
    const int failed = inverter.eliminate();
    return {failed, failed < 0 ? inverter.write() : 0};
  };
  if (is_spilled<F, parts>(data.spill)) return invert(own_share<Work>(data.spill));
  return invert(reinterpret_cast<Work*>(dynamic_shared));
}

/// Most blocks of a real symmetric matrix are definite, even if it is not. After a failure the flag goes up all the
/// same, so that every other tile can finish.
template <int parts, class F>
__device__ void finish_diagonal(Held<F> (&C)[parts], const Target& tile, int panel, const TreeData<F>& data,
                                TreeProgress* progress, TileProgress& trial, Flags flags, F* shared) {
  const bool may_pivot = parts == 2 || data.form != Form::definite;
  if (may_pivot) store_tile(C, tile, data.entries);
  if constexpr (parts == 1)
    if (data.form != Form::general && finish_definite(C[0], tile, data, trial, flags, shared)) return;
  __syncthreads();
  unsigned failed = trial.failed_place;
  std::uint64_t negative = 0;
  if (may_pivot) {
    const Inverted block = invert_with_pivots<parts>(tile.panel, data);
    const int bad = block.failed;
    negative = block.negative;
    // If the two methods disagree on whether the block is definite, it is singular to rounding.
    if (bad >= 0 || data.has_full_inverse(negative != 0)) failed = bad < 0 ? ~0U : tile.panel.first + bad;
  }
  if (threadIdx.x == 0) {
    if (failed != ~0U) atomicMin(&progress->tiles.failed_place, failed);
    if (negative != 0) atomicAnd(&progress->definite, 0U);
    data.negative[panel] = negative;
  }
  flags.publish(tile.flag(), negative != 0);
}

// ---- The rows below it ----

template <class F>
__device__ void divide_by_triangle(Held<F>& C, const Target& tile, F* entries, F* shared) {
  for (int i = warp_index(); i < tile.blocks(); i += factor_threads / 32)
    for (int k = 0; k <= i; ++k) {
      const int row = 8 * i + lane_row(), column = 8 * k + lane_column();
      const bool present = max(row, column) < tile.panel.width;
      start_pair_copy(shared + tile_position(row, column), entries + (present ? tile.panel.row_start(row) + column : 0),
                      present);
    }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (16 * warp_index() < tile.count) divide(C, shared, tile.blocks());
}

/// Writes C W' S, with the W of the other array.
template <int parts, class F>
__device__ void multiply_by_inverse(Held<F> (&C)[parts], const Target& tile, const TreeData<F>& data,
                                    std::uint64_t negative, F* shared) {
  const bool spilled = is_spilled<F, parts>(data.spill);
  F* const inverse = spilled ? own_share<F>(data.spill) : shared;
  for (int row = warp_index(); row < 8 * tile.blocks(); row += factor_threads / 32)
    for (int column = 2 * lane_index(); column < parts * 8 * tile.blocks(); column += 64) {
      const bool present = max(row, column / parts) < tile.panel.width;
      const Index at = parts * (tile.other.entries + tile.panel.row_start(row)) + column;
      F* const to = inverse + row * inverse_pitch<parts> + column;
      const F* const from = data.entries + (present ? at : 0);
      spilled ? copy_pair(to, from, present) : start_pair_copy(to, from, present);
    }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (16 * warp_index() >= tile.count) return;
  for (int j = 0; j < tile.blocks(); ++j) {
    F* const W = inverse + (8 * j + lane_row()) * inverse_pitch<parts> + parts * lane_column();
    Fragment<F> sums[2] = {};  // the two parts, or two chains of real products side by side
#pragma unroll
    for (int k = 0; k < tile_blocks; ++k) {
      if (k >= tile.blocks()) break;
      if constexpr (parts == 1) {
        sums[k % 2].add_product(C[0][k], pair_at(W, 8 * k));
      } else {
        const Pair<F> first = pair_at(W, 16 * k), second = pair_at(W, 16 * k + 2), re{first.x, second.x};
        const auto im = [&](bool negated) {
          return Pair<F>{negated_if(negated, first.y), negated_if(negated, second.y)};
        };
        sums[0].add_product(C[0][k], re);
        sums[1].add_product(C[0][k], im(data.conjugates()));
        sums[0].add_product(C[1][k], im(!data.conjugates()));
        sums[1].add_product(C[1][k], re);
      }
    }
    const Fragment<F> a = sums[0].negated(unsigned(negative >> 8 * j)),
                      b = sums[1].negated(unsigned(negative >> 8 * j));
    const Fragment<F> both{{a.top.x + b.top.x, a.top.y + b.top.y}, {a.bottom.x + b.bottom.x, a.bottom.y + b.bottom.y}};
    store_column<parts>(parts == 1 ? both : a, b, j, tile, data.entries);
  }
}

template <int parts, class F>
__device__ void finish_rows(Held<F> (&C)[parts], const Target& tile, int panel, const TreeData<F>& data, Flags flags,
                            F* shared) {
  const unsigned state = threadIdx.x == 0 ? flags.await(tile.panel.first_tile) : 0;
  const bool any_negative = __syncthreads_or(int(state)) != 0;
  if (data.has_full_inverse(any_negative) || parts == 2) {
    multiply_by_inverse(C, tile, data, any_negative ? __ldcg(&data.negative[panel]) : 0, shared);
  } else {
    divide_by_triangle(C[0], tile, data.entries, shared);
    store_tile(C, tile, data.entries);
  }
  flags.publish(tile.flag(), any_negative);
}

struct Job {
  Target tile;
  int panel;  ///< -1 if no task is left
  bool early;
  bool follows_early;
};

/// For LU a task has two tickets, one for each array. The first does the diagonal block for both.
template <class F>
__device__ Job next_job(const TreeMap& map, const TreeData<F>& data, TreeProgress* progress) {
  const unsigned both = data.arrays() - 1;
  for (;;) {
    const unsigned ticket = atomicAdd(&progress->tiles.ticket, 1) + 1, side = ticket & both;
    if (ticket >> both >= map.task_count) return {{}, -1, false, false};
    const TreeMap::Task task = map.tasks[ticket >> both];
    if (task.tile == 0 && side == 1) continue;
    Panel panel = map.panels[task.panel];
    const int early_updates = map.early_updates[task.panel];
    if (task.early && early_updates == 0) continue;
    panel.updates += task.early ? 0 : early_updates;
    panel.update_count = task.early ? early_updates : panel.update_count - early_updates;
    const int top = task.tile == 0 ? 0 : panel.width + (task.tile - 1) * tile_size;
    const int count = task.tile == 0 ? panel.width : min(tile_size, panel.height - top);
    const auto array = [&](unsigned which) { return which == 0 ? Array{0, 0} : Array{data.upper, map.tiles}; };
    return {{panel, top, count, array(side), array(side ^ both)},
            task.panel,
            task.early != 0,
            !task.early && early_updates > 0};
  }
}

template <class F, int parts>
__global__ void __launch_bounds__(factor_threads, resident_blocks<F, parts>)
    factor_kernel(TreeMap map, TreeData<F> data, TreeProgress* progress) {
  extern __shared__ double2 dynamic_shared[];
  __shared__ Batch batch;
  __shared__ Job job;
  __shared__ TileProgress trial;
  F* const shared = reinterpret_cast<F*>(dynamic_shared);
  const Flags flags{reinterpret_cast<unsigned*>(progress + 1)}, early_flags{flags.flags + data.arrays() * map.tiles};
  const Target& tile = job.tile;
  for (;; __syncthreads()) {
    if (threadIdx.x == 0) {
      job = next_job(map, data, progress);
      trial.failed_place = ~0U;
      if (job.follows_early) early_flags.await(tile.flag());
    }
    __syncthreads();
    if (job.panel < 0) return;
    Held<F> C[parts] = {};
#pragma unroll
    for (int k = 0; k < tile_blocks; ++k) load_column<parts>(C[0][k], C[parts - 1][k], k, tile, data.entries);
    subtract_updates(C, map, data, tile, flags, batch, shared);
    if (job.early) {
      store_tile(C, tile, data.entries);
      early_flags.publish(tile.flag());
    } else if (tile.is_diagonal()) {
      finish_diagonal(C, tile, job.panel, data, progress, trial, flags, shared);
    } else {
      finish_rows(C, tile, job.panel, data, flags, shared);
    }
  }
}

template <class F, int parts>
cudaError_t launch(const TreeMap& map, TreeData<F> data, TreeProgress* progress, int multiprocessors,
                   cudaStream_t stream) {
  constexpr int for_slabs = 2 * stages * slab_entries * sizeof(F);
  constexpr int for_block =
      std::max(tile_size * inverse_pitch<parts> * sizeof(F), sizeof(typename BlockInverter<F, parts>::Shared));
  const bool spills = data.spill.data != nullptr;
  if (spills && data.spill.each < for_block) return cudaErrorInvalidValue;
  const int bytes = spills ? for_slabs : std::max(for_slabs, for_block);
  const auto kernel = factor_kernel<F, parts>;
  if (const cudaError_t status = allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes)) return status;
  const Index blocks = std::min<Index>(Index{map.task_count} * data.arrays(),
                                       multiprocessors * (spills ? 1 : resident_blocks<F, parts>));
  kernel<<<unsigned(blocks), factor_threads, bytes, stream>>>(map, data, progress);
  return cudaGetLastError();
}

}  // namespace

template <class F>
cudaError_t factor_tree(const TreeMap& map, TreeData<F> data, TreeProgress* progress, int multiprocessors,
                        cudaStream_t stream) {
  return (data.parts == 2 ? launch<F, 2> : launch<F, 1>)(map, data, progress, multiprocessors, stream);
}

template cudaError_t factor_tree(const TreeMap&, TreeData<float>, TreeProgress*, int, cudaStream_t);
template cudaError_t factor_tree(const TreeMap&, TreeData<double>, TreeProgress*, int, cudaStream_t);

}  // namespace gusset::detail::cuda
