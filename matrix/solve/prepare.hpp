// From the host's entries to a checked and scaled matrix in an engine's memory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <gusset/progress.hpp>

#include "matrix/solve/attempts.hpp"
#include "matrix/solve/scaling.hpp"

namespace gusset::detail {

using EquationNames = std::function<std::string(Index)>;

/// What the factors are for. The sign of a determinant needs those of the matrix itself, and its size accurate ones.
enum class Aim { solve, sign, inertia, log_det, known_singular };

/// What a MetaMat lends its solver for the length of one call.
struct Problem {
  Entries entries;
  const Settings& settings;
  const EquationNames& names;  ///< may be empty, as may the next
  const ProgressCallback& progress;
  std::function<bool()> is_triangular = {};
  Storage storage = Storage::automatic;  ///< the settings', unless the class fixes it
  Aim aim = Aim::solve;
  std::shared_ptr<const DeviceCopy> resident = {};  ///< if the entries were loaded as they were written
  bool cpu_stands_by = false;                       ///< it takes over after a ResourceError

  Problem with(const Settings& other, Aim purpose) const {
    return {entries, other, names, progress, is_triangular, storage, purpose};
  }

  std::string name(Index equation) const;
  std::string name(Index row, Index col) const;
};

/// Whether the engine and the settings let a sparse matrix that needs pivots have a tree. It is true of any
/// matrix that has a tree already.
bool may_pivot_on_a_tree(const Problem& problem, bool takes_trees);

/// Immutable, so clones share it.
struct Prepared {
  /// For the host's searches for pivots, whatever the engine. It reads the scales here.
  ScaledMatrix on_host(const Entries& entries) const;

  ScaledMatrix matrix;  ///< its `entries` belong to whichever MetaMat made this; each call substitutes its own
  Scaling scaling;
  Properties properties;
  bool triangular = false;            ///< under symmetry = "auto", so that it may be half of a symmetric matrix
  std::vector<Equation> multipliers;  ///< the equations with next to nothing on their diagonal, rising
  std::shared_ptr<const Symbolic> symbolic;
  std::shared_ptr<const Symbolic> for_ldlt;  ///< the same, with the multipliers of a band delayed
};

/// A factorization to run while the entries are uploaded, on the guess that they will pass every check and be scaled
/// by their diagonal. The result is kept only if they then do.
struct EarlyFactors {
  FactorOptions options;
  std::optional<Factored> result = {};
};

/// Finds the symmetry of loaded entries, and their diagonal. Throws InputError for a false claim of symmetry, and for
/// a NaN or Inf if it meets one.
Properties find_properties(Engine& engine, const Problem& problem, const ScaledMatrix& matrix,
                           HostVector<double>& diagonal);

/// Throws InputError for a NaN, an Inf or a false claim of symmetry. Without `load`, the entries stay on the host.
Prepared prepare(Engine& engine, const Problem& problem, std::shared_ptr<const Symbolic> symbolic, bool load,
                 EarlyFactors* early);

}  // namespace gusset::detail
