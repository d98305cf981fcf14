// Every operation is one solve with the kept equations held at given values; the forces that hold them there are the
// superelement's. For many kept equations the CPU's tree gives its stiffness sooner, and such solves then check it.
#include <gusset/condensation.hpp>

#include <algorithm>
#include <cmath>

#include "matrix/base/random.hpp"
#include "matrix/cpu/sparse/complement.hpp"
#include "matrix/solve/matrix_state.hpp"
#include "matrix/solve/product.hpp"
#include "solver/columns.hpp"

namespace gusset {
namespace {

using detail::shaped;
using detail::view_of;

std::vector<Index> distinct_equations(Indices list, Index n) {
  std::vector<Index> equations;
  std::vector<bool> seen(n);
  for (Index at = 0; at < list.size(); ++at) {
    if (list[at] < 0 || list[at] >= n)
      throw InputError(fmt::format("equation {} is outside a matrix of {} equations", list[at], n));
    if (seen[list[at]]) throw InputError(fmt::format("equation {} is kept twice", list[at]));
    seen[list[at]] = true;
    equations.push_back(list[at]);
  }
  return equations;
}

template <class T>
Eigen::MatrixX<T> product(const MetaMat<T>& K, Eigen::MatrixX<T> X) {
  K.multiply(view_of(X), view_of(X));
  if (!X.allFinite()) detail::require_finite_entries(K, "matrix");
  return X;
}

/// All displacements, under `loads` and with the kept equations at `held`.
template <class T>
Eigen::MatrixX<T> displace(const MetaMat<T>& whole, MetaMat<T>& interior, const std::vector<Index>& kept,
                           const Eigen::MatrixX<T>& held, const Eigen::MatrixX<T>& loads) {
  if (!held.allFinite() || !loads.allFinite())
    throw InputError("the loads or the kept displacements have a NaN or Inf");
  Eigen::MatrixX<T> U = Eigen::MatrixX<T>::Zero(loads.rows(), loads.cols());
  U(kept, Eigen::all) = held;
  U = loads - product(whole, U);
  U(kept, Eigen::all).setZero();
  detail::refuse_overflow("the forces on the interior", U);
  interior.solve(view_of(U), view_of(U));
  U(kept, Eigen::all) = held;
  return U;
}

bool is_symmetric(const detail::Entries& sparse, const Settings& settings) {
  return settings.symmetry != Symmetry::general &&
         detail::engine_at(sparse, settings)
                 ->check_entries({sparse, {}, {}, {}}, detail::Check::symmetric)
                 .found.asymmetric == detail::nowhere;
}

/// For a full matrix: whether the kept rows equal the kept columns, to rounding. The interior has been judged by its
/// factorization.
template <class T>
bool has_symmetric_border(const MetaMat<T>& K, const std::vector<Index>& kept) {
  std::vector<T> roots(K.size());
  K.diagonal(roots);
  for (T& entry : roots) entry = std::sqrt(std::abs(entry));
  const bool declared = K.settings().symmetry != Symmetry::automatic && K.settings().symmetry != Symmetry::general;
  bool equal = true, lower = false, upper = false;
  for (const Index j : kept) {
    for (Index i = 0; i < K.size(); ++i) {
      const T entry = K(i, j);
      lower |= i != j && K(std::max(i, j), std::min(i, j)) != 0;
      upper |= i != j && K(std::min(i, j), std::max(i, j)) != 0;
      const T size = std::max(std::abs(entry), roots[i] * roots[j]);
      equal &= std::abs(entry - K(j, i)) <= 16 * std::numeric_limits<T>::epsilon() * size;
    }
  }
  return equal || (declared && lower != upper);  // a lone triangle is mirrored
}

template <class T>
Eigen::MatrixX<T> complement_by_solves(const MetaMat<T>& whole, MetaMat<T>& interior, const std::vector<Index>& kept) {
  constexpr Index batch = 64;
  const Index m = std::ssize(kept);
  Eigen::MatrixX<T> S(m, m);
  for (Index first = 0; first < m; first += batch) {
    const Index count = std::min(batch, m - first);
    Eigen::MatrixX<T> unit = Eigen::MatrixX<T>::Zero(m, count);
    unit.middleRows(first, count).setIdentity();
    const auto U = displace<T>(whole, interior, kept, unit, Eigen::MatrixX<T>::Zero(whole.size(), count));
    S.middleCols(first, count) = product(whole, U)(kept, Eigen::all);
  }
  return S;
}

/// The superelement from a factorization that stops before the kept equations. Empty unless that is quicker than a
/// solve for each, and gives the forces that checked solves do for two random motions.
template <class T>
Eigen::MatrixX<T> complement_on_tree(const detail::Entries& entries, const MetaMat<T>& whole, MetaMat<T>& interior,
                                     const std::vector<Index>& kept, bool symmetric) {
  const Report report = interior.report();
  const Settings& settings = whole.settings();
  const Index n = entries.n, m = std::ssize(kept);
  if (report.backend != detail::host_backend || report.storage != Storage::sparse || report.nullity > 0 || m < 32)
    return {};
  Eigen::VectorX<T> diagonal(n);
  whole.diagonal({diagonal.data(), std::size_t(n)});
  Eigen::VectorXd scale = diagonal.template cast<double>();
  std::ranges::replace_copy(detail::diagonal_scales({scale.data(), std::size_t(n)}, 1), scale.data(), 0.0, 1.0);
  const std::shared_ptr<double> scales(std::shared_ptr<void>(), scale.data());

  const auto symbolic = detail::analyse(*entries.structure, Storage::sparse, settings.ordering, settings.threads);
  const Factorization method = symmetric ? Factorization::ldlt : Factorization::lu;
  const auto affordable = [&](const detail::Work& work) {
    const detail::Work own = symbolic->work(method, work.scalar, false);
    const detail::Rates rates = detail::cpu_rates(work, settings.threads);
    const detail::Bytes bytes = 8 * work.factor_entries;
    return detail::factor_seconds(work, rates) < detail::solve_seconds(own, rates, {double(m) / 64, 64}) &&
           bytes < detail::host_memory_available() &&
           (!settings.memory_limit || bytes < double(*settings.memory_limit - report.peak_bytes));
  };
  Eigen::MatrixXd S(m, m);
  if (!detail::cpu::schur_complement({entries, {}, scales, scales}, {.symbolic = symbolic, .method = method}, kept,
                                     affordable, settings.threads, view_of(S)))
    return {};

  const Eigen::VectorXd own = scale(kept);
  Eigen::MatrixXd motions(m, 2);
  for (Index at = 0; at < motions.size(); ++at) motions(at) = T(detail::scrambled_fraction(at) - 0.5);
  const Eigen::MatrixX<T> U =
      displace<T>(whole, interior, kept, (own.asDiagonal() * motions).cast<T>(), Eigen::MatrixX<T>::Zero(n, 2));
  const Eigen::MatrixXd forces = own.asDiagonal() * product(whole, U)(kept, Eigen::all).template cast<double>();
  const double largest = (scale.cwiseInverse().asDiagonal() * U.template cast<double>()).cwiseAbs().maxCoeff();
  if (!((S * motions - forces).array().abs() <= 30 * report.tolerance * largest).all()) return {};
  return (own.cwiseInverse().asDiagonal() * S * own.cwiseInverse().asDiagonal()).cast<T>();
}

}  // namespace

template <class T>
Condensation<T>::Condensation(const MetaMat<T>& K, Indices kept) {
  detail::as_guest([&] {
    kept_ = distinct_equations(kept, K.size());
    const Index m = kept.size();
    Settings settings = K.settings();
    settings.storage = Storage::full;
    Settings of_stiffness = settings;
    if (detail::ranks_of(settings) != nullptr && settings.symmetry == Symmetry::symmetric)  // ScaLAPACK has no LDL'
      of_stiffness.symmetry = Symmetry::automatic;
    stiffness_ = std::make_unique<FullMat<T>>(m, of_stiffness);
    whole_ = K.clone();
    whole_->add(Indices(), Indices(), {});  // changes nothing, but lets go of K's factors
    interior_ = whole_->clone();
    interior_->unify(kept_);
    if (m == 0) return;

    interior_->factorize();
    const detail::Entries entries = whole_->state_->whole().entries();
    const bool symmetric = entries.structure
                               ? is_symmetric(entries, settings)
                               : report().factorization != Factorization::lu && has_symmetric_border(K, kept_);
    Eigen::MatrixX<T> S = complement_on_tree(entries, *whole_, *interior_, kept_, symmetric);
    if (S.size() == 0) S = complement_by_solves(*whole_, *interior_, kept_);
    detail::refuse_overflow("the superelement's entries", S);
    for (Index j = 0; j < m; ++j)
      for (Index i = 0; i < m; ++i) stiffness_->set(i, j, symmetric && i != j ? S(i, j) / 2 + S(j, i) / 2 : S(i, j));
  });
}

template <class T>
void Condensation<T>::condense(MatrixView<T> condensed, MatrixView<const T> F) {
  detail::as_guest([&] {
    const Index m = std::ssize(kept_);
    const Eigen::MatrixX<T> loads = shaped("the loads", F, whole_->size(), F.cols);
    auto result = shaped("the condensed loads", condensed, m, F.cols);
    const auto U = displace<T>(*whole_, *interior_, kept_, Eigen::MatrixX<T>::Zero(m, F.cols), loads);
    const Eigen::MatrixX<T> forces = (loads - product(*whole_, U))(kept_, Eigen::all);
    detail::refuse_overflow("the condensed loads", forces);
    result = forces;
  });
}

template <class T>
void Condensation<T>::recover(MatrixView<T> U, MatrixView<const T> kept, MatrixView<const T> F) {
  detail::as_guest([&] {
    const auto loads = shaped("the loads", F, whole_->size(), F.cols);
    const auto held = shaped("the kept displacements", kept, std::ssize(kept_), F.cols);
    auto result = shaped("the displacements", U, whole_->size(), F.cols);
    result = displace<T>(*whole_, *interior_, kept_, held, loads);
  });
}

template class Condensation<float>;
template class Condensation<double>;

}  // namespace gusset
