// Stiffness matrices and random ones in full storage, with default settings, against cuSOLVER's Cholesky or LU.
#include <cmath>
#include <complex>

#include <fmt/format.h>

#include <gusset/cuda.hpp>

#include "device_array.hpp"
#include "device_matrices.hpp"
#include "gpu.hpp"

namespace bench::gpu {
namespace {

enum class FullKind { definite, stiffness, symmetric, shifted, saddle, zero_blocks, general };
constexpr std::array full_kind_names{"random definite", "stiffness",   "random symmetric", "shifted stiffness",
                                     "saddle point",    "zero blocks", "random general"};

/// An array by rows is the transpose by columns. From the host, the peer makes a plain upload of all of it.
enum class Layout { device, device_by_rows, host, host_by_rows };
constexpr std::array layout_names{"", ", by rows", ", from the host", ", by rows from the host"};

/// A beam of bricks four times as long as it is wide, with shuffled nodes. The few equations left over are prescribed.
/// The shift lowers the diagonal by 0.2%, with 2% of damping if it is complex. In the saddle point a tenth of the
/// equations are multipliers, each of which ties two unknowns.
void fill_stiffness(const Array& A, Index n, FullKind kind, int parts) {
  const Index unknowns = kind == FullKind::saddle ? n - n / 10 : n;
  const int across = static_cast<int>(std::cbrt(double(unknowns) / 12));
  const int layers = static_cast<int>(unknowns / (Index{3} * across * across));
  const Sparse K = stiffness({"", {across, across, layers + 1}}, Numbering::shuffled);
  std::vector<Index> places;
  std::vector<double> values;
  const auto put = [&](Index i, Index j, double value) {
    for (int part = 0; part < parts; ++part) {
      places.push_back(parts * (i + j * n) + part);
      values.push_back(value * (part == 1 ? 0.02 : (i == j && kind == FullKind::shifted ? 0.998 : 1)));
    }
  };
  const double unit = std::ranges::max(K.values);
  for (Index i = 0; i < K.n(); ++i)
    for (Index at = K.offsets[i]; at < K.offsets[i + 1]; ++at) put(i, K.columns[at], K.values[at] / unit);
  for (Index i = K.n(); i < unknowns; ++i) put(i, i, 1);
  for (Index i = unknowns; i < n; ++i)
    for (const Index other : {0, 3}) {
      put(i, 6 * (i - unknowns) + other, other == 0 ? 1 : -1);
      put(6 * (i - unknowns) + other, i, other == 0 ? 1 : -1);
    }
  check(cudaMemset(A.data(), 0, 8 * parts * n * n));
  scatter(A.data(), DeviceArray<Index>(places).data(), Array(values).data(), std::ssize(values));
  check(cudaDeviceSynchronize());
}

template <class T>
class DenseProblem {
 public:
  DenseProblem(FullKind kind, int n, int columns = 1, Layout layout = Layout::device)
      : kind_(kind),
        layout_(layout),
        n_(n),
        columns_(columns),
        A_(parts * n * n),
        B_(parts * n * columns),
        X_(parts * n * columns) {
    fill_random(B_.data(), n, columns, {.parts = parts});
    if (kind == FullKind::stiffness || kind == FullKind::shifted || kind == FullKind::saddle) {
      fill_stiffness(A_, n, kind, parts);
    } else {
      const double diagonal =
          kind == FullKind::definite ? 1.3 * std::sqrt(n) : 0;  // the rest has a norm of 1.2 sqrt(n)
      fill_random(A_.data(), n, n, {kind != FullKind::general, diagonal, kind == FullKind::zero_blocks, parts});
    }
    if (!on_host()) return;
    host_A_.resize(parts * n * n);
    host_X_ = host_B_ = std::vector<double>(parts * n * columns);
    A_.download(host_A_.data());
    B_.download(host_B_.data());
  }

  /// A first answer from a new matrix, which finds its own symmetry, beside the peer's time.
  Row row(double peer_time, double target, gusset::Precision precision = gusset::Precision::automatic) {
    using gusset::DeviceView;
    const gusset::Settings settings = settings_for("cuda", precision);
    std::unique_ptr<gusset::MetaMat<T>> K;
    const auto answer = [&](auto A, auto X, auto B) {
      K = std::make_unique<gusset::FullMatCUDA<T>>(A, gusset::Part::whole, settings);
      by_rows() ? K->solve_transposed(X, B) : K->solve(X, B);
    };
    const auto timed = [&] {
      if (on_host())
        return answer(view<const T>(host_A_.data(), n_), view<T>(host_X_.data(), columns_),
                      view<const T>(host_B_.data(), columns_));
      answer(DeviceView(view<const T>(A_.data(), n_)), DeviceView(view<T>(X_.data(), columns_)),
             DeviceView(view<const T>(B_.data(), columns_)));
    };
    check(cudaMemset(X_.data(), 0xff, 8 * parts * n_ * columns_));
    const double time = thrice_ms(timed, [&] { K.reset(); });
    if (on_host()) X_.upload(host_X_.data());
    verify("Gusset", own_allowance);
    const std::string name =
        fmt::format("{}{}, n = {}{}{}{}", parts == 2 ? "complex " : "", full_kind_names[int(kind_)], n_,
                    columns_ > 1 ? fmt::format(", {} columns", columns_) : "", layout_names[int(layout_)],
                    precision == gusset::Precision::automatic ? "" : fmt::format(", {}", to_string(precision)));
    const char* peer_name = parts == 2 ? "Zgetrf + Zgetrs" : (definite() ? "Dpotrf + Dpotrs" : "Dgetrf + Dgetrs");
    return {name, time, peer_name, peer_time, {}, target, describe(K->report())};
  }

  /// On the device, the copies that it overwrites are made beforehand.
  double peer() {
    cusolverDnHandle_t solver = handles().solver;
    const Array copy(parts * n_ * n_);
    const DeviceArray<int> pivots(n_), info(1);
    auto* const A = reinterpret_cast<Native*>(copy.data());
    auto* const X = reinterpret_cast<Native*>(X_.data());
    constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
    int length = 0;
    check(definite()
              ? either(cusolverDnDpotrf_bufferSize, cusolverDnZpotrf_bufferSize)(solver, lower, n_, A, n_, &length)
              : either(cusolverDnDgetrf_bufferSize, cusolverDnZgetrf_bufferSize)(solver, n_, n_, A, n_, &length));
    const DeviceArray<Native> work(length);
    const auto timed = [&] {
      if (on_host()) copy.upload(host_A_.data());
      if (on_host()) X_.upload(host_B_.data());
      if (definite()) {
        check(either(cusolverDnDpotrf, cusolverDnZpotrf)(solver, lower, n_, A, n_, work.data(), length, info.data()));
        check(either(cusolverDnDpotrs, cusolverDnZpotrs)(solver, lower, n_, columns_, A, n_, X, n_, info.data()));
      } else {
        check(
            either(cusolverDnDgetrf, cusolverDnZgetrf)(solver, n_, n_, A, n_, work.data(), pivots.data(), info.data()));
        check(either(cusolverDnDgetrs, cusolverDnZgetrs)(solver, operation(), n_, columns_, A, n_, pivots.data(), X, n_,
                                                         info.data()));
      }
      if (on_host()) X_.download(host_X_.data());
      check(cudaDeviceSynchronize());
    };
    const double time = thrice_ms(timed, [&] {
      copy.copy_from(A_);
      X_.copy_from(B_);
    });
    verify("cuSOLVER", peer_allowance);
    return time;
  }

 private:
  static constexpr Index parts = sizeof(T) / 8;
  using Native = std::conditional_t<parts == 1, double, cuDoubleComplex>;

  template <class Real, class Complex>
  static auto either(Real* real, Complex* complex) {
    return std::get<parts - 1>(std::pair(real, complex));
  }

  /// The median of three runs after a warm-up.
  static double thrice_ms(const std::function<void()>& timed, const std::function<void()>& prepare) {
    std::vector<double> times(4);
    for (double& time : times) {
      prepare();
      time = wall_ms(timed);
    }
    return median({times.begin() + 1, times.end()});
  }

  template <class Entry>
  gusset::MatrixView<Entry> view(double* data, Index cols) const {
    return {reinterpret_cast<Entry*>(data), n_, cols};
  }

  bool definite() const { return kind_ <= FullKind::stiffness; }
  bool on_host() const { return layout_ >= Layout::host; }
  bool by_rows() const { return layout_ == Layout::device_by_rows || layout_ == Layout::host_by_rows; }
  cublasOperation_t operation() const { return by_rows() ? CUBLAS_OP_T : CUBLAS_OP_N; }

  /// Of the first and the last column. A few rows give a lower bound on the norm, which only makes the check stricter.
  void verify(const char* who, double allowance) const {
    cublasHandle_t blas = handles().blas;
    const auto* const A = reinterpret_cast<const Native*>(A_.data());
    double norm = 0;
    for (Index i = 0; i < n_; i += n_ / 16) {
      double sum = 0;
      check(either(cublasDasum, cublasDzasum)(blas, n_, A + (by_rows() ? i * n_ : i), by_rows() ? 1 : n_, &sum));
      norm = std::max(norm, sum / std::sqrt(parts));
    }
    const auto largest = [&](const double* vector) {
      std::vector<double> values(parts * n_);
      check(cudaMemcpy(values.data(), vector, 8 * values.size(), cudaMemcpyDeviceToHost));
      double most = 0;
      for (const double value : values) most = std::isnan(value) || std::abs(value) > most ? std::abs(value) : most;
      return most;
    };
    const Array r(parts * n_);
    const Native one{1}, minus_one{-1};
    for (const Index at : {Index{0}, parts * n_ * (columns_ - 1)}) {
      check(cudaMemcpy(r.data(), B_.data() + at, 8 * parts * n_, cudaMemcpyDeviceToDevice));
      check(either(cublasDgemv, cublasZgemv)(blas, operation(), n_, n_, &minus_one, A, n_,
                                             reinterpret_cast<const Native*>(X_.data() + at), 1, &one,
                                             reinterpret_cast<Native*>(r.data()), 1));
      require_accuracy(who, largest(r.data()) / norm / largest(X_.data() + at), n_, allowance);
    }
  }

  FullKind kind_;
  Layout layout_;
  int n_;
  int columns_;
  Array A_;
  Array B_;
  Array X_;
  std::vector<double> host_A_;
  std::vector<double> host_B_;
  std::vector<double> host_X_;
};

using RealProblem = DenseProblem<double>;

/// The peer does the same work whatever the entries are, and is timed on the first.
template <class T>
void record_kinds(const Record& record, std::initializer_list<FullKind> kinds, int n, int columns, double target,
                  gusset::Precision precision = gusset::Precision::automatic) {
  std::optional<double> peer;
  for (const FullKind kind : kinds) {
    DenseProblem<T> problem(kind, n, columns);
    if (!peer) peer = problem.peer();
    record(problem.row(*peer, target, precision));
  }
}

void dense_indefinite(const Record& record) {
  for (const int n : {4096, 16384, 32768})
    record_kinds<double>(record, {FullKind::symmetric, FullKind::shifted, FullKind::saddle, FullKind::zero_blocks}, n,
                         1, n == 4096 ? 1 : 2);
}

void dense_columns(const Record& record) {
  record_kinds<double>(record, {FullKind::definite, FullKind::stiffness}, 16384, 1000, 0.75);
  record_kinds<double>(record, {FullKind::general}, 16384, 1000, 0.75);
}

void dense_from_host(const Record& record) {
  for (const Layout layout : {Layout::host, Layout::host_by_rows}) {
    RealProblem problem(FullKind::general, 16384, 1, layout);
    record(problem.row(problem.peer(), 2.5));
  }
}

void dense_double(const Record& record) {
  for (const int n : {4096, 8192, 16384, 32768}) {
    record_kinds<double>(record, {FullKind::stiffness}, n, 1, 1, gusset::Precision::double_);
    record_kinds<double>(record, {FullKind::general}, n, 1, 1.2, gusset::Precision::double_);
  }
}

void dense_mixed(const Record& record) {
  record_kinds<double>(record, {FullKind::definite, FullKind::stiffness}, 32768, 1, 3.5, gusset::Precision::mixed);
  record_kinds<double>(record, {FullKind::general}, 32768, 1, 3.5, gusset::Precision::mixed);
}

void dense_complex(const Record& record) {
  record_kinds<std::complex<double>>(record, {FullKind::general, FullKind::symmetric, FullKind::shifted}, 16384, 1, 2);
}

void dense_sweep(const Record& record) {
  RealProblem(FullKind::general, 3001, 1000, Layout::host).row(0, 0);  // pins the memory that uploads pass through
  std::vector<Row> rows;
  for (const int n : {1000, 3001, 8192})
    for (const FullKind kind : {FullKind::stiffness, FullKind::symmetric, FullKind::general})
      for (const int columns : {1, 40, 1000})
        for (const Layout layout : {Layout::device, Layout::device_by_rows, Layout::host}) {
          if (layout == Layout::device_by_rows && kind != FullKind::general) continue;  // the same matrix
          RealProblem problem(kind, n, columns, layout);
          rows.push_back(problem.row(problem.peer(), 1));
        }
  std::ranges::sort(rows, {}, [](const Row& row) { return *row.peer / row.gusset; });
  constexpr std::size_t worst = 12;
  for (Row& row : std::span(rows).first(worst)) {
    row.target.reset();
    record(row);
  }
  double logs = 0;
  for (const Row& row : rows) logs += std::log(row.gusset / *row.peer);
  record({fmt::format("all {}, geometric mean", rows.size()),
          std::exp(logs / double(rows.size())),
          "cuSOLVER",
          1,
          {},
          {},
          "",
          "x"});
}

}  // namespace

std::vector<Case> dense_cases() {
  return {{"gpu-dense-indefinite", "full symmetric indefinite matrices against cuSOLVER's LU", true, dense_indefinite},
          {"gpu-dense-columns", "a thousand columns at n = 16,384", true, dense_columns},
          {"gpu-dense-host", "a general matrix from the host, by columns and by rows", true, dense_from_host},
          {"gpu-dense-double", "Cholesky and LU in double, by size", true, dense_double},
          {"gpu-dense-complex", "complex matrices of n = 16,384", true, dense_complex},
          {"gpu-dense-mixed", "Cholesky and LU in mixed precision at n = 32,768", true, dense_mixed},
          {"gpu-dense-sweep", "the worst ratios over size, symmetry, columns and layout", true, dense_sweep}};
}

}  // namespace bench::gpu
