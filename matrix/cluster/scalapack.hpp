// The routines of the BLACS and ScaLAPACK that are used, which come with no header. Hidden string lengths go last.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include <gusset/errors.hpp>

extern "C" {
int Csys2blacs_handle(MPI_Comm communicator);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);

#define GUSSET_SCALAPACK_ROUTINES(x, T)                                                                             \
  void p##x##potrf_(const char*, const int* n, T* A, const int*, const int*, const int* layout, int* info, size_t); \
  void p##x##potrs_(const char*, const int* n, const int* sides, const T* A, const int*, const int*,                \
                    const int* layout, T* B, const int*, const int*, const int* b_layout, int* info, size_t);       \
  void p##x##getrf_(const int* m, const int* n, T* A, const int*, const int*, const int* layout, int* pivots,       \
                    int* info);                                                                                     \
  void p##x##getrs_(const char*, const int* n, const int* sides, const T* A, const int*, const int*,                \
                    const int* layout, const int* pivots, T* B, const int*, const int*, const int* b_layout,        \
                    int* info, size_t);                                                                             \
  void p##x##tran_(const int* m, const int* n, const T* alpha, const T* A, const int* i, const int* j,              \
                   const int* layout, const T* beta, T* C, const int*, const int*, const int* c_layout);
GUSSET_SCALAPACK_ROUTINES(s, float)
GUSSET_SCALAPACK_ROUTINES(d, double)
}

/// The routine for the type T.
#define GUSSET_SCALAPACK(T, name) std::get<sizeof(T) == 8>(std::pair(&ps##name##_, &pd##name##_))

namespace gusset::detail::cluster {

/// ScaLAPACK's descriptor of an array.
using Descriptor = std::array<int, 9>;

inline constexpr int one = 1;

inline void require_accepted(int info) {
  if (info < 0) throw Error("ScaLAPACK refused argument " + std::to_string(-info) + ", which is a fault in Gusset");
}

}  // namespace gusset::detail::cluster
