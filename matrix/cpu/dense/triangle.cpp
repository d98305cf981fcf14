// Substitution by blocks of rows. A task subtracts the blocks that come before its own, the nearest last, and waits for
// any that is unfinished. The sums run in a fixed order, so the results do not depend on the thread count.
#include "matrix/cpu/dense/triangle.hpp"

#include "matrix/cpu/dense/row_blocks.hpp"
#include "matrix/cpu/lapack.hpp"

namespace gusset::detail::cpu {
namespace {

/// Rows [begin, end) in the order of substitution, which for an upper triangle is from the bottom up.
template <class F>
struct Rows {
  Rows(const StoredTriangle<F>& T, Index begin, Index end) : first(T.lower ? begin : T.n - end), count(end - begin) {}

  MatrixView<F> of(MatrixView<F> Y) const { return rows_of(Y, first, count); }

  Index first;
  Index count;
};

template <class F>
void solve_by_blocks(const StoredTriangle<F>& T, MatrixView<F> Y, int threads) {
  const RowBlocks<F> blocks(T.n, Y.cols, threads);
  const Operand<F> entries{T.data, T.stride, T.operation};
  std::vector<std::atomic<Index>> rows_done(blocks.groups());
  PerThread<HostArray<RealOf<F>>> rooms(blocks.team());
  rooms.make_all("the solve's vectors", packed_size<F>(block_rows<F>, std::min(T.n, block_depth<F>)));
  pipelined_for(blocks.team(), blocks.count(), 1, [&](Index ticket, Index) {
    const FlushSubnormals flush;
    const auto task = blocks[ticket];
    const Index top = task.top, bottom = top + task.rows;
    const Rows<F> own(T, top, bottom);
    const MatrixView<F> some = Y.columns(task.left, task.columns);
    RealOf<F>* const room = rooms.get().data();
    std::atomic<Index>& done = rows_done[ticket % blocks.groups()];
    for (Index begin = 0; begin < top; begin += block_depth<F>) {
      const Index end = std::min(top, begin + block_depth<F>);
      const Rows<F> solved(T, begin, end);
      const Rectangle<F> block{room, own.count, solved.count};
      block.pack(entries.from(own.first, solved.first));
      while (done.load(std::memory_order_acquire) < end) std::this_thread::yield();
      block.subtract(own.of(some), solved.of(some));
    }
    const Triangle<F> diagonal{room, own.count, T.lower, T.unit_diagonal};
    diagonal.pack(entries.from(own.first, own.first));
    diagonal.solve(own.of(some));
    done.store(bottom, std::memory_order_release);
  });
}

// ---- One or two columns, for which the triangle is read once, where it lies ----

/// A task takes so many rows.
constexpr int few_rows = 256;

/// Y(own) -= T(own, solved) Y(solved).
template <int columns, class F>
void subtract_in_place(const StoredTriangle<F>& T, Rows<F> own, Rows<F> solved, MatrixView<F> Y) {
  using R = RealOf<F>;
  const Index stride = T.stride, end = solved.first + solved.count;
  if (T.operation != 'N') {
    const R sign = T.operation == 'C' ? -1 : 1;
    const R *const first = &as_real(Y)(0, 0), *const second = &as_real(Y)(0, columns - 1);
    for (Index i = own.first; i < own.first + own.count; ++i) {
      const R* const row = reinterpret_cast<const R*>(T.data + i * stride);
      R first_re = 0, first_im = 0, second_re = 0, second_im = 0;
#pragma omp simd reduction(+ : first_re, first_im, second_re, second_im) simdlen(128 / sizeof(F))
      for (Index k = solved.first; k < end; ++k) {
        const auto add = [&](const R* y, R& re, R& im) {
          re += row[parts_in<F> * k] * y[parts_in<F> * k];
          if (!ComplexScalar<F>) return;
          re -= sign * row[2 * k + 1] * y[2 * k + 1];
          im += row[2 * k] * y[2 * k + 1] + sign * row[2 * k + 1] * y[2 * k];
        };
        add(first, first_re, first_im);
        if (columns == 2) add(second, second_re, second_im);
      }
      const R sums[2][2] = {{first_re, first_im}, {second_re, second_im}};
      for (int j = 0; j < columns; ++j)
        for (int part = 0; part < parts_in<F>; ++part) as_real(Y)(parts_in<F> * i + part, j) -= sums[j][part];
    }
    return;
  }
  // Each part of an unknown has sums of its own, over the parts of the entries as they lie.
  constexpr int parts = parts_in<F>;
  alignas(64) R sums[columns][parts][parts * few_rows];
  for (auto& column : sums)
    for (auto& part : column) std::fill_n(part, parts * own.count, R{0});
  const auto add = [&]<int together>(Index k, Width<together>) {
    const R* const entries = reinterpret_cast<const R*>(T.data + own.first + k * stride);
    const MatrixView<R> x = as_real(rows_of(Y, k, together));
#pragma omp simd
    for (Index i = 0; i < parts * own.count; ++i)
#pragma GCC unroll 4
      for (int at = 0; at < columns * parts; ++at) {
        R sum = 0;
#pragma GCC unroll 8
        for (int c = 0; c < together; ++c)
          sum += entries[i + c * parts * stride] * x(parts * c + at % parts, at / parts);
        sums[at / parts][at % parts][i] += sum;
      }
  };
  Index k = solved.first;
  for (; k + 8 <= end; k += 8) add(k, Width<8>{});
  for (; k < end; ++k) add(k, Width<1>{});
  for (int j = 0; j < columns; ++j)
    for (Index i = 0; i < own.count; ++i)
      if constexpr (ComplexScalar<F>) {
        Y(own.first + i, j) -= F(sums[j][0][2 * i] - sums[j][1][2 * i + 1], sums[j][0][2 * i + 1] + sums[j][1][2 * i]);
      } else {
        Y(own.first + i, j) -= sums[j][0][i];
      }
}

template <int columns, class F>
void solve_in_place(const StoredTriangle<F>& T, MatrixView<F> Y, int threads) {
  const Operand<F> entry{T.data, T.stride, T.operation};
  std::atomic<Index> done{0};
  pipelined_for(team_to_solve(T.n, scalar_of<F>, columns, threads), T.n, few_rows, [&](Index top, Index bottom) {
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
          for (int j = 0; j < columns; ++j) {
            F sum = 0;
            for (Index k = earlier.first; k < earlier.first + earlier.count; ++k) sum += times(entry(i, k), Y(k, j));
            Y(i, j) -= sum;
            if (!T.unit_diagonal) Y(i, j) /= entry(i, i);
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
void solve_triangle(const StoredTriangle<F>& T, MatrixView<F> Y, Kernels kernels, int threads) {
  if (kernels == Kernels::tuned && Y.cols == 1) return solve_in_place<1>(T, Y, threads);
  if (kernels == Kernels::tuned && Y.cols == 2) return solve_in_place<2>(T, Y, threads);
  if (kernels == Kernels::tuned && Y.cols > 2) return solve_by_blocks(T, Y, threads);
  const BlasThreads scope(threads);
  const char* const stored = T.lower == (T.operation == 'N') ? "L" : "U";
  const char* const diagonal = T.unit_diagonal ? "U" : "N";
  const int columns = static_cast<int>(Y.cols), stride = static_cast<int>(Y.stride), step = 1;
  const F one = 1;
  if (columns > 3)  // it copies the whole triangle
    return lapack::trsm<F>("L", stored, &T.operation, diagonal, &T.n, &columns, &one, T.data, &T.stride, Y.data,
                           &stride, 1, 1, 1, 1);
  for (Index j = 0; j < columns; ++j)
    lapack::trsv<F>(stored, &T.operation, diagonal, &T.n, T.data, &T.stride, &Y(0, j), &step, 1, 1, 1);
}

template void solve_triangle(const StoredTriangle<float>&, MatrixView<float>, Kernels, int);
template void solve_triangle(const StoredTriangle<double>&, MatrixView<double>, Kernels, int);
template void solve_triangle(const StoredTriangle<std::complex<float>>&, MatrixView<std::complex<float>>, Kernels, int);
template void solve_triangle(const StoredTriangle<std::complex<double>>&, MatrixView<std::complex<double>>, Kernels,
                             int);

}  // namespace gusset::detail::cpu
