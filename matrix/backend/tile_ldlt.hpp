// The symmetric indefinite factorization of one diagonal tile, for the CPU and the GPU alike.
//
// It finds W with W A W' = S = diag(+-1). The tiles below then become L = C W' S, and the rest of the factorization
// is Cholesky's with signs. W is kept whole, so pivots need no reordering: the row operations are simply repeated on
// an identity. Pivoting bounds every multiplier by 2, which keeps the explicit W accurate.
#pragma once

#include <cmath>
#include <cstdint>

#include "matrix/base/scalar.hpp"
#include "matrix/symbolic/tile.hpp"

namespace gusset::detail {

/// Rows are one longer than the tile, to spread a column over the GPU's memory banks and the CPU's cache sets.
template <class Real>
struct PivotingTileOf {
  Real a[tile_size][tile_size + 1];  ///< symmetric, both triangles; destroyed
  Real w[tile_size][tile_size + 1];
  Real pivot[tile_size];  ///< their product is det A, and their signs are S
};
using PivotingTile = PivotingTileOf<double>;

/// A Team is the threads that share the tile. All of them call this, and all get the same result:
///   each(f)      calls f(i) once for each i in [0, tile_size), in any thread
///   each_row(f), each_column(f)   nested, together call the inner f once for each (i, j)
///   largest(f)   the first i with the largest f(i), in every thread
///   sync()       a barrier
/// Returns the place of a zero pivot, or -1.
template <class Team, class Real>
GUSSET_HOST_DEVICE int factor_indefinite_tile(const Team& team, PivotingTileOf<Real>& tile) {
  auto& a = tile.a;
  auto& w = tile.w;
  team.each_row([&](int i) { team.each_column([&](int j) { w[i][j] = i == j ? 1 : 0; }); });
  team.sync();

  std::uint64_t done = 0;
  const auto open = [&](int i) { return (done >> i & 1) == 0; };
  const auto magnitude = [](Real value) { return std::abs(value) > 0 ? std::abs(value) : 0; };
  const auto partner = [&](int p) {
    return team.largest([&](int i) { return open(i) ? (i == p ? 0 : magnitude(a[p][i])) : -1; });
  };
  int failed = -1;
  for (int step = 0; step < tile_size; ++step) {
    int p = team.largest([&](int i) { return open(i) ? magnitude(a[i][i]) : -1; });
    int q = partner(p);
    if (std::abs(a[p][q]) > 2 * std::abs(a[p][p])) {
      // No diagonal entry will do. Walk to an entry that is the largest of its row and column, and add +-row and
      // column q to row and column p: a congruence of determinant one that puts at least 2 |a_pq| on the diagonal.
      for (int next = partner(q); std::abs(a[q][next]) > std::abs(a[p][q]); next = partner(q)) {
        p = q;
        q = next;
      }
      const Real sign = (a[p][q] < 0) == (a[p][p] + a[q][q] < 0) ? 1 : -1;
      team.sync();
      team.each([&](int j) {
        a[p][j] += sign * a[q][j];
        w[p][j] += sign * w[q][j];
      });
      team.sync();
      team.each([&](int i) { a[i][p] += sign * a[i][q]; });
      team.sync();
    }
    Real pivot = a[p][p];
    if (!(std::abs(pivot) > 0)) {
      failed = failed < 0 ? p : failed;
      pivot = 1;
    }
    done |= std::uint64_t{1} << p;
    team.sync();
    const Real inverse = 1 / pivot;
    team.each_row([&](int i) {
      if (!open(i)) return;
      const Real coupling = a[p][i];
      team.each_column([&](int j) {
        a[i][j] -= coupling * a[p][j] * inverse;  // in this order a stays symmetric to the last bit
        w[i][j] -= coupling * inverse * w[p][j];
      });
    });
    team.each([&](int i) {
      if (i == p) tile.pivot[p] = pivot;
    });
    team.sync();
  }
  team.each_row([&](int i) {
    const Real scale = 1 / std::sqrt(std::abs(tile.pivot[i]));
    team.each_column([&](int j) { w[i][j] *= scale; });
  });
  team.sync();
  return failed;
}

}  // namespace gusset::detail
