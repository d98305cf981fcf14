#include "matrix/solve/planner.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/solve/refinement.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {

Storage storage_for(const Problem& problem, bool takes_trees, bool on_gpu) {
  const Settings& settings = problem.settings;
  const bool possible = takes_trees && settings.kernels == Kernels::tuned;
  if (!possible && (problem.storage == Storage::sparse || is_for_trees(settings.ordering)))
    throw InputError(takes_trees ? "kernels is \"vendor\", but the vendors' routines need a band, not a tree of fronts"
                                 : "this back end or device needs a band, and cannot factor a tree of fronts");
  if (problem.entries.is_complex()) {
    if (may_pivot_on_a_tree(problem, takes_trees)) return Storage::sparse;
    throw InputError(
        "a sparse complex matrix needs a tree of fronts, and so tuned kernels and a back end that has one; full "
        "storage takes the others");
  }
  if (!possible) return Storage::band;
  // However narrow a band is, a GPU waits for each of its steps. Only one that is nearly full is too slow to dissect.
  // The ranks of a cluster would wait too.
  const Structure& structure = *problem.entries.structure;
  const bool long_chain =
      on_gpu && structure.n >= 20'000 && !structure.solid_band && structure.mean_row_length() <= 128;
  const bool open = problem.storage == Storage::automatic && settings.ordering == Ordering::automatic;
  return open && (long_chain || problem.entries.share) ? Storage::sparse : problem.storage;
}

Factorization likely_method(const Settings& settings) {
  if (settings.symmetry == Symmetry::general) return Factorization::lu;
  const bool definite = settings.symmetry == Symmetry::automatic || settings.symmetry == Symmetry::positive_definite;
  return definite ? Factorization::cholesky : Factorization::ldlt;
}

namespace {

bool beats_the_cpu(const Problem& problem, const Work& in_double, const Demand& demand, const Rates& gpu,
                   double seconds) {
  const double transfers = demand.solves * 16 * double(demand.columns * problem.entries.length()) / (gpu.intake / 4);
  return seconds + transfers < total_seconds(in_double, cpu_rates(in_double, problem.settings.threads), demand);
}

/// Down to four bits, so that a little more or less free memory leaves a plan, and its rounding, as they were.
Bytes rounded_down(Bytes room) {
  const Bytes step = std::exp2(std::floor(std::log2(std::max(room, 1.0))) - 3);
  return std::floor(room / step) * step;
}

}  // namespace

bool worth_the_gpu(const Problem& problem, const Symbolic& symbolic, const Demand& demand) {
  const Factorization method = likely_method(problem.settings);
  const Work work = symbolic.work(method, in_precision(problem.entries.scalar, false), method != Factorization::lu);
  const Rates gpu = gpu_rates(work, gpu_started());
  return beats_the_cpu(problem, work, demand, gpu, total_seconds(work, gpu, demand));
}

bool card_beats_the_cpu(Engine& gpu, const Problem& problem, std::shared_ptr<const Symbolic> symbolic,
                        const Demand& demand) {
  const Settings& settings = problem.settings;
  FactorOptions options{std::move(symbolic), likely_method(settings), in_precision(problem.entries.scalar, false),
                        settings.kernels};
  const Estimate high = gpu.estimate(problem.entries, options);
  options.scalar = in_precision(options.scalar, true);
  const Estimate low = gpu.estimate(problem.entries, options);
  double seconds = total_seconds(high.work, high.rates, demand);
  if (settings.precision != Precision::double_)
    seconds =
        std::min(seconds, total_seconds(low.work, low.rates, {demand.solves, demand.columns, typical_mixed_passes}));
  return beats_the_cpu(problem, high.work, demand, high.rates,
                       seconds + gpu_rates(high.work, gpu_started()).start - gpu_rates(high.work, true).start);
}

// ---- Memory ----

Index Planner::widest_batch() const {
  constexpr Index vector_width = 16;  // the kernels take so many columns for the price of fewer
  const Bytes column_bytes = 8 * Bytes(problem_.entries.length());
  // Each batch reads a full matrix several times, which only some hundreds of columns repay.
  const Bytes for_full =
      problem_.entries.structure ? 0 : std::min(135e6, column_bytes * Bytes(problem_.entries.n) / 16);
  const Bytes block_bytes = std::min(std::max({64e6, vector_width * column_bytes, for_full}),
                                     Bytes(problem_.settings.memory_limit.value_or(Index{1} << 62)) / 200);
  const Index width = std::clamp<Index>(Index(block_bytes / column_bytes), 1, 32768);
  // A few columns more are not worth a batch of their own.
  if (for_full > 0 && !problem_.settings.memory_limit && columns_ > width / vector_width * vector_width &&
      columns_ <= width + width / 4)
    return columns_;
  return width < vector_width ? width : width / vector_width * vector_width;
}

// A pass over the factors cannot be stopped, so a call that is watched keeps each short. Ranks must agree on a batch.
Index Planner::batch(const FactorOptions& options) const {
  if (columns_ <= 64 || Monitor::current() == nullptr || ranks_of(problem_.settings) != nullptr) return widest_batch();
  const Estimate estimate = engine_.estimate(problem_.entries, options);
  const double per_column = solve_seconds(estimate.work, estimate.rates, {.columns = 1000}) / 1000;
  return std::min(widest_batch(), std::max<Index>(64, Index(0.3 / per_column)));
}

// Refinement's blocks, with a column for the probe; those on their way to and from the factors; and the scales.
Bytes Planner::vector_bytes(const FactorOptions& options, const Estimate& estimate, Index wanted) const {
  const Index width = std::min(wanted, widest_batch());
  const int blocks = Workspace::blocks_needed(options.rough, options.method == Factorization::cholesky) + 1 +
                     int{estimate.solves_on_copy};
  const bool panels = estimate.multiplies_in_panels && width >= columns_for_blas && !problem_.entries.structure;
  const Index columns = blocks * (width + 1) + 5 + (panels ? width + 2 * std::min<Index>(problem_.entries.n, 384) : 0);
  return 8 * Bytes(problem_.entries.length()) * Bytes(columns);
}

Bytes Planner::entry_bytes(const Estimate& estimate, bool loaded) const {
  return (loaded ? entries_stay_ : estimate.leaves_entries) ? 0 : problem_.entries.bytes();
}

Bytes Planner::peak_bytes(const FactorOptions& options, bool loaded) const {
  const Estimate estimate = engine_.estimate(problem_.entries, options);
  return entry_bytes(estimate, loaded) + estimate.factors + vector_bytes(options, estimate, columns_);
}

void Planner::require_room(const FactorOptions& options, bool loaded) const {
  const Estimate estimate = engine_.estimate(problem_.entries, options);
  const Bytes added = estimate.factors + vector_bytes(options, estimate, columns_);
  if (entries_stay_ && options.room == 0) throw MemoryShortage("the entries are not where the factors would be");
  require_within_limit("the entries and their factors", entry_bytes(estimate, loaded) + added, problem_.settings);
  engine_.require(loaded ? "the factors" : "the entries and their factors",
                  added + (loaded || problem_.resident ? 0 : estimate.copy));
  require_host_memory("the factors that the GPU has no room for", estimate.on_host);
}

// Later calls may bring more columns. The libraries take a little of the card too, when they are first called.
FactorOptions Planner::streamed(FactorOptions options, bool loaded) const {
  options.room = 0;
  const Estimate whole = engine_.estimate(problem_.entries, options);
  if (whole.least_room == 0) return options;
  FactorOptions least = options;
  least.room = whole.least_room;
  if (!entries_stay_ && peak_bytes(least, loaded) >= peak_bytes(options, loaded)) return options;
  const Estimate estimate = engine_.estimate(problem_.entries, least);
  const Bytes limit = Bytes(problem_.settings.memory_limit.value_or(Index{1} << 62)) - entry_bytes(estimate, loaded);
  const Bytes free = 0.95 * engine_.available() - (loaded || problem_.resident ? 0 : estimate.copy);
  const Bytes vectors = vector_bytes(options, estimate, widest_batch());
  options.room = std::max(whole.least_room, std::min(limit - vectors, rounded_down(free - vectors)));
  return options;
}

FactorOptions Planner::fitted(const FactorOptions& options, bool loaded, const Demand& demand) const {
  if (has_room(options, loaded)) return options;
  FactorOptions plan = streamed(options, loaded);
  if (problem_.cpu_stands_by && !loaded &&
      peak_bytes(options, false) <= Bytes(problem_.settings.memory_limit.value_or(Index{1} << 62))) {
    const Estimate estimate = engine_.estimate(problem_.entries, plan);
    const Demand passes{demand.solves, demand.columns, plan.rough ? demand.passes : 1};
    if (total_seconds(estimate.work, cpu_rates(estimate.work, problem_.settings.threads), passes) <
        total_seconds(estimate.work, estimate.rates, passes))
      plan = options;
  }
  require_room(plan, loaded);
  return plan;
}

bool Planner::has_room(const FactorOptions& options, bool loaded) const {
  try {
    require_room(options, loaded);
    return true;
  } catch (const MemoryShortage&) {
    return false;
  }
}

// ---- Precision ----

// A small gain is not worth the risk that the matrix is solved again and again, or that floats do not suffice.
bool Planner::refinement_pays(const FactorOptions& rough, const FactorOptions& exact, const Demand& demand) const {
  const Estimate low = engine_.estimate(problem_.entries, rough), high = engine_.estimate(problem_.entries, exact);
  return 1.04 * total_seconds(low.work, low.rates, demand) <
         total_seconds(high.work, high.rates, {demand.solves, demand.columns});
}

bool Planner::mixed_pays(const FactorOptions& single, const FactorOptions& in_double, const Demand& demand) const {
  const double passes = single.symbolic->tree ? std::max(demand.passes, 6.0) : demand.passes;  // large or thin models
  return refinement_pays(single, in_double, {demand.solves, demand.columns, passes});
}

bool Planner::has_slow_doubles(FactorOptions single) const {
  const double in_floats = engine_.estimate(problem_.entries, single).rates.factor_flops;
  single.scalar = in_precision(single.scalar, false);
  single.rough = false;
  return in_floats > 8 * engine_.estimate(problem_.entries, single).rates.factor_flops;
}

// A matrix that is solved a third time is being stepped in time or iterated on. That is taken to last for a hundred
// solves, or for as many again as there have been.
bool Planner::double_pays(const FactorOptions& single, const FactorOptions& in_double, Index served,
                          Demand next) const {
  const Estimate low = engine_.estimate(problem_.entries, single), high = engine_.estimate(problem_.entries, in_double);
  next.solves = served < 2 ? 1 : double(std::max(100 - served, served));
  return total_seconds(high.work, high.rates, {next.solves, next.columns}) < solve_seconds(low.work, low.rates, next);
}

}  // namespace gusset::detail
