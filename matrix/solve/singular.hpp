// Solves a singular system whose load is balanced, with no basis of its null space.
//
// The factors are those of M = A + s I, for a shift s well above the rounding of the entries and well below the
// eigenvalues that are not zero. P = s inv(M) then keeps the null space, and shrinks the part along an eigenvalue l by
// s / (l + s). So refinement on M converges at that rate in the range of A, and P finds the null part of any vector.
#pragma once

#include <optional>
#include <vector>

#include "matrix/solve/null_space.hpp"
#include "matrix/solve/refinement.hpp"

namespace gusset::detail {

class SingularSystem {
 public:
  /// `epsilon` is the rounding of the entries and of the factors, whichever is coarser.
  SingularSystem(const System& shifted, Workspace& workspace, double shift, double epsilon);

  /// As `refine`, but the verdict may be `unbalanced`, and there is no probe.
  Outcome solve(const Goal& goal, Index columns);

  /// Whether A has a null vector, and the factors solve a load that is balanced by construction. They do not if they
  /// are unstable, if the shift is too near an eigenvalue, or if a null vector lies in the range, as that of [0 1; 0 0]
  /// does.
  bool works(const Goal& goal);

  /// The factors' errors beside the shift. Near one, P is no projection, though refinement may converge.
  double distortion();

  /// An estimate of |P|: one over the cosine of the largest angle between the null spaces of A and of its transpose.
  /// Rounding moves the zero eigenvalues by so many times its own size.
  double obliqueness();

  /// An estimate of |A| |inv(A)| on the range of A.
  double condition();

  /// Whether every eigenvalue lies so far below the shift, or above it, that there is no doubt which are zero.
  bool has_gap();

  /// The dimension of the null space, if it is at most `most`. It takes three solves of a few more columns than that.
  std::optional<Index> nullity(Index most);

  /// An orthonormal basis of the null space, which has so many vectors `exactly`, or at most.
  Basis null_vectors(Index count, bool exactly);

  /// The largest |A z| / |z|.
  double residual_of(const Basis& Z);

  /// The trace of P, sampled: right to a few percent.
  Index estimated_nullity();

 private:
  /// n x k, on the host: there are few steps, and each needs norms that no engine has.
  using HostBlock = std::vector<double>;

  struct Product {
    HostBlock value;  ///< A X
    HostBlock terms;  ///< |A| |X|
  };

  Block upload(int slot, const HostBlock& X);
  HostBlock download(Block X);
  HostBlock random(Index columns) const;
  HostBlock solved(const HostBlock& X, bool other_way = false);
  HostBlock null_part(const HostBlock& X, bool other_way = false);
  Product product(const HostBlock& X);
  HostBlock residual(const HostBlock& B, const HostBlock& X);
  std::span<const double> column(const HostBlock& X, Index j) const { return std::span(X).subspan(j * n_, n_); }

  Outcome iterate(const Goal& goal, const HostBlock& B, HostBlock& X, bool least_squares);
  void judge_balance(const HostBlock& B, const HostBlock& X, Outcome& outcome);
  bool shorten(HostBlock& X, bool other_way, double least_share);

  System system_;
  Workspace& workspace_;
  Index n_;
  double shift_;
  double epsilon_;
};

}  // namespace gusset::detail
