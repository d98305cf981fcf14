// The contract on the paths that only large full matrices take: our own triangular solves, float tiles on the CPU,
// and the tensor cores.
#include <gusset/full_mat.hpp>

#include "tests/support/cards.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faults.hpp"

namespace gusset::test {
namespace {

/// Just enough for the back end's tensor cores or tiles, and a multiple of nothing.
Index large_size(const std::string& backend) { return backend == "cuda" ? 4201 : 601; }

/// Random entries have a norm of about 1.2 sqrt(n). Larger ones on the diagonal make the matrix definite, or not. In a
/// general matrix they lie on a random permutation, so that LU exchanges nearly every row.
Dense random_full(Kind kind, Index n) {
  Random random(n);
  Dense A(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i)
      A(i, j) = kind != Kind::general && i < j ? A(j, i) : static_cast<float>(random.real());
  }
  const std::vector<Index> rows = random.permutation(n);
  for (Index j = 0; j < n; ++j) A(kind == Kind::general ? rows[j] : j, j) = std::round(1.3 * std::sqrt(n));
  for (Index j = 0; j < n && kind == Kind::indefinite; j += 3) A(j, j) *= -1;
  return A;
}

/// |b - A x|_inf / (|A|_inf |x|_inf), for the first and the last column.
double backward_error(const Dense& A, const Dense& X, const Dense& B) {
  const double norm = norm_inf(A);
  double error = 0;
  for (const Index k : {Index{0}, X.cols - 1}) {
    std::vector<long double> r(&B.values[k * B.rows], &B.values[k * B.rows] + B.rows);
    double size = 0;
    for (Index j = 0; j < A.cols; ++j) {
      for (Index i = 0; i < A.rows; ++i) r[i] -= static_cast<long double>(A(i, j)) * X(j, k);
      size = worse(size, std::abs(X(j, k)));
    }
    for (const long double value : r) error = worse(error, static_cast<double>(std::abs(value)) / norm / size);
  }
  return error;
}

Choice choice_of(const std::string& backend, Kind kind, Precision precision) {
  const Symmetry symmetry = kind == Kind::general ? Symmetry::general : Symmetry::automatic;
  return {{.backend = backend, .storage = Storage::full, .symmetry = symmetry, .precision = precision}, kind};
}

/// A symmetric matrix is given as its lower triangle, which lets its upload overlap its factorization.
FullMat<double> borrow(const Dense& A, const Choice& choice) {
  return FullMat<double>(MatrixView<const double>{A.values.data(), A.rows, A.cols},
                         choice.kind == Kind::general ? Part::whole : Part::lower, choice.settings);
}

void check_columns(const Choice& choice, Index n, std::initializer_list<Index> counts) {
  INFO("n = " << n << ", " << choice.describe());
  const Dense A = random_full(choice.kind, n);
  const Dense flipped = transposed(A);
  FullMat<double> K = borrow(A, choice);
  const Dense first = solve(K, loads(n));
  for (const Index columns : counts) {
    const Dense B = loads(n, columns);
    REQUIRE(backward_error(A, solve(K, B), B) <= K.report().tolerance);
    require_path(choice, choice.kind, K.report());
    REQUIRE(K.report().iterations <= 5);
    REQUIRE(backward_error(flipped, solve_transposed(K, B), B) <= K.report().tolerance);
  }
  if (quick()) return;
  K.entries_changed();
  REQUIRE(solve(K, loads(n)) == first);
}

void check_large(const std::string& backend, Kind kind) {
  if (quick()) return check_columns(choice_of(backend, kind, Precision::mixed), large_size(backend), {1});
  for (const Precision precision : {Precision::double_, Precision::mixed, Precision::single})
    check_columns(choice_of(backend, kind, precision), large_size(backend), {1, 2, 11, 70});
}

Block beam(const std::string& backend) { return backend == "cuda" ? Block{4, 4, 55} : Block{2, 2, 21}; }

void check_shifted_stiffness(const std::string& backend) {
  Dense A = Block{8, 8, 17}.clamped().dense();
  for (Index i = 0; i < A.rows; ++i) A(i, i) *= 0.99;
  const Choice choice = choice_of(backend, Kind::indefinite, Precision::mixed);
  FullMat<double> K = borrow(A, choice);
  const Dense b = loads(A.rows);
  const Dense x = solve(K, b);
  CHECK(backward_error(A, x, b) <= K.report().tolerance);
  CHECK(K.report().factorization == Factorization::ldlt);
  CHECK_MESSAGE(K.report().precision == Precision::mixed, K.report().fallback.value_or(""));
}

}  // namespace

BACKEND_TEST("full matrices of many tiles solve any number of columns, transposed too, and repeat their bits") {
  for (const Kind kind : {Kind::definite, Kind::general}) {
    for (const Precision precision : {Precision::double_, Precision::mixed, Precision::single}) {
      check_columns(choice_of(backend, kind, precision), 577, {1, 2, 11, 40, 70});
      if (!quick()) check_columns(choice_of(backend, kind, precision), 512, {1, 2, 11, 40});
    }
  }
}

BACKEND_TEST("a large definite matrix solves any number of columns and repeats its bits") {
  check_large(backend, Kind::definite);
}
TEST_CASE("a large indefinite matrix solves any number of columns and repeats its bits" * doctest::test_suite("cuda")) {
  check_large("cuda", Kind::indefinite);
}
BACKEND_TEST("a large general matrix solves any number of columns and repeats its bits") {
  check_large(backend, Kind::general);
}

// There is a panel of two blocks, then whole ones, then the rest.
TEST_CASE("Cholesky in panels solves, has the determinant, and names a negative pivot in any block" *
          doctest::test_suite("cuda")) {
  const Index n = quick() ? 5201 : 8301;
  Dense A = random_full(Kind::definite, n);
  const Dense b = loads(n);
  for (const Precision precision : {Precision::single, Precision::double_}) {
    Choice choice = choice_of("cuda", Kind::definite, precision);
    choice.settings.symmetry = Symmetry::positive_definite;
    FullMat<double> K = borrow(A, choice);
    const Dense x = solve(K, b);
    CHECK(backward_error(A, x, b) <= K.report().tolerance);
    CHECK(K.report().iterations == 0);
    if (precision == Precision::single || quick()) continue;
    choice.settings.kernels = Kernels::vendor;
    CHECK(K.log_det() == doctest::Approx(borrow(A, choice).log_det()).epsilon(1e-12));
    for (const Index place : {Index{700}, Index{1500}, n - 1}) {
      const double kept = std::exchange(A(place, 0), 2 * A(0, 0));
      K.entries_changed();
      require_error<InputError>([&] { solve(K, b); }, {"equation " + std::to_string(place) + " is negative"});
      A(place, 0) = kept;
    }
  }
}

BACKEND_TEST("the determinant of a large full matrix is the vendor's") {
  for (const Kind kind : {Kind::definite, Kind::general}) {
    const Dense A = random_full(kind, 577);
    Choice choice = choice_of(backend, kind, Precision::double_);
    FullMat<double> K = borrow(A, choice);
    choice.settings.kernels = Kernels::vendor;
    FullMat<double> reference = borrow(A, choice);
    CHECK(K.sign_det() == reference.sign_det());
    CHECK(K.log_det() == doctest::Approx(reference.log_det()).epsilon(1e-12));
  }
}

BACKEND_TEST("large full matrices stay backward stable up to the limit of the condition") {
  for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general}) {
    for (const double condition : {1e8, 1e12}) {
      if (quick()) continue;
      const Dense A = conditioned(kind, 520, condition);
      for (const Precision precision : {Precision::double_, Precision::mixed}) {
        const Choice choice = choice_of(backend, kind, precision);
        INFO("condition " << condition << ", " << choice.describe());
        FullMat<double> K = borrow(A, choice);
        for (const Index columns : {1, 70}) {
          const Dense B = A * loads(A.rows, columns);  // small solutions, for which inverses are at their worst
          const Dense X = solve(K, B);
          REQUIRE(backward_error(A, X, B) <= 4 * K.report().tolerance);
          require_path(choice, kind, K.report());
        }
      }
    }
  }
}

BACKEND_TEST_IN("load", "cuda-load", "mixed equals double on a large beam whose end is moved by a penalty") {
  const Block block = beam(backend);
  Dense A = block.clamped().dense();
  Dense b(A.rows, 1);
  for (const Index equation : block.layer(block.nz, 0)) b(equation) = A(equation, equation) *= 1e20;
  FullMat<double> precise = borrow(A, choice_of(backend, Kind::definite, Precision::double_));
  const Dense expected = solve(precise, b);
  for (const Kind kind : {Kind::definite, Kind::general}) {
    const Choice choice = choice_of(backend, kind, Precision::mixed);
    INFO(choice.describe());
    FullMat<double> K = borrow(A, choice);
    CHECK(relative_error(solve(K, b), expected) < 1e-11);
    require_path(choice, kind, K.report());
    CHECK_MESSAGE(K.report().precision == Precision::mixed, K.report().fallback.value_or(""));
  }
}

BACKEND_TEST_IN("load", "cuda-load", "mixed refuses large singular matrices, under balanced loads too") {
  const Block block = beam(backend);
  Random random(3);
  const Dense singular[] = {block.stiffness({}).dense(), block.stiffness(block.layer(0, 2)).dense(),
                            unsupported_bar(large_size(backend), random).dense()};
  for (const Dense& A : singular) {
    const Dense balanced = A * loads(A.rows);
    for (const Kind kind : {Kind::definite, Kind::general}) {
      FullMat<double> K = borrow(A, choice_of(backend, kind, Precision::mixed));
      require_singular(K, balanced);
    }
  }
}

BACKEND_TEST_IN("load", "cuda-load", "a factorization that starts during the upload still answers to every check") {
  const Index n = large_size(backend);
  Dense A = random_full(Kind::definite, n);
  for (Index j = 1; j < n; ++j) std::fill_n(&A(0, j), j, NAN);  // never read
  const Choice choice = choice_of(backend, Kind::definite, Precision::mixed);
  FullMat<double> K = borrow(A, choice);
  const Dense b = loads(n);

  A(n - 2, n - 3) = HUGE_VAL;
  require_error<InputError>([&] { solve(K, b); }, {"row " + std::to_string(n - 2)});

  A(n - 2, n - 3) = 0;
  A(3, 2) = 2 * A(2, 2);  // Cholesky stops in its first panel, with most columns still on the host
  K.entries_changed();
  const Dense x = solve(K, b);
  CHECK(K.report().factorization == Factorization::ldlt);
  CHECK(relative_error(multiply(K, x), b) < 1e-10);
}

TEST_CASE("a stiffness that is shifted past a few modes keeps float factors" * doctest::test_suite("cuda")) {
  check_shifted_stiffness("cuda");
}
TEST_CASE("a shifted stiffness keeps float factors on the CPU too" * doctest::test_suite("cpu")) {
  check_shifted_stiffness("cpu");
}

TEST_CASE("device failures on the tensor cores leak nothing" * doctest::test_suite("cuda-load")) {
  for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general}) {
    const Dense A = random_full(kind, large_size("cuda"));
    const Dense b = loads(A.rows);
    const Choice choice = choice_of("cuda", kind, Precision::mixed);
    const Index bytes = detail::device_bytes_in_use();
    std::optional<Dense> expected;
    bool fired = true;
    for (long fault = 0; fired; fault += 1 + fault / 40) {  // the later calls only repeat the first panels'
      INFO("fault " << fault);
      {
        FullMat<double> K = borrow(A, choice);
        fired = with_fault(fault, [&] { solve(K, b); });
        const Dense x = solve(K, b);
        require_path(choice, kind, K.report());
        REQUIRE(x == expected.value_or(x));
        expected = x;
      }
      REQUIRE(detail::device_bytes_in_use() == bytes);
    }
    CHECK(backward_error(A, *expected, b) < 30 * choice.epsilon());
  }
}

BACKEND_TEST_IN("load", "cuda-load",
                "left to choose, a matrix that is solved again and again moves to double factors") {
  const Dense A = random_full(Kind::general, backend == "cuda" ? 11000 : 2000);
  Choice choice = choice_of(backend, Kind::general, Precision::automatic);
  choice.settings.threads = 1;
  FullMat<double> K = borrow(A, choice);
  const Dense b = loads(A.rows);
  solve(K, b);
  REQUIRE(K.report().precision == Precision::mixed);
  for (int step = 0; step < 100 && K.report().precision == Precision::mixed; ++step) solve(K, b);
  CHECK(backward_error(A, solve(K, b), b) <= K.report().tolerance);
  const bool pays = backend != "cuda" || card_in_use().fast_doubles();
  CHECK(K.report().precision == (pays ? Precision::double_ : Precision::mixed));
  CHECK(K.report().factorizations == (pays ? 2 : 1));
  CHECK_FALSE(K.report().fallback.has_value());
}

}  // namespace gusset::test
