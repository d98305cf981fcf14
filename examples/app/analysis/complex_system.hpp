#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <span>

#include <gusset/meta_mat.hpp>
#include <gusset/pattern.hpp>

#include "analysis/triangle.hpp"

namespace app {

using Complex = std::complex<double>;

/// Solves complex symmetric systems (A + iB) x = f of one pattern, which is ordered once.
///
/// Where the library has no complex factors (in a band, and in full storage on a cluster), the system is solved as
///
///   [  A  -B ] [ Re x ]   [  Re f ]
///   [ -B  -A ] [ Im x ] = [ -Im f ],
///
/// with the two parts of each unknown side by side. That matrix is sparse and symmetric, has the singular values of
/// A + iB, and its residual is the complex one; so the library's checks mean the same, at resonance too.
class ComplexSystem {
 public:
  /// `positions` are the unknowns' own, for the ordering. `is_real` promises that B is always zero.
  ComplexSystem(const Triangle& triangle, std::span<const Vector3> positions, bool is_real, gusset::Settings settings);

  /// `values` are in the triangle's order. `x` holds f on entry.
  gusset::Report solve(std::span<const Complex> values, std::span<Complex> x);

 private:
  const Triangle& triangle_;
  Index parts_ = 1;  ///< rows of the matrix to an unknown
  std::optional<gusset::ValueMap> places_;
  std::unique_ptr<gusset::MetaMat<Complex>> complex_;  ///< either this
  std::unique_ptr<gusset::MetaMat<double>> real_;
};

}  // namespace app
