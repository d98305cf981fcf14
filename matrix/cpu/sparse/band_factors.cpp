#include "matrix/cpu/factors.hpp"
#include "matrix/cpu/lapack.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// LAPACK's band storage: entry (i, j) is in column j, at row diagonal_ + i - j.
template <class F>
class BandFactors final : public HostFactors {
 public:
  BandFactors(const ScaledMatrix& matrix, const FactorOptions& options, int threads)
      : layout_(options.symbolic->band),
        lu_(options.method == Factorization::lu),
        n_(static_cast<int>(matrix.entries.n)),
        lower_(static_cast<int>(layout_->lower)),
        upper_(static_cast<int>(layout_->upper)),
        diagonal_(lu_ ? lower_ + upper_ : 0),
        height_(static_cast<int>(band_height(options))),
        factors_("the factors", height_, n_),
        pivots_(lu_ ? n_ : 0) {
    parallel_for(threads, factors_.size(), 4 * grain_for(1),
                 [&](Index begin, Index end) { std::fill_n(&factors_[begin], end - begin, F{0}); });
    parallel_for(threads, n_, grain_for(matrix.entries.structure->mean_row_length()), [&](Index begin, Index end) {
      const Lines rows{layout_->order, layout_->order};
      for (Index i = begin; i < end; ++i)
        expand_line<double>(matrix, options, rows, i, 0, options.method == Factorization::lu ? n_ : i,
                            [&](Index j, double value) { at(i, j) = static_cast<F>(value); });
    });
  }

  /// LAPACK's info: zero, or one more than the place of the pivot that failed.
  int factor(const Work& work, Kernels kernels, int threads) {
    int info = 0;
    // LAPACK's one call can be neither watched nor stopped.
    const bool watched = Monitor::current() != nullptr && kernels == Kernels::tuned && work.flops > 8e9;
    const bool stepwise = lu_ && watched && lower_ >= panel;
    const BlasThreads scope(threads);
    const FlushSubnormals flush;
    if (stepwise) return lu_in_steps();
    if (lu_) lapack::gbtrf<F>(&n_, &n_, &lower_, &upper_, factors_.data(), &height_, pivots_.data(), &info);
    if (!lu_) lapack::pbtrf<F>("L", &n_, &lower_, factors_.data(), &height_, &info, 1);
    return info;
  }

  Index bytes() const override { return factors_.bytes(); }

  void substitute(Block X, bool transposed, int threads, Scratch& scratch) const override {
    solve_on_copy<F>(X, &layout_->order, n_, scratch, [&](MatrixView<F> Y) {
      const int columns = static_cast<int>(Y.cols);
      int info = 0;
      const BlasThreads scope(threads);
      const FlushSubnormals flush;
      if (lu_) {
        lapack::gbtrs<F>(transposed ? "T" : "N", &n_, &lower_, &upper_, &columns, factors_.data(), &height_,
                         pivots_.data(), Y.data, &n_, &info, 1);
      } else {
        lapack::pbtrs<F>("L", &n_, &lower_, &columns, factors_.data(), &height_, Y.data, &n_, &info, 1);
      }
    });
  }

  Determinant determinant(Engine& /*engine*/) const override {
    std::vector<double> diagonal(n_);
    for (Index i = 0; i < n_; ++i) diagonal[i] = at(i, i);
    return lu_ ? lu_determinant(diagonal, pivots_) : cholesky_determinant(diagonal);
  }

 private:
  F& at(Index i, Index j) const { return factors_[diagonal_ + i - j + j * height_]; }

  // gbtrf, a panel at a time. With a stride one below its height the storage is a full matrix near the diagonal, but
  // the corners of a panel and of its block row lie outside the band. So those two are worked on in copies.
  int lu_in_steps() {
    std::vector<F> left(Index{lower_ + panel} * panel), top(Index{panel} * (diagonal_ + panel));
    const F one = 1, minus_one = -1;
    const int stride = height_ - 1;
    for (int k = 0, reach = 0; k < n_; k += panel) {
      checkpoint(double(k) / n_);
      const int size = std::min(panel, n_ - k), next = k + size, rows = std::min(n_ - k, size + lower_);
      const MatrixView<F> L{left.data(), rows, size};
      const auto in_band = [&](int i, int j) { return i - j <= lower_ && j - i <= diagonal_; };
      for (int j = 0; j < size; ++j)
        for (int i = 0; i < rows; ++i) L(i, j) = in_band(i, j) ? at(k + i, k + j) : 0;
      int info = 0;
      int* const pivots = &pivots_[k];
      lapack::getrf<F>(&rows, &size, L.data, &rows, pivots, &info);
      if (info != 0) return k + info;

      // U reaches no further than the rows that were swapped up.
      reach = std::min(n_, std::max(reach, k + *std::max_element(pivots, pivots + size) + upper_));
      const int columns = reach - next, below = rows - size;
      const MatrixView<F> U{top.data(), size, columns};
      for (int j = 0; j < columns; ++j) {
        for (int i = 0; i < size; ++i) U(i, j) = in_band(k + i, next + j) ? at(k + i, next + j) : 0;
        for (int i = 0; i < size; ++i)
          std::swap(U(i, j), pivots[i] <= size ? U(pivots[i] - 1, j) : at(k + pivots[i] - 1, next + j));
      }
      lapack::trsm<F>("L", "L", "N", "U", &size, &columns, &one, L.data, &rows, U.data, &size, 1, 1, 1, 1);
      if (below > 0 && columns > 0)
        lapack::gemm<F>("N", "N", &below, &columns, &size, &minus_one, &L(size, 0), &rows, U.data, &size, &one,
                        &at(next, next), &stride, 1, 1);

      // gbtrs wants each column of L as it was before the later swaps.
      for (int j = 0; j < size; ++j)
        for (int i = size - 1; i > j; --i) std::swap(L(i, j), L(pivots[i] - 1, j));
      for (int j = 0; j < size + columns; ++j)
        for (int i = 0; i < (j < size ? rows : size); ++i)
          if (in_band(i, j)) at(k + i, k + j) = j < size ? L(i, j) : U(i, j - size);
      for (int i = 0; i < size; ++i) pivots[i] += k;
    }
    return 0;
  }

  static constexpr int panel = 64;

  std::shared_ptr<const BandLayout> layout_;
  bool lu_;
  int n_;
  int lower_;
  int upper_;
  int diagonal_;
  int height_;
  HostArray<F> factors_;
  std::vector<int> pivots_;
};

}  // namespace

Factored factor_band(const ScaledMatrix& matrix, const FactorOptions& options, int threads) {
  return with_real_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<BandFactors<F>>(matrix, options, threads);
    const int info =
        factors->factor(options.symbolic->work(options.method, options.scalar, false), options.kernels, threads);
    if (info != 0) return {nullptr, options.symbolic->band->order.equation[info - 1]};
    return {factors};
  });
}

}  // namespace gusset::detail::cpu
