// What the core does for a back end of several processes.
#include <gusset/cluster.hpp>

#include <cstring>

#include "matrix/solve/matrix_state.hpp"

namespace gusset {

Rank rank_of(const Settings& settings) {
  const detail::Ranks* ranks = detail::ranks_of(settings);
  return ranks == nullptr ? Rank{} : Rank{ranks->rank(), ranks->size()};
}

void on_all_ranks(const Settings& settings, const std::function<void()>& work) {
  detail::Ranks* const ranks = detail::ranks_of(settings);
  ranks == nullptr ? work() : ranks->together(work);
}

namespace detail {

/// Takes entries that only this rank has to the ranks that keep them, in rounds of a few megabytes.
///
/// A round's entries are added in the order of their senders. So two copies of an entry get the same bits, as do the
/// two sides of a symmetric matrix. Only the sender can fail, before it sends, so that holds after an error too.
template <class T>
class OwnEntries {
 public:
  /// `give` calls `add`.
  static void assemble(MetaMat<T>& K, Ranks& ranks, const std::function<void(OwnEntries&)>& give) {
    ranks.together([&] {
      OwnEntries own(*K.state_, ranks);
      with_resource_errors([&] {
        give(own);
        while (own.round(true)) continue;
      });
    });
  }

  void add(Indices equations, MatrixView<const T> element) {
    if (element.rows != equations.size() || element.cols != equations.size() || element.stride < element.rows)
      throw InputError(fmt::format("the element matrix must be {0} x {0}, not {1} x {2}", equations.size(),
                                   element.rows, element.cols));
    state_.check_equations(equations);
    state_.change([&](Store<T>& store) {
      for (Index a = 0; a < equations.size(); ++a)
        for (Index b = 0, hint = 0; b < equations.size(); ++b)
          post(store, equations[a], equations[b], element(a, b), hint);
    });
    if (waiting_ >= most_waiting) round(false);
  }

  void add(Indices rows, Indices cols, std::span<const T> values) {
    state_.check_triplets(rows, cols, values);
    state_.change([&](Store<T>& store) {
      for (Index at = 0, hint = 0; at < rows.size(); ++at) {
        post(store, rows[at], cols[at], values[at], hint);
        if (waiting_ >= most_waiting) round(false);
      }
    });
  }

 private:
  static constexpr Index most_waiting = 1 << 18;

  struct Triplet {
    Equation row;
    Equation col;
    T value;
  };

  OwnEntries(MatrixState<T>& state, Ranks& ranks) : state_(state), ranks_(ranks), outgoing_(ranks.size()) {
    state.change([&](Store<T>& store) { layout_ = store.entries(); });
    state.record(0);
  }

  void post(Store<T>& store, Index row, Index col, T value, Index& hint) {
    if (row < 0 || col < 0) return;
    T* const place = store.locate(row, col, hint);
    ++hint;
    const auto send = [&](int to) {
      outgoing_[to].push_back({Equation(row), Equation(col), value});
      ++waiting_;
    };
    if (const RowShare* const share = layout_.share.get()) {
      if (share->owns(row) && share->owns(col)) return void(*place += value);
      send(share->owner(row));
      if (share->owner(col) != share->owner(row)) send(share->owner(col));
    } else if (layout_.distribution) {
      send(layout_.distribution->owner(row, col));
    } else {  // the host's own array, which each rank has whole
      for (int to = 0; to < ranks_.size(); ++to) send(to);
    }
  }

  /// Returns whether some rank has more to come.
  bool round(bool finished) {
    std::vector<std::span<const std::byte>> parcels;
    parcels.reserve(outgoing_.size());
    for (const auto& triplets : outgoing_) parcels.push_back(std::as_bytes(std::span(triplets)));
    Index hint = 0;
    for (const std::vector<std::byte>& parcel : ranks_.exchange(parcels))
      for (std::size_t at = 0; at < parcel.size(); at += sizeof(Triplet), ++hint) {
        Triplet entry;
        std::memcpy(&entry, &parcel[at], sizeof entry);
        *state_.store->locate(entry.row, entry.col, hint) += entry.value;
      }
    outgoing_.assign(outgoing_.size(), {});
    waiting_ = 0;
    return ranks_.on_any_rank(!finished);
  }

  MatrixState<T>& state_;
  Ranks& ranks_;
  Entries layout_;
  std::vector<std::vector<Triplet>> outgoing_;  ///< by rank
  Index waiting_ = 0;
};

}  // namespace detail

template <class T>
void add_own_elements(MetaMat<T>& K, const std::type_identity_t<std::function<void(const AddElement<T>&)>>& assemble) {
  detail::Ranks* const ranks = detail::ranks_of(K.settings());
  if (ranks == nullptr) return assemble([&](Indices list, MatrixView<const T> element) { K.add(list, element); });
  detail::OwnEntries<T>::assemble(K, *ranks, [&](detail::OwnEntries<T>& own) {
    assemble([&](Indices list, MatrixView<const T> element) { own.add(list, element); });
  });
}

template <class T>
void add_own_entries(MetaMat<T>& K, Indices rows, Indices cols, std::type_identity_t<std::span<const T>> values) {
  detail::Ranks* const ranks = detail::ranks_of(K.settings());
  if (ranks == nullptr) return K.add(rows, cols, values);
  detail::OwnEntries<T>::assemble(K, *ranks, [&](detail::OwnEntries<T>& own) { own.add(rows, cols, values); });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GUSSET_INSTANTIATE(T)                                                                               \
  template GUSSET_API void add_own_elements(MetaMat<T>&, const std::function<void(const AddElement<T>&)>&); \
  template GUSSET_API void add_own_entries(MetaMat<T>&, Indices, Indices, std::span<const T>);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gusset
