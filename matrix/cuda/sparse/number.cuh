// A real or a complex scalar in device code, so that one kernel serves both.
#pragma once

#include "matrix/cuda/tile_arithmetic.cuh"

namespace gusset::detail::cuda {

template <class F, int parts>
struct alignas(parts * sizeof(F)) Number {
  Number() = default;

  /// A real number drops `im`, and the compiler drops the work on it. This is no aggregate, because nvcc 13.0 leaves
  /// the second part of `flag ? z : Number{x}` undefined.
  __device__ explicit Number(F re, F im = 0) {
    part[parts - 1] = im;
    part[0] = re;
  }

  __device__ static Number load(const F* from) { return Number(__ldcg(from), __ldcg(from + parts - 1)); }

  template <class To>
  __device__ void store(To* to) const {
    for (int at = 0; at < parts; ++at) to[at] = part[at];
  }

  __device__ F re() const { return part[0]; }
  __device__ F im() const { return parts == 2 ? part[parts - 1] : 0; }

  /// Within a factor of sqrt(2) of the modulus.
  __device__ F magnitude() const { return parts == 2 ? fabs(re()) + fabs(im()) : fabs(re()); }
  __device__ F modulus() const { return parts == 2 ? hypot(re(), im()) : fabs(re()); }

  __device__ Number conjugated() const { return Number(re(), -im()); }
  __device__ Number phase() const { return *this * cuda::reciprocal(modulus()); }

  __device__ Number reciprocal() const {
    if (parts == 1) return Number(cuda::reciprocal(re()));
    const F scale = cuda::reciprocal(magnitude());  // so that no square overflows
    const Number z = *this * scale;
    return z.conjugated() * (scale * cuda::reciprocal(z.re() * z.re() + z.im() * z.im()));
  }

  /// Either square root. A real number must be positive.
  __device__ Number root() const {
    if (parts == 1) return Number(sqrt(re()));
    const F large = sqrt(modulus() / 2 + fabs(re()) / 2), small = im() / (2 * large);
    return re() >= 0 ? Number(large, small) : Number(small, large);
  }

  __device__ Number operator+(Number z) const { return Number(re() + z.re(), im() + z.im()); }
  __device__ Number operator-(Number z) const { return Number(re() - z.re(), im() - z.im()); }
  __device__ Number operator*(F factor) const { return Number(re() * factor, im() * factor); }
  __device__ Number operator*(Number z) const {
    return parts == 1 ? *this * z.re() : Number(re() * z.re() - im() * z.im(), re() * z.im() + im() * z.re());
  }

  F part[parts];
};

}  // namespace gusset::detail::cuda
