#include "output/vtu.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#include <fmt/core.h>

#include "output/base64.hpp"
#include "output/polar.hpp"
#include "output/text.hpp"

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

/// In VTK's order, a linear wedge's first triangle faces away from its second, and a quadratic edge has its ends first.
std::vector<Id> vtk_connectivity(const Model& model) {
  std::vector<Id> nodes = model.connectivity;
  for (const Element& element : model.elements) {
    const std::span own = std::span(nodes).subspan(element.first_node);
    const bool is_wedge = element.type == ElementType::c3d6;
    if (is_wedge || (traits(element.type).is_member() && traits(element.type).nodes == 3)) std::swap(own[1], own[2]);
    if (is_wedge) std::swap(own[4], own[5]);
  }
  return nodes;
}

/// An array for each instance, which has its name, and its number in the arrays `instance`.
void write_instances(std::ostream& out, const Model& model) {
  if (model.instances.size() < 2) return;
  out << "<FieldData>\n";
  for (std::size_t k = 1; k < model.instances.size(); ++k) {
    out << fmt::format(R"(<DataArray type="Int32" Name="{}" NumberOfTuples="1" format="ascii">{}</DataArray>)",
                       xml_text(model.instances[k]), k)
        << '\n';
  }
  out << "</FieldData>\n";
}

}  // namespace

VtuWriter::VtuWriter(std::ostream& out, const Model& model) : out_(&out), model_(&model) {
  out << fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}" header_type="UInt64">
<UnstructuredGrid>
)",
                     std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian");
  write_instances(out, model);
  out << fmt::format("<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n", model.nodes.size(),
                     model.elements.size());
  write_array(out, "Points", collect(model.nodes, &Node::position), 3);
  out << "</Points>\n<Cells>\n";
  write_array(out, "connectivity", vtk_connectivity(model));
  const auto end_of = [](const Element& element) -> Id { return element.first_node + traits(element.type).nodes; };
  const auto type_of = [](const Element& element) { return traits(element.type).vtk_cell; };
  write_array(out, "offsets", collect(model.elements, end_of));
  write_array(out, "types", collect(model.elements, type_of));
  out << "</Cells>\n<PointData Scalars=\"von_mises\" Vectors=\"U\">\n";
  write_array(out, "node", collect(model.nodes, &Node::number));
  if (model.instances.size() > 1)
    write_array(out, "instance", collect(model.nodes, [](const Node& node) -> Id { return node.instance; }));
}

void VtuWriter::add(const StepResult& result, const std::string& suffix) {
  add_part(result, suffix);
  if (result.mode > 0) return;
  write_array(*out_, "von_mises" + suffix, result.von_mises);
  if (!result.temperatures.empty()) write_array(*out_, "NT" + suffix, result.temperatures);
  if (!result.imaginary) return;
  add_part(*result.imaginary, "_imag" + suffix);
  for (const Polar& polar : polar_parts) {
    std::vector<double> values(model_->translations());
    std::ranges::transform(std::span(result.displacements).first(values.size()), result.imaginary->displacements,
                           values.begin(), polar.of);
    write_array(*out_, fmt::format("U_{}{}", polar.name, suffix), values, 3);
  }
}

void VtuWriter::add_part(const StepResult& result, const std::string& suffix) {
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
}

void VtuWriter::finish(const StepResult* state) {
  *out_ << "</PointData>\n<CellData>\n";
  const auto material_of = [&](const Element& element) { return model_->sections[element.section].material + 1; };
  write_array(*out_, "element", collect(model_->elements, &Element::number));
  if (model_->instances.size() > 1)
    write_array(*out_, "instance",
                collect(model_->elements, [](const Element& element) -> Id { return element.instance; }));
  write_array(*out_, "material", collect(model_->elements, material_of));
  for (const StepResult* part = state; part != nullptr && !part->end_forces.empty(); part = part->imaginary.get()) {
    for (const int end : {1, 2}) {
      const auto at_end = [&](const Element& element) {
        const int last = std::clamp(traits(element.type).nodes - 1, 1, 2);  // solids and shells have three zeros
        return part->end_forces[&element - model_->elements.data()][end == 1 ? 0 : last];
      };
      write_array(*out_, fmt::format("SF{}{}", end, part == state ? "" : "_imag"), collect(model_->elements, at_end),
                  6);
    }
  }
  *out_ << "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
}

}  // namespace app
