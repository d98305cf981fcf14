// P A P' = L D L' of a full symmetric or Hermitian matrix, where L is unit lower and D has blocks of one or two rows.
//
// Pivots are sought within a diagonal block, so the rows below it need only matrix products. Those rows are tested
// afterwards: the pivots before the first large multiplier stand, and the rest join the next block. Where a block
// yields too few, as in [[0, B], [B', 0]], it takes in the rows of its largest entries. If that fails too, LAPACK's
// rook pivoting searches the whole matrix. Either way L is bounded and no pivot is perturbed, so D has the inertia of
// A.
#pragma once

#include <optional>
#include <vector>

#include "matrix/backend/engine.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/cpu/dense/exchanges.hpp"
#include "matrix/cpu/lapack.hpp"

namespace gusset::detail::cpu {

template <class F>
class Ldlt {
 public:
  /// Works in place on the lower triangle, and the `overhang` above it.
  Ldlt(MatrixView<F> A, bool hermitian);

  static Bytes workspace_bytes(Index n, int threads);

  /// Returns LAPACK's info. The vendor's kernels search the whole matrix.
  int factor(Kernels kernels, int threads);

  /// In place, for columns of n entries with no gaps.
  void solve(MatrixView<F> Y, Kernels kernels, int threads) const;

  Determinant determinant() const;

 private:
  struct PivotInverse;

  F* at(Index i, Index j) const { return data_ + i + j * stride_; }
  F mirror(F entry) const;

  void search_block(int k);
  bool bring_partners(int k);
  int eliminate_within_block(int k);
  int bounded_pivots(int k, int count, MatrixView<const F> block, MatrixView<const F> W) const;
  void exchange(int k, int end, int i, int j);
  void update_rest(int k, int depth, MatrixView<F> U, int team);

  F* data_;
  int n_;
  int stride_;
  bool hermitian_;
  int block_size_;
  std::vector<int> pivots_;          ///< as sytrf_rk's: negative for both rows of a block of two
  std::vector<Exchange> exchanges_;  ///< of rows, in turn: P
  std::vector<F> subdiagonal_;       ///< of D, whose diagonal is in the place of L's

  /// The factors of a diagonal block, and how many of its pivots are not zero.
  struct Block {
    std::vector<F> entries;
    std::vector<F> work;
    int first = -1;
    int pivots = 0;
  };
  Block block_;
  HostArray<F> work_;                                     ///< a panel of L D, and then its transpose
  HostArray<RealOf<F>> triangle_;                         ///< the diagonal block of L, packed
  std::optional<PerThread<HostArray<RealOf<F>>>> rooms_;  ///< for some rows of L, packed
  int team_ = 1;
};

}  // namespace gusset::detail::cpu
