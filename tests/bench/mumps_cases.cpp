// The cluster back end against bare MUMPS on the same ranks: `mpirun -n 4 gusset-bench cluster-sparse`.
#include "bench.hpp"

#ifdef GUSSET_BENCH_CLUSTER
#include <dmumps_c.h>
#include <malloc.h>
#include <mpi.h>
#include <sys/resource.h>

#include <cstdlib>

#include <fmt/format.h>

#include <gusset/cluster.hpp>

#include "matrix/cpu/lapack.hpp"
#include "matrix/symbolic/front_tree.hpp"
#include "models.hpp"

namespace bench {
namespace {

gusset::Settings definite_on_ranks() {
  gusset::Settings settings = settings_for("cluster", gusset::Precision::double_);
  settings.symmetry = gusset::Symmetry::positive_definite;
  settings.threads = 1;
  return settings;
}

double most_on_any_rank(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return own;
}

double slowest_ms(const std::function<void()>& timed) {
  MPI_Barrier(MPI_COMM_WORLD);
  return most_on_any_rank(wall_ms(timed));
}

/// One rank's run of rows.
struct OwnRows {
  OwnRows(const Sparse& A, int base, bool lower_only) {
    const gusset::Rank rank = gusset::rank_of(definite_on_ranks());
    for (Index i = A.n() * rank.number / rank.count; i < A.n() * (rank.number + 1) / rank.count; ++i)
      for (int at = A.offsets[i]; at < A.offsets[i + 1] && (!lower_only || A.columns[at] <= i); ++at) {
        rows.push_back(int(i) + base);
        columns.push_back(A.columns[at] + base);
        values.push_back(A.values[at]);
      }
  }

  void add_to(gusset::MetaMat<double>& K) const { gusset::add_own_entries(K, rows, columns, values); }

  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
};

/// With its defaults, but for the ordering: the given places, or else Scotch's. It neither refines nor checks.
class BareMumps {
 public:
  BareMumps(OwnRows& lower, Index n, std::vector<int>* places) {
    id_.sym = id_.par = 1;
    id_.comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
    run(-1);
    std::fill_n(id_.icntl, 4, 0);
    id_.icntl[7 - 1] = places != nullptr ? 1 : 3;
    id_.icntl[18 - 1] = 3;
    id_.icntl[28 - 1] = 1;
    id_.n = id_.lrhs = int(n);
    id_.nrhs = 1;
    id_.perm_in = places != nullptr ? places->data() : nullptr;
    id_.nnz_loc = std::ssize(lower.values);
    id_.irn_loc = lower.rows.data();
    id_.jcn_loc = lower.columns.data();
    id_.a_loc = lower.values.data();
  }
  BareMumps(const BareMumps&) = delete;
  BareMumps& operator=(const BareMumps&) = delete;
  ~BareMumps() {
    id_.job = -2;
    dmumps_c(&id_);
  }

  void solve(bool analyse, std::vector<double>& x, const std::vector<double>& b) {
    x = b;
    id_.rhs = x.data();
    run(analyse ? 6 : 5);
    MPI_Bcast(x.data(), int(x.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }

 private:
  void run(int job) {
    id_.job = job;
    dmumps_c(&id_);
    if (id_.infog[0] < 0) throw std::runtime_error(fmt::format("MUMPS failed with {}", id_.infog[0]));
  }

  DMUMPS_STRUC_C id_{};
};

/// Gusset's order of this pattern, which keeps it.
std::vector<int> places_in(const gusset::Pattern& pattern) {
  using namespace gusset::detail;
  const auto symbolic = analyse(*Structure::of(pattern, 1), gusset::Storage::sparse, gusset::Ordering::automatic, 1);
  std::vector<int> places = symbolic->tree->order.place;
  for (int& place : places) ++place;
  return places;
}

/// The case's name, with its count of ranks; empty, with a row that says so, if mpirun did not start this.
std::optional<std::string> name_on_ranks(const Record& record) {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr)
    return fmt::format("block, P = {}", gusset::rank_of(definite_on_ranks()).count);
  record({.name = "cluster", .note = "skipped: needs mpirun"});
  return std::nullopt;
}

/// The peak is the whole process's, from its start. The host holds no entry while the matrix is factored.
void time_and_peak(const Record& record) {
  const auto name = name_on_ranks(record);
  if (!name) return;
  std::optional<gusset::SparseMat<double>> K;
  {
    const Sparse A = stiffness(block, Numbering::layers);
    OwnRows(A, 0, false).add_to(K.emplace(gusset::Pattern(A.view()), definite_on_ranks()));
  }
  malloc_trim(0);
  const std::vector<double> b = random_vector(K->size(), 1);
  std::vector<double> x(K->size());
  const double ms = slowest_ms([&] { solve(*K, x, b); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  require_accuracy("Gusset", stiffness(block, Numbering::layers).backward_error(x, b), K->size(), own_allowance);
  const gusset::Report report = K->report();
  record({.name = *name + ", order and solve", .gusset = ms, .note = describe(report)});
  record({.name = *name + ", largest peak",
          .gusset = most_on_any_rank(1024e-6 * double(usage.ru_maxrss)),
          .note = fmt::format("predicted {} MB, with {} of factors", report.peak_bytes / 1'000'000,
                              report.factor_bytes / 1'000'000),
          .unit = "MB"});
}

/// Both start from each rank's own rows, and end with the answer on every rank. They take turns, since the speed of a
/// shared machine drifts by more than they differ.
void against_mumps(const Record& record, bool same_order) {
  const auto name = name_on_ranks(record);
  if (!name) return;
  const gusset::detail::cpu::BlasThreads one_each(1);
  const Sparse A = stiffness(block, Numbering::layers);
  const OwnRows whole_rows(A, 0, false);
  OwnRows lower(A, 1, true);
  const gusset::Pattern ordered(A.view());
  std::vector<int> places = places_in(ordered);
  const std::vector<double> b = random_vector(A.n(), 1);
  std::vector<double> x(A.n());
  std::array<std::vector<double>, 2> own, peer;  // the first answer, and one for new values
  std::array<std::string, 2> paths;
  const int steps = same_order ? 2 : 1;
  // Whichever came first would pay for the first touch of the memory, which on a virtual machine takes seconds.
  BareMumps(lower, A.n(), &places).solve(true, x, b);
  for (int round = 0; round < 5; ++round) {
    std::optional<gusset::SparseMat<double>> K;
    for (int step = 0; step < steps; ++step) {
      own[step].emplace_back(slowest_ms([&] {
        if (K) K->zeros();
        if (!K) K.emplace(same_order ? ordered : gusset::Pattern(A.view()), definite_on_ranks());
        whole_rows.add_to(*K);
        solve(*K, x, b);
      }));
      require_accuracy("Gusset", A.backward_error(x, b), A.n(), own_allowance);
      paths[step] = describe(K->report());
    }
    K.reset();
    BareMumps bare(lower, A.n(), same_order ? &places : nullptr);
    for (int step = 0; step < steps; ++step) {
      peer[step].emplace_back(slowest_ms([&] { bare.solve(step == 0, x, b); }));
      require_accuracy("MUMPS", A.backward_error(x, b), A.n(), peer_allowance);
    }
  }
  if (!same_order)
    return record(
        {*name + ", with the ordering", median(own[0]), "MUMPS and Scotch", median(peer[0]), {}, {}, paths[0]});
  for (const int step : {0, 1})
    record({*name + (step == 0 ? ", first answer" : ", new values"),
            median(own[step]),
            "MUMPS, same order",
            median(peer[step]),
            {},
            1 / 1.15,
            paths[step]});
}

}  // namespace
}  // namespace bench
#endif

std::vector<bench::Case> bench::mumps_cases() {
#ifdef GUSSET_BENCH_CLUSTER
  return {{"cluster-scaling", "a solid on the ranks of mpirun: its time and its memory", false, time_and_peak},
          {"cluster-sparse", "the same, beside MUMPS in the same order", false,
           [](const Record& record) { against_mumps(record, true); }},
          {"cluster-orders", "the same, where each finds its own order", false,
           [](const Record& record) { against_mumps(record, false); }}};
#else
  return {};
#endif
}
