// What is read from factors rather than solved on them: the determinant, the inertia and the null space.
#include <numbers>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "matrix/base/tasks.hpp"
#include "matrix/solve/solver.hpp"

namespace gusset::detail {

/// On factors of its own, which the settings would not give.
void Solver::inquire_apart(const Problem& problem, const Inquiry& inquiry) {
  Solver once;
  once.inquire(problem, inquiry);
  if (!kept_.state) kept_.report = once.report();
  kept_.report.factorizations = ++kept_.factorizations;
}

Stability Solver::stability(const Problem& problem, Aim aim) {
  const DefaultFloatingPoint mode;
  if (problem.entries.n == 0) {
    factorize(problem);
    return {};
  }
  Stability found;
  const auto read = [&](Engine& engine, Factoring&, const FactorState& state) {
    found = {state.factors->determinant(engine), state.work.method, state.prepared->properties.hermitian,
             state.deficiency ? state.deficiency->nullity : 0, state.has_growth};
    found.determinant.log_abs -= double(state.prepared->scaling.log2_determinant) * std::numbers::ln2;
  };
  Settings settings = problem.settings;
  if (aim == Aim::log_det && kept_.stability && kept_.stability->has_growth) kept_.stability.reset();
  if (aim == Aim::log_det && !kept_.stability && kept_.state && kept_.state->has_growth) kept_.state.reset();
  if (!kept_.stability) {
    if (kept_.state && kept_.state->tries_symmetric_part && kept_.state->work.method != Factorization::lu)
      kept_.state.reset();
    const Precision wanted = settings.precision;
    const bool in_double = kept_.state ? !kept_.state->attempts.front().single : wanted == Precision::double_;
    const bool good_enough = in_double || is_single(problem.entries.scalar);
    if (!good_enough) settings.precision = Precision::double_;
    if (good_enough ||
        wanted == Precision::automatic) {  // free to choose, so the double factors serve later solves too
      if (!good_enough) kept_.state.reset();
      inquire(problem.with(settings, aim), read);
    } else {
      inquire_apart(problem.with(settings, aim), read);
    }
    kept_.stability = found;
  }
  // Where a band, a streamed full matrix or cuSOLVER's kernels have ended in LU, the CPU still has an LDL'. A limit on
  // a GPU's memory does not bind it.
  if (aim == Aim::inertia && kept_.stability->hermitian && kept_.stability->method == Factorization::lu &&
      !problem.entries.foreign && ranks_of(settings) == nullptr) {
    settings = {.backend = host_backend,
                .symmetry = problem.entries.is_complex() ? Symmetry::hermitian : Symmetry::symmetric,
                .precision = is_single(problem.entries.scalar) ? Precision::single : Precision::double_,
                .threads = settings.threads,
                .memory_limit = kept_.report.backend == host_backend ? settings.memory_limit : std::nullopt,
                .singular = settings.singular,
                .max_condition = settings.max_condition};
    Problem on_cpu = problem.with(settings, aim);
    if (problem.entries.structure) on_cpu.storage = Storage::sparse;
    inquire_apart(on_cpu, read);
    kept_.stability = found;
  }
  return *kept_.stability;
}

const NullSpace& Solver::null_space(const Problem& problem, bool with_basis) {
  const DefaultFloatingPoint mode;
  auto& known = kept_.null_space;
  if (known && (!with_basis || known->nullity == 0 || !known->basis.empty())) return *known;
  NullSpace found;
  const auto read = [&](Engine&, Factoring& factoring, const FactorState&) {
    found = factoring.null_space(with_basis);
  };
  Settings settings = problem.settings;
  settings.singular = Singular::balanced;
  if (settings.precision == Precision::single && !is_single(problem.entries.scalar))
    settings.precision = Precision::double_;
  const bool solved = problem.entries.n == 0 || (kept_.state && !kept_.state->deficiency);
  if (!solved && settings == problem.settings) inquire(problem, read);
  if (!solved && settings != problem.settings) Solver().inquire(problem.with(settings, problem.aim), read);
  return *(known = std::make_shared<NullSpace>(std::move(found)));
}

/// What follows the refusal of a singular matrix, if it has several null vectors. It takes factors of its own.
std::string Solver::describe_null_space(const Problem& problem) {
  if (is_single(problem.entries.scalar) || problem.settings.precision == Precision::single) return {};
  const auto known = kept_.null_space;
  release();
  kept_.null_space = known;
  try {
    const NullSpace& found = null_space(problem.with(problem.settings, Aim::known_singular), false);
    if (found.nullity < 2) return {};
    std::vector<std::string> names;
    for (const Index equation : found.supports) names.push_back(problem.name(equation));
    std::string count = fmt::format(". There are {} independent null vectors", found.nullity);
    if (names.empty() || std::ssize(names) > Factoring::cheap_basis) return count;
    return fmt::format("{}, and holding these would leave none: {}", count, fmt::join(names, ", "));
  } catch (const SolveError&) {
    return {};
  } catch (const ResourceError&) {
    return {};
  }
}

}  // namespace gusset::detail
