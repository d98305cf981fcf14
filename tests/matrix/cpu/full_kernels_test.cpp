// The CPU's own checks, products and substitutions for a full matrix, at sizes that cut through their blocks.
#include "matrix/backend/backend.hpp"
#include "matrix/cpu/vectorised.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

template <class Body>
void for_each_vector_width(const Body& body) {
  struct Widen {
    ~Widen() { detail::cpu::limit_vector_bytes(64); }
  } const widen;
  for (int bytes = detail::cpu::vector_bytes(); bytes >= 16; bytes /= 2) {
    INFO(bytes << " bytes");
    detail::cpu::limit_vector_bytes(bytes);
    body();
  }
}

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

  TEST_CASE("a product with one triangle is that with the whole matrix") {
    for (const Index n : {1, 6, 2003}) {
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

  TEST_CASE("one or two columns on large full factors need no refinement") {
    constexpr Index n = 1571;
    for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general}) {
      const Config<double> config{
          {.settings = {.backend = "cpu", .storage = Storage::full, .precision = Precision::double_, .threads = 3},
           .kind = kind}};
      INFO(config.describe());
      const Problem A = random_problem(kind, n);
      const auto K = config.assemble(A);
      for_each_vector_width([&] {
        for (const Index columns : {1, 2}) {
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
