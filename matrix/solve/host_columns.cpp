// Nearly every column is of a size at which plain products with powers of two are exact, and takes a vectorised path.
// The others have their exponents added as integers.
#include "matrix/solve/host_columns.hpp"

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/passes.hpp"

namespace gusset::detail {
namespace {

template <class T>
class HostColumns final : public Columns {
 public:
  HostColumns(MatrixView<T> X, MatrixView<const T> B, int threads) : X_(X), B_(B), threads_(threads) {}

  Index count() const override { return B_.cols; }

  Position examine(VectorOps& /*vectors*/) override {
    B_ = apart_from(X_, B_, copy_);
    std::atomic<bool> finite{true};
    cpu::for_each_piece(threads_, B_.rows, B_.cols, [&](Index j, Index begin, Index end) {
      if (!cpu::all_finite(&B_(begin, j), end - begin)) finite = false;
    });
    for (Index j = 0; j < B_.cols && !finite; ++j) {
      const T* b = &B_(0, j);
      if (!cpu::all_finite(b, B_.rows))
        return j * B_.rows + (std::find_if(b, b + B_.rows, [](T value) { return !std::isfinite(value); }) - b);
    }
    return nowhere;
  }

  std::vector<int> load(VectorOps& vectors, const Scales& scales, Index first, Block to) override {
    std::vector<int> exponents(to.cols);
    const auto staged = vectors.staging(to.rows * to.cols);
    const double* scale = scales.on_host.data();
    std::vector<std::atomic<double>> largest(to.cols);
    cpu::for_each_piece(threads_, to.rows, to.cols, [&](Index j, Index begin, Index end) {
      const T* b = &B_(0, first + j);
      double own = 0;
#pragma omp simd reduction(max : own)
      for (Index i = begin; i < end; ++i) own = std::max(own, std::abs(b[i] * scale[i]));
      for (double known = largest[j]; own > known && !largest[j].compare_exchange_weak(known, own);) {
      }
    });
    const auto moderate = [&](Index j) { return largest[j] > 0x1p-800 && largest[j] < 0x1p800; };
    for (Index j = 0; j < to.cols; ++j) {
      exponents[j] = moderate(j) ? std::ilogb(largest[j].load()) : exponent_of_zero;
      for (Index i = 0, count = moderate(j) ? 0 : to.rows; i < count; ++i)
        exponents[j] = std::max(exponents[j], scaled_exponent(B_(i, first + j), scale[i]));
    }
    cpu::for_each_piece(threads_, to.rows, to.cols, [&](Index j, Index begin, Index end) {
      const T* b = &B_(0, first + j);
      double* scaled = &staged[j * to.rows];
      if (moderate(j)) {
        const double unit = std::ldexp(1.0, -exponents[j]);
        for (Index i = begin; i < end; ++i) scaled[i] = b[i] * scale[i] * unit;
      } else {
        for (Index i = begin; i < end; ++i) scaled[i] = rescaled(b[i], scale[i], -exponents[j]);
      }
    });
    vectors.upload(to);
    return exponents;
  }

  void store(VectorOps& vectors, const Scales& scales, Index first, Block from, std::span<const int> exponents,
             const Approve& approve) override {
    const MatrixView<const double> solution{vectors.download(from).data(), from.rows, from.cols};
    const auto exact = [&](Index j) { return scales.moderate && std::abs(exponents[j]) < 400; };
    const double* scale = scales.on_host.data();

    std::vector<double> losses(from.cols, 0.0);
    for_each_column(from, [&](Index j) {
      if (exact(j) && sizeof(T) == 8) return;
      const double unit = exact(j) ? std::ldexp(1.0, exponents[j]) : 0;
      double loss = 0;
      for (Index i = 0; i < from.rows; ++i) {
        const double value = solution(i, j), factor = scale[i] * unit;
        loss = larger(loss, unit != 0 ? std::abs(static_cast<T>(value * factor) / factor - value)
                                      : rescaling_loss<T>(value, scale[i], exponents[j]));
      }
      losses[j] = loss;
    });
    approve(losses);

    cpu::for_each_piece(threads_, from.rows, from.cols, [&](Index j, Index begin, Index end) {
      T* x = &X_(0, first + j);
      const double* scaled = &solution(0, j);
      if (exact(j)) {
        const double unit = std::ldexp(1.0, exponents[j]);
        for (Index i = begin; i < end; ++i) x[i] = static_cast<T>(scaled[i] * scale[i] * unit);
      } else {
        for (Index i = begin; i < end; ++i) x[i] = static_cast<T>(rescaled(scaled[i], scale[i], exponents[j]));
      }
    });
  }

 private:
  template <class Visit>
  void for_each_column(Block block, const Visit& visit) const {
    parallel_for(threads_, block.cols, grain_for(block.rows), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) visit(j);
    });
  }

  MatrixView<T> X_;
  MatrixView<const T> B_;
  HostArray<T> copy_;
  int threads_;
};

}  // namespace

template <class T>
std::unique_ptr<Columns> host_columns(MatrixView<T> X, MatrixView<const T> B, int threads) {
  return std::make_unique<HostColumns<T>>(X, B, threads);
}

template std::unique_ptr<Columns> host_columns(MatrixView<float>, MatrixView<const float>, int);
template std::unique_ptr<Columns> host_columns(MatrixView<double>, MatrixView<const double>, int);

}  // namespace gusset::detail
