// The order in which factorizations are tried, cheapest first.
#pragma once

#include <functional>
#include <vector>

#include "matrix/backend/backend.hpp"

namespace gusset::detail {

/// Where the factors go. All but the first are trees of fronts; cpu/sparse/pivot_orders.hpp describes the last ones.
enum class Route {
  plain,    ///< a full matrix, or a band
  kept,     ///< the pivots that earlier values needed
  tree,     ///< the pattern's own, or the first guess for a matrix with zeros on its diagonal
  matched,  ///< with the rows matched to the columns
  delayed
};

/// One way to factor the matrix.
struct Attempt {
  Factorization method;
  bool single;
  Route route = Route::plain;
  std::shared_ptr<const Symbolic> symbolic = {};  ///< null until its turn comes

  Attempt in_single(bool wanted) const { return {method, wanted, route, symbolic}; }
  bool on_tree() const { return route != Route::plain; }
};

/// What the settings declare and the entries show.
struct Properties {
  bool symmetric = false;  ///< equal to its transpose or to its conjugate transpose, to rounding
  bool hermitian = false;  ///< the second; for a real matrix they are the same
  bool inexact = false;    ///< only to rounding
  bool positive_diagonal = false;
  bool nearly_symmetric = false;  ///< it is not, but the factors of its symmetric part may serve
};

/// Each method takes its `routes` in turn. `precision` is never automatic. Under mixed, only the first method is tried
/// in floats, unless that was asked for and is cheap, or doubles are far slower: when float Cholesky breaks down, the
/// matrix is indefinite or just ill-conditioned.
std::vector<Attempt> attempts_for(const Entries& entries, const Properties& properties, const Settings& settings,
                                  Precision precision, bool slow_doubles, const Capabilities& backend,
                                  const std::function<std::vector<Route>(Factorization)>& routes);

/// The methods alone.
std::vector<Factorization> methods_for(const Entries& entries, const Properties& properties, const Settings& settings,
                                       const Capabilities& backend);

/// Whether the back end has an LDL' for such a matrix.
bool has_ldlt(const Entries& entries, const Properties& properties, Kernels kernels, const Capabilities& backend);

}  // namespace gusset::detail
