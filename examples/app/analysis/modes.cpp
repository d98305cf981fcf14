// Natural frequencies and buckling factors.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "analysis/base.hpp"
#include "analysis/conservative.hpp"
#include "analysis/host_matrices.hpp"
#include "analysis/levers.hpp"
#include "analysis/procedures.hpp"
#include "deck/limits.hpp"
#include "elements/vector3.hpp"

namespace app {
namespace {

using Modes = gusset::Modes<double>;

/// A pressure that is not conservative has an unsymmetric stiffness, which the eigensolver cannot take. Its symmetric
/// part alone may err on the unsafe side, by a factor of four for a column under an end pressure. So such a step is
/// solved with that part and without it, and the lower result stands.
class LoadStiffness {
 public:
  enum class Unsymmetric { symmetrised, left_out };

  explicit LoadStiffness(Unsymmetric choice) : choice_(choice) {}

  /// The loads whose own stiffness counts.
  Loads of(const Structure& structure, Loads loads, const Configuration& configuration) {
    if (is_conservative(structure.stiffness.unknowns(), loads, configuration)) return loads;
    was_unsymmetric_ = true;
    if (choice_ == Unsymmetric::left_out) loads.faces.clear();
    return loads;
  }

  bool was_unsymmetric() const { return was_unsymmetric_; }

 private:
  Unsymmetric choice_;
  bool was_unsymmetric_ = false;
};

/// `find` takes a LoadStiffness and returns Modes.
template <class Find>
Modes lower_modes(Structure& structure, const Find& find) {
  LoadStiffness symmetrised(LoadStiffness::Unsymmetric::symmetrised);
  Modes with = find(symmetrised);
  if (!symmetrised.was_unsymmetric()) return with;
  LoadStiffness left_out(LoadStiffness::Unsymmetric::left_out);
  Modes without = find(left_out);

  const bool buckles = structure.step().procedure == Procedure::buckle;
  const auto lowest = [&](const Modes& modes) {
    if (modes.values.empty()) return std::string("none");
    return fmt::format("{:.6g}", buckles ? modes.values[0] : frequency_of(modes.values[0]));
  };
  const bool drops = !without.values.empty() && (with.values.empty() || without.values < with.values);
  structure.warn(
      "pressure",
      fmt::format("a pressure is not conservative, so its load stiffness is unsymmetric: the lowest {} is {} "
                  "with the symmetric part of that stiffness and {} without it; the results are those {} it",
                  buckles ? "factor" : "frequency", lowest(with), lowest(without), drops ? "without" : "with"));
  return std::move(drops ? without : with);
}

void make_stiffness(Structure& structure, const Base& base, LoadStiffness& counted) {
  if (!structure.step().preloaded) return structure.stiffness.make_linear(base.loads().temperatures);
  structure.stiffness.make_tangent(base.configuration(), counted.of(structure, base.loads(), base.configuration()));
  if (has_levers(structure.model)) structure.stiffness.add_levers(structure.out_of_balance(base.loads()));
}

/// Where the step's range of frequencies or factors lies among ascending eigenvalues.
struct Window {
  Window(const Step& step, const std::vector<double>& values) {
    for (const double value : values) {
      const double measure = step.procedure == Procedure::buckle ? value : frequency_of(value);
      if (step.lowest > 0 && measure < step.lowest) {
        ++below;
      } else if (!step.highest || measure <= *step.highest) {
        ++inside;
      }
    }
  }

  Index below = 0;
  Index inside = 0;
};

Index most_wanted(const Step& step) { return step.modes > 0 ? step.modes : most_modes; }

/// The lowest modes, up to all that the step wants within its range. `find` takes the stiffness and a count.
template <class Find>
Modes enough_modes(Structure& structure, const Find& find) {
  const Step& step = structure.step();
  constexpr Index first_guess = 16;  // of how many lie in a range
  for (Index sought = step.modes > 0 ? step.modes : first_guess, wanted = sought;;) {
    structure.announce(fmt::format("finding {} modes", wanted));
    Modes modes = structure.stiffness.find_modes([&](auto& stiffness) { return find(stiffness, wanted); });
    const auto [below, inside] = Window(step, modes.values);
    if (below + inside < wanted || inside >= most_wanted(step)) return modes;
    if (inside >= sought) sought = std::min(2 * inside, most_modes);
    wanted = sought + (inside == 0 ? 2 * below : below);
  }
}

void keep_range(Structure& structure, Modes& modes) {
  const Step& step = structure.step();
  if (step.lowest <= 0 && !step.highest) return;
  const Window window(step, modes.values);
  const Index count = std::min(most_wanted(step), window.inside);
  const auto keep = [&](std::vector<double>& items, Index each) {
    items.resize((window.below + count) * each);
    items.erase(items.begin(), items.begin() + window.below * each);
  };
  keep(modes.values, 1);
  keep(modes.eigenvalue_errors, 1);
  keep(modes.vectors, modes.report.n);
  modes.report.digits = modes.digits();

  // The library counted the modes outside the range too.
  std::erase_if(modes.report.warnings, [](const std::string& text) { return text.starts_with("there are only"); });
  if (count == most_modes && step.modes == 0)
    structure.warn("many", fmt::format("only the first {} modes in the range were sought", count));
  if (count == 0 || (count < step.modes && !step.highest))
    structure.warn("few", fmt::format("the model has only {} modes in the range", count));
}

/// Scales the shapes, which come with x'Mx = 1, as the step asks. The largest rotation stands in for the largest
/// displacement in a mode that only twists.
void normalize(Structure& structure, Modes& modes) {
  const Model& model = structure.model;
  const Index n = modes.report.n;
  std::vector<double>& masses = structure.summary.generalized_masses;
  masses.assign(modes.values.size(), 1);
  if (!structure.step().unit_displacement) return;
  double size = 0;
  for (const Node& node : model.nodes) size = std::max(size, length(node.position - model.nodes.front().position));
  for (std::size_t k = 0; k < masses.size(); ++k) {
    const std::span shape = std::span(modes.vectors).subspan(k * n, n);
    const Field motion = structure.stiffness.unknowns().expand(shape);
    std::array<double, 2> largest{};
    for (Index dof = 0; dof < model.dofs(); ++dof) {
      double& of_kind = largest[model.is_rotation(dof) || model.links.is_rotation_node(model.node_of(dof)) ? 1 : 0];
      if (std::abs(motion[dof]) > std::abs(of_kind)) of_kind = motion[dof];
    }
    const double unit = largest[std::abs(largest[0]) > 1e-6 * size * std::abs(largest[1]) ? 0 : 1];
    for (double& entry : shape) entry /= unit;
    masses[k] = 1 / (unit * unit);
  }
}

/// Along or about a global axis, with the supports at rest.
Field rigid_motion(const Structure& structure, const Configuration& base, int motion) {
  const Model& model = structure.model;
  const Vector3 axis = unit_vector(motion % node_dofs);
  const double deformed = base.kinematics == Kinematics::large ? 1 : 0;
  Field field(model.dofs());
  for (Index first = 0; first < model.dofs(); first += node_dofs) {
    const Index node = model.node_of(first);
    const bool is_angle = model.is_rotation(first) || model.links.is_rotation_node(node);
    Vector3 moved = (motion >= node_dofs) == is_angle ? axis : Vector3{};
    if (motion >= node_dofs && !is_angle)
      moved = cross(axis, model.nodes[node].position + deformed * at_node(base.displacements, node));
    moved = model.links.to_local(node, moved);
    for (Index dof = first; dof < first + node_dofs; ++dof)
      field[dof] = model.active[dof] && !structure.loading.supported()[dof] ? moved[dof - first] : 0;
  }
  model.links.to_global(field);
  return field;
}

/// A rigid motion that stops at the supports breaks the links next to them, so with links it needs the whole mass.
void find_participation(Structure& structure, const Stiffness::Matrix& mass, const Modes& modes,
                        const Configuration& base) {
  const Model& model = structure.model;
  const Unknowns& unknowns = structure.stiffness.unknowns();
  const Index n = unknowns.size();
  structure.summary.participation.resize(modes.values.size());
  std::optional<WholeMatrix> whole;
  if (!model.links.names.empty()) whole.emplace(structure, mass_matrix(model, base));
  Field motions, momenta(whole ? 0 : n * node_directions);  // of the unknowns, for one pass over the mass
  for (int motion = 0; motion < node_directions && !whole; ++motion) {
    Field rigid = rigid_motion(structure, base, motion);
    structure.constraints.contract(rigid);
    std::ranges::copy(unknowns.gather(rigid), std::back_inserter(motions));
  }
  if (!whole) mass.multiply({momenta.data(), n, node_directions}, {motions.data(), n, node_directions});
  for (int motion = 0; motion < node_directions; ++motion) {
    const auto column = [&](const Field& all) {
      return Field(all.begin() + motion * n, all.begin() + (motion + 1) * n);
    };
    const Field rigid = whole ? rigid_motion(structure, base, motion) : column(motions);
    Field momentum = whole ? whole->times(rigid) : column(momenta);
    const auto work_on = [&](const double* shape) {
      return std::inner_product(momentum.begin(), momentum.end(), shape, 0.0);
    };
    structure.summary.total_mass[motion] = work_on(rigid.data());
    if (whole) {
      structure.constraints.reduce(momentum);
      momentum = unknowns.gather(momentum);
    }
    for (std::size_t k = 0; k < modes.values.size(); ++k)
      structure.summary.participation[k][motion] =
          work_on(modes.vectors.data() + k * n) / structure.summary.generalized_masses[k];
  }
}

/// If there is no mode, one result without a shape says so.
void deliver_modes(Structure& structure, const Modes& modes) {
  const Index count = std::ssize(modes.values);
  const Index n = modes.report.n;
  structure.summary.eigenvalues = modes.values;
  structure.summary.eigenvalue_errors = modes.eigenvalue_errors;
  structure.summary.residual = modes.residual;
  structure.stiffness.restate(modes.report);
  StepResult result;
  result.displacements.resize(structure.model.dofs());
  if (count == 0) structure.deliver(result);
  for (Index k = 0; k < count; ++k) {
    result.displacements = structure.stiffness.unknowns().expand(std::span(modes.vectors).subspan(k * n, n));
    result.mode = k + 1;
    result.ends_step = result.mode == count;
    structure.deliver(result);
  }
}

/// G, to first order in the loads: the stiffness of the stresses that they cause, and their own.
std::unique_ptr<Stiffness::Matrix> geometric_stiffness(Structure& structure, const Configuration& base,
                                                       LoadStiffness& counted) {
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
  const Field response = structure.stiffness.solve(forces);
  add_multiple(motion, 1, response);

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
  assemble_load_stiffness(*G, unknowns, counted.of(structure, loads, base), base);
  if (has_levers(model)) {
    add_multiple(forces, -1, multiply(model, structure.colouring, stiffness_matrix(model, base), response));
    assemble_lever_stiffness(*G, unknowns, forces);
  }
  return G;
}

}  // namespace

void run_frequency(Structure& structure) {
  const Step& step = structure.step();
  const Base base(structure);
  const std::unique_ptr<Stiffness::Matrix> mass = structure.stiffness.blank();
  assemble(*mass, structure.stiffness.unknowns(), structure.colouring,
           mass_matrix(structure.model, base.configuration()));
  Modes modes = lower_modes(structure, [&](LoadStiffness& counted) {
    make_stiffness(structure, base, counted);
    return enough_modes(structure, [&](auto& K, Index count) { return gusset::lowest_modes(K, *mass, count); });
  });
  if (step.preloaded && !modes.values.empty() && modes.values.front() < 0)
    structure.warn("unstable", "an eigenvalue is negative: the preload is beyond a buckling load");
  keep_range(structure, modes);
  structure.natural_frequencies.resize(modes.values.size());
  std::ranges::transform(modes.values, structure.natural_frequencies.begin(), frequency_of);
  normalize(structure, modes);
  find_participation(structure, *mass, modes, base.configuration());
  deliver_modes(structure, modes);
}

void run_buckling(Structure& structure) {
  const Base base(structure);
  Modes modes = lower_modes(structure, [&](LoadStiffness& counted) {
    make_stiffness(structure, base, counted);
    const std::unique_ptr<Stiffness::Matrix> G = geometric_stiffness(structure, base.configuration(), counted);
    if (structure.stiffness.unstable_directions() > 0)
      throw gusset::SolveError("the preload is already beyond a buckling load");
    return enough_modes(structure, [&](auto& K, Index count) { return gusset::buckling_modes(K, *G, count); });
  });
  keep_range(structure, modes);
  deliver_modes(structure, modes);
}

}  // namespace app
