#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include <fmt/format.h>

#include <gusset/pending_solve.hpp>

#include "matrix/base/fingerprint.hpp"
#include "matrix/solve/solver.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {

/// All that a MetaMat holds. It keeps the entries and the factors in step: the entries can be written only through
/// `change`, which drops the factors, and the solver is started only through `problem` and `solve_later`.
template <class T>
struct MatrixState {
  MatrixState(std::unique_ptr<Store<T>> entries, Storage of_class, std::string backend)
      : store(std::move(entries)),
        n(store->entries().n),
        shape(of_class),
        only_backend(std::move(backend)),
        share(store->entries().share) {}

  MatrixState(const MatrixState& other)
      : store(other.store->clone(other.settings.threads)),
        n(other.n),
        shape(other.shape),
        only_backend(other.only_backend),
        settings(other.settings),
        names(other.names),
        progress(other.progress),
        solver(other.solver),
        share(other.share),
        calls(other.calls.load()) {}

  MatrixState& operator=(const MatrixState&) = delete;
  ~MatrixState() { settle(); }

  /// Waits for the pending solves. Their errors belong to whoever holds their PendingSolve.
  void settle() const {
    if (pending.valid()) pending.wait();
  }

  Problem problem() {
    settle();
    return problem_now();
  }

  bool declares_symmetry() const {
    return settings.symmetry != Symmetry::automatic && settings.symmetry != Symmetry::general;
  }

  /// The sides that have nonzeros, if a lone one stands for the whole; otherwise both.
  Triangles given_triangles() const { return declares_symmetry() ? store->triangles() : Triangles{true, true}; }

  /// The entries as solves and products see them: the store's, with a lone triangle mirrored.
  const Store<T>& whole() {
    const std::lock_guard lock(mutex);
    changing = false;
    if (share)
      share->ranks->require_same("the entries differ", calls,
                                 "; call zeros(), and give a rank's own elements to add_own_elements");
    if (!mirror) {
      const Triangles given = given_triangles();
      mirror = given.just_one() ? store->mirrored(given.lower, settings) : nullptr;
    }
    return *mirror ? **mirror : *store;
  }

  /// After a change to the entries, or to what is declared of them.
  void forget() {
    solver.drop_factors();
    mirror.reset();
  }

  /// A thread of its own, because a solve is a dialogue: each refinement step depends on the last one's verdict.
  PendingSolve solve_later(std::unique_ptr<Columns> columns) {
    if (ranks_of(settings) != nullptr)
      throw InputError("the cluster back end has no solve_async: its ranks must keep in step");
    changing = false;
    auto solve = [this, earlier = pending, columns = std::move(columns)]() mutable {
      // Taken out of the closure, which lives as long as the future does and would chain every solve to the last.
      const auto own_columns = std::move(columns);
      if (const auto before = std::move(earlier); before.valid()) before.wait();
      with_resource_errors([&] { solver.solve(problem_now(), *own_columns, false); });
      return solver.report();
    };
    try {
      pending = std::async(std::launch::async, std::move(solve));
    } catch (const std::system_error& error) {
      throw ResourceError(fmt::format("no thread could be started for the solve: {}", error.what()));
    }
    return PendingSolve(pending);
  }

  /// Safe from several threads.
  template <class Change>
  void change(const Change& apply) {
    try {
      with_resource_errors([&] {
        if (!changing.load(std::memory_order_acquire)) begin_changes();
        apply(*store);
      });
    } catch (const OutsidePattern& entry) {
      throw InputError(fmt::format("the entry at {} is outside the matrix's pattern",
                                   Problem{{}, settings, names, progress}.name(entry.row, entry.col)));
    }
  }

  void begin_changes() {
    settle();
    const std::lock_guard lock(mutex);
    if (changing) return;
    store->begin_changes(settings.threads);
    forget();
    changing.store(true, std::memory_order_release);
  }

  /// A rank sees only its share of the entries. So it is by their calls that the ranks are compared, in any order.
  template <class... Arguments>
  void record(const Arguments&... arguments) {
    if (share) calls.fetch_add(Fingerprint::of(arguments...), std::memory_order_relaxed);
  }

  /// What stands for these entries among the calls of a matrix to which they are added.
  std::uint64_t fingerprint() const {
    const Entries entries = store->entries();
    if (share || !entries.structure) return calls;
    return Fingerprint::of(std::span(static_cast<const T*>(entries.values), entries.structure->nonzeros()));
  }

  /// Moves sparse entries to where these settings keep them: in shares over their ranks, or whole.
  void relocate(const Settings& next) {
    const auto pattern = store->entries().pattern();
    if (!pattern || ranks_of(next) == (share ? share->ranks.get() : nullptr)) return;
    auto moved = make_sparse_store<T>(pattern, next);
    add_multiple(*moved, T{1}, *store, next.threads);
    calls = fingerprint();
    store = std::move(moved);
    share = store->entries().share;
  }

  void check_equation(Index equation) const {
    if (equation < 0 || equation >= n)
      throw InputError(fmt::format("equation {} is outside a matrix of {} equations", equation, n));
  }

  void check_equations(Indices equations) const {
    for (Index at = 0; at < equations.size(); ++at)
      if (equations[at] >= 0) check_equation(equations[at]);
  }

  void check_triplets(Indices rows, Indices cols, std::span<const T> values) const {
    if (rows.size() != std::ssize(values) || cols.size() != std::ssize(values))
      throw InputError(fmt::format("triplets need equally many rows, columns and values, not {}, {} and {}",
                                   rows.size(), cols.size(), values.size()));
    check_equations(rows);
    check_equations(cols);
  }

  std::unique_ptr<Store<T>> store;
  Index n;
  Storage shape;  ///< that its class stands for
  std::string only_backend;
  Settings settings;
  EquationNames names;
  ProgressCallback progress;
  std::optional<std::unique_ptr<Store<T>>> mirror;  ///< empty until it is known; null if none is needed
  Solver solver;
  std::shared_ptr<const RowShare> share;  ///< the store's, if it has one
  std::atomic<std::uint64_t> calls{0};    ///< the sum of what was recorded since the entries were last replaced
  std::atomic<bool> changing{false};      ///< there are no factors, and the store is ready to be written
  std::mutex mutex;
  std::shared_future<Report> pending;  ///< the last solve that was started

 private:
  Problem problem_now() {
    return {whole().entries(),
            settings,
            names,
            progress,
            [this] { return store->triangles().just_one(); },
            shape == Storage::sparse ? settings.storage : shape};
  }
};

}  // namespace gusset::detail
