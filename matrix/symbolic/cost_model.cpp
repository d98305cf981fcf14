#include "matrix/symbolic/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/base/tasks.hpp"

namespace gusset::detail {
namespace {

double entry_bytes(const Work& work) { return work.nonzeros * (8 * parts_of(work.scalar) + (work.sparse ? 4 : 0)); }
double factor_bytes(const Work& work) { return work.factor_entries * bytes_of(work.scalar); }

}  // namespace

// From EPYC cores with AVX-512. Arithmetic speeds up with every core, but memory hardly does.
Rates cpu_rates(const Work& work, int threads) {
  const double cores = std::min<double>(thread_count(threads), 1 + work.flops / 2e8);  // small work does not divide
  const double lanes = is_single(work.scalar) ? 2 : 1;
  if (work.tree)  // its solves stream from every core, and its short rows have a price of their own
    return {.per_pass = 2e-5 + 2e-7 * double(work.n) / cores,
            .factor_flops = 35e9 * std::pow(cores, 0.88) * lanes,
            .solve_flops = 20e9 * cores * lanes,
            .product_flops = 4e9 * cores,
            .bandwidth = 10e9 * std::pow(cores, 0.8),
            .intake = 3e9 * std::sqrt(cores)};
  return {.per_pass = 2e-5 + 1e-8 * double(work.n),
          .factor_flops = 35e9 * cores * lanes,
          .solve_flops = (work.sparse ? 10e9 : 30e9) * cores * lanes,
          .product_flops = (work.sparse ? 4e9 : 30e9) * cores,
          .bandwidth = 14e9 * std::sqrt(cores),
          .intake = 3e9 * std::sqrt(cores)};
}

// From an H200, on which plain floats are no faster than doubles.
Rates gpu_rates(const Work& work, bool started) {
  const bool cholesky =
      work.method == Factorization::cholesky || work.tree;  // which seldom pivots, and only within blocks
  const bool full_ldlt = !work.sparse && work.method == Factorization::ldlt;
  return {.start = started ? 1e-4 : 0.6,
          .per_column = cholesky ? 0.35e-6 : (full_ldlt ? 1.3e-6 : 2.5e-6),
          .per_pass = 1e-4 + 1.5e-8 * work.chain,
          .factor_flops = work.sparse ? 2e13 : (cholesky || full_ldlt ? 4e13 : 3.3e13),
          .solve_flops = work.tree ? 6e12 : (work.sparse ? 1.5e12 : 2e13),
          .product_flops = work.sparse ? 5e11 : 4e13,
          .bandwidth = 3e12,
          .intake = 3.2e10};
}

double factor_seconds(const Work& work, const Rates& rates) {
  return rates.start + entry_bytes(work) / rates.intake + 2 * factor_bytes(work) / rates.bandwidth +
         work.chain * rates.per_column + work.flops / rates.factor_flops;
}

// A symmetric factor is read twice, down and up. A residual sums |A| |x| too. With few columns that is not
// blocked, and each further column costs about half a reading of the entries.
double solve_seconds(const Work& work, const Rates& rates, const Demand& demand) {
  const auto columns = double(demand.columns);
  const double readings = work.method == Factorization::lu ? 1 : 2;
  const double per_entry = 2.0 * parts_of(work.scalar) * parts_of(work.scalar) * columns;
  const double solve =
      readings * (factor_bytes(work) / rates.bandwidth + per_entry * work.factor_entries / rates.solve_flops);
  const double reading = entry_bytes(work) / rates.bandwidth;
  const double residual =
      std::min(reading * (1 + columns) / 2, 8 * reading + 2 * per_entry * work.nonzeros / rates.product_flops);
  const double vectors = 200 * columns * double(work.n) / rates.bandwidth;
  return demand.solves * demand.passes * (rates.per_pass + solve + residual + vectors);
}

}  // namespace gusset::detail
