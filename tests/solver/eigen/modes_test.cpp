// Eigenproblems with known answers: chains of springs, diagonal pencils, a free solid, and published matrices.
#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

#include <gusset/matrix_market.hpp>
#include <gusset/modes.hpp>

#include "tests/solver/eigen/models.hpp"
#include "tests/support/files.hpp"

namespace gusset::test {

BACKEND_TEST("the lowest modes of a chain are found under every setting") {
  const Problem K = chains(150, 1, true);
  const Problem M = identity(K.n);
  Values expected;
  for (Index k = 1; k <= 5; ++k) expected.push_back(chain_value(k, K.n + 1));
  for_each({.backend = backend, .kind = Kind::definite, .only = &Choice::has_ldlt}, [&](const auto& config) {
    const auto modes = lowest(config, K, M, 5);
    require_modes(modes, K, M, expected, config.is_accurate() ? 1e-10 : 1e-3);
    REQUIRE(modes.report.backend == backend);
    for (Index k = 0; k < 5; ++k) REQUIRE(std::abs(modes.values[k] - expected[k]) <= modes.eigenvalue_errors.at(k));
    if (config.is_accurate()) REQUIRE(modes.report.warnings.empty());
  });
}

BACKEND_TEST("modes take a lone triangle, and are the same whatever a static solve is allowed") {
  const Problem K = chains(150, 1, false), M = identity(150);
  Problem lower = K;
  std::erase_if(lower.entries, [](const Entry& entry) { return entry.row < entry.col; });
  Config<double> config = plain(backend);
  config.settings.symmetry = Symmetry::positive_definite;
  config.settings.singular = Singular::balanced;
  config.settings.max_condition = 1e30;
  const Modes<double> modes = lowest(config, lower, M, 3);
  CHECK(modes.values[0] == 0);
  CHECK(modes.values[2] == doctest::Approx(chain_value(2, 150)).epsilon(1e-12));
}

BACKEND_TEST("modes use the factors that K has, and one more set for the proof") {
  const Problem chain = chains(300, 1, true);
  const auto K = Config<double>{{.settings = {.backend = backend, .precision = Precision::double_}}}.assemble(chain);
  K->factorize();
  const auto modes = lowest_modes(*K, *plain(backend).assemble(identity(chain.n)), 4);
  CHECK(modes.report.factorizations == 1);
  CHECK(K->report().factorizations == 1);
  CHECK(entries(*K) == chain.dense());
}

BACKEND_TEST("every copy of a repeated eigenvalue is found, in a free structure too") {
  for (const Index copies : {2, 7}) {
    for (const bool held : {true, false}) {
      for (const Index count : {3, 9, 16}) {
        INFO(copies, " copies, ", count, " modes, held: ", held);
        const Problem K = chains(60, copies, held);
        Values expected;
        for (Index k = 0; k < count; ++k)
          expected.push_back(held ? chain_value(k / copies + 1, 61) : chain_value(k / copies, 60));
        const auto modes = lowest(plain(backend), K, identity(K.n), count);
        if (expected.back() > 0) require_modes(modes, K, identity(K.n), expected, 1e-9);
        REQUIRE(std::ssize(modes.values) == count);
        CHECK(std::abs(modes.values.back() - expected.back()) < 1e-12);
      }
    }
  }
}

BACKEND_TEST("a few modes of a large cluster are proved without finding the rest") {
  const Problem K = diagonal(400, [](Index i) { return i == 17 ? 1 : 3; });
  require_modes(lowest(plain(backend), K, identity(K.n), 4), K, identity(K.n), {1, 3, 3, 3}, 1e-10);
}

BACKEND_TEST("a cluster far from zero takes only a few more factorizations") {
  const Problem K = chains(1000, 1, true);
  const auto bedded = plain(backend).assemble(K);
  for (Index i = 0; i < K.n; ++i) bedded->add(i, i, 1);
  const auto modes = lowest_modes(*bedded, *plain(backend).assemble(identity(K.n)), 6);
  for (Index k = 0; k < 6; ++k) CHECK(std::abs(modes.values.at(k) - 1 - chain_value(k + 1, K.n + 1)) < 1e-13);
  CHECK(modes.report.factorizations <= 6);
}

BACKEND_TEST("a free solid has six modes at zero") {
  const Problem K = Block{2, 3, 5}.stiffness({});
  const Values values = lowest(plain(backend), K, identity(K.n), 8).values;
  const Values all = lowest(plain(backend), K, identity(K.n), K.n).values;
  REQUIRE(values.size() == 8);
  REQUIRE(std::ssize(all) == K.n);
  for (int k = 0; k < 6; ++k) CHECK((values[k] == 0 && all[k] == 0));
  for (int k = 6; k < 8; ++k) CHECK(values[k] == doctest::Approx(all[k]).epsilon(1e-9));
}

BACKEND_TEST("a few modes are the first of all modes, on free solids with uneven masses") {
  for (int seed = 0; seed < thinned(10); ++seed) {
    CAPTURE(seed);
    const Problem K = Block{1 + seed % 2, 1 + seed % 3 / 2, 9 + seed}.stiffness({});
    const Problem M =
        diagonal(K.n, [&](Index i) { return seed % 4 == 0 ? 1 : std::pow(4.0, (i / 3 * (seed + 7)) % 5); });
    const Index count = 1 + seed * 5 % 17;
    const Values values = lowest(plain(backend), K, M, count).values;
    const Values all = lowest(plain(backend), K, M, K.n).values;
    REQUIRE(std::ssize(values) == count);
    for (Index k = 0; k < count; ++k) CHECK(std::abs(values[k] - all.at(k)) < 1e-8 * all.at(std::max<Index>(k, 6)));
  }
}

BACKEND_TEST("equations without mass add no modes") {
  for (const Index masses : {1, 3, 100}) {
    const Problem K = chains(4 * masses + 3, 1, true);
    const Problem M = diagonal(K.n, [](Index i) { return i % 4 == 3; });
    Values expected;
    for (Index k = 1; k <= std::min<Index>(masses, 6); ++k) expected.push_back(chain_value(k, masses + 1) / 4);
    require_modes(lowest(plain(backend), K, M, 6), K, M, expected, 1e-10);
  }
  CHECK(lowest(plain(backend), identity(5), diagonal(5, [](Index) { return 0; }), 2).values.empty());
  CHECK(lowest(plain(backend), identity(5), identity(5), 0).values.empty());
  CHECK(lowest(plain(backend), identity(0), identity(0), 2).values.empty());
}

BACKEND_TEST("a mass matrix of low rank that touches every equation has that many modes") {
  const Index n = 120;
  Dense M(n, n);
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j < n; ++j) M(i, j) = i % 2 == j % 2 ? double(1 + i % 2) : 0;
  const Problem mass(Kind::definite, M);
  Problem K = identity(n);
  K.pattern = mass.pattern;
  require_modes(lowest(plain(backend), K, mass, 5), K, mass, {1.0 / 120, 1.0 / 60}, 1e-10);
}

BACKEND_TEST("an indefinite stiffness has negative modes, and a penalty or a change of units alters nothing") {
  const Problem K = diagonal(200, [](Index i) { return double(i) - 2.5; });
  require_modes(lowest(plain(backend), K, identity(K.n), 4), K, identity(K.n), {-2.5, -1.5, -0.5, 0.5}, 1e-10);

  for (const double unit : {1e-100, 1.0, 1e100}) {
    const auto chain = plain(backend).assemble(chains(200, 1, false));
    chain->add(0, 0, 1e20);
    chain->add(199, 199, 1e20);
    *chain *= unit;
    const Values values = lowest_modes(*chain, *plain(backend).assemble(identity(200)), 3).values;
    REQUIRE(values.size() == 3);
    for (Index k = 0; k < 3; ++k) CHECK(std::abs(values[k] / unit / chain_value(k + 1, 199) - 1) < 1e-10);
  }
}

BACKEND_TEST("modes near a shift come from both sides of it, even if it is an eigenvalue") {
  for (const Index n : {30, 300}) {
    const Problem K = diagonal(n, [](Index i) { return 1 + i / 2; });
    const auto near = [&](Index count, double shift) {
      return modes_near(*plain(backend).assemble(K), *plain(backend).assemble(identity(n)), count, shift);
    };
    require_modes(near(5, 10.2), K, identity(n), {9, 10, 10, 11, 11}, 1e-10);
    require_modes(near(6, 10), K, identity(n), {9, 9, 10, 10, 11, 11}, 1e-10);
    require_modes(near(3, -50), K, identity(n), {1, 1, 2}, 1e-10);
    require_modes(near(2, 2.0 * double(n)), K, identity(n), {double(n) / 2, double(n) / 2}, 1e-10);
  }
}

BACKEND_TEST("a shift far above the spectrum gives the highest modes") {
  for (const Index n : {10, 200}) {
    for (const double shift : {10.0, 1e4, 1e9, 1e17, 1e100, 1e308}) {
      INFO(n, " equations, shift ", shift);
      const Problem K = chains(n, 1, true);
      const auto modes = modes_near(*plain(backend).assemble(K), *plain(backend).assemble(identity(n)), 3, shift);
      require_modes(modes, K, identity(n),
                    {chain_value(n - 2, n + 1), chain_value(n - 1, n + 1), chain_value(n, n + 1)}, 1e-9);
      CHECK(modes.report.digits >= 6);
    }
  }
}

BACKEND_TEST("the errors of a cantilever's eigenvalues hold however fine its mesh") {
  for (const Index elements : {300, 1000, 3000, 10000}) {
    CAPTURE(elements);
    const auto modes = Beam(elements).modes(backend, 4);
    REQUIRE(modes.values.size() == 4);
    for (Index k = 0; k < 4; ++k) {
      CHECK(modes.values[k] >= 0);
      CHECK(std::abs(modes.values[k] - Beam::exact(k)) <= modes.eigenvalue_errors.at(k));
      if (modes.values[k] != 0)
        CHECK(std::abs(modes.values[k] / Beam::exact(k) - 1) <= std::pow(10, -modes.report.digits));
    }
    CHECK(modes.report.condition > std::min(1e15, std::pow(elements, 4)));
    if (elements <= 1000) CHECK(modes.report.digits >= 1);
    if (elements >= 1000) CHECK(warns(modes, "ill-conditioned"));
    CHECK(warns(modes, "cannot be told from zero") == (elements == 10000));
  }
}

BACKEND_TEST("a mode on a soft support is within its error, or is a rigid-body mode") {
  for (int power = 20; power <= 52; power += 2) {
    CAPTURE(power);
    const double spring = std::exp2(-power);
    const auto K = plain(backend).assemble(chains(100, 1, false));
    for (const Index end : {0, 99}) K->add(end, end, spring);
    const auto modes = lowest_modes(*K, *plain(backend).assemble(identity(100)), 2);
    const double exact = spring / 50 * (1 - 16.17 * spring);  // to second order
    CHECK(std::abs(modes.values.at(0) - exact) <= modes.eigenvalue_errors.at(0));
    CHECK((modes.values[0] == 0 || modes.values[0] > modes.eigenvalue_errors[0]));
    CHECK(modes.eigenvalue_errors[0] < 1e-13);
    CHECK(modes.report.condition > std::min(1e15, 1 / spring));
  }
}

BACKEND_TEST("the report is that of K, whatever the shift") {
  const auto K = plain(backend).assemble(chains(200, 1, true));
  const Report report = modes_near(*K, *plain(backend).assemble(identity(200)), 3, 1.7).report;
  CHECK(report.factorization == Factorization::cholesky);
  CHECK(report.condition == doctest::Approx(K->condition()));
}

BACKEND_TEST("a large mass at the root gives a rigid-body mode, and then the clamped modes") {
  for (const Index elements : {10, 100}) {
    for (const double ratio : {1e6, 1e8, 1e10, 1e12, 1e16}) {
      INFO(elements, " elements, mass ratio ", ratio);
      const auto modes = Beam(elements, ratio).modes(backend, 4);
      REQUIRE(modes.values.size() == 4);
      CHECK(modes.values[0] == 0);
      for (Index k = 1; k < 4; ++k)
        CHECK(std::abs(modes.values[k] / Beam::exact(k - 1) - 1) < (elements > 10 ? 2e-6 : 1e-3));
    }
  }
}

BACKEND_TEST("large masses and penalty springs together leave every mode its digits") {
  // Each mass is 1e12 times the next, so it swings on its one spring as if those before it were held.
  const Problem K = chains(3, 1, false);
  for (const Index count : {1, 2, 3}) {
    const auto held = plain(backend).assemble(K);
    held->add(0, 0, 1);
    const auto M = plain(backend).assemble(diagonal(3, [](Index i) { return std::pow(1e12, 2 - i); }));
    const Values values = lowest_modes(*held, *M, count).values;
    for (Index k = 0; k < count; ++k) CHECK(std::abs(values.at(k) * std::pow(1e12, 2 - k) - 1) < 1e-9);
  }

  // A large mass in the middle of a chain holds it like a support.
  for (const Index half : {10, 100}) {
    const auto chain = plain(backend).assemble(chains(2 * half + 1, 1, false));
    for (const Index end : {Index{0}, 2 * half}) chain->add(end, end, 1e18);
    const auto M = plain(backend).assemble(diagonal(2 * half + 1, [&](Index i) { return i == half ? 1e14 : 1; }));
    const Values lows = lowest_modes(*chain, *M, 5).values;
    CHECK(std::abs(lows.at(0) * 1e14 * double(half) / 2 - 1) < 1e-9);
    for (Index k = 1; k < 5; ++k) CHECK(std::abs(lows.at(k) / chain_value((k + 1) / 2, half) - 1) < 1e-9);
    CHECK(std::abs(modes_near(*chain, *M, 3, chain_value(1, half)).values.at(0) / lows[0] - 1) < 1e-6);
    CHECK(std::abs(modes_near(*chain, *M, 3, 1e9).values.at(2) / chain_value(half - 1, half) - 1) < 1e-9);
  }
}

BACKEND_TEST("a warning says that there are fewer modes than were asked for") {
  const auto config = plain(backend);
  CHECK(warns(lowest(config, chains(3, 1, true), identity(3), 5), "only 3 modes, of the 5"));
  CHECK(lowest(config, chains(3, 1, true), identity(3), 3).report.warnings.empty());
  CHECK(warns(buckling_modes(*config.assemble(identity(3)), *config.assemble(identity(3)), 1), "only 0 positive"));
}

BACKEND_TEST("finite matrices of any size give their modes or a SolveError") {
  for (const Index n : {8, 100}) {
    for (const double stiffness : {1e-300, 1e-150, 1.0, 1e150, 1e300}) {
      for (const double mass : {1e-300, 1e-150, 1.0, 1e150, 1e300}) {
        INFO(n, " equations, K of size ", stiffness, ", M of size ", mass);
        const auto K = plain(backend).assemble(chains(n, 1, false));
        *K *= stiffness;
        const auto M = plain(backend).assemble(diagonal(n, [&](Index) { return mass; }));
        try {
          const Values values = lowest_modes(*K, *M, 2).values;
          CHECK(values.at(0) == 0);
          CHECK(std::abs(values.at(1) / (stiffness / mass) / chain_value(1, n) - 1) < 1e-9);
        } catch (const SolveError& error) {
          INFO(std::string(error.what()));
          CHECK(std::abs(std::log10(stiffness) - std::log10(mass)) > 200);
        }
      }
    }
  }
}

BACKEND_TEST("buckling factors are the lowest positive ones, whatever the reversed load does") {
  const Problem K = chains(200, 2, true);
  const auto factors = [&](double first, double second) {
    const Problem G = diagonal(K.n, [&](Index i) { return i < 200 ? first : second; });
    return buckling_modes(*plain(backend).assemble(K), *plain(backend).assemble(G), 3);
  };
  for (const double tension : {0.0, 2.0, 1e4}) {
    CAPTURE(tension);
    const auto modes = factors(-2, tension);
    REQUIRE(modes.values.size() == 3);
    for (Index k = 0; k < 3; ++k) CHECK(std::abs(2 * modes.values[k] / chain_value(k + 1, 201) - 1) < 1e-10);
    CHECK(std::ranges::max(modes.vectors) == doctest::Approx(1));
  }
  CHECK(factors(1, 2).values.empty());
  CHECK(factors(0, 0).values.empty());
}

TEST_CASE("large factors that a search made are given up before it counts, and the host's own are kept" *
          doctest::test_suite("cpu")) {
  const Problem chain = chains(2100, 1, true);
  const Config<double> full{
      {.settings = {.backend = "cpu", .storage = Storage::full, .precision = Precision::double_}}};
  const auto K = full.assemble(chain), M = plain("cpu").assemble(identity(chain.n));
  CHECK(lowest_modes(*K, *M, 1).report.factorizations == 2);
  K->factorize();
  CHECK(K->report().factorizations == 2);
  CHECK(lowest_modes(*K, *M, 1).report.factorizations == 1);
  K->factorize();
  CHECK(K->report().factorizations == 2);
}

TEST_CASE("no bit of a mode depends on the number of threads" * doctest::test_suite("cpu")) {
  const Problem K = Block{3, 4, 60}.clamped();
  const auto with = [&](int threads) {
    const Config<double> config{{.settings = {.backend = "cpu", .storage = Storage::sparse, .threads = threads}}};
    return lowest(config, K, identity(K.n), 5).vectors;
  };
  CHECK(with(1) == with(3));
}

BACKEND_TEST("an eigenproblem that makes no sense is refused with its cause") {
  const auto config = plain(backend);
  const auto K = config.assemble(chains(5, 1, true));
  const auto M = config.zeros(chains(5, 1, true).pattern);
  M->unify({0, 1, 2, 3, 4});
  require_error<InputError>([&] { return lowest_modes(*K, *config.assemble(identity(4)), 1); }, {"has 4 equations"});
  require_error<InputError>([&] { return lowest_modes(*K, *M, -1); }, {"negative"});
  require_error<InputError>([&] { return modes_near(*K, *M, 1, NAN); }, {"finite"});
  const auto changed = [](const MetaMat<double>& matrix, Index row, double value) {
    auto copy = matrix.clone();
    copy->set(row, 0, value);
    return copy;
  };
  require_error<InputError>([&] { return lowest_modes(*K, *changed(*M, 1, 0.5), 1); },
                            {"mass matrix is not symmetric"});
  require_error<InputError>([&] { return lowest_modes(*changed(*K, 1, 0.5), *M, 1); }, {"symmetric"});
  require_error<InputError>([&] { return lowest_modes(*K, *changed(*M, 0, NAN), 1); }, {"NaN"});
  require_error<InputError>([&] { return lowest_modes(*K, *changed(*M, 0, -1), 1); }, {"negative diagonal"});
  require_error<InputError>([&] { return lowest_modes(*changed(*K, 0, -1), *changed(*M, 0, 0), 1); }, {"no mass"});
  require_error<InputError>([&] { return buckling_modes(*changed(*K, 0, -1), *M, 1); }, {"not positive definite"});

  const Problem half = diagonal(10, [](Index i) { return i < 5; });
  CHECK(require_error<SolveError>([&] { return lowest(config, chains(5, 2, false), half, 1); },
                                  {"neither stiffness nor mass"})
            .equation() >= 5);
}

BACKEND_TEST_IN("data", "cuda-data", "the modes of the Harwell-Boeing structures are the published ones") {
  const auto folder = test_data() / "matrices";
  std::ifstream table(folder / "modes.tsv");
  std::string line;
  std::getline(table, line);
  int structures = 0;
  for (; std::getline(table, line); ++structures) {
    INFO(line);
    std::istringstream words(line);
    std::string stiffness;
    std::string mass;
    words >> stiffness >> mass;
    const Values expected{std::istream_iterator<double>(words), {}};
    const MatrixMarket masses = read_matrix_market(folder / mass);
    MatrixMarket contents = read_matrix_market(folder / stiffness);
    contents.row_indices.insert(contents.row_indices.end(), masses.row_indices.begin(), masses.row_indices.end());
    contents.col_indices.insert(contents.col_indices.end(), masses.col_indices.begin(), masses.col_indices.end());
    contents.values.resize(contents.row_indices.size());
    for (const Precision precision : {Precision::double_, Precision::mixed}) {
      const auto K = make_matrix(contents, {.backend = backend, .precision = precision});
      const Values values = lowest_modes(*K, *make_matrix(masses), std::ssize(expected)).values;
      REQUIRE(values.size() == expected.size());
      for (std::size_t k = 0; k < values.size(); ++k) CHECK(std::abs(values[k] / expected[k] - 1) < 1e-7);
    }
  }
  CHECK(structures > 0);
}

}  // namespace gusset::test
