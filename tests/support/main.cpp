// Suites that cannot run here are left out, so that doctest counts them as skipped. CTest looks for the line that
// says so. A CUDA module that was built but does not load is a failure, as is a missing GPU under
// GUSSET_TEST_REQUIRE_GPU=1.
#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>

#include <doctest/doctest.h>

#include <gusset/system.hpp>

#include "matrix/backend/backend.hpp"
#include "tests/support/cards.hpp"
#include "tests/support/files.hpp"
#include "tests/support/sweep.hpp"

namespace {

std::optional<std::string> why_no_cuda() {
  for (const gusset::BackendInfo& backend : gusset::system_info().backends) {
    if (backend.name == "cuda") return backend.unavailable;
  }
  return "this build has no CUDA back end";
}

bool cuda_must_run() {
  const char* required = std::getenv("GUSSET_TEST_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") return true;
  try {
    gusset::detail::find_backend("cuda");
    return false;
  } catch (const gusset::ResourceError& error) {
    return std::string_view(error.what()).find("not built") == std::string_view::npos;
  }
}

}  // namespace

std::string_view gusset::test::current_test() { return doctest::detail::g_cs->currentTest->m_name; }

int main(int argc, char** argv) try {
  unsetenv("GUSSET_CONFIG");
  doctest::Context context(argc, argv);
  if (const auto* card = gusset::test::card_for_all_tests()) gusset::test::impose(card);
  if (const auto reason = why_no_cuda(); reason && !cuda_must_run()) {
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
} catch (const gusset::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
