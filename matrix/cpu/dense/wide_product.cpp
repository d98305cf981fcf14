// Y = A X and W = |A| |X| for a full matrix and many columns, where the arithmetic outweighs the reading.
#include "matrix/cpu/dense/packed_block.hpp"
#include "matrix/cpu/passes.hpp"

namespace gusset::detail::cpu {
namespace {

struct alignas(64) Room {
  double entries[block_rows * block_depth];
  float sizes[block_rows * block_depth];
  float sizes_of_x[held_rows * block_depth];
};

/// Of the scaled real matrix, as it is applied, from entry (top, left) on.
template <class T, int bytes>
void fill_blocks(const ScaledMatrix& matrix, const T* values, bool transposed, Index top, Index left, Index rows,
                 Index depth, const PackedBlock<double, bytes>& entries, const PackedBlock<float, bytes>& sizes) {
  const bool lower = matrix.entries.lower;
  const bool by_rows = lower ? left > top : transposed;
  const ComplexMatrix<T> Z = complex_matrix(matrix, values, transposed);
  if (matrix.entries.is_complex()) {
    const auto put = [&](int i, int k) {  // a + bi acts on the two parts of an unknown as [a -b; b a]
      const Index row = (top + i) / 2, column = (left + k) / 2;
      const ComplexEntry a = Z.scaled(Z(row, column, transposed), row, column);
      double* const block = &entries(i, k);
      block[0] = block[entries.strip + 1] = a.re;
      block[1] = a.im;
      block[entries.strip] = -a.im;
      float* const size = &sizes(i, k);
      size[0] = size[1] = size[sizes.strip] = size[sizes.strip + 1] = rough_size(std::abs(a.re) + std::abs(a.im));
    };
    for (int k = 0; k < depth; k += 2)
      for (int i = 0; i < rows; i += 2) put(i, k);
    return;
  }
  const MatrixView<const T> A = matrix.entries.stored(values);
  const auto fill = [&](const auto& entry) {
    entries.fill(by_rows, [&](int i, int k) {
      return entry(top + i, left + k) * Z.row_scale[top + i] * Z.column_scale[left + k];
    });
  };
  if (lower && left < top + rows && top < left + depth) {
    fill([&](Index i, Index j) { return A(std::max(i, j), std::min(i, j)); });
  } else if (by_rows) {
    fill([&](Index i, Index j) { return A(j, i); });
  } else {
    fill([&](Index i, Index j) { return A(i, j); });
  }
  constexpr int strip = PackedBlock<double, bytes>::strip;
  for (int first = 0; first < rows; first += strip)
    for (int k = 0; k < depth; ++k) {
      const double* const from = &entries(first, k);
      float* const to = &sizes(first, k);
#pragma omp simd
      for (int i = 0; i < strip; ++i) to[i] = rough_size(from[i]);
    }
}

/// Y and W are some rows of the results, from `top` on.
template <class T>
void multiply_rows(const ScaledMatrix& matrix, const T* values, bool transposed, Index top, Block X, Block Y, Block W,
                   Room& room) {
  for (Index j = 0; j < X.cols; ++j) {
    std::fill_n(&Y(0, j), Y.rows, 0.0);
    std::fill_n(&W(0, j), W.rows, 0.0);
  }
  for (Index left = 0; left < X.rows; left += block_depth) {
    checkpoint();
    vectorised([&](auto bytes) {
      const Index depth = std::min<Index>(block_depth, X.rows - left);
      const PackedBlock<double, bytes()> entries(room.entries, Y.rows, depth);
      const PackedBlock<float, bytes()> sizes(room.sizes, Y.rows, depth);
      fill_blocks(matrix, values, transposed, top, left, Y.rows, depth, entries, sizes);
      for (Index first = 0; first < X.cols; first += held_rows) {
        const Index count = std::min<Index>(held_rows, X.cols - first);
        const MatrixView<const double> x{&X(left, first), depth, count, X.stride};
        entries.add_product(Y.columns(first, count), 1, x);
        for (Index j = 0; j < count; ++j) {
#pragma omp simd
          for (Index k = 0; k < depth; ++k) room.sizes_of_x[k + j * depth] = rough_size(x(k, j));
        }
        sizes.add_product(W.columns(first, count), 1, {room.sizes_of_x, depth, count});
      }
    });
  }
}

}  // namespace

void multiply_wide(const ScaledMatrix& matrix, bool transposed, Block X, Block Y, Block W, int threads) {
  const Blocks blocks(Y.rows, Y.cols, threads);
  PerThread<HostArray<Room>> rooms(blocks.team());
  parallel_for(blocks.team(), blocks.count(), 1, [&](Index ticket, Index) {
    const Blocks::Task task = blocks[ticket];
    const auto part = [&](Block whole) {
      return Block{&whole(task.top, task.left), task.rows, task.columns, whole.stride};
    };
    with_values(matrix.entries, [&](const auto* values) {
      multiply_rows(matrix, values, transposed, task.top, X.columns(task.left, task.columns), part(Y), part(W),
                    rooms.get("a product", 1)[0]);
    });
  });
}

}  // namespace gusset::detail::cpu
