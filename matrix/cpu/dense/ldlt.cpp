#include "matrix/cpu/dense/ldlt.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/dense/triangle.hpp"

namespace gusset::detail::cpu {
namespace {

constexpr int block_size = 192;
constexpr int rook_panel = 64;

/// Rook pivoting itself allows 2.8. Random matrices lose only the last few pivots of a block to this limit.
constexpr double largest_multiplier = 8;

}  // namespace

/// The inverse of one block of D.
template <class F>
struct Ldlt<F>::PivotInverse {
  /// `diagonal` points to its first entry, in a matrix with this stride, and `row` is its row in the whole.
  PivotInverse(const Ldlt& factors, int row, const F* diagonal, Index stride) : size(factors.pivots_[row] > 0 ? 1 : 2) {
    if (size == 1) {
      entries[0][0] = F{1} / *diagonal;
      return;
    }
    const auto unit = std::abs(factors.subdiagonal_[row]);  // the block's largest entry
    const F a = *diagonal / unit, c = diagonal[stride + 1] / unit, e = factors.subdiagonal_[row] / unit;
    const F scale = F{1} / (a * c - e * factors.mirror(e)) / unit;
    entries = {{{c * scale, -factors.mirror(e) * scale}, {-e * scale, a * scale}}};
  }

  /// Row i of W inv(D), in column `which` of the block. `w` is the block's first column of W.
  F multiplier(const F* w, Index stride, Index i, int which) const {
    return size == 1 ? w[i] * entries[0][0] : w[i] * entries[0][which] + w[i + stride] * entries[1][which];
  }

  int size;
  std::array<std::array<F, 2>, 2> entries{};
};

template <class F>
Ldlt<F>::Ldlt(F* data, int n, bool hermitian)
    : data_(data), n_(n), hermitian_(hermitian), pivots_(n), exchanges_(n), subdiagonal_(n) {}

template <class F>
F Ldlt<F>::mirror(F entry) const {
  if constexpr (ComplexScalar<F>)
    if (hermitian_) return std::conj(entry);
  return entry;
}

template <class F>
int Ldlt<F>::factor(Kernels kernels, int width) {
  work_.resize(Index{n_} * std::min(n_ + 1, block_size));
  std::vector<int> starts{0};
  for (int k = 0, rook_until = kernels == Kernels::tuned && n_ > rook_panel ? 0 : n_; k < n_; k = starts.back()) {
    checkpoint(1 - std::pow(1 - double(k) / n_, 3));
    int done = k < rook_until ? 0 : eliminate_within_block(k, width);
    if (done == 0) {
      if (k >= rook_until) rook_until = k + block_size;
      const int rest = n_ - k;
      int info = 0;
      (hermitian_ ? lapack::lahef_rk<F> : lapack::lasyf_rk<F>)("L", &rest, &rook_panel, &done, at(k, k), &n_,
                                                               &subdiagonal_[k], &pivots_[k], work_.data(), &n_, &info,
                                                               1);
      if (info != 0) return k + info;
    }
    for (int i = k; i < k + done; ++i) exchanges_[i] = std::abs(pivots_[i] += pivots_[i] > 0 ? k : -k);
    starts.push_back(k + done);
  }
  work_ = std::vector<F>();
  for (std::size_t panel = 0; panel + 2 < starts.size(); ++panel) {  // each gets all the later exchanges at once
    const int columns = starts[panel + 1] - starts[panel], first = starts[panel + 1] + 1, step = 1;
    checkpoint();
    lapack::laswp<F>(&columns, at(0, starts[panel]), &n_, &first, &n_, exchanges_.data(), &step);
  }
  return 0;
}

/// Returns how many columns from k on it has eliminated. If none, the matrix is as it was.
template <class F>
int Ldlt<F>::eliminate_within_block(int k, int width) {
  const int rest = n_ - k, size = std::min(block_size, rest), enough = std::min(size, rook_panel / 2);
  std::vector<F> copy(Index{size} * size);
  const MatrixView<F> block{copy.data(), size, size}, W{work_.data(), rest, size, n_};  // W = L D
  for (int j = 0; j < size; ++j) std::copy(at(k + j, k + j), at(k + size, k + j), &block(j, j));
  int info = 0;
  (hermitian_ ? lapack::hetf2_rk<F> : lapack::sytf2_rk<F>)("L", &size, block.data, &size, &subdiagonal_[k], &pivots_[k],
                                                           &info, 1);
  int count = info == 0 ? size : info - 1;
  if (count < enough) return 0;

  const auto divide = [&](int top, int bottom) {
    const int rows = bottom - top;
    const F one = 1;
    lapack::trsm<F>("R", "L", adjoint(), "U", &rows, &count, &one, block.data, &size, W.data + top, &n_, 1, 1, 1, 1);
  };
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), k);
  for (int j = 0; j < count; ++j) {
    std::swap(order[j], order[std::abs(pivots_[k + j]) - 1]);
    std::copy(at(k + size, order[j]), at(n_, order[j]), &W(0, j) + size);
  }
  divide(size, rest);
  count = bounded_pivots(k, count, block, {W.data + size, rest - size, size, n_});
  if (count < enough) return 0;

  for (int j = 0; j < count; ++j) exchange(k, k + j, k + std::abs(pivots_[k + j]) - 1);
  for (int j = 0; j < count; ++j) std::copy(at(k + count, k + j), at(k + size, k + j), &W(0, j) + count);
  divide(count, size);
  for (int j = 0; j < count;) {
    const PivotInverse inverse(*this, k + j, &block(j, j), size);
    const F* const w = &W(0, j);
    for (int which = 0; which < inverse.size; ++which, ++j) {
      F* const L = at(k, k + j);
      std::copy(&block(j, j), &block(0, j) + count, L + j);
      for (int i = count; i < rest; ++i) L[i] = inverse.multiplier(w, n_, i, which);
    }
  }
  for (int left = k + count; left < n_; left += width) {
    checkpoint();
    update(k, count, W, left, std::min(n_, left + width), n_);
  }
  return count;
}

/// How many of the first `count` pivots give the rows of W no large multiplier.
template <class F>
int Ldlt<F>::bounded_pivots(int k, int count, MatrixView<const F> block, MatrixView<const F> W) const {
  for (int j = 0; j < count;) {
    const PivotInverse inverse(*this, k + j, &block(j, j), block.stride);
    int large = 0;
    for (int which = 0; which < inverse.size; ++which)
      for (Index i = 0; i < W.rows; ++i)
        large += !(std::norm(inverse.multiplier(&W(0, j), W.stride, i, which)) <=
                   RealOf<F>(largest_multiplier * largest_multiplier));
    if (large > 0) return j;
    j += inverse.size;
  }
  return count;
}

/// Rows and columns i <= j, in the columns from k on.
template <class F>
void Ldlt<F>::exchange(int k, int i, int j) {
  if (i == j) return;
  for (int left = k; left < i; ++left) std::swap(*at(i, left), *at(j, left));
  std::swap(*at(i, i), *at(j, j));
  for (int between = i + 1; between < j; ++between)
    *at(between, i) = mirror(std::exchange(*at(j, between), mirror(*at(between, i))));
  *at(j, i) = mirror(*at(j, i));
  std::swap_ranges(at(j + 1, i), at(n_, i), at(j + 1, j));
}

/// Subtracts L W' from the columns [left, right), down to row `bottom`. A triangle is halved until what its square
/// wastes is slight.
template <class F>
void Ldlt<F>::update(int k, int depth, MatrixView<const F> W, int left, int right, int bottom) {
  const int columns = right - left, top = columns <= overhang ? left : right, rows = bottom - top;
  const F minus_one = -1, one = 1;
  if (rows > 0)
    lapack::gemm<F>("N", adjoint(), &rows, &columns, &depth, &minus_one, at(top, k), &n_, &W(left - k, 0), &n_, &one,
                    at(top, left), &n_, 1, 1);
  if (top == left) return;
  const int middle = left + columns / 48 * 24;
  update(k, depth, W, left, middle, right);
  update(k, depth, W, middle, right, right);
}

template <class F>
void Ldlt<F>::solve(MatrixView<F> Y, Kernels kernels, int threads) const {
  const int columns = static_cast<int>(Y.cols), first = 1, forward = 1, backward = -1;
  lapack::laswp<F>(&columns, Y.data, &n_, &first, &n_, exchanges_.data(), &forward);
  solve_triangle<F>({data_, n_, true, 'N', true}, Y, kernels, threads);
  std::vector<PivotInverse> inverses;
  for (int i = 0; i < n_; i += inverses.back().size) inverses.emplace_back(*this, i, at(i, i), n_);
  for (F* y = Y.data; y < Y.data + Y.cols * n_;)
    for (const auto& [size, entries] : inverses) {
      const F top = y[0], bottom = y[size - 1];
      for (int i = 0; i < size; ++i) *y++ = entries[i][0] * top + entries[i][1] * bottom;
    }
  solve_triangle<F>({data_, n_, false, *adjoint(), true}, Y, kernels, threads);
  lapack::laswp<F>(&columns, Y.data, &n_, &first, &n_, exchanges_.data(), &backward);
}

template <class F>
Determinant Ldlt<F>::determinant() const {
  std::vector<std::complex<double>> diagonal(n_);
  for (Index i = 0; i < n_; ++i) diagonal[i] = *at(i, i);
  return ldlt_determinant(diagonal, std::vector<std::complex<double>>(subdiagonal_.begin(), subdiagonal_.end()),
                          pivots_, hermitian_);
}

template class Ldlt<float>;
template class Ldlt<double>;
template class Ldlt<std::complex<float>>;
template class Ldlt<std::complex<double>>;

}  // namespace gusset::detail::cpu
