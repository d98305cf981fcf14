// singular = "balanced", max_condition, and what a refusal says and leaves behind.
#include <array>
#include <cmath>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

Dense product(const Problem& A, const Dense& X) {
  Dense B(A.n, X.cols);
  for (Index k = 0; k < X.cols; ++k)
    for (const auto& [i, j, value] : A.entries) B(i, k) += value * X(j, k);
  return B;
}

template <class T>
std::unique_ptr<MetaMat<T>> balanced(Config<T> config, const Problem& A) {
  config.settings.singular = Singular::balanced;
  return config.assemble(A);
}

/// Solves for loads in the range of A, whose answers without a null part are no larger than one.
template <class T>
void require_solves_balanced(const Config<T>& config, MetaMat<T>& K, const Problem& A, Index nullity) {
  const Dense B = product(A, loads(A.n, 2));
  const Dense X = solve(K, B);
  REQUIRE(K.report().nullity == nullity);
  REQUIRE(relative_error(product(A, X), B) < 200 * config.epsilon());
  REQUIRE(norm_inf(X) < 8);
}

/// `count` free springs of stiffness 1 to 4, which share no node.
Problem loose_springs(Index count) {
  std::vector<Entry> list;
  for (Index i = 0; i < 2 * count; ++i) {
    const auto k = double(1 + i / 2 % 4);
    list.insert(list.end(), {{i, i, k}, {i, i ^ 1, -k}});
  }
  return {Kind::definite, 2 * count, list};
}

/// A sound matrix of 40 equations with the constraints x0 = x1, x1 = x2, and two that follow from those.
Problem redundant_constraints() {
  std::vector<Entry> list = dominant_band(Kind::definite, 40, 3).entries;
  Index row = 40;
  for (const auto& [a, b] : {std::pair{0, 1}, {1, 2}, {0, 2}, {1, 0}}) {
    list.insert(list.end(), {{row, a, 1}, {a, row, 1}, {row, b, -1}, {b, row, -1}});
    ++row;
  }
  return {Kind::indefinite, row, list};
}

/// I - u u' / u'u
Dense without(const Dense& u) {
  Dense P = (-1 / (transposed(u) * u)(0)) * (u * transposed(u));
  for (Index i = 0; i < u.rows; ++i) P(i, i) += 1;
  return P;
}

struct Oblique {
  Problem A;
  Dense left;  ///< the null vector of its transpose

  Dense load(double imbalance) const {
    Dense b = product(A, loads(A.n));
    for (Index i = 0; i < A.n; ++i) b(i) += imbalance * left(i);
    return b;
  }
};

/// Of nullity one, with about this cosine between its left and its right null vector.
Oblique oblique(double cosine, Random random) {
  constexpr Index n = 30;
  const Dense right = random.dyadic(n, 1);
  Dense left = without(right) * random.dyadic(n, 1);
  for (Index i = 0; i < n; ++i) left(i) += cosine * right(i);
  Dense sound = 0.05 * random.dyadic(n, n);  // with like maxima, so that scaling leaves the angle as it is
  for (Index i = 0; i < n; ++i) sound(i, (i + 1) % n) = 1.5;
  return {{Kind::general, without(left) * sound * without(right)}, left};
}

/// Random and sparse, but that its first row is a combination of the second and the last.
Problem with_redundant_row(Random random) {
  constexpr Index n = 48;
  Dense A(n, n);
  for (Index i = 1; i < n; ++i)
    for (Index count = 0; count < 6; ++count) A(i, count == 0 ? i : random.below(n)) = random.real();
  const double second = random.real(), last = random.real();
  for (Index j = 0; j < n; ++j) A(0, j) = second * A(1, j) + last * A(n - 1, j);
  return {Kind::general, A};
}

/// Two unit springs in series, held by one of this stiffness.
Problem softly_held(double ground) {
  return {Kind::definite, Dense::by_rows({{1 + ground, -1, 0}, {-1, 2, -1}, {0, -1, 1}})};
}

}  // namespace

BACKEND_TEST("a free solid is solved under a balanced load, and refused under any other") {
  const Problem A = Block{2, 2, 5}.stiffness({});
  for_each_accurate({.backend = backend, .kind = A.kind, .cuda_share = 0.5}, [&](const auto& config) {
    const auto K = balanced(config, A);
    require_solves_balanced(config, *K, A, 6);
    REQUIRE((K->report().condition > 10 && K->report().condition < 1e4));
    REQUIRE(K->report().warnings.empty());
    REQUIRE(K->sign_det() == 0);
    if (config.settings.symmetry != Symmetry::general && config.has_inertia())
      REQUIRE(K->inertia() == Inertia{A.n - 6, 0});

    const Index factorizations = K->report().factorizations;
    Dense B = product(A, loads(A.n, 2));
    B(7, 1) += 1e-9 * norm_inf(B);
    REQUIRE(require_error<SolveError>([&] { solve(*K, B); }, {"side 1", "not balanced"}).equation().has_value());
    REQUIRE(solve(*K, Dense(A.n, 1)) == Dense(A.n, 1));
    REQUIRE(K->report().factorizations == factorizations);
  });
}

BACKEND_TEST("random free bars are solved if, and only if, their load is balanced") {
  for_each({.backend = backend, .kind = Kind::definite, .cases = 100, .share = 0.03, .cuda_share = 0.01},
           [](const auto& config) {
             Random random(config.index);
             const Problem A = unsupported_bar(3 + random.below(config.is_accurate() ? 200 : 10), random);
             const auto K = balanced(config, A);
             Dense b(A.n, 1);
             b(0) = 1;
             require_singular(*K, b);
             b(A.n - 1) = -1;
             const Dense x = solve(*K, b);
             double flexibility = 0;
             for (const auto& [i, j, value] : A.entries) flexibility -= i == j + 1 ? 1 / value : 0;
             REQUIRE(std::abs((x(0) - x(A.n - 1)) / flexibility - 1) < (config.is_accurate() ? 1e-9 : 1e-3));
             REQUIRE(norm_inf(x) < 2 * flexibility);
             REQUIRE(K->report().nullity == 1);
           });
}

BACKEND_TEST("redundant constraints are named as such, and counted when they are consistent") {
  const Problem A = redundant_constraints();
  for_each_accurate({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    REQUIRE(require_error<SolveError>([&] { config.assemble(A)->factorize(); }, {"redundant constraints"}).equation() >=
            40);
    const auto K = balanced(config, A);
    require_solves_balanced(config, *K, A, 2);
    if (config.settings.symmetry != Symmetry::general && config.has_inertia()) REQUIRE(K->inertia() == Inertia{40, 2});
    Dense b = loads(A.n);
    for (Index i = 40; i < A.n; ++i) b(i) = 0;
    const Dense x = solve(*K, b);
    REQUIRE(std::abs(x(0) - x(2)) < 1e-14);
    b(43) = 1e-6;
    require_error<SolveError>([&] { solve(*K, b); }, {"contradict"});
  });
}

BACKEND_TEST("a null space of any size is counted") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .cases = 2, .share = 0.4}, [](const auto& config) {
    const bool by_inertia = config.settings.symmetry != Symmetry::general && config.has_ldlt();
    const Index count = config.index == 0 ? 30 : config.is_sparse() && by_inertia ? 3000 : 200;
    const Problem A = loose_springs(count);
    const auto K = balanced(config, A);
    if (by_inertia || count == 30) return require_solves_balanced(config, *K, A, count);
    K->factorize();
    REQUIRE(std::abs(K->report().nullity - count) < count / 10);
    REQUIRE(K->report().warnings.at(0).find("estimate") != std::string::npos);
  });
}

BACKEND_TEST("an unsymmetric load is balanced against the null space of the transpose") {
  const Problem A(Kind::general, Dense::by_rows({{2, -2, 0}, {-1, 4, -3}, {0, -1, 1}}));  // left null vector (1, 2, 6)
  for_each({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    const auto K = balanced(config, A);
    require_solves_balanced(config, *K, A, 1);
    require_singular(*K, Dense::column({1, -1, 0}));
    const Dense x = solve_transposed(*K, Dense::column({1, -1, 0}));
    REQUIRE(relative_error(product(A.transposed(), x), Dense::column({1, -1, 0})) < 100 * config.epsilon());
    require_error<SolveError>([&] { solve_transposed(*K, Dense::column({2, -1, 0})); }, {"not balanced"});
  });
}

BACKEND_TEST("the answer of an unsymmetric system has little part in the null space, however oblique that is") {
  for_each_accurate({.backend = backend, .kind = Kind::general, .cases = 3, .share = 0.5}, [](const auto& config) {
    constexpr Index n = 60;
    const Index nullity = 1 + 2 * config.index;
    Random random(config.index);
    const Problem A(Kind::general, random.dyadic(n, n - nullity) * random.dyadic(n - nullity, n));
    const auto K = balanced(config, A);
    const Dense b = product(A, loads(n));
    const Dense x = solve(*K, b);
    REQUIRE(K->report().nullity == nullity);
    REQUIRE(relative_error(product(A, x), b) < 1e-13);
    REQUIRE(norm_inf(x) < 3);
  });
}

BACKEND_TEST("a load is solved if, and only if, it is balanced, though the two null vectors are nearly orthogonal") {
  const Sweep sweep{.backend = backend, .kind = Kind::general, .cases = 6, .share = 0.5, .cuda_share = 0.2};
  for_each_accurate(sweep, [](const auto& config) {
    const Oblique system = oblique(config.index % 2 == 0 ? 1e-3 : 1e-4, Random(config.index));
    const auto K = balanced(config, system.A);
    require_solves_balanced(config, *K, system.A, 1);
    for (const double imbalance : {1e-9, 1e-4})
      require_error<SolveError>([&] { solve(*K, system.load(imbalance)); }, {"not balanced"});
  });
}

// Rounding splits the double zero eigenvalue by the square root of epsilon, so no shift lies in a gap.
BACKEND_TEST("a matrix whose null vector lies in its range is refused") {
  const Sweep sweep{.backend = backend, .kind = Kind::general, .cases = 60, .share = 0.2, .cuda_share = 0.02};
  for_each_accurate(sweep, [](const auto& config) {
    const Oblique system = oblique(0, Random(config.index));
    for (const double imbalance : {0.0, 1e-8}) require_singular(*balanced(config, system.A), system.load(imbalance));
  });
}

// For these seeds, a single solve of the probe on a tree estimates 5e14 to 9e14.
BACKEND_TEST("a singular matrix is refused though the rounding of its factors holds the first estimate down") {
  constexpr std::array seeds{3615, 7051, 7557, 9492, 14309, 27223, 32043, 33890, 40051};
  const Sweep sweep{.backend = backend, .kind = Kind::general, .cases = std::ssize(seeds), .cuda_share = 0.2};
  for_each_accurate(sweep, [&](const auto& config) {
    const Problem A = with_redundant_row(Random(seeds.at(config.index)));
    require_singular(*config.assemble(A), loads(A.n));
  });
}

BACKEND_TEST("an empty equation is balanced unless it is loaded, in any units and beside a penalty") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .cases = 3, .share = 0.5}, [](const auto& config) {
    const double unit = std::array{1.0, 1e30, 1e-30}[config.index];
    const Problem A(Kind::definite,
                    unit * Dense::by_rows({{1e20, -1, 0, 0}, {-1, 2, -1, 0}, {0, -1, 1, 0}, {0, 0, 0, 0}}));
    const auto K = balanced(config, A);
    const Dense x = solve(*K, unit * Dense::column({1e20, 1, 1, 1e-17}));
    REQUIRE(relative_error(Dense::column({x(0), x(1), x(2)}), Dense::column({1, 3, 4})) < 1e-14);
    REQUIRE(std::abs(x(3)) < 1);
    REQUIRE(require_singular(*K, unit * Dense::column({1e20, 1, 1, 1e-9})) == 3);
  });
}

BACKEND_TEST("a sound matrix is solved alike whatever `singular` says") {
  for_each({.backend = backend, .share = 0.2}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 40, 3);
    const auto K = balanced(config, A);
    REQUIRE(require_solves(config, *K, A, loads(40)) == solve(*config.assemble(A), loads(40)));
    REQUIRE(K->report().nullity == 0);
  });
}

BACKEND_TEST("max_condition moves the limit, and the refusal gives the estimate and the likely causes") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .cuda_share = 0.5}, [](auto config) {
    const Dense b = Dense::column({0, 0, 1});
    const auto K = config.assemble(softly_held(0x1p-50));
    const auto error = require_error<SolveError>([&] { solve(*K, b); }, {"max_condition", "mechanism", "far apart"});
    REQUIRE(error.condition() > 1e15);
    config.settings.max_condition = 1e18;
    K->configure(config.settings);
    REQUIRE(std::abs(solve(*K, b)(2) / 0x1p50 - 1) < 0.5);
    REQUIRE((K->report().digits == 0 && !K->report().warnings.empty()));

    config.settings.max_condition = 1e3;
    require_singular(*config.assemble(softly_held(1e-4)), b);
  });
}

BACKEND_TEST("the condition is that of the present entries, also after a solve that factored and then threw") {
  for_each_accurate({.backend = backend, .kind = Kind::definite, .share = 0.5}, [](const auto& config) {
    const auto K = config.assemble(softly_held(1));
    for (const double ground : {1e-2, 1e-4}) {
      K->set(0, 0, 1 + ground);
      require_error<SolveError>([&] { solve(*K, Dense::column({0, 0, 1e308})); }, {"too large"});
      REQUIRE((K->condition() > 1 / ground && K->condition() < 30 / ground));
    }
    REQUIRE(K->report().factorizations == 2);
  });
}

BACKEND_TEST("mixed precision outlives a refusal, and its double factors for a determinant are made once") {
  const auto only = [](const Choice& choice) { return choice.is_mixed() && choice.has_inertia(); };
  for_each_accurate({.backend = backend, .kind = Kind::definite, .only = only}, [](const auto& config) {
    const auto K = config.assemble(softly_held(0));
    require_singular(*K, loads(3));
    K->add(0, 0, 1);
    require_solves(config, *K, softly_held(1), loads(3));
    REQUIRE(K->report().precision == Precision::mixed);

    K->add(0, 0, 1);
    REQUIRE(K->sign_det() == 1);
    REQUIRE(K->log_det() == doctest::Approx(std::log(2.0)));
    REQUIRE(K->report().factorizations == 2);
    require_solves(config, *K, softly_held(2), loads(3));
    REQUIRE(K->sign_det() == 1);
    REQUIRE(K->report().factorizations == 3);
  });
}

}  // namespace gusset::test
