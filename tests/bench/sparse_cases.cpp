// Ten shapes of model against cuDSS and PARDISO. Gusset is called through its C interface, with default settings but
// for the back end, from whole compressed rows in pageable memory to a checked answer there. The peers get one
// triangle, and check nothing.
#include <omp.h>

#include <cmath>
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "client.hpp"
#include "gpu.hpp"
#include "meshes.hpp"

namespace bench {
namespace {

/// For the peer's time over Gusset's, by phase: the geometric mean, and on the GPU the worst too.
struct Target {
  const char* phase;
  double PeerTimes::*time;
  double on_gpu;
  double worst_on_gpu;
  double on_many_cores;
  std::optional<double> on_two_cores;
};
constexpr Target targets[] = {{"first answer", &PeerTimes::first, 3, 2, 2, 1.5},
                              {"new values", &PeerTimes::new_values, 2, 1, 1.2, 1.2},
                              {"repeat solve", &PeerTimes::repeat, 1.2, 0.9, 1, 1},
                              {"64 columns", &PeerTimes::many, 1.2, 0.9, 0.8, {}}};

/// Adds the ratios of one model to those of each phase.
void compare(const Record& record, const std::string& name, Sparse A, bool on_gpu,
             std::array<std::vector<double>, 4>& ratios) {
  const Index n = A.n();
  std::vector<double> b = random_vector(n * Loads::columns, 2), x(b.size());
  const Loads loads{x, b};
  const auto verify = [&](const char* who, Index column, double allowance) {
    require_accuracy(who, A.backward_error(loads.x.subspan(column * n, n), loads.b.subspan(column * n, n)), n,
                     allowance);
  };
  std::optional<PeerTimes> peer;
  if (const Sparse upper = A.upper_triangle(); !on_gpu) {
    peer = pardiso(upper, 2, upper.values.data(), b.data(), x.data(), Loads::columns);
  } else if constexpr (gpu::built) {
    peer = gpu::cudss(upper, 2, upper.values.data(), b.data(), x.data(), Loads::columns);
  }
  const char* const peer_name = peer ? (on_gpu ? "cuDSS" : "PARDISO") : "";
  if (peer) verify(peer_name, Loads::columns - 1, peer_allowance);
  const auto of_peer = [&](double PeerTimes::*which, double unit) {
    return peer ? std::optional((*peer).*which / unit) : std::nullopt;
  };

  const char* const backend = on_gpu ? "cuda" : "cpu";
  std::optional<Client> client;
  const auto add = [&](int phase, double time) {
    verify("Gusset", phase == 3 ? Loads::columns - 1 : 0, own_allowance);
    const Target& target = targets[phase];
    if (peer) ratios[phase].push_back((*peer).*target.time / time);
    record({fmt::format("{}, {}", name, target.phase),
            time,
            peer_name,
            of_peer(target.time, 1),
            {},
            on_gpu ? std::optional(target.worst_on_gpu) : std::nullopt,
            client->path()});
  };
  const auto factor_and_solve = [&] {
    client->set(A, A.values.data());
    client->solve(x.data(), b.data());
  };
  add(0, brief_ms(factor_and_solve, [&] { client.emplace(backend, nullptr, n); }));
  add(1, brief_ms(factor_and_solve, [&] {
#pragma omp parallel for
        for (double& value : A.values) value *= 2;
      }));
  if (on_gpu)
    record({name + ", peak",
            client->number("peak_bytes") / 1e6,
            peer_name,
            of_peer(&PeerTimes::peak_bytes, 1e6),
            {},
            1 / 1.5,
            "",
            "MB"});
  if (!on_gpu) client.emplace(backend, "double", n).set(A, A.values.data());
  for (int solve = 0; solve < (on_gpu ? 3 : 1); ++solve)
    client->solve(x.data(), b.data());  // `auto` has then seen that solves repeat
  add(2, brief_ms([&] { client->solve(x.data(), b.data()); }));
  add(3, brief_ms([&] { client->solve(x.data(), b.data(), Loads::columns); }));
  record({name + ", factors",
          client->number("factor_bytes") / 1e6,
          peer_name,
          of_peer(&PeerTimes::factor_bytes, 1e6),
          {},
          1 / 1.2,
          fmt::format("n = {}, {:.1f} Gflop", n, client->number("flops") / 1e9),
          "MB"});
}

void models(const Record& record, bool on_gpu) {
  using Make = std::function<std::optional<Sparse>()>;
  const auto bricks = [](const Brick& brick) -> Make { return [=] { return stiffness(brick, Numbering::shuffled); }; };
  const auto meshed = [](const char* name, double scale, Sparse (*assemble)(const Mesh&)) -> Make {
    return [=] {
      const auto mesh = gmsh_mesh(name, scale);
      return mesh ? std::optional(assemble(*mesh)) : std::nullopt;
    };
  };
  const std::pair<std::string, Make> all[] = {{"column", bricks(column)},
                                              {"block", bricks(block)},
                                              {"slab", bricks(slab)},
                                              {"sheet", [] { return sheet(700, 701); }},
                                              {"silo", [] { return shell(silo(400, 251)); }},
                                              {"frame", [] { return frame(30, 30, 40); }},
                                              {"tee", meshed("tee", 0.49, tetrahedra)},
                                              {"girder", meshed("girder", 1, shell)},
                                              {"tower", bricks(tower)},
                                              {"cube", bricks(cube)}};
  const char* const chosen = std::getenv("GUSSET_BENCH_MODELS");
  std::array<std::vector<double>, 4> ratios;
  for (const auto& [name, make] : all) {
    if (chosen != nullptr ? std::string_view(chosen).find(name) == std::string_view::npos : !on_gpu && name == "cube")
      continue;
    auto A = make();
    if (A) compare(record, name, std::move(*A), on_gpu, ratios);
    if (!A) record({.name = name, .gusset = NAN, .note = "skipped: Gmsh could not mesh it"});
  }
  for (int phase = 0; phase < 4 && !ratios[0].empty(); ++phase) {
    double logs = 0;
    for (const double ratio : ratios[phase]) logs += std::log(ratio) / double(ratios[phase].size());
    const Target& target = targets[phase];
    record({.name = fmt::format("mean of {}, {}", ratios[phase].size(), target.phase),
            .gusset = 1,
            .peer = std::exp(logs),
            .target = on_gpu ? target.on_gpu : (omp_get_max_threads() > 2 ? target.on_many_cores : target.on_two_cores),
            .note = fmt::format("the worst is {:.2f}", std::ranges::min(ratios[phase])),
            .unit = ""});
  }
}

}  // namespace

std::vector<Case> sparse_cases() {
  return {{"gpu-sparse", "ten models against cuDSS, or those that GUSSET_BENCH_MODELS names", true,
           [](const Record& record) { models(record, true); }},
          {"cpu-sparse", "the same against PARDISO, but for the cube", false,
           [](const Record& record) { models(record, false); }}};
}

}  // namespace bench
