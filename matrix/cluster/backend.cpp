// The cluster back end. Every rank runs the whole solver on its own copy of the vectors, by the CPU's engine. Whatever
// a decision rests on is taken from the first rank, so that they keep in step even if they round differently.
#include <cstring>
#include <string_view>

#include "matrix/base/fingerprint.hpp"
#include "matrix/cluster/dense/passes.hpp"
#include "matrix/cluster/factors.hpp"
#include "matrix/cluster/sparse/entry_checks.hpp"

namespace gusset::detail::cluster {
namespace {

Settings with_threads(Settings settings, int threads) {
  settings.threads = threads;
  return settings;
}

class ClusterEngine final : public Engine, public VectorOps {
 public:
  explicit ClusterEngine(const Settings& settings)
      : ranks_(Communicator::of(settings).shared_from_this()),
        threads_(ranks_->threads(settings.threads)),
        planned_threads_(ranks_->fewest_threads(settings.threads)),
        own_(find_backend(host_backend).engine(with_threads(settings, threads_))),
        sparse_(*ranks_, settings) {}

  void require(std::string_view what, Bytes needed) override { ranks_->require(what, needed, sparse_.idle_bytes()); }
  VectorOps& vectors() override { return *this; }
  int threads() const { return threads_; }

  bool takes_trees() override { return true; }

  /// The arithmetic speeds up with more ranks, but the solves hardly do.
  Estimate estimate(const Entries& entries, const FactorOptions& options) override {
    if (entries.share) return sparse_.estimate(entries, options, planned_threads_);
    const Work work = options.symbolic->work(options.method, options.scalar, false);
    Rates rates = cpu_rates(work, planned_threads_);
    rates.factor_flops *= ranks_->size();
    rates.bandwidth /= 4;
    return {.work = work, .rates = rates, .factors = full_bytes(*ranks_, entries.n, options)};
  }

  std::shared_ptr<const DeviceCopy> load(const Entries& entries) override {
    ranks_->require_same("the size of the matrix differs", entries.n);
    return nullptr;
  }

  CheckedEntries check_entries(const ScaledMatrix& matrix, Check level) override {
    if (matrix.entries.share) return check_shares(matrix.entries, level);
    return matrix.entries.distribution ? check_distributed(*ranks_, matrix.entries, level)
                                       : own_->check_entries(matrix, level);
  }

  void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                   Block second) override {
    if (matrix.entries.distribution)
      return reduce_distributed(*ranks_, *own_, matrix, kind, transposed, X, first, second);
    own_->reduce_rows(matrix, kind, transposed, X, first, second);
    for (const Block rows : {first, second})
      matrix.entries.share ? matrix.entries.share->complete(rows) : from_first_rank(rows);
  }

  Factored factor(const ScaledMatrix& matrix, const FactorOptions& options) override {
    const cpu::BlasThreads scope(threads_);
    return matrix.entries.share ? sparse_.factor(matrix, options) : factor_full(*ranks_, matrix, options, threads_);
  }

  std::shared_ptr<double> allocate(Index count) override { return own_->vectors().allocate(count); }
  std::span<double> staging(Index count) override { return own_->vectors().staging(count); }

  void upload(Block to) override {
    own_->vectors().upload(to);
    ranks_->require_same("the right-hand sides differ", Fingerprint::of(std::span(to.data, to.rows * to.cols)));
  }

  std::span<const double> download(Block from) override {
    from_first_rank(from);
    return own_->vectors().download(from);
  }

  void axpby(Block Y, std::span<const double> a, Block X, std::span<const double> b) override {
    own_->vectors().axpby(Y, a, X, b);
  }

  std::vector<ResidualSize> residual(Block R, Block W, Block B, Block X, double target) override {
    return from_first_rank(own_->vectors().residual(R, W, B, X, target));
  }

  void drop_rounding(Block R, Block W, double target, std::span<const double> floor) override {
    own_->vectors().drop_rounding(R, W, target, floor);
  }

  std::vector<double> dot(Block X, Block Y) override { return from_first_rank(own_->vectors().dot(X, Y)); }

 private:
  void from_first_rank(Block values) {
    ranks_->broadcast(values.data, values.rows * values.cols * Index{sizeof(double)}, 0);
  }

  template <class Item>
  std::vector<Item> from_first_rank(std::vector<Item> items) {
    ranks_->broadcast(items.data(), Index(items.size() * sizeof(Item)), 0);
    return items;
  }

  std::shared_ptr<Communicator> ranks_;
  int threads_;
  int planned_threads_;
  std::unique_ptr<Engine> own_;
  SparseFactorizer sparse_;
};

class ClusterBackend final : public Backend {
 public:
  /// Does not start MPI.
  std::vector<std::string> devices() override {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
    int length = 0;
    MPI_Get_library_version(version, &length);
    return {"the ranks of " + std::string(version, std::strcspn(version, ",\n")) + ", with MUMPS and ScaLAPACK"};
  }

  std::unique_ptr<Engine> engine(const Settings& settings) override {
    return std::make_unique<ClusterEngine>(settings);
  }
  Ranks* ranks(const Settings& settings) override { return &Communicator::of(settings); }

  Capabilities capabilities() const override { return {.ldlt = false, .complex = false}; }
};

}  // namespace

int threads_of(Engine& engine) { return static_cast<ClusterEngine&>(engine).threads(); }

}  // namespace gusset::detail::cluster

extern "C" GUSSET_API gusset::detail::Backend* GUSSET_BACKEND_ENTRY() {
  return new gusset::detail::cluster::ClusterBackend;
}
