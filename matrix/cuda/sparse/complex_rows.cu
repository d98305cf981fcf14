// The passes over a sparse complex matrix.
#include "matrix/cuda/sparse/rows.cuh"
#include "matrix/cuda/sparse/tree_kernels.hpp"

namespace gusset::detail::cuda {
namespace {

template <class R>
__global__ void diagonal_kernel(DeviceMatrix A, double* diagonal) {
  const Index i = thread_index();
  if (i < A.n) diagonal[i] = entry_at<R, 2>(A, position_of(A, i, i)).template as_diagonal<R>();
}

template <class R>
__global__ void check_kernel(DeviceMatrix A, bool compare, bool conjugate, const double* diagonal, Defects* found) {
  const Index i = thread_index() / row_threads;
  for_row(A, i, [&](Index position, Index j) {
    const Position place = i + j * A.n;
    const auto note = [&](Position Defects::*kind) {
      if (place < found->*kind) atomicMin(&(found->*kind), place);
    };
    const ComplexEntry a = entry_at<R, 2>(A, position);
    if (!a.is_finite()) note(&Defects::not_finite);
    if (compare && j <= i && place < found->asymmetric)
      a.compare<R>(entry_at<R, 2>(A, position_of(A, j, i)).conjugated(conjugate), diagonal[i], diagonal[j], note);
  });
}

template <Reduction kind, class R>
__global__ void reduce_kernel(DeviceMatrix A, bool transposed, Block X, Block first, Block second) {
  const Index i = thread_index() / row_threads;
  const double* x = sums(kind) ? &at(X, 0, blockIdx.y) : A.column_scale;
  ComplexRow<kind> row;
  for_row(A, i, [&](Index position, Index j) {
    const ComplexEntry a = entry_at<R, 2>(A, transposed ? position_of(A, j, i) : position).conjugated(transposed);
    row.add(a, A.row_scale[2 * i], A.column_scale[2 * j], x + 2 * j);
  });
  for (int step = row_threads / 2; step > 0; step /= 2) {
    const auto other = [&](double value) { return __shfl_xor_sync(whole_warp, value, step); };
    row.merge({{other(row.first[0]), other(row.first[1])}, {}, other(row.second)});
  }
  if (i >= A.n || threadIdx.x % row_threads != 0) return;
  for (int part = 0; part < 2; ++part) {
    at(first, 2 * i + part, blockIdx.y) = row.first[part];
    at(second, 2 * i + part, blockIdx.y) = row.second;
  }
}

}  // namespace

cudaError_t diagonal_of_complex_rows(const DeviceMatrix& A, double* diagonal, cudaStream_t stream) {
  return launch_for(A, [&](auto part) {
    diagonal_kernel<decltype(part)><<<blocks_for(A.n), block_threads, 0, stream>>>(A, diagonal);
  });
}

cudaError_t check_complex_rows(const DeviceMatrix& A, bool compare, bool conjugate, const double* diagonal,
                               Defects* found, cudaStream_t stream) {
  return launch_for(A, [&](auto part) {
    check_kernel<decltype(part)>
        <<<blocks_for(A.n * row_threads), block_threads, 0, stream>>>(A, compare, conjugate, diagonal, found);
  });
}

cudaError_t reduce_complex_rows(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first,
                                Block second, cudaStream_t stream) {
  const dim3 grid(blocks_for(A.n * row_threads), unsigned(first.cols));
  return launch_for(A, [&](auto part) {
    with_reduction(kind, [&](auto constant) {
      reduce_kernel<decltype(constant)::value, decltype(part)>
          <<<grid, block_threads, 0, stream>>>(as_applied(A, transposed), transposed, X, first, second);
    });
  });
}

}  // namespace gusset::detail::cuda
