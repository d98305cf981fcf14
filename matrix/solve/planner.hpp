// The choices behind `auto`, and the memory that a plan will take. They ask the back end's estimates and the cost
// model.
#pragma once

#include "matrix/solve/prepare.hpp"

namespace gusset::detail {

/// What a mixed solve takes until one has been seen: the first pass and three refinement steps.
constexpr double typical_mixed_passes = 4;

/// The method that will serve if the entries are as good as the settings allow. It prices a job before they are read.
Factorization likely_method(const Settings& settings);

/// What to ask the analysis of a sparse matrix for. Throws InputError if a tree is wanted where there can be none.
Storage storage_for(const Problem& problem, bool takes_trees, bool on_gpu);

/// Whether the GPU should finish first, counting the start of CUDA if that is still to come. It loads nothing.
bool worth_the_gpu(const Problem& problem, const Symbolic& symbolic, const Demand& demand);

/// The same by the estimates of the card that is there, in whichever precision the settings allow it.
bool card_beats_the_cpu(Engine& gpu, const Problem& problem, std::shared_ptr<const Symbolic> symbolic,
                        const Demand& demand);

/// For one call on one engine.
class Planner {
 public:
  Planner(Engine& engine, const Problem& problem, Index columns, const bool& entries_stay)
      : engine_(engine), problem_(problem), columns_(columns), entries_stay_(entries_stay) {}

  /// Many columns go in batches, which bounds the vectors and lets each batch stop as soon as it is done.
  Index batch(const FactorOptions& options) const;

  /// The entries, the factors and the vectors together, where they are factored.
  Bytes peak_bytes(const FactorOptions& options, bool loaded) const;

  /// Refuses a plan that passes memory_limit or the free memory, before any of it is taken.
  void require_room(const FactorOptions& options, bool loaded) const;
  bool has_room(const FactorOptions& options, bool loaded) const;

  /// The plan with as much room as there is, for factors that stream from the host. If they cannot, it is unchanged.
  FactorOptions streamed(FactorOptions options, bool loaded) const;

  /// The plan if it fits, or else the streamed one, unless a CPU that stands by would be faster. Otherwise it throws.
  FactorOptions fitted(const FactorOptions& options, bool loaded, const Demand& demand) const;

  /// Whether new factors that need refining clearly beat ones that do not, for a demand whose passes are theirs.
  bool refinement_pays(const FactorOptions& rough, const FactorOptions& exact, const Demand& demand) const;

  /// The same for float factors and double ones.
  bool mixed_pays(const FactorOptions& single, const FactorOptions& in_double, const Demand& demand) const;

  /// Whether the arithmetic of these float factors would be over eight times slower in double.
  bool has_slow_doubles(FactorOptions single) const;

  /// Whether float factors that have served so many solves should give way to double ones, before one more like
  /// `next`.
  bool double_pays(const FactorOptions& single, const FactorOptions& in_double, Index served, Demand next) const;

 private:
  Index widest_batch() const;
  Bytes vector_bytes(const FactorOptions& options, const Estimate& estimate, Index wanted) const;
  Bytes entry_bytes(const Estimate& estimate, bool loaded) const;

  Engine& engine_;
  const Problem& problem_;
  Index columns_;
  const bool& entries_stay_;  ///< on the host, although they count as loaded, so that only streamed plans will do
};

}  // namespace gusset::detail
