// What each precision promises, and when it gives way.
#include <array>
#include <cmath>

#include "tests/support/checks.hpp"

namespace gusset::test {

BACKEND_TEST("answers are right to the digits that the report claims, and it claims a fair number") {
  for_each({.backend = backend, .cases = 4, .cuda_share = 0.2}, []<class T>(const Config<T>& config) {
    const double condition = std::pow(config.is_accurate() ? 1e3 : 10, config.index + 1);
    const Dense dense = Array<T>(conditioned(config.kind, 30, condition)).dense();
    const Problem A(config.kind, dense);
    const Dense B = loads(30, 4);
    const auto K = config.assemble(A);
    const Dense X = require_solves(config, *K, A, B);
    const Report report = K->report();
    REQUIRE(relative_error(X, Elimination(dense, B).solution) <= std::pow(10.0, -report.digits));
    REQUIRE(report.digits >= -std::log10(report.condition * report.tolerance) - 2);
    if (config.is_accurate()) REQUIRE(report.warnings.empty() == (config.index < 3 && report.condition <= 1e10));
  });
}

BACKEND_TEST("single and float refuse a condition above 1e6") {
  const auto only = std::not_fn(&Choice::is_accurate);
  for_each({.backend = backend, .only = only, .cuda_share = 0.5}, [](const auto& config) {
    const auto K = config.assemble(Problem(config.kind, conditioned(config.kind, 30, 2e6)));
    const auto error = require_error<SolveError>([&] { solve(*K, loads(30)); });
    if (!config.is_float) REQUIRE(std::string_view(error.what()).find("mixed") != std::string_view::npos);
  });
}

BACKEND_TEST("mixed reaches a componentwise backward error of about epsilon") {
  for_each_accurate({.backend = backend, .only = &Choice::is_mixed}, [](const auto& config) {
    const Problem A(config.kind, conditioned(config.kind, 30, 1e4));
    const auto K = config.assemble(A);
    const Dense b = loads(30);
    const Dense x = require_solves(config, *K, A, b);
    REQUIRE(K->report().precision == Precision::mixed);
    std::vector<long double> r(b.values.begin(), b.values.end());
    std::vector<long double> size(A.n);
    for (const auto& [i, j, value] : A.entries) {
      r[i] -= static_cast<long double>(value) * x(j);
      size[i] += std::abs(value * x(j));
    }
    for (Index i = 0; i < A.n; ++i) REQUIRE(std::abs(r[i]) / (size[i] + std::abs(b(i))) < 8 * config.epsilon());
  });
}

BACKEND_TEST("float factors of a wide band are not stiffened by the rounding of its tiny fill") {
  if (quick()) return;
  const Block block{19, 19, 5};
  const Problem A = block.clamped();
  const auto only = [](const Choice& choice) {
    return choice.settings.precision == Precision::single && choice.is_band() && !choice.is_float &&
           choice.settings.kernels == Kernels::tuned && choice.settings.symmetry == Symmetry::positive_definite;
  };
  for_each({.backend = backend, .kind = A.kind, .only = only}, [&](auto config) {
    config.settings.ordering = Ordering::natural;
    config.settings.max_iterations = 0;
    const auto K = config.assemble(A);
    Dense b(A.n, 1);
    for (const Index equation : block.layer(block.nz, 0)) b(equation) = 1;
    solve(*K, b);
    REQUIRE(K->report().backward_error < 5 * config.epsilon());
  });
}

BACKEND_TEST("a fallback is remembered until the settings change") {
  for_each_accurate({.backend = backend, .only = &Choice::is_mixed}, [](auto config) {
    const Problem hard(config.kind, conditioned(config.kind, 20, 1e12));
    const Problem easy(config.kind, conditioned(config.kind, 20, 2));
    const auto K = config.assemble(hard);
    require_solves(config, *K, hard, loads(20));
    REQUIRE(K->report().precision == Precision::double_);

    K->zeros();
    *K += *config.assemble(easy);
    require_solves(config, *K, easy, loads(20), {.double_factors = true});
    REQUIRE(K->report().precision == Precision::double_);

    config.settings.max_iterations += 1;
    K->configure(config.settings);
    require_solves(config, *K, easy, loads(20));
    REQUIRE(K->report().precision == Precision::mixed);
  });
}

BACKEND_TEST("mixed rises to double when it may not refine") {
  for_each_accurate({.backend = backend, .only = &Choice::is_mixed}, [](auto config) {
    config.settings.max_iterations = 0;
    const Problem A = dominant_band(config.kind, 40, 3);
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(40), {.double_factors = true});
    REQUIRE(K->report().precision == Precision::double_);
    REQUIRE(K->report().iterations == 0);
  });
}

BACKEND_TEST("a tolerance replaces the bound, and one that cannot be met writes nothing") {
  for_each({.backend = backend, .cuda_share = 0.3}, []<class T>(Config<T> config) {
    const Problem A = dominant_band(config.kind, 40, 3);
    config.settings.tolerance = 1e-4;
    const auto K = config.assemble(A);
    const Dense B = loads(40, 2);
    REQUIRE(scaled_backward_error(A, solve(*K, B), B) < 4e-4);
    require_path(config, A.kind, K->report());

    config.settings.tolerance = 1e-30;
    K->configure(config.settings);
    Array<T> X(B);
    REQUIRE_FALSE(require_error<SolveError>([&] { K->solve(X.view(), X.view()); }).equation().has_value());
    REQUIRE(X.dense() == B);
  });
}

/// Wilkinson's matrix, with a last column that is not a power of two: partial pivoting doubles it in every step.
static Dense doubling_matrix(Index n) {
  Dense W = Dense::identity(n);
  Random random(1);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) W(i, j) = -0.99;
    W(i, n - 1) = 0.9 + 0.05 * random.real();
  }
  return W;
}

BACKEND_TEST("double LU refines when its pivots grow") {
  constexpr Index n = 30;
  const Problem A(Kind::general, doubling_matrix(n));
  const auto only = [](const Choice& choice) { return choice.settings.precision == Precision::double_; };
  for_each_accurate({.backend = backend, .kind = A.kind, .only = only}, [&](auto config) {
    config.settings.ordering = Ordering::natural;
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(n));
    // MUMPS seeks pivots along rows, in which nothing grows.
    if (!config.is_cluster() || !config.is_sparse()) REQUIRE(K->report().iterations >= 1);
  });
}

BACKEND_TEST("a sound matrix whose factors grow beyond repair is not called singular") {
  constexpr Index n = 200;
  const Dense W = doubling_matrix(n);
  Dense reversed(n, n);
  for (Index j = 0; j < n; ++j)
    for (Index i = 0; i < n; ++i) reversed(i, j) = W(n - 1 - i, n - 1 - j);
  const Problem A(Kind::general, W), renumbered(Kind::general, reversed);
  const auto only = [](const Choice& choice) {
    return !choice.is_sparse() && choice.settings.precision == Precision::double_;
  };
  for_each_accurate({.backend = backend, .kind = A.kind, .only = only}, [&](auto config) {
    const auto error = require_error<SolveError>([&] { config.assemble(A)->factorize(); }, {"LU is unstable"});
    REQUIRE_FALSE(error.equation().has_value());
    require_solves(config, *config.assemble(renumbered), renumbered, loads(n));
  });
}

}  // namespace gusset::test
