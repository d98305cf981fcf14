// What the checks, the scaling and the residual do to a complex entry, for the CPU and the GPU alike.
#pragma once

#include "matrix/backend/elementwise.hpp"

namespace gusset::detail {

struct ComplexEntry {
  double re = 0;
  double im = 0;

  GUSSET_HOST_DEVICE ComplexEntry conjugated(bool really = true) const { return {re, really ? -im : im}; }

  /// With no overflow or underflow on the way, and no division.
  GUSSET_HOST_DEVICE double modulus() const {
    const double size = fabs(re) + fabs(im);
    const double scale = size > 0x1p500 ? 0x1p-600 : (size < 0x1p-500 ? 0x1p600 : 1);
    const double back = size > 0x1p500 ? 0x1p600 : (size < 0x1p-500 ? 0x1p-600 : 1);
    const double a = re * scale, b = im * scale;
    return back * sqrt(a * a + b * b);
  }

  GUSSET_HOST_DEVICE bool is_finite() const { return 0 * re + 0 * im == 0; }

  /// See CheckedEntries. R is the type of the parts as they were given.
  template <class R>
  GUSSET_HOST_DEVICE double as_diagonal() const {
    return fabs(im) <= 128 * unit_roundoff<R> * fabs(re) ? re : modulus();
  }

  /// Calls note(&Defects::kind) if it differs from its mirror image.
  template <class R, class Note>
  GUSSET_HOST_DEVICE void compare(ComplexEntry image, double a_ii, double a_jj, const Note& note) const {
    if (re == image.re && im == image.im) return;
    const double gap = ComplexEntry{re - image.re, im - image.im}.modulus();
    note(within_rounding<R>(gap, modulus(), a_ii, a_jj) ? &Defects::inexact : &Defects::asymmetric);
  }
};

/// A full complex matrix whose parts have the type R, with its scales.
template <class R>
struct ComplexMatrix {
  const R* parts;
  Index n;
  Index stride;
  bool lower;      ///< the lower triangle stands for the whole,
  bool hermitian;  ///< with conjugates above it
  const double* row_scale;
  const double* column_scale;

  /// Entry (i, j) of the matrix or of its conjugate transpose.
  GUSSET_HOST_DEVICE ComplexEntry operator()(Index i, Index j, bool transposed = false) const {
    const Index row = transposed ? j : i, col = transposed ? i : j;
    const bool mirrored = lower && row < col;
    const R* entry = parts + 2 * (mirrored ? col + row * stride : row + col * stride);
    return ComplexEntry{entry[0], entry[1]}.conjugated(transposed != (mirrored && hermitian));
  }

  GUSSET_HOST_DEVICE ComplexEntry scaled(ComplexEntry a, Index i, Index j) const {
    return {a.re * row_scale[2 * i] * column_scale[2 * j], a.im * row_scale[2 * i] * column_scale[2 * j]};
  }

  /// Entry (i, j) of what is to be factored; see FactorOptions.
  GUSSET_HOST_DEVICE ComplexEntry expanded(Index i, Index j, bool average, bool conjugate, double shift) const {
    ComplexEntry a = (*this)(i, j);
    if (average) {
      const ComplexEntry image = (*this)(j, i).conjugated(conjugate);
      a = {a.re + (image.re - a.re) / 2, a.im + (image.im - a.im) / 2};
    }
    a = scaled(a, i, j);
    return {a.re + (i == j ? shift : 0), a.im};
  }

  GUSSET_HOST_DEVICE double diagonal(Index i) const { return (*this)(i, i).template as_diagonal<R>(); }

  /// Calls note(&Defects::kind) for what is wrong with entry (i, j).
  template <class Note>
  GUSSET_HOST_DEVICE void check(Index i, Index j, bool compare, bool conjugate, const double* diagonals,
                                const Note& note) const {
    const ComplexEntry a = (*this)(i, j);
    if (!a.is_finite()) note(&Defects::not_finite);
    if (compare && i >= j) a.compare<R>((*this)(j, i).conjugated(conjugate), diagonals[i], diagonals[j], note);
  }

  /// Entry (i, j) of the scaled real matrix of twice the size, and what stands for its magnitude in |A| |X|. The scales
  /// are those of the matrix as it is applied.
  GUSSET_HOST_DEVICE double real_entry(Index i, Index j, bool transposed, double& size) const {
    const ComplexEntry a = scaled((*this)(i / 2, j / 2, transposed), i / 2, j / 2);
    size = fabs(a.re) + fabs(a.im);
    return i % 2 == j % 2 ? a.re : (i % 2 == 0 ? -a.im : a.im);
  }
};

/// One row's results. Both of its parts get the same magnitudes, and so the same scale.
template <Reduction kind>
struct ComplexRow {
  double first[2] = {};
  double carry[2] = {};
  double second = 0;

  GUSSET_HOST_DEVICE void add(ComplexEntry a, double row_scale, double column_scale, const double* x) {
    ComplexRow term;
    if (kind == Reduction::product) {
      const double re = a.re * row_scale * column_scale, im = a.im * row_scale * column_scale;
      term = {{re * x[0] - im * x[1], re * x[1] + im * x[0]}, {}, (fabs(re) + fabs(im)) * (fabs(x[0]) + fabs(x[1]))};
    } else {
      accumulate<kind>(term.first[0], term.second, a.modulus(), row_scale, column_scale, sums(kind) ? x[0] : 0);
      term.first[1] = term.first[0];
    }
    merge(term);
  }

  GUSSET_HOST_DEVICE void merge(const ComplexRow& other) {
    for (int part = 0; part < 2; ++part) merge_compensated<kind>(first[part], carry[part], other.first[part]);
    second += other.second;
  }
};

}  // namespace gusset::detail
