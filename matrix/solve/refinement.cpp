#include "matrix/solve/refinement.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/cpu/passes.hpp"

namespace gusset::detail {
namespace {

using Coefficients = std::vector<double>;

/// Below this condition, float factors contract the error tenfold a step at the very least, and their estimate of
/// the condition can be believed. Above it they may be the factors of a singular matrix.
constexpr double trusted_condition = 0.1 / single_epsilon;

/// That assumes factors right to about a rounding. The probe's residual measures what they are really worth: for a
/// singular matrix it cannot fall far below the probe's own size, which is one.
constexpr double trusted_probe_residual = 0.25;

/// One column's history.
class Progress {
 public:
  bool active = true;

  /// Whether the last step cut the unsettled residuals less than 256-fold. Call it before idle_steps.
  bool slow(const ResidualSize& size) const { return size.unsettled > unsettled_ / 256; }

  /// Whether the last step gained less than trusted factors must. Call it before idle_steps.
  bool crawls(double error) const { return error > error_ / 4; }

  /// Counts the steps since any of the three measures last halved. The componentwise error alone would not do: an
  /// equation whose exact terms are all zero keeps it at one for ever.
  int idle_steps(double error, const ResidualSize& size, bool passed) {
    const bool gained = halved(componentwise_, size.componentwise) | halved(unsettled_, size.unsettled) |
                        (halved(error_, error) && !passed);
    return idle_ = gained ? 0 : idle_ + 1;
  }

 private:
  static int halved(double& best, double now) {
    if (!(now < best / 2)) return 0;
    best = now;
    return 1;
  }

  double error_ = HUGE_VAL;
  double componentwise_ = HUGE_VAL;
  double unsettled_ = HUGE_VAL;
  int idle_ = 0;
};

class Refiner {
 public:
  Refiner(const System& system, const Goal& goal, Workspace& workspace, Index columns, Index product_width)
      : system_(system),
        vectors_(system.engine.vectors()),
        goal_(goal),
        workspace_(workspace),
        columns_(columns),
        product_width_(product_width),
        probe_(goal.condition == 0 ? columns - 1 : -1),
        probe_is_late_(probe_ > 0 && system.positive_definite && goal.low_precision && goal.max_iterations > 0),
        progress_(columns),
        ones_(columns, 1.0),
        zeros_(columns, 0.0) {
    outcome_.condition = goal.condition;
    outcome_.errors.resize(columns);
    outcome_.solution_norms.resize(columns);
  }

  Outcome run() {
    first_solve();
    for (;; ++outcome_.iterations) {
      checkpoint();
      const Block X = block(Workspace::solution);
      const Block R = block(Workspace::residual);
      const Block W = block(Workspace::weight);
      system_.multiply(X, R, W, product_width_);
      sizes_ = vectors_.residual(R, W, block(Workspace::right_side), X, goal_.componentwise);
      if (!judge()) return std::move(outcome_);
      drop_finished_columns();
      krylov_ ? krylov_step() : plain_step();
    }
  }

 private:
  Block block(int slot) { return workspace_.block(vectors_, slot, system_.matrix.entries.length(), columns_); }

  // The probe's start v goes through the factors first. If they are their own transpose, it can go beside the loads.
  void first_solve() {
    const Block B = block(Workspace::right_side);
    if (probe_ < 0) return solve_into(block(Workspace::solution), B);
    const Block P = B.columns(probe_, 1);
    Probe& probe = workspace_.probe;
    if (probe_is_late_) {
      const Block X = block(Workspace::solution), solved_start = X.columns(probe_, 1);
      Probe::start(vectors_, system_.threads, P);
      solve_into(X, B);
      probe.aim(vectors_, system_.threads, solved_start);
      probe.write(vectors_, system_.threads, P);
      const double zero[] = {0};
      vectors_.axpby(solved_start, zero, solved_start, zero);
    } else if (system_.positive_definite || system_.matrix.self_adjoint) {
      // New values seldom change the softest mode, so the last probe goes along too, and v shows whether it will do.
      // If there is none its column is zero: the count of columns decides the rounding, which must not depend on that.
      const Block X = workspace_.block(vectors_, Workspace::solution, B.rows, columns_ + 1);
      probe.write(vectors_, system_.threads, P);
      Probe::start(vectors_, system_.threads, X.columns(columns_, 1));
      solve_into(X, B);
      if (probe.aim(vectors_, system_.threads, X.columns(columns_, 1))) return;
      probe.write(vectors_, system_.threads, P);
      solve_into(X.columns(probe_, 1), P);
    } else {
      make_probe(system_, probe, P);
      solve_into(block(Workspace::solution), B);
    }
  }

  /// Copies B to the first columns of X, and solves all of X.
  void solve_into(Block X, Block B) {
    vectors_.axpby(X.columns(0, B.cols), std::span(ones_).first(B.cols), B, std::span(zeros_).first(B.cols));
    system_.solve(X);
  }

  /// Records the errors and retires the columns that are done. True if another step is called for.
  bool judge() {
    for (Index j = 0; j < columns_; ++j) {
      const ResidualSize& size = sizes_[j];
      outcome_.solution_norms[j] = size.solution;
      outcome_.errors[j] = system_.error(size.residual, size.solution);
    }
    const bool probe_waits = probe_is_late_ && outcome_.iterations == 0;
    if (probe_ >= 0 && !probe_waits) {
      outcome_.condition = larger(1, system_.norm * sizes_[probe_].solution);
      outcome_.probe_error = outcome_.errors[probe_];
      if (outcome_.iterations == 0) outcome_.first_probe_error = outcome_.probe_error;
      if (outcome_.condition > goal_.condition_limit) return stop(Outcome::Verdict::ill_conditioned);
      doubtful_ |= goal_.low_precision && sizes_[probe_].residual > trusted_probe_residual;
    }
    doubtful_ |= goal_.low_precision && outcome_.condition * system_.factors.roughness() > trusted_condition;

    bool any_active = false;
    for (Index j = 0; j < columns_; ++j) {
      if (progress_[j].active && !(j == probe_ ? probe_waits || judge_probe() : judge_column(j)))
        return stop(Outcome::Verdict::stalled);
      any_active |= progress_[j].active;
    }
    return any_active;
  }

  /// Only those at the end, which needs no copy. That is where the probe is.
  void drop_finished_columns() {
    while (!progress_[columns_ - 1].active) --columns_;
    ones_.resize(columns_);
    zeros_.resize(columns_);
    if (probe_ >= columns_) probe_ = -1;
  }

  bool stop(Outcome::Verdict verdict) {
    outcome_.verdict = verdict;
    return false;
  }

  /// Krylov residuals are not monotone, so they get a few steps' grace.
  int patience() const { return doubtful_ ? 3 : 1; }
  bool out_of_steps() const { return outcome_.iterations >= goal_.max_iterations; }

  /// False if the column has failed.
  bool judge_column(Index j) {
    const ResidualSize& size = sizes_[j];
    const bool passed = outcome_.errors[j] <= goal_.bound;
    // Residuals this far below the largest terms are beyond the reach of any penalty that doubles can hold.
    const bool settled = size.unsettled <= 1e-32 * system_.norm * size.solution &&
                         (outcome_.iterations > 0 || outcome_.errors[j] <= goal_.unrefined);
    const bool at_rounding = size.componentwise <= 8 * goal_.componentwise;
    doubtful_ |= goal_.low_precision && !passed && progress_[j].crawls(outcome_.errors[j]);
    krylov_ |= doubtful_ && !at_rounding && progress_[j].slow(size);
    const int idle = progress_[j].idle_steps(outcome_.errors[j], size, passed);
    if (passed && idle > 0) restart_krylov(j);
    const bool stuck = idle >= (passed && at_rounding ? 1 : patience());
    if (!(passed && settled) && !stuck && !out_of_steps()) return true;
    progress_[j].active = false;
    // Trusted factors that stop gaining have reached the floor that rounding sets. Doubtful ones may just have stalled.
    const bool as_good_as_it_gets = settled || at_rounding || !goal_.low_precision || (stuck && !doubtful_);
    return passed && as_good_as_it_gets;
  }

  /// A singular matrix cannot meet a probe that has a part along its left null vector, so a small residual proves
  /// the estimate, whatever the factors are worth.
  bool judge_probe() {
    const ResidualSize& size = sizes_[probe_];
    const bool proved = outcome_.probe_error <= goal_.probe_bound || (doubtful_ && size.residual <= 1e-6);
    progress_[probe_].active = !proved && (doubtful_ || goal_.refine_probe);
    if (!progress_[probe_].active) {
      // Factors that are some roundings off give a singular matrix an estimate just under the limit. They cannot meet
      // the probe, and each further step adds that estimate again.
      progress_[probe_].active =
          size.residual > trusted_probe_residual && outcome_.probe_error > 2 * goal_.epsilon && !out_of_steps();
      return true;
    }
    const ResidualSize normwise{.unsettled = size.residual};
    krylov_ |= doubtful_ && progress_[probe_].slow(normwise);
    return progress_[probe_].idle_steps(outcome_.probe_error, normwise, false) < patience() && !out_of_steps();
  }

  /// Once the largest unknowns move by less than their rounding, the residual is no longer orthogonal to the earlier
  /// directions, and steps that avoid those directions cannot remove it. An infinite curvature takes each out of play.
  void restart_krylov(Index j) {
    for (Coefficients& curvature : curvatures_)
      if (!curvature.empty()) curvature[j] = HUGE_VAL;
  }

  /// Powers of two that bring each active residual near one, within the range of float factors; zero for the rest.
  Coefficients normalisers() const {
    Coefficients result(columns_, 0.0);
    for (Index j = 0; j < columns_; ++j)
      if (progress_[j].active && sizes_[j].residual > 0)
        result[j] = std::ldexp(1.0, -std::clamp(std::ilogb(sizes_[j].residual), -1000, 1000));
    return result;
  }

  /// x += inv(M) r, where M is the product of the factors.
  void plain_step() {
    const Block R = block(Workspace::residual);
    Coefficients scale = normalisers();
    vectors_.axpby(R, zeros_, R, scale);
    system_.solve(R);
    for (double& factor : scale) factor = factor == 0 ? 0 : 1 / factor;
    vectors_.axpby(block(Workspace::solution), scale, R, ones_);
  }

  // Takes p = inv(M) r and q = A p, makes q orthogonal to the earlier test vectors t, and moves along p until the
  // residual is orthogonal to the new one. With t = p this is flexible conjugate gradients, and one earlier
  // direction suffices. With t = q it is GCR, which yields the iterates of flexible GMRES. Unlike GMRES, both have
  // the solution at every step, which the componentwise test needs.
  void krylov_step() {
    const Block X = block(Workspace::solution);
    const Block R = block(Workspace::residual);
    const Block W = block(Workspace::weight);
    Coefficients floor(columns_);
    for (Index j = 0; j < columns_; ++j) floor[j] = sizes_[j].unsettled > 0 ? 16 * sizes_[j].unsettled : HUGE_VAL;
    vectors_.drop_rounding(R, W, goal_.componentwise, floor);

    const int ring = (Workspace::blocks_needed(true, system_.positive_definite) - Workspace::first_direction) / 2;
    const auto direction = [&](int step) { return block(Workspace::first_direction + 2 * (step % ring)); };
    const auto image = [&](int step) { return block(Workspace::first_direction + 2 * (step % ring) + 1); };
    const auto test = [&](int step) { return system_.positive_definite ? direction(step) : image(step); };
    const auto quotient = [&](Coefficients top, int step, double sign) {
      for (Index j = 0; j < columns_; ++j) {
        top[j] *= sign / curvatures_[step % ring][j];
        if (!std::isfinite(top[j]) || !progress_[j].active) top[j] = 0;
      }
      return top;
    };

    const int step = krylov_steps_++;
    const Block P = direction(step);
    const Block Q = image(step);
    vectors_.axpby(P, normalisers(), R, zeros_);
    system_.solve(P);
    system_.multiply(P, Q, W, product_width_);
    for (int earlier = std::max(0, step - ring + 1); earlier < step; ++earlier) {
      const Coefficients beta = quotient(vectors_.dot(test(earlier), Q), earlier, -1);
      vectors_.axpby(P, beta, direction(earlier), ones_);
      vectors_.axpby(Q, beta, image(earlier), ones_);
    }
    curvatures_.resize(ring);
    curvatures_[step % ring] = vectors_.dot(test(step), Q);
    vectors_.axpby(X, quotient(vectors_.dot(test(step), R), step, 1), P, ones_);
  }

  const System& system_;
  VectorOps& vectors_;
  const Goal& goal_;
  Workspace& workspace_;
  Index columns_;
  Index product_width_;
  Index probe_;  ///< its column, or -1

  /// Float Cholesky factors are their own transpose, and need a refinement step anyway. The probe is then made beside
  /// the first solve and solved beside that step, and costs no pass over the factors of its own.
  bool probe_is_late_;

  Outcome outcome_;
  std::vector<Progress> progress_;
  std::vector<ResidualSize> sizes_;
  Coefficients ones_;
  Coefficients zeros_;

  bool doubtful_ = false;  ///< float factors that may be too rough for this matrix
  bool krylov_ = false;    ///< doubtful, and plain steps, which cost one product fewer, have proved slow
  int krylov_steps_ = 0;
  std::vector<Coefficients> curvatures_;  ///< t' q, by place in the ring
};

}  // namespace

Block Workspace::block(VectorOps& vectors, int slot, Index n, Index columns) {
  held_.resize(most_blocks);
  Held& held = held_[slot];
  if (held.count < n * columns) {
    held = {};
    held = {vectors.allocate(n * columns), n * columns};
  }
  return {held.data.get(), n, columns};
}

void System::multiply(Block X, Block Y, Block W, Index width) const {
  for (Index left = 0; left < X.cols; left += width) {
    const Index count = std::min(width, X.cols - left);
    engine.reduce_rows(matrix, Reduction::product, transposed, X.columns(left, count), Y.columns(left, count),
                       W.columns(left, count));
  }
}

void make_probe(const System& system, Probe& probe, Block column) {
  VectorOps& vectors = system.engine.vectors();
  Probe::start(vectors, system.threads, column);
  system.solve(column, true);
  probe.aim(vectors, system.threads, column);
  probe.write(vectors, system.threads, column);
}

Outcome refine(const System& system, const Goal& goal, Workspace& workspace, Index columns) {
  Outcome outcome = Refiner(system, goal, workspace, columns, columns).run();
  // A blocked product's plain sums can be n epsilon off. A stall within that may be theirs, so ask compensated ones.
  const Entries& entries = system.matrix.entries;
  if (outcome.verdict == Outcome::Verdict::stalled && columns >= columns_for_blas && !entries.structure &&
      std::ranges::max(std::span(outcome.errors).first(columns - Index{goal.condition == 0})) <=
          double(entries.length()) * double_epsilon)
    return Refiner(system, goal, workspace, columns, columns_for_blas - 1).run();
  return outcome;
}

}  // namespace gusset::detail
