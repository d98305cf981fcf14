#include "matrix/cluster/passes.hpp"

#include "matrix/cpu/sweep.hpp"
#include "matrix/parallel.hpp"

namespace gusset::detail::cluster {
namespace {

template <class T>
MatrixView<const T> share_of(const Entries& entries, const T* values) {
  return {values, std::ssize(entries.spread->rows.owned), std::ssize(entries.spread->columns.owned)};
}

void note(Findings::Place& first, Index row, Index col, Index n) {
  first = std::min(first, Findings::Place(row + col * n));
}

/// The lower triangle against the upper one, which comes over transposed, a block of columns for each rank at a time.
template <class T>
void compare_triangles(Team& team, const Entries& entries, const T* values, Survey& survey) {
  const auto A = share_of(entries, values);
  const std::vector<Equation>& rows = entries.spread->rows.owned;
  const int n = int(entries.n);
  const int step = int(block) * team.grid_columns();
  const Layout layout = team.layout(n, n, A.rows);
  const Layout panel_layout = team.layout(n, step, A.rows);
  std::vector<T> panel(std::max<Index>(A.rows, 1) * block);
  const T keep = 1, drop = 0;
  team.meet();
  for (int left = 0; left < n; left += step) {
    const int width = std::min(step, n - left), height = n - left, corner = left + 1;
    GUSSET_SCALAPACK(T, tran)
    (&height, &width, &keep, values, &corner, &corner, layout.data(), &drop, panel.data(), &corner, &one,
     panel_layout.data());
    const Index first = left / step * block;
    for (Index local = first; local < std::min(A.cols, first + block); ++local) {
      const Index j = entries.spread->columns.owned[local];
      for (Index at = std::ranges::upper_bound(rows, j) - rows.begin(); at < A.rows; ++at) {
        const T mirror = panel[at + (local - first) * A.rows];
        if (A(at, local) == mirror) continue;
        const bool close = nearly_equal(A(at, local), mirror, T(survey.diagonal[rows[at]]), T(survey.diagonal[j]));
        note(close ? survey.found.inexact : survey.found.asymmetric, rows[at], j, n);
      }
    }
  }
}

std::vector<double> picked(const double* all, const std::vector<Equation>& lines) {
  std::vector<double> own(lines.size());
  std::ranges::transform(lines, own.begin(), [&](Equation line) { return all[line]; });
  return own;
}

/// This rank's part of the results for the lines [begin, end), which are the share's rows, or its columns.
template <Sweep kind, class T>
void sweep_lines(MatrixView<const T> A, bool transposed, const double* line_scales, const double* cross_scales,
                 const double* x, double* firsts, double* seconds, Index begin, Index end) {
  for (Index j = 0; !transposed && j < A.cols; ++j) {
    const double scale = cross_scales[j], unknown = x[j];
#pragma omp simd
    for (Index i = begin; i < end; ++i) {
      double first = firsts[i], second = seconds[i];
      accumulate<kind>(first, second, A(i, j), line_scales[i], scale, unknown);
      firsts[i] = first;
      seconds[i] = second;
    }
  }
  for (Index j = begin; transposed && j < end; ++j)
    for (Index i = 0; i < A.rows; ++i)
      accumulate<kind>(firsts[j], seconds[j], A(i, j), line_scales[j], cross_scales[i], x[i]);
}

}  // namespace

Survey survey_shares(Team& team, const Entries& entries, Look look) {
  const Spread& spread = *entries.spread;
  Survey survey{std::vector<double>(entries.n), {}};
  with_values(entries, [&](const auto* values) {
    const auto A = share_of(entries, values);
    for (Index local = 0; local < A.cols; ++local) {
      const Index j = spread.columns.owned[local];
      if (spread.rows.place[j] >= 0) survey.diagonal[j] = A(spread.rows.place[j], local);
      if (look == Look::diagonal || cpu::all_finite(values + local * A.rows, A.rows)) continue;
      for (Index at = 0; at < A.rows; ++at)
        if (!std::isfinite(A(at, local))) note(survey.found.not_finite, spread.rows.owned[at], j, entries.n);
    }
    team.reduce(survey.diagonal, MPI_SUM);
    if (look == Look::symmetry) compare_triangles(team, entries, values, survey);
  });
  std::array places{survey.found.not_finite, survey.found.asymmetric, survey.found.inexact};
  team.keep_least(places);
  survey.found = {places[0], places[1], places[2]};
  return survey;
}

void sweep_shares(Team& team, const Operand& matrix, Sweep kind, bool transposed, Block X, Block first, Block second,
                  int threads) {
  const Spread& spread = *matrix.entries.spread;
  const std::vector<Equation>& lines = (transposed ? spread.columns : spread.rows).owned;
  const std::vector<Equation>& crossed = (transposed ? spread.rows : spread.columns).owned;
  const std::vector<double> line_scales = picked((transposed ? matrix.column_scale : matrix.row_scale).get(), lines);
  const std::vector<double> cross_scales = picked((transposed ? matrix.row_scale : matrix.column_scale).get(), crossed);
  const std::span all_firsts(first.data, first.rows * first.cols), all_seconds(second.data, second.rows * second.cols);
  std::ranges::fill(all_firsts, 0);
  std::ranges::fill(all_seconds, 0);
  for (Index rhs = 0; rhs < first.cols; ++rhs) {
    const std::vector<double> x = kind == Sweep::product ? picked(&X(0, rhs), crossed) : cross_scales;
    std::vector<double> firsts(lines.size()), seconds(lines.size());
    with_values(matrix.entries, [&](const auto* values) {
      with_sweep(kind, [&](auto constant) {
        parallel_for(threads, std::ssize(lines), 2048, [&](Index begin, Index end) {
          sweep_lines<constant()>(share_of(matrix.entries, values), transposed, line_scales.data(), cross_scales.data(),
                                  x.data(), firsts.data(), seconds.data(), begin, end);
        });
      });
    });
    for (std::size_t at = 0; at < lines.size(); ++at) {
      first(lines[at], rhs) = firsts[at];
      second(lines[at], rhs) = seconds[at];
    }
  }
  team.reduce(all_firsts, kind == Sweep::product ? MPI_SUM : MPI_MAX);
  team.reduce(all_seconds, MPI_SUM);
}

}  // namespace gusset::detail::cluster
