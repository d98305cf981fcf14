// What the benchmark cases share: timing, checking an answer, and the rows of the result.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <gusset/report.hpp>

namespace bench {

using gusset::Index;

/// One comparison. The unit is milliseconds unless it says otherwise, and less is always better.
struct Row {
  std::string name;
  double gusset = 0;
  std::string peer_name = {};
  std::optional<double> peer = {};
  std::optional<double> floor = {};   ///< the least that the hardware allows for Gusset's method
  std::optional<double> target = {};  ///< for peer / gusset
  std::string note = {};
  std::string unit = "ms";
};

using Record = std::function<void(const Row&)>;

struct Case {
  std::string name;
  std::string description;
  bool needs_gpu;
  void (*run)(const Record&);
};

std::vector<Case> band_cases();
std::vector<Case> batch_cases();
std::vector<Case> cluster_cases();
std::vector<Case> cpu_sweep_cases();
std::vector<Case> full_cases();
std::vector<Case> mumps_cases();
std::vector<Case> ordering_cases();
std::vector<Case> pivoted_cases();
std::vector<Case> program_cases();
std::vector<Case> scaling_cases();
std::vector<Case> sparse_cases();
std::vector<Case> streamed_cases();
std::vector<Case> usage_cases();

inline double wall_ms(const std::function<void()>& timed) {
  const auto start = std::chrono::steady_clock::now();
  timed();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The median wall-clock time of `timed`, in milliseconds: five runs after a warm-up, or three if it is slow.
/// `prepare` runs before each, untimed.
inline double median_ms(
    const std::function<void()>& timed, const std::function<void()>& prepare = [] {}) {
  const auto once = [&] {
    prepare();
    return wall_ms(timed);
  };
  std::vector<double> times(once() > 1500 ? 3 : 5);
  std::ranges::generate(times, once);
  return median(times);
}

/// The same for long lists of cases: the median of as many runs as fit in half a second, from one to nine. A first run
/// of over a second is not repeated, as a warm-up would hardly change it.
inline double brief_ms(
    const std::function<void()>& timed, const std::function<void()>& prepare = [] {}) {
  const auto once = [&] {
    prepare();
    return wall_ms(timed);
  };
  const double first = once();
  if (first > 1000) return first;
  std::vector<double> times(std::min(int(500 / first), 9) | 1);
  std::ranges::generate(times, once);
  return median(times);
}

/// Pauses until idle OpenMP and BLAS threads have stopped spinning, so that they do not slow the next timing.
void let_threads_rest();

gusset::Settings settings_for(const std::string& backend, gusset::Precision precision = gusset::Precision::automatic);

/// Fixed pseudo-random numbers in [-1, 1).
std::vector<double> random_vector(Index n, unsigned seed);

/// The path that a solve took, and where its time went.
std::string describe(const gusset::Report& report);

/// Throws unless an answer's backward error, computed here, is at most `allowance` times Gusset's own bound.
/// Peers do not refine, so they get a larger allowance.
void require_accuracy(const std::string& who, double backward_error, Index n, double allowance);
constexpr double own_allowance = 2;  // the matrices here are judged unscaled
constexpr double peer_allowance = 100;

/// Flops a millisecond, measured once by a large dgemm.
double cpu_flop_rate();

}  // namespace bench
