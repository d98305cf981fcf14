// Products and substitutions with blocks of full factors, each on the calling thread.
//
// A block is packed once, and then meets any number of columns where they lie. A complex entry a + bi is packed as
// [a -b; b a], which acts on the two parts of an unknown, so the same real kernels serve with no wasted arithmetic.
#pragma once

#include "matrix/cpu/scalars.hpp"

namespace gusset::detail::cpu {

template <class F>
constexpr int parts_in = parts_of(scalar_of<F>);

/// The rows of a block that stays in the second cache, and its columns.
template <class F>
constexpr int block_rows = 128 / parts_in<F>;
template <class F>
constexpr int block_depth = 2 * block_rows<F>;

/// A matrix as it is applied.
template <class F>
struct Operand {
  /// From its entry (i, k) on.
  Operand from(Index i, Index k) const {
    return {data + (operation == 'N' ? i + k * stride : k + i * stride), stride, operation};
  }

  F operator()(Index i, Index k) const { return operation == 'C' ? conjugate(*from(i, k).data) : *from(i, k).data; }

  const F* data;
  Index stride;
  char operation = 'N';  ///< as the BLAS has it: N, T or C
};

/// How many real numbers a packed rectangle or triangle takes at most. Room starts on a cache line.
template <class F>
constexpr Index packed_size(Index rows, Index depth) {
  return (parts_in<F> * rows + 63) / 64 * 64 * (parts_in<F> * depth + 1);
}

template <class F>
struct Rectangle {
  void pack(Operand<F> source) const;

  /// Y -= this times X.
  void subtract(MatrixView<F> Y, MatrixView<const F> X) const { subtract_below(Y, X, -Y.cols); }

  /// The same for the entries (i, j) with i >= j + offset, and for at most `overhang` above those in each column.
  void subtract_below(MatrixView<F> Y, MatrixView<const F> X, Index offset) const;

  RealOf<F>* room;
  Index rows;
  Index depth;
};

/// So many entries above each diagonal one of a symmetric matrix's factors are overwritten, and should start as
/// numbers.
constexpr int overhang = 96;

template <class F>
struct Triangle {
  /// Reads `overhang` entries into the other triangle, to no effect.
  void pack(Operand<F> source) const;

  /// Y = inv(this) Y.
  void solve(MatrixView<F> Y) const;

  RealOf<F>* room;
  Index size;
  bool lower;  ///< after any transposition
  bool unit_diagonal;
};

/// to = from', conjugated if asked.
template <class F>
void transpose(MatrixView<const F> from, MatrixView<F> to, bool conjugated);

/// Rows [first, first + count).
template <class F>
MatrixView<F> rows_of(MatrixView<F> A, Index first, Index count) {
  return {A.data + first, count, A.cols, A.stride};
}

template <class F>
MatrixView<F> block_of(MatrixView<F> A, Index top, Index left, Index rows, Index columns) {
  return rows_of(A.columns(left, columns), top, rows);
}

// ---- The two halves of a step on a symmetric matrix ----

/// rows = rows inv(L'), and U = rows'. Those transposes are conjugated if it is Hermitian.
template <class F>
void divide_rows(const Triangle<F>& L, MatrixView<F> rows, MatrixView<F> U, bool hermitian) {
  transpose<F>(rows, U, hermitian);
  L.solve(U);
  transpose<F>(U, rows, hermitian);
}

/// C -= rows U, up to the diagonal, which ends in C's last corner. `room` takes the rows packed.
template <class F>
void update_rows(MatrixView<F> C, MatrixView<F> rows, MatrixView<F> U, RealOf<F>* room) {
  const Rectangle<F> packed{room, rows.rows, rows.cols};
  packed.pack({rows.data, rows.stride});
  packed.subtract_below(C, U, C.rows - C.cols);
}

}  // namespace gusset::detail::cpu
