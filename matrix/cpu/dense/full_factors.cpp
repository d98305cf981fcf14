#include "matrix/cpu/dense/block_kernels.hpp"
#include "matrix/cpu/dense/elimination.hpp"
#include "matrix/cpu/dense/expansion.hpp"
#include "matrix/cpu/dense/ldlt.hpp"
#include "matrix/cpu/dense/triangle.hpp"
#include "matrix/cpu/factors.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

template <class F, class T>
void expand_column(const ScaledMatrix& matrix, const T* values, const FactorOptions& options, Index j, F* column) {
  const Index n = matrix.entries.n;
  if constexpr (ComplexScalar<F>) {
    const auto A = complex_matrix(matrix, values);
    const Index top = options.method == Factorization::lu ? 0 : j;
    const Index plain = options.average ? n : (A.lower ? j : top);  // from this row on, entries are taken as stored
    for (Index i = top; i < plain; ++i) {
      const ComplexEntry entry = A.expanded(i, j, options.average, options.hermitian, 0);
      column[i] = F(std::complex(entry.re, entry.im));
    }
    const T* const from = values + 2 * j * A.stride;
    auto* const to = reinterpret_cast<RealOf<F>*>(column);
    const double scale = A.column_scale[2 * j];
    for (Index at = 2 * plain; at < 2 * n; ++at) to[at] = static_cast<RealOf<F>>(from[at] * A.row_scale[at] * scale);
  } else {
    const MatrixView<const T> A{values, n, n, matrix.entries.stride};
    const double* row_scale = matrix.row_scale.get();
    const double scale = matrix.column_scale.get()[j];
    const auto put = [&](Index i, double entry) { column[i] = static_cast<F>(entry * row_scale[i] * scale); };
    for (Index i = 0; i < j && options.method == Factorization::lu; ++i)
      put(i, matrix.entries.lower ? A(j, i) : A(i, j));
    if (options.average) {
      for (Index i = j; i < n; ++i) put(i, A(i, j) + (double(A(j, i)) - A(i, j)) / 2);
    } else {
      for (Index i = j; i < n; ++i) put(i, A(i, j));
    }
  }
  column[j] += static_cast<RealOf<F>>(options.shift);
  if (options.method != Factorization::lu) std::fill(column + std::max<Index>(0, j - overhang), column + j, F{0});
}

template <class F>
void expand(const ScaledMatrix& matrix, const FactorOptions& options, int threads, MatrixView<F> to) {
  with_values(matrix.entries, [&](const auto* values) {
    parallel_for(threads_for_pass(matrix.entries, threads), to.cols, grain_for(4 * to.rows),
                 [&](Index begin, Index end) {
                   vectorised([&](auto) {
                     for (Index j = begin; j < end; ++j) expand_column(matrix, values, options, j, &to(0, j));
                   });
                 });
  });
}

/// An odd number of cache lines. The columns then fall into different sets of a cache, and no two tasks share a line.
template <class F>
Index stride_for(Index n) {
  constexpr Index line = 64 / sizeof(F);
  return n < 256 ? n : ((n + line - 1) / line | 1) * line;
}

template <class F>
class FullFactors final : public HostFactors {
 public:
  FullFactors(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory)
      : n_(static_cast<int>(matrix.entries.n)),
        stride_(static_cast<int>(stride_for<F>(n_))),
        method_(options.method),
        hermitian_(options.hermitian),
        kernels_(options.kernels),
        memory_(memory.take(Index{sizeof(F)} * stride_ * n_)),
        factors_(reinterpret_cast<F*>(memory_->data())),
        pivots_(n_) {
    expand<F>(matrix, options, threads, {factors_, n_, n_, stride_});
  }

  /// LAPACK's info: zero, or one more than the equation whose pivot failed.
  int factor(int threads) {
    const MatrixView<F> A{factors_, n_, n_, stride_};
    if (method_ == Factorization::ldlt) return ldlt_.emplace(A, hermitian_).factor(kernels_, threads);
    const bool lu = method_ == Factorization::lu;
    int info = 0;
    if (kernels_ == Kernels::tuned) {
      info = lu ? factor_lu(A, pivots_, threads) : factor_cholesky(A, threads);
    } else {
      const BlasThreads scope(threads);
      lu ? lapack::getrf<F>(&n_, &n_, factors_, &stride_, pivots_.data(), &info)
         : lapack::potrf<F>("L", &n_, factors_, &stride_, &info, 1);
    }
    if (lu && info == 0) exchanges_ = exchanges_of(pivots_);
    return info;
  }

  Index bytes() const override { return memory_->bytes(); }

  void substitute(Block X, bool transposed, int threads, Scratch& scratch) const override {
    // A complex symmetric matrix's conjugate transpose is its conjugate.
    const bool conjugate = transposed && method_ == Factorization::ldlt && !hermitian_;
    const auto conjugate_columns = [&] {
      for (Index at = 1; conjugate && at < X.rows * X.cols; at += 2) X.data[at] = -X.data[at];
    };
    conjugate_columns();
    if constexpr (std::is_same_v<RealOf<F>, double>) {
      solve(X, transposed, threads);
    } else {
      solve_on_copy<float>(X, nullptr, X.rows, scratch, [&](MatrixView<float> Y) { solve(Y, transposed, threads); });
    }
    conjugate_columns();
  }

  Determinant determinant(Engine& /*engine*/) const override {
    if (ldlt_) return ldlt_->determinant();
    std::vector<std::complex<double>> diagonal(n_);
    for (Index i = 0; i < n_; ++i) diagonal[i] = factors_[i + i * stride_];
    return method_ == Factorization::cholesky ? cholesky_determinant(diagonal) : lu_determinant(diagonal, pivots_);
  }

 private:
  void solve(MatrixView<RealOf<F>> parts, bool transposed, int threads) const {
    const MatrixView<F> Y{reinterpret_cast<F*>(parts.data), n_, parts.cols};
    if (ldlt_) return ldlt_->solve(Y, kernels_, threads);
    const bool lu = method_ == Factorization::lu, adjoint = lu && transposed;
    // L L^H, or P' L U, or its adjoint U^H L^H P. Only LU's L has a unit diagonal.
    if (lu && !adjoint) exchange_rows(Y, exchanges_, false);
    solve_triangle<F>({factors_, n_, stride_, true, adjoint ? 'C' : 'N', lu && !adjoint}, Y, kernels_, threads);
    solve_triangle<F>({factors_, n_, stride_, false, lu && !adjoint ? 'N' : 'C', adjoint}, Y, kernels_, threads);
    if (adjoint) exchange_rows(Y, exchanges_, true);
  }

  int n_;
  int stride_;
  Factorization method_;
  bool hermitian_;
  Kernels kernels_;
  std::shared_ptr<Scratch> memory_;
  F* factors_;
  std::vector<int> pivots_;
  std::vector<Exchange> exchanges_;
  std::optional<Ldlt<F>> ldlt_;
};

}  // namespace

void expand_full(const ScaledMatrix& matrix, const FactorOptions& options, int threads, void* to) {
  const Index n = matrix.entries.n;
  with_type(options.scalar, [&]<class F>(F) { expand<F>(matrix, options, threads, {static_cast<F*>(to), n, n}); });
}

Bytes bytes_beside_full(Index n, const FactorOptions& options, int threads) {
  return with_type(options.scalar, [&]<class F>(F) {
    const Bytes gaps = Bytes(sizeof(F)) * Bytes((stride_for<F>(n) - n) * n);
    if (options.method == Factorization::ldlt) return gaps + Ldlt<F>::workspace_bytes(n, threads);
    return gaps + (options.kernels == Kernels::tuned ? elimination_bytes<F>(n, options.method, threads) : 0);
  });
}

Factored factor_full(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory) {
  return with_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<FullFactors<F>>(matrix, options, threads, memory);
    const int info = factors->factor(threads);
    return {info == 0 ? factors : nullptr, info - 1};
  });
}

}  // namespace gusset::detail::cpu
