// Owns the memory of a tree's factors. The arithmetic is in tree_factor.cu and tree_solve.cu.
#include "matrix/cuda/factors.hpp"
#include "matrix/cuda/sparse/tree_kernels.hpp"
#include "matrix/symbolic/front_tree.hpp"

namespace gusset::detail::cuda {

/// A FrontTree's arrays on the device, with the order of the rows if they have their own.
struct DeviceTree {
  DeviceTree(Context& context, const Symbolic& symbolic, int threads);

  std::shared_ptr<const FrontTree> host;
  std::shared_ptr<const Permutation> row_order;
  std::vector<Buffer<std::byte>> arrays;
  TreeMap map;
};

namespace {

Form form_for(const FactorOptions& options) {
  if (options.method == Factorization::cholesky) return Form::definite;
  if (options.method == Factorization::lu) return Form::general;
  return options.hermitian || parts_of(options.scalar) == 1 ? Form::self_adjoint : Form::symmetric;
}

template <class F>
class TreeFactors final : public Factors {
 public:
  TreeFactors(Context& context, std::shared_ptr<const DeviceTree> tree, Form form, int parts)
      : tree_(std::move(tree)), map_(tree_->map), negative_(context, map_.panel_count) {
    const Index entries = tree_->host->entries, upper = form == Form::general ? (entries + 31) / 32 * 32 : 0;
    entries_ = Buffer<F>(context, parts * (upper + entries));
    pivots_ = Buffer<double>(context, parts * std::ssize(tree_->host->panel_of));
    data_ = {form, parts, entries_.data(), upper, pivots_.data(), negative_.data()};
  }

  TreeProgress factor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options) {
    const Buffer<unsigned> counters(space.context, sizeof(TreeProgress) / 4 + 2 * Index{map_.tiles} * data_.arrays());
    auto* progress = reinterpret_cast<TreeProgress*>(counters.data());
    GUSSET_CUDA(cudaMemsetAsync(progress, 0xff, counters.bytes(), space.stream()));
    GUSSET_CUDA(cudaMemsetAsync(negative_.data(), 0, negative_.bytes(), space.stream()));
    GUSSET_CUDA(cudaMemsetAsync(entries_.data(), 0, entries_.bytes(), space.stream()));
    GUSSET_CUDA(expand_tree(matrix, expansion_for(options), map_, data_, progress, space.stream()));
    GUSSET_CUDA(factor_tree(map_, data_, progress, space.context.card().multiprocessors, space.stream()));
    return space.context.download(progress, 1)[0];
  }

  Index bytes() const override { return entries_.bytes(); }
  double roughness() const override { return sizeof(F) == 4 ? 4 : 1; }

  void solve(Engine& engine, Block X, bool transposed) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    space.vectors.reserve(space.context, 2 * X.rows * X.cols + 4);
    const auto substitute = [&](MatrixView<F> Y) {
      GUSSET_CUDA(solve_tree(map_, data_, transposed, Y, Y.data + Y.rows * Y.cols, space.stream()));
    };
    space.solve_on_copy<F>(X, transposed ? map_.equation : map_.row_equation,
                           transposed ? map_.row_equation : map_.equation, substitute, data_.parts);
  }

  Determinant determinant(Engine& engine) const override {
    const auto pivots = workspace_of(engine.vectors()).context.download(pivots_.data(), pivots_.size());
    Determinant result;
    for (std::size_t at = 0; at < pivots.size(); at += data_.parts)
      result.multiply({pivots[at], data_.parts == 2 ? pivots[at + 1] : 0});
    if (tree_->row_order && tree_->row_order->is_odd() != tree_->host->order.is_odd()) result.phase *= -1;
    return result;
  }

 private:
  std::shared_ptr<const DeviceTree> tree_;
  TreeMap map_;
  Buffer<std::uint64_t> negative_;
  Buffer<F> entries_;
  Buffer<double> pivots_;
  TreeData<F> data_;
};

/// The order of a factorization's tickets.
///
/// A block that waits for a tile keeps its place on the card, and a diagonal tile has many more updates than most of
/// the tiles that wait for it. So all but a panel's latest updates are subtracted by early tasks, some levels before
/// its own. Those have nothing to wait for, and fill the time between a level's diagonal blocks and the rows below
/// them.
struct Tickets {
  explicit Tickets(const FrontTree& tree) : early_updates(tree.panels.size(), 0) {
    constexpr int lead = 10, fewest_early = 12;
    const int levels = int(tree.level_starts.size()) - 1;
    const auto panels_at = [&](int level) {
      const auto start = [&](int of) { return tree.schedule.begin() + tree.level_starts[std::min(of, levels)]; };
      return std::span(start(level), start(level + 1));
    };
    const auto tiles_of = [&](int at) {
      return unsigned(tree.panels[at].tile_of(tree.panels[at].height - 1) - tree.panels[at].first_tile + 1);
    };
    std::vector<char> finished(tree.panels.size(), 0);
    for (int level = 0; level < levels; ++level) {
      for (const int at : panels_at(level)) tasks.push_back({at, 0, 0});
      for (const int at : panels_at(level + lead)) {
        const auto updates = tree.updates_of(tree.panels[at]);
        const auto ready = std::partition_point(updates.begin(), updates.end(),
                                                [&](const Update& update) { return finished[update.source] != 0; });
        if (ready - updates.begin() < fewest_early) continue;
        early_updates[at] = int(ready - updates.begin());
        for (unsigned tile = 0; tile < tiles_of(at); ++tile) tasks.push_back({at, tile, 1});
      }
      for (const int at : panels_at(level)) {
        for (unsigned tile = 1; tile < tiles_of(at); ++tile) tasks.push_back({at, tile, 0});
        finished[at] = 1;
      }
    }
  }

  std::vector<TreeMap::Task> tasks;
  std::vector<int> early_updates;
};

}  // namespace

DeviceTree::DeviceTree(Context& context, const Symbolic& symbolic, int threads)
    : host(symbolic.tree), row_order(symbolic.row_order) {
  const Tickets tickets(*host);
  std::vector<char> small(host->panels.size(), 1);
  for (std::size_t at = 0; at < small.size(); ++at) {
    const Panel& panel = host->panels[at];
    if (panel.width > small_panel) small[at] = 0;
    if (small[at] == 0 && panel.parent >= 0) small[panel.parent] = 0;
  }
  std::vector<int> schedule = host->schedule;
  const auto large = std::stable_partition(schedule.begin(), schedule.end(), [&](int at) { return small[at] != 0; });

  const auto copy = [&](const auto& values) {
    const std::span view(values.data(), values.size());
    arrays.emplace_back(context, std::as_bytes(view), threads);
    return reinterpret_cast<const typename decltype(view)::value_type*>(arrays.back().data());
  };
  map = {.panel_count = int(schedule.size()),
         .small_count = int(large - schedule.begin()),
         .tiles = int(host->tiles),
         .task_count = int(tickets.tasks.size()),
         .panels = copy(host->panels),
         .updates = copy(host->updates),
         .rows = copy(host->rows),
         .panel_of = copy(host->panel_of),
         .equation = copy(host->order.equation),
         .place = copy(host->order.place),
         .early_updates = copy(tickets.early_updates),
         .tasks = copy(tickets.tasks),
         .schedule = copy(schedule)};
  map.row_equation = row_order ? copy(row_order->equation) : map.equation;
  map.row_place = row_order ? copy(row_order->place) : map.place;
}

Factored factor_tree(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options, int threads,
                     std::shared_ptr<const DeviceTree>& tree) {
  const Symbolic& symbolic = *options.symbolic;
  if (!tree || tree->host != symbolic.tree || tree->row_order != symbolic.row_order) {
    tree.reset();
    tree = std::make_shared<DeviceTree>(space.context, symbolic, threads);
  }
  return with_real_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<TreeFactors<F>>(space.context, tree, form_for(options), parts_of(options.scalar));
    const TreeProgress outcome = factors->factor(space, matrix, options);
    if (const int failed = int(outcome.tiles.failed_place); failed >= 0)
      return {nullptr, symbolic.tree->order.equation[failed]};
    return {factors, -1, outcome.definite != 0};
  });
}

}  // namespace gusset::detail::cuda
