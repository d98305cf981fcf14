// Cholesky, LDL' and LU of a sparse matrix, by MUMPS. The order, the scales and every check are Gusset's.
#include <climits>
#include <numbers>

#include "matrix/base/fingerprint.hpp"
#include "matrix/cluster/factors.hpp"
#include "matrix/cluster/sparse/mumps.hpp"
#include "matrix/cluster/sparse/triplets.hpp"

namespace gusset::detail::cluster {
namespace {

template <class F>
class SparseFactors final : public Factors {
 public:
  SparseFactors(std::shared_ptr<Mumps<F>> mumps, const FactorOptions& options)
      : mumps_(std::move(mumps)),
        symbolic_(options.symbolic),
        lu_(options.method == Factorization::lu),
        doubled_(is_doubled(options)) {
    std::array most{sizeof(F) * mumps_->size(9) + sizeof(MUMPS_INT) * mumps_->size(10)};
    mumps_->ranks().reduce(most, MPI_MAX);
    bytes_ = Index(most[0]);
  }

  Index bytes() const override { return bytes_; }

  /// The first rank gives the loads and gets the answers. With P for the matching, the factors are those of P A. MUMPS
  /// transposes without conjugating, and A^H x = b is A' conj(x) = conj(b).
  void solve(Engine& engine, Block X, bool transposed) const override {
    using R = RealOf<F>;
    constexpr Index parts = parts_of(scalar_of<F>);
    const cpu::BlasThreads scope(threads_of(engine));
    Mumps<F>& mumps = *mumps_;
    const Index n = X.rows / parts, columns = mumps.ranks().rank() == 0 ? X.cols : 0;
    const HostArray<F> storage("the solve's vectors", n, columns);
    const MatrixView<R> B = as_real(MatrixView<F>{storage.data(), n, columns});
    const auto for_each_part = [&](bool by_rows, const auto& visit) {
      for (Index j = 0; j < columns; ++j)
        for (Index i = 0; i < n; ++i) {
          const Index at = by_rows ? row_for(*symbolic_, i) : i;
          for (Index part = 0; part < parts; ++part)
            visit(B(parts * at + part, j), X(parts * i + part, j), transposed && part == 1 ? -1.0 : 1.0);
        }
    };
    for_each_part(!transposed, [](R& theirs, double own, double sign) { theirs = R(sign * own); });
    mumps->rhs = Mumps<F>::native(storage.data());
    mumps->nrhs = int(X.cols);
    mumps->lrhs = int(n);
    mumps.icntl(9) = transposed && lu_ ? 0 : 1;
    mumps.require(Mumps<F>::Job::solve);
    for_each_part(transposed, [](R theirs, double& own, double sign) { own = sign * theirs; });
    mumps.ranks().broadcast(X.data, X.rows * X.cols * Index{sizeof(double)}, 0);
  }

  Determinant determinant(Engine& /*engine*/) const override {
    Determinant found;
    found.multiply({mumps_->rinfog(12), ComplexScalar<F> ? mumps_->rinfog(13) : 0});
    found.log_abs += mumps_->infog(34) * std::numbers::ln2;
    found.negatives = lu_ ? 0 : mumps_->infog(12);
    if (symbolic_->row_order && symbolic_->row_order->is_odd() != order_of(*symbolic_).is_odd()) found.phase *= -1;
    if (!doubled_) return found;
    const Index negatives = found.negatives / 2;
    return {found.log_abs / 2, negatives % 2 == 0 ? 1 : -1, negatives};
  }

 private:
  std::shared_ptr<Mumps<F>> mumps_;
  std::shared_ptr<const Symbolic> symbolic_;
  bool lu_;
  bool doubled_;
  Index bytes_ = 0;
};

/// Starts an instance, for which the order is given and nothing is scaled or permuted.
template <class F>
std::shared_ptr<Mumps<F>> start_instance(Communicator& ranks, Factorization method) {
  using Form = typename Mumps<F>::Form;
  const Form symmetric = method == Factorization::cholesky ? Form::definite : Form::symmetric;
  auto mumps = std::make_shared<Mumps<F>>(ranks, method == Factorization::lu ? Form::unsymmetric : symmetric);
  mumps->icntl(6) = mumps->icntl(8) = 0;
  mumps->icntl(7) = mumps->icntl(12) = mumps->icntl(28) = 1;
  mumps->icntl(18) = 3;  // each rank gives its own entries
  mumps->icntl(33) = 1;  // with the determinant
  // ScaLAPACK would factor an indefinite root by LU, and its negative pivots would not be counted.
  mumps->icntl(13) = method == Factorization::ldlt && !ComplexScalar<F> ? 1 : 0;
  return mumps;
}

/// MUMPS does not say which pivot failed. One that is not positive to begin with is sure to fail Cholesky's method.
template <class F>
Index first_bad_diagonal(Communicator& ranks, const Triplets<F>& A, const FactorOptions& options) {
  std::array first{nowhere};
  for (std::size_t at = 0; at < A.rows.size() && first[0] == nowhere; ++at)
    if (A.rows[at] == A.cols[at] && std::real(A.values[at]) <= 0)
      first[0] = (A.rows[at] - 1) / (is_doubled(options) ? 2 : 1);
  ranks.keep_least(first);
  return first[0] == nowhere ? -1 : Index(first[0]);
}

}  // namespace

/// MUMPS's own figure comes only with its analysis. Until then, a rank is taken to hold a little more than its part of
/// the factors, and two fronts' worth of updates. Its solves are slower than the CPU back end's.
Estimate SparseFactorizer::estimate(const Entries& entries, const FactorOptions& options, int threads) const {
  const Symbolic& symbolic = *options.symbolic;
  Work work = symbolic.work(options.method, options.scalar, true);
  const double sides = options.method == Factorization::lu || is_doubled(options) ? 2 : 1;
  if (!symbolic.tree) {  // a band has no tiles to fill here
    work.factor_entries = sides * std::min(work.factor_entries, double(work.n) * double(work.half_bandwidth + 1));
    work.flops = sides * symbolic.envelope_flops * parts_of(options.scalar) * parts_of(options.scalar);
  } else if (is_doubled(options)) {
    work.factor_entries *= 2;
    work.flops *= 2;
  }
  const double ranks = ranks_.size();
  Rates rates = cpu_rates(work, threads);
  rates.factor_flops *= std::pow(ranks, 0.75);
  rates.bandwidth *= std::sqrt(ranks) / 2;
  const auto front = double(symbolic.tree ? symbolic.tree->tallest : work.half_bandwidth + 1);
  const Bytes numbers = (1.2 * work.factor_entries + 2 * front * front) / std::pow(ranks, 0.9);
  const Bytes given = sides * entries.share->largest_share * (bytes_of(options.scalar) + 6);
  return {.work = work,
          .rates = rates,
          .factors = bytes_of(options.scalar) * std::ceil(numbers) + given + 80 * Bytes(entries.n)};
}

Bytes SparseFactorizer::idle_bytes() const { return latest_.use_count() == 1 ? latest_->held : 0; }

Factored SparseFactorizer::factor(const ScaledMatrix& matrix, const FactorOptions& options) {
  if (!is_doubled(options)) return with_type(options.scalar, [&]<class F>(F) { return factor_as<F>(matrix, options); });
  if (matrix.entries.length() > INT_MAX)
    throw ResourceError(fmt::format("on a cluster a Hermitian matrix has at most {} equations", INT_MAX / 2));
  return with_real_type(options.scalar, [&]<class F>(F) { return factor_as<F>(matrix, options); });
}

template <class F>
Factored SparseFactorizer::factor_as(const ScaledMatrix& matrix, const FactorOptions& options) {
  using Job = typename Mumps<F>::Job;
  Triplets<F> A(matrix, options);
  Order order(options);
  const std::uint64_t analysed =
      Fingerprint::of(scalar_of<F>, options.method, A.rows, A.cols, order.places, order.starts);
  const bool fresh = ranks_.on_any_rank(latest_.use_count() != 1 || latest_->analysed != analysed);
  if (fresh) latest_.reset();
  const auto held = fresh ? start_instance<F>(ranks_, options.method) : std::static_pointer_cast<Mumps<F>>(latest_);
  Mumps<F>& mumps = *held;
  mumps->n = int(order.places.size());
  mumps->perm_in = order.places.data();
  mumps.icntl(15) = order.starts.empty() ? 0 : 1;
  mumps->nblk = int(order.starts.size()) - 1;
  mumps->blkptr = order.starts.data();
  mumps->blkvar = order.unknowns.data();
  mumps->nnz_loc = std::ssize(A.values);
  mumps->irn_loc = A.rows.data();
  mumps->jcn_loc = A.cols.data();
  mumps->a_loc = Mumps<F>::native(A.values.data());
  if (fresh) {
    mumps.require(Job::analyse);
    mumps.analysed = analysed;
    mumps.first_margin = mumps.icntl(14);
    if (options.method == Factorization::cholesky) mumps.cap_largest_workspace();
    latest_ = held;
  }
  // In a band, a delayed pivot adds one row to a front that is wide already, so less growth is allowed for little cost.
  const double threshold = options.symbolic->tree ? 0.01 : 0.1;
  if (options.method != Factorization::cholesky) mumps.cntl(1) = options.strict_pivots ? 0.5 : threshold;

  // The analysis cannot foresee the fill of delayed pivots. So its margin, ICNTL(14) per cent, grows until it is enough
  // or the memory is not, and then stays for the next values.
  for (;; mumps.enlarge_workspace()) {
    const double growth = (100.0 + mumps.icntl(14)) / (100 + mumps.first_margin);
    if (limit_ && growth > 1)
      require_memory("the entries and their factors, with delayed pivots",
                     matrix.entries.bytes() + growth * estimate(matrix.entries, options, 1).factors, Bytes(*limit_),
                     "under memory_limit");
    ranks_.require("the factors", growth * 1e6 * mumps.infog(16), mumps.held);
    mumps.run(Job::factor);
    mumps.held = 1e6 * mumps.size(22);
    if (!mumps.lacks_workspace() || mumps.icntl(14) > INT_MAX / 4) break;
  }
  const bool broke_down = mumps.infog(1) == -6 || mumps.infog(1) == -10 || mumps.infog(1) == -40;
  if (mumps.infog(1) < 0 && !broke_down) mumps.raise();
  // Below the root, MUMPS goes on past a negative pivot.
  if (options.method == Factorization::cholesky && (broke_down || mumps.infog(12) > 0))
    return {nullptr, first_bad_diagonal(ranks_, A, options)};
  if (broke_down) return {};
  return {std::make_shared<SparseFactors<F>>(held, options)};
}

}  // namespace gusset::detail::cluster
