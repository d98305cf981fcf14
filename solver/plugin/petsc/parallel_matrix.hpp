// A Mat whose rows lie on several ranks, as a matrix of the cluster back end. Its pattern and its vectors are gathered
// on every rank; its values go only to the ranks that keep them.
#pragma once

#include <petscsys.h>

#include <memory>
#include <vector>

#include <gusset/make_matrix.hpp>

namespace gusset::petsc {

/// This rank's rows of a Mat.
struct Rows {
  Index first = 0;
  std::vector<Index> offsets{0};
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> values;
  bool upper_alone = true;  ///< on all ranks
};

/// All ranks make each call, and an error is raised on all.
class ParallelMatrix {
 public:
  /// Keeps the analysis if the places and the settings are the last ones, and the factors if the values are too. With
  /// `mirrored`, the rows are an upper triangle that stands for the whole.
  void assign(MPI_Comm ranks, Rows rows, bool mirrored, Settings settings);

  MetaMat<PetscScalar>& matrix() const;

  /// X and B are this rank's rows. Rank r has those from starts[r] on.
  void solve(MatrixView<PetscScalar> X, const PetscInt* x_starts, MatrixView<const PetscScalar> B,
             const PetscInt* b_starts, bool transposed) const;

 private:
  template <class Item>
  std::vector<Item> gathered(const std::vector<Item>& own) const;
  void lay_out(const Rows& rows, const Settings& settings);

  MPI_Comm ranks_ = MPI_COMM_NULL;
  Rows given_;
  std::unique_ptr<MetaMat<PetscScalar>> matrix_;
};

}  // namespace gusset::petsc
