// Where the factors of a band matrix go. Everything here depends on the pattern alone, so it is kept when only the
// values change.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "matrix/symbolic/symbolic.hpp"
#include "matrix/symbolic/tile.hpp"

namespace gusset::detail {

struct Permutation {
  Permutation() = default;
  GUSSET_API explicit Permutation(std::vector<Equation> order);

  GUSSET_API bool is_odd() const;

  std::vector<Equation> equation;  ///< by place in the factors
  std::vector<Equation> place;     ///< by the host's equation
};

/// A band of constant width, as LAPACK keeps it. Partial pivoting needs one.
struct BandLayout {
  Permutation order;
  Ordering method = Ordering::natural;
  Index lower = 0;
  Index upper = 0;
};

/// A variable band: the square tiles of a lower triangular factor that hold an entry or receive fill.
///
/// Tiles are stored by rows of tiles, each row ending with its diagonal tile. The last row is padded with the
/// identity. A long band is folded: its first half, then its second half backwards, then the equations between them.
/// The halves do not touch, so the chain of dependent steps is half as long for the same arithmetic.
struct TileLayout {
  using Tile = std::int32_t;

  Tile rows() const { return static_cast<Tile>(row_starts.size()) - 1; }
  Tile tiles() const { return row_starts.back(); }
  Tile diagonal(Tile row) const { return row_starts[row + 1] - 1; }

  Permutation order;
  Ordering method = Ordering::natural;
  Index half_bandwidth = 0;  ///< before folding

  std::vector<Tile> row_starts;  ///< rows + 1
  std::vector<Tile> row_of;      ///< by tile
  std::vector<Tile> column_of;   ///< by tile, ascending within a row

  std::vector<Tile> column_starts;  ///< rows + 1
  std::vector<Tile> by_column;      ///< the tiles of each column, the diagonal one first

  /// Every row after the rows that it depends on, with independent rows side by side.
  std::vector<Tile> schedule;

  double flops = 0;
  Tile chain = 0;  ///< the longest run of rows that wait for each other
};

/// Lays out the tiles for an order, folded if that costs little. Equations with the same `kind` have the same row.
TileLayout lay_out_tiles(const Structure& structure, const std::vector<Equation>& order, std::span<const Equation> kind,
                         int threads);

/// Every tile of the lower triangle of an n x n matrix, in its own order.
GUSSET_API TileLayout full_tiles(Index n);

}  // namespace gusset::detail
