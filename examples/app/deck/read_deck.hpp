// Reads the subset of the Abaqus and CalculiX input format that docs/decks.md describes.
#pragma once

#include <filesystem>
#include <string>

#include "deck/limits.hpp"
#include "deck/model.hpp"

namespace app {

/// Throws gusset::InputError, with file and line, for anything wrong, and for anything unsupported that could change
/// the answer. What is merely ignored goes to the model's warnings.
Model read_deck(const std::filesystem::path& file, const Limits& limits = {});

/// The same for a deck in memory, as if it were the file `name`.
Model parse_deck(std::string text, const std::filesystem::path& name, const Limits& limits = {});

}  // namespace app
