#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <gusset/pattern.hpp>
#include <gusset/settings.hpp>

#include "matrix/base/memory.hpp"

namespace gusset::detail {

/// An equation number as it is stored. The margin lets n be rounded up to whole tiles.
using Equation = std::int32_t;
constexpr Index max_equations = std::numeric_limits<Equation>::max() - 1023;

struct Symbolic;

/// A finished Pattern, in compressed rows. Rows are sorted and hold the diagonal, and (i, j) is there exactly when
/// (j, i) is, so a row also serves as its column. Immutable once shared, but for its caches.
class GUSSET_API Structure {
 public:
  /// The pattern's structure, built on first use.
  static std::shared_ptr<const Structure> of(const Pattern& pattern, int threads);

  Index nonzeros() const { return offsets.back(); }
  Index mean_row_length() const { return nonzeros() / std::max<Index>(n, 1); }
  std::span<const Equation> row(Index i) const { return {&columns[offsets[i]], &columns[offsets[i + 1]]}; }

  /// Where (i, j) is stored, or -1. `hint` is a place within the row to try first, and is left at the place found:
  /// the equations of one node have equal rows, so it nearly always hits.
  Index find(Index i, Index j, Index& hint) const {
    const auto entries = row(i);
    if (hint >= std::ssize(entries) || entries[hint] != j) {
      hint = std::lower_bound(entries.begin(), entries.end(), j) - entries.begin();
      if (hint == std::ssize(entries) || entries[hint] != j) return -1;
    }
    return offsets[i] + hint;
  }

  /// The same, but -1 also for a mirror image that lies outside an unsymmetric Pattern::band.
  Index find_writable(Index i, Index j, Index& hint) const {
    return i - j > lower || j - i > upper ? -1 : find(i, j, hint);
  }

  /// Whether every pair of these equations has a writable place. Negative numbers are skipped.
  bool holds(Indices equations) const;

  Index n = 0;
  std::vector<Index> offsets;   ///< n + 1
  HostArray<Equation> columns;  ///< nonzeros
  bool solid_band = false;      ///< made by Pattern::band alone, so no ordering can improve it
  Index lower = max_equations;  ///< the limits of such a band
  Index upper = max_equations;
  std::vector<double> coordinates;    ///< n x d, column-major; empty if the host gave none
  std::vector<Equation> given_order;  ///< likewise

  using Analyses = std::map<std::pair<Storage, Ordering>, std::shared_ptr<const Symbolic>>;
  mutable std::mutex mutex;  ///< guards the next three
  mutable Analyses analyses;
  mutable Analyses earlier_analyses;  ///< of a like pattern, until this one has a tree
  mutable std::map<std::pair<int, int>, std::weak_ptr<const Structure>> shares;  ///< by rank, and count of ranks
};

/// Finds the mirror images of one row's entries after another's. Those of a node's next equation lie one further on.
class MirrorImages {
 public:
  /// Of the entry stored at `at`, which is in row i.
  Index find(const Structure& structure, Index i, Index at) {
    Equation& next = hints_[(at - structure.offsets[i]) % 128];
    Index hint = next;
    const Index found = structure.find(structure.columns[at], i, hint);
    next = Equation(hint + 1);
    return found;
  }

 private:
  Equation hints_[128] = {};
};

/// Throws InputError unless 0 <= n <= max_equations.
void check_size(Index n);

/// Checks the offsets of a compressed matrix against its indices, and returns n. The indices are not read.
Index check_offsets(const Compressed& matrix);

/// Index `at` of a compressed n x n matrix, counted from zero. Throws InputError if it is out of range.
[[noreturn]] void refuse_index(const Compressed& matrix, Index at);
inline Index checked_index(const Compressed& matrix, Index at, Index n) {
  const Index index = matrix.indices[at];
  if (index < matrix.base || index - matrix.base >= n) refuse_index(matrix, at);
  return index - matrix.base;
}

/// The elements of a mesh: element e has equations[starts[e]] to equations[starts[e + 1] - 1].
struct Elements {
  std::vector<Index> starts{0};
  std::vector<Equation> equations;
};

void sort_unique(std::vector<Equation>& row);

/// Builds a structure from gather(i, row), which leaves row i in `row`, sorted and without repeats. Within a piece of
/// the work, `row` still holds row i - 1 on entry; it is empty at the start of a piece.
std::shared_ptr<Structure> gathered_structure(Index n, int threads,
                                              const std::function<void(Index, std::vector<Equation>&)>& gather);

std::shared_ptr<Structure> band_structure(Index n, Index lower, Index upper);

/// The lines as the host gave them, with their indices checked. Only `completed` may read the result.
std::shared_ptr<Structure> copy_lines(const Compressed& matrix, int threads);

/// Sorts such lines, and adds the diagonal and the mirror images.
std::shared_ptr<Structure> completed(const std::shared_ptr<Structure>& given, int threads);

/// The entries of `base` (the diagonal if it is null), and every pair of equations that share an element.
std::shared_ptr<Structure> mesh_structure(Index n, const Structure* base, const Elements& elements, int threads);

}  // namespace gusset::detail
