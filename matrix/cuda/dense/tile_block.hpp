#pragma once

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/factors.hpp"

namespace gusset::detail::cuda {

/// Cholesky of the leading columns of a dense block by the tile kernel, which computes in double. Its chain is shorter
/// than cuSOLVER's, and it can keep to a part of the device.
class TileBlock {
 public:
  /// In multiples of 64.
  struct Shape {
    Index height;
    Index width;
    bool with_inverse = false;

    /// Of the scratch for its tiles, and for the inverses of the diagonal ones.
    Index entries() const {
      return height * width + (with_inverse ? 4 * tile_size : 3 * tile_size - width) * width / 2;
    }
  };

  /// It also serves blocks that are cut short by the end of the matrix.
  TileBlock(Context& context, Shape shape);

  const Shape& shape() const { return shape_; }

  /// Writes L in the block's place and, if the shape says so, the upper triangle of inv(L') to `inverse`.
  template <class F>
  void start(const Context& context, const Schur<F>& S, F* scratch, int multiprocessors, SplitView inverse = {}) const;

  /// Waits, and returns the place within the block of the first pivot that failed, or -1.
  Index failed_pivot(Context& context) const {
    return static_cast<int>(context.download(progress(), 1)[0].failed_place);
  }

  /// Waits. The padding's are one.
  double largest_of_last_pivots(Context& context, Index count) const {
    return std::ranges::max(context.download(pivots_.data() + shape_.width - count, count));
  }

 private:
  TileProgress* progress() const { return reinterpret_cast<TileProgress*>(counters_.data()); }

  Shape shape_;
  DeviceLayout layout_;
  Buffer<double> pivots_;
  Buffer<unsigned> counters_;
};

}  // namespace gusset::detail::cuda
