#include "analysis/balance.hpp"

#include <algorithm>

#include "elements/connector.hpp"
#include "elements/rotation.hpp"

namespace app {
namespace {

/// Sums nodal forces, with moments about the model's own centre so that nothing depends on where the origin is.
class Scales {
 public:
  Scales(const Model& model, const Configuration& configuration) : model_(model) {
    if (configuration.follows_motion()) displacements_ = configuration.displacements;
    for (const Id node : model.connectivity) centre_ += position(node);
    centre_ = 1.0 / static_cast<double>(model.connectivity.size()) * centre_;
    double largest = 0;
    for (const Id node : model.connectivity)
      largest = std::max(largest, dot(position(node) - centre_, position(node) - centre_));
    radius_ = std::sqrt(largest);
  }

  /// Of `sign` times the forces. Their magnitudes join the gross force, a moment as the force that has it at the rim.
  Resultant weigh(std::span<const double> forces, double sign = 1) {
    Resultant sum;
    const Index nodes = std::ssize(model_.nodes);
    for (Index part = 0; part < std::ssize(forces) / node_dofs; ++part) {
      const Vector3 force = sign * at_node(forces, part);
      if (force == Vector3{}) continue;
      if (part < nodes) {
        sum.force += force;
        sum.moment += cross(position(part) - centre_, force);
      } else {
        sum.moment += displacements_.empty() ? force : true_moment(at_node(displacements_, part), force);
      }
      gross_force_ += length(force) / (part < nodes ? 1 : radius_);
    }
    return sum;
  }

  double gross_force() const { return gross_force_; }
  const Vector3& centre() const { return centre_; }

  /// As a force.
  double size(const Resultant& sum) const {
    return std::max(length(sum.force), radius_ > 0 ? length(sum.moment) / radius_ : 0);
  }

 private:
  Vector3 position(Index node) const {
    return model_.nodes[node].position + (displacements_.empty() ? Vector3{} : at_node(displacements_, node));
  }

  const Model& model_;
  std::span<const double> displacements_;
  Vector3 centre_{};
  double radius_ = 0;
  double gross_force_ = 0;
};

/// What supports and equations supply together.
Field residual(const NodalForces& forces) {
  Field sum(forces.internal.begin(), forces.internal.end());
  add_multiple(sum, -1, forces.loads);
  add_multiple(sum, 1, forces.inertial);
  return sum;
}

Field spring_forces(const Model& model, const Configuration& configuration) {
  Field forces;
  for (const Element& element : model.elements) {
    if (traits(element.type).family != Family::spring) continue;
    forces.resize(model.dofs());
    Connector(model, element, configuration).add_internal_forces(forces);
  }
  return forces;
}

}  // namespace

/// T'r moves the equations' share of the residual r onto the independent degrees of freedom.
Field reactions(const Constraints& constraints, const std::vector<bool>& supported, const NodalForces& forces) {
  Field reduced = residual(forces);
  constraints.reduce(reduced);
  for (std::size_t dof = 0; dof < reduced.size(); ++dof) {
    if (!supported[dof]) reduced[dof] = 0;
  }
  return reduced;
}

Balance make_balance(const Model& model, const Constraints& constraints, const std::vector<bool>& supported,
                     const NodalForces& forces, const Configuration& configuration, double least_force) {
  Field from_equations = residual(forces);  // r - T'r
  Field reduced = from_equations;
  constraints.reduce(reduced);
  add_multiple(from_equations, -1, reduced);

  Scales scales(model, configuration);
  Balance balance{scales.weigh(forces.loads), scales.weigh(reactions(constraints, supported, forces)),
                  scales.weigh(from_equations), scales.weigh(spring_forces(model, configuration), -1),
                  scales.weigh(forces.inertial, -1)};
  scales.weigh(forces.restrained);  // gives a scale to a body that is only heated or moved

  Resultant total;
  for (Resultant* part : {&balance.loads, &balance.reactions, &balance.equations, &balance.springs, &balance.inertia}) {
    total.force += part->force;
    total.moment += part->moment;
    part->moment += cross(scales.centre(), part->force);
  }
  balance.gross_force = scales.gross_force();
  if (const double scale = std::max(balance.gross_force, least_force); scale > 0)
    balance.imbalance = scales.size(total) / scale;
  return balance;
}

}  // namespace app
