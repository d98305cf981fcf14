// Factors that lie on several ranks. Every call is made by all of them, on vectors that they all hold.
#pragma once

#include "matrix/cluster/team.hpp"

namespace gusset::detail::cluster {

struct ClusterFactors : Factors {
  virtual void solve(Block X, bool transposed) const = 0;
  virtual Determinant determinant() const = 0;
};

/// Each gives the bytes of the rank that has most.
Bytes full_bytes(const Team& team, Index n, const Recipe& recipe);
Bytes band_bytes(const Team& team, Index n, const Recipe& recipe);

Factored factor_full(Team& team, const Operand& matrix, const Recipe& recipe, int threads);
Factored factor_band(Team& team, const Operand& matrix, const Recipe& recipe);

}  // namespace gusset::detail::cluster
