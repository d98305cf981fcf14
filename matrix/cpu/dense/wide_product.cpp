// Y = A X and W = |A| |X| for a full matrix and many columns, where the arithmetic outweighs the reading.
#include "matrix/cpu/dense/row_blocks.hpp"
#include "matrix/cpu/passes.hpp"

namespace gusset::detail::cpu {
namespace {

/// So many columns of |X| are made at a time.
constexpr Index sizes_together = 8 * Index{held_rows};

/// One thread's work on some rows of the results. F is double, real or complex.
template <class F>
class alignas(64) WideProduct {
  static constexpr int parts = parts_in<F>;
  static constexpr int most_entries = block_rows<F> * block_depth<F>;

 public:
  WideProduct() {}  // so that its arrays start uninitialised

  /// Y and W are the rows from `top` on.
  template <class T>
  void run(const ComplexMatrix<T>& A, bool transposed, Index top, MatrixView<F> X, MatrixView<F> Y, Block W) {
    for (Index j = 0; j < X.cols; ++j) std::fill_n(&Y(0, j), Y.rows, F{0});
    sums_.assign(Y.rows * Y.cols, 0);
    const MatrixView<float> sums{sums_.data(), Y.rows, Y.cols};
    for (Index left = 0; left < X.rows; left += block_depth<F>) {
      checkpoint();
      const Rectangle<F> entries{packed_, Y.rows, std::min<Index>(block_depth<F>, X.rows - left)};
      const Rectangle<float> sizes{packed_sizes_, entries.rows, entries.depth};
      const bool by_rows = A.lower ? left > top : transposed;
      vectorised([&](auto) { copy_block(A, transposed, by_rows, top, left, entries.rows, entries.depth); });
      const Index stride = by_rows ? entries.depth : entries.rows;
      entries.pack({reinterpret_cast<const F*>(copy_), stride, by_rows ? 'T' : 'N'});
      sizes.pack({sizes_, stride, by_rows ? 'T' : 'N'});
      for (Index first = 0; first < X.cols; first += sizes_together) {
        const Index count = std::min(sizes_together, X.cols - first);
        const MatrixView<F> x = block_of(X, left, first, entries.depth, count);
        entries.subtract(Y.columns(first, count), x);
        vectorised([&](auto) {
          for (Index j = 0; j < count; ++j) sizes_of(&as_real(x)(0, j), x.rows, sizes_of_x_ + j * x.rows);
        });
        sizes.subtract(sums.columns(first, count), {sizes_of_x_, x.rows, count});
      }
    }
    for (Index j = 0; j < W.cols; ++j)
      for (Index i = 0; i < W.rows; ++i) W(i, j) = -sums(i / parts, j);  // the same for both parts of a complex one
  }

 private:
  /// Minus the scaled block of the matrix as it is applied, and its sizes, by rows or by columns as it is stored.
  template <class T>
  void copy_block(const ComplexMatrix<T>& A, bool transposed, bool by_rows, Index top, Index left, Index rows,
                  Index depth) {
    const Index first_line = by_rows ? top : left, first = by_rows ? left : top, length = by_rows ? depth : rows;
    const double* const along = (by_rows ? A.column_scale : A.row_scale) + parts * first;
    for (Index line = first_line; line < first_line + (by_rows ? rows : depth); ++line) {
      double* const to = copy_ + parts * length * (line - first_line);
      const double own = (by_rows ? A.row_scale : A.column_scale)[parts * line];
      const auto copy = [&](Index begin, Index end, const T* from, auto step, bool mirrored) {
        const double sign = transposed != (mirrored && A.hermitian) ? 1 : -1;
#pragma omp simd
        for (Index at = begin; at < end; ++at) {
          // Rows first, as in every pass, since the order decides an overflow.
          const double row = by_rows ? own : along[parts * at], column = by_rows ? along[parts * at] : own;
          to[parts * at] = -(from[at * step] * row * column);
          if (parts == 2) to[2 * at + 1] = sign * (from[at * step + 1] * row * column);
        }
      };
      // Where a line crosses the diagonal of a lower triangle, its start is stored across the columns. The diagonal
      // entry goes with the part that is no mirror image.
      const bool mirrored = A.lower && by_rows != transposed;
      const Index across = A.lower ? std::clamp<Index>(line - first + Index{mirrored}, 0, length) : 0;
      const T* const stored = A.parts + parts * (first + line * A.stride);
      for (Index at = 0; at < parts * length; at += 64 / sizeof(T))
        __builtin_prefetch(stored + at + 4 * parts * A.stride);
      copy(0, across, A.parts + parts * (line + first * A.stride), parts * A.stride, !mirrored);
      copy(across, length, stored, Width<parts>{}, mirrored);
    }
    sizes_of(copy_, rows * depth, sizes_);
  }

  static void sizes_of(const double* numbers, Index count, float* sizes) {
#pragma omp simd
    for (Index i = 0; i < count; ++i)
      sizes[i] = rough_size(parts == 1 ? numbers[i] : std::abs(numbers[2 * i]) + std::abs(numbers[2 * i + 1]));
  }

  double copy_[parts * most_entries];
  double packed_[parts * parts * most_entries];
  float sizes_[most_entries];
  float packed_sizes_[most_entries];
  float sizes_of_x_[sizes_together * block_depth<F>];
  HostVector<float> sums_;  ///< minus W
};

template <class F>
void multiply_by_blocks(const ScaledMatrix& matrix, bool transposed, Block X, Block Y, Block W, int threads) {
  constexpr Index parts = parts_in<F>;
  const auto numbers = [](Block block) {
    return MatrixView<F>{reinterpret_cast<F*>(block.data), block.rows / parts, block.cols, block.stride / parts};
  };
  const RowBlocks<F> blocks(Y.rows / parts, Y.cols, threads);
  PerThread<WideProduct<F>> products(blocks.team());
  parallel_for(blocks.team(), blocks.count(), 1, [&](Index ticket, Index) {
    const auto task = blocks[ticket];
    const auto part = [&](Block whole) {
      return block_of(whole, parts * task.top, task.left, parts * task.rows, task.columns);
    };
    with_values(matrix.entries, [&](const auto* values) {
      products.get().run(complex_matrix(matrix, values, transposed), transposed, task.top,
                         numbers(X.columns(task.left, task.columns)), numbers(part(Y)), part(W));
    });
  });
}

}  // namespace

void multiply_wide(const ScaledMatrix& matrix, bool transposed, Block X, Block Y, Block W, int threads) {
  const auto multiply =
      matrix.entries.is_complex() ? multiply_by_blocks<std::complex<double>> : multiply_by_blocks<double>;
  multiply(matrix, transposed, X, Y, W, threads);
}

}  // namespace gusset::detail::cpu
