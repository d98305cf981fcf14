// How a sparse matrix lies over the ranks of a cluster.
//
// Each rank owns a run of equations, and keeps their rows and their columns. So an entry between the equations of two
// ranks is on both, with the same bits. What a rank keeps is again a Structure, whose other diagonal entries are zero:
// any pass over it is right for the rank's own rows, of the matrix or of its transpose, and needs no message.
#pragma once

#include <memory>
#include <vector>

#include "matrix/pattern/structure.hpp"

namespace gusset::detail {

class Ranks;
struct Entries;

struct GUSSET_API RowShare {
  /// Cuts the rows into runs with equally many entries, in O(n log(row length)) and with no message.
  RowShare(std::shared_ptr<const Structure> pattern, Ranks& over);

  bool owns(Index equation) const { return equation >= first && equation < end; }
  bool keeps(Index row, Index col) const { return owns(row) || owns(col); }
  int owner(Index equation) const { return int(std::ranges::upper_bound(starts, equation) - starts.begin()) - 1; }

  /// The places that this rank keeps. Matrices of one pattern get the same object.
  std::shared_ptr<const Structure> kept_structure(int threads) const;

  /// Calls visit(place in the whole pattern, place in `kept`, count) for runs that cover the kept entries.
  template <class Visit>
  void for_each_run(const Structure& kept, const Visit& visit) const {
    visit(whole->offsets[first], kept.offsets[first], whole->offsets[end] - whole->offsets[first]);
    for (Index i = 0; i < kept.n; ++i)
      if (!owns(i) && kept.row(i).size() > 1)
        visit(Index(own_columns(i).data() - whole->columns.data()), kept.offsets[i] + Index{i < first},
              std::ssize(kept.row(i)) - 1);
  }

  // All ranks make the calls below.

  /// Each rank has written its own rows, of which an equation may have several. Then all have all.
  void complete(MatrixView<double> rows) const;

  /// Every entry on every rank, in `storage`. It is for the few searches that need them all, and briefly.
  Entries gathered(const Entries& entries, HostArray<std::byte>& storage) const;

  std::shared_ptr<const Structure> whole;
  std::shared_ptr<Ranks> ranks;
  std::vector<Index> starts;  ///< of each rank's equations, and then n
  Index first;
  Index end;
  double largest_share = 0;  ///< the places of the rank that keeps most

 private:
  std::span<const Equation> columns_between(Index row, Index from, Index to) const;
  std::span<const Equation> own_columns(Index row) const { return columns_between(row, first, end); }
};

}  // namespace gusset::detail
