// Each way of substituting many columns in full factors. Refinement would hide a slip, so none may be needed.
#include <gusset/full_mat.hpp>

#include "matrix/cpu/scalars.hpp"
#include "tests/support/cards.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// Well conditioned and exact in float. Rows must be exchanged unless it is definite.
template <class T>
class WideProblem {
 public:
  static constexpr Index n = 577;
  static constexpr Index period = 7;  ///< of the columns, and prime to every group of them

  explicit WideProblem(Symmetry symmetry) : symmetry_(symmetry), A_(n * n), X_(n * period) {
    Random random(n);
    const auto number = [&]() -> T {
      if constexpr (ComplexScalar<T>) return {random.dyadic(), random.dyadic()};
      return random.dyadic();
    };
    std::ranges::generate(A_, number);
    std::ranges::generate(X_, number);
    const MatrixView<T> A{A_.data(), n, n};
    for (Index j = 0; j < n; ++j) {
      A(j, j) = 0;
      A(symmetry == Symmetry::positive_definite ? j : std::min(j ^ 1, n - 1), j) = 128;
      for (Index i = 0; i < j && symmetry != Symmetry::general; ++i)
        A(i, j) = symmetry == Symmetry::symmetric ? A(j, i) : detail::cpu::conjugate(A(j, i));
    }
  }

  void check(const std::string& backend, Precision precision, std::initializer_list<Index> counts) const {
    FullMat<T> K(MatrixView<const T>{A_.data(), n, n}, Part::whole,
                 {.backend = backend, .symmetry = symmetry_, .precision = precision});
    for (const bool transposed : {false, true}) {
      std::vector<T> B(n * period);
      for (Index at = 0; at < n * period; ++at)
        for (Index i = at % n, j = 0; j < n; ++j) B[at] += A_[transposed ? j + i * n : i + j * n] * X_[at - i + j];
      for (const Index columns : counts) {
        INFO(to_string(symmetry_) << ", " << to_string(precision) << ", " << columns
                                  << (transposed ? " transposed" : ""));
        std::vector<T> Y(n * columns);
        for (Index at = 0; at < n * columns; ++at) Y[at] = B[at % (n * period)];
        const MatrixView<T> view{Y.data(), n, columns};
        transposed ? K.solve_transposed(view, MatrixView<const T>(view)) : K.solve(view, MatrixView<const T>(view));
        double gap = 0;
        for (Index at = 0; at < n * columns; ++at)
          gap = worse(gap, detail::cpu::magnitude(Y[at] - X_[at % (n * period)]));
        REQUIRE(gap < 100 * (precision == Precision::single ? 0x1p-24 : 0x1p-53));
        REQUIRE(K.report().iterations == 0);
      }
    }
  }

 private:
  Symmetry symmetry_;
  std::vector<T> A_;
  std::vector<T> X_;
};

void check_every_type(std::initializer_list<Index> counts) {
  for (const Symmetry symmetry : {Symmetry::positive_definite, Symmetry::symmetric, Symmetry::general})
    for (const Precision precision : {Precision::double_, Precision::single}) {
      if (quick() && symmetry == Symmetry::positive_definite) continue;
      WideProblem<double>(symmetry).check("cuda", precision, counts);
      WideProblem<std::complex<double>>(symmetry).check("cuda", precision, counts);
    }
}

}  // namespace

TEST_SUITE("cuda") {
  TEST_CASE("wide solves on the tensor cores need no refinement") { check_every_type({5, 41}); }

  TEST_CASE("thousands of columns need no refinement") { check_every_type({2601}); }

  TEST_CASE("wide solves on a card with slow doubles need no refinement") {
    const ImposedCard imposed(ampere);
    check_every_type({11, 70});
  }
}

BACKEND_TEST_IN("load", "cuda-load", "a few columns more than a batch, and many more, are all solved") {
  WideProblem<double>(Symmetry::general).check(backend, Precision::double_, {13'900, 18'000});
}

}  // namespace gusset::test
