// One call of cuBLAS or cuSOLVER for each matrix, through their 64-bit interfaces where they have one.
#include "matrix/batch/cuda/vendor.hpp"

namespace gusset::detail::batched::gpu {
namespace {

void multiply_each(Site& site, const Job& job) {
  const Number alpha(job.alpha, job.scalar);
  const Number beta(job.beta, job.scalar);
  const Starts Y(site, job.out), A(site, job.in), X(site, job.extra);
  GUSSET_BY_TYPE(job.scalar, cublas, gemm_v2_64, [&]<class T>(auto gemm, T) {
    const auto as = [](const void* address) { return static_cast<const T*>(address); };
    for (Index k = 0; k < job.count; ++k)
      GUSSET_CUDA(gemm(site.context.blas(), operation(job), CUBLAS_OP_N, job.out.rows, job.out.cols, job.extra.rows,
                       as(alpha.address()), as(A[k]), job.in.stride, as(X[k]), job.extra.stride, as(beta.address()),
                       static_cast<T*>(Y[k]), job.out.stride));
  });
}

class PlainCalls {
 public:
  PlainCalls(Site& site, const Job& job)
      : site_(site),
        job_(job),
        solver_(site.context.solver()),
        params_(site.context.solver_params()),
        type_(data_type(job.scalar)),
        m_(job.out.rows),
        n_(job.out.cols),
        stride_(job.out.stride),
        out_(site, job.out),
        info_(site.zeros<int>(job.count)),
        work_(site) {}

  void lu() {
    const Array pivots = site_.matrices(job_.values.rows, 1, sizeof(std::int64_t));
    GUSSET_CUDA(cusolverDnXgetrf_bufferSize(solver_, params_, m_, n_, type_, out_[0], stride_, type_,
                                            &work_.device_bytes, &work_.host_bytes));
    work_.take();
    for (Index k = 0; k < job_.count; ++k)
      GUSSET_CUDA(cusolverDnXgetrf(solver_, params_, m_, n_, type_, out_[k], stride_, pivots.matrix<std::int64_t>(k),
                                   type_, work_.device, work_.device_bytes, work_.host, work_.host_bytes, info_ + k));
    GUSSET_CUDA(copy_pivots<int, std::int64_t>(site_.launch, job_.values.matrix<int>(0), pivots, m_));
  }

  void lu_solve(const Array& B, cublasOperation_t op) {
    auto* const pivots = site_.scratch<std::int64_t>(m_ * job_.count);
    GUSSET_CUDA(copy_pivots<std::int64_t, int>(site_.launch, pivots, job_.values, m_));
    const Starts factors(site_, job_.in), sides(site_, B);
    for (Index k = 0; k < job_.count; ++k)
      GUSSET_CUDA(cusolverDnXgetrs(solver_, params_, op, m_, n_, type_, factors[k], job_.in.stride, pivots + k * m_,
                                   type_, sides[k], B.stride, info_ + k));
  }

  /// cuSOLVER has no getri. Solving A' X' = I leaves X A - I small, as LAPACK's does.
  void lu_inverse() {
    const Array transposed = site_.matrices(n_, n_, job_.out.item_bytes);
    GUSSET_CUDA(fill(site_.launch, transposed, 1));
    lu_solve(transposed, CUBLAS_OP_T);
    GUSSET_CUDA(copy(site_.launch, job_.out, transposed, Op::transposed));
  }

  void cholesky() {
    GUSSET_CUDA(cusolverDnXpotrf_bufferSize(solver_, params_, CUBLAS_FILL_MODE_LOWER, n_, type_, out_[0], stride_,
                                            type_, &work_.device_bytes, &work_.host_bytes));
    work_.take();
    for (Index k = 0; k < job_.count; ++k)
      GUSSET_CUDA(cusolverDnXpotrf(solver_, params_, CUBLAS_FILL_MODE_LOWER, n_, type_, out_[k], stride_, type_,
                                   work_.device, work_.device_bytes, work_.host, work_.host_bytes,
                                   job_.values.matrix<int>(k)));
  }

  void cholesky_solve() {
    const Starts factors(site_, job_.in);
    for (Index k = 0; k < job_.count; ++k)
      GUSSET_CUDA(cusolverDnXpotrs(solver_, params_, CUBLAS_FILL_MODE_LOWER, m_, n_, type_, factors[k], job_.in.stride,
                                   type_, out_[k], stride_, info_ + k));
  }

  void qr() {
    GUSSET_CUDA(cusolverDnXgeqrf_bufferSize(solver_, params_, m_, n_, type_, out_[0], stride_, type_, tau(0), type_,
                                            &work_.device_bytes, &work_.host_bytes));
    work_.take();
    for (Index k = 0; k < job_.count; ++k)
      GUSSET_CUDA(cusolverDnXgeqrf(solver_, params_, m_, n_, type_, out_[k], stride_, type_, tau(k), type_,
                                   work_.device, work_.device_bytes, work_.host, work_.host_bytes, info_ + k));
  }

  /// In place: the result already holds the reflectors.
  void form_q() {
    if (stride_ * n_ > INT_MAX) throw ResourceError("Q has more entries than cuSOLVER's 32-bit orgqr can address");
    const int m = int(m_), n = int(n_), stride = int(stride_), reflectors = int(job_.values.rows);
    int length = 0;
    const auto ask = [&]<class T>(auto orgqr_buffer_size, T) {
      GUSSET_CUDA(orgqr_buffer_size(solver_, m, n, reflectors, static_cast<T*>(out_[0]), stride,
                                    static_cast<T*>(tau(0)), &length));
    };
    by_type(job_.scalar, ask, cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
            cusolverDnZungqr_bufferSize);
    const auto form = [&]<class T>(auto orgqr, T) {
      T* const work = site_.scratch<T>(length);
      for (Index k = 0; k < job_.count; ++k)
        GUSSET_CUDA(orgqr(solver_, m, n, reflectors, static_cast<T*>(out_[k]), stride, static_cast<T*>(tau(k)), work,
                          length, info_ + k));
    };
    by_type(job_.scalar, form, cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
  }

 private:
  void* tau(Index k) const { return job_.values.column(k, 0); }

  Site& site_;
  const Job& job_;
  cusolverDnHandle_t solver_;
  cusolverDnParams_t params_;
  cudaDataType type_;
  Index m_, n_, stride_;
  Starts out_;
  int* info_;
  Workspace work_;
};

}  // namespace

void call_for_each(Site& site, const Job& job) {
  if (job.operation == Operation::multiply) return multiply_each(site, job);
  PlainCalls calls(site, job);
  switch (job.operation) {
    case Operation::lu: return calls.lu();
    case Operation::lu_solve: return calls.lu_solve(job.out, operation(job));
    case Operation::lu_inverse: return calls.lu_inverse();
    case Operation::cholesky: return calls.cholesky();
    case Operation::cholesky_solve: return calls.cholesky_solve();
    case Operation::qr: return calls.qr();
    default: return calls.form_q();
  }
}

}  // namespace gusset::detail::batched::gpu
