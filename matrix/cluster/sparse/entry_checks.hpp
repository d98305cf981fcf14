#pragma once

#include "matrix/backend/backend.hpp"

namespace gusset::detail::cluster {

/// Engine::check_entries, for a sparse matrix of which each rank has a share.
CheckedEntries check_shares(const Entries& entries, Check level);

}  // namespace gusset::detail::cluster
