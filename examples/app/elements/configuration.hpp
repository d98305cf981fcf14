#pragma once

#include <span>

namespace app {

enum class Kinematics {
  small,     ///< linear theory
  large,     ///< any displacement and rotation
  preloaded  ///< the geometry of `large` with the stresses of `small`: the tangent after a linear step
};

/// Where the model is, and how warm.
struct Configuration {
  std::span<const double> displacements = {};  ///< by degree of freedom; none stands for zeros
  std::span<const double> temperatures = {};   ///< by node, or none
  Kinematics kinematics = Kinematics::small;

  bool follows_motion() const { return kinematics != Kinematics::small; }
};

}  // namespace app
