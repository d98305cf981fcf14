#pragma once

#include <algorithm>
#include <limits>

#include <gusset/batch.hpp>

namespace gusset::detail::batched {

/// A range of eigenvalues as LAPACK and cuSOLVER take it: numbers count from 1, and values are finite.
template <class R>
struct EigenBounds {
  explicit EigenBounds(const batch::Range& range) {
    if (const auto* indices = std::get_if<batch::IndexRange>(&range)) {
      by_index = true;
      first = int(indices->first + 1);
      last = int(indices->first + indices->count);
    } else if (const auto* values = std::get_if<batch::ValueRange>(&range)) {
      constexpr double most = std::numeric_limits<R>::max() / 4;
      lower = R(std::clamp(values->lower, -most, most));
      upper = R(std::clamp(values->upper, -most, most));
    }
  }

  /// Rounding to R may have closed the range.
  bool empty() const { return !by_index && !(lower < upper); }

  bool by_index = false;
  int first = 1;
  int last = 1;
  R lower = 0;
  R upper = 0;
};

}  // namespace gusset::detail::batched
