// Modes under Lagrange multipliers, and under supports applied by zeroed rows.
#include "tests/solver/eigen/models.hpp"

namespace gusset::test {
namespace {

/// Each constraint gets a multiplier after the last equation, and is a list of equations with their coefficients.
using Constraint = std::vector<std::pair<Index, double>>;
Problem with_multipliers(const Problem& A, const std::vector<Constraint>& constraints) {
  std::vector<Entry> list = A.entries;
  Index n = A.n;
  for (const Constraint& constraint : constraints) {
    for (const auto& [j, value] : constraint) list.insert(list.end(), {{n, j, value}, {j, n, value}});
    ++n;
  }
  return {Kind::indefinite, n, list};
}

Problem padded(const Problem& A, Index n) { return {A.kind, n, A.entries}; }

/// The rows of the first `count` equations hold only this diagonal entry, and their columns stay.
Problem with_zeroed_rows(const Problem& A, Index count, double entry) {
  std::vector<Entry> list = A.entries;
  std::erase_if(list, [&](const Entry& one) { return one.row < count; });
  for (Index i = 0; i < count; ++i) list.push_back({i, i, entry});
  return {Kind::general, A.n, list};
}

}  // namespace

BACKEND_TEST("multipliers and zeroed rows hold a chain under every setting") {
  const Index n = 101;
  const Problem tied = with_multipliers(chains(n, 1, false), {{{0, 1}}, {{n - 1, 4}}});
  const auto require_held = [&](const auto& config, const auto& modes, Index springs) {
    REQUIRE(modes.values.size() == 4);
    for (Index k = 0; k < 4; ++k) {
      REQUIRE(std::abs(modes.values[k] - chain_value(k + 1, springs)) <= modes.eigenvalue_errors[k]);
      REQUIRE(std::abs(modes.shapes()(0, k)) < 100 * config.epsilon());
    }
    REQUIRE(modes.report.digits >= (config.is_accurate() ? 8 : 2));
  };
  for_each(
      {.backend = backend, .kind = Kind::indefinite, .only = &Choice::has_ldlt, .share = 0.5},
      [&](const auto& config) { require_held(config, lowest(config, tied, padded(identity(n), tied.n), 4), n - 1); });
  const Problem K = with_zeroed_rows(chains(n, 1, true), 1, 1), M = with_zeroed_rows(identity(n), 1, 0);
  for_each({.backend = backend, .kind = Kind::general, .only = &Choice::has_ldlt, .share = 0.5},
           [&](const auto& config) { require_held(config, lowest(config, K, M, 4), n); });
}

BACKEND_TEST("a shape carries its multipliers, which do not decide its size") {
  const Index n = 60;
  const Problem K = with_multipliers(chains(n, 1, true), {{{0, 1e-6}}});
  const auto G = plain(backend).assemble(padded(diagonal(n, [](Index) { return -1; }), K.n));
  const auto modes = buckling_modes(*plain(backend).assemble(K), *G, 1);
  CHECK(modes.values.at(0) == doctest::Approx(chain_value(1, n)).epsilon(1e-12));
  CHECK(modes.shapes()(n / 2, 0) == doctest::Approx(1));
  CHECK(modes.shapes()(n, 0) == doctest::Approx(1e6 * std::sin(pi / n)));  // the force of the first spring
}

BACKEND_TEST("one multiplier on the mean of a free chain takes away just its rigid-body mode") {
  const Index n = 2000;
  Constraint mean;
  for (Index i = 0; i < n; ++i) mean.emplace_back(i, 1.0 / n);
  const auto modes =
      lowest(plain(backend), with_multipliers(chains(n, 1, false), {mean}), padded(identity(n), n + 1), 3);
  for (Index k = 0; k < 3; ++k)
    CHECK(std::abs(modes.values.at(k) - chain_value(k + 1, n)) <= modes.eigenvalue_errors[k]);
  CHECK(modes.report.warnings.empty());
}

BACKEND_TEST("the errors hold for a fine cantilever whose root is held by a multiplier") {
  for (const Index elements : {100, 1000}) {
    const Beam beam(elements, 1e6);
    const Problem K = with_multipliers({Kind::definite, beam.n, beam.stiffness}, {{{beam.n - 1, 1}}});
    const auto modes = lowest(plain(backend), K, {Kind::definite, K.n, beam.mass}, 4);
    for (Index k = 0; k < 4; ++k)
      CHECK(std::abs(modes.values.at(k) - Beam::exact(k)) <= modes.eigenvalue_errors[k] + 1e-6 * Beam::exact(k));
    CHECK(modes.report.digits >= 1);
  }
}

BACKEND_TEST("a mass that only constraints tie to a spring has its mode, through nodes without mass or stiffness") {
  for (const double spring : {1e-12, 1.0, 1e12}) {
    CAPTURE(spring);
    // Equation 0 has the spring and 3 the mass, which moves twice as far. Equation 4 is a soft oscillator.
    const Problem springs(Kind::definite, 5, {{0, 0, spring}, {4, 4, 1e-9 * spring}});
    const Problem K = with_multipliers(springs, {{{2, 1}, {3, -1}}, {{0, 2}, {1, -1}}, {{1, 1}, {2, -1}}});
    const auto modes = lowest(plain(backend), K, {Kind::definite, K.n, {{3, 3, 1}, {4, 4, 1}}}, 3);
    REQUIRE(modes.values.size() == 2);
    CHECK(std::abs(4 * modes.values[1] / spring - 1) < 1e-12);
    CHECK(warns(modes, "only 2 modes"));
  }
}

BACKEND_TEST("constraints may leave no mode, or only rigid ones, and redundant ones are named") {
  const auto modes = [&](const Problem& A, const std::vector<Constraint>& constraints) {
    const Problem K = with_multipliers(A, constraints);
    return lowest(plain(backend), K, padded(identity(A.n), K.n), 2);
  };
  CHECK(warns(modes(chains(2, 1, true), {{{0, 1}, {1, 0.3}}, {{0, 0.7}, {1, -1}}}), "only 0 modes"));
  CHECK(modes({Kind::definite, 3, {}}, {{{0, 1}, {1, 0.3}, {2, 0.7}}}).values == Values{0, 0});
  const auto error = require_error<SolveError>(
      [&] {
        return modes(chains(5, 1, true), {{{1, 1}}, {{1, 2}}});
      },
      {"redundant"});
  CHECK(error.equation() >= 5);

  // The only mass is held, and the rest has none.
  const Problem K = with_multipliers(chains(50, 1, true), {{{7, 0.3}, {8, 0.7}}, {{8, 0.1}}});
  CHECK(lowest(plain(backend), K, {Kind::definite, K.n, {{7, 7, 1}}}, 2).values.empty());
}

BACKEND_TEST("the mass of a zeroed row is left out with a warning, in the midst of other supports too") {
  const Problem K = with_zeroed_rows(chains(53, 1, true), 3, 1);
  const auto exact = lowest(plain(backend), K, with_zeroed_rows(identity(K.n), 3, 0), 50);
  CHECK(exact.report.warnings.empty());
  const auto modes = lowest(plain(backend), K, identity(K.n), 53);
  REQUIRE(modes.values.size() == 50);
  for (Index k = 0; k < 50; ++k) {
    CHECK(modes.values[k] == doctest::Approx(chain_value(k + 1, 51)).epsilon(1e-12));
    CHECK(modes.values[k] == doctest::Approx(exact.values.at(k)).epsilon(1e-12));
  }
  CHECK(warns(modes, "3 zeroed rows"));

  // Neither rounding nor a lone triangle makes a support.
  const Problem rounded(Kind::general, Dense::by_rows({{1, 0, 0}, {1e-17, 3, -1}, {0, -1, 3}}));
  require_modes(lowest(plain(backend), rounded, identity(3), 3), rounded, identity(3), {1, 2, 4}, 1e-12);
  const Problem lower(Kind::general, Dense::by_rows({{1, 0}, {-1, 2}}));
  require_error<InputError>([&] { return lowest(plain(backend), lower, identity(2), 1); }, {"symmetric"});
}

}  // namespace gusset::test
