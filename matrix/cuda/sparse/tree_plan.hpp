// The launches that factor a tree and solve with it, and the transfers between them.
//
// Factors that fit on the card are one window and one page. Larger ones are cut into windows, runs of panels in
// postorder, of which the card holds two. A window loses the updates of the one before it where that lies. The rows
// that it needs of older ones come back from the host, a load at a time, through two smaller slots. Then it is
// factored, and sent to the host beside the next one's arithmetic. The last two windows stay. For a solve the others
// pass through the slots as pages, once up the tree and once down.
//
// Sizes and places count entries of one array. On the card that is two windows and then two slots.
#pragma once

#include "matrix/cuda/sparse/tree_kernels.hpp"
#include "matrix/symbolic/front_tree.hpp"

namespace gusset::detail::cuda {

/// How a room is divided.
struct TreeRoom {
  TreeRoom(const FrontTree& tree, Index entries);

  /// Below it a panel would not fit in a slot, or the loads would be too many to list.
  static Index least(const FrontTree& tree);

  Index size() const { return 2 * (window + slot); }

  Index window;
  Index slot;
};

struct TreePlan {
  /// With no room, for factors that fit.
  TreePlan(const FrontTree& tree, std::optional<TreeRoom> room, int threads);

  struct Range {
    Index first = 0;
    Index count = 0;
  };

  struct Copy {
    Index on_host;
    Index on_card;
    Index count;
  };

  /// The panels [first, end).
  struct Run {
    int first;
    int end;
    Copy entries;
  };

  /// Rows of older windows, and the changes that make the kernel subtract their updates.
  struct Load {
    int slot;
    std::vector<Copy> copies;
    Range changes;
  };

  struct Window : Run {
    Range changes = {};  ///< empty if it is the only one
    Range tasks = {};
    std::vector<Load> loads = {};
    Range load_tasks = {};
  };

  struct Page : Run {
    int slot;  ///< -1 if it stays on the card
    int small_count = 0;
    Range later = {};
  };

  bool streams() const { return windows.size() > 1; }

  Index on_card = 0;
  Index on_host = 0;
  std::vector<Window> windows;
  std::vector<Page> pages;

  std::vector<TreeMap::Task> tasks;
  std::vector<int> early_updates;
  std::vector<int> schedule;  ///< for solves; a page has [first, end) of it

  // These are empty unless it streams. The tree's own records then do not serve.
  std::vector<Update> factor_updates;
  std::vector<PanelChange> changes;
  std::vector<Update> solve_updates;
  std::vector<Panel> solve_panels;
  std::vector<Panel> later;
};

}  // namespace gusset::detail::cuda
