#include "elements/deformations.hpp"

namespace app {
namespace {

template <class A, class B>
auto dot_product(const std::array<A, 3>& a, const std::array<B, 3>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

template <class A, class B>
std::array<A, 3> cross_product(const std::array<A, 3>& a, const std::array<B, 3>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// sin(x) / x as a function of x^2, which is smooth at zero where x itself is not.
template <class Number>
Number sinc_of_root(const Number& square) {
  if (square.value > 0.25) {
    const Number x = sqrt(square);
    return sin(x) * inverse(x);
  }
  Jet<1, 2> series{1};
  for (int k = 8; k > 0; --k) series = -1.0 / (2 * k * (2 * k + 1)) * series * Jet<1, 2>::variable(0, square.value) + 1;
  return square.through(series.value, series.gradient[0], series.hessian(0, 0));
}

/// The section's two axes after a rotation, by Rodrigues's formula.
template <class Number>
std::array<std::array<Number, 3>, 2> section_axes(const Chord& chord, const std::array<Number, 3>& theta) {
  const Number square = dot_product(theta, theta);
  const Number first = sinc_of_root(square);
  const Number half = sinc_of_root(0.25 * square);
  const Number second = 0.5 * half * half;
  std::array<std::array<Number, 3>, 2> axes;
  for (int k = 0; k < 2; ++k) {
    const auto once = cross_product(theta, chord.axes[k + 1]);
    const auto twice = cross_product(theta, once);
    for (int i = 0; i < 3; ++i) axes[k][i] = first * once[i] + second * twice[i] + chord.axes[k + 1][i];
  }
  return axes;
}

}  // namespace

template <int Order>
Deformations<Order> deformations(const Chord& chord, const MemberMotion& motion) {
  using Number = Jet<motion_size, Order>;
  std::array<std::array<Number, 3>, 3> variables;
  for (int k = 0; k < motion_size; ++k) variables[k / 3][k % 3] = Number::variable(k, motion[k / 3][k % 3]);
  const auto& [apart, theta_a, theta_b] = variables;

  // l - L = (l^2 - L^2) / (l + L) keeps its digits when the strain is small.
  const double L = chord.length;
  const Number growth = 2 * L * dot_product(apart, chord.axes[0]) + dot_product(apart, apart);
  const Number l = sqrt(growth + L * L);
  Deformations<Order> d;
  d[stretch] = growth * inverse(l + L);
  if (!chord.bends) return d;

  std::array<Number, 3> along;
  for (int i = 0; i < 3; ++i) along[i] = (apart[i] + L * chord.axes[0][i]) * inverse(l);
  const auto a = section_axes(chord, theta_a);
  const auto b = section_axes(chord, theta_b);
  d[twist] = asin(0.5 * (dot_product(b[0], a[1]) - dot_product(b[1], a[0])));
  for (int k = 0; k < 2; ++k) {
    // A turn about axis 1 tilts axis 2 forwards, and a turn about axis 2 tilts axis 1 backwards.
    const double sign = k == 0 ? 1 : -1;
    const Number at_a = sign * asin(dot_product(a[1 - k], along));
    const Number at_b = sign * asin(dot_product(b[1 - k], along));
    const Number& bow = d[bow1 + k] = at_a - at_b;
    const Number& sway = d[sway1 + k] = at_a + at_b;
    // The cubic axis is longer than its chord by half the integral of its slope squared.
    const double share = chord.bending_share[k];
    d[stretch] = d[stretch] + L / 24 * bow * bow + L / 40 * share * share * sway * sway;
  }
  return d;
}

template Deformations<1> deformations<1>(const Chord&, const MemberMotion&);
template Deformations<2> deformations<2>(const Chord&, const MemberMotion&);

}  // namespace app
