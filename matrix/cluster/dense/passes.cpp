#include "matrix/cluster/dense/passes.hpp"

#include "matrix/cpu/passes.hpp"

namespace gusset::detail::cluster {
namespace {

void note(Position& first, Index row, Index col, Index n) { first = std::min(first, Position(row + col * n)); }

/// The lower triangle against the upper one, which comes over transposed, a block of columns for each rank at a time.
template <class T>
void compare_triangles(Communicator& ranks, const Entries& entries, const T* values, CheckedEntries& checked) {
  const auto A = entries.stored(values);
  const std::vector<Equation>& rows = entries.distribution->rows.owned;
  const int n = int(entries.n);
  const int step = int(block) * ranks.grid_columns();
  const Descriptor layout = ranks.layout(n, n, A.rows);
  const Descriptor panel_layout = ranks.layout(n, step, A.rows);
  std::vector<T> panel(std::max<Index>(A.rows, 1) * block);
  const T keep = 1, drop = 0;
  ranks.meet();
  for (int left = 0; left < n; left += step) {
    const int width = std::min(step, n - left), height = n - left, corner = left + 1;
    GUSSET_SCALAPACK(T, tran)
    (&height, &width, &keep, values, &corner, &corner, layout.data(), &drop, panel.data(), &corner, &one,
     panel_layout.data());
    const Index first = left / step * block;
    for (Index local = first; local < std::min(A.cols, first + block); ++local) {
      const Index j = entries.distribution->columns.owned[local];
      for (Index at = std::ranges::upper_bound(rows, j) - rows.begin(); at < A.rows; ++at) {
        const T mirror = panel[at + (local - first) * A.rows];
        if (A(at, local) == mirror) continue;
        const bool close = nearly_equal(A(at, local), mirror, T(checked.diagonal[rows[at]]), T(checked.diagonal[j]));
        note(close ? checked.found.inexact : checked.found.asymmetric, rows[at], j, n);
      }
    }
  }
}

/// The given rows of each column, with no gaps.
std::vector<double> picked(Block all, const std::vector<Equation>& rows) {
  std::vector<double> some;
  some.reserve(rows.size() * all.cols);
  for (Index j = 0; j < all.cols; ++j)
    for (const Equation i : rows) some.push_back(all(i, j));
  return some;
}

}  // namespace

CheckedEntries check_distributed(Communicator& ranks, const Entries& entries, Check level) {
  const Distribution& distribution = *entries.distribution;
  CheckedEntries checked{HostVector<double>(entries.n, 0.0), {}};
  with_values(entries, [&](const auto* values) {
    const auto A = entries.stored(values);
    for (Index local = 0; local < A.cols; ++local) {
      const Index j = distribution.columns.owned[local];
      if (distribution.rows.place[j] >= 0) checked.diagonal[j] = A(distribution.rows.place[j], local);
      if (level == Check::diagonal || cpu::all_finite(values + local * A.rows, A.rows)) continue;
      for (Index at = 0; at < A.rows; ++at)
        if (!std::isfinite(A(at, local))) note(checked.found.not_finite, distribution.rows.owned[at], j, entries.n);
    }
    ranks.reduce(checked.diagonal, MPI_SUM);
    if (level > Check::finite) compare_triangles(ranks, entries, values, checked);
  });
  std::array places{checked.found.not_finite, checked.found.asymmetric, checked.found.inexact};
  ranks.keep_least(places);
  checked.found = {places[0], places[1], places[2]};
  return checked;
}

void reduce_distributed(Communicator& ranks, Engine& own, const ScaledMatrix& matrix, Reduction kind, bool transposed,
                        Block X, Block first, Block second) {
  const Distribution& distribution = *matrix.entries.distribution;
  const std::vector<Equation>& lines = (transposed ? distribution.columns : distribution.rows).owned;
  const std::vector<Equation>& crossed = (transposed ? distribution.rows : distribution.columns).owned;
  std::vector<double> firsts(lines.size() * first.cols), seconds(firsts.size());
  if (!lines.empty() && !crossed.empty()) {
    const Index n = matrix.entries.n;
    std::vector<double> row_scale = picked({matrix.row_scale.get(), n, 1}, distribution.rows.owned);
    std::vector<double> column_scale = picked({matrix.column_scale.get(), n, 1}, distribution.columns.owned);
    std::vector<double> x = picked(X, crossed);
    const auto lent = [](std::vector<double>& scales) {
      return std::shared_ptr<double>(scales.data(), [](double*) {});
    };
    own.reduce_rows({matrix.entries, nullptr, lent(row_scale), lent(column_scale)}, kind, transposed,
                    x.empty() ? Block{} : Block{x.data(), std::ssize(crossed), X.cols},
                    {firsts.data(), std::ssize(lines), first.cols}, {seconds.data(), std::ssize(lines), first.cols});
  }
  const auto merge = [&](const std::vector<double>& part, Block whole, MPI_Op operation) {
    ranks.merge(whole, operation, [&] {
      for (Index j = 0; j < whole.cols; ++j)
        for (Index at = 0; at < std::ssize(lines); ++at) whole(lines[at], j) = part[at + j * std::ssize(lines)];
    });
  };
  merge(firsts, first, sums(kind) ? MPI_SUM : MPI_MAX);
  merge(seconds, second, MPI_SUM);
}

}  // namespace gusset::detail::cluster
