// The vector arithmetic that the kernels of a front's panels share.
#pragma once

#include <algorithm>
#include <utility>

#include "matrix/cpu/sparse/panel_kernels.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {

/// Rows of the result that are held at once.
constexpr int held_rows = 6;

/// One real product of those that make up c -= a b: part `c` loses `sign` times part `a` times part `b`.
struct Term {
  int a;
  int b;
  int c;
  int sign;
};

constexpr Term term_at(int at) { return {at & 1, at >> 1, (at & 1) ^ (at >> 1), at == 3 ? -1 : 1}; }

/// One term for real numbers, and four for complex ones.
template <class T, class Visit>
void for_each_term(const Visit& visit) {
#pragma GCC unroll 4
  for (int at = 0; at < Planes<T>::parts * Planes<T>::parts; ++at) visit(term_at(at));
}

/// The same for a long body, which is then compiled once.
template <class T, class Visit>
void for_terms_in_turn(const Visit& visit) {
#pragma GCC unroll 1
  for (int at = 0; at < Planes<T>::parts * Planes<T>::parts; ++at) visit(term_at(at));
}

template <class F, int bytes>
struct Simd {
  using Vector [[gnu::vector_size(bytes), gnu::may_alias, gnu::aligned(sizeof(F))]] = F;
  static constexpr int lanes = bytes / sizeof(F);
  static constexpr int most_across = bytes == 64 ? 4 : 2;  ///< vectors of each held row

  static Vector& at(F* data) { return *reinterpret_cast<Vector*>(data); }
  static const Vector& at(const F* data) { return *reinterpret_cast<const Vector*>(data); }
  static constexpr int whole(int count) { return (count + lanes - 1) / lanes * lanes; }

  /// Calls visit(first, how many as a constant) on groups of `count` vectors.
  template <class Visit>
  static void in_groups(int count, const Visit& visit) {
    int first = 0;
    for (; first + most_across <= count; first += most_across) visit(first, Width<most_across>{});
    if (count - first == 1) visit(first, Width<1>{});
    if constexpr (most_across == 4) {
      if (count - first == 2) visit(first, Width<2>{});
      if (count - first == 3) visit(first, Width<3>{});
    }
  }

  /// c(i, v) -= sign times the sum over k < depth of a(i)[k * step] b(k)[v], for i < count <= held_rows and v < across.
  /// The products are summed before c is touched, or tiny ones would all be rounded away to the same side. One cache
  /// line from `ahead` on is fetched for each k.
  template <int across, class Left, class Right, class Result>
  static void subtract_products(int count, int depth, const Left& a, Index step, const Right& b, const Result& c,
                                int sign, const void* ahead) {
    Vector sums[held_rows][across];
    const F* rows[held_rows];
#pragma GCC unroll 8
    for (int i = 0; i < held_rows; ++i) {
      rows[i] = a(std::min(i, count - 1));
#pragma GCC unroll 8
      for (int v = 0; v < across; ++v) sums[i][v] = Vector{};
    }
    for (int k = 0; k < depth; ++k) {
      __builtin_prefetch(static_cast<const char*>(ahead) + k * held_rows * sizeof(F), 0, 2);
      const F* right = b(k);
#pragma GCC unroll 8
      for (int i = 0; i < held_rows; ++i)
#pragma GCC unroll 8
        for (int v = 0; v < across; ++v) sums[i][v] += rows[i][k * step] * at(right + v * lanes);
    }
#pragma GCC unroll 8
    for (int i = 0; i < held_rows; ++i)
#pragma GCC unroll 8
      for (int v = 0; v < across; ++v)
        if (i < count) at(c(i, v)) -= F(sign) * sums[i][v];
  }

  /// Interleaving the two halves of a list of vectors, log2(lanes) times, transposes it.
  template <int... lane>
  static void transpose(const F* const* rows, int left, F* to, std::integer_sequence<int, lane...> /*all*/,
                        Index stride = tile_size) {
    Vector block[lanes] = {at(rows[lane] + left)...};
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
      const Vector before[lanes] = {block[lane]...};
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) {
        block[2 * i] = __builtin_shufflevector(before[i], before[i + lanes / 2], (lane / 2 + lane % 2 * lanes)...);
        block[2 * i + 1] =
            __builtin_shufflevector(before[i], before[i + lanes / 2], (lanes / 2 + lane / 2 + lane % 2 * lanes)...);
      }
    }
    ((at(to + lane * stride) = block[lane]), ...);
  }

  /// to = from'.
  static void transpose(MatrixView<const F> from, MatrixView<F> to) {
    const Index even_rows = from.rows / lanes * lanes, even_columns = from.cols / lanes * lanes;
    for (Index j = 0; j < even_columns; j += lanes) {
      const F* columns[lanes];
      for (int lane = 0; lane < lanes; ++lane) columns[lane] = &from(0, j + lane);
      for (int i = 0; i < even_rows; i += lanes)
        transpose(columns, i, &to(j, i), std::make_integer_sequence<int, lanes>{}, to.stride);
    }
    for (Index j = 0; j < from.cols; ++j)
      for (Index i = j < even_columns ? even_rows : 0; i < from.rows; ++i) to(j, i) = from(i, j);
  }

  static F sum(const F* vector) {
    if constexpr (bytes == 16) {
      return lanes == 2 ? vector[0] + vector[1] : (vector[0] + vector[2]) + (vector[1] + vector[lanes - 1]);
    } else {
      using Half = Simd<F, bytes / 2>;
      F halves[lanes / 2];
      Half::at(halves) = Half::at(vector) + Half::at(vector + lanes / 2);
      return Half::sum(halves);
    }
  }

  /// x has zeros from `count` to the end of a vector.
  static F dot(const F* row, const F* x, int count) {
    Vector total = at(row) * at(x);
    for (int k = lanes; k < count; k += lanes) total += at(row + k) * at(x + k);
    F parts[lanes];
    at(parts) = total;
    return sum(parts);
  }
};

/// One panel's part of a column, with zeros after it.
template <class T>
struct alignas(64) Padded {
  Padded(Planes<T> from, int count) {
    for (int part = 0; part < Planes<T>::parts; ++part) {
      std::copy_n(from[part], count, data[part]);
      std::fill_n(data[part] + count, panel_slack, RealOf<T>{0});
    }
  }
  RealOf<T> data[Planes<T>::parts][tile_size + panel_slack];
};

}  // namespace gusset::detail::cpu
