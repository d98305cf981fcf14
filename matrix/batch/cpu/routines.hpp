// LAPACK's routines in all four types, under their real names. Arrays are untyped here, so that each complex routine
// can share a declaration with its real twin. Each character argument has its length passed at the end.
#pragma once

#include <cstddef>
#include <tuple>

#include "matrix/batch/arithmetic.hpp"

namespace gusset::detail::batched::cpu::lapack {

using Int = const int*;
using Flag = const char*;
using Length = std::size_t;

// The symbols are named by labels, since matrix/cpu/lapack.hpp declares some of them with typed arrays.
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

template <class T, class... Routine>
constexpr auto of_type(Routine*... routines) {
  return std::get<2 * is_complex<T> + (sizeof(Real<T>) == 8)>(std::tuple(routines...));
}

GUSSET_ROUTINE(gemm, gemm, Flag, Flag, Int m, Int n, Int k, const void* alpha, const void* a, Int, const void* b, Int,
               const void* beta, void* c, Int, Length, Length);
GUSSET_ROUTINE(getrf, getrf, Int m, Int n, void* a, Int, int* pivots, int* info);
GUSSET_ROUTINE(getrs, getrs, Flag, Int n, Int k, const void* a, Int, Int pivots, void* b, Int, int* info, Length);
GUSSET_ROUTINE(getri, getri, Int n, void* a, Int, Int pivots, void* work, Int, int* info);
GUSSET_ROUTINE(potrf, potrf, Flag, Int n, void* a, Int, int* info, Length);
GUSSET_ROUTINE(potrs, potrs, Flag, Int n, Int k, const void* a, Int, void* b, Int, int* info, Length);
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

#undef GUSSET_ROUTINE
#undef GUSSET_ROUTINE_PAIR

}  // namespace gusset::detail::batched::cpu::lapack
