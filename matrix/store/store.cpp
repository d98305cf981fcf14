// Work on whole matrices, for any store. A sum finds every place in a first pass and writes in a second, so
// an entry outside the pattern leaves the matrix untouched.
#include "matrix/store/store.hpp"

#include "matrix/base/tasks.hpp"

namespace gusset::detail {
namespace {

/// Calls visit(place in a rank's share, value) for those of a host's values that the share keeps.
template <class T, class Visit>
void for_each_kept(const Entries& own, const EntryMap& map, const T* values, const Settings& settings,
                   const Visit& visit) {
  own.share->for_each_run(*own.structure, [&](Index from, Index to, Index count) {
    map.for_each(from, from + count, values, implies_conjugate(settings),
                 [&](Index, Index place, T value) { visit(place - from + to, value); });
  });
}

}  // namespace

template <class T>
void add_compressed(Store<T>& store, const Compressed& where, std::span<const T> values, const Settings& settings) {
  const int threads = settings.threads;
  if (store.add_if_same_layout(where, values, threads)) return;
  const Index n = where.offsets.size() - 1;
  // Within one pass only line k reaches (k, j), or only line k reaches (j, k), so lines can go to different threads.
  const auto pass = [&](bool mirror, bool write) {
    const bool lines_are_rows = (where.by == Compressed::By::rows) != mirror;
    parallel_for(threads, n, grain_for(4 * std::ssize(values) / std::max<Index>(n, 1)), [&](Index begin, Index end) {
      for (Index line = begin; line < end; ++line) {
        Index hint = 0;
        for (Index at = where.offsets[line] - where.base; at < where.offsets[line + 1] - where.base; ++at) {
          const Index index = checked_index(where, at, n);
          if (mirror && index == line) continue;
          T* place = lines_are_rows ? store.locate(line, index, hint) : store.locate(index, line, hint);
          hint += static_cast<Index>(lines_are_rows);
          if (write) *place += mirror_image(values[at], mirror && implies_conjugate(settings));
        }
      }
    });
  };
  for (const bool write : {false, true}) {
    pass(false, write);
    if (where.mirrored) pass(true, write);
  }
}

template <class T>
bool holds_values(const Store<T>& store, const EntryMap& map, const T* values, const Settings& settings) {
  const Entries own = store.entries();
  if (own.foreign || own.lower) return false;
  const Structure& structure = *map.structure();
  const auto* stored = static_cast<const T*>(own.values);
  if (own.share) {
    bool differs = false;
    for_each_kept(own, map, values, settings, [&](Index place, T value) { differs |= stored[place] != value; });
    return !own.share->ranks->on_any_rank(differs);
  }
  const MatrixView<const T> full = own.stored(stored);
  std::atomic<bool> same{true};
  std::atomic<Index> nonzeros{0};
  const auto compare = [&](Index begin, Index end) {
    if (!same) return;
    bool differs = false;
    Index count = 0;
    map.for_each(structure.offsets[begin], structure.offsets[end], values, implies_conjugate(settings),
                 [&](Index row, Index place, T value) {
                   if (own.structure) return void(differs |= stored[place] != value);
                   const Index col = structure.columns[place];
                   const Index i = own.distribution ? own.distribution->rows.place[row] : row;
                   const Index j = own.distribution ? own.distribution->columns.place[col] : col;
                   if (i < 0 || j < 0) return;
                   differs |= full(i, j) != value;
                   count += Index{value != T{0}};
                 });
    nonzeros += count;
    if (differs) same = false;
  };
  const Index first = std::min<Index>(own.n, 64);  // new values nearly always show at once
  compare(0, first);
  if (same)
    parallel_for(settings.threads, own.n - first, grain_for(structure.mean_row_length()),
                 [&](Index begin, Index end) { compare(first + begin, first + end); });
  for (Index j = 0; same && !own.structure && j < full.cols; ++j)  // a full matrix has places outside the map too
    nonzeros -= full.rows - std::count(&full(0, j), &full(0, j) + full.rows, T{0});
  const bool differs = !same || nonzeros != 0;
  return !(own.distribution ? own.distribution->on_any_rank(differs) : differs);
}

template <class T>
void assign(Store<T>& store, const EntryMap& map, const T* values, const Settings& settings,
            const std::function<bool(const Engine::Writer&)>& delegate) {
  const Structure& structure = *map.structure();
  const std::span<T> stored = store.values();
  const bool conjugate = implies_conjugate(settings);
  if (const Entries own = store.entries(); own.share) {
    for_each_kept(own, map, values, settings, [&](Index place, T value) { stored[place] = value; });
  } else if (own.structure) {
    const auto write = [&](Index begin, Index end) { map.gather(begin, end, values, conjugate, stored.data()); };
    if (!delegate(write)) parallel_for(settings.threads, structure.nonzeros(), grain_for(1), write);
  } else {
    fill_with_zeros(stored, settings.threads);
    parallel_for(settings.threads, structure.n, grain_for(structure.mean_row_length()), [&](Index begin, Index end) {
      Index hint = 0;
      map.for_each(
          structure.offsets[begin], structure.offsets[end], values, conjugate,
          [&](Index row, Index place, T value) { *store.locate(row, structure.columns[place], hint) = value; });
    });
  }
  if (map.mirrored()) store.mark_mirrored();
}

template <class T>
void add_multiple(Store<T>& store, T factor, const Store<T>& other, int threads) {
  const Entries to = store.entries();
  Entries from = other.host_entries();
  HostArray<std::byte> gathered;
  if (from.share && from.structure != to.structure) from = from.share->gathered(from, gathered);
  const auto* values = static_cast<const T*>(from.values);
  const Index n = to.n;
  const bool same_shares = to.distribution && from.distribution &&
                           to.distribution->rows.owned == from.distribution->rows.owned &&
                           to.distribution->columns.owned == from.distribution->columns.owned;
  const bool both_whole = !to.distribution && !from.distribution && from.stride == n && !from.lower;
  if (from.distribution && !same_shares) threads = 1;  // each entry is then a message between ranks
  if (to.structure == from.structure && (to.structure || both_whole || same_shares)) {
    const std::span<T> sums = store.values();
    return parallel_for(threads, std::ssize(sums), grain_for(1), [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) sums[at] += factor * values[at];
    });
  }
  const auto pass = [&](bool write) {
    parallel_for(threads, n, grain_for(from.structure ? from.structure->mean_row_length() : n),
                 [&](Index begin, Index end) {
                   Index hint = 0;
                   const auto add = [&](Index row, Index col, T value) {
                     if (value == T{0}) return;  // a zero needs no place
                     T* place = store.locate(row, col, hint);
                     ++hint;
                     if (write) *place += factor * value;
                   };
                   for (Index line = begin; line < end; ++line) {
                     if (from.structure) {
                       for (Index at = from.structure->offsets[line]; at < from.structure->offsets[line + 1]; ++at)
                         add(line, from.structure->columns[at], values[at]);
                     } else {
                       for (Index row = 0; row < n; ++row) add(row, line, other.get(row, line));
                     }
                   }
                 });
  };
  if (to.structure) pass(false);
  pass(true);
}

void require_within_limit(std::string_view what, Bytes needed, const Settings& settings) {
  if (settings.memory_limit) require_memory(what, needed, Bytes(*settings.memory_limit), "under memory_limit");
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GUSSET_INSTANTIATE(T)                                                                      \
  template void add_compressed(Store<T>&, const Compressed&, std::span<const T>, const Settings&); \
  template bool holds_values(const Store<T>&, const EntryMap&, const T*, const Settings&);         \
  template void assign(Store<T>&, const EntryMap&, const T*, const Settings&,                      \
                       const std::function<bool(const Engine::Writer&)>&);                         \
  template void add_multiple(Store<T>&, T, const Store<T>&, int);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gusset::detail
