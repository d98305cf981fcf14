// Reads the compressed rows of a real or complex matrix. Their pattern is symmetric, and has the whole diagonal.
#pragma once

#include "matrix/backend/complex_entries.hpp"
#include "matrix/cuda/device.cuh"

namespace gusset::detail::cuda {

template <class R, int parts>
__device__ ComplexEntry entry_at(const DeviceMatrix& A, Index position) {
  return {stored<R>(A, parts * position), parts == 2 ? stored<R>(A, 2 * position + 1) : R{0}};
}

/// Of entry (i, j), or of the next one if there is none.
__device__ inline Index position_of(const DeviceMatrix& A, Index i, Index j) {
  return lower_bound(A.columns, A.offsets[i], A.offsets[i + 1], j);
}

/// Calls visit(position, column) for this thread's share of row i.
template <class Visit>
__device__ void for_row(const DeviceMatrix& A, Index i, const Visit& visit) {
  if (i >= A.n) return;
  for (Index position = A.offsets[i] + threadIdx.x % row_threads; position < A.offsets[i + 1]; position += row_threads)
    visit(position, Index{A.columns[position]});
}

}  // namespace gusset::detail::cuda
