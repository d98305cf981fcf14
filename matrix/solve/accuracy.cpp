#include "matrix/solve/accuracy.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "matrix/solve/prepare.hpp"

namespace gusset::detail {
namespace {

/// Above this a double answer carries a warning, and comes from double factors only.
constexpr double worrying_condition = 1e10;

}  // namespace

Accuracy::Accuracy(const Settings& settings, const Entries& entries)
    : settings_(settings),
      float_entries_(is_single(entries.scalar)),
      single_(float_entries_ || settings.precision == Precision::single),
      epsilon_(single_ ? single_epsilon : double_epsilon),
      default_bound_(std::max(30.0, std::sqrt(double(entries.n))) * epsilon_) {}

Goal Accuracy::goal(Precision precision, bool single_factors, bool unsafe_pivots) const {
  Goal goal;
  // A float answer is rounded after its residual is taken, so leave room for that.
  goal.bound = float_entries_ ? std::max(bound() - single_epsilon, bound() / 2) : bound();
  goal.max_iterations = settings_.max_iterations;
  goal.low_precision = single_factors && precision == Precision::mixed;
  // Factors in the answer's own precision need refining only where they were unstable, which a penalty can hide
  // from the norm. Unsafe pivots nearly always lose a little, and one step wins it back.
  const double stable = 16 * (unsafe_pivots ? epsilon_ : default_bound_);
  goal.componentwise = goal.low_precision ? 4 * epsilon_ : std::max(settings_.tolerance.value_or(0), stable);
  goal.refine_probe = unsafe_pivots;
  goal.condition_limit = std::min(condition_limit(), goal.low_precision ? worrying_condition : HUGE_VAL);
  goal.probe_bound = default_bound_;
  goal.epsilon = epsilon_;
  return goal;
}

void Accuracy::assess(Report& report, double magnified) const {
  report.tolerance = bound();
  // The error is at most condition * backward error. The residual's own rounding adds epsilon to the second, and
  // the factor of four allows for an estimate that falls short.
  const double error = 4 * report.condition * magnified * (report.backward_error + epsilon_);
  report.digits = static_cast<int>(std::max(0.0, std::floor(-std::log10(error))));
  if (worrying(report.condition * magnified))
    report.warnings.push_back(fmt::format("the matrix is ill-conditioned (about {:.1e}): only {} digits are certain",
                                          report.condition * magnified, report.digits));
}

bool Accuracy::worrying(double condition) const { return condition > (single_ ? 1e4 : worrying_condition); }

SolveError Accuracy::singular(const Problem& problem, Index equation, bool multiplier,
                              std::optional<double> condition) const {
  const std::string evidence = condition ? fmt::format("its condition is about {:.1e}, and max_condition is {:.3g}",
                                                       *condition, condition_limit())
                                         : "a pivot vanishes, so its condition is past any max_condition";
  const char* verdict = single_ ? "singular, or too ill-conditioned for single precision" : "singular";
  const char* advice = float_entries_ ? "a double matrix with precision = \"mixed\" can tell which"
                       : single_      ? "precision = \"mixed\" can tell which"
                       : multiplier   ? "it has no diagonal entry, so the likely cause is redundant constraints"
                                    : "the likely causes are a mechanism, with a missing support or connection there, "
                                      "or stiffnesses too far apart";
  return SolveError(fmt::format("the matrix is {} ({}), and {} moves most freely: {}", verdict, evidence,
                                problem.name(equation), advice),
                    equation, condition);
}

SolveError Accuracy::unbalanced(const Problem& problem, Index equation, bool multiplier, Index column, double share,
                                std::optional<double> condition) const {
  return SolveError(fmt::format("{}; right-hand side {} (counted from 0) is not balanced, by {:.1e} of its size: {}",
                                singular(problem, equation, multiplier, condition).what(), column, share,
                                multiplier ? "those constraints contradict each other" : "it does work on that motion"),
                    equation, condition);
}

SolveError Accuracy::not_converged(double error, int iterations) const {
  return SolveError(fmt::format(
      "the solve did not converge: after {} refinement steps (max_iterations is {}) the backward error is {:.1e}, and "
      "the tolerance is {:.1e}",
      iterations, settings_.max_iterations, error, bound()));
}

SolveError Accuracy::not_representable(Index column, bool overflow) const {
  return SolveError(fmt::format("the solution for right-hand side {} (counted from 0) is too {} to be held in a {}{}",
                                column, overflow ? "large" : "small", float_entries_ ? "float" : "double",
                                overflow ? "" : ", or the tolerance is below that type's rounding"));
}

}  // namespace gusset::detail
