// The launchers behind our own blocked factorizations, on the terms of kernels.hpp.
//
// A float x times a power of two is split into two halves, high + low, which hold 22 of its 24 bits. Then
// a b = a_low b_high + a_high b_low + a_high b_high to that accuracy. With the terms side by side along the inner
// index, that is one FP16 matrix product, and the small terms are summed first.
#pragma once

#include "matrix/cuda/card.hpp"
#include "matrix/cuda/kernels.hpp"

namespace gusset::detail::cuda {

using Half = std::uint16_t;

/// expand_full, for any type. The transpose of a complex matrix is its conjugate transpose.
template <class F>
cudaError_t expand_square(const DeviceMatrix& A, Expansion how, bool transposed, MatrixView<F> to,
                          cudaStream_t stream) {
  if constexpr (ComplexScalar<F>) {
    return expand_complex(A, how, transposed, as_real(to), stream);
  } else {
    return expand_full(A, how, transposed, to, stream);
  }
}

/// Where the terms of a split matrix go. Term t of entry (i, j) is data[i + j * stride + t * step].
struct SplitView {
  Half* data;
  Index stride;
  Index step;
  int terms;
  int low_term;  ///< every other term is the high half
  float scale;
};

// ---- split_kernels.cu. Row counts are multiples of four. ----

cudaError_t split(MatrixView<float> from, SplitView to, cudaStream_t stream);

/// A complex product A B is the real product of [a, i a], for each column a of A, with the parts of B. The first of
/// these splits A so, and the second B, given its transpose. For real entries they are `split`.
template <class F>
cudaError_t split_left(MatrixView<F> from, SplitView to, cudaStream_t stream);
template <class F>
cudaError_t split_transposed(MatrixView<F> from, SplitView to, cudaStream_t stream);

/// The part of a Schur complement whose first column is `left`. Its entries are those of the scaled matrix, padded
/// with the identity, plus the updates that `updates` has gathered from earlier columns, if there were any.
template <class F>
struct Schur {
  DeviceMatrix A;
  Expansion how;
  MatrixView<F> updates;
  Index left;
  Index width;
};

/// Splits the rows below its diagonal block.
cudaError_t split_below(const Schur<float>& S, SplitView to, cudaStream_t stream);

/// The two ends of TileBlock::start. The map has a lower trapezoid of `height` rows, and perhaps an upper triangle
/// below it.
template <class F>
cudaError_t pack_block(const Schur<F>& S, const TileMap& map, int height, F* tiles, cudaStream_t stream);
template <class F>
cudaError_t unpack_block(const Schur<F>& S, const TileMap& map, int height, const F* tiles, SplitView inverse,
                         cudaStream_t stream);

// ---- pivot_kernels.cu. These matrices lie by rows: row i is column i of the view. ----

constexpr int leaf_width = 32;
constexpr int widest_lu_panel = 1024;

/// What a run of `count` row swaps comes to, relative to its first row: row i < count is replaced by row from[i], and
/// goes to row to[i].
struct RowMoves {
  int from[widest_lu_panel];
  int to[widest_lu_panel];
};

/// The state of one LU factorization.
struct Pivoting {
  std::int64_t* pivots;    ///< as LAPACK's
  unsigned* failed_place;  ///< starts as all ones
  long long* mail;  ///< for each small and each large block, leaf_width^2 for each word of an entry; all ones at first
};

/// LU with partial pivoting of columns [first, first + leaf_width), from the diagonal down. Other columns are left.
template <class F>
cudaError_t factor_leaf(MatrixView<F> rows, Index first, Pivoting pivoting, RowMoves* moves, cudaStream_t stream);

cudaError_t trace_swaps(const std::int64_t* pivots, Index first, int count, RowMoves* moves, cudaStream_t stream);

/// Makes a leaf's moves in every column but its own, which start at `leaf`.
template <class F>
cudaError_t follow_leaf(MatrixView<F> rows, const RowMoves* moves, Index leaf, cudaStream_t stream);

/// Then finishes the leaf's rows of U within the panel's diagonal block, which is being factored by halves that are
/// powers of two. Also writes those rows of the inverses of L's diagonal blocks of `span` rows, up to the leaf's own
/// columns.
template <class F>
cudaError_t finish_leaf_rows(MatrixView<F> square, int leaf, MatrixView<F> inverse, int span, cudaStream_t stream);

/// `scratch` holds `count` rows.
template <class F>
cudaError_t move_rows(MatrixView<F> rows, const RowMoves* moves, int count, F* scratch, cudaStream_t stream);

}  // namespace gusset::detail::cuda
