// One call of a batched routine of cuBLAS or cuSOLVER. All but the strided product take arrays of addresses.
#include "matrix/batch/cuda/vendor.hpp"

namespace gusset::detail::batched::gpu {
namespace {

void** addresses(Site& site, const Array& matrices) {
  if (matrices.pointers != nullptr && matrices.offset == 0 && matrices.step == 1)
    return const_cast<void**>(matrices.pointers);
  auto** list = site.scratch<void*>(site.launch.count);
  GUSSET_CUDA(list_addresses(site.launch, list, matrices));
  return list;
}

void multiply_batched(Site& site, const Job& job) {
  const Number alpha(job.alpha, job.scalar);
  const Number beta(job.beta, job.scalar);
  const cudaDataType type = data_type(job.scalar);
  const Array &Y = job.out, &A = job.in, &X = job.extra;
  if (Y.pointers == nullptr && A.pointers == nullptr && X.pointers == nullptr) {
    GUSSET_CUDA(cublasGemmStridedBatchedEx_64(site.context.blas(), operation(job), CUBLAS_OP_N, Y.rows, Y.cols, X.rows,
                                              alpha.address(), A.column(0, 0), type, A.stride, A.step, X.column(0, 0),
                                              type, X.stride, X.step, beta.address(), Y.column(0, 0), type, Y.stride,
                                              Y.step, job.count, compute_type(job.scalar), CUBLAS_GEMM_DEFAULT));
    return;
  }
  // The typed routine, since GemmBatchedEx asks more of the alignment of the matrices that it cannot see.
  GUSSET_BY_TYPE(job.scalar, cublas, gemmBatched_64, [&]<class T>(auto gemm_batched, T) {
    const auto list = [&](const Array& matrices) { return reinterpret_cast<T**>(addresses(site, matrices)); };
    GUSSET_CUDA(gemm_batched(site.context.blas(), operation(job), CUBLAS_OP_N, Y.rows, Y.cols, X.rows,
                             static_cast<const T*>(alpha.address()), list(A), A.stride, list(X), X.stride,
                             static_cast<const T*>(beta.address()), list(Y), Y.stride, job.count));
  });
}

/// The other routines, which take 32-bit sizes.
class BatchedCalls {
 public:
  BatchedCalls(Site& site, const Job& job)
      : site_(site),
        job_(job),
        count_(int(job.count)),
        m_(int(job.out.rows)),
        n_(int(job.out.cols)),
        stride_(int(job.out.stride)),
        in_stride_(int(job.in.stride)),
        out_(addresses(site, job.out)),
        in_(job.in.empty() || job.operation == Operation::lu ? nullptr : addresses(site, job.in)) {}

  void lu() {
    GUSSET_BY_TYPE(job_.scalar, cublas, getrfBatched, [&]<class T>(auto getrf_batched, T) {
      GUSSET_CUDA(getrf_batched(blas(), n_, as<T>(out_), stride_, job_.values.matrix<int>(0), infos(), count_));
    });
  }

  void lu_solve() {
    GUSSET_BY_TYPE(job_.scalar, cublas, getrsBatched, [&]<class T>(auto getrs_batched, T) {
      GUSSET_CUDA(getrs_batched(blas(), operation(job_), m_, n_, as<T>(in_), in_stride_, pivots(), as<T>(out_), stride_,
                                &refused_, count_));
    });
  }

  void lu_inverse() {
    GUSSET_BY_TYPE(job_.scalar, cublas, getriBatched, [&]<class T>(auto getri_batched, T) {
      GUSSET_CUDA(getri_batched(blas(), n_, as<T>(in_), in_stride_, pivots(), as<T>(out_), stride_, infos(), count_));
    });
  }

  void cholesky() {
    int* const info = job_.values.matrix<int>(0);
    GUSSET_BY_TYPE(job_.scalar, cusolverDn, potrfBatched, [&]<class T>(auto potrf_batched, T) {
      GUSSET_CUDA(
          potrf_batched(site_.context.solver(), CUBLAS_FILL_MODE_LOWER, n_, as<T>(out_), stride_, info, count_));
    });
  }

  /// Not by potrsBatched, which takes one right-hand side and writes over the upper triangles of its input.
  void cholesky_solve() {
    const Number one(1, job_.scalar);
    GUSSET_BY_TYPE(job_.scalar, cublas, trsmBatched, [&]<class T>(auto trsm_batched, T) {
      for (const cublasOperation_t op : {CUBLAS_OP_N, job_.is_complex() ? CUBLAS_OP_C : CUBLAS_OP_T})
        GUSSET_CUDA(trsm_batched(blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, op, CUBLAS_DIAG_NON_UNIT, m_, n_,
                                 static_cast<const T*>(one.address()), as<T>(in_), in_stride_, as<T>(out_), stride_,
                                 count_));
    });
  }

  void qr() {
    void** const taus = addresses(site_, job_.values);
    GUSSET_BY_TYPE(job_.scalar, cublas, geqrfBatched, [&]<class T>(auto geqrf_batched, T) {
      GUSSET_CUDA(geqrf_batched(blas(), m_, n_, as<T>(out_), stride_, as<T>(taus), &refused_, count_));
    });
  }

  void require_accepted() const {
    if (refused_ != 0) cuda::fail("cublas", "it refused argument " + std::to_string(-refused_));
  }

 private:
  template <class T>
  static T** as(void** list) {
    return reinterpret_cast<T**>(list);
  }
  cublasHandle_t blas() { return site_.context.blas(); }
  int* infos() { return site_.scratch<int>(count_); }

  /// cuBLAS would follow a bad pivot out of the matrix.
  const int* pivots() {
    int* const checked = site_.scratch<int>(Index{m_} * count_);
    GUSSET_CUDA(copy_pivots<int, int>(site_.launch, checked, job_.values, m_));
    return checked;
  }

  Site& site_;
  const Job& job_;
  int count_, m_, n_, stride_, in_stride_;
  void** out_;
  void** in_;
  int refused_ = 0;
};

}  // namespace

void call_batched(Site& site, const Job& job) {
  if (job.operation == Operation::multiply) return multiply_batched(site, job);
  BatchedCalls calls(site, job);
  switch (job.operation) {
    case Operation::lu: calls.lu(); break;
    case Operation::lu_solve: calls.lu_solve(); break;
    case Operation::lu_inverse: calls.lu_inverse(); break;
    case Operation::cholesky: calls.cholesky(); break;
    case Operation::cholesky_solve: calls.cholesky_solve(); break;
    default: calls.qr();
  }
  calls.require_accepted();
}

}  // namespace gusset::detail::batched::gpu
