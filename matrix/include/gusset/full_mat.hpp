#pragma once

#include <memory>
#include <string>

#include <gusset/meta_mat.hpp>

namespace gusset {

template <class T>
class FullMatCUDA;
template <class T>
class FullMatCluster;

/// A matrix that stores every entry. It solves wherever its settings say.
///
/// The constructors throw InputError for bad settings or a matrix that is not square, and ResourceError if the entries
/// do not fit in memory.
template <class T>
class GUSSET_API FullMat : public MetaMat<T> {
 public:
  /// An n x n matrix of zeros.
  explicit FullMat(Index n, const Settings& settings = {}) : FullMat(n, settings, {}) {}

  /// Takes over a square matrix without copying it. With Part::lower, what lies above the diagonal is never read.
  /// If this throws, `entries` is left as it was.
  explicit FullMat(arma::Mat<T>&& entries, Part part = Part::whole, const Settings& settings = {});

  /// Borrows the host's memory, which must outlive the matrix. Gusset never writes to it, so the calls that change
  /// entries throw InputError; after changing them itself, the host must call `entries_changed`.
  explicit FullMat(MatrixView<const T> borrowed, Part part = Part::whole, const Settings& settings = {})
      : FullMat(borrowed, part, settings, {}) {}

  /// Reports a change to borrowed entries, and so drops the factors.
  void entries_changed() { this->reread_entries(); }

 private:
  friend class FullMatCUDA<T>;
  friend class FullMatCluster<T>;

  FullMat(Index n, const Settings& settings, const std::string& backend);
  FullMat(arma::Mat<T>&& entries, Part part, const Settings& settings, const std::string& backend);
  FullMat(MatrixView<const T> borrowed, Part part, const Settings& settings, const std::string& backend);
  FullMat(DeviceView<const T> borrowed, Part part, const Settings& settings, const std::string& backend);
  FullMat(const FullMat&) = default;

  /// Turns borrowed entries into this matrix's own. They lie at `data`, which lives as long as `owner`.
  void take_ownership(T* data, std::shared_ptr<void> owner) noexcept;

  std::unique_ptr<MetaMat<T>> copy() const override { return std::unique_ptr<MetaMat<T>>(new FullMat(*this)); }
};

}  // namespace gusset
