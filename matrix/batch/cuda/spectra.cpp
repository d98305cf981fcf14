// Singular values and Hermitian eigenpairs, by cuSOLVER, which works on a scaled copy of each matrix.
#include <cmath>

#include "matrix/batch/cuda/vendor.hpp"
#include "matrix/batch/eigen_bounds.hpp"

namespace gusset::detail::batched::gpu {
namespace {

class Spectra {
 public:
  /// `op` is applied to the copy.
  Spectra(Site& site, const Job& job, Op op)
      : site_(site),
        job_(job),
        solver_(site.context.solver()),
        params_(site.context.solver_params()),
        type_(data_type(job.scalar)),
        real_type_(data_type(real_of(job.scalar))),
        reals_(site.launch),
        A_(site.copy_of(job.in, op)),
        largest_(site.largest_of(A_, job.operation == Operation::eigen)),
        info_(site.zeros<int>(job.count)),
        work_(site) {
    reals_.scalar = real_of(job.scalar);
    GUSSET_CUDA(rescale(site.launch, A_, false, largest_, 1));
    const auto found = site.context.download(largest_, job.count);
    sizes_.assign(found.begin(), found.end());
    GUSSET_CUDA(fill(reals_, job.values, 0));
  }

  /// gesvd needs m >= n. For a wide matrix A^H = V S U^H, so the two results change places.
  void svd(bool wide) {
    const auto stand_in = [&](const Array& X) { return site_.matrices(X.cols, X.rows, X.item_bytes); };
    const Array U = wide ? stand_in(job_.extra) : job_.out;
    const Array Vh = wide ? stand_in(job_.out) : job_.extra;
    const signed char u_wanted = U.empty() ? 'N' : (U.cols > A_.cols ? 'A' : 'S');
    const signed char v_wanted = Vh.empty() ? 'N' : 'S';
    const Index u_stride = std::max(U.stride, A_.rows);
    const Index v_stride = std::max(Vh.stride, A_.cols);
    const Starts left(site_, U), right(site_, Vh);
    GUSSET_CUDA(cusolverDnXgesvd_bufferSize(solver_, params_, u_wanted, v_wanted, A_.rows, A_.cols, type_, A_.data,
                                            A_.stride, real_type_, job_.values.column(0, 0), type_, left[0], u_stride,
                                            type_, right[0], v_stride, type_, &work_.device_bytes, &work_.host_bytes));
    work_.take();
    for (Index k = 0; k < job_.count; ++k) {
      if (!std::isfinite(sizes_[k])) continue;
      GUSSET_CUDA(cusolverDnXgesvd(solver_, params_, u_wanted, v_wanted, A_.rows, A_.cols, type_, A_.column(k, 0),
                                   A_.stride, real_type_, job_.values.column(k, 0), type_, left[k], u_stride, type_,
                                   right[k], v_stride, type_, work_.device, work_.device_bytes, work_.host,
                                   work_.host_bytes, info_ + k));
    }
    if (wide) GUSSET_CUDA(copy(site_.launch, job_.out, Vh, Op::conjugate_transposed));
    if (wide) GUSSET_CUDA(copy(site_.launch, job_.extra, U, Op::conjugate_transposed));
    finish();
  }

  /// syevdx leaves the vectors in the leading columns of the copy, and needs room for n values whatever the range.
  template <class R>
  void eigen() {
    const Index n = A_.rows;
    const Array w = site_.matrices(n, 1, sizeof(R));
    const auto mode = job_.out.empty() ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
    const auto range =
        std::array{CUSOLVER_EIG_RANGE_ALL, CUSOLVER_EIG_RANGE_I, CUSOLVER_EIG_RANGE_V}[job_.range.index()];
    GUSSET_CUDA(fill(site_.launch, job_.out, 0));
    for (Index k = 0; k < job_.count; ++k) {
      EigenBounds<R> bounds(scaled_range(safe_shift(sizes_[k], sizeof(R) == 4)));
      if (!std::isfinite(sizes_[k]) || (range == CUSOLVER_EIG_RANGE_V && bounds.empty())) continue;
      std::int64_t found = 0;
      if (work_.device == nullptr) {
        GUSSET_CUDA(cusolverDnXsyevdx_bufferSize(
            solver_, params_, mode, range, CUBLAS_FILL_MODE_LOWER, n, type_, A_.data, n, &bounds.lower, &bounds.upper,
            bounds.first, bounds.last, &found, real_type_, w.data, type_, &work_.device_bytes, &work_.host_bytes));
        work_.take();
      }
      GUSSET_CUDA(cusolverDnXsyevdx(solver_, params_, mode, range, CUBLAS_FILL_MODE_LOWER, n, type_, A_.column(k, 0), n,
                                    &bounds.lower, &bounds.upper, bounds.first, bounds.last, &found, real_type_,
                                    w.column(k, 0), type_, work_.device, work_.device_bytes, work_.host,
                                    work_.host_bytes, info_ + k));
      site_.context.wait();
      job_.found[k] = range == CUSOLVER_EIG_RANGE_V ? found : job_.values.rows;

      Launch one = site_.launch;
      one.count = 1;
      Array vectors = A_.from(k);
      Array values = w.from(k);
      vectors.cols = values.rows = job_.found[k];
      GUSSET_CUDA(copy(one, job_.out.from(k), vectors));
      one.scalar = reals_.scalar;
      GUSSET_CUDA(copy(one, job_.values.from(k), values));
    }
    finish();
  }

 private:
  batch::Range scaled_range(int shift) const {
    const auto* values = std::get_if<batch::ValueRange>(&job_.range);
    if (values == nullptr) return job_.range;
    return batch::ValueRange{std::ldexp(values->lower, shift), std::ldexp(values->upper, shift)};
  }

  void finish() {
    GUSSET_CUDA(check_info(site_.launch, info_, Status::not_converged));
    GUSSET_CUDA(rescale(reals_, job_.values, false, largest_, -1));
    GUSSET_CUDA(survey(reals_, job_.values, false, nullptr));
  }

  Site& site_;
  const Job& job_;
  cusolverDnHandle_t solver_;
  cusolverDnParams_t params_;
  cudaDataType type_;
  cudaDataType real_type_;
  Launch reals_;  ///< for kernels on the values
  Array A_;
  const double* largest_;
  std::vector<double> sizes_;  ///< the same, on the host
  int* info_;
  Workspace work_;
};

}  // namespace

void decompose(Site& site, const Job& job) {
  if (job.values.empty()) {  // the singular vectors of an empty matrix are any
    GUSSET_CUDA(fill(site.launch, job.out, 1));
    GUSSET_CUDA(fill(site.launch, job.extra, 1));
    return;
  }
  const bool wide = job.in.rows < job.in.cols;
  Spectra spectra(site, job, wide ? Op::conjugate_transposed : Op::plain);
  if (job.operation == Operation::svd) return spectra.svd(wide);
  is_single(job.scalar) ? spectra.eigen<float>() : spectra.eigen<double>();
}

}  // namespace gusset::detail::batched::gpu
