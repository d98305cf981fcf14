// Step keywords as preprocessors write them, matrices that are written out, mechanisms, and the output of shells and
// parts.
#include <sstream>

#include <fmt/core.h>
#include <gusset/matrix_market.hpp>
#include <nlohmann/json.hpp>

#include "tests/app/support.hpp"

namespace app::test {
namespace {

/// A cantilever of four beams along x, held in the xy plane.
const std::string short_cantilever =
    "*NODE, NSET=ALL\n1\n2, 1\n3, 2\n4, 3\n5, 4\n*ELEMENT, TYPE=B33, ELSET=E\n1, 1, 2\n2, 2, 3\n3, 3, 4\n4, 4, 5\n"
    "*MATERIAL, NAME=M\n*ELASTIC\n1e6, 0.3\n*DENSITY\n2.\n*BEAM SECTION, ELSET=E, MATERIAL=M, SECTION=RECT\n0.1, 0.1\n"
    "*BOUNDARY\nALL, ZSYMM\n1, ENCASTRE\n";

StepResult last_of(const std::string& steps) { return solve(short_cantilever + steps + "\n*END STEP\n").back(); }
std::vector<double> spectrum_of(const std::string& steps) { return last_of(steps).summary.eigenvalues; }

void check_spectrum(const std::string& steps, std::span<const double> expected) {
  INFO(steps);
  const std::vector<double> found = spectrum_of(steps);
  REQUIRE(found.size() == expected.size());
  for (std::size_t k = 0; k < found.size(); ++k) CHECK(found[k] == near(expected[k], 1e-8));
}

nlohmann::json json_from(const Folder& folder, const std::string& command) {
  const Outcome outcome = folder.shell(command + " --json");
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return nlohmann::json::parse(outcome.out);
}

}  // namespace

TEST_SUITE_BEGIN("app");

TEST_CASE("Abaqus's ways to ask for modes give the same ones") {
  const std::vector<double> all = spectrum_of("*STEP\n*FREQUENCY\n4");
  const std::span lowest(all);
  const double between = frequency_of((all[1] + all[2]) / 2);
  const std::string opening = "*Step, name=Step-1, nlgeom=NO, perturbation\nThe modes, at last\n*Frequency, ";
  check_spectrum(opening + "eigensolver=Lanczos, sim, acoustic coupling=on, normalization=mass\n4, , , , , ", all);
  check_spectrum(opening + fmt::format("eigensolver=Lanczos\n, , {}, 1., 7, 35", between), lowest.first(2));
  check_spectrum(opening + fmt::format("eigensolver=Lanczos\n2, {}, , , , ", between), lowest.last(2));
  check_spectrum(opening + fmt::format("eigensolver=subspace\n4, {}, , 8, 30", between), lowest.first(2));
  check_spectrum("*STEP\n*FREQUENCY\n4\n*CLOAD\n5, 1, -1.", all);

  const std::string thrust = "\n*CLOAD\n5, 1, -1.";
  const std::vector<double> factors = spectrum_of("*STEP\n*BUCKLE\n3, 0.01" + thrust);
  check_spectrum("*Step, nlgeom=NO, perturbation\n*Buckle\n3, , 6, 30" + thrust, factors);
  check_spectrum(fmt::format("*STEP\n*BUCKLE, EIGENSOLVER=LANCZOS\n2, {}, , ,", 1.1 * factors[0]) + thrust,
                 std::span(factors).last(2));
  const std::string held = "\nALL, ZSYMM\n1, ENCASTRE";
  const std::string twice = "*Step, nlgeom=NO, perturbation\n*Buckle\n3\n*Boundary, op=NEW, load case=1" + held +
                            "\n5, 1, 1, -0.0004\n*Boundary, op=NEW, load case=2" + held;
  check_spectrum(twice + "\n5, 1, 1, -0.0004", spectrum_of("*STEP\n*BUCKLE\n3\n*BOUNDARY\n5, 1, 1, -0.0004"));
  require_error<gusset::InputError>([&] { spectrum_of(twice); }, {"LOAD CASE=2"});
}

TEST_CASE("a mode may have a largest displacement of one, and keeps its effective mass") {
  const StepResult by_mass = last_of("*STEP\n*FREQUENCY\n1");
  const StepResult by_size = last_of("*STEP\n*FREQUENCY, NORMALIZATION=DISPLACEMENT\n1");
  CHECK(by_size.displacements[13] == 1);
  CHECK(by_size.summary.generalized_masses[0] == near(0.08 / 4, 1e-3));
  CHECK(by_size.summary.participation[0][1] == near(by_mass.summary.participation[0][1] * by_mass.displacements[13]));
  CHECK(by_size.summary.effective_mass(0)[1] == near(by_mass.summary.effective_mass(0)[1]));
}

TEST_CASE("Abaqus's perturbations feel only a preload with NLGEOM, and their supports end with them") {
  const std::string pulled = "\n*STATIC\n*CLOAD\n5, 1, 1.\n*END STEP\n";
  const std::string modes = "*Step, nlgeom=NO, perturbation\n*Frequency, eigensolver=Lanczos\n1";
  const double slack = spectrum_of(modes)[0];
  const double taut = spectrum_of("*STEP" + pulled + "*STEP, PERTURBATION\n*FREQUENCY\n1")[0];
  CHECK(taut > 1.5 * slack);
  CHECK(spectrum_of("*STEP" + pulled + modes)[0] == near(slack));
  CHECK(spectrum_of("*STEP, NLGEOM" + pulled + modes)[0] == near(taut, 1e-3));

  const auto results = solve(short_cantilever + "*STEP" + pulled +
                             "*STEP, PERTURBATION\n*STATIC\n*BOUNDARY\n5, 2, 2, 0.5\n*END STEP\n" + step(""));
  CHECK(results[1].displacements[12] == near(0));
  CHECK(results[1].forces[13] == near(0.5 * 3 * (1e6 * 1e-4 / 12) / 64));
  CHECK(results[2].displacements[12] == near(results[0].displacements[12]));
  CHECK(results[2].displacements[13] == near(0));
}

TEST_CASE("the matrices that a step writes give its answers again") {
  const Folder folder;
  const std::string loads = "*CLOAD\n5, 2, 1.\n*BOUNDARY\n3, 2, 2, 0.1\n*END STEP\n";
  folder.write("m.inp", short_cantilever + "*STEP\n*MATRIX GENERATE, STIFFNESS, LOAD\n*MATRIX OUTPUT, STIFFNESS\n" +
                            loads +
                            "*STEP\n*FREQUENCY, SOLVER=MATRIXSTORAGE\n*END STEP\n*STEP\n*FREQUENCY\n2\n*END STEP\n"
                            "*STEP\n*STATIC\n" +
                            loads);
  const auto run = json_from(folder, "gusset run m.inp");
  CHECK(run["steps"][0]["n"] == 11);
  CHECK(folder.read("m_MASS2.dof").starts_with("2.1\n2.2\n3.1\n"));
  const auto modes = json_from(folder, "gusset modes m_STIF2.mtx m_MASS2.mtx --count 2");
  for (const int k : {0, 1})
    CHECK(modes["eigenvalues"][k].get<double>() == near(run["steps"][2]["eigenvalues"][k].get<double>()));
  const auto solved = json_from(folder, "gusset solve m_STIF1.mtx --rhs m_LOAD1.mtx");
  CHECK(solved["max_solution"]["value"].get<double>() == near(run["max_displacement"]["value"].get<double>()));
}

TEST_CASE("a mechanism is drawn, beside the results of an earlier run") {
  const std::string hinged = replaced(short_cantilever, "1, ENCASTRE", "1, PINNED");
  for (const char* opening : {"*STEP", "*STEP, NLGEOM"}) {
    const Model model = parse_deck(hinged + opening + "\n*STATIC\n*CLOAD\n5, 2, 1.\n*END STEP\n", "m.inp");
    Timings timings;
    Field motion;
    const Listener listener{{}, {}, [&](const StepResult& result) { motion = result.displacements; }};
    require_error<gusset::SolveError>([&] { analyse(model, {.backend = "cpu"}, timings, listener); }, {"is free to"});
    REQUIRE(!motion.empty());
    for (int node = 0; node < 5; ++node)
      CHECK(motion[model.dof(node, 1)] == near(node * motion[model.dof(0, 5)], 1e-6));
  }

  const Folder folder;
  const auto run = [&](const std::string& model) {
    folder.write("m.inp", model + step("*CLOAD\n5, 2, 1.\n*NODE PRINT\nU"));
    return folder.shell("gusset run m.inp");
  };
  REQUIRE(run(short_cantilever).exit_code == 0);
  const std::set<std::string> names = folder.names();
  const std::string tables = folder.read("m.dat");
  const Outcome refused = run(hinged);
  CHECK(refused.exit_code == 3);
  CHECK(contains(refused.err, "the free motion is drawn in m.mechanism.svg"));
  CHECK(contains(folder.read("m.mechanism.svg"), "Step 1 is singular"));
  CHECK(contains(refused.err, "those of an earlier run"));
  CHECK(folder.read("m.dat") == tables);
  REQUIRE(run(short_cantilever).exit_code == 0);
  CHECK(folder.names() == names);
}

TEST_CASE("a shell of an instance prints both sides in its own axes, under the instance's name") {
  const Folder folder;
  // A plate that the instance turns into the yz plane, bent by a moment of 1 on each unit of its width.
  const std::string deck =
      "*Part, name=P\n*Node\n1\n2, 1\n3, 1, 1\n4, 0, 1\n*Element, type=S4, elset=E\n7, 1, 2, 3, 4\n"
      "*Shell Section, elset=E, material=M\n0.1\n*End Part\n*Assembly, name=A\n*Instance, name=I, part=P\n0., 0., 0.\n"
      "0., 0., 0., 0., 1., 0., -90.\n*End Instance\n*End Assembly\n*Material, name=M\n*Elastic\n1e6, 0.\n" +
      step("*BOUNDARY\nI.1, ENCASTRE\nI.4, ENCASTRE\n*CLOAD\nI.2, 5, 0.5\nI.3, 5, 0.5\n*NODE PRINT\nU\n*EL PRINT\nS");
  folder.write("m.inp", deck);
  const auto report = json_from(folder, "gusset run m.inp");
  CHECK(report["max_displacement"]["node"].get<std::string>().starts_with("I."));
  CHECK(report["max_von_mises"]["value"].get<double>() == near(600));
  for (const char* row : {"I.3 ", "I.7   1 -6.000000E+02", "I.7   8  6.000000E+02"})
    CHECK(contains(folder.read("m.dat"), row));
  CHECK(contains(folder.read("m.svg"), "at node I."));

  folder.write("m.inp", replaced(deck, "*STEP", "*STEP, NLGEOM"));
  CHECK(contains(folder.shell("gusset run m.inp").err, "shells are not supported with NLGEOM"));
}

TEST_SUITE_END();

TEST_CASE("the stored matrices are CalculiX's" * doctest::test_suite("app-calculix") *
          doctest::skip(fails("command -v ccx"))) {
  const Folder folder;
  folder.write("m.inp", replaced(cube(), "*SOLID", "*DENSITY\n2.\n*SOLID") +
                            "*STEP\n*FREQUENCY, SOLVER=MATRIXSTORAGE\n1\n*END STEP\n");
  REQUIRE(folder.shell("ccx m && gusset run m.inp").exit_code == 0);
  CHECK(folder.read("m_STIF1.dof") == folder.read("m.dof"));
  for (const auto& [ours, theirs] : {std::pair("m_STIF1.mtx", "m.sti"), {"m_MASS1.mtx", "m.mas"}}) {
    const gusset::MatrixMarket matrix = gusset::read_matrix_market(folder.path() / ours);
    const std::vector<double> values = gusset::dense_values(matrix);
    std::istringstream lines(folder.read(theirs));
    Index count = 0;
    for (Index row = 0, column = 0; lines >> row >> column; ++count) {
      double value = 0;
      lines >> value;
      CHECK(std::abs(values.at(row - 1 + matrix.rows * (column - 1)) - value) < 1e-11 * values[0]);
    }
    CHECK(count == matrix.rows * (matrix.rows + 1) / 2);
  }
}

TEST_CASE("meshio finds the nodes of wedges and three-node beams, and section forces in beams alone" *
          doctest::test_suite("app-meshio") * doctest::skip(fails("/usr/bin/python3 -c 'import meshio'"))) {
  const Folder folder;
  folder.write("m.inp",
               cube() +
                   "*NODE, NSET=ALL\n9, 0, 0, 2\n10, 0, 0, 3\n*ELEMENT, TYPE=C3D6, ELSET=E\n2, 1, 2, 3, 5, 6, 7\n"
                   "*ELEMENT, TYPE=B32, ELSET=B\n3, 5, 9, 10\n"
                   "*BEAM SECTION, ELSET=B, MATERIAL=M, SECTION=RECT\n0.1, 0.1\n1., 0., 0.\n" +
                   step("*BOUNDARY\nALL, 1, 6\nTOP, 3, 3, 0.01"));
  // meshio's own order for a wedge is Abaqus's.
  const Outcome outcome = folder.shell(
      "gusset run m.inp >log && /usr/bin/python3 -c \"import meshio; m = meshio.read('m.vtu'); "
      "print(*(m.point_data['node'][m.cells_dict[kind][0]] for kind in ('wedge', 'line3'))); "
      "print(*(a.any() or b.any() for a, b in zip(m.cell_data['SF1'], m.cell_data['SF2'])))\"");
  CHECK_MESSAGE(outcome.out == "[1 2 3 5 6 7] [ 5 10  9]\nFalse False True\n", outcome.err);
}

}  // namespace app::test
