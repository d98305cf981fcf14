#include "matrix/backend/row_share.hpp"

#include <cstring>

#include "matrix/backend/backend.hpp"

namespace gusset::detail {

RowShare::RowShare(std::shared_ptr<const Structure> pattern, Ranks& over)
    : whole(std::move(pattern)), ranks(over.held()), starts(over.size() + 1) {
  const std::vector<Index>& offsets = whole->offsets;
  for (int rank = 1; rank <= over.size(); ++rank) {
    const Index from = starts[rank - 1];
    const Index to = starts[rank] =
        std::ranges::lower_bound(offsets, whole->nonzeros() * rank / over.size()) - offsets.begin();
    // The rows and the columns have equally many entries, and those where they cross are counted once.
    Index places = 2 * (offsets[to] - offsets[from]) + whole->n - (to - from);
    for (Index i = from; i < to; ++i) places -= std::ssize(columns_between(i, from, to));
    largest_share = std::max(largest_share, double(places));
  }
  first = starts[over.rank()];
  end = starts[over.rank() + 1];
}

std::span<const Equation> RowShare::columns_between(Index row, Index from, Index to) const {
  const auto columns = whole->row(row);
  return {std::ranges::lower_bound(columns, from), std::ranges::lower_bound(columns, to)};
}

std::shared_ptr<const Structure> RowShare::kept_structure(int threads) const {
  if (ranks->size() == 1) return whole;
  const std::lock_guard lock(whole->mutex);
  std::weak_ptr<const Structure>& cached = whole->shares[{ranks->rank(), ranks->size()}];
  if (auto known = cached.lock()) return known;
  auto kept = gathered_structure(whole->n, threads, [&](Index i, std::vector<Equation>& row) {
    const auto columns = owns(i) ? whole->row(i) : own_columns(i);
    row.assign(columns.begin(), columns.end());
    if (!owns(i)) row.insert(i < first ? row.begin() : row.end(), Equation(i));
  });
  cached = kept;
  return kept;
}

/// One message for all the columns, in which each equation's numbers lie together.
void RowShare::complete(MatrixView<double> rows) const {
  if (ranks->size() == 1 || rows.rows == 0 || rows.cols == 0) return;
  const Index each = rows.rows / whole->n;
  const Index bytes = each * rows.cols * Index{sizeof(double)};
  if (rows.cols == 1) return ranks->complete(rows.data, starts, bytes);
  const HostArray<double> storage("the solve's vectors", rows.cols, rows.rows);
  const MatrixView<double> packed{storage.data(), rows.cols, rows.rows};
  for (Index i = each * first; i < each * end; ++i)
    for (Index j = 0; j < rows.cols; ++j) packed(j, i) = rows(i, j);
  ranks->complete(packed.data, starts, bytes);
  for (Index i = 0; i < rows.rows; ++i)
    for (Index j = 0; j < rows.cols; ++j) rows(i, j) = packed(j, i);
}

Entries RowShare::gathered(const Entries& entries, HostArray<std::byte>& storage) const {
  const Index size = bytes_of(entries.scalar);
  const auto start = [&](Index row) { return size * whole->offsets[row]; };
  ranks->together([&] {
    storage = HostArray<std::byte>("the entries of all ranks", start(whole->n));
    std::memcpy(&storage[start(first)],
                static_cast<const std::byte*>(entries.values) + size * entries.structure->offsets[first],
                start(end) - start(first));
    for (int rank = 0; rank < ranks->size(); ++rank)
      ranks->broadcast(&storage[start(starts[rank])], start(starts[rank + 1]) - start(starts[rank]), rank);
  });
  Entries all = entries;
  all.values = storage.data();
  all.structure = whole;
  all.share = nullptr;
  return all;
}

}  // namespace gusset::detail
