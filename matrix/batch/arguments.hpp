// Checks a call's arguments, and gathers them into a Job.
#pragma once

#include <string>
#include <vector>

#include "matrix/batch/job.hpp"

namespace gusset::detail::batched {

enum class Access { read, write, update };

/// Every check throws InputError, with the names of the call and the argument.
class Arguments {
 public:
  /// `count` is the number of matrices in the call's result.
  Arguments(const char* call, Operation operation, Scalar scalar, Index count)
      : job{operation, scalar, count}, call_(call) {}

  /// Matrices that must be rows x cols.
  template <class T>
  void matrices(Array Job::*role, const char* name, const batch::Matrices<T>& view, Index rows, Index cols,
                Access access) {
    add(role, name, view.count, access,
        {.data = const_cast<std::remove_const_t<T>*>(view.data),
         .pointers = reinterpret_cast<void* const*>(const_cast<std::remove_const_t<T>* const*>(view.pointers)),
         .offset = view.offset,
         .rows = view.rows,
         .cols = view.cols,
         .stride = view.stride,
         .step = view.pointers != nullptr ? 1 : view.step,
         .item_bytes = sizeof(T),
         .on_device = view.memory == batch::Memory::device});
    require_shape(name, job.*role, rows, cols);
  }

  /// `length` values for each of `count` matrices.
  template <class T>
  void values(Array Job::*role, const char* name, batch::Values<T> list, Index length, Index count) {
    require_length(name, list.size, length, count);
    matrices(role, name, batch::Matrices<T>(list.data, length, 1, count, list.memory), length, 1,
             std::is_const_v<T> ? Access::read : Access::write);
  }

  /// Adds the statuses, if there are any, and checks that no result overlaps another argument. With `in_place`, the
  /// result may be the input itself.
  void finish(batch::Values<Status> statuses, bool in_place = false);

  std::string named(const std::string& reason) const { return call_ + (": " + reason); }
  [[noreturn]] void refuse(const std::string& reason) const { throw InputError(named(reason)); }

  Job job;

 private:
  void add(Array Job::*role, const char* name, Index count, Access access, Array array);
  void require_shape(const char* name, const Array& array, Index rows, Index cols) const;
  void require_length(const char* name, Index size, Index length, Index count) const;

  const char* call_;
  std::vector<std::pair<const char*, Array Job::*>> given_;
};

}  // namespace gusset::detail::batched
