// Matrices that are factored across the ranks of an MPI communicator: sparse ones by MUMPS, and full ones by ScaLAPACK.
//
// Every rank makes the same calls, with the same arguments and in the same order, and gets the same results; the
// exceptions are `add_own_elements` and `add_own_entries`. So a program that knows nothing of MPI only needs
// `backend = "cluster"`. A rank keeps its share of the entries and of the factors, but all of the pattern, and all of
// each vector.
//
// Only one thread of a process may use such matrices at a time. MPI is started if the host has not started it.
#pragma once

#include <functional>
#include <memory>

#include <gusset/band_mat.hpp>
#include <gusset/full_mat.hpp>

namespace gusset {

/// These two are FullMat and BandMat tied to the cluster back end: settings that name another throw InputError.
template <class T>
class FullMatCluster final : public FullMat<T> {
 public:
  explicit FullMatCluster(Index n, const Settings& settings = {}) : FullMat<T>(n, settings, "cluster") {}

 private:
  FullMatCluster(const FullMatCluster&) = default;
  std::unique_ptr<MetaMat<T>> copy() const override { return std::unique_ptr<MetaMat<T>>(new FullMatCluster(*this)); }
};

template <class T>
class BandMatCluster final : public BandMat<T> {
 public:
  explicit BandMatCluster(const Pattern& pattern, const Settings& settings = {})
      : BandMat<T>(pattern, settings, "cluster") {}

 private:
  BandMatCluster(const BandMatCluster&) = default;
  std::unique_ptr<MetaMat<T>> copy() const override { return std::unique_ptr<MetaMat<T>>(new BandMatCluster(*this)); }
};

// The calls below also work under any other back end, which is one rank. They throw ResourceError if the settings name
// the cluster back end and it is not available.

struct Rank {
  int number = 0;  ///< from zero
  int count = 1;
};

/// This process's place among the ranks of the settings' communicator.
GUSSET_API Rank rank_of(const Settings& settings);

/// Runs `work` on every rank. If it throws on any, it throws on all, also on those that wait in a call of Gusset's.
/// Where a rank did not fail itself, the exception is Gusset's, with the rank and the message of the first that did.
GUSSET_API void on_all_ranks(const Settings& settings, const std::function<void()>& work);

/// Takes an element as MetaMat::add does, one call at a time.
template <class T>
using AddElement = std::function<void(Indices equations, MatrixView<const T> element)>;

/// Each rank's `assemble` adds its own share of the elements, through the function that it is given, and then K has
/// those of all ranks. It throws as `on_all_ranks` does, and K may then have only some of them.
template <class T>
GUSSET_API void add_own_elements(MetaMat<T>& K,
                                 const std::type_identity_t<std::function<void(const AddElement<T>&)>>& assemble);

/// The same for triplets, as MetaMat::add takes them. Each rank gives its own, and those of one place add up.
template <class T>
GUSSET_API void add_own_entries(MetaMat<T>& K, Indices rows, Indices cols,
                                std::type_identity_t<std::span<const T>> values);

}  // namespace gusset
