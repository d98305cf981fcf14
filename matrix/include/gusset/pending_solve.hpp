#pragma once

#include <chrono>
#include <future>
#include <utility>

#include <gusset/report.hpp>

namespace gusset {

namespace detail {
template <class T>
struct MatrixState;
}

/// A solve that is under way. Its answer may be read only after `wait` has returned. It may outlive its matrix, and
/// each of several threads may wait on a copy of it.
class [[nodiscard]] PendingSolve {
 public:
  /// Whether `wait` would return, or throw, at once.
  bool ready() const { return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

  /// Blocks until the solve is over, and returns its report or throws its error.
  Report wait() const { return result_.get(); }

 private:
  template <class T>
  friend struct detail::MatrixState;

  explicit PendingSolve(std::shared_future<Report> result) : result_(std::move(result)) {}

  std::shared_future<Report> result_;
};

}  // namespace gusset
