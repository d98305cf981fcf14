// Right-looking LU with partial pivoting. Panels are factored in plain arithmetic, by halving them down to leaves, on a
// second stream beside the last panel's update. For the tensor cores, the inverse of a panel's diagonal block of L
// makes its rows of U a matrix product too.
//
// The matrix lies by rows, so every view here is the transpose of the block that it stands for: L is a unit upper
// triangle that divides from the right, and the factors of a product change sides.
#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/dense/products.hpp"

namespace gusset::detail::cuda {
namespace {

// Pivoting keeps L within one. U and the inverses may grow to 8,000; a random matrix's U grows some hundredfold.
constexpr float l_scale = 0x1p14F;
constexpr float u_scale = 0x1p3F;

/// Updating this many entries takes about as long as factoring a panel, which needs some multiprocessors left to it.
constexpr Index entries_beside_a_panel = 800'000'000;

template <class F>
class Elimination {
 public:
  Elimination(DeviceWorkspace& space, MatrixView<F> rows, bool tensor, std::int64_t* pivots)
      : space_(space),
        rows_(rows),
        n_(rows.rows),
        tensor_(tensor),
        width_(panel_width(n_, scalar_of<F>)),
        depth_(tensor ? 3 * parts * width_ : 0),
        mail_(space.context, 1 + (small_leaf_blocks + leaf_blocks(0)) * leaf_width * leaf_width * Index{sizeof(F) / 4}),
        moves_(space.context, 2),
        l_terms_(space.context, depth_ * n_),
        u_terms_(space.context, depth_ * parts * n_),
        inverse_(space.context, tensor ? width_ * width_ : 0),
        inverse_terms_(space.context, depth_ * width_),
        moving_(space.context, width_ * n_),
        pivoting_{pivots, reinterpret_cast<unsigned*>(mail_.data()), mail_.data() + 1},
        ahead_(space.context, Helper::look_ahead),
        ahead_space_{*ahead_} {}

  Index run() {
    GUSSET_CUDA(cudaMemsetAsync(mail_.data(), 0xff, mail_.bytes(), space_.stream()));
    ahead_->follow(space_.context);
    factor_panel(0);
    for (Index first = 0; first < n_; first += width_) {
      checkpoint(1 - std::pow(1 - double(first) / double(n_), 3));
      const auto failed = static_cast<int>(ahead_->download(pivoting_.failed_place, 1)[0]);
      if (failed >= 0) return failed;
      apply_panel(first);
    }
    return -1;
  }

 private:
  static constexpr Index parts = parts_of(scalar_of<F>);
  static constexpr bool in_floats = is_single(scalar_of<F>);

  MatrixView<F> block(Index top, Index left, Index height, Index breadth) const {
    return part(rows_, left, top, breadth, height);
  }
  Index end_of_panel(Index first) const { return std::min(n_, first + width_); }
  Index leaf_blocks(Index first) const { return (n_ - first - 1) / leaf_block_rows(scalar_of<F>) + 1; }

  /// B = inv(L11) B, for the diagonal block [first, end).
  void divide(DeviceWorkspace& space, Index first, Index end, MatrixView<F> B) {
    trsm(space, CUBLAS_SIDE_RIGHT, block(first, first, end - first, end - first), Triangle::unit_upper, false, B);
  }

  void factor_panel(Index first) {
    const Index end = end_of_panel(first);
    factor_columns(first, first, end);
    if (end == n_ || !tensor_) return;
    const MatrixView<F> inverse{inverse_.data(), width_, width_};
    GUSSET_CUDA(expand_square({}, {}, false, inverse, ahead_->stream()));  // all padding: the identity
    divide(ahead_space_, first, end, inverse);
  }

  // NOLINTNEXTLINE(misc-no-recursion): five levels at most
  void factor_columns(Index panel, Index first, Index end) {
    if (end - first == leaf_width) {
      RowMoves* moves = moves_.data() + 1;
      GUSSET_CUDA(factor_leaf(rows_, first, pivoting_, moves, ahead_->stream()));
      GUSSET_CUDA(follow_leaf(block(first, panel, n_ - first, end_of_panel(panel) - panel), moves, first - panel,
                              ahead_->stream()));
      return;
    }
    const Index middle = first + (end - first) / leaf_width / 2 * leaf_width;
    factor_columns(panel, first, middle);
    divide(ahead_space_, first, middle, block(first, middle, middle - first, end - middle));
    gemm(ahead_space_, F{-1}, block(first, middle, middle - first, end - middle), false,
         block(middle, first, n_ - middle, middle - first), F{1}, block(middle, middle, n_ - middle, end - middle));
    factor_columns(panel, middle, end);
  }

  void swap(Index first, Index left, Index right) {
    GUSSET_CUDA(move_rows(block(first, left, n_ - first, right - left), moves_.data(),
                          static_cast<int>(end_of_panel(first) - first), moving_.data(), space_.stream()));
  }

  MatrixView<Half> terms_of_u(Index left, Index right) const {
    return {u_terms_.data() + parts * left, parts * (right - left), depth_, parts * n_};
  }

  /// The panel's rows of U, in the columns [left, right).
  void finish_u(Index first, Index left, Index right, int spared) {
    if (left == right) return;
    swap(first, left, right);
    const MatrixView<F> U = block(first, left, width_, right - left);
    if (!tensor_) return divide(space_, first, first + width_, U);
    if constexpr (in_floats) {
      const MatrixView<Half> terms = terms_of_u(left, right);
      const SplitView to{terms.data, terms.stride, terms.stride * depth_ / 3, 3, 1, u_scale};
      GUSSET_CUDA(split_left(U, to, space_.stream()));
      Products<Half, float>{terms, {inverse_terms_.data(), depth_, width_}, false, as_real(U)}.run(
          space_, 1 / (u_scale * u_scale), 0, spared);
      GUSSET_CUDA(split_left(U, to, space_.stream()));
    }
  }

  void update(Index first, Index left, Index right, int spared) {
    const Index end = first + width_;
    const MatrixView<F> C = block(end, left, n_ - end, right - left);
    if (!tensor_)
      return Products<F>{block(first, left, width_, C.rows), block(end, first, C.cols, width_), false, C}.run(space_,
                                                                                                              -1, 1);
    if constexpr (in_floats)
      Products<Half, float>{terms_of_u(left, right), {l_terms_.data(), depth_, C.cols}, false, as_real(C)}.run(
          space_, -1 / (l_scale * u_scale), 1, spared);
  }

  /// Updates the next panel first, so that it can be factored beside the update of the rest.
  void apply_panel(Index first) {
    const Index end = end_of_panel(first);
    const Index below = n_ - end;
    GUSSET_CUDA(trace_swaps(pivoting_.pivots, first, static_cast<int>(end - first), moves_.data(), space_.stream()));
    if (below == 0) return swap(first, 0, first);
    if constexpr (in_floats) {
      const auto split_right = [&](MatrixView<F> B, Half* to, float scale) {
        if (tensor_) GUSSET_CUDA(split(as_real(B), {to, depth_, depth_ / 3, 3, 0, scale}, space_.stream()));
      };
      split_right({inverse_.data(), width_, width_}, inverse_terms_.data(), u_scale);
      split_right(block(end, first, below, width_), l_terms_.data(), l_scale);
    }
    const Index next_end = end_of_panel(end);
    finish_u(first, end, next_end, 0);
    update(first, end, next_end, 0);
    ahead_->follow(space_.context);

    const Index beside = tensor_ ? std::min(n_, next_end + whole_tiles(entries_beside_a_panel / parts / below)) : n_;
    const auto spared =
        static_cast<int>(std::min<Index>(leaf_blocks(end) + 4, space_.context.card().multiprocessors / 2));
    finish_u(first, next_end, n_, spared);
    update(first, next_end, beside, spared);
    update(first, beside, n_, 0);
    swap(first, 0, first);
    factor_panel(end);
  }

  DeviceWorkspace& space_;
  MatrixView<F> rows_;
  Index n_;
  bool tensor_;
  Index width_;
  Index depth_;             ///< of a product of split terms
  Buffer<long long> mail_;  ///< after the place of the first failure
  Buffer<RowMoves> moves_;  ///< of the last panel, and of the last leaf
  Buffer<Half> l_terms_;    ///< low, high, high
  Buffer<Half> u_terms_;    ///< high, low, high
  Buffer<F> inverse_;
  Buffer<Half> inverse_terms_;  ///< low, high, high
  Buffer<F> moving_;
  Pivoting pivoting_;
  HelperScope ahead_;  ///< after the buffers, so that it is waited for before they go
  DeviceWorkspace ahead_space_;
};

}  // namespace

template <class F>
Index factor_lu(DeviceWorkspace& space, MatrixView<F> rows, bool tensor, std::int64_t* pivots) {
  return Elimination<F>(space, rows, tensor, pivots).run();
}

template Index factor_lu(DeviceWorkspace&, MatrixView<float>, bool, std::int64_t*);
template Index factor_lu(DeviceWorkspace&, MatrixView<double>, bool, std::int64_t*);
template Index factor_lu(DeviceWorkspace&, MatrixView<std::complex<float>>, bool, std::int64_t*);

}  // namespace gusset::detail::cuda
