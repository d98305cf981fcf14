#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "solver/eigen/spectral.hpp"

namespace gusset::detail {

Vectors ritz_vectors(const Spectral& pencil, const Vectors& X) {
  Vectors Y = X;
  for (auto column : Y.colwise()) column.stableNormalize();
  const Eigen::LLT<Vectors> gram(Y.transpose() * pencil.weight(Y));
  if (gram.info() != Eigen::Success) return X;
  gram.matrixU().solveInPlace<Eigen::OnTheRight>(Y);
  const Eigen::SelfAdjointEigenSolver<Vectors> ritz(Y.transpose() * pencil.metric(Y));
  return ritz.info() == Eigen::Success ? Vectors(Y * ritz.eigenvectors()) : X;
}

}  // namespace gusset::detail
