// Matrix products by cuBLAS, of plain numbers or of split halves.
#pragma once

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/vendor.hpp"

namespace gusset::detail::cuda {

/// `count` products C = alpha A op(B) + beta C, each so many entries after the last. Nothing is conjugated.
template <class In, class Out = In>
struct Products {
  MatrixView<In> A;
  MatrixView<In> B;
  bool transposed;
  MatrixView<Out> C;
  Index count = 1;
  Index a_step = 0;
  Index b_step = 0;
  Index c_step = 0;
  cublasComputeType_t arithmetic = is_single(scalar_of<Out>) ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F;

  double flops() const { return 2 * double(C.rows) * double(C.cols) * double(A.cols) * double(count); }

  /// cuBLAS would keep every multiprocessor until it was done, so `spared` of them can be left for the other stream.
  void run(DeviceWorkspace& space, Out alpha, Out beta, int spared = 0) const {
    if (flops() == 0) return;
    constexpr cudaDataType in = std::is_same_v<In, Half> ? CUDA_R_16F : data_type<Out>;
    alignas(16) const Out factors[] = {alpha, beta};
    cublasHandle_t blas = space.context.blas();
    GUSSET_CUDA(cublasSetSmCountTarget(blas, spared == 0 ? 0 : space.context.card().multiprocessors - spared));
    const std::unique_ptr<cublasContext, void (*)(cublasHandle_t)> restore(
        blas, [](cublasHandle_t handle) { cublasSetSmCountTarget(handle, 0); });
    GUSSET_CUDA(cublasGemmStridedBatchedEx_64(blas, CUBLAS_OP_N, operation(transposed), C.rows, C.cols, A.cols, factors,
                                              A.data, in, A.stride, a_step, B.data, in, B.stride, b_step, factors + 1,
                                              C.data, data_type<Out>, C.stride, c_step, count, arithmetic,
                                              CUBLAS_GEMM_DEFAULT));
  }
};

/// The lower triangle of C = alpha A B' + beta C. A and C may have two rows for each of B: real and imaginary parts.
///
/// That is the squares on the diagonal, then the squares between pairs of those, and so on with twice the edge. Each
/// size is one batch of products, and one more product for a ragged end.
template <class In, class Out = In>
struct LowerProduct {
  MatrixView<In> A;
  MatrixView<In> B;
  MatrixView<Out> C;

  /// Calls visit(products, how far below the diagonal their corners are), nearest first.
  template <class Visit>
  void for_squares(const Visit& visit) const {
    const Index rows = B.rows, parts = A.rows / B.rows;
    const auto squares = [&](Index edge, Index below) {
      const Index step = edge + below;
      const auto batch = [&](Index column, Index height, Index breadth, Index count) {
        const Index top = parts * (column + below);
        visit(Products<In, Out>{part(A, top, 0, parts * height, A.cols), part(B, column, 0, breadth, B.cols), true,
                                part(C, top, column, parts * height, breadth), count, parts * step, step,
                                step * (C.stride + parts)},
              below);
      };
      batch(0, edge, edge, rows / step);
      if (const Index rest = rows % step; rest > below) batch(rows - rest, rest - below, std::min(edge, rest), 1);
    };
    const Index smallest = std::is_same_v<In, Half> ? 512 : 256;
    squares(smallest, 0);
    for (Index edge = smallest; edge < rows; edge *= 2) squares(edge, edge);
  }

  void run(DeviceWorkspace& space, Out alpha, Out beta) const {
    for_squares([&](const Products<In, Out>& products, Index /*below*/) { products.run(space, alpha, beta); });
  }
};

}  // namespace gusset::detail::cuda
