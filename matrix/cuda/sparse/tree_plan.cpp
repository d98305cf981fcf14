#include "matrix/cuda/sparse/tree_plan.hpp"

#include "matrix/base/tasks.hpp"

namespace gusset::detail::cuda {
namespace {

using Run = TreePlan::Run;

/// Entries keep their place modulo this wherever they go, and so their alignment.
constexpr Index alignment = 32;

Index aligned_up(Index count) { return (count + alignment - 1) / alignment * alignment; }
Index end_of(const Panel& panel) { return panel.row_start(panel.height); }
Index narrowest_slot(const FrontTree& tree) { return (tree.tallest + 1) * tile_size; }

/// Cuts panels [first, end) into runs that fit in `capacity`, of which the first is the short one.
std::vector<Run> cut_into_runs(const FrontTree& tree, int first, int end, Index capacity) {
  std::vector<Run> runs;
  for (int from = end; end > first; end = from) {
    const Index stop = end_of(tree.panels[end - 1]);
    while (from > first && stop - tree.panels[from - 1].entries / alignment * alignment <= capacity) --from;
    const Index start = tree.panels[from].entries;
    runs.push_back({from, end, {start, start % alignment, stop - start}});
  }
  std::ranges::reverse(runs);
  return runs;
}

Panel moved(Panel panel, const TreePlan::Copy& copy) {
  panel.entries += copy.on_card - copy.on_host;
  return panel;
}

Panel with_updates(Panel panel, Index first, Index end) {
  panel.updates += first;
  panel.update_count = int(end - first);
  return panel;
}

/// For each panel, which of the runs has it.
template <class Runs>
std::vector<int> run_of_panels(const Runs& runs) {
  std::vector<int> found;
  for (int at = 0; at < std::ssize(runs); ++at) found.resize(runs[at].end, at);
  return found;
}

/// Each panel's updates, sorted by key(target, source) and otherwise in the order of the schedule.
template <class Key>
std::vector<Update> sorted_updates(const FrontTree& tree, int threads, const Key& key) {
  std::vector<Update> updates(tree.updates.data(), tree.updates.data() + tree.updates.size());
  parallel_for(threads, std::ssize(tree.panels), 256, [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at)
      std::ranges::stable_sort(std::span(updates).subspan(tree.panels[at].updates, tree.panels[at].update_count), {},
                               [&](const Update& update) { return key(int(at), update.source); });
  });
  return updates;
}

class FactorPlanner {
 public:
  FactorPlanner(const FrontTree& tree, TreePlan& plan, int threads)
      : tree_(tree),
        plan_(plan),
        window_of_(run_of_panels(plan.windows)),
        older_(tree.panels.size(), 0),
        finished_(tree.panels.size(), 0) {
    plan.early_updates.assign(tree.panels.size(), 0);
    if (!plan.streams()) return;
    plan.factor_updates = sorted_updates(tree, threads, [&](int target, int source) {
      const int age = window_of_[target] - window_of_[source];
      return age > 1 ? source : INT_MAX - age;
    });
    for (int at = 0; at < std::ssize(older_); ++at)
      older_[at] = updates_before(at, plan.windows[std::max(window_of_[at] - 1, 0)].first);
  }

  void run(const std::optional<TreeRoom>& room) {
    std::vector<Levels> levels(plan_.windows.size());
    for (int level = 0; level + 1 < std::ssize(tree_.level_starts); ++level)
      for (int at = tree_.level_starts[level]; at < tree_.level_starts[level + 1]; ++at)
        levels[window_of_[tree_.schedule[at]]].add(tree_.schedule[at], level);
    for (std::size_t at = 0; at < levels.size(); ++at) {
      TreePlan::Window& window = plan_.windows[at];
      window.tasks = appended(plan_.tasks, [&] { order_tasks(levels[at]); });
      if (!plan_.streams()) return;
      window.changes = appended(plan_.changes, [&] {
        for (int own = window.first; own < window.end; ++own)
          change(window, own, older_[own], tree_.panels[own].update_count, plan_.early_updates[own]);
      });
      plan_loads(window, *room);
    }
  }

 private:
  /// A window's part of the schedule.
  struct Levels {
    void add(int panel, int level) {
      if (panels.empty()) lowest = level;
      starts.resize(level - lowest + 1, int(panels.size()));
      panels.push_back(panel);
    }
    std::span<const int> operator[](int level) const {
      const auto start = [&](int of) { return of < std::ssize(starts) ? panels.begin() + starts[of] : panels.end(); };
      return {start(level), start(level + 1)};
    }

    int lowest = 0;
    std::vector<int> panels;
    std::vector<int> starts;
  };

  template <class List, class Append>
  static TreePlan::Range appended(const List& list, const Append& append) {
    const Index first = std::ssize(list);
    append();
    return {first, std::ssize(list) - first};
  }

  std::span<const Update> updates_of(int at) const {
    const Update* const all = plan_.streams() ? plan_.factor_updates.data() : tree_.updates.data();
    return {all + tree_.panels[at].updates, std::size_t(tree_.panels[at].update_count)};
  }

  /// How many of a panel's updates come from before `source`, which is not beyond the start of the previous window.
  int updates_before(int at, int source) const {
    const auto updates = updates_of(at);
    return int(std::ranges::partition_point(updates, [&](const Update& one) { return one.source < source; }) -
               updates.begin());
  }

  void add_tasks(int at, unsigned first_tile, bool early) {
    const Panel& panel = tree_.panels[at];
    for (unsigned tile = first_tile; int(tile) <= panel.tile_of(panel.height - 1) - panel.first_tile; ++tile)
      plan_.tasks.push_back({at, tile, unsigned{early}});
  }

  void change(const Run& window, int at, int first_update, int end_update, int early_updates) {
    plan_.changes.push_back(
        {with_updates(moved(tree_.panels[at], window.entries), first_update, end_update), at, early_updates});
  }

  /// A block that waits for a tile keeps its place on the card, and a diagonal tile has many more updates than most of
  /// the tiles that wait for it. So all but a panel's latest updates are subtracted by early tasks, some levels before
  /// its own. Those have nothing to wait for, and fill the time between a level's diagonal blocks and the rows below
  /// them.
  void order_tasks(const Levels& levels) {
    constexpr int lead = 10, fewest_early = 12;
    for (int level = 0; level < std::ssize(levels.starts); ++level) {
      for (const int at : levels[level]) plan_.tasks.push_back({at, 0, 0});
      for (const int at : levels[level + lead]) {
        const auto updates = updates_of(at).subspan(older_[at]);
        const auto ready = std::partition_point(updates.begin(), updates.end(),
                                                [&](const Update& update) { return finished_[update.source] != 0; });
        if (ready - updates.begin() < fewest_early) continue;
        plan_.early_updates[at] = int(ready - updates.begin());
        add_tasks(at, 0, true);
      }
      for (const int at : levels[level]) {
        add_tasks(at, 1, false);
        finished_[at] = 1;
      }
    }
  }

  /// A source is needed from its first row within the window down, and that is contiguous. A load is all early tasks.
  void plan_loads(TreePlan::Window& window, const TreeRoom& room) {
    std::vector<int> targets, first_row(window.first, INT_MAX);
    for (int at = window.first; at < window.end; ++at) {
      if (older_[at] > 0) targets.push_back(at);
      for (const Update& update : updates_of(at).first(older_[at]))
        first_row[update.source] = std::min(first_row[update.source], update.row);
    }
    window.load_tasks = appended(plan_.tasks, [&] {
      for (const int at : targets) add_tasks(at, 0, true);
    });
    const auto next_source = [&](int from) {
      while (from < window.first && first_row[from] == INT_MAX) ++from;
      return from;
    };
    for (int source = next_source(0); source < window.first;) {
      TreePlan::Load& load = window.loads.emplace_back();
      load.slot = loads_++ % 2;
      load.changes = appended(plan_.changes, [&] {
        const int first = source;
        while (source < window.first && add_rows(load, room, source, first_row[source]))
          source = next_source(source + 1);
        const int end = std::min(source, plan_.windows[window_of_[window.first] - 1].first);
        for (const int at : targets) {
          const int before = updates_before(at, first), through = updates_before(at, end);
          change(window, at, before, through, through - before);
        }
      });
    }
  }

  /// False if the slot is full. A short gap costs less than another transfer.
  bool add_rows(TreePlan::Load& load, const TreeRoom& room, int source, int row) {
    constexpr Index shortest_gap = 8192;
    const Panel& panel = tree_.panels[source];
    const Index from = panel.row_start(row), slot_start = 2 * room.window + load.slot * room.slot;
    const TreePlan::Copy last = load.copies.empty() ? TreePlan::Copy{0, slot_start, 0} : load.copies.back();
    const bool joins = !load.copies.empty() && from - (last.on_host + last.count) < shortest_gap;
    TreePlan::Copy copy =
        joins ? last : TreePlan::Copy{from, aligned_up(last.on_card + last.count) + from % alignment, 0};
    copy.count = end_of(panel) - copy.on_host;
    if (copy.on_card + copy.count > slot_start + room.slot) return false;
    (joins ? load.copies.back() : load.copies.emplace_back()) = copy;
    plan_.changes.push_back({moved(panel, copy), source, 0});
    return true;
  }

  const FrontTree& tree_;
  TreePlan& plan_;
  std::vector<int> window_of_;
  std::vector<int> older_;  ///< by panel: how many of its updates come in loads
  std::vector<char> finished_;
  int loads_ = 0;
};

void plan_solves(const FrontTree& tree, TreePlan& plan, int threads) {
  const std::vector<int> page_of = run_of_panels(plan.pages);
  std::vector<char> small(tree.panels.size(), 1);
  for (std::size_t at = 0; at < small.size(); ++at) {
    const Panel& panel = tree.panels[at];
    if (panel.width > small_panel) small[at] = 0;
    if (small[at] == 0 && panel.parent >= 0) small[panel.parent] = 0;
    plan.pages[page_of[at]].small_count += small[at];
  }
  std::vector<std::array<int, 2>> next;
  for (const TreePlan::Page& page : plan.pages) next.push_back({page.first + page.small_count, page.first});
  plan.schedule.resize(tree.schedule.size());
  for (const int at : tree.schedule) plan.schedule[next[page_of[at]][small[at] != 0 ? 1 : 0]++] = at;
  if (!plan.streams()) return;

  plan.solve_updates = sorted_updates(tree, threads, [&](int /*target*/, int source) { return page_of[source]; });
  std::vector<std::vector<Panel>> later(plan.pages.size());
  for (int at = 0; at < std::ssize(tree.panels); ++at) {
    const Panel& panel = tree.panels[at];
    const auto page_at = [&](int update) {
      return update < panel.update_count ? page_of[plan.solve_updates[panel.updates + update].source] : page_of[at];
    };
    int first = 0;
    for (int end = 0; page_at(first) != page_of[at]; first = end) {
      while (page_at(end) == page_at(first)) ++end;
      later[page_at(first)].push_back(with_updates(panel, first, end));
    }
    plan.solve_panels.push_back(with_updates(moved(panel, plan.pages[page_of[at]].entries), first, panel.update_count));
  }
  for (std::size_t at = 0; at < later.size(); ++at) {
    plan.pages[at].later = {std::ssize(plan.later), std::ssize(later[at])};
    plan.later.insert(plan.later.end(), later[at].begin(), later[at].end());
  }
}

}  // namespace

TreeRoom::TreeRoom(const FrontTree& tree, Index entries)
    : window(0), slot(std::max(narrowest_slot(tree), entries / 16 / alignment * alignment)) {
  window = std::max(slot, (entries / 2 - slot) / alignment * alignment);
}

Index TreeRoom::least(const FrontTree& tree) { return std::max(4 * narrowest_slot(tree), tree.entries / 64); }

TreePlan::TreePlan(const FrontTree& tree, std::optional<TreeRoom> room, int threads)
    : on_card(aligned_up(tree.entries)) {
  for (const Run& run : cut_into_runs(tree, 0, int(tree.panels.size()), room ? room->window : on_card)) {
    windows.push_back({run});
    if (windows.size() % 2 == 0) windows.back().entries.on_card += room->window;
  }
  if (streams()) on_card = room->size();
  const auto staying = windows.end() - std::min<Index>(2, std::ssize(windows));
  on_host = staying->entries.on_host;
  for (Run run : cut_into_runs(tree, 0, staying->first, room ? room->slot : 0)) {
    const int slot = int(pages.size() % 2);
    run.entries.on_card += 2 * room->window + slot * room->slot;
    pages.push_back({run, slot});
  }
  for (const Window& window : std::span(staying, windows.end())) pages.push_back({window, -1});
  FactorPlanner(tree, *this, threads).run(room);
  plan_solves(tree, *this, threads);
}

}  // namespace gusset::detail::cuda
