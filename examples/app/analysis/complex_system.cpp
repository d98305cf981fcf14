#include "analysis/complex_system.hpp"

#include <gusset/make_matrix.hpp>

namespace app {
namespace {

/// Complex factors are full, or a tree.
bool takes_complex_factors(Index n, const gusset::Settings& settings) {
  using gusset::Storage;
  if (settings.storage == Storage::band) return false;
  if (settings.backend == "cluster")
    return settings.storage != Storage::full && settings.kernels == gusset::Kernels::tuned;
  if (settings.storage == Storage::full || (settings.storage == Storage::automatic && n <= 200)) return true;
  return settings.kernels == gusset::Kernels::tuned;
}

/// Calls visit(row, column, place) for the lower triangle of the real equivalent, row by row. `place` is that of the
/// complex entry behind it.
template <class Visit>
void for_each_doubled(const Triangle& triangle, Visit visit) {
  for (Index row = 0; row < 2 * triangle.size(); ++row) {
    for (Index place = triangle.offsets[row / 2]; place < triangle.offsets[row / 2 + 1]; ++place) {
      const Index first = Index{2} * triangle.columns[place];
      for (Index column = first; column <= std::min(first + 1, row); ++column) visit(row, column, place);
    }
  }
}

Triangle doubled(const Triangle& triangle) {
  Triangle result;
  for_each_doubled(triangle, [&](Index row, Index column, Index /*place*/) {
    result.columns.push_back(static_cast<Id>(column));
    if (column == row) result.offsets.push_back(std::ssize(result.columns));
  });
  return result;
}

}  // namespace

ComplexSystem::ComplexSystem(const Triangle& triangle, std::span<const Vector3> positions, bool is_real,
                             gusset::Settings settings)
    : triangle_(triangle) {
  if (settings.symmetry != gusset::Symmetry::general) settings.symmetry = gusset::Symmetry::symmetric;
  const bool is_complex = !is_real && takes_complex_factors(triangle.size(), settings);
  parts_ = is_real || is_complex ? 1 : 2;
  const Triangle rows = parts_ == 1 ? triangle : doubled(triangle);

  gusset::Pattern pattern(rows.compressed());
  std::vector<double> storage(3 * rows.size());
  const gusset::MatrixView<double> coordinates{storage.data(), rows.size(), 3};
  for (Index row = 0; row < rows.size(); ++row) {
    for (Index axis = 0; axis < 3; ++axis) coordinates(row, axis) = positions[row / parts_][axis];
  }
  pattern.set_coordinates(coordinates);
  places_.emplace(pattern, rows.compressed());
  if (is_complex) {
    complex_ = gusset::make_matrix<Complex>(pattern, settings);
  } else {
    real_ = gusset::make_matrix<double>(pattern, settings);
  }
}

gusset::Report ComplexSystem::solve(std::span<const Complex> values, std::span<Complex> x) {
  const Index n = triangle_.size();
  const gusset::MatrixView<Complex> column{x.data(), n, 1};
  if (complex_) {
    complex_->assign(*places_, values);
    complex_->solve(column, column);
    return complex_->report();
  }
  std::vector<double> entries;
  entries.reserve(parts_ * parts_ * values.size());
  if (parts_ == 1) {
    for (const Complex value : values) entries.push_back(value.real());
    real_->assign(*places_, entries);
    real_->solve(column, column);
    return real_->report();
  }
  for_each_doubled(triangle_, [&](Index i, Index j, Index place) {
    const Complex value = values[place];
    entries.push_back(i % 2 != j % 2 ? -value.imag() : i % 2 == 0 ? value.real() : -value.real());
  });
  real_->assign(*places_, entries);
  for (Complex& load : x) load = std::conj(load);
  const gusset::MatrixView<double> interleaved{reinterpret_cast<double*>(x.data()), 2 * n, 1};
  real_->solve(interleaved, interleaved);
  gusset::Report report = real_->report();
  report.n = n;
  return report;
}

}  // namespace app
