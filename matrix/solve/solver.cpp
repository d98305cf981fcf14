#include "matrix/solve/solver.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/sparse/pivot_orders.hpp"
#include "matrix/solve/host_columns.hpp"

namespace gusset::detail {
namespace {

/// Runs the call as a phase, which starts with this share done, and adds its time to a total.
template <class Call>
auto in_phase(Phase phase, double share, double& total, const Call& call) {
  struct Stopwatch {
    double& sum;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    ~Stopwatch() { sum += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); }
  } const watch{total};
  if (Monitor* const monitor = Monitor::current()) monitor->begin(phase, share);
  return call();
}

/// Scales that conjugate too: A' x = b is A^H conj(x) = conj(b).
class ConjugatingScales {
 public:
  ConjugatingScales(VectorOps& vectors, const Scales& plain)
      : values_(plain.on_host.begin(), plain.on_host.end()),
        resident_(vectors.allocate(std::ssize(values_))),
        scales_{values_, resident_.get(), plain.moderate} {
    for (std::size_t at = 1; at < values_.size(); at += 2) values_[at] = -values_[at];
    vectors.assign({resident_.get(), std::ssize(values_), 1}, values_);
  }

  const Scales& scales() const { return scales_; }

 private:
  std::vector<double> values_;
  std::shared_ptr<double> resident_;
  Scales scales_;
};

}  // namespace

/// One solve, from choosing a back end if there are no factors yet to writing the report.
class Solver::Call {
 public:
  Call(Solver& solver, const Problem& problem, Columns& columns, bool transposed, Inquiry inquiry = {})
      : solver_(solver),
        kept_(solver.kept_),
        problem_(problem),
        settings_(problem.settings),
        length_(problem.entries.length()),
        columns_(columns),
        transposed_(transposed),
        inquiry_(std::move(inquiry)) {}

  void run() {
    Monitor monitor(problem_.progress);
    const Monitor::Scope scope(problem_.progress ? &monitor : nullptr);
    if (kept_.state && columns_.on_device() && kept_.state->backend != gpu_backend) kept_.state.reset();
    if (columns_.on_device()) return solve_on(gpu_backend);
    if (settings_.backend != "auto") return solve_on(settings_.backend);

    const bool wanted = kept_.state ? kept_.state->backend == gpu_backend : prefers_the_gpu();
    try {
      if (wanted) return solve_on(gpu_backend, true);
    } catch (const ResourceError& error) {
      kept_.state.reset();
      fallback_ = fmt::format("solved on the CPU, because the GPU could not take it: {}", error.what());
    }
    solve_on(host_backend);
  }

 private:
  std::shared_ptr<const Symbolic> analyse(const std::string& backend, bool takes_trees) {
    const Entries& entries = problem_.entries;
    if (!entries.structure)
      return std::make_shared<Symbolic>(Symbolic{entries.n, double(entries.n) * double(entries.n)});
    return in_phase(Phase::order, 0, seconds_.order, [&] {
      const bool pivots = may_pivot_on_a_tree(problem_, takes_trees);
      const Storage storage = storage_for(problem_, takes_trees, backend == gpu_backend);
      // The pattern's own order is not worked out while the rows are known to need another.
      if (const auto& kept = kept_.history.pivots; pivots && kept && kept->row_order) return kept;
      const bool open = settings_.symmetry == Symmetry::automatic || settings_.symmetry == Symmetry::general;
      if (pivots && open && kept_.factorizations == 0 && !std::exchange(rows_checked_, true) &&
          cpu::has_row_out_of_place(entries, settings_.threads))
        matched_ = cpu::match_rows({entries, {}, {}, {}}, 0, settings_.ordering, settings_.threads);
      if (pivots && matched_) return matched_;
      return detail::analyse(*entries.pattern(), storage, settings_.ordering, settings_.threads);
    });
  }

  /// New factors are expected to be used as the last ones were, unless this call alone asks for more.
  Demand expected_demand() const {
    const Demand& before = kept_.history.demand;
    const bool more = double(columns_.count()) >= before.solves * double(before.columns);
    return more ? Demand{1, columns_.count(), before.passes} : before;
  }

  /// A machine without a GPU is no reason for a note in the report; a GPU that fails is.
  bool prefers_the_gpu() {
    const Demand demand{expected_demand().solves, expected_demand().columns};
    const auto symbolic = analyse(host_backend, true);
    try {
      return worth_the_gpu(problem_, *symbolic, demand) && in_phase(Phase::prepare, 0, seconds_.prepare, gpu_present) &&
             card_beats_the_cpu(*find_backend(gpu_backend).engine(settings_), problem_, symbolic, demand);
    } catch (const ResourceError&) {
      return true;  // the solve meets it again, and reports it
    }
  }

  void solve_on(const std::string& backend, bool cpu_stands_by = false) {
    std::optional<Entered> entered;
    Engine& engine = solver_.engine_for(backend, settings_);
    const bool fresh = !kept_.state;
    if (fresh) symbolic_ = analyse(backend, engine.takes_trees());
    fresh ? in_phase(Phase::prepare, 0, seconds_.prepare, [&] { entered.emplace(engine); })
          : void(entered.emplace(engine));
    if (done_ == 0) refuse_not_finite(columns_.examine(engine.vectors()));

    if (fresh) kept_.state = FactorState{.backend = backend, .fallback = fallback_};
    FactorState& state = *kept_.state;
    try {
      History history = kept_.history;  // a solve that is refused teaches nothing
      const Index count = columns_.count();
      Problem problem = problem_;
      problem.cpu_stands_by = cpu_stands_by;
      if (auto [copy, values] = std::exchange(solver_.loaded_, {}); values == problem.entries.values)
        problem.resident = std::move(copy);
      Factoring factoring(engine, solver_.workspace_, problem, count, state, history);
      if (fresh) in_phase(Phase::prepare, 0, seconds_.prepare, [&] { factoring.load(symbolic_, expected_demand()); });
      if (!fresh) factoring.resume();
      while (done_ < count || state.condition == 0) {
        if (!state.factors) in_phase(Phase::factor, 0, seconds_.factor, [&] { factoring.factor(); });
        in_phase(Phase::solve, double(done_) / double(std::max<Index>(count, 1)), seconds_.solve,
                 [&] { solve_batch(engine.vectors(), factoring, std::min(factoring.batch(), count - done_)); });
      }
      if (inquiry_) inquiry_(engine, factoring, state);
      if (!inquiry_ || !state.reported) kept_.report = report(factoring.accuracy(), state);
      state.reported = true;
      remember_demand(state, history.demand);
      kept_.history = std::move(history);
    } catch (...) {
      if (state.condition == 0) kept_.state.reset();  // factors that no probe has cleared must never serve again
      throw;
    }
  }

  void remember_demand(FactorState& state, Demand& demand) const {
    if (columns_.count() == 0) return;
    demand.solves = double(++state.solves);
    demand.columns = (state.columns += columns_.count()) / state.solves;
    if (kept_.report.precision == Precision::mixed) demand.passes = 1 + std::max(iterations_, 2);
  }

  void refuse_not_finite(Position place) const {
    if (place == nowhere) return;
    const Index row = Index(place) % length_ / parts_of(problem_.entries.scalar);
    const Index column = Index(place) / length_;
    if (!problem_.names)
      throw InputError(fmt::format("the right-hand side has a NaN or Inf at {}", problem_.name(row, column)));
    throw InputError(fmt::format("right-hand side {} of {} has a NaN or Inf at {}", column + 1, columns_.count(),
                                 problem_.name(row)));
  }

  /// Solves the next `count` columns, or none of them if the factors must be replaced.
  void solve_batch(VectorOps& vectors, Factoring& factoring, Index count) {
    FactorState& state = *kept_.state;
    const bool new_factors = state.condition == 0;
    const Block B = solver_.workspace_.block(vectors, Workspace::right_side, length_, count + Index{new_factors});

    std::optional<ConjugatingScales> conjugating;
    const auto scales = [&](bool of_rows) {
      const Scales plain = factoring.scales(of_rows);
      return transposed_ && problem_.entries.is_complex() ? conjugating.emplace(vectors, plain).scales() : plain;
    };
    std::vector<int> exponents;
    if (count > 0) exponents = columns_.load(vectors, scales(!transposed_), done_, B.columns(0, count));

    const auto count_factors = [&] {
      if (!new_factors || state.condition == 0) return;
      state.seconds = seconds_;
      ++kept_.factorizations;
    };
    std::optional<Outcome> solved;
    try {
      solved = factoring.solve(done_, count, transposed_);
    } catch (const SolveError&) {  // the factors outlive an unbalanced load
      count_factors();
      throw;
    }
    if (!solved) return;
    count_factors();
    const Outcome& outcome = *solved;
    iterations_ = std::max(iterations_, outcome.iterations);
    if (count == 0) return;

    // What is returned must pass the check, not only what was computed: a change d in x adds at most |d| / |x|.
    const auto approve = [&](std::span<const double> losses) {
      for (Index j = 0; j < count; ++j) {
        const double error = outcome.errors[j] + (losses[j] == 0 ? 0 : losses[j] / outcome.solution_norms[j]);
        if (!(error <= factoring.accuracy().bound()))
          throw factoring.accuracy().not_representable(done_ + j, std::isinf(losses[j]));
        error_ = std::max(error_, error);
      }
    };
    const Block X = solver_.workspace_.block(vectors, Workspace::solution, length_, count);
    if (state.other_scaling && state.other_scaling->is_first)
      note_units(vectors.download(X), factoring.scales(transposed_));
    columns_.store(vectors, scales(transposed_), done_, X, exponents, approve);
    done_ += count;
  }

  // Scales that undo units may lie very far apart. If the answer's entries do not follow them, those were no units, and
  // an error that is small beside the largest scaled unknown need not be small beside the largest unknown.
  void note_units(std::span<const double> scaled, const Scales& scales) {
    const double largest_scale = std::ranges::max(scales.on_host);
    for (Index at = 0; at < std::ssize(scaled); at += length_) {
      double size = 0, unscaled = 0;
      for (Index i = 0; i < length_; ++i) {
        size = std::max(size, std::abs(scaled[at + i]));
        unscaled = std::max(unscaled, std::abs(scaled[at + i]) * (scales.on_host[i] / largest_scale));
      }
      if (unscaled > 0) magnified_ = std::max(magnified_, size / unscaled);
    }
  }

  Report report(const Accuracy& accuracy, const FactorState& state) const {
    Report report;
    report.n = state.work.n;
    report.backend = state.backend;
    report.storage = state.work.tree ? Storage::sparse : (state.work.sparse ? Storage::band : Storage::full);
    report.ordering = state.work.ordering;
    report.half_bandwidth = state.work.half_bandwidth;
    report.factorization = state.work.method;
    report.precision = is_single(state.work.scalar) ? state.precision : Precision::double_;
    report.iterations = iterations_;
    report.fallback = state.fallback;
    if (state.room > 0)
      report.fallback = fmt::format(
          "{}the factors take {:.3g} GB and have {:.3g} GB on the GPU, so they stream from host memory",
          state.fallback ? *state.fallback + "; " : "", double(state.factors->bytes()) / 1e9, state.room / 1e9);
    report.backward_error = error_;
    report.condition = state.condition;
    const double at_worst = state.other_scaling ? state.other_scaling->condition / state.condition : 1;
    accuracy.assess(report, std::clamp(at_worst, 1.0, magnified_));
    if (state.prepared->triangular)
      report.warnings.emplace_back(
          "the matrix is triangular, and was solved as given; if it is one triangle of a symmetric matrix, set "
          "symmetry to \"symmetric\" or \"positive_definite\", which mirrors it");
    if (state.deficiency) report.nullity = state.deficiency->nullity;
    if (state.deficiency && state.deficiency->estimated)
      report.warnings.push_back(fmt::format("the nullity, {}, is only an estimate", report.nullity));
    report.factor_bytes = state.factors->bytes();
    report.flops = state.work.flops;
    report.peak_bytes = Index(state.peak_bytes);
    report.factorizations = kept_.factorizations;
    report.seconds = state.seconds;
    report.seconds.solve = seconds_.solve;
    return report;
  }

  Solver& solver_;
  Kept& kept_;
  const Problem& problem_;
  const Settings& settings_;
  Index length_;
  Columns& columns_;
  bool transposed_;
  Inquiry inquiry_;

  std::shared_ptr<const Symbolic> symbolic_;
  std::shared_ptr<const Symbolic> matched_;
  bool rows_checked_ = false;
  std::optional<std::string> fallback_;
  Report::Seconds seconds_;
  Index done_ = 0;  ///< columns written to X
  int iterations_ = 0;
  double error_ = 0;
  double magnified_ = 1;
};

void Solver::release() {
  drop_factors();
  workspace_ = {};
  engine_.reset();
}

void Solver::reset() {
  release();
  kept_.history = {};
}

Engine& Solver::engine_for(const std::string& backend, const Settings& settings) {
  if (!engine_ || engine_backend_ != backend) {
    workspace_ = {};
    loaded_ = {};
    engine_.reset();
    engine_ = find_backend(backend).engine(settings);
    engine_backend_ = backend;
  }
  return *engine_;
}

bool Solver::write_and_load(const Entries& entries, const Engine::Writer& write) try {
  if (!engine_ || engine_backend_ != gpu_backend) return false;
  const Entered entered(*engine_);
  loaded_ = {engine_->write_and_load(entries, write), entries.values};
  return loaded_.copy != nullptr;
} catch (const ResourceError&) {  // the solve will meet it again, where it can be reported or the CPU can take over
  return false;
}

void Solver::solve(const Problem& problem, Columns& columns, bool transposed) {
  const DefaultFloatingPoint mode;
  try {
    if (problem.entries.n > 0) return Call(*this, problem, columns, transposed).run();
  } catch (const SolveError& error) {
    if (!error.equation() || problem.settings.singular != Singular::refuse) throw;
    throw SolveError(error.what() + describe_null_space(problem), error.equation(), error.condition());
  }

  const Settings& settings = problem.settings;
  Report report;
  report.backend = settings.backend == "auto" ? host_backend : settings.backend;
  engine_for(report.backend, settings);  // a back end that is not there is refused at any size
  report.storage = problem.storage == Storage::automatic ? Storage::sparse : problem.storage;
  const Precision own = is_single(problem.entries.scalar) ? Precision::single : Precision::double_;
  report.precision = settings.precision == Precision::automatic ? own : settings.precision;
  report.condition = 1;
  Accuracy(settings, problem.entries).assess(report);
  kept_.report = std::move(report);
}

void Solver::factorize(const Problem& problem) {
  const MatrixView<double> none{nullptr, problem.entries.length(), 0};
  if (!kept_.state || !kept_.state->reported) solve(problem, *host_columns<double>(none, none, 1), false);
}

void Solver::inquire(const Problem& problem, const Inquiry& inquiry) {
  const MatrixView<double> none{nullptr, problem.entries.length(), 0};
  Call(*this, problem, *host_columns<double>(none, none, 1), false, inquiry).run();
}

}  // namespace gusset::detail
