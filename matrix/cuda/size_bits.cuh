// Magnitudes as integers, which a warp compares in one instruction.
#pragma once

#include <cuda_runtime.h>

namespace gusset::detail {

/// The leading bits of the magnitude, or of the larger part's. They order as it does, with a NaN above every number.
__device__ inline unsigned size_bits(float x) { return __float_as_uint(x) & 0x7fffffff; }
__device__ inline unsigned size_bits(double x) { return unsigned(__double2hiint(x)) & 0x7fffffff; }
template <template <class> class Complex, class R>
__device__ unsigned size_bits(Complex<R> z) {
  return max(size_bits(z.re), size_bits(z.im));
}

template <class R>
__device__ R size_from(unsigned bits) {
  return sizeof(R) == 4 ? R(__uint_as_float(bits)) : R(__hiloint2double(int(bits), 0));
}

}  // namespace gusset::detail
