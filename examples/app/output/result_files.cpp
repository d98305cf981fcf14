#include "output/result_files.hpp"

#include <fmt/core.h>

namespace app {

ResultFiles::ResultFiles(const Model& model, const std::filesystem::path& folder, const std::string& name)
    : model_(model),
      files_(model.diagnostics.files),
      dat_(files_.create(folder / (name + ".dat")), model),
      vtu_(files_.create(folder / (name + ".vtu")), model),
      svg_(files_.create(folder / (name + ".svg"))),
      picture_(model, model.heading.empty() ? name : model.heading) {
  const Step& first = model.steps.front();
  if (model.steps.size() > 1 || first.finds_modes() || first.has_increments()) {
    series_.emplace(files_, folder / (name + ".series"), model);
  }
}

void ResultFiles::add(const StepResult& result) {
  dat_.write(result);
  picture_.add(result, state_ ? &*state_ : nullptr);
  if (series_) series_->add(result);
  if (model_.steps[result.summary.number - 1].finds_modes()) {
    if (result.mode == 1) first_mode_ = result;
    return;
  }
  if (state_ && state_->ends_step) vtu_.add(*state_, fmt::format("_step{}", state_->summary.number));
  state_ = result;
}

std::vector<std::filesystem::path> ResultFiles::commit() {
  const StepResult* state = state_ ? &*state_ : nullptr;
  if (state != nullptr) {
    dat_.write_omitted(*state);
    vtu_.add(*state);
  } else if (first_mode_) {
    vtu_.add(*first_mode_);
  }
  vtu_.finish(state);
  if (series_) series_->finish(state);
  picture_.write(svg_);
  return files_.commit();
}

}  // namespace app
