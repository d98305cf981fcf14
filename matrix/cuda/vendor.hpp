// cuBLAS and cuSOLVER on views. The 64-bit interfaces are used throughout, since n^2 passes 2^31 at n = 46,341.
// A factorization's status says nothing about its pivots: that is in `info`, on the device.
#pragma once

#include "matrix/cuda/factors.hpp"

namespace gusset::detail::cuda {

template <class F>
constexpr cudaDataType data_type = std::array{CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}[int(scalar_of<F>)];

/// The routine for F, of those for each Scalar in turn.
template <class F, class... Routines>
constexpr auto for_type(Routines*... routines) {
  return std::get<int(scalar_of<F>)>(std::tuple(routines...));
}

/// The same address, in the libraries' own type.
template <class F>
auto* for_vendor(F* address) {
  using Types = std::tuple<float, double, cuComplex, cuDoubleComplex>;
  return reinterpret_cast<std::tuple_element_t<int(scalar_of<F>), Types>*>(address);
}

template <class F>
MatrixView<F> part(MatrixView<F> A, Index top, Index left, Index rows, Index cols) {
  return {A.data + top + left * A.stride, rows, cols, A.stride};
}

inline cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

/// For complex numbers, that is the conjugate transpose.
template <class F>
cublasOperation_t adjoint(bool transposed) {
  return ComplexScalar<F> && transposed ? CUBLAS_OP_C : operation(transposed);
}

/// C = alpha op(A) op(B) + beta C.
template <class F>
void gemm(DeviceWorkspace& space, F alpha, MatrixView<F> A, bool transposed, MatrixView<F> B, F beta, MatrixView<F> C,
          bool b_transposed = false) {
  const Index depth = b_transposed ? B.cols : B.rows;
  if (C.rows == 0 || C.cols == 0 || depth == 0) return;
  const auto cublas_gemm = for_type<F>(cublasSgemm_64, cublasDgemm_64, cublasCgemm_64, cublasZgemm_64);
  alignas(16) F factors[] = {alpha, beta};
  GUSSET_CUDA(cublas_gemm(space.context.blas(), adjoint<F>(transposed), adjoint<F>(b_transposed), C.rows, C.cols, depth,
                          for_vendor(factors), for_vendor(A.data), A.stride, for_vendor(B.data), B.stride,
                          for_vendor(factors + 1), for_vendor(C.data), C.stride));
}

/// C -= A A', in the lower triangle.
template <class F>
void subtract_square(DeviceWorkspace& space, MatrixView<F> A, MatrixView<F> C) {
  if (C.rows == 0) return;
  const F minus_one = -1;
  const F one = 1;
  const auto cublas_syrk = for_type<F>(cublasSsyrk_64, cublasDsyrk_64);
  GUSSET_CUDA(cublas_syrk(space.context.blas(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, C.rows, A.cols, &minus_one, A.data,
                          A.stride, &one, C.data, C.stride));
}

enum class Triangle { lower, unit_lower, upper };

/// B = inv(op(A)) B or, from the right, B inv(op(A)).
template <class F>
void trsm(DeviceWorkspace& space, cublasSideMode_t side, MatrixView<F> A, Triangle triangle, bool transposed,
          MatrixView<F> B) {
  if (B.rows == 0 || B.cols == 0) return;
  alignas(16) F one = 1;
  const auto cublas_trsm = for_type<F>(cublasStrsm_64, cublasDtrsm_64, cublasCtrsm_64, cublasZtrsm_64);
  const bool upper = triangle == Triangle::upper;
  const bool unit = triangle == Triangle::unit_lower;
  GUSSET_CUDA(cublas_trsm(space.context.blas(), side, upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                          adjoint<F>(transposed), unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, B.rows, B.cols,
                          for_vendor(&one), for_vendor(A.data), A.stride, for_vendor(B.data), B.stride));
}

/// from[i * step] for i < count, on the host.
template <class F>
std::vector<std::complex<double>> download_entries(DeviceWorkspace& space, const F* from, Index step, Index count) {
  constexpr int parts = parts_of(scalar_of<F>);
  std::vector<std::complex<double>> entries(count);
  for (int part = 0; part < parts; ++part) {
    const auto values = space.download_every(reinterpret_cast<const RealOf<F>*>(from) + part, parts * step, count);
    for (Index i = 0; i < count; ++i) part == 0 ? entries[i].real(values[i]) : entries[i].imag(values[i]);
  }
  return entries;
}

/// The workspaces that a cuSOLVER call asked for.
struct LibraryMemory {
  std::size_t on_device = 0;
  std::size_t on_host = 0;

  void* device(DeviceWorkspace& space) const {
    return space.library.reserve(space.context, static_cast<Index>(on_device));
  }
  void* host(DeviceWorkspace& space) const {
    if (space.library_on_host.size() < on_host) {
      space.context.wait();  // an earlier call may still be using it
      space.library_on_host.resize(on_host);
    }
    return space.library_on_host.data();
  }
};

/// Waits for a factorization, and returns the place of the pivot that failed, or -1.
inline Index failed_pivot(DeviceWorkspace& space, const int* info) {
  const int verdict = space.context.download(info, 1)[0];
  if (verdict < 0) fail("cusolverDn", "it refused argument " + std::to_string(-verdict));
  return verdict - 1;
}

/// cuSOLVER can take the root of a negative pivot and report success, so the diagonal is checked too.
template <class F>
void potrf(DeviceWorkspace& space, MatrixView<F> A, int* info) {
  Context& context = space.context;
  LibraryMemory memory;
  GUSSET_CUDA(cusolverDnXpotrf_bufferSize(context.solver(), context.solver_params(), CUBLAS_FILL_MODE_LOWER, A.rows,
                                          data_type<F>, A.data, A.stride, data_type<F>, &memory.on_device,
                                          &memory.on_host));
  GUSSET_CUDA(cusolverDnXpotrf(context.solver(), context.solver_params(), CUBLAS_FILL_MODE_LOWER, A.rows, data_type<F>,
                               A.data, A.stride, data_type<F>, memory.device(space), memory.on_device,
                               memory.host(space), memory.on_host, info));
  GUSSET_CUDA(check_roots(as_real(A).data, parts_of(scalar_of<F>) * (A.stride + 1), A.rows, info, space.stream()));
}

template <class F>
void getrf(DeviceWorkspace& space, MatrixView<F> A, std::int64_t* pivots, int* info) {
  Context& context = space.context;
  LibraryMemory memory;
  GUSSET_CUDA(cusolverDnXgetrf_bufferSize(context.solver(), context.solver_params(), A.rows, A.cols, data_type<F>,
                                          A.data, A.stride, data_type<F>, &memory.on_device, &memory.on_host));
  GUSSET_CUDA(cusolverDnXgetrf(context.solver(), context.solver_params(), A.rows, A.cols, data_type<F>, A.data,
                               A.stride, pivots, data_type<F>, memory.device(space), memory.on_device,
                               memory.host(space), memory.on_host, info));
}

}  // namespace gusset::detail::cuda
