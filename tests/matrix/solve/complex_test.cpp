// Complex matrices, and complex loads on real ones.
#include <array>
#include <complex>

#include <gusset/full_mat.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

using Complex = std::complex<double>;
using Complexes = std::vector<Complex>;

enum class Form { definite, hermitian, symmetric, general };

/// A dominant diagonal, so the signs on it are the inertia. Exact in float.
struct ComplexProblem {
  ComplexProblem(Form matrix_form, Index size) : form(matrix_form), n(size), A(n * n) {
    Random random(n);
    for (Index j = 0; j < n; ++j) {
      at(j, j) = double(3 * n) * (form == Form::definite || j % 3 != 0 ? 1 : -1);
      if (form > Form::hermitian) at(j, j) *= Complex(1, 0.5);
      for (Index i = j + 1; i < n; ++i) {
        const Complex a = at(i, j) = {random.dyadic(), random.dyadic()};
        at(j, i) = form == Form::general ? a + Complex(0.5, 0.25) : form == Form::symmetric ? a : std::conj(a);
      }
    }
  }

  Complex& at(Index i, Index j) { return A[i + j * n]; }

  Complexes times(const Complexes& X, bool transposed = false) const {
    Complexes Y(X.size());
    for (Index k = 0; k < std::ssize(X); k += n)
      for (Index j = 0; j < n; ++j)
        for (Index i = 0; i < n; ++i) Y[k + i] += A[transposed ? j + i * n : i + j * n] * X[k + j];
    return Y;
  }

  template <class T>
  std::unique_ptr<MetaMat<T>> assemble(const Settings& settings) const {
    auto K = make_matrix<T>(Pattern::band(n, n, n), settings);
    for (Index at = 0; at < n * n; ++at) K->add(at % n, at / n, T(A[at]));
    return K;
  }

  Symmetry declaration() const {
    return std::array{Symmetry::positive_definite, Symmetry::hermitian, Symmetry::symmetric,
                      Symmetry::general}[int(form)];
  }

  Form form;
  Index n;
  Complexes A;
};

Complexes complex_columns(Index n, Index columns) {
  Random random(columns);
  Complexes X(n * columns);
  for (Complex& x : X) x = {random.dyadic(), random.dyadic()};
  return X;
}

double gap_between(const Complexes& X, const Complexes& expected) {
  double gap = 0, size = 0;
  for (std::size_t at = 0; at < X.size(); ++at) {
    gap = worse(gap, std::abs(X[at] - expected[at]));
    size = std::max(size, std::abs(expected[at]));
  }
  return gap / size;
}

template <class T>
Complexes solved_by(MetaMat<T>& K, const Complexes& B, bool transposed = false) {
  std::vector<std::complex<RealOf<T>>> X(B.begin(), B.end());
  const MatrixView<std::complex<RealOf<T>>> view{X.data(), K.size(), std::ssize(B) / K.size()};
  transposed ? K.solve_transposed(view, view) : K.solve(view, view);
  return {X.begin(), X.end()};
}

/// Calls body(T{}, settings, form) for each type, precision and form, with the symmetry found and declared.
template <class Body>
void for_each_complex(const std::string& backend, const Body& body) {
  for (const Form form : {Form::definite, Form::hermitian, Form::symmetric, Form::general})
    for (const auto precision : {Precision::double_, Precision::mixed, Precision::single}) {
      if (quick() && precision != Precision::mixed) continue;
      for (const bool declared : {false, true}) {
        INFO("form " << int(form) << ", " << std::string(to_string(precision)) << (declared ? ", declared" : ""));
        const Symmetry symmetry = declared ? ComplexProblem(form, 0).declaration() : Symmetry::automatic;
        const Settings settings{.backend = backend, .symmetry = symmetry, .precision = precision};
        body(Complex{}, settings, form);
        if (!declared) body(std::complex<float>{}, settings, form);
      }
    }
}

template <class T>
double rounding_of(const Settings& settings) {
  return sizeof(T) == 8 || settings.precision == Precision::single ? 0x1p-24 : 0x1p-53;
}

}  // namespace

BACKEND_TEST("complex matrices of every form are solved and multiplied, in every precision") {
  for_each_complex(backend, []<class T>(T, Settings settings, Form form) {
    for (const Index n : {1, 2, 67, 150, 131}) {
      if (n == 131) settings.storage = Storage::sparse;
      const ComplexProblem problem(form, n);
      const auto K = problem.assemble<T>(settings);
      for (const Index columns : {1, 3, 17}) {
        const Complexes X = complex_columns(n, columns);
        REQUIRE(gap_between(solved_by(*K, problem.times(X)), X) < 60 * rounding_of<T>(settings));
        REQUIRE(gap_between(solved_by(*K, problem.times(X, true), true), X) < 60 * rounding_of<T>(settings));
        std::vector<T> Y(X.begin(), X.end());
        K->multiply({Y.data(), n, columns}, {Y.data(), n, columns});
        REQUIRE(Complexes(Y.begin(), Y.end()) == problem.times(X));
      }
      const Report report = K->report();
      REQUIRE((report.precision == settings.precision && report.factorizations == 1 && report.condition < 10));
      if (n < 3) continue;
      const bool by_lu = form == Form::general;
      REQUIRE(report.factorization == (by_lu                    ? Factorization::lu
                                       : form == Form::definite ? Factorization::cholesky
                                                                : Factorization::ldlt));
    }
  });
}

BACKEND_TEST("a complex matrix has the determinant and the inertia of its real counterpart") {
  for_each_complex(backend, []<class T>(T, const Settings& settings, Form form) {
    ComplexProblem problem(form, 8);
    if (form != Form::definite) problem.at(0, 0) = problem.at(1, 1) = 0;  // for a 2 x 2 pivot
    if (form != Form::definite) problem.at(0, 1) *= 64, problem.at(1, 0) *= 64;
    Dense real(16, 16);
    for (Index at = 0; at < 64; ++at) {
      const Index i = at % 8 * 2, j = at / 8 * 2;
      real(i, j) = real(i + 1, j + 1) = problem.A[at].real();
      real(i, j + 1) = -(real(i + 1, j) = problem.A[at].imag());
    }
    const auto K = problem.assemble<T>(settings);
    REQUIRE(std::abs(K->log_det() - Elimination(real, Dense(16, 0)).log_det / 2) < (sizeof(T) == 8 ? 1e-4 : 1e-12));
    if (form > Form::hermitian) {
      require_error<InputError>([&] { K->sign_det(); }, {"Hermitian"});
      require_error<InputError>([&] { K->inertia(); }, {"Hermitian"});
      return;
    }
    const Index negatives = form == Form::definite ? 0 : 3;
    REQUIRE(K->sign_det() == (negatives == 0 ? 1 : -1));
    REQUIRE(K->inertia() == Inertia{8 - negatives, negatives});
  });
}

TREE_TEST("a Hermitian matrix has its inertia under the vendor's kernels, which may give it LU") {
  const ComplexProblem problem(Form::hermitian, 9);
  const auto K = problem.assemble<Complex>({.backend = backend, .storage = Storage::full, .kernels = Kernels::vendor});
  const Complexes X = complex_columns(9, 2);
  REQUIRE(gap_between(solved_by(*K, problem.times(X)), X) < 1e-14);
  REQUIRE(K->report().factorization == (backend == "cuda" ? Factorization::lu : Factorization::ldlt));
  REQUIRE(K->inertia() == Inertia{6, 3});
}

BACKEND_TEST("a complex matrix that is singular, not finite or falsely declared is refused") {
  for_each_complex(backend, []<class T>(T, Settings settings, Form form) {
    ComplexProblem problem(form, 12);
    const auto K = problem.assemble<T>(settings);
    K->add(7, 5, T(0, NAN));
    require_error<InputError>([&] { K->factorize(); }, {"NaN", "row 7, column 5"});
    K->set(7, 5, T(problem.at(7, 5) + Complex(0, 1)));
    if (settings.symmetry != Symmetry::automatic && form != Form::general)
      require_error<InputError>([&] { K->factorize(); }, {"row 7, column 5", "mirror image"});
    Complexes b(12);
    b[9] = {0, INFINITY};
    require_error<InputError>([&] { solved_by(*K, b); }, {"row 9, column 0"});

    // Equation 4 repeats equation 3, in its row and its column.
    for (Index k = 0; k < 12; ++k) problem.at(4, k) = problem.at(3, k);
    for (Index k = 0; k < 12; ++k) problem.at(k, 4) = problem.at(k, 3);
    const auto equation = require_error<SolveError>([&] { problem.assemble<T>(settings)->factorize(); }).equation();
    REQUIRE((equation == 3 || equation == 4));
    settings.singular = Singular::balanced;
    const auto free = problem.assemble<T>(settings);
    b = problem.times(complex_columns(12, 1));
    REQUIRE(gap_between(problem.times(solved_by(*free, b)), b) < 100 * rounding_of<T>(settings));
    REQUIRE(free->report().nullity == 1);
    b[3] += Complex(0, 1);
    require_error<SolveError>([&] { solved_by(*free, b); }, {"not balanced"});
  });
}

BACKEND_TEST("one triangle of a complex matrix stands for the whole, conjugated if it is declared Hermitian") {
  for_each_complex(backend, []<class T>(T, const Settings& settings, Form form) {
    if (form == Form::general || settings.symmetry == Symmetry::automatic) return;
    const ComplexProblem problem(form, 40);
    const Complexes x = complex_columns(40, 17), b = problem.times(x);
    for (const bool lower : {true, false}) {
      std::vector<T> half(problem.A.size()), values;
      std::vector<Index> offsets{0}, rows;
      for (Index at = 0; at < 1600; ++at) {
        if (lower ? at % 40 >= at / 40 : at % 40 <= at / 40) {
          values.push_back(half[at] = T(problem.A[at]));
          rows.push_back(at % 40);
        }
        if (at % 40 == 39) offsets.push_back(std::ssize(rows));
      }
      const Compressed where{offsets, rows, Compressed::By::columns, true};
      const auto require_answer = [&](MetaMat<T>& K) {
        REQUIRE(gap_between(solved_by(K, b), x) < 60 * rounding_of<T>(settings));
      };
      const Pattern pattern(where);
      const auto added = make_matrix<T>(pattern, settings), assigned = make_matrix<T>(pattern, settings);
      added->add(where, values);
      require_answer(*added);
      assigned->assign(ValueMap(pattern, where), values);
      require_answer(*assigned);
      if (settings.backend == "cluster") continue;  // whose complex matrices are sparse
      FullMat<T> borrowed(MatrixView<const T>{half.data(), 40, 40}, lower ? Part::lower : Part::whole, settings);
      require_answer(borrowed);
    }
  });
}

BACKEND_TEST("a damped chain is solved in any units, and mixed is as good as double") {
  constexpr Index n = 120;
  for (const bool unsymmetric : {false, true}) {
    ComplexProblem problem(Form::general, n);
    Random random(3);
    std::vector<double> row(n), column(n);
    for (Index i = 0; i < n; ++i) column[i] = row[i] = std::exp2(double(random.below(100) - 50));
    for (Index i = 0; unsymmetric && i < n; ++i) row[i] = std::exp2(double(random.below(100) - 50));
    for (Index at = 0; at < n * n; ++at) {
      const Index i = at % n, j = at / n;
      const double stiffness = i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
      problem.A[at] = (stiffness * Complex(1, 0.02) - (i == j ? 0.3 : 0)) * row[i] * column[j];
    }
    const Complexes expected = complex_columns(n, 1);
    Complexes x = expected;
    for (Index i = 0; i < n; ++i) x[i] /= column[i];
    const auto K = problem.assemble<Complex>({.backend = backend, .precision = Precision::mixed});
    x = solved_by(*K, problem.times(x));
    for (Index i = 0; i < n; ++i) x[i] *= column[i];
    CHECK(gap_between(x, expected) < 1e-12);
    CHECK(K->report().precision == Precision::mixed);
  }
}

BACKEND_TEST("a complex load is solved on the factors of a real matrix") {
  for_each({.backend = backend, .share = 0.2}, [](const auto& config) {
    const Problem A = dominant_band(config.kind, 40, 3);
    ComplexProblem same(Form::general, 40);
    std::ranges::copy(A.dense().values, same.A.begin());
    const auto K = config.assemble(A);
    const Complexes X = complex_columns(40, 2);
    REQUIRE(gap_between(solved_by(*K, same.times(X)), X) < 200 * config.epsilon());
    REQUIRE(gap_between(solved_by(*K, same.times(X, true), true), X) < 200 * config.epsilon());
    REQUIRE(K->report().factorizations == 1);
  });
}

TEST_CASE("a complex matrix is refused band storage" * doctest::test_suite("cpu")) {
  require_error<InputError>([] { make_matrix<Complex>(Pattern(300), {.storage = Storage::band}); }, {"full storage"});
}

}  // namespace gusset::test
