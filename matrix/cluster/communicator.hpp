// The ranks of one communicator, their process grid, and how they come to share an error.
//
// Every exchange starts with `meet`. A rank that has failed goes to the end of its `together`, and meets the others
// from there, so they learn of it before they could wait for it anywhere else.
#pragma once

#include <exception>

#include "matrix/backend/backend.hpp"
#include "matrix/cluster/scalapack.hpp"

namespace gusset::detail::cluster {

/// Full matrices are dealt out in squares of this size, cyclically, over a grid of ranks that is as square as can be.
constexpr Index block = 128;

class GUSSET_API Communicator final : public Ranks, public std::enable_shared_from_this<Communicator> {
 public:
  /// Starts MPI if the host has not. It closes when the host frees its communicator, and then refuses all work.
  static Communicator& of(const Settings& settings);

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  double largest_share(Index n) const override;
  std::shared_ptr<Ranks> held() override { return shared_from_this(); }
  void together(const std::function<void()>& work) override;
  void broadcast(void* data, Index bytes, int from) override;
  void keep_least(std::span<Position> places) override;
  void complete(void* items, std::span<const Index> starts, Index item_bytes) override;
  std::vector<std::vector<std::byte>> exchange(std::span<const std::span<const std::byte>> parcels) override;
  void require(std::string_view what, Bytes needed) override { require(what, needed, 0); }
  std::shared_ptr<const Distribution> distribution(Index n) override;

  /// Throws if any rank has failed.
  void meet();

  /// Every rank gets the same bits.
  void reduce(std::span<double> values, MPI_Op operation);
  void merge(Block whole, MPI_Op operation, const std::function<void()>& write_own);  ///< the rest of it is zero

  /// `reusable` is held by this rank now, and will be given back first.
  void require(std::string_view what, Bytes needed, Bytes reusable);

  /// For Fortran.
  int handle() const { return MPI_Comm_c2f(communicator_); }

  /// What `threads = 0` stands for: the ranks of a node share its cores.
  int threads(int setting) const;

  /// The same on the rank that has fewest. Plans rest on this, so that all ranks make the same.
  int fewest_threads(int setting) const { return setting > 0 ? setting : fewest_threads_; }

  /// The rows or the columns that this rank has of n.
  Distribution::Lines rows_of(Index n) const { return lines(n, grid_[0], rank_ / grid_[1]); }
  Distribution::Lines columns_of(Index n) const { return lines(n, grid_[1], rank_ % grid_[1]); }
  int grid_columns() const { return grid_[1]; }
  int owner(Index row, Index col) const { return int(row / block % grid_[0] * grid_[1] + col / block % grid_[1]); }
  Descriptor layout(Index rows, Index cols, Index stride) const;

 private:
  explicit Communicator(MPI_Comm hosts);
  static void start_mpi();
  static void end_mpi();
  static int attribute_key();
  static Communicator* attached_to(MPI_Comm hosts);
  static int on_free(MPI_Comm hosts, int key, void* held, void* extra);
  void close();

  struct Meeting {
    std::exception_ptr error;
    int deepest;
    int shallowest;
  };
  Meeting attend(int depth, const std::exception_ptr& error);
  std::exception_ptr error_of(int from, const std::exception_ptr& error);
  static Distribution::Lines lines(Index n, int parts, int own);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int on_node_ = 1;
  int fewest_threads_ = 1;
  std::array<int, 2> grid_{};
  int context_ = -1;
  int depth_ = 0;  ///< of nested calls of `together`
};

}  // namespace gusset::detail::cluster
