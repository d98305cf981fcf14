#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace app {

/// A value for each of the model's degrees of freedom.
using Field = std::vector<double>;

/// y += a x. An empty x stands for zeros.
inline void add_multiple(Field& y, double a, std::span<const double> x) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += a * x[i];
}

inline bool is_zero(const Field& field) {
  return std::ranges::all_of(field, [](double value) { return value == 0; });
}

/// The work of forces on displacements, with every term counted as positive.
inline double gross_work(const Field& forces, const Field& displacements) {
  double sum = 0;
  for (std::size_t i = 0; i < forces.size(); ++i) sum += std::abs(forces[i] * displacements[i]);
  return sum;
}

}  // namespace app
