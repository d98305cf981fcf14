// The passes over a full complex matrix. A block takes 32 rows, and eight threads share each.
#include "matrix/backend/complex_entries.hpp"
#include "matrix/cuda/device.cuh"

namespace gusset::detail::cuda {
namespace {

constexpr int rows_per_block = 32;
constexpr int threads_per_row = block_threads / rows_per_block;

/// The grid's y takes so many columns at a time.
constexpr Index columns_per_block = 256;

template <class Visit>
__global__ void for_entries_kernel(Index rows, Index cols, Visit visit) {
  const Index i = Index{blockIdx.x} * rows_per_block + threadIdx.x;
  const Index left = Index{blockIdx.y} * columns_per_block;
  for (Index j = left + threadIdx.y; i < rows && j < min(cols, left + columns_per_block); j += threads_per_row)
    visit(i, j);
}

template <class Visit>
void for_entries(Index rows, Index cols, cudaStream_t stream, const Visit& visit) {
  const dim3 grid(blocks_for(rows, rows_per_block), blocks_for(cols, columns_per_block));
  for_entries_kernel<<<grid, dim3(rows_per_block, threads_per_row), 0, stream>>>(rows, cols, visit);
}

template <class Launch>
cudaError_t launch_complex(const DeviceMatrix& A, const Launch& launch) {
  return launch_for(A, [&](auto part) {
    using R = decltype(part);
    launch(ComplexMatrix<R>{static_cast<const R*>(A.values), A.n, A.stride, A.lower, A.hermitian, A.row_scale,
                            A.column_scale});
  });
}

template <class R>
struct CopyDiagonal {
  ComplexMatrix<R> A;
  double* diagonal;

  __device__ void operator()(Index i, Index /*j*/) const { diagonal[i] = A.diagonal(i); }
};

template <class R>
struct CheckEntry {
  ComplexMatrix<R> A;
  bool compare;
  bool conjugate;
  const double* diagonal;
  Defects* found;

  __device__ void operator()(Index i, Index j) const {
    const Position place = i + j * A.n;
    A.check(i, j, compare && place < found->asymmetric, conjugate, diagonal, [&](Position Defects::*kind) {
      if (place < found->*kind) atomicMin(&(found->*kind), place);
    });
  }
};

template <class R>
struct FillPanel {
  ComplexMatrix<R> A;
  bool transposed;
  Index left;
  Block panel;
  float* sizes;

  __device__ void operator()(Index i, Index k) const {
    double size = 0;
    at(panel, i, k) = A.real_entry(i, left + k, transposed, size);
    sizes[i + k * panel.rows] = rough_size(size);
  }
};

template <class R, class F>
struct Expand {
  ComplexMatrix<R> A;
  Expansion how;
  bool transposed;
  MatrixView<F> to;

  __device__ void operator()(Index i, Index j) const {
    if (how.symmetric && i < j) return;
    ComplexEntry entry{i == j ? 1.0 : 0.0};
    if (i < A.n && j < A.n)
      entry = A.expanded(transposed ? j : i, transposed ? i : j, how.average, how.hermitian, how.shift)
                  .conjugated(transposed);
    at(to, 2 * i, j) = F(entry.re);
    at(to, 2 * i + 1, j) = F(entry.im);
  }
};

struct Conjugate {
  Block X;

  __device__ void operator()(Index i, Index j) const { at(X, 2 * i + 1, j) *= -1; }
};

/// The grid's x is the column, so that blocks which read the same rows run together and share the cache.
template <Reduction kind, class R>
__global__ void reduce_kernel(ComplexMatrix<R> A, bool transposed, Block X, Block first, Block second) {
  __shared__ double shares[threads_per_row][3][rows_per_block];
  const Index i = Index{blockIdx.y} * rows_per_block + threadIdx.x;
  const double* x = sums(kind) ? &at(X, 0, blockIdx.x) : A.column_scale;
  ComplexRow<kind> row;
#pragma unroll 4
  for (Index j = threadIdx.y; i < A.n && j < A.n; j += threads_per_row)
    row.add(A(i, j, transposed), A.row_scale[2 * i], A.column_scale[2 * j], x + 2 * j);
  for (int k = 0; k < 3; ++k) shares[threadIdx.y][k][threadIdx.x] = k < 2 ? row.first[k] : row.second;
  __syncthreads();
  if (i >= A.n || threadIdx.y != 0) return;
  for (int other = 1; other < threads_per_row; ++other)
    row.merge({{shares[other][0][threadIdx.x], shares[other][1][threadIdx.x]}, {}, shares[other][2][threadIdx.x]});
  for (int part = 0; part < 2; ++part) {
    at(first, 2 * i + part, blockIdx.x) = row.first[part];
    at(second, 2 * i + part, blockIdx.x) = row.second;
  }
}

}  // namespace

cudaError_t copy_complex_diagonal(const DeviceMatrix& A, double* diagonal, cudaStream_t stream) {
  return launch_complex(A, [&]<class R>(ComplexMatrix<R> Z) {
    for_entries(A.n, 1, stream, CopyDiagonal<R>{Z, diagonal});
  });
}

cudaError_t check_complex(const DeviceMatrix& A, bool compare, bool conjugate, const double* diagonal, Defects* found,
                          cudaStream_t stream) {
  return launch_complex(A, [&]<class R>(ComplexMatrix<R> Z) {
    for_entries(A.n, A.n, stream, CheckEntry<R>{Z, compare, conjugate, diagonal, found});
  });
}

cudaError_t complex_panel(const DeviceMatrix& A, bool transposed, Index left, Block panel, float* sizes,
                          cudaStream_t stream) {
  return launch_complex(as_applied(A, transposed), [&]<class R>(ComplexMatrix<R> Z) {
    for_entries(panel.rows, panel.cols, stream, FillPanel<R>{Z, transposed, left, panel, sizes});
  });
}

cudaError_t reduce_complex(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first, Block second,
                           cudaStream_t stream) {
  const dim3 grid(unsigned(first.cols), blocks_for(A.n, rows_per_block));
  return launch_complex(as_applied(A, transposed), [&](auto Z) {
    with_reduction(kind, [&](auto constant) {
      reduce_kernel<decltype(constant)::value>
          <<<grid, dim3(rows_per_block, threads_per_row), 0, stream>>>(Z, transposed, X, first, second);
    });
  });
}

template <class F>
cudaError_t expand_complex(const DeviceMatrix& A, Expansion how, bool transposed, MatrixView<F> to,
                           cudaStream_t stream) {
  return launch_complex(A, [&]<class R>(ComplexMatrix<R> Z) {
    for_entries(to.cols, to.cols, stream, Expand<R, F>{Z, how, transposed, to});
  });
}

cudaError_t conjugate(Block X, cudaStream_t stream) {
  for_entries(X.rows / 2, X.cols, stream, Conjugate{X});
  return cudaGetLastError();
}

template cudaError_t expand_complex(const DeviceMatrix&, Expansion, bool, MatrixView<float>, cudaStream_t);
template cudaError_t expand_complex(const DeviceMatrix&, Expansion, bool, MatrixView<double>, cudaStream_t);

}  // namespace gusset::detail::cuda
