#pragma once

#include <memory>

#include "matrix/batch/job.hpp"

namespace gusset::detail::batched::gpu {

/// Runs jobs on the caller's stream, on the settings' device, which must be there.
std::unique_ptr<Runner> make_runner(const Settings& settings, void* stream);

}  // namespace gusset::detail::batched::gpu
