// The public calls: each finds a shift at which the pencil is positive definite, and hands over to the search.
#include <gusset/modes.hpp>

#include <exception>

#include "solver/eigen/search.hpp"

namespace gusset {
namespace {

using detail::Eigenpair;
using detail::Pencil;

constexpr double infinite_ratio = 1e6;

template <class T>
Modes<T> assemble_result(Pencil<T>& pencil, std::vector<Eigenpair> pairs, bool unit_peak) {
  Modes<T> modes;
  std::ranges::stable_sort(pairs, {}, &Eigenpair::value);
  modes.vectors.reserve(pairs.size() * pencil.size());
  for (const auto& [value, vector, residual] : pairs) {
    Index peak = 0;
    vector.cwiseAbs().maxCoeff(&peak);
    const double divisor = unit_peak ? vector[peak] : std::copysign(1, vector[peak]);
    for (const double entry : vector) modes.vectors.push_back(static_cast<T>(entry / divisor));
    modes.values.push_back(static_cast<T>(value));
    modes.residual = std::max(modes.residual, residual);
  }
  modes.report = pencil.report();
  return modes;
}

struct Rates {
  double typical = 0;  ///< the harmonic mean of K_ii / M_ii, which penalties and equations without mass hardly affect
  double highest = 0;
};

template <class T>
Rates diagonal_rates(const Pencil<T>& pencil) {
  const Eigen::VectorXd k = pencil.stiffness_diagonal().cwiseAbs();
  const Eigen::VectorXd m = pencil.weight_diagonal();
  Rates rates;
  double slowness = 0;
  double counted = 0;
  for (Index i = 0; i < pencil.size(); ++i) {
    if (m[i] < 0) throw InputError(fmt::format("the mass matrix has a negative diagonal entry, {}", m[i]));
    if (!(m[i] > 0 && k[i] > 0)) continue;
    slowness += m[i] / k[i];
    ++counted;
    rates.highest = std::max(rates.highest, k[i] / m[i]);
  }
  return counted > 0 ? Rates{counted / slowness, rates.highest} : Rates{1, 1};
}

/// K itself serves unless it is singular or indefinite. The first shift is as small as leaves the matrix well clear of
/// singular, because a large one would crowd the lowest modes together.
template <class T>
void lower_the_base(Pencil<T>& pencil, double typical, bool single) {
  std::exception_ptr singular;
  for (double depth = 0; depth <= 1e4; depth = depth > 0 ? 10 * depth : (single ? 1e-3 : 1e-8)) {
    try {
      if (pencil.try_base(-depth * typical)) return;
      singular = nullptr;
    } catch (const SolveError&) {
      if (depth <= 1) singular = std::current_exception();  // more mass than that would only hide the stiffness
      if (depth >= 1) break;
    }
  }
  if (singular) std::rethrow_exception(singular);
  throw InputError(
      "no shift makes K + shift M positive definite: the stiffness is negative where there is no mass, "
      "or the mass matrix is indefinite");
}

template <class Call>
auto guarded(Index count, const Call& call) {
  if (count < 0) throw InputError(fmt::format("the number of modes must not be negative, but is {}", count));
  return detail::as_guest(call);
}

template <class T>
Modes<T> vibration(MetaMat<T>& K, const MetaMat<T>& M, Index count, std::optional<double> shift) {
  return guarded(count, [&] {
    Pencil<T> pencil(K, M, 1, "mass matrix");
    const Rates rates = diagonal_rates(pencil);
    lower_the_base(pencil, rates.typical, std::is_same_v<T, float> || K.settings().precision == Precision::single);
    if (shift && *shift <= pencil.base_shift()) shift.reset();
    const double horizon = infinite_ratio * rates.highest + 2 * shift.value_or(0);
    return assemble_result(pencil, detail::ModeSearch(pencil, count, shift, horizon).run(), false);
  });
}

}  // namespace

template <class T>
Modes<T> lowest_modes(MetaMat<T>& K, const MetaMat<T>& M, Index count) {
  return vibration(K, M, count, std::nullopt);
}

template <class T>
Modes<T> modes_near(MetaMat<T>& K, const MetaMat<T>& M, Index count, double shift) {
  if (!std::isfinite(shift)) throw InputError("the shift must be a finite number");
  return vibration(K, M, count, shift);
}

template <class T>
Modes<T> buckling_modes(MetaMat<T>& K, const MetaMat<T>& G, Index count) {
  return guarded(count, [&] {
    Pencil<T> pencil(K, G, -1, "geometric stiffness");
    if (!pencil.try_base(0))
      throw InputError("the stiffness is not positive definite: the structure has buckled before the load is applied");
    const double theta = pencil.size() == 0 ? 0 : detail::dominant_theta(pencil.spectral());
    if (theta == 0) return assemble_result(pencil, {}, true);
    const double horizon = infinite_ratio / std::abs(theta);
    // When the reversed load is the critical one, its factors swamp those that are sought. A shift towards them
    // restores the balance; half of the last definite one keeps clear of the lowest.
    if (theta < 0) {
      double definite = 0;
      for (double shift = -7 / theta; pencil.below(shift) == 0; shift *= 10) {
        if (shift > horizon) return assemble_result(pencil, {}, true);
        definite = shift;
      }
      if (definite > 0) pencil.try_base(definite / 2);
    }
    return assemble_result(pencil, detail::ModeSearch(pencil, count, std::nullopt, horizon).run(), true);
  });
}

template GUSSET_API Modes<float> lowest_modes(MetaMat<float>&, const MetaMat<float>&, Index);
template GUSSET_API Modes<double> lowest_modes(MetaMat<double>&, const MetaMat<double>&, Index);
template GUSSET_API Modes<float> modes_near(MetaMat<float>&, const MetaMat<float>&, Index, double);
template GUSSET_API Modes<double> modes_near(MetaMat<double>&, const MetaMat<double>&, Index, double);
template GUSSET_API Modes<float> buckling_modes(MetaMat<float>&, const MetaMat<float>&, Index);
template GUSSET_API Modes<double> buckling_modes(MetaMat<double>&, const MetaMat<double>&, Index);

}  // namespace gusset
