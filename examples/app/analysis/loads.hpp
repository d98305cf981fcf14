#pragma once

#include <vector>

#include "analysis/field.hpp"
#include "deck/model.hpp"
#include "elements/configuration.hpp"

namespace app {

/// All that acts on the model at one instant.
struct Loads {
  struct Face {
    Id element = 0;
    int face = 0;  ///< as in Pressure
    double pressure = 0;
  };

  Field prescribed;  ///< zero where there is no support
  Field forces;      ///< the concentrated ones
  std::vector<Face> faces;
  std::vector<BodyLoad> body_loads;
  std::vector<double> temperatures;  ///< by node, or empty
};

/// Concentrated, pressure and body loads together.
Field nodal_forces(const Model& model, const Loads& loads, const Configuration& configuration);

/// By element, the force on each unit of a member's length.
std::vector<Vector3> line_loads(const Model& model, const Loads& loads);

}  // namespace app
