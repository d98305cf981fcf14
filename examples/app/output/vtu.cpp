#include "output/vtu.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#include <fmt/core.h>

#include "output/base64.hpp"

namespace app {
namespace {

template <class T>
constexpr std::string_view type_name() {
  if constexpr (std::is_same_v<T, Id>) return "Int32";
  if constexpr (std::is_same_v<T, std::uint8_t>) return "UInt8";
  return "Float64";
}

/// An item is one scalar, or a std::array of doubles. The data are a byte count and then the bytes.
template <class Items>
void write_array(std::ostream& out, std::string_view name, const Items& items, int components = 1) {
  using T = typename Items::value_type;
  out << fmt::format(R"(<DataArray type="{}" Name="{}"{} format="binary">)", type_name<T>(), name,
                     components > 1 ? fmt::format(R"( NumberOfComponents="{}")", components) : "");
  const std::array<std::uint64_t, 1> size{items.size() * sizeof(T)};
  write_base64(out, std::as_bytes(std::span(size)));
  write_base64(out, std::as_bytes(std::span(items)));
  out << "</DataArray>\n";
}

template <class Item, class Get>
auto collect(const std::vector<Item>& items, Get get) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Get, const Item&>>> values(items.size());
  std::ranges::transform(items, values.begin(), get);
  return values;
}

}  // namespace

VtuWriter::VtuWriter(std::ostream& out, const Model& model) : out_(&out), model_(&model) {
  out << fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}" header_type="UInt64">
<UnstructuredGrid>
<Piece NumberOfPoints="{}" NumberOfCells="{}">
<Points>
)",
                     std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian", model.nodes.size(),
                     model.elements.size());
  write_array(out, "Points", collect(model.nodes, &Node::position), 3);
  out << "</Points>\n<Cells>\n";
  write_array(out, "connectivity", model.connectivity);
  const auto end_of = [](const Element& element) -> Id { return element.first_node + traits(element.type).nodes; };
  const auto type_of = [](const Element& element) { return traits(element.type).vtk_cell; };
  write_array(out, "offsets", collect(model.elements, end_of));
  write_array(out, "types", collect(model.elements, type_of));
  out << "</Cells>\n<PointData Scalars=\"von_mises\" Vectors=\"U\">\n";
  write_array(out, "node", collect(model.nodes, &Node::number));
}

void VtuWriter::add(const StepResult& result, const std::string& suffix) {
  const auto write_field = [&](const char* along, const char* about, std::span<const double> field) {
    write_array(*out_, along + suffix, field.first(model_->translations()), 3);
    if (model_->has_rotations) write_array(*out_, about + suffix, field.last(model_->translations()), 3);
  };
  write_field("U", "UR", result.displacements);
  if (result.mode > 0) return;
  write_field("RF", "RM", result.forces);
  // VTK's symmetric tensors are xx, yy, zz, xy, yz, xz.
  const auto in_vtk_order = [](const Stress& s) { return Stress{s[0], s[1], s[2], s[3], s[5], s[4]}; };
  write_array(*out_, "S" + suffix, collect(result.stresses, in_vtk_order), 6);
  write_array(*out_, "von_mises" + suffix, result.von_mises);
  if (!result.temperatures.empty()) write_array(*out_, "NT" + suffix, result.temperatures);
}

void VtuWriter::finish(const StepResult* state) {
  *out_ << "</PointData>\n<CellData>\n";
  const auto material_of = [&](const Element& element) { return model_->sections[element.section].material + 1; };
  write_array(*out_, "element", collect(model_->elements, &Element::number));
  write_array(*out_, "material", collect(model_->elements, material_of));
  for (int end = 0; end < 2 && state != nullptr && !state->end_forces.empty(); ++end) {
    const auto at_end = [end](const EndForces& forces) { return forces[end]; };
    write_array(*out_, fmt::format("SF{}", end + 1), collect(state->end_forces, at_end), 6);
  }
  *out_ << "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
}

}  // namespace app
