// Partial pivoting on a matrix that lies by rows, so that moving a row moves consecutive memory.
//
// A leaf is 32 columns wide, and each thread keeps one of its rows in registers. Rows never change threads; they are
// relabelled, and written to their places at the end. For each column every block posts its best candidate, whole,
// and reads all the others. One trip through the second-level cache thus both finds the pivot and hands its row
// round. A posted word carries the leaf's parity, so the mail is its own flag and is never cleared. Only the next
// column is updated before its search; the others are updated while the mail is on its way.
#include <cuda_pipeline.h>

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/scalars.cuh"
#include "matrix/cuda/tile_layout.cuh"

namespace gusset::detail::cuda {
namespace {

constexpr int retired = 0x3fffffff;  // the place of a candidate that is none

/// Orders candidates by size, with a NaN above every number.
template <class T>
__device__ unsigned key_of(T value, int place) {
  return place == retired ? 0 : size_bits(value) + 1;
}

/// The first lane with the largest key.
__device__ int best_lane(unsigned key) { return __ffs(__ballot_sync(whole_warp, key == warp_max(key))) - 1; }

template <class T>
constexpr int words_of = sizeof(T) / 4;

/// A row of a leaf. It moves 16 bytes at a time.
template <class T>
struct LeafRow {
  static constexpr int each = 16 / sizeof(T);
  struct alignas(16) Chunk {
    T entries[each];
  };

  __device__ T& operator[](int j) { return chunks[j / each].entries[j % each]; }

  Chunk chunks[leaf_width / each];
};

template <class T>
__device__ void post(long long* to, T value, int place, unsigned parity) {
  unsigned words[words_of<T>];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (int k = 0; k < words_of<T>; ++k)
    asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(to + k * leaf_width),
                 "l"(static_cast<long long>(parity << 31 | place) << 32 | words[k])
                 : "memory");
}

template <class T>
__device__ void await(const long long* from, unsigned parity, T& value, int& place) {
  unsigned long long posted[words_of<T>];
  do {
#pragma unroll
    for (int k = 0; k < words_of<T>; ++k)
      asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(posted[k]) : "l"(from + k * leaf_width) : "memory");
  } while (posted[0] >> 63 != parity || posted[words_of<T> - 1] >> 63 != parity);
  const unsigned words[] = {unsigned(posted[0]), unsigned(posted[words_of<T> - 1])};
  memcpy(&value, words, sizeof value);
  place = int(posted[0] >> 32) & retired;
}

template <class F, int warps>
__global__ void __launch_bounds__(32 * warps)
    leaf_kernel(MatrixView<Native<F>> rows, Index first, Pivoting pivoting, RowMoves* moves) {
  using T = Native<F>;
  using Row = LeafRow<T>;
  __shared__ unsigned own_keys[warps];
  __shared__ Row own_best;
  __shared__ Row offers[2][warps];  // the best of the blocks that each warp has read, for even and for odd columns
  __shared__ unsigned keys[warps];
  __shared__ int places[warps];
  const int lane = lane_index();
  const int warp = warp_index();
  const auto origin = int(thread_index());
  const bool present = first + origin < rows.cols;
  const unsigned parity = first / leaf_width % 2;
  const auto row_at = [&](int row) -> Row& { return reinterpret_cast<Row&>(at(rows, first, first + row)); };
  Row a = {};
  if (present) a = row_at(origin);

  int place = present ? origin : retired;  // below j once the row has been a pivot
  int taken_from = 0;
  int best = 0;
#pragma unroll
  for (int j = 0; j < leaf_width; ++j) {
    const auto box = [&](int block) {
      return pivoting.mail + (block * leaf_width + j) * leaf_width * words_of<T> + lane;
    };
    Row& last_pivot_row = offers[1 - j % 2][best];
    const int offered = place < j ? retired : place;
    const unsigned key = key_of(a[j], offered);
    const int own_lane = best_lane(key);
    if (lane == own_lane) own_keys[warp] = key;
    __syncthreads();
    if (warp == best_lane(own_keys[lane % warps])) {
#pragma unroll
      for (int k = max(0, j - 1) / Row::each; k < leaf_width / Row::each; ++k)
        if (lane == own_lane) own_best.chunks[k] = a.chunks[k];
      __syncwarp();
      T value = own_best[lane];
      if (j > 0 && lane > j) value = minus_product(value, own_best[j - 1], last_pivot_row[lane]);
      post(box(blockIdx.x), value, __shfl_sync(whole_warp, offered, own_lane), parity);
    }
    if (j > 0 && place >= j) {
#pragma unroll
      for (int k = j + 1; k < leaf_width; ++k) a[k] = minus_product(a[k], a[j - 1], last_pivot_row[k]);
    }
    unsigned most = 0;
    for (int block = warp; block < gridDim.x; block += warps) {
      T value;
      int where;
      await(box(block), parity, value, where);
      const unsigned other = __shfl_sync(whole_warp, key_of(value, where), j);
      if (other <= most) continue;
      most = other;
      offers[j % 2][warp][lane] = value;
      if (lane == 0) places[warp] = where;
    }
    if (lane == 0) keys[warp] = most;
    __syncthreads();

    best = best_lane(keys[lane % warps]);
    const int chosen = places[best];
    if (place == chosen) {
      if (a[j] == T(0) || !isfinite(size_from<RealOf<F>>(size_bits(a[j]))))
        atomicMin(pivoting.failed_place, unsigned(first + j));
      taken_from = chosen;
      place = j;
    } else if (place >= j) {
      if (place == j) place = chosen;
      a[j] = a[j] / offers[j % 2][best][j];
      if (j + 1 < leaf_width) a[j + 1] = minus_product(a[j + 1], a[j], offers[j % 2][best][j + 1]);
    }
  }

  if (!present) return;
  row_at(place) = a;
  if (place < leaf_width) pivoting.pivots[first + place] = first + taken_from + 1;
  if (place < leaf_width) moves->from[place] = origin;
  if (origin < leaf_width) moves->to[origin] = place;
}

/// Follows row i through the swaps, forwards and backwards.
__global__ void trace_kernel(const std::int64_t* pivots, Index first, int count, RowMoves* moves) {
  __shared__ int partner[widest_lu_panel];
  for (int k = threadIdx.x; k < count; k += blockDim.x) partner[k] = int(pivots[first + k] - 1 - first);
  __syncthreads();
  const auto swapped = [&](int row, int k) { return row == k ? partner[k] : (row == partner[k] ? k : row); };
  const auto i = int(thread_index());
  int to = i;
  int from = i;
#pragma unroll 8
  for (int k = 0; k < count; ++k) {
    to = swapped(to, k);
    from = swapped(from, count - 1 - k);
  }
  moves->to[i] = to;
  moves->from[i] = from;
}

// A row beyond the first `count` can only move into them, and is replaced by one of them. So the rising rows are
// read first, and then each of the first rows makes way for its successor.
template <class Entry>
__device__ void make_way(MatrixView<Entry> rows, const RowMoves* moves, int count, int i, Index column, Entry rising) {
  const int to = moves->to[i];
  if (to == i) return;
  if (to >= count) at(rows, column, to) = at(rows, column, i);
  at(rows, column, i) = rising;
}

/// A block takes 32 columns, and a warp one row of them.
template <class T>
__global__ void __launch_bounds__(32 * leaf_width)
    follow_kernel(MatrixView<T> rows, const RowMoves* moves, Index leaf) {
  const Index column = Index{blockIdx.x} * 32 + lane_index();
  if (column - lane_index() == leaf) return;
  const T rising = at(rows, column, moves->from[warp_index()]);
  __syncthreads();
  make_way(rows, moves, leaf_width, warp_index(), column, rising);
}

/// A block of leaf_rows_kernel takes so many columns, and has a warp for each.
constexpr int strip = 8;

// Forward substitution, one leaf's rows at a time: X_k = inv(L_kk) (B_k - L_k,s X_s) over the earlier leaves s. Right
// of the leaf X is U, and s starts where the halving that parts the column from the leaf does, since the products of
// the larger halves have been subtracted. Elsewhere X is inv(L), and s starts at the column's own leaf.
template <class T>
__global__ void __launch_bounds__(32 * strip)
    leaf_rows_kernel(MatrixView<T> square, int leaf, MatrixView<T> inverse, int span) {
  using Row = LeafRow<T>;
  using Chunk = typename Row::Chunk;
  constexpr int most_earlier = widest_lu_panel * 4 / sizeof(T);  // only real floats need a whole panel's inverse
  __shared__ T diagonal[leaf_width][leaf_width + 1];
  __shared__ Chunk earlier[most_earlier][strip / Row::each];
  const int lane = lane_index(), warp = warp_index();
  const int left = leaf / span * span + blockIdx.x * strip;
  const bool of_u = left >= leaf + leaf_width;
  const MatrixView<T> X = of_u ? square : inverse;
  const int first = of_u ? leaf & -(2 << (31 - __clz(left ^ leaf))) : left / leaf_width * leaf_width;
  const int count = leaf - first;
  T x = of_u ? at(X, left + warp, leaf + lane) : T(left + warp == leaf + lane ? 1 : 0);
#pragma unroll
  for (int i = warp; i < leaf_width; i += strip) diagonal[i][lane] = at(square, leaf + lane, leaf + i);
  for (int s = threadIdx.x; s < count; s += 32 * strip)
#pragma unroll
    for (int j = 0; j < strip / Row::each; ++j)
      __pipeline_memcpy_async(&earlier[s][j], &at(X, left + j * Row::each, first + s), 16);
  __pipeline_commit();

  // A lane has a row of L, and a warp an eighth of its length. Many loads at once spare most of the waits for them.
  constexpr int at_once = 8;
  const int share = count / strip / Row::each;
  const Chunk* const l = reinterpret_cast<const Chunk*>(&at(square, first, leaf + lane)) + warp * share;
  Chunk chunks[at_once];
  const auto load = [&](int from) {
#pragma unroll
    for (int k = 0; k < at_once; ++k)
      if (from + k < share) chunks[k] = l[from + k];
  };
  load(0);
  __pipeline_wait_prior(0);
  __syncthreads();
  T own[strip];
#pragma unroll
  for (int j = 0; j < strip; ++j) own[j] = T(0);
  for (int from = 0; from < share; load(from += at_once))
#pragma unroll
    for (int k = 0; k < at_once * Row::each; ++k) {
      if (from + k / Row::each >= share) break;
      const Chunk* const row = earlier[(warp * share + from) * Row::each + k];
#pragma unroll
      for (int j = 0; j < strip; ++j)
        own[j] = minus_product(own[j], chunks[k / Row::each].entries[k % Row::each],
                               row[j / Row::each].entries[j % Row::each]);
    }
  __syncthreads();
  auto& sums = reinterpret_cast<T(&)[strip][strip][leaf_width]>(earlier);
#pragma unroll
  for (int j = 0; j < strip; ++j) sums[warp][j][lane] = own[j];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < strip; ++k) x = x + sums[k][warp][lane];
#pragma unroll
  for (int k = 0; k < leaf_width - 1; ++k) {
    const T known = of_lane(x, k);
    if (lane > k) x = minus_product(x, diagonal[lane][k], known);
  }
  at(X, left + warp, leaf + lane) = x;
}

/// The grid's y is the row.
__global__ void move_kernel(MatrixView<float4> rows, const RowMoves* moves, float4* scratch, bool reading) {
  const Index column = thread_index();
  const int i = blockIdx.y;
  if (column >= rows.rows || moves->from[i] == i) return;
  float4& rising = scratch[column + i * rows.rows];
  if (reading) {
    rising = at(rows, column, moves->from[i]);
  } else {
    make_way(rows, moves, gridDim.y, i, column, rising);
  }
}

}  // namespace

// The blocks wait for each other, so they are launched to run all at once. A block is quickest when it has no more
// warps than there are blocks to read. The small blocks start at an even leaf and have fresh mail, since a box that
// has lain idle may have either parity.
template <class F>
cudaError_t factor_leaf(MatrixView<F> rows, Index first, Pivoting pivoting, RowMoves* moves, cudaStream_t stream) {
  static_assert(words_of<F> <= 2);
  constexpr int large = leaf_block_rows(scalar_of<F>);
  constexpr int small = 32 * small_leaf_blocks;
  const bool few = rows.cols - first <= small * small_leaf_blocks;
  if (!few) pivoting.mail += small_leaf_blocks * leaf_width * leaf_width * words_of<F>;
  const int threads = few ? small : large;
  void* arguments[] = {&rows, &first, &pivoting, &moves};
  return cudaLaunchCooperativeKernel(
      reinterpret_cast<void*>(few ? leaf_kernel<F, small / 32> : leaf_kernel<F, large / 32>),
      blocks_for(rows.cols - first, threads), threads, arguments, 0, stream);
}

cudaError_t trace_swaps(const std::int64_t* pivots, Index first, int count, RowMoves* moves, cudaStream_t stream) {
  trace_kernel<<<count / tile_size, tile_size, 0, stream>>>(pivots, first, count, moves);
  return cudaGetLastError();
}

template <class F>
cudaError_t follow_leaf(MatrixView<F> rows, const RowMoves* moves, Index leaf, cudaStream_t stream) {
  follow_kernel<<<blocks_for(rows.rows, 32), 32 * leaf_width, 0, stream>>>(native(rows), moves, leaf);
  return cudaGetLastError();
}

template <class F>
cudaError_t finish_leaf_rows(MatrixView<F> square, int leaf, MatrixView<F> inverse, int span, cudaStream_t stream) {
  leaf_rows_kernel<<<blocks_for(square.rows - leaf / span * span, strip), 32 * strip, 0, stream>>>(
      native(square), leaf, native(inverse), span);
  return cudaGetLastError();
}

template <class F>
cudaError_t move_rows(MatrixView<F> rows, const RowMoves* moves, int count, F* scratch, cudaStream_t stream) {
  if (rows.rows == 0) return cudaSuccess;
  constexpr int each = LeafRow<F>::each;
  const MatrixView<float4> fours{reinterpret_cast<float4*>(rows.data), rows.rows / each, rows.cols, rows.stride / each};
  for (const bool reading : {true, false})
    move_kernel<<<dim3(blocks_for(fours.rows), count), block_threads, 0, stream>>>(
        fours, moves, reinterpret_cast<float4*>(scratch), reading);
  return cudaGetLastError();
}

#define GUSSET_PIVOT_KERNELS(F)                                                                \
  template cudaError_t factor_leaf(MatrixView<F>, Index, Pivoting, RowMoves*, cudaStream_t);   \
  template cudaError_t follow_leaf(MatrixView<F>, const RowMoves*, Index, cudaStream_t);       \
  template cudaError_t finish_leaf_rows(MatrixView<F>, int, MatrixView<F>, int, cudaStream_t); \
  template cudaError_t move_rows(MatrixView<F>, const RowMoves*, int, F*, cudaStream_t)
GUSSET_PIVOT_KERNELS(float);
GUSSET_PIVOT_KERNELS(double);
GUSSET_PIVOT_KERNELS(std::complex<float>);

}  // namespace gusset::detail::cuda
