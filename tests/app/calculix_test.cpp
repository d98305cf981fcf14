// Against CalculiX: its own test decks, and the program itself.
#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <tuple>

#include <fmt/format.h>

#include "commands.hpp"
#include "tests/app/support.hpp"
#include "tests/support/files.hpp"

namespace app::test {
namespace {

/// The largest difference, relative to the largest reference value.
double relative_difference(const std::vector<double>& values, const std::vector<double>& reference) {
  REQUIRE(values.size() == reference.size());
  double largest = std::numeric_limits<double>::min();
  double difference = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(reference[i]));
    difference = std::max(difference, std::abs(values[i] - reference[i]));
  }
  return difference / largest;
}

/// Runs compare_dat on each .dat below the current folder. One interpreter serves all, as it is slow to start.
constexpr const char* compare_all = R"(
import pathlib, runpy, sys
data = pathlib.Path(sys.argv[1])
for ours in sorted(pathlib.Path().glob("*/*.dat")):
    [theirs] = data.glob(f"decks/*/{ours.name}")
    own_increments = theirs.parent.name == "nonlinear" or ours.stem == "beamf2"
    sys.argv[1:] = [str(ours), str(theirs), *(["--final", "--tolerance", "1e-4"] if own_increments else [])]
    try:
        runpy.run_path(str(data / "../tools/compare_dat"), run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            sys.exit(f"{ours} differs: {stop.code}")
    print("agrees")
)";

void check_folder(const Folder& folder, std::size_t runs) {
  REQUIRE(runs > 0);
  folder.write("compare.py", compare_all);
  const Outcome outcome = folder.shell(fmt::format("python3 compare.py '{}' >log && grep -cx agrees log",
                                                   fs::absolute(gusset::test::test_data()).string()));
  CHECK_MESSAGE(outcome.out == fmt::format("{}\n", runs), outcome.err, folder.read("log"));
}

void check_public_procedures(const std::string& backend) {
  const Folder folder;
  std::size_t runs = 0;
  for (const char* kind : {"eigen", "nonlinear"}) {
    for (const auto& entry : fs::directory_iterator(gusset::test::test_data() / "decks" / kind)) {
      if (entry.path().extension() != ".inp") continue;
      for (const auto precision : {gusset::Precision::double_, gusset::Precision::mixed}) {
        INFO(entry.path().string());
        const Summary summary =
            run_deck(entry.path(), folder.path() / to_string(precision), {.backend = backend, .precision = precision});
        CHECK(summary.report.backend == backend);
        ++runs;
      }
    }
  }
  check_folder(folder, runs);
}

void check_public_decks(const std::string& backend) {
  using gusset::Precision;
  using gusset::Storage;
  const fs::path data = fs::absolute(gusset::test::test_data());
  std::vector<gusset::Settings> variants;
  for (const Storage storage : {Storage::full, Storage::band}) {
    for (const Precision precision : {Precision::double_, Precision::mixed}) {
      variants.push_back({.backend = backend, .storage = storage, .precision = precision});
    }
  }
  for (const Storage storage : {Storage::full, Storage::automatic}) {
    variants.push_back({.backend = backend,
                        .storage = storage,
                        .symmetry = gusset::Symmetry::general,
                        .kernels = gusset::Kernels::vendor});
  }
  const Folder folder;
  std::size_t runs = 0;
  for (const auto& entry : fs::directory_iterator(data / "decks/static")) {
    const fs::path& deck = entry.path();
    if (deck.extension() != ".inp") continue;
    for (const gusset::Settings& settings : variants) {
      INFO(fmt::format("{} {} {}", deck.string(), to_string(settings.storage), to_string(settings.precision)));
      const Summary summary = run_deck(deck, folder.path() / std::to_string(runs++ % variants.size()), settings);
      const bool general = settings.symmetry == gusset::Symmetry::general;
      CHECK(summary.report.backend == backend);
      CHECK(summary.report.factorization == (general ? gusset::Factorization::lu : gusset::Factorization::cholesky));
      CHECK((general || summary.report.storage == settings.storage));
      CHECK((general || summary.report.precision == settings.precision));
    }
  }
  check_folder(folder, runs);
}

void check_single_precision(const std::string& backend) {
  int solved = 0;
  for (const auto& entry : fs::directory_iterator(gusset::test::test_data() / "decks/static")) {
    if (entry.path().extension() != ".inp") continue;
    INFO(entry.path().string());
    const Model model = read_deck(entry.path());
    const StepResult exact = solve(model).front();
    const gusset::Settings single{.backend = backend, .precision = gusset::Precision::single};
    if (exact.summary.report.condition > 3e6)
      require_error<gusset::SolveError>([&] { solve(model, single); }, {"mixed"});
    if (exact.summary.report.condition > 3e5) continue;  // near the limit of 1e6, either verdict is right
    ++solved;
    const StepResult rough = solve(model, single).front();
    CHECK(relative_difference(rough.displacements, exact.displacements) <=
          std::pow(10.0, -rough.summary.report.digits));
  }
  CHECK(solved > 0);
}

struct DatTable {
  std::string title;
  std::vector<double> labels;  ///< node, element and point numbers
  std::vector<double> values;
};

std::vector<DatTable> tables_of(const std::string& dat) {
  std::vector<DatTable> tables;
  std::istringstream lines(dat);
  for (std::string line; std::getline(lines, line);) {
    if (contains(line, "for set")) {
      tables.emplace_back().title = line;
      continue;
    }
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word == "O") continue;  // the name of an orientation
      (contains(word, ".") ? tables.back().values : tables.back().labels).push_back(std::stod(word));
    }
  }
  return tables;
}

/// Titles and labels must be equal, and values within a tolerance of their table's largest.
void check_against_calculix(const std::string& deck, double tolerance = 1e-5) {
  const Folder folder;
  run_deck(folder.write("a.inp", deck), folder.path() / "ours", {.backend = "cpu"});
  const Outcome outcome = folder.shell("ccx a");
  REQUIRE_MESSAGE(!contains(outcome.out, "*ERROR"), outcome.out);
  const std::vector<DatTable> ours = tables_of(folder.read("ours/a.dat"));
  const std::vector<DatTable> theirs = tables_of(folder.read("a.dat"));
  REQUIRE(!theirs.empty());
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t k = 0; k < theirs.size(); ++k) {
    INFO(theirs[k].title);
    REQUIRE(ours[k].title == theirs[k].title);
    REQUIRE(ours[k].labels == theirs[k].labels);
    CHECK(relative_difference(ours[k].values, theirs[k].values) <= tolerance);
  }
}

constexpr const char* section = "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*BOUNDARY\nBOTTOM, 1, 3\n";
constexpr const char* steel = "*MATERIAL, NAME=M\n*ELASTIC\n210000., 0.3\n*DENSITY\n7.8\n";
constexpr const char* prints = "\n*NODE PRINT, NSET=NALL\nU, RF\n*EL PRINT, ELSET=EALL\nS";

template <class Check>
void for_each_type(Check check) {
  for (std::size_t type = 0; type < element_types.size(); ++type) {
    if (element_types[type].family != Family::solid) continue;
    if (element_types[type].name == "C3D8I") continue;  // CalculiX spreads loads onto its inner modes too
    if (element_types[type].name == "C3D8R") continue;  // its hourglass control is another
    INFO(std::string(element_types[type].name));
    check(block(static_cast<ElementType>(type), {2, 2, 3}, warped), element_types[type]);
  }
}

}  // namespace

TEST_CASE("CalculiX's static decks on the CPU" * doctest::test_suite("app-data")) { check_public_decks("cpu"); }
TEST_CASE("CalculiX's static decks on the GPU" * doctest::test_suite("cuda-app-data")) { check_public_decks("cuda"); }

TEST_CASE("CalculiX's modal and nonlinear decks on the CPU" * doctest::test_suite("app-data")) {
  check_public_procedures("cpu");
}
TEST_CASE("CalculiX's modal and nonlinear decks on the GPU" * doctest::test_suite("cuda-app-data")) {
  check_public_procedures("cuda");
}

TEST_CASE("CalculiX's static decks on 1 to 4 ranks" * doctest::test_suite("app-cluster-data") *
          doctest::skip(fails("command -v mpirun"))) {
  const Folder folder;
  std::size_t runs = 0;
  for (const auto& entry : fs::directory_iterator(fs::absolute(gusset::test::test_data()) / "decks/static")) {
    for (int ranks = 1; ranks <= 4 && entry.path().extension() == ".inp"; ++ranks, ++runs) {
      const Outcome outcome =
          folder.shell(fmt::format("mpirun -n {0} gusset run '{1}' --backend cluster --precision {2} --out {0}", ranks,
                                   entry.path().string(), runs % 3 == 0 ? "mixed" : "double"));
      REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
      CHECK(outcome.out.find("Seconds") == outcome.out.rfind("Seconds"));  // one rank prints
    }
  }
  check_folder(folder, runs);
}

TEST_CASE("single precision has the digits that it claims on the CPU" * doctest::test_suite("app-data")) {
  check_single_precision("cpu");
}

TEST_CASE("single precision has the digits that it claims on the GPU" * doctest::test_suite("cuda-app-data")) {
  check_single_precision("cuda");
}

TEST_SUITE("app-calculix" * doctest::skip(fails("command -v ccx"))) {
  TEST_CASE("every load on every type of curved element") {
    for_each_type([](const std::string& mesh, const ElementTraits& type) {
      std::string deck = mesh + steel + section + step(std::string("*CLOAD\nTOP, 1, 3.") + prints);
      for (int face = 1; face <= type.faces; ++face) {
        deck += step(fmt::format("*CLOAD, OP=NEW\n*DLOAD, OP=NEW\nEALL, P{0}, 2.\n5, P{0}, -7.", face));
      }
      check_against_calculix(deck + step("*DLOAD, OP=NEW\nEALL, GRAV, 9.81, 1., 2., -3.") +
                             step("*DLOAD, OP=NEW\nEALL, CENTRIF, 40., 1., -2., 0.5, 1., 1., 4."));
    });
  }

  TEST_CASE("properties that depend on an uneven temperature") {
    for_each_type([](const std::string& mesh, const ElementTraits& /*type*/) {
      const std::string model =
          mesh +
          "*MATERIAL, NAME=M\n*ELASTIC\n210000., 0.3, 30.\n180000., 0.33, 200.\n90000., 0.4, 350.\n"
          "*DENSITY\n7.8, 0.\n6., 400.\n*EXPANSION, ZERO=10.\n1e-5, 50.\n2e-5, 300.\n" +
          section;
      std::string initial = "*INITIAL CONDITIONS, TYPE=TEMPERATURE\n";
      std::string heated = "*TEMPERATURE\n";
      const Model mesh_only = parse_deck(model + step(""), "a");
      for (const Node& node : mesh_only.nodes) {
        initial += fmt::format("{}, {}.\n", node.number, node.number * 7 % 90);
        heated += fmt::format("{}, {}.\n", node.number, node.number * 131 % 450);
      }
      // The weight goes before the heat comes, as CalculiX would let that change it.
      check_against_calculix(model + initial + step(std::string("*DLOAD\nEALL, GRAV, 9.81, 1., 0., 0.") + prints) +
                             step("*DLOAD, OP=NEW\n" + heated) + step("*TEMPERATURE\nTOP, 100.") +
                             step("*TEMPERATURE, OP=NEW\nTOP, 25."));
    });
  }

  TEST_CASE("large displacements under loads that follow them") {
    for_each_type([](const std::string& mesh, const ElementTraits& /*type*/) {
      check_against_calculix(mesh + steel + section +
                             "*STEP, NLGEOM\n*CONTROLS, PARAMETERS=FIELD\n1e-8, 1e-8, , , , , 1e-8\n*STATIC, "
                             "DIRECT\n0.5, 1.\n*CLOAD\nTOP, 1, 30.\n*DLOAD\n5, P3, 900.\n"
                             "EALL, CENTRIF, 40., 1., -2., 0.5, 1., 1., 4." +
                             prints + "\n*END STEP\n");
    });
  }

  TEST_CASE("anisotropic materials in rectangular and cylindrical axes") {
    const std::string loads = "*CLOAD\nTOP, 1, 30.\n*DLOAD\n5, P3, 900.";
    for (const auto& [type, elastic, axes] : std::to_array<std::tuple<ElementType, const char*, const char*>>({
             {ElementType::c3d8,
              "ENGINEERING CONSTANTS\n2e5, 6e4, 4e4, 0.3, 0.25, 0.4, 22e3, 18e3\n14e3, 0.\n"
              "1e5, 5e4, 45e3, 0.2, 0.35, 0.3, 2e4, 1e4\n11e3, 200.",
              "RECTANGULAR\n1., 2., 3., -1., 1., 0.\n2, 25."},
             {ElementType::c3d15, "ORTHO\n2e5, 3e4, 9e4, 2e4, 25e3, 7e4, 22e3, 18e3\n14e3",
              "CYLINDRICAL\n-1., -2., 0., 0., -1., 3."},
             {ElementType::c3d20r,
              "ANISO\n2e5, 3e4, 9e4, 2e4, 25e3, 7e4, 1e3, -2e3\n3e3, 22e3, 4e3, -5e3, 6e3, 1.5e3, 18e3, -2.5e3\n"
              "3.5e3, 4.5e3, -5.5e3, 500., 14e3",
              "RECTANGULAR\n1., 2., 3., -1., 1., 0."},
         })) {
      const std::string law(elastic);
      INFO(law);
      const std::string model = fmt::format(
          "{}*MATERIAL, NAME=M\n*ELASTIC, TYPE={}\n*EXPANSION, TYPE=ORTHO\n1e-5, 2e-5, 4e-5\n"
          "*ORIENTATION, NAME=O, SYSTEM={}\n{}*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 20.\n",
          block(type, {2, 2, 2}, warped), elastic, axes, replaced(section, "=M", "=M, ORIENTATION=O"));
      check_against_calculix(model + step(loads + "\n*TEMPERATURE\nTOP, 150." + prints));
      check_against_calculix(
          model + "*STEP, NLGEOM\n*CONTROLS, PARAMETERS=FIELD\n1e-8, 1e-8, , , , , 1e-8\n*STATIC, DIRECT\n1., 1.\n" +
          loads + prints + "\n*END STEP\n");
    }
  }

  TEST_CASE("a bent beam of C3D8I, with small and with large displacements") {
    const auto straight = [](const Vector3& p) { return Vector3{p[0], 1.5 * p[1], 12 * p[2]}; };
    const auto curved = [](const Vector3& p) {
      return Vector3{(8 + p[0]) * std::cos(p[2]), p[1] * (1 + 0.3 * p[2]), (8 + p[0]) * std::sin(p[2])};
    };
    const std::string loads = std::string("*CLOAD\nTOP, 1, 40.\nTOP, 2, 15.") + prints;
    // The two programs correct the modes of a distorted brick differently.
    for (const auto& [mesh, tolerance] : {std::pair(block(ElementType::c3d8i, {1, 2, 8}, straight), 1e-5),
                                          std::pair(block(ElementType::c3d8i, {2, 1, 8}, curved), 1e-2)}) {
      check_against_calculix(mesh + steel + section + step(loads), tolerance);
      check_against_calculix(
          mesh + steel + section +
              "*STEP, NLGEOM\n*CONTROLS, PARAMETERS=FIELD\n1e-8, 1e-8, , , , , 1e-8\n*STATIC, DIRECT\n0.25, 1.\n" +
              loads + "\n*END STEP\n",
          tolerance);
    }
  }

  TEST_CASE("RF with loads, prescribed displacements and chained equations") {
    const std::string equations =
        "*NODE, NSET=NALL\n99, 0., 0., 9.\n*EQUATION\n3\n30, 1, 2., 31, 2, -1., 1, 3, 0.5\n"
        "2\n31, 2, 1., 99, 1, -3.\n2\n20, 3, 1., 35, 3, -1.\n";
    check_against_calculix(block(ElementType::c3d8, {2, 2, 3}, warped) + equations + steel + section +
                           step(std::string("*CLOAD\n30, 1, 5.\n99, 1, 2.\n1, 2, 7.\n*DLOAD\nEALL, P3, 1.") + prints +
                                "\n*NODE PRINT, NSET=BOTTOM, TOTALS=YES\nRF") +
                           step("*BOUNDARY\n99, 1, 1, 0.01\n35, 3, 3, -0.02\n1, 3, 3, 0.005"));
  }

  TEST_CASE("nodes that are numbered out of order, with gaps") {
    const Model plain = parse_deck(block(ElementType::c3d8, {5, 5, 20}, warped) + steel + section + step(""), "a");
    const auto number = [](Id node) { return 1 + node * 7919 % 10007; };
    std::string deck = "*NODE, NSET=NALL\n";
    for (Id node = 0; node < std::ssize(plain.nodes); ++node) {
      deck += fmt::format("{}, {:.9f}\n", number(node), fmt::join(plain.nodes[node].position, ", "));
    }
    deck += "*ELEMENT, TYPE=C3D8, ELSET=EALL";
    for (const Element& element : plain.elements) {
      deck += fmt::format("\n{}", element.number);
      for (const Id node : plain.nodes_of(element)) deck += fmt::format(", {}", number(node));
    }
    deck += "\n*NSET, NSET=BOTTOM\n";
    for (const Id node : std::ranges::find(plain.node_sets, "BOTTOM", &Set::name)->members)
      deck += fmt::format("{},\n", number(node));
    check_against_calculix(deck + steel + section + step(std::string("*DLOAD\nEALL, GRAV, 9.81, 1., 0., 0.") + prints));
  }

  TEST_CASE("what carries over from step to step") {
    std::string deck = block(ElementType::c3d4, {2, 2, 3}, warped) + "*ELSET, ELSET=SOME\n3, 40, 41\n" + steel +
                       section + "*STEP\n*STATIC\n0.5, 2.5\n*CLOAD\nTOP, 1, 1.\nTOP, 1, 2.\nTOP, 2, 1." + prints +
                       "\n*END STEP\n";
    for (const char* change : {"*CLOAD\nTOP, 1, -4.", "*DLOAD\nSOME, P2, 30.\n40, P2, 50.\n40, P3, 9.",
                               "*DLOAD\n40, P2, -20.\nEALL, GRAV, 1., 1., 0., 0.\nEALL, GRAV, 2., 1., 0., 0.",
                               "*DLOAD\nEALL, GRAV, 1., 2., 0., 0.\nSOME, GRAV, 9., 1., 0., 0.",
                               "*DLOAD\nEALL, GRAV, 1., 0., 1., 0.\nEALL, CENTRIF, 1., 0., 0., 0., 0., 0., 1.",
                               "*DLOAD\nEALL, CENTRIF, 3., 0., 0., 0., 0., 0., 1.\n*NODE PRINT, NSET=TOP\nU",
                               "*BOUNDARY, FIXED\nTOP, 1, 2\n*CLOAD, OP=NEW", "*DLOAD, OP=NEW",
                               "*BOUNDARY, OP=NEW\nTOP, 1, 3\nTOP, 3, 3, 0.1\n1, 1, 3\n*EL PRINT, ELSET=SOME\nS"}) {
      deck += step(change);
    }
    check_against_calculix(deck);
  }
}

}  // namespace app::test
