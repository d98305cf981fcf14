#pragma once

#include "matrix/backend/engine.hpp"

namespace gusset::detail::cpu {

/// Writes the scaled entries of a full matrix to n x n numbers of the factors' type. A symmetric method gets only the
/// lower triangle, so the rest is never paged in.
GUSSET_API void expand_full(const ScaledMatrix& matrix, const FactorOptions& options, int threads, void* to);

}  // namespace gusset::detail::cpu
