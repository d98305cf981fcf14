// The back end named "cpu", which is part of the core.
#include "matrix/backend/backend.hpp"

#include <fmt/format.h>

#include "matrix/cpu/factors.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"
#include "matrix/cpu/vectors.hpp"

namespace gusset::detail::cpu {
namespace {

/// Sparse LDL' is always tiled, and LU never. A full matrix's tiles take half the memory of a square, but solve many
/// columns more slowly. So they hold float factors that are to be refined, which meet few, or that are large.
bool is_tiled(const FactorOptions& options) {
  constexpr Index narrowest_band = 16;  // below it a row of tiles is mostly zeros
  const Index smallest_full = options.rough ? 512 : 3072;
  const Symbolic& symbolic = *options.symbolic;
  if (options.method != Factorization::cholesky) return symbolic.tiles && options.method == Factorization::ldlt;
  if (options.kernels != Kernels::tuned) return false;
  if (symbolic.tiles) return symbolic.tiles->half_bandwidth >= narrowest_band;
  return !symbolic.tree && symbolic.n >= smallest_full && options.scalar == Scalar::float_;
}

/// Works on the host's entries where they lie, so it loads nothing.
class HostEngine final : public HostWorkspace {
 public:
  explicit HostEngine(int setting) : HostWorkspace(setting), vectors_(setting) {}

  VectorOps& vectors() override { return vectors_; }

  bool takes_trees() override { return true; }

  Estimate estimate(const Entries& entries, const FactorOptions& options) override {
    const bool tiled = is_tiled(options);
    const Work work = options.symbolic->work(options.method, options.scalar, tiled);
    const auto n = Bytes(entries.n);
    const Bytes stored = work.sparse ? work.factor_entries : (tiled ? (n + tile_size) * (n + tile_size) / 2 : n * n);
    const Bytes beside = work.tree ? bytes_beside_tree(*options.symbolic->tree, options.scalar, threads)
                                   : (work.sparse || tiled ? 0 : bytes_beside_full(entries.n, options, threads));
    return {.work = work,
            .rates = cpu_rates(work, threads),
            .factors = bytes_of(options.scalar) * stored + beside,
            .solves_on_copy = work.sparse || is_single(options.scalar),
            .multiplies_in_panels = false};
  }

  void require(std::string_view what, Bytes needed) override {
    require_host_memory(what, needed - Bytes(factor_memory_.idle_bytes()));
  }

  std::shared_ptr<const DeviceCopy> load(const Entries& /*entries*/) override { return nullptr; }

  CheckedEntries check_entries(const ScaledMatrix& matrix, Check level) override {
    if (matrix.entries.structure && matrix.entries.is_complex())
      return check_complex_rows(matrix.entries, level, threads);
    return cpu::check_entries(matrix.entries, level, threads);
  }

  void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                   Block second) override {
    if (matrix.entries.structure && matrix.entries.is_complex())
      return reduce_complex_rows(matrix, kind, transposed, X, first, second, threads);
    const bool plain_product = matrix.entries.structure && kind == Reduction::product && !transposed;
    if (plain_product && multiply_sparse(matrix, X, first, second, threads, scratch)) return;
    cpu::reduce_rows(matrix, kind, transposed, X, first, second, threads);
  }

  Factored factor(const ScaledMatrix& matrix, const FactorOptions& options) override {
    if (options.symbolic->tree) return factor_tree(matrix, options, threads, factor_memory_);
    if (!is_tiled(options)) {
      if (!options.symbolic->band) return factor_full(matrix, options, threads, factor_memory_);
      factor_memory_.release();
      return factor_band(matrix, options, threads);
    }
    if (options.symbolic->tiles) return factor_tiles(matrix, options, threads, factor_memory_);
    FactorOptions tiled = options;
    tiled.symbolic = std::make_shared<Symbolic>(
        Symbolic{.n = matrix.entries.n, .tiles = std::make_shared<TileLayout>(full_tiles(matrix.entries.n))});
    return factor_tiles(matrix, tiled, threads, factor_memory_);
  }

 private:
  HostVectors vectors_;
  FactorMemory factor_memory_;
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
};

// Never destroyed, for the sake of static matrices.
[[maybe_unused]] const bool registered = (register_backend(host_backend, *new HostBackend), true);

}  // namespace
}  // namespace gusset::detail::cpu
