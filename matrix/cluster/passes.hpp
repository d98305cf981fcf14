// Engine::survey and Engine::sweep, for a full matrix of which each rank has a share.
#pragma once

#include "matrix/cluster/team.hpp"

namespace gusset::detail::cluster {

Survey survey_shares(Team& team, const Entries& entries, Look look);

/// `own` is the CPU's engine, which sweeps this rank's share.
void sweep_shares(Team& team, Engine& own, const Operand& matrix, Sweep kind, bool transposed, Block X, Block first,
                  Block second);

}  // namespace gusset::detail::cluster
