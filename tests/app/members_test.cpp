// Beams, trusses and springs against theory.
#include <cmath>
#include <complex>
#include <numbers>

#include <fmt/format.h>

#include "elements/vector3.hpp"
#include "tests/app/support.hpp"

namespace app::test {
namespace {

using std::numbers::pi;

/// With axis 1 along y, so that axis 2 is z. E = 1000 and G = 400.
constexpr const char* general =
    "*BEAM GENERAL SECTION, ELSET=E, SECTION=GENERAL, DENSITY=2.\n5., 0.3, 0., 0.7, 0.2\n0., 1., 0.\n1000., 400., "
    "1e-3\n";
constexpr const char* clamped = "*BOUNDARY\n1, ENCASTRE\n";

std::string shaped(std::string_view shape, std::string_view sizes) {
  return fmt::format(
      "*MATERIAL, NAME=M\n*ELASTIC\n1000., 0.25\n*DENSITY\n2.\n*BEAM SECTION, ELSET=E, MATERIAL=M, SECTION={}\n{}\n0., "
      "1., 0.\n",
      shape, sizes);
}

/// Along x from node 1, 10 long, with the sets ALL, TIP and E.
std::string line(std::string_view type, int elements, const Vector3& axis = {1, 0, 0}) {
  std::string deck = "*NODE, NSET=ALL\n";
  for (int k = 0; k <= elements; ++k)
    deck += fmt::format("{}, {}\n", k + 1, fmt::join(10.0 * k / elements * axis, ", "));
  deck += fmt::format("*NSET, NSET=TIP\n{}\n*ELEMENT, TYPE={}, ELSET=E\n", elements + 1, type);
  const bool quadratic = type.starts_with("B32") || type == "B22";  // which takes two of the `elements`
  for (int k = 1; k <= elements && !quadratic; ++k) deck += fmt::format("{0}, {0}, {1}\n", k, k + 1);
  for (int k = 1; k <= elements && quadratic; k += 2) deck += fmt::format("{0}, {0}, {1}, {2}\n", k, k + 1, k + 2);
  return deck;
}

/// Of the last node of a model with rotations.
double tip(const StepResult& result, int direction) {
  const std::size_t size = result.displacements.size();
  return result.displacements[direction < 3 ? size / 2 - 3 + direction : size - 6 + direction];
}

std::vector<double> eigenvalues(const std::string& deck) { return solve(deck).back().summary.eigenvalues; }

/// The place and the slope of the tip of an inextensible cantilever of unit length under a pressure of q EI. The moment
/// at a distance d from the tip is q d^2 / 2, so the shape can be integrated from there, and then turned to meet the
/// wall.
std::pair<std::complex<double>, double> elastica(double q) {
  constexpr int steps = 20000;
  std::complex<double> chord;
  double turn = 0;
  for (int k = 0; k < steps; ++k) {
    const double change = q / 2 * std::norm(chord + std::polar(0.5 / steps, -turn)) / steps;
    chord += std::polar(1.0 / steps, -turn - change / 2);
    turn += change;
  }
  return {std::polar(1.0, turn) * chord, turn};
}

}  // namespace

TEST_SUITE_BEGIN("app");

TEST_CASE("a cantilever is exact at its nodes under end loads, line loads and heat") {
  for (const int elements : {1, 3}) {
    const auto results =
        solve(line("B33", elements) + general + clamped + "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 0.\n" +
              step("*CLOAD\nTIP, 1, 1.\nTIP, 2, 2.\nTIP, 3, 3.\nTIP, 4, 4.") +
              step("*CLOAD, OP=NEW\n*DLOAD\nE, P1, 2.\nE, P2, 3.") +
              step("*DLOAD, OP=NEW\nE, PX, 1.\nE, PY, 2.\nE, GRAV, 0.3, 0, 0, 1") +
              step("*DLOAD, OP=NEW\n*TEMPERATURE\nALL, 7."));
    const std::array motion{10 / 5000.0, 2 / (3 * 0.7), 3 / (3 * 0.3), 40 / 80.0, -300 / 600.0, 200 / 1400.0};
    const SectionForces root{1, 2, 3, 4, -30, 20};
    for (int k = 0; k < 6; ++k) {
      CHECK(tip(results[0], k) == near(motion[k]));
      CHECK(results[0].end_forces.front()[0][k] == near(root[k]));
      CHECK(results[0].end_forces.back()[1][k] == near(k < 4 ? root[k] : 0));
    }
    for (const StepResult& spread : {results[1], results[2]}) {
      CHECK(tip(spread, 1) == near(2 * 10 / (8 * 0.7)));
      CHECK(tip(spread, 2) == near(3 * 10 / (8 * 0.3)));
      CHECK(spread.end_forces.front()[0][5] == near(100));
      CHECK(spread.end_forces.back()[1][1] == near(0));
      CHECK(spread.summary.balance.imbalance < 1e-12);
    }
    CHECK(tip(results[2], 0) == near(100 / (2 * 5000.0)));
    CHECK(tip(results[3], 0) == near(0.07));
  }
}

TEST_CASE("three-node beams and reduced ones are B31 in statics, modes, buckling and large rotations") {
  const auto run = [](std::string_view type) {
    const std::string model = "*PREPRINT\n" + line(type, 6, {0.6, 0, 0.8}) + shaped("RECT", "0.5, 0.3") + clamped;
    return std::tuple(
        solve(model + step("*CLOAD\nTIP, 2, 0.01\n*DLOAD\nE, P2, 1e-3\nE, GRAV, 1e-3, 1, 0, 0")).back(),
        eigenvalues(model + "*STEP\n*FREQUENCY\n3\n*END STEP\n")[2],
        eigenvalues(model + "*STEP\n*BUCKLE\n1\n*CLOAD\nTIP, 3, -1.\n*END STEP\n")[0],
        final_displacement(model + "*STEP, NLGEOM\n*STATIC\n0.5, 1.\n*CLOAD\nTIP, 2, 0.05\n*END STEP\n", 7, 0));
  };
  const auto [linear, mode, factor, far] = run("B31");
  for (const std::string_view type : {"B31R", "B32", "B32R"}) {
    const auto [own_linear, own_mode, own_factor, own_far] = run(type);
    for (int k = 0; k < 6; ++k) {
      CHECK(tip(own_linear, k) == near(tip(linear, k), 1e-8));
      if (type != "B31R") CHECK(own_linear.end_forces[1][1][k] == doctest::Approx(linear.end_forces[3][0][k]));
    }
    CHECK(own_mode == near(mode, 1e-8));
    CHECK(own_factor == near(factor, 1e-8));
    CHECK(own_far == near(far, 1e-6));
  }
  require_error<gusset::InputError>(
      [] { solve(replaced(line("B32", 2), "1, 1, 2, 3", "1, 1, 3, 2") + general + clamped + step("")); },
      {"middle node"});
}

TEST_CASE("a ring of three-node beams converges to Castigliano's deflection") {
  std::string deck = "*NODE\n";
  for (int k = 0; k <= 16; ++k)
    deck += fmt::format("{}, {}, {}\n", k + 1, 50 * std::cos(k * pi / 32), 50 * std::sin(k * pi / 32));
  deck += "*ELEMENT, TYPE=B22, ELSET=E\n";
  for (int k = 1; k < 16; k += 2) deck += fmt::format("{0}, {0}, {1}, {2}\n", k, k + 1, k + 2);
  deck += shaped("RECT", "12., 0.1") + clamped + step("*CLOAD\n17, 2, 1e-6");
  CHECK(final_displacement(deck, 17, 1) == near(pi / 4 * 1e-6 * 125000, 3e-3));
}

TEST_CASE("plane beams and bars need no support out of their plane") {
  const std::string section = "*BEAM GENERAL SECTION, ELSET=E, SECTION=GENERAL\n5., 0.3\n0., 0., -1.\n1000., 400.\n";
  const std::string held = "*BOUNDARY\n1, 1, 2\n1, 6\n";
  for (const std::string_view type : {"B21", "B22", "B23"}) {
    const auto results =
        solve(line(type, 2) + section + held + step("*CLOAD\nTIP, 2, 3.") + step("*CLOAD, OP=NEW\n*DLOAD\nE, P2, 2."));
    const double shear = type == "B23" ? 0 : 1 / 2000.0;
    CHECK(tip(results[0], 1) == near(3 / (3 * 0.3) + 30 * shear));
    CHECK(tip(results[1], 1) == near(2 * 10 / (8 * 0.3) + 100 * shear));
  }
  require_error<gusset::InputError>([&] { solve(line("B31", 1) + section + clamped + step("")); }, {"I22"});
  require_error<gusset::InputError>(
      [&] {
        solve(line("B21", 1, {1, 0, 1}) + section + held + step(""));
      },
      {"xy plane"});
  const std::string bars =
      "*NODE\n1, 0, 0\n2, 8, 0\n3, 4, 3\n*ELEMENT, TYPE=T2D2, ELSET=E\n1, 1, 3\n2, 2, 3\n*MATERIAL, NAME=M\n*ELASTIC\n"
      "1000., 0.\n*SOLID SECTION, ELSET=E, MATERIAL=M\n2.\n*BOUNDARY\n1, PINNED\n2, PINNED\n";
  CHECK(final_displacement(bars + step("*CLOAD\n3, 2, 1."), 3, 1) == near(5 / (2 * 2000 * 0.36)));
}

TEST_CASE("a box and an I-section have the constants of the steel tables") {
  const auto section = [](std::string_view shape, std::string_view sizes) {
    return parse_deck(line("B31", 1) + shaped(shape, sizes) + step(""), "beam.inp").sections[0];
  };
  const Section ipe = section("I", "150., 300., 150., 150., 10.7, 10.7, 7.1");  // IPE 300, without its fillets
  CHECK(ipe.size == near(5188, 1e-4));
  CHECK(ipe.inertia[0] == near(7999e4, 1e-4));
  CHECK(ipe.inertia[1] == near(602.7e4, 1e-4));
  CHECK(ipe.torsion == near(15.7e4, 1e-3));
  const Section box = section("BOX", "100., 200., 5., 10., 5., 10.");
  CHECK(box.size == near(3800));
  CHECK(box.inertia[0] == near(2 * (100 * 1000 / 12.0 + 1000 * 95 * 95) + 10 * 180.0 * 180 * 180 / 12));
  CHECK(box.torsion == near(4 * 95.0 * 95 * 190 * 190 / (2 * 9.5 + 2 * 38)));
  require_error<gusset::InputError>([&] { section("I", "0., 300., 150., 150., 10., 10., 7."); }, {"half its height"});
  require_error<gusset::InputError>([&] { section("BOX", "100., 200., 5., 5., 6., 5."); }, {"opposite walls"});
}

TEST_CASE("sections have their stiffness and their fibre stress, and B31 shears") {
  const std::string loads = clamped + step("*CLOAD\nTIP, 3, 1.\nTIP, 4, 1.");
  const auto check = [&](const std::string& section, double inertia, double torsion, double shear_area, double reach) {
    const StepResult slender = solve(line("B33", 2) + section + loads).back();
    CHECK(tip(slender, 2) == near(1 / (3 * inertia)));
    CHECK(tip(slender, 3) == near(10 / (400 * torsion), 1e-3));
    CHECK(slender.summary.von_mises.value == near(10 * reach / inertia));
    CHECK(tip(solve(line("B31", 2) + section + loads).back(), 2) == near(1 / (3 * inertia) + 10 / (400 * shear_area)));
  };
  check(shaped("RECT", "1., 2."), 8.0 / 12, 0.2287 * 2, 0.85 * 2, 1);
  check(shaped("CIRC", "0.5"), pi / 64, pi / 32, 0.89 * pi / 4, 0.5);
  check(shaped("CIRC", "1., 1."), pi / 64, pi / 32, 0.89 * pi / 4, 0.5);
  check(shaped("PIPE", "2., 1."), 15 * pi / 4, 15 * pi / 2, 0.53 * 3 * pi, 2);
}

TEST_CASE("a beam's answer turns with it") {
  const Vector3 axis{2.0 / 7, 3.0 / 7, 6.0 / 7};
  const Vector3 across{3.0 / 7, -6.0 / 7, 2.0 / 7};
  const StepResult result = solve(line("B33", 3, axis) + replaced(general, "0., 1., 0.", "5., -3., 8.") + clamped +
                                  step("*CLOAD\nTIP, 1, 3.\nTIP, 2, -6.\nTIP, 3, 2."))
                                .back();
  for (int k = 0; k < 3; ++k) CHECK(tip(result, k) == near(7 / (3 * 0.7) * across[k]));
}

TEST_CASE("a beam's frequencies in bending, torsion and stretching") {
  const std::string beam = line("B33", 20) + general;
  const std::string modes = "*STEP\n*FREQUENCY\n8\n*END STEP\n";
  const auto bending = [](double root, double inertia) { return std::pow(root / 10, 4) * 1000 * inertia / 10; };
  const std::vector<double> held = eigenvalues(beam + clamped + modes);
  CHECK(held.at(0) == near(bending(1.8751041, 0.3), 1e-6));
  CHECK(held.at(1) == near(bending(1.8751041, 0.7), 1e-6));
  CHECK(held.at(2) == near(std::pow(pi / 20, 2) * 400 * 0.2 / 2, 1e-3));
  CHECK(eigenvalues(beam + clamped + "ALL, 2, 6\n" + modes).at(0) == near(std::pow(pi / 20, 2) * 500, 1e-3));

  const std::vector<double> free = eigenvalues(beam + modes);
  for (int k = 0; k < 6; ++k) CHECK(free.at(k) == near(0, 1e-7));
  CHECK(free.at(6) == near(bending(4.7300407, 0.3), 1e-4));
}

TEST_CASE("a beam buckles by compression, by its own weight, and sideways") {
  const std::string beam = line("B33", 20) + replaced(general, "5., 0.3, 0., 0.7, 0.2", "5., 0.001, 0., 0.7, 0.004");
  const auto factor = [&](std::string_view lines) {
    return eigenvalues(beam + fmt::format("*STEP\n*BUCKLE\n1\n{}\n*END STEP\n", lines)).at(0);
  };
  const std::string root = clamped;
  CHECK(factor(root + "*CLOAD\nTIP, 1, -1.") == near(pi * pi / 400, 1e-6));
  CHECK(factor(root + "*DLOAD\nE, PX, -1.") == near(7.8373 / 1000, 2e-3));
  CHECK(factor(root + "*CLOAD\nTIP, 2, 1.") == near(4.013 * std::sqrt(1.6) / 100, 5e-3));
  CHECK(factor("*BOUNDARY\n1, 1, 4\nTIP, 2, 4\n*CLOAD\n1, 6, -1.\nTIP, 6, 1.") == near(pi * std::sqrt(1.6) / 10, 5e-3));
}

TEST_CASE("an end moment rolls a beam into a circle") {
  const double angle = 1.5 * pi;
  const StepResult result =
      solve(line("B33", 10) + general + clamped + "ALL, ZSYMM\n" +
            fmt::format("*STEP, NLGEOM\n*STATIC\n0.1, 1.\n*CLOAD\nTIP, 6, {}\n*END STEP\n", angle * 70))
          .back();
  CHECK(tip(result, 5) == near(angle, 1e-6));
  CHECK(tip(result, 0) == near(10 * std::sin(angle) / angle - 10, 1e-3));
  CHECK(tip(result, 1) == near(10 * (1 - std::cos(angle)) / angle, 1e-3));
  CHECK(result.summary.balance.imbalance < 1e-9);
}

TEST_CASE("an end moment keeps its axis, and winds a round beam into a helix") {
  // The moment M is the same in every section, so the tangent turns about it at the rate |M| / EI.
  const Vector3 moment{36, 0, 48};
  const double angle = 10 * length(moment) / 300;
  const std::string loads = "*CLOAD\nTIP, 4, 36.\nTIP, 6, 48.\n*END STEP\n";
  for (const char* procedure : {"*STATIC, DIRECT\n0.05, 1.\n", "*STATIC, RIKS\n0.1, 1., , , 1.\n"}) {
    const StepResult result =
        solve(line("B33", 16) + replaced(general, "0.7", "0.3") + clamped + "*STEP, NLGEOM\n" + procedure + loads)
            .back();
    const double sinc = std::sin(angle) / angle;
    CHECK(tip(result, 0) == near(10 * (0.36 + 0.64 * sinc) - 10, 2e-3));
    CHECK(tip(result, 1) == near(8 * (1 - std::cos(angle)) / angle, 3e-3));
    CHECK(tip(result, 2) == near(4.8 * (1 - sinc), 2e-2));  // 64 elements leave 1e-3
    CHECK(length(result.summary.balance.reactions.moment + moment) < 1e-6);
    CHECK(result.summary.iterations <= 10 * result.summary.increments);
    CHECK(result.summary.critical_points.empty());  // the helix is the only equilibrium
  }
}

TEST_CASE("the moment of a support that is taken away fades out about its own axis") {
  const std::string twisted =
      line("B33", 8) + general + clamped +
      "*STEP, NLGEOM\n*STATIC\n0.2, 1.\n*BOUNDARY\nTIP, 4, 4, 0.8\nTIP, 5\nTIP, 6, 6, 0.6\n*END STEP\n";
  const auto at_wall = [](const StepResult& result) { return at_node(result.forces, 9); };
  const auto results = solve(twisted + "*STEP\n*STATIC, DIRECT\n0.5, 1.\n*BOUNDARY, OP=NEW\n1, ENCASTRE\n*END STEP\n");
  CHECK(length(at_wall(results.end()[-2]) - 0.5 * at_wall(results.end()[-3])) < 1e-6);
  CHECK(length(at_wall(results.end()[-3])) > 10);
}

TEST_CASE("P1 and P2 follow a beam, and Newton's method keeps its pace") {
  const std::string beam = line("B33", 16) + replaced(general, "5., 0.3", "5e4, 0.3") + clamped;
  const auto [place, turn] = elastica(15);
  for (const int axis : {1, 2}) {
    for (const char* procedure : {"*STATIC, DIRECT\n0.1, 1.", "*STATIC, RIKS\n0.1, 1., , , 1."}) {
      const double q = 15 * (axis == 1 ? 0.7 : 0.3);
      const StepResult result =
          solve(beam + fmt::format("*STEP, NLGEOM\n{}\n*DLOAD\nE, P{}, {}\n*END STEP\n", procedure, axis, q)).back();
      CHECK(tip(result, 0) == near(10 * place.real() - 10, 1e-4));
      CHECK(tip(result, axis) == near(10 * place.imag(), 1e-4));
      CHECK(tip(result, axis == 1 ? 5 : 4) == near(axis == 1 ? turn : -turn, 1e-4));
      CHECK(std::abs(result.end_forces.front()[0][axis == 1 ? 5 : 4]) == near(50 * q * std::norm(place), 1e-4));
      for (const double force : result.end_forces.back()[1]) CHECK(std::abs(force) < 1e-3 * q);
      CHECK(result.summary.iterations <= 7 * result.summary.increments);
      CHECK(result.summary.balance.imbalance < 1e-5);
      if (axis == 2) CHECK(result.summary.critical_points.empty());  // about the strong axis, it tips over
    }
  }
}

TEST_CASE("under loads that are not conservative, only divergence is called unstable") {
  const auto warnings = [](const std::string& deck) { return solve(deck).back().summary.report.warnings; };
  const std::string beam =
      line("B33", 8) + replaced(general, "5., 0.3, 0., 0.7, 0.2", "500., 0.3, 0., 0.3, 0.6") + clamped;
  const std::string start = "*STEP, NLGEOM\n*STATIC\n0.1, 1., , 0.1\n";
  CHECK(warnings(beam + start + "*DLOAD\nE, P1, 3.\n*END STEP\n").empty());
  CHECK(contains(warnings(beam + start + "*DLOAD\nE, P1, 4.5\n*END STEP\n").at(0), "flutters"));
  // One and a half times Euler's load, on a column that is bent about its strong axis.
  CHECK(contains(
      warnings(line("B33", 8) + general + clamped + start + "*CLOAD\nTIP, 1, -11.\n*DLOAD\nE, P1, 0.01\n*END STEP\n")
          .at(0),
      "is unstable"));
}

TEST_CASE("the stiffness of P1 and P2 is the derivative of their forces") {
  const Model model = parse_deck(line("B31", 1) + general + clamped + step(""), "a");
  const Element& element = model.elements[0];
  std::vector<Index> dofs;
  model.element_dofs(element, dofs);
  const Field moved{0.1, -0.2, 0.3, -1.5, 4, 2, 0.9, -0.1, 0.5, 0.7, -0.3, 0.3};
  for (const int face : {0, 1}) {
    std::array<double, 144> k{};
    Member(model, element, {moved, {}, Kinematics::large}).add_pressure_stiffness(face, 1, {k.data(), 12, 12});
    for (int j = 0; j < 12; ++j) {
      Field difference(12);
      for (const double sign : {1, -1}) {
        Field beside = moved;
        beside[dofs[j]] += sign * 1e-5;
        Member(model, element, {beside, {}, Kinematics::large}).add_pressure(face, -sign / 2e-5, difference);
      }
      for (int i = 0; i < 12; ++i) CHECK(k[i + 12 * j] - difference[dofs[i]] == near(0, 1e-7));
    }
  }
}

TEST_CASE("a ring of beams under P2 buckles as under a fluid") {
  constexpr int elements = 48;
  std::string deck = "*NODE, NSET=ALL\n";
  for (int k = 0; k < elements; ++k)
    deck += fmt::format("{}, {:.12f}, {:.12f}\n", k + 1, 10 * std::cos(2 * pi * k / elements),
                        10 * std::sin(2 * pi * k / elements));
  deck += "*ELEMENT, TYPE=B33, ELSET=E\n";
  for (int k = 1; k <= elements; ++k) deck += fmt::format("{0}, {0}, {1}\n", k, k % elements + 1);
  deck +=
      "*BEAM GENERAL SECTION, ELSET=E\n500., 0.3, 0., 0.3, 0.2\n\n1000., 400.\n*BOUNDARY\nALL, ZSYMM\n1, 2\n13, 1\n25, "
      "2\n";
  CHECK(eigenvalues(deck + "*STEP\n*BUCKLE\n1\n*DLOAD\nE, P2, 1.\n*END STEP\n").at(0) == near(3 * 300 / 1000.0, 5e-3));
}

TEST_CASE("a curved beam bends and twists as Bathe and Bolourchi's bend does") {
  std::string deck = "*NODE\n";
  for (int k = 0; k <= 8; ++k)
    deck += fmt::format("{}, {}, {}\n", k + 1, 100 - 100 * std::cos(k * pi / 32), 100 * std::sin(k * pi / 32));
  deck += "*ELEMENT, TYPE=B33, ELSET=E\n";
  for (int k = 1; k <= 8; ++k) deck += fmt::format("{0}, {0}, {1}\n", k, k + 1);
  const StepResult result =
      solve(deck + "*BEAM GENERAL SECTION, ELSET=E\n1., 0.0833333, 0., 0.0833333, 0.1666667\n1e7, 5e6\n" + clamped +
            "*STEP, NLGEOM\n*STATIC\n0.2, 1.\n*CLOAD\n9, 3, 600.\n*END STEP\n")
          .back();
  CHECK(tip(result, 0) == near(-13.5, 0.01));
  CHECK(tip(result, 1) == near(-23.5, 0.01));
  CHECK(tip(result, 2) == near(53.4, 0.01));
  CHECK(result.summary.balance.imbalance < 1e-9);
}

TEST_CASE("springs carry their shares, and those to the ground have their own place in the balance") {
  const StepResult result =
      solve(line("SPRINGA", 1) +
            "*SPRING, ELSET=E\n\n10.\n*ELEMENT, TYPE=SPRING1, ELSET=G\n2, 2\n*SPRING, ELSET=G\n1\n30.\n"
            "*ELEMENT, TYPE=SPRING2, ELSET=T\n3, 2, 1\n*SPRING, ELSET=T\n1, 1\n60.\n*BOUNDARY\n1, 1, 3\n2, 2, 3\n" +
            step("*CLOAD\n2, 1, 100."))
          .back();
  CHECK(result.displacements[3] == near(1));
  CHECK(result.end_forces[0][0][0] == near(10));
  CHECK(result.end_forces[1][0][0] == near(30));
  CHECK(result.end_forces[2][0][0] == near(60));
  CHECK(result.summary.balance.reactions.force[0] == near(-70));
  CHECK(result.summary.balance.springs.force[0] == near(-30));
  CHECK(result.summary.balance.imbalance < 1e-14);
}

TEST_CASE("a beam that is free to spin is named") {
  require_error<gusset::SolveError>(
      [] { solve(line("B33", 2) + general + step("*BOUNDARY\n1, 1, 3\nTIP, 2, 3\n*CLOAD\n2, 2, 1.")); },
      {"is free to", "about x"});
}

TEST_SUITE_END();

}  // namespace app::test
