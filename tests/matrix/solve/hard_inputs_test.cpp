// Sound problems that other solvers get wrong.
#include <array>
#include <cmath>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// Hermite beam elements, clamped at the first node. Each later node has a deflection, then a rotation.
Problem cantilever(Index elements, double length, double EI) {
  const double h = length / static_cast<double>(elements);
  const Dense k = EI / (h * h * h) *
                  Dense::by_rows({{12, 6 * h, -12, 6 * h},
                                  {6 * h, 4 * h * h, -6 * h, 2 * h * h},
                                  {-12, -6 * h, 12, -6 * h},
                                  {6 * h, 2 * h * h, -6 * h, 4 * h * h}});
  std::vector<Entry> list;
  for (Index first = -2; first < 2 * elements - 2; first += 2) {
    for (Index i = 0; i < 4; ++i) {
      for (Index j = 0; j < 4; ++j) {
        if (first + std::min(i, j) >= 0) list.push_back({first + i, first + j, k(i, j)});
      }
    }
  }
  return {Kind::definite, 2 * elements, list};
}

Dense hilbert(Index n) {
  Dense H(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) H(i, j) = 1 / static_cast<double>(i + j + 1);
  }
  return H;
}

}  // namespace

BACKEND_TEST("a slender cantilever deflects by P L^3 / 3 E I in mixed precision") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .only = &Choice::is_mixed, .cases = 3},
                    [](const auto& config) {
                      const Index elements = std::array{100, 300, 1000}[config.index];
                      const double tolerance = std::array{1e-7, 1e-5, 1e-3}[config.index];
                      const double length = 3;
                      const double EI = 200e9 * std::pow(0.005, 4) / 12;
                      const double force = 1.23;
                      const Problem A = cantilever(elements, length, EI);
                      const Index tip = A.n - 2;
                      Dense b(A.n, 1);
                      b(tip) = force;
                      const auto K = config.assemble(A);
                      const double deflection = solve(*K, b)(tip);
                      REQUIRE(std::abs(deflection / (force * std::pow(length, 3) / (3 * EI)) - 1) < tolerance);
                      require_path(config, A.kind, K->report());
                      if (config.index == 2) REQUIRE(K->report().condition > 1e12);
                    });
}

BACKEND_TEST("a tiny load on the identity is not lost") {
  const Problem A(Kind::definite, Dense::identity(3));
  const Dense b = Dense::column({1e-15, 1e-15, 1e-15});
  for_each({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    const auto K = config.assemble(A);
    REQUIRE(relative_error(solve(*K, b), b) <= 4 * config.epsilon());
    require_path(config, A.kind, K->report());
  });
}

BACKEND_TEST("load cases 1e20 apart are both accurate, and a zero one gives zero") {
  for_each({.backend = backend, .cuda_share = 0.5}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 50, 4);
    Dense B = loads(50, 3);
    for (Index i = 0; i < 50; ++i) {
      B(i, 0) *= 1e-10;
      B(i, 1) = 0;
      B(i, 2) *= 1e10;
    }
    const auto K = config.assemble(A);
    REQUIRE(relative_error(solve(*K, B), Elimination(A.dense(), B).solution) < 30 * config.epsilon());
    require_path(config, A.kind, K->report());
  });
}

BACKEND_TEST("entries outside the range of float are scaled into it") {
  const auto only = [](const Choice& choice) { return !choice.is_float; };
  for_each({.backend = backend, .kind = Kind::definite, .only = only, .cases = 2}, [](const auto& config) {
    const double scale = config.index == 0 ? 1e39 : 1e-300;
    const Problem A(Kind::definite, scale * Dense::by_rows({{2, 1}, {1, 2}}));
    const Dense x = require_solves(config, *config.assemble(A), A, scale * Dense::column({4, 5}));
    REQUIRE(relative_error(x, Dense::column({1, 2})) < 30 * config.epsilon());
  });
}

BACKEND_TEST("matrices that are singular in float are solved, with a fallback") {
  const std::array problems{Problem(Kind::definite, Dense::by_rows({{1, 1}, {1, 1 + 1e-9}})),
                            Problem(Kind::definite, hilbert(10))};
  for_each_accurate(
      {.backend = backend, .kind = Kind::definite, .only = &Choice::is_mixed, .cases = 2}, [&](const auto& config) {
        const Problem& A = problems[config.index];
        const auto K = config.assemble(A);
        const Dense b = loads(A.n);
        const Dense x = require_solves(config, *K, A, b);
        REQUIRE(K->report().precision == Precision::double_);
        REQUIRE(K->report().fallback.has_value());
        // Their conditions are 4e9 and 1.6e13, so one rounding of the entries may cost 4e-7 and 2e-3.
        REQUIRE(relative_error(x, Elimination(A.dense(), b).solution) < (config.index == 0 ? 1e-6 : 4e-3));
      });
}

BACKEND_TEST("a penalty of 1e20 hides no other equation") {
  const Problem A(Kind::definite, Dense::by_rows({{1e20, -1, 0}, {-1, 2, -1}, {0, -1, 1}}));
  const Dense expected = Dense::column({2e-20, 2, 3});
  for_each({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    const auto K = config.assemble(A);
    const Dense x = solve(*K, Dense::column({0, 1, 1}));
    for (Index i = 0; i < 3; ++i) REQUIRE(std::abs(x(i) / expected(i) - 1) < (config.is_accurate() ? 1e-14 : 1e-5));
    require_path(config, A.kind, K->report());
    REQUIRE(K->report().warnings.empty());
  });
}

BACKEND_TEST("mixed equals double on a brick beam whose end is moved by a penalty") {
  const Block block{2, 2, 8};
  Problem A = block.clamped();
  Dense b(A.n, 1);
  for (const Index equation : block.layer(block.nz, 0)) {
    for (auto& [i, j, value] : A.entries) {
      if (i == equation && j == equation) b(i) = 0.01 * (value *= 1e20);
    }
  }
  const Dense exact = Elimination(A.dense(), b).solution;
  for_each_accurate({.backend = backend, .kind = A.kind, .only = &Choice::is_mixed}, [&](auto config) {
    const auto K = config.assemble(A);
    const Dense mixed = solve(*K, b);
    require_path(config, A.kind, K->report());
    REQUIRE(K->report().precision == Precision::mixed);
    config.settings.precision = Precision::double_;
    REQUIRE(relative_error(mixed, solve(*config.assemble(A), b)) < 1e-12);
    REQUIRE(relative_error(mixed, exact) < 1e-12);
  });
}

BACKEND_TEST("Lagrange multipliers are solved for, and counted in the inertia") {
  // Each constraint ties two equations of a definite matrix. The multipliers come last, first, or anywhere.
  constexpr Index n = 200;
  constexpr Index constraints = 40;
  std::vector<Entry> list = dominant_band(Kind::definite, n, 3).entries;
  for (Index k = 0; k < constraints; ++k) {
    list.insert(list.end(), {{n + k, 5 * k, 1}, {5 * k, n + k, 1}, {n + k, 5 * k + 3, -1}, {5 * k + 3, n + k, -1}});
  }
  const Problem last(Kind::indefinite, n + constraints, list);
  std::vector<Index> reversed;
  for (Index i = last.n - 1; i >= 0; --i) reversed.push_back(i);
  const std::array problems{last, last.renumbered(reversed), last.renumbered(Random(5).permutation(last.n))};

  for_each({.backend = backend, .kind = Kind::indefinite, .cases = 3, .cuda_share = 0.3}, [&](const auto& config) {
    const Problem& A = problems[config.index];
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(A.n, 2));
    if (config.settings.symmetry != Symmetry::general && config.has_inertia())
      REQUIRE(K->inertia() == Inertia{n, constraints});
  });
}

}  // namespace gusset::test
