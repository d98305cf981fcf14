#pragma once

#include <functional>
#include <memory>
#include <span>

#include <gusset/settings.hpp>

#include "matrix/backend/backend.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/pattern/entry_map.hpp"

namespace gusset::detail {

/// Thrown by a store, before it changes anything, for an entry that it has no place for.
struct OutsidePattern {
  Index row;
  Index col;
};

[[noreturn]] inline void refuse_change() {
  throw InputError("borrowed entries are read-only: change the host's memory and call entries_changed()");
}

/// Whether the mirror image of a complex entry is its conjugate.
inline bool implies_conjugate(const Settings& settings) {
  return settings.symmetry == Symmetry::hermitian || settings.symmetry == Symmetry::positive_definite;
}

template <class T>
T mirror_image(T entry, bool conjugate) {
  if constexpr (ComplexScalar<T>) return conjugate ? std::conj(entry) : entry;
  return entry;
}

/// On several threads, which so take the page faults too.
template <class T>
void fill_with_zeros(std::span<T> values, int threads) {
  parallel_for(threads, std::ssize(values), 4 * grain_for(1),
               [&](Index begin, Index end) { std::fill_n(&values[begin], end - begin, T{0}); });
}

/// Holds the entries of a MetaMat. Shapes and index ranges are already checked when a call gets here.
template <class T>
class Store {
 public:
  virtual ~Store() = default;

  virtual Entries entries() const = 0;
  virtual std::unique_ptr<Store> clone(int threads) const = 0;

  /// The entries in host memory, copied there first if they lie on a device.
  virtual Entries host_entries() const { return entries(); }

  /// The search ends at the first nonzero on the second side, which for most matrices is at once.
  virtual Triangles triangles() const = 0;

  /// The symmetric matrix that has this one's only triangle. It may read this store, and is not for changing; its
  /// clone is.
  virtual std::unique_ptr<Store> mirrored(bool lower, const Settings& settings) const = 0;

  /// The host has changed borrowed entries.
  virtual void reread() {}

  /// Called once before a run of changes. Throws InputError if the entries are not this store's to change.
  virtual void begin_changes(int /*threads*/) {}

  virtual T get(Index row, Index col) const = 0;

  virtual void diagonal(std::span<T> result) const {
    for (Index i = 0; i < std::ssize(result); ++i) result[i] = get(i, i);
  }

  /// Where an entry is stored. `hint` is as for Structure::find.
  virtual T* locate(Index row, Index col, Index& hint) = 0;

  /// Every stored value, for changes that treat all alike.
  virtual std::span<T> values() = 0;

  virtual void add_element(Indices equations, MatrixView<const T> element) = 0;

  /// Adds a compressed matrix if it lies in memory just as this store does; otherwise does nothing and says so.
  virtual bool add_if_same_layout(const Compressed& /*where*/, std::span<const T> /*values*/, int /*threads*/) {
    return false;
  }

  /// The entries are now symmetric by construction, until the next run of changes.
  virtual void mark_mirrored() {}

  virtual void clear_row_and_column(Index equation) = 0;

  /// Makes borrowed entries this store's own.
  virtual void take_ownership(T* /*data*/, std::shared_ptr<void> /*owner*/) noexcept {}
};

template <class T>
std::unique_ptr<Store<T>> make_dense_store(Index n, const Settings& settings);

template <class T>
std::unique_ptr<Store<T>> make_distributed_store(Ranks& ranks, Index n, const Settings& settings);

template <class T>
std::unique_ptr<Store<T>> borrow_dense_store(MatrixView<const T> borrowed, Part part, const Settings& settings);

template <class T>
std::unique_ptr<Store<T>> borrow_device_store(DeviceView<const T> borrowed, Part part, const Settings& settings);

/// The next one on a cluster, and the one after it anywhere else.
template <class T>
std::unique_ptr<Store<T>> make_sparse_store(const std::shared_ptr<const Structure>& pattern, const Settings& settings);

template <class T>
std::unique_ptr<Store<T>> make_row_share_store(Ranks& ranks, const std::shared_ptr<const Structure>& pattern,
                                               const Settings& settings);

template <class T>
std::unique_ptr<Store<T>> make_whole_sparse_store(const std::shared_ptr<const Structure>& pattern, int threads);

/// A lopsided Pattern::band has the rows of a symmetric one, but forbids some of their places. This allows them.
std::shared_ptr<const Structure> with_both_sides(const std::shared_ptr<const Structure>& pattern);

/// store += a compressed matrix, all or nothing.
template <class T>
void add_compressed(Store<T>& store, const Compressed& where, std::span<const T> values, const Settings& settings);

/// Whether the store holds just these values, as `assign` would leave them. The first difference ends the search.
template <class T>
bool holds_values(const Store<T>& store, const EntryMap& map, const T* values, const Settings& settings);

/// Replaces every entry. A sparse store must have the map's pattern, and its writing is first offered to `delegate`.
template <class T>
void assign(Store<T>& store, const EntryMap& map, const T* values, const Settings& settings,
            const std::function<bool(const Engine::Writer&)>& delegate);

/// store += factor * other, all or nothing. They may be the same matrix.
template <class T>
void add_multiple(Store<T>& store, T factor, const Store<T>& other, int threads);

/// Refuses entries that pass the settings' memory_limit by themselves.
void require_within_limit(std::string_view what, Bytes needed, const Settings& settings);

}  // namespace gusset::detail
