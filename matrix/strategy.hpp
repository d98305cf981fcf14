// The choices behind `auto`, and the order in which factorizations are tried. Every rule is a function of the
// matrix and the settings, never of a clock.
#pragma once

#include <vector>

#include "matrix/backend.hpp"

namespace gusset::detail {

/// One way to factor the matrix.
struct Rung {
  Factorization method;
  bool single;

  bool operator==(const Rung&) const = default;
};

/// What the settings declare and the entries show.
struct Character {
  bool symmetric = false;
  bool positive_diagonal = false;
  bool band = false;
};

/// The factorizations to try, in order. `precision` is never automatic. With `brief`, mixed precision gets one try
/// before double, rather than one for each method.
std::vector<Rung> ladder(Symmetry declared, const Character& character, Precision precision, bool brief);

/// Puts LU in the place of LDL'.
void leave_out_ldlt(std::vector<Rung>& rungs);

/// `plan` is null for a full matrix. Band LDL' is always tiled, and band LU never.
Recipe recipe_for(Rung rung, Kernels kernels, const BandPlan* plan, bool tiled_cholesky);

Work work_of(const Entries& entries, const Recipe& recipe);

/// Whether the GPU should finish first, counting the start of CUDA if that is still to come. It loads nothing.
bool worth_the_gpu(const Work& work, int threads);

/// How many passes over float factors cost what one factorization in double does.
double passes_per_factorization(const Work& work, bool on_gpu);

}  // namespace gusset::detail
