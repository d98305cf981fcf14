#include "matrix/cuda/dense/ldlt_kernels.hpp"
#include "matrix/cuda/scalars.cuh"
#include "matrix/cuda/tile_layout.cuh"

namespace gusset::detail::cuda {
namespace {

/// Entry (i, j) of the part that is not yet eliminated.
template <class F>
__device__ Native<F> symmetric_entry(const PartialLdlt<F>& state, Index i, Index j) {
  return mirror(at(native(state.A), max(i, j), min(i, j)), state.D.hermitian && i < j);
}

/// Entry (i, j) of mirror(L D).
template <class F>
__device__ Native<F> weighed_entry(const PartialLdlt<F>& state, Index i, Index j) {
  using T = Native<F>;
  const auto L = native(state.A);
  const T* below = reinterpret_cast<const T*>(state.D.subdiagonal);
  T sum = at(L, i, j) * reinterpret_cast<const T*>(state.D.diagonal)[j];
  if (!(below[j] == T(0))) sum = sum + at(L, i, j + 1) * below[j];
  if (j > 0 && !(below[j - 1] == T(0))) sum = sum + at(L, i, j - 1) * mirror(below[j - 1], state.D.hermitian);
  return mirror(sum, state.D.hermitian);
}

/// The grid's y is the candidate. The threads beyond its column take its row of V.
template <class F>
__global__ void gather_kernel(PartialLdlt<F> state, const __grid_constant__ Candidates candidates, MatrixView<F> C,
                              MatrixView<F> V) {
  const Index place = candidates.place[blockIdx.y];
  const Index i = state.done + thread_index();
  if (i < C.rows) at(native(C), i, blockIdx.y) = symmetric_entry(state, i, place);
  if (const Index j = i - C.rows; j >= 0 && j < V.cols)
    at(native(V), blockIdx.y, j) = weighed_entry(state, place, state.applied + j);
}

template <class F>
__global__ void weigh_kernel(PartialLdlt<F> state, MatrixView<F> V) {
  const Index i = state.done + thread_index();
  if (thread_index() >= V.rows) return;
  at(native(V), thread_index(), blockIdx.y) =
      i < state.A.rows ? weighed_entry(state, i, state.applied + blockIdx.y) : Native<F>(0);
}

// ---- The candidates' block ----

constexpr int pivot_warps = 8;

/// A key is an entry's size_bits, with its row or column in place of the last few.
constexpr unsigned index_bits = most_candidates - 1;

// The whole square stays in registers, with rows dealt to the warps and columns to the lanes, and nothing is exchanged.
// A pivot's column restarts as the identity's, so the row operations turn the closed columns into inv(L). When a row
// becomes a pivot it thus has a column of L D where the columns are open, and one of inv(L') where they are closed.
//
// The pivot is the largest diagonal entry, if that is at least half of the largest in its row, and not far below the
// largest that the square had. Every warp keeps a copy of the diagonal, so such a step has one barrier. Otherwise, and
// at first, the whole square is searched as by Bunch and Parlett (SIAM J. Numer. Anal. 8, 1971): a diagonal entry must
// be half of the largest of all, or else the pivot is the 2 x 2 block around that one.
template <class F>
__global__ void __launch_bounds__(32 * pivot_warps, 1)
    pivot_kernel(BlockDiagonal<F> D, const __grid_constant__ Candidates candidates, MatrixView<Native<F>> C,
                 Native<F>* M, Native<F>* inner, Trial* trial) {
  using T = Native<F>;
  using R = RealOf<F>;
  constexpr int size = candidates_for<F>;
  constexpr int held_rows = size / pivot_warps;
  constexpr int held_columns = size / 32;
  using Row = T[held_columns];
  __shared__ T published[4][size];  // a ring, since warps may still be reading the last two
  __shared__ unsigned keys[2][pivot_warps];
  const int warp = warp_index();
  const int lane = lane_index();
  const int count = candidates.count;

  Row a[held_rows];
  Row diagonal;                 // only to choose by: its rounding differs from that of `a`
  unsigned open_rows = 0;       // a bit for each
  unsigned open[held_columns];  // masks a column's keys
#pragma unroll
  for (int c = 0; c < held_columns; ++c) {
    const int j = lane + 32 * c;
    const Index place = candidates.place[min(j, count - 1)];
    open[c] = j < count ? ~index_bits : 0;
    diagonal[c] = j < count ? at(C, place, j) : T(0);
#pragma unroll
    for (int r = 0; r < held_rows; ++r) {
      const int i = warp + pivot_warps * r;
      open_rows |= unsigned(i < count) << r;
      a[r][c] = i < count && j < count ? mirror(at(C, place, i), D.hermitian) : T(0);
    }
  }
  __syncthreads();
#pragma unroll
  for (int c = 0; c < held_columns; ++c)
    for (int i = warp; i < count && open[c] != 0; i += pivot_warps) at(C, candidates.place[lane + 32 * c], i) = T(0);

  int step = 0;
  unsigned turn = 0;
  const auto size_of = [](unsigned key) { return size_from<R>(key & ~index_bits); };
  const auto bit_of = [&](int row) { return unsigned(warp == row % pivot_warps) << row / pivot_warps; };
  const auto largest_of = [&](const Row& row) {
    unsigned key = 0;
#pragma unroll
    for (int c = 0; c < held_columns; ++c) key = max(key, (size_bits(row[c]) & open[c]) | (lane + 32 * c));
    return warp_max(key);
  };

  // Hands a row to all warps: in shared memory, and each lane's columns in `copy`.
  const auto publish = [&](int row, Row& copy) {
    T* to = published[turn++ % 4];
    if (const unsigned own = open_rows & bit_of(row); own != 0) {  // an index would move `a` out of the registers
#pragma unroll
      for (int r = 0; r < held_rows; ++r) {
        if ((own >> r & 1) == 0) continue;
#pragma unroll
        for (int c = 0; c < held_columns; ++c) to[lane + 32 * c] = a[r][c];
      }
    }
    __syncthreads();
#pragma unroll
    for (int c = 0; c < held_columns; ++c) copy[c] = to[lane + 32 * c];
    return to;
  };

  const auto close = [&](int pivot) {
    open_rows &= ~bit_of(pivot);
#pragma unroll
    for (int c = 0; c < held_columns; ++c) {
      if (lane + 32 * c != pivot) continue;
      open[c] = 0;
#pragma unroll
      for (int r = 0; r < held_rows; ++r) a[r][c] = T(0);
    }
  };

  // `divided` is this pivot's row of inv(D) times the pivots' rows.
  const auto eliminate = [&](int pivot, const T* row, const Row& copy, const Row& divided, T below) {
#pragma unroll
    for (int c = 0; c < held_columns; ++c)
      diagonal[c] = minus_product(diagonal[c], mirror(copy[c], D.hermitian), divided[c]);
#pragma unroll
    for (int r = 0; r < held_rows; ++r) {
      const T coupling = mirror(row[warp + pivot_warps * r], D.hermitian);
#pragma unroll
      for (int c = 0; c < held_columns; ++c) a[r][c] = minus_product(a[r][c], coupling, divided[c]);
    }
    if (warp < 2) {
      T* to = (warp == 0 ? M : inner) + step * size + lane;
#pragma unroll
      for (int c = 0; c < held_columns; ++c)
        to[32 * c] = (open[c] != 0) == (warp != 0) ? mirror(divided[c], D.hermitian) : T(R(lane + 32 * c == pivot));
    } else if (threadIdx.x == 64) {
      reinterpret_cast<T*>(D.diagonal)[step] = on_diagonal(row[pivot], D.hermitian);
      reinterpret_cast<T*>(D.subdiagonal)[step] = below;
      trial->candidate[step] = std::uint8_t(pivot);
      trial->starts_pair[step] = !(below == T(0));
    }
    ++step;
  };

  const auto eliminate_one = [&](int p, const T* row, const Row& copy) {
    const T inverse = T(1) / on_diagonal(row[p], D.hermitian);
    Row divided;
#pragma unroll
    for (int c = 0; c < held_columns; ++c) divided[c] = lane + 32 * c == p ? inverse : inverse * copy[c];
    close(p);
    eliminate(p, row, copy, divided, T(0));
  };

  unsigned largest = 0;
  R smallest = R(HUGE_VAL);  // for a pivot that is taken without a search
  while (step < count) {
    Row first;
    if (const unsigned key = largest_of(diagonal); size_of(key) > smallest) {
      const int p = key & index_bits;
      const T* row = publish(p, first);
      const unsigned of_row = largest_of(first);
      const R pivot = size_of(size_bits(on_diagonal(row[p], D.hermitian)));
      if (pivot > smallest && isfinite(pivot) && 2 * pivot >= size_of(of_row)) {
        largest = max(largest, of_row);
        eliminate_one(p, row, first);
        continue;
      }
    }

    unsigned of_all = 0;
    unsigned of_diagonal = 0;
#pragma unroll
    for (int r = 0; r < held_rows; ++r) {
      const unsigned i = warp + pivot_warps * r;
      const unsigned mask = (open_rows >> r & 1) != 0 ? ~index_bits : 0;
      if (lane == i % 32) a[r][r * pivot_warps / 32] = on_diagonal(a[r][r * pivot_warps / 32], D.hermitian);
      of_diagonal = max(of_diagonal, (size_bits(a[r][r * pivot_warps / 32]) & (lane == i % 32 ? mask : 0)) | i);
      unsigned of_row = 0;
#pragma unroll
      for (int c = 0; c < held_columns; ++c) of_row = max(of_row, size_bits(a[r][c]) & open[c]);
      of_all = max(of_all, (of_row & mask) | i);
    }
    of_all = warp_max(of_all);
    of_diagonal = warp_max(of_diagonal);
    if (lane < 2) keys[lane][warp] = lane == 0 ? of_all : of_diagonal;
    __syncthreads();
    of_all = warp_max(keys[0][lane % pivot_warps]);
    of_diagonal = warp_max(keys[1][lane % pivot_warps]);
    largest = max(largest, of_all);
    const R most = size_of(of_all);
    if (!(most > R(negligible_pivot<F>) && isfinite(most))) break;
    smallest = max(most / 8, R(negligible_pivot<F>));

    const bool pair = 2 * size_of(of_diagonal) < most;
    const int p = (pair ? of_all : of_diagonal) & index_bits;
    const T* row = publish(p, first);
    if (!pair) {
      eliminate_one(p, row, first);
      continue;
    }
    Row second;
    const int q = largest_of(first) & index_bits;
    const T* other = publish(q, second);
    const T below = mirror(row[q], D.hermitian);
    const PairInverse<T> inverse(row[p], below, other[q], D.hermitian);
    close(p);
    close(q);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto& [left, right] = inverse.entries[half];
      Row divided;
#pragma unroll
      for (int c = 0; c < held_columns; ++c)
        divided[c] = lane + 32 * c == p ? left : (lane + 32 * c == q ? right : left * first[c] + right * second[c]);
      half == 0 ? eliminate(p, row, first, divided, below) : eliminate(q, other, second, divided, T(0));
    }
  }

  if (warp != 0) return;
  if (lane == 0) {
    trial->pivots = step;
    trial->largest_entry = size_from<R>(largest);
    trial->finite = isfinite(size_from<R>(largest));
  }
  // The others pass their columns on unchanged, so that their largest entries are found too.
#pragma unroll
  for (int c = 0; c < held_columns; ++c)
    for (unsigned left = __ballot_sync(whole_warp, open[c] != 0); left != 0; left &= left - 1, ++step) {
      const int own = 32 * c + __ffs(left) - 1;
      for (int j = lane; j < size; j += 32) M[j + step * size] = inner[j + step * size] = T(R(j == own));
      if (lane == 0) trial->candidate[step] = std::uint8_t(own);
    }
}

/// A block of 32 warps takes a column.
template <class F>
__global__ void __launch_bounds__(1024)
    measure_kernel(MatrixView<Native<F>> L, Index top, const __grid_constant__ Candidates candidates,
                   const Native<F>* inner, Trial* trial) {
  __shared__ uint2 by_warp[32];
  const auto best_of_warp = [](uint2 own) {
    const unsigned size = warp_max(own.x);
    return uint2{size, warp_max(own.x == size ? own.y : 0)};
  };
  uint2 best{};  // the size, and the row
#pragma unroll 4
  for (Index i = top + threadIdx.x; i < L.rows; i += blockDim.x)
    if (const unsigned size = size_bits(at(L, i, blockIdx.x)); size > best.x) best = {size, unsigned(i)};
  best = best_of_warp(best);
  if (lane_index() == 0) by_warp[warp_index()] = best;
  __syncthreads();
  best = best_of_warp(by_warp[lane_index()]);
  if (threadIdx.x < candidates.count)
    at(L, candidates.place[threadIdx.x], blockIdx.x) = inner[threadIdx.x + blockIdx.x * candidates_for<F>];
  if (threadIdx.x != 0) return;
  trial->largest_multiplier[blockIdx.x] = size_from<RealOf<F>>(best.x & ~index_bits);
  trial->its_row[blockIdx.x] = int(best.y);
}

// ---- Moves ----

constexpr int moved_columns = 8;

/// A thread moves one row of a few columns, of `left` or else of `right`.
template <class T>
__global__ void __launch_bounds__(2 * most_candidates)
    move_rows_kernel(MatrixView<T> left, MatrixView<T> right, const __grid_constant__ Moves moves) {
  const bool listed = threadIdx.x < moves.count;
  const int from = listed ? moves.from[threadIdx.x] : 0;
  const int to = listed ? moves.to[threadIdx.x] : 0;
  const Index first = Index{blockIdx.x} * moved_columns;
  const auto moving = [&](int k) { return from != to && first + k < left.cols + right.cols; };
  const auto entry = [&](int i, Index j) -> T& { return j < left.cols ? at(left, i, j) : at(right, i, j - left.cols); };
  T held[moved_columns];
#pragma unroll
  for (int k = 0; k < moved_columns; ++k)
    if (moving(k)) held[k] = entry(from, first + k);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < moved_columns; ++k)
    if (moving(k)) entry(to, first + k) = held[k];
}

// The grid's y is a displaced column. The pivots' own columns need not be kept, so this only reads to the left of the
// first place that stays open, and only writes from there on.
template <class F>
__global__ void displace_kernel(PartialLdlt<F> state, const __grid_constant__ Moves moves) {
  const Index i = state.done + moves.pivots + thread_index();
  const Index j = moves.to[moves.pivots + blockIdx.y];
  Index source = i;
  for (int k = moves.pivots; k < moves.count; ++k)
    if (moves.to[k] == i) source = moves.from[k];
  if (i >= state.A.rows || (source != i && i < j)) return;  // column i writes that one
  const auto entry = symmetric_entry(state, source, moves.from[moves.pivots + blockIdx.y]);
  at(native(state.A), max(i, j), min(i, j)) = mirror(entry, state.D.hermitian && i < j);
}

template <class T>
__global__ void copy_in_kernel(MatrixView<T> A, Index done, MatrixView<T> L) {
  if (const Index i = done + thread_index(); i < A.rows) at(A, i, done + blockIdx.y) = at(L, i, blockIdx.y);
}

}  // namespace

template <class F>
cudaError_t gather_candidates(const PartialLdlt<F>& state, const Candidates& candidates, MatrixView<F> C,
                              MatrixView<F> V, cudaStream_t stream) {
  const dim3 grid(blocks_for(C.rows - state.done + V.cols), candidates.count);
  gather_kernel<<<grid, block_threads, 0, stream>>>(state, candidates, C, V);
  return cudaGetLastError();
}

template <class F>
cudaError_t weigh_rows(const PartialLdlt<F>& state, MatrixView<F> V, cudaStream_t stream) {
  weigh_kernel<<<dim3(blocks_for(V.rows), unsigned(V.cols)), block_threads, 0, stream>>>(state, V);
  return cudaGetLastError();
}

template <class F>
cudaError_t pivot_among(const PartialLdlt<F>& state, const Candidates& candidates, MatrixView<F> C, F* M, F* inner,
                        Trial* trial, cudaStream_t stream) {
  const BlockDiagonal<F> rest{state.D.diagonal + state.done, state.D.subdiagonal + state.done, state.D.hermitian};
  pivot_kernel<<<1, 32 * pivot_warps, 0, stream>>>(rest, candidates, native(C), reinterpret_cast<Native<F>*>(M),
                                                   reinterpret_cast<Native<F>*>(inner), trial);
  return cudaGetLastError();
}

template <class F>
cudaError_t measure_multipliers(MatrixView<F> L, Index top, const Candidates& candidates, const F* inner, Trial* trial,
                                cudaStream_t stream) {
  measure_kernel<F><<<candidates.count, 1024, 0, stream>>>(native(L), top, candidates,
                                                           reinterpret_cast<const Native<F>*>(inner), trial);
  return cudaGetLastError();
}

template <class F>
cudaError_t accept_pivots(const PartialLdlt<F>& state, const Moves& moves, MatrixView<F> L, cudaStream_t stream) {
  const auto A = native(state.A);
  const unsigned down = blocks_for(A.rows - state.done);
  move_rows_kernel<<<blocks_for(state.done + moves.pivots, moved_columns), 2 * most_candidates, 0, stream>>>(
      A.columns(0, state.done), native(L).columns(0, moves.pivots), moves);
  if (moves.count > moves.pivots)
    displace_kernel<<<dim3(down, moves.count - moves.pivots), block_threads, 0, stream>>>(state, moves);
  copy_in_kernel<<<dim3(down, moves.pivots), block_threads, 0, stream>>>(A, state.done, native(L));
  return cudaGetLastError();
}

#define GUSSET_LDLT_KERNELS(F)                                                                                       \
  template cudaError_t gather_candidates(const PartialLdlt<F>&, const Candidates&, MatrixView<F>, MatrixView<F>,     \
                                         cudaStream_t);                                                              \
  template cudaError_t weigh_rows(const PartialLdlt<F>&, MatrixView<F>, cudaStream_t);                               \
  template cudaError_t pivot_among(const PartialLdlt<F>&, const Candidates&, MatrixView<F>, F*, F*, Trial*,          \
                                   cudaStream_t);                                                                    \
  template cudaError_t measure_multipliers(MatrixView<F>, Index, const Candidates&, const F*, Trial*, cudaStream_t); \
  template cudaError_t accept_pivots(const PartialLdlt<F>&, const Moves&, MatrixView<F>, cudaStream_t)
GUSSET_LDLT_KERNELS(float);
GUSSET_LDLT_KERNELS(double);
GUSSET_LDLT_KERNELS(std::complex<float>);
GUSSET_LDLT_KERNELS(std::complex<double>);

}  // namespace gusset::detail::cuda
