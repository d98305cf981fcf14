// The tuning table: which method was fastest on one GPU architecture, over a grid of shapes.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "matrix/batch/job.hpp"

namespace gusset::detail::batched {

/// Where a job lies in a table. What the three coordinates mean for each section is in docs/batches.md.
struct Shape {
  std::string_view section;
  std::array<Index, 3> at;  ///< size, width, count
};

/// Products of one matrix, or of one A with packed X and Y, are "wide" once they have this many columns in all.
constexpr Index least_wide_columns = 1024;

/// A point of a section is measured with a smaller count than it says, if an array would be larger than this.
inline Index most_tuned_bytes(std::string_view section) {
  return Index{section.starts_with("wide") || section.starts_with("multiply") ? 128 : 512} << 20;
}

GUSSET_API Shape shape_of(const Job& job);

class GUSSET_API TuningTable {
 public:
  struct Section {
    std::array<std::vector<Index>, 3> axes;      ///< each rising
    std::array<std::vector<Method>, 4> methods;  ///< for each Scalar; the count runs fastest, then the width
  };

  /// Throws InputError, with `source` and the cause, unless this is a whole table of a known format.
  static TuningTable parse(std::string_view text, const std::string& source);
  std::string text() const;

  /// The method at the nearest point of the grid, by ratio. Empty for a shape more than twice beyond its largest
  /// size or width. A product's speed jumps between points, so it goes to the vendor's usual call unless the sizes and
  /// widths all around it agree.
  std::optional<Method> find(const Shape& shape, Scalar scalar) const;

  std::string architecture;  ///< as "sm_90"
  std::string card;
  std::map<std::string, Section, std::less<>> sections;
};

/// The table in the file that GUSSET_TUNING names, else the one shipped for this architecture, else an empty one.
GUSSET_API std::shared_ptr<const TuningTable> tuning_for(const std::string& architecture);

}  // namespace gusset::detail::batched
