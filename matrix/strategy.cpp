#include "matrix/strategy.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/parallel.hpp"

namespace gusset::detail {

std::vector<Rung> ladder(Symmetry declared, const Character& character, Precision precision, bool brief) {
  std::vector<Factorization> methods;
  if (declared == Symmetry::positive_definite) {
    methods = {Factorization::cholesky};
  } else if (declared == Symmetry::general || !character.symmetric) {
    methods = {Factorization::lu};
  } else {
    if (declared == Symmetry::automatic && character.positive_diagonal) methods.push_back(Factorization::cholesky);
    methods.push_back(Factorization::ldlt);
  }

  std::vector<Rung> rungs;
  if (precision == Precision::mixed)
    for (const Factorization method : methods)
      if (!brief || rungs.empty()) rungs.push_back({method, true});
  // Band LDL' pivots only within tiles, so it may be unstable where LU is not.
  if (character.band && methods.back() == Factorization::ldlt) methods.push_back(Factorization::lu);
  for (const Factorization method : methods) rungs.push_back({method, precision == Precision::single});
  return rungs;
}

void leave_out_ldlt(std::vector<Rung>& rungs) {
  for (Rung& rung : rungs) rung.method = rung.method == Factorization::ldlt ? Factorization::lu : rung.method;
  rungs.erase(std::unique(rungs.begin(), rungs.end()), rungs.end());
}

Recipe recipe_for(Rung rung, Kernels kernels, const BandPlan* plan, bool tiled_cholesky) {
  Recipe recipe{rung.method, rung.single, kernels};
  if (plan == nullptr) return recipe;
  const bool tiled = rung.method == Factorization::ldlt ||
                     (rung.method == Factorization::cholesky && kernels == Kernels::tuned && tiled_cholesky);
  if (tiled) recipe.tiles = plan->tiles;
  if (!tiled) recipe.strip = plan->strip;
  return recipe;
}

Work work_of(const Entries& entries, const Recipe& recipe) {
  const auto n = double(entries.n);
  const bool lu = recipe.method == Factorization::lu;
  Work work{.n = entries.n,
            .half_bandwidth = entries.n - 1,
            .chain = n,
            .band = entries.structure != nullptr,
            .method = recipe.method};
  work.entry_count = work.band ? double(entries.structure->nonzeros()) : n * n;
  if (const auto& tiles = recipe.tiles) {
    work.half_bandwidth = tiles->half_bandwidth;
    work.flops = tiles->flops;
    work.factor_count = double(tiles->tiles()) * tile_entries;
    work.chain = double(tiles->chain) * tile_size;
  } else if (const auto& strip = recipe.strip) {
    const auto lower = double(strip->lower);
    const double reach = lu ? lower + double(strip->upper) : 0;  // pivoting widens U
    work.half_bandwidth = std::max(strip->lower, strip->upper);
    work.flops = n * lower * (lu ? 2 * reach : lower);
    work.factor_count = n * (lower + reach + 1);
  } else {
    work.flops = n * n * n * (lu ? 2 : 1) / 3;
    work.factor_count = n * n / (lu ? 1 : 2);
  }
  return work;
}

bool worth_the_gpu(const Work& work, int threads) {
  const double cores = std::min<double>(thread_count(threads), 1 + work.flops / 2e8);  // small work does not divide
  const double cpu =
      work.flops / (25e9 * cores) + (work.factor_count + 2 * work.entry_count) / (0.5e9 * std::sqrt(cores));

  const Backend* cuda = loaded_backend("cuda");
  const double start = cuda != nullptr && cuda->started() ? 0 : 0.6;
  const double per_column = work.method == Factorization::cholesky ? 0.35e-6 : 2.5e-6;
  const double rate = !work.band && work.method == Factorization::ldlt ? 1e12 : 2e13;
  return start + 1.5e-4 + work.chain * per_column + work.flops / rate + work.entry_count / 4e9 < cpu;
}

double passes_per_factorization(const Work& work, bool on_gpu) {
  const double flops_per_entry_read = on_gpu ? 100 : 30;
  return work.flops / (flops_per_entry_read * (work.factor_count + work.entry_count));
}

}  // namespace gusset::detail
