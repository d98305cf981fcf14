// Solves with the factors of a variable band of tiles.
#include "matrix/cuda/substitution.cuh"

namespace gusset::detail::cuda {
namespace {

/// L going forward, and L' S going back.
template <class F, bool back>
struct BandTriangle {
  using Scalar = F;
  static constexpr bool transposed = back;
  static constexpr int pitch = tile_size;
  static constexpr int most_ahead = 2;

  __device__ static Pair<F> block(const F* copy, int i, int j) { return load_stored(copy, i, j); }

  TileMap map;
  TileData<F> data;

  struct Row {
    const BandTriangle& band;
    int index;
    int first;
    int steps;
    std::uint64_t negative;

    __device__ int source(int k) const {
      return back ? band.map.row_by_column[first - k] : band.map.column_of[first + k];
    }
    __device__ TileLines<F> tile(int k) const {
      if (k >= steps) return {tile_at(band.data.inverses, index)};
      return {tile_at(band.data.tiles, back ? band.map.by_column[first - k] : first + k)};
    }
  };

  __device__ Row row(int task) const {
    const int index = map.schedule[back ? map.rows - 1 - task : task];
    const int first = back ? map.column_starts[index + 1] - 1 : map.row_starts[index];
    const int steps = back ? first - map.column_starts[index] : map.row_starts[index + 1] - 1 - first;
    return {*this, index, first, steps, back && data.negative != nullptr ? data.negative[index] : 0};
  }
};

}  // namespace

template <class F>
cudaError_t solve_tiles(const TileMap& map, TileData<F> data, Block X, double* scratch, cudaStream_t stream) {
  return substitute_twice(
      X, map.equation, map.equation, scratch, stream,
      [&](auto... rest) {
        return substitute(BandTriangle<F, false>{map, data}, rest...);
      },
      [&](auto... rest) {
        return substitute(BandTriangle<F, true>{map, data}, rest...);
      });
}

template cudaError_t solve_tiles(const TileMap&, TileData<float>, Block, double*, cudaStream_t);
template cudaError_t solve_tiles(const TileMap&, TileData<double>, Block, double*, cudaStream_t);

}  // namespace gusset::detail::cuda
