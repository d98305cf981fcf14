// Spectra's implicitly restarted Lanczos, on the operator with the known eigenvectors projected out.
#include <algorithm>
#include <cmath>

#include <Spectra/SymEigsBase.h>

#include "solver/eigen/spectral.hpp"

namespace gusset::detail {
namespace {

constexpr Eigen::Index most_restarts = 60;

/// An operator in the form that Spectra calls.
struct Callback {
  using Scalar = double;

  Eigen::Index rows() const { return n; }
  void perform_op(const double* in, double* out) const {
    Eigen::Map<Vectors>(out, n, 1) = apply(Eigen::Map<const Vectors>(in, n, 1));
  }

  Eigen::Index n;
  Spectral::Apply apply;
};

}  // namespace

double dominant_theta(const Spectral& pencil) {
  Vectors x = pencil.solve(pencil.weight(probe_vector(pencil.n, 0)));
  if (x.isZero(0)) return 0;
  x /= x.cwiseAbs().maxCoeff();
  const Vectors y = pencil.solve(pencil.weight(x));
  const double size = y.cwiseAbs().maxCoeff();
  return std::copysign(size, (y / size).col(0).dot(pencil.metric(x).col(0)));
}

Vectors lanczos(const Spectral& pencil, const Vectors& known, const LanczosGoal& goal) {
  // P = I - X X'W. With B in place of W it is the same, but B X would cancel to rounding errors for a soft mode.
  const Vectors dual = pencil.weight(known);
  const auto project = [&](const Vectors& x) -> Vectors { return x - known * (dual.transpose() * x); };
  const auto transform = [&](const Vectors& x) { return project(pencil.solve(pencil.weight(project(x)))); };

  // Spectra's thresholds are absolute, so the operator and the inner product are both brought to a size near one.
  const Vectors probe = probe_vector(pencil.n, 1 + known.cols());
  Vectors start = transform(probe);
  if (start.isZero(0)) return Vectors(pencil.n, 0);
  start /= start.cwiseAbs().maxCoeff();
  const Vectors next = transform(start);
  const double gain = next.cwiseAbs().maxCoeff();
  const double energy = start.col(0).dot(pencil.metric(start).col(0));
  if (!(gain > 0 && energy > 0)) return Vectors(pencil.n, 0);

  Callback op{pencil.n, [&](const Vectors& x) -> Vectors { return transform(x) / gain; }};
  Vectors asked = Vectors::Zero(pencil.n, 1);  // Spectra asks for most products twice running
  Vectors product = asked;
  const Callback metric{pencil.n, [&](const Vectors& x) {
                          if (x != asked) product = pencil.metric(asked = x) / energy;
                          return product;
                        }};
  Spectra::SymEigsBase<Callback, Callback> solver(
      op, metric, goal.count, std::min(pencil.n, goal.count + std::max<Eigen::Index>(goal.count, 12)));
  solver.init(probe.data());
  solver.compute(goal.both_sides ? Spectra::SortRule::LargestMagn : Spectra::SortRule::LargestAlge, most_restarts,
                 goal.tolerance);
  // A theta of zero belongs to a known vector, or to an infinite eigenvalue.
  const Eigen::VectorXd thetas = solver.eigenvalues();
  std::vector<Eigen::Index> finite;
  for (Eigen::Index j = 0; j < thetas.size(); ++j)
    if ((goal.both_sides ? std::abs(thetas[j]) : thetas[j]) > goal.tolerance) finite.push_back(j);
  return project(solver.eigenvectors()(Eigen::all, finite));
}

}  // namespace gusset::detail
