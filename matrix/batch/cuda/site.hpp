// Where a job on device memory runs, and the ways to run it.
#pragma once

#include <vector>

#include "matrix/batch/cuda/kernels.hpp"
#include "matrix/batch/tuning.hpp"
#include "matrix/cuda/runtime.hpp"

namespace gusset::detail::batched::gpu {

using cuda::Buffer;
using cuda::Context;

/// Chooses a job's method.
struct Selector {
  Method choose(const Job& job) const;

  /// Whether Gusset's own kernels may be used at all.
  bool allows_own() const { return kernels == Kernels::tuned && forced_method().value_or(Method::own) == Method::own; }

  std::shared_ptr<const TuningTable> table;
  Kernels kernels;
  Index shared_bytes;
};

/// One job's stream and scratch memory, which is freed in stream order when the job has been started.
class Site {
 public:
  Site(Context& where, const Launch& launches) : context(where), launch(launches) {}

  template <class T>
  T* scratch(Index count) {
    return reinterpret_cast<T*>(buffers_.emplace_back(context, count * Index{sizeof(T)}).data());
  }

  template <class T>
  T* zeros(Index count) {
    T* values = scratch<T>(count);
    GUSSET_CUDA(cudaMemsetAsync(values, 0, count * sizeof(T), context.stream()));
    return values;
  }

  /// A packed rows x cols matrix for each of the job's.
  Array matrices(Index rows, Index cols, Index item_bytes) {
    return {.data = scratch<std::byte>(rows * cols * item_bytes * launch.count),
            .rows = rows,
            .cols = cols,
            .stride = std::max<Index>(rows, 1),
            .step = rows * cols,
            .item_bytes = item_bytes,
            .on_device = true};
  }

  /// op(A), for each of the job's matrices.
  Array copy_of(const Array& A, Op op = Op::plain) {
    const Array to = op == Op::plain ? matrices(A.rows, A.cols, A.item_bytes) : matrices(A.cols, A.rows, A.item_bytes);
    GUSSET_CUDA(copy(launch, to, A, op));
    return to;
  }

  /// The largest part of any entry of each matrix; see `survey`.
  double* largest_of(const Array& A, bool lower_only = false) {
    auto* largest = zeros<double>(launch.count);
    GUSSET_CUDA(survey(launch, A, lower_only, largest));
    return largest;
  }

  Context& context;
  const Launch launch;

 private:
  std::vector<Buffer<std::byte>> buffers_;
};

/// Starts a job whose arrays are all on the device. `first_failure` serves if it has no statuses.
Method execute(Context& context, const Selector& selector, const Job& job, Verdicts::Code* first_failure);

/// At most what `execute` takes for each matrix, without the vendor's workspace.
Index scratch_bytes(const Job& job);

/// The vendor's routines, unchecked. Their batched forms take square matrices, but for products and QR.
void call_batched(Site& site, const Job& job);
void call_for_each(Site& site, const Job& job);

/// SVD and eigenpairs, by cuSOLVER, with their checks.
void decompose(Site& site, const Job& job);

}  // namespace gusset::detail::batched::gpu
