#include "matrix/cpu/dense/ldlt.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/dense/block_kernels.hpp"
#include "matrix/cpu/dense/triangle.hpp"
#include "matrix/cpu/scalars.hpp"
#include "matrix/cpu/team.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

constexpr int rook_panel = 64;
constexpr int fewest_rows_for_team = 200;
constexpr double share_of_cube = 2.0 / 3;  ///< half of LU's flops, which on a small matrix take as long

/// Rook pivoting itself allows 2.8. Random matrices lose only the last few pivots of a block to this limit.
constexpr double largest_multiplier = 8;

/// One thread searches a block, at a fraction of a product's rate. But the smaller it is, the more of its pivots fail.
int block_size_for(Index n) { return n < 1200 ? 64 : (n < 3000 ? 128 : 192); }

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
Ldlt<F>::Ldlt(MatrixView<F> A, bool hermitian)
    : data_(A.data),
      n_(int(A.rows)),
      stride_(int(A.stride)),
      hermitian_(hermitian),
      block_size_(block_size_for(n_)),
      pivots_(n_),
      subdiagonal_(n_) {}

template <class F>
Bytes Ldlt<F>::workspace_bytes(Index n, int threads) {
  const Index width = std::min<Index>(n, block_size_for(n));
  const Index squares = 1 + team_to_factor(n, scalar_of<F>, share_of_cube, threads);
  return Bytes(sizeof(F)) * Bytes(2 * (n + width) * width) +
         Bytes(sizeof(RealOf<F>)) * Bytes(squares * packed_size<F>(width, width));
}

template <class F>
F Ldlt<F>::mirror(F entry) const {
  if constexpr (ComplexScalar<F>)
    if (hermitian_) return std::conj(entry);
  return entry;
}

template <class F>
int Ldlt<F>::factor(Kernels kernels, int threads) {
  team_ = team_to_factor(n_, scalar_of<F>, share_of_cube, threads);
  work_ = HostArray<F>("the factors' workspace", stride_, 2 * std::min(n_, block_size_));
  triangle_ = HostArray<RealOf<F>>("the factors' workspace",
                                   packed_size<F>(std::min(n_, block_size_), std::min(n_, block_size_)));
  rooms_.emplace(team_);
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
      if (k >= rook_until) rook_until = k + block_size_;
      const BlasThreads scope(threads);
      const int rest = n_ - k;
      int info = 0;
      (hermitian_ ? lapack::lahef_rk<F> : lapack::lasyf_rk<F>)("L", &rest, &rook_panel, &done, at(k, k), &stride_,
                                                               &subdiagonal_[k], &pivots_[k], work_.data(), &stride_,
                                                               &info, 1);
      if (info != 0) return k + info;
    }
    for (int i = k; i < k + done; ++i)
      if (const int j = k + std::abs(pivots_[i]) - 1; j != i) exchanges_.push_back({i, j});
    panels.push_back({k, k + done, exchanges_.size()});
  }
  work_ = {};
  triangle_ = {};
  rooms_.reset();
  block_ = {};
  parallel_for(team_, std::ssize(panels), 1, [&](Index panel, Index) {
    const auto [first, end, later] = panels[panel];
    exchange_rows<F>({at(0, first), n_, end - first, stride_}, std::span(exchanges_).subspan(later), false);
  });
  return 0;
}

/// Each of the block's first columns whose large entries lie below it takes the row of the largest into the block, in
/// place of one of its last. Says whether any has.
template <class F>
bool Ldlt<F>::bring_partners(int k) {
  const int end = k + block_size_;
  int place = end;
  const auto size = [](F entry) { return std::abs(std::real(entry)) + std::abs(std::imag(entry)); };
  for (int j = k; j < k + block_size_ / 2 && end < n_; ++j) {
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
  const int size = std::min(block_size_, n_ - k);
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
template <class F>
int Ldlt<F>::eliminate_within_block(int k) {
  const int rest = n_ - k, size = std::min(block_size_, rest), enough = std::min(size, rook_panel / 2);
  const int team = rest > fewest_rows_for_team ? team_ : 1;
  const BlasThreads alone(1);  // its threads would spin on the cores that the tasks want
  if (block_.first != k) search_block(k);
  const MatrixView<F> block{block_.entries.data(), size, size}, W{work_.data(), rest, size, stride_};  // W = L D
  int count = block_.pivots;
  if (count < enough) return 0;

  const auto partner = [&](int j) { return k + std::abs(pivots_[k + j]) - 1; };
  const MatrixView<F> U{work_.data() + Index{stride_} * size, size, rest};  // W'
  Triangle<F> L{triangle_.data(), count, true, true};
  L.pack({block.data, size});
  const auto divide = [&](Index top, Index bottom) {
    divide_rows(L, block_of(W, top, 0, bottom - top, count), block_of(U, 0, top, count, bottom - top), hermitian_);
  };
  const int run = team > 4 || rest < 2000 ? 128 : 256;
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
      bounded[(top - size) / run] = bounded_pivots(k, count, block, {W.data + top, bottom - top, size, stride_});
    });
  });
  count = std::ranges::min(bounded);
  if (count < enough) return 0;

  const auto write_multipliers = [&](Index top, Index bottom) {
    for (int j = 0; j < count;) {
      const PivotInverse inverse(*this, k + j, &block(j, j), size);
      const F* const w = &W(0, j);
      for (int which = 0; which < inverse.size; ++which, ++j) {
        F* const column = at(k, k + j);
        vectorised([&](auto) {
#pragma omp simd
          for (Index i = top; i < bottom; ++i) column[i] = inverse.multiplier(w, stride_, i, which);
        });
      }
    }
  };
  for (int j = 0; j < count; ++j) exchange(k, k + size, k + j, partner(j));
  for (int j = 0; j < count; ++j) {
    std::copy(&block(j, j), &block(0, j) + count, at(k + j, k + j));
    std::copy(at(k + count, k + j), at(k + size, k + j), &W(0, j) + count);
  }
  if (count < size) {
    L.size = count;
    L.pack({block.data, size});
    divide(count, size);
  }
  write_multipliers(count, size);
  for_rows_below([&](Index top, Index bottom) {
    for (int j = 0; j < count && count < size; ++j)  // only the columns that stay have any need of it
      if (partner(j) != k + j) std::swap_ranges(at(k + top, k + j), at(k + bottom, k + j), at(k + top, partner(j)));
    write_multipliers(top, bottom);
  });
  update_rest(k, count, U, team);
  return count;
}

/// By blocks of rows. The first is the next diagonal block, which is searched while the others are updated, the longest
/// first.
template <class F>
void Ldlt<F>::update_rest(int k, int depth, MatrixView<F> U, int team) {
  const int first = k + depth, second = std::min(n_, first + block_size_);
  const int height = std::clamp((n_ - second) / (4 * team) / 64 * 64, 64, block_size_ / 64 * 64);
  const int tasks = first == n_ ? 0 : 1 + (n_ - second + height - 1) / height;
  const MatrixView<F> A{data_, n_, n_, stride_};
  parallel_for(team, tasks, 1, [&](Index task, Index) {
    const FlushSubnormals flush;
    const Index top = task == 0 ? first : second + (tasks - 1 - task) * height;
    const Index bottom = task == 0 ? second : std::min<Index>(n_, top + height);
    update_rows(block_of(A, top, first, bottom - top, bottom - first), block_of(A, top, k, bottom - top, depth),
                block_of(U, 0, depth, depth, bottom - first),
                rooms_->get("the factors' workspace", triangle_.size()).data());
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

template <class F>
void Ldlt<F>::solve(MatrixView<F> Y, Kernels kernels, int threads) const {
  exchange_rows(Y, exchanges_, false);
  solve_triangle<F>({data_, n_, stride_, true, 'N', true}, Y, kernels, threads);
  std::vector<PivotInverse> inverses;
  for (int i = 0; i < n_; i += inverses.back().size) inverses.emplace_back(*this, i, at(i, i), stride_);
  for (F* y = Y.data; y < Y.data + Y.cols * n_;)
    for (const auto& [size, entries] : inverses) {
      const F top = y[0], bottom = y[size - 1];
      for (int i = 0; i < size; ++i) *y++ = entries[i][0] * top + entries[i][1] * bottom;
    }
  solve_triangle<F>({data_, n_, stride_, false, hermitian_ ? 'C' : 'T', true}, Y, kernels, threads);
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
