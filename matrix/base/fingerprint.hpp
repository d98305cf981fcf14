#pragma once

#include <span>
#include <string_view>

#include "matrix/base/random.hpp"
#include "matrix/base/scalar.hpp"

namespace gusset::detail {

/// A hash of numbers and lists of them, by which the ranks of a cluster find out whether they were given the same.
class Fingerprint {
 public:
  template <class... Parts>
  static std::uint64_t of(const Parts&... parts) {
    Fingerprint print;
    (print.add(parts), ...);
    return print.bits_;
  }

 private:
  void mix(std::uint64_t more) { bits_ = scramble(bits_ ^ more); }

  template <class Item>
  void add(const Item& item) {
    if constexpr (std::ranges::contiguous_range<Item>) {
      const auto bytes = std::as_bytes(std::span(item));
      mix(std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    } else {
      static_assert(std::is_arithmetic_v<Item> || std::is_enum_v<Item> || ComplexScalar<Item>);
      add(std::span(&item, 1));
    }
  }

  void add(Indices list) {
    for (Index at = 0; at < list.size(); ++at) mix(list[at]);
  }

  template <class T>
  void add(MatrixView<T> A) {
    for (Index j = 0; j < A.cols; ++j) add(std::span(A.data + j * A.stride, A.rows));
  }

  std::uint64_t bits_ = 0;
};

}  // namespace gusset::detail
