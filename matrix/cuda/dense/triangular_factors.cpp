// Cholesky, LDL' and LU factors of a full matrix, ours or cuSOLVER's, with our own solves.
#include <numeric>

#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/vendor.hpp"

namespace gusset::detail::cuda {
namespace {

constexpr Index most_entries_for_own_solves = 12'000'000;  ///< of the right-hand sides

/// Rows [first, end) of X = inv(T) B, or with the conjugate transpose of T. That part of B is lost. Halving the
/// triangle leaves only matrix products, the smallest of them with the inverses of its diagonal tiles.
template <class F>
// NOLINTNEXTLINE(misc-no-recursion): a dozen levels at most
void substitute_by_halves(DeviceWorkspace& space, const Triangular<F>& T, bool transposed, MatrixView<F> B,
                          MatrixView<F> X, Index first, Index end) {
  constexpr Index edge = tile_edge<F>;
  const auto rows = [](MatrixView<F> A, Index top, Index bottom) { return part(A, top, 0, bottom - top, A.cols); };
  if (end - first <= edge) {
    const MatrixView<F> inverse{T.inverses + first * edge, end - first, end - first, edge};
    return gemm(space, F{1}, inverse, transposed, rows(B, first, end), F{0}, rows(X, first, end));
  }
  const Index middle = first + ((end - first - 1) / edge + 1) / 2 * edge;
  const MatrixView<F> corner = T.upper ? part(T.square, first, middle, middle - first, end - middle)
                                       : part(T.square, middle, first, end - middle, middle - first);
  std::array<Index, 2> early{first, middle}, late{middle, end};
  if (T.upper != transposed) std::swap(early, late);
  substitute_by_halves(space, T, transposed, B, X, early[0], early[1]);
  gemm(space, F{-1}, corner, transposed, rows(X, early[0], early[1]), F{1}, rows(B, late[0], late[1]));
  substitute_by_halves(space, T, transposed, B, X, late[0], late[1]);
}

template <class F>
class TriangularFactors final : public Factors {
 public:
  TriangularFactors(Context& context, Index n, const FactorOptions& options)
      : method_(options.method),
        tensor_(on_tensor_cores(context.card(), n, options)),
        by_rows_(method_ == Factorization::lu && in_panels(context.card(), n, options)),
        n_(n),
        values_(context, whole_tiles(n) * (whole_tiles(n) + 2 * tile_edge<F>)),
        square_{values_.data(), whole_tiles(n), whole_tiles(n)},
        lower_{square_, square_.data + square_.rows * square_.rows, false,
               method_ != Factorization::cholesky && !by_rows_},
        upper_{square_, lower_.inverses + square_.rows * tile_edge<F>, true, by_rows_} {
    static_assert(2 * tile_edge<F> >= ldlt_overhang);
    if (method_ != Factorization::ldlt) return;
    blocks_ = Buffer<F>(context, 2 * n);
    D_ = {blocks_.data(), blocks_.data() + n, options.hermitian || !ComplexScalar<F>};
  }

  /// All but the factors themselves.
  Factored factor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                  const Arrival& arrive) {
    std::vector<Equation> order(method_ == Factorization::cholesky ? 0 : n_);
    if (method_ != Factorization::cholesky || !tensor_) arrive(n_);
    const Index failed = method_ == Factorization::cholesky ? cholesky(space, matrix, options, arrive)
                                                            : eliminate(space, matrix, expansion_for(options), order);
    if (failed >= 0) {
      Factored result{nullptr, method_ == Factorization::ldlt ? order[failed] : std::min(failed, n_ - 1)};
      if constexpr (std::is_same_v<F, float>)
        if (tensor_ && method_ == Factorization::cholesky)
          result.indefinite = proves_indefinite(space, matrix, square_, result.failed_equation);
      return result;
    }
    GUSSET_CUDA(invert_diagonal_tiles(lower_, space.stream()));
    if (method_ == Factorization::lu) GUSSET_CUDA(invert_diagonal_tiles(upper_, space.stream()));
    std::vector<Equation> of_parts(parts * order.size());
    for (Equation at = 0; at < std::ssize(of_parts); ++at) of_parts[at] = parts * order[at / parts] + at % parts;
    if (!order.empty()) order_ = Buffer<Equation>(space.context, of_parts);
    return {};
  }

  Index bytes() const override { return values_.bytes(); }
  double roughness() const override { return tensor_ ? tensor_roughness : 1; }

  // For a complex symmetric matrix, L' is the conjugate of what the substitutions apply, and the conjugate transpose of
  // the whole is its conjugate. So one conjugation comes with D, and the other before or after it all.
  void solve(Engine& engine, Block X, bool transposed) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    if (!D_.hermitian && transposed) GUSSET_CUDA(conjugate(X, space.stream()));
    substitute(space, X, transposed);
    if (!D_.hermitian && !transposed) GUSSET_CUDA(conjugate(X, space.stream()));
  }

  Determinant determinant(Engine& engine) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    if (method_ == Factorization::ldlt) {
      const auto subdiagonal = download_entries(space, D_.subdiagonal, 1, n_);
      std::vector<int> pivots(n_);
      std::ranges::transform(subdiagonal, pivots.begin(), [](auto entry) { return entry == 0.0 ? 1 : -1; });
      return ldlt_determinant(download_entries(space, D_.diagonal, 1, n_), subdiagonal, pivots, D_.hermitian);
    }
    const auto diagonal = download_entries(space, square_.data, square_.stride + 1, n_);
    if (method_ == Factorization::cholesky) return cholesky_determinant(diagonal);
    Determinant result = lu_determinant(diagonal, swaps_);
    if (by_rows_) result.phase = std::conj(result.phase);
    return result;
  }

 private:
  static constexpr int parts = parts_of(scalar_of<F>);

  void substitute(DeviceWorkspace& space, Block X, bool transposed) const {
    const bool lu = method_ == Factorization::lu;
    const bool flipped = lu && transposed != by_rows_;
    const Triangular<F>& first = flipped ? upper_ : lower_;
    const Triangular<F>& second = lu && !flipped ? upper_ : lower_;
    const Equation* gather = lu && transposed ? nullptr : order_.data();
    const Equation* scatter = lu && !transposed ? nullptr : order_.data();
    // The own kernels compute in double, which a slow card affords only while the reading takes longer. On a fast one
    // cuBLAS has the higher rate, but the host takes four calls for each tile, and only much work hides those.
    const bool fast = space.context.card().fast_doubles();
    if (X.cols <= (fast ? most_entries_for_own_solves / X.rows : (sizeof(RealOf<F>) == 8 ? 64 : 3))) {
      double* scratch = space.vectors.reserve(space.context, substitution_scratch(X));
      const bool wide = fast && X.cols > 4;
      return GUSSET_CUDA(solve_full(first, D_, second, X, gather, scatter, wide, scratch, space.stream()));
    }
    const Buffer<F> between(space.context, n_ * X.cols);
    space.solve_on_copy<RealOf<F>>(X, gather, scatter, [&](MatrixView<RealOf<F>> copy) {
      const MatrixView<F> Y{reinterpret_cast<F*>(copy.data), n_, X.cols}, halfway{between.data(), n_, X.cols};
      substitute_by_halves(space, first, first.upper, Y, halfway, 0, n_);
      GUSSET_CUDA(divide_by_blocks(D_, halfway, space.stream()));
      substitute_by_halves(space, second, !second.upper, halfway, Y, 0, n_);
    });
  }

  // These two return the place of a pivot that failed, or -1.

  Index cholesky(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                 const Arrival& arrive) {
    const Expansion how = expansion_for(options);
    if constexpr (std::is_same_v<F, float>)
      if (tensor_) return tensor_cholesky(space, matrix, how, square_, arrive);
    if constexpr (!ComplexScalar<F>)
      if (in_tile_panels(space.context.card(), n_, options)) return plain_cholesky(space, matrix, how, square_);
    GUSSET_CUDA(expand_square(matrix, how, false, square_, space.stream()));
    int* info = space.info.reserve(space.context, 1);
    potrf(space, square_, info);
    return failed_pivot(space, info);
  }

  Index eliminate(DeviceWorkspace& space, const DeviceMatrix& matrix, Expansion how, std::vector<Equation>& order) {
    GUSSET_CUDA(expand_square(matrix, how, by_rows_, square_, space.stream()));
    if (method_ == Factorization::ldlt) return factor_ldlt(space, square_, D_, tensor_, order);
    const Buffer<std::int64_t> pivots(space.context, square_.rows);
    Index failed = -1;
    if constexpr (sizeof(F) <= 8)
      if (by_rows_) failed = factor_lu(space, square_, tensor_, pivots.data());
    if (!by_rows_) {
      int* info = space.info.reserve(space.context, 1);
      getrf(space, square_, pivots.data(), info);
      failed = failed_pivot(space, info);
    }
    if (failed >= 0) return failed;
    swaps_ = space.on_host(pivots.data(), n_);
    std::iota(order.begin(), order.end(), 0);
    for (Index i = 0; i < n_; ++i) {
      if (swaps_[i] <= i || swaps_[i] > n_) return i;  // only after an overflow
      std::swap(order[i], order[swaps_[i] - 1]);
    }
    return -1;
  }

  Factorization method_;
  bool tensor_;
  bool by_rows_;  ///< the square holds the conjugate transposes of L and U
  Index n_;
  Buffer<F> values_;  ///< the square, then the inverses of each triangle's diagonal tiles
  MatrixView<F> square_;
  Triangular<F> lower_;
  Triangular<F> upper_;
  Buffer<F> blocks_;
  BlockDiagonal<F> D_;
  std::vector<std::int64_t> swaps_;
  Buffer<Equation> order_;  ///< row i of the factors, in real numbers, is row order[i] of a vector; null for Cholesky
};

bool has_own_solves(const Card& card, Index n, const FactorOptions& options) {
  return in_panels(card, n, options) || (options.kernels == Kernels::tuned && n >= fewest_rows_for_own_solves);
}

}  // namespace

Bytes bytes_to_factor_full(const Card& card, Index n, const FactorOptions& options) {
  const Bytes column = bytes_of(options.scalar) * Bytes(n);
  if (in_panels(card, n, options))
    return column * Bytes(n) + elimination_workspace(n, options.scalar, on_tensor_cores(card, n, options));
  if (in_tile_panels(card, n, options)) return column * Bytes(n) + plain_cholesky_workspace(n, options.scalar);
  return column * Bytes(n + std::min<Index>(n, 512));  // with cuSOLVER's workspace
}

Factored factor_full(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                     const Arrival& arrive) {
  if (!has_own_solves(space.context.card(), matrix.n, options)) {
    arrive(matrix.n);
    return factor_by_vendor(space, matrix, options);
  }
  return with_type(options.scalar, [&]<class F>(F) {
    auto factors = std::make_shared<TriangularFactors<F>>(space.context, matrix.n, options);
    Factored result = factors->factor(space, matrix, options, arrive);
    if (result.failed_equation < 0) result.factors = std::move(factors);
    return result;
  });
}

}  // namespace gusset::detail::cuda
