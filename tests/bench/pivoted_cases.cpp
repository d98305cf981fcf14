// Indefinite, unsymmetric, constrained and damped models against cuDSS and PARDISO, timed as the definite ones are.
#include <cmath>
#include <complex>
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "client.hpp"
#include "gpu.hpp"
#include "meshes.hpp"

namespace bench {
namespace {

using Complex = std::complex<double>;

template <class Change>
Sparse changed(Sparse A, const Change& factor) {
  for (int i = 0; i < A.n(); ++i)
    for (int at = A.offsets[i]; at < A.offsets[i + 1]; ++at) A.values[at] *= factor(i, A.columns[at]);
  return A;
}

Sparse indefinite(Sparse A) {
  return changed(std::move(A), [](int i, int j) { return i == j ? 0.998 : 1; });
}

Sparse unsymmetric(Sparse A) {
  return changed(std::move(A), [](int i, int j) { return i == j ? 1 : (i < j ? 1.02 : 0.98); });
}

/// Every tenth equation is tied to one that it touches, by a Lagrange multiplier.
Sparse constrained(const Sparse& K) {
  std::vector<std::pair<int, int>> ties;
  std::vector<int> multiplier(K.n(), -1);
  for (int i = 0; i < K.n(); i += 10)
    for (int at = K.offsets[i + 1] - 1; at >= K.offsets[i] && multiplier[i] < 0; --at)
      if (const int j = K.columns[at]; j > i && j % 10 != 0 && multiplier[j] < 0) {
        multiplier[i] = multiplier[j] = int(K.n() + std::ssize(ties));
        ties.emplace_back(i, j);
      }
  Sparse A;
  const double unit = K.values.back();
  const auto put = [&](int j, double value) {
    A.columns.push_back(j);
    A.values.push_back(value);
  };
  for (int i = 0; i < K.n() + std::ssize(ties); ++i) {
    if (i < K.n()) {
      for (int at = K.offsets[i]; at < K.offsets[i + 1]; ++at) put(K.columns[at], K.values[at]);
      if (multiplier[i] >= 0) put(multiplier[i], i % 10 == 0 ? unit : -unit);
    } else {
      put(ties[i - K.n()].first, unit);
      put(ties[i - K.n()].second, -unit);
      put(i, 0);
    }
    A.offsets.push_back(int(A.columns.size()));
  }
  return A;
}

/// K (1 + 0.02 i) - w^2 M, with a lumped M in proportion to K's diagonal.
std::vector<Complex> damped(const Sparse& K, double frequency_squared) {
  std::vector<Complex> values;
  for (int i = 0; i < K.n(); ++i)
    for (int at = K.offsets[i]; at < K.offsets[i + 1]; ++at)
      values.push_back(K.values[at] * Complex(K.columns[at] == i ? 1 - frequency_squared : 1, 0.02));
  return values;
}

template <class T>
double error_of(const Sparse& A, const std::vector<T>& values, const std::vector<T>& x, const std::vector<T>& b) {
  double residual = 0, norm = 0, size = 0;
  for (int i = 0; i < A.n(); ++i) {
    T left = b[i];
    double sum = 0;
    for (int at = A.offsets[i]; at < A.offsets[i + 1]; ++at) {
      left -= values[at] * x[A.columns[at]];
      sum += std::abs(values[at]);
    }
    residual = std::isnan(std::abs(left)) ? HUGE_VAL : std::max(residual, std::abs(left));
    norm = std::max(norm, sum);
    size = std::max(size, std::abs(x[i]));
  }
  return residual / norm / size;
}

using Ratios = std::map<std::string, std::vector<double>>;

/// On the CPU, and on the GPU.
const std::map<std::string, std::array<double, 2>> phase_targets{
    {"first answer", {2, 3}}, {"new values", {1, 1.5}}, {"repeat solve", {0.8, 1}}};

/// `type` is PARDISO's name for the kind of matrix.
template <class T>
void compare_pivoted(const Record& record, const std::string& name, const Sparse& A, std::vector<T> values, int type,
                     bool on_gpu, Ratios& ratios) {
  const Index n = A.n();
  const std::vector<double> load = random_vector(n, 2);
  std::vector<T> b(load.begin(), load.end()), x(n);
  Sparse given;
  std::vector<T> given_values;
  for (int i = 0; i < n; ++i) {
    for (int at = A.offsets[i]; at < A.offsets[i + 1]; ++at) {
      if (A.columns[at] < i && type != 11) continue;
      given.columns.push_back(A.columns[at]);
      given_values.push_back(values[at]);
    }
    given.offsets.push_back(int(given.columns.size()));
  }
  std::optional<PeerTimes> peer;
  if (!on_gpu) {
    peer = pardiso(given, type, given_values.data(), b.data(), x.data(), 1);
  } else if constexpr (gpu::built) {
    peer = gpu::cudss(given, type, given_values.data(), b.data(), x.data(), 1);
  }
  const char* const peer_name = peer ? (on_gpu ? "cuDSS" : "PARDISO") : "";
  const std::string peer_error = peer ? fmt::format("; the peer's error is {:.0e}", error_of(A, values, x, b)) : "";

  std::optional<Client> client;
  const auto solve_once = [&] { client->solve(x.data(), b.data()); };
  const auto refactor = [&] {
    client->set(A, values.data());
    solve_once();
  };
  const auto add = [&](const std::string& phase, double PeerTimes::*theirs, double time) {
    require_accuracy("Gusset", error_of(A, values, x, b), n, own_allowance);
    if (peer) ratios[phase].push_back((*peer).*theirs / time);
    record({name + ", " + phase,
            time,
            peer_name,
            peer ? std::optional((*peer).*theirs) : std::nullopt,
            {},
            {},
            client->path() + peer_error});
  };
  add("first answer", &PeerTimes::first,
      brief_ms(refactor, [&] { client.emplace(on_gpu ? "cuda" : "cpu", nullptr, n, gusset::ComplexScalar<T>); }));
  add("new values", &PeerTimes::new_values, brief_ms(refactor, [&] {
#pragma omp parallel for
        for (T& value : values) value *= 2;
      }));
  for (int solves = 0; solves < 3; ++solves) solve_once();  // `auto` has then seen that solves repeat
  add("repeat solve", &PeerTimes::repeat, brief_ms(solve_once));
  record({name + ", factors",
          client->number("factor_bytes") / 1e6,
          peer_name,
          peer ? std::optional(peer->factor_bytes / 1e6) : std::nullopt,
          {},
          1 / 1.3,
          fmt::format("n = {}, {:.1f} Gflop", n, client->number("flops") / 1e9),
          "MB"});
}

void pivoted_models(const Record& record, bool on_gpu) {
  const char* const chosen = std::getenv("GUSSET_BENCH_MODELS");
  Ratios ratios;
  const auto wanted = [&](const std::string& name) {
    return chosen == nullptr || name.find(chosen) != std::string::npos;
  };
  const auto real = [&](const std::string& name, int type, const auto& make) {
    if (!wanted(name)) return;
    const Sparse A = make();
    compare_pivoted(record, name, A, A.values, type, on_gpu, ratios);
  };
  const auto mesh = wanted("indefinite girder") || wanted("unsymmetric girder") ? gmsh_mesh("girder", 1) : std::nullopt;
  const std::pair<std::string, std::function<Sparse()>> models[] = {
      {"column", [] { return stiffness(column, Numbering::shuffled); }},
      {"girder", [&] { return shell(*mesh); }},
      {"silo", [] { return shell(silo(400, 251)); }}};
  for (const auto& model : models) {
    if (model.first == "girder" && !mesh) continue;
    real("indefinite " + model.first, -2, [&] { return indefinite(model.second()); });
    real("unsymmetric " + model.first, 11, [&] { return unsymmetric(model.second()); });
  }
  real("constrained column", -2, [&] { return constrained(models[0].second()); });
  if (wanted("damped shell")) {
    const Sparse K = shell(silo(200, 126));
    compare_pivoted(record, "damped shell", K, damped(K, 0.002), 6, on_gpu, ratios);
  }
  for (const auto& [phase, list] : ratios) {
    double logs = 0;
    for (const double ratio : list) logs += std::log(ratio) / double(list.size());
    record({.name = fmt::format("mean of {}, {}", list.size(), phase),
            .gusset = 1,
            .peer = std::exp(logs),
            .target = phase_targets.at(phase)[on_gpu ? 1 : 0],
            .note = fmt::format("the worst is {:.2f}", std::ranges::min(list)),
            .unit = ""});
  }
}

}  // namespace

std::vector<Case> pivoted_cases() {
  return {
      {"gpu-pivoted", "models that need pivots against cuDSS, or those whose names hold GUSSET_BENCH_MODELS", true,
       [](const Record& record) { pivoted_models(record, true); }},
      {"cpu-pivoted", "the same against PARDISO", false, [](const Record& record) { pivoted_models(record, false); }}};
}

}  // namespace bench
