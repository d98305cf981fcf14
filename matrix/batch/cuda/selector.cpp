// The choice between Gusset's kernels and the ways of calling the vendor's.
#include <algorithm>

#include "matrix/batch/cuda/site.hpp"

namespace gusset::detail::batched::gpu {
namespace {

bool applies(Method method, const Job& job, const Shape& shape, Index shared_bytes) {
  const bool product = job.operation == Operation::multiply;
  switch (method) {
    case Method::each: return true;
    case Method::own:
      if (product) return multiply_fits(job, shared_bytes);
      return job.operation >= Operation::qr ? reflectors_fit(job, shared_bytes) : shape.at[0] <= most_own_rows;
    case Method::batched:
      if (job.operation == Operation::lu && job.out.rows != job.out.cols) return false;
      return product || (job.operation != Operation::form_q && shape.at[0] <= 2048);
    default:  // strips need the matrices' addresses on the host
      return shape.section.starts_with("wide") &&
             std::ranges::all_of(Job::arrays, [&](auto role) { return (job.*role).pointers == nullptr; });
  }
}

/// For a card or a shape that no table covers. Own kernels are bound by memory at small sizes, on any card, and one
/// call for each matrix wins only if there are few and they are large.
Method by_rule(const Job& job, const Shape& shape) {
  const auto [size, width, count] = shape.at;
  if (shape.section.starts_with("wide")) return std::max(size, width) <= 8 ? Method::own : Method::each;
  if (job.operation == Operation::multiply) return size <= 16 ? Method::own : Method::batched;
  if (count <= size / 64) return Method::each;
  const bool no_batched_routine = job.operation == Operation::form_q || job.out.rows != job.out.cols;
  return size <= 32 || (no_batched_routine && width == 1) ? Method::own : Method::batched;
}

}  // namespace

Method Selector::choose(const Job& job) const {
  const Shape shape = shape_of(job);
  const bool tuned = kernels == Kernels::tuned;
  const auto allowed = [&](std::optional<Method> method) {
    return method && (tuned || *method != Method::own) && applies(*method, job, shape, shared_bytes);
  };
  const Method vendor = job.count == 1 ? Method::each : Method::batched;
  for (const auto method : {forced_method(), tuned ? table->find(shape, job.scalar) : std::nullopt,
                            std::optional(by_rule(job, shape)), std::optional(vendor)})
    if (allowed(method)) return *method;
  return Method::each;
}

}  // namespace gusset::detail::batched::gpu
