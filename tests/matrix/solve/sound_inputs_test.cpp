// Sound systems that are easily mistaken for bad ones: long rows, mixed units, and one triangle.
#include <array>
#include <cmath>

#include <gusset/band_mat.hpp>
#include <gusset/full_mat.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// Unit springs between the neighbours of a grid, with no support. `drift` makes them unsymmetric.
std::vector<Entry> membrane(Index width, Index length, double drift = 0) {
  std::vector<Entry> list;
  const auto join = [&](Index a, Index b) {
    list.insert(list.end(), {{a, a, 1}, {b, b, 1}, {a, b, drift - 1}, {b, a, -drift - 1}});
  };
  for (Index i = 0; i < width * length; ++i) {
    if ((i + 1) % width != 0) join(i, i + 1);
    if (i + width < width * length) join(i, i + width);
  }
  return list;
}

/// The same, held only by a multiplier that prescribes its mean.
Problem with_given_mean(Index width, Index length) {
  const Index n = width * length;
  std::vector<Entry> list = membrane(width, length);
  for (Index i = 0; i < n; ++i) list.insert(list.end(), {{n, i, 1}, {i, n, 1}});
  return {Kind::indefinite, n + 1, list};
}

Problem triangle_of(const Problem& A, bool lower) {
  std::vector<Entry> list = A.entries;
  std::erase_if(list, [&](const Entry& entry) { return lower ? entry.row < entry.col : entry.row > entry.col; });
  return {Kind::general, A.n, list};
}

bool declares_symmetry(const Choice& choice) {
  return choice.settings.symmetry == Symmetry::symmetric || choice.settings.symmetry == Symmetry::positive_definite;
}

}  // namespace

BACKEND_TEST("rows of many like terms do not use up the tolerance") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .cases = 4, .share = 0.5}, [](const auto& config) {
    const Index n = config.index < 2 ? 200 : 700;
    Dense A(n, n), B(n, config.index % 2 == 0 ? 1 : 20), expected = B;
    std::ranges::fill(A.values, 1);
    for (Index i = 0; i < n; ++i) A(i, i) += double(n);
    std::ranges::fill(B.values, 1);
    std::ranges::fill(expected.values, 0.5 / double(n));
    const auto K = config.assemble(Problem(Kind::definite, A));
    REQUIRE(relative_error(solve(*K, B), expected) < 1e-13);
    REQUIRE(relative_error(solve_transposed(*K, B), expected) < 1e-13);
    require_path(config, Kind::definite, K->report());
  });
}

BACKEND_TEST_IN("load", "cuda-load", "a free body whose mean is prescribed is solved in linear memory") {
  for (const auto& size : {std::pair<Index, Index>{30, 30}, {32, 32}, {1, 5000}, {1, 6400}, {1, 50'000}}) {
    INFO(size.first << " x " << size.second);
    const Problem A = with_given_mean(size.first, size.second);
    const Config<double> config{{.settings = {.backend = backend}}};
    Dense b(A.n, 1);
    b(0) = 1;
    b(A.n - 1) = double(A.n - 1);
    const auto K = config.assemble(A);
    const Dense x = solve(*K, b);
    REQUIRE(residual(A, x, b) < 30 * config.epsilon());
    REQUIRE(x(A.n - 1) * double(A.n - 1) == doctest::Approx(1));
    REQUIRE(K->report().factor_bytes < 2500 * A.n);
    REQUIRE(K->inertia() == Inertia{A.n - 1, 1});
  }
}

BACKEND_TEST("an unsymmetric matrix is solved whatever the units of its rows and columns") {
  for_each_accurate({.backend = backend, .kind = Kind::general, .cases = 6, .share = 0.3}, [](const auto& config) {
    const Index width = config.index % 2 == 0 ? 15 : 1, n = 225;
    const double decades = std::array{15, 8, 100}[config.index / 2];
    std::vector<Entry> list = membrane(width, n / width, 0.2);
    for (Index i = 0; i < n; ++i) list.push_back({i, i, 0.5});
    Random random(config.index);
    Dense row(n, 1), column(n, 1), b(n, 1);
    for (Dense* scales : {&row, &column})
      for (double& scale : scales->values) scale = std::pow(10, decades * random.real());
    const Dense expected = loads(n);
    for (auto& [i, j, value] : list) {
      b(i) += row(i) * value * expected(j);
      value *= row(i) * column(j);
    }
    const auto K = config.assemble(Problem(Kind::general, n, list));
    for (int again = 0; again < 2; ++again, *K *= 1) {
      Dense x = solve(*K, b);
      for (Index i = 0; i < n; ++i) x(i) *= column(i);
      REQUIRE(relative_error(x, expected) < 1e-11);
      // Along an unsymmetric chain the scales drift, and the entries cannot tell that from units this far apart.
      if (width > 1 || decades < 100) REQUIRE(K->report().warnings.empty());
    }
  });
}

TEST_CASE("the units of a matrix with no zeros are undone too" * doctest::test_suite("cpu")) {
  const auto check = []<class T>(T unit) {
    constexpr Index n = 90;
    Random random(1);
    std::vector<double> row(n), column(n);
    for (auto* scales : {&row, &column})
      for (double& scale : *scales) scale = std::pow(10, 30 * random.real());
    std::vector<T> A(n * n), b(n), x(n);
    for (Index j = 0; j < n; ++j)
      for (Index i = 0; i < n; ++i) {
        const double entry = i == j ? 4 : random.dyadic() * (std::abs(i - j) == 1 ? 1 : 1e-25);
        A[i + j * n] = unit * row[i] * entry * column[j];
        b[i] += unit * row[i] * entry;
      }
    FullMat<T> K(MatrixView<const T>{A.data(), n, n}, Part::whole, {.backend = "cpu"});
    K.solve(MatrixView<T>{x.data(), n, 1}, MatrixView<const T>{b.data(), n, 1});
    for (Index i = 0; i < n; ++i) REQUIRE(std::abs(x[i] * column[i] - 1.0) < 1e-11);
    REQUIRE(K.report().warnings.empty());
  };
  check(1.0);
  check(std::complex<double>(0.6, 0.8));
}

BACKEND_TEST("a declared symmetry mirrors a lone triangle, in solves, products and sums") {
  for_each({.backend = backend, .only = declares_symmetry, .cases = 2, .share = 0.5}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 150, 5);
    const Problem given = triangle_of(A, config.index == 0);
    const Dense B = loads(A.n, 2);
    const auto K = config.assemble(given);
    REQUIRE(multiply(*K, B) == A.dense() * B);
    require_solves(config, *K, A, B);
    require_solves(config, *K->clone(), A, B);
    REQUIRE(entries(*K) == given.dense());

    *K += *config.assemble(given);
    REQUIRE(entries(*K) == 2 * given.dense());
    REQUIRE(multiply(*K, B) == 2 * A.dense() * B);
    const auto whole = config.assemble(A);
    *whole += *K;
    REQUIRE(entries(*whole) == 3 * A.dense());
    *K += *whole;
    REQUIRE(entries(*K) == 5 * A.dense());
  });
}

BACKEND_TEST("a band with one side is mirrored too") {
  const Problem A = dominant_band(Kind::definite, 150, 3);
  for (const bool lower : {true, false}) {
    BandMat<double> K(Pattern::band(A.n, lower ? 3 : 0, lower ? 0 : 3),
                      {.backend = backend, .symmetry = Symmetry::positive_definite});
    for (const auto& [i, j, value] : triangle_of(A, lower).entries) K.add(i, j, value);
    CHECK(residual(A, solve(K, loads(A.n)), loads(A.n)) < 30 * 0x1p-53);
  }
}

BACKEND_TEST("otherwise a triangular matrix is solved as given, with a warning unless it is declared general") {
  for_each({.backend = backend, .kind = Kind::general, .cases = 2, .share = 0.3}, [](const auto& config) {
    const Problem A = triangle_of(dominant_band(Kind::definite, 150, 5), config.index == 0);
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(A.n));
    const auto warnings = K->report().warnings;
    REQUIRE(warnings.size() == (config.settings.symmetry == Symmetry::automatic ? 1 : 0));
    for (const auto& warning : warnings) REQUIRE(warning.find("one triangle") != std::string::npos);
  });
}

}  // namespace gusset::test
