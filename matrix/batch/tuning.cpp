#include "matrix/batch/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

namespace gusset::detail::batched {
namespace {

constexpr int format = 1;
constexpr std::string_view letters = "obesl";  // in the order of Method
constexpr std::array axis_names{"sizes", "widths", "counts"};
constexpr std::array scalar_names{"float", "double", "complex_float", "complex_double"};
constexpr std::array section_names{"multiply", "multiply_transposed", "wide",     "wide_transposed", "lu",
                                   "lu_solve", "lu_inverse",          "cholesky", "cholesky_solve",  "qr"};

constexpr std::string_view hopper =
#include "hopper.inc"
    ;

/// Points beyond `most` count as lying there.
std::size_t nearest(const std::vector<Index>& axis, Index value, double most = HUGE_VAL) {
  const auto point = [&](std::size_t at) { return std::min(double(axis[at]), most); };
  std::size_t at = 0;
  while (at + 1 < axis.size() && double(value) * double(value) > point(at) * point(at + 1)) ++at;
  return at;
}

/// The points on either side of a value, which are the same one if it is on the axis or beyond it.
std::array<std::size_t, 2> around(const std::vector<Index>& axis, Index value) {
  const std::size_t above = std::lower_bound(axis.begin(), axis.end() - 1, value) - axis.begin();
  return {above > 0 && axis[above] > value ? above - 1 : above, above};
}

std::vector<Index> read_axis(const toml::table& section, const char* name) {
  std::vector<Index> axis;
  if (const toml::array* values = section[name].as_array())
    for (const toml::node& value : *values) axis.push_back(value.value_or(Index{0}));
  if (axis.empty() || axis.front() < 1 || std::ranges::adjacent_find(axis, std::greater_equal{}) != axis.end())
    throw InputError(fmt::format("{} must be a rising list of positive integers", name));
  return axis;
}

/// A string for each size, a word in it for each width, and a letter in that for each count.
std::vector<Method> read_methods(const toml::table& table, const char* name, const TuningTable::Section& section) {
  const auto& [sizes, widths, counts] = section.axes;
  const InputError malformed(fmt::format("{} must be {} strings of {} words, each of {} letters from \"{}\"", name,
                                         sizes.size(), widths.size(), counts.size(), letters));
  const toml::array* lines = table[name].as_array();
  if (lines == nullptr || lines->size() != sizes.size()) throw InputError(malformed);
  std::vector<Method> methods;
  for (const toml::node& line : *lines) {
    std::istringstream words(line.value_or(std::string()));
    std::size_t found = 0;
    for (std::string word; words >> word; ++found) {
      if (word.size() != counts.size() || word.find_first_not_of(letters) != word.npos) throw InputError(malformed);
      for (const char letter : word) methods.push_back(static_cast<Method>(letters.find(letter)));
    }
    if (found != widths.size()) throw InputError(malformed);
  }
  return methods;
}

TuningTable read_table(const toml::table& file) {
  if (file["format"].value_or(0) != format)
    throw InputError(fmt::format("it must say format = {}, which is the only one that this version reads", format));
  TuningTable table;
  table.architecture = file["architecture"].value_or(std::string());
  table.card = file["card"].value_or(std::string());
  if (table.architecture.empty()) throw InputError("it names no architecture");
  for (const auto& [key, node] : file) {
    const std::string name(key.str());
    if (name == "format" || name == "architecture" || name == "card") continue;
    if (!node.is_table() || std::ranges::count(section_names, name) == 0)
      throw InputError(fmt::format("\"{}\" is none of the sections {}", name, fmt::join(section_names, ", ")));
    try {
      TuningTable::Section& section = table.sections[name];
      for (int axis = 0; axis < 3; ++axis) section.axes[axis] = read_axis(*node.as_table(), axis_names[axis]);
      for (int type = 0; type < 4; ++type)
        section.methods[type] = read_methods(*node.as_table(), scalar_names[type], section);
    } catch (const InputError& error) {
      throw InputError(fmt::format("in [{}], {}", name, error.what()));
    }
  }
  return table;
}

template <class Parse>
TuningTable read_table(const std::string& source, const Parse& parse) {
  try {
    return read_table(parse());
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("the tuning table {}:{}: {}", source, error.source().begin.line, error.description()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("the tuning table {}: {}", source, error.what()));
  }
}

}  // namespace

Shape shape_of(const Job& job) {
  const Index m = job.out.rows;
  const Index n = job.out.cols;
  switch (job.operation) {
    case Operation::multiply: {
      const bool plain = job.op == Op::plain;
      const Index k = job.extra.rows;
      if (job.count == 1 && n >= least_wide_columns) return {plain ? "wide" : "wide_transposed", {m, k, n}};
      return {plain ? "multiply" : "multiply_transposed", {std::max(m, k), n, job.count}};
    }
    case Operation::lu: return {"lu", {std::max(m, n), 1, job.count}};
    case Operation::lu_solve: return {"lu_solve", {m, n, job.count}};
    case Operation::lu_inverse: return {"lu_inverse", {m, 1, job.count}};
    case Operation::cholesky: return {"cholesky", {m, 1, job.count}};
    case Operation::cholesky_solve: return {"cholesky_solve", {m, n, job.count}};
    case Operation::qr: return {"qr", {std::max(m, n), 1, job.count}};
    default: return {"", {std::max(m, n), 1, job.count}};
  }
}

TuningTable TuningTable::parse(std::string_view text, const std::string& source) {
  return read_table(source, [&] { return toml::parse(text); });
}

std::string TuningTable::text() const {
  std::ostringstream out;
  out << "# Written by `gusset-bench tune`. The format is described in docs/batches.md.\n"
      << toml::table{{"format", format}, {"architecture", architecture}, {"card", card}} << '\n';
  for (const auto& [name, section] : sections) {
    out << "\n[" << name << "]\n";
    for (int axis = 0; axis < 3; ++axis)
      out << fmt::format("{} = [{}]\n", axis_names[axis], fmt::join(section.axes[axis], ", "));
    const std::size_t word = section.axes[2].size();
    const std::size_t line = section.axes[1].size() * word;
    const std::size_t row = line * std::max<std::size_t>(1, 112 / (line + section.axes[1].size() + 3));
    for (int type = 0; type < 4; ++type) {
      out << scalar_names[type] << " = [";
      for (std::size_t at = 0; at < section.methods[type].size(); ++at) {
        if (at % word == 0) out << (at % row == 0 ? "\n  \"" : (at % line == 0 ? " \"" : " "));
        out << letters[static_cast<int>(section.methods[type][at])] << ((at + 1) % line == 0 ? "\"," : "");
      }
      out << "\n]\n";
    }
  }
  return out.str();
}

std::optional<Method> TuningTable::find(const Shape& shape, Scalar scalar) const {
  const auto found = sections.find(shape.section);
  if (found == sections.end()) return {};
  const auto& [axes, methods] = found->second;
  if (shape.at[0] > 2 * axes[0].back() || shape.at[1] > 2 * axes[1].back()) return {};
  const bool wide = shape.section.starts_with("wide");
  const double each = double(shape.at[0]) * double(std::max(shape.at[0], shape.at[1])) * bytes_of(scalar);
  const std::size_t count =
      nearest(axes[2], shape.at[2], wide ? HUGE_VAL : double(most_tuned_bytes(shape.section)) / each);
  const auto method_at = [&, &axes = axes, &methods = methods](std::size_t size, std::size_t width) {
    return methods[static_cast<int>(scalar)][(size * axes[1].size() + width) * axes[2].size() + count];
  };
  const Method method = method_at(nearest(axes[0], shape.at[0]), nearest(axes[1], shape.at[1]));
  if (!wide && !shape.section.starts_with("multiply")) return method;
  for (const std::size_t size : around(axes[0], shape.at[0]))
    for (const std::size_t width : around(axes[1], shape.at[1]))
      if (method_at(size, width) != method) return wide ? Method::each : Method::batched;
  return method;
}

std::shared_ptr<const TuningTable> tuning_for(const std::string& architecture) {
  if (const char* file = std::getenv("GUSSET_TUNING"); file != nullptr && *file != '\0') {
    auto table = std::make_shared<TuningTable>(read_table(file, [&] {
      std::error_code unreadable;
      if (std::filesystem::file_size(file, unreadable) > 1 << 20)
        throw InputError(unreadable ? unreadable.message() : "it must be smaller than 1 MiB");
      return toml::parse_file(file);
    }));
    if (table->architecture == architecture) return table;
    throw InputError(
        fmt::format("the tuning table {} is for {}, but this GPU is {}", file, table->architecture, architecture));
  }
  static const auto* const shipped = new std::shared_ptr(std::make_shared<TuningTable>(TuningTable::parse(hopper, "")));
  return (*shipped)->architecture == architecture ? *shipped : std::make_shared<TuningTable>();
}

}  // namespace gusset::detail::batched
