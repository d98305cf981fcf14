#include "matrix/pattern/entry_map.hpp"

#include <atomic>

#include <fmt/format.h>

#include "matrix/base/tasks.hpp"

namespace gusset {
namespace detail {

EntryMap::EntryMap(std::shared_ptr<const Structure> structure, const Compressed& where, int threads)
    : structure_(std::move(structure)), form_{{}, {}, where.by, where.mirrored, where.base} {
  const Index n = check_offsets(where);
  if (n != structure_->n)
    throw InputError(fmt::format("the compressed matrix has {} lines, and the pattern {}", n, structure_->n));
  offsets_.resize(n + 1);
  for (Index line = 0; line <= n; ++line) offsets_[line] = where.offsets[line] - where.base;
  if (where.by == Compressed::By::rows && !where.mirrored && structure_->lower == structure_->upper &&
      offsets_ == structure_->offsets && same_indices(where, structure_->columns.data(), threads))
    return;
  if (count() >= none)
    throw InputError(
        fmt::format("a matrix that is not in whole sorted rows may have {} entries, not {}", none - 1, count()));
  indices_ = std::move(copy_lines(where, threads)->columns);
  find_sources(threads);
}

// Within one pass only line k reaches (k, j), or only line k reaches (j, k), so lines can go to different threads. The
// sources of a place are sorted, so that an entry and its mirror image are summed in the same order.
void EntryMap::find_sources(int threads) {
  sources_ = HostArray<Source>("the map of the values", structure_->nonzeros());
  parallel_for(threads, sources_.size(), 4 * grain_for(1),
               [&](Index begin, Index end) { std::fill(&sources_[begin], &sources_[end], none); });
  std::mutex mutex;
  for (int mirror = 0; mirror <= int{form_.mirrored}; ++mirror) {
    const bool lines_are_rows = (form_.by == Compressed::By::rows) == (mirror == 0);
    parallel_for(threads, structure_->n, grain_for(4 * structure_->mean_row_length()), [&](Index begin, Index end) {
      Index hints[64] = {};  // by place in the line: the equations of one node have like lines
      for (Index line = begin; line < end; ++line)
        for (Index at = offsets_[line]; at < offsets_[line + 1]; ++at) {
          if (mirror == 1 && indices_[at] == line) continue;
          const Index row = lines_are_rows ? line : indices_[at], col = lines_are_rows ? indices_[at] : line;
          Index& hint = hints[lines_are_rows ? 0 : (at - offsets_[line]) % 64];
          const Index place = structure_->find_writable(row, col, hint);
          ++hint;
          if (place < 0)
            throw InputError(fmt::format("the entry at row {}, column {} is outside the pattern", row, col));
          const Source later = std::max(sources_[place], Source(at));
          sources_[place] = std::min(sources_[place], Source(at));
          if (later == none) continue;
          const std::lock_guard lock(mutex);
          repeats_.emplace_back(place, later);
        }
    });
  }
  std::ranges::sort(repeats_);
}

bool EntryMap::same_indices(const Compressed& where, const Equation* indices, int threads) const {
  std::atomic<bool> same{true};
  parallel_for(threads, count(), grain_for(1), [&](Index begin, Index end) {
    Index differences = 0;
    for (Index at = begin; at < end; ++at) differences |= where.indices[at] ^ (indices[at] + where.base);
    if (differences != 0) same = false;
  });
  return same;
}

bool EntryMap::describes(const Compressed& where, int threads) const {
  if (where.by != form_.by || where.mirrored != form_.mirrored || where.base != form_.base ||
      where.offsets.size() != std::ssize(offsets_) || where.indices.size() != count())
    return false;
  const auto same_offset = [&](Index line) { return where.offsets[line] == offsets_[line] + where.base; };
  return all_of(threads, std::ssize(offsets_), same_offset) &&
         same_indices(where, (sources_.size() == 0 ? structure_->columns : indices_).data(), threads);
}

}  // namespace detail

ValueMap::ValueMap(const Pattern& pattern, const Compressed& where, int threads)
    : map_(detail::with_resource_errors([&] {
        return std::make_shared<const detail::EntryMap>(detail::Structure::of(pattern, threads), where, threads);
      })) {}

bool ValueMap::describes(const Compressed& where, int threads) const { return map_->describes(where, threads); }

}  // namespace gusset
