// Suites that cannot run here are left out, so that doctest counts them as skipped. CTest looks for the line that
// says so.
#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>

#include <doctest/doctest.h>

#include <gusset/system.hpp>

#include "tests/support/files.hpp"

namespace {

std::optional<std::string> why_no_cuda() {
  for (const gusset::BackendInfo& backend : gusset::system_info().backends) {
    if (backend.name == "cuda") return backend.unavailable;
  }
  return "this build has no CUDA back end";
}

}  // namespace

int main(int argc, char** argv) {
  unsetenv("GUSSET_CONFIG");
  doctest::Context context(argc, argv);
  if (const auto reason = why_no_cuda()) {
    std::cout << "Skipping the cuda suites: " << *reason << '\n';
    context.addFilter("test-suite-exclude", "cuda*");
  }
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
    std::cout << "Skipping the cluster suites: this was not started by mpirun\n";
    context.addFilter("test-suite-exclude", "cluster*");
  }
  if (gusset::test::test_data().empty()) {
    std::cout << "Skipping the data suites: GUSSET_TEST_DATA is not set\n";
    context.addFilter("test-suite-exclude", "*data");
  }
  return context.run();
}
