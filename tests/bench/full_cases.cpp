// Full matrices with a geometric spectrum, from pageable memory to a checked answer on the host.
#include <fmt/format.h>

#include <gusset/gusset.hpp>

#include "gpu.hpp"
#include "matrix/base/faults.hpp"
#include "matrix/cpu/lapack.hpp"
#include "models.hpp"

namespace bench {
namespace {

using gusset::Precision;

/// A matrix, a right-hand side, and Gusset's times on them.
struct FullTrial {
  FullTrial(Index size, bool is_definite)
      : n(size), definite(is_definite), A(n, n, arma::fill::none), b(random_vector(n, 2)), x(n) {}

  std::string name() const { return fmt::format("{}, n = {}", definite ? "definite" : "general", n); }
  gusset::Part part() const { return definite ? gusset::Part::lower : gusset::Part::whole; }
  double flops() const { return std::pow(n, 3) * (definite ? 1 : 2) / 3; }

  void verify(const char* who, double allowance) const {
    const arma::vec solution(x);
    const arma::vec residual = arma::vec(b) - A * solution;
    double norm = 0;  // a few rows give a lower bound, which only makes the check stricter
    for (Index i = 0; i < n; i += n / 16) norm = std::max(norm, arma::accu(arma::abs(A.row(i))));
    const double error = arma::abs(residual).max() / norm / arma::abs(solution).max();
    require_accuracy(who, residual.is_finite() ? error : HUGE_VAL, n, allowance);
    let_threads_rest();
  }

  /// The matrix adopts a copy of the entries, which is made beforehand.
  double adopted(const gusset::Settings& settings) {
    arma::mat copy;
    const auto timed = [&] {
      K = std::make_unique<gusset::FullMat<double>>(std::move(copy), part(), settings);
      solve(*K, x, b);
    };
    return checked(median_ms(timed, [&] {
      K.reset();
      copy.set_size(n, n);
#pragma omp parallel for
      for (Index j = 0; j < n; ++j) std::copy_n(A.colptr(j), n, copy.colptr(j));
    }));
  }

  double borrowed(const gusset::Settings& settings) {
    const auto timed = [&] {
      K = std::make_unique<gusset::FullMat<double>>(gusset::MatrixView<const double>{A.memptr(), n, n}, part(),
                                                    settings);
      solve(*K, x, b);
    };
    return checked(median_ms(timed, [&] { K.reset(); }));
  }

  double repeat() {
    return checked(median_ms([&] { solve(*K, x, b); }));
  }

  double checked(double time) const {
    verify("Gusset", own_allowance);
    return time;
  }

  std::string path() const { return describe(K->report()); }

  Index n;
  bool definite;
  arma::mat A;
  std::vector<double> b;
  std::vector<double> x;
  std::unique_ptr<gusset::MetaMat<double>> K;
};

// ---- GPU ----

#if GUSSET_BENCH_CUDA

PeerTimes wrapper(FullTrial& trial) {
  const PeerTimes times = gpu::plain_wrapper(trial.A.memptr(), trial.x, trial.b);
  trial.verify("the wrapper", peer_allowance);
  return times;
}

/// The upload or the arithmetic, whichever takes longer.
double floor_of(const FullTrial& trial) {
  const auto& most = gpu::ceilings();
  const double bytes = double(trial.A.n_elem) * (trial.definite ? 4 : 8);
  const bool split = trial.K->report().precision == Precision::mixed;
  return std::max(trial.flops() / (split ? most.half_flops / 3 : most.flops), bytes / most.upload_bytes);
}

void gpu_full(const Record& record) {
  for (const bool definite : {false, true}) {
    FullTrial trial(16384, definite);
    gpu::fill_with_spectrum(trial.A.memptr(), trial.n, 1e3, definite);
    const PeerTimes peer = wrapper(trial);
    const auto first = [&](Precision precision, double target) {
      const double time = trial.adopted(settings_for("cuda", precision));
      record({fmt::format("{}, first, {}", trial.name(), to_string(precision)), time, "plain wrapper", peer.first,
              floor_of(trial), target, trial.path()});
    };
    const double matrix_bytes = 8 * double(trial.A.n_elem);
    gusset::detail::take_peak_device_bytes();
    first(Precision::automatic, definite ? 9 : 2);
    record({trial.name() + ", peak memory", double(gusset::detail::take_peak_device_bytes()) / matrix_bytes,
            "the limit", 1.8, 1.5, 1, "", "x A"});
    first(Precision::double_, definite ? 5 : 2);

    const double repeat = trial.repeat();
    const int steps = trial.K->report().iterations;
    record({trial.name() + ", repeat, double", repeat, "plain wrapper", peer.repeat,
            matrix_bytes * (definite ? 1.5 : 2) / gpu::ceilings().device_bytes, 3, fmt::format("{} steps", steps)});
    trial.K.reset();
  }
}

void gpu_sweep(const Record& record) {
  for (Index n = 256; n <= 32768; n *= 2) {
    double peer = 0;  // it does the same work whatever the entries are
    for (const bool definite : {false, true}) {
      FullTrial trial(n, definite);
      gpu::fill_with_spectrum(trial.A.memptr(), n, 1e3, definite);
      if (!definite) peer = wrapper(trial).first;
      if (n == 256) trial.borrowed(settings_for("cuda"));  // starts CUDA
      const double time = trial.borrowed({});
      record({"auto, " + trial.name(), time, "plain wrapper", peer, floor_of(trial), n >= 4096 ? 1 : peer / (peer + 2),
              trial.path()});
    }
  }
}

#endif

// ---- CPU ----

void cpu_full(const Record& record) {
  const int n = 6000;
  FullTrial trial(n, true);
  arma::arma_rng::set_seed(1);
  arma::mat Q;
  arma::mat R;
  arma::qr_econ(Q, R, arma::mat(n, n, arma::fill::randn));
  Q.each_row() %= arma::logspace<arma::rowvec>(0, -1.5, n);
  trial.A = Q * Q.t();

  const int one = 1;
  int info = 0;
  int steps = 0;
  std::vector<double> work(n);
  std::vector<float> single_work(Index{n} * (n + 1));
  const auto peer = [&](const std::function<void()>& timed) {
    const double time = median_ms(timed, [&] {
      R = trial.A;
      trial.x = trial.b;
    });
    trial.verify("LAPACK", peer_allowance);
    return time;
  };
  const double dposv = peer([&] {
    arma::blas_int size = n;
    arma::blas_int columns = 1;
    char lower = 'L';
    arma::lapack::posv(&lower, &size, &columns, R.memptr(), &size, trial.x.data(), &size, &info);
  });
  const double dsposv = peer([&] {
    gusset::detail::lapack::dsposv("L", &n, &one, R.memptr(), &n, trial.b.data(), &n, trial.x.data(), &n, work.data(),
                                   single_work.data(), &steps, &info, 1);
  });
  const double armadillo =
      peer([&] { trial.x = arma::conv_to<std::vector<double>>::from(arma::solve(trial.A, arma::vec(trial.b))); });

  const double time = trial.adopted(settings_for("cpu", Precision::mixed));
  const std::string name = trial.name() + ", mixed";
  record({name, time, "dposv", dposv, trial.flops() / cpu_flop_rate() / 2, 1.5, trial.path()});
  record({name, time, "dsposv", dsposv, {}, {}, fmt::format("the peer took {} steps", steps)});
  record({name, time, "arma::solve", armadillo});
}

/// Random symmetric matrices, some with a solid's stiffness or with zeros as their diagonal blocks.
void cpu_indefinite(const Record& record) {
  const int n = 4000, one = 1;
  const Brick brick{"", {10, 10, 14}};
  for (const std::string kind : {"random", "shifted stiffness", "saddle point", "zero diagonal blocks"}) {
    FullTrial trial(n, false);
    arma::mat& A = trial.A;
    arma::arma_rng::set_seed(1);
    A = arma::symmatl(A.randn());
    if (kind == "zero diagonal blocks") {
      A.submat(0, 0, n / 2 - 1, n / 2 - 1).zeros();
      A.submat(n / 2, n / 2, n - 1, n - 1).zeros();
    } else if (kind != "random") {
      const Sparse K = stiffness(brick, Numbering::shuffled);
      const Index size = K.n();
      A.submat(0, 0, size - 1, size - 1).zeros();
      for (Index i = 0; i < size; ++i)
        for (Index at = K.offsets[i]; at < K.offsets[i + 1]; ++at) A(i, K.columns[at]) = K.values[at] / K.values[0];
      if (kind == "saddle point") A.submat(size, size, n - 1, n - 1).zeros();
      if (kind == "shifted stiffness") A.diag() = 0.9 * arma::abs(A.diag());  // positive, so Cholesky is tried
    }
    arma::mat factors;
    std::vector<int> pivots(n);
    const auto lu = [&] {
      int info = 0;
      gusset::detail::lapack::getrf<double>(&n, &n, factors.memptr(), &n, pivots.data(), &info);
      gusset::detail::lapack::getrs<double>("N", &n, &one, factors.memptr(), &n, pivots.data(), trial.x.data(), &n,
                                            &info, 1);
    };
    const double peer = median_ms(lu, [&] {
      factors = A;
      trial.x = trial.b;
    });
    trial.verify("LAPACK", peer_allowance);
    const double time = trial.borrowed(settings_for("cpu"));
    record({kind + ", n = 4000", time, "dgetrf + dgetrs", peer, {}, 1.5, trial.path()});
  }
}

/// A thousand load cases.
void cpu_load_cases(const Record& record) {
  const int n = 4000, columns = 1000;
  FullTrial trial(n, false);
  arma::arma_rng::set_seed(1);
  trial.A = arma::symmatl(trial.A.randn()) + 2.1 * std::sqrt(n) * arma::eye(n, n);
  const arma::mat B(n, columns, arma::fill::randn);
  arma::mat factors, X;
  const auto verify = [&](const char* who, double allowance) {
    trial.b.assign(B.end() - n, B.end());
    trial.x.assign(X.end() - n, X.end());
    trial.verify(who, allowance);
  };
  const auto cholesky = [&] {
    int info = 0;
    gusset::detail::lapack::potrf<double>("L", &n, factors.memptr(), &n, &info, 1);
    gusset::detail::lapack::potrs<double>("L", &n, &columns, factors.memptr(), &n, X.memptr(), &n, &info, 1);
  };
  const double peer = median_ms(cholesky, [&] {
    factors = trial.A;
    X = B;
  });
  verify("LAPACK", peer_allowance);
  const double time = median_ms([&] {
    trial.K = std::make_unique<gusset::FullMat<double>>(gusset::MatrixView<const double>{trial.A.memptr(), n, n},
                                                        gusset::Part::whole, settings_for("cpu"));
    trial.K->solve(gusset::MatrixView<double>{X.memptr(), n, columns},
                   gusset::MatrixView<const double>{B.memptr(), n, columns});
  });
  verify("Gusset", own_allowance);
  record({"definite, n = 4000, 1000 columns", time, "dpotrf + dpotrs", peer, {}, 0.5, trial.path()});
}

}  // namespace

std::vector<Case> full_cases() {
  std::vector<Case> cases;
#if GUSSET_BENCH_CUDA
  cases = gpu::device_cases();
  std::ranges::copy(gpu::dense_cases(), std::back_inserter(cases));
  cases.push_back({"gpu-full", "full matrices of n = 16,384 against a plain cuSOLVER wrapper", true, gpu_full});
  cases.push_back({"gpu-sweep", "auto against the wrapper, from n = 256 to 32,768", true, gpu_sweep});
#endif
  cases.push_back({"cpu-full", "mixed Cholesky against LAPACK and Armadillo", false, cpu_full});
  cases.push_back({"cpu-indefinite", "full symmetric indefinite matrices against LAPACK's LU", false, cpu_indefinite});
  cases.push_back({"cpu-load-cases", "a thousand columns against LAPACK's Cholesky", false, cpu_load_cases});
  return cases;
}

}  // namespace bench
