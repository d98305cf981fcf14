#include "matrix/solve/prepare.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/sparse/pivot_orders.hpp"

namespace gusset::detail {

std::string Problem::name(Index equation) const {
  return names ? names(equation) : fmt::format("equation {}", equation);
}

std::string Problem::name(Index row, Index col) const {
  return names ? fmt::format("the row of {} and the column of {}", names(row), names(col))
               : fmt::format("row {}, column {}", row, col);
}

bool may_pivot_on_a_tree(const Problem& problem, bool takes_trees) {
  const Settings& settings = problem.settings;
  if (!problem.entries.structure || !takes_trees || settings.kernels != Kernels::tuned) return false;
  if (problem.storage != Storage::automatic || problem.entries.is_complex()) return problem.storage != Storage::band;
  return settings.ordering == Ordering::automatic || settings.ordering == Ordering::given ||
         is_for_trees(settings.ordering);
}

ScaledMatrix Prepared::on_host(const Entries& entries) const {
  const auto lent = [](const HostVector<double>& scales) {
    return std::shared_ptr<double>(std::shared_ptr<void>(), const_cast<double*>(scales.data()));
  };
  return {entries, nullptr, lent(scaling.row), lent(scaling.column), matrix.self_adjoint};
}

namespace {

/// The scales that a positive definite full matrix will get; empty if the diagonal rules that out.
HostVector<double> guess_scales(const Entries& entries) {
  HostVector<double> diagonal(entries.n);
  with_values(entries, [&](const auto* values) {
    for (Index i = 0; i < entries.n; ++i) diagonal[i] = values[i + i * entries.stride];
  });
  const bool plausible = std::ranges::all_of(diagonal, [](double a) { return a > 0 && std::isfinite(a); });
  return plausible ? diagonal_scales(diagonal, 1) : HostVector<double>();
}

std::string name_of(const Problem& problem, Position place) {
  return problem.name(Index(place) % problem.entries.n, Index(place) / problem.entries.n);
}

CheckedEntries check_finite(Engine& engine, const Problem& problem, const ScaledMatrix& matrix, Check level) {
  CheckedEntries checked = engine.check_entries(matrix, level);
  if (checked.found.not_finite != nowhere)
    throw InputError(fmt::format("the matrix has a NaN or Inf at {}", name_of(problem, checked.found.not_finite)));
  return checked;
}

}  // namespace

Properties find_properties(Engine& engine, const Problem& problem, const ScaledMatrix& matrix,
                           HostVector<double>& diagonal) {
  const Entries& entries = problem.entries;
  const Symmetry declared = problem.settings.symmetry;
  const bool complex = entries.is_complex();
  // With no triangles to compare, a pass over real entries is saved: a NaN or Inf shows in the scaling's row sums.
  Check level = complex && declared != Symmetry::symmetric ? Check::hermitian : Check::symmetric;
  if (declared == Symmetry::general) level = complex ? Check::finite : Check::diagonal;
  if (!complex && (entries.lower || entries.mirrored)) level = Check::diagonal;
  CheckedEntries checked = check_finite(engine, problem, matrix, level);
  if (complex && declared == Symmetry::automatic && checked.found.asymmetric != nowhere)
    checked = check_finite(engine, problem, matrix, level = Check::symmetric);
  diagonal = std::move(checked.diagonal);

  const bool symmetric = declared != Symmetry::general && checked.found.asymmetric == nowhere;
  if (!symmetric && declared != Symmetry::general && declared != Symmetry::automatic)
    throw InputError(fmt::format("symmetry is \"{}\", but the entry at {} differs from {}its mirror image",
                                 to_string(declared), name_of(problem, checked.found.asymmetric),
                                 level == Check::hermitian ? "the conjugate of " : ""));
  return {.symmetric = symmetric,
          .hermitian = symmetric && (!complex || level == Check::hermitian),
          .inexact = symmetric && checked.found.inexact != nowhere,
          .positive_diagonal = all_of(problem.settings.threads, entries.n, [&](Index i) { return diagonal[i] > 0; })};
}

Prepared prepare(Engine& engine, const Problem& problem, std::shared_ptr<const Symbolic> symbolic, bool load,
                 EarlyFactors* early) {
  const Entries& entries = problem.entries;
  Prepared prepared;
  prepared.symbolic = prepared.for_ldlt = std::move(symbolic);
  prepared.matrix.entries = entries;
  const HostVector<double> guess = early != nullptr ? guess_scales(entries) : HostVector<double>();
  Factored guessed;
  if (guess.empty()) {
    if (load) prepared.matrix.resident = problem.resident ? problem.resident : engine.load(entries);
  } else {
    set_scales(engine.vectors(), prepared.matrix, guess, guess, 1);
    guessed = engine.load_and_factor(prepared.matrix, early->options);
  }
  HostVector<double> diagonal;
  const Properties& properties = prepared.properties = find_properties(engine, problem, prepared.matrix, diagonal);
  checkpoint(0.5);

  prepared.matrix.self_adjoint = properties.hermitian && !properties.inexact;
  const Scaling& scaling = prepared.scaling =
      scale_matrix(engine, prepared.matrix, diagonal, properties.symmetric, problem.settings.threads);
  if (!scaling.finite_sums) check_finite(engine, problem, prepared.matrix, Check::finite);
  if (!guess.empty() && guess == scaling.row) early->result = std::move(guessed);
  prepared.triangular =
      problem.settings.symmetry == Symmetry::automatic && !properties.symmetric && problem.is_triangular();

  // A multiplier with a token stiffness on its diagonal is no better a pivot than one with none.
  const Index parts = parts_of(entries.scalar);
  const auto will_do = [&](Index i) {
    return std::abs(diagonal[i]) * scaling.row[parts * i] * scaling.column[parts * i] >= 1e-6;
  };
  const int threads = problem.settings.threads;
  if (!properties.positive_diagonal && !all_of(threads, entries.n, will_do))
    for (Equation i = 0; i < entries.n; ++i)
      if (!will_do(i)) prepared.multipliers.push_back(i);
  const bool pivots_on_trees = may_pivot_on_a_tree(problem, engine.takes_trees());
  prepared.properties.nearly_symmetric =
      pivots_on_trees && problem.settings.symmetry == Symmetry::automatic && !properties.symmetric &&
      !entries.is_complex() &&
      all_of(threads, entries.n, [&](Index i) { return scaling.row[i] == scaling.column[i]; }) &&
      cpu::is_nearly_symmetric(prepared.on_host(entries), threads);
  if (prepared.symbolic->tiles && !pivots_on_trees && properties.symmetric && !prepared.multipliers.empty())
    prepared.for_ldlt = std::make_shared<Symbolic>(
        delay_multipliers(*entries.pattern(), *prepared.symbolic, prepared.multipliers, problem.settings.threads));
  return prepared;
}

}  // namespace gusset::detail
