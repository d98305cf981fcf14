// The CPU's own checks, products and substitutions for a full matrix, at sizes that cut through their blocks.
#include "matrix/backend/backend.hpp"
#include "tests/matrix/cpu/vector_widths.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

detail::Block block_of(Dense& A) { return {A.values.data(), A.rows, A.cols}; }

/// Powers of two, the same for both parts of a complex number.
std::shared_ptr<double> random_scales(detail::Engine& engine, Index length, Random& random) {
  auto scales = engine.vectors().allocate(length);
  for (Index i = 0; i < length; ++i)
    scales.get()[i] = i % 2 == 1 ? scales.get()[i - 1] : double(1 << random.below(8)) / 16;
  return scales;
}

/// Sums of these short fractions are exact in double, in any order.
template <class R>
void check_product(detail::Entries entries, bool transposed) {
  constexpr Index columns = 101;
  const Index length = entries.length();
  Random random(length);
  const Array<R> values(random.dyadic(entries.stride * parts_of(entries.scalar), entries.n));
  entries.values = values.values.data();
  const auto engine = detail::find_backend("cpu").engine({.threads = 3});
  const detail::ScaledMatrix matrix{entries, nullptr, random_scales(*engine, length, random),
                                    random_scales(*engine, length, random)};
  Dense X = random.dyadic(length, columns), Y = X, W = X, y(length, 1), w(length, 1);
  engine->reduce_rows(matrix, detail::Reduction::product, transposed, block_of(X), block_of(Y), block_of(W));
  for (Index j = 0; j < columns; j += 5) {
    engine->reduce_rows(matrix, detail::Reduction::product, transposed, block_of(X).columns(j, 1), block_of(y),
                        block_of(w));
    for (Index i = 0; i < length; ++i) {
      REQUIRE(Y(i, j) == y(i));
      REQUIRE(std::abs(W(i, j) / w(i) - 1) < 1e-5);
    }
  }
}

/// With no large diagonal unless it must be definite, so rows move.
Problem random_problem(Kind kind, Index n) {
  Dense entries = Random(n).dyadic(n, n);
  for (Index j = 0; j < n && kind != Kind::general; ++j)
    for (Index i = 0; i < j; ++i) entries(i, j) = entries(j, i);
  for (Index i = 0; i < n && kind == Kind::definite; ++i) entries(i, i) = 4 * std::round(std::sqrt(n));
  return {kind, entries};
}

template <class T>
void check_lone_defects(detail::Scalar scalar) {
  constexpr Index n = 203;
  Array<T> A(random_problem(Kind::indefinite, n).dense());
  const auto engine = detail::find_backend("cpu").engine({});
  const auto defects = [&] {
    const detail::Entries entries{.n = n, .scalar = scalar, .values = A.values.data(), .stride = n};
    return engine->check_entries({entries, nullptr, nullptr, nullptr}, detail::Check::symmetric).found;
  };
  REQUIRE(defects().asymmetric == detail::nowhere);
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Index j = random.below(n - 1), i = j + 1 + random.below(n - 1 - j);
    T &below = A.values[i + j * n], &above = A.values[j + i * n];
    const T kept = below;
    (trial % 2 == 0 ? below : above) += 1;
    REQUIRE(defects().asymmetric == detail::Position(i + j * n));
    below = above = INFINITY;
    REQUIRE(defects().not_finite == detail::Position(i + j * n));
    below = above = kept;
  }
}

using Complex = std::complex<double>;

/// Each entry is 3 + 4i times a short fraction and a power of i, so its modulus is exact.
std::vector<Complex> exact_moduli(Index n, bool hermitian, double unit) {
  Random random(n);
  const Dense sizes = random.dyadic(n, n);
  std::vector<Complex> A(n * n);
  for (Index j = 0; j < n; ++j)
    for (Index i = j; i < n; ++i) {
      const Complex direction = i == j && hermitian ? 5 : (random.below(2) == 0 ? Complex(3, 4) : Complex(-4, 3));
      A[i + j * n] = unit * sizes(i, j) * direction;
      A[j + i * n] = hermitian ? std::conj(A[i + j * n]) : A[i + j * n];
    }
  return A;
}

/// Against the real matrix of its moduli, which has the same sizes.
void check_complex_sizes(detail::Reduction kind, Index n, bool lower, bool transposed, double unit) {
  std::vector<Complex> A = exact_moduli(n, transposed, unit);
  for (Index j = 1; j < n; ++j) A[(j - 1) + j * n] *= lower ? NAN : 2;
  Dense moduli(n, n), X(2 * n, 1), x(n, 1), found(2 * n, 2), expected(n, 2);
  for (Index at = 0; at < n * n; ++at) moduli.values[at] = unit * std::abs(A[at] / unit);
  const auto engine = detail::find_backend("cpu").engine({.threads = 3});
  Random random(n);
  const detail::ScaledMatrix complex{{.n = n,
                                      .scalar = detail::Scalar::complex_double,
                                      .values = A.data(),
                                      .stride = n,
                                      .lower = lower,
                                      .hermitian = transposed},
                                     nullptr,
                                     random_scales(*engine, 2 * n, random),
                                     random_scales(*engine, 2 * n, random)};
  const detail::ScaledMatrix real{{.n = n, .values = moduli.values.data(), .stride = n, .lower = lower},
                                  nullptr,
                                  engine->vectors().allocate(n),
                                  engine->vectors().allocate(n)};
  for (Index i = 0; i < n; ++i) {
    real.row_scale.get()[i] = complex.row_scale.get()[2 * i];
    real.column_scale.get()[i] = complex.column_scale.get()[2 * i];
    X(2 * i) = X(2 * i + 1) = x(i) = double(random.below(9));
  }
  engine->reduce_rows(complex, kind, transposed, block_of(X), block_of(found).columns(0, 1),
                      block_of(found).columns(1, 1));
  engine->reduce_rows(real, kind, transposed, block_of(x), block_of(expected).columns(0, 1),
                      block_of(expected).columns(1, 1));
  for (Index j = 0; j < 2; ++j)
    for (Index i = 0; i < 2 * n; ++i) REQUIRE(found(i, j) == expected(i / 2, j));
}

}  // namespace

TEST_SUITE("cpu") {
  TEST_CASE("a product with many columns agrees with one column at a time") {
    using detail::Scalar;
    for_each_vector_width([] {
      for (const Index n : {1, 37, 256, 421})
        for (int variant = 0; variant < 8; ++variant) {
          INFO("n = " << n << ", variant " << variant);
          const bool lower = variant % 2 == 1, transposed = variant / 2 % 2 == 1, complex = variant >= 4;
          const auto entries = [&](Scalar scalar) {
            return detail::Entries{
                .n = n, .scalar = scalar, .stride = n + 3, .lower = lower, .hermitian = complex && n % 2 == 1};
          };
          if (variant % 3 == 0) {
            check_product<float>(entries(complex ? Scalar::complex_float : Scalar::float_), transposed);
          } else {
            check_product<double>(entries(complex ? Scalar::complex_double : Scalar::double_), transposed);
          }
        }
    });
  }

  TEST_CASE("one entry that spoils a symmetric matrix is found wherever it lies") {
    for_each_vector_width([] {
      check_lone_defects<double>(detail::Scalar::double_);
      check_lone_defects<float>(detail::Scalar::float_);
    });
  }

  TEST_CASE("one entry that spoils a complex matrix is found wherever it lies") {
    constexpr Index n = 203;
    const auto engine = detail::find_backend("cpu").engine({});
    for_each_vector_width([&] {
      for (const bool hermitian : {false, true}) {
        std::vector<Complex> A = exact_moduli(n, hermitian, 1);
        const auto defects = [&](bool lower) {
          const detail::Entries entries{.n = n,
                                        .scalar = detail::Scalar::complex_double,
                                        .values = A.data(),
                                        .stride = n,
                                        .lower = lower,
                                        .hermitian = hermitian};
          return engine
              ->check_entries({entries, nullptr, nullptr, nullptr},
                              hermitian ? detail::Check::hermitian : detail::Check::symmetric)
              .found;
        };
        REQUIRE(defects(false).asymmetric == detail::nowhere);
        Random random(1);
        for (int trial = 0; trial < 60; ++trial) {
          const Index j = random.below(n - 1), i = j + 1 + random.below(n - 1 - j);
          const bool above = trial % 2 == 1;
          const Index at = above ? j + i * n : i + j * n;
          const Complex kept = A[at];
          A[at] += trial % 4 < 2 ? Complex(1, 0) : Complex(0, 1);
          REQUIRE(defects(false).asymmetric == detail::Position(i + j * n));
          REQUIRE(defects(true).asymmetric == detail::nowhere);
          A[at] = trial % 4 < 2 ? Complex(INFINITY, 0) : Complex(0, NAN);
          REQUIRE(defects(false).not_finite == detail::Position(at));
          REQUIRE(defects(true).not_finite == (above ? detail::nowhere : detail::Position(at)));
          A[at] = kept;
        }
        A[70 + 70 * n] += Complex(0, 1);
        REQUIRE(defects(true).asymmetric == (hermitian ? detail::Position(70 + 70 * n) : detail::nowhere));
      }
    });
  }

  TEST_CASE("the rows of a complex matrix have the sizes of their moduli, however large or small") {
    using detail::Reduction;
    for_each_vector_width([] {
      for (const Reduction kind : {Reduction::sizes, Reduction::anchored, Reduction::logarithms})
        for (const double unit : {1.0, 0x1p-900, 0x1p-500, 0x1p500, 0x1p900})
          for (int variant = 0; variant < 4; ++variant) {
            INFO("kind " << int(kind) << ", unit " << unit << ", variant " << variant);
            check_complex_sizes(kind, unit == 1 ? 211 : 67, variant % 2 == 1, variant >= 2, unit);
          }
    });
  }

  TEST_CASE("a product with one triangle is that with the whole matrix") {
    for (const Index n : {1, 6, 8, 16, 29, 2003}) {
      Dense A = random_problem(Kind::indefinite, n).dense(), X = loads(n, 7);
      const auto engine = detail::find_backend("cpu").engine({.threads = 3});
      Random random(n);
      const auto scales = random_scales(*engine, n, random);
      const auto product = [&](bool lower) {
        Dense both(n, 14);
        const detail::Entries entries{.n = n, .values = A.values.data(), .stride = n, .lower = lower};
        engine->reduce_rows({entries, nullptr, scales, scales}, detail::Reduction::product, false, block_of(X),
                            block_of(both).columns(0, 7), block_of(both).columns(7, 7));
        return both;
      };
      const Dense expected = product(false);
      for (Index j = 1; j < n; ++j) std::fill_n(&A(0, j), j, NAN);
      for_each_vector_width([&] { REQUIRE(product(true) == expected); });
    }
  }

  TEST_CASE("a few columns on large full factors need no refinement") {
    constexpr Index n = 1571;
    for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general}) {
      const Config<double> config{
          {.settings = {.backend = "cpu", .storage = Storage::full, .precision = Precision::double_, .threads = 3},
           .kind = kind}};
      INFO(config.describe());
      const Problem A = random_problem(kind, n);
      const auto K = config.assemble(A);
      for_each_vector_width([&] {
        for (const Index columns : {1, 2, 3, 4}) {
          require_solves(config, *K, A, loads(n, columns));
          REQUIRE(K->report().iterations == 0);
          if (kind == Kind::general) require_solves_transposed(config, *K, A, loads(n, columns));
          REQUIRE(K->report().iterations == 0);
        }
      });
    }
  }

  TEST_CASE("many columns on full factors need no refinement") {
    for_each_vector_width([] {
      for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general})
        for (const Precision precision : {Precision::double_, Precision::single}) {
          const Index n = precision == Precision::single ? 449 : 417;
          const Config<double> config{
              {.settings = {.backend = "cpu", .storage = Storage::full, .precision = precision, .threads = 3},
               .kind = kind}};
          INFO(config.describe());
          const Problem A = random_problem(kind, n);
          const auto K = config.assemble(A);
          const Dense B = loads(n, kind == Kind::general ? 901 : 103);  // the first is work enough for a team
          require_solves(config, *K, A, B);
          REQUIRE(K->report().iterations == 0);
          if (kind == Kind::general) require_solves_transposed(config, *K, A, B);
          REQUIRE(K->report().iterations == 0);
        }
    });
  }
}

}  // namespace gusset::test
