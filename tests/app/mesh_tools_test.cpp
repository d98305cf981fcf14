// With the tools on either side of the program: meshes from Gmsh, and meshio as a reader of the results.
#include <fmt/format.h>

#include "commands.hpp"
#include "tests/app/support.hpp"

namespace app::test {
namespace {

constexpr const char* bar_section =
    "*MATERIAL, NAME=M\n*ELASTIC\n210000., 0.3\n*SOLID SECTION, ELSET=Bar, MATERIAL=M\n";

}  // namespace

TEST_CASE("a mesh as Gmsh exports it" * doctest::test_suite("app-gmsh") * doctest::skip(fails("command -v gmsh"))) {
  const Folder folder;
  const std::string geometry = R"(SetFactory("OpenCASCADE"); Box(1) = {0, 0, 0, 1, 1, 4};
    Physical Volume("Bar") = {1}; Physical Curve("Edge") = {1}; Physical Surface("Left") = {1};
    Physical Surface("Front") = {3}; Physical Surface("Base") = {5}; Physical Surface("Top face") = {6};
    Mesh.MeshSizeMin = 0.6; Mesh.SaveGroupsOfNodes = 1; Mesh.SecondOrderIncomplete = 1;
    )";
  const std::string bricks =
      "Transfinite Curve{:} = 4; Transfinite Surface{:}; Recombine Surface{:}; Transfinite Volume{1};\n";
  const fs::path deck =
      folder.write("bar.inp", "*INCLUDE, INPUT=mesh.inp\n" + std::string(bar_section) +
                                  step("*BOUNDARY\nLeft, XSYMM\nFront, YSYMM\nBase, ZSYMM\nTop_face, 3, 3, 0.004"));
  for (const std::string& cells : {std::string(), bricks}) {
    for (const int order : {1, 2}) {
      folder.write("mesh.geo", geometry + cells);
      REQUIRE(folder.shell(fmt::format("gmsh -3 -order {} mesh.geo -o mesh.inp", order)).exit_code == 0);
      const Model model = read_deck(deck);
      CHECK(traits(model.elements[0].type).nodes == (cells.empty() ? 6 * order - 2 : 12 * order - 4));
      CHECK(model.diagnostics.warnings.size() == 1);
      const StepResult result = solve(model).at(0);
      for (const Stress& stress : result.stresses) CHECK(stress[2] == near(210, 1e-8));
    }
  }
}

TEST_CASE("wedges that Gmsh extrudes" * doctest::test_suite("app-gmsh") * doctest::skip(fails("command -v gmsh"))) {
  const Folder folder;
  folder.write("mesh.geo", R"(SetFactory("OpenCASCADE"); Rectangle(1) = {0, 0, 0, 1, 1};
    Extrude {0, 0, 4} {Surface{1}; Layers{2}; Recombine;}
    Physical Volume("Bar") = {1}; Physical Curve("Edge") = {1}; Physical Surface("Left") = {5};
    Physical Surface("Front") = {2}; Physical Surface("Base") = {1}; Physical Surface("Top") = {6};
    Mesh.MeshSizeMin = 0.6; Mesh.SaveGroupsOfNodes = 1; Mesh.SecondOrderIncomplete = 1;
    )");
  const fs::path deck =
      folder.write("bar.inp", "*INCLUDE, INPUT=mesh.inp\n" + std::string(bar_section) +
                                  step("*BOUNDARY\nLeft, XSYMM\nFront, YSYMM\nBase, ZSYMM\nTop, 3, 3, 0.004"));
  for (const int order : {1, 2}) {
    REQUIRE(folder.shell(fmt::format("gmsh -3 -order {} mesh.geo -o mesh.inp", order)).exit_code == 0);
    const Model model = read_deck(deck);
    CHECK(model.elements[0].type == (order == 1 ? ElementType::c3d6 : ElementType::c3d15));
    const StepResult result = solve(model).at(0);
    for (const Stress& stress : result.stresses) CHECK(stress[2] == near(210, 1e-8));
  }
}

TEST_CASE("meshio reads the .vtu, and an XML parser the picture" * doctest::test_suite("app-meshio") *
          doctest::skip(fails("/usr/bin/python3 -c 'import importlib.util as u; assert u.find_spec(\"meshio\")'"))) {
  const Folder folder;
  const std::string heading = "*HEADING\n<b> & ]]> caf\xC3\xA9 \xFF\x01\xEF\xBF\xBF\n";
  const std::string tetrahedron = "*ELEMENT, TYPE=C3D4, ELSET=E\n7, 1, 2, 4, 5\n";
  run_deck(folder.write("a.inp", heading + cube() + tetrahedron + step("*BOUNDARY\nALL, 1, 3\nTOP, 3, 3, 0.01") +
                                     step("*BOUNDARY\nTOP, 1, 1, 0.02\nTOP, 2, 2, 0.03")),
           folder.path(), {.backend = "cpu"});
  folder.write("check.py", R"(
import base64, meshio, numpy, xml.etree.ElementTree as xml
mesh = meshio.read("a.vtu")
assert [(c.type, c.data.tolist()) for c in mesh.cells] == [("hexahedron", [list(range(8))]), ("tetra", [[0, 1, 3, 4]])]
assert mesh.points[6].tolist() == [1, 1, 1] and mesh.cell_data["element"][1][0] == 7
assert mesh.point_data["U_step1"][6].tolist() == [0, 0, 0.01] and mesh.point_data["U"][6].tolist() == [0.02, 0.03, 0.01]
assert numpy.allclose(mesh.point_data["S"], [4, 4, 12, 0, 12, 8])
assert numpy.allclose(mesh.point_data["von_mises"], (64 + 3 * (144 + 64)) ** 0.5)
svg = xml.parse("a.svg").getroot()
assert svg.find("{*}text").text == "<b> & ]]> caf\u00e9 \ufffd \ufffd"
assert base64.b64decode(svg.find("{*}image").get("{http://www.w3.org/1999/xlink}href").split(",")[1])[1:4] == b"PNG"
)");
  const Outcome outcome = folder.shell("/usr/bin/python3 check.py");
  CHECK_MESSAGE(outcome.exit_code == 0, outcome.err);
}

}  // namespace app::test
