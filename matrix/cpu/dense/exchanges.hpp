#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include <gusset/views.hpp>

namespace gusset::detail::cpu {

/// Two rows.
using Exchange = std::array<int, 2>;

/// From getrf's pivots.
inline std::vector<Exchange> exchanges_of(std::span<const int> pivots) {
  std::vector<Exchange> exchanges(pivots.size());
  for (int i = 0; i < std::ssize(pivots); ++i) exchanges[i] = {i, pivots[i] - 1};
  return exchanges;
}

/// Makes the exchanges in turn, or undoes them. They are composed first, so that each entry moves once.
template <class F>
void exchange_rows(MatrixView<F> Y, std::span<const Exchange> exchanges, bool undo) {
  std::vector<int> order(Y.rows);
  std::iota(order.begin(), order.end(), 0);
  Index first = Y.rows;
  for (const auto& [i, j] : exchanges) {
    std::swap(order[i], order[j]);
    if (i != j) first = std::min<Index>({first, i, j});
  }
  std::vector<F> held(Y.rows);
  for (Index j = 0; j < Y.cols; ++j) {
    F* const column = &Y(0, j);
    std::copy(column + first, column + Y.rows, held.begin() + first);
    if (undo) {
      for (Index i = first; i < Y.rows; ++i) column[order[i]] = held[i];
    } else {
      for (Index i = first; i < Y.rows; ++i) column[i] = held[order[i]];
    }
  }
}

}  // namespace gusset::detail::cpu
