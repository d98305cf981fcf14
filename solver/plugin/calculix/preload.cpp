// The library that is preloaded into ccx. It only passes calls on: ccx exports unoptimised copies of dgemm, dgetrf and
// others, so Gusset must be loaded with RTLD_DEEPBIND to get OpenBLAS's.
#include <dlfcn.h>

#include "solver/plugin/calculix/spooles.hpp"

namespace {

void* stand_in(const char* name) {
  static void* const library = dlopen("libgusset-ccx.so", RTLD_NOW | RTLD_DEEPBIND);
  void* const call = library == nullptr ? nullptr : dlsym(library, name);
  if (call != nullptr) return call;
  std::fprintf(stderr, "gusset: %s\n", dlerror());
  std::exit(4);
}

}  // namespace

#define GUSSET_PASS_ON(Result, name, parameters, arguments)                                \
  extern "C" Result name parameters {                                                      \
    static const auto call = reinterpret_cast<decltype(&name)>(stand_in("gusset_" #name)); \
    return call arguments;                                                                 \
  }

GUSSET_SPOOLES_CALLS(GUSSET_PASS_ON)
