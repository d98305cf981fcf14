// LAPACK and the BLAS, in all four types, by their Fortran symbols: Debian's OpenBLAS has no LAPACKE.
//
// lapack::potrf<T> is the routine for T. Arrays are untyped here, so that each complex routine
// can share a declaration with its real twin. Each character argument has its length passed at the end.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <gusset/export.hpp>

extern "C" {
int openblas_get_parallel();
int openblas_get_num_threads();
void openblas_set_num_threads(int count);
char* openblas_get_config();
char* openblas_get_corename();
}

namespace gusset::detail::lapack {

using Int = const int*;
using Flag = const char*;
using Length = std::size_t;

// The symbols are named by labels, since Armadillo declares some of them with typed arrays.
#define GUSSET_ROUTINE(name, complex_name, ...)         \
  void s##name(__VA_ARGS__) asm("s" #name "_");         \
  void d##name(__VA_ARGS__) asm("d" #name "_");         \
  void c##name(__VA_ARGS__) asm("c" #complex_name "_"); \
  void z##name(__VA_ARGS__) asm("z" #complex_name "_"); \
  template <class T>                                    \
  constexpr auto name = of_type<T>(s##name, d##name, c##name, z##name)

/// For the routines whose complex form takes further workspace.
#define GUSSET_ROUTINE_PAIR(name, complex_name, real_arguments, complex_arguments) \
  void s##name real_arguments asm("s" #name "_");                                  \
  void d##name real_arguments asm("d" #name "_");                                  \
  void c##name complex_arguments asm("c" #complex_name "_");                       \
  void z##name complex_arguments asm("z" #complex_name "_");                       \
  template <class T>                                                               \
  constexpr auto name = of_type<T>(s##name, d##name, c##name, z##name)

/// For a routine that has both a symmetric and a Hermitian form.
#define GUSSET_HERMITIAN(name, symmetric)            \
  decltype(s##symmetric) c##name asm("c" #name "_"); \
  decltype(s##symmetric) z##name asm("z" #name "_"); \
  template <class T>                                 \
  constexpr auto name = of_type<T>(s##symmetric, d##symmetric, c##name, z##name)

template <class T, class... Routine>
constexpr auto of_type(Routine*... routines) {
  return std::get < std::is_floating_point_v<T> ? sizeof(T) / 8 : 1 + sizeof(T) / 8 > (std::tuple(routines...));
}

GUSSET_ROUTINE(gemm, gemm, Flag, Flag, Int m, Int n, Int k, const void* alpha, const void* a, Int, const void* b, Int,
               const void* beta, void* c, Int, Length, Length);
GUSSET_ROUTINE(getrf, getrf, Int m, Int n, void* a, Int, int* pivots, int* info);
GUSSET_ROUTINE(getrs, getrs, Flag, Int n, Int k, const void* a, Int, Int pivots, void* b, Int, int* info, Length);
GUSSET_ROUTINE(getri, getri, Int n, void* a, Int, Int pivots, void* work, Int, int* info);
GUSSET_ROUTINE(potrf, potrf, Flag, Int n, void* a, Int, int* info, Length);
GUSSET_ROUTINE(potrs, potrs, Flag, Int n, Int k, const void* a, Int, void* b, Int, int* info, Length);
GUSSET_ROUTINE(lasyf_rk, lasyf_rk, Flag, Int n, Int most, int* done, void* a, Int, void* subdiagonal, int* pivots,
               void* work, Int, int* info, Length);
GUSSET_HERMITIAN(lahef_rk, lasyf_rk);
GUSSET_ROUTINE(pbtrf, pbtrf, Flag, Int n, Int width, void* a, Int, int* info, Length);
GUSSET_ROUTINE(pbtrs, pbtrs, Flag, Int n, Int width, Int k, const void* a, Int, void* b, Int, int* info, Length);
GUSSET_ROUTINE(gbtrf, gbtrf, Int m, Int n, Int lower, Int upper, void* a, Int, int* pivots, int* info);
GUSSET_ROUTINE(gbtrs, gbtrs, Flag, Int n, Int lower, Int upper, Int k, const void* a, Int, Int pivots, void* b, Int,
               int* info, Length);
GUSSET_ROUTINE(trsm, trsm, Flag, Flag, Flag, Flag, Int m, Int n, const void* alpha, const void* a, Int, void* b, Int,
               Length, Length, Length, Length);
GUSSET_ROUTINE(trsv, trsv, Flag, Flag, Flag, Int n, const void* a, Int, void* x, Int, Length, Length, Length);
GUSSET_ROUTINE(geqrf, geqrf, Int m, Int n, void* a, Int, void* tau, void* work, Int, int* info);
GUSSET_ROUTINE(gelqf, gelqf, Int m, Int n, void* a, Int, void* tau, void* work, Int, int* info);
GUSSET_ROUTINE(orgqr, ungqr, Int m, Int n, Int k, void* a, Int, const void* tau, void* work, Int, int* info);
GUSSET_ROUTINE(orglq, unglq, Int m, Int n, Int k, void* a, Int, const void* tau, void* work, Int, int* info);

GUSSET_ROUTINE_PAIR(gesdd, gesdd,
                    (Flag, Int m, Int n, void* a, Int, void* s, void* u, Int, void* vt, Int, void* work, Int,
                     int* integers, int* info, Length),
                    (Flag, Int m, Int n, void* a, Int, void* s, void* u, Int, void* vt, Int, void* work, Int,
                     void* reals, int* integers, int* info, Length));
GUSSET_ROUTINE_PAIR(syevd, heevd,
                    (Flag, Flag, Int n, void* a, Int, void* w, void* work, Int, int* integers, Int, int* info, Length,
                     Length),
                    (Flag, Flag, Int n, void* a, Int, void* w, void* work, Int, void* reals, Int, int* integers, Int,
                     int* info, Length, Length));
GUSSET_ROUTINE_PAIR(syevx, heevx,
                    (Flag, Flag, Flag, Int n, void* a, Int, const void* lower, const void* upper, Int first, Int last,
                     const void* tolerance, int* found, void* w, void* z, Int, void* work, Int, int* integers,
                     int* failed, int* info, Length, Length, Length),
                    (Flag, Flag, Flag, Int n, void* a, Int, const void* lower, const void* upper, Int first, Int last,
                     const void* tolerance, int* found, void* w, void* z, Int, void* work, Int, void* reals,
                     int* integers, int* failed, int* info, Length, Length, Length));

void dsposv(Flag, Int n, Int k, double* a, Int, const double* b, Int, double* x, Int, double* work, float* single_work,
            int* steps, int* info, Length) asm("dsposv_");

#undef GUSSET_ROUTINE
#undef GUSSET_ROUTINE_PAIR
#undef GUSSET_HERMITIAN

}  // namespace gusset::detail::lapack

namespace gusset::detail::cpu {

/// Sets OpenBLAS's thread count while it lives; 0 keeps the host's. That count belongs to the whole process and
/// decides the rounding, so scopes that agree on it run side by side, one that differs waits its turn, and the last
/// to leave restores the host's count. Scopes must not nest. OpenBLAS's OpenMP build takes its count from the calling
/// thread's OpenMP setting, so within a scope that may differ from the host's.
///
/// Throws MemoryShortage if a limit on the address space leaves no room for OpenBLAS's buffers, for which it would
/// wait for ever.
class GUSSET_API BlasThreads {
 public:
  explicit BlasThreads(int count, int callers = 1);
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads();

 private:
  int hosts_openmp_count_;
};

}  // namespace gusset::detail::cpu
