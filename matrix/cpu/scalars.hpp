// For kernels that are written once for real and complex numbers.
#pragma once

#include "matrix/base/scalar.hpp"

namespace gusset::detail::cpu {

/// double, or std::complex<double>.
template <class T>
using Wide = std::conditional_t<ComplexScalar<T>, std::complex<double>, double>;

/// std::conj, but a real number stays real.
template <class T>
T conjugate(T value) {
  if constexpr (ComplexScalar<T>) return std::conj(value);
  return value;
}

/// The plain product. That of std::complex also tests for a NaN, which keeps a loop from being vectorised.
template <class T>
T times(T a, T b) {
  if constexpr (ComplexScalar<T>)
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  return a * b;
}

/// Within a factor of sqrt(2) of the modulus, with no root.
template <class T>
RealOf<T> magnitude(T value) {
  if constexpr (ComplexScalar<T>) return std::abs(value.real()) + std::abs(value.imag());
  return std::abs(value);
}

}  // namespace gusset::detail::cpu
