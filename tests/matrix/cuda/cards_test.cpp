// The profiles of other cards. GUSSET_TEST_CARD imposes one on every suite; these cases run under each of them.
#include "tests/support/cards.hpp"

#include "tests/support/checks.hpp"

namespace gusset::test {

TEST_SUITE("cuda") {
  TEST_CASE("every storage and method solves within the shared memory of each card") {
    for (const Card& card : {turing, ampere, ada}) {
      const ImposedCard imposed(card);
      INFO("compute capability " << card.major << "." << card.minor);
      for_each_accurate({.backend = "cuda", .only = &Choice::is_explicit, .share = 0.5}, [](const auto& config) {
        const Problem A = dominant_band(config.kind, 520, 130);
        const auto K = config.assemble(A);
        for (const Index columns : {1, 20}) require_solves(config, *K, A, loads(A.n, columns));
      });
    }
  }
}

TEST_SUITE("cuda-load") {
  TEST_CASE("on a card with slow doubles, a stiffness that is shifted past a few modes keeps float factors") {
    const ImposedCard imposed(ampere);
    Problem A = Block{10, 10, 10}.clamped();
    for (Entry& entry : A.entries) entry.value *= entry.row == entry.col ? 0.98 : 1;
    for (const Storage storage : {Storage::full, Storage::sparse}) {
      const auto K = Config<double>{{.settings = {"cuda", storage}}}.assemble(A);
      CHECK(residual(A, solve(*K, loads(A.n)), loads(A.n)) < 30 * 0x1p-53);
      CHECK((K->report().factorization == Factorization::ldlt && K->report().precision == Precision::mixed));
    }
  }

  // docs/gpus.md has a profiler count this case's operations.
  TEST_CASE("a card with slow doubles factors every storage and method in floats") {
    const ImposedCard imposed(ada);
    double flops = 0;
    const auto only = [](const Choice& choice) {
      return choice.is_mixed() && choice.is_explicit() && choice.settings.kernels == Kernels::tuned;
    };
    for_each_accurate({.backend = "cuda", .only = only, .whole_when_quick = true}, [&](const auto& config) {
      Couplings couplings = band_couplings(2048, 2);
      for (Index i = 0; i < 2048; ++i)
        for (Index j = i % 7; j < i - 2; j += 7)
          if (!config.is_band() || i - j < 600) couplings.emplace_back(i, j);
      const Problem A = dominant(config.kind, 2048, couplings);
      const auto K = config.assemble(A);
      require_solves(config, *K, A, loads(A.n));
      REQUIRE(K->report().precision == Precision::mixed);
      flops += K->report().flops;
    });
    MESSAGE(flops << " flops in all");
  }
}

}  // namespace gusset::test
