// A failure at each device allocation and CUDA library call in turn.
#include "tests/support/faults.hpp"

#include "tests/support/checks.hpp"

namespace gusset::test {

TEST_SUITE("cuda-load") {
  TEST_CASE("each device failure is a ResourceError that leaks nothing and leaves the matrix usable") {
    for_each_accurate({.backend = "cuda", .only = &Choice::is_explicit}, [](const auto& config) {
      const Problem A = dominant_band(config.kind, 70, 20);
      const Dense B = loads(A.n, 2);
      const Index bytes = detail::device_bytes_in_use();
      long fault = 0;
      for (bool fired = true; fired; fault += quick() ? 5 : 1) {
        INFO("fault " << fault);
        auto K = config.assemble(A);
        bool finished = false;
        fired = with_fault(fault, [&] {
          solve(*K, B);
          finished = true;
        });
        REQUIRE(finished != fired);
        require_solves(config, *K, A, B);
        REQUIRE(entries(*K) == A.dense());
        K.reset();
        REQUIRE(detail::device_bytes_in_use() == bytes);
      }
      REQUIRE(fault > 5);
    });
  }

  TEST_CASE("a device failure while new values are assigned loses none of them") {
    const Pattern pattern = Pattern::band(2, 1, 1);
    const std::vector<int> offsets{0, 2, 4}, columns{0, 1, 0, 1};
    const ValueMap map(pattern, {offsets, columns});
    const auto K = make_matrix<double>(pattern, {.backend = "cuda", .storage = Storage::sparse});
    bool fired = true;
    for (long fault = 0; fired; ++fault) {
      K->assign(map, std::vector{1.0, 0.0, 0.0, 1.0});
      K->factorize();
      fired = with_fault(fault, [&] { K->assign(map, std::vector{3.0, 1.0, 1.0, 3.0}); });
      CHECK(K->log_det() == doctest::Approx(std::log(8.0)));
      CHECK((fired || fault > 0));
    }
  }

  TEST_CASE("under backend auto, a device failure is solved on the CPU, also on cached factors and for a determinant") {
    // The smallest of these sizes that "auto" sends to the GPU.
    std::optional<Problem> A;
    std::unique_ptr<MetaMat<double>> K;
    const Config<double> config{{.settings = {.storage = Storage::full}}};
    for (Index n = 512; !K || K->report().backend != "cuda"; n *= 2) {
      REQUIRE(n <= 16384);
      A = dominant_band(Kind::definite, n, 5);
      K = config.assemble(*A);
      K->factorize();
    }
    K.reset();

    const Dense B = loads(A->n);
    const Index bytes = detail::device_bytes_in_use();
    const double log_det = config.assemble(*A)->log_det();
    for (const std::string_view call : {"first solve", "later solve", "determinant"}) {
      bool fired = true;
      for (long fault = 0; fired; fault = (quick() ? 30 : 3) * fault + 1) {
        INFO("n = " << A->n << ", " << call << ", fault " << fault);
        K = config.assemble(*A);
        if (call != "first solve") K->factorize();
        bool right = false;
        fired = with_fault(fault, [&] {
          right = call == "determinant" ? K->log_det() == doctest::Approx(log_det)
                                        : residual(*A, solve(*K, B), B) / config.epsilon() < 30;
        });
        REQUIRE(right);
        REQUIRE(K->report().backend == (fired ? "cpu" : "cuda"));
        REQUIRE(K->report().fallback.has_value() == fired);
        K.reset();
        REQUIRE(detail::device_bytes_in_use() == bytes);
      }
    }
  }
}

}  // namespace gusset::test
