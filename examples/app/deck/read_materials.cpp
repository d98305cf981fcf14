// Keywords that describe materials.
#include <fmt/core.h>

#include "deck/draft.hpp"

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

/// A single row's temperature means nothing, so one that is given deserves a second look: "7,8E-9" reads that way.
double row_temperature(Draft& draft, const DataLine& line, std::size_t field, const Table& table,
                       const Cursor& cursor) {
  const double temperature = line.number_or(field, "the temperature", 0);
  if (!table.varies() && !cursor.at_data() && temperature != 0) {
    draft.model.diagnostics.warn(
        line.where(), fmt::format("the last field of '{}' is read as a temperature, which has no effect in a table of "
                                  "one row",
                                  excerpt(line.text())));
  }
  return temperature;
}

}  // namespace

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

void read_elastic(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Material& material = draft.model.materials.back();
  keyword.choice("TYPE", {"ISO", "ISOTROPIC"});
  read_table(material.young, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(3, "Young's modulus, Poisson's ratio, temperature");
    const double young = line.number(0, "Young's modulus");
    const double poisson = number_or_zero(draft, line, 1, "Poisson's ratio");
    if (young <= 0) line.fail(fmt::format("Young's modulus must be positive, not {}", young));
    if (poisson <= -1 || poisson >= 0.5) {
      line.fail(fmt::format("Poisson's ratio must lie strictly between -1 and 0.5, not {}", poisson));
    }
    material.young.values.push_back(young);
    material.poisson.values.push_back(poisson);
    return row_temperature(draft, line, 2, material.young, cursor);
  });
  material.poisson.arguments = material.young.arguments;
}

void read_density(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Table& density = draft.model.materials.back().density;
  read_table(density, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(2, "density, temperature");
    density.values.push_back(line.number(0, "the density"));
    if (density.values.back() < 0) line.fail("the density must not be negative");
    return row_temperature(draft, line, 1, density, cursor);
  });
}

void read_expansion(Draft& draft, Keyword& keyword, Cursor& cursor) {
  Material& material = draft.model.materials.back();
  keyword.choice("TYPE", {"ISO", "ISOTROPIC"});
  material.expansion_zero = keyword.number_or("ZERO", 0);
  read_table(material.expansion, keyword, cursor, [&](const DataLine& line) {
    line.expect_at_most(2, "expansion coefficient, temperature");
    material.expansion.values.push_back(line.number(0, "the expansion coefficient"));
    return row_temperature(draft, line, 1, material.expansion, cursor);
  });
}

void read_damping(Draft& draft, Keyword& keyword, Cursor& /*cursor*/) {
  const Damping damping{keyword.number_or("ALPHA", 0), keyword.number_or("BETA", 0)};
  if (damping.mass < 0 || damping.stiffness < 0) keyword.fail("ALPHA and BETA must not be negative");
  if (!draft.dampings.empty() && damping != draft.model.damping) {
    keyword.fail(fmt::format("damping holds for the whole model, but this differs from that at {}",
                             draft.model.diagnostics.place(draft.dampings.front())));
  }
  draft.model.damping = damping;
  draft.dampings.push_back(keyword.where());
}

}  // namespace app
