// A matrix as Python holds it: real or complex, sparse or full, and shared by Python's threads.
#pragma once

#include <chrono>
#include <mutex>
#include <variant>

#include <gusset/cuda.hpp>
#include <gusset/detail/host_matrix.hpp>

#include "binding.hpp"

namespace gusset::python {

/// Calls on one object take turns, without the GIL.
class Turns {
 public:
  template <class Call>
  std::invoke_result_t<Call> operator()(const Call& call) {
    try {
      const WithoutGil released;
      const std::lock_guard lock(mutex_);
      return call();
    } catch (const Stopped&) {
      throw nb::python_error();
    }
  }

 private:
  std::mutex mutex_;
};

/// Lets Python's signal handlers run, and stops if one raises. A short call never takes the GIL for that.
template <class T>
MetaMat<T>& interruptible(MetaMat<T>& A) {
  using Clock = std::chrono::steady_clock;
  constexpr auto interval = std::chrono::milliseconds(50);
  A.on_progress([interval, due = Clock::now() + interval](Phase /*phase*/, double /*share*/) mutable {
    if (Clock::now() < due) return true;
    const nb::gil_scoped_acquire held;
    due = Clock::now() + interval;
    return PyErr_CheckSignals() == 0;
  });
  return A;
}

class Matrix {
  template <class T>
  struct Entries {
    detail::HostMatrix<T> sparse;
    std::unique_ptr<MetaMat<T>> full;

    MetaMat<T>& matrix() const { return full ? *full : sparse.matrix(); }
  };

 public:
  /// The coordinates and the order go to the pattern of each sparse matrix.
  Matrix(Settings settings, std::optional<HostColumns<const double>> coordinates, std::optional<List<Index>> order)
      : settings_(std::move(settings)), coordinates_(std::move(coordinates)), order_(std::move(order)) {}

  template <class Integer, class T>
  void assign_sparse(const List<Integer>& offsets, const List<Integer>& indices, const List<T>& values,
                     bool by_columns) {
    const Compressed where{span_of(offsets), span_of(indices),
                           by_columns ? Compressed::By::columns : Compressed::By::rows};
    alone_([&] {
      auto* own = std::get_if<Entries<T>>(&entries_);
      if (own == nullptr || own->full) own = &entries_.emplace<Entries<T>>();
      own->sparse.assign(where, span_of(values), settings_, [&](Pattern& pattern) {
        if (coordinates_) pattern.set_coordinates(view_of(*coordinates_));
        if (order_) pattern.set_order(span_of(*order_));
      });
    });
  }

  /// Borrows the entries, and keeps their array alive. There may be gaps between its columns.
  template <class T>
  void assign_full(const nb::ndarray<const T, nb::ndim<2>>& entries) {
    MatrixView<const T> view = view_of(entries);
    if (view.rows > 1) {
      if (entries.stride(0) != 1) throw InputError("the entries of each column must lie side by side");
      view.stride = entries.stride(1);
    }
    std::shared_ptr<const void> array = std::make_shared<std::remove_cvref_t<decltype(entries)>>(entries);
    alone_([&] {
      auto& matrix = entries_.emplace<Entries<T>>().full;
      if (on_device(entries)) {
        matrix = std::make_unique<FullMatCUDA<T>>(DeviceView(view), Part::whole, settings_);
      } else {
        matrix = std::make_unique<FullMat<T>>(view, Part::whole, settings_);
      }
      std::swap(borrowed_, array);
    });
  }

  bool is_complex() {
    return alone_([&] { return std::holds_alternative<Entries<Complex>>(entries_); });
  }

  /// call(matrix), whatever its type.
  template <class Call>
  auto with(const Call& call) {
    return alone_([&] { return std::visit([&](auto& own) { return call(interruptible(own.matrix())); }, entries_); });
  }

  /// call(matrix), which Python has found to be of this type.
  template <class T, class Call>
  auto with_type(const Call& call) {
    return alone_([&] { return call(interruptible(unguarded<T>())); });
  }

  /// call(matrix, pattern), for a matrix that was given as a sparse one.
  template <class Call>
  void with_pattern(const Call& call) {
    alone_([&] { std::visit([&](auto& own) { call(own.sparse.matrix(), own.sparse.pattern()); }, entries_); });
  }

  /// For a matrix that no other thread has.
  template <class T>
  MetaMat<T>& unguarded() {
    if (const auto* own = std::get_if<Entries<T>>(&entries_)) return own->matrix();
    throw InputError("the matrix was replaced by one of another type during the call");
  }

 private:
  Turns alone_;
  Settings settings_;
  std::optional<HostColumns<const double>> coordinates_;
  std::optional<List<Index>> order_;
  std::shared_ptr<const void> borrowed_;
  std::variant<Entries<double>, Entries<Complex>> entries_;
};

}  // namespace gusset::python
