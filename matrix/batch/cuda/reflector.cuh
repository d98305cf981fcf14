// One Householder reflector.
#pragma once

#include "matrix/batch/arithmetic.hpp"

namespace gusset::detail::batched::gpu {

/// A power of two near a column's largest entry, whose reciprocal is finite too.
template <class R>
__device__ R unit_for(R largest) {
  constexpr int most = sizeof(R) == 4 ? 126 : 1022;
  return largest > 0 ? scalbn(R{1}, max(-most, min(ilogb(largest), most))) : 1;
}

/// H = I - tau v v^H, with v = (1, scale * tail), takes (alpha, tail) to (beta, 0) with a real beta, as LAPACK's larfg
/// does. Columns are scaled to one, so what is too small to square is far below their rounding errors.
template <class T>
__device__ void make_reflector(T& alpha, Real<T> tail_squared, T& tau, T& scale) {
  using R = Real<T>;
  const R total = real_part(conjugate(alpha) * alpha) + tail_squared;
  if (total <= R(sizeof(R) == 4 ? 0x1p-100 : 0x1p-900) || (tail_squared == 0 && imaginary_part(alpha) == 0)) {
    tau = scale = T{};
    alpha = from_parts<T>(real_part(alpha));
    return;
  }
  const R beta = -copysign(sqrt(total), real_part(alpha));
  tau = (from_parts<T>(beta) - alpha) * (1 / beta);
  scale = reciprocal(alpha - from_parts<T>(beta));
  alpha = from_parts<T>(beta);
}

}  // namespace gusset::detail::batched::gpu
