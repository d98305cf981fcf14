// The pencil K - lambda W as the eigensolvers see it. With A = K - sigma W, the operator inv(A) W has the pencil's
// eigenvectors, and the eigenvalues theta = 1 / (lambda - sigma). It is symmetric in the inner product of any
// B = K - tau W. B is chosen positive definite, so unlike the usual mass inner product it is a true one even when W
// is singular or indefinite.
#pragma once

#include <functional>
#include <vector>

#include <Eigen/Core>

#include "matrix/random.hpp"

namespace gusset::detail {

using Vectors = Eigen::MatrixXd;  ///< n x k

struct Spectral {
  using Apply = std::function<Vectors(const Vectors&)>;

  Eigen::Index n = 0;
  Apply weight;  ///< W X
  Apply metric;  ///< B X
  Apply solve;   ///< inv(A) X
};

/// Fixed pseudo-random entries in [-1/2, 1/2).
inline Eigen::VectorXd probe_vector(Eigen::Index n, std::uint64_t seed) {
  return Eigen::VectorXd::NullaryExpr(n, [=](Eigen::Index i) { return scrambled_fraction((seed << 32) + i) - 0.5; });
}

/// The theta of largest magnitude, roughly. Zero if the operator is.
double dominant_theta(const Spectral& pencil);

struct LanczosGoal {
  Eigen::Index count = 0;
  bool both_sides = false;  ///< the thetas of largest magnitude, and not the largest
  double tolerance = 0;
};

/// Up to `goal.count` eigenvectors other than the `known` ones, which have X'WX = I; fewer if some do not converge.
Vectors lanczos(const Spectral& pencil, const Vectors& known, const LanczosGoal& goal);

/// The Rayleigh-Ritz vectors in the span of X, which hold nothing of each other. X itself if it has not full rank.
Vectors ritz_vectors(const Spectral& pencil, const Vectors& X);

/// Every eigenvector with a positive theta, when A = B and W is zero outside the few rows and columns of `support`.
Vectors all_eigenvectors(const Spectral& pencil, const std::vector<Eigen::Index>& support);

}  // namespace gusset::detail
