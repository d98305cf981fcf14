// Right-looking Cholesky in the factors' own arithmetic. The tile kernel factors each panel, beside the last panel's
// update, and then all of the last columns at once. No inverse larger than 8 x 8 is used, where the tensor cores'
// factors invert a whole diagonal block. As there, the factors' memory gathers only the updates.
#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/dense/products.hpp"
#include "matrix/cuda/dense/tile_block.hpp"

namespace gusset::detail::cuda {
namespace {

constexpr Index plain_width = 1024;
constexpr Index most_last_rows = 5120;

/// The tile kernel has half of cuBLAS's rate. So a panel that is hidden anyway goes through it in two blocks, with a
/// product between them.
constexpr Index fewest_rows_to_halve = 8192;

/// Of the panel that starts so many rows from the end, and of its blocks.
Index panel_columns(Index rows) { return rows <= most_last_rows ? rows : plain_width; }
Index block_columns(Index rows) { return rows < fewest_rows_to_halve ? panel_columns(rows) : plain_width / 2; }

Index scratch_entries(Index rows) {
  Index most = 0;
  for (; rows > 0; rows -= panel_columns(rows))
    most = std::max(most, TileBlock::Shape{rows, block_columns(rows)}.entries());
  return most;
}

/// Few rows are bound by the chain, which is quickest where a multiprocessor has little else to do. That also leaves
/// the rest of the device to other matrices.
int share_when_alone(const Card& card, Index rows) {
  return static_cast<int>(std::min<Index>(std::max<Index>(8, rows / 56), card.multiprocessors));
}

template <class F>
class PlainCholesky {
 public:
  PlainCholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<F> L)
      : space_(space),
        A_(A),
        how_(how),
        L_(L),
        n_(L.rows),
        tiles_(space.context, scratch_entries(n_)),
        ahead_(space.context, Helper::look_ahead),
        ahead_space_{*ahead_} {}

  Index run() {
    panel_ready_.record(space_.stream());
    for (Index left = 0, next = 0; left < n_; left = next) {
      checkpoint(1 - std::pow(1 - double(left) / double(n_), 3));
      next = left + panel_columns(n_ - left);
      const std::vector<TileBlock> blocks = start_panel(left, next);
      space_.context.follow(*ahead_);
      if (next < n_) update(left, next);
      for (Index first = left; const TileBlock& block : blocks) {
        if (const Index failed = block.failed_pivot(*ahead_); failed >= 0) return first + failed;
        first += block.shape().width;
      }
    }
    return -1;
  }

 private:
  std::vector<TileBlock> start_panel(Index left, Index end) {
    const Index width = block_columns(n_ - left);
    std::vector<TileBlock> blocks;
    for (Index first = left; first < end; first += width)
      blocks.emplace_back(*ahead_, TileBlock::Shape{n_ - first, width});
    panel_ready_.hold_back(ahead_->stream());
    const Card& card = space_.context.card();
    const int share = left > 0 && end < n_ ? card.multiprocessors / 3 + 1 : share_when_alone(card, n_ - left);
    for (Index first = left; const TileBlock& block : blocks) {
      if (first > left) update_columns(ahead_space_, left, first, width);
      block.start(*ahead_, Schur<F>{A_, how_, L_, first, width}, tiles_.data(), share);
      first += width;
    }
    return blocks;
  }

  /// Of the `count` columns after [left, end), by those.
  void update_columns(DeviceWorkspace& space, Index left, Index end, Index count) const {
    const MatrixView<F> below = part(L_, end, left, n_ - end, end - left);
    Products<F>{below, part(below, 0, 0, count, below.cols), true, part(L_, end, end, n_ - end, count)}.run(
        space, -1, left == 0 ? 0 : 1);
  }

  /// Of the triangle from `corner` on.
  void update_triangle(Index left, Index end, Index corner) const {
    const Index rows = n_ - corner;
    const MatrixView<F> below = part(L_, corner, left, rows, end - left);
    LowerProduct<F>{below, below, part(L_, corner, corner, rows, rows)}.run(space_, -1, left == 0 ? 0 : 1);
  }

  /// The next panel first, so that it can be factored beside the rest.
  void update(Index left, Index end) {
    const Index after = end + panel_columns(n_ - end);
    after < n_ ? update_columns(space_, left, end, after - end) : update_triangle(left, end, end);
    panel_ready_.record(space_.stream());
    if (after < n_) update_triangle(left, end, after);
  }

  DeviceWorkspace& space_;
  DeviceMatrix A_;
  Expansion how_;
  MatrixView<F> L_;
  Index n_;
  Buffer<F> tiles_;
  Event panel_ready_;
  HelperScope ahead_;  ///< after the buffer, so that it is waited for before that goes
  DeviceWorkspace ahead_space_;
};

}  // namespace

Bytes plain_cholesky_workspace(Index n, Scalar scalar) {
  return bytes_of(scalar) * Bytes(scratch_entries(whole_tiles(n)) + 2 * tile_size * n);  // with the inverses for solves
}

template <class F>
Index plain_cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<F> L) {
  if (L.rows > most_last_rows) return PlainCholesky<F>(space, A, how, L).run();
  const TileBlock block(space.context, {L.rows, L.rows});
  const Buffer<F> tiles(space.context, block.shape().entries());
  block.start(space.context, Schur<F>{A, how, L, 0, L.rows}, tiles.data(),
              share_when_alone(space.context.card(), L.rows));
  return block.failed_pivot(space.context);
}

template Index plain_cholesky(DeviceWorkspace&, const DeviceMatrix&, Expansion, MatrixView<float>);
template Index plain_cholesky(DeviceWorkspace&, const DeviceMatrix&, Expansion, MatrixView<double>);

}  // namespace gusset::detail::cuda
