#include "matrix/cpu/sparse/pivot_orders.hpp"

#include "matrix/backend/backend.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/cpu/sparse/expansion.hpp"
#include "matrix/cpu/sparse/pivot_search.hpp"
#include "matrix/ordering/matching.hpp"
#include "matrix/symbolic/front_tree.hpp"

namespace gusset::detail::cpu {
namespace {

double size_of_entry(const Entries& entries, Index at) {
  return with_type(entries.scalar,
                   [&]<class T>(T) { return double(magnitude(static_cast<const T*>(entries.values)[at])); });
}

/// Whether test(row, images) holds for some row. On a cluster each rank tests its own.
template <class Test>
bool any_row(const Entries& entries, int threads, const Test& test) {
  const Structure& structure = *entries.structure;
  std::atomic<bool> found{false};
  parallel_for(threads, structure.n, grain_for(structure.mean_row_length()), [&](Index begin, Index end) {
    MirrorImages images;
    for (Index i = begin; i < end && !found.load(std::memory_order_relaxed); ++i)
      if (entries.has_row(i) && test(i, images)) found = true;
  });
  return entries.share ? entries.share->ranks->on_any_rank(found) : found.load();
}

/// The nonzeros, and the diagonal if it is shifted.
IsNeeded nonzeros_of(const Entries& entries, bool with_diagonal) {
  std::vector<bool> needed(entries.structure->nonzeros());
  for (Index at = 0; at < std::ssize(needed); ++at) needed[at] = size_of_entry(entries, at) != 0;
  for (Index i = 0, hint = 0; i < entries.n && with_diagonal; ++i) needed[entries.structure->find(i, i, hint)] = true;
  return [needed = std::move(needed)](Index at) { return needed[at]; };
}

}  // namespace

bool has_row_out_of_place(const Entries& entries, int threads) {
  const Structure& structure = *entries.structure;
  return any_row(entries, threads, [&](Index i, MirrorImages& images) {
    double diagonal = 0, largest = 0;
    for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
      const double size = size_of_entry(entries, at);
      if (structure.columns[at] == i) diagonal = size;
      if (structure.columns[at] != i && size != 0 && size_of_entry(entries, images.find(structure, i, at)) != 0)
        return false;
      largest = std::max(largest, size);
    }
    return diagonal < 1e-3 * largest;
  });
}

// Each step of refinement multiplies the error by about the asymmetry times the condition.
bool is_nearly_symmetric(const ScaledMatrix& matrix, int threads) {
  const Structure& structure = *matrix.entries.structure;
  const double* const scale = matrix.row_scale.get();
  return with_values(matrix.entries, [&](const auto* values) {
    return !any_row(matrix.entries, threads, [&](Index i, MirrorImages& images) {
      for (Index at = structure.offsets[i]; structure.columns[at] < i; ++at) {
        const double gap = double(values[at]) - values[images.find(structure, i, at)];
        if (std::abs(gap) * scale[i] * scale[structure.columns[at]] > 1e-8) return true;
      }
      return false;
    });
  });
}

std::shared_ptr<const Symbolic> pair_multipliers(const ScaledMatrix& matrix, std::span<const Equation> multipliers,
                                                 const std::function<std::shared_ptr<const Symbolic>()>& tree,
                                                 bool for_all, int threads) {
  const Structure& structure = *matrix.entries.structure;
  const Index n = structure.n, parts = parts_of(matrix.entries.scalar);
  std::vector<char> is_multiplier(n, 0), taken(n, 0);
  for (const Equation i : multipliers) is_multiplier[i] = 1;
  MirrorImages images;
  std::vector<std::pair<Equation, double>> couplings;  // what eliminating each unknown would add to the diagonal
  const auto find_couplings = [&](Index i) {
    couplings.clear();
    for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
      const Equation j = structure.columns[at];
      if (is_multiplier[j] != 0) continue;
      const double *const row = matrix.row_scale.get(), *const column = matrix.column_scale.get();
      const double size =
          size_of_entry(matrix.entries, at) * row[parts * i] * column[parts * j] *
          (size_of_entry(matrix.entries, images.find(structure, i, at)) * row[parts * j] * column[parts * i]);
      if (size != 0) couplings.emplace_back(j, size);
    }
    return !couplings.empty();
  };
  if (for_all && (2 * std::ssize(multipliers) > n || !std::ranges::all_of(multipliers, find_couplings))) return nullptr;

  const auto symbolic = tree();
  const FrontTree& fronts = *symbolic->tree;
  const std::vector<Equation>& place = fronts.order.place;
  std::vector<Index> front_end(fronts.panels.size());
  for (auto at = std::int32_t(front_end.size()) - 1; at >= 0; --at)
    front_end[at] = fronts.ends_front(at) ? fronts.panels[at].first + fronts.panels[at].width : front_end[at + 1];

  std::vector<Index> key(n);  // twice the place; odd for a multiplier
  for (const Equation i : fronts.order.equation) {
    key[i] = 2 * Index{place[i]};
    if (is_multiplier[i] == 0) continue;
    Equation partner = -1, latest = place[i];
    double strongest = 0;
    find_couplings(i);
    for (const auto& [j, size] : couplings) strongest = std::max(strongest, size);
    for (const auto& [j, size] : couplings) {
      latest = std::max(latest, place[j]);
      if (taken[j] == 0 && size >= strongest / 100 && (partner < 0 || place[j] < place[partner])) partner = j;
    }
    if (partner >= 0) taken[partner] = 1;
    key[i] = 2 * front_end[fronts.panel_of[partner >= 0 ? std::max(place[i], place[partner]) : latest]] - 1;
  }
  std::vector<Equation> order = fronts.order.equation;
  std::ranges::stable_sort(order, {}, [&](Equation i) { return key[i]; });
  return std::make_shared<Symbolic>(analyse_in_order(structure, {}, {order, order}, fronts.method, threads));
}

std::shared_ptr<const Symbolic> match_rows(const ScaledMatrix& matrix, double shift, Ordering method, int threads) {
  if (matrix.entries.share) {
    HostArray<std::byte> storage;
    ScaledMatrix whole = matrix;
    whole.entries = matrix.entries.share->gathered(matrix.entries, storage);
    return match_rows(whole, shift, method, threads);
  }
  const Structure& structure = *matrix.entries.structure;
  const Index parts = parts_of(matrix.entries.scalar);
  const HostArray<float> log_sizes("the matching", structure.nonzeros());
  parallel_for(threads, structure.n, grain_for(8 * structure.mean_row_length()), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i)
      for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
        double size = size_of_entry(matrix.entries, at);
        if (shift != 0 && structure.columns[at] == i)
          size += shift / matrix.row_scale.get()[parts * i] / matrix.column_scale.get()[parts * i];
        log_sizes[at] = float(std::log(size));
      }
  });
  const auto row_of = heaviest_matching(structure, {log_sizes.data(), std::size_t(log_sizes.size())});
  return std::make_shared<Symbolic>(analyse_matched(
      structure, [&](Index at) { return std::isfinite(log_sizes[at]); }, row_of, method, threads));
}

std::shared_ptr<const Symbolic> delay_pivots(const ScaledMatrix& matrix, FactorOptions options, int threads,
                                             const std::function<void(Bytes)>& require) {
  const Symbolic start = *options.symbolic;
  const IsNeeded needed =
      start.row_order ? nonzeros_of(matrix.entries, options.shift != 0 && !options.shift_pivots) : IsNeeded();
  const auto laid_out = [&](const PivotOrder& pivots) {
    return std::make_shared<Symbolic>(
        analyse_in_order(*matrix.entries.structure, needed, pivots, start.tree->method, threads));
  };
  if (needed) options.symbolic = laid_out(pivot_order_of(start));  // it may have been for other nonzeros
  return laid_out(search_pivots(matrix, options, threads, require));
}

}  // namespace gusset::detail::cpu
