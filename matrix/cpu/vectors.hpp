#pragma once

#include <bit>
#include <mutex>
#include <numeric>

#include "matrix/backend/engine.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {

class HostVectors final : public VectorOps {
 public:
  explicit HostVectors(int threads) : threads_(threads) {}

  std::shared_ptr<double> allocate(Index count) override {
    const auto array = std::make_shared<HostArray<double>>("the solve's vectors", count);
    return {array, array->data()};
  }

  std::span<double> staging(Index count) override {
    if (staging_.size() < count) staging_ = HostArray<double>("the solve's vectors", count);
    return {staging_.data(), static_cast<std::size_t>(count)};
  }

  void upload(Block to) override {
    for_each_piece(threads_, to.rows * to.cols, 1, [&](Index, Index begin, Index end) {
      std::copy(&staging_[begin], &staging_[end], to.data + begin);
    });
  }

  std::span<const double> download(Block from) override {
    return {from.data, static_cast<std::size_t>(from.rows * from.cols)};
  }

  void axpby(Block Y, std::span<const double> a, Block X, std::span<const double> b) override {
    for_each_piece(threads_, Y.rows, Y.cols, [&](Index j, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) Y(i, j) = detail::axpby(a[j], X(i, j), b[j], Y(i, j));
    });
  }

  std::vector<ResidualSize> residual(Block R, Block W, Block B, Block X, double target) override {
    std::vector<ResidualSize> sizes(R.cols);
    std::mutex mutex;
    for_each_piece(threads_, R.rows, R.cols, [&](Index j, Index begin, Index end) {
      const ResidualSize size =
          residual_of(&R(begin, j), &W(begin, j), &B(begin, j), &X(begin, j), end - begin, target);
      const std::lock_guard lock(mutex);
      sizes[j].merge(size);
    });
    return sizes;
  }

  void drop_rounding(Block R, Block W, double target, std::span<const double> floor) override {
    for_each_piece(threads_, R.rows, R.cols, [&](Index j, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) R(i, j) = detail::drop_rounding(R(i, j), W(i, j), target, floor[j]);
    });
  }

  std::vector<double> dot(Block X, Block Y) override {
    std::vector<double> sums(X.cols);
    parallel_for(threads_, X.cols, grain_for(4 * X.rows), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) sums[j] = std::inner_product(&X(0, j), &X(0, j) + X.rows, &Y(0, j), 0.0);
    });
    return sums;
  }

 private:
  /// A size is never negative, so its bits order as it does, with a NaN above all. Their maxima can be vectorised.
  static ResidualSize residual_of(double* r, double* w, const double* b, const double* x, Index count, double target) {
    std::int64_t residual = 0, solution = 0, componentwise = 0, unsettled = 0;
    vectorised([&](auto) {
      const auto bits = [](double size) { return std::bit_cast<std::int64_t>(size) & INT64_MAX; };
#pragma omp simd reduction(max : residual, solution, componentwise, unsettled)
      for (Index i = 0; i < count; ++i) {
        const ResidualSize size = detail::residual(r[i], w[i], b[i], x[i], target);
        residual = std::max(residual, bits(size.residual));
        solution = std::max(solution, bits(size.solution));
        componentwise = std::max(componentwise, bits(size.componentwise));
        unsettled = std::max(unsettled, bits(size.unsettled));
      }
    });
    const auto size = [](std::int64_t bits) { return std::bit_cast<double>(bits); };
    return {size(residual), size(solution), size(componentwise), size(unsettled)};
  }

  int threads_;
  HostArray<double> staging_;
};

}  // namespace gusset::detail::cpu
