// Times every method of every batched call over a grid of shapes, and keeps the winners.
#include <fmt/format.h>

#include "batch_problem.hpp"
#include "device_array.hpp"
#include "gpu.hpp"
#include "matrix/batch/tuning.hpp"

namespace bench::gpu {
namespace {

using gusset::detail::batched::TuningTable;
using Axis = std::vector<Index>;

struct Grid {
  std::string section;
  Operation operation;
  Op op;
  std::array<Axis, 3> axes;

  bool is_wide() const { return section.starts_with("wide"); }

  BatchShape shape(Scalar scalar, Index size, Index width, Index count) const {
    const bool has_width = axes[1].size() > 1;
    return (is_wide() ? BatchShape{operation, scalar, size, count, width, 1, op}
                      : BatchShape{operation, scalar, size, has_width ? width : size, size, count, op})
        .within(gusset::detail::batched::most_tuned_bytes(section));
  }
};

std::vector<Grid> grids() {
  const Axis sizes{2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256, 320, 384, 512};
  const Axis counts{1, 8, 64, 512, 1'000'000};
  const Axis shorts{2, 4, 8, 12, 16, 24, 32, 48, 64, 128, 256};
  // cuBLAS is at its best on whole tiles, and at its worst just past them.
  const std::array<Axis, 3> products{Axis{2, 4, 8, 12, 16, 17, 20, 24, 28, 32, 33, 40, 48, 64, 80, 96, 128, 256},
                                     {1, 4, 8, 12, 16, 17, 24, 28, 32, 33, 48, 64, 256},
                                     {8, 512, 1'000'000}};
  const std::array<Axis, 3> wide{shorts, shorts, {4096, 65'536, 4'000'000}};
  const std::array<Axis, 3> solves{sizes, {1, 4, 32}, counts};
  const std::array<Axis, 3> square{sizes, {1}, counts};
  return {{"multiply", Operation::multiply, Op::plain, products},
          {"multiply_transposed", Operation::multiply, Op::conjugate_transposed, products},
          {"wide", Operation::multiply, Op::plain, wide},
          {"wide_transposed", Operation::multiply, Op::conjugate_transposed, wide},
          {"lu", Operation::lu, Op::plain, square},
          {"lu_solve", Operation::lu_solve, Op::plain, solves},
          {"lu_inverse", Operation::lu_inverse, Op::plain, square},
          {"cholesky", Operation::cholesky, Op::plain, square},
          {"cholesky_solve", Operation::cholesky_solve, Op::plain, solves},
          {"qr", Operation::qr, Op::plain, square}};
}

/// The winner at each count. The first method is the vendor's usual call, which a product leaves only for a clear gain.
/// A larger batch takes no less time, and `each` takes it in proportion, which spares the hopeless timings.
std::vector<Method> winners(const Grid& grid, Scalar scalar, Index size, Index width) {
  struct Entrant {
    Method method;
    double handicap = 1;
    double at_least = 0;
  };
  const double margin = grid.operation == Operation::multiply ? 1.15 : 1;
  std::vector<Entrant> field{{Method::batched}, {Method::own, margin}, {Method::each, margin}};
  if (grid.is_wide())
    field = {{Method::each}, {Method::own, margin}, {Method::short_strips, 1.3}, {Method::long_strips, 1.3}};
  std::vector<Method> found;
  Index earlier_count = 1;
  for (const Index count : grid.axes[2]) {
    const BatchShape shape = grid.shape(scalar, size, width, count);
    const auto problem = BatchProblem::make(shape);
    for (Entrant& entrant : field)
      if (entrant.method == Method::each && shape.count > earlier_count)
        entrant.at_least *= 0.5 * double(shape.count) / double(earlier_count);
    earlier_count = shape.count;
    std::ranges::stable_sort(field, {}, &Entrant::at_least);
    double least = HUGE_VAL;
    found.push_back(field.front().method);
    for (Entrant& entrant : field) {
      if (entrant.at_least >= least) continue;
      const Timing timing = problem->by_gusset(entrant.at_least > 5 ? 1 : 3, entrant.method);
      const bool refused = entrant.method == Method::own && timing.name != "own";
      entrant.at_least = refused ? HUGE_VAL : timing.ms * entrant.handicap;
      if (entrant.at_least < least) found.back() = entrant.method;
      least = std::min(least, entrant.at_least);
    }
  }
  return found;
}

}  // namespace

std::string tune() {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, 0));
  TuningTable table;
  table.architecture = fmt::format("sm_{}{}", card.major, card.minor);
  table.card = card.name;
  for (const Grid& grid : grids()) {
    fmt::print(stderr, "tuning {}\n", grid.section);
    TuningTable::Section& section = table.sections[grid.section];
    section.axes = grid.axes;
    for (const Scalar scalar : scalars) {
      for (const Index size : grid.axes[0]) {
        for (const Index width : grid.axes[1])
          std::ranges::copy(winners(grid, scalar, size, width), std::back_inserter(section.methods[int(scalar)]));
      }
    }
  }
  return table.text();
}

}  // namespace bench::gpu
