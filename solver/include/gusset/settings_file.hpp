// Settings from TOML files, from text such as command-line flags, and from the environment. Each call throws
// InputError for a file that cannot be read, or for a key or value that is not valid, and lists the valid ones.
// They share no state, so threads may call them freely.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gusset/export.hpp>
#include <gusset/settings.hpp>

namespace gusset {

/// The defaults, overridden by the file that GUSSET_CONFIG names, if it is set.
GUSSET_API Settings default_settings();

/// `base`, overridden by the keys of the file's [solver] table.
GUSSET_API Settings read_settings(const std::filesystem::path& file, Settings base = default_settings());

/// Sets one key from its text, as in set_option(settings, "precision", "mixed"). On failure nothing changes.
GUSSET_API void set_option(Settings& settings, std::string_view key, std::string_view value);

struct Option {
  std::string key;
  std::string help;  ///< one line, with the valid values
};

/// Every key, for a host that offers them as flags.
GUSSET_API std::vector<Option> options();

}  // namespace gusset
