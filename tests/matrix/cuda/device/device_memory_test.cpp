// Matrices and right-hand sides that the host keeps on the GPU.
#include <cuda_runtime.h>

#include <chrono>
#include <thread>

#include <gusset/cuda.hpp>
#include <gusset/pending_solve.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// A copy with three rows of NaN below each column.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const Dense& A) : view_{nullptr, A.rows, A.cols, A.rows + 3} {
    REQUIRE(cudaMalloc(&view_.data, pitch() * A.cols) == cudaSuccess);
    REQUIRE(cudaMemset(view_.data, 0xff, pitch() * A.cols) == cudaSuccess);
    assign(A);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(view_.data); }

  DeviceView<T> view(cudaStream_t stream = nullptr) const { return DeviceView<T>(view_, stream); }

  void assign(const Dense& A) const {
    REQUIRE(cudaMemcpy2D(view_.data, pitch(), Array<T>(A).values.data(), column(), column(), A.cols,
                         cudaMemcpyDefault) == cudaSuccess);
  }

  void assign_later(const OnDevice& other, cudaStream_t stream) const {
    REQUIRE(cudaMemcpyAsync(view_.data, other.view_.data, pitch() * view_.cols, cudaMemcpyDefault, stream) ==
            cudaSuccess);
  }

  Dense dense() const {
    Array<T> copy(Dense(view_.rows, view_.cols));
    REQUIRE(cudaMemcpy2D(copy.values.data(), column(), view_.data, pitch(), column(), view_.cols, cudaMemcpyDefault) ==
            cudaSuccess);
    return copy.dense();
  }

 private:
  std::size_t column() const { return sizeof(T) * view_.rows; }
  std::size_t pitch() const { return sizeof(T) * view_.stride; }

  MatrixView<T> view_;
};

}  // namespace

TEST_SUITE("cuda") {
  TEST_CASE("columns on the device give the same bits as columns on the host") {
    for_each({.backend = "cuda", .share = 0.3}, []<class T>(const Config<T>& config) {
      const Problem A = dominant_band(config.kind, 70, 9);
      Dense B = loads(A.n, 3);
      for (Index i = 0; i < A.n; ++i) {
        B(i, 1) = 0;
        B(i, 2) *= config.is_float ? 0x1p-60 : 0x1p-900;
      }
      const auto K = config.assemble(A);
      K->factorize();
      const OnDevice<T> given(B);
      const OnDevice<T> X(Dense(A.n, 3));
      K->solve(X.view(), given.view());
      require_path(config, A.kind, K->report());
      REQUIRE(X.dense() == solve(*K, B));
      REQUIRE(given.dense() == B);
      K->solve_transposed(given.view(), given.view());
      REQUIRE(given.dense() == solve_transposed(*K, B));
    });
  }

  TEST_CASE("a matrix on the device is solved where it lies, and its clone is independent") {
    for_each({.backend = "cuda", .only = std::not_fn(&Choice::is_sparse), .share = 0.3}, []<class T>(
                                                                                             const Config<T>& config) {
      const Problem A = dominant_band(config.kind, 70, 30);
      const Dense b = loads(A.n);
      const OnDevice<T> given(A.dense());
      FullMatCUDA<T> K(given.view(), config.kind == Kind::definite ? Part::lower : Part::whole, config.settings);
      require_solves(config, K, A, b);
      REQUIRE(entries(K) == A.dense());
      require_error<InputError>([&] { K.add(0, 0, 1); });

      const auto clone = K.clone();
      given.assign(2 * A.dense());
      K.entries_changed();
      REQUIRE(residual(A, 2 * solve(K, b), b) / config.epsilon() < 30);
      REQUIRE(K(1, 0) == 2 * A.dense()(1, 0));
      require_solves(config, *clone, A, b);
      REQUIRE(clone->report().factorizations == 1);
    });
  }

  TEST_CASE("a declared symmetry mirrors a lone triangle on the device") {
    const Problem A = dominant_band(Kind::definite, 300, 30);
    for (const bool lower : {true, false}) {
      Dense half = A.dense();
      for (Index j = 0; j < A.n; ++j)
        for (Index i = 0; i < j; ++i) (lower ? half(i, j) : half(j, i)) = 0;
      const OnDevice<double> given(half);
      FullMatCUDA<double> K(given.view(), Part::whole, {.symmetry = Symmetry::positive_definite});
      CHECK(residual(A, solve(K, loads(A.n)), loads(A.n)) < 30 * 0x1p-53);
      CHECK(multiply(K, loads(A.n)) == A.dense() * loads(A.n));
      K.configure({});
      K.factorize();
      CHECK(K.report().warnings.size() == 1);
    }
  }

  TEST_CASE("device memory is read only after the work that its stream holds") {
    const Problem A = dominant_band(Kind::definite, 70, 30);
    const Dense b = loads(A.n);
    const OnDevice<double> true_matrix(A.dense());
    const OnDevice<double> true_loads(b);
    const OnDevice<double> matrix(Dense::identity(A.n));
    const OnDevice<double> x(Dense(A.n, 1));
    cudaStream_t streams[2] = {};
    for (const bool slow_matrix : {true, false}) {
      matrix.assign(Dense::identity(A.n));
      x.assign(Dense(A.n, 1));
      REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
      for (auto& stream : streams) REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
      const auto dawdle = [](void* /*unused*/) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
      REQUIRE(cudaLaunchHostFunc(streams[slow_matrix ? 0 : 1], dawdle, nullptr) == cudaSuccess);
      matrix.assign_later(true_matrix, streams[0]);
      x.assign_later(true_loads, streams[1]);
      FullMatCUDA<double> K(matrix.view(streams[0]));
      K.solve_async(x.view(streams[1]), x.view(streams[1])).wait();
      CHECK(residual(A, x.dense(), b) < 30 * 0x1p-53);
      for (auto& stream : streams) CHECK(cudaStreamDestroy(stream) == cudaSuccess);
    }
  }

  TEST_CASE("bad device arguments are refused, and nothing is written") {
    const Problem A = dominant_band(Kind::definite, 20, 3);
    Config<double> config;
    auto K = config.assemble(A);
    Dense B = loads(A.n, 2);
    B(7, 1) = NAN;
    const OnDevice<double> given(B);
    const OnDevice<double> X(Dense(A.n, 2));
    require_error<InputError>([&] { K->solve(X.view(), given.view()); }, {"row 7, column 1"});

    const DeviceView<double> on_host({B.values.data(), A.n, 2});
    require_error<InputError>([&] { K->solve(X.view(), on_host); }, {"right-hand side", "not in the memory"});
    require_error<InputError>([&] { FullMatCUDA<double>(DeviceView<const double>({B.values.data(), 2, 2})).size(); });
    DeviceView<double> askew = X.view();
    ++askew.memory.data;
    require_error<InputError>([&] { K->solve(askew, X.view()); });

    given.assign(1e300 * loads(A.n, 2));
    *K *= 1e-300;
    require_error<SolveError>([&] { K->solve(X.view(), given.view()); }, {"too large"});
    K->configure({.backend = "cpu"});
    require_error<InputError>([&] { K->solve(X.view(), given.view()); }, {"cpu"});
    CHECK(X.dense() == Dense(A.n, 2));
  }

  TEST_CASE("under backend auto, device columns move a small matrix to the GPU") {
    const Problem A = dominant_band(Kind::definite, 20, 3);
    const auto K = Config<double>().assemble(A);
    const Dense expected = solve(*K, loads(A.n));
    REQUIRE(K->report().backend == "cpu");
    const OnDevice<double> x(loads(A.n));
    K->solve(x.view(), x.view());
    CHECK(K->report().backend == "cuda");
    CHECK(relative_error(x.dense(), expected) < 1e-14);
  }
}

namespace {

std::unique_ptr<MetaMat<double>> factor_and_drop(Index n) {
  FullMatCUDA<double> K(n, {.precision = Precision::double_});
  for (Index i = 0; i < n; ++i) K.add(i, i, 2);
  K.factorize();
  return K.clone();
}

}  // namespace

// In a suite of their own, since other tests leave static matrices alive.
TEST_CASE("memory that is kept for one size serves another when the card is full" * doctest::test_suite("cuda-pool")) {
  const auto user = factor_and_drop(7000);
  factor_and_drop(12'000);
  std::size_t free = 0, total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  void* rest = nullptr;
  REQUIRE(cudaMalloc(&rest, free - 200'000'000) == cudaSuccess);
  const std::unique_ptr<void, decltype(&cudaFree)> owner(rest, cudaFree);
  CHECK(solve(*factor_and_drop(11'000), loads(11'000))(5) == doctest::Approx(loads(11'000)(5) / 2));
}

TEST_CASE("memory that is kept for earlier sizes does not pile up" * doctest::test_suite("cuda-pool")) {
  const auto user = factor_and_drop(7000);
  factor_and_drop(9000);
  std::size_t before = 0, after = 0, total = 0;
  REQUIRE(cudaMemGetInfo(&before, &total) == cudaSuccess);
  for (const Index n : {8600, 8200, 7800}) factor_and_drop(n);
  REQUIRE(cudaMemGetInfo(&after, &total) == cudaSuccess);
  CHECK(double(before) - double(after) < 300e6);
}

TEST_CASE("the last matrix hands its memory back to the card" * doctest::test_suite("cuda-pool")) {
  std::size_t before = 0, after = 0, total = 0;
  factor_and_drop(7000);  // starts the libraries
  REQUIRE(cudaMemGetInfo(&before, &total) == cudaSuccess);
  factor_and_drop(12'000);
  REQUIRE(cudaMemGetInfo(&after, &total) == cudaSuccess);
  CHECK(double(before) - double(after) < 300e6);
}

}  // namespace gusset::test
