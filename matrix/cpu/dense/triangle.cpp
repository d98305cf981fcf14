// Substitution by blocks of rows. A task subtracts the blocks that come before its own, the nearest last, and waits for
// any that is unfinished. The sums run in a fixed order, so the results do not depend on the thread count.
#include "matrix/cpu/dense/triangle.hpp"

#include "matrix/cpu/dense/packed_block.hpp"
#include "matrix/cpu/lapack.hpp"

namespace gusset::detail::cpu {
namespace {

/// Rows [begin, end) in the order of substitution, which for an upper triangle is from the bottom up.
template <class F>
struct Rows {
  Rows(const Triangle<F>& T, Index begin, Index end) : first(T.lower ? begin : T.n - end), count(end - begin) {}

  MatrixView<F> of(MatrixView<F> Y) const { return {&Y(first, 0), count, Y.cols, Y.stride}; }

  Index first;
  Index count;
};

/// Y(own) -= T(own, solved) Y(solved).
template <class F>
void subtract_block(const Triangle<F>& T, Rows<F> own, Rows<F> solved, MatrixView<F> Y, F* room) {
  vectorised([&](auto bytes) {
    const PackedBlock<F, bytes()> block(room, own.count, solved.count);
    if (T.operation != 'N') {
      block.fill(true, [&](int i, int k) { return T.data[solved.first + k + (own.first + i) * T.n]; });
    } else {
      block.fill(false, [&](int i, int k) { return T.data[own.first + i + (solved.first + k) * T.n]; });
    }
    for (Index left = 0; left < Y.cols; left += held_rows) {
      const MatrixView<F> some = Y.columns(left, std::min<Index>(held_rows, Y.cols - left));
      block.add_product(own.of(some), -1, solved.of(some));
    }
  });
}

/// So many rows are solved entry by entry.
template <class F>
constexpr int leaf_rows = 256 / sizeof(F);

/// The vectors run across the columns, of which a few at a time are laid side by side.
template <class F>
void solve_leaf(const Triangle<F>& T, Rows<F> own, MatrixView<F> Y) {
  constexpr int across = 256 / sizeof(F);
  const auto row = [&](Index place) { return own.first + (T.lower ? place : own.count - 1 - place); };
  alignas(64) F entries[leaf_rows<F>][leaf_rows<F>];
  for (int i = 0; i < own.count; ++i)
    for (int k = 0; k <= i; ++k) {
      const F stored = T.operation == 'N' ? T.data[row(i) + row(k) * T.n] : T.data[row(k) + row(i) * T.n];
      entries[i][k] = k == i && T.unit_diagonal ? 1 : stored;
    }
  vectorised([&](auto) {
    alignas(64) F y[leaf_rows<F>][across] = {};
    for (Index left = 0; left < Y.cols; left += across) {
      const Index count = std::min<Index>(across, Y.cols - left);
      for (Index j = 0; j < count; ++j)
        for (int i = 0; i < own.count; ++i) y[i][j] = Y(row(i), left + j);
      for (int i = 0; i < own.count; ++i) {
        F sums[across] = {};
        for (int k = 0; k < i; ++k)
#pragma omp simd
          for (int j = 0; j < across; ++j) sums[j] += entries[i][k] * y[k][j];
#pragma omp simd
        for (int j = 0; j < across; ++j) y[i][j] = (y[i][j] - sums[j]) / entries[i][i];
      }
      for (Index j = 0; j < count; ++j)
        for (int i = 0; i < own.count; ++i) Y(row(i), left + j) = y[i][j];
    }
  });
}

template <class F>
void solve_by_blocks(const Triangle<F>& T, MatrixView<F> Y, int threads) {
  const Blocks blocks(T.n, Y.cols, threads);
  std::vector<std::atomic<Index>> rows_done(blocks.groups());
  PerThread<HostArray<F>> rooms(blocks.team());
  rooms.make_all("the solve's vectors", block_rows * block_depth);
  pipelined_for(blocks.team(), blocks.count(), 1, [&](Index ticket, Index) {
    const FlushSubnormals flush;
    const auto [top, rows, left, columns] = blocks[ticket];
    const MatrixView<F> some = Y.columns(left, columns);
    F* const room = rooms.get().data();
    std::atomic<Index>& done = rows_done[ticket % blocks.groups()];
    for (Index begin = 0; begin < top; begin += block_depth) {
      const Index end = std::min(top, begin + block_depth);
      while (done.load(std::memory_order_acquire) < end) std::this_thread::yield();
      subtract_block<F>(T, {T, top, top + rows}, {T, begin, end}, some, room);
    }
    for (Index begin = top; begin < top + rows; begin += leaf_rows<F>) {
      const Rows<F> leaf(T, begin, std::min(top + rows, begin + leaf_rows<F>));
      if (begin > top) subtract_block<F>(T, leaf, {T, top, begin}, some, room);
      solve_leaf(T, leaf, some);
    }
    done.store(top + rows, std::memory_order_release);
  });
}

// ---- One or two columns, for which the triangle is read once, where it lies ----

/// A task takes so many rows.
constexpr int few_rows = 256;

/// Y(own) -= T(own, solved) Y(solved).
template <int columns, class F>
void subtract_in_place(const Triangle<F>& T, Rows<F> own, Rows<F> solved, MatrixView<F> Y) {
  const Index n = T.n, end = solved.first + solved.count;
  const F* const x[] = {&Y(0, 0), &Y(0, columns - 1)};
  if (T.operation != 'N') {
    for (Index i = own.first; i < own.first + own.count; ++i) {
      const F* const row = T.data + i * n;
      F first = 0, second = 0;
#pragma omp simd reduction(+ : first, second) simdlen(128 / sizeof(F))
      for (Index k = solved.first; k < end; ++k) {
        first += row[k] * x[0][k];
        if (columns == 2) second += row[k] * x[1][k];
      }
      Y(i, 0) -= first;
      if (columns == 2) Y(i, 1) -= second;
    }
    return;
  }
  alignas(64) F sums[columns][few_rows] = {};
  const auto add = [&]<int together>(Index k, Width<together>) {
    const F* const entries = T.data + own.first + k * n;
#pragma omp simd
    for (Index i = 0; i < own.count; ++i)
      for (int j = 0; j < columns; ++j) {
        F sum = 0;
#pragma GCC unroll 8
        for (int c = 0; c < together; ++c) sum += entries[i + c * n] * x[j][k + c];
        sums[j][i] += sum;
      }
  };
  Index k = solved.first;
  for (; k + 8 <= end; k += 8) add(k, Width<8>{});
  for (; k < end; ++k) add(k, Width<1>{});
  for (int j = 0; j < columns; ++j)
    for (Index i = 0; i < own.count; ++i) Y(own.first + i, j) -= sums[j][i];
}

template <int columns, class F>
void solve_in_place(const Triangle<F>& T, MatrixView<F> Y, int threads) {
  std::atomic<Index> done{0};
  pipelined_for(threads, T.n, few_rows, [&](Index top, Index bottom) {
    const FlushSubnormals flush;
    vectorised([&](auto) {
      for (Index begin = 0, end = 0; begin < top; begin = end) {
        end = begin + ((top - begin) / few_rows / 3 + 1) * few_rows;  // long runs read best, but must be waited for
        while (done.load(std::memory_order_acquire) < end) std::this_thread::yield();
        subtract_in_place<columns, F>(T, {T, top, bottom}, {T, begin, end}, Y);
      }
      for (Index begin = top; begin < bottom; begin += 16) {
        const Index end = std::min(bottom, begin + 16);
        for (Index place = begin; place < end; ++place) {
          const Index i = Rows<F>(T, place, place + 1).first;
          const Rows<F> earlier(T, begin, place);
          const auto entry = [&](Index k) { return T.data[T.operation == 'N' ? i + k * T.n : k + i * T.n]; };
          for (int j = 0; j < columns; ++j) {
            F sum = 0;
            for (Index k = earlier.first; k < earlier.first + earlier.count; ++k) sum += entry(k) * Y(k, j);
            Y(i, j) = (Y(i, j) - sum) / (T.unit_diagonal ? 1 : entry(i));
          }
        }
        subtract_in_place<columns, F>(T, {T, end, bottom}, {T, begin, end}, Y);
      }
    });
    done.store(bottom, std::memory_order_release);
  });
}

}  // namespace

template <class F>
void solve_triangle(const Triangle<F>& T, MatrixView<F> Y, Kernels kernels, int threads) {
  if constexpr (!ComplexScalar<F>) {
    if (kernels == Kernels::tuned && Y.cols > 2 && Y.rows * Y.cols > 6000) return solve_by_blocks(T, Y, threads);
    if (kernels == Kernels::tuned && T.n > 1536 && Y.cols == 1) return solve_in_place<1>(T, Y, threads);
    if (kernels == Kernels::tuned && T.n > 1536 && Y.cols == 2) return solve_in_place<2>(T, Y, threads);
  }
  const char* const stored = T.lower == (T.operation == 'N') ? "L" : "U";
  const char* const diagonal = T.unit_diagonal ? "U" : "N";
  const int columns = static_cast<int>(Y.cols), stride = static_cast<int>(Y.stride), step = 1;
  const F one = 1;
  if (columns > 3)  // it copies the whole triangle
    return lapack::trsm<F>("L", stored, &T.operation, diagonal, &T.n, &columns, &one, T.data, &T.n, Y.data, &stride, 1,
                           1, 1, 1);
  for (Index j = 0; j < columns; ++j)
    lapack::trsv<F>(stored, &T.operation, diagonal, &T.n, T.data, &T.n, &Y(0, j), &step, 1, 1, 1);
}

template void solve_triangle(const Triangle<float>&, MatrixView<float>, Kernels, int);
template void solve_triangle(const Triangle<double>&, MatrixView<double>, Kernels, int);
template void solve_triangle(const Triangle<std::complex<float>>&, MatrixView<std::complex<float>>, Kernels, int);
template void solve_triangle(const Triangle<std::complex<double>>&, MatrixView<std::complex<double>>, Kernels, int);

}  // namespace gusset::detail::cpu
