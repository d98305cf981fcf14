// Right-looking Cholesky. The factors' memory gathers only the updates; a panel's own entries are added when its turn
// comes, so they need not have reached the device before then.
//
// The tile kernel factors each diagonal block and inverts its factor, in double. That runs beside the last panel's
// update, and makes the rest of the panel a matrix product too. In a large matrix the updates of the last half wait
// until it is reached, so that a failure in the first half costs less.
#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/dense/pivot_trend.hpp"
#include "matrix/cuda/dense/products.hpp"
#include "matrix/cuda/dense/tile_block.hpp"

namespace gusset::detail::cuda {
namespace {

// Scaling has put the diagonal below two, which bounds the entries of L and of every Schur complement. Those of an
// inverse may reach 16,000, for a pivot of 4e-9; floats are of no use by then.
constexpr float entry_scale = 0x1p14F;
constexpr float inverse_scale = 0x1p2F;

// While a diagonal block is factored, the update leaves it some multiprocessors, for about as long as it takes. The
// last updates are too small to hide it, and it gets them all.
constexpr int spared_multiprocessors = 16;
constexpr double flops_beside_a_column = 2.5e8;
constexpr Index fewest_rows_to_hide_it = 4096;

/// Letting the last half wait costs about a millisecond.
constexpr Index fewest_rows_to_wait = 24576;

class Cholesky {
 public:
  Cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<float> L)
      : space_(space),
        A_(A),
        how_(how),
        L_(L),
        width_(panel_width(A.n, Scalar::float_)),
        half_(L.rows < fewest_rows_to_wait ? 0 : L.rows / 2 / width_ * width_),
        diagonal_(space.context, {width_, width_, true}),
        tiles_(space.context, diagonal_.shape().entries()),
        inverse_(space.context, 3 * width_ * width_),
        panel_(space.context, 4 * width_ * L.rows),
        ahead_(space.context, Helper::look_ahead) {}

  Index run(const Arrival& arrive) {
    GUSSET_CUDA(cudaMemsetAsync(inverse_.data(), 0, inverse_.bytes(), space_.stream()));
    arrive(width_);
    start_diagonal(0);
    PivotTrend trend;
    for (Index left = 0;; left += width_) {
      checkpoint(1 - std::pow(1 - double(left) / double(L_.rows), 3));
      arrive(left + 2 * width_);
      if (const Index failed = diagonal_.failed_pivot(*ahead_); failed >= 0) return left + failed;
      if (left + width_ >= L_.rows) return -1;
      const double largest = diagonal_.largest_of_last_pivots(*ahead_, PivotTrend::watched(width_));
      if (trend.is_hopeless(largest, (L_.rows - 1 - left) / width_)) return left;
      finish_panel(left);
      const Index next = left + width_;
      if (next != half_) {
        split_rows(left, next);
        update(left, next, next < half_ ? half_ : L_.rows, true);
      }
      for (Index earlier = 0; next == half_ && earlier < next; earlier += width_) {
        split_rows(earlier, next);
        update(earlier, next, L_.rows, earlier == left);
      }
    }
  }

 private:
  Schur<float> schur(Index left) const { return {A_, how_, L_, left, std::min(width_, L_.rows - left)}; }

  void start_diagonal(Index left) {
    const bool alone = left == 0 || L_.rows - left < fewest_rows_to_hide_it;
    ahead_->follow(space_.context);
    diagonal_.start(*ahead_, schur(left), tiles_.data(),
                    alone ? space_.context.card().multiprocessors : spared_multiprocessors,
                    {inverse_.data(), 3 * width_, width_, 3, 1, inverse_scale});
  }

  /// L21 = S21 inv(L11').
  void finish_panel(Index left) {
    const Index rows = L_.rows - left - width_;
    const MatrixView<float> L21 = part(L_, left + width_, left, rows, width_);
    GUSSET_CUDA(split_below(schur(left), {panel_.data(), rows, rows * width_, 3, 0, entry_scale}, space_.stream()));
    Products<Half, float>{{panel_.data(), rows, 3 * width_}, {inverse_.data(), 3 * width_, width_}, false, L21}.run(
        space_, 1 / (entry_scale * inverse_scale), 0);
  }

  /// A panel of L from row `top` down, as high, low, high, high: the last three terms times the first three.
  void split_rows(Index left, Index top) {
    const Index rows = L_.rows - top;
    GUSSET_CUDA(split(part(L_, top, left, rows, width_), {panel_.data(), rows, rows * width_, 4, 1, entry_scale},
                      space_.stream()));
  }

  /// Of the columns [top, end), by those rows. After the `last` update that it needs, the diagonal block at `top` is
  /// started as soon as the squares within it are done.
  void update(Index left, Index top, Index end, bool last) {
    const Index rows = L_.rows - top, columns = end - top;
    const MatrixView<Half> terms{panel_.data(), rows, 4 * width_};
    const MatrixView<Half> across = part(terms, 0, 0, columns, 3 * width_);
    bool waiting = last;
    double flops_beside_diagonal = 0;
    const auto run = [&](const Products<Half, float>& products, bool beyond_diagonal) {
      if (beyond_diagonal && std::exchange(waiting, false)) {
        start_diagonal(top);
        flops_beside_diagonal = flops_beside_a_column * double(width_);
      }
      products.run(space_, -1 / (entry_scale * entry_scale), left == 0 ? 0 : 1,
                   flops_beside_diagonal > 0 ? spared_multiprocessors : 0);
      flops_beside_diagonal -= products.flops();
    };
    LowerProduct<Half, float>{part(terms, 0, width_, columns, 3 * width_), across, part(L_, top, top, columns, columns)}
        .for_squares([&](const Products<Half, float>& products, Index distance) { run(products, distance >= width_); });
    run({part(terms, columns, width_, rows - columns, 3 * width_), across, true,
         part(L_, end, top, rows - columns, columns)},
        true);
  }

  DeviceWorkspace& space_;
  DeviceMatrix A_;
  Expansion how_;
  MatrixView<float> L_;
  Index width_;
  Index half_;  ///< the first column whose updates wait, or zero

  TileBlock diagonal_;
  Buffer<float> tiles_;
  Buffer<Half> inverse_;  ///< of the latest L11', split as high, low, high down its columns
  Buffer<Half> panel_;
  HelperScope ahead_;  ///< last, so that it is waited for before the buffers go
};

}  // namespace

Index tensor_cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<float> L,
                      const Arrival& arrive) {
  return Cholesky(space, A, how, L).run(arrive);
}

// The tile kernel has put a one for the pivot that failed. With L' z = e in the leading rows, z' A z is that pivot, but
// for the errors of the factor. So it is taken again from the entries, in double.
bool proves_indefinite(DeviceWorkspace& space, DeviceMatrix A, MatrixView<float> L, Index failed) {
  const Index n = A.n = failed + 1;
  const Buffer<double> vectors(space.context, 3 * n + reduction_scratch(A));
  const auto column = [&](Index j) { return Block{vectors.data() + j * n, n, 1}; };
  std::vector<double> last(n);
  last.back() = 1;
  space.context.upload(vectors.data(), last.data(), 8 * n, 1);
  space.solve_on_copy<float>(column(0), nullptr, nullptr, [&](MatrixView<float> z) {
    GUSSET_CUDA(cublasStrsv_64(space.context.blas(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, n,
                               L.data, L.stride, z.data, 1));
  });
  GUSSET_CUDA(
      reduce_rows(A, Reduction::product, false, column(0), column(1), column(2), column(3).data, space.stream()));
  const auto found = space.context.download(vectors.data(), 3 * n);
  double curvature = 0, size = 0;
  for (Index i = 0; i < n; ++i) {
    curvature += found[i] * found[n + i];
    size += std::abs(found[i]) * found[2 * n + i];
  }
  return curvature < -double(n) * unit_roundoff<double> * size;
}

}  // namespace gusset::detail::cuda
