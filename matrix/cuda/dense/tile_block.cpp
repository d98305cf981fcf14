#include "matrix/cuda/dense/tile_block.hpp"

namespace gusset::detail::cuda {
namespace {

/// The tiles of a lower trapezoid, and perhaps of an upper triangle below it. Factoring a block over the identity turns
/// that into inv(L').
std::shared_ptr<const TileLayout> block_layout(TileBlock::Shape shape) {
  auto layout = std::make_shared<TileLayout>();
  const auto down = static_cast<int>(shape.height / tile_size), across = static_cast<int>(shape.width / tile_size);
  const int rows = shape.with_inverse ? down + across : down;
  const auto first_column = [&](int row) { return std::max(0, row - down); };
  layout->row_starts = layout->column_starts = {0};
  for (int row = 0; row < rows; ++row) {
    for (int column = first_column(row); column <= std::min(row, across - 1); ++column) {
      layout->row_of.push_back(row);
      layout->column_of.push_back(column);
    }
    layout->row_starts.push_back(static_cast<int>(layout->row_of.size()));
  }
  for (int column = 0; column < across; ++column) {
    for (int row = column; row < rows && first_column(row) <= column; ++row)
      layout->by_column.push_back(layout->row_starts[row] + column - first_column(row));
    layout->column_starts.push_back(static_cast<int>(layout->by_column.size()));
    layout->schedule.push_back(column);
  }
  return layout;
}

}  // namespace

TileBlock::TileBlock(Context& context, Shape shape)
    : shape_(shape),
      layout_(context, block_layout(shape), 1),
      pivots_(context, shape.width),
      counters_(context, 2 + layout_.map.tiles) {}

template <class F>
void TileBlock::start(const Context& context, const Schur<F>& S, F* scratch, int multiprocessors,
                      SplitView inverse) const {
  const TileMap& map = layout_.map;
  const TileData<F> data{scratch, scratch + Index{map.tiles} * tile_entries, pivots_.data()};
  const auto height = static_cast<int>(shape_.height);
  GUSSET_CUDA(cudaMemsetAsync(progress(), 0xff, counters_.bytes(), context.stream()));
  GUSSET_CUDA(pack_block(S, map, height, data.tiles, context.stream()));
  GUSSET_CUDA(factor_tiles(map, data, progress(), multiprocessors, context.stream()));
  GUSSET_CUDA(unpack_block(S, map, height, data.tiles, inverse, context.stream()));
}

template void TileBlock::start(const Context&, const Schur<float>&, float*, int, SplitView) const;
template void TileBlock::start(const Context&, const Schur<double>&, double*, int, SplitView) const;

}  // namespace gusset::detail::cuda
