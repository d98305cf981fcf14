#pragma once

#include <memory>

#include "matrix/backend/row_share.hpp"
#include "matrix/base/scalar.hpp"
#include "matrix/pattern/structure.hpp"

namespace gusset::detail {

/// Which sides of the diagonal have a nonzero.
struct Triangles {
  bool lower = false;
  bool upper = false;

  bool both() const { return lower && upper; }
  bool just_one() const { return lower != upper; }

  void note(Index row, Index col) {
    lower |= row > col;
    upper |= row < col;
  }
};

/// A full matrix that the host keeps in a back end's memory.
struct GUSSET_API ForeignEntries {
  virtual ~ForeignEntries() = default;

  /// Writes the valid entries to n x n host memory.
  virtual void copy_to_host(void* to) const = 0;

  virtual Triangles triangles() const = 0;
};

/// How a full matrix lies over the ranks of a cluster: each holds the crossings of some rows and some columns.
struct GUSSET_API Distribution {
  struct Lines {
    std::vector<Equation> owned;  ///< by this rank, rising
    std::vector<Equation> place;  ///< of each of the n lines among those, or -1
  };

  virtual ~Distribution() = default;

  virtual int owner(Index row, Index col) const = 0;

  /// On every rank, the value that the owner of this entry gave.
  virtual double from_owner(Index row, Index col, double value) const = 0;

  /// Whether any rank says so.
  virtual bool on_any_rank(bool found) const = 0;

  /// Adds the transpose of one matrix to another, given this rank's share of each.
  virtual void add_transpose(const float* from, float* to) const = 0;
  virtual void add_transpose(const double* from, double* to) const = 0;

  Lines rows;
  Lines columns;
  double largest_share = 0;  ///< the entries of the rank that has most
};

/// A read-only description of a matrix's entries: all that a back end sees of a MetaMat.
struct Entries {
  Index n = 0;
  Scalar scalar = Scalar::double_;
  const void* values = nullptr;

  std::shared_ptr<const Structure> structure = {};  ///< the rows of a sparse matrix; null for a full one
  Index stride = 0;                                 ///< between the columns of a full matrix
  bool lower = false;                               ///< only the lower triangle of a full matrix is valid
  bool hermitian = false;                           ///< what that implies above the diagonal is conjugated
  bool mirrored = false;                            ///< a real matrix that is symmetric by construction

  std::shared_ptr<const ForeignEntries> foreign = {};     ///< null if `values` is host memory
  std::shared_ptr<const Distribution> distribution = {};  ///< null unless `values` is one rank's share
  std::shared_ptr<const RowShare> share = {};             ///< the same if it is sparse; `structure` is then the share's

  /// Of the whole matrix; null for a full one.
  const std::shared_ptr<const Structure>& pattern() const { return share ? share->whole : structure; }

  /// False for a row of a sparse matrix that belongs to another rank.
  bool has_row(Index i) const { return !share || share->owns(i); }

  bool is_complex() const { return parts_of(scalar) == 2; }

  /// Of a vector, in real numbers.
  Index length() const { return n * parts_of(scalar); }

  /// What is stored here of a full matrix: n x n, or a rank's share.
  template <class T>
  MatrixView<const T> stored(const T* data) const {
    if (!distribution) return {data, n, n, stride};
    return {data, std::ssize(distribution->rows.owned), std::ssize(distribution->columns.owned), stride};
  }

  Bytes value_bytes() const {
    if (share) return bytes_of(scalar) * share->largest_share;
    const Bytes full = distribution ? distribution->largest_share : Bytes(n) * Bytes(n);
    return bytes_of(scalar) * (structure ? Bytes(structure->nonzeros()) : full);
  }

  /// With the indices.
  Bytes bytes() const {
    const Bytes of_share = share && share->whole != structure ? 4 * share->largest_share + 8 * Bytes(n) : 0;
    return value_bytes() + of_share + (structure ? 4 * Bytes(pattern()->nonzeros()) + 8 * Bytes(n) : 0);
  }
};

/// Calls visit with the values as const float* or const double*; if they are complex, with their parts.
template <class Visit>
auto with_values(const Entries& entries, const Visit& visit) {
  return with_real_type(entries.scalar, [&]<class R>(R) { return visit(static_cast<const R*>(entries.values)); });
}

}  // namespace gusset::detail
