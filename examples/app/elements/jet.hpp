// Forward automatic differentiation: a number that carries its derivatives through arithmetic.
#pragma once

#include <array>
#include <cmath>

namespace app {

/// A function of N variables at one point. `Order` is 1 for the gradient, or 2 for the Hessian as well.
template <int N, int Order>
struct Jet {
  double value = 0;
  std::array<double, N> gradient{};
  std::array<double, Order == 2 ? N*(N + 1) / 2 : 0> triangle{};  ///< the Hessian's lower one, row by row

  static Jet variable(int index, double value) {
    Jet x{value};
    x.gradient[index] = 1;
    return x;
  }

  double hessian(int i, int j) const { return i >= j ? triangle[i * (i + 1) / 2 + j] : hessian(j, i); }

  /// Adds c (p q' + q p') to the Hessian.
  void add_outer(double c, const std::array<double, N>& p, const std::array<double, N>& q) {
    if constexpr (Order == 2) {
      for (int i = 0, k = 0; i < N; ++i) {
        for (int j = 0; j <= i; ++j) triangle[k++] += c * (p[i] * q[j] + q[i] * p[j]);
      }
    }
  }

  /// With the derivatives of a x + b y.
  static Jet combined(double value, double a, const Jet& x, double b, const Jet& y) {
    Jet sum{value};
    for (int i = 0; i < N; ++i) sum.gradient[i] = a * x.gradient[i] + b * y.gradient[i];
    for (std::size_t k = 0; k < sum.triangle.size(); ++k) sum.triangle[k] = a * x.triangle[k] + b * y.triangle[k];
    return sum;
  }

  /// The chain rule, given a function's value and its first two derivatives here.
  Jet through(double f, double slope, double bend) const {
    Jet result = combined(f, slope, *this, 0, *this);
    result.add_outer(bend / 2, gradient, gradient);
    return result;
  }

  friend Jet operator+(Jet x, double c) {
    x.value += c;
    return x;
  }
  friend Jet operator+(const Jet& x, const Jet& y) { return combined(x.value + y.value, 1, x, 1, y); }
  friend Jet operator-(const Jet& x, const Jet& y) { return combined(x.value - y.value, 1, x, -1, y); }
  friend Jet operator*(double c, const Jet& x) { return combined(c * x.value, c, x, 0, x); }
  friend Jet operator*(const Jet& x, double c) { return c * x; }
  friend Jet operator*(const Jet& x, const Jet& y) {
    Jet product = combined(x.value * y.value, y.value, x, x.value, y);
    product.add_outer(1, x.gradient, y.gradient);
    return product;
  }

  friend Jet inverse(const Jet& x) {
    const double f = 1 / x.value;
    return x.through(f, -f * f, 2 * f * f * f);
  }
  friend Jet sqrt(const Jet& x) {
    const double f = std::sqrt(x.value);
    return x.through(f, 0.5 / f, -0.25 / (f * x.value));
  }
  friend Jet sin(const Jet& x) { return x.through(std::sin(x.value), std::cos(x.value), -std::sin(x.value)); }
  friend Jet asin(const Jet& x) {
    const double slope = 1 / std::sqrt(1 - x.value * x.value);
    return x.through(std::asin(x.value), slope, x.value * slope * slope * slope);
  }
};

}  // namespace app
