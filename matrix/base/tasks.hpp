// Host threads, the floating-point mode that they run in, and the progress of their work.
#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include <gusset/progress.hpp>

#include "matrix/base/memory.hpp"

namespace gusset::detail {

/// Rounds to nearest with no traps and no flushing while it lives, then gives the thread its own mode and flags back.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// Carries one call's progress to the host's callback, and its verdict to the call's threads.
class GUSSET_API Monitor {
 public:
  /// Makes a monitor, or none, this thread's current one while it lives.
  class GUSSET_API Scope {
   public:
    explicit Scope(Monitor* monitor);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Monitor* outer_;
  };

  explicit Monitor(const ProgressCallback& callback) : callback_(callback) {}
  static Monitor* current();

  /// Both throw, in every thread, once the host has stopped the call. Only the thread that made it tells the host.
  void begin(Phase phase, double share);
  void advance(std::optional<double> share);

 private:
  const ProgressCallback& callback_;
  std::thread::id owner_ = std::this_thread::get_id();
  Phase phase_ = Phase::order;
  double share_ = 0;
  std::chrono::steady_clock::time_point due_;
  std::exception_ptr reason_;
  std::atomic<bool> stopped_{false};
};

/// A point at which the current call may stop, and if it is known, the share of the phase that is done.
inline void checkpoint(std::optional<double> share = {}) {
  if (Monitor* const monitor = Monitor::current()) monitor->advance(share);
}

/// What the `threads` setting stands for.
inline int thread_count(int setting) { return setting > 0 ? setting : omp_get_max_threads(); }

/// Calls body(begin, end) on pieces of [0, count), each `grain` long but for the last. Pieces start in order and do
/// not depend on the thread count. None is left out, so one may wait for an earlier one. An exception is rethrown here;
/// of several, the earliest piece's.
template <class Body>
void pipelined_for(int threads, Index count, Index grain, const Body& body) {
  const Index pieces = (count + grain - 1) / grain;
  const int team = static_cast<int>(std::min<Index>(thread_count(threads), pieces));
  const auto run = [&](Index piece) { body(piece * grain, std::min(count, (piece + 1) * grain)); };
  if (team <= 1) {
    for (Index piece = 0; piece < pieces; ++piece) run(piece);
    return;
  }
  std::exception_ptr failure;
  Index failed_piece = pieces;
  Monitor* const monitor = Monitor::current();
  // Always the whole team: OpenMP ends and restarts threads whenever the team's size changes.
#pragma omp parallel num_threads(thread_count(threads))
  {
    const DefaultFloatingPoint mode;
    const Monitor::Scope scope(monitor);
#pragma omp for schedule(monotonic : dynamic) nowait
    for (Index piece = 0; piece < pieces; ++piece) {
      try {
        run(piece);
      } catch (...) {
#pragma omp critical(gusset_failure)
        if (piece < failed_piece) {
          failed_piece = piece;
          failure = std::current_exception();
        }
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// The same for independent pieces, with a checkpoint before each.
template <class Body>
void parallel_for(int threads, Index count, Index grain, const Body& body) {
  pipelined_for(threads, count, grain, [&](Index begin, Index end) {
    checkpoint();
    body(begin, end);
  });
}

/// One T for each thread of the loops above, made when that thread first asks.
template <class T>
class PerThread {
 public:
  explicit PerThread(int threads) : own_(thread_count(threads)) {}

  template <class... Arguments>
  T& get(const Arguments&... arguments) {
    auto& own = own_[omp_get_level() > level_ ? omp_get_thread_num() : 0];
    if (!own) own = std::make_unique<T>(arguments...);
    return *own;
  }

  /// Makes them all now, for a loop whose pieces wait for each other and so must not fail.
  template <class... Arguments>
  void make_all(const Arguments&... arguments) {
    for (auto& own : own_) own = std::make_unique<T>(arguments...);
  }

 private:
  std::vector<std::unique_ptr<T>> own_;
  int level_ = omp_get_level();  ///< the host may call from a team of its own
};

/// Work that makes more work. Tasks never wait for each other: one that needs several others is run by whichever of
/// them ends last.
class GUSSET_API Tasks {
 public:
  /// Returns when `first`, and all that it has led to, is done. After an exception no more tasks start, and it is
  /// rethrown here.
  static void run(int threads, const std::function<void(Tasks&)>& first);

  void spawn(std::function<void()> work);

 private:
  explicit Tasks(bool parallel) : parallel_(parallel) {}

  bool parallel_;
  Monitor* monitor_ = Monitor::current();
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

/// A grain for items that each touch `entries` matrix entries, large enough to be worth a thread.
inline Index grain_for(Index entries) { return std::max<Index>(1, (Index{1} << 17) / std::max<Index>(1, entries)); }

/// Whether test(i) holds for every i below `count`.
template <class Test>
bool all_of(int threads, Index count, const Test& test) {
  std::atomic<bool> all{true};
  pipelined_for(threads, count, grain_for(4), [&](Index begin, Index end) {
    bool own = true;
    for (Index i = begin; i < end; ++i) own &= test(i);
    if (!own) all = false;
  });
  return all;
}

inline HostVector<double> copy_of(int threads, std::span<const double> values) {
  HostVector<double> copy(values.size());
  pipelined_for(threads, std::ssize(values), grain_for(4),
                [&](Index begin, Index end) { std::copy_n(&values[begin], end - begin, &copy[begin]); });
  return copy;
}

}  // namespace gusset::detail
