// What the checks and the refinement do to a single entry. The CPU's loops and the GPU's kernels both call these, so
// the two cannot come to different verdicts.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "matrix/base/scalar.hpp"

namespace gusset::detail {

/// The larger of two magnitudes, with NaN counted as infinite so that no comparison can lose it.
GUSSET_HOST_DEVICE inline double larger(double magnitude, double other) {
  return other <= magnitude ? magnitude : (other == other ? other : HUGE_VAL);
}

// ---- Checking the entries ----

/// Of an entry: row + column * n.
using Position = unsigned long long;
constexpr Position nowhere = ~Position{0};

/// Where each kind of entry was first met.
struct Defects {
  Position not_finite = nowhere;
  Position asymmetric = nowhere;  ///< differs from its mirror image
  Position inexact = nowhere;     ///< differs from it only as rounding in an element matrix would

  void merge(const Defects& other) {
    for (const auto kind : {&Defects::not_finite, &Defects::asymmetric, &Defects::inexact})
      this->*kind = this->*kind < other.*kind ? this->*kind : other.*kind;
  }
};

template <class R>
constexpr double unit_roundoff = sizeof(R) == 4 ? 0x1p-24 : 0x1p-53;

/// Whether a gap between a_ij and its mirror image is no more than rounding. Sums that cancel leave errors in
/// proportion to the diagonal entries rather than to themselves.
template <class R>
GUSSET_HOST_DEVICE bool within_rounding(double gap, double a_ij, double a_ii, double a_jj) {
  return fabs(gap) <= 128 * unit_roundoff<R> * fmax(fabs(a_ij), sqrt(fabs(a_ii)) * sqrt(fabs(a_jj)));
}

template <class R>
GUSSET_HOST_DEVICE bool nearly_equal(R a_ij, R a_ji, R a_ii, R a_jj) {
  return within_rounding<R>(double(a_ij) - double(a_ji), a_ij, a_ii, a_jj);
}

// ---- Reducing the rows of the scaled matrix ----

enum class Reduction {
  product,    ///< first = A X and second = |A| |X|
  sizes,      ///< first = the largest |a_ij| and second = their sum; X is not read
  anchored,   ///< the same without row scales, and only over columns whose scale is no larger than the row's, if any
  logarithms  ///< over the nonzeros, without scales: first = the sum of x_j, and second = that of about log2 |a_ij|
};

/// Whether `first` is a sum over X, rather than a maximum.
GUSSET_HOST_DEVICE constexpr bool sums(Reduction kind) {
  return kind == Reduction::product || kind == Reduction::logarithms;
}

/// From so many columns on, a product with a full matrix is blocked as the BLAS's is, and its sums are not compensated.
constexpr Index columns_for_blas = 16;

/// It also takes |A| |X| in floats. That only divides the residual, so a few digits will do, and too little is safe.
/// Sizes are cut to a range in which no product overflows, or is subnormal and slow.
GUSSET_HOST_DEVICE inline float rough_size(double value) {
  const double size = fabs(value);
  return size < 0x1p-63 ? 0 : static_cast<float>(size < 0x1p52 ? size : 0x1p52);
}

template <Reduction kind>
GUSSET_HOST_DEVICE inline double merge_first(double first, double term) {
  return sums(kind) ? first + term : (term > first ? term : first);
}

/// The same by Kahan's summation; `carry` starts at zero. A plain sum of m like terms can be m epsilon off, and a
/// residual has only 30 to spend. So rows are summed plainly in short runs, and the runs are merged by this.
template <Reduction kind>
GUSSET_HOST_DEVICE inline void merge_compensated(double& first, double& carry, double term) {
  const double addend = kind == Reduction::product ? term - carry : term;
  const double total = merge_first<kind>(first, addend);
  if (kind == Reduction::product) carry = (total - first) - addend;
  first = total;
}

/// log2 |a| to within 0.09: the bits of a double are its exponent, followed by a chord of the logarithm.
GUSSET_HOST_DEVICE inline double rough_log2(double a) {
  const double magnitude = fabs(a);
  std::int64_t bits = 0;
  memcpy(&bits, &magnitude, sizeof bits);
  return static_cast<double>(static_cast<std::int32_t>(bits >> 32)) * 0x1p-20 - 1023;
}

/// Adds entry a, with its scales and the unknown that it multiplies, to its row's two results.
template <Reduction kind>
GUSSET_HOST_DEVICE inline void accumulate(double& first, double& second, double a, double row_scale,
                                          double column_scale, double x) {
  if (kind == Reduction::logarithms) {
    first += a == 0 ? 0 : x;
    second += a == 0 ? 0 : rough_log2(a);
    return;
  }
  if (kind == Reduction::anchored) row_scale = row_scale == 0 || column_scale <= row_scale ? 1 : 0;
  const double scaled = a * row_scale * column_scale;
  const double term = kind == Reduction::product ? scaled * x : fabs(scaled);
  first = merge_first<kind>(first, term);
  second += fabs(term);
}

/// Calls visit(std::integral_constant<Reduction, kind>{}).
template <class Visit>
void with_reduction(Reduction kind, const Visit& visit) {
  if (kind == Reduction::product) visit(std::integral_constant<Reduction, Reduction::product>{});
  if (kind == Reduction::sizes) visit(std::integral_constant<Reduction, Reduction::sizes>{});
  if (kind == Reduction::anchored) visit(std::integral_constant<Reduction, Reduction::anchored>{});
  if (kind == Reduction::logarithms) visit(std::integral_constant<Reduction, Reduction::logarithms>{});
}

// ---- Vectors ----

/// a x + b y, where a zero coefficient also hides a NaN or memory that was never written.
GUSSET_HOST_DEVICE inline double axpby(double a, const double& x, double b, const double& y) {
  return (a == 0 ? 0 : a * x) + (b == 0 ? 0 : b * y);
}

/// The exponent of b * scale, where the product itself might overflow; far below any other for a zero.
constexpr int exponent_of_zero = -4000;
GUSSET_HOST_DEVICE inline int scaled_exponent(double b, double scale) {
  return b == 0 ? exponent_of_zero : ilogb(b) + ilogb(scale);
}

/// value * scale * 2^exponent, where |scale| is a power of two, with no overflow on the way.
GUSSET_HOST_DEVICE inline double rescaled(double value, double scale, int exponent) {
  return ldexp(scale < 0 ? -value : value, ilogb(scale) + exponent);
}

/// What `value` loses when it is rescaled and rounded to T, in its own units.
template <class T>
GUSSET_HOST_DEVICE double rescaling_loss(double value, double scale, int exponent) {
  const T rounded = static_cast<T>(rescaled(value, fabs(scale), exponent));
  return fabs(ldexp(double(rounded), -ilogb(scale) - exponent) - value);
}

/// Maxima over one column. w stands for |A| |x| + |b|.
struct ResidualSize {
  double residual = 0;       ///< |r|
  double solution = 0;       ///< |x|
  double componentwise = 0;  ///< |r| / w
  double unsettled = 0;      ///< |r|, over the equations where |r| / w is still above the target

  GUSSET_HOST_DEVICE void merge(const ResidualSize& other) {
    residual = larger(residual, other.residual);
    solution = larger(solution, other.solution);
    componentwise = larger(componentwise, other.componentwise);
    unsettled = larger(unsettled, other.unsettled);
  }
};

/// Turns r from (A x)_i into b_i - (A x)_i, and w from (|A| |x|)_i into (|A| |x| + |b|)_i.
GUSSET_HOST_DEVICE inline ResidualSize residual(double& r, double& w, double b, double x, double target) {
  r = b - r;
  w += fabs(b);
  return {fabs(r), fabs(x), r == 0 ? 0 : fabs(r) / w, fabs(r) <= target * w ? 0 : fabs(r)};
}

/// Zero for a residual that is only rounding in its own equation and yet is above `floor`. A penalty leaves such
/// noise, ten orders above every other residual, and inner products would see nothing else.
GUSSET_HOST_DEVICE inline double drop_rounding(double r, double w, double target, double floor) {
  return fabs(r) <= target * w && fabs(r) > floor ? 0 : r;
}

}  // namespace gusset::detail
