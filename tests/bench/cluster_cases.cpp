// Full storage against a bare pdposv on the same ranks, grid and blocks: `mpirun -n 4 gusset-bench cluster-full`.
#include "bench.hpp"

#ifdef GUSSET_BENCH_CLUSTER
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include <gusset/cluster.hpp>

#include "matrix/cluster/communicator.hpp"

extern "C" {
void pdposv_(const char*, const int* n, const int* sides, double* A, const int*, const int*, const int* layout,
             double* B, const int*, const int*, const int* b_layout, int* info, size_t);
void openblas_set_num_threads(int threads);
}

namespace bench {
namespace {

using gusset::detail::cluster::Communicator;
using gusset::detail::cluster::one;

constexpr int n = 12000;

/// Positive definite, with no zeros.
double entry(Index i, Index j) { return 1 / (1 + std::sqrt(double(std::abs(i - j)))); }

double bare_ms(Communicator& ranks, const std::vector<double>& b) {
  const auto spread = ranks.distribution(n);
  const auto& rows = spread->rows.owned;
  const auto layout = ranks.layout(n, n, std::ssize(rows)), b_layout = ranks.layout(n, 1, std::ssize(rows));
  std::vector<double> A(rows.size() * spread->columns.owned.size()), x(rows.size());
  auto next = A.begin();
  for (const Index j : spread->columns.owned)
    next = std::ranges::transform(rows, next, [&](Index i) { return entry(i, j); }).out;
  std::ranges::transform(rows, x.begin(), [&](Index i) { return b[i]; });
  int info = 0;
  ranks.meet();
  const double ms = wall_ms([&] {
    pdposv_("L", &n, &one, A.data(), &one, &one, layout.data(), x.data(), &one, &one, b_layout.data(), &info, 1);
    ranks.meet();
  });
  if (info != 0 || (ranks.rank() == 0 && !(std::abs(x[0] - 1) < 1e-8))) throw std::runtime_error("pdposv is wrong");
  return ms;
}

double own_ms(Communicator& ranks, gusset::MetaMat<double>& K, const std::vector<double>& b) {
  std::vector<double> x(n);
  K *= 1;  // drops the factors
  ranks.meet();
  const double ms = wall_ms([&] {
    K.solve(gusset::MatrixView<double>{x.data(), n, 1}, gusset::MatrixView<const double>{b.data(), n, 1});
  });
  if (!std::ranges::all_of(x, [](double value) { return std::abs(value - 1) < 1e-8; }))
    throw std::runtime_error("Gusset is wrong");
  return ms;
}

void against_pdposv(const Record& record) {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr)
    return record({.name = "cluster", .note = "skipped: needs mpirun"});
  gusset::Settings settings = settings_for("cluster", gusset::Precision::double_);
  settings.symmetry = gusset::Symmetry::positive_definite;
  settings.threads = 1;
  openblas_set_num_threads(1);
  Communicator& ranks = static_cast<Communicator&>(*gusset::detail::find_backend("cluster").ranks(settings));

  std::vector<double> b(n);
  gusset::FullMatCluster<double> K(n, settings);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      K.set(i, j, entry(i, j));
      b[i] += entry(i, j);
    }
  }
  // The two take turns, since the speed of a shared machine drifts by more than they differ. The first turn warms up.
  std::vector<double> own, peer;
  for (int turn = 0; turn <= 5; ++turn) {
    own.push_back(own_ms(ranks, K, b));
    peer.push_back(bare_ms(ranks, b));
  }
  const auto warm = [](const std::vector<double>& times) { return median({times.begin() + 1, times.end()}); };
  const gusset::Report report = K.report();
  const std::string name = fmt::format("n = {} on {} ranks", n, ranks.size());
  record({name, warm(own), "pdposv", warm(peer), {}, 1 / 1.15, describe(report)});
  record({name + ", a rank's factors",
          double(report.factor_bytes) / 1e6,
          "on one rank",
          8e-6 * n * n,
          {},
          1 / 0.3,
          "",
          "MB"});
}

}  // namespace
}  // namespace bench
#endif

std::vector<bench::Case> bench::cluster_cases() {
#ifdef GUSSET_BENCH_CLUSTER
  return {{"cluster-full", "a full matrix on the ranks of mpirun, beside pdposv", false, against_pdposv}};
#else
  return {};
#endif
}
