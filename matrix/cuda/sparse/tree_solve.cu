// Substitution up a tree of fronts and back down, in four kernels: each way, one for the small panels and one for the
// rest.
//
// A thread block takes a panel and a few columns by ticket, and writes only that panel's unknowns. Its warps share out
// the products, each reading L straight into registers, and their sums are added in a fixed order. As for a band, the
// unknowns are their own flags: they start as a NaN that no result can be.
#include <cuda_pipeline.h>

#include <cuda/atomic>

#include "matrix/cuda/fragment.cuh"
#include "matrix/cuda/sparse/tree_kernels.hpp"

namespace gusset::detail::cuda {
namespace {

template <class F>
struct Unknowns {
  using Bits = std::conditional_t<sizeof(F) == 4, int, long long>;
  static constexpr Bits not_yet = -1;  // all ones

  __device__ auto cell(int place, int column) const {
    return ::cuda::atomic_ref<Bits, ::cuda::thread_scope_device>(reinterpret_cast<Bits&>(at(view, place, column)));
  }

  /// This lane's part of two 8 x 8 blocks for each group of columns. A negative place stands for zero. Hundreds of
  /// warps may wait for the same unknowns, so each rests between reads, for longer the more panels it has yet to wait
  /// for.
  template <int groups>
  __device__ void await(const int (&places)[4], int left, int panels_left, Pair<F> (&x)[2][groups]) const {
    Bits bits[4][groups];
    for (bool missing = true; __any_sync(whole_warp, missing);) {
      missing = false;
#pragma unroll
      for (int k = 0; k < 4 * groups; ++k) {
        const int place = places[k % 4], column = left + k / 4 * 8 + lane_row();
        bits[k % 4][k / 4] =
            place >= 0 && column < view.cols ? cell(place, column).load(::cuda::memory_order_relaxed) : 0;
      }
#pragma unroll
      for (int k = 0; k < 4 * groups; ++k) missing |= bits[k % 4][k / 4] == not_yet;
      if (missing && panels_left > 1) __nanosleep(50 * min(panels_left, 16));
    }
#pragma unroll
    for (int k = 0; k < 2 * groups; ++k)
      x[k % 2][k / 2] = {same_bits<F>(bits[k % 2 * 2][k / 2]), same_bits<F>(bits[k % 2 * 2 + 1][k / 2])};
  }

  __device__ void publish(int place, int column, F value) const {
    const auto bits = same_bits<Bits>(value);
    if (column < view.cols)
      cell(place, column).store(bits == not_yet ? not_yet - 1 : bits, ::cuda::memory_order_relaxed);
  }

  template <class To, class From>
  __device__ static To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof(To));
    return result;
  }

  MatrixView<F> view;
};

template <class F>
__device__ Pair<F> pair_or_zeros(const F* entries, Index position, bool present) {
  return present ? __ldg(reinterpret_cast<const Pair<F>*>(entries + position)) : Pair<F>{};
}

/// The array that one way of the substitution reads.
template <class F>
struct Sweep {
  const F* entries;
  bool conjugated;
};

/// For panels of up to `size` columns, and 8 `groups` columns of the right-hand side.
template <class F, int parts, int size, int groups>
struct PanelSolve {
  static constexpr int warps = size == small_panel ? 1 : (groups * parts == 1 ? 8 : 4);
  static constexpr int strips = size / 16;
  using Strip = Fragment<F>[groups][parts];
  using Sums = Strip[strips];

  struct Shared {
    F sums[warps][8 * groups][parts * size + 2];
    unsigned ticket;
    alignas(16) F diagonal[size][parts * size + 2];  ///< left out where there is no room, as for doubles on Turing
  };

  __device__ static F rest(const Shared& shared, int row, int column) {
    F sum = 0;
#pragma unroll
    for (int warp = 0; warp < warps; ++warp) sum -= shared.sums[warp][column][row];
    return sum;
  }

  __device__ static void multiply(Fragment<F> (&sum)[parts], Sweep<F> sweep, const Fragment<F>& L, Pair<F> x) {
    add_product<parts>(sum[0], sum[parts - 1], L.negated_pairs(false, parts == 2 && sweep.conjugated), x);
  }

  /// Adds L(the panel's rows of each source) times that source's unknowns, 16 real columns at a time.
  __device__ static void add_updates(const TreeMap& map, Sweep<F> sweep, const Panel& panel, Unknowns<F> results,
                                     int left, Sums& sums) {
    for (int first = 0; first < panel.update_count; first += 32) {
      Index own_start = 0;
      std::uint64_t own_columns = 0;
      int own_first = 0, own_depth = 0;
      if (first + lane_index() < panel.update_count) {
        const Update update = map.updates[panel.updates + first + lane_index()];
        const Panel& source = map.panels[update.source];
        own_start = parts * source.row_start(update.row);
        own_columns = update.columns;
        own_first = parts * source.first;
        own_depth = parts * source.width;
      }
      // An odd step spreads wide sources and narrow ones evenly among the warps.
      const auto first_slab = [](int update) { return 16 * ((warp_index() - 5 * update) & (warps - 1)); };
      for (unsigned rest = __ballot_sync(whole_warp, first_slab(lane_index()) < own_depth); rest != 0;
           rest &= rest - 1) {
        const int u = __ffs(rest) - 1;
        const Index start = __shfl_sync(whole_warp, own_start, u);
        const std::uint64_t columns = __shfl_sync(whole_warp, own_columns, u);
        const int source_first = __shfl_sync(whole_warp, own_first, u), depth = __shfl_sync(whole_warp, own_depth, u);
        for (int slab = first_slab(u); slab < depth; slab += 16 * warps) {
          const int k = slab + lane_column();
          Fragment<F> L[strips][2];
#pragma unroll
          for (int block = 0; block < 2 * strips; ++block) {
            const std::uint64_t bit = std::uint64_t{1} << (8 * block + lane_row());
            const Index row = start + __popcll(columns & (bit - 1)) * parts * Panel::pitch_of(depth / parts) + k;
#pragma unroll
            for (int b = 0; b < 2; ++b)
              (block % 2 == 0 ? L[block / 2][b].top : L[block / 2][b].bottom) =
                  pair_or_zeros(sweep.entries, row + 8 * b, (columns & bit) != 0 && k + 8 * b < depth);
          }
          const auto place = [&](int step) { return k + step < depth ? source_first + k + step : -1; };
          Pair<F> x[2][groups];
          results.await({place(0), place(1), place(8), place(9)}, left, panel.update_count - first - u - 1, x);
#pragma unroll
          for (int s = 0; s < strips; ++s)
            if ((columns >> 16 * s & 0xffff) != 0)
#pragma unroll
              for (int at = 0; at < 2 * groups; ++at) multiply(sums[s][at / 2], sweep, L[s][at % 2], x[at % 2][at / 2]);
        }
      }
    }
  }

  /// Adds L' times the unknowns of the panel's rows, 16 real ones at a time from the bottom, where they were solved
  /// first. A pair of real entries lies along a row, so their strip has its even columns on top and its odd ones below.
  __device__ static void add_rows(const TreeMap& map, Sweep<F> sweep, const Panel& panel, Unknowns<F> results, int left,
                                  Sums& sums) {
    const auto row = [&](int slab, int q) {
      return panel.width + 16 / parts * slab + q / parts * 4 + lane_index() % 4;
    };
    const auto place = [&](int slab, int q) {
      return slab >= 0 && row(slab, q) < panel.height ? parts * map.rows[panel.rows + row(slab, q)] + q % parts : -1;
    };
    int slab = (parts * (panel.height - panel.width) + 15) / 16 - 1 - warp_index();
    int next[4] = {place(slab, 0), place(slab, 1), place(slab, 2), place(slab, 3)};
    for (; slab >= 0; slab -= warps) {
      Pair<F> L[strips][4];
      int places[4];
#pragma unroll
      for (int q = 0; q < 4; ++q) {
#pragma unroll
        for (int s = 0; s < strips; ++s) {
          const int column = 16 * s + (parts == 1 ? 2 * lane_row() : q % 2 * 8 + lane_row());
          L[s][q] = pair_or_zeros(sweep.entries, parts * (panel.row_start(row(slab, q)) + column),
                                  row(slab, q) < panel.height && column < panel.width);
        }
        places[q] = next[q];
        next[q] = place(slab - warps, q);
      }
      Pair<F> x[2][groups];
      results.await(places, left, slab / warps, x);
#pragma unroll
      for (int s = 0; s < strips; ++s)
        if (16 * s < panel.width)
#pragma unroll
          for (int at = 0; at < 2 * groups; ++at) {
            const Pair<F> a = L[s][at % 2 * 2], b = L[s][at % 2 * 2 + 1];
            const Fragment<F> turned = parts == 1 ? Fragment<F>{{a.x, b.x}, {a.y, b.y}} : Fragment<F>{a, b};
            multiply(sums[s][at / 2], sweep, turned, x[at % 2][at / 2]);
          }
    }
  }

  /// Calls visit(real row of the panel, column, sum) for those of a strip that this lane holds.
  template <bool back, class Visit>
  __device__ static void for_sums(Strip& strip, int s, const Visit& visit) {
    constexpr bool alternating = back && parts == 1;
    const int top = 16 * s + (alternating ? 2 : 1) * lane_row(), bottom = top + (alternating ? 1 : 8);
#pragma unroll
    for (int at = 0; at < groups * parts; ++at) {
      const int part = at % parts, column = at / parts * 8 + lane_column();
      Fragment<F>& sum = strip[at / parts][part];
      visit(parts * top + part, column, sum.top.x);
      visit(parts * top + part, column + 1, sum.top.y);
      visit(parts * bottom + part, column, sum.bottom.x);
      visit(parts * bottom + part, column + 1, sum.bottom.y);
    }
  }

  /// results = W (given - sums), where W is the inverse of the diagonal block or, going back, its transpose.
  template <bool back, bool full, bool staged>
  __device__ static void finish(const Shared& shared, Sweep<F> sweep, const Panel& panel, Unknowns<F> results,
                                int left) {
    const auto stored = [&](int i, int j) {
      return staged ? shared.diagonal[i][j] : sweep.entries[parts * panel.row_start(i) + j];
    };
    const auto inverse = [&](int row, int real_column) -> F {
      const int i = back ? real_column / parts : row, j = back ? row : real_column / parts;
      if (full) return max(i, j) < panel.width ? stored(i, parts * j + real_column % parts) : 0;
      return i >= panel.width || j > i ? 0 : (i / 8 == j / 8 ? stored(i, j) : stored(j, i));
    };
    for (int s = warp_index(); 16 * s < panel.width; s += warps) {
      Strip products = {};
      const int i = 16 * s + lane_row(), end = parts * min(panel.width, back || full ? size : 16 * s + 16);
#pragma unroll 4
      for (int block = back && !full ? 2 * s : 0; 8 * block < end; ++block) {
        const int k = 8 * block + lane_column();
        const Fragment<F> W{{inverse(i, k), inverse(i, k + 1)}, {inverse(i + 8, k), inverse(i + 8, k + 1)}};
#pragma unroll
        for (int group = 0; group < groups; ++group)
          multiply(products[group], sweep, W,
                   {rest(shared, k, 8 * group + lane_row()), rest(shared, k + 1, 8 * group + lane_row())});
      }
      for_sums<false>(products, s, [&](int row, int column, F value) {
        if (row < parts * panel.width) results.publish(parts * panel.first + row, left + column, value);
      });
    }
  }
};

/// For the `count` panels of the step's schedule, which going back is read from its end, and then for its later ones.
template <class F, int parts, int size, int groups, bool back>
__global__ void __launch_bounds__(32 * PanelSolve<F, parts, size, groups>::warps,
                                  size == small_panel ? 16 / parts : 1 + groups)
    substitute_kernel(TreeMap map, TreeData<F> data, Sweep<F> sweep, SolveStep step, MatrixView<F> given,
                      Unknowns<F> results, unsigned* ticket, bool has_room) {
  using Solve = PanelSolve<F, parts, size, groups>;
  extern __shared__ double2 dynamic_shared[];
  auto& shared = *reinterpret_cast<typename Solve::Shared*>(dynamic_shared);
  if (threadIdx.x == 0) shared.ticket = atomicAdd(ticket, 1) + 1;
  __syncthreads();
  const unsigned tasks_each = gridDim.x / (step.count + step.later_count), task = shared.ticket / tasks_each;
  const int left = shared.ticket % tasks_each * 8 * groups;
  const bool later = !back && size != small_panel && task >= step.count;
  const bool staged = sizeof(F) == 4 || size == small_panel || has_room;
  const int index = later ? 0 : step.schedule[back ? step.count - 1 - task : task];
  const Panel panel = later ? step.later[task - step.count] : map.panels[index];
  const std::uint64_t negative = data.negative[index];
  const bool full = parts == 2 || data.has_full_inverse(negative != 0);

  constexpr int pairs = parts * size / 2;
  for (int row = threadIdx.x / pairs, column = threadIdx.x % pairs * 2;
       staged && !later && row < panel.width && column < parts * panel.width; row += 32 * Solve::warps / pairs)
    if (full || column / 8 >= row / 8)
      start_pair_copy(&shared.diagonal[row][column], sweep.entries + parts * panel.row_start(row) + column, true);
  __pipeline_commit();

  typename Solve::Sums sums = {};
#pragma unroll
  for (int s = 0; s < Solve::strips; ++s)
    Solve::template for_sums<back>(sums[s], s, [&](int row, int column, F& sum) {
      if (s % Solve::warps != warp_index() || row >= parts * panel.width || left + column >= given.cols) return;
      sum = at(given, parts * panel.first + row, left + column) * (back && (negative >> row / parts & 1) != 0 ? 1 : -1);
    });
  if constexpr (back) {
    Solve::add_rows(map, sweep, panel, results, left, sums);
  } else {
    Solve::add_updates(map, sweep, panel, results, left, sums);
  }
#pragma unroll
  for (int s = 0; s < Solve::strips; ++s)
    Solve::template for_sums<back>(sums[s], s,
                                   [&](int row, int column, F sum) { shared.sums[warp_index()][column][row] = sum; });
  __pipeline_wait_prior(0);
  __syncthreads();
  if (later) {
    for (int row = threadIdx.x; row < parts * panel.width; row += 32 * Solve::warps)
      for (int column = 0; column < min(8 * groups, int(given.cols) - left); ++column)
        at(given, parts * panel.first + row, left + column) = Solve::rest(shared, row, column);
  } else if (staged) {
    if (full) return Solve::template finish<back, true, true>(shared, sweep, panel, results, left);
    Solve::template finish<back, false, true>(shared, sweep, panel, results, left);
  } else {
    if (full) return Solve::template finish<back, true, false>(shared, sweep, panel, results, left);
    Solve::template finish<back, false, false>(shared, sweep, panel, results, left);
  }
}

template <class F, int parts, int size, int groups, bool back>
cudaError_t substitute(const TreeMap& map, SolveStep step, TreeData<F> data, bool transposed, MatrixView<F> given,
                       MatrixView<F> results, unsigned* tickets, cudaStream_t stream) {
  using Solve = PanelSolve<F, parts, size, groups>;
  constexpr bool small = size == small_panel;
  if (small || back) step.later_count = 0;
  if (!small) step.schedule += step.small_count;
  step.count = small ? step.small_count : step.count - step.small_count;
  if (step.count + step.later_count == 0) return cudaSuccess;
  const Sweep<F> sweep{data.entries + (back != transposed ? parts * data.upper : 0),
                       data.conjugates() ? back : transposed};
  const auto kernel = substitute_kernel<F, parts, size, groups, back>;
  int bytes = sizeof(typename Solve::Shared);
  const bool has_room = bytes <= 49'152 || bytes <= most_shared_bytes();
  if (!has_room) bytes -= sizeof(Solve::Shared::diagonal);
  if (bytes > 49'152)
    if (const cudaError_t status = allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes)) return status;
  kernel<<<(step.count + step.later_count) * blocks_for(given.cols, 8 * groups), 32 * Solve::warps, bytes, stream>>>(
      map, data, sweep, step, given, Unknowns<F>{results}, tickets + small, has_room);
  return cudaGetLastError();
}

// No kernel may start after one has failed to, or it would wait for ever.
template <class F, int parts, int groups>
cudaError_t substitute_both_sizes(const TreeMap& map, const SolveStep& step, TreeData<F> data, bool back,
                                  bool transposed, MatrixView<F> given, MatrixView<F> results, unsigned* tickets,
                                  cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  for (const auto launch :
       {back ? substitute<F, parts, tile_size, groups, true> : substitute<F, parts, small_panel, groups, false>,
        back ? substitute<F, parts, small_panel, groups, true> : substitute<F, parts, tile_size, groups, false>})
    if (!status) status = launch(map, step, data, transposed, given, results, tickets, stream);
  return status;
}

}  // namespace

template <class F>
cudaError_t substitute_tree(const TreeMap& map, const SolveStep& step, TreeData<F> data, bool back, bool transposed,
                            MatrixView<F> given, MatrixView<F> results, unsigned* tickets, cudaStream_t stream) {
  const auto real = given.cols <= 8 ? substitute_both_sizes<F, 1, 1> : substitute_both_sizes<F, 1, 2>;
  return (data.parts == 2 ? substitute_both_sizes<F, 2, 1> : real)(map, step, data, back, transposed, given, results,
                                                                   tickets, stream);
}

template cudaError_t substitute_tree(const TreeMap&, const SolveStep&, TreeData<float>, bool, bool, MatrixView<float>,
                                     MatrixView<float>, unsigned*, cudaStream_t);
template cudaError_t substitute_tree(const TreeMap&, const SolveStep&, TreeData<double>, bool, bool, MatrixView<double>,
                                     MatrixView<double>, unsigned*, cudaStream_t);

}  // namespace gusset::detail::cuda
