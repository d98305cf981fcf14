// The launchers for a tree of fronts, and for the passes over a sparse complex matrix. See also kernels.hpp.
#pragma once

#include <climits>

#include "matrix/cuda/kernels.hpp"
#include "matrix/symbolic/panel.hpp"

namespace gusset::detail::cuda {

/// A panel is small if neither it nor any below it in the tree is wider than this. One warp solves with it.
constexpr int small_panel = 32;

/// A FrontTree on the device.
struct TreeMap {
  /// A tile with many updates has two tasks. The early one subtracts the first `early_updates` of them.
  struct alignas(8) Task {
    int panel;
    unsigned tile : 31;  ///< within the panel; 0 is its diagonal block
    unsigned early : 1;
  };

  int first_place = 0;  ///< the columns whose entries are on the device
  int end_place = INT_MAX;
  int tiles = 0;
  int task_count = 0;
  const Panel* panels = nullptr;
  const Update* updates = nullptr;
  const int* rows = nullptr;
  const int* panel_of = nullptr;
  const int* equation = nullptr;  ///< these two are the order of the columns, and the next two that of the rows
  const int* place = nullptr;
  const int* row_equation = nullptr;
  const int* row_place = nullptr;
  const int* early_updates = nullptr;  ///< by panel
  const Task* tasks = nullptr;         ///< each after those that it needs
};

/// The panels of one step of a substitution.
struct SolveStep {
  const int* schedule = nullptr;  ///< the small ones, then the others, each after those that it needs
  int small_count = 0;
  int count = 0;

  /// Panels of later steps, each with its updates from this one. Going up, those are taken from the right-hand side.
  const Panel* later = nullptr;
  int later_count = 0;
};

/// New records for a panel of a TreeMap.
struct PanelChange {
  Panel panel;
  int index;
  int early_updates;
};

/// Of the factors. The first two are real and symmetric, or Hermitian; the third is complex.
enum class Form { definite, self_adjoint, symmetric, general };

/// A = L S R', where S = diag(+-1). R is L, its conjugate, or for LU a second array. F is real: the two parts of a
/// complex entry are neighbours.
///
/// A panel's diagonal block holds its inverse W, which pivoting makes full. But a real symmetric block whose pivots are
/// all positive needs none. It has L's 8 x 8 blocks below its diagonal, those of W' above it, and those of W on it.
template <class F>
struct TreeData {
  constexpr int arrays() const { return form == Form::general ? 2 : 1; }
  constexpr bool conjugates() const { return parts == 2 && form <= Form::self_adjoint; }
  constexpr bool has_full_inverse(bool any_negative) const {
    return any_negative || parts == 2 || form == Form::general;
  }

  Form form;
  int parts;
  F* entries;
  Index upper;              ///< how far on R starts, in whole entries; zero if it is L
  double* pivots;           ///< by place
  std::uint64_t* negative;  ///< S, by panel
  Spill spill = {};
};

/// All ones at the start. One flag for each tile of each array follows it in memory, and as many for their early tasks.
struct TreeProgress {
  TileProgress tiles;
  unsigned definite;  ///< zero once a pivot is negative
};

/// The entries start as zeros. A nonzero that has no place counts as a failed pivot: the tree may have been laid out
/// for the nonzeros of earlier values.
template <class F>
cudaError_t expand_tree(const DeviceMatrix& A, Expansion how, const TreeMap& map, TreeData<F> data,
                        TreeProgress* progress, cudaStream_t stream);

/// S starts as zeros.
template <class F>
cudaError_t factor_tree(const TreeMap& map, TreeData<F> data, TreeProgress* progress, int multiprocessors,
                        cudaStream_t stream);

/// `changes` may lie in pinned host memory.
cudaError_t change_panels(Panel* panels, int* early_updates, const PanelChange* changes, int count,
                          cudaStream_t stream);

/// Substitutes up the tree or `back` down it, with the factors or their conjugate transpose, on rows in their order.
/// The step's part of `results`, and two `tickets`, start as all ones.
template <class F>
cudaError_t substitute_tree(const TreeMap& map, const SolveStep& step, TreeData<F> data, bool back, bool transposed,
                            MatrixView<F> given, MatrixView<F> results, unsigned* tickets, cudaStream_t stream);

// ---- complex_rows.cu: as copy_diagonal, check_entries and reduce_rows ----

cudaError_t diagonal_of_complex_rows(const DeviceMatrix& A, double* diagonal, cudaStream_t stream);
cudaError_t check_complex_rows(const DeviceMatrix& A, bool compare, bool conjugate, const double* diagonal,
                               Defects* found, cudaStream_t stream);
cudaError_t reduce_complex_rows(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first,
                                Block second, cudaStream_t stream);

}  // namespace gusset::detail::cuda
