#include "elements/incompatible_bricks.hpp"

#include <algorithm>
#include <cmath>

#include <gusset/batch.hpp>

#include "elements/vector3.hpp"

namespace app {
namespace {

constexpr Index outer = CondensedBrick::outer;
constexpr Index inner = CondensedBrick::inner;
constexpr Index all = CondensedBrick::all;
constexpr Index entries = all * (all + 1);
constexpr Index corners = outer / node_dofs;

}  // namespace

std::string_view CondensedBrick::flaw() const {
  return solid_.flaw().empty() && !balanced_ ? "too distorted for its incompatible modes" : solid_.flaw();
}

void CondensedBrick::add_stiffness(double weight, gusset::MatrixView<double> k) const {
  for (Index j = 0; j < outer; ++j) {
    for (Index i = 0; i < outer; ++i) k(i, j) += weight * matrix_(i, j);
  }
}

/// With T = [I; -R], this is T' G(T du) T.
void CondensedBrick::add_geometric_stiffness(std::span<const double> motion, gusset::MatrixView<double> k) const {
  PerNode<Vector3> moved = solid_.relative_motion(motion);
  std::fill_n(moved.begin() + corners, 3, Vector3{});
  for (Index j = 0; j < outer; ++j) {
    for (Index a = outer; a < all; ++a) moved[a / 3][a % 3] -= matrix_(a, j) * moved[j / 3][j % 3];
  }
  std::array<double, all * all> storage{};
  const gusset::MatrixView<double> G{storage.data(), all, all};
  solid_.add_geometric_stiffness(moved, G);
  for (Index j = 0; j < outer; ++j) {
    for (Index a = outer; a < all; ++a) {
      for (Index i = 0; i < all; ++i) G(i, j) -= G(i, a) * matrix_(a, j);
    }
    for (Index i = 0; i < outer; ++i) {
      k(i, j) += G(i, j);
      for (Index a = outer; a < all; ++a) k(i, j) -= matrix_(a, i) * G(a, j);
    }
  }
}

/// Newton's method finds the modes, which under small displacements takes one step.
IncompatibleBricks::IncompatibleBricks(const Model& model, std::span<const Element> run,
                                       const Configuration& configuration)
    : model_(model), configuration_(configuration) {
  for (const Element& element : run) {
    if (element.type == ElementType::c3d8i) bricks_.push_back({&element});
  }
  if (bricks_.empty()) return;
  constexpr int most_steps = 20;
  const bool linear = configuration.kinematics != Kinematics::large;
  Configuration balancing = configuration;
  if (linear) balancing.kinematics = Kinematics::small;
  for (int step = 0; step < most_steps; ++step) {
    condense(balancing);
    if (correct_modes(linear)) break;
  }
  if (configuration.kinematics == Kinematics::preloaded) condense(configuration);
}

void IncompatibleBricks::condense(const Configuration& configuration) {
  const Index count = std::ssize(bricks_);
  matrices_.assign(count * entries, 0);
  for (Index k = 0; k < count; ++k) {
    const gusset::MatrixView<double> matrix{matrices_.data() + k * entries, all, all + 1};
    const Solid solid(model_, *bricks_[k].element, configuration, &bricks_[k].modes);
    solid.add_stiffness(1, matrix);
    const PerNode<Vector3> forces = solid.resistance();
    for (Index a = outer; a < all; ++a) matrix(a, all) = forces[a / 3][a % 3];
  }

  using gusset::batch::Status;
  gusset::batch::Queue<double> queue({.backend = "cpu", .threads = 1});  // the caller's threads take a run each
  const gusset::batch::Matrices<double> K(matrices_.data(), all, all + 1, count);
  const auto K_aa = K.block(outer, outer, inner, inner);
  const auto R = K.block(outer, 0, inner, outer);
  std::vector<int> pivots(inner * count);
  std::vector<Status> factored(count), solved(count);
  queue.lu(K_aa, pivots, factored);
  queue.lu_solve(K.block(outer, all, inner, 1), K_aa, pivots, gusset::batch::Op::plain, solved);
  queue.lu_solve(R, K_aa, pivots, gusset::batch::Op::plain, solved);
  queue.multiply(K.block(0, 0, outer, outer), K.block(0, outer, outer, inner), R, gusset::batch::Op::plain, -1, 1);
  for (Index k = 0; k < count; ++k) bricks_[k].solvable = factored[k] == Status::ok && solved[k] == Status::ok;
}

/// Returns whether nothing is left to gain. A correction of 1e-8 of the brick's size leaves an error of its square.
bool IncompatibleBricks::correct_modes(bool linear) {
  bool settled = true;
  for (Index k = 0; k < std::ssize(bricks_); ++k) {
    Brick& brick = bricks_[k];
    if (!brick.solvable) continue;
    const std::span<const Id> nodes = model_.nodes_of(*brick.element);
    const double size = length(model_.nodes[nodes[6]].position - model_.nodes[nodes[0]].position);
    const double* const correction = matrices_.data() + (k + 1) * entries - inner;
    for (Index a = 0; a < inner; ++a) brick.modes[a / 3][a % 3] -= correction[a];
    brick.settled = linear || std::all_of(correction, correction + inner,
                                          [&](double step) { return std::abs(step) <= 1e-8 * size; });
    settled &= brick.settled;
  }
  return settled;
}

CondensedBrick IncompatibleBricks::operator[](const Element& element) const {
  const auto brick = std::ranges::lower_bound(bricks_, &element, {}, &Brick::element);
  return {Solid(model_, element, configuration_, &brick->modes),
          {matrices_.data() + (brick - bricks_.begin()) * entries, all, all},
          brick->solvable && brick->settled};
}

}  // namespace app
