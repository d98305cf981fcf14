#include "solver/eigen/multipliers.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/backend/backend.hpp"
#include "solver/eigen/entry_rows.hpp"

namespace gusset::detail {
namespace {

using Row = Multipliers::Row;

Row nonzeros_in_row(const Entries& entries, Index i) {
  Row row{i, {}};
  with_values(entries, [&](const auto* values) {
    all_in_row(entries, values, i, true, [&](Index j, double entry) {
      if (entry != 0) row.entries.emplace_back(j, entry);
      return true;
    });
  });
  if (const RowShare* const share = entries.share.get()) {
    Index count = std::ssize(row.entries);
    share->ranks->broadcast(&count, sizeof count, share->owner(i));
    row.entries.resize(count);
    share->ranks->broadcast(row.entries.data(), count * Index{sizeof row.entries[0]}, share->owner(i));
  }
  return row;
}

/// The rows of the `unseen` equations, breadth first from all the others.
std::vector<Row> rows_outwards(const Entries& K, std::vector<bool> unseen) {
  std::vector<Row> rows;
  for (Index i = 0; i < K.n; ++i) {
    if (!unseen[i]) continue;
    Row row = nonzeros_in_row(K, i);
    if (std::ranges::any_of(row.entries, [&](auto entry) { return !unseen[entry.first]; }))
      rows.push_back(std::move(row));
  }
  for (const Row& row : rows) unseen[row.equation] = false;
  const auto visit = [&](Index i) {
    if (unseen[i]) rows.push_back(nonzeros_in_row(K, i));
    unseen[i] = false;
  };
  for (Index next = 0, seed = 0; seed < K.n;) {
    if (next == std::ssize(rows)) {
      visit(seed++);
      continue;
    }
    for (std::size_t at = 0; at < rows[next].entries.size(); ++at) visit(rows[next].entries[at].first);
    ++next;
  }
  return rows;
}

}  // namespace

// A node that only constraints hold has no diagonal entry either. Going outwards from the structure, multipliers and
// such nodes alternate. The choice is safe whatever it is: the count holds for any equations that have no entry among
// themselves, and none in W.
Multipliers::Multipliers(const Entries& K, const Entries& W, const Eigen::VectorXd& k, const Eigen::VectorXd& w) {
  std::vector<bool> zero_diagonal(K.n);
  for (Index i = 0; i < K.n; ++i) zero_diagonal[i] = k[i] == 0 && w[i] == 0;
  without_diagonal_ = rows_outwards(K, zero_diagonal);
  std::vector<bool> taken(K.n);
  for (const Row& row : without_diagonal_) {
    const bool beside_one = std::ranges::any_of(row.entries, [&](auto entry) { return bool(taken[entry.first]); });
    if (beside_one || row.entries.empty() || !nonzeros_in_row(W, row.equation).entries.empty()) continue;
    taken[row.equation] = true;
    constraints_.push_back(row);
  }
}

bool Multipliers::has(Index equation) const { return std::ranges::count(constraints_, equation, &Row::equation) > 0; }

void Multipliers::clear(Eigen::Ref<Vectors> X) const {
  for (const Row& row : constraints_) X.row(row.equation).setZero();
}

void Multipliers::remove_reactions(Vectors& F, Vectors& X) const {
  for (Index j = 0; j < X.cols(); ++j)
    for (const Row& row : constraints_)
      for (const auto& [i, entry] : row.entries) F(i, j) -= entry * X(row.equation, j);
  clear(X);
}

// The most compliant of a constraint's other equations gives way. A sweep each way carries a stiffness along a chain.
Eigen::VectorXd Multipliers::stiffened(Eigen::VectorXd k, const Eigen::VectorXd& m) const {
  constexpr double rounding = 1e-13;  // a coefficient so far below the largest is no lever
  for (const bool outwards : {true, false}) {
    for (Index at = 0; at < count(); ++at) {
      const auto& entries = constraints_[outwards ? at : count() - 1 - at].entries;
      double largest = 0, first = 0, second = 0;  // the two highest compliances, as roots
      const auto compliance = [&](Index j, double entry) {
        return m[j] == 0 && std::abs(entry) > rounding * largest ? std::abs(entry) / std::sqrt(k[j]) : 0;
      };
      for (const auto& [j, entry] : entries) largest = std::max(largest, std::abs(entry));
      for (const auto& [j, entry] : entries) {
        second = std::max(second, compliance(j, entry));
        if (second > first) std::swap(first, second);
      }
      for (const auto& [j, entry] : entries)
        if (const double others = compliance(j, entry) == first ? second : first; others > 0)
          k[j] = std::max(k[j], std::pow(entry / others, 2));
    }
  }
  return k;
}

void Multipliers::complete_scales(Eigen::ArrayXd& roots) const {
  for (const Row& row : without_diagonal_) {
    double largest = 0;
    for (const auto& [j, entry] : row.entries)
      if (roots[j] > 0) largest = std::max(largest, std::abs(entry) / roots[j]);
    roots[row.equation] = largest > 0 ? largest : 1;
  }
}

}  // namespace gusset::detail
