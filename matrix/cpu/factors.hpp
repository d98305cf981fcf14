// The CPU's kinds of factors, and what they share.
#pragma once

#include <atomic>

#include "matrix/backend/engine.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/cpu/sparse/expansion.hpp"

namespace gusset::detail::cpu {

/// Kept by the engine from one solve to the next.
using Scratch = HostArray<std::byte>;

/// What the CPU's engine lends to the factors, which clones share and so cannot hold any of it.
struct HostWorkspace : Engine {
  explicit HostWorkspace(int setting) : threads(setting) {}

  int threads;
  Scratch scratch;
};

struct HostFactors : Factors {
  void solve(Engine& engine, Block X, bool transposed) const final {
    auto& space = static_cast<HostWorkspace&>(engine);
    substitute(X, transposed, space.threads, space.scratch);
  }

  virtual void substitute(Block X, bool transposed, int threads, Scratch& scratch) const = 0;
};

/// pbtrf or gbtrf.
Factored factor_band(const ScaledMatrix& matrix, const FactorOptions& options, int threads);

/// The memory of a matrix's latest factors, which the next ones reuse once no clone holds them. For a narrow
/// band, fresh pages from the system take a third as long as the arithmetic.
class FactorMemory {
 public:
  Index idle_bytes() const { return latest_.use_count() == 1 ? latest_->bytes() : 0; }
  void release() { latest_.reset(); }

  std::shared_ptr<Scratch> take(Index bytes) {
    if (idle_bytes() != bytes) {
      release();
      latest_ = std::make_shared<Scratch>("the factors", bytes);
    }
    std::atomic_thread_fence(std::memory_order_acquire);  // after the last reads of a clone on another thread
    return latest_;
  }

 private:
  std::shared_ptr<Scratch> latest_;
};

/// Any factorization of a full matrix, and the memory that it takes beside the factors' entries.
Factored factor_full(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory);
Bytes bytes_beside_full(Index n, const FactorOptions& options, int threads);

/// Cholesky or LDL' of a variable band of tiles.
Factored factor_tiles(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory);

/// Any factorization on a tree of fronts, and the memory that it takes beside the factors' entries.
Factored factor_tree(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory);
Bytes bytes_beside_tree(const FrontTree& tree, Scalar scalar, int threads);

/// The rows that LAPACK's band storage needs for each column. Row swaps widen U by the lower bandwidth.
inline Index band_height(const FactorOptions& options) {
  const BandLayout& band = *options.symbolic->band;
  return band.lower + 1 + (options.method == Factorization::lu ? band.lower + band.upper : 0);
}

/// Runs solve(Y) on a copy Y of X in the factors' precision and order, with `rows` rows of which the last are zero.
template <class F, class Solve>
void solve_on_copy(Block X, const Permutation* order, Index rows, Scratch& scratch, const Solve& solve) {
  const Index bytes = rows * X.cols * Index{sizeof(F)};
  if (scratch.size() < bytes) scratch = Scratch("the solve's vectors", bytes);
  const MatrixView<F> Y{reinterpret_cast<F*>(scratch.data()), rows, X.cols};
  const auto source = [&](Index i) { return order != nullptr ? order->equation[i] : i; };
  for (Index j = 0; j < X.cols; ++j) {
    for (Index i = 0; i < X.rows; ++i) Y(i, j) = static_cast<F>(X(source(i), j));
    std::fill(&Y(0, j) + X.rows, &Y(0, j) + rows, F{0});
  }
  solve(Y);
  for (Index j = 0; j < X.cols; ++j)
    for (Index i = 0; i < X.rows; ++i) X(source(i), j) = Y(i, j);
}

}  // namespace gusset::detail::cpu
