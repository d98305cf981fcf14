// Owns the memory of a tile factorization. The arithmetic is in tile_factor.cu and tile_solve.cu.
#include "matrix/cuda/factors.hpp"

namespace gusset::detail::cuda {
namespace {

template <class F>
class TileFactors final : public Factors {
 public:
  TileFactors(Context& context, std::shared_ptr<const DeviceLayout> layout, bool indefinite)
      : layout_(std::move(layout)),
        map_(layout_->map),
        tiles_(context, (Index{map_.tiles} + map_.rows) * tile_entries),
        pivots_(context, Index{map_.rows} * tile_size),
        negative_(indefinite ? Buffer<std::uint64_t>(context, map_.rows) : Buffer<std::uint64_t>()),
        data_{tiles_.data(), tiles_.data() + Index{map_.tiles} * tile_entries, pivots_.data(), negative_.data(),
              context.card().fast_doubles()} {}

  /// The place of the first pivot that failed, or -1.
  Index factor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options) {
    const Buffer<unsigned> counters(space.context, 2 + map_.tiles);
    auto* progress = reinterpret_cast<TileProgress*>(counters.data());
    GUSSET_CUDA(cudaMemsetAsync(progress, 0xff, counters.bytes(), space.stream()));
    GUSSET_CUDA(cudaMemsetAsync(tiles_.data(), 0, tiles_.bytes(), space.stream()));
    GUSSET_CUDA(expand_tiles(matrix, expansion_for(options), map_, data_.tiles, space.stream()));
    const SpillMemory spill(space.context, options);
    TileData<F> data = data_;
    data.spill = spill.shares;
    GUSSET_CUDA(factor_tiles(map_, data, progress, space.context.card().multiprocessors, space.stream()));
    return static_cast<int>(space.context.download(progress, 1)[0].failed_place);
  }

  Index bytes() const override { return tiles_.bytes(); }
  double roughness() const override { return sizeof(F) == 4 && !data_.in_double ? 4 : 1; }

  void solve(Engine& engine, Block X, bool /*transposed*/) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    double* scratch = space.vectors.reserve(space.context, substitution_scratch(X));
    GUSSET_CUDA(solve_tiles(map_, data_, X, scratch, space.stream()));
  }

  Determinant determinant(Engine& engine) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    return pivot_determinant(space.context.download(pivots_.data(), pivots_.size()));
  }

 private:
  std::shared_ptr<const DeviceLayout> layout_;
  TileMap map_;
  Buffer<F> tiles_;  ///< then the inverses
  Buffer<double> pivots_;
  Buffer<std::uint64_t> negative_;
  TileData<F> data_;
};

}  // namespace

DeviceLayout::DeviceLayout(Context& context, std::shared_ptr<const TileLayout> layout, int threads)
    : host(std::move(layout)) {
  std::vector<int> row_by_column(host->tiles());
  std::ranges::transform(host->by_column, row_by_column.begin(), [&](int tile) { return host->row_of[tile]; });
  std::vector<int> tasks;
  tasks.reserve(host->tiles());
  for (const int column : host->schedule)
    tasks.insert(tasks.end(), host->by_column.begin() + host->column_starts[column],
                 host->by_column.begin() + host->column_starts[column + 1]);

  const std::pair<const int**, const std::vector<int>*> parts[] = {
      {&map.row_starts, &host->row_starts},   {&map.row_of, &host->row_of},
      {&map.column_of, &host->column_of},     {&map.column_starts, &host->column_starts},
      {&map.by_column, &host->by_column},     {&map.row_by_column, &row_by_column},
      {&map.schedule, &host->schedule},       {&map.tasks, &tasks},
      {&map.equation, &host->order.equation}, {&map.place, &host->order.place}};
  std::vector<int> all;
  for (const auto& [pointer, values] : parts) all.insert(all.end(), values->begin(), values->end());
  arrays = Buffer<int>(context, all, threads);
  int* next = arrays.data();
  for (const auto& [pointer, values] : parts) *pointer = std::exchange(next, next + values->size());
  map.rows = host->rows();
  map.tiles = host->tiles();
}

Factored factor_tiles(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                      std::shared_ptr<const DeviceLayout> layout) {
  return with_real_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors =
        std::make_shared<TileFactors<F>>(space.context, std::move(layout), options.method == Factorization::ldlt);
    const Index failed = factors->factor(space, matrix, options);
    if (failed >= 0) return {nullptr, options.symbolic->tiles->order.equation[std::min(failed, matrix.n - 1)]};
    return {factors};
  });
}

}  // namespace gusset::detail::cuda
