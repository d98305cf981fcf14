#pragma once

#include <memory>
#include <string>

#include <gusset/meta_mat.hpp>
#include <gusset/pattern.hpp>

namespace gusset {

template <class T>
class BandMat;

/// A matrix that stores only the entries of a Pattern. When it factors, it reorders them and expands them into a tree
/// of dense fronts, or into a band if the settings or the entries call for one. A matrix that is never solved, such as
/// a mass matrix, never allocates either. A complex one is always a tree.
template <class T>
class GUSSET_API SparseMat : public MetaMat<T> {
 public:
  /// A matrix of zeros; the pattern need not outlive it. Throws InputError for bad settings, and ResourceError if the
  /// entries do not fit in memory.
  explicit SparseMat(const Pattern& pattern, const Settings& settings = {})
      : SparseMat(pattern, settings, Storage::sparse, {}) {}

 private:
  friend class BandMat<T>;

  SparseMat(const Pattern& pattern, const Settings& settings, Storage shape, const std::string& backend);
  SparseMat(const SparseMat&) = default;

  std::unique_ptr<MetaMat<T>> copy() const override { return std::unique_ptr<MetaMat<T>>(new SparseMat(*this)); }
};

}  // namespace gusset
