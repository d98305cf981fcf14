#include "solver/plugin/calculix/offer.hpp"

#include <algorithm>
#include <numeric>

#include "matrix/backend.hpp"

namespace gusset::calculix {
namespace {

double sparse_flops(InpMtx* A, int n) {
  IVL* const neighbours = InpMtx_fullAdjacency(A);
  const int edges = IVL_tsize(neighbours);
  Graph* const graph = Graph_new();
  Graph_init2(graph, 0, n, 0, edges, n, edges, neighbours, nullptr, nullptr);
  ETree* const tree = orderViaMMD(graph, 1, 0, stderr);
  const double flops = ETree_nFactorOps(tree, SPOOLES_REAL, SPOOLES_SYMMETRIC);
  ETree_free(tree);
  Graph_free(graph);
  return flops;
}

}  // namespace

Offer::Offer(InpMtx* A) {
  if (!INPMTX_IS_REAL_ENTRIES(A) || !INPMTX_IS_BY_ROWS(A)) throw InputError("it is not a real matrix by rows");
  const std::span rows(InpMtx_ivec1(A), InpMtx_nent(A));
  const std::span cols(InpMtx_ivec2(A), rows.size());
  const std::span entries(InpMtx_dvec(A), rows.size());
  offsets.resize(rows.empty() ? 1 : 2 + std::max(std::ranges::max(rows), std::ranges::max(cols)));
  for (const int row : rows) ++offsets[row + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<int> next = offsets;
  columns.resize(rows.size());
  values.resize(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    symmetric &= rows[at] <= cols[at];
    columns[next[rows[at]]] = cols[at];
    values[next[rows[at]]++] = entries[at];
  }
}

/// SPOOLES takes microseconds for each entry whatever the fill, so a band of up to 1e5 flops an entry cannot lose by
/// much, and is spared SPOOLES's ordering. A band's flops are about 25 times as fast, and on a GPU a thousand times.
bool band_would_lose(InpMtx* A, const Pattern& pattern, const Settings& settings) {
  const auto structure = detail::Structure::of(pattern, settings.threads);
  const double flops = structure->plan(settings.ordering, settings.threads)->envelope_flops;
  if (flops <= 1e5 * InpMtx_nent(A)) return false;
  return flops > (detail::gpu_present() ? 2000 : 50) * sparse_flops(A, int(pattern.size()));
}

}  // namespace gusset::calculix
