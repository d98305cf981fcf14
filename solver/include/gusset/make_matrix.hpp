#pragma once

#include <memory>

#include <gusset/export.hpp>
#include <gusset/meta_mat.hpp>
#include <gusset/pattern.hpp>
#include <gusset/settings_file.hpp>

namespace gusset {

/// A matrix of zeros, full, band or sparse as the settings say or as suits the pattern. A complex one is no band.
/// Throws InputError for bad settings, and ResourceError if they name a back end that cannot run here or if the
/// entries do not fit in memory, so that a host learns of it before it assembles. Thread-safe.
template <class T>
GUSSET_API std::unique_ptr<MetaMat<T>> make_matrix(const Pattern& pattern,
                                                   const Settings& settings = default_settings());

}  // namespace gusset
