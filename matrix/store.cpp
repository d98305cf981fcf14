// Sums of whole matrices, for any pair of stores. Each finds every place in a first pass and writes in a second, so
// an entry outside the pattern leaves the matrix untouched.
#include "matrix/store.hpp"

#include "matrix/parallel.hpp"

namespace gusset::detail {

template <class T>
void add_compressed(Store<T>& store, const Compressed& where, std::span<const T> values, int threads) {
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
          if (write) *place += values[at];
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
void add_multiple(Store<T>& store, T factor, const Store<T>& other, int threads) {
  const Entries to = store.entries();
  const Entries from = other.host_entries();
  const auto* values = static_cast<const T*>(from.values);
  const Index n = to.n;
  const bool same_shares = to.spread && from.spread && to.spread->rows.owned == from.spread->rows.owned &&
                           to.spread->columns.owned == from.spread->columns.owned;
  const bool both_whole = !to.spread && !from.spread && from.stride == n && !from.lower;
  if (from.spread && !same_shares) threads = 1;  // each entry is then a message between ranks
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
                     if (value == 0) return;  // a zero needs no place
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

template void add_compressed(Store<float>&, const Compressed&, std::span<const float>, int);
template void add_compressed(Store<double>&, const Compressed&, std::span<const double>, int);
template void add_multiple(Store<float>&, float, const Store<float>&, int);
template void add_multiple(Store<double>&, double, const Store<double>&, int);

}  // namespace gusset::detail
