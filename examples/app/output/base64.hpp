#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <span>
#include <string_view>

namespace app {

/// Writes bytes as one padded base64 block.
inline void write_base64(std::ostream& out, std::span<const std::byte> bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<char, 4096> text{};
  while (!bytes.empty()) {
    std::size_t size = 0;
    const auto encode = [&](std::size_t count) {
      std::uint32_t group = 0;
      for (std::size_t k = 0; k < 3; ++k)
        group = group << 8 | (k < count ? std::to_integer<std::uint32_t>(bytes[k]) : 0);
      for (std::size_t k = 0; k < 4; ++k) text[size + k] = k <= count ? digits[group >> (18 - 6 * k) & 63] : '=';
      bytes = bytes.subspan(count);
      size += 4;
    };
    while (size < text.size() && bytes.size() >= 3) encode(3);
    if (size < text.size() && !bytes.empty()) encode(bytes.size());
    out.write(text.data(), static_cast<std::streamsize>(size));
  }
}

}  // namespace app
