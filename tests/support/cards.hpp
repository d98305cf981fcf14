// The profiles of cards other than Hopper, which a test can impose on the GPU that it has.
#pragma once

#include <cstdlib>
#include <string_view>

#include "matrix/backend/backend.hpp"
#include "matrix/cuda/card.hpp"

namespace gusset::test {

using detail::cuda::Card;

constexpr Card turing{7, 5, 32, 36, 65'536, 1.545e9, 416e9, 8e9};   // Quadro RTX 4000
constexpr Card ampere{8, 6, 64, 48, 101'376, 1.56e9, 448e9, 16e9};  // RTX A4000
constexpr Card ada{8, 9, 64, 128, 101'376, 2.52e9, 1008e9, 24e9};   // GeForce RTX 4090

/// The one that GUSSET_TEST_CARD names, or null if that is not set.
inline const Card* card_for_all_tests() {
  const char* const name = std::getenv("GUSSET_TEST_CARD");
  if (name == nullptr) return nullptr;
  for (const auto& [known, card] : {std::pair{"turing", &turing}, {"ampere", &ampere}, {"ada", &ada}})
    if (std::string_view(name) == known) return card;
  throw InputError("GUSSET_TEST_CARD must be turing, ampere or ada");
}

inline void impose(const Card* card) {
  reinterpret_cast<void (*)(const Card*)>(detail::module_entry("cuda", detail::cuda::impose_card_entry))(card);
}

/// While it lives. It must outlive the matrices.
class ImposedCard {
 public:
  explicit ImposedCard(const Card& card) { impose(&card); }
  ImposedCard(const ImposedCard&) = delete;
  ImposedCard& operator=(const ImposedCard&) = delete;
  ~ImposedCard() { impose(earlier_); }

 private:
  const Card* earlier_ = card_for_all_tests();
};

}  // namespace gusset::test
