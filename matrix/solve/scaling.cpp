#include "matrix/solve/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numeric>

#include "matrix/cpu/passes.hpp"

namespace gusset::detail {
namespace {

/// floor(log2 |value|) for normal numbers; -1023 below them and 1024 above.
int exponent_of(double value) { return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023; }

/// 2^exponent, kept far enough from overflow to multiply with.
double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(std::clamp(exponent, -1000, 1000) + 1023) << 52);
}

/// The power of two s that puts s^2 |value| in [1/2, 2).
double inverse_root(double value) {
  const int exponent = std::abs(value) < 0x1p-1000 ? exponent_of(value * 0x1p100) - 100 : exponent_of(value);
  return power_of_two(-((exponent + 1) >> 1));
}

/// The power of two s that puts s |value| in [1, 2).
double inverse(double value) { return power_of_two(-exponent_of(value)); }

/// Measures the rows of the matrix under trial scales.
class RowNorms {
 public:
  RowNorms(Engine& engine, ScaledMatrix& matrix, int team)
      : threads(team),
        engine_(engine),
        vectors_(engine.vectors()),
        matrix_(matrix),
        n_(matrix.entries.length()),
        results_(vectors_.allocate(2 * n_)) {}

  void set(std::span<const double> row, std::span<const double> column) {
    set_scales(vectors_, matrix_, row, column, threads);
  }

  /// The largest entry of each row; valid until the next call.
  std::span<const double> maxima(bool transposed, Reduction kind = Reduction::sizes) {
    const Block results{results_.get(), n_, 2};
    engine_.reduce_rows(matrix_, kind, transposed, {}, results.columns(0, 1), results.columns(1, 1));
    const auto found = vectors_.download(results);
    sums_ = found.subspan(n_);
    std::mutex mutex;
    double most[2] = {};
    cpu::for_each_piece(threads, n_, 2, [&](Index j, Index begin, Index end) {
      double own = 0;
      for (Index i = begin; i < end; ++i) own = larger(own, found[j * n_ + i]);
      const std::lock_guard lock(mutex);
      most[j] = std::max(most[j], own);
    });
    largest_ = most[0];
    norm_ = most[1];
    finite_sums_ &= std::isfinite(norm_);
    return found.first(n_);
  }

  /// The row sums that the last call of `maxima` saw, the largest of them, and the largest entry.
  std::span<const double> row_sums() const { return sums_; }
  double norm() const { return norm_; }
  double largest() const { return largest_; }

  /// For each row, the sum of x_j over its nonzeros; then that of log2 |a_ij|. Valid until the next call.
  MatrixView<const double> over_nonzeros(bool transposed, std::span<const double> x) {
    if (!argument_) argument_ = vectors_.allocate(n_);
    const Block X{argument_.get(), n_, 1};
    const Block results{results_.get(), n_, 2};
    vectors_.assign(X, x);
    engine_.reduce_rows(matrix_, Reduction::logarithms, transposed, X, results.columns(0, 1), results.columns(1, 1));
    return {vectors_.download(results).data(), n_, 2};
  }

  int parts() const { return parts_of(matrix_.entries.scalar); }
  bool finite_sums() const { return finite_sums_; }

  const int threads;

 private:
  Engine& engine_;
  VectorOps& vectors_;
  ScaledMatrix& matrix_;
  Index n_;
  std::shared_ptr<double> results_;
  std::shared_ptr<double> argument_;
  std::span<const double> sums_;
  double norm_ = 0;
  double largest_ = 0;
  bool finite_sums_ = true;
};

std::optional<Index> first_zero(std::span<const double> values) {
  const auto zero = std::ranges::find(values, 0.0);
  return zero == values.end() ? std::nullopt : std::optional<Index>(zero - values.begin());
}

/// An empty line has no size to go by, but its load is compared with the others', so it takes their median scale.
void scale_empty_lines(std::span<double> scale, std::span<const double> maxima) {
  std::vector<double> others;
  for (std::size_t i = 0; i < scale.size(); ++i)
    if (maxima[i] != 0) others.push_back(scale[i]);
  if (others.empty()) return;
  const auto median = others.begin() + std::ssize(others) / 2;
  std::ranges::nth_element(others, median);
  for (std::size_t i = 0; i < scale.size(); ++i)
    if (maxima[i] == 0) scale[i] = *median;
}

// For a symmetric matrix whose diagonal does not dominate. Scales are in scaling.row, zero for a zero diagonal.
//
// First, of two equations that are coupled too strongly, the one with the smaller diagonal gives way (as in Bunch,
// J. ACM 18, 1971). A Lagrange multiplier thus adapts to the stiffness; sharing the change would shrink the stiffness
// of the constrained unknowns and make a sound model look singular. Ruiz's iteration then settles what is left.
void balance_symmetric(RowNorms& norms, Scaling& scaling) {
  auto& scale = scaling.row;
  norms.set(scale, scale);
  const auto anchored = norms.maxima(false, Reduction::anchored);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (anchored[i] > 0 && (scale[i] == 0 || anchored[i] * scale[i] > 2)) scale[i] = inverse(anchored[i]);
    if (scale[i] == 0) scale[i] = 1;
  }
  constexpr int most_passes = 12;  // each halves an exponent
  for (int pass = 0;; ++pass) {
    norms.set(scale, scale);
    const auto maxima = norms.maxima(false);
    scaling.empty_equation = first_zero(maxima);
    const auto balanced = [](double largest) { return largest == 0 || (largest >= 0.25 && largest <= 4); };
    if (pass == most_passes || std::ranges::all_of(maxima, balanced)) break;
    for (std::size_t i = 0; i < scale.size(); ++i)
      if (!balanced(maxima[i])) scale[i] = power_of_two(exponent_of(scale[i] * inverse_root(maxima[i])));
  }
  if (scaling.empty_equation) {
    scale_empty_lines(scale, norms.maxima(false));
    norms.set(scale, scale);
  }
  scaling.column = scale;
}

/// Rows by their maxima under the column scales so far, then columns by theirs. The pass that finds those also gives
/// the transposed norm.
void equilibrate(RowNorms& norms, Scaling& scaling) {
  for (const bool columns : {false, true}) {
    norms.set(scaling.row, scaling.column);
    const auto maxima = norms.maxima(columns);
    if (!scaling.empty_equation) scaling.empty_equation = first_zero(maxima);
    auto& scale = columns ? scaling.column : scaling.row;
    for (std::size_t i = 0; i < scale.size(); ++i) {
      if (maxima[i] == 0) continue;
      const int before = exponent_of(scale[i]);
      scale[i] = power_of_two(before - exponent_of(maxima[i]));
      const double sum = std::ldexp(norms.row_sums()[i], exponent_of(scale[i]) - before);
      if (columns) scaling.transposed_norm = larger(scaling.transposed_norm, sum);
    }
    if (scaling.empty_equation) scale_empty_lines(scale, maxima);
  }
  norms.set(scaling.row, scaling.column);
  norms.maxima(false);
}

// Curtis and Reid (J. Inst. Math. Appl. 10, 1972): the exponents r and c that minimise the sum over the nonzeros of
// (log2 |a_ij| + r_i + c_j)^2 undo any change of units. With P the pattern, and R and C its counts by rows and by
// columns, eliminating r leaves (C - P' inv(R) P) c = g, which conjugate gradients solve. A weak pull towards the
// first guess bounds their steps: an error that varies slowly from equation to equation does no harm.
void fit_exponents(RowNorms& norms, Scaling& scaling) {
  using Vector = std::vector<double>;
  const Index n = std::ssize(scaling.row);
  const auto column_of = [&](MatrixView<const double> sums, Index j) { return Vector(&sums(0, j), &sums(0, j) + n); };
  const auto by_rows = norms.over_nonzeros(false, Vector(n, 1.0));
  const Vector row_count = column_of(by_rows, 0), row_logs = column_of(by_rows, 1);
  const auto by_columns = norms.over_nonzeros(true, Vector(n, 1.0));
  const Vector column_count = column_of(by_columns, 0), column_logs = column_of(by_columns, 1);

  // With no zeros, a product with the pattern is one sum. Both parts of a complex unknown have the same exponent.
  const bool no_zeros = std::ranges::min(row_count) * norms.parts() == double(n);
  const auto pattern_times = [&](bool transposed, const Vector& x) {
    if (no_zeros) return Vector(n, std::accumulate(x.begin(), x.end(), 0.0) / norms.parts());
    return column_of(norms.over_nonzeros(transposed, x), 0);
  };

  // The best r for a c, and the gradient there; without the logarithms, that is the system's matrix times c.
  const auto best_rows = [&](const Vector& c, double with_logs) {
    Vector r = pattern_times(false, c);
    for (Index i = 0; i < n; ++i) r[i] = -(r[i] + with_logs * row_logs[i]) / row_count[i];
    return r;
  };
  const auto gradient = [&](const Vector& c, double with_logs) {
    Vector g = pattern_times(true, best_rows(c, with_logs));
    for (Index j = 0; j < n; ++j) g[j] += column_count[j] * c[j] + with_logs * column_logs[j];
    return g;
  };

  constexpr double pull = 1e-3;
  constexpr int most_steps = 100;
  Vector c(n), direction(n, 0.0);
  std::ranges::transform(scaling.column, c.begin(), exponent_of);
  Vector g = gradient(c, 1);
  double previous = HUGE_VAL;
  for (int step = 0; step < most_steps; ++step) {
    double size = 0, largest = 0;
    for (Index j = 0; j < n; ++j) {
      size += g[j] * g[j] / column_count[j];
      largest = std::max(largest, std::abs(g[j]) / column_count[j]);
    }
    if (largest < 0.03) break;
    for (Index j = 0; j < n; ++j) direction[j] = size / previous * direction[j] - g[j] / column_count[j];
    Vector image = gradient(direction, 0);
    for (Index j = 0; j < n; ++j) image[j] += pull * column_count[j] * direction[j];
    const double length = size / std::inner_product(image.begin(), image.end(), direction.begin(), 0.0);
    for (Index j = 0; j < n; ++j) {
      c[j] += length * direction[j];
      g[j] += length * image[j];
    }
    previous = size;
  }
  const auto scale_of = [](double exponent) { return std::exp2(std::clamp(exponent, -1000.0, 1000.0)); };
  std::ranges::transform(best_rows(c, 1), scaling.row.begin(), scale_of);
  std::ranges::transform(c, scaling.column.begin(), scale_of);
}

/// The fit heeds a tiny entry as much as a large one. A few of Sinkhorn's steps, to unit sums, heed the large ones.
void balance_sums(RowNorms& norms, Scaling& scaling) {
  constexpr int passes = 32;
  for (int pass = 0; pass < passes; ++pass) {
    auto& scale = pass % 2 == 0 ? scaling.row : scaling.column;
    norms.set(scaling.row, scaling.column);
    norms.maxima(pass % 2 != 0);
    double farthest = 1;
    for (std::size_t i = 0; i < scale.size(); ++i) {
      const double sum = norms.row_sums()[i];
      scale[i] = std::clamp(scale[i] / sum, 0x1p-1000, 0x1p1000);
      farthest = larger(farthest, std::max(sum, 1 / sum));
    }
    // Each later sum is a mean of these or of their inverses, so the rest could move no scale by half a bit.
    if (pass > 0 && (passes - pass) * std::log2(farthest) < 1) break;
  }
  for (auto* scale : {&scaling.row, &scaling.column})
    for (double& value : *scale) value = power_of_two(exponent_of(value));
}

/// Fills in the rest, once the norms has last measured the rows under the final scales.
void describe(RowNorms& norms, Scaling& scaling, bool symmetric) {
  scaling.finite_sums = norms.finite_sums();
  if (scaling.empty_equation) *scaling.empty_equation /= norms.parts();
  scaling.norm = norms.norm();
  if (scaling.transposed_norm == 0) {
    if (!symmetric) norms.maxima(true);
    scaling.transposed_norm = norms.norm();
  }
  std::mutex mutex;
  cpu::for_each_piece(norms.threads, std::ssize(scaling.row), 2, [&](Index j, Index begin, Index end) {
    Index sum = 0;
    int farthest = 0;
    for (const double scale : std::span(j == 0 ? scaling.row : scaling.column).subspan(begin, end - begin)) {
      sum += exponent_of(scale);
      farthest = std::max(farthest, std::abs(exponent_of(scale)));
    }
    const std::lock_guard lock(mutex);
    scaling.log2_determinant += sum;
    scaling.moderate &= farthest < 400;
  });
  scaling.log2_determinant /= norms.parts();
}

/// How many bits apart the changes from one set of scales to another lie.
int spread_of_change(std::span<const double> from, std::span<const double> to) {
  std::vector<int> changes(from.size());
  std::ranges::transform(from, to, changes.begin(), [](double a, double b) { return exponent_of(b) - exponent_of(a); });
  return std::ranges::max(changes) - std::ranges::min(changes);
}

}  // namespace

HostVector<double> diagonal_scales(std::span<const double> diagonal, int threads) {
  HostVector<double> scales(diagonal.size());
  cpu::for_each_piece(threads, std::ssize(scales), 1, [&](Index, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) scales[i] = diagonal[i] == 0 ? 0 : inverse_root(diagonal[i]);
  });
  return scales;
}

void set_scales(VectorOps& vectors, ScaledMatrix& matrix, std::span<const double> row, std::span<const double> column,
                int threads) {
  const Index n = matrix.entries.length();
  if (!matrix.row_scale) {
    matrix.row_scale = vectors.allocate(2 * n);
    matrix.column_scale = {matrix.row_scale, matrix.row_scale.get() + n};
  }
  const auto staged = vectors.staging(2 * n);
  cpu::for_each_piece(threads, n, 2, [&](Index j, Index begin, Index end) {
    std::ranges::copy((j == 0 ? row : column).subspan(begin, end - begin), &staged[j * n + begin]);
  });
  vectors.upload({matrix.row_scale.get(), n, 2});
}

Scaling scale_matrix(Engine& engine, ScaledMatrix& matrix, std::span<const double> diagonal, bool symmetric,
                     int threads) {
  RowNorms norms(engine, matrix, threads);
  Scaling scaling;
  scaling.row = diagonal_scales(diagonal, threads);
  if (matrix.entries.is_complex()) {
    scaling.row.resize(2 * diagonal.size());
    for (Index at = std::ssize(scaling.row) - 1; at > 0; --at) scaling.row[at] = scaling.row[at / 2];
  }
  scaling.column = copy_of(threads, scaling.row);

  // A unit diagonal bounds every entry of a positive definite matrix, and does as well for most stiffness matrices.
  bool diagonal_will_do = all_of(threads, std::ssize(diagonal), [&](Index i) { return diagonal[i] != 0; });
  if (diagonal_will_do) {
    norms.set(scaling.row, scaling.column);
    norms.maxima(false);
    diagonal_will_do = norms.largest() <= 8;
  }
  if (!diagonal_will_do && symmetric) balance_symmetric(norms, scaling);
  if (!diagonal_will_do && !symmetric) {
    std::ranges::fill(scaling.row, 1.0);
    scaling.column = scaling.row;
    equilibrate(norms, scaling);
  }
  describe(norms, scaling, symmetric);
  return scaling;
}

std::optional<Scaling> undo_units(Engine& engine, ScaledMatrix& matrix, const Scaling& first, int threads) {
  if (first.empty_equation) return std::nullopt;
  matrix.row_scale.reset();  // the first scales may be shared
  RowNorms norms(engine, matrix, threads);
  Scaling scaling{first.row, first.column};
  norms.set(scaling.row, scaling.column);
  fit_exponents(norms, scaling);
  balance_sums(norms, scaling);
  RowNorms last(engine, matrix, threads);  // an overflow on the way is forgotten
  equilibrate(last, scaling);
  describe(last, scaling, false);
  constexpr int bits_worth_factoring = 10;  // the condition changes by no more
  const int bits = spread_of_change(first.row, scaling.row) + spread_of_change(first.column, scaling.column);
  if (!scaling.finite_sums || scaling.empty_equation || bits <= bits_worth_factoring) return std::nullopt;
  return scaling;
}

}  // namespace gusset::detail
