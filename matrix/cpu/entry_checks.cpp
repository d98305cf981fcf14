#include <bit>
#include <mutex>

#include "matrix/base/random.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/sparse/simd.hpp"

namespace gusset::detail::cpu {
namespace {

/// Looks at lines [begin, end): the rows of a band matrix, or the columns of a full one.
template <class T>
class EntryChecker {
 public:
  EntryChecker(const Entries& entries, const T* values, std::span<const double> diagonal)
      : entries_(entries), values_(values), diagonal_(diagonal) {}

  Defects band(Index begin, Index end, bool symmetry) {
    const Structure& structure = *entries_.structure;
    MirrorImages images;
    for (Index i = begin; i < end; ++i) {
      const auto columns = structure.row(i);
      const T* row = values_ + structure.offsets[i];
      if (!all_finite(row, std::ssize(columns)))
        for (Index k = 0; k < std::ssize(columns); ++k)
          if (!std::isfinite(row[k])) note(found_.not_finite, i, columns[k]);
      for (Index k = 0; symmetry && columns[k] < i && found_.asymmetric == nowhere; ++k)
        compare(i, columns[k], row[k], values_[images.find(structure, i, structure.offsets[i] + k)]);
    }
    return found_;
  }

  Defects full(Index begin, Index end, bool symmetry) {
    const Index n = entries_.n;
    const MatrixView<const T> A{values_, n, n, entries_.stride};
    for (Index j = begin; j < end; ++j) {
      const Index first = entries_.lower ? j : 0;
      if (all_finite(&A(first, j), n - first)) continue;
      for (Index i = first; i < n; ++i)
        if (!std::isfinite(A(i, j))) note(found_.not_finite, i, j);
    }
    constexpr Index block = 32;
    for (Index top = begin; symmetry && top < n && found_.asymmetric == nowhere; top += block)
      for (Index j = begin; j < end; ++j)
        for (Index i = std::max(top, j + 1); i < std::min(n, top + block); ++i) compare(i, j, A(i, j), A(j, i));
    return found_;
  }

 private:
  void note(Position& first, Index row, Index col) const {
    first = std::min(first, static_cast<Position>(row + col * entries_.n));
  }

  void compare(Index i, Index j, T a_ij, T a_ji) {
    if (a_ij == a_ji) return;
    note(nearly_equal(a_ij, a_ji, T(diagonal_[i]), T(diagonal_[j])) ? found_.inexact : found_.asymmetric, i, j);
  }

  const Entries& entries_;
  const T* values_;
  std::span<const double> diagonal_;
  Defects found_;
};

/// Spares a scattered search for every mirror image. The sum of hash(i, j, a_ij) - hash(j, i, a_ji) vanishes for a
/// symmetric matrix, and otherwise with probability 2^-64. Even then, the residual would be that of the true entries.
template <class T>
bool is_exactly_symmetric(const Structure& structure, const T* values, int threads) {
  std::atomic<std::uint64_t> imbalance{0};
  parallel_for(threads, structure.n, grain_for(structure.mean_row_length()), [&](Index begin, Index end) {
    std::uint64_t sum = 0;
    vectorised([&](auto) {
      for (Index i = begin; i < end; ++i)
        for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
          const Index j = structure.columns[at];
          const std::uint64_t hash = scramble(scramble((std::min(i, j) << 32) + std::max(i, j)) ^
                                              std::bit_cast<std::uint64_t>(values[at] + 0.0));
          sum += hash * std::uint64_t(Index{j < i} - Index{j > i});
        }
    });
    imbalance += sum;
  });
  return imbalance == 0;
}

/// Whether the tile at (top, left), below the diagonal, is finite and equals its mirror image.
template <class T, int bytes>
bool is_mirrored(MatrixView<const T> A, Index top, Index left) {
  using S = Simd<T, bytes>;
  alignas(64) T image[tile_entries];
  for (int i = 0; i < tile_size; i += S::lanes) {
    const T* rows[S::lanes];
    for (int lane = 0; lane < S::lanes; ++lane) {
      rows[lane] = &A(left, top + i + lane);
      for (int j = 0; j < tile_size; j += 64 / sizeof(T))
        __builtin_prefetch(rows[lane] + j + tile_size * A.stride, 0, 2);
    }
    for (int j = 0; j < tile_size; j += S::lanes)
      S::transpose(rows, j, image + i + j * tile_size, std::make_integer_sequence<int, S::lanes>{});
  }
  int differences = 0;
  for (int j = 0; j < tile_size; ++j) {
    const T* const column = &A(top, left + j);
    for (int i = 0; i < tile_size; i += 64 / sizeof(T)) __builtin_prefetch(column + i + tile_size, 0, 2);
#pragma omp simd reduction(+ : differences)
    for (int i = 0; i < tile_size; ++i) differences += !(column[i] - image[i + j * tile_size] == 0);
  }
  return differences == 0;
}

/// Reads a sound symmetric matrix once, and gives up early on any other.
template <class T>
bool is_finite_and_symmetric(MatrixView<const T> A, int threads) {
  std::atomic<bool> sound{true};
  parallel_for(threads, A.cols, tile_size, [&](Index left, Index right) {
    for (Index top = left; top < A.rows && sound; top += tile_size) {
      bool same = true;
      if (top > left && top + tile_size <= A.rows) {
        vectorised([&](auto bytes) { same = is_mirrored<T, bytes()>(A, top, left); });
      } else {
        for (Index j = left; j < right; ++j)
          for (Index i = std::max(top, j); i < std::min(A.rows, top + tile_size); ++i) same &= A(i, j) - A(j, i) == 0;
      }
      if (!same) sound = false;
    }
  });
  return sound;
}

}  // namespace

CheckedEntries check_entries(const Entries& entries, Check level, int threads) {
  if (entries.is_complex()) return check_complex(entries, level, threads);
  const Structure* structure = entries.structure.get();
  const Index grain =
      structure != nullptr ? grain_for(structure->mean_row_length()) : std::max<Index>(64, grain_for(entries.n));
  CheckedEntries result{HostVector<double>(entries.n), {}};
  std::mutex mutex;
  with_values(entries, [&](const auto* values) {
    parallel_for(threads, entries.n, grain_for(16), [&](Index begin, Index end) {
      Index hint = 0;
      for (Index i = begin; i < end; ++i, ++hint)
        result.diagonal[i] = values[structure != nullptr ? structure->find(i, i, hint) : i + i * entries.stride];
    });
    if (level == Check::diagonal) return;
    if (level > Check::finite && structure == nullptr && !entries.lower &&
        is_finite_and_symmetric(entries.stored(values), threads_for_pass(entries, threads)))
      return;
    const bool symmetry =
        level > Check::finite && (structure == nullptr || !is_exactly_symmetric(*structure, values, threads));
    parallel_for(threads_for_pass(entries, threads), entries.n, grain, [&](Index begin, Index end) {
      EntryChecker checker(entries, values, result.diagonal);
      const Defects found =
          structure != nullptr ? checker.band(begin, end, symmetry) : checker.full(begin, end, symmetry);
      const std::lock_guard lock(mutex);
      result.found.merge(found);
    });
  });
  return result;
}

}  // namespace gusset::detail::cpu
