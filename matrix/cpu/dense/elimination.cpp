// A step applies one panel to each later block, as a task. Its first task goes on to factor the next panel, beside the
// others. No step ends in a barrier: a task waits only for what it reads, and every entry gets its updates in order.
#include "matrix/cpu/dense/elimination.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "matrix/cpu/dense/block_kernels.hpp"
#include "matrix/cpu/dense/exchanges.hpp"
#include "matrix/cpu/sparse/simd.hpp"
#include "matrix/cpu/team.hpp"

namespace gusset::detail::cpu {
namespace {

template <class F>
class Steps {
 public:
  Steps(Index n, Factorization method, int threads)
      : team(team_to_factor(n, scalar_of<F>, method == Factorization::lu ? 2.0 / 3 : 1.0 / 3, threads)),
        width(width_for(n, team)),
        blocks((n + width - 1) / width),
        n_(n),
        updates_(blocks) {}

  Index first(Index block) const { return block * width; }
  Index size(Index block) const { return std::min(width, n_ - first(block)); }

  /// factor(k) returns the info of panel k by itself, and update(k, j) applies that panel to block j. What panel k is
  /// packed into is free again for panel k + 2.
  template <class Factor, class Update>
  int run(const Factor& factor, const Update& update) {
    const auto factor_panel = [&](Index k) {
      if (const int info = factor(k); info != 0) info_ = int(first(k)) + info;
      if (info_ == 0) panels_.store(k + 1, std::memory_order_release);
    };
    std::vector<std::array<Index, 2>> tasks{{-1, 0}};
    for (Index k = 0; k < blocks; ++k)
      for (Index j = k + 1; j < blocks; ++j) tasks.push_back({k, j});
    pipelined_for(team, std::ssize(tasks), 1, [&](Index ticket, Index) {
      const FlushSubnormals flush;
      const auto [k, j] = tasks[ticket];
      if (!reaches(panels_, k + 1) || !reaches(updates_[j], k)) return;
      checkpoint(1 - std::pow(1 - double(std::max<Index>(k, 0)) / double(blocks), 3));
      if (k >= 0) update(k, j);
      updates_[j].store(k + 1, std::memory_order_release);
      if (j > k + 1) return;
      for (Index later = j; later < blocks; ++later)
        if (!reaches(updates_[later], k)) return;
      factor_panel(j);
    });
    return info_;
  }

  /// Waits for a count, and says false if a pivot has failed.
  bool reaches(const std::atomic<Index>& counter, Index count) const {
    while (info_ == 0 && counter.load(std::memory_order_acquire) < count) {
      checkpoint();
      std::this_thread::yield();
    }
    return info_ == 0;
  }

  const int team;
  const Index width;
  const Index blocks;

 private:
  /// Wide panels make the faster products. But they are factored one after another, in about n^2 width flops, and that
  /// should not outlast a thread's share of n^3.
  static Index width_for(Index n, Index threads) {
    constexpr Index unit = 64 / parts_in<F>, most_units = ComplexScalar<F> ? 4 : 3;
    return std::min(n, unit * std::clamp<Index>((n / (4 * threads) + unit / 2) / unit, 1, most_units));
  }

  Index n_;
  std::vector<std::atomic<Index>> updates_;  ///< how many panels each block has had
  std::atomic<Index> panels_{0};             ///< how many are factored
  std::atomic<int> info_{0};
};

// ---- Cholesky ----

template <class F>
int cholesky_by_columns(MatrixView<F> A) {
  int info = 0;
  vectorised([&](auto) {
    for (Index j = 0; j < A.cols; ++j) {
      F* const column = &A(0, j);
      if (!(std::real(column[j]) > 0)) return void(info = int(j) + 1);
      const RealOf<F> root = std::sqrt(std::real(column[j])), inverse = 1 / root;
      column[j] = root;
      for (Index i = j + 1; i < A.rows; ++i) column[i] *= inverse;
      for (Index k = j + 1; k < A.cols; ++k) {
        const F multiplier = conjugate(column[k]);
#pragma omp simd
        for (Index i = k; i < A.rows; ++i) A(i, k) -= times(column[i], multiplier);
      }
    }
  });
  return info;
}

/// A diagonal block, by halves. `room` takes it packed.
template <class F>
int cholesky_of_block(MatrixView<F> A, RealOf<F>* room) {
  constexpr Index leaf = 16;
  if (A.rows <= leaf) return cholesky_by_columns(A);
  const Index half = (A.rows / 2 + leaf - 1) / leaf * leaf, rest = A.rows - half;
  if (const int info = cholesky_of_block(block_of(A, 0, 0, half, half), room); info != 0) return info;
  const Triangle<F> L{room, half, true, false};
  L.pack({A.data, A.stride});
  const MatrixView<F> rows = block_of(A, half, 0, rest, half), U = block_of(A, 0, half, half, rest);
  const MatrixView<F> corner = block_of(A, half, half, rest, rest);
  divide_rows(L, rows, U, true);
  update_rows(corner, rows, U, room);
  const int info = cholesky_of_block(corner, room);
  return info == 0 ? 0 : int(half) + info;
}

// ---- LU ----

/// The factors of some columns, from their diagonal down, ready to be applied to columns on their right.
template <class F>
class LuPanel {
 public:
  static Index room_for(Index rows, Index width) { return packed_size<F>(width, width) + packed_size<F>(rows, width); }

  LuPanel(RealOf<F>* room, Index rows, Index width)
      : square_{room, width, true, true}, below_{room + packed_size<F>(width, width), rows - width, width} {}

  void pack(MatrixView<F> A) const {
    square_.pack({A.data, A.stride});
    below_.pack({A.data + square_.size, A.stride});
  }

  void apply(MatrixView<F> Y) const {
    const MatrixView<F> U = rows_of(Y, 0, square_.size);
    square_.solve(U);
    below_.subtract(rows_of(Y, square_.size, below_.rows), U);
  }

 private:
  Triangle<F> square_;
  Rectangle<F> below_;
};

/// The exchanges of the rows [begin, end). A few columns go together, since each load must wait for the stores before
/// it.
template <class F>
void swap_rows(MatrixView<F> Y, const int* pivots, Index begin, Index end) {
  const auto swap = [&]<int together>(Index left, Width<together>) {
    for (Index i = begin; i < end; ++i) {
      F *const upper = &Y(i, left), *const lower = &Y(pivots[i] - 1, left), held[2][together];
      if (upper == lower) continue;
      for (int j = 0; j < together; ++j) {
        __builtin_prefetch(lower + (together + j) * Y.stride, 1);
        held[0][j] = upper[j * Y.stride];
        held[1][j] = lower[j * Y.stride];
      }
      for (int j = 0; j < together; ++j) {
        upper[j * Y.stride] = held[1][j];
        lower[j * Y.stride] = held[0][j];
      }
    }
  };
  Index left = 0;
  for (; left + 4 <= Y.cols; left += 4) swap(left, Width<4>{});
  for (; left < Y.cols; ++left) swap(left, Width<1>{});
}

/// The first of the largest entries, by the leading 32 bits of their sizes, which share an integer with their places.
template <class F>
Index largest_entry(const F* column, Index begin, Index end) {
  std::int64_t best = 0;
#pragma omp simd reduction(max : best)
  for (Index i = begin; i < end; ++i)
    best = std::max(
        best, (std::bit_cast<std::int64_t>(double(magnitude(column[i]))) & 0x7fff'ffff'0000'0000) | (0xffff'ffff - i));
  return 0xffff'ffff - (best & 0xffff'ffff);
}

template <class F>
int lu_by_columns(MatrixView<F> A, int* pivots, Index left, Index right) {
  int info = 0;
  vectorised([&](auto) {
    for (Index j = left; j < right; ++j) {
      F* const column = &A(0, j);
      const Index row = largest_entry(column, j, A.rows);
      if (magnitude(column[row]) < std::numeric_limits<RealOf<F>>::min()) return void(info = int(j) + 1);
      pivots[j] = int(row) + 1;
      for (Index k = left; k < right; ++k) std::swap(A(j, k), A(row, k));
      const F inverse = F{1} / column[j];
#pragma omp simd
      for (Index i = j + 1; i < A.rows; ++i) column[i] = times(column[i], inverse);
      for (Index k = j + 1; k < right; ++k) {
        F* const later = &A(0, k);
        const F multiplier = later[j];
#pragma omp simd
        for (Index i = j + 1; i < A.rows; ++i) later[i] -= times(column[i], multiplier);
      }
    }
  });
  return info;
}

/// The columns [left, right) of the whole matrix, by halves. `room` takes them packed.
template <class F>
int lu_of_panel(MatrixView<F> A, int* pivots, Index left, Index right, RealOf<F>* room) {
  if (right - left <= held_rows) return lu_by_columns(A, pivots, left, right);
  const Index middle = right - std::max<Index>(1, (right - left) / 2 / held_rows) * held_rows, rows = A.rows - left;
  if (const int info = lu_of_panel(A, pivots, left, middle, room); info != 0) return info;
  const LuPanel<F> half(room, rows, middle - left);
  half.pack(block_of(A, left, left, rows, middle - left));
  swap_rows(A.columns(middle, right - middle), pivots, left, middle);
  half.apply(block_of(A, left, middle, rows, right - middle));
  if (const int info = lu_of_panel(A, pivots, middle, right, room); info != 0) return info;
  swap_rows(A.columns(left, middle - left), pivots, middle, right);
  return 0;
}

}  // namespace

// Its blocks are of rows, so that the rows of a panel are divided by different tasks.
template <class F>
int factor_cholesky(MatrixView<F> A, int threads) {
  Steps<F> steps(A.rows, Factorization::cholesky, threads);
  const Index width = steps.width, square = packed_size<F>(width, width);
  const HostArray<F> transposes("the factors' workspace", width, 2 * A.rows);
  const HostArray<RealOf<F>> triangles("the factors' workspace", square, 2);
  PerThread<HostArray<RealOf<F>>> rooms(steps.team);
  rooms.make_all("the factors' workspace", square);
  std::vector<std::atomic<Index>> divided(steps.blocks);
  const auto diagonal = [&](Index k) { return Triangle<F>{&triangles[k % 2 * square], steps.size(k), true, false}; };
  return steps.run(
      [&](Index k) {
        const MatrixView<F> block = block_of(A, steps.first(k), steps.first(k), steps.size(k), steps.size(k));
        const int info = cholesky_of_block(block, rooms.get().data());
        if (info == 0 && k + 1 < steps.blocks) diagonal(k).pack({block.data, block.stride});
        return info;
      },
      [&](Index k, Index i) {
        const Index top = steps.first(i), count = steps.size(i), left = steps.first(k + 1), wide = top + count - left;
        const MatrixView<F> U{&transposes[k % 2 * width * A.rows], width, A.rows};
        const MatrixView<F> rows = block_of(A, top, steps.first(k), count, width);
        divide_rows(diagonal(k), rows, U.columns(top, count), true);
        divided[i].store(k + 1, std::memory_order_release);
        for (Index earlier = k + 1; earlier < i; ++earlier)
          if (!steps.reaches(divided[earlier], k + 1)) return;
        update_rows(block_of(A, top, left, count, wide), rows, U.columns(left, wide), rooms.get().data());
      });
}

// Its blocks are of columns, within which the rows are exchanged.
template <class F>
int factor_lu(MatrixView<F> A, std::span<int> pivots, int threads) {
  Steps<F> steps(A.rows, Factorization::lu, threads);
  const Index n = A.rows, each = LuPanel<F>::room_for(n, steps.width);
  const HostArray<RealOf<F>> rooms("the factors' workspace", each, 2);
  const auto panel = [&](Index k) { return LuPanel<F>(&rooms[k % 2 * each], n - steps.first(k), steps.size(k)); };
  const int info = steps.run(
      [&](Index k) {
        const Index left = steps.first(k), right = left + steps.size(k);
        if (const int failed = lu_of_panel(A, pivots.data(), left, right, &rooms[k % 2 * each]); failed != 0)
          return failed - int(left);
        if (right < n) panel(k).pack(block_of(A, left, left, n - left, right - left));
        return 0;
      },
      [&](Index k, Index j) {
        const MatrixView<F> Y = A.columns(steps.first(j), steps.size(j));
        swap_rows(Y, pivots.data(), steps.first(k), steps.first(k + 1));
        panel(k).apply(rows_of(Y, steps.first(k), n - steps.first(k)));
      });
  if (info != 0) return info;
  const std::vector<Exchange> exchanges = exchanges_of(pivots);
  parallel_for(steps.team, steps.blocks - 1, 1, [&](Index k, Index) {  // each panel gets all the later ones at once
    exchange_rows(A.columns(steps.first(k), steps.width), std::span(exchanges).subspan(steps.first(k + 1)), false);
  });
  return 0;
}

template <class F>
Bytes elimination_bytes(Index n, Factorization method, int threads) {
  const Steps<F> steps(n, method, threads);
  const Index width = steps.width, squares = 2 + steps.team;
  const Index numbers = method == Factorization::lu
                            ? 2 * LuPanel<F>::room_for(n, width)
                            : 2 * parts_in<F> * width * n + squares * packed_size<F>(width, width);
  return Bytes(sizeof(RealOf<F>)) * Bytes(numbers);
}

#define GUSSET_INSTANTIATE(F)                                     \
  template int factor_cholesky(MatrixView<F>, int);               \
  template Bytes elimination_bytes<F>(Index, Factorization, int); \
  template int factor_lu(MatrixView<F>, std::span<int>, int);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE

}  // namespace gusset::detail::cpu
