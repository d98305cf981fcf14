#pragma once

#include <memory>
#include <vector>

#include <gusset/export.hpp>
#include <gusset/full_mat.hpp>

namespace gusset {

/// Static condensation of n equations onto m that are kept (b); the others are the interior (i).
///
/// It holds its own copy of K, so later changes to K do not reach it. K itself may be singular, as a substructure
/// without supports is, but its interior must not be. It takes one call at a time, and throws as MetaMat::solve does.
template <class T>
class GUSSET_API Condensation {
 public:
  /// `kept` are distinct, and their order is that of the superelement's equations.
  Condensation(const MetaMat<T>& K, Indices kept);

  /// The superelement K_bb - K_bi inv(K_ii) K_ib, with K's settings. It is exactly symmetric if K is factored as
  /// symmetric. Its entries have about `report().digits` correct digits, so if it has rigid-body modes, its condition
  /// is only about ten to that power: a solve cannot be relied on to refuse it as singular.
  FullMat<T>& stiffness() { return *stiffness_; }

  /// Writes the m x k loads on the superelement, F_b - K_bi inv(K_ii) F_i, for the n x k loads F.
  void condense(MatrixView<T> condensed, MatrixView<const T> F);

  /// Writes all n x k displacements, given the m x k kept ones and the n x k loads. U and F may be the same memory.
  void recover(MatrixView<T> U, MatrixView<const T> kept, MatrixView<const T> F);

  /// Of the latest solve on the interior.
  Report report() const { return interior_->report(); }

 private:
  std::vector<Index> kept_;
  std::unique_ptr<MetaMat<T>> whole_;
  std::unique_ptr<MetaMat<T>> interior_;  ///< K with the kept equations held
  std::unique_ptr<FullMat<T>> stiffness_;
};

}  // namespace gusset
