#include "output/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <png.h>
#include <gusset/errors.hpp>

#include "elements/vector3.hpp"

namespace app {
namespace {

constexpr int shades = 17;  ///< of each band; the darkest draws lines

/// Twice the signed area of the triangle from, to, (x, y).
double side(const Vector3& from, const Vector3& to, double x, double y) {
  return (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0]);
}

}  // namespace

Canvas::Canvas(int width, int height, std::span<const Colour> bands)
    : width_(width),
      height_(height),
      bands_(static_cast<int>(bands.size())),
      pixels_(width * height, static_cast<std::uint8_t>(bands_ * shades)),
      depths_(width * height, -std::numeric_limits<float>::infinity()) {
  for (const Colour& band : bands) {
    for (int shade = 0; shade < shades; ++shade) {
      const double brightness = shade == 0 ? 0.4 : 0.6 + 0.4 * shade / (shades - 1);
      std::ranges::transform(band, palette_.emplace_back().begin(),
                             [&](std::uint8_t channel) { return static_cast<std::uint8_t>(channel * brightness); });
    }
  }
  palette_.push_back({255, 255, 255});
  palette_.push_back({190, 190, 190});
}

void Canvas::paint(const Vertex& a, const Vertex& b, const Vertex& c, double light, bool outlined) {
  const double area = side(a.position, b.position, c.position[0], c.position[1]);
  if (!(std::abs(area) > 1e-12)) return;
  const auto range = [&](int axis, int size) {
    const auto [low, high] = std::minmax({a.position[axis], b.position[axis], c.position[axis]});
    return std::pair(static_cast<int>(std::clamp<double>(std::ceil(low), 0, size)),
                     static_cast<int>(std::clamp<double>(std::floor(high), -1, size - 1)));
  };
  const auto [left, right] = range(0, width_);
  const auto [top, bottom] = range(1, height_);
  if (left > right || top > bottom) return;
  const int shade = 1 + static_cast<int>(std::lround(light * (shades - 2)));
  // Each of the two faces that meet at a line draws half of its width. As c's weight, that half is:
  const Vector3 ab = b.position - a.position;
  const double line = outlined ? 0.6 * std::hypot(ab[0], ab[1]) / std::abs(area) : -1;
  const double per_area = 1 / area;
  constexpr double seam = -1e-9;  // a pixel on a shared side is not lost to rounding

  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      const double wa = side(b.position, c.position, x, y) * per_area;
      const double wb = side(c.position, a.position, x, y) * per_area;
      const double wc = 1 - wa - wb;
      if (wa < seam || wb < seam || wc < seam) continue;
      const auto depth = static_cast<float>(wa * a.position[2] + wb * b.position[2] + wc * c.position[2]);
      const int pixel = y * width_ + x;
      if (depth <= depths_[pixel]) continue;
      depths_[pixel] = depth;
      const double level = wa * a.level + wb * b.level + wc * c.level;
      const int band = std::clamp(static_cast<int>(level * bands_), 0, bands_ - 1);
      pixels_[pixel] = static_cast<std::uint8_t>(band * shades + (wc < line ? 0 : shade));
    }
  }
}

void Canvas::stroke(const Vertex& a, const Vertex& b) {
  constexpr double half_width = 3;
  const double angle = std::atan2(b.position[1] - a.position[1], b.position[0] - a.position[0]);
  const Vector3 along{half_width * std::cos(angle), half_width * std::sin(angle), 0};
  const auto corner = [&](const Vertex& end, double forwards, double sideways) {
    return Vertex{end.position + forwards * along + Vector3{-sideways * along[1], sideways * along[0], half_width},
                  end.level};
  };
  paint(corner(a, -1, -1), corner(a, -1, 1), corner(b, 1, 1), 0.8, false);
  paint(corner(a, -1, -1), corner(b, 1, 1), corner(b, 1, -1), 0.8, false);
}

void Canvas::trace(const Vector3& a, const Vector3& b) {
  const int steps = 1 + static_cast<int>(std::min<double>(std::hypot(b[0] - a[0], b[1] - a[1]), width_ + height_));
  for (int step = 0; step <= steps; ++step) {
    const Vector3 point = a + static_cast<double>(step) / steps * (b - a);
    if (!(point[0] >= 0 && point[0] < width_ - 1 && point[1] >= 0 && point[1] < height_ - 1)) continue;
    const int corner = static_cast<int>(point[1]) * width_ + static_cast<int>(point[0]);
    for (const int pixel : {corner, corner + 1, corner + width_, corner + width_ + 1}) {
      if (std::isinf(depths_[pixel])) pixels_[pixel] = static_cast<std::uint8_t>(palette_.size() - 1);
    }
  }
}

std::vector<std::byte> Canvas::png() const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width_;
  image.height = height_;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = static_cast<png_uint_32>(palette_.size());
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, palette_.data()) == 0) {
    throw gusset::ResourceError(std::string("cannot encode the picture: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace app
