// The public calls: each finds a shift at which the pencil is positive definite, hands over to the search, and says
// what the eigenvalues are worth.
#include <gusset/modes.hpp>

#include <limits>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <gusset/cluster.hpp>

#include "solver/columns.hpp"
#include "solver/eigen/search.hpp"
#include "solver/eigen/spectral.hpp"

namespace gusset {
namespace {

using detail::Eigenpair;
using detail::Pencil;

constexpr double infinite_ratio = 1e6;

// ---- Results ----

enum class Eigenproblem { vibration, buckling };

template <class T>
std::vector<std::string> warnings_about(const Modes<T>& modes, Eigenproblem problem, Index asked, bool single) {
  const bool buckling = problem == Eigenproblem::buckling;
  const Index found = std::ssize(modes.values);
  std::vector<std::string> warnings = modes.report.warnings;
  if (found < asked) {
    warnings.push_back(fmt::format("there are only {} {}, of the {} that were asked for", found,
                                   buckling ? "positive buckling factors" : "modes", asked));
  }
  // The entries of a free body and of one on a very soft support can differ by no more than their rounding, so no
  // test could keep this warning for the second alone.
  const Index zeros = std::ranges::count(modes.values, T{0});
  if (zeros > 0) {
    const T reach = modes.eigenvalue_errors[std::ranges::find(modes.values, T{0}) - modes.values.begin()];
    warnings.push_back(fmt::format(
        "{} of the eigenvalues cannot be told from zero: each is returned as zero, and is {} or any value up to {:.1e}",
        zeros, buckling ? "a mechanism" : "a rigid-body mode", reach));
  }
  if (zeros < found && modes.report.digits < (single ? 3 : 6)) {
    warnings.push_back(fmt::format(
        "the eigenvalues are ill-conditioned: only {} digits are certain; eigenvalue_errors has a bound for each",
        modes.report.digits));
  }
  return warnings;
}

template <class T>
Modes<T> assemble_result(const Pencil& pencil, std::vector<Eigenpair> pairs, Eigenproblem problem, Index asked) {
  double reach = 0;  // of the zeros, which have no order among themselves
  for (Eigenpair& pair : pairs)
    if (std::abs(pair.value) <= pair.error())
      reach = std::max(reach, pair.error() + std::abs(std::exchange(pair.value, 0)));
  std::ranges::stable_sort(pairs, {}, &Eigenpair::value);

  Modes<T> modes;
  modes.vectors.reserve(pairs.size() * pencil.size());
  for (const Eigenpair& pair : pairs) {
    Eigen::VectorXd motion = pair.vector.cwiseAbs();
    pencil.multipliers().clear(motion);
    Index peak = 0;
    motion.maxCoeff(&peak);
    const double divisor = problem == Eigenproblem::buckling ? pair.vector[peak] : std::copysign(1, pair.vector[peak]);
    for (const double entry : pair.vector) modes.vectors.push_back(static_cast<T>(entry / divisor));
    if (pair.value != 0 && !std::isnormal(static_cast<T>(pair.value))) {
      throw SolveError(fmt::format("the eigenvalue {:.1e} is outside the range of a {}", pair.value,
                                   std::is_same_v<T, float> ? "float" : "double"));
    }
    modes.values.push_back(static_cast<T>(pair.value));
    modes.eigenvalue_errors.push_back(
        std::nextafter(static_cast<T>(pair.value == 0 ? reach : pair.error()), std::numeric_limits<T>::max()));
    modes.residual = std::max(modes.residual, pair.residual);
  }
  modes.report = pencil.report();
  modes.report.digits = modes.digits();
  modes.report.warnings = warnings_about(modes, problem, asked, pencil.is_single());
  return modes;
}

// ---- Shifts ----

/// Of the ratios K_ii / M_ii.
struct Rates {
  double typical = 1;  ///< the harmonic mean, which penalties and equations without mass hardly affect
  double median = 1;   ///< which a few large masses do not affect
  double highest = 1;
};

Rates diagonal_rates(const Pencil& pencil) {
  const Eigen::VectorXd& m = pencil.weight_diagonal();
  const Eigen::VectorXd k = pencil.multipliers().stiffened(pencil.stiffness_diagonal().cwiseAbs(), m);
  std::vector<double> rates;
  double slowness = 0;
  for (Index i = 0; i < pencil.size(); ++i) {
    if (m[i] < 0) throw InputError(fmt::format("the mass matrix has a negative diagonal entry, {}", m[i]));
    if (!(m[i] > 0 && k[i] > 0 && std::isfinite(k[i]))) continue;  // the factorization names a NaN or Inf
    slowness += m[i] / k[i];
    rates.push_back(k[i] / m[i]);
  }
  if (rates.empty()) return {};
  std::ranges::sort(rates);
  const double typical = double(rates.size()) / slowness;
  if (!std::isnormal(typical)) throw SolveError("the eigenvalues are outside the range of a double; check the units");
  return {typical, rates[rates.size() / 2], rates.back()};
}

/// K itself serves unless it is singular or indefinite. The first shift is as small as leaves the matrix well clear of
/// singular, because a large one would crowd the lowest modes together.
void lower_the_base(Pencil& pencil, const Rates& rates) {
  const double least = pencil.is_single() ? 1e-3 : 1e-8;
  const double ample = std::max(rates.typical, least * rates.median);  // more mass would only hide the stiffness
  const double most = 1e4 * std::max(rates.typical, rates.median);
  std::optional<SolveError> singular;
  for (double depth = 0; depth <= most; depth = depth > 0 ? 10 * depth : least * rates.typical) {
    try {
      if (pencil.try_base(0 - depth)) return;
      singular.reset();
    } catch (const SolveError& error) {
      if (depth <= ample || !singular) singular = error;
      if (depth >= ample) break;
    }
  }
  if (!singular) {
    throw InputError(
        "no shift makes K + shift M positive definite: the stiffness is negative where there is no mass, "
        "or the mass matrix is indefinite");
  }
  // A solve would advise a support, which modes do not need. In single precision its advice is the right one.
  // For redundant constraints, too.
  if (!singular->equation() || pencil.is_single() || pencil.multipliers().has(*singular->equation()))
    throw SolveError(*singular);
  throw SolveError(fmt::format("K + shift M is singular for every shift: a motion has neither stiffness nor mass, and "
                               "{} has the largest part in it; look for a mechanism among parts without mass, or for "
                               "hourglassing under reduced integration",
                               pencil.name(*singular->equation())),
                   singular->equation(), singular->condition());
}

/// Far above the eigenvalues that are nearest to it, a shift would round their distances to one number. Any other
/// point above them has the same nearest ones, so this returns one that is less far.
double drawn_in(Pencil& pencil, Index count, double shift, double horizon) {
  const auto at = [&](double share) { return std::lerp(pencil.base(), shift, share); };
  try {
    const Index reached = pencil.below(std::min(at(2), horizon));
    while (reached >= count && count > 0 && pencil.below(at(1.0 / 61)) == reached) shift = at(1.0 / 61);
  } catch (const SolveError&) {  // a count fell on an eigenvalue, so the shift is near enough
  }
  return shift;
}

std::vector<Eigenpair> vibration_pairs(Pencil& pencil, Index count, std::optional<double> shift) {
  const Rates rates = diagonal_rates(pencil);
  lower_the_base(pencil, rates);
  const double horizon = std::min(infinite_ratio * rates.highest, std::numeric_limits<double>::max() / 4);
  if (shift && *shift <= pencil.base()) shift.reset();
  if (shift && *shift > 1e3 * rates.typical) shift = drawn_in(pencil, count, std::min(*shift, horizon), horizon);
  return detail::nearest_pairs(pencil, count, shift, horizon);
}

std::vector<Eigenpair> buckling_pairs(Pencil& pencil, Index count) {
  if (!pencil.try_base(0))
    throw InputError("the stiffness is not positive definite: the structure has buckled before the load is applied");
  const double theta = pencil.size() == 0 ? 0 : detail::dominant_theta(pencil);
  if (theta == 0) return {};
  const double horizon = infinite_ratio / std::abs(theta);
  // When the reversed load is the critical one, its factors swamp those that are sought. A shift towards them
  // restores the balance; half of the last definite one keeps clear of the lowest.
  if (theta < 0) {
    double definite = 0;
    for (double shift = -7 / theta; pencil.below(shift) == 0; shift *= 10) {
      if (shift > horizon) return {};
      definite = shift;
    }
    if (definite > 0) pencil.try_base(definite / 2);
  }
  return detail::nearest_pairs(pencil, count, std::nullopt, horizon);
}

template <class T>
Modes<T> find(Eigenproblem problem, MetaMat<T>& K, const MetaMat<T>& other, Index count, std::optional<double> shift) {
  if (count < 0) throw InputError(fmt::format("the number of modes must not be negative, but is {}", count));
  Modes<T> modes;
  const auto search = [&] {
    const bool buckling = problem == Eigenproblem::buckling;
    const auto pencil =
        detail::make_pencil(K, other, buckling ? -1 : 1, buckling ? "geometric stiffness" : "mass matrix");
    std::vector<Eigenpair> pairs = buckling ? buckling_pairs(*pencil, count) : vibration_pairs(*pencil, count, shift);
    modes = assemble_result<T>(*pencil, std::move(pairs), problem, count);
  };
  on_all_ranks(K.settings(), [&] { detail::as_guest(search); });
  return modes;
}

}  // namespace

template <class T>
Modes<T> lowest_modes(MetaMat<T>& K, const MetaMat<T>& M, Index count) {
  return find(Eigenproblem::vibration, K, M, count, std::nullopt);
}

template <class T>
Modes<T> modes_near(MetaMat<T>& K, const MetaMat<T>& M, Index count, double shift) {
  if (!std::isfinite(shift)) throw InputError("the shift must be a finite number");
  return find(Eigenproblem::vibration, K, M, count, shift);
}

template <class T>
Modes<T> buckling_modes(MetaMat<T>& K, const MetaMat<T>& G, Index count) {
  return find(Eigenproblem::buckling, K, G, count, std::nullopt);
}

template GUSSET_API Modes<float> lowest_modes(MetaMat<float>&, const MetaMat<float>&, Index);
template GUSSET_API Modes<double> lowest_modes(MetaMat<double>&, const MetaMat<double>&, Index);
template GUSSET_API Modes<float> modes_near(MetaMat<float>&, const MetaMat<float>&, Index, double);
template GUSSET_API Modes<double> modes_near(MetaMat<double>&, const MetaMat<double>&, Index, double);
template GUSSET_API Modes<float> buckling_modes(MetaMat<float>&, const MetaMat<float>&, Index);
template GUSSET_API Modes<double> buckling_modes(MetaMat<double>&, const MetaMat<double>&, Index);

}  // namespace gusset
