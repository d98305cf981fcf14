#include "matrix/cpu/dense/block_kernels.hpp"

#include "matrix/cpu/sparse/simd.hpp"

namespace gusset::detail::cpu {
namespace {

/// Strips of as many rows as the registers hold, each column by column. `bytes` is the width of a vector.
template <class R, int bytes>
struct PackedBlock {
  using S = Simd<R, bytes>;
  static constexpr int strip = S::most_across * S::lanes;

  R& operator()(Index i, Index k) const { return data[i / strip * strip * depth + k * strip + i % strip]; }

  void clear_last_strip() const {
    if (rows % strip != 0) std::fill_n(&(*this)(rows / strip * strip, 0), strip * depth, R{0});
  }

  /// Y -= the strip from `top` on, times X, for at most `held_rows` columns.
  void subtract_strip(Index top, MatrixView<R> Y, MatrixView<const R> X) const {
    const R* const entries = &(*this)(top, 0);
    const auto subtract = [&](auto across, const auto& result) {
      S::template subtract_products<across()>(
          int(Y.cols), int(depth), [&](int j) { return &X(0, j); }, 1, [&](int k) { return entries + k * strip; },
          result, 1, X.data + held_rows * X.stride);
    };
    for (Index j = 0; j < Y.cols; ++j)
      for (int i = 0; i < strip; i += 64 / sizeof(R)) __builtin_prefetch(&Y(top + i, j), 1);
    if (top + strip <= rows)
      return subtract(Width<S::most_across>{}, [&](int j, int v) { return &Y(top + v * S::lanes, j); });
    const int count = int(rows - top);
    alignas(64) R sums[held_rows][strip] = {};
    S::in_groups(S::whole(count) / S::lanes,
                 [&](int, auto across) { subtract(across, [&](int j, int v) { return sums[j] + v * S::lanes; }); });
    for (Index j = 0; j < Y.cols; ++j) {
      R* const y = &Y(top, j);
#pragma omp simd
      for (int i = 0; i < count; ++i) y[i] += sums[j][i];
    }
  }

  R* data;
  Index rows;
  Index depth;
};

/// The columns [left, right) of the strip that starts at row `top` and has `count` rows.
template <class F, int bytes>
void pack_strip(const PackedBlock<RealOf<F>, bytes>& block, Operand<F> source, int top, int count, int left,
                int right) {
  using R = RealOf<F>;
  constexpr int strip = PackedBlock<R, bytes>::strip, parts = parts_in<F>;
  if (source.operation == 'N') {
    const auto copy = [&](auto rows) {
      for (int k = left; k < right; ++k) {
        const R* const from = reinterpret_cast<const R*>(source.from(top, k).data);
        R* const to = &block(parts * top, parts * k);
        for (int i = 0; i < strip; i += 64 / sizeof(R)) __builtin_prefetch(from + i + strip, 0, 2);
#pragma omp simd
        for (int i = 0; i < parts * rows; i += parts) {
          to[i] = from[i];
          if (parts == 1) continue;
          to[i + 1] = from[i + 1];
          to[strip + i] = -from[i + 1];
          to[strip + i + 1] = from[i];
        }
      }
    };
    return parts * count == strip ? copy(Width<strip / parts>{}) : copy(count);
  }
  if constexpr (ComplexScalar<F>) {
    const R sign = source.operation == 'C' ? -1 : 1;
    for (int first = top; first < top + count; first += 4)
      for (int k = left; k < right; ++k)
        for (int i = first; i < std::min(first + 4, top + count); ++i) {
          const F stored = source.data[k + i * source.stride];
          R* const to = &block(2 * i, 2 * k);
          to[0] = to[strip + 1] = stored.real();
          to[1] = sign * stored.imag();
          to[strip] = -to[1];
        }
  } else {
    Simd<F, bytes>::transpose({source.from(top, left).data, right - left, count, source.stride},
                              {&block(top, left), count, right - left, strip});
  }
}

/// Substitution within one strip of a triangle, whose square has a unit diagonal that is stored as zeros. Each unknown
/// in turn is spread over a vector, and that multiple of its column is subtracted.
template <class R, int bytes, bool lower>
struct StripSolver {
  using S = Simd<R, bytes>;
  static constexpr int strip = PackedBlock<R, bytes>::strip;

  static void run(const R* square, int count, R (&y)[held_rows][strip]) {
    typename S::Vector held[held_rows][S::most_across];
    for_each_held([&](int j, int v) { held[j][v] = S::at(y[j] + v * S::lanes); });
#pragma GCC unroll 64
    for (int step = 0; step < strip - 1; ++step) {
      const int k = lower ? step : strip - 1 - step, own = k / S::lanes;
      if (k >= count) continue;
#pragma GCC unroll 8
      for (int j = 0; j < held_rows; ++j) {
        const R unknown = held[j][own][k % S::lanes];
#pragma GCC unroll 4
        for (int v = 0; v < S::most_across; ++v)
          if (lower ? v >= own : v <= own) held[j][v] -= unknown * S::at(square + k * strip + v * S::lanes);
      }
    }
    for_each_held([&](int j, int v) { S::at(y[j] + v * S::lanes) = held[j][v]; });
  }

  template <class Visit>
  static void for_each_held(const Visit& visit) {
#pragma GCC unroll 24
    for (int at = 0; at < held_rows * S::most_across; ++at) visit(at / S::most_across, at % S::most_across);
  }
};

/// A packed triangle is followed by the inverses of its diagonal, by which the rows of each strip's square are scaled.
template <class R, int bytes>
R* inverses_of(const PackedBlock<R, bytes>& block, int size) {
  return &block((size + block.strip - 1) / block.strip * block.strip, 0);
}

template <class R, int bytes, bool lower>
void solve_strips(const PackedBlock<R, bytes>& block, MatrixView<R> Y, int parts, bool scaled) {
  using S = Simd<R, bytes>;
  constexpr int strip = PackedBlock<R, bytes>::strip;
  const int size = int(Y.rows), strips = (size + strip - 1) / strip;
  for (int step = 0; step < strips; ++step) {
    const int top = (lower ? step : strips - 1 - step) * strip, count = std::min(strip, size - top);
    const int first = lower ? 0 : top + count, depth = lower ? top : size - first;
    const R* const entries = &block(top, first);
    const R* const inverses = inverses_of(block, size) + top;
    for (Index left = 0; left < Y.cols; left += held_rows) {
      const int columns = int(std::min<Index>(held_rows, Y.cols - left));
      const auto column = [&](int j) { return &Y(0, left + std::min(j, columns - 1)); };
      alignas(64) R y[held_rows][strip];
      for (int j = 0; j < held_rows; ++j) {
        const R* const from = column(j) + top;
#pragma omp simd
        for (int i = 0; i < strip; ++i) y[j][i] = i < count ? from[i] : 0;
      }
      S::template subtract_products<S::most_across>(
          held_rows, depth, [&](int j) { return column(j) + first; }, 1, [&](int k) { return entries + k * strip; },
          [&](int j, int v) { return y[j] + v * S::lanes; }, 1, entries);
      for (int j = 0; j < held_rows && scaled && parts == 1; ++j)
#pragma omp simd
        for (int i = 0; i < strip; ++i) y[j][i] *= inverses[i];
      for (int j = 0; j < held_rows && scaled && parts == 2; ++j)
#pragma omp simd
        for (int i = 0; i < strip; i += 2) {
          const R re = y[j][i], im = y[j][i + 1];
          y[j][i] = re * inverses[i] - im * inverses[i + 1];
          y[j][i + 1] = re * inverses[i + 1] + im * inverses[i];
        }
      StripSolver<R, bytes, lower>::run(&block(top, top), count, y);
      for (int j = 0; j < columns; ++j) {
        R* const to = column(j) + top;
#pragma omp simd
        for (int i = 0; i < strip; ++i)
          if (i < count) to[i] = y[j][i];
      }
    }
  }
}

template <class R>
void solve_reals(R* room, MatrixView<R> Y, bool lower, int parts, bool scaled) {
  vectorised([&](auto bytes) {
    const PackedBlock<R, bytes()> block{room, Y.rows, Y.rows};
    lower ? solve_strips<R, bytes(), true>(block, Y, parts, scaled)
          : solve_strips<R, bytes(), false>(block, Y, parts, scaled);
  });
}

/// By as many rows as stay in the second cache, while the columns pass through the first.
template <class R>
void subtract_reals(R* room, MatrixView<R> Y, MatrixView<const R> X, Index offset, int parts) {
  vectorised([&](auto bytes) {
    const PackedBlock<R, bytes()> block{room, Y.rows, X.rows};
    constexpr Index strip = block.strip;
    const Index height = std::max<Index>(1, Index{block_rows<R>} * block_depth<R> / X.rows / strip) * strip;
    for (Index first = 0; first < Y.rows; first += height)
      for (Index left = 0, end = std::min(Y.rows, first + height); left < Y.cols; left += held_rows) {
        const Index columns = std::min<Index>(held_rows, Y.cols - left);
        for (Index top = std::max(first, parts * (left + offset) / strip * strip); top < end; top += strip)
          block.subtract_strip(top, Y.columns(left, columns), X.columns(left, columns));
      }
  });
}

}  // namespace

template <class F>
void Rectangle<F>::pack(Operand<F> source) const {
  vectorised([&](auto bytes) {
    const PackedBlock<RealOf<F>, bytes()> block{room, parts_in<F> * rows, parts_in<F> * depth};
    constexpr int strip = block.strip / parts_in<F>;
    block.clear_last_strip();
    for (int top = 0; top < rows; top += strip)
      pack_strip(block, source, top, std::min(strip, int(rows) - top), 0, int(depth));
  });
}

template <class F>
void Rectangle<F>::subtract_below(MatrixView<F> Y, MatrixView<const F> X, Index offset) const {
  subtract_reals(room, as_real(Y), as_real(X), offset, parts_in<F>);
}

template <class F>
void Triangle<F>::pack(Operand<F> source) const {
  vectorised([&](auto bytes) {
    const int n = int(size);
    const PackedBlock<RealOf<F>, bytes()> block{room, parts_in<F> * size, parts_in<F> * size};
    constexpr int strip = block.strip / parts_in<F>;
    block.clear_last_strip();
    for (int top = 0; top < n; top += strip) {
      const int count = std::min(strip, n - top);
      pack_strip(block, source, top, count, lower ? 0 : top, lower ? top + count : n);
      F* const inverses = reinterpret_cast<F*>(inverses_of(block, parts_in<F> * n)) + top;
      for (int i = 0; i < strip; ++i)
        inverses[i] = i < count && !unit_diagonal ? F{1} / source(top + i, top + i) : F{1};
      for (int k = 0; k < parts_in<F> * count; ++k) {
        F* const column = reinterpret_cast<F*>(&block(parts_in<F> * top, parts_in<F> * top + k));
        const int diagonal = k / parts_in<F>;
#pragma omp simd
        for (int i = 0; i < strip; ++i) column[i] = times(column[i], inverses[i]);
        std::fill(column + (lower ? 0 : diagonal), column + (lower ? diagonal + 1 : strip), F{0});
      }
    }
  });
}

template <class F>
void Triangle<F>::solve(MatrixView<F> Y) const {
  solve_reals(room, as_real(Y), lower, parts_in<F>, !unit_diagonal);
}

template <class F>
void transpose(MatrixView<const F> from, MatrixView<F> to, bool conjugated) {
  vectorised([&]([[maybe_unused]] auto bytes) {
    if constexpr (ComplexScalar<F>) {
      const RealOf<F> sign = conjugated ? -1 : 1;
      for (Index first = 0; first < from.cols; first += 4)
        for (Index i = 0; i < from.rows; ++i)
          for (Index j = first; j < std::min(first + 4, from.cols); ++j)
            to(j, i) = {from(i, j).real(), sign * from(i, j).imag()};
    } else {
      Simd<F, bytes()>::transpose(from, to);
    }
  });
}

#define GUSSET_INSTANTIATE(F)   \
  template struct Rectangle<F>; \
  template struct Triangle<F>;  \
  template void transpose(MatrixView<const F>, MatrixView<F>, bool);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE

}  // namespace gusset::detail::cpu
