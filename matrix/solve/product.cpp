#include "matrix/solve/product.hpp"

namespace gusset::detail {
namespace {

/// Whether the host's own columns can be the blocks of the CPU's engine.
template <class R>
bool is_readable_in_place(const Entries& entries, MatrixView<R> Y, MatrixView<const R> X) {
  const Index n = entries.length();
  const std::less_equal<const R*> not_after;
  return std::is_same_v<R, double> && !entries.foreign && !entries.distribution && !entries.share && X.stride == n &&
         Y.stride == n && (not_after(X.data + n * X.cols, Y.data) || not_after(Y.data + n * X.cols, X.data));
}

}  // namespace

std::unique_ptr<Engine> engine_at(const Entries& entries, const Settings& settings) {
  if (entries.distribution || entries.share) return find_backend(settings.backend).engine(settings);
  return find_backend(entries.foreign ? gpu_backend : host_backend).engine(settings);
}

template <class R>
void multiply(const Entries& entries, const Settings& settings, MatrixView<R> Y, MatrixView<const R> X) {
  const Index n = entries.length();
  if (n == 0 || X.cols == 0) return;
  const auto engine = engine_at(entries, settings);
  const Entered entered(*engine);
  VectorOps& vectors = engine->vectors();
  const Index batch = std::min(X.cols, std::clamp<Index>((Index{1} << 21) / n, 1, 32768));
  const bool in_place = is_readable_in_place(entries, Y, X);
  const auto work = vectors.allocate(n * (1 + (in_place ? 1 : 3) * batch));
  std::ranges::fill(vectors.staging(n), 1.0);
  vectors.upload({work.get(), n, 1});
  const ScaledMatrix unscaled{entries, engine->load(entries), work, work};
  for (Index left = 0; left < X.cols; left += batch) {
    const Index count = std::min(batch, X.cols - left);
    const auto block = [&](Index slot) { return Block{work.get() + n * (1 + slot * batch), n, count}; };
    if constexpr (std::is_same_v<R, double>)
      if (in_place) {
        const Block given{const_cast<double*>(&X(0, left)), n, count};
        engine->reduce_rows(unscaled, Reduction::product, false, given, Y.columns(left, count), block(0));
        continue;
      }
    const auto staged = vectors.staging(n * count);
    for (Index j = 0; j < count; ++j) std::copy_n(&X(0, left + j), n, &staged[j * n]);
    vectors.upload(block(0));
    engine->reduce_rows(unscaled, Reduction::product, false, block(0), block(1), block(2));
    const auto product = vectors.download(block(1));
    for (Index j = 0; j < count; ++j) std::copy_n(&product[j * n], n, &Y(0, left + j));
  }
}

template void multiply(const Entries&, const Settings&, MatrixView<float>, MatrixView<const float>);
template void multiply(const Entries&, const Settings&, MatrixView<double>, MatrixView<const double>);

}  // namespace gusset::detail
