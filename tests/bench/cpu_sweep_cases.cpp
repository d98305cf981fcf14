// Full matrices on the CPU, over type, size, symmetry and count of columns, beside LAPACK's unchecked routines.
#include <cmath>
#include <complex>
#include <limits>

#include <fmt/format.h>

#include <gusset/gusset.hpp>

#include "bench.hpp"
#include "matrix/cpu/lapack.hpp"
#include "matrix/cpu/scalars.hpp"

namespace bench {
namespace {

enum class Shape { definite, symmetric, general };

template <class T>
std::vector<T> random_entries(Index count, unsigned seed) {
  const std::vector<double> parts = random_vector(2 * count, seed);
  std::vector<T> entries(parts.begin(), parts.begin() + count);
  if constexpr (gusset::ComplexScalar<T>)
    for (Index i = 0; i < count; ++i) entries[i].imag(parts[count + i]);
  return entries;
}

template <class T>
class SweepProblem {
 public:
  SweepProblem(Shape shape, int n, int columns)
      : shape_(shape),
        n_(n),
        columns_(columns),
        A_(random_entries<T>(Index{n} * n, 1)),
        B_(random_entries<T>(Index{n} * columns, 2)),
        X_(B_) {
    const gusset::MatrixView<T> A{A_.data(), n, n};
    for (Index j = 0; j < n && shape != Shape::general; ++j) {
      for (Index i = 0; i < j; ++i)
        A(i, j) = shape == Shape::definite ? gusset::detail::cpu::conjugate(A(j, i)) : A(j, i);
      if (shape == Shape::definite) A(j, j) = 2 * std::sqrt(gusset::RealOf<T>(n));
    }
  }

  Row row(const char* type) {
    const char* const names[] = {"definite", "symmetric", "general"};
    const double peer = lapack_ms();
    verify("LAPACK", peer_allowance);
    std::optional<gusset::FullMat<T>> K;
    const auto timed = [&] {
      K.emplace(gusset::MatrixView<const T>{A_.data(), n_, n_}, gusset::Part::whole, settings_for("cpu"));
      K->solve(gusset::MatrixView<T>{X_.data(), n_, columns_}, gusset::MatrixView<const T>{B_.data(), n_, columns_});
    };
    const double time = brief_ms(timed, [&] { K.reset(); });
    verify("Gusset", own_allowance);
    return {.name = fmt::format("{} {}, n = {}, {} columns", type, names[int(shape_)], n_, columns_),
            .gusset = time,
            .peer_name = shape_ == Shape::definite ? "potrf + potrs" : "getrf + getrs",
            .peer = peer,
            .note = describe(K->report())};
  }

 private:
  double lapack_ms() {
    namespace lapack = gusset::detail::lapack;
    std::vector<T> factors;
    std::vector<int> pivots(n_);
    const auto timed = [&] {
      int info = 0;
      if (shape_ == Shape::definite) {
        lapack::potrf<T>("L", &n_, factors.data(), &n_, &info, 1);
        lapack::potrs<T>("L", &n_, &columns_, factors.data(), &n_, X_.data(), &n_, &info, 1);
      } else {
        lapack::getrf<T>(&n_, &n_, factors.data(), &n_, pivots.data(), &info);
        lapack::getrs<T>("N", &n_, &columns_, factors.data(), &n_, pivots.data(), X_.data(), &n_, &info, 1);
      }
    };
    return brief_ms(timed, [&] {
      factors = A_;
      X_ = B_;
    });
  }

  /// The last column, in units of the type's own rounding.
  void verify(const char* who, double allowance) const {
    using Wide = gusset::detail::cpu::Wide<T>;
    const std::span<const T> x = std::span(X_).last(n_), b = std::span(B_).last(n_);
    std::vector<Wide> residual(b.begin(), b.end());
    std::vector<double> sums(n_);
    for (Index j = 0; j < n_; ++j)
      for (Index i = 0; i < n_; ++i) {
        residual[i] -= Wide(A_[i + j * n_]) * Wide(x[j]);
        sums[i] += gusset::detail::cpu::magnitude(A_[i + j * n_]);
      }
    const auto largest = [](const auto& values) {
      double most = 0;
      for (const auto value : values) most = std::abs(value) <= most || std::isnan(most) ? most : std::abs(value);
      return most;
    };
    const double coarseness = std::numeric_limits<gusset::RealOf<T>>::epsilon() / 0x1p-52;
    require_accuracy(who, largest(residual) / largest(sums) / largest(x) / coarseness, n_, allowance);
    let_threads_rest();
  }

  Shape shape_;
  int n_;
  int columns_;
  std::vector<T> A_;
  std::vector<T> B_;
  std::vector<T> X_;
};

template <class T>
void sweep_type(const char* type, const Record& record) {
  for (const Shape shape : {Shape::definite, Shape::symmetric, Shape::general})
    for (const int n : {300, 1000, 2500})
      for (const int columns : {1, 40}) record(SweepProblem<T>(shape, n, columns).row(type));
}

void cpu_dense_sweep(const Record& record) {
  sweep_type<double>("double", record);
  sweep_type<float>("float", record);
  sweep_type<std::complex<double>>("complex", record);
}

}  // namespace

std::vector<Case> cpu_sweep_cases() {
  return {
      {"cpu-dense-sweep", "full matrices by type, size, symmetry and columns, against LAPACK", false, cpu_dense_sweep}};
}

}  // namespace bench
