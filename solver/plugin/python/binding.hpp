// What the parts of gusset._core share. The Python layer hands over arrays of the right type, in column-major order.
#pragma once

#include <map>
#include <string>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <gusset/settings_file.hpp>

namespace gusset::python {

namespace nb = nanobind;

using Options = std::map<std::string, std::string>;

/// Arguments are converted, and later released, with the GIL held; only the work between them runs without it.
using WithoutGil = nb::gil_scoped_release;

/// `config` names a file, and the other keys override it.
inline Settings settings_of(const Options& options) {
  Settings settings = options.contains("config") ? read_settings(options.at("config")) : default_settings();
  for (const auto& [key, value] : options)
    if (key != "config") set_option(settings, key, value);
  return settings;
}

template <class Array>
bool on_device(const Array& array) {
  return array.device_type() != nb::device::cpu::value;
}

void bind_batches(nb::module_& module);

}  // namespace gusset::python
