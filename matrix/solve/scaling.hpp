#pragma once

#include <optional>
#include <vector>

#include "matrix/backend/engine.hpp"

namespace gusset::detail {

/// Powers of two that bring a matrix to a diagonal, or row and column maxima, near one. Every check is made on the
/// scaled matrix: unscaled, one penalty spring would hide all the other equations.
struct Scaling {
  HostVector<double> row;  ///< as long as a vector: the two parts of a complex unknown have the same scale
  HostVector<double> column;
  double norm = 0;             ///< the infinity norm of the scaled matrix
  double transposed_norm = 0;  ///< of its transpose
  Index log2_determinant = 0;  ///< of diag(row) diag(column)
  bool moderate = true;        ///< every scale lies within 2^-400 and 2^400

  bool finite_sums = true;                   ///< if not, an entry is NaN or Inf, or a trial scaling overflowed
  std::optional<Index> empty_equation = {};  ///< one whose row or column is all zeros
};

/// The scales that bring a diagonal near one; zero for a zero entry.
HostVector<double> diagonal_scales(std::span<const double> diagonal, int threads);

/// Gives `matrix` its copy of these scales.
void set_scales(VectorOps& vectors, ScaledMatrix& matrix, std::span<const double> row, std::span<const double> column,
                int threads);

/// Chooses the scales, and gives `matrix` its copy of them. They are equal on both sides if it is `symmetric`.
Scaling scale_matrix(Engine& engine, ScaledMatrix& matrix, std::span<const double> diagonal, bool symmetric,
                     int threads);

/// Other scales for an unsymmetric matrix whose rows and columns have units of their own. Maxima cannot see through
/// those, since one large column hides the rest of each row that it crosses. These take up to 240 passes over the
/// entries. Empty, with `matrix` left unusable, if they are much the same as the first.
std::optional<Scaling> undo_units(Engine& engine, ScaledMatrix& matrix, const Scaling& first, int threads);

}  // namespace gusset::detail
