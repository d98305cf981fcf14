// Full matrices, right-hand sides and answers that are already on the device, against cuSOLVER on the same memory.
#include <cmath>

#include <fmt/format.h>

#include <gusset/cuda.hpp>
#include <gusset/pending_solve.hpp>

#include "device_array.hpp"
#include "gpu.hpp"
#include "matrix/base/faults.hpp"

namespace bench::gpu {
namespace {

using gusset::Precision;

class System {
 public:
  System(int n, double condition, bool definite)
      : n_(n), definite_(definite), A_(with_spectrum(n, condition, definite)), b_(random_vector(n, 2)), x_(n) {}

  /// A new matrix on the same entries, with no factors.
  void renew(Precision precision) {
    K_.reset();
    K_ = std::make_unique<gusset::FullMatCUDA<double>>(gusset::DeviceView<const double>({A_.data(), n_, n_}),
                                                       definite_ ? gusset::Part::lower : gusset::Part::whole,
                                                       settings_for("cuda", precision));
  }
  void solve() { K_->solve(view(x_), view(b_)); }
  gusset::PendingSolve solve_async() { return K_->solve_async(view(x_), view(b_)); }
  gusset::Report report() const { return K_->report(); }

  double first_answer(Precision precision) {
    const auto timed = [&] {
      renew(precision);
      solve();
    };
    const double time = median_ms(timed, [&] { K_.reset(); });
    verify("Gusset", own_allowance);
    return time;
  }

  /// potrf and potrs, or getrf and getrs. The copies that they overwrite are made beforehand.
  struct Vendor {
    explicit Vendor(const System& of)
        : system(of), n(of.n_), factors(Index{n} * n), pivots(n), info(1), work(length()) {}

    int length() const {
      int result = 0;
      check(system.definite_ ? cusolverDnDpotrf_bufferSize(solver, lower, n, factors.data(), n, &result)
                             : cusolverDnDgetrf_bufferSize(solver, n, n, factors.data(), n, &result));
      return result;
    }
    void prepare() const {
      factors.copy_from(system.A_);
      system.x_.copy_from(system.b_);
    }
    void start() const {
      double* x = system.x_.data();
      if (system.definite_) {
        check(cusolverDnDpotrf(solver, lower, n, factors.data(), n, work.data(), length(), info.data()));
        check(cusolverDnDpotrs(solver, lower, n, 1, factors.data(), n, x, n, info.data()));
      } else {
        check(cusolverDnDgetrf(solver, n, n, factors.data(), n, work.data(), pivots.data(), info.data()));
        check(cusolverDnDgetrs(solver, CUBLAS_OP_N, n, 1, factors.data(), n, pivots.data(), x, n, info.data()));
      }
    }

    static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    cusolverDnHandle_t solver = handles().solver;
    const System& system;
    int n;
    Array factors;
    DeviceArray<int> pivots;
    DeviceArray<int> info;
    Array work;
  };

  double in_double() const {
    const Vendor vendor(*this);
    const auto timed = [&] {
      vendor.start();
      check(cudaDeviceSynchronize());
    };
    const double time = median_ms(timed, [&] { vendor.prepare(); });
    verify("cuSOLVER", peer_allowance);
    return time;
  }

  /// One of cuSOLVER's own mixed-precision solvers, and its refinement steps; negative if it fell back.
  std::pair<double, int> in_mixed(decltype(cusolverDnDHgesv_bufferSize) size_of,
                                  decltype(cusolverDnDHgesv) gesv) const {
    const Array copy(Index{n_} * n_);
    const DeviceArray<int> pivots(n_);
    const DeviceArray<int> info(1);
    std::size_t bytes = 0;
    check(size_of(handles().solver, n_, 1, copy.data(), n_, pivots.data(), b_.data(), n_, x_.data(), n_, nullptr,
                  &bytes));
    const DeviceArray<std::byte> work(bytes);
    int steps = 0;
    const auto timed = [&] {
      check(gesv(handles().solver, n_, 1, copy.data(), n_, pivots.data(), b_.data(), n_, x_.data(), n_, work.data(),
                 bytes, &steps, info.data()));
      check(cudaDeviceSynchronize());
    };
    const double time = median_ms(timed, [&] { copy.copy_from(A_); });
    verify("cuSOLVER", peer_allowance);
    return {time, steps};
  }

  /// A few rows give a lower bound on the norm, which only makes the check stricter.
  void verify(const char* who, double allowance) const {
    const double one = 1;
    const double minus_one = -1;
    const Array r(n_);
    r.copy_from(b_);
    check(cublasDgemv(handles().blas, CUBLAS_OP_N, n_, n_, &minus_one, A_.data(), n_, x_.data(), 1, &one, r.data(), 1));
    double norm = 0;
    for (int i = 0; i < n_; i += n_ / 16) {
      double sum = 0;
      check(cublasDasum(handles().blas, n_, A_.data() + i, n_, &sum));
      norm = std::max(norm, sum);
    }
    require_accuracy(who, largest(r) / norm / largest(x_), n_, allowance);
  }

  double flops() const { return std::pow(n_, 3) * (definite_ ? 1 : 2) / 3; }

 private:
  gusset::DeviceView<double> view(const Array& vector) const {
    return gusset::DeviceView<double>({vector.data(), n_, 1});
  }

  double largest(const Array& vector) const {
    std::vector<double> values(n_);
    vector.download(values.data());
    double most = 0;
    for (const double value : values) most = std::isnan(value) || std::abs(value) > most ? std::abs(value) : most;
    return most;
  }

  int n_;
  bool definite_;
  Array A_;
  Array b_;
  Array x_;
  std::unique_ptr<gusset::MetaMat<double>> K_;
};

constexpr int large = 32768;

/// Times `mixed`, which must not fall back, and records it against cuSOLVER in double.
double record_mixed(const Record& record, const std::string& name, System& system, const char* peer, double target) {
  gusset::detail::take_peak_device_bytes();
  const double time = system.first_answer(Precision::mixed);
  const double matrix_bytes = 8.0 * large * large;
  const double peak = 1 + double(gusset::detail::take_peak_device_bytes()) / matrix_bytes;
  const gusset::Report report = system.report();
  if (report.fallback) throw std::runtime_error(name + " fell back: " + *report.fallback);
  record({name, time, peer, system.in_double(), 3 * system.flops() / ceilings().half_flops, target, describe(report)});
  record({name + ", peak memory", peak, "the limit", 1.8, 1.5, 1, "", "x A"});
  return time;
}

void definite(const Record& record) {
  for (const auto& [digits, target] : {std::pair{3, 3.5}, {6, 2.0}}) {
    System system(large, std::pow(10, digits), true);
    record_mixed(record, fmt::format("definite, condition 1e{}", digits), system, "Dpotrf + Dpotrs", target);
  }
}

void general(const Record& record) {
  System system(large, 1e3, false);
  const std::string name = "general, condition 1e3";
  const double time = record_mixed(record, name, system, "Dgetrf + Dgetrs", 3.5);
  const auto against = [&](const char* peer, std::pair<double, int> result) {
    record({name, time, peer, result.first, {}, 1, fmt::format("the peer took {} steps", result.second)});
  };
  against("DHgesv", system.in_mixed(cusolverDnDHgesv_bufferSize, cusolverDnDHgesv));
  against("DXgesv", system.in_mixed(cusolverDnDXgesv_bufferSize, cusolverDnDXgesv));
}

void fallback(const Record& record) {
  for (const bool is_definite : {true, false}) {
    System system(large, 1e12, is_definite);
    const double in_double = system.first_answer(Precision::double_);
    record({fmt::format("{}, condition 1e12", is_definite ? "definite" : "general"),
            system.first_answer(Precision::mixed),
            "Gusset in double",
            in_double,
            {},
            0.87,
            describe(system.report())});
  }
}

void streams(const Record& record) {
  constexpr int count = 16;
  std::vector<System> systems;
  std::vector<System::Vendor> vendors;
  systems.reserve(count);
  vendors.reserve(count);
  for (int k = 0; k < count; ++k) vendors.emplace_back(systems.emplace_back(2048, 1e3 + k, true));
  const auto renew = [&] {
    for (System& system : systems) system.renew(Precision::automatic);
  };
  const auto together = [&] {
    std::vector<gusset::PendingSolve> pending;
    pending.reserve(count);
    for (System& system : systems) pending.push_back(system.solve_async());
    for (const auto& solve : pending) solve.wait();
  };
  const auto vendor_in_turn = [&] {
    for (const auto& vendor : vendors) vendor.start();
    check(cudaDeviceSynchronize());
  };
  const double vendor = median_ms(vendor_in_turn, [&] { std::ranges::for_each(vendors, &System::Vendor::prepare); });
  const double own = median_ms([&] { std::ranges::for_each(systems, &System::solve); }, renew);
  std::ranges::for_each(vendors, &System::Vendor::prepare);  // spoils the answers so far
  const double time = median_ms(together, renew);
  for (const System& system : systems) system.verify("Gusset", own_allowance);
  const double floor = count * systems[0].flops() / ceilings().flops;
  const std::string name = "16 definite, n = 2048, at once";
  record({name, time, "Gusset, in turn", own, floor, 2, describe(systems[0].report())});
  record({name, time, "Dpotrf + Dpotrs, in turn", vendor, floor, 2});
}

void sizes(const Record& record) {
  for (const int n : {1024, 2048, 4096, 6144, 8192, 12288, 16384})
    for (const bool is_definite : {true, false}) {
      System system(n, 1e3, is_definite);
      const double peer = system.in_double();
      for (const Precision precision : {Precision::double_, Precision::mixed})
        record({fmt::format("{}, n = {}, {}", is_definite ? "definite" : "general", n, to_string(precision)),
                system.first_answer(precision),
                "cuSOLVER in double",
                peer,
                {},
                {},
                describe(system.report())});
    }
}

}  // namespace

std::vector<Case> device_cases() {
  return {{"gpu-device-definite", "mixed Cholesky at n = 32,768, on the device", true, definite},
          {"gpu-device-general", "mixed LU at n = 32,768, against double and cuSOLVER's mixed solvers", true, general},
          {"gpu-device-fallback", "what mixed costs at n = 32,768 when it must rise to double", true, fallback},
          {"gpu-device-streams", "sixteen matrices on their own streams", true, streams},
          {"gpu-device-sizes", "double and mixed, by size", true, sizes}};
}

}  // namespace bench::gpu
