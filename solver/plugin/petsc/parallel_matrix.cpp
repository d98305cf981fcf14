#include "parallel_matrix.hpp"

#include <mpi.h>

#include <algorithm>
#include <numeric>

#include <gusset/cluster.hpp>

namespace gusset::petsc {

/// The lists of all ranks, one after another. Whatever can throw does so on all ranks, before any waits for a message.
template <class Item>
std::vector<Item> ParallelMatrix::gathered(const std::vector<Item>& own) const {
  const Settings settings{.backend = "cluster", .communicator = MPI_Comm_c2f(ranks_)};
  const Rank here = rank_of(settings);
  std::vector<Index> starts;
  on_all_ranks(settings, [&] { starts.resize(here.count + 1); });
  const Index count = std::ssize(own);
  MPI_Allgather(&count, 1, MPI_INT64_T, &starts[1], 1, MPI_INT64_T, ranks_);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Item> all;
  on_all_ranks(settings, [&] { all.resize(starts.back()); });
  std::ranges::copy(own, all.begin() + starts[here.number]);
  constexpr Index longest = Index{1} << 24;  // MPI counts in int
  for (int rank = 0; rank < here.count; ++rank)
    for (Index at = starts[rank]; at < starts[rank + 1]; at += longest)
      MPI_Bcast(&all[at], int(std::min(longest, starts[rank + 1] - at) * sizeof(Item)), MPI_BYTE, rank, ranks_);
  return all;
}

void ParallelMatrix::lay_out(const Rows& rows, const Settings& settings) {
  matrix_.reset();
  std::vector<Index> lengths;
  on_all_ranks(settings, [&] {
    lengths.resize(rows.offsets.size());
    std::adjacent_difference(rows.offsets.begin(), rows.offsets.end(), lengths.begin());
    if (rank_of(settings).number > 0) lengths.erase(lengths.begin());
  });
  std::vector<Index> offsets = gathered(lengths);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<PetscInt> columns = gathered(rows.columns);
  std::unique_ptr<MetaMat<PetscScalar>> made;
  on_all_ranks(settings, [&] {
    const Pattern pattern({offsets, columns}, settings.threads);
    columns = std::vector<PetscInt>();
    made = make_matrix<PetscScalar>(pattern, settings);
  });
  matrix_ = std::move(made);
}

void ParallelMatrix::assign(MPI_Comm ranks, Rows rows, bool mirrored, Settings settings) {
  if (settings.backend != "auto" && settings.backend != "cluster")
    throw InputError("backend is \"" + settings.backend + "\", but a matrix on several ranks needs \"cluster\"");
  settings.backend = "cluster";
  if (settings.storage == Storage::automatic) settings.storage = Storage::sparse;
  ranks_ = ranks;
  const bool new_places = !matrix_ || settings != matrix_->settings() || rows.first != given_.first ||
                          rows.offsets != given_.offsets || rows.columns != given_.columns;
  int changes[] = {int{new_places}, int{new_places || rows.values != given_.values}};
  MPI_Allreduce(MPI_IN_PLACE, changes, 2, MPI_INT, MPI_MAX, ranks_);
  if (changes[1] == 0) return;
  given_ = {};  // until the matrix has them
  if (changes[0] != 0) lay_out(rows, settings);
  on_all_ranks(settings, [&] {
    std::vector<PetscInt> row_of;
    row_of.reserve(rows.columns.size());
    for (Index row = 0; row + 1 < std::ssize(rows.offsets); ++row)
      row_of.resize(rows.offsets[row + 1], PetscInt(rows.first + row));
    matrix_->zeros();
    add_own_entries(*matrix_, row_of, rows.columns, rows.values);
    if (!mirrored) return;
    std::vector<PetscScalar> images = rows.values;
    for (std::size_t at = 0; at < row_of.size(); ++at) {
      if (row_of[at] == rows.columns[at]) row_of[at] = -1;  // skipped
      if (settings.symmetry == Symmetry::hermitian) images[at] = PetscConj(images[at]);
    }
    add_own_entries(*matrix_, rows.columns, row_of, images);
  });
  given_ = std::move(rows);
}

MetaMat<PetscScalar>& ParallelMatrix::matrix() const {
  if (!matrix_) throw InputError("there is no matrix: none was given, or the last one was refused");
  return *matrix_;
}

void ParallelMatrix::solve(MatrixView<PetscScalar> X, const PetscInt* x_starts, MatrixView<const PetscScalar> B,
                           const PetscInt* b_starts, bool transposed) const {
  const Settings& settings = matrix().settings();
  const Rank here = rank_of(settings);
  std::vector<PetscScalar> storage;
  std::vector<int> starts, counts;
  on_all_ranks(settings, [&] {
    storage.resize(matrix().size() * B.cols);
    for (int rank = 0; rank < here.count; ++rank) {
      starts.push_back(int(b_starts[rank]));
      counts.push_back(int(b_starts[rank + 1] - b_starts[rank]));
    }
  });
  const MatrixView<PetscScalar> whole{storage.data(), matrix().size(), B.cols};
  for (Index j = 0; j < B.cols; ++j)
    MPI_Allgatherv(B.data + j * B.stride, int(B.rows), MPIU_SCALAR, whole.data + j * whole.stride, counts.data(),
                   starts.data(), MPIU_SCALAR, ranks_);
  const MatrixView<const PetscScalar> loads = whole;
  transposed ? matrix().solve_transposed(whole, loads) : matrix().solve(whole, loads);
  for (Index j = 0; j < X.cols; ++j)
    for (Index i = 0; i < X.rows; ++i) X(i, j) = whole(x_starts[here.number] + i, j);
}

}  // namespace gusset::petsc
