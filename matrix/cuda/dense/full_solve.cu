// Solves with the triangular factors of a full matrix, where they lie.
#include "matrix/cuda/dense/wide_substitution.cuh"
#include "matrix/cuda/scalars.cuh"

namespace gusset::detail::cuda {
namespace {

/// A stored triangle or, if `flipped`, its transpose. A complex one is taken as the real one of twice the size, in
/// which each stored column a stands for a and i a.
template <class F, bool flipped>
struct FullTriangle {
  using Scalar = RealOf<F>;
  static constexpr bool transposed = !flipped;  // a line is a column, but is read as a row
  static constexpr int pitch = tile_size + 8;   // spreads a block's lines over the banks
  static constexpr int most_ahead = sizeof(Scalar) == 8 ? 4 : 2;
  static constexpr int parts = parts_of(scalar_of<F>);
  static constexpr int lines = tile_edge<F>;

  __device__ static Pair<Scalar> block(const Scalar* copy, int i, int j) {
    const int line = 8 * i + lane_row();
    const auto pair = *reinterpret_cast<const Pair<Scalar>*>(copy + line / parts * pitch + 8 * j + lane_column());
    return line % parts == 0 ? pair : Pair<Scalar>{-pair.y, pair.x};
  }

  // Where a line is a column, a pair of its entries is a fragment's top and bottom. The pitch keeps the banks apart.
  static constexpr int wide_pitch = flipped ? pitch : tile_size + parts * 16 / sizeof(Scalar);

  __device__ static int unknown(int w, int bottom) {
    return 16 * w + (flipped ? lane_row() + 8 * bottom : 2 * lane_row() + bottom);
  }

  __device__ static Fragment<double> fragment(const Scalar* copy, int w, int k) {
    if constexpr (flipped) {
      const Pair<Scalar> top = block(copy, 2 * w, k), bottom = block(copy, 2 * w + 1, k);
      return {{top.x, top.y}, {bottom.x, bottom.y}};
    } else {
      const Scalar* const line = copy + (8 * k + lane_column()) / parts * wide_pitch + unknown(w, 0);
      const auto left = *reinterpret_cast<const Pair<Scalar>*>(line);
      const auto right =
          parts == 2 ? Pair<Scalar>{-left.y, left.x} : *reinterpret_cast<const Pair<Scalar>*>(line + wide_pitch);
      return {{left.x, right.x}, {left.y, right.y}};
    }
  }

  FullTriangle(Triangular<F> T, Index rows)
      : square(as_real(T.square)),
        inverses(reinterpret_cast<Scalar*>(T.inverses)),
        tiles(int(whole_tiles(rows) / tile_size)),
        back(T.upper != flipped) {}

  MatrixView<Scalar> square;
  const Scalar* inverses;
  int tiles;
  bool back;

  struct Row {
    const FullTriangle& full;
    int index;
    int steps;
    int direction;
    static constexpr std::uint64_t negative = 0;

    __device__ int source(int k) const { return index - direction * (steps - k); }
    __device__ TileLines<Scalar> tile(int k) const {
      if (k >= steps) return {full.inverses + Index{index} * lines * tile_size, tile_size, lines};
      const Index down = flipped ? source(k) : index;
      const Index across = flipped ? index : source(k);
      return {&at(full.square, down * tile_size, across * lines), full.square.stride, lines};
    }
  };

  __device__ Row row(int task) const { return {*this, back ? tiles - 1 - task : task, task, back ? -1 : 1}; }
};

// A block inverts one diagonal tile, an upper one by way of its transpose. Thread j finds column j of the inverse,
// and keeps it in row j of the shared array, above the diagonal.
template <class F>
__global__ void __launch_bounds__(tile_edge<F>) invert_kernel(Triangular<F> T) {
  using Wide = Native<F, double>;
  constexpr int edge = tile_edge<F>;
  __shared__ Wide both[edge][edge + 1];
  __shared__ Wide reciprocals[edge];
  const int j = threadIdx.x;
  const Index first = Index{blockIdx.x} * edge;
  const auto entry = [&](int k) { return Wide(at(native(T.square), first + j, first + k)); };
#pragma unroll 16
  for (int k = 0; k < edge; ++k)
    if (T.upper ? j < k : j > k) (T.upper ? both[k][j] : both[j][k]) = entry(k);
  both[j][j] = reciprocals[j] = T.unit ? Wide(1) : Wide(1) / entry(j);
  __syncthreads();
  for (int i = 1; i < edge; ++i) {
    Wide sum(0);
#pragma unroll 8
    for (int k = 0; k < i; ++k)
      if (k >= j) sum = minus_product(sum, both[i][k], both[j][k]);
    if (i > j) both[j][i] = sum * reciprocals[i];
  }
  __syncthreads();
  for (int k = 0; k < edge; ++k) {
    const int low = T.upper ? j : k;
    const int high = T.upper ? k : j;
    reinterpret_cast<Native<F>*>(T.inverses)[(first + k) * edge + j] =
        Native<F>(high >= low ? both[low][high] : Wide(0));
  }
}

/// The thread of a block's first row takes all of the block. The grid's y is the column.
template <class F, class R>
__global__ void divide_kernel(BlockDiagonal<F> D, Index n, MatrixView<R> Y) {
  using Wide = Native<F, double>;
  using Entry = Native<F, R>;
  const auto entry = [](const F* from, Index at) { return Wide(reinterpret_cast<const Native<F>*>(from)[at]); };
  const Index i = thread_index();
  if (i >= n || (i > 0 && !(entry(D.subdiagonal, i - 1) == Wide(0)))) return;
  Entry* y = reinterpret_cast<Entry*>(&at(Y, 0, blockIdx.y)) + i;
  const auto put = [&](int k, Wide value) { y[k] = Entry(mirror(value, !D.hermitian)); };
  if (entry(D.subdiagonal, i) == Wide(0)) return put(0, Wide(y[0]) / entry(D.diagonal, i));
  const PairInverse<Wide> inverse(entry(D.diagonal, i), entry(D.subdiagonal, i), entry(D.diagonal, i + 1), D.hermitian);
  const Wide top(y[0]), bottom(y[1]);
#pragma unroll
  for (int k = 0; k < 2; ++k) put(k, inverse.entries[k][0] * top + inverse.entries[k][1] * bottom);
}

template <class F, class R>
void launch_divide(BlockDiagonal<F> D, Index n, MatrixView<R> Y, cudaStream_t stream) {
  if (D.diagonal != nullptr)
    divide_kernel<<<dim3(blocks_for(n), unsigned(Y.cols)), block_threads, 0, stream>>>(D, n, Y);
}

}  // namespace

template <class F>
cudaError_t invert_diagonal_tiles(Triangular<F> T, cudaStream_t stream) {
  invert_kernel<<<blocks_for(T.square.rows, tile_edge<F>), tile_edge<F>, 0, stream>>>(T);
  return cudaGetLastError();
}

template <class F>
cudaError_t divide_by_blocks(BlockDiagonal<F> D, MatrixView<F> Y, cudaStream_t stream) {
  launch_divide(D, Y.rows, as_real(Y), stream);
  return cudaGetLastError();
}

template <class F>
cudaError_t solve_full(Triangular<F> first, BlockDiagonal<F> D, Triangular<F> second, Block X, const int* gather,
                       const int* scatter, bool wide, double* scratch, cudaStream_t stream) {
  const auto solve = [&](const Triangular<F>& T, bool flipped, auto... rest) {
    const auto with = [&](auto triangle) {
      return wide ? substitute_wide(triangle, rest...) : substitute(triangle, rest...);
    };
    return flipped ? with(FullTriangle<F, true>(T, X.rows)) : with(FullTriangle<F, false>(T, X.rows));
  };
  return substitute_twice(
      X, gather, scatter, scratch, stream, [&](auto... rest) { return solve(first, first.upper, rest...); },
      [&](Ordered halfway, auto... rest) {
        launch_divide(D, X.rows / parts_of(scalar_of<F>), halfway.vectors, stream);
        return solve(second, !second.upper, halfway, rest...);
      });
}

#define GUSSET_FULL_SOLVE(F)                                                                                           \
  template cudaError_t invert_diagonal_tiles(Triangular<F>, cudaStream_t);                                             \
  template cudaError_t divide_by_blocks(BlockDiagonal<F>, MatrixView<F>, cudaStream_t);                                \
  template cudaError_t solve_full(Triangular<F>, BlockDiagonal<F>, Triangular<F>, Block, const int*, const int*, bool, \
                                  double*, cudaStream_t)
GUSSET_FULL_SOLVE(float);
GUSSET_FULL_SOLVE(double);
GUSSET_FULL_SOLVE(std::complex<float>);
GUSSET_FULL_SOLVE(std::complex<double>);

}  // namespace gusset::detail::cuda
