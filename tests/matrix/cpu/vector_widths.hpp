#pragma once

#include <doctest/doctest.h>

#include "matrix/cpu/vectorised.hpp"

namespace gusset::test {

/// Runs the body with the kernels of this processor, and of each with narrower vectors.
template <class Body>
void for_each_vector_width(const Body& body) {
  struct Widen {
    ~Widen() { detail::cpu::limit_vector_bytes(64); }
  } const widen;
  for (int bytes = detail::cpu::vector_bytes(); bytes >= 16; bytes /= 2) {
    INFO(bytes << " bytes");
    detail::cpu::limit_vector_bytes(bytes);
    body();
  }
}

}  // namespace gusset::test
