#pragma once

#include <algorithm>
#include <cmath>

#include <gusset/views.hpp>

namespace gusset::detail::cuda {

/// Tells early that rough float factors will be of no use, so that double ones need not wait for them. A steadily
/// falling spectrum, as of an integral equation of the first kind, shows in the largest pivots of the panels. A
/// few small pivots, or a drop to a lower level, do not count. A wrong guess costs only time.
class PivotTrend {
 public:
  /// How many of a panel's last pivots are looked at. Its first would show the trend almost a panel later.
  static Index watched(Index width) { return width / 4; }

  /// Takes each panel in turn. True if the pivots have already sunk three hundredfold, and at the slower of their last
  /// two rates will end below the tensor cores' rounding.
  bool is_hopeless(double largest_pivot, Index panels_to_come) {
    const double rate = last_ > 0 ? largest_pivot / last_ : 1, slower = std::max(rate, last_rate_);
    last_ = largest_pivot;
    last_rate_ = rate;
    highest_ = std::max(highest_, largest_pivot);
    const double share = largest_pivot / highest_;
    return share < 3e-3 && slower < 1 && share * std::pow(slower, double(panels_to_come)) < 1e-6;
  }

 private:
  double highest_ = 0;
  double last_ = 0;
  double last_rate_ = 1;
};

}  // namespace gusset::detail::cuda
