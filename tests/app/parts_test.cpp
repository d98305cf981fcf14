// Parts, instances and assemblies, and the list of what a deck lacks.
#include <cmath>

#include <fmt/core.h>

#include "tests/app/support.hpp"

namespace app::test {
namespace {

/// A cantilever along x, 10 long, 2 wide along y and 1 high; E = 1000.
constexpr std::string_view arm_part = R"(*Part, name=Arm
*Node
1, 0., 0., 0.
2, 10., 0., 0.
*Element, type=B33, elset=All
1, 1, 2
*Nset, nset=Root
1
*Nset, nset="Free end"
2
*Beam Section, elset=All, material=M, section=RECT
2., 1.
0., 1., 0.
*End Part
)";
constexpr double arm_flexibility = 2;  ///< L^3 / 3EI across its height; a quarter of that across its width

std::string assembled(std::string_view assembly, std::string_view history) {
  return fmt::format("{}*Assembly, name=Assembly\n{}\n*End Assembly\n*Material, name=M\n*Elastic\n1000., 0.25\n{}",
                     arm_part, assembly, step(history));
}

constexpr std::string_view two_arms = R"(*Instance, name=A, part=Arm
*End Instance
*Instance, name="B-1", part=Arm
0., 5., 0.
*End Instance)";
constexpr std::string_view both_roots = "*Boundary\nA.Root, ENCASTRE\nB-1.1, ENCASTRE\n";

Index node_labelled(const Model& model, std::string_view label) {
  Index node = 0;
  while (node < std::ssize(model.nodes) && model.node_label(node) != label) ++node;
  REQUIRE(node < std::ssize(model.nodes));
  return node;
}

double motion_at(const std::string& deck, std::string_view label, int direction) {
  const Model model = parse_deck(deck, "test.inp");
  return solve(model).back().displacements[model.dof(node_labelled(model, label), direction)];
}

std::string refusal_of(const std::string& deck, const Limits& limits = {}) {
  try {
    parse_deck(deck, "test.inp", limits);
  } catch (const gusset::InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_SUITE_BEGIN("app");

TEST_CASE("each instance has its own numbers and names, in every spelling") {
  const std::string sets = std::string(two_arms) + R"(
*Nset, nset=Listed, internal, instance=B-1
2,
*Nset, nset=Generated, instance=B-1, generate
2, 9, 1
*Nset, nset=Nested, instance=B-1
"Free end"
*Nset, nset=Root
B-1.2)";
  for (const char* tip : {"B-1.2", "b-1.Free end", R"("B-1"."Free end")", "Assembly.B-1.2", "Listed", "Assembly.Listed",
                          "Generated", "Nested", "Root"}) {
    CAPTURE(tip);
    const std::string deck = assembled(sets, fmt::format("{}*Cload\n{}, 3, 1.", both_roots, tip));
    CHECK(motion_at(deck, "B-1.2", 2) == near(arm_flexibility));
    CHECK(motion_at(deck, "A.2", 2) == near(0));
  }
  const std::string dotted = replaced(cube(), "NSET=TOP", "NSET=TOP.7") + step("*CLOAD\nTOP.7, 3, 1.");
  CHECK(final_displacement(dotted, 7, 2) == near(0.004));
}

TEST_CASE("an instance is moved and then turned, with the axes of its beams") {
  // A third of a turn about (1, 1, 1) takes x to y, y to z and z to x.
  const std::string deck =
      assembled("*Instance, name=A, part=Arm\n1., 2., 3.\n1., 0., 0., 2., 1., 1., 120.\n*End Instance",
                "*Boundary\nA.Root, ENCASTRE\n*Cload\nA.2, 1, 1.\nA.2, 3, 1.");
  const Model model = parse_deck(deck, "test.inp");
  for (int k = 0; k < 3; ++k) CHECK(model.nodes[1].position[k] == near(Vector3{4, 10, 2}[k]));
  CHECK(motion_at(deck, "A.2", 0) == near(arm_flexibility));
  CHECK(motion_at(deck, "A.2", 2) == near(arm_flexibility / 4));

  const std::string quarter = replaced(deck, "2., 1., 1., 120.", "1., 0., 1., -270.");
  CHECK(parse_deck(quarter, "test.inp").nodes[1].position == Vector3{-1, 10, 3});
}

TEST_CASE("orientations, local directions and surfaces turn with each instance") {
  std::string mesh = cube().substr(0, cube().find("*MATERIAL"));
  mesh += R"(*Orientation, name=O
1., 1., 0., 0., 1., 1.
*Solid Section, elset=E, material=M, orientation=O
*Transform, nset=TOP
0., 0., 1., 1., 0., 0.
*Nset, nset=Base, generate
1, 4
*Surface, name=Side
E, S4
)";
  const std::string deck = "*Part, name=P\n" + mesh + R"(*End Part
*Assembly
*Instance, name=A, part=P
*End Instance
*Instance, name=B, part=P
5., 0., 0.
0., 0., 0., 1., 2., 3., 50.
*End Instance
*End Assembly
*Material, name=M
*Elastic, type=ENGINEERING CONSTANTS
1000., 200., 50., 0.2, 0.1, 0.3, 80., 40.
20.
*Boundary
A.Base, PINNED
B.Base, PINNED
)" + step("*Cload\nA.TOP, 1, 1.\nB.TOP, 1, 1.\n*Dsload\nA.Side, P, 2.\nB.Side, P, 2.");
  const auto distance = [&](std::string_view node) {
    return std::hypot(motion_at(deck, node, 0), motion_at(deck, node, 1), motion_at(deck, node, 2));
  };
  CHECK(distance("B.7") == near(distance("A.7")));
  CHECK(motion_at(deck, "B.7", 0) != near(motion_at(deck, "A.7", 0), 0.01));
}

TEST_CASE("the assembly has nodes and elements of its own, and an instance may hold its mesh") {
  const std::string joined = std::string(two_arms) + R"(
*Node
2, 10., 5., 1.
*Element, type=Spring2, elset=Links
1, A.2, 2
2, 2, B-1.2
*Spring, elset=Links
3, 3
1.)";
  const std::string deck = assembled(joined, std::string(both_roots) + "*Cload\n2, 3, 1.");
  CHECK(motion_at(deck, "2", 2) == near((arm_flexibility + 1) / 2));

  const std::string mesh = replaced(replaced(std::string(arm_part), "*Part, name=Arm\n", ""), "*End Part\n", "");
  const std::string independent = "*Part, name=Unused\n*Element, type=C3D8T\n*Cohesive Section\n*End Part\n" +
                                  replaced(replaced(assembled("*Instance, name=A, part=Arm\n0., 0., 7.\n@*End Instance",
                                                              "*Boundary\nA.Root, ENCASTRE\n*Cload\nA.2, 3, 1."),
                                                    mesh, ""),
                                           "@", mesh);
  CHECK(motion_at(independent, "A.2", 2) == near(arm_flexibility));
  CHECK(parse_deck(independent, "test.inp").nodes[0].position[2] == 7);
}

TEST_CASE("in a deck for Abaqus, temperatures start at zero") {
  const std::string deck = replaced(assembled(two_arms, std::string(both_roots) + "*Temperature\nA.1, 5.\nA.2, 5."),
                                    "*Elastic", "*Expansion\n1e-3\n*Elastic");
  CHECK(motion_at(deck, "A.2", 0) == near(0.05));
  CHECK(motion_at(deck, "B-1.2", 0) == near(0));
}

TEST_CASE("*SYSTEM places the nodes that follow it") {
  const std::string nodes = "*SYSTEM\n1., 2., 3., 1., 4., 3.\n1., 2., 9.\n*NODE\n9, 1., 2., 3.\n*SYSTEM\n";
  const Model model = parse_deck(nodes + cube() + step("*CLOAD\nTOP, 3, 1."), "test.inp");
  CHECK(model.nodes[0].position == Vector3{4, 3, 5});
  CHECK(model.nodes[2].position == Vector3{1, 0, 0});
}

TEST_CASE("faults in parts are refused with their place and their labels") {
  const std::string deck = assembled(two_arms, std::string(both_roots) + "*Cload\nA.2, 3, 1.");
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"A.2, 3", "A.3, 3", ":31: node A.3 is not defined"},
           {"A.2, 3", "2, 3", ":31: node 2 is not defined"},
           {"A.Root", "Root", ":28: there is no node set named ROOT"},
           {"1, 1, 2", "1, 1, 3", ":6: element A.1 uses node A.3, which is not defined"},
           {"*End Part\n", "", ":1: this *Part has no *END PART"},
           {"*End Instance\n", "", ":16: this *Instance has no *END INSTANCE"},
           {"*End Assembly\n", "", ":15: this *ASSEMBLY has no *END ASSEMBLY"},
           {"part=Arm", "part=Leg", ":16: no part named LEG"},
           {"\"B-1\"", "a", ":18: instance A is already defined"},
           {"0., 5., 0.", "0., 5., 0.\n0., 0., 0., 0., 0., 0., 30.", ":20: the two points of the axis must differ"},
           {"*End Assembly", "*Nset, nset=N, instance=C\n*End Assembly", ":21: there is no instance named C"}}) {
    const std::string refusal = refusal_of(replaced(deck, from, to));
    CHECK_MESSAGE(refusal.starts_with("test.inp" + message), refusal);
  }
  CHECK(contains(refusal_of(deck, {.instanced_bytes = 100}), ":18: the copies that instances make"));
}

TEST_CASE("all that a deck lacks is listed at once") {
  std::string deck = replaced(cube(), "*SOLID", "*PLASTIC\n1., 0.\n*SOLID") + "*ELEMENT, TYPE=GAPUNI\n2, 1, 2\n" +
                     step("*CLOAD, SECTOR=2, USER\nTOP, 3, 1.\n*CLOAD, USER") + replaced(step(""), "*STATIC", "*VISCO");
  CHECK(refusal_of(deck) == R"(test.inp:17: the keyword *PLASTIC is not supported
test.inp:27: element type GAPUNI is not supported
test.inp:31: the parameter SECTOR of *CLOAD is not supported
test.inp:31: the parameter USER of *CLOAD is not supported
test.inp:36: the keyword *VISCO is not supported
CalculiX has all of these, so try gusset-ccx)");
  CHECK_FALSE(contains(refusal_of(replaced(deck, "GAPUNI", "COH3D8")), "gusset-ccx"));
  CHECK(contains(refusal_of(replaced(assembled(two_arms, ""), "*Elastic", "*Hyperelastic")), "without parts"));
}

TEST_CASE("a broken definition may be repeated after an unsupported feature") {
  const std::string unsupported = cube() + "*ELEMENT, TYPE=GAPUNI\n2, 1, 2\n";
  for (const char* broken :
       {"*ORIENTATION, NAME=O\n1., 0., x\n", "*ORIENTATION, NAME=O\n", "*AMPLITUDE, NAME=A\n0., x\n",
        "*MATERIAL, NAME=N\n*ELASTIC\nx\n", "*SURFACE, NAME=S\nx, y, z\n"}) {
    CAPTURE(broken);
    CHECK(refusal_of(unsupported + broken + broken + step("")) == refusal_of(unsupported + step("")));
  }
}

TEST_CASE("what nothing uses is never an error, and CAE's boilerplate gives no warning") {
  const std::string pull = step("*CLOAD\nTOP, 3, 1.");
  for (const char* unused :
       {"*MATERIAL, NAME=RUBBER\n*HYPERELASTIC\n1.\n*DENSITY\n1.\n",
        "*MATERIAL, NAME=GLUE\n*ELASTIC, TYPE=TRACTION\n1., 1., 1.\n", "*MATERIAL, NAME=FLUID\n*ELASTIC\n1., 0.5\n",
        "*AMPLITUDE, NAME=A, DEFINITION=USER\n", "*SURFACE, NAME=S, TYPE=SEGMENTS\nSTART, 0., 0.\n",
        "*SURFACE, NAME=S\nNOWHERE, S9\n", "*SURFACE INTERACTION, NAME=I\n1.,\n*FRICTION\n0.3\n"}) {
    CAPTURE(unused);
    CHECK(final_displacement(cube() + unused + pull, 7, 2) == near(0.004));
  }
  CHECK(final_displacement(cube() + pull + "*CLOAD\nTOP, 3, 5.\n", 7, 2) == near(0.004));
  CHECK(contains(refusal_of(cube() + pull + "*CLOAD\nTOP, 3, 5.\n" + pull), "*CLOAD must stand between"));
  CHECK(contains(refusal_of(cube() + "*AMPLITUDE, NAME=A, DEFINITION=USER\n" + step("*CLOAD, AMPLITUDE=A")),
                 "DEFINITION=USER is not supported"));

  CHECK(contains(refusal_of(cube() + "*AMPLITUDE, NAME=A\n0., 1.\nBOUNDARY\n5, 1\n" + pull), "not 'BOUNDARY'"));

  const std::string plastic = replaced(cube(), "*SOLID", "*DENSITY\n1.\n*PLASTIC\n1., 0.\n*SOLID");
  CHECK(refusal_of(plastic + replaced(step("2"), "*STATIC", "*FREQUENCY")) == "accepted");

  const std::string cae = "*Preprint, echo=NO\n" + cube() + "*Section Controls, name=EC-1\n1., 1., 1.\n" +
                          step("*Restart, write, frequency=0\n*Output, field, variable=PRESELECT");
  CHECK(parse_deck(cae, "test.inp").diagnostics.warnings.empty());
}

TEST_SUITE_END();

}  // namespace app::test
