// Eigenproblems with known answers: chains of springs, diagonal pencils, a free solid, and published matrices.
#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

#include <gusset/matrix_market.hpp>
#include <gusset/modes.hpp>

#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace gusset::test {
namespace {

using Values = std::vector<double>;
using std::numbers::pi;

/// `copies` separate chains of n equations and unit springs, each held at both ends or at neither.
Problem chains(Index n, Index copies, bool held) {
  std::vector<Entry> list;
  for (Index i = 0; i < n * copies; ++i) {
    const bool first = i % n == 0;
    list.push_back({i, i, held || (!first && i % n < n - 1) ? 2.0 : 1.0});
    if (!first) list.insert(list.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
  }
  return {Kind::definite, n * copies, list};
}

double chain_value(Index k, Index springs) { return 4 * std::pow(std::sin(pi * double(k) / double(2 * springs)), 2); }

template <class Value>
Problem diagonal(Index n, Value value) {
  std::vector<Entry> list;
  for (Index i = 0; i < n; ++i) list.push_back({i, i, double(value(i))});
  return {Kind::definite, n, list};
}

Problem identity(Index n) {
  return diagonal(n, [](Index) { return 1; });
}

Config<double> plain(const std::string& backend) { return {{.settings = {.backend = backend}}}; }

/// Checks the values to a tolerance relative to the largest, the residuals, and X'MX = I.
template <class T>
void require_modes(const Modes<T>& modes, const Problem& K, const Problem& M, const Values& expected,
                   double tolerance) {
  REQUIRE(modes.values.size() == expected.size());
  const double scale = std::max(std::abs(expected.front()), std::abs(expected.back()));
  Dense X(K.n, std::ssize(expected));
  REQUIRE(modes.vectors.size() == X.values.size());
  std::ranges::copy(modes.vectors, X.values.begin());
  const Dense KX = K.dense() * X;
  const Dense MX = M.dense() * X;
  const Dense gram = transposed(X) * MX;
  for (Index j = 0; j < X.cols; ++j) {
    CAPTURE(j);
    REQUIRE(std::abs(modes.values[j] - expected[j]) <= tolerance * scale);
    for (Index i = 0; i < X.cols; ++i) REQUIRE(std::abs(gram(i, j) - (i == j ? 1 : 0)) <= 1000 * tolerance);
    double worst = 0;
    for (Index i = 0; i < K.n; ++i) worst = worse(worst, std::abs(KX(i, j) - modes.values[j] * MX(i, j)));
    REQUIRE(worst <= 1000 * tolerance * norm_inf(KX));
  }
}

template <class T>
Modes<T> lowest(const Config<T>& config, const Problem& K, const Problem& M, Index count) {
  return lowest_modes(*config.assemble(K), *config.assemble(M), count);
}

}  // namespace

BACKEND_TEST("the lowest modes of a chain are found under every setting") {
  const Problem K = chains(150, 1, true);
  const Problem M = identity(K.n);
  Values expected;
  for (Index k = 1; k <= 5; ++k) expected.push_back(chain_value(k, K.n + 1));
  for_each({.backend = backend, .kind = Kind::definite}, [&](const auto& config) {
    const auto modes = lowest(config, K, M, 5);
    require_modes(modes, K, M, expected, config.is_accurate() ? 1e-10 : 1e-3);
    REQUIRE(modes.report.backend == backend);
  });
}

BACKEND_TEST("modes use the factors that K has, and one more set for the proof") {
  const Problem chain = chains(300, 1, true);
  const auto K = plain(backend).assemble(chain);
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

BACKEND_TEST("a free solid has six modes at zero") {
  const Problem K = Block{2, 3, 5}.stiffness({});
  const Values values = lowest(plain(backend), K, identity(K.n), 8).values;
  const Values all = lowest(plain(backend), K, identity(K.n), K.n).values;  // by the dense path
  REQUIRE(values.size() == 8);
  REQUIRE(std::ssize(all) == K.n);
  for (int k = 0; k < 6; ++k) CHECK(std::abs(values[k]) < 1e-10 * values[6]);
  for (int k = 6; k < 8; ++k) CHECK(values[k] == doctest::Approx(all[k]).epsilon(1e-9));
}

BACKEND_TEST("Lanczos agrees with the dense path on free solids with uneven masses") {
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
  require_modes(lowest(plain(backend), identity(n), mass, 5), identity(n), mass, {1.0 / 120, 1.0 / 60}, 1e-10);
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

BACKEND_TEST("an eigenproblem that makes no sense is refused with its cause") {
  const auto config = plain(backend);
  const auto K = config.assemble(chains(5, 1, true));
  const auto M = config.assemble(identity(5));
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
  CHECK(require_error<SolveError>([&] { return lowest(config, chains(5, 2, false), half, 1); }).equation() >= 5);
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
