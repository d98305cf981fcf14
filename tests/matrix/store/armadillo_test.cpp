// The overloads that take Armadillo types, and matrices that adopt or borrow the host's memory.
#include <functional>

#include <gusset/gusset.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

template <class T>
arma::Mat<T> to_arma(const Dense& A) {
  return arma::Mat<T>(Array<T>(A).values.data(), A.rows, A.cols);
}

template <class T>
Dense to_dense(const arma::Mat<T>& A) {
  Dense result(static_cast<Index>(A.n_rows), static_cast<Index>(A.n_cols));
  std::copy(A.begin(), A.end(), result.values.begin());
  return result;
}

/// What must never be read is NaN.
template <class T>
arma::Mat<T> given_as(Part part, const Problem& A) {
  arma::Mat<T> given = to_arma<T>(A.dense());
  for (Index j = 0; part == Part::lower && j < A.n; ++j) std::fill_n(given.colptr(j), j, arma::Datum<T>::nan);
  return given;
}

Sweep full_matrices(const std::string& backend, std::optional<Kind> kind, double share) {
  return {.backend = backend, .kind = kind, .only = std::not_fn(&Choice::is_sparse), .share = share};
}

}  // namespace

BACKEND_TEST("Armadillo matrices go in and come out") {
  for_each({.backend = backend, .kind = Kind::general, .share = 0.3}, []<class T>(const Config<T>& config) {
    const Problem A(Kind::general, Dense::by_rows({{4, 0, 1}, {0, 2, 0}, {-1, 0, 5}}));
    const auto K = config.zeros(A.pattern);
    K->add(arma::uvec{2, 0}, arma::Mat<T>{{5, -1}, {0, 4}});
    arma::SpMat<T> sparse(3, 3);
    sparse(1, 1) = 2;
    sparse(0, 2) = 1;
    K->add(sparse);
    require_error<InputError>([&] { K->add(arma::SpMat<T>(3, 2)); });
    require_error<InputError>([&] { K->add(arma::SpMat<T>(4, 4)); });
    REQUIRE(entries(*K) == A.dense());
    REQUIRE(to_dense(K->diagonal()) == Dense::column({4, 2, 5}));

    const Dense B = loads(3, 2);
    const auto require_answer = [&](const Problem& solved, const arma::Mat<T>& X) {
      REQUIRE(X.n_cols == 2);
      REQUIRE(residual(solved, to_dense(X), B) / config.epsilon() < 30);
    };
    REQUIRE(to_dense(*K * to_arma<T>(B)) == A.dense() * B);
    require_answer(A, K->solve(to_arma<T>(B)));
    require_answer(A.transposed(), K->solve_transposed(to_arma<T>(B)));
    arma::Mat<T> X;
    K->solve_transposed(X, to_arma<T>(B));
    require_answer(A.transposed(), X);
    X = to_arma<T>(B);
    K->solve(X, X);
    require_answer(A, X);
    require_error<InputError>([&] { K->solve(X, to_arma<T>(loads(4))); });
    require_answer(A, X);
  });
}

BACKEND_TEST("an adopted matrix is not copied, and a refused one stays with the host") {
  for_each(full_matrices(backend, {}, 0.5), []<class T>(const Config<T>& config) {
    const Problem A = dominant_band(config.kind, 70, 69);
    arma::Mat<T> given = to_arma<T>(A.dense());
    const T* const memory = given.memptr();
    require_error<InputError>([&] { return FullMat<T>(std::move(given), Part::whole, {.threads = -1}).size(); });
    require_error<InputError>([&] { return FullMat<T>(arma::Mat<T>(2, 3)).size(); });
    FullMat<T> K(std::move(given), Part::whole, config.settings);
    require_solves(config, K, A, loads(70));
    K.set(0, 0, 123);
    REQUIRE(*memory == 123);
  });
}

BACKEND_TEST("a lower triangle behaves as the whole symmetric matrix under every operation") {
  for (const Kind kind : {Kind::definite, Kind::indefinite}) {
    const Problem A = dominant_band(kind, 70, 69);
    const Dense B = loads(70, 2);
    for_each(full_matrices(backend, kind, 0.5), [&]<class T>(const Config<T>& config) {
      const auto adopt = [&] {
        return std::make_unique<FullMat<T>>(given_as<T>(Part::lower, A), Part::lower, config.settings);
      };
      const auto lower = adopt();
      REQUIRE(entries(*lower) == A.dense());
      REQUIRE(multiply(*lower, B) == A.dense() * B);
      require_solves(config, *lower, A, B);
      require_solves_transposed(config, *lower->clone(), A, B);

      const auto whole = config.assemble(A);
      const std::vector<std::function<void(MetaMat<T>&)>> changes{
          [](auto& K) { K.add(3, 9, 1); },
          [](auto& K) { K.set(9, 3, 1); },
          [](auto& K) {
            K.add({9, 3}, arma::Mat<T>{{1, 2}, {3, 4}});
          },
          [](auto& K) { K.unify(5); },
          [](auto& K) { K.zeros(); },
          [](auto& K) { K *= 2; },
          [&](auto& K) { K += *lower; },
          [&](auto& K) { K += T{2} * *whole; },
      };
      for (const auto& change : changes) {
        const auto changed = adopt();
        const auto expected = whole->clone();
        change(*changed);
        change(*expected);
        REQUIRE(entries(*changed) == entries(*expected));
      }
      *lower += *whole;
      REQUIRE(residual(A, 2 * solve(*lower, B), B) / config.epsilon() < 30);
    });
  }
}

BACKEND_TEST("borrowed entries are never written, and a clone owns a copy") {
  for_each(full_matrices(backend, {}, 0.5), []<class T>(const Config<T>& config) {
    const Problem A = dominant_band(config.kind, 40, 39);
    const Dense B = loads(40);
    const Part part = config.kind == Kind::general ? Part::whole : Part::lower;
    arma::Mat<T> host = given_as<T>(part, A);
    host.resize(43, 40);
    FullMat<T> K(MatrixView<const T>{host.memptr(), 40, 40, 43}, part, config.settings);
    require_solves(config, K, A, B);
    const auto clone = K.clone();
    require_error<InputError>([&] { K.add(0, 0, 1); });
    require_error<InputError>([&] { K.zeros(); });
    require_error<InputError>([&] { K.unify(0); });
    require_error<InputError>([&] { K *= 2; });
    require_error<InputError>([&] { K += *clone; });
    REQUIRE(entries(K) == A.dense());

    for (T& value : host) value *= 2;
    K.entries_changed();
    require_solves(config, K, Problem(A.kind, 2 * A.dense()), B);
    require_solves(config, *clone, A, B);
    *clone *= 4;
    REQUIRE(entries(*clone) == 4 * A.dense());
    REQUIRE(entries(K) == 2 * A.dense());
  });
}

// Offsets into this matrix pass 2^31. Its entries come from a formula, so the check needs no second copy.
TEST_CASE("50,000 equations, full, by each method" * doctest::test_suite("cuda-large")) {
  const Index n = thinned(50'000);
  const Dense b = loads(n);
  for (const Kind kind : {Kind::indefinite, Kind::general, Kind::definite}) {
    // Random entries have a norm of about 1.2 sqrt(n). Larger ones on the diagonal make the matrix definite; on the
    // antidiagonal they make LU exchange every row, and LDL' take every pivot as a pair.
    const double large = 3 * std::sqrt(n);
    const auto entry = [&](Index i, Index j) {
      if (kind == Kind::definite ? i == j : i + j == n - 1) return large;
      return Random(kind == Kind::general ? i * n + j : std::min(i, j) * n + std::max(i, j)).real();
    };
    arma::mat given(n, n, arma::fill::none);
#pragma omp parallel for schedule(dynamic, 64)
    for (Index j = 0; j < n; ++j) {
      for (Index i = kind == Kind::general ? 0 : j; i < n; ++i) given.at(i, j) = entry(i, j);
    }
    FullMatCUDA<double> K(std::move(given), kind == Kind::general ? Part::whole : Part::lower);

    for (const Precision precision : {Precision::double_, Precision::mixed}) {
      const Choice choice{{.backend = "cuda", .storage = Storage::full, .precision = precision}, kind};
      INFO(choice.describe());
      K.configure(choice.settings);
      const Dense x = solve(K, b);
      require_path(choice, kind, K.report());
      Dense r(n, 1);
      Dense row_sums(n, 1);
#pragma omp parallel for
      for (Index i = 0; i < n; ++i) {
        long double sum = b(i);
        double size = 0;
        for (Index j = 0; j < n; ++j) {
          const long double value = entry(i, j);
          sum -= value * x(j);
          size += std::abs(static_cast<double>(value));
        }
        r(i) = static_cast<double>(sum);
        row_sums(i) = size;
      }
      CHECK(norm_inf(r) / (norm_inf(row_sums) * norm_inf(x)) <= K.report().tolerance);
    }
  }
}

}  // namespace gusset::test
