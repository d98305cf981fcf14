// The calls that solve, the report, and when factors are kept.
#include <functional>

#include "tests/support/checks.hpp"

namespace gusset::test {

BACKEND_TEST("factors serve many solves, plain and transposed, and the report describes them") {
  for_each({.backend = backend}, [](const auto& config) {
    constexpr Index n = 70;
    const Problem A = dominant_band(config.kind, n, 40);
    const auto K = config.assemble(A);
    REQUIRE(K->report().factorization == Factorization::none);
    REQUIRE(K->report().factorizations == 0);
    K->factorize();
    const Report factored = K->report();
    REQUIRE(factored.n == n);
    REQUIRE(factored.factorizations == 1);
    REQUIRE(factored.factor_bytes >= 4 * n * 20);

    require_solves(config, *K, A, loads(n));
    require_solves_transposed(config, *K, A, loads(n, 3));
    K->factorize();
    K->configure(config.settings);
    require_solves(config, *K, A, loads(n, 40));
    const Report report = K->report();
    REQUIRE(report.factorizations == 1);
    REQUIRE(report.warnings.empty());
    REQUIRE(report.condition >= 1);
    REQUIRE(report.seconds.solve > 0);
    if (report.precision == Precision::mixed && config.is_accurate()) REQUIRE(report.iterations >= 1);
  });
}

// Thinning may leave a configuration out of any other test. This one keeps them all, on a band of several tiles.
BACKEND_TEST("every explicit configuration factors, solves both ways and gives a determinant") {
  for_each({.backend = backend, .only = &Choice::is_explicit, .whole_when_quick = true}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 140, 35);
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(A.n));
    require_solves_transposed(config, *K, A, loads(A.n, 2));
    REQUIRE(K->sign_det() == (diagonal_signs(A).negative % 2 == 0 ? 1 : -1));
  });
}

BACKEND_TEST("X may be the same memory as B, and both may have a stride") {
  for_each({.backend = backend, .cuda_share = 0.3}, []<class T>(const Config<T>& config) {
    constexpr Index n = 37;
    const Problem A = dominant_band(config.kind, n, 5);
    const auto K = config.assemble(A);
    const Dense B = loads(n, 3);
    Array<T> both(B);
    K->solve(both.view(), both.view());
    REQUIRE(residual(A, both.dense(), B) / config.epsilon() < 30);
    both = Array<T>(B);
    K->solve_transposed(both.view(), both.view());
    REQUIRE(residual(A.transposed(), both.dense(), B) / config.epsilon() < 30);

    // B is the upper block of a taller array, and X the lower; the row between them belongs to neither.
    const Dense before = loads(2 * n + 1, 3);
    Array<T> tall(before);
    K->solve({&tall.values[n + 1], n, 3, tall.rows}, {tall.values.data(), n, 3, tall.rows});
    const auto block = [](const Dense& whole, Index first, Index rows) {
      Dense part(rows, whole.cols);
      for (Index j = 0; j < whole.cols; ++j) std::copy_n(&whole.values[first + j * whole.rows], rows, &part(0, j));
      return part;
    };
    REQUIRE(block(tall.dense(), 0, n + 1) == block(before, 0, n + 1));
    REQUIRE(residual(A, block(tall.dense(), n + 1, n), block(before, 0, n)) / config.epsilon() < 30);
  });
}

BACKEND_TEST("every way of changing one entry drops the factors") {
  for_each({.backend = backend, .cuda_share = 0.3}, []<class T>(const Config<T>& config) {
    const Problem start = dominant_band(config.kind, 6, 2);
    const auto K = config.assemble(start);
    const auto M = config.zeros(Pattern(6));
    M->add(1, 1, 1);
    const std::vector<T> one{1};
    const std::vector<std::function<void()>> changes{
        [&] { K->add(1, 1, 1); },
        [&] { K->set(1, 1, 20); },
        [&] {
          K->add({1}, MatrixView<const T>{one.data(), 1, 1});
        },
        [&] { K->add({1}, {1}, one); },
        [&] {
          K->add(Compressed{{0, 0, 1, 1, 1, 1, 1}, {1}}, one);
        },
        [&] { *K += *M; },
        [&] { *K *= 2; },
        [&] { K->unify(1); },
    };
    const Dense B = loads(6);
    require_solves(config, *K, start, B);
    for (const auto& change : changes) {
      const Index factorizations = K->report().factorizations;
      change();
      require_solves(config, *K, Problem(config.kind, entries(*K)), B);
      REQUIRE(K->report().factorizations == factorizations + 1);
    }
    K->nullify(4);
    REQUIRE(require_singular(*K, B) == 4);
    K->unify(4);
    solve(*K, B);
    K->zeros();
    require_singular(*K, B);
  });
}

BACKEND_TEST("a change of precision between solves takes effect") {
  for_each({.backend = backend, .cuda_share = 0.3}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 40, 6);
    const auto K = config.assemble(A);
    Choice next = config;
    for (const auto precision : {config.settings.precision, Precision::single, Precision::double_, Precision::mixed}) {
      next.settings.precision = precision;
      K->configure(next.settings);
      require_solves(next, *K, A, loads(40));
    }
  });
}

BACKEND_TEST("refused settings leave the old ones and the factors") {
  for_each({.backend = backend, .share = 0.1}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 5, 1);
    const auto K = config.assemble(A);
    K->factorize();
    std::vector<Settings> refused(5, config.settings);
    refused[0].storage = config.is_sparse() ? Storage::full : Storage::band;
    refused[1].backend = "abacus";
    refused[2].tolerance = 1;
    refused[3].max_iterations = -1;
    refused[4].threads = 1025;
    for (const Settings& settings : refused) require_error<InputError>([&] { K->configure(settings); });
    REQUIRE(K->settings() == config.settings);
    require_solves(config, *K, A, loads(5));
    REQUIRE(K->report().factorizations == 1);
  });
}

BACKEND_TEST("no equations, one equation, no right-hand sides, and wrong shapes") {
  for_each({.backend = backend, .cuda_share = 0.5}, []<class T>(const Config<T>& config) {
    const auto empty = config.zeros(Pattern(0));
    REQUIRE(solve(*empty, Dense(0, 2)) == Dense(0, 2));
    REQUIRE(multiply(*empty, Dense(0, 2)) == Dense(0, 2));
    REQUIRE(empty->sign_det() == 1);
    REQUIRE(empty->log_det() == 0);
    require_error<InputError>([&] { solve(*empty, Dense(1, 1)); });

    const auto K = config.zeros(Pattern(1));
    K->add(0, 0, 4);
    REQUIRE(solve(*K, Dense(1, 0)) == Dense(1, 0));
    REQUIRE(solve(*K, Dense::by_rows({{2, 0, -8}})) == Dense::by_rows({{0.5, 0, -2}}));
    require_error<InputError>([&] { solve(*K, Dense(2, 1)); });
    require_error<InputError>([&] { solve_transposed(*K, Dense(0, 1)); });
    require_error<InputError>([&] { K->solve(Array<T>(Dense(1, 2)).view(), Array<T>(Dense(1, 3)).view()); });
  });
}

BACKEND_TEST("600,000 right-hand sides for two equations") {
  const Dense B = loads(2, thinned(600'000));
  for_each({.backend = backend, .only = &Choice::is_explicit, .share = 0.1}, [&](const auto& config) {
    const Problem A = dominant_band(config.kind, 2, 1);
    require_solves(config, *config.assemble(A), A, B);
  });
}

}  // namespace gusset::test
