#pragma once

#include <cmath>

#include "deck/model.hpp"

namespace app {

inline Vector3 operator+(const Vector3& a, const Vector3& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Vector3 operator-(const Vector3& a, const Vector3& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Vector3 operator*(double c, const Vector3& a) { return {c * a[0], c * a[1], c * a[2]}; }
inline Vector3& operator+=(Vector3& a, const Vector3& b) { return a = a + b; }

inline double dot(const Vector3& a, const Vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Vector3& a) { return std::hypot(a[0], a[1], a[2]); }

inline Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Vector3 unit_vector(Index axis) { return {axis == 0 ? 1.0 : 0, axis == 1 ? 1.0 : 0, axis == 2 ? 1.0 : 0}; }

/// A node's three entries of a vector over the degrees of freedom.
inline Vector3 at_node(std::span<const double> field, Index node) {
  return {field[node_dofs * node], field[node_dofs * node + 1], field[node_dofs * node + 2]};
}

inline void add_at_node(std::span<double> field, Index node, const Vector3& value) {
  for (Index direction = 0; direction < node_dofs; ++direction) field[node_dofs * node + direction] += value[direction];
}

}  // namespace app
