// gusset-bench: Gusset beside its peer and the floor. Gusset runs with every check at its default, and each answer
// is verified again here.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <fmt/format.h>
#include <fmt/os.h>
#include <nlohmann/json.hpp>

#include <gusset/batch.hpp>
#include <gusset/system.hpp>

#include "bench.hpp"
#include "gpu.hpp"

namespace {

using bench::Row;

std::string cell(std::optional<double> value) {
  if (!value) return "";
  return *value >= 1000 && *value < 1e7 ? fmt::format("{:.0f}", *value) : fmt::format("{:.3g}", *value);
}

void print(const Row& row) {
  const auto ratio = row.peer ? std::optional(*row.peer / row.gusset) : std::nullopt;
  const std::string verdict =
      row.target && ratio ? fmt::format("{:.3g} {}", *row.target, *ratio >= *row.target ? "met" : "MISSED") : "";
  fmt::print("{:<40} {:>8} {:<5} {:>8} {:<22} {:>7} {:>6} {:<12} {}\n", row.name, cell(row.gusset), row.unit,
             cell(row.peer), row.peer_name, cell(row.floor), cell(ratio), verdict, row.note);
  std::fflush(stdout);
}

nlohmann::json to_json(const Row& row) {
  const auto or_null = [](std::optional<double> value) { return value ? nlohmann::json(*value) : nlohmann::json(); };
  return {{"name", row.name},
          {"unit", row.unit},
          {"gusset", row.gusset},
          {"peer_name", row.peer_name},
          {"peer", or_null(row.peer)},
          {"floor", or_null(row.floor)},
          {"target", or_null(row.target)},
          {"note", row.note}};
}

int tune(const std::vector<std::string_view>& words) {
  if (words.size() != 2) throw std::runtime_error("usage: gusset-bench tune FILE");
  if constexpr (bench::gpu::built) {
    const gusset::batch::Queue<double> needs_a_gpu(bench::settings_for("cuda"));
    const std::string table = bench::gpu::tune();
    fmt::output_file(std::string(words[1])).print("{}", table);
    return 0;
  }
  throw std::runtime_error("tuning is for GPUs, and this build has no CUDA back end");
}

int run(std::vector<std::string_view> wanted) {
  if (!wanted.empty() && wanted.front() == "tune") return tune(wanted);
  const bool json = std::erase(wanted, "--json") > 0;
  std::vector<bench::Case> cases;
  for (const auto list :
       {bench::full_cases, bench::cpu_sweep_cases, bench::sparse_cases, bench::pivoted_cases, bench::streamed_cases,
        bench::scaling_cases, bench::band_cases, bench::usage_cases, bench::batch_cases, bench::ordering_cases,
        bench::program_cases, bench::mumps_cases, bench::cluster_cases})
    std::ranges::copy(list(), std::back_inserter(cases));
  const auto known = [&](std::string_view word) {
    return std::ranges::any_of(cases, [&](const auto& one) { return one.name.starts_with(word); });
  };
  if (!std::ranges::all_of(wanted, known)) {
    fmt::print(
        "usage: gusset-bench [--json] [CASE...]\n       gusset-bench tune FILE\nThe start of a name picks every case "
        "that has it; none picks "
        "all.\n\n");
    for (const auto& one : cases) fmt::print("  {:<20} {}\n", one.name, one.description);
    return wanted.front() == "--help" ? 0 : 2;
  }

  const gusset::SystemInfo system = gusset::system_info();
  nlohmann::json result{{"blas", system.blas}, {"rows", nlohmann::json::array()}, {"skipped", nlohmann::json::array()}};
  bool gpu = false;
  for (const auto& backend : system.backends) {
    if (backend.unavailable) continue;
    gpu |= backend.name == "cuda" && bench::gpu::built;
    result["devices"][backend.name] = backend.devices.front();
    if (!json) fmt::print("{}: {}\n", backend.name, backend.devices.front());
  }
  if (!json)
    fmt::print("{}\n\n{:<40} {:>8} {:<5} {:>8} {:<22} {:>7} {:>6} target\n", system.blas, "case", "gusset", "", "peer",
               "", "floor", "ratio");
  for (const auto& one : cases) {
    if (!wanted.empty() && std::ranges::none_of(wanted, [&](auto word) { return one.name.starts_with(word); }))
      continue;
    if (one.needs_gpu && !gpu) {
      result["skipped"].push_back(one.name);
      if (!json) fmt::print("{:<40} skipped: no GPU\n", one.name);
      continue;
    }
    one.run([&](const Row& row) { json ? result["rows"].push_back(to_json(row)) : print(row); });
  }
  if (json) fmt::print("{}\n", result.dump(2));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const char* const rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank != nullptr && std::string_view(rank) != "0" && std::freopen("/dev/null", "w", stdout) == nullptr) return 1;
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gusset-bench: %s\n", error.what());
    return 1;
  }
}
