// Factors that do not fit on the GPU, and the largest models that one card takes. Both go through the C interface.
#include <fmt/format.h>

#include <gusset/full_mat.hpp>

#include "client.hpp"
#include "gpu.hpp"
#include "meshes.hpp"

namespace bench {
namespace {

struct Timed {
  PeerTimes times;
  std::string path;
};

/// With default settings but for the back end and, unless it is zero, memory_limit. A slow call runs once.
Timed time_gusset(Sparse& A, double limit) {
  const std::vector<double> b = random_vector(A.n(), 2);
  std::vector<double> x(b.size());
  const Client client("cuda", nullptr, A.n());
  if (limit > 0) client.set_option("memory_limit", std::to_string(Index(limit)).c_str());
  const auto solve = [&] { client.solve(x.data(), b.data()); };
  const auto factor_and_solve = [&] {
    client.set(A, A.values.data());
    solve();
  };
  const auto verified = [&](double time) {
    require_accuracy("Gusset", A.backward_error(x, b), A.n(), own_allowance);
    return time;
  };
  Timed result;
  result.times.first = verified(wall_ms(factor_and_solve));
  result.times.new_values = verified(brief_ms(factor_and_solve, [&] {
#pragma omp parallel for
    for (double& value : A.values) value *= 2;
  }));
  result.path = client.path();
  result.times.peak_bytes = client.number("peak_bytes");
  result.times.factor_bytes = client.number("factor_bytes");
  result.times.repeat = verified(wall_ms(solve));
  return result;
}

void under_a_cap(const Record& record, const std::string& name, Sparse A, int parts, std::optional<double> target) {
  const Timed whole = time_gusset(A, 0);
  const double limit = whole.times.peak_bytes / parts;
  const Timed capped = time_gusset(A, limit);
  std::optional<PeerTimes> peer;
  if constexpr (gpu::built)
    if (target) {
      const Sparse upper = A.upper_triangle();
      const std::vector<double> b = random_vector(A.n(), 2);
      std::vector<double> x(b.size());
      peer = gpu::cudss(upper, 2, upper.values.data(), b.data(), x.data(), 1, Index(limit));
      if (peer) require_accuracy("cuDSS", A.backward_error(x, b), A.n(), peer_allowance);
    }
  for (const auto& [phase, time] : {std::pair{"first answer", &PeerTimes::first},
                                    {"new values", &PeerTimes::new_values},
                                    {"repeat solve", &PeerTimes::repeat}}) {
    const bool judged = time == &PeerTimes::new_values;
    const std::string row = fmt::format("{} in {:.2f} GB, {}", name, limit / 1e9, phase);
    record({row,
            capped.times.*time,
            "with no limit",
            whole.times.*time,
            {},
            judged ? target : std::nullopt,
            judged ? capped.path : ""});
    if (peer)
      record({row, capped.times.*time, "cuDSS, hybrid", (*peer).*time, {}, judged ? std::optional(1.0) : std::nullopt});
  }
}

void full_under_a_cap(const Record& record, Index n, bool symmetric) {
  std::vector<double> values(n * n), x(n);
#pragma omp parallel for
  for (Index j = 0; j < n; ++j)
    for (Index i = 0; i < n; ++i)
      values[i + j * n] = i == j ? 100 : 1 / double(1 + std::abs(i - j)) * (symmetric || i > j ? 1 : -0.5);
  const std::vector<double> b = random_vector(n, 2);
  gusset::Settings settings = settings_for("cuda");
  gusset::Report report;
  const auto first_answer = [&] {
    gusset::FullMat<double> K(gusset::MatrixView<const double>{values.data(), n, n}, gusset::Part::whole, settings);
    const double time = wall_ms([&] { solve(K, x, b); });
    report = K.report();
    std::vector<double> r = b;
#pragma omp parallel for
    for (Index top = 0; top < n; top += 512)
      for (Index j = 0; j < n; ++j)
        for (Index i = top; i < std::min(n, top + 512); ++i) r[i] -= values[i + j * n] * x[j];
    const auto largest = [](const auto& v) { return std::max(std::ranges::max(v), -std::ranges::min(v)); };
    require_accuracy("Gusset", largest(r) / 100 / largest(x), n, own_allowance);
    return time;
  };
  const double whole = first_answer();
  settings.memory_limit = report.peak_bytes / 4;
  const double capped = first_answer();
  const std::string row = fmt::format("full {}, n = {}, in {:.2f} GB", symmetric ? "definite" : "general", n,
                                      double(*settings.memory_limit) / 1e9);
  record({row, capped, "with no limit", whole, {}, {}, describe(report)});
}

void streamed(const Record& record) {
  under_a_cap(record, "cube", stiffness(cube, Numbering::shuffled), 4, 1 / 2.5);
  under_a_cap(record, "frame", frame(30, 30, 40), 4, {});
  under_a_cap(record, "silo", shell(silo(400, 251)), 2, {});
  for (const bool symmetric : {true, false}) full_under_a_cap(record, 32768, symmetric);
}

void largest(const Record& record) {
  const auto show = [&](const char* name, Sparse A, double limit) {
    const Timed run = time_gusset(A, limit);
    const std::string row = fmt::format("{}, n = {}, ", name, A.n());
    record({.name = row + "first answer", .gusset = run.times.first});
    record({.name = row + "new values", .gusset = run.times.new_values, .note = run.path});
    record({.name = row + "repeat solve", .gusset = run.times.repeat});
    record({.name = row + "factors",
            .gusset = run.times.factor_bytes / 1e9,
            .note = fmt::format("{:.1f} GB on the card", run.times.peak_bytes / 1e9),
            .unit = "GB"});
  };
  constexpr double workstation_card = 24e9;
  show("solid", stiffness({"", {100, 100, 101}}, Numbering::shuffled), workstation_card);
  show("shell", shell(silo(1600, 1043)), workstation_card);
}

}  // namespace

std::vector<Case> streamed_cases() {
  return {{"gpu-streamed", "a part of the memory that is needed, against all of it and cuDSS's hybrid mode", true,
           streamed},
          {"gpu-largest", "a solid of 3 million equations and a shell of 10 million, in 24 GB", true, largest}};
}

}  // namespace bench
