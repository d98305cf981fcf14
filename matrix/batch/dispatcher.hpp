// Sends a queue's jobs to a back end, and turns their failures into errors.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "matrix/batch/arguments.hpp"

namespace gusset::detail::batched {

class Dispatcher {
 public:
  Dispatcher(const Settings& settings, void* stream);

  void run(const Arguments& arguments);
  void set_timing(bool on) { timing_ = on; }
  batch::Report wait();

 private:
  std::string backend_for(const Arguments& arguments);
  Runner& runner(const std::string& backend);

  Settings settings_;
  void* stream_;
  std::map<std::string, std::unique_ptr<Runner>> runners_;
  batch::Report report_;
  bool timing_ = false;
};

}  // namespace gusset::detail::batched
