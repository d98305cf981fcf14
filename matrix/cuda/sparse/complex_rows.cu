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

/// Each entry is read once for a `group` of columns.
template <Reduction kind, class R, int group>
__global__ void reduce_kernel(DeviceMatrix A, bool transposed, Block X, Block first, Block second) {
  const Index i = thread_index() / row_threads, left = Index{blockIdx.y} * group;
  ComplexRow<kind> rows[group];
  for_row(A, i, [&](Index position, Index j) {
    const ComplexEntry a = entry_at<R, 2>(A, transposed ? position_of(A, j, i) : position).conjugated(transposed);
#pragma unroll
    for (int g = 0; g < group; ++g)
      rows[g].add(a, A.row_scale[2 * i], A.column_scale[2 * j],
                  sums(kind) ? &at(X, 2 * j, min(left + g, X.cols - 1)) : A.column_scale + 2 * j);
  });
#pragma unroll
  for (int g = 0; g < group; ++g) {
    ComplexRow<kind>& row = rows[g];
    for (int step = row_threads / 2; step > 0; step /= 2) {
      const auto other = [&](double value) { return __shfl_xor_sync(whole_warp, value, step); };
      row.merge({{other(row.first[0]), other(row.first[1])}, {}, other(row.second)});
    }
    if (i >= A.n || threadIdx.x % row_threads != 0 || left + g >= first.cols) continue;
    for (int part = 0; part < 2; ++part) {
      at(first, 2 * i + part, left + g) = row.first[part];
      at(second, 2 * i + part, left + g) = row.second;
    }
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
  return launch_for(A, [&](auto part) {
    with_reduction(kind, [&](auto constant) {
      constexpr Reduction which = decltype(constant)::value;
      constexpr int most = which == Reduction::product ? 4 : 1;
      const int group = first.cols > 2 ? most : 1;
      const auto kernel =
          group == 1 ? reduce_kernel<which, decltype(part), 1> : reduce_kernel<which, decltype(part), most>;
      const dim3 grid(blocks_for(A.n * row_threads), blocks_for(first.cols, group));
      kernel<<<grid, block_threads, 0, stream>>>(as_applied(A, transposed), transposed, X, first, second);
    });
  });
}

}  // namespace gusset::detail::cuda
