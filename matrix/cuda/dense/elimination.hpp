// Our own blocked factorizations of a full matrix. Their trailing updates are cuBLAS's products: of the factors' own
// type or, for `tensor`, of split halves. The factors' size is a multiple of 64, and they are padded with the identity.
// Each returns the place of a pivot that failed, or -1. On the tensor cores a hopeless PivotTrend is a failure too.
#pragma once

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/factors.hpp"

namespace gusset::detail::cuda {

/// Tensor cores round their sums towards zero, so errors add up where those of plain floats would cancel.
constexpr double tensor_roughness = 64;

/// Wider panels make faster products, but take longer to factor and need more memory.
inline Index panel_width(Index n, Scalar scalar) { return n >= 16384 && parts_of(scalar) == 1 ? 1024 : 512; }

/// The most that any of them takes besides the factors.
inline Bytes elimination_workspace(Index n, Scalar scalar, bool tensor) {
  const Index width = std::min(whole_tiles(n), panel_width(n, scalar)), parts = parts_of(scalar);
  const Index terms = tensor ? 3 * parts * (2 * parts + 5) : 0;
  return Bytes(n + 2 * width) * Bytes(width * (terms + bytes_of(scalar)) + Index{256} * bytes_of(scalar));
}

Index tensor_cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<float> L,
                      const Arrival& arrive);

/// For real factors.
template <class F>
Index plain_cholesky(DeviceWorkspace& space, const DeviceMatrix& A, Expansion how, MatrixView<F> L);
Bytes plain_cholesky_workspace(Index n, Scalar scalar);

/// After the pivot in that place has failed: whether A itself, and not only its rounded factor, is indefinite.
bool proves_indefinite(DeviceWorkspace& space, DeviceMatrix A, MatrixView<float> L, Index failed);

/// P A = L U, in place. The matrix lies by rows. See Card::holds_lu_leaf for its size.
template <class F>
Index factor_lu(DeviceWorkspace& space, MatrixView<F> rows, bool tensor, std::int64_t* pivots);

/// LDL' overwrites fewer than so many columns after the last, and anything above the diagonal.
constexpr Index ldlt_overhang = 32;

/// In place, from the lower triangle. Place i gets equation order[i], of which there is one for each but the padding.
template <class F>
Index factor_ldlt(DeviceWorkspace& space, MatrixView<F> A, BlockDiagonal<F> D, bool tensor, std::span<Equation> order);

}  // namespace gusset::detail::cuda
