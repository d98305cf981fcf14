// The program as a user meets it: flags, exit codes, JSON, and the files that it leaves.
#include <cmath>
#include <csignal>

#include <fmt/core.h>
#include <gusset/matrix_market.hpp>
#include <nlohmann/json.hpp>

#include "output/surface.hpp"
#include "tests/app/support.hpp"

namespace app::test {
namespace {

using Json = nlohmann::json;
using Names = std::set<std::string>;

constexpr const char* springs = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 2\n2 1 -1\n2 2 1\n";

std::string pulled_and_printed() { return cube() + step("*CLOAD\nTOP, 3, 1.\n*NODE PRINT, NSET=TOP\nU"); }

Json json_of(const Folder& folder, const std::string& command) {
  const Outcome outcome = folder.shell(command + " --json");
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
  return Json::parse(outcome.out);
}

void check_fails(const Folder& folder, const std::string& command, int exit_code, std::string_view phrase) {
  INFO(command);
  const Outcome outcome = folder.shell(command + " --json");
  CHECK(outcome.exit_code == exit_code);
  CHECK_MESSAGE(contains(outcome.err, phrase), outcome.err);
  CHECK(Json::parse(outcome.out).at("exit_code") == exit_code);
}

}  // namespace

TEST_SUITE_BEGIN("app");

TEST_CASE("run writes three files and a summary") {
  const Folder folder;
  folder.write("in/a.b.inp", pulled_and_printed());
  const Outcome outcome = folder.shell("gusset run in/a.b.inp");
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.err.empty());
  CHECK_MESSAGE(contains(outcome.out, "reactions     (0, 0, -4)"), outcome.out);
  CHECK(folder.names() == Names{"in", "a.b.dat", "a.b.svg", "a.b.vtu"});
  CHECK(folder.read("a.b.dat").starts_with("\n displacements (vx,vy,vz) for set TOP and time  0.1000000E+01\n\n"));
  CHECK(contains(folder.read("a.b.dat"), "\n         7 -1.000000E-03 -1.000000E-03  4.000000E-03\n"));
}

TEST_CASE("the summary shows reactions that are only rounding error as zero") {
  const Outcome outcome = Folder().shell("gusset run \"$EXAMPLES/models/two_bars.inp\"");
  CHECK_MESSAGE(contains(outcome.out, "reactions     (0, 0, 0)"), outcome.out);
}

TEST_CASE("warnings about a deck are shown even if it cannot be solved") {
  const Folder folder;
  folder.write("a.inp", cube() + step("*BOUNDARY, OP=NEW\n*NODE FILE\nU"));
  check_fails(folder, "gusset run a.inp", 3, "warning: a.inp:28: *NODE FILE is ignored");
}

TEST_CASE("--json gives one object with the documented keys, whatever bytes a name holds") {
  const Folder folder;
  folder.write("\"\xFF.inp", replaced(pulled_and_printed(), "\nU", "\nU, \xFE"));
  folder.write("K.mtx", springs);
  const Json run = json_of(folder, "gusset run ?*.inp --out new/folder");
  for (const Json& object : {run, json_of(folder, "gusset solve K.mtx")}) {
    for (const char* key : {"n", "backend", "storage", "factorization", "precision", "iterations", "fallback",
                            "backward_error", "condition", "half_bandwidth", "factor_bytes", "tolerance", "digits",
                            "warnings", "ordering", "factorizations"}) {
      CHECK_MESSAGE(object.contains(key), std::string(key));
    }
    CHECK(object["fallback"].is_null());
    for (const char* phase : {"read", "assemble", "factor", "solve", "write"}) {
      CHECK(object["seconds"].at(phase) <= object["seconds"].at("total"));
    }
  }
  CHECK(run["n"] == 16);
  CHECK(run["warnings"].size() == 1);
  CHECK(run["files"][0] == "new/folder/\"\xEF\xBF\xBD.dat");
  CHECK(run["balance"]["reactions"]["force"][2].get<double>() == near(-4));
  CHECK(json_of(folder, "gusset info")["backends"][0]["available"] == true);
}

TEST_CASE("flags override --config, which overrides GUSSET_CONFIG") {
  const Folder folder;
  folder.write("K.mtx", springs);
  folder.write("site.toml", "[solver]\nstorage = 'band'\nsymmetry = 'general'\ntolerance = 1e-9\n");
  folder.write("job.toml", "[solver]\nsymmetry = 'symmetric'\ntolerance = 1e-10\n");
  const Json report = json_of(folder, "GUSSET_CONFIG=site.toml gusset solve K.mtx --tolerance 1e-11 --config job.toml");
  CHECK(report["storage"] == "band");
  CHECK(report["factorization"] == "ldlt");
  CHECK(report["tolerance"] == 1e-11);
  json_of(folder, "gusset solve K.mtx --max-iterations 3 --memory_limit 1000000000");
}

TEST_CASE("the example settings are valid") {
  for (const auto& file : fs::directory_iterator(examples() / "settings")) {
    CHECK((gusset::read_settings(file, {}) == gusset::Settings()) == (file.path().stem() == "default"));
  }
}

TEST_CASE("solve writes the solution for its right-hand sides") {
  const Folder folder;
  folder.write("K.mtx", springs);
  folder.write("F.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\n1\n3\n0\n");
  CHECK(json_of(folder, "gusset solve K.mtx")["forward_error"] < 1e-14);
  json_of(folder, "gusset solve K.mtx --rhs F.mtx --out X.mtx");
  const std::vector<double> x = gusset::dense_values(gusset::read_matrix_market(folder.path() / "X.mtx"));
  const std::array expected{1, 2, 3, 3};
  for (std::size_t k = 0; k < expected.size(); ++k) CHECK(x.at(k) == near(expected[k]));
}

TEST_CASE("modes finds the lowest eigenvalues, or those near a shift, and writes their shapes") {
  const Folder folder;
  folder.write("K.mtx", springs);
  folder.write("M.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 1\n");
  const Json lowest = json_of(folder, "gusset modes K.mtx M.mtx --out X.mtx").at("eigenvalues");
  REQUIRE(lowest.size() == 2);
  CHECK(lowest[0].get<double>() == near((3 - std::sqrt(5)) / 2));
  CHECK(contains(folder.read("X.mtx"), "0.52573111"));
  CHECK(json_of(folder, "gusset modes K.mtx M.mtx --count 1 --shift 2").at("eigenvalues")[0].get<double>() ==
        near((3 + std::sqrt(5)) / 2));
  folder.write("M.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 0\n");
  check_fails(folder, "gusset modes K.mtx M.mtx", 2, "3");
}

TEST_CASE("modes takes Lagrange multipliers, and supports whose rows alone are zeroed") {
  const Folder folder;
  const auto eigenvalues = [&](const std::string& kind, const std::string& K, const std::string& M) {
    folder.write("K.mtx", "%%MatrixMarket matrix coordinate real " + kind + "\n" + K);
    folder.write("M.mtx", "%%MatrixMarket matrix coordinate real " + kind + "\n" + M);
    const Json values = json_of(folder, "gusset modes K.mtx M.mtx --count 2").at("eigenvalues");
    return std::pair(values.at(0).get<double>(), values.at(1).get<double>());
  };
  const auto tied =
      eigenvalues("symmetric", "4 4 6\n1 1 1\n2 1 -1\n2 2 2\n3 2 -1\n3 3 1\n4 1 1\n", "4 4 3\n1 1 1\n2 2 1\n3 3 1\n");
  CHECK(tied.first == near((3 - std::sqrt(5)) / 2));
  CHECK(tied.second == near((3 + std::sqrt(5)) / 2));
  const auto zeroed = eigenvalues("general", "3 3 6\n1 1 1\n2 1 -1\n2 2 2\n2 3 -1\n3 2 -1\n3 3 1\n",
                                  "3 3 5\n2 1 1\n2 2 4\n2 3 1\n3 2 1\n3 3 2\n");
  CHECK(zeroed.first == near((5 - 3 * std::sqrt(2)) / 7));
  CHECK(zeroed.second == near((5 + 3 * std::sqrt(2)) / 7));
}

TEST_CASE("a step that does not converge exits 3, says where, and keeps the increments before it") {
  const Folder folder;
  folder.write("a.inp", replaced(replaced(pulled_and_printed(), "*STEP\n*STATIC", "*STEP, NLGEOM\n*STATIC\n0.1, 1."),
                                 "3, 1.\n", "3, -100.\n"));
  check_fails(folder, "gusset run a.inp", 3, "a.inp:25: in step 1, increment");
  CHECK(folder.names() == Names{"a.inp", "a.dat", "a.vtu", "a.svg", "a.series"});
  CHECK(contains(folder.read("a.dat"), "time  0.1000000E+00"));
  CHECK(contains(folder.read("a.dat"), "time  0.48"));
  CHECK(contains(folder.read("a.series/steps.pvd"), R"(timestep="0.1" file="step1_1.vtu")"));
  CHECK(contains(folder.read("a.series/step1_1.vtu"), "von_mises"));
}

TEST_CASE("each kind of failure has its exit code, and leaves no file") {
  const Folder folder;
  folder.write("a.inp", pulled_and_printed());
  folder.write("deck.dat", pulled_and_printed());
  folder.write("loose.inp", replaced(pulled_and_printed(), "*STATIC", "*STATIC\n*BOUNDARY, OP=NEW\nALL, 1, 2"));
  folder.write("K.mtx", springs);
  folder.write("singular.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n");
  folder.write("row.mtx", "%%MatrixMarket matrix array real general\n1 2\n1\n1\n");
  const Names before = folder.names();
  check_fails(folder, "gusset", 2, "--help");
  check_fails(folder, "gusset run", 2, "deck is required");
  check_fails(folder, "gusset run a.inp --speed 9", 2, "--speed");
  check_fails(folder, "gusset run a.inp --precision quad", 2, "mixed");
  check_fails(folder, "gusset run none.inp", 2, "cannot read none.inp");
  check_fails(folder, "gusset run a.inp --out K.mtx/x", 2, "cannot write");
  check_fails(folder, "gusset run deck.dat", 2, "it is an input");
  check_fails(folder, "gusset solve K.mtx --out ./K.mtx", 2, "it is an input");
  check_fails(folder, "gusset solve K.mtx --out .", 2, "not a regular file");
  check_fails(folder, "gusset solve row.mtx", 2, "square");
  check_fails(folder, "gusset solve K.mtx --rhs row.mtx", 2, "has 1 rows, but the matrix has 2");
  check_fails(folder, "gusset run loose.inp", 3, "is free to move in z");
  CHECK(folder.shell("rm loose.mechanism.svg loose.mechanism.vtu").exit_code == 0);
  check_fails(folder, "gusset solve singular.mtx --out X.mtx", 3, "equation 2");
  check_fails(folder, "gusset run a.inp --memory-limit 100", 4, "memory_limit");
  check_fails(folder, "CUDA_VISIBLE_DEVICES= gusset run a.inp --backend cuda", 4, "cuda");
#ifndef __SANITIZE_ADDRESS__
  check_fails(folder, "ulimit -v 160000; timeout 60 gusset run a.inp --kernels vendor", 4, "ulimit");
#endif
  CHECK(folder.names() == before);
  CHECK(folder.shell("gusset run --help").exit_code == 0);
}

TEST_CASE("solve takes a complex matrix, complex loads, or both") {
  const Folder folder;
  folder.write("real.mtx", "%%MatrixMarket matrix array real general\n1 1\n2\n");
  folder.write("complex.mtx", "%%MatrixMarket matrix array complex general\n1 1\n0 4\n");
  for (const auto& [files, answer] : {std::pair{"real.mtx --rhs complex.mtx", "\n0 2\n"},
                                      {"complex.mtx --rhs real.mtx", "0 -0.5\n"},
                                      {"complex.mtx", "\n1 "}}) {
    CHECK(json_of(folder, fmt::format("gusset solve {} --symmetry general --out X.mtx", files)).at("peak_bytes") > 0);
    CHECK(contains(folder.read("X.mtx"), answer));
  }
  check_fails(folder, "gusset modes complex.mtx real.mtx", 2, "complex.mtx is complex");
}

TEST_CASE("a run that fails or is stopped leaves the earlier results as they were") {
  const Folder folder;
  folder.write("a.inp", pulled_and_printed());
  REQUIRE(folder.shell("gusset run a.inp").exit_code == 0);
  const auto state = [&] {
    return std::tuple(folder.names(), folder.read("a.dat"), folder.read("a.vtu"), folder.read("a.svg"));
  };
  const auto before = state();
  const std::string harder = replaced(pulled_and_printed(), "TOP, 3, 1.", "TOP, 3, 2.");

  SUBCASE("a later step is singular") {
    folder.write("a.inp", harder + step("*BOUNDARY, OP=NEW"));
    CHECK(folder.shell("gusset run a.inp").exit_code == 3);
    CHECK(folder.shell("rm a.mechanism.svg a.mechanism.vtu").exit_code == 0);
  }
  SUBCASE("there is room for the .dat only") {
    folder.write("a.inp", harder);
    check_fails(folder, "ulimit -f 2; gusset run a.inp", 4, "cannot write a.");
  }
  SUBCASE("a signal arrives while files are being written") {
    std::string deck = block(ElementType::c3d20, {4, 4, 8}, warped) + "*MATERIAL, NAME=M\n*ELASTIC\n1., 0.\n" +
                       "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*BOUNDARY\nBOTTOM, 1, 3\n";
    for (int k = 0; k < 5000; ++k) deck += step("*CLOAD\nTOP, 1, 1.");
    folder.write("a.inp", deck);
    for (const int signal : {SIGINT, SIGTERM}) {
      const std::string stop_when_writing = fmt::format(
          "(while kill -0 $$ && [ -z \"$(find . -name '*.part' -size +0)\" ]; do sleep 0.02; done; kill -{} $$) &",
          signal);
      CHECK(folder.shell(stop_when_writing + " exec env --default-signal gusset run a.inp").exit_code == 128 + signal);
    }
  }
  CHECK((state() == before));
}

TEST_CASE("the picture is drawn from the outer faces only") {
  const std::string rest = "*MATERIAL, NAME=M\n*ELASTIC\n1., 0.\n*SOLID SECTION, ELSET=EALL, MATERIAL=M\n" + step("");
  CHECK(outer_faces(parse_deck(block(ElementType::c3d20, {2, 3, 4}, warped) + rest, "a")).size() == 52);
  CHECK(outer_faces(parse_deck(block(ElementType::c3d4, {2, 3, 4}, warped) + rest, "a")).size() == 104);
}

TEST_SUITE_END();

}  // namespace app::test
