// A = L S L' on a variable band of tiles, where S = diag(+-1) is the identity for Cholesky.
//
// A thread takes one row of tiles at a time and works along it, so the row stays in its cache while the earlier rows
// stream past. It waits only when it reaches a column whose own row is unfinished. Each tile's sums run in a fixed
// order, so the factors are the same for any number of threads.
#include <array>
#include <atomic>
#include <limits>
#include <thread>
#include <utility>

#include "matrix/cpu/factors.hpp"
#include "matrix/cpu/sparse/tile_kernels.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

using Tile = TileLayout::Tile;

template <class F>
class TileFactors final : public HostFactors {
 public:
  TileFactors(const FactorOptions& options, std::shared_ptr<Scratch> memory)
      : shared_layout_(options.symbolic->tiles),
        layout_(*shared_layout_),
        indefinite_(options.method == Factorization::ldlt),
        memory_(std::move(memory)),
        envelope_(Index{layout_.rows()} * panels, 0),
        pivots_(Index{layout_.rows()} * tile_size),
        has_negative_(layout_.rows(), 0) {}

  /// Returns the place of the first pivot that failed, or -1.
  Index factor(const ScaledMatrix& matrix, const FactorOptions& options, int threads) {
    std::vector<std::atomic<State>> states(layout_.rows());
    std::vector<Index> failures(layout_.rows(), -1);
    std::atomic<bool> broken{false};
    const int team = layout_.flops > 2e7 ? threads : 1;
    pipelined_for(team, layout_.rows(), 1, [&](Index ticket, Index) {
      const Tile row = layout_.schedule[ticket];
      try {
        checkpoint(std::pow(double(layout_.row_starts[ticket]) / layout_.tiles(), matrix.entries.structure ? 1 : 1.5));
      } catch (...) {
        states[row] = State::failed;
        throw;
      }
      if (broken && !matrix.entries.structure) return states[row].store(State::failed);  // it needs every earlier row
      const FlushSubnormals flush;
      expand(matrix, options, row);
      const bool reached = eliminate(row, states);
      const int bad = reached ? factor_diagonal(row) : -1;
      if (bad >= 0) broken = true;
      if (bad >= 0) failures[row] = Index{row} * tile_size + bad;
      states[row].store(reached && bad < 0 ? State::done : State::failed, std::memory_order_release);
    });
    for (const Index place : failures)
      if (place >= 0) return place;
    if (!indefinite_)
      parallel_for(team, layout_.rows(), 16, [&](Index begin, Index end) { invert_diagonals(begin, end); });
    return -1;
  }

  /// Whether the Cholesky pivot that failed there is far more negative than rounding, magnified by the smallest earlier
  /// one, would have made it.
  bool is_plainly_negative(Index place) const {
    const double least = place == 0 ? 1 : *std::min_element(pivots_.begin(), pivots_.begin() + place);
    return -pivots_[place] * least > 1e3 * std::numeric_limits<F>::epsilon();
  }

  Index bytes() const override { return memory_->bytes(); }
  Determinant determinant(Engine& /*engine*/) const override { return pivot_determinant(pivots_); }

  void substitute(Block X, bool /*transposed*/, int threads, Scratch& scratch) const override {
    solve_on_copy<F>(X, &layout_.order, std::ssize(pivots_), scratch, [&](MatrixView<F> Y) {
      // As in the factorization, threads take rows in turn. Groups of columns are independent of each other.
      constexpr Index group = 8;
      const Index groups = (Y.cols + group - 1) / group;
      const Index rows = layout_.rows();
      const int team = Index{layout_.tiles()} * Y.cols > 128 ? threads : 1;
      for (const bool back : {false, true}) {
        std::vector<std::atomic<State>> states(rows * groups);
        pipelined_for(team, rows * groups, 1, [&](Index ticket, Index) {
          const FlushSubnormals flush;
          const Tile row = layout_.schedule[back ? rows - 1 - ticket / groups : ticket / groups];
          const Index left = ticket % groups * group;
          const auto own_states = std::span(states).subspan(ticket % groups * rows, rows);
          substitute_row(row, back, Y.columns(left, std::min(group, Y.cols - left)), own_states);
          own_states[row].store(State::done, std::memory_order_release);
        });
      }
    });
  }

 private:
  using Kernel = TileKernels<F>;
  enum class State : char { pending, done, failed };

  struct alignas(64) Spare {
    F data[tile_entries];
  };

  static constexpr int panels = Kernel::panels;

  static State await(const std::atomic<State>& state) {
    while (state.load(std::memory_order_acquire) == State::pending) std::this_thread::yield();
    return state.load(std::memory_order_relaxed);
  }

  F* tile(Tile index) const { return reinterpret_cast<F*>(memory_->data()) + Index{index} * tile_entries; }
  F sign(Tile row, int i) const { return pivots_[Index{row} * tile_size + i] < 0 ? -1 : 1; }

  typename Kernel::Margins margins(Tile row, Tile column) const {
    typename Kernel::Margins result{};
    for (int s = 0; s < panels && !indefinite_; ++s)  // pivoting mixes a tile's columns
      result[s] = std::clamp(envelope_[Index{row} * panels + s] - column * tile_size, 0, tile_size) / 8 * 8;
    return result;
  }

  void expand(const ScaledMatrix& matrix, const FactorOptions& options, Tile row) {
    const Index top = Index{row} * tile_size;
    if (matrix.entries.structure)
      prefetch_rows(matrix.entries, layout_.order, top, std::min(top + tile_size, matrix.entries.n));
    const auto columns = layout_.column_of.begin();
    std::fill(tile(layout_.row_starts[row]), tile(layout_.row_starts[row + 1]), F{0});
    if (!matrix.entries.structure)
      with_values(matrix.entries, [&](const auto* values) { expand_full(matrix, values, options, row); });
    Tile index = layout_.diagonal(row);
    const Lines rows{layout_.order, layout_.order};
    for (int i = 0; i < tile_size; ++i) {
      const Index place = top + i;
      if (place >= matrix.entries.n) {
        tile(layout_.diagonal(row))[Kernel::at(i, i)] = 1;
        continue;
      }
      if (!matrix.entries.structure) continue;
      Equation& first = envelope_[place / Kernel::panel];
      if (i % Kernel::panel == 0) first = static_cast<Equation>(place);
      expand_line<double>(matrix, options, rows, place, 0, place, [&](Index j, double value) {
        first = std::min(first, static_cast<Equation>(j));
        const auto column = static_cast<Tile>(j / tile_size);
        if (columns[index] != column) {
          index = layout_.diagonal(row) - (row - column);  // right unless the row has gaps
          if (index < layout_.row_starts[row] || columns[index] != column)
            index = static_cast<Tile>(
                std::lower_bound(columns + layout_.row_starts[row], columns + layout_.diagonal(row), column) - columns);
        }
        tile(index)[Kernel::at(i, static_cast<int>(j % tile_size))] = static_cast<F>(value);
      });
    }
  }

  /// For a full matrix, which has every tile and keeps its order.
  template <class T>
  void expand_full(const ScaledMatrix& matrix, const T* values, const FactorOptions& options, Tile row) {
    const MatrixView<const T> A{values, matrix.entries.n, matrix.entries.n, matrix.entries.stride};
    const double* scales = matrix.row_scale.get();
    const Index top = Index{row} * tile_size;
    const Index end = std::min(A.rows, top + tile_size);
    const auto column_at = [&](Index j) {
      return tile(layout_.row_starts[row] + static_cast<Tile>(j / tile_size)) + Kernel::at(0, j % tile_size);
    };
    const Index plain_end = options.average || end - top < tile_size ? 0 : top;  // whole tiles of the entries as given
    vectorised([&](auto) {
      for (Index j = 0; j < plain_end; ++j) {
        for (Index i = top; i < end; i += 64 / sizeof(T)) __builtin_prefetch(&A(i, j + 8));
        for (int first = 0; first < tile_size; first += Kernel::panel) {
          F* to = column_at(j) + Kernel::at(first, 0);
          const T* from = &A(top + first, j);
#pragma omp simd
          for (int i = 0; i < Kernel::panel; ++i) to[i] = static_cast<F>(from[i] * scales[top + first + i] * scales[j]);
        }
      }
    });
    for (Index j = plain_end; j < end; ++j)
      for (Index i = std::max(top, j); i < end; ++i) {
        const double entry = options.average ? A(i, j) + (double(A(j, i)) - A(i, j)) / 2 : A(i, j);
        column_at(j)[Kernel::at(static_cast<int>(i - top), 0)] =
            static_cast<F>(entry * scales[i] * scales[j] + (i == j ? options.shift : 0));
      }
  }

  /// Turns the row's tiles into L's, and updates its diagonal tile. False if a row that it needs has failed.
  bool eliminate(Tile row, const std::vector<std::atomic<State>>& states) {
    for (Tile index = layout_.row_starts[row];; ++index) {
      const Tile column = layout_.column_of[index];
      if (column != row && await(states[column]) == State::failed) return false;
      update(index, row, column);
      if (column == row) return true;
      indefinite_ ? multiply_by_inverse(index, column)
                  : Kernel::divide(tile(index), tile(layout_.diagonal(column)), margins(row, column));
    }
  }

  /// C(I, J) -= L(I, K) S(K) L(J, K)' for each K that rows I and J share.
  void update(Tile index, Tile row, Tile column) {
    Spare signed_copy;
    Tile own = layout_.row_starts[row];
    Tile other = layout_.row_starts[column];
    while (own < index && other < layout_.diagonal(column)) {
      const Tile k = layout_.column_of[own];
      if (k != layout_.column_of[other]) {
        ++(k < layout_.column_of[other] ? own : other);
        continue;
      }
      const F* left = tile(own);
      if (has_negative_[k] != 0) left = with_signs(left, k, signed_copy.data);
      Kernel::subtract_product(tile(index), {left, margins(row, k)}, {tile(other), margins(column, k)}, row == column,
                               tile(other + 1));
      ++own;
      ++other;
    }
  }

  /// to = from S(k).
  F* with_signs(const F* from, Tile k, F* to) const {
    for (int at = 0; at < tile_entries; at += Kernel::panel) {
      const F column_sign = sign(k, at / Kernel::panel % tile_size);
      for (int i = at; i < at + Kernel::panel; ++i) to[i] = column_sign * from[i];
    }
    return to;
  }

  /// C = C W' S.
  void multiply_by_inverse(Tile index, Tile column) {
    Spare negated;
    F* C = tile(index);
    std::transform(C, C + tile_entries, negated.data, std::negate<>());
    std::fill_n(C, tile_entries, F{0});
    Kernel::subtract_product(C, {negated.data}, {tile(layout_.diagonal(column))}, false, C);
    if (has_negative_[column] != 0) with_signs(C, column, C);
  }

  int factor_diagonal(Tile row) {
    F* D = tile(layout_.diagonal(row));
    double* pivots = &pivots_[Index{row} * tile_size];
    if (!indefinite_) return Kernel::cholesky(D, pivots);
    PivotingTile work;
    for (int j = 0; j < tile_size; ++j)
      for (int i = j; i < tile_size; ++i) work.a[i][j] = work.a[j][i] = D[Kernel::at(i, j)];
    const int bad = Kernel::factor_indefinite(work);
    for (int j = 0; j < tile_size; ++j)
      for (int i = 0; i < tile_size; ++i) D[Kernel::at(i, j)] = static_cast<F>(work.w[i][j]);
    std::copy_n(work.pivot, tile_size, pivots);
    has_negative_[row] = static_cast<char>(std::ranges::min(work.pivot) < 0);
    return bad;
  }

  /// Replaces each Cholesky diagonal tile by its inverse W, for the solves. The factorization divides by the tile
  /// itself, which is stabler.
  void invert_diagonals(Index begin, Index end) {
    const FlushSubnormals flush;
    for (auto row = static_cast<Tile>(begin); row < end; ++row) {
      F* D = tile(layout_.diagonal(row));
      Spare transpose{};
      for (int i = 0; i < tile_size; ++i) transpose.data[Kernel::at(i, i)] = 1;
      Kernel::divide(transpose.data, D, {});
      for (int j = 0; j < tile_size; ++j)
        for (int i = 0; i < tile_size; ++i) D[Kernel::at(i, j)] = transpose.data[Kernel::at(j, i)];
    }
  }

  /// Block `row` of inv(L) Y, or going back, of inv(L') S Y. Subtracts each tile of that row, or the transpose of each
  /// in that column, times the block that it couples to, and multiplies by W or W'. The nearest tile comes last, as
  /// its block is the last to be ready. A few tiles at a time, so that later columns of Y find them in the cache.
  void substitute_row(Tile row, bool back, MatrixView<F> Y, std::span<const std::atomic<State>> states) const {
    for (Index j = 0; j < Y.cols && back && has_negative_[row] != 0; ++j)
      for (int i = 0; i < tile_size; ++i) Y(Index{row} * tile_size + i, j) *= sign(row, i);
    const auto& starts = back ? layout_.column_starts : layout_.row_starts;
    const Tile count = starts[row + 1] - starts[row] - 1;
    constexpr Tile batch = 8;
    const F* tiles[batch];
    const F* blocks[batch];
    for (Tile first = 0; first < count; first += batch) {
      const Tile size = std::min(batch, count - first);
      for (Index j = 0; j < Y.cols; ++j) {
        for (Tile t = 0; t < size; ++t) {
          const Tile index = back ? layout_.by_column[starts[row + 1] - 1 - first - t] : starts[row] + first + t;
          const Tile coupled = (back ? layout_.row_of : layout_.column_of)[index];
          await(states[coupled]);
          tiles[t] = tile(index);
          blocks[t] = &Y(Index{coupled} * tile_size, j);
        }
        Kernel::apply(&Y(Index{row} * tile_size, j), -1, tiles, blocks, size, back);
      }
    }
    alignas(64) F rest[tile_size];
    tiles[0] = tile(layout_.diagonal(row));
    blocks[0] = rest;
    for (Index j = 0; j < Y.cols; ++j) {
      F* block = &Y(Index{row} * tile_size, j);
      for (int i = 0; i < tile_size; ++i) rest[i] = std::exchange(block[i], F{0});
      Kernel::apply(block, 1, tiles, blocks, 1, back);
    }
  }

  std::shared_ptr<const TileLayout> shared_layout_;
  const TileLayout& layout_;
  bool indefinite_;
  std::shared_ptr<Scratch> memory_;  ///< L, with the inverse W of each diagonal tile in its place
  std::vector<Equation> envelope_;   ///< by panel of rows: no entry, and so no fill, lies left of this place
  std::vector<double> pivots_;
  std::vector<char> has_negative_;  ///< by row of tiles
};

}  // namespace

Factored factor_tiles(const ScaledMatrix& matrix, const FactorOptions& options, int threads, FactorMemory& memory) {
  return with_real_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<TileFactors<F>>(
        options, memory.take(Index{sizeof(F)} * tile_entries * options.symbolic->tiles->tiles()));
    const Index failed = factors->factor(matrix, options, threads);
    if (failed < 0) return {factors};
    return {.failed_equation = options.symbolic->tiles->order.equation[std::min(failed, matrix.entries.n - 1)],
            .indefinite = options.rough && !matrix.entries.structure && factors->is_plainly_negative(failed)};
  });
}

}  // namespace gusset::detail::cpu
