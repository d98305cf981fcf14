#include "matrix/base/tasks.hpp"

#include <pthread.h>

#include <memory>
#include <utility>

namespace gusset::detail {
namespace {

// A child has none of its parent's OpenMP threads, and would wait for them for ever. So the forking thread dismisses
// its team first. Parent and child each start a new one when they next need it.
[[maybe_unused]] const int dismisses_team_at_fork =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

thread_local Monitor* current_monitor = nullptr;

}  // namespace

Monitor* Monitor::current() { return current_monitor; }
Monitor::Scope::Scope(Monitor* monitor) : outer_(std::exchange(current_monitor, monitor)) {}
Monitor::Scope::~Scope() { current_monitor = outer_; }

void Monitor::begin(Phase phase, double share) {
  phase_ = phase;
  due_ = {};
  advance(share);
}

void Monitor::advance(std::optional<double> share) {
  if (std::this_thread::get_id() == owner_ && !stopped_) {
    share_ = share.value_or(share_);
    if (const auto now = std::chrono::steady_clock::now(); now >= due_) {
      due_ = now + std::chrono::milliseconds(20);
      try {
        const DefaultFloatingPoint mode;  // a kernel may be flushing subnormals
        if (!callback_(phase_, share_)) throw Stopped();
      } catch (...) {
        reason_ = std::current_exception();
        stopped_ = true;
      }
    }
  }
  if (stopped_) std::rethrow_exception(reason_);
}

void Tasks::run(int threads, const std::function<void(Tasks&)>& first) {
  Tasks tasks(thread_count(threads) > 1);
  if (!tasks.parallel_) return first(tasks);
#pragma omp parallel num_threads(thread_count(threads))
#pragma omp single nowait
  tasks.spawn([&] { first(tasks); });
  if (tasks.failure_) std::rethrow_exception(tasks.failure_);
}

void Tasks::spawn(std::function<void()> work) {
  if (!parallel_) {
    checkpoint();
    return work();
  }
  auto* const held = new std::function<void()>(std::move(work));
#pragma omp task firstprivate(held)
  {
    const std::unique_ptr<std::function<void()>> own(held);
    const DefaultFloatingPoint mode;
    const Monitor::Scope scope(monitor_);
    try {
      checkpoint();
      if (!failed_) (*own)();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
}

}  // namespace gusset::detail
