// Factors that lie on several ranks. Every call is made by all of them, on vectors that they all hold.
#pragma once

#include "matrix/cluster/communicator.hpp"
#include "matrix/cpu/lapack.hpp"
#include "matrix/symbolic/layouts.hpp"

namespace gusset::detail::cluster {

/// Of a cluster's engine: this rank's threads.
int threads_of(Engine& engine);

/// Of the rank that has most.
Bytes full_bytes(const Communicator& ranks, Index n, const FactorOptions& options);

Factored factor_full(Communicator& ranks, const ScaledMatrix& matrix, const FactorOptions& options, int threads);

class Instance;

/// Factors one matrix's sparse entries, by MUMPS. It keeps the latest instance, whose analysis serves the next values.
class SparseFactorizer {
 public:
  SparseFactorizer(Communicator& ranks, const Settings& settings) : ranks_(ranks), limit_(settings.memory_limit) {}

  Estimate estimate(const Entries& entries, const FactorOptions& options, int threads) const;
  Factored factor(const ScaledMatrix& matrix, const FactorOptions& options);

  /// Held by factors that no matrix uses any more, which the next ones will replace.
  Bytes idle_bytes() const;

 private:
  template <class F>
  Factored factor_as(const ScaledMatrix& matrix, const FactorOptions& options);

  Communicator& ranks_;
  std::optional<Index> limit_;
  std::shared_ptr<Instance> latest_;
};

}  // namespace gusset::detail::cluster
