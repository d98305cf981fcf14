#pragma once

#include <optional>
#include <string>

#include "matrix/solve/accuracy.hpp"
#include "matrix/solve/null_space.hpp"
#include "matrix/solve/planner.hpp"
#include "matrix/solve/singular.hpp"

namespace gusset::detail {

/// What a matrix remembers of its earlier entries, since the next ones will be much the same.
struct History {
  std::optional<std::string> why_not_mixed;
  std::optional<bool> mixed_units;                ///< whether `undo_units` lowered the condition
  Demand demand{.passes = typical_mixed_passes};  ///< on the latest factors; the passes are the latest in mixed
  bool needs_lu = false;                          ///< the factors of the symmetric part did not serve
  std::shared_ptr<const Symbolic> pivots = {};    ///< the latest tree that the values chose
  Factorization pivots_method = Factorization::none;
};

/// Under singular = "balanced", what is known of a matrix that was found singular.
struct Deficiency {
  double shift = 0;
  std::optional<double> condition;  ///< the estimate that showed it
  bool raised = false;              ///< a larger shift has been tried
  Index nullity = 0;
  bool estimated = false;
};

/// The scaling that is not in use, for a matrix that has been given two.
struct OtherScaling {
  std::shared_ptr<const Prepared> prepared;
  double condition;  ///< infinite if it ended in a refusal
  bool is_first;     ///< it is `scale_matrix`'s
};

/// Everything that belongs to one set of entries. A clone starts with a copy.
struct FactorState {
  std::string backend;
  std::shared_ptr<const Prepared> prepared = {};
  Precision precision = Precision::double_;  ///< what the settings' choice comes to for this matrix
  std::vector<Attempt> attempts = {};        ///< what is left to try; the first is in use
  std::shared_ptr<const Symbolic> matched = {};
  std::shared_ptr<const Symbolic> last_tree = {};  ///< where a search for pivots starts
  std::shared_ptr<const Factors> factors = {};
  double condition = 0;  ///< zero until the probe has cleared the factors
  std::optional<std::string> fallback = {};
  std::optional<OtherScaling> other_scaling = {};
  bool scaling_settled = false;
  bool tries_symmetric_part = false;
  bool has_growth = false;  ///< too much for the size of the determinant, and another attempt may have less
  std::optional<Deficiency> deficiency = {};

  Index solves = 0;  ///< and the columns of them all
  Index columns = 0;
  Work work = {};
  Bytes peak_bytes = 0;
  Bytes room = 0;             ///< of the factors; see FactorOptions
  bool entries_stay = false;  ///< on the host, as the first plan had it
  Report::Seconds seconds = {};
  bool reported = false;  ///< the report describes these factors
};

/// For the length of one call: gets factors for a FactorState, and better ones when those do not deliver.
/// factoring.cpp has the usual course, routes.cpp the layouts, and recovery.cpp what follows a failure.
class Factoring {
 public:
  Factoring(Engine& engine, Workspace& workspace, const Problem& problem, Index columns, FactorState& state,
            History& history);

  /// For a new state: chooses the precision, makes sure of the memory, and loads, checks and scales the entries.
  void load(std::shared_ptr<const Symbolic> symbolic, const Demand& demand);

  /// For a state that an earlier call, or another matrix, left.
  void resume();

  /// Tries the attempts in turn until a factorization goes through, or throws.
  void factor();

  /// Solves the workspace's right-hand sides, and clears new factors for use; for those the block needs one more
  /// column. Empty if the factors were discarded for better ones. Throws if there are none. `first` is for messages.
  std::optional<Outcome> solve(Index first, Index count, bool transposed);

  /// After a solve under singular = "balanced". A basis of up to `cheap_basis` vectors is always given.
  NullSpace null_space(bool with_basis);
  static constexpr Index cheap_basis = 24;

  /// Whether the factors are those of the symmetric part of an unsymmetric matrix.
  bool approximates() const { return attempt().method != Factorization::lu && !prepared().properties.symmetric; }

  Index batch() const { return planner_.batch(options()); }
  Scales scales(bool of_rows) const;
  const Accuracy& accuracy() const { return accuracy_; }

 private:
  const Prepared& prepared() const { return *state_.prepared; }
  const Attempt& attempt() const { return state_.attempts.front(); }
  FactorOptions options() const { return options_of(attempt()); }
  FactorOptions options_of(const Attempt& step) const;
  FactorOptions options_before_loading(const Attempt& step, std::shared_ptr<const Symbolic> symbolic) const;
  Goal goal() const;
  bool may_be_unstable() const;
  void refuse_if_unstable(double error) const;
  bool gives_way_to_growth(double first_error);
  System system(const Factors& factors, bool transposed) const;

  Precision chosen_precision(const FactorOptions& single, const FactorOptions& in_double, const Demand& demand,
                             bool loaded) const;
  Factorization method_within_memory(const std::shared_ptr<const Symbolic>& symbolic) const;
  void use(std::shared_ptr<const Prepared> next);
  bool symmetric_part_pays(const Demand& demand) const;
  bool may_turn_indefinite() const;
  void start_attempts();
  void discard_factors();

  // ---- routes.cpp ----

  bool pivots_on_trees() const;
  ScaledMatrix on_host() const { return prepared().on_host(problem_.entries); }
  bool keeps_band(const Symbolic& symbolic, Factorization method) const;
  std::vector<Route> routes_for(Factorization method) const;
  std::shared_ptr<const Symbolic> own_tree(std::shared_ptr<const Symbolic> analysed) const;
  std::shared_ptr<const Symbolic> first_tree(Factorization method);
  std::shared_ptr<const Symbolic> matched_tree();
  std::shared_ptr<const Symbolic> order_for_shares(Factorization method) const;
  std::shared_ptr<const Symbolic> delayed_tree(const FactorOptions& start) const;
  void lay_out();
  void remember_pivots();

  // ---- recovery.cpp ----

  void note_fallback(const std::string& reason);
  bool fall_back(bool broke_down, const std::string& trouble);
  std::string breakdown_at(Index equation) const;
  bool skip_to_ldlt();
  void recover(const Outcome& outcome, const Goal& goal);

  std::shared_ptr<const Prepared> without_units();
  bool rescale(double condition);

  bool shift_if_allowed(std::optional<double> condition);
  double least_shift() const;
  void start_shifted(double shift);
  bool shifted_factors_serve(SingularSystem& singular);
  std::optional<Outcome> solve_singular(Index first, Index count, bool transposed);
  void count_null_vectors(SingularSystem& singular);

  [[noreturn]] void explain_breakdown(FactorOptions options, Index equation);
  [[noreturn]] void refuse_singular(Index equation, std::optional<double> condition) const;
  bool is_multiplier(Index equation) const;
  std::optional<Index> freest_equation(const Factors& factors);
  std::optional<Index> largest_part(std::span<const double> vector, bool transposed) const;

  Engine& engine_;
  Workspace& workspace_;
  const Problem& problem_;
  const Settings& settings_;
  Index columns_;
  FactorState& state_;
  History& history_;
  const History earlier_history_;
  Accuracy accuracy_;
  Planner planner_;
  ScaledMatrix matrix_;
  std::optional<Factored> early_;  ///< the first attempt's, if it was factored during the upload
};

}  // namespace gusset::detail
