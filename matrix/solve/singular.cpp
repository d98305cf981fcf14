#include "matrix/solve/singular.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "matrix/base/random.hpp"

namespace gusset::detail {
namespace {

using Column = std::span<const double>;

double largest_of(Column x) {
  return std::accumulate(x.begin(), x.end(), 0.0, [](double most, double a) { return larger(most, std::abs(a)); });
}

double total_of(Column x) {
  return std::accumulate(x.begin(), x.end(), 0.0, [](double sum, double a) { return sum + std::abs(a); });
}

double inner(Column x, Column y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); }

}  // namespace

SingularSystem::SingularSystem(const System& shifted, Workspace& workspace, double shift, double epsilon)
    : system_(shifted), workspace_(workspace), n_(shifted.matrix.entries.length()), shift_(shift), epsilon_(epsilon) {}

// ---- Between the host and the engine ----

Block SingularSystem::upload(int slot, const HostBlock& X) {
  const Block block = workspace_.block(system_.engine.vectors(), slot, n_, std::ssize(X) / n_);
  system_.engine.vectors().assign(block, X);
  return block;
}

SingularSystem::HostBlock SingularSystem::download(Block X) {
  const auto values = system_.engine.vectors().download(X);
  return {values.begin(), values.end()};
}

/// With a mean of zero and a variance of one.
SingularSystem::HostBlock SingularSystem::random(Index columns) const {
  HostBlock X(n_ * columns);
  for (Index at = 0; at < std::ssize(X); ++at) X[at] = std::sqrt(12.0) * (scrambled_fraction(at) - 0.5);
  return X;
}

SingularSystem::HostBlock SingularSystem::solved(const HostBlock& X, bool other_way) {
  const Block block = upload(Workspace::solution, X);
  system_.solve(block, other_way);
  return download(block);
}

SingularSystem::HostBlock SingularSystem::null_part(const HostBlock& X, bool other_way) {
  HostBlock Y = solved(X, other_way);
  for (double& y : Y) y *= shift_;
  return Y;
}

SingularSystem::Product SingularSystem::product(const HostBlock& X) {
  const Block block = upload(Workspace::solution, X);
  const Block value = workspace_.block(system_.engine.vectors(), Workspace::residual, n_, block.cols);
  const Block terms = workspace_.block(system_.engine.vectors(), Workspace::weight, n_, block.cols);
  system_.multiply(block, value, terms);
  return {download(value), download(terms)};
}

SingularSystem::HostBlock SingularSystem::residual(const HostBlock& B, const HostBlock& X) {
  HostBlock R = product(X).value;
  std::ranges::transform(B, R, R.begin(), std::minus<>());
  return R;
}

// ---- Solving ----

// For an unsymmetric matrix P is oblique, and its norm is large where the left and the right null vectors are nearly
// orthogonal. The residual that plain refinement leaves, P times rounding, may then pass the bound. A second try takes
// the left null vectors out of each residual, and so ends at the least one, for several times as many solves.
Outcome SingularSystem::solve(const Goal& goal, Index columns) {
  const HostBlock B = download(workspace_.block(system_.engine.vectors(), Workspace::right_side, n_, columns));
  const bool oblique = !system_.matrix.self_adjoint;
  for (bool least_squares = false;; least_squares = true) {
    HostBlock X(B.size());
    Outcome outcome = iterate(goal, B, X, least_squares);
    judge_balance(B, X, outcome);
    if (outcome.verdict == Outcome::Verdict::solved && oblique && shorten(X, false, 0.05))
      outcome = iterate(goal, B, X, least_squares);
    if (outcome.verdict != Outcome::Verdict::solved && oblique && !least_squares) continue;
    upload(Workspace::solution, X);
    return outcome;
  }
}

// Each step also adds the residual's rounding, over s, to the null part of x. So a column stops as soon as its steps
// stop shrinking.
Outcome SingularSystem::iterate(const Goal& goal, const HostBlock& B, HostBlock& X, bool least_squares) {
  const Index columns = std::ssize(B) / n_;
  Outcome outcome{.errors = HostBlock(columns, HUGE_VAL), .solution_norms = HostBlock(columns)};
  HostBlock last_step(columns, HUGE_VAL);
  std::vector<bool> active(columns, true);
  HostBlock R = residual(B, X);
  for (;; ++outcome.iterations) {
    // Not the whole load: the null vectors' own errors would take a part of it out.
    if (least_squares && largest_of(X) > 0) shorten(R, true, 1e-6);
    const HostBlock D = solved(R);
    for (Index at = 0; at < std::ssize(X); ++at) X[at] += active[at / n_] ? D[at] : 0;
    R = residual(B, X);
    for (Index j = 0; j < columns; ++j) {
      const double step = largest_of(column(D, j));
      const double left = largest_of(column(R, j));
      outcome.solution_norms[j] = largest_of(column(X, j));
      const double error = system_.error(left, outcome.solution_norms[j]);
      const bool gains = step < last_step[j] / 2 || (error > goal.bound && error < outcome.errors[j] / 2);
      active[j] = active[j] && gains && left > 0;
      last_step[j] = step;
      outcome.errors[j] = error;
    }
    if (outcome.iterations >= goal.max_iterations || std::ranges::none_of(active, std::identity())) break;
  }
  if (std::ranges::max(outcome.errors) > goal.bound) outcome.verdict = Outcome::Verdict::stalled;
  return outcome;
}

// What is left of the residual, v = P r, is the load's part in the null space, and w = P' v is the left null vector on
// which the load does the work w' b = v' v. Rounding the entries and the load explains a work of about
// epsilon |w|' (|A| |x| + |b|). An unbalanced load makes x huge, and would excuse itself, so that is taken at
// t = x - P x = inv(M) A x.
void SingularSystem::judge_balance(const HostBlock& B, const HostBlock& X, Outcome& outcome) {
  const HostBlock V = null_part(residual(B, X));
  const HostBlock W = system_.matrix.self_adjoint ? V : null_part(V, true);
  const HostBlock T = solved(product(X).value);
  const HostBlock terms = product(T).terms;
  for (Index j = 0; j < std::ssize(B) / n_; ++j) {
    const Column b = column(B, j), v = column(V, j), w = column(W, j), t = column(T, j), x = column(X, j);
    HostBlock sizes(n_), drift(n_);
    double explained = 0;
    for (Index i = 0; i < n_; ++i) {
      sizes[i] = terms[i + j * n_] + std::abs(b[i]);
      explained += std::abs(w[i]) * sizes[i];
      drift[i] = x[i] - t[i];
    }
    // An equation with no terms of its own gets a typical one's rounding; the largest may belong to a penalty.
    const double largest = largest_of(sizes);
    std::erase(sizes, 0.0);
    const auto median = sizes.begin() + std::ssize(sizes) / 2;
    if (std::isfinite(largest)) std::nth_element(sizes.begin(), median, sizes.end());
    explained += total_of(w) * std::max(sizes.empty() ? 0 : *median, std::sqrt(epsilon_) * 1e-4 * largest);

    const bool balanced = inner(v, v) <= 16 * epsilon_ * explained && total_of(v) <= 1e-3 * total_of(b) &&
                          largest_of(drift) <= largest_of(t);
    if (balanced) continue;
    outcome.verdict = Outcome::Verdict::unbalanced;
    outcome.unbalanced_column = j;
    outcome.imbalance_share = total_of(v) / total_of(b);
    outcome.imbalance.assign(v.begin(), v.end());
    return;
  }
}

// Where P is oblique, x may have a large part in the null space although P x = 0. The null vector P P' x leans towards
// that part, and a few of them, made orthogonal, take it out. False if it was below `least_share` of x. The `other_way`
// does the same for the null space of the transpose.
bool SingularSystem::shorten(HostBlock& X, bool other_way, double least_share) {
  constexpr std::size_t most_steps = 16;
  std::vector<HostBlock> earlier;
  while (earlier.size() < most_steps) {
    HostBlock U = null_part(null_part(null_part(X, !other_way), other_way), other_way);
    bool gained = false;
    for (Index j = 0; j < std::ssize(X) / n_; ++j) {
      const auto take_out = [&](HostBlock& from, Column along) {
        const double share = inner(along, column(from, j));
        for (Index i = 0; i < n_; ++i) from[i + j * n_] -= share * along[i];
      };
      const double whole = std::sqrt(inner(column(U, j), column(U, j)));
      for (const HostBlock& unit : earlier) take_out(U, column(unit, j));
      const double rest = std::sqrt(inner(column(U, j), column(U, j)));
      const double length = std::sqrt(inner(column(X, j), column(X, j)));
      // What is left after much cancellation is no longer a null vector.
      const bool useful =
          rest > 1e-3 * whole && std::abs(inner(column(U, j), column(X, j))) > least_share * rest * length;
      for (Index i = 0; i < n_; ++i) U[i + j * n_] = useful ? U[i + j * n_] / rest : 0;
      take_out(X, column(U, j));
      gained |= useful;
    }
    if (!gained) break;
    earlier.push_back(std::move(U));
  }
  return !earlier.empty();
}

// ---- Describing ----

bool SingularSystem::works(const Goal& goal) {
  const HostBlock start = random(1);
  const HostBlock y = null_part(null_part(start));
  const double kept = largest_of(null_part(y)) / largest_of(y);
  Goal patient = goal;
  patient.max_iterations = std::max(goal.max_iterations, 30);
  patient.bound = std::max(goal.bound, 30 * epsilon_);
  const HostBlock B = product(start).value;
  const auto solves = [&](bool least_squares) {
    HostBlock X(n_);
    Outcome outcome = iterate(patient, B, X, least_squares);
    judge_balance(B, X, outcome);
    return outcome.verdict == Outcome::Verdict::solved;
  };
  return kept >= 0.5 && kept <= 2 && (solves(false) || (!system_.matrix.self_adjoint && solves(true)));
}

// inv(M) (A + s I) x should be x.
double SingularSystem::distortion() {
  const HostBlock x = random(1);
  HostBlock image = product(x).value;
  for (Index i = 0; i < n_; ++i) image[i] += shift_ * x[i];
  HostBlock error = solved(image);
  std::ranges::transform(error, x, error.begin(), std::minus<>());
  return largest_of(error) / largest_of(x);
}

double SingularSystem::obliqueness() {
  const HostBlock right = null_part(null_part(random(1)));
  const HostBlock left = null_part(right, true);
  return std::sqrt(inner(left, left) / inner(right, right));
}

// The power method on P (I - P), whose eigenvalues s l / (l + s)^2 are small for l near zero and for l far from it.
bool SingularSystem::has_gap() {
  HostBlock x = random(1);
  double before = 0;
  for (int step = 0; step < 3; ++step) {
    before = largest_of(x);
    std::ranges::transform(x, null_part(x), x.begin(), std::minus<>());
    x = null_part(x);
  }
  return largest_of(x) <= before / 16;
}

// Two steps of Hager's estimator. inv(M) p has a null part of the order 1 / s, which each product with
// I - P = inv(M) A cuts by the factor epsilon / s, and leaves the rest.
double SingularSystem::condition() {
  HostBlock p = random(1);
  double size = 0;
  for (int step = 0; step < 2; ++step) {
    for (Index i = 0; i < n_; ++i) p[i] = (p[i] < 0 ? -1 : 1) * (1 - scrambled_fraction(i + n_) / 16);
    p = solved(p);
    for (double before = HUGE_VAL; (size = largest_of(p)) < before / 2; before = size) p = solved(product(p).value);
  }
  return std::max(1.0, system_.norm * size);
}

// P^3 times random columns spans the null space. With eight columns to spare, Gram-Schmidt with pivoting meets no norm
// much below one until it has used that up.
Basis SingularSystem::null_vectors(Index count, bool exactly) {
  const int parts = parts_of(system_.matrix.entries.scalar);
  const Index columns = std::min(count, n_) + 8;
  require_host_memory("the null space", 40 * Bytes(n_) * Bytes(columns));
  Basis Z{null_part(null_part(random(columns))), n_, parts};
  if (!system_.matrix.self_adjoint) Z.values = null_part(Z.values);  // an oblique P leaves more of the range
  // The last P is taken as I - inv(M) A, which also removes what the factors' own errors have left.
  std::ranges::transform(Z.values, solved(product(Z.values).value), Z.values.begin(), std::minus<>());
  orthonormalise(Z, count, exactly ? 0 : 0.1);
  return Z;
}

std::optional<Index> SingularSystem::nullity(Index most) {
  const Index rank = null_vectors(most + 1, false).count();
  return rank <= most ? std::optional(std::max<Index>(rank, 1)) : std::nullopt;
}

double SingularSystem::residual_of(const Basis& Z) {
  const HostBlock R = product(Z.values).value;
  double worst = 0;
  for (Index j = 0; j < Z.count(); ++j)
    worst = larger(worst, largest_of(column(R, j)) / largest_of(column(Z.values, j)));
  return worst;
}

Index SingularSystem::estimated_nullity() {
  constexpr Index samples = 32;
  const HostBlock Z = random(samples);
  return std::clamp<Index>(std::llround(inner(Z, null_part(Z)) / samples), 2, n_) /
         parts_of(system_.matrix.entries.scalar);
}

}  // namespace gusset::detail
