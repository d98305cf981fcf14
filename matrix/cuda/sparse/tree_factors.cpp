// Owns the memory of a tree's factors, and carries out a TreePlan. The arithmetic is in tree_factor.cu and
// tree_solve.cu.
#include <mutex>

#include "matrix/base/tasks.hpp"
#include "matrix/cuda/factors.hpp"
#include "matrix/cuda/sparse/tree_plan.hpp"

namespace gusset::detail::cuda {

/// A FrontTree's arrays on the device, with the order of the rows if they have their own.
struct DeviceTree {
  DeviceTree(Context& context, const Symbolic& symbolic, std::optional<TreeRoom> room, int threads);

  std::shared_ptr<const FrontTree> host;
  std::shared_ptr<const Permutation> row_order;
  Index room_size;
  TreePlan plan;
  std::vector<Buffer<std::byte>> arrays;
  std::vector<PinnedArray> pinned;  ///< lists whose length the estimate cannot know, and which a kernel reads once

  TreeMap factor_map;  ///< if the plan streams, only the matrix that made this may use it, since that changes it
  Panel* panels;
  int* early_updates;
  const PanelChange* changes = nullptr;

  TreeMap solve_map;
  const int* schedule;
  const Panel* later = nullptr;
};

namespace {

Form form_for(const FactorOptions& options) {
  if (options.method == Factorization::cholesky) return Form::definite;
  if (options.method == Factorization::lu) return Form::general;
  return options.hermitian || parts_of(options.scalar) == 1 ? Form::self_adjoint : Form::symmetric;
}

/// Of one entry of each array.
Index bytes_of_entry(const FactorOptions& options) {
  return Index{bytes_of(options.scalar)} * (options.method == Factorization::lu ? 2 : 1);
}

Bytes bytes_beside_entries(const Card& card, const FactorOptions& options, bool streams) {
  const FrontTree& tree = *options.symbolic->tree;
  const Index whole =
      tree.index_bytes() + 8 * options.symbolic->n * parts_of(options.scalar) + spill_bytes(card, options);
  return Bytes(whole + (streams ? tree.updates.bytes() + 64 * std::ssize(tree.panels) + 32 * tree.tiles : 0));
}

std::optional<TreeRoom> room_of(const Card& card, const FactorOptions& options) {
  if (options.room == 0) return std::nullopt;
  return TreeRoom(*options.symbolic->tree,
                  Index(options.room - bytes_beside_entries(card, options, true)) / bytes_of_entry(options));
}

template <class F>
class TreeFactors final : public Factors {
 public:
  TreeFactors(DeviceWorkspace& space, std::shared_ptr<const DeviceTree> tree, const FactorOptions& options)
      : tree_(std::move(tree)),
        plan_(tree_->plan),
        bytes_(tree_->host->entries * bytes_of_entry(options)),
        negative_(space.context, std::ssize(tree_->host->panels)),
        entries_(space.context, plan_.on_card * bytes_of_entry(options) / Index{sizeof(F)}),
        pivots_(space.context, parts_of(options.scalar) * options.symbolic->n),
        data_{form_for(options), parts_of(options.scalar),
              entries_.data(),   options.method == Factorization::lu ? plan_.on_card : 0,
              pivots_.data(),    negative_.data()} {
    if (plan_.on_host > 0) host_ = space.host_factors.take(plan_.on_host * bytes_of_entry(options), space.threads);
  }

  TreeProgress factor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options) {
    const Index flags = Index{tree_->factor_map.tiles} * data_.arrays();
    const Buffer<unsigned> counters(space.context, Index{sizeof(TreeProgress)} / 4 + 2 * flags);
    const SpillMemory spill(space.context, options);
    Launcher launcher{space, *tree_, tree_->factor_map, data_, reinterpret_cast<TreeProgress*>(counters.data())};
    launcher.data.spill = spill.shares;
    GUSSET_CUDA(cudaMemsetAsync(counters.data(), 0xff, counters.bytes(), space.stream()));
    GUSSET_CUDA(cudaMemsetAsync(negative_.data(), 0, negative_.bytes(), space.stream()));
    if (plan_.streams()) {
      factor_windows(launcher, matrix, options);
    } else {
      launcher.expand(plan_.windows[0], matrix, options);
      launcher.run(plan_.windows[0].tasks);
    }
    return space.context.download(launcher.progress, 1)[0];
  }

  Index bytes() const override { return bytes_; }
  double roughness() const override { return sizeof(F) == 4 ? 4 : 1; }

  void solve(Engine& engine, Block X, bool transposed) const override {
    DeviceWorkspace& space = workspace_of(engine.vectors());
    const TreeMap& map = tree_->solve_map;
    space.vectors.reserve(space.context, 2 * (X.rows * X.cols + std::ssize(plan_.pages)));
    const auto substitute = [&](MatrixView<F> Y) {
      if (!host_)
        return substitute_both_ways(space, Y, transposed, [](const TreePlan::Page& /*page*/, int /*array*/) {});
      const std::lock_guard lock(slots_mutex_);
      const std::unique_ptr<Context, void (*)(Context*)> done(&space.context, [](Context* own) { own->drain(); });
      Conveyor conveyor(space.context);
      substitute_both_ways(space, Y, transposed,
                           [&](const TreePlan::Page& page, int array) { fetch(conveyor, page, array); });
    };
    space.solve_on_copy<F>(X, transposed ? map.equation : map.row_equation,
                           transposed ? map.row_equation : map.equation, substitute, data_.parts);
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
  /// The kernels of one factorization.
  struct Launcher {
    void expand(const TreePlan::Window& window, const DeviceMatrix& matrix, const FactorOptions& options) {
      const Panel& last = tree.host->panels[window.end - 1];
      map.first_place = tree.host->panels[window.first].first;
      map.end_place = last.first + last.width;
      for (int array = 0; array < data.arrays(); ++array)
        GUSSET_CUDA(cudaMemsetAsync(data.entries + data.parts * (array * data.upper + window.entries.on_card), 0,
                                    window.entries.count * data.parts * sizeof(F), space.stream()));
      GUSSET_CUDA(expand_tree(matrix, expansion_for(options), map, data, progress, space.stream()));
    }

    void change(TreePlan::Range changes) const {
      GUSSET_CUDA(change_panels(tree.panels, tree.early_updates, tree.changes + changes.first, int(changes.count),
                                space.stream()));
    }

    void run(TreePlan::Range tasks) {
      map.tasks = tree.factor_map.tasks + tasks.first;
      map.task_count = int(tasks.count);
      GUSSET_CUDA(factor_tree(map, data, progress, space.context.card().multiprocessors, space.stream()));
    }

    /// For the next launch. The tiles' own flags stay up.
    void reset_tickets_and_early_flags() const {
      const Index flags = Index{map.tiles} * data.arrays();
      GUSSET_CUDA(cudaMemsetAsync(&progress->tiles.ticket, 0xff, sizeof(unsigned), space.stream()));
      GUSSET_CUDA(cudaMemsetAsync(reinterpret_cast<unsigned*>(progress + 1) + flags, 0xff, flags * sizeof(unsigned),
                                  space.stream()));
    }

    DeviceWorkspace& space;
    const DeviceTree& tree;
    TreeMap map;
    TreeData<F> data;
    TreeProgress* progress;
  };

  void transfer(const TreePlan::Copy& copy, int array, cudaMemcpyKind kind, cudaStream_t stream) const {
    F* const on_card = data_.entries + data_.parts * (array * data_.upper + copy.on_card);
    F* const on_host = reinterpret_cast<F*>(host_->data()) + data_.parts * (array * plan_.on_host + copy.on_host);
    const bool up = kind == cudaMemcpyHostToDevice;
    GUSSET_CUDA(cudaMemcpyAsync(up ? on_card : on_host, up ? on_host : on_card, copy.count * data_.parts * sizeof(F),
                                kind, stream));
  }

  void factor_windows(Launcher& launcher, const DeviceMatrix& matrix, const FactorOptions& options) {
    Context& context = launcher.space.context;
    Conveyor conveyor(context);
    const HelperScope downloader(context, Helper::download);
    std::array<Event, 2> sent;
    for (int turn = 0; const TreePlan::Window& window : plan_.windows) {
      Event& vacated = sent[turn++ % 2];
      vacated.wait();  // then the host has all that the loads will ask for, too
      checkpoint(double(window.entries.on_host) / double(tree_->host->entries));
      launcher.change(window.changes);
      launcher.expand(window, matrix, options);
      for (const TreePlan::Load& load : window.loads) {
        conveyor.bring(load.slot, [&](cudaStream_t stream) {
          for (int array = 0; array < data_.arrays(); ++array)
            for (const TreePlan::Copy& copy : load.copies) transfer(copy, array, cudaMemcpyHostToDevice, stream);
        });
        launcher.change(load.changes);
        launcher.run(window.load_tasks);
        launcher.reset_tickets_and_early_flags();
      }
      if (!window.loads.empty()) launcher.change(window.changes);
      launcher.run(window.tasks);
      launcher.reset_tickets_and_early_flags();
      if (window.entries.on_host >= plan_.on_host) continue;
      downloader->follow(context);
      for (int array = 0; array < data_.arrays(); ++array)
        transfer(window.entries, array, cudaMemcpyDeviceToHost, downloader->stream());
      vacated.record(downloader->stream());
    }
    for (const Event& event : sent) event.wait();
  }

  /// Behind Y there is room for as much again, and for four tickets a page.
  template <class Bring>
  void substitute_both_ways(DeviceWorkspace& space, MatrixView<F> Y, bool transposed, const Bring& bring) const {
    const Index size = Y.rows * Y.cols, pages = std::ssize(plan_.pages);
    const MatrixView<F> halfway{Y.data + size, Y.rows, Y.cols};
    auto* tickets = reinterpret_cast<unsigned*>(halfway.data + size);
    for (const bool back : {false, true}) {
      const MatrixView<F> given = back ? halfway : Y, results = back ? Y : halfway;
      GUSSET_CUDA(cudaMemsetAsync(results.data, 0xff, size * sizeof(F) + (back ? 0 : 4 * pages * sizeof(unsigned)),
                                  space.stream()));
      for (Index turn = 0; turn < pages; ++turn, tickets += 2) {
        const TreePlan::Page& page = plan_.pages[back ? pages - 1 - turn : turn];
        if (page.slot >= 0) bring(page, back != transposed ? data_.arrays() - 1 : 0);
        const SolveStep step{tree_->schedule + page.first, page.small_count, page.end - page.first,
                             tree_->later + page.later.first, int(page.later.count)};
        GUSSET_CUDA(
            substitute_tree(tree_->solve_map, step, data_, back, transposed, given, results, tickets, space.stream()));
      }
    }
  }

  /// Each way starts with the pages that the other ended with.
  void fetch(Conveyor& conveyor, const TreePlan::Page& page, int array) const {
    conveyor.bring(page.slot, [&](cudaStream_t stream) {
      const TreePlan::Page*& held = in_slots_[array][page.slot];
      if (std::exchange(held, nullptr) != &page) transfer(page.entries, array, cudaMemcpyHostToDevice, stream);
      held = &page;
    });
  }

  std::shared_ptr<const DeviceTree> tree_;
  const TreePlan& plan_;
  Index bytes_;
  Buffer<std::uint64_t> negative_;
  Buffer<F> entries_;
  Buffer<double> pivots_;
  TreeData<F> data_;
  std::shared_ptr<PinnedArray> host_;

  mutable std::mutex slots_mutex_;  ///< clones take turns, as they would on the bus
  mutable std::array<std::array<const TreePlan::Page*, 2>, 2> in_slots_{};
};

}  // namespace

DeviceTree::DeviceTree(Context& context, const Symbolic& symbolic, std::optional<TreeRoom> room, int threads)
    : host(symbolic.tree),
      row_order(symbolic.row_order),
      room_size(room ? room->size() : 0),
      plan(*host, room, threads) {
  const auto copy = [&](const auto& values) {
    const std::span view(values.data(), values.size());
    arrays.emplace_back(context, std::as_bytes(view), threads);
    return reinterpret_cast<typename decltype(view)::value_type*>(arrays.back().data());
  };
  const auto pin = [&]<class T>(const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    std::ranges::copy(bytes, pinned.emplace_back(std::ssize(bytes), threads).data());
    return reinterpret_cast<const T*>(pinned.back().for_kernels());
  };
  panels = copy(host->panels);
  early_updates = copy(plan.early_updates);
  schedule = copy(plan.schedule);
  TreeMap& map = factor_map = {.tiles = int(host->tiles),
                               .panels = panels,
                               .updates = plan.streams() ? copy(plan.factor_updates) : copy(host->updates),
                               .rows = copy(host->rows),
                               .panel_of = copy(host->panel_of),
                               .equation = copy(host->order.equation),
                               .place = copy(host->order.place),
                               .early_updates = early_updates,
                               .tasks = copy(plan.tasks)};
  map.row_equation = row_order ? copy(row_order->equation) : map.equation;
  map.row_place = row_order ? copy(row_order->place) : map.place;
  solve_map = map;
  if (!plan.streams()) return;
  solve_map.panels = copy(plan.solve_panels);
  solve_map.updates = copy(plan.solve_updates);
  changes = pin(plan.changes);
  later = pin(plan.later);
}

// Measured on meshes: each halving of the room has the loads read about half of the factors once more.
Footprint tree_footprint(const Card& card, const FactorOptions& options) {
  const FrontTree& tree = *options.symbolic->tree;
  const auto each = Bytes(bytes_of_entry(options)), whole = each * Bytes(tree.entries);
  const Bytes least = each * Bytes(TreeRoom::least(tree)) + bytes_beside_entries(card, options, true);
  const auto room = room_of(card, options);
  if (!room) return {whole + bytes_beside_entries(card, options, false), least};
  const Bytes on_host = std::max(0.0, whole - 2 * each * Bytes(room->window));
  const Bytes loads = on_host / 2 * std::log2(std::max(1.0, whole / (each * Bytes(room->window))));
  return {options.room, least, on_host, loads, on_host * (options.method == Factorization::lu ? 1 : 2)};
}

Factored factor_tree(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                     std::shared_ptr<const DeviceTree>& tree) {
  const Symbolic& symbolic = *options.symbolic;
  const auto room = room_of(space.context.card(), options);
  if (!tree || tree->host != symbolic.tree || tree->row_order != symbolic.row_order ||
      tree->room_size != (room ? room->size() : 0)) {
    tree.reset();
    tree = std::make_shared<DeviceTree>(space.context, symbolic, room, space.threads);
  }
  return with_real_type(options.scalar, [&]<class F>(F) -> Factored {
    auto factors = std::make_shared<TreeFactors<F>>(space, tree, options);
    const TreeProgress outcome = factors->factor(space, matrix, options);
    if (const int failed = int(outcome.tiles.failed_place); failed >= 0)
      return {nullptr, symbolic.tree->order.equation[failed]};
    return {factors, -1, outcome.definite != 0};
  });
}

}  // namespace gusset::detail::cuda
