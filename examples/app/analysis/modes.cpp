// Natural frequencies and buckling factors.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "analysis/procedures.hpp"
#include "elements/vector3.hpp"

namespace app {
namespace {

using Modes = gusset::Modes<double>;

/// The state whose modes are sought: where the steps before left the model if the step is a PERTURBATION, and
/// otherwise the model unloaded. Making it makes the stiffness.
class Base {
 public:
  explicit Base(Structure& structure) : loads_(structure.loading.at(0)) {
    if (structure.step().perturbation) {
      configuration_ = structure.configuration(loads_);
      if (configuration_.kinematics == Kinematics::small) configuration_.kinematics = Kinematics::preloaded;
      structure.stiffness.make_tangent(configuration_, loads_);
    } else {
      loads_.temperatures = structure.model.initial_temperatures;
      rest_.resize(structure.model.dofs());
      configuration_ = {rest_, loads_.temperatures, Kinematics::preloaded};
      structure.stiffness.make_linear(loads_.temperatures);
    }
  }
  Base(const Base&) = delete;
  Base& operator=(const Base&) = delete;
  ~Base() = default;

  const Configuration& configuration() const { return configuration_; }

 private:
  Loads loads_;
  Field rest_;
  Configuration configuration_;
};

void keep_modes(Modes& modes, Index first, Index count) {
  const auto keep = [&](std::vector<double>& items, Index each) {
    items.resize((first + count) * each);
    items.erase(items.begin(), items.begin() + first * each);
  };
  keep(modes.values, 1);
  keep(modes.vectors, modes.report.n);
}

/// The lowest modes within the step's range of frequencies.
Modes modes_in_range(Structure& structure, const Stiffness::Matrix& mass) {
  const Step& step = structure.step();
  const auto too_low = [&](double value) {
    return step.lowest_frequency > 0 && frequency_of(value) < step.lowest_frequency;
  };
  const auto too_high = [&](double value) {
    return step.highest_frequency && frequency_of(value) > *step.highest_frequency;
  };
  for (Index wanted = step.modes;;) {
    Modes modes =
        structure.stiffness.find_modes([&](auto& stiffness) { return gusset::lowest_modes(stiffness, mass, wanted); });
    const Index found = std::ssize(modes.values);
    const Index low = std::ranges::count_if(modes.values, too_low);
    const Index high = std::count_if(modes.values.begin() + low, modes.values.end(), too_high);
    if (found < wanted || high > 0 || found - low >= step.modes) {
      keep_modes(modes, low, std::min(step.modes, found - low - high));
      return modes;
    }
    wanted = step.modes + (low == found ? 2 * low : low);
  }
}

void find_participation(Structure& structure, const Stiffness::Matrix& mass, const Modes& modes,
                        const Configuration& base) {
  const Model& model = structure.model;
  const Unknowns& unknowns = structure.stiffness.unknowns();
  const Index n = unknowns.size();
  structure.summary.participation.resize(modes.values.size());
  std::vector<double> rigid(n);
  std::vector<double> momentum(n);
  for (int motion = 0; motion < node_directions; ++motion) {
    const Vector3 axis = unit_vector(motion % node_dofs);
    for (Index equation = 0; equation < n; ++equation) {
      const Index dof = unknowns.dof(equation);
      Vector3 moved = (motion >= node_dofs) == model.is_rotation(dof) ? axis : Vector3{};
      if (motion >= node_dofs && !model.is_rotation(dof)) {
        const Index node = model.node_of(dof);
        const double deformed = base.kinematics == Kinematics::large ? 1 : 0;
        moved = cross(axis, model.nodes[node].position + deformed * at_node(base.displacements, node));
      }
      rigid[equation] = moved[dof % node_dofs];
    }
    mass.multiply({momentum.data(), n, 1}, {rigid.data(), n, 1});
    const auto work_on = [&](const double* shape) {
      return std::inner_product(momentum.begin(), momentum.end(), shape, 0.0);
    };
    structure.summary.total_mass[motion] = work_on(rigid.data());
    for (std::size_t k = 0; k < modes.values.size(); ++k)
      structure.summary.participation[k][motion] = work_on(modes.vectors.data() + k * n);
  }
}

/// If there is no mode, one result without a shape says so.
void deliver_modes(Structure& structure, const Modes& modes) {
  const Index count = std::ssize(modes.values);
  const Index n = modes.report.n;
  structure.summary.eigenvalues = modes.values;
  structure.summary.residual = modes.residual;
  StepResult result;
  result.displacements.resize(structure.model.dofs());
  if (count == 0) structure.deliver(result);
  for (Index k = 0; k < count; ++k) {
    structure.stiffness.unknowns().scatter(std::span(modes.vectors).subspan(k * n, n), result.displacements);
    structure.constraints.expand(result.displacements);
    result.mode = k + 1;
    result.ends_step = result.mode == count;
    structure.deliver(result);
  }
}

/// G, to first order in the loads: the stiffness of the stresses that they cause, and their own.
std::unique_ptr<Stiffness::Matrix> geometric_stiffness(Structure& structure, const Configuration& base) {
  const Model& model = structure.model;
  const Loads loads = structure.loading.buckling_loads(structure.step());
  Configuration heated = base;
  heated.temperatures = loads.temperatures;
  const bool heats = !std::ranges::equal(heated.temperatures, base.temperatures);

  Field motion = loads.prescribed;
  structure.constraints.expand(motion);
  Field forces = nodal_forces(model, loads, base);
  add_multiple(forces, -1, multiply(model, structure.colouring, stiffness_matrix(model, base), motion));
  if (heats) {
    add_multiple(forces, 1, internal_forces(model, structure.colouring, base));
    add_multiple(forces, -1, internal_forces(model, structure.colouring, heated));
  }
  if (is_zero(forces) && is_zero(motion) && !heats)
    model.diagnostics.fail(structure.step().where, "*BUCKLE needs a load in its own step");
  add_multiple(motion, 1, structure.stiffness.solve(forces));

  std::unique_ptr<Stiffness::Matrix> G = structure.stiffness.blank();
  const Unknowns& unknowns = structure.stiffness.unknowns();
  assemble(*G, unknowns, structure.colouring, [&](std::span<const Element> batch) {
    const AddToMatrix hot = heats ? stiffness_matrix(model, heated)(batch) : nullptr;
    return [&, hot, run = ElementRun(model, batch, base)](const Element& element, gusset::MatrixView<double> k) {
      if (heats) hot(element, k);
      run.with(element, [&](const auto& one) {
        if (heats) one.add_stiffness(-1, k);
        one.add_geometric_stiffness(motion, k);
      });
    };
  });
  assemble_load_stiffness(*G, unknowns, loads, base);
  return G;
}

}  // namespace

void run_frequency(Structure& structure) {
  const Step& step = structure.step();
  const Base base(structure);
  const std::unique_ptr<Stiffness::Matrix> mass = structure.stiffness.blank();
  assemble(*mass, structure.stiffness.unknowns(), structure.colouring,
           mass_matrix(structure.model, base.configuration()));
  structure.announce(fmt::format("finding {} modes", step.modes));
  const Modes modes = modes_in_range(structure, *mass);
  find_participation(structure, *mass, modes, base.configuration());
  if (std::ssize(modes.values) < step.modes && (modes.values.empty() || !step.highest_frequency)) {
    structure.warn("few", fmt::format("the model has only {} modes in the range", modes.values.size()));
  }
  // Those of a free body are rounding error of either sign.
  if (step.perturbation && !modes.values.empty() && modes.values.front() < -1e-6 * std::abs(modes.values.back())) {
    structure.warn("unstable", "an eigenvalue is negative: the preload is beyond a buckling load");
  }
  deliver_modes(structure, modes);
}

void run_buckling(Structure& structure) {
  const Step& step = structure.step();
  const Base base(structure);
  const std::unique_ptr<Stiffness::Matrix> G = geometric_stiffness(structure, base.configuration());
  if (structure.stiffness.unstable_directions() > 0)
    throw gusset::SolveError("the preload is already beyond a buckling load");
  structure.announce(fmt::format("finding {} buckling factors", step.modes));
  const Modes modes = structure.stiffness.find_modes(
      [&](auto& stiffness) { return gusset::buckling_modes(stiffness, *G, step.modes); });
  if (std::ssize(modes.values) < step.modes) {
    structure.warn("few", fmt::format("these loads have only {} positive buckling factors", modes.values.size()));
  }
  deliver_modes(structure, modes);
}

}  // namespace app
