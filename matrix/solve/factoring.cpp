#include "matrix/solve/factoring.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

namespace gusset::detail {

Factoring::Factoring(Engine& engine, Workspace& workspace, const Problem& problem, Index columns, FactorState& state,
                     History& history)
    : engine_(engine),
      workspace_(workspace),
      problem_(problem),
      settings_(problem.settings),
      columns_(columns),
      state_(state),
      history_(history),
      earlier_history_(history),
      accuracy_(problem.settings, problem.entries),
      planner_(engine, problem, columns, state.entries_stay) {}

FactorOptions Factoring::options_before_loading(const Attempt& step, std::shared_ptr<const Symbolic> symbolic) const {
  const Scalar own = problem_.entries.scalar;
  return {.symbolic = std::move(symbolic),
          .method = step.method,
          .scalar = in_precision(own, step.single),
          .kernels = settings_.kernels,
          .rough = step.single && settings_.precision != Precision::single && !is_single(own)};
}

FactorOptions Factoring::options_of(const Attempt& step) const {
  const Properties& properties = prepared().properties;
  FactorOptions options = options_before_loading(step, step.symbolic);
  options.hermitian = properties.hermitian;
  options.strict_pivots = step.route == Route::delayed;
  options.average = (properties.inexact || !properties.symmetric) && step.method != Factorization::lu;
  if (state_.deficiency) options.shift = state_.deficiency->shift;
  return options;
}

// ---- Choosing ----

/// If neither fits, double is the plan that is refused: its bytes are sure to be enough.
Precision Factoring::chosen_precision(const FactorOptions& single, const FactorOptions& in_double, const Demand& demand,
                                      bool loaded) const {
  if (settings_.precision == Precision::automatic && is_single(problem_.entries.scalar)) return Precision::single;
  if (settings_.precision != Precision::automatic && settings_.precision != Precision::mixed)
    return settings_.precision;
  if (history_.why_not_mixed) return Precision::double_;
  if (settings_.precision == Precision::mixed) return Precision::mixed;
  if (planner_.mixed_pays(single, in_double, demand) && planner_.has_room(single, loaded)) return Precision::mixed;
  if (planner_.has_room(in_double, loaded)) return Precision::double_;
  const FactorOptions low = planner_.has_room(single, loaded) ? single : planner_.streamed(single, loaded);
  const FactorOptions high = planner_.streamed(in_double, loaded);
  const bool wanted = !planner_.has_room(high, loaded) || planner_.mixed_pays(low, high, demand);
  return wanted && planner_.has_room(low, loaded) ? Precision::mixed : Precision::double_;
}

/// The method decides the memory, and the entries decide the method. So unless any would fit, they are looked at where
/// they lie before anything is taken.
Factorization Factoring::method_within_memory(const std::shared_ptr<const Symbolic>& symbolic) const {
  const Entries& entries = problem_.entries;
  const Capabilities able = find_backend(state_.backend).capabilities();
  if (entries.is_complex() && !able.complex && !entries.share)
    throw InputError(fmt::format("the {} back end takes no complex matrices in this storage", state_.backend));
  const Factorization likely = symbolic->row_order ? Factorization::lu : likely_method(settings_);
  if (!able.ldlt && !entries.share && likely == Factorization::ldlt)
    throw InputError(
        fmt::format("symmetry is \"{}\", but the {} back end has no LDLT in this storage; \"auto\" uses LU instead",
                    to_string(settings_.symmetry), state_.backend));
  if (settings_.symmetry != Symmetry::automatic ||
      planner_.has_room(options_before_loading({Factorization::lu, false}, symbolic), false))
    return likely;
  const auto own =
      entries.foreign || ranks_of(settings_) != nullptr ? nullptr : find_backend(host_backend).engine(settings_);
  Engine& reader = own ? *own : engine_;
  HostVector<double> diagonal;
  const Properties properties = find_properties(reader, problem_, {entries, reader.load(entries), {}, {}}, diagonal);
  return methods_for(entries, properties, settings_, able).front();
}

void Factoring::load(std::shared_ptr<const Symbolic> symbolic, const Demand& demand) {
  const Factorization method = method_within_memory(symbolic);
  if (symbolic->row_order && symbolic != history_.pivots) state_.matched = symbolic;
  const auto priced = symbolic->tree || keeps_band(*symbolic, method) ? symbolic : own_tree(symbolic);
  EarlyFactors early{options_before_loading({method, true}, priced)};
  const FactorOptions in_double = options_before_loading({method, false}, priced);
  const bool single = chosen_precision(early.options, in_double, demand, false) != Precision::double_;
  // On a tree, the entries have the last word on the layout, and nothing large is taken to read them.
  FactorOptions plan = single ? early.options : in_double;
  if (method != Factorization::lu || !priced->tree) plan = planner_.fitted(plan, false, demand);

  const Estimate estimate = engine_.estimate(problem_.entries, plan);
  state_.entries_stay = estimate.leaves_entries;
  use(std::make_shared<Prepared>(
      prepare(engine_, problem_, symbolic, !state_.entries_stay, estimate.overlaps_upload ? &early : nullptr)));
  if (const auto empty = prepared().scaling.empty_equation; empty && settings_.singular != Singular::balanced)
    throw SolveError(fmt::format("the matrix is singular: the row or column of {} is all zeros", problem_.name(*empty)),
                     empty);
  state_.tries_symmetric_part = prepared().properties.nearly_symmetric && symmetric_part_pays(demand);

  // The entries may call for another method than was likely, and so for another precision.
  start_attempts();
  lay_out();
  const Attempt first = attempt();
  state_.precision = early.result ? Precision::mixed
                                  : chosen_precision(options_of(first.in_single(true)),
                                                     options_of(first.in_single(false)), demand, true);
  if (state_.precision == Precision::double_ && history_.why_not_mixed && settings_.precision != Precision::double_)
    note_fallback("for earlier entries, " + *history_.why_not_mixed);
  start_attempts();
  for (Attempt& step : state_.attempts)
    if (step.method == first.method && step.route == first.route) step.symbolic = first.symbolic;
  if (first.method == method) early_ = std::move(early.result);

  if (prepared().scaling.empty_equation || problem_.aim == Aim::known_singular) shift_if_allowed(std::nullopt);
  if (auto other = history_.mixed_units == true ? without_units() : nullptr) {
    // Only a refusal goes back to the first scaling.
    state_.other_scaling = {state_.prepared, std::numeric_limits<double>::max(), true};
    use(std::move(other));
  }
}

void Factoring::resume() {
  use(state_.prepared);
  if (prepared().matrix.entries.foreign && !problem_.entries.foreign) {  // a clone must not read borrowed memory
    auto own = std::make_shared<Prepared>(prepared());
    own->matrix.entries = problem_.entries;
    own->matrix.resident = engine_.load(problem_.entries);
    use(std::move(own));
    state_.other_scaling.reset();
  }
  if (approximates() && !symmetric_part_pays({double(state_.solves + 1), columns_})) {
    state_.tries_symmetric_part = false;
    return start_attempts();
  }
  if (settings_.precision != Precision::automatic || !options().rough || columns_ == 0) return;
  FactorOptions held = options(), in_double = options_of(attempt().in_single(false));
  held.room = in_double.room = state_.room;
  if (!planner_.double_pays(held, in_double, state_.solves, {1, columns_, history_.demand.passes}) ||
      !planner_.has_room(state_.room > 0 ? planner_.streamed(in_double, true) : in_double, true))
    return;
  std::erase_if(state_.attempts, [](const Attempt& step) { return step.single; });
  state_.precision = Precision::double_;
  discard_factors();
}

void Factoring::use(std::shared_ptr<const Prepared> next) {
  state_.prepared = std::move(next);
  matrix_ = prepared().matrix;
  matrix_.entries = problem_.entries;
}

/// Its factors cost half as much as LU's, in time and in memory, and each solve takes a pass or two more.
bool Factoring::symmetric_part_pays(const Demand& demand) const {
  if (history_.needs_lu || problem_.aim != Aim::solve || keeps_band(*prepared().symbolic, Factorization::lu))
    return false;
  const auto tree = own_tree(prepared().symbolic);
  const FactorOptions lu = options_before_loading({Factorization::lu, false}, tree);
  return !planner_.has_room(lu, true) ||
         planner_.refinement_pays(options_before_loading({Factorization::cholesky, false}, tree), lu,
                                  {demand.solves, demand.columns, 2});
}

void Factoring::start_attempts() {
  Properties properties = prepared().properties;
  properties.nearly_symmetric = state_.tries_symmetric_part;
  const bool slow_doubles =
      state_.precision == Precision::mixed &&
      planner_.has_slow_doubles(options_before_loading({Factorization::cholesky, true}, prepared().symbolic));
  state_.attempts = attempts_for(problem_.entries, properties, settings_, state_.precision, slow_doubles,
                                 find_backend(state_.backend).capabilities(),
                                 [&](Factorization method) { return routes_for(method); });
  discard_factors();
}

void Factoring::discard_factors() {
  state_.factors.reset();
  state_.condition = 0;
  state_.reported = false;
}

// ---- Factoring and solving ----

/// On a tree, LDL' costs no more than Cholesky's method, and is that method unless a pivot is negative. MUMPS's
/// costs more.
bool Factoring::may_turn_indefinite() const {
  const auto& attempts = state_.attempts;
  return attempt().method == Factorization::cholesky && attempt().on_tree() && !options().rough &&
         attempts.size() > 1 && attempts[1].method == Factorization::ldlt && attempts[1].route == Route::tree &&
         attempts[1].single == attempt().single && !problem_.entries.share;
}

void Factoring::factor() {
  for (;;) {
    lay_out();
    FactorOptions tried = options();
    const bool open = may_turn_indefinite();
    if (open) tried.method = Factorization::ldlt;
    if (!early_) tried = planner_.fitted(tried, true, history_.demand);
    if (tried.room > 0 && !problem_.entries.structure && tried.method == Factorization::ldlt) {
      for (Attempt& step : state_.attempts)
        if (step.method == Factorization::ldlt) step.method = Factorization::lu;
      continue;
    }
    state_.room = tried.room;
    state_.peak_bytes = std::max(state_.peak_bytes, planner_.peak_bytes(tried, true));
    const Factored result = early_ ? *std::exchange(early_, std::nullopt) : engine_.factor(matrix_, tried);
    if (open && !result.definite) {
      state_.attempts.erase(state_.attempts.begin());
      lay_out();
    }
    state_.work = engine_.estimate(problem_.entries, options()).work;
    if ((state_.factors = result.factors)) return;
    if (result.indefinite && skip_to_ldlt()) continue;
    if (fall_back(true, breakdown_at(result.failed_equation))) continue;
    if (!rescale(HUGE_VAL) && !shift_if_allowed(std::nullopt)) explain_breakdown(tried, result.failed_equation);
  }
}

std::optional<Outcome> Factoring::solve(Index first, Index count, bool transposed) {
  if (state_.deficiency) return solve_singular(first, count, transposed);
  const bool with_probe = state_.condition == 0;
  const Goal wanted = goal();
  Outcome outcome = refine(system(*state_.factors, transposed), wanted, workspace_, count + Index{with_probe});
  if (outcome.verdict != Outcome::Verdict::solved) {
    recover(outcome, wanted);
    return std::nullopt;
  }
  if (!with_probe) return outcome;
  if ((!wanted.low_precision && gives_way_to_growth(outcome.first_probe_error)) || rescale(outcome.condition))
    return std::nullopt;
  state_.condition = outcome.condition;
  remember_pivots();
  return outcome;
}

Goal Factoring::goal() const {
  const Attempt& step = attempt();
  const bool unpivoted = problem_.entries.structure && step.method == Factorization::ldlt && !step.on_tree();
  Goal goal = accuracy_.goal(state_.precision, step.single, unpivoted);
  goal.refine_probe |= may_be_unstable();
  if (may_be_unstable() && !unpivoted && !settings_.tolerance) goal.unrefined = accuracy_.bound() / 4;
  if (approximates() && !goal.low_precision) goal.max_iterations = std::min(goal.max_iterations, 4);
  goal.condition = state_.condition;
  return goal;
}

bool Factoring::may_be_unstable() const {
  if (attempt().method == Factorization::lu) return attempt().on_tree();
  return problem_.entries.structure && (attempt().method == Factorization::ldlt || approximates());
}

System Factoring::system(const Factors& factors, bool transposed) const {
  const Scaling& scaling = prepared().scaling;
  return {engine_,
          matrix_,
          factors,
          transposed && !matrix_.self_adjoint,
          transposed ? scaling.transposed_norm : scaling.norm,
          attempt().method == Factorization::cholesky,
          settings_.threads};
}

Scales Factoring::scales(bool of_rows) const {
  const Scaling& scaling = prepared().scaling;
  return {of_rows ? scaling.row : scaling.column, (of_rows ? matrix_.row_scale : matrix_.column_scale).get(),
          scaling.moderate};
}

}  // namespace gusset::detail
