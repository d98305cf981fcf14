// The CPU's own factors of a full matrix beside LAPACK's, with no refinement to hide an error.
#include "matrix/backend/backend.hpp"
#include "matrix/cpu/scalars.hpp"
#include "tests/matrix/cpu/vector_widths.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

template <class F>
class BareFactors {
  using Wide = detail::cpu::Wide<F>;
  static constexpr Index parts = detail::parts_of(detail::scalar_of<F>);

 public:
  /// Random entries, with a large diagonal only if they must be definite.
  BareFactors(Factorization method, bool hermitian, Index n, int threads)
      : entries(n * n),
        n_(n),
        options_{.symbolic = std::make_shared<detail::Symbolic>(detail::Symbolic{n}),
                 .method = method,
                 .scalar = detail::scalar_of<F>,
                 .hermitian = hermitian},
        engine_(detail::find_backend("cpu").engine({.threads = threads})) {
    Random random(n);
    const MatrixView<RealOf<F>> numbers = detail::as_real(MatrixView<F>{entries.data(), n, n});
    std::generate_n(numbers.data, numbers.rows * n, [&] { return RealOf<F>(random.real()); });
    for (Index j = 0; j < n && method != Factorization::lu; ++j) {
      for (Index i = 0; i < j; ++i) at(i, j) = hermitian ? detail::cpu::conjugate(at(j, i)) : at(j, i);
      if (hermitian) at(j, j) = std::real(at(j, j));
      if (method == Factorization::cholesky) at(j, j) = RealOf<F>(2 * std::sqrt(n));
    }
  }

  F& at(Index i, Index j) { return entries[i + j * n_]; }

  detail::Factored factor(Kernels kernels) {
    const auto ones = engine_->vectors().allocate(parts * n_);
    std::fill_n(ones.get(), parts * n_, 1.0);
    options_.kernels = kernels;
    const detail::Entries stored{.n = n_, .scalar = options_.scalar, .values = entries.data(), .stride = n_};
    return engine_->factor({stored, nullptr, ones, ones}, options_);
  }

  Dense solve(const detail::Factors& factors, Dense B, bool transposed) {
    factors.solve(*engine_, {B.values.data(), B.rows, B.cols}, transposed);
    return B;
  }

  /// The normwise backward error of the first and last columns, in roundings.
  double error(const detail::Factors& factors, Index columns, bool transposed) {
    const Dense B = loads(parts * n_, columns), X = solve(factors, B, transposed);
    double worst = 0;
    for (const Index column : {Index{0}, columns - 1}) {
      const auto* const x = reinterpret_cast<const Wide*>(&X.values[column * X.rows]);
      const auto* const b = reinterpret_cast<const Wide*>(&B.values[column * B.rows]);
      double residual = 0, terms = 0;
      for (Index i = 0; i < n_; ++i) {
        Wide sum = b[i];
        double size = 0;
        for (Index j = 0; j < n_; ++j) {
          const Wide term = detail::cpu::times(Wide(transposed ? detail::cpu::conjugate(at(j, i)) : at(i, j)), x[j]);
          sum -= term;
          size += detail::cpu::magnitude(term);
        }
        residual = detail::larger(residual, std::abs(sum));
        terms = std::max(terms, size);
      }
      worst = detail::larger(worst, residual / terms / std::numeric_limits<RealOf<F>>::epsilon());
    }
    return worst;
  }

  detail::Determinant determinant(const detail::Factors& factors) { return factors.determinant(*engine_); }

  std::vector<F> entries;

 private:
  Index n_;
  detail::FactorOptions options_;
  std::unique_ptr<detail::Engine> engine_;
};

template <class F>
void check_bare_factors(Factorization method, bool hermitian, Index n, int threads) {
  INFO(to_string(method) << ", hermitian " << hermitian << ", n = " << n << ", " << sizeof(F) << " bytes");
  BareFactors<F> matrix(method, hermitian, n, threads), reference(method, hermitian, n, 1);
  const auto own = matrix.factor(Kernels::tuned).factors, vendor = reference.factor(Kernels::vendor).factors;
  REQUIRE((own && vendor));
  const double allowed = (method == Factorization::ldlt ? 40 : 5) * std::max(1.0, reference.error(*vendor, 4, false));
  for (const Index columns : {1, 2, 3, 13})
    for (const bool transposed : {false, true}) REQUIRE(matrix.error(*own, columns, transposed) < allowed);
  const detail::Determinant found = matrix.determinant(*own), expected = matrix.determinant(*vendor);
  const double slack = 1e6 * std::numeric_limits<RealOf<F>>::epsilon();
  REQUIRE(std::abs(found.log_abs - expected.log_abs) < slack);
  REQUIRE(std::abs(found.phase - expected.phase) < slack);
  if (method == Factorization::ldlt && hermitian) REQUIRE(found.negatives == expected.negatives);

  const Dense B = loads(n * Index{sizeof(F) / sizeof(RealOf<F>)}, 3);
  REQUIRE(matrix.solve(*matrix.factor(Kernels::tuned).factors, B, false) == matrix.solve(*own, B, false));
}

template <class F>
void check_every_method(Index n, int threads) {
  for (const Factorization method : {Factorization::cholesky, Factorization::ldlt, Factorization::lu})
    check_bare_factors<F>(method, true, n, threads);
  if (ComplexScalar<F>) check_bare_factors<F>(Factorization::ldlt, false, n, threads);
}

}  // namespace

TEST_SUITE("cpu") {
  TEST_CASE("full factors are as accurate as LAPACK's, at sizes that cut through their strips and panels") {
    for_each_vector_width([] {
      for (const Index n : {1, 2, 7, 17, 33, 64, 65, 131, 200}) {
        check_every_method<float>(n, 1);
        check_every_method<double>(n, 1);
        check_every_method<std::complex<float>>(n, 1);
        check_every_method<std::complex<double>>(n, 1);
      }
    });
  }

  TEST_CASE("full factors from a team of any size are as accurate, and repeat their bits") {
    check_every_method<double>(811, 2);
    check_every_method<double>(769, 7);
    check_every_method<std::complex<float>>(643, 3);
    check_every_method<std::complex<double>>(491, 16);
  }

  TEST_CASE("a team stops at the pivot that fails, in whichever panel") {
    constexpr Index n = 803;
    for (const Factorization method : {Factorization::cholesky, Factorization::lu})
      for (const Index equation : {0, 63, 64, 301, 802}) {
        BareFactors<double> matrix(method, true, n, 5);
        std::fill_n(&matrix.at(0, equation), n, 0.0);
        const detail::Factored result = matrix.factor(Kernels::tuned);
        REQUIRE(result.factors == nullptr);
        REQUIRE(result.failed_equation == equation);
      }
  }
}

}  // namespace gusset::test
