// Solves a block of scaled right-hand sides on given factors, judges every column by a freshly computed residual,
// and refines until each is as good as it must be.
#pragma once

#include <vector>

#include "matrix/solve/probe.hpp"

namespace gusset::detail {

constexpr double double_epsilon = 0x1p-53;
constexpr double single_epsilon = 0x1p-24;

/// Blocks that an engine keeps from one solve to the next, so that a repeated solve allocates nothing.
class Workspace {
 public:
  /// The blocks that every solve uses; Krylov steps add more.
  enum Slot { right_side, solution, residual, weight, first_direction };

  /// The most blocks in use at once.
  static constexpr int most_blocks = first_direction + 14;

  /// Only low-precision factors take Krylov steps, and conjugate gradients keep two directions with their images.
  static constexpr int blocks_needed(bool low_precision, bool positive_definite) {
    return !low_precision ? first_direction : (positive_definite ? first_direction + 4 : most_blocks);
  }

  Block block(VectorOps& vectors, int slot, Index n, Index columns);

  Probe probe;  ///< as the last factors aimed it

 private:
  struct Held {
    std::shared_ptr<double> data;
    Index count = 0;
  };
  std::vector<Held> held_;
};

/// The system to solve: the scaled matrix or its transpose, and factors of something close to it.
struct System {
  Engine& engine;
  const ScaledMatrix& matrix;
  const Factors& factors;
  bool transposed;
  double norm;
  bool positive_definite;
  int threads;

  /// In place.
  void solve(Block X, bool other_way = false) const {
    factors.solve(engine, X, !matrix.self_adjoint && transposed != other_way);
  }

  /// The normwise backward error. Sizes are taken over real and imaginary parts, and a modulus may be larger.
  double error(double residual, double solution) const {
    return residual == 0 ? 0 : larger(0, std::sqrt(parts_of(matrix.entries.scalar)) * residual / norm / solution);
  }

  /// Y = A X and W = |A| |X|, `width` columns at a time. By default they are few enough for compensated sums.
  void multiply(Block X, Block Y, Block W, Index width = columns_for_blas - 1) const;
};

struct Goal {
  double bound = 0;          ///< on the normwise backward error; a column above it is never returned
  double componentwise = 0;  ///< refinement goes on until this is met, or progress ends
  double unrefined = 1;      ///< a first normwise error above this gets a step, even if it meets the bound
  int max_iterations = 0;

  /// The factors are in a lower precision than the answer, so a higher one can take over if they do not deliver.
  bool low_precision = false;

  double condition = 0;        ///< the estimate, if it is known. If it is zero, the last column is room for the probe
  double condition_limit = 0;  ///< stop at once above this
  double probe_bound = 0;      ///< the backward error at which the probe's solution is believed
  double epsilon = 0;          ///< no backward error can be expected to fall below this
  bool refine_probe = false;   ///< the factorization may be unstable, so the probe must reach probe_bound too
};

struct Outcome {
  enum class Verdict { solved, stalled, ill_conditioned, unbalanced };

  Verdict verdict = Verdict::solved;
  int iterations = 0;
  double condition = 0;
  double probe_error = 0;
  double first_probe_error = 0;             ///< before any refinement, so that it measures the factors
  std::vector<double> errors = {};          ///< by column: the normwise backward error
  std::vector<double> solution_norms = {};  ///< by column
  Index unbalanced_column = 0;
  std::vector<double> imbalance = {};  ///< that column's part in the null space,
  double imbalance_share = 0;          ///< and its size beside the whole, in the 1-norm
};

/// Aims the probe and writes it, for one pass over the factors.
void make_probe(const System& system, Probe& probe, Block column);

/// Solves for the first `columns` columns of the workspace's right_side block, into its solution block.
Outcome refine(const System& system, const Goal& goal, Workspace& workspace, Index columns);

}  // namespace gusset::detail
