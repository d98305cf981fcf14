// Keywords that describe materials and their directions.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "deck/draft.hpp"
#include "elements/tensor.hpp"

namespace app {
namespace {

/// Reads the rows of a property of the latest material. `read_row` appends one row's values and returns its
/// temperature.
template <class ReadRow>
void read_table(Table& table, Keyword& keyword, Cursor& cursor, ReadRow read_row) {
  keyword.refuse_unread();
  if (!table.empty()) keyword.fail(fmt::format("this material already has {}", keyword.spelling()));
  while (const DataLine* line = cursor.next_data()) {
    const double temperature = read_row(*line);
    if (!table.arguments.empty() && temperature <= table.arguments.back()) {
      line->fail(fmt::format("temperatures must ascend, but {} follows {}", temperature, table.arguments.back()));
    }
    table.arguments.push_back(temperature);
  }
  if (table.empty()) keyword.fail(fmt::format("{} has no data", keyword.spelling()));
}

/// The temperature of a table's only row means nothing, so there a decimal comma is the likelier cause of the last
/// field: "7,85e-9" would be a density of 7. Rows of a longer table all have one, and no room for such a comma.
double row_temperature(Draft& draft, const DataLine& line, std::size_t field, const Table& table,
                       const Cursor& cursor) {
  const double temperature = line.number_or(field, "the temperature", 0);
  if (!table.empty() || cursor.at_data() || temperature == 0) return temperature;
  for (std::size_t before = 0; before < field; ++before) line.refuse_one_number(before);
  if (line.is_integer(field - 1) && line[field].find_first_of("eEdD") != std::string_view::npos &&
      std::abs(temperature) < 1) {
    line.fail(fmt::format("the last field of '{}' would be a temperature; is its comma a decimal comma?",
                          excerpt(line.text())));
  }
  if (line.number_or(field - 1, "", 0) == 0 && line.is_integer(field - 1) && line.is_integer(field)) {
    draft.model.diagnostics.warn(
        line.where(), fmt::format("the last field of '{}' is read as a temperature, and the one before it as 0",
                                  excerpt(line.text())));
  }
  return temperature;
}

void read_material(Draft& draft, Keyword& keyword, Cursor& /*cursor*/) {
  const std::string name = keyword.word("NAME");
  auto& materials = draft.model.materials;
  const auto [entry, is_new] = draft.materials.try_emplace(name, static_cast<Id>(materials.size()));
  if (!is_new) {
    keyword.fail(fmt::format("material {} is already defined at {}", excerpt(name),
                             draft.model.diagnostics.place(materials[entry->second].where)));
  }
  materials.emplace_back().name = name;
  materials.back().where = keyword.where();
  draft.in_material = true;
}

/// With the compliances S_ii = 1 / E_i and S_ij = -nu_ij / E_i for i < j.
Elasticity from_engineering_constants(const Vector3& young, const Vector3& poisson, const Vector3& shear) {
  const Vector3 across{-poisson[0] / young[0], -poisson[1] / young[0], -poisson[2] / young[1]};
  const Tensor normal =
      dual_basis(stress_tensor({1 / young[0], 1 / young[1], 1 / young[2], across[0], across[1], across[2]}));
  Elasticity law{};
  for (int i = 0; i < 3; ++i) {
    std::ranges::copy(normal[i], law[i].begin());
    law[i + 3][i + 3] = shear[i];
  }
  return law;
}

/// A way to give Hooke's matrix.
struct ElasticForm {
  std::vector<std::string> names;
  std::vector<int> moduli;  ///< the constants that must be positive; the others may be left out, as zeros
  Elasticity (*law)(std::span<const double> constants);
};

ElasticForm engineering_form() {
  return {{"E1", "E2", "E3", "nu12", "nu13", "nu23", "G12", "G13", "G23"},
          {0, 1, 2, 6, 7, 8},
          [](std::span<const double> c) {
            return from_engineering_constants({c[0], c[1], c[2]}, {c[3], c[4], c[5]}, {c[6], c[7], c[8]});
          }};
}

ElasticForm lamina_form() {
  return {{"E1", "E2", "nu12", "G12", "G13", "G23"}, {0, 1, 3}, [](std::span<const double> c) {
            return from_engineering_constants({c[0], c[1], c[1]}, {c[2], 0, 0}, {c[3], c[4], c[5]});
          }};
}

/// The upper triangle by columns; if orthotropic, without the zeros beside the shear moduli.
template <bool orthotropic>
ElasticForm matrix_form() {
  constexpr std::array pairs{11, 22, 33, 12, 13, 23};
  constexpr auto first_row = [](int column) { return orthotropic && column > 2 ? column : 0; };
  ElasticForm form{{}, {}, [](std::span<const double> constants) {
                     Elasticity law{};
                     for (int j = 0, next = 0; j < 6; ++j) {
                       for (int i = orthotropic && j > 2 ? j : 0; i <= j; ++i)
                         law[i][j] = law[j][i] = constants[next++];
                     }
                     return law;
                   }};
  for (int j = 0; j < 6; ++j) {
    for (int i = first_row(j); i <= j; ++i) form.names.push_back(fmt::format("D{}{}", pairs[i], pairs[j]));
    form.moduli.push_back(static_cast<int>(form.names.size()) - 1);
  }
  return form;
}

/// By the pivots of Gauss's elimination. A lamina's transverse shear moduli may be missing.
bool is_positive_definite(const Elasticity& law) {
  Elasticity rest = law;
  for (int c = 0; c < 6; ++c) {
    if (!(rest[c][c] > 1e-12 * law[c][c] && std::isfinite(rest[c][c])) && (c < 4 || law[c][c] != 0)) return false;
    rest = without_stress(c, rest);
  }
  return true;
}

/// A row has eight numbers to a line, and ends with its temperature.
void read_anisotropic(Draft& draft, Keyword& keyword, Cursor& cursor, const ElasticForm& form) {
  constexpr std::size_t per_line = 8;
  std::vector<Table>& moduli = draft.model.materials.back().moduli;
  moduli.resize(21);
  read_table(moduli.front(), keyword, cursor, [&](const DataLine& first) {
    const Location where = first.where();
    const DataLine* line = &first;
    std::vector<double> constants;
    for (std::size_t k = 0; k < form.names.size(); ++k) {
      const std::string& name = form.names[k];
      const std::size_t field = k % per_line;
      if (field == 0) {
        if (k > 0) line = cursor.next_data();
        if (line == nullptr)
          draft.model.diagnostics.fail(where, fmt::format("a line that starts with {} must follow", name));
        const auto on_line = std::span(form.names).subspan(k, std::min(per_line, form.names.size() - k));
        const bool last = on_line.size() < per_line;
        line->expect_at_most(on_line.size() + (last ? 1 : 0),
                             fmt::format("{}{}", fmt::join(on_line, ", "), last ? ", temperature" : ""));
      }
      const bool modulus = std::ranges::count(form.moduli, k) > 0;
      constants.push_back(modulus ? line->number(field, name) : number_or_zero(draft, *line, field, name));
      if (modulus && !(constants.back() > 0))
        line->fail(fmt::format("{} must be positive, not {}", name, constants.back()));
    }
    const double temperature = row_temperature(draft, *line, form.names.size() % per_line, moduli.front(), cursor);
    const Elasticity law = form.law(constants);
    if (!is_positive_definite(law)) {
      draft.model.diagnostics.fail(
          where,
          "these elastic constants are not positive definite: the material would be unstable. Check their order");
    }
    for (int j = 0, entry = 0; j < 6; ++j) {
      for (int i = 0; i <= j; ++i) moduli[entry++].values.push_back(law[i][j]);
    }
    return temperature;
  });
  for (Table& table : std::span(moduli).subspan(1)) table.arguments = moduli.front().arguments;
}

void read_isotropic(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Material& material = draft.model.materials.back();
  read_table(material.young, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(3, "Young's modulus, Poisson's ratio, temperature");
    const double temperature = row_temperature(draft, line, 2, material.young, cursor);
    const double young = line.number(0, "Young's modulus");
    const double poisson = number_or_zero(draft, line, 1, "Poisson's ratio");
    if (young <= 0) line.fail(fmt::format("Young's modulus must be positive, not {}", young));
    if (poisson <= -1 || poisson >= 0.5) {
      line.refuse_one_number(0);
      line.fail(fmt::format("Poisson's ratio must lie strictly between -1 and 0.5, not {}", poisson));
    }
    material.young.values.push_back(young);
    material.poisson.values.push_back(poisson);
    return temperature;
  });
  material.poisson.arguments = material.young.arguments;
}

void read_elastic(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Material& material = draft.model.materials.back();
  if (material.is_elastic()) keyword.fail(fmt::format("this material already has {}", keyword.spelling()));
  const std::size_t type = keyword.choice(
      "TYPE", {"ISO", "ISOTROPIC", "ORTHO", "ORTHOTROPIC", "ANISO", "ANISOTROPIC", "LAMINA", "ENGINEERINGCONSTANTS"});
  if (type < 2) return read_isotropic(draft, keyword, cursor);
  material.is_lamina = type == 6;
  read_anisotropic(draft, keyword, cursor,
                   type < 4   ? matrix_form<true>()
                   : type < 6 ? matrix_form<false>()
                   : type < 7 ? lamina_form()
                              : engineering_form());
}

void read_density(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Table& density = draft.model.materials.back().density;
  read_table(density, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(2, "density, temperature");
    const double temperature = row_temperature(draft, line, 1, density, cursor);
    density.values.push_back(line.number(0, "the density"));
    if (density.values.back() < 0) line.fail("the density must not be negative");
    return temperature;
  });
}

void read_expansion(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Material& material = draft.model.materials.back();
  const std::size_t further = keyword.choice("TYPE", {"ISO", "ISOTROPIC", "ORTHO", "ORTHOTROPIC"}) < 2 ? 0 : 2;
  material.expansion_zero = keyword.number_or("ZERO", 0);
  material.further_expansion.resize(further);
  read_table(material.expansion, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(
        further + 2, further == 0 ? "expansion coefficient, temperature" : "three expansion coefficients, temperature");
    const double temperature = row_temperature(draft, line, further + 1, material.expansion, cursor);
    material.expansion.values.push_back(line.number(0, "the expansion coefficient"));
    for (std::size_t axis = 1; axis <= further; ++axis) {
      material.further_expansion[axis - 1].values.push_back(
          number_or_zero(draft, line, axis, fmt::format("the expansion coefficient along axis {}", axis + 1)));
    }
    return temperature;
  });
  for (Table& table : material.further_expansion) table.arguments = material.expansion.arguments;
}

/// Axis `first` along `exact`, and the next one towards `rough`.
std::optional<Axes> axes_along(int first, const Vector3& exact, const Vector3& rough) {
  const Vector3 normal = cross(exact, rough);
  if (!(length(normal) > 1e-8 * length(exact) * length(rough))) return std::nullopt;
  Axes axes;
  axes[first] = 1 / length(exact) * exact;
  axes[(first + 2) % 3] = 1 / length(normal) * normal;
  axes[(first + 1) % 3] = cross(axes[(first + 2) % 3], axes[first]);
  return axes;
}

void read_orientation(Draft& draft, Keyword& keyword, Cursor& cursor) {
  const std::string name = draft.scoped(keyword.word("NAME"));
  const std::size_t system = keyword.choice("SYSTEM", {"RECTANGULAR", "R", "CYLINDRICAL", "C", "ZRECTANGULAR"});
  keyword.choice("DEFINITION", {"COORDINATES"});
  keyword.refuse_unread();
  auto& orientations = draft.model.orientations;
  const auto [entry, is_new] = draft.orientations.try_emplace(name, static_cast<Id>(orientations.size()));
  if (!is_new) {
    keyword.fail(fmt::format("orientation {} is already defined at {}", excerpt(name),
                             draft.model.diagnostics.place(orientations[entry->second].where)));
  }
  // Now, since reading may go on after an error below, and the name must stand for something.
  Orientation& orientation = orientations.emplace_back(Orientation{name, keyword.where()});

  const DataLine* line = cursor.next_data();
  if (line == nullptr) keyword.fail(fmt::format("{} has no data", keyword.spelling()));
  if (line->size() == 1) {
    draft.model.diagnostics.unsupported(line->where(), "an orientation from a distribution is not supported", true);
    return cursor.skip_data();
  }
  line->expect_at_most(9, "the points a and b, and perhaps the origin");
  line->refuse_decimal_commas(0, line->size());
  std::array<Vector3, 3> points;
  for (std::size_t k = 0; k < 9; ++k) points[k / 3][k % 3] = line->number_or(k, "a coordinate", 0);
  const auto& [a, b, c] = points;
  orientation.cylindrical = system == 2 || system == 3;
  std::optional<Axes> axes;
  if (orientation.cylindrical) {
    axes = axes_along(2, b - a, unit_vector(0));
    if (!axes) axes = axes_along(2, b - a, unit_vector(1));
    if (!axes) line->fail("the two points on the axis must differ");
  } else {
    axes = axes_along(system == 4 ? 2 : 0, a - c, b - c);
    if (!axes) line->fail("the points a and b must not lie on one line with the origin");
  }
  orientation.origin = draft.placement.point(a);
  for (int i = 0; i < 3; ++i) orientation.axes[i] = draft.placement.direction((*axes)[i]);

  if (line = cursor.next_data(); line != nullptr) {
    line->expect_at_most(2, "the axis of the additional rotation, its angle in degrees");
    const double axis = line->number_or(0, "the axis of the additional rotation", 1);
    if (axis != 1 && axis != 2 && axis != 3)
      line->fail(fmt::format("the axis of the additional rotation must be 1, 2 or 3, not {}", axis));
    orientation.rotation_axis = static_cast<int>(axis) - 1;
    orientation.rotation = line->number_or(1, "the angle", 0) * std::numbers::pi / 180;
  }
}

}  // namespace

std::span<const Rule> material_rules() {
  static constexpr auto rules = std::to_array<Rule>({
      {"MATERIAL", Scope::model, read_material},
      {"ELASTIC", Scope::material, read_elastic},
      {"DENSITY", Scope::material, read_density},
      {"EXPANSION", Scope::material, read_expansion},
      {"ORIENTATION", Scope::model, read_orientation},
  });
  return rules;
}

}  // namespace app
