// The four types of entries and factors, for code that is not a template.
#pragma once

#include <complex>

#include <gusset/views.hpp>

#ifdef __CUDACC__
#define GUSSET_HOST_DEVICE __host__ __device__
#else
#define GUSSET_HOST_DEVICE
#endif

namespace gusset::detail {

enum class Scalar { float_, double_, complex_float, complex_double };

/// The real numbers in one: 1 or 2.
constexpr int parts_of(Scalar scalar) { return scalar >= Scalar::complex_float ? 2 : 1; }
constexpr bool is_single(Scalar scalar) { return scalar == Scalar::float_ || scalar == Scalar::complex_float; }
constexpr int bytes_of(Scalar scalar) { return parts_of(scalar) * (is_single(scalar) ? 4 : 8); }

constexpr Scalar in_precision(Scalar scalar, bool single) {
  return static_cast<Scalar>(2 * (parts_of(scalar) - 1) + (single ? 0 : 1));
}

template <class T>
constexpr Scalar scalar_of = in_precision(ComplexScalar<T> ? Scalar::complex_float : Scalar::float_,
                                          sizeof(RealOf<T>) == 4);

/// Calls visit(float{}) or visit(double{}), as the real part is.
template <class Visit>
auto with_real_type(Scalar scalar, const Visit& visit) {
  return is_single(scalar) ? visit(float{}) : visit(double{});
}

/// Calls visit with a value of the scalar's own type.
template <class Visit>
auto with_type(Scalar scalar, const Visit& visit) {
  return with_real_type(scalar,
                        [&]<class R>(R) { return parts_of(scalar) == 1 ? visit(R{}) : visit(std::complex<R>{}); });
}

/// A complex matrix as a real one of twice the rows: each real part is followed by its imaginary part.
template <class T>
auto as_real(MatrixView<T> A) {
  using Real = std::conditional_t<std::is_const_v<T>, const RealOf<T>, RealOf<T>>;
  constexpr Index parts = parts_of(scalar_of<std::remove_const_t<T>>);
  return MatrixView<Real>{reinterpret_cast<Real*>(A.data), parts * A.rows, A.cols, parts * A.stride};
}

}  // namespace gusset::detail

/// Calls a macro with each type of entry, for explicit instantiations.
#define GUSSET_FOR_REAL_TYPES(macro) macro(float) macro(double)
#define GUSSET_FOR_ALL_TYPES(macro) GUSSET_FOR_REAL_TYPES(macro) macro(std::complex<float>) macro(std::complex<double>)
