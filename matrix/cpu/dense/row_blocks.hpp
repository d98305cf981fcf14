#pragma once

#include "matrix/cpu/dense/block_kernels.hpp"
#include "matrix/cpu/sparse/simd.hpp"
#include "matrix/cpu/team.hpp"

namespace gusset::detail::cpu {

/// Cuts a result into tasks: blocks of rows in order, each in as many groups of columns as keep the threads busy.
template <class F>
class RowBlocks {
 public:
  struct Task {
    Index top;
    Index rows;
    Index left;
    Index columns;
  };

  RowBlocks(Index rows, Index columns, int threads) : rows_(rows), columns_(columns) {
    team_ = team_to_solve(rows, scalar_of<F>, columns, threads);
    constexpr Index narrowest = 8 * Index{held_rows};  // each group copies the matrix again
    const Index wanted =
        std::clamp<Index>(10 * Index{team_} / pieces(rows, block_rows<F>), 1, pieces(columns, narrowest));
    width_ = team_ == 1 ? columns : pieces(pieces(columns, wanted), held_rows) * held_rows;
  }

  int team() const { return team_; }
  Index groups() const { return pieces(columns_, width_); }
  Index count() const { return pieces(rows_, block_rows<F>) * groups(); }

  Task operator[](Index ticket) const {
    const Index top = ticket / groups() * block_rows<F>, left = ticket % groups() * width_;
    return {top, std::min<Index>(block_rows<F>, rows_ - top), left, std::min(width_, columns_ - left)};
  }

 private:
  static Index pieces(Index count, Index size) { return (count + size - 1) / size; }

  Index rows_;
  Index columns_;
  int team_;
  Index width_;
};

}  // namespace gusset::detail::cpu
