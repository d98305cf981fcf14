// The launchers behind one step of ldlt.cpp, on the terms of kernels.hpp. Rows are counted as in the whole matrix.
#pragma once

#include "matrix/cuda/kernels.hpp"

namespace gusset::detail::cuda {

constexpr int most_candidates = 128;

/// As many as one thread block can keep the square of in its registers.
template <class F>
constexpr int candidates_for = sizeof(F) == 16 ? 96 : most_candidates;

/// Scaling has put the entries near one, so a pivot below this is as good as zero. Its inverse cannot overflow.
template <class F>
constexpr double negligible_pivot = sizeof(RealOf<F>) == 4 ? 1e-30 : 1e-290;

/// The places among which pivots are sought.
struct Candidates {
  int count = 0;
  int place[most_candidates];
};

/// What came of eliminating all of them, step by step.
struct Trial {
  int pivots;  ///< the steps before the rest of their block was negligible
  bool finite;
  double largest_entry;                        ///< of their block, at any step
  std::uint8_t candidate[most_candidates];     ///< of each step
  bool starts_pair[most_candidates];           ///< whether this step and the next are one pivot
  double largest_multiplier[most_candidates];  ///< outside their block,
  int its_row[most_candidates];                ///< and where
};

/// Place to[i] gets what was in place from[i]. The pivots come first, and then those that they displace.
struct Moves {
  int pivots = 0;
  int count = 0;
  int to[2 * most_candidates];
  int from[2 * most_candidates];
};

/// The first `done` columns of A hold L. The lower triangle of the rest lacks the updates of those from `applied` on.
template <class F>
struct PartialLdlt {
  MatrixView<F> A;
  BlockDiagonal<F> D;
  Index applied = 0;
  Index done = 0;
};

/// C gets the candidates' columns from row `done` down, and V their rows of mirror(L D), in the columns not applied.
template <class F>
cudaError_t gather_candidates(const PartialLdlt<F>& state, const Candidates& candidates, MatrixView<F> C,
                              MatrixView<F> V, cudaStream_t stream);

/// V gets all the rows of that from `done` down, and then zeros.
template <class F>
cudaError_t weigh_rows(const PartialLdlt<F>& state, MatrixView<F> V, cudaStream_t stream);

/// LDL' with pivoting of the candidates' rows of C, which it then zeroes. Their multipliers go to `inner`,
/// and C M has those of the other rows. D is written from `done` on. M and `inner` are candidates_for<F> square.
template <class F>
cudaError_t pivot_among(const PartialLdlt<F>& state, const Candidates& candidates, MatrixView<F> C, F* M, F* inner,
                        Trial* trial, cudaStream_t stream);

/// Finds the largest entry of each column of L = C M from row `top` down, and then puts `inner` in its place.
template <class F>
cudaError_t measure_multipliers(MatrixView<F> L, Index top, const Candidates& candidates, const F* inner, Trial* trial,
                                cudaStream_t stream);

/// Makes the moves in the rows and columns of A, and copies the pivots' columns of L in.
template <class F>
cudaError_t accept_pivots(const PartialLdlt<F>& state, const Moves& moves, MatrixView<F> L, cudaStream_t stream);

}  // namespace gusset::detail::cuda
