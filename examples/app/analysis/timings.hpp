#pragma once

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>
#include <vector>

#include <gusset/report.hpp>

namespace app {

/// Wall-clock seconds by phase, in the order in which the phases first ran. Names must be literals.
class Timings {
 public:
  using Phase = std::pair<std::string_view, double>;

  /// Charges the time since the latest lap to a phase.
  void lap(std::string_view phase) { add(phase, restart()); }

  /// Ends a lap that was spent in the solver, which knows its own phases.
  /// If `rest` is given, that phase takes the remainder.
  void lap(const gusset::Report::Seconds& solver, bool factored, std::string_view rest = {}) {
    const double seconds = restart();
    add("order", factored ? solver.order : 0);
    add("prepare", factored ? solver.prepare : 0);
    add("factor", factored ? solver.factor : 0);
    add("solve", solver.solve);
    if (!rest.empty()) add(rest, std::max(0.0, seconds - solver.order - solver.prepare - solver.factor - solver.solve));
  }

  /// With "total" last, which runs to the latest lap.
  std::vector<Phase> phases() const {
    std::vector<Phase> all = phases_;
    all.emplace_back("total", Seconds(latest_ - start_).count());
    return all;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  double restart() {
    const Clock::time_point before = std::exchange(latest_, Clock::now());
    return Seconds(latest_ - before).count();
  }

  void add(std::string_view phase, double seconds) {
    const auto found = std::ranges::find(phases_, phase, &Phase::first);
    (found == phases_.end() ? phases_.emplace_back(phase, 0) : *found).second += seconds;
  }

  Clock::time_point start_ = Clock::now();
  Clock::time_point latest_ = start_;
  std::vector<Phase> phases_;
};

}  // namespace app
