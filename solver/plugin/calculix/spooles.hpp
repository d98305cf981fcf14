// SPOOLES's C headers, and the calls of it that Gusset stands in for.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

extern "C" {
#include <FrontMtx.h>
#include <MT/spoolesMT.h>
#include <misc.h>
}

// One row for each call: its result, name, parameters and arguments.
// clang-format off
#define GUSSET_SPOOLES_CALLS(row) \
  row(IVL*, InpMtx_fullAdjacency, (InpMtx* A), (A)) \
  row(void, InpMtx_permute, (InpMtx* A, int rows[], int columns[]), (A, rows, columns)) \
  row(void, FrontMtx_init, \
      (FrontMtx* factors, ETree* tree, IVL* fill, int type, int symmetry, int sparsity, int pivoting, int lock, \
       int rank, IV* owners, SubMtxManager* manager, int level, FILE* log), \
      (factors, tree, fill, type, symmetry, sparsity, pivoting, lock, rank, owners, manager, level, log)) \
  row(void, FrontMtx_solve, \
      (FrontMtx* factors, DenseMtx* X, DenseMtx* B, SubMtxManager* manager, double times[], int level, FILE* log), \
      (factors, X, B, manager, times, level, log)) \
  row(void, FrontMtx_MT_solve, \
      (FrontMtx* factors, DenseMtx* X, DenseMtx* B, SubMtxManager* manager, SolveMap* map, double times[], int level, \
       FILE* log), \
      (factors, X, B, manager, map, times, level, log)) \
  row(void, FrontMtx_free, (FrontMtx* factors), (factors))
// clang-format on
