// Cholesky or LU of a full matrix that is too large for the card. The factors lie in host memory.
//
// The factorization looks left. A panel, as wide as the card allows, is brought up to date by blocks of the earlier
// columns as they stream past, is factored by cuSOLVER, and goes back. A panel's row exchanges are not applied to the
// columns before it, so a substitution makes them on its way.
#include "matrix/base/tasks.hpp"
#include "matrix/cpu/dense/expansion.hpp"
#include "matrix/cuda/vendor.hpp"

namespace gusset::detail::cuda {
namespace {

constexpr Index narrowest_block = 32;
constexpr Index columns_for_cusolver = 64;

Index padded_height(Index rows) { return (rows + narrowest_block - 1) / narrowest_block * narrowest_block; }

/// How the room is divided, in columns of the full height: a panel, and two slots for blocks.
struct Widths {
  Widths(Index n, const FactorOptions& options) {
    const Index columns = Index(options.room) / (padded_height(n) * bytes_of(options.scalar)) - columns_for_cusolver;
    block = std::clamp<Index>(columns / 12 / narrowest_block, 1, 32) * narrowest_block;
    panel = std::min(std::max<Index>(1, columns / block - 2), (n + block - 1) / block) * block;
  }

  Index block;
  Index panel;
};

template <class F>
class StreamedFactors final : public Factors {
 public:
  StreamedFactors(DeviceWorkspace& space, Index n, const FactorOptions& options)
      : lu_(options.method == Factorization::lu),
        n_(n),
        widths_(n, options),
        memory_(space.host_factors.take(n * n * Index{sizeof(F)}, space.threads)),
        host_{reinterpret_cast<F*>(memory_->data()), n, n},
        pivots_(space.context, lu_ ? n : 0) {}

  /// The equation whose pivot failed, or -1.
  Index factor(DeviceWorkspace& space, const ScaledMatrix& on_host, const FactorOptions& options) {
    cpu::expand_full(on_host, options, space.threads, host_.data);
    const Buffer<F> room(space.context, padded_height(n_) * widths_.panel);
    Blocks blocks(space, *this);
    int* const info = space.info.reserve(space.context, 1);
    for (Index left = 0; left < n_; left += widths_.panel) {
      checkpoint(double(left) / double(n_));
      const Index top = lu_ ? 0 : left, width = std::min(widths_.panel, n_ - left);
      const MatrixView<F> stored = part(host_, top, left, n_ - top, width);
      const MatrixView<F> panel{room.data(), stored.rows, width, padded_height(stored.rows)};
      transfer(panel, stored, space.stream());
      if (lu_) {
        substitute_with_lower(blocks, panel, left);
        getrf(space, rows(panel, left, n_), pivots_.data() + left, info);
      } else {
        update_lower(blocks, panel, left);
        potrf(space, rows(panel, 0, width), info);
        trsm(space, CUBLAS_SIDE_RIGHT, rows(panel, 0, width), Triangle::lower, true, rows(panel, width, panel.rows));
      }
      transfer(stored, panel, space.stream());
      if (const Index failed = failed_pivot(space, info); failed >= 0) return left + failed;
    }
    return -1;
  }

  Index bytes() const override { return n_ * n_ * Index{sizeof(F)}; }

  void solve(Engine& engine, Block X, bool transposed) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    space.solve_on_copy<RealOf<F>>(X, nullptr, nullptr, [&](MatrixView<RealOf<F>> parts) {
      const MatrixView<F> Y{reinterpret_cast<F*>(parts.data), n_, parts.cols};
      Blocks blocks(space, *this);
      lu_&& transposed ? substitute_with_upper(blocks, Y, true) : substitute_with_lower(blocks, Y, n_);
      lu_ && !transposed ? substitute_with_upper(blocks, Y, false) : substitute_with_lower_transposed(blocks, Y);
    });
  }

  Determinant determinant(Engine& engine) const override {
    std::vector<std::complex<double>> diagonal(n_);
    for (Index i = 0; i < n_; ++i) diagonal[i] = host_(i, i);
    if (!lu_) return cholesky_determinant(diagonal);
    auto swaps = workspace_of(engine.vectors()).on_host(pivots_.data(), n_);
    for (Index i = 0; i < n_; ++i) swaps[i] += i / widths_.panel * widths_.panel;
    return lu_determinant(diagonal, swaps);
  }

 private:
  /// The factors' columns on their way through the card.
  struct Blocks {
    Blocks(DeviceWorkspace& workspace, const StreamedFactors& own)
        : space(workspace),
          factors(own),
          slots(space.context, 2 * padded_height(own.n_) * own.widths_.block),
          conveyor(space.context) {}

    /// Rows [top, end) of the block that starts at column `left`. It is valid until the next call.
    MatrixView<F> bring(Index left, Index top, Index end) {
      slot = 1 - slot;
      const MatrixView<F> block{slots.data() + slot * (slots.size() / 2), end - top, factors.block_end(left) - left,
                                padded_height(end - top)};
      conveyor.bring(slot, [&](cudaStream_t stream) {
        transfer(block, part(factors.host_, top, left, block.rows, block.cols), stream);
      });
      return block;
    }

    DeviceWorkspace& space;
    const StreamedFactors& factors;
    Buffer<F> slots;
    Conveyor conveyor;
    int slot = 0;
  };

  static MatrixView<F> rows(MatrixView<F> A, Index top, Index end) { return part(A, top, 0, end - top, A.cols); }

  static void transfer(MatrixView<F> to, MatrixView<F> from, cudaStream_t stream) {
    GUSSET_CUDA(cudaMemcpy2DAsync(to.data, to.stride * sizeof(F), from.data, from.stride * sizeof(F),
                                  to.rows * sizeof(F), to.cols, cudaMemcpyDefault, stream));
  }

  Index block_end(Index left) const { return std::min(left + widths_.block, n_); }
  Index last_block() const { return (n_ - 1) / widths_.block * widths_.block; }
  Triangle lower() const { return lu_ ? Triangle::unit_lower : Triangle::lower; }

  /// Those of the panel that starts at this column, if one does.
  void exchange_rows(DeviceWorkspace& space, MatrixView<F> Y, Index left, bool backwards) const {
    if (!lu_ || left % widths_.panel != 0) return;
    using Whole = std::conditional_t<sizeof(F) == 16, double2, std::conditional_t<sizeof(F) == 8, double, float>>;
    const MatrixView<Whole> below{reinterpret_cast<Whole*>(Y.data + left), n_ - left, Y.cols, Y.stride};
    GUSSET_CUDA(
        swap_rows(below, pivots_.data() + left, int(std::min(widths_.panel, n_ - left)), backwards, space.stream()));
  }

  /// The rows from `left` down lose L L' of the columns before it, in strips that follow the diagonal.
  void update_lower(Blocks& blocks, MatrixView<F> panel, Index left) const {
    constexpr Index strip = 2048;
    for (Index k = 0; k < left; k += widths_.block) {
      const MatrixView<F> L = blocks.bring(k, left, n_);
      for (Index j = 0; j < panel.cols; j += strip) {
        const Index end = std::min(j + strip, panel.cols);
        gemm(blocks.space, F{-1}, rows(L, j, L.rows), false, rows(L, j, end), F{1},
             part(panel, j, j, panel.rows - j, end - j), true);
      }
    }
  }

  /// With the columns before `end`.
  void substitute_with_lower(Blocks& blocks, MatrixView<F> Y, Index end) const {
    for (Index k = 0; k < end; k += widths_.block) {
      exchange_rows(blocks.space, Y, k, false);
      const MatrixView<F> L = blocks.bring(k, k, n_), own = rows(Y, k, k + L.cols);
      trsm(blocks.space, CUBLAS_SIDE_LEFT, rows(L, 0, L.cols), lower(), false, own);
      gemm(blocks.space, F{-1}, rows(L, L.cols, L.rows), false, own, F{1}, rows(Y, k + L.cols, n_));
    }
  }

  void substitute_with_lower_transposed(Blocks& blocks, MatrixView<F> Y) const {
    for (Index k = last_block(); k >= 0; k -= widths_.block) {
      const MatrixView<F> L = blocks.bring(k, k, n_), own = rows(Y, k, k + L.cols);
      gemm(blocks.space, F{-1}, rows(L, L.cols, L.rows), true, rows(Y, k + L.cols, n_), F{1}, own);
      trsm(blocks.space, CUBLAS_SIDE_LEFT, rows(L, 0, L.cols), lower(), true, own);
      exchange_rows(blocks.space, Y, k, true);
    }
  }

  void substitute_with_upper(Blocks& blocks, MatrixView<F> Y, bool transposed) const {
    for (Index turn = 0; turn < n_; turn += widths_.block) {
      const Index k = transposed ? turn : last_block() - turn;
      const MatrixView<F> U = blocks.bring(k, 0, block_end(k)), own = rows(Y, k, U.rows), above = rows(Y, 0, k);
      if (transposed) gemm(blocks.space, F{-1}, rows(U, 0, k), true, above, F{1}, own);
      trsm(blocks.space, CUBLAS_SIDE_LEFT, rows(U, k, U.rows), Triangle::upper, transposed, own);
      if (!transposed) gemm(blocks.space, F{-1}, rows(U, 0, k), false, own, F{1}, above);
    }
  }

  bool lu_;
  Index n_;
  Widths widths_;
  std::shared_ptr<PinnedArray> memory_;
  MatrixView<F> host_;
  Buffer<std::int64_t> pivots_;  ///< each counts from the top of its panel's diagonal block
};

}  // namespace

Footprint streamed_full_footprint(Index n, const FactorOptions& options) {
  const Bytes column = bytes_of(options.scalar) * Bytes(padded_height(n));
  const Bytes least = column * Bytes(3 * narrowest_block + columns_for_cusolver);
  if (options.room == 0) return {0, least};
  const Widths widths(n, options);
  const Bytes square = bytes_of(options.scalar) * Bytes(n) * Bytes(n);
  const double readings = double(n) / double(widths.panel) / (options.method == Factorization::cholesky ? 6 : 3);
  return {column * Bytes(widths.panel + 2 * widths.block + columns_for_cusolver), least, square,
          square * (2 + readings), square};
}

Factored factor_streamed_full(DeviceWorkspace& space, const ScaledMatrix& on_host, const FactorOptions& options) {
  return with_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<StreamedFactors<F>>(space, on_host.entries.n, options);
    const Index failed = factors->factor(space, on_host, options);
    return {failed < 0 ? factors : nullptr, failed};
  });
}

}  // namespace gusset::detail::cuda
