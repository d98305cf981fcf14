// Takes a job's host arrays through the GPU in chunks, so that a batch may be larger than the device's memory.
#pragma once

#include <functional>

#include "matrix/batch/cuda/site.hpp"

namespace gusset::detail::batched::gpu {

/// Starts a chunk, whose arrays are all on the device, on a context's stream.
using Start = std::function<void(Context&, const Job&)>;

/// Begins after what `caller` has been given, and returns when every result has arrived. Throws MemoryShortage,
/// before anything is touched, if not even one matrix fits.
void run_pipeline(Context& caller, const Settings& settings, const Job& job, const Start& start);

/// How many matrices to take at a time, if each needs `each` bytes of device memory and `comfortable` bytes are
/// enough to keep the device busy.
Index chunk_length(Context& context, const Settings& settings, const Job& job, Index each, Index comfortable);

}  // namespace gusset::detail::batched::gpu
