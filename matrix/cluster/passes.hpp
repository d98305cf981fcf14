// Engine::survey and Engine::sweep, for a full matrix of which each rank has a share.
#pragma once

#include "matrix/cluster/team.hpp"

namespace gusset::detail::cluster {

Survey survey_shares(Team& team, const Entries& entries, Look look);
void sweep_shares(Team& team, const Operand& matrix, Sweep kind, bool transposed, Block X, Block first, Block second,
                  int threads);

}  // namespace gusset::detail::cluster
