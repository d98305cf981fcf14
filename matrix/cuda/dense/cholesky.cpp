// Right-looking Cholesky. The factors' memory gathers only the updates; a panel's own entries are added when its turn
// comes, so they need not have reached the device before then.
//
// The tile kernel factors each diagonal block and inverts its factor, in double. That runs beside the last panel's
// update, and makes the rest of the panel a matrix product too.
#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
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

class Cholesky {
 public:
  Cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<float> L)
      : space_(space),
        A_(A),
        how_(how),
        L_(L),
        width_(panel_width(A.n, Scalar::float_)),
        diagonal_(space.context, {width_, width_, true}),
        tiles_(space.context, diagonal_.shape().entries()),
        inverse_(space.context, 3 * width_ * width_),
        panel_(space.context, 4 * width_ * L.rows),
        ahead_(space.context, Helper::look_ahead) {}

  Index run(const Arrival& arrive) {
    GUSSET_CUDA(cudaMemsetAsync(inverse_.data(), 0, inverse_.bytes(), space_.stream()));
    arrive(width_);
    start_diagonal(0);
    for (Index left = 0;; left += width_) {
      checkpoint(1 - std::pow(1 - double(left) / double(L_.rows), 3));
      arrive(left + 2 * width_);
      if (const Index failed = diagonal_.failed_pivot(*ahead_); failed >= 0) return left + failed;
      if (left + width_ >= L_.rows) return -1;
      finish_panel(left);
      update(left);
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

  /// L21 = S21 inv(L11'). Leaves it split as high, low, high, high: the last three terms times the first three.
  void finish_panel(Index left) {
    const Index rows = L_.rows - left - width_;
    const MatrixView<float> L21 = part(L_, left + width_, left, rows, width_);
    GUSSET_CUDA(split_below(schur(left), {panel_.data(), rows, rows * width_, 3, 0, entry_scale}, space_.stream()));
    Products<Half, float>{{panel_.data(), rows, 3 * width_}, {inverse_.data(), 3 * width_, width_}, false, L21}.run(
        space_, 1 / (entry_scale * inverse_scale), 0);
    GUSSET_CUDA(split(L21, {panel_.data(), rows, rows * width_, 4, 1, entry_scale}, space_.stream()));
  }

  /// The next diagonal block is started as soon as the squares within it are done.
  void update(Index left) {
    const Index next = left + width_;
    const Index rows = L_.rows - next;
    const MatrixView<Half> terms{panel_.data(), rows, 4 * width_};
    const LowerProduct<Half, float> product{terms.columns(width_, 3 * width_), terms.columns(0, 3 * width_),
                                            part(L_, next, next, rows, rows)};
    bool started = false;
    double flops_beside_diagonal = flops_beside_a_column * double(width_);
    product.for_squares([&](const Products<Half, float>& products, Index distance) {
      if (distance >= width_ && !std::exchange(started, true)) start_diagonal(next);
      products.run(space_, -1 / (entry_scale * entry_scale), left == 0 ? 0 : 1,
                   started && flops_beside_diagonal > 0 ? spared_multiprocessors : 0);
      if (started) flops_beside_diagonal -= products.flops();
    });
    if (!started) start_diagonal(next);
  }

  DeviceWorkspace& space_;
  DeviceMatrix A_;
  Expansion how_;
  MatrixView<float> L_;
  Index width_;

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
