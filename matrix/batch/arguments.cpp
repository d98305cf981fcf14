#include "matrix/batch/arguments.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>

#include <fmt/format.h>

namespace gusset::detail::batched {
namespace {

/// The entries from the first of one matrix to its last.
Index extent(const Array& array) { return (array.cols - 1) * array.stride + array.rows; }

/// Matrices are apart if each ends before the next starts, or if they are blocks of rows of one tall matrix.
bool overlaps_itself(const Array& array, Index count) {
  if (array.pointers != nullptr || count < 2 || array.step >= extent(array)) return false;
  return array.step < array.rows || (count - 1) * array.step + array.rows > array.stride;
}

/// Whether two matrices with one stride share an entry, if b starts `distance` entries after a.
bool blocks_meet(const Array& a, const Array& b, Index distance) {
  if (distance < 0) return blocks_meet(b, a, -distance);
  const Index row = distance % a.stride;
  const Index col = distance / a.stride;
  return (row < a.rows && col < a.cols) || (row + b.rows > a.stride && col + 1 < a.cols);  // b's columns may wrap
}

/// Whether two arguments are known to share an entry. That is decided for packed arrays, and for blocks of one batch;
/// other layouts may interleave in too many ways.
bool overlap(const Array& a, const Array& b, Index count) {
  if (a.empty() || b.empty() || count == 0 || a.on_device != b.on_device) return false;
  if (a.pointers != nullptr || b.pointers != nullptr)
    return a.pointers == b.pointers && a.stride == b.stride && blocks_meet(a, b, b.offset - a.offset);

  const auto bytes = [&](const Array& array) { return ((count - 1) * array.step + extent(array)) * array.item_bytes; };
  const auto gapless = [](const Array& array) {
    return extent(array) == array.rows * array.cols && array.step <= extent(array);
  };
  const auto start = [](const Array& array) { return reinterpret_cast<std::intptr_t>(array.column(0, 0)); };
  const Index distance = start(b) - start(a);
  if (distance >= bytes(a) || -distance >= bytes(b)) return false;
  if (distance == 0 || (gapless(a) && gapless(b))) return true;
  if (a.item_bytes != b.item_bytes || a.stride != b.stride) return false;
  const Index entries = distance / a.item_bytes;
  if (a.step != b.step || a.step == 0) return blocks_meet(a, b, entries);
  const Index nearest = entries % a.step;
  return blocks_meet(a, b, nearest) || blocks_meet(a, b, nearest + (nearest < 0 ? a.step : -a.step));
}

}  // namespace

void Arguments::add(Array Job::*role, const char* name, Index count, Access access, Array array) {
  array.read = access != Access::write;
  array.written = access != Access::read;
  if (std::min({count, array.rows, array.cols, array.step}) < 0)
    refuse(fmt::format("{} has a negative size, count or step", name));
  if (std::max({array.rows, array.cols, array.stride}) > INT_MAX)
    refuse(fmt::format("the rows, columns and stride of {} may each be at most {}", name, INT_MAX));
  if (count != job.count && (count != 1 || array.written))
    refuse(fmt::format("{} holds {} matrices, but the batch has {}", name, count, job.count));
  if (count == 1) array.step = 0;
  if (!array.empty() && count > 0) {
    if (array.data == nullptr && array.pointers == nullptr) refuse(fmt::format("{} is a null pointer", name));
    if (array.stride < array.rows)
      refuse(fmt::format("{} has {} rows, but a stride of {}", name, array.rows, array.stride));
    if (array.pointers != nullptr && !array.on_device &&
        std::count(array.pointers, array.pointers + count, nullptr) > 0)
      refuse(fmt::format("one of the pointers of {} is null", name));
    if (array.written && overlaps_itself(array, count))
      refuse(fmt::format("the matrices of {} overlap each other: their step is {}", name, array.step));
  }
  array.stride = std::max<Index>(array.stride, 1);
  job.*role = array;
  given_.emplace_back(name, role);
}

void Arguments::require_shape(const char* name, const Array& array, Index rows, Index cols) const {
  if (array.rows != rows || array.cols != cols)
    refuse(fmt::format("{} is {} x {}, but must be {} x {}", name, array.rows, array.cols, rows, cols));
}

void Arguments::require_length(const char* name, Index size, Index length, Index count) const {
  if (size != length * count)
    refuse(fmt::format("{} holds {} values, but must hold {} for each of {} matrices", name, size, length, count));
}

void Arguments::finish(batch::Values<Status> statuses, bool in_place) {
  if (statuses.data != nullptr || statuses.size != 0) values(&Job::statuses, "statuses", statuses, 1, job.count);
  for (const auto& [name, role] : given_) {
    for (const auto& [other_name, other] : given_) {
      if (role == other || !(job.*role).written) continue;
      if (in_place && role == &Job::out && other == &Job::in && job.out.same_as(job.in)) continue;
      if (overlap(job.*role, job.*other, job.count)) refuse(fmt::format("{} overlaps {}", name, other_name));
    }
  }
}

}  // namespace gusset::detail::batched
