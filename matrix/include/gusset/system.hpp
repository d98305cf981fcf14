// What this installation and machine offer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gusset/export.hpp>

namespace gusset {

struct BackendInfo {
  std::string name;
  std::optional<std::string> unavailable;  ///< why it cannot be used here
  std::vector<std::string> devices;        ///< one description each, in the order of the `device` setting
};

struct SystemInfo {
  std::string version;
  std::vector<BackendInfo> backends;
  std::string blas;         ///< the library and its build
  std::string blas_kernel;  ///< the processor family that its kernels are written for
  int threads = 0;          ///< what `threads = 0` stands for
  std::vector<std::string> warnings;
};

/// Loads and starts every back end, which can take a second. One that cannot start is listed, with the reason.
/// Thread-safe.
GUSSET_API SystemInfo system_info();

}  // namespace gusset
