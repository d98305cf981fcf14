// Determinants, inertia and condition.
#include <array>
#include <cmath>
#include <limits>

#include "tests/support/checks.hpp"

namespace gusset::test {

BACKEND_TEST("determinant and inertia have the matrix's own precision, whatever the settings") {
  for_each({.backend = backend, .cases = 2, .cuda_share = 0.5}, []<class T>(const Config<T>& config) {
    // A dense matrix that needs pivoting, and a shuffled band whose rows are scaled over 24 binary orders.
    Problem A = config.index == 0 ? Problem(config.kind, Array<T>(conditioned(config.kind, 30, 10)).dense())
                                  : dominant_band(config.kind, 150, 4).renumbered(Random(1).permutation(150));
    const Inertia inertia =
        config.index == 0 ? diagonal_signs(Problem(config.kind, spectrum(config.kind, 30, 10))) : diagonal_signs(A);
    for (auto& [i, j, value] : A.entries) value = std::ldexp(value, static_cast<int>(config.index * (i % 13 + j % 13)));
    const Elimination reference(A.dense(), Dense(A.n, 0));

    const auto K = config.assemble(A);
    solve(*K, loads(A.n));
    REQUIRE(K->sign_det() == reference.sign_det);
    REQUIRE(std::abs(K->log_det() - reference.log_det) <
            10 * A.n * std::numeric_limits<T>::epsilon() + 1e-14 * std::abs(reference.log_det));
    if (config.kind == Kind::general || !config.has_inertia()) {
      require_error<InputError>([&] { K->inertia(); });
    } else {
      REQUIRE(K->inertia() == inertia);
    }
    solve(*K, loads(A.n));
    if (config.settings.precision == Precision::single) REQUIRE(K->report().precision == Precision::single);
  });
}

BACKEND_TEST("one negative eigenvalue makes the determinant negative") {
  // The eigenvalues are 3, -1 and 5, under a positive diagonal.
  const Problem A(Kind::indefinite, Dense::by_rows({{1, 2, 0}, {2, 1, 0}, {0, 0, 5}}));
  for_each({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    const auto K = config.assemble(A);
    REQUIRE(K->sign_det() == -1);
    REQUIRE(std::abs(K->log_det() - std::log(15.0)) < 30 * config.epsilon());
    if (config.settings.symmetry == Symmetry::general || !config.has_inertia()) {
      require_error<InputError>([&] { K->inertia(); });
    } else {
      REQUIRE(K->inertia() == Inertia{2, 1});
    }
  });
}

BACKEND_TEST("a negative pivot is seen when it is the last of a whole block") {
  constexpr std::array<Index, 7> sizes{16, 32, 64, 96, 128, 256, 512};
  const auto only = [](const Choice& choice) { return choice.settings.symmetry == Symmetry::automatic; };
  const Sweep sweep{.backend = backend, .kind = Kind::indefinite, .only = only, .cases = sizes.size()};
  for_each(sweep, [&](auto config) {
    const Index n = sizes[config.index];
    Dense arrow = Dense::identity(n);
    for (Index j = 0; j < n - 1; ++j) arrow(n - 1, j) = arrow(j, n - 1) = 0.5;
    const Problem A(Kind::indefinite, arrow);
    config.settings.ordering = Ordering::natural;
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(n));
    if (config.has_inertia()) REQUIRE(K->inertia() == Inertia{n - 1, 1});
    config.settings.symmetry = Symmetry::positive_definite;
    require_error<InputError>([&] { config.assemble(A)->factorize(); }, {"is negative"});
  });
}

BACKEND_TEST("an eigenvalue too small for float still has the right sign") {
  // Float rounds the corner to 1 and loses the determinant, which is -2^-30.
  const Problem A(Kind::indefinite, Dense::by_rows({{1, 1}, {1, 1 - 0x1p-30}}));
  for_each_accurate({.backend = backend, .kind = A.kind}, [&](const auto& config) {
    const auto K = config.assemble(A);
    REQUIRE(K->sign_det() == -1);
    REQUIRE(std::abs(K->log_det() + 30 * std::log(2.0)) < 1e-6);
  });
}

BACKEND_TEST("the condition estimate is close to that of the scaled matrix") {
  for_each({.backend = backend, .cases = 2, .cuda_share = 0.3}, []<class T>(const Config<T>& config) {
    const double condition = config.index == 0 ? 10 : (config.is_accurate() ? 1e8 : 1e3);
    const Dense dense = Array<T>(conditioned(config.kind, 30, condition)).dense();
    // Rows of such a matrix are of one size, so scaling changes its condition little.
    const double exact = norm_inf(dense) * norm_inf(Elimination(dense, Dense::identity(30)).solution);
    const double estimate = config.assemble(Problem(config.kind, dense))->condition();
    REQUIRE(estimate > exact / 10);
    REQUIRE(estimate < exact * 10);
  });
}

}  // namespace gusset::test
