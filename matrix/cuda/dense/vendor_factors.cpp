// Factors of a full matrix that cuSOLVER both makes and solves with.
#include <fmt/format.h>

#include "matrix/cuda/dense/panel_kernels.hpp"
#include "matrix/cuda/vendor.hpp"

namespace gusset::detail::cuda {
namespace {

template <class F>
class VendorFactors final : public Factors {
 public:
  VendorFactors(Context& context, Index n, Factorization method)
      : method_(method), n_(n), values_(context, n * n), pivots_(context, n), A_{values_.data(), n, n} {}

  /// The equation whose pivot failed, or -1.
  Index factor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options) {
    int* info = space.info.reserve(space.context, 1);
    GUSSET_CUDA(expand_square(matrix, expansion_for(options), false, A_, space.stream()));
    if (method_ == Factorization::cholesky) potrf(space, A_, info);
    if (method_ == Factorization::lu) getrf(space, A_, pivots_.data(), info);
    if (method_ == Factorization::ldlt) sytrf(space, info);
    return failed_pivot(space, info);
  }

  Index bytes() const override { return values_.bytes(); }

  void solve(Engine& engine, Block X, bool transposed) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    Context& context = space.context;
    int* info = space.info.reserve(context, 1);
    constexpr cudaDataType type = data_type<F>;
    // A complex LDL' is symmetric, so its conjugate transpose is its conjugate.
    const bool conjugated = ComplexScalar<F> && transposed && method_ == Factorization::ldlt;
    if (conjugated) GUSSET_CUDA(conjugate(X, space.stream()));
    space.solve_on_copy<RealOf<F>>(X, nullptr, nullptr, [&](MatrixView<RealOf<F>> parts) {
      const MatrixView<F> Y{reinterpret_cast<F*>(parts.data), n_, parts.cols};
      if (method_ == Factorization::cholesky) {
        GUSSET_CUDA(cusolverDnXpotrs(context.solver(), context.solver_params(), CUBLAS_FILL_MODE_LOWER, n_, Y.cols,
                                     type, A_.data, n_, type, Y.data, n_, info));
      } else if (method_ == Factorization::lu) {
        GUSSET_CUDA(cusolverDnXgetrs(context.solver(), context.solver_params(), adjoint<F>(transposed), n_, Y.cols,
                                     type, A_.data, n_, pivots_.data(), type, Y.data, n_, info));
      } else {
        constexpr Index most_columns = 256;  // sytrs refuses very wide blocks, at a width that is not documented
        for (Index left = 0; left < Y.cols; left += most_columns)
          sytrs(space, Y.columns(left, std::min(most_columns, Y.cols - left)), info);
      }
    });
    if (conjugated) GUSSET_CUDA(conjugate(X, space.stream()));
  }

  Determinant determinant(Engine& engine) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    const auto diagonal = download_entries(space, A_.data, n_ + 1, n_);
    if (method_ == Factorization::cholesky) return cholesky_determinant(diagonal);
    if (method_ == Factorization::lu) return lu_determinant(diagonal, space.context.download(pivots_.data(), n_));
    const auto subdiagonal = download_entries(space, A_.data + 1, n_ + 1, n_ - 1);
    return ldlt_determinant(diagonal, subdiagonal, space.context.download(pivots_.data(), n_), !ComplexScalar<F>);
  }

 private:
  /// sytrf has only a 32-bit interface and writes int pivots, while sytrs reads 64-bit ones.
  void sytrf(DeviceWorkspace& space, int* info) {
    Context& context = space.context;
    const int n = static_cast<int>(n_);
    const Buffer<int> narrow(context, n);
    int length = 0;
    const auto cusolver_sytrf_size = for_type<F>(cusolverDnSsytrf_bufferSize, cusolverDnDsytrf_bufferSize,
                                                 cusolverDnCsytrf_bufferSize, cusolverDnZsytrf_bufferSize);
    const auto cusolver_sytrf = for_type<F>(cusolverDnSsytrf, cusolverDnDsytrf, cusolverDnCsytrf, cusolverDnZsytrf);
    auto* const A = for_vendor(A_.data);
    GUSSET_CUDA(cusolver_sytrf_size(context.solver(), n, A, n, &length));
    const Buffer<F> work(context, length);
    GUSSET_CUDA(cusolver_sytrf(context.solver(), CUBLAS_FILL_MODE_LOWER, n, A, n, narrow.data(),
                               for_vendor(work.data()), length, info));
    GUSSET_CUDA(pick(static_cast<const int*>(narrow.data()), 1, n, pivots_.data(), context.stream()));
  }

  void sytrs(DeviceWorkspace& space, MatrixView<F> Y, int* info) const {
    constexpr cudaDataType type = data_type<F>;
    LibraryMemory memory;
    GUSSET_CUDA(cusolverDnXsytrs_bufferSize(space.context.solver(), CUBLAS_FILL_MODE_LOWER, n_, Y.cols, type, A_.data,
                                            n_, pivots_.data(), type, Y.data, n_, &memory.on_device, &memory.on_host));
    GUSSET_CUDA(cusolverDnXsytrs(space.context.solver(), CUBLAS_FILL_MODE_LOWER, n_, Y.cols, type, A_.data, n_,
                                 pivots_.data(), type, Y.data, n_, memory.device(space), memory.on_device,
                                 memory.host(space), memory.on_host, info));
  }

  Factorization method_;
  Index n_;
  Buffer<F> values_;
  Buffer<std::int64_t> pivots_;
  MatrixView<F> A_;
};

}  // namespace

Factored factor_by_vendor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options) {
  constexpr Index largest_ldlt = 46'340;
  if (options.method == Factorization::ldlt && matrix.n > largest_ldlt)
    throw ResourceError(
        fmt::format("cuSOLVER's LDLT takes at most {} equations, not {}; kernels = \"tuned\" has no such limit",
                    largest_ldlt, matrix.n));
  return with_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<VendorFactors<F>>(space.context, matrix.n, options.method);
    const Index failed = factors->factor(space, matrix, options);
    return {failed < 0 ? factors : nullptr, failed};
  });
}

}  // namespace gusset::detail::cuda
