// What follows a failure, in this order: the next attempt, another scaling, a shift, and a refusal that names the
// cause.
#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "matrix/solve/factoring.hpp"

namespace gusset::detail {

void Factoring::note_fallback(const std::string& reason) {
  if (state_.fallback && state_.fallback->ends_with(reason)) return;  // as under a second scaling
  state_.fallback = state_.fallback ? *state_.fallback + "; " + reason : reason;
}

/// Moves to the next way of factoring that could mend the failure. False if there is none.
bool Factoring::fall_back(bool broke_down, const std::string& trouble) {
  auto& attempts = state_.attempts;
  const Attempt from = attempt();
  const auto next = std::find_if(attempts.begin() + 1, attempts.end(), [&](const Attempt& to) {
    // Stable factors that went through can be bettered only by more precision.
    if (to.single != from.single || broke_down) return true;
    return approximates() ? to.method == Factorization::lu : may_be_unstable();
  });
  if (next == attempts.end()) return false;
  const char* const method = from.method == Factorization::lu ? "LU" : "LDLT";
  if (next->single != from.single) {
    history_.why_not_mixed = fmt::format("single-precision factors {}", trouble);
    note_fallback(*history_.why_not_mixed);
  } else if (approximates()) {
    history_.needs_lu = next->method == Factorization::lu;
    if (history_.needs_lu) note_fallback(fmt::format("factors of the symmetric part {}, so LU took over", trouble));
  } else if (from.method != Factorization::cholesky && from.route != Route::kept) {
    const char* remedy = "LU with partial pivoting took over";
    if (next->route == Route::matched) remedy = "the rows were matched to the columns";
    if (next->route == Route::delayed) remedy = "pivots were delayed";
    note_fallback(from.on_tree() ? fmt::format("{} factors on the tree {}, so {}", method, trouble, remedy)
                                 : fmt::format("band LDLT factors {}, so {}", trouble, remedy));
  }
  attempts.erase(attempts.begin(), next);
  discard_factors();
  return true;
}

std::string Factoring::breakdown_at(Index equation) const {
  return equation < 0 ? "broke down" : fmt::format("broke down at {}", problem_.name(equation));
}

/// After float Cholesky has shown the matrix to be indefinite, so that double would fail too. False if LDL' may not
/// follow.
bool Factoring::skip_to_ldlt() {
  if (state_.attempts.back().method != Factorization::ldlt) return false;
  Attempt step = attempt();
  step.method = Factorization::ldlt;
  state_.precision = chosen_precision(options_of(step), options_of(step.in_single(false)),
                                      {1, columns_, history_.demand.passes}, true);
  state_.attempts = {step.in_single(false)};
  if (state_.precision == Precision::mixed) state_.attempts.insert(state_.attempts.begin(), step);
  return true;
}

/// After a solve that failed: discards the factors for others that could do better, or throws.
void Factoring::recover(const Outcome& outcome, const Goal& goal) {
  if (outcome.verdict == Outcome::Verdict::stalled) {
    const double error = std::ranges::max(outcome.errors);
    const std::string trouble =
        fmt::format("stalled after {} refinement steps, at a backward error of {:.1e}", outcome.iterations, error);
    if (fall_back(false, trouble) || rescale(HUGE_VAL)) return;
    refuse_if_unstable(error);
    throw accuracy_.not_converged(error, outcome.iterations);
  }
  // A huge solution with a small residual shows singularity, however it was found.
  const bool proved = !goal.low_precision && (!goal.refine_probe || outcome.probe_error <= goal.probe_bound);
  if (!proved && fall_back(false, fmt::format("gave a condition estimate of {:.1e}", outcome.condition))) return;
  if (rescale(HUGE_VAL)) return;
  refuse_if_unstable(outcome.probe_error);
  if (shift_if_allowed(outcome.condition)) return;
  if (const auto equation = freest_equation(*state_.factors)) refuse_singular(*equation, outcome.condition);
  state_.factors.reset();  // they overflow, so ask shifted ones
  explain_breakdown(planner_.fitted(options(), true, history_.demand), 0);
}

/// Even partial pivoting lets the factors of rare matrices grow exponentially, as Wilkinson showed. Their solutions are
/// huge, but leave a large backward error, which those of a singular matrix do not.
void Factoring::refuse_if_unstable(double error) const {
  if (attempt().method != Factorization::lu || may_be_unstable()) return;
  if (std::isfinite(error) && error > std::cbrt(accuracy_.epsilon()))
    throw SolveError(fmt::format(
        "LU is unstable for this matrix: its factors grow, and leave a backward error of {:.1e}; number the unknowns "
        "in another order",
        error));
}

/// Refinement may make up for growth that has cost the factors half of their digits, but it would have to in every
/// solve. It can do nothing for their determinant.
bool Factoring::gives_way_to_growth(double first_error) {
  const double half_lost = std::sqrt(accuracy_.epsilon());
  const double slight = std::min(half_lost, 3e4 * accuracy_.epsilon());
  state_.has_growth = may_be_unstable() && !approximates() && state_.attempts.size() > 1 && first_error > slight;
  return state_.has_growth && (problem_.aim == Aim::log_det || (first_error > half_lost && pivots_on_trees())) &&
         fall_back(false, fmt::format("were in error by {:.1e}", first_error));
}

// ---- Matrices in mixed units ----

/// Null unless the matrix is unsymmetric, and `undo_units` finds scales of its own.
std::shared_ptr<const Prepared> Factoring::without_units() {
  if (prepared().properties.symmetric) return nullptr;
  auto other = std::make_shared<Prepared>(prepared());
  other->matrix.entries = problem_.entries;
  std::optional<Scaling> scaling = undo_units(engine_, other->matrix, prepared().scaling, settings_.threads);
  if (!scaling) return nullptr;
  other->scaling = std::move(*scaling);
  return other;
}

/// A high condition, or a failure (an infinite one), may be the fault of the scaling. Starts again under the other
/// scaling if that is untried or did better, and says whether it has.
bool Factoring::rescale(double condition) {
  auto& other = state_.other_scaling;
  if (state_.scaling_settled || state_.deficiency) return false;
  if (other) {
    state_.scaling_settled = true;
    const bool keep = condition < other->condition;
    history_.mixed_units = keep == other->is_first;
    if (keep) return false;
  } else {
    const bool worth_trying = std::isinf(condition) || (accuracy_.worrying(condition) && !history_.mixed_units);
    if (!worth_trying) return false;
    const auto candidate = without_units();
    if (!candidate) {
      history_.mixed_units = false;
      return false;
    }
    other = {candidate, 0, false};
  }
  use(std::exchange(other, OtherScaling{state_.prepared, condition, !other->is_first})->prepared);
  if (state_.precision == Precision::mixed) {  // what float factors did under the last scaling says nothing
    history_.why_not_mixed = earlier_history_.why_not_mixed;
    state_.fallback.reset();
  }
  start_attempts();
  return true;
}

// ---- Singular matrices ----

/// Under singular = "balanced", starts again on the shifted matrix, in the answer's own precision.
bool Factoring::shift_if_allowed(std::optional<double> condition) {
  if (settings_.singular != Singular::balanced || state_.deficiency) return false;
  state_.deficiency = {.condition = condition};
  if (state_.precision == Precision::mixed) {
    state_.precision = Precision::double_;
    if (!state_.fallback) state_.fallback = "a singular matrix needs double-precision factors";
  }
  early_.reset();
  state_.tries_symmetric_part = false;
  start_shifted(least_shift());
  return true;
}

double Factoring::least_shift() const { return accuracy_.shift(prepared().scaling.norm); }

void Factoring::start_shifted(double shift) {
  state_.deficiency->shift = shift;
  state_.matched.reset();  // it may have no place for the shift
  start_attempts();
}

/// False if they were discarded for others; throws if there are none. Where the null spaces are oblique, rounding can
/// carry a zero eigenvalue past the least shift, and it would count as sound. So a larger shift is tried, and kept
/// unless the rest of the matrix is too ill-conditioned for it. Without a gap, a load cannot be told to be balanced.
bool Factoring::shifted_factors_serve(SingularSystem& singular) {
  Deficiency& deficiency = *state_.deficiency;
  const bool may_raise = !matrix_.self_adjoint && !deficiency.raised;
  const double most_oblique = may_raise ? 4 : std::pow(accuracy_.epsilon(), -0.4);
  const double most_distorted = may_raise || state_.attempts.size() > 1 ? 1.0 / 16 : 0.5;
  const bool projects = matrix_.self_adjoint || (singular.obliqueness() < most_oblique &&
                                                 singular.distortion() <= most_distorted && singular.has_gap());
  if (projects && singular.works(goal())) return true;
  if (may_raise) {
    deficiency.raised = true;
    start_shifted(least_shift() * std::pow(accuracy_.epsilon(), -0.2));
  } else if (!fall_back(false, "of the shifted matrix were unstable")) {
    if (deficiency.shift == least_shift())
      refuse_singular(prepared().scaling.empty_equation.value_or(freest_equation(*state_.factors).value_or(0)),
                      deficiency.condition);
    start_shifted(least_shift());
  }
  return false;
}

std::optional<Outcome> Factoring::solve_singular(Index first, Index count, bool transposed) {
  const Deficiency& deficiency = *state_.deficiency;
  SingularSystem singular(system(*state_.factors, transposed), workspace_, deficiency.shift, accuracy_.epsilon());
  if (state_.condition == 0) {
    if (!shifted_factors_serve(singular)) return std::nullopt;
    count_null_vectors(singular);
    state_.condition = singular.condition();
  }
  if (count == 0) return Outcome{};
  Outcome outcome = singular.solve(goal(), count);
  if (outcome.verdict == Outcome::Verdict::stalled)
    throw accuracy_.not_converged(std::ranges::max(outcome.errors), outcome.iterations);
  if (outcome.verdict == Outcome::Verdict::solved) return outcome;
  const Index equation = largest_part(outcome.imbalance, transposed).value_or(0);
  const bool multiplier = is_multiplier(equation) && !prepared().scaling.empty_equation;
  throw accuracy_.unbalanced(problem_, equation, multiplier, first + outcome.unbalanced_column, outcome.imbalance_share,
                             deficiency.condition);
}

/// A few are found by solves. Many are the eigenvalues that change sign between A + s I and A - s I.
void Factoring::count_null_vectors(SingularSystem& singular) {
  Deficiency& deficiency = *state_.deficiency;
  const Properties& properties = prepared().properties;
  std::optional<Index> found = singular.nullity(7);
  if (!found && attempt().method != Factorization::lu && properties.hermitian &&
      has_ldlt(problem_.entries, properties, settings_.kernels, find_backend(state_.backend).capabilities())) {
    FactorOptions lowered = options();
    lowered.method = Factorization::ldlt;
    lowered.shift = -lowered.shift;
    if (const auto factors = planner_.has_room(lowered, true) ? engine_.factor(matrix_, lowered).factors : nullptr)
      found = factors->determinant(engine_).negatives - state_.factors->determinant(engine_).negatives;
  }
  if (!found) found = singular.nullity(120);
  // A raised shift may hide a small eigenvalue among the zeros.
  deficiency.estimated =
      !found || (deficiency.raised && singular.residual_of(singular.null_vectors(*found, true)) > 16 * least_shift());
  deficiency.nullity = found ? *found : singular.estimated_nullity();
}

NullSpace Factoring::null_space(bool with_basis) {
  if (!state_.deficiency) return {};
  const Deficiency& deficiency = *state_.deficiency;
  if (!with_basis && !deficiency.estimated && deficiency.nullity > cheap_basis) return {deficiency.nullity};
  SingularSystem singular(system(*state_.factors, false), workspace_, deficiency.shift, accuracy_.epsilon());
  Basis Z = deficiency.estimated ? singular.null_vectors(deficiency.nullity * 5 / 4 + 16, false)
                                 : singular.null_vectors(deficiency.nullity, true);
  if (const double error = singular.residual_of(Z); !(error <= 16 * least_shift()))
    throw SolveError(fmt::format("the null space was not found: its best basis leaves a residual of {:.1e}", error));
  NullSpace found{.nullity = Z.count(), .supports = supports_for(Z)};
  const auto scale = scales(false).on_host;
  const double largest = std::ranges::max(scale);
  for (Index at = 0; at < std::ssize(Z.values); ++at) Z.values[at] *= scale[at % Z.length] / largest;
  for (int pass = 0; pass < 2; ++pass) orthonormalise(Z, found.nullity, 0);
  if (Z.count() < found.nullity) throw SolveError("the null space was not found: the matrix's units lie too far apart");
  found.basis = std::move(Z.values);
  return found;
}

// A pivot failed on the last attempt. Shifted by a little more than its rounding errors, a singular matrix factors,
// and the probe then finds its null vector. Cholesky still fails if the matrix is truly indefinite.
void Factoring::explain_breakdown(FactorOptions options, Index equation) {
  options.shift =
      prepared().scaling.norm * (is_single(options.scalar) || is_single(problem_.entries.scalar) ? 0x1p-17 : 0x1p-44);
  options.shift_pivots = true;
  const Factored shifted = engine_.factor(matrix_, options);
  if (!shifted.factors && options.method == Factorization::cholesky)
    throw InputError(fmt::format(
        "symmetry is \"positive_definite\", but {} is negative",
        shifted.failed_equation < 0 ? "a pivot" : "the pivot of " + problem_.name(shifted.failed_equation)));
  if (shifted.factors) equation = freest_equation(*shifted.factors).value_or(equation);
  if (equation < 0) throw SolveError("the matrix is singular: a pivot vanishes, even when the diagonal is shifted");
  refuse_singular(equation, std::nullopt);
}

void Factoring::refuse_singular(Index equation, std::optional<double> condition) const {
  throw accuracy_.singular(problem_, equation, is_multiplier(equation), condition);
}

bool Factoring::is_multiplier(Index equation) const {
  return std::ranges::binary_search(prepared().multipliers, static_cast<Equation>(equation));
}

/// Where the probe's solution is largest: for a singular matrix it is the null vector.
std::optional<Index> Factoring::freest_equation(const Factors& factors) {
  const Block probe = workspace_.block(engine_.vectors(), Workspace::solution, problem_.entries.length(), 1);
  make_probe(system(factors, false), workspace_.probe, probe);
  factors.solve(engine_, probe, false);
  return largest_part(engine_.vectors().download(probe), false);
}

/// Of a vector of scaled unknowns, in the host's units. Empty if it is not finite.
std::optional<Index> Factoring::largest_part(std::span<const double> vector, bool transposed) const {
  double largest = 0;
  for (const double value : vector) largest = larger(largest, std::abs(value));
  if (!std::isfinite(largest)) return std::nullopt;
  // A soft equation has a large scale, which must not promote what is mere rounding.
  const auto scale = scales(transposed).on_host;
  const auto size = [&](Index i) {
    const double share = std::abs(vector[i]) / largest;
    return share > 1e-3 ? share * scale[i] : 0;
  };
  Index freest = 0;
  for (Index i = 1; i < std::ssize(vector); ++i) freest = size(i) > size(freest) ? i : freest;
  return freest / parts_of(problem_.entries.scalar);
}

}  // namespace gusset::detail
