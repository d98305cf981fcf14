#pragma once

#include <ostream>
#include <vector>

#include "analysis/results.hpp"
#include "deck/model.hpp"

namespace app {

/// Writes eigenvalues, and the tables that *NODE PRINT and *EL PRINT ask for, in CalculiX's layout.
class DatWriter {
 public:
  DatWriter(std::ostream& out, const Model& model) : out_(&out), model_(&model) {}

  /// Steps must come in order, because requests carry over.
  void write(const StepResult& result);

  /// The tables of the latest result that their FREQUENCY left out, for a step that stops short.
  void write_omitted(const StepResult& result);

 private:
  static bool is_due(const Print& print, const StepResult& result);
  void write(const Print& print, const StepResult& result);

  std::ostream* out_;
  const Model* model_;
  Index step_ = 0;
  std::vector<Print> prints_;  ///< those in force
};

}  // namespace app
