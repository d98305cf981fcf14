#pragma once

#include <string_view>
#include <vector>

#include "deck/model.hpp"
#include "elements/configuration.hpp"

namespace app {

/// A point mass, or a spring in fixed directions: to the ground, or between two degrees of freedom. Both stay linear
/// whatever the motion. See element.hpp for the calls.
class Connector {
 public:
  Connector(const Model& model, const Element& element, const Configuration& configuration)
      : displacements_(configuration.displacements) {
    (element.type == ElementType::mass ? mass_ : stiffness_) = model.sections[element.section].size;
    model.element_dofs(element, dofs_);
  }

  std::string_view flaw() const { return {}; }

  void add_stiffness(double weight, gusset::MatrixView<double> k) const {
    for (Index j = 0; j < k.cols; ++j) {
      for (Index i = 0; i < k.rows; ++i) k(i, j) += (i == j ? weight : -weight) * stiffness_;
    }
  }

  void add_mass(double weight, gusset::MatrixView<double> k) const {
    for (Index i = 0; i < k.rows; ++i) k(i, i) += weight * mass_;
  }

  void add_geometric_stiffness(std::span<const double> /*motion*/, gusset::MatrixView<double> /*k*/) const {}

  /// What a spring needs at its first node.
  double force() const {
    return stiffness_ * (displacements_[dofs_[0]] - (dofs_.size() == 2 ? displacements_[dofs_[1]] : 0));
  }

  void add_internal_forces(std::span<double> forces) const {
    forces[dofs_[0]] += force();
    if (dofs_.size() == 2) forces[dofs_[1]] -= force();
  }

  void add_body_load(const BodyLoad& load, std::span<double> forces) const {
    for (std::size_t i = 0; i < dofs_.size(); ++i) forces[dofs_[i]] += mass_ * load.magnitude * load.direction[i];
  }

 private:
  std::span<const double> displacements_;
  std::vector<Index> dofs_;
  double stiffness_ = 0;
  double mass_ = 0;
};

}  // namespace app
