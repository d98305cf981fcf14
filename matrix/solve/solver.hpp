#pragma once

#include "matrix/solve/factoring.hpp"

namespace gusset::detail {

/// Of the host's matrix, unscaled.
struct Stability {
  Determinant determinant;
  Factorization method = Factorization::cholesky;
  bool hermitian = true;  ///< and not declared general
  Index nullity = 0;      ///< if not zero, the determinant is that of the shifted matrix
  bool has_growth = false;
};

/// Keeps one matrix's factors from call to call, and runs its solves. The same on every back end.
class Solver {
 public:
  Solver() = default;

  /// Shares the factors, but neither the stream nor the workspace.
  Solver(const Solver& other) : kept_(other.kept_) {}
  Solver& operator=(const Solver&) = delete;

  /// The entries have changed.
  void drop_factors() {
    kept_.state.reset();
    kept_.stability.reset();
    kept_.null_space.reset();
    loaded_ = {};
  }

  /// Writes all the sparse entries, and sends them to where the last ones were factored meanwhile. If false, they are
  /// still to be written. The next change must begin with `drop_factors`.
  bool write_and_load(const Entries& entries, const Engine::Writer& write);

  /// Gives back the factors, and all that was kept to make the next ones sooner.
  void release();

  /// The settings have changed, so what was learned under the old ones goes too.
  void reset();

  /// `transposed` does not conjugate.
  void solve(const Problem& problem, Columns& columns, bool transposed);
  void factorize(const Problem& problem);
  Stability stability(const Problem& problem, Aim aim);
  const NullSpace& null_space(const Problem& problem, bool with_basis);

  const Report& report() const { return kept_.report; }

 private:
  /// What a clone inherits.
  struct Kept {
    std::optional<FactorState> state;
    std::optional<Stability> stability;
    std::shared_ptr<const NullSpace> null_space;
    History history;
    Index factorizations = 0;
    Report report;
  };

  class Call;

  /// Reads what it wants from factors that have been cleared for use.
  using Inquiry = std::function<void(Engine&, Factoring&, const FactorState&)>;

  void inquire(const Problem& problem, const Inquiry& inquiry);
  void inquire_apart(const Problem& problem, const Inquiry& inquiry);
  std::string describe_null_space(const Problem& problem);

  Engine& engine_for(const std::string& backend, const Settings& settings);

  Kept kept_;
  std::string engine_backend_;
  std::unique_ptr<Engine> engine_;
  Workspace workspace_;

  struct Loaded {
    std::shared_ptr<const DeviceCopy> copy;
    const void* values = nullptr;  ///< a solve of a lone triangle reads others
  };
  Loaded loaded_;
};

}  // namespace gusset::detail
