// The kernels' launchers. They take device pointers, return the launch's status, and never wait.
// Sums run in a fixed order and only maxima and minima use atomics, so results are the same from run to run.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "matrix/backend/elementwise.hpp"
#include "matrix/symbolic/tile.hpp"

namespace gusset::detail::cuda {

using Block = MatrixView<double>;

/// The entries on the device, with their scales: compressed rows, or n x n if `offsets` is null.
struct DeviceMatrix {
  Index n = 0;
  Scalar scalar = Scalar::double_;
  const void* values = nullptr;
  const Index* offsets = nullptr;
  const std::int32_t* columns = nullptr;
  Index stride = 0;
  bool lower = false;  ///< the lower triangle stands for the whole
  const double* row_scale = nullptr;
  const double* column_scale = nullptr;
  bool hermitian = false;  ///< as in Entries
};

/// The part of a FactorOptions that says how entries become the input of a factorization.
struct Expansion {
  bool symmetric = false;  ///< only the lower triangle is wanted
  bool average = false;
  double shift = 0;
  bool hermitian = true;
  bool shift_pivots = false;
};

// ---- runtime.cpp ----

/// The most that a block can have on the current device.
int most_shared_bytes();

/// Lets a kernel take more than the 48 kB of shared memory that needs no asking.
cudaError_t allow_shared_bytes(const void* kernel, int bytes);

/// Where a kernel keeps what its blocks' shared memory cannot hold; see spill_bytes. There is a share for each
/// multiprocessor, so it then runs one block on each.
struct Spill {
  std::byte* data = nullptr;
  int each = 0;
};

// ---- entry_kernels.cu ----

/// `found` and `place` start as all ones.
template <class T>
cudaError_t find_not_finite(MatrixView<T> B, Position* place, cudaStream_t stream);
cudaError_t find_triangles(const DeviceMatrix& full, int* lower_and_upper, cudaStream_t stream);  ///< from zeros
cudaError_t copy_diagonal(const DeviceMatrix& A, double* diagonal, cudaStream_t stream);
cudaError_t check_entries(const DeviceMatrix& A, bool symmetry, const double* diagonal, Defects* found,
                          cudaStream_t stream);

/// Columns [left, left + panel.cols) of a scaled full matrix or of its transpose, and the rough_size of each entry.
cudaError_t scaled_panel(const DeviceMatrix& A, bool transposed, Index left, Block panel, float* sizes,
                         cudaStream_t stream);

/// `to` may be the larger, and is then padded with the identity.
template <class F>
cudaError_t expand_full(const DeviceMatrix& A, Expansion how, bool transposed, MatrixView<F> to, cudaStream_t stream);

/// Writes entry (i, j) of a band matrix to to(place[i], place[j]), which starts as zeros.
template <class F>
cudaError_t expand_band(const DeviceMatrix& A, Expansion how, const std::int32_t* place, MatrixView<F> to,
                        cudaStream_t stream);

// ---- reductions.cu ----

constexpr int reduction_square = 256;

/// How many doubles of scratch a reduction needs.
inline Index reduction_scratch(const DeviceMatrix& A) {
  return A.offsets != nullptr ? 0 : 4 * A.n * (A.n / reduction_square + 1);
}

cudaError_t reduce_rows(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first, Block second,
                        double* scratch, cudaStream_t stream);

// ---- complex_kernels.cu: the same for complex entries, with vectors, panels and factors as their real parts ----

cudaError_t copy_complex_diagonal(const DeviceMatrix& A, double* diagonal, cudaStream_t stream);
cudaError_t check_complex(const DeviceMatrix& A, bool compare, bool conjugate, const double* diagonal, Defects* found,
                          cudaStream_t stream);
cudaError_t complex_panel(const DeviceMatrix& A, bool transposed, Index left, Block panel, float* sizes,
                          cudaStream_t stream);
cudaError_t reduce_complex(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first, Block second,
                           cudaStream_t stream);
template <class F>
cudaError_t expand_complex(const DeviceMatrix& A, Expansion how, bool transposed, MatrixView<F> to,
                           cudaStream_t stream);
cudaError_t conjugate(Block X, cudaStream_t stream);

// ---- vector_kernels.cu ----

/// Whether the current device can run the kernels as they were built.
cudaError_t load_a_kernel();

/// To or from pinned memory. A size is a multiple of four bytes.
cudaError_t copy_words(void* to, const void* from, Index bytes, cudaStream_t stream);

/// a for each column, then b. A few travel with the launch, which spares a copy.
struct Coefficients {
  double few[4] = {};
  const double* many = nullptr;
};
cudaError_t axpby(Block Y, Block X, const Coefficients& coefficients, cudaStream_t stream);

/// `sizes` starts as zeros.
cudaError_t residual(Block R, Block W, Block B, Block X, double target, ResidualSize* sizes, cudaStream_t stream);
cudaError_t drop_rounding(Block R, Block W, double target, const double* floors, cudaStream_t stream);
cudaError_t dot(Block X, Block Y, double* sums, cudaStream_t stream);

/// To the rough_size of each entry, and back.
cudaError_t absolute(Block X, float* sizes, cudaStream_t stream);
cudaError_t widen(const float* sizes, Block to, cudaStream_t stream);

/// Y(i, :) = X(order[i], :) or, with `back`, the reverse. A null order is the identity. It moves `parts` rows as one.
template <class F>
cudaError_t convert(Block X, const std::int32_t* order, int parts, MatrixView<F> Y, bool back, cudaStream_t stream);

/// to[i] = from[i * step].
template <class From, class To>
cudaError_t pick(const From* from, Index step, Index count, To* to, cudaStream_t stream);

/// Makes `info` the first i + 1 for which roots[i * step] is not positive, unless it names an earlier pivot.
template <class R>
cudaError_t check_roots(const R* roots, Index step, Index count, int* info, cudaStream_t stream);

/// Swaps row i of A with row pivots[i] - 1, for each i < count, in that order or backwards.
template <class F>
cudaError_t swap_rows(MatrixView<F> A, const std::int64_t* pivots, int count, bool backwards, cudaStream_t stream);

/// The steps of Columns. `exponents` starts as exponent_of_zero, and `losses` as zeros.
template <class T>
cudaError_t load_columns(MatrixView<T> B, const double* scales, Block to, int* exponents, cudaStream_t stream);
template <class T>
cudaError_t measure_losses(Block from, const double* scales, const int* exponents, double* losses, cudaStream_t stream);
template <class T>
cudaError_t store_columns(Block from, const double* scales, const int* exponents, MatrixView<T> X, cudaStream_t stream);

// ---- full_solve.cu ----

inline Index whole_tiles(Index n) { return (n + tile_size - 1) / tile_size * tile_size; }

/// How many doubles of scratch solve_full and solve_tiles need.
inline Index substitution_scratch(Block X) { return 2 * whole_tiles(X.rows) * X.cols + 1; }

/// A tile of complex numbers is as large as a real one when they are taken as 2 x 2 blocks.
template <class F>
constexpr int tile_edge = tile_size / parts_of(scalar_of<F>);

/// The D of LDL'. A block of two rows has a nonzero below its first diagonal entry.
template <class F>
struct BlockDiagonal {
  F* diagonal = nullptr;  ///< null for the identity
  F* subdiagonal = nullptr;
  bool hermitian = true;
};

/// One triangle of a square of whole tiles.
template <class F>
struct Triangular {
  MatrixView<F> square;
  F* inverses;  ///< of the diagonal tiles, each by columns
  bool upper;
  bool unit;
};

template <class F>
cudaError_t invert_diagonal_tiles(Triangular<F> T, cudaStream_t stream);

/// Y = inv(D) Y, conjugated unless D is Hermitian.
template <class F>
cudaError_t divide_by_blocks(BlockDiagonal<F> D, MatrixView<F> Y, cudaStream_t stream);

/// Substitutes forward with the first triangle, divides by D, and substitutes back with the second. A triangle that
/// needs it for that is replaced by its conjugate transpose.
/// Place i is read from row gather[i] of X and written to row scatter[i]; null stands for the identity.
/// A `wide` solve multiplies on the tensor cores, in double, and takes up to 92 kB of shared memory.
template <class F>
cudaError_t solve_full(Triangular<F> first, BlockDiagonal<F> D, Triangular<F> second, Block X, const int* gather,
                       const int* scatter, bool wide, double* scratch, cudaStream_t stream);

// ---- tile_factor.cu and tile_solve.cu ----

/// A TileLayout on the device.
struct TileMap {
  int rows = 0;
  int tiles = 0;
  const int* row_starts = nullptr;
  const int* row_of = nullptr;
  const int* column_of = nullptr;
  const int* column_starts = nullptr;
  const int* by_column = nullptr;
  const int* row_by_column = nullptr;  ///< row_of[by_column[k]]
  const int* schedule = nullptr;
  const int* tasks = nullptr;  ///< every tile, after the tiles that it needs
  const int* equation = nullptr;
  const int* place = nullptr;
};

/// A = L S L'.
template <class F>
struct TileData {
  F* tiles = nullptr;
  F* inverses = nullptr;              ///< of the diagonal tiles
  double* pivots = nullptr;           ///< by place
  std::uint64_t* negative = nullptr;  ///< S, one bit a place; null for Cholesky
  bool in_double = true;              ///< the arithmetic, even on floats
  Spill spill = {};
};

/// The factorization's shared counters, which start as all ones. One flag for each tile follows them in memory.
struct TileProgress {
  unsigned ticket;
  unsigned failed_place;
};

/// The tiles start as zeros.
template <class F>
cudaError_t expand_tiles(const DeviceMatrix& A, Expansion how, const TileMap& map, F* tiles, cudaStream_t stream);

/// Launches no more blocks than so many multiprocessors hold.
template <class F>
cudaError_t factor_tiles(const TileMap& map, TileData<F> data, TileProgress* progress, int multiprocessors,
                         cudaStream_t stream);

template <class F>
cudaError_t solve_tiles(const TileMap& map, TileData<F> data, Block X, double* scratch, cudaStream_t stream);

}  // namespace gusset::detail::cuda
