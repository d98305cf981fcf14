// Applies the rules of verdicts.hpp to what cuBLAS and cuSOLVER have returned.
#include "matrix/batch/cuda/pieces.cuh"

namespace gusset::detail::batched::gpu {
namespace {

template <class T>
__global__ void lu_kernel(Pieces pieces, Array LU, Verdicts verdicts) {
  Piece p;
  if (pieces.find(p)) report(verdicts, p.k, lu_verdict(lu_margin<Real<T>>(entries_of<T>(LU, p.k), p.i)));
}

template <class T>
__global__ void solution_kernel(Pieces pieces, Array X, Array factors, Verdicts verdicts) {
  Piece p;
  if (!pieces.find(p)) return;
  bool finite = true;
#pragma unroll
  for (int c = 0; c < Pieces::length; ++c)
    finite &= is_finite(p.first + c < p.end ? entries_of<T>(X, p.k)(p.i, p.first + c) : T{});
  if (!finite || p.first == 0) report(verdicts, p.k, solve_verdict(entries_of<T>(factors, p.k), X.rows, p.i, finite));
}

template <class T>
__global__ void sensitivity_kernel(Pieces pieces, Array X, Array A, double* sums) {
  Piece p;
  if (pieces.find(p))
    sums[p.k * X.rows + p.i] = inverse_sensitivity(entries_of<T>(X, p.k), entries_of<T>(A, p.k), X.rows, p.i);
}

/// NaN and Inf have been reported by the factorization and the solves, which know their cause.
template <class R>
__global__ void inverse_kernel(Pieces pieces, const double* sums, Index n, Verdicts verdicts) {
  Piece p;
  if (!pieces.find(p)) return;
  double sum = 0;
  for (Index j = 0; j < n; ++j) sum += sums[p.k * n + j];
  if (inverse_verdict(R(sum), false) != Status::ok) report(verdicts, p.k, Status::singular);
}

template <class T>
__global__ void diagonal_kernel(Pieces pieces, Array A, double* diagonals) {
  Piece p;
  if (pieces.find(p)) diagonals[p.k * A.rows + p.i] = real_part(entries_of<T>(A, p.k)(p.i, p.i));
}

/// NaN or Inf anywhere in a row spoils that row's pivot, so the first row that fails shows the cause.
template <class T>
__global__ void cholesky_kernel(Pieces pieces, Array factors, const double* diagonals, const int* info,
                                Verdicts verdicts) {
  Piece p;
  if (!pieces.find(p)) return;
  const Strided<T> L = entries_of<T>(factors, p.k);
  const double* const diagonal = diagonals + p.k * factors.rows;
  const Index refused = info[p.k] == 0 ? -1 : max(Index{0}, min(Index{info[p.k]}, factors.rows) - 1);
  const auto fails = [&](Index i) {
    const double root = real_part(L(i, i));
    return i == refused || cholesky_verdict(cholesky_margin<Real<T>>(root * root, diagonal[i], i)) != Status::ok;
  };
  if (!fails(p.i)) return;
  bool finite = isfinite(diagonal[p.i]);
  for (Index j = 0; j < p.i; ++j) {
    if (fails(j)) return;
    finite &= is_finite(L(p.i, j));
  }
  report(verdicts, p.k, finite ? Status::not_positive_definite : Status::not_finite);
}

__global__ void info_kernel(Pieces pieces, const int* info, Status status, Verdicts verdicts) {
  Piece p;
  if (pieces.find(p) && info[p.k] != 0) report(verdicts, p.k, status);
}

}  // namespace

cudaError_t check_lu(const Launch& launch, const Array& LU) {
  return with_scalar(launch.scalar, [&]<class T>(T) {
    return for_pieces(launch, std::min(LU.rows, LU.cols), 1, lu_kernel<T>, LU, launch.verdicts);
  });
}

cudaError_t check_solution(const Launch& launch, const Array& X, const Array& factors) {
  return with_scalar(launch.scalar, [&]<class T>(T) {
    return for_pieces(launch, X.rows, X.cols, solution_kernel<T>, X, factors, launch.verdicts);
  });
}

cudaError_t check_inverse(const Launch& launch, const Array& X, const Array& A, double* sums) {
  return with_scalar(launch.scalar, [&]<class T>(T) {
    const cudaError_t status = for_pieces(launch, X.rows, 1, sensitivity_kernel<T>, X, A, sums);
    if (status != cudaSuccess) return status;
    return for_pieces(launch, 1, 1, inverse_kernel<Real<T>>, sums, X.rows, launch.verdicts);
  });
}

cudaError_t keep_diagonals(const Launch& launch, const Array& A, double* diagonals) {
  return with_scalar(launch.scalar,
                     [&]<class T>(T) { return for_pieces(launch, A.rows, 1, diagonal_kernel<T>, A, diagonals); });
}

cudaError_t check_cholesky(const Launch& launch, const Array& L, const double* diagonals, const int* info) {
  return with_scalar(launch.scalar, [&]<class T>(T) {
    return for_pieces(launch, L.rows, 1, cholesky_kernel<T>, L, diagonals, info, launch.verdicts);
  });
}

cudaError_t check_info(const Launch& launch, const int* info, Status status) {
  return for_pieces(launch, 1, 1, info_kernel, info, status, launch.verdicts);
}

}  // namespace gusset::detail::batched::gpu
