// The progress callback, and the factorizations in steps that go with it.
#include <thread>

#include "tests/support/checks.hpp"

namespace gusset::test {

BACKEND_TEST("progress is heard on the calling thread, phase by phase") {
  for_each({.backend = backend, .share = 0.2}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 300, 70);
    const auto K = config.assemble(A);
    std::vector<Phase> phases;
    bool sane = true;
    K->on_progress([&, caller = std::this_thread::get_id()](Phase phase, double share) {
      sane &= std::this_thread::get_id() == caller && share >= 0 && share <= 1;
      if (phases.empty() || phases.back() != phase) phases.push_back(phase);
      return true;
    });
    require_solves(config, *K, A, loads(A.n));
    std::vector expected{Phase::order, Phase::prepare, Phase::factor, Phase::solve};
    if (!config.is_sparse()) expected.erase(expected.begin());
    REQUIRE((sane && phases == expected));
    phases.clear();
    require_solves(config, *K, A, loads(A.n));
    REQUIRE(phases == std::vector{Phase::solve});
  });
}

BACKEND_TEST("a call that is stopped in any phase leaves the matrix usable") {
  for_each({.backend = backend, .cases = 4, .share = 0.1}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 300, 70);
    const auto K = config.assemble(A);
    const auto last = std::max(static_cast<Phase>(config.index), config.is_sparse() ? Phase::order : Phase::prepare);
    K->on_progress([&](Phase phase, double) { return phase != last; });
    require_error<Stopped>([&] { K->factorize(); });
    K->on_progress(
        [&](Phase phase, double) -> bool { return phase != last || (throw std::logic_error("mine"), true); });
    REQUIRE_THROWS_AS(K->clone()->factorize(), std::logic_error);
    K->on_progress({});
    require_solves(config, *K, A, loads(A.n));
    REQUIRE(K->report().factorizations == 1);
  });
}

// The band's LU is just large enough to be taken in steps. The callback dawdles so that it is due at every step.
TEST_CASE("a long factorization can be stopped part of the way, and is right if it is not" *
          doctest::test_suite("load")) {
  struct Case {
    Storage storage;
    Kind kind;
    Index n;
    Index reach;
    int threads = 1;
  };
  for (const Case& one :
       {Case{Storage::full, Kind::definite, 900, 40}, Case{Storage::full, Kind::indefinite, 900, 40},
        Case{Storage::full, Kind::general, 900, 40}, Case{Storage::full, Kind::definite, 2950, 40, 4},
        Case{Storage::full, Kind::general, 2350, 40, 4}, Case{Storage::band, Kind::general, 6100, 600},
        Case{Storage::band, Kind::definite, 6100, 300, 2}, Case{Storage::sparse, Kind::definite, 6100, 300, 2}}) {
    const auto [storage, kind, n, reach, threads] = one;
    INFO("n = " << one.n << ", kind " << int(one.kind));
    Couplings couplings;
    for (Index i = 1; i < n; ++i)
      for (const Index step : {Index{1}, 2 + i % (reach - 2), reach})
        if (i >= step) couplings.emplace_back(i, i - step);
    Problem A = dominant(kind, n, couplings);
    for (Entry& entry : A.entries)  // so that rows are exchanged
      if (kind != Kind::definite && entry.row == entry.col && entry.row % 5 == 0) entry.value /= 64;
    const Config<double> config{{.settings = {.backend = "cpu",
                                              .storage = storage,
                                              .precision = Precision::double_,
                                              .ordering = Ordering::natural,
                                              .max_iterations = 1,
                                              .threads = threads}}};
    const auto K = config.assemble(A);
    K->on_progress([](Phase phase, double share) {
      if (phase == Phase::factor) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return phase != Phase::factor || share == 0;
    });
    require_error<Stopped>([&] { K->factorize(); });
    K->on_progress([](Phase, double) { return true; });
    CHECK(residual(A, solve(*K, loads(n)), loads(n)) < 30 * config.epsilon());
    CHECK(residual(A.transposed(), solve_transposed(*K, loads(n)), loads(n)) < 30 * config.epsilon());
    const auto unwatched = config.assemble(A);
    CHECK(K->log_det() == doctest::Approx(unwatched->log_det()).epsilon(1e-10));
    CHECK(K->sign_det() == unwatched->sign_det());
  }
}

}  // namespace gusset::test
