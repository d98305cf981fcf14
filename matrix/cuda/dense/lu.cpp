// Right-looking LU with partial pivoting. Panels are factored by halving them down to leaves, on a second stream beside
// the last panel's update. Inverses from a panel's diagonal block of L make its rows of U matrix products too: the
// inverse of all of it for the tensor cores, and otherwise those of its diagonal tiles, which lose less.
//
// On the tensor cores the first updates would take far longer than a panel, and the last far less. So each step does an
// even share of them: the columns on the right wait, and catch up a group at a time.
//
// The matrix lies by rows, so every view here is the transpose of the block that it stands for, and the factors of a
// product change sides.
#include <bit>

#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/dense/pivot_trend.hpp"
#include "matrix/cuda/dense/products.hpp"

namespace gusset::detail::cuda {
namespace {

// Pivoting keeps L within one. U and the inverses may grow to 8,000; a random matrix's U grows some hundredfold.
constexpr float l_scale = 0x1p14F;
constexpr float u_scale = 0x1p3F;

/// Updating this many entries takes about as long as factoring a panel, which needs some multiprocessors left to it.
constexpr Index entries_beside_a_panel = 500'000'000;

/// Within a panel, a product with fewer terms than this is done before its factors would be split.
constexpr Index fewest_products_to_split = 100'000'000;

/// Below this size the panels take longer than the updates from the start.
constexpr Index fewest_rows_to_even_out = 20'000;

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
        group_(tensor && n_ >= fewest_rows_to_even_out ? 4 * width_ : n_),
        current_end_(group_),
        mail_(space.context, 1 + (small_leaf_blocks + leaf_blocks(0)) * leaf_width * leaf_width * Index{sizeof(F) / 4}),
        moves_(space.context, 2),
        l_terms_(space.context, depth_ * n_),
        u_terms_(space.context, depth_ * parts * n_),
        inner_terms_(space.context, depth_ / 2 * (n_ + parts * width_)),
        inverses_(space.context, 2 * width_ * width_),
        inverse_terms_(space.context, depth_ * n_),
        moving_(space.context, width_ * n_),
        pivoting_{pivots, reinterpret_cast<unsigned*>(mail_.data()), mail_.data() + 1},
        ahead_(space.context, Helper::look_ahead),
        ahead_space_{*ahead_} {}

  Index run() {
    GUSSET_CUDA(cudaMemsetAsync(mail_.data(), 0xff, mail_.bytes(), space_.stream()));
    GUSSET_CUDA(cudaMemsetAsync(inverses_.data(), 0, inverses_.bytes(), space_.stream()));
    panel_ready_.record(space_.stream());
    PivotTrend trend;
    for (Index first = 0; first < n_; first += width_) {
      checkpoint(1 - std::pow(1 - double(first) / double(n_), 3));
      panel_ready_.hold_back(ahead_->stream());
      factor_columns(first, first, end_of_panel(first));
      space_.context.follow(*ahead_);
      const Index entries = update_next_panel(first), to_come = (n_ - 1 - first) / width_;
      if (tensor_ && to_come > 0 && trend.is_hopeless(largest_of_last_pivots(first), to_come)) return first;
      update_rest(first, entries);
      const auto failed = static_cast<int>(ahead_->download(pivoting_.failed_place, 1)[0]);
      if (failed >= 0) return failed;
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

  double largest_of_last_pivots(Index panel) {
    const Index count = PivotTrend::watched(width_), first = panel + width_ - count;
    double largest = 0;
    for (const auto pivot : download_entries(ahead_space_, &rows_(first, first), rows_.stride + 1, count))
      largest = std::max(largest, std::abs(pivot));
    return largest;
  }

  MatrixView<F> inverse(Index panel) const {
    return {inverses_.data() + panel / width_ % 2 * width_ * width_, width_, width_};
  }

  // NOLINTNEXTLINE(misc-no-recursion): five levels at most
  void factor_columns(Index panel, Index first, Index end) {
    if (end - first == leaf_width) {
      RowMoves* moves = moves_.data() + 1;
      const Index width = end_of_panel(panel) - panel;
      GUSSET_CUDA(factor_leaf(rows_, first, pivoting_, moves, ahead_->stream()));
      GUSSET_CUDA(follow_leaf(block(first, panel, n_ - first, width), moves, first - panel, ahead_->stream()));
      GUSSET_CUDA(finish_leaf_rows(block(panel, panel, width, width), static_cast<int>(first - panel), inverse(panel),
                                   static_cast<int>(tensor_ ? width_ : tile_size), ahead_->stream()));
      return;
    }
    const Index middle = first + Index(std::bit_floor(std::size_t(end - first - 1)));
    factor_columns(panel, first, middle);
    update_within_panel(block(middle, first, n_ - middle, middle - first),
                        block(first, middle, middle - first, end - middle),
                        block(middle, middle, n_ - middle, end - middle));
    factor_columns(panel, middle, end);
  }

  /// C -= L U.
  void update_within_panel(MatrixView<F> L, MatrixView<F> U, MatrixView<F> C) {
    if (!tensor_ || C.rows * C.cols * L.rows * parts < fewest_products_to_split)
      return gemm(ahead_space_, F{-1}, U, false, L, F{1}, C);
    if constexpr (in_floats) {
      const Index depth = 3 * parts * L.rows;
      const MatrixView<Half> l{inner_terms_.data(), depth, L.cols}, u{l.data + depth * L.cols, parts * U.rows, depth};
      GUSSET_CUDA(split(as_real(L), {l.data, depth, depth / 3, 3, 0, l_scale}, ahead_->stream()));
      GUSSET_CUDA(split_left(U, {u.data, u.stride, u.stride * depth / 3, 3, 1, u_scale}, ahead_->stream()));
      Products<Half, float>{u, l, false, as_real(C)}.run(ahead_space_, -1 / (l_scale * u_scale), 1);
    }
  }

  /// Rows [first, end) of U = inv(L11) B, counted from the panel's first. That part of B is lost.
  // NOLINTNEXTLINE(misc-no-recursion): four levels at most
  void divide(Index panel, Index first, Index end, MatrixView<F> B, MatrixView<F> U) {
    const Index half = (end - first) / 2, middle = first + half;
    if (end - first == tile_size)
      return gemm(space_, F{1}, B.columns(first, tile_size), false,
                  part(inverse(panel), first, first, tile_size, tile_size), F{0}, U.columns(first, tile_size));
    divide(panel, first, middle, B, U);
    gemm(space_, F{-1}, U.columns(first, half), false, block(panel + middle, panel + first, half, half), F{1},
         B.columns(middle, half));
    divide(panel, middle, end, B, U);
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
    const MatrixView<F> U = block(first, left, width_, right - left);
    if (!tensor_) {
      const MatrixView<F> B{moving_.data(), U.rows, U.cols};
      GUSSET_CUDA(cudaMemcpy2DAsync(B.data, B.stride * sizeof(F), U.data, U.stride * sizeof(F), U.rows * sizeof(F),
                                    U.cols, cudaMemcpyDeviceToDevice, space_.stream()));
      return divide(first, 0, width_, B, U);
    }
    if constexpr (in_floats) {
      const MatrixView<Half> terms = terms_of_u(left, right);
      const SplitView to{terms.data, terms.stride, terms.stride * depth_ / 3, 3, 1, u_scale};
      GUSSET_CUDA(split_left(U, to, space_.stream()));
      Products<Half, float>{terms, {inverse_terms_.data() + depth_ * first, depth_, width_}, false, as_real(U)}.run(
          space_, 1 / (u_scale * u_scale), 0, spared);
      GUSSET_CUDA(split_left(U, to, space_.stream()));
    }
  }

  void split_right(MatrixView<F> B, Half* to, float scale) {
    if constexpr (in_floats) GUSSET_CUDA(split(as_real(B), {to, depth_, depth_ / 3, 3, 0, scale}, space_.stream()));
  }

  /// Gives the columns [left, right) a panel's rows of U, and its update. Returns how many entries that changes.
  Index update(Index first, Index left, Index right, int spared) {
    if (left >= right) return 0;
    const Index end = first + width_;
    const MatrixView<F> L = block(end, first, n_ - end, width_), C = block(end, left, n_ - end, right - left);
    finish_u(first, left, right, spared);
    if (!tensor_) Products<F>{block(first, left, width_, C.rows), L, false, C}.run(space_, -1, 1);
    if constexpr (in_floats) {
      if (tensor_ && std::exchange(split_panel_, first) != first) split_right(L, l_terms_.data(), l_scale);
      if (tensor_)
        Products<Half, float>{terms_of_u(left, right), {l_terms_.data(), depth_, C.cols}, false, as_real(C)}.run(
            space_, -1 / (l_scale * u_scale), 1, spared);
    }
    return C.rows * C.cols;
  }

  /// One more update for the next group, of the panels before `end`. Their L has had the same exchanges as it has.
  Index catch_up(Index end, int spared) {
    const Index right = std::min(n_, current_end_ + group_), entries = update(caught_up_, current_end_, right, spared);
    if ((caught_up_ += width_) == end) {
      current_end_ = right;
      caught_up_ = 0;
    }
    return entries;
  }

  /// That comes first, so that it can be factored beside the update of the rest. Returns as `update` does.
  Index update_next_panel(Index first) {
    const Index end = end_of_panel(first), next_end = end_of_panel(end);
    while (current_end_ < next_end) catch_up(first, 0);
    GUSSET_CUDA(trace_swaps(pivoting_.pivots, first, static_cast<int>(end - first), moves_.data(), space_.stream()));
    if (end == n_) return 0;
    if (tensor_) split_right(inverse(first), inverse_terms_.data() + depth_ * first, u_scale);
    swap(first, end, next_end);
    const Index entries = update(first, end, next_end, 0);
    panel_ready_.record(space_.stream());
    return entries;
  }

  /// This step has updated so many entries already.
  void update_rest(Index first, Index entries) {
    const Index end = end_of_panel(first), next_end = end_of_panel(end);
    swap(first, 0, first);
    if (next_end == n_) return;
    swap(first, next_end, n_);
    const int spared =
        tensor_ ? static_cast<int>(std::min<Index>(leaf_blocks(end) + 4, space_.context.card().multiprocessors / 2))
                : 0;
    const Index room = entries_beside_a_panel / parts;
    const Index beside = tensor_ ? std::min(current_end_, next_end + whole_tiles(room / (n_ - end))) : n_;
    entries += update(first, next_end, beside, spared);
    entries += update(first, beside, current_end_, 0);
    const Index share = n_ * n_ * 7 / 20;  // a little over the mean, which is a third
    while (current_end_ < n_ && entries < share) entries += catch_up(end, entries < room ? spared : 0);
  }

  DeviceWorkspace& space_;
  MatrixView<F> rows_;
  Index n_;
  bool tensor_;
  Index width_;
  Index depth_;                 ///< of a product of split terms
  Index group_;                 ///< so many columns catch up together
  Index current_end_;           ///< the columns before it have had every panel's update
  Index caught_up_ = 0;         ///< the next group has had those of the panels before this
  Index split_panel_ = -1;      ///< whose L is in l_terms_
  Buffer<long long> mail_;      ///< after the place of the first failure
  Buffer<RowMoves> moves_;      ///< of the last panel, and of the last leaf
  Buffer<Half> l_terms_;        ///< low, high, high
  Buffer<Half> u_terms_;        ///< high, low, high
  Buffer<Half> inner_terms_;    ///< both, for the products within a panel
  Buffer<F> inverses_;          ///< for even and for odd panels
  Buffer<Half> inverse_terms_;  ///< likewise, for every panel
  Buffer<F> moving_;
  Pivoting pivoting_;
  Event panel_ready_;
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
