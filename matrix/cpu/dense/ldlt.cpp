#include "matrix/cpu/dense/ldlt.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/dense/triangle.hpp"
#include "matrix/cpu/scalars.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

constexpr int block_size = 192;
constexpr int rook_panel = 64;
constexpr int fewest_rows_for_team = 400;

/// Rook pivoting itself allows 2.8. Random matrices lose only the last few pivots of a block to this limit.
constexpr double largest_multiplier = 8;

/// Makes the exchanges in turn, or undoes them. They are composed first, so that each entry moves once.
template <class F>
void exchange_rows(MatrixView<F> Y, std::span<const std::array<int, 2>> exchanges, bool undo) {
  std::vector<int> order(Y.rows), to, from;
  std::iota(order.begin(), order.end(), 0);
  for (const auto& [i, j] : exchanges) std::swap(order[i], order[j]);
  for (int i = 0; i < Y.rows; ++i)
    if (order[i] != i) {
      to.push_back(undo ? order[i] : i);
      from.push_back(undo ? i : order[i]);
    }
  std::vector<F> moved(to.size());
  for (Index j = 0; j < Y.cols; ++j) {
    F* const column = &Y(0, j);
    for (std::size_t at = 0; at < moved.size(); ++at) moved[at] = column[from[at]];
    for (std::size_t at = 0; at < moved.size(); ++at) column[to[at]] = moved[at];
  }
}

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
    const F first = times(w[i], entries[0][which]);
    return size == 1 ? first : first + times(w[i + stride], entries[1][which]);
  }

  int size;
  std::array<std::array<F, 2>, 2> entries{};
};

template <class F>
Ldlt<F>::Ldlt(F* data, int n, bool hermitian)
    : data_(data), n_(n), hermitian_(hermitian), pivots_(n), subdiagonal_(n) {}

template <class F>
F Ldlt<F>::mirror(F entry) const {
  if constexpr (ComplexScalar<F>)
    if (hermitian_) return std::conj(entry);
  return entry;
}

template <class F>
int Ldlt<F>::factor(Kernels kernels, int threads) {
  team_ = thread_count(threads);
  work_ = HostArray<F>("the factors' workspace", n_, std::min(n_ + 1, block_size));
  struct Panel {
    int first;
    int end;
    std::size_t later;  ///< the first exchange that has not reached it
  };
  std::vector<Panel> panels;
  for (int k = 0, rook_until = kernels == Kernels::tuned && n_ > rook_panel ? 0 : n_; k < n_; k = panels.back().end) {
    checkpoint(1 - std::pow(1 - double(k) / n_, 3));
    int done = k < rook_until ? 0 : eliminate_within_block(k);
    if (done == 0 && k >= rook_until && bring_partners(k)) done = eliminate_within_block(k);
    if (done == 0) {
      if (k >= rook_until) rook_until = k + block_size;
      const BlasThreads scope(threads);
      const int rest = n_ - k;
      int info = 0;
      (hermitian_ ? lapack::lahef_rk<F> : lapack::lasyf_rk<F>)("L", &rest, &rook_panel, &done, at(k, k), &n_,
                                                               &subdiagonal_[k], &pivots_[k], work_.data(), &n_, &info,
                                                               1);
      if (info != 0) return k + info;
    }
    for (int i = k; i < k + done; ++i)
      if (const int j = k + std::abs(pivots_[i]) - 1; j != i) exchanges_.push_back({i, j});
    panels.push_back({k, k + done, exchanges_.size()});
  }
  work_ = {};
  block_ = {};
  parallel_for(n_ > fewest_rows_for_team ? team_ : 1, std::ssize(panels), 1, [&](Index panel, Index) {
    const auto [first, end, later] = panels[panel];
    exchange_rows<F>({at(0, first), n_, end - first}, std::span(exchanges_).subspan(later), false);
  });
  return 0;
}

/// Each of the block's first columns whose large entries lie below it takes the row of the largest into the block, in
/// place of one of its last. Says whether any has.
template <class F>
bool Ldlt<F>::bring_partners(int k) {
  const int end = k + block_size;
  int place = end;
  const auto size = [](F entry) { return std::abs(std::real(entry)) + std::abs(std::imag(entry)); };
  for (int j = k; j < k + block_size / 2 && end < n_; ++j) {
    const F* const partner = std::ranges::max_element(at(end, j), at(n_, j), {}, size);
    if (!(size(*partner) > size(*at(j, j)))) continue;
    exchanges_.push_back({--place, static_cast<int>(partner - at(0, j))});
    exchange(k, n_, place, exchanges_.back()[1]);
  }
  block_.first = -1;
  return place < end;
}

/// Factors a copy of the diagonal block at k, by itself. LAPACK takes it as one panel, whose steps are products with
/// vectors: its unblocked routine is several times slower, and the other threads wait for this.
template <class F>
void Ldlt<F>::search_block(int k) {
  const int size = std::min(block_size, n_ - k);
  block_.entries.resize(Index{size} * size);
  block_.work.resize(Index{size} * size);
  for (Index j = 0; j < size; ++j) std::copy(at(k + j, k + j), at(k + size, k + j), &block_.entries[j + j * size]);
  int done = 0, info = 0;
  (hermitian_ ? lapack::lahef_rk<F> : lapack::lasyf_rk<F>)("L", &size, &size, &done, block_.entries.data(), &size,
                                                           &subdiagonal_[k], &pivots_[k], block_.work.data(), &size,
                                                           &info, 1);
  block_.first = k;
  block_.pivots = info == 0 ? size : info - 1;
}

// Returns how many columns from k on it has eliminated. If none, the matrix is as it was.
//
// Each task calls the BLAS on its own thread. The BLAS's threads would idle in the steps between the products, and then
// spin on the cores that the checks want next.
template <class F>
int Ldlt<F>::eliminate_within_block(int k) {
  const int rest = n_ - k, size = std::min(block_size, rest), enough = std::min(size, rook_panel / 2);
  const int team = rest > fewest_rows_for_team ? team_ : 1;
  const BlasThreads alone(1, team);
  if (block_.first != k) search_block(k);
  const MatrixView<F> block{block_.entries.data(), size, size}, W{work_.data(), rest, size, n_};  // W = L D
  int count = block_.pivots;
  if (count < enough) return 0;

  const auto partner = [&](int j) { return k + std::abs(pivots_[k + j]) - 1; };
  const auto divide = [&](Index top, Index bottom) {
    const auto rows = static_cast<int>(bottom - top);
    const F one = 1;
    lapack::trsm<F>("R", "L", adjoint(), "U", &rows, &count, &one, block.data, &size, W.data + top, &n_, 1, 1, 1, 1);
  };
  const int run = team > 4 ? 128 : 512;
  const auto for_rows_below = [&](const auto& visit) {
    parallel_for(team, rest - size, run, [&](Index begin, Index end) { visit(size + begin, size + end); });
  };
  std::vector<int> order(size), bounded((rest - size) / run + 1, count);
  std::iota(order.begin(), order.end(), k);
  for (int j = 0; j < count; ++j) std::swap(order[j], order[partner(j) - k]);
  for_rows_below([&](Index top, Index bottom) {
    for (int j = 0; j < count; ++j) std::copy(at(k + top, order[j]), at(k + bottom, order[j]), &W(top, j));
    divide(top, bottom);
    vectorised([&](auto) {
      bounded[(top - size) / run] = bounded_pivots(k, count, block, {W.data + top, bottom - top, size, n_});
    });
  });
  count = std::ranges::min(bounded);
  if (count < enough) return 0;

  const auto write_multipliers = [&](Index top, Index bottom) {
    for (int j = 0; j < count;) {
      const PivotInverse inverse(*this, k + j, &block(j, j), size);
      const F* const w = &W(0, j);
      for (int which = 0; which < inverse.size; ++which, ++j) {
        F* const L = at(k, k + j);
        vectorised([&](auto) {
#pragma omp simd
          for (Index i = top; i < bottom; ++i) L[i] = inverse.multiplier(w, n_, i, which);
        });
      }
    }
  };
  for (int j = 0; j < count; ++j) exchange(k, k + size, k + j, partner(j));
  for (int j = 0; j < count; ++j) {
    std::copy(&block(j, j), &block(0, j) + count, at(k + j, k + j));
    std::copy(at(k + count, k + j), at(k + size, k + j), &W(0, j) + count);
  }
  divide(count, size);
  write_multipliers(count, size);
  for_rows_below([&](Index top, Index bottom) {
    for (int j = 0; j < count && count < size; ++j)  // only the columns that stay have any need of it
      if (partner(j) != k + j) std::swap_ranges(at(k + top, k + j), at(k + bottom, k + j), at(k + top, partner(j)));
    write_multipliers(top, bottom);
  });
  update_rest(k, count, W, team);
  return count;
}

/// By squares. The first holds the next block, which is searched while the others are updated.
template <class F>
void Ldlt<F>::update_rest(int k, int depth, MatrixView<const F> W, int team) {
  const int first = k + depth, rest = n_ - first;
  const int side = std::clamp(int(rest / std::sqrt(8.0 * team)) / 48 * 48 + 48, block_size, 1536);
  std::vector<std::array<int, 2>> corners;
  for (int left = first; left < n_; left += side)
    for (int top = left; top < n_; top += side) corners.push_back({top, left});
  std::stable_partition(corners.begin(), corners.end(),
                        [&](auto at) { return at[0] == first || at[0] != at[1]; });  // small ones last
  parallel_for(team, std::ssize(corners), 1, [&](Index task, Index) {
    const auto [top, left] = corners[task];
    update(k, depth, W, top, std::min(n_, top + side), left, std::min(n_, left + side));
    if (task == 0) search_block(first);
  });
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

/// Rows and columns i <= j, within the square [k, end).
template <class F>
void Ldlt<F>::exchange(int k, int end, int i, int j) {
  if (i == j) return;
  for (int left = k; left < i; ++left) std::swap(*at(i, left), *at(j, left));
  std::swap(*at(i, i), *at(j, j));
  for (int between = i + 1; between < j; ++between)
    *at(between, i) = mirror(std::exchange(*at(j, between), mirror(*at(between, i))));
  *at(j, i) = mirror(*at(j, i));
  std::swap_ranges(at(j + 1, i), at(end, i), at(j + 1, j));
}

/// Subtracts L W' from a square. One on the diagonal is halved until what it wastes above that is slight.
template <class F>
void Ldlt<F>::update(int k, int depth, MatrixView<const F> W, int top, int bottom, int left, int right) {
  const int rows = bottom - top, columns = right - left;
  const F minus_one = -1, one = 1;
  if (top > left || columns <= overhang)
    return lapack::gemm<F>("N", adjoint(), &rows, &columns, &depth, &minus_one, at(top, k), &n_, &W(left - k, 0), &n_,
                           &one, at(top, left), &n_, 1, 1);
  const int middle = left + columns / 48 * 24;
  update(k, depth, W, top, middle, left, middle);
  update(k, depth, W, middle, bottom, left, middle);
  update(k, depth, W, middle, bottom, middle, right);
}

template <class F>
void Ldlt<F>::solve(MatrixView<F> Y, Kernels kernels, int threads) const {
  exchange_rows(Y, exchanges_, false);
  solve_triangle<F>({data_, n_, true, 'N', true}, Y, kernels, threads);
  std::vector<PivotInverse> inverses;
  for (int i = 0; i < n_; i += inverses.back().size) inverses.emplace_back(*this, i, at(i, i), n_);
  for (F* y = Y.data; y < Y.data + Y.cols * n_;)
    for (const auto& [size, entries] : inverses) {
      const F top = y[0], bottom = y[size - 1];
      for (int i = 0; i < size; ++i) *y++ = entries[i][0] * top + entries[i][1] * bottom;
    }
  solve_triangle<F>({data_, n_, false, *adjoint(), true}, Y, kernels, threads);
  exchange_rows(Y, exchanges_, true);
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
