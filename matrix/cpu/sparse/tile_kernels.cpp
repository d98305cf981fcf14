#include "matrix/cpu/sparse/tile_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

/// A patch of a tile, two vectors high, held in registers.
template <class F, int bytes, int width_ = bytes == 64 ? 8 : 4>
struct Patch {
  using Vector [[gnu::vector_size(bytes), gnu::may_alias]] = F;
  static constexpr int lanes = bytes / sizeof(F);
  static constexpr int height = 2 * lanes;
  static constexpr int width = width_;
  static constexpr int panel = TileKernels<F>::panel;

  /// The patch at c. Every pointer here is to the top left entry of what it names, within a tile.
  explicit Patch(const F* c) {
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      top[j] = reinterpret_cast<const Vector*>(c + j * panel)[0];
      bottom[j] = reinterpret_cast<const Vector*>(c + j * panel)[1];
    }
  }

  /// c - a b' over `depth` columns, a multiple of four. One cache line from `ahead` is fetched for every four.
  ///
  /// The products are summed before c is touched. Most of a band's fill is tiny, and taken from c one by one such
  /// terms are rounded away, always to the same side, which stiffens the factors by tens of roundings.
  Patch(const F* c, const F* a, const F* b, int depth, const char* ahead) : top{}, bottom{} {
    for (int k = 0; k < depth; k += 4, ahead += 64) {
      __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 4
      for (int step = 0; step < 4; ++step, a += panel, b += panel) {
        const Vector upper = reinterpret_cast<const Vector*>(a)[0];
        const Vector lower = reinterpret_cast<const Vector*>(a)[1];
#pragma GCC unroll 8
        for (int j = 0; j < width; ++j) {
          top[j] += upper * b[j];
          bottom[j] += lower * b[j];
        }
      }
    }
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      top[j] = reinterpret_cast<const Vector*>(c + j * panel)[0] - top[j];
      bottom[j] = reinterpret_cast<const Vector*>(c + j * panel)[1] - bottom[j];
    }
  }

  void store(F* c) const {
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      reinterpret_cast<Vector*>(c + j * panel)[0] = top[j];
      reinterpret_cast<Vector*>(c + j * panel)[1] = bottom[j];
    }
  }

  /// Multiplies by the inverse transpose of the width x width triangle at l, whose diagonal holds reciprocals.
  void substitute(const F* l) {
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      top[j] *= l[j + j * panel];
      bottom[j] *= l[j + j * panel];
#pragma GCC unroll 8
      for (int later = j + 1; later < width; ++later) {
        top[later] -= top[j] * l[later + j * panel];
        bottom[later] -= bottom[j] * l[later + j * panel];
      }
    }
  }

  Vector top[width];
  Vector bottom[width];
};

/// Cholesky of the triangle at l, in place, as TileKernels::cholesky.
template <class F, int width, int panel>
int factor_triangle(F* l, double* pivots) {
  for (int j = 0; j < width; ++j) {
    const F pivot = l[j + j * panel];
    pivots[j] = pivot;
    if (!(pivot > 0)) return j;
    const F reciprocal = l[j + j * panel] = 1 / std::sqrt(pivot);
    for (int i = j + 1; i < width; ++i) l[i + j * panel] *= reciprocal;
    for (int later = j + 1; later < width; ++later)
      for (int i = later; i < width; ++i) l[i + later * panel] -= l[i + j * panel] * l[later + j * panel];
  }
  return -1;
}

struct OneThread {
  template <class Visit>
  void each(const Visit& visit) const {
    for (int i = 0; i < tile_size; ++i) visit(i);
  }
  template <class Visit>
  void each_row(const Visit& visit) const {
    each(visit);
  }
  template <class Visit>
  void each_column(const Visit& visit) const {
#pragma omp simd
    for (int j = 0; j < tile_size; ++j) visit(j);
  }
  template <class Size>
  int largest(const Size& size) const {
    int best = 0;
    double most = size(0);
    for (int i = 1; i < tile_size; ++i)
      if (const double next = size(i); next > most) {
        most = next;
        best = i;
      }
    return best;
  }
  void sync() const {}
};

}  // namespace

template <class F>
void TileKernels<F>::subtract_product(F* C, const Operand& A, const Operand& B, bool lower, const F* next) {
  vectorised([&](auto bytes) {
    using P = Patch<F, bytes()>;
    // Sixteen registers have room for six columns, which keeps the multipliers busier but does not divide a panel.
    using Wide = Patch<F, bytes(), bytes() == 64 ? 8 : 6>;
    constexpr int wide_columns = bytes() == 64 ? panel : panel / 4 * 3;
    const char* ahead = reinterpret_cast<const char*>(next);
    for (int left = 0; left < tile_size; left += panel)  // one panel of B stays in the first-level cache
      for (int row = lower ? left : 0; row < tile_size; row += P::height) {
        const int first = std::max(A.margins[row / panel], B.margins[left / panel]);
        const int end = lower ? std::min(left + panel, row + P::height) : left + panel;
        int col = left;
        const auto patches = [&]<class Shape>(std::type_identity<Shape>, int limit) {
          for (; col < limit; col += Shape::width) {
            F* c = C + at(row, col);
            Shape(c, A.tile + at(row, first), B.tile + at(col, first), tile_size - first, ahead).store(c);
            ahead += sizeof(F) * Shape::height * Shape::width;
          }
        };
        patches(std::type_identity<Wide>{}, std::min(end, left + wide_columns));
        patches(std::type_identity<P>{}, end);
      }
  });
}

template <class F>
void TileKernels<F>::divide(F* C, const F* L, Margins margins) {
  vectorised([&](auto bytes) {
    using P = Patch<F, bytes()>;
    for (int row = 0; row < tile_size; row += P::height)
      for (int col = margins[row / panel]; col < tile_size; col += P::width) {
        const int first = margins[row / panel];
        P patch(C + at(row, col), C + at(row, first), L + at(col, first), col - first,
                reinterpret_cast<const char*>(L));
        patch.substitute(L + at(col, col));
        patch.store(C + at(row, col));
      }
  });
}

template <class F>
int TileKernels<F>::cholesky(F* A, double* pivots) {
  int failed = -1;
  vectorised([&](auto bytes) {
    using P = Patch<F, bytes()>;
    for (int col = 0; col < tile_size; col += P::width) {
      const int first_row = col / P::height * P::height;
      for (int row = first_row; row < tile_size; row += P::height) {
        F* c = A + at(row, col);
        P(c, A + at(row, 0), A + at(col, 0), col, reinterpret_cast<const char*>(A)).store(c);
      }
      F triangle[P::width * panel];
      for (int j = 0; j < P::width; ++j) std::copy_n(A + at(col, col + j), P::width, triangle + j * panel);
      if (const int bad = factor_triangle<F, P::width, panel>(triangle, pivots + col); bad >= 0) {
        failed = col + bad;
        return;
      }
      for (int row = first_row; row < tile_size; row += P::height) {
        P patch(A + at(row, col));
        patch.substitute(triangle);
        patch.store(A + at(row, col));
      }
      // Whole patches also covered the triangle and some rows above it. Put those right.
      for (int j = 0; j < P::width; ++j)
        for (int i = first_row; i < col + P::width; ++i)
          A[at(i, col + j)] = i < col + j ? 0 : triangle[i - col + j * panel];
    }
  });
  return failed;
}

template <class F>
int TileKernels<F>::factor_indefinite(PivotingTile& tile) {
  int failed = -1;
  vectorised([&](auto) { failed = factor_indefinite_tile(OneThread{}, tile); });
  return failed;
}

template <class F>
void TileKernels<F>::apply(F* y, F sign, const F* const* tiles, const F* const* x, int count, bool transposed) {
  vectorised([&](auto bytes) {
    using Vector = typename Patch<F, bytes()>::Vector;
    constexpr int lanes = bytes() / sizeof(F);
    constexpr int per_strip = panel / lanes;
    const auto vectors = [](const F* data) { return reinterpret_cast<const Vector*>(data); };
    // A transposed product keeps a vector of partial sums for each result, and adds their lanes only at the end.
    Vector sums[tile_size];
    std::fill_n(sums, transposed ? tile_size : tile_size / lanes, Vector{});
    for (int t = 0; t < count; ++t) {
      const F* next = tiles[std::min(t + 1, count - 1)];
      for (int top = 0; top < tile_size; top += panel) {
        const F* column = tiles[t] + at(top, 0);
        const F* ahead = top + panel < tile_size ? column + panel * tile_size : next;
        Vector held[per_strip];  // this panel's part of x if transposed, and otherwise of the sums
        std::copy_n(transposed ? vectors(x[t] + top) : sums + top / lanes, per_strip, held);
        for (int j = 0; j < tile_size; ++j, column += panel, ahead += panel) {
          __builtin_prefetch(ahead);
          __builtin_prefetch(ahead + panel / 2);
#pragma GCC unroll 8
          for (int v = 0; v < per_strip; ++v) {
            if (transposed) sums[j] += vectors(column)[v] * held[v];
            if (!transposed) held[v] += vectors(column)[v] * x[t][j];
          }
        }
        if (!transposed) std::copy_n(held, per_strip, sums + top / lanes);
      }
    }
    for (int i = 0; i < tile_size; ++i) {
      F sum = transposed ? 0 : sums[i / lanes][i % lanes];
      for (int lane = 0; lane < lanes && transposed; ++lane) sum += sums[i][lane];
      y[i] += sign * sum;
    }
  });
}

template struct TileKernels<float>;
template struct TileKernels<double>;

}  // namespace gusset::detail::cpu
