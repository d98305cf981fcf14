// A block of a full matrix, copied into the order in which a product with many columns reads it.
//
// The BLAS would copy both operands, and a scaled or mirrored matrix would need a copy before that. Here the columns
// are read where they lie, and a task is one thread's work, so a pass never waits for the BLAS's own threads.
#pragma once

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/sparse/simd.hpp"

namespace gusset::detail::cpu {

/// It stays in the second cache while `held_rows` columns at a time pass through the first.
constexpr int block_rows = 128;
constexpr int block_depth = 256;

/// Cuts a result into tasks: blocks of rows in order, each in as many groups of columns as keep the threads busy.
class Blocks {
 public:
  struct Task {
    Index top;
    Index rows;
    Index left;
    Index columns;
  };

  Blocks(Index rows, Index columns, int threads) : rows_(rows), columns_(columns) {
    // As in threads_for_pass, brief work would lose more to the BLAS's idle threads than a team could save it.
    team_ = rows > 1536 || rows * rows * columns > 150'000'000 ? thread_count(threads) : 1;
    constexpr Index narrowest = 8 * Index{held_rows};  // each group copies the matrix again
    const Index wanted = std::clamp<Index>(10 * Index{team_} / pieces(rows, block_rows), 1, pieces(columns, narrowest));
    width_ = team_ == 1 ? columns : pieces(pieces(columns, wanted), held_rows) * held_rows;
  }

  int team() const { return team_; }
  Index groups() const { return pieces(columns_, width_); }
  Index count() const { return pieces(rows_, block_rows) * groups(); }

  Task operator[](Index ticket) const {
    const Index top = ticket / groups() * block_rows, left = ticket % groups() * width_;
    return {top, std::min<Index>(block_rows, rows_ - top), left, std::min(width_, columns_ - left)};
  }

 private:
  static Index pieces(Index count, Index size) { return (count + size - 1) / size; }

  Index rows_;
  Index columns_;
  int team_;
  Index width_;
};

/// Strips of as many rows as the registers hold, each column by column. `bytes` is the width of a vector.
template <class F, int bytes>
class PackedBlock {
  using S = Simd<F, bytes>;

 public:
  static constexpr int strip = S::most_across * S::lanes;

  /// In room for block_rows x block_depth numbers.
  PackedBlock(F* room, Index rows, Index depth) : data_(room), rows_(int(rows)), depth_(int(depth)) {
    if (rows_ % strip != 0) std::fill_n(&(*this)(rows_ / strip * strip, 0), strip * depth_, F{0});
  }

  F& operator()(int i, int k) const { return data_[i / strip * strip * depth_ + k * strip + i % strip]; }

  /// Sets each entry to entry(i, k), in an order that suits a source by columns or by rows.
  template <class Entry>
  void fill(bool by_rows, const Entry& entry) const {
    constexpr int line = std::min(8, strip);
    for (int left = 0; left < depth_ && !by_rows; ++left)
      for (int top = 0; top < rows_; top += strip) fill_run(top, std::min(strip, rows_ - top), left, entry);
    for (int top = 0; top < rows_ && by_rows; top += line)
      for (int left = 0; left < depth_; ++left) fill_run(top, std::min(line, rows_ - top), left, entry);
  }

  /// Y += sign times the block times X, for at most `held_rows` columns. The block's products are summed first.
  template <class G>
  void add_product(MatrixView<G> Y, int sign, MatrixView<const F> X) const {
    for (int top = 0; top < rows_; top += strip) {
      alignas(64) F sums[held_rows][strip] = {};
      const F* const entries = &(*this)(top, 0);
      for (Index j = 0; j < Y.cols; ++j)
        for (int i = 0; i < strip; i += 64 / sizeof(G)) __builtin_prefetch(&Y(top + i, j), 1);
      S::template subtract_products<S::most_across>(
          held_rows, depth_, [&](int j) { return &X(0, std::min<Index>(j, X.cols - 1)); }, 1,
          [&](int k) { return entries + k * strip; }, [&](int j, int v) { return sums[j] + v * S::lanes; }, -sign,
          entries);
      const int count = std::min(strip, rows_ - top);
      for (Index j = 0; j < Y.cols; ++j) {
        G* const y = &Y(top, j);
#pragma omp simd
        for (int i = 0; i < count; ++i) y[i] += sums[j][i];
      }
    }
  }

 private:
  template <class Entry>
  void fill_run(int top, int count, int k, const Entry& entry) const {
    F* const run = &(*this)(top, k);
#pragma omp simd
    for (int i = 0; i < count; ++i) run[i] = entry(top + i, k);
  }

  F* data_;
  int rows_;
  int depth_;
};

}  // namespace gusset::detail::cpu
