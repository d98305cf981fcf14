// Real and complex numbers under one set of names, for the kernels that pivot and substitute.
#pragma once

#include "matrix/cuda/device.cuh"
#include "matrix/cuda/size_bits.cuh"

namespace gusset::detail::cuda {

/// It is no aggregate, because nvcc 13.0 leaves the second part of `flag ? z : Aggregate{x}` undefined.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  Complex() = default;
  __device__ Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}
  template <class Other>
  __device__ explicit Complex(Complex<Other> z) : re(R(z.re)), im(R(z.im)) {}

  __device__ Complex operator-() const { return {-re, -im}; }
  __device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  __device__ Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  __device__ Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  __device__ bool operator==(Complex z) const { return re == z.re && im == z.im; }

  /// With no overflow on the way.
  __device__ Complex operator/(Complex z) const {
    const R unit = 1 / fmax(fabs(z.re), fabs(z.im)), x = z.re * unit, y = z.im * unit, scale = unit / (x * x + y * y);
    return *this * Complex(x * scale, -y * scale);
  }

  R re;
  R im;
};

/// What kernels call the host's type F, or the same in another precision.
template <class F, class R = RealOf<F>>
using Native = std::conditional_t<ComplexScalar<F>, Complex<R>, R>;

template <class F>
__host__ __device__ MatrixView<Native<F>> native(MatrixView<F> A) {
  return {reinterpret_cast<Native<F>*>(A.data), A.rows, A.cols, A.stride};
}

/// a - b c, in fused operations.
template <std::floating_point R>
__device__ R minus_product(R a, R b, R c) {
  return a - b * c;
}
template <class R>
__device__ Complex<R> minus_product(Complex<R> a, Complex<R> b, Complex<R> c) {
  return {a.re - b.re * c.re + b.im * c.im, a.im - b.re * c.im - b.im * c.re};
}

/// The entry on the other side of the diagonal.
template <std::floating_point R>
__device__ R mirror(R x, bool /*hermitian*/) {
  return x;
}
template <class R>
__device__ Complex<R> mirror(Complex<R> z, bool hermitian) {
  return {z.re, hermitian ? -z.im : z.im};
}

/// A Hermitian matrix's diagonal is real, but for rounding.
template <std::floating_point R>
__device__ R on_diagonal(R x, bool /*hermitian*/) {
  return x;
}
template <class R>
__device__ Complex<R> on_diagonal(Complex<R> z, bool hermitian) {
  return {z.re, hermitian ? 0 : z.im};
}

/// Of a complex number, within a factor of sqrt(2).
template <std::floating_point R>
__device__ R magnitude(R x) {
  return fabs(x);
}
template <class R>
__device__ R magnitude(Complex<R> z) {
  return fabs(z.re) + fabs(z.im);
}

/// Either square root. A real number must be positive.
template <std::floating_point R>
__device__ R square_root(R x) {
  return sqrt(x);
}
template <class R>
__device__ Complex<R> square_root(Complex<R> z) {
  const R large = sqrt(hypot(z.re, z.im) / 2 + fabs(z.re) / 2), small = z.im / (2 * large);
  return z.re >= 0 ? Complex<R>(large, small) : Complex<R>(small, large);
}

template <std::floating_point R>
__device__ R of_lane(R x, int lane) {
  return __shfl_sync(whole_warp, x, lane);
}
template <class R>
__device__ Complex<R> of_lane(Complex<R> z, int lane) {
  return {of_lane(z.re, lane), of_lane(z.im, lane)};
}

__device__ inline unsigned warp_max(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, value);
#else
  for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(whole_warp, value, step));
  return value;
#endif
}

/// The inverse of [[a, mirror(e)], [e, c]], whose largest entry is e.
template <class T>
struct PairInverse {
  __device__ PairInverse(T a, T e, T c, bool hermitian) {
    const T below = T(1) / e, above = mirror(below, hermitian);
    const T scale = T(1) / (a * above * (c * below) - T(1));  // e mirror(e) over the determinant
    entries[0][0] = c * below * above * scale;
    entries[0][1] = -below * scale;
    entries[1][0] = -above * scale;
    entries[1][1] = a * above * below * scale;
  }

  T entries[2][2];
};

}  // namespace gusset::detail::cuda
