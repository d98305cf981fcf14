#include "output/series.hpp"

#include <fmt/core.h>

#include "output/vtu.hpp"

namespace app {

void Series::add(const StepResult& result) {
  const Step& step = model_->steps[result.summary.number - 1];
  if (result.imaginary) {
    const Index stride = (result.summary.frequencies + 99) / 100;
    if (result.ends_step || (result.summary.increments - 1) % stride == 0) write_frame(result);
    return;
  }
  const bool is_due = result.ends_step || result.summary.time - time_ > 0.00999 * step.period;
  if (step.finds_modes() ? result.mode > 0 : step.moves_model() && is_due) write_frame(result);
}

void Series::finish(const StepResult* last) {
  if (last != nullptr && last->summary.time > time_) write_frame(*last);
  for (const auto& [name, frames] : collections_) {
    files_->create(folder_ / name) << "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n"
                                   << "<Collection>\n"
                                   << frames << "</Collection>\n</VTKFile>\n";
  }
}

void Series::write_frame(const StepResult& result) {
  const StepSummary& step = result.summary;
  const bool is_mode = result.mode > 0;
  const std::string name = is_mode ? fmt::format("step{}_mode{}.vtu", step.number, result.mode)
                                   : fmt::format("step{}_{}.vtu", step.number, step.increments);
  files_->write_part(folder_ / name, [model = model_, result, is_mode](std::ostream& out) {
    VtuWriter vtu(out, *model);
    vtu.add(result);
    vtu.finish(is_mode ? nullptr : &result);
  });
  const std::string collection = is_mode || result.imaginary
                                     ? fmt::format("{}_step{}.pvd", is_mode ? "modes" : "frequencies", step.number)
                                     : "steps.pvd";
  collections_[collection] += fmt::format("<DataSet timestep=\"{:.12g}\" file=\"{}\"/>\n",
                                          is_mode ? static_cast<double>(result.mode) : step.instant(), name);
  if (!is_mode && !result.imaginary) time_ = step.time;
}

}  // namespace app
