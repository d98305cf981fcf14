// The CPU's two ways to do a job.
#pragma once

#include <memory>

#include "matrix/batch/job.hpp"

namespace gusset::detail::batched::cpu {

std::unique_ptr<Runner> make_runner(const Settings& settings);

/// Each runs on the calling thread, and sets statuses[k] for k < job.count if matrix k fails.
void run_in_lanes(const Job& job, Status* statuses);
void run_by_lapack(const Job& job, Status* statuses);

/// Whether `run_in_lanes` can do the job.
bool fits_lanes(const Job& job);

}  // namespace gusset::detail::batched::cpu
