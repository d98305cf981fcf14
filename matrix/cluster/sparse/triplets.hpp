// A rank's own rows of the scaled matrix, as MUMPS takes them.
#pragma once

#include <bit>

#include "matrix/backend/engine.hpp"
#include "matrix/symbolic/front_tree.hpp"

namespace gusset::detail::cluster {

/// The order of elimination. A band's is that of its tiles, in which a long one is eliminated from both ends.
inline const Permutation& order_of(const Symbolic& symbolic) {
  return symbolic.tree ? symbolic.tree->order : symbolic.tiles->order;
}

/// If the rows were matched to the columns, each goes where its column has the diagonal entry.
inline Index row_for(const Symbolic& symbolic, Index i) {
  return symbolic.row_order ? order_of(symbolic).equation[symbolic.row_order->place[i]] : i;
}

/// MUMPS has nothing for a Hermitian B + iC. It gets the real symmetric [B -C; C B], with the two parts of each unknown
/// side by side. That costs what complex LU does, and has each eigenvalue twice, so it gives the inertia.
inline bool is_doubled(const FactorOptions& options) {
  return parts_of(options.scalar) == 2 && options.method != Factorization::lu && options.hermitian;
}

/// The order of MUMPS's unknowns. All count from one.
struct Order {
  explicit Order(const FactorOptions& options) {
    const Symbolic& symbolic = *options.symbolic;
    const int each = is_doubled(options) ? 2 : 1;
    for (const Equation place : order_of(symbolic).place)
      for (int part = 1; part <= each; ++part) places.push_back(each * place + part);
    if (symbolic.tree) return;
    // Given a band column by column, MUMPS merges fronts until they are ten times as wide. Given blocks it does not.
    // Their width is a power of two, so that none spans the fold.
    const auto width =
        std::clamp<Index>(Index(std::bit_floor(std::size_t(symbolic.tiles->half_bandwidth / 2))), 8, tile_size);
    if (symbolic.n <= width) return;  // with a single block, MUMPS 5.5 follows indices that it has not set
    for (const Equation i : order_of(symbolic).equation) unknowns.push_back(i + 1);
    for (Index place = 0; place < symbolic.n; place += width) starts.push_back(int(place) + 1);
    starts.push_back(int(symbolic.n) + 1);
  }

  std::vector<int> places;    ///< PERM_IN, by unknown
  std::vector<int> unknowns;  ///< BLKVAR, by place; empty for a tree or a short band
  std::vector<int> starts;    ///< BLKPTR; likewise
};

/// Indices count from one, and the values of one place add up. Unless the method is LU, they are the lower triangle.
template <class F>
struct Triplets {
  Triplets(const ScaledMatrix& matrix, const FactorOptions& options) {
    const RowShare& share = *matrix.entries.share;
    const Index places = share.whole->offsets[share.end] - share.whole->offsets[share.first];
    const Index own = share.end - share.first;
    const Index most =
        (is_doubled(options) ? 4 : 1) * ((options.method == Factorization::lu ? places : places * 2 / 3) + own) + 1;
    rows.reserve(most);
    cols.reserve(most);
    values.reserve(most);
    with_type(matrix.entries.scalar, [&]<class T>(T) {
      if constexpr (ComplexScalar<T> || !ComplexScalar<F>)
        expand(matrix, options, static_cast<const T*>(matrix.entries.values));
    });
  }

  std::vector<int> rows;
  std::vector<int> cols;
  std::vector<F> values;

 private:
  template <class T>
  void expand(const ScaledMatrix& matrix, const FactorOptions& options, const T* entries) {
    using V = std::conditional_t<ComplexScalar<T>, std::complex<double>, double>;
    constexpr Index parts = parts_of(scalar_of<T>);
    const Structure& structure = *matrix.entries.structure;
    const Symbolic& symbolic = *options.symbolic;
    const bool lu = options.method == Factorization::lu;
    MirrorImages images;
    for (Index i = matrix.entries.share->first; i < matrix.entries.share->end; ++i) {
      const Index row = row_for(symbolic, i);
      for (Index at = structure.offsets[i]; at < structure.offsets[i + 1] && (lu || structure.columns[at] <= i); ++at) {
        const Index j = structure.columns[at];
        V value = entries[at];
        if (symbolic.row_order && value == V{0}) continue;  // the matched order has no room for the pattern's zeros
        if (options.average) {
          V image = entries[images.find(structure, i, at)];
          if constexpr (ComplexScalar<T>) image = options.hermitian ? std::conj(image) : image;
          value += (image - value) / 2.0;
        }
        value = value * matrix.row_scale.get()[parts * i] * matrix.column_scale.get()[parts * j];
        put(row, j, value + (j == i && !symbolic.row_order ? options.shift : 0));
      }
      if (symbolic.row_order && options.shift != 0) put(row, options.shift_pivots ? row : i, V{options.shift});
    }
  }

  template <class V>
  void put(Index i, Index j, V value) {
    if constexpr (ComplexScalar<V> && !ComplexScalar<F>) {
      for (const Index part : {0, 1}) put(2 * i + part, 2 * j + part, value.real());
      if (i == j) return;
      put(2 * i + 1, 2 * j, value.imag());
      put(2 * i, 2 * j + 1, -value.imag());
    } else {
      rows.push_back(int(i + 1));
      cols.push_back(int(j + 1));
      values.push_back(F(value));
    }
  }
};

}  // namespace gusset::detail::cluster
