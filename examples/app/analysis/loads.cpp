#include "analysis/loads.hpp"

#include "elements/element.hpp"
#include "elements/vector3.hpp"

namespace app {

Field nodal_forces(const Model& model, const Loads& loads, const Configuration& configuration) {
  Field forces = loads.forces;
  for (const auto& [index, face, pressure] : loads.faces) {
    const Element& element = model.elements[index];
    if (traits(element.type).is_continuum()) {
      Solid(model, element, configuration).add_pressure(face, pressure, forces);
    } else {
      const Member beam(model, element, configuration);
      beam.add_line_load(beam.line_load(face, pressure), forces);
    }
  }
  for (const BodyLoad& load : loads.body_loads) {
    for (const Id index : load.elements.members(model.element_sets)) {
      with_element(model, model.elements[index], configuration,
                   [&](const auto& element) { element.add_body_load(load, forces); });
    }
  }
  return forces;
}

std::vector<Vector3> line_loads(const Model& model, const Loads& loads) {
  std::vector<Vector3> sums(model.elements.size());
  const auto add = [&](Id index, const auto&... load) {
    const Element& element = model.elements[index];
    if (!traits(element.type).is_member()) return;
    sums[index] += Member(model, element, {.temperatures = loads.temperatures}).line_load(load...);
  };
  for (const auto& [index, face, pressure] : loads.faces) add(index, face, pressure);
  for (const BodyLoad& load : loads.body_loads) {
    for (const Id index : load.elements.members(model.element_sets)) add(index, load);
  }
  return sums;
}

}  // namespace app
