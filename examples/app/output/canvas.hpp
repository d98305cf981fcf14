#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "deck/model.hpp"

namespace app {

using Colour = std::array<std::uint8_t, 3>;

/// A white image with a depth buffer, on which triangles are painted in contour bands.
class Canvas {
 public:
  struct Vertex {
    Vector3 position{};  ///< pixels to the right, down, and towards the viewer
    double level = 0;    ///< 0 to 1 runs through the bands
  };

  /// At most 14 bands.
  Canvas(int width, int height, std::span<const Colour> bands);

  /// `light` runs from 0, edge-on to the lamp, to 1. If `outlined`, the side from a to b is drawn as a line.
  void paint(const Vertex& a, const Vertex& b, const Vertex& c, double light, bool outlined);

  /// A thick line with square ends.
  void stroke(const Vertex& a, const Vertex& b);

  /// A thin grey line behind everything else.
  void trace(const Vector3& a, const Vector3& b);

  std::vector<std::byte> png() const;

 private:
  int width_;
  int height_;
  int bands_;
  std::vector<Colour> palette_;       ///< every band in every shade, then white and grey
  std::vector<std::uint8_t> pixels_;  ///< in `palette_`, row by row
  std::vector<float> depths_;
};

}  // namespace app
