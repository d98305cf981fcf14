// Plane elements against theory.
#include <fmt/format.h>

#include "tests/app/support.hpp"

namespace app::test {
namespace {

/// A 2 x 1 sheet of one quadrilateral or two triangles, 0.5 thick, with the sets ALL, LEFT, BASE and E. P2 of element 1
/// is its right edge.
std::string sheet(const ElementTraits& type) {
  const bool quadratic = type.nodes > 4;
  std::string deck =
      "*NODE, NSET=ALL\n1, 0, 0\n2, 2, 0\n3, 2, 1\n4, 0, 1\n5, 0.9, 0\n6, 2, 0.5\n7, 1.1, 1\n8, 0, 0.5\n9, 1, 0.5\n";
  deck += fmt::format("*NSET, NSET=LEFT\n1, 4, 8\n*NSET, NSET=BASE\n1, 2, 5\n*ELEMENT, TYPE={}, ELSET=E\n", type.name);
  if (type.faces == 4) deck += quadratic ? "1, 1, 2, 3, 4, 5, 6, 7, 8\n" : "1, 1, 2, 3, 4\n";
  if (type.faces == 3) deck += quadratic ? "1, 1, 2, 3, 5, 6, 9\n2, 1, 3, 4, 9, 7, 8\n" : "1, 1, 2, 3\n2, 1, 3, 4\n";
  return deck +
         "*MATERIAL, NAME=M\n*ELASTIC\n1000., 0.25\n*DENSITY\n2.\n*EXPANSION\n1e-3\n*SOLID SECTION, ELSET=E, "
         "MATERIAL=M\n0.5\n"
         "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 0.\n*BOUNDARY\nLEFT, 1\nBASE, 2\n";
}

}  // namespace

TEST_SUITE_BEGIN("app");

TEST_CASE("every plane element is exact under a uniform pull and under heat") {
  for (const ElementTraits& type : element_types) {
    if (!type.is_plane() || type.family == Family::axisymmetric) continue;
    INFO(std::string(type.name));
    const auto results = solve(sheet(type) + step("*DLOAD\n1, P2, -8.") +
                               step("*DLOAD, OP=NEW\n*TEMPERATURE\nALL, 10.") + step("*DLOAD\nE, GRAV, 3., 0, -1, 0"));
    const bool is_thin = type.family == Family::plane_stress;
    CHECK(results[0].displacements[6] == near(is_thin ? 0.016 : 0.015));
    CHECK(results[0].displacements[7] == near(is_thin ? -0.002 : -0.0025));
    CHECK(results[0].stresses[2][0] == near(8));
    CHECK(results[0].stresses[2][2] == near(is_thin ? 0 : 2));
    CHECK(results[0].summary.balance.reactions.force[0] == near(-4));
    CHECK(results[1].displacements[7] == near(is_thin ? 0.01 : 0.0125));
    CHECK(results[1].stresses[2][2] == near(is_thin ? 0 : -10));
    CHECK(results[2].summary.balance.reactions.force[1] == near(6));
  }
}

TEST_SUITE_END();

}  // namespace app::test
