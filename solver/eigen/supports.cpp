#include "solver/eigen/supports.hpp"

#include <cmath>
#include <set>

#include "solver/eigen/entry_rows.hpp"

namespace gusset::detail {
namespace {

double entry_at(const Entries& entries, Index i, Index j) {
  return with_values(entries, [&](const auto* values) -> double {
    if (!entries.structure) return entries.lower && i < j ? entries.stored(values)(j, i) : entries.stored(values)(i, j);
    Index hint = 0;
    return values[entries.structure->find(i, j, hint)];
  });
}

/// Whether test(j, A_ij) holds for every j other than i.
template <class Test>
bool all_off_diagonal(const Entries& entries, Index i, const Test& test) {
  return with_values(entries, [&](const auto* values) {
    return all_in_row(entries, values, i, false, [&](Index j, double entry) { return j == i || test(j, entry); });
  });
}

bool row_is_lone(const Entries& entries, Index i) {
  return all_off_diagonal(entries, i, [](Index, double entry) { return entry == 0; });
}

/// But for rounding, which may differ on the two sides of a symmetric matrix.
bool column_is_lone(const Entries& entries, Index i, const std::vector<double>& diagonal) {
  return all_off_diagonal(
      entries, i, [&](Index j, double) { return std::abs(entry_at(entries, j, i)) <= 1e-14 * std::abs(diagonal[j]); });
}

/// A number for each row. On a cluster, that is worked out by the rank that has the row.
template <class Of>
std::vector<double> by_row(const Entries& entries, const Of& of) {
  std::vector<double> found(entries.n);
  for (Index i = 0; i < entries.n; ++i)
    if (entries.has_row(i)) found[i] = of(i);
  if (entries.share) entries.share->complete({found.data(), entries.n, 1});
  return found;
}

}  // namespace

// A support whose neighbours are all supports has nothing left in its column either. It is known by its diagonal entry,
// which is the same as theirs.
ZeroedRows find_zeroed_rows(const Entries& K, const Entries& W) {
  const auto k = by_row(K, [&](Index i) { return entry_at(K, i, i); });
  const auto w = by_row(W, [&](Index i) { return entry_at(W, i, i); });
  const auto lone = by_row(K, [&](Index i) { return k[i] != 0 && std::isfinite(k[i]) && row_is_lone(K, i); });
  const auto lone_in_w = by_row(W, [&](Index i) { return lone[i] != 0 && row_is_lone(W, i); });
  const auto zeroed = by_row(K, [&](Index i) { return lone[i] != 0 && !column_is_lone(K, i, k); });
  const auto zeroed_in_w = by_row(W, [&](Index i) { return lone_in_w[i] != 0 && !column_is_lone(W, i, w); });
  std::set<double> marks;
  for (Index i = 0; i < K.n; ++i)
    if (zeroed[i] != 0 || zeroed_in_w[i] != 0) marks.insert(k[i]);
  ZeroedRows found;
  for (Index i = 0; i < K.n; ++i) {
    if (lone[i] == 0 || !marks.contains(k[i])) continue;
    found.equations.push_back(i);
    if (w[i] != 0 || lone_in_w[i] == 0) ++found.with_weight;
  }
  return found;
}

}  // namespace gusset::detail
