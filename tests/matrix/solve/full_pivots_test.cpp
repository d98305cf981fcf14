// Full matrices of several blocks, whose pivots fail in each possible place.
#include <complex>
#include <numeric>

#include <gusset/full_mat.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

enum class Indefinite {
  random,
  zero_diagonal,
  zero_blocks,
  multipliers_first,
  multipliers_between,
  weak_pivots,
  ladder,  ///< a chain with no diagonal, whose links grow along it, and are far apart in the numbering
  unsymmetric
};

/// `inertia` is set where the shape proves it.
template <class T>
std::vector<T> indefinite_entries(Indefinite shape, Index n, bool hermitian, std::optional<Inertia>& inertia) {
  const auto is_multiplier = [&](Index i) { return shape == Indefinite::multipliers_first ? i < n / 3 : i % 3 == 0; };
  const auto is_weak = [&](Index i) { return i % 70 == 69 && i + 150 < n; };  // but for rows far below
  const bool saddle = shape == Indefinite::multipliers_first || shape == Indefinite::multipliers_between;
  Random random(n);
  const auto next = [&](bool real) {
    T entry = random.dyadic();
    if constexpr (ComplexScalar<T>) entry += T(0, real ? 0 : random.dyadic());
    return entry;
  };
  std::vector<T> A(n * n);
  const auto put = [&](Index i, Index j, T entry) {
    A[i + j * n] = A[j + i * n] = entry;
    if constexpr (ComplexScalar<T>) A[j + i * n] = hermitian ? std::conj(entry) : entry;
    if (shape == Indefinite::unsymmetric) A[j + i * n] = next(false);
  };
  for (Index j = 0; j < n && shape != Indefinite::ladder; ++j)
    for (Index i = j; i < n; ++i) {
      T entry = next(i == j && hermitian);
      if (saddle && i == j) entry += 4 * std::sqrt(n);
      if (saddle && is_multiplier(i) && is_multiplier(j)) entry = 0;
      if (shape == Indefinite::zero_diagonal && i == j) entry = 0;
      if (shape == Indefinite::zero_blocks && (i < n / 2) == (j < n / 2)) entry = 0;
      if (shape == Indefinite::weak_pivots && (is_weak(i) || (is_weak(j) && i < j + 130))) entry *= 0x1p-20;
      put(i, j, entry);
    }
  if (shape == Indefinite::ladder) {
    const std::vector<Index> place = random.permutation(n);
    for (Index k = 1; k < n; ++k) put(place[k], place[k - 1], std::ldexp(k % 2 == 0 ? 0.25 : 1, int(k % 6)));
  }
  if (shape == Indefinite::zero_blocks || shape == Indefinite::ladder) inertia = {n / 2, n / 2};
  if (saddle) inertia = {n - n / 3, n / 3};
  return A;
}

/// The largest error in the solution of A X = B, or of its transpose, for known X.
template <class T>
double error_in_columns(FullMat<T>& K, const std::vector<T>& A, Index columns, bool transposed) {
  const Index n = K.size();
  const Dense expected = loads(n, columns);
  std::vector<T> X(n * columns);
#pragma omp parallel for if (n > 1000)
  for (Index k = 0; k < columns; ++k)
    for (Index j = 0; j < n; ++j)
      for (Index i = 0; i < n; ++i) X[(transposed ? j : i) + k * n] += A[i + j * n] * expected(transposed ? i : j, k);
  const MatrixView<T> view{X.data(), n, columns};
  transposed ? K.solve_transposed(view, view) : K.solve(view, view);
  double error = 0;
  for (Index at = 0; at < n * columns; ++at) error = worse(error, std::abs(X[at] - expected.values[at]));
  return error;
}

template <class T>
void check_indefinite(const std::string& backend, Indefinite shape, Index n, bool hermitian) {
  INFO("shape ", int(shape), ", n = ", n, ", hermitian ", hermitian, ", bytes ", sizeof(T));
  std::optional<Inertia> inertia;
  const std::vector<T> A = indefinite_entries<T>(shape, n, hermitian, inertia);
  const auto matrix = [&](Symmetry symmetry, Precision precision, const std::string& where,
                          Kernels kernels = Kernels::tuned) {
    Settings settings{.backend = where, .precision = precision};
    settings.symmetry = symmetry;
    settings.kernels = kernels;
    return std::make_unique<FullMat<T>>(MatrixView<const T>{A.data(), n, n}, Part::whole, settings);
  };
  const bool lu = shape == Indefinite::unsymmetric;
  const Symmetry symmetry = lu ? Symmetry::general : (hermitian ? Symmetry::hermitian : Symmetry::symmetric);
  std::unique_ptr<FullMat<T>> K;
  for (const Precision precision : {Precision::mixed, Precision::double_}) {
    K = matrix(symmetry, precision, backend);
    for (const Index columns : {1, 5, 70}) {
      if (columns > 5 && (backend == "cpu" || (quick() && n < 1000))) continue;
      const double error =
          error_in_columns(*K, A, columns, columns == 5 || (columns > 5 && shape >= Indefinite::weak_pivots));
      const Report report = K->report();
      INFO(columns, " columns, ", report.iterations, " steps, ", report.fallback.value_or("no fallback"));
      CHECK(error < 1e-14 * report.condition);
      CHECK(report.factorization == (lu ? Factorization::lu : Factorization::ldlt));
      if (report.condition < 1e6) CHECK(report.precision == precision);
      if (precision == Precision::double_) CHECK(report.iterations <= 2);
    }
  }
  if (quick() && n > 1000) return;
  const double log_det = matrix(Symmetry::general, Precision::double_, backend, Kernels::vendor)->log_det();
  CHECK(K->log_det() == doctest::Approx(log_det).epsilon(1e-10));
  if (lu || !hermitian) return;
  const Kernels reference = n < 1000 ? Kernels::vendor : Kernels::tuned;
  CHECK(K->inertia() == (inertia ? *inertia : matrix(symmetry, Precision::double_, "cpu", reference)->inertia()));
}

void check_shapes(const std::string& backend, std::initializer_list<Index> sizes, Index complex_size) {
  for (int at = 0; at <= int(Indefinite::unsymmetric); ++at) {
    for (const Index n : sizes) check_indefinite<double>(backend, Indefinite(at), n, true);
    for (const bool hermitian : {true, false})
      check_indefinite<std::complex<double>>(backend, Indefinite(at), complex_size, hermitian);
  }
}

}  // namespace

TEST_CASE("full factors are stable and have the inertia, wherever pivots fail" * doctest::test_suite("cpu")) {
  check_shapes("cpu", {66, 192, 198, 444, 1002}, 402);
}

TEST_CASE("full factors on the GPU are stable and have the inertia, wherever pivots fail" *
          doctest::test_suite("cuda")) {
  if (!quick()) return check_shapes("cuda", {6, 66, 132, 384, 1158}, 774);
  check_indefinite<double>("cuda", Indefinite::zero_diagonal, 138, true);
  check_indefinite<std::complex<double>>("cuda", Indefinite::zero_blocks, 102, true);
}

TEST_CASE("LU in panels exchanges rows between thread blocks" * doctest::test_suite("cuda")) {
  check_indefinite<double>("cuda", Indefinite::unsymmetric, quick() ? 774 : 2244, false);
}

TEST_CASE("large full factors on the GPU are stable and have the inertia" * doctest::test_suite("cuda")) {
  for (const Indefinite shape : {Indefinite::random, Indefinite::unsymmetric, Indefinite::zero_blocks}) {
    check_indefinite<std::complex<double>>("cuda", shape, 4110, shape != Indefinite::random);
    check_indefinite<double>("cuda", shape, 4206, true);
    if (quick() && shape == Indefinite::unsymmetric) return;
  }
}

TEST_CASE("a full indefinite matrix with dependent or empty columns is refused" * doctest::test_suite("cuda")) {
  const Index n = 300;
  for (const Indefinite shape : {Indefinite::random, Indefinite::zero_blocks, Indefinite::multipliers_first})
    for (const Precision precision : {Precision::double_, Precision::mixed}) {
      std::optional<Inertia> inertia;
      std::vector<double> A = indefinite_entries<double>(shape, n, true, inertia);
      for (Index i = 0; i < n; ++i) A[i + 70 * n] = A[i + 3 * n];
      for (Index j = 0; j < n; ++j) A[70 + j * n] = A[3 + j * n];
      FullMat<double> K(MatrixView<const double>{A.data(), n, n}, Part::whole,
                        {.backend = "cuda", .precision = precision});
      const Index equation = require_singular(K, loads(n));
      if (shape != Indefinite::zero_blocks) CHECK((equation == 3 || equation == 70));
    }
}

}  // namespace gusset::test
