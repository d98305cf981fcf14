// What lies behind a ValueMap: for each place in a Structure, where its value is in the host's array.
#pragma once

#include <complex>

#include "matrix/pattern/structure.hpp"

namespace gusset::detail {

class EntryMap {
 public:
  /// O(entries), with a search for each unless they lie just as the structure's do.
  EntryMap(std::shared_ptr<const Structure> structure, const Compressed& where, int threads);

  static const EntryMap& of(const ValueMap& map) { return *map.map_; }

  bool describes(const Compressed& where, int threads) const;

  const std::shared_ptr<const Structure>& structure() const { return structure_; }
  Index count() const { return offsets_.back(); }
  bool mirrored() const { return form_.mirrored; }

  /// Calls visit(row, place, value) for each place in [begin, end). A mirror image is conjugated if asked.
  template <class T, class Visit>
  void for_each(Index begin, Index end, const T* values, bool conjugate, const Visit& visit) const {
    const auto& starts = structure_->offsets;
    auto repeat = std::ranges::lower_bound(repeats_, std::pair(begin, Source{0}));
    for (Index row = std::ranges::upper_bound(starts, begin) - starts.begin() - 1, place = begin; place < end; ++row) {
      const Index row_end = std::min(end, starts[row + 1]);
      if (sources_.size() == 0)
        for (; place < row_end; ++place) visit(row, place, values[place]);
      for (; place < row_end; ++place) {
        const auto value = [&](Source source) {
          if constexpr (ComplexScalar<T>) {
            const bool image = (indices_[source] == row) == (form_.by == Compressed::By::rows);
            if (conjugate && image && structure_->columns[place] != row) return std::conj(values[source]);
          }
          return values[source];
        };
        if (const Source ahead = sources_[std::min(place + 96, end - 1)]; ahead != none)
          __builtin_prefetch(values + ahead);
        T sum = sources_[place] == none ? T{0} : value(sources_[place]);
        for (; repeat != repeats_.end() && repeat->first == place; ++repeat) sum += value(repeat->second);
        visit(row, place, sum);
      }
    }
  }

  /// The same, into an array by place.
  template <class T>
  void gather(Index begin, Index end, const T* values, bool conjugate, T* stored) const {
    if (sources_.size() == 0) return void(std::copy(values + begin, values + end, stored + begin));
    for_each(begin, end, values, conjugate, [&](Index, Index place, T value) { stored[place] = value; });
  }

 private:
  using Source = std::uint32_t;
  static constexpr Source none = ~Source{0};

  bool same_indices(const Compressed& where, const Equation* indices, int threads) const;
  void find_sources(int threads);

  std::shared_ptr<const Structure> structure_;
  Compressed form_;  ///< without its lists
  std::vector<Index> offsets_;
  HostArray<Equation> indices_;                    ///< these two are empty if the host's places are the structure's
  HostArray<Source> sources_;                      ///< by place: the first value that belongs there
  std::vector<std::pair<Index, Source>> repeats_;  ///< the later ones, in order
};

}  // namespace gusset::detail
