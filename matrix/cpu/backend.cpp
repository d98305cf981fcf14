#include "matrix/cpu/backend.hpp"

#include <numeric>

#include <fmt/format.h>

#include "matrix/batch/cpu/methods.hpp"
#include "matrix/cpu/factors.hpp"
#include "matrix/cpu/sweep.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// Works on the host's entries where they lie, so it loads nothing.
class HostEngine final : public Engine {
 public:
  explicit HostEngine(int threads) : threads_(threads) {}

  void require(std::string_view what, Bytes needed) override {
    require_host_memory(what, needed - Bytes(tile_memory_.idle_bytes()));
  }
  Bytes bytes_to_load(const Entries& /*entries*/) const override { return 0; }

  Bytes bytes_to_factor(Index n, const Recipe& recipe) const override {
    const Bytes scalar = recipe.single ? 4 : 8;
    if (recipe.tiles) return scalar * tile_entries * recipe.tiles->tiles();
    return scalar * Bytes(n) * Bytes(recipe.strip ? strip_height(recipe) : n);
  }

  std::shared_ptr<const Resident> load(const Entries& /*entries*/) override { return nullptr; }

  Survey survey(const Operand& matrix, Look look) override { return cpu::survey(matrix.entries, look, threads_); }

  void sweep(const Operand& matrix, Sweep kind, bool transposed, Block X, Block first, Block second) override {
    cpu::sweep(matrix, kind, transposed, X, first, second, threads_);
  }

  Factored factor(const Operand& matrix, const Recipe& recipe) override {
    // Float tiles beat spotrf. Double factors stay with LAPACK, whose solves for many columns are the faster.
    constexpr Index smallest_for_tiles = 512;
    if (!matrix.entries.structure && matrix.entries.n >= smallest_for_tiles && recipe.single &&
        recipe.method == Factorization::cholesky && recipe.kernels == Kernels::tuned) {
      Recipe tiled = recipe;
      tiled.tiles = std::make_shared<TileLayout>(full_tiles(matrix.entries.n));
      return factor_tiles(matrix, tiled, threads_, tile_memory_);
    }
    if (recipe.tiles) return factor_tiles(matrix, recipe, threads_, tile_memory_);
    tile_memory_.release();
    return (recipe.strip ? factor_strip : factor_full)(matrix, recipe, threads_);
  }

  void solve(const Factors& factors, Block X, bool transposed) override {
    static_cast<const HostFactors&>(factors).solve(X, transposed, threads_, scratch_);
  }

  Determinant determinant(const Factors& factors) override {
    return static_cast<const HostFactors&>(factors).determinant();
  }

  std::shared_ptr<double> allocate(Index count) override {
    const auto array = std::make_shared<HostArray<double>>("the solve's vectors", count);
    return {array, array->data()};
  }

  std::span<double> staging(Index count) override {
    if (staging_.size() < count) staging_ = HostArray<double>("the solve's vectors", count);
    return {staging_.data(), static_cast<std::size_t>(count)};
  }

  void upload(Block to) override { std::copy_n(staging_.data(), to.rows * to.cols, to.data); }

  std::span<const double> download(Block from) override {
    return {from.data, static_cast<std::size_t>(from.rows * from.cols)};
  }

  void combine(Block Y, std::span<const double> a, Block X, std::span<const double> b) override {
    for_each_column(Y, [&](Index j) {
      for (Index i = 0; i < Y.rows; ++i) Y(i, j) = detail::combine(a[j], X(i, j), b[j], Y(i, j));
    });
  }

  std::vector<ResidualSize> residual(Block R, Block W, Block B, Block X, double target) override {
    std::vector<ResidualSize> sizes(R.cols);
    for_each_column(R, [&](Index j) {
      ResidualSize size;
      for (Index i = 0; i < R.rows; ++i) size.merge(detail::residual(R(i, j), W(i, j), B(i, j), X(i, j), target));
      sizes[j] = size;
    });
    return sizes;
  }

  void silence(Block R, Block W, double target, std::span<const double> floor) override {
    for_each_column(R, [&](Index j) {
      for (Index i = 0; i < R.rows; ++i) R(i, j) = detail::silence(R(i, j), W(i, j), target, floor[j]);
    });
  }

  std::vector<double> dot(Block X, Block Y) override {
    std::vector<double> sums(X.cols);
    for_each_column(X, [&](Index j) { sums[j] = std::inner_product(&X(0, j), &X(0, j) + X.rows, &Y(0, j), 0.0); });
    return sums;
  }

 private:
  template <class Visit>
  void for_each_column(Block block, const Visit& visit) const {
    parallel_for(threads_, block.cols, grain_for(4 * block.rows), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) visit(j);
    });
  }

  int threads_;
  HostArray<double> staging_;
  Scratch scratch_;
  TileMemory tile_memory_;
};

class HostBackend final : public Backend {
 public:
  std::vector<std::string> devices() override {
    return {fmt::format("{} threads, {}-bit vectors, {:.1f} GB of memory available", thread_count(0),
                        8 * vector_bytes(), host_memory_available() / 1e9)};
  }

  std::unique_ptr<Engine> engine(const Settings& settings) override {
    return std::make_unique<HostEngine>(settings.threads);
  }

  std::unique_ptr<batched::Runner> batch_runner(const Settings& settings, void* /*stream*/) override {
    return batched::cpu::make_runner(settings);
  }

  // Float factors halve the arithmetic, and add about four passes over half the memory. Arithmetic speeds up with
  // every core, but those passes hardly do.
  Advice advise(const Work& work, const Settings& settings) override {
    const double cores = thread_count(settings.threads);
    const double saved = work.flops / (2 * 35e9 * cores);
    const double added = 3 * (work.factor_count + 1.5 * work.entry_count) / (1.2e9 * std::sqrt(cores));
    constexpr Index narrowest_for_tiles = 16;  // below it a row of tiles is mostly zeros
    return {.mixed_pays = saved > added + 1e-3, .tiles_pay = work.half_bandwidth >= narrowest_for_tiles};
  }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new HostBackend;  // never destroyed, for the sake of static matrices
  return *instance;
}

}  // namespace gusset::detail::cpu
