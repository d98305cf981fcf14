// Factors that are larger than the GPU's memory.
#include <complex>
#include <future>

#include <gusset/full_mat.hpp>

#include "tests/support/cards.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faults.hpp"

namespace gusset::test {
namespace {

bool streams(const Report& report) { return report.fallback.value_or("").ends_with("stream from host memory"); }

/// A cube of unknowns, each coupled to its six neighbours: few entries, and much fill.
Problem lattice(Kind kind, Index edge) {
  Couplings couplings;
  for (Index i = 0; i < edge * edge * edge; ++i)
    for (const Index step : {Index{1}, edge, edge * edge})
      if (i / step % edge > 0) couplings.emplace_back(i, i - step);
  return dominant(kind, edge * edge * edge, couplings);
}

/// An unsymmetric full one has its rows reversed, so that every panel exchanges rows with others.
Problem too_large(const Choice& choice) {
  if (choice.is_tree()) return lattice(choice.kind, 18);
  Problem A = dominant_band(choice.kind, 701, 700);
  for (Entry& entry : A.entries) entry.row = choice.kind == Kind::general ? A.n - 1 - entry.row : entry.row;
  return {A.kind, A.n, A.entries};
}

/// The memory_limit that a refusal asks for.
template <class Factor>
Index least_limit(const Factor& factor_under) {
  const std::string message = require_error<ResourceError>([&] { factor_under(1); }, {"memory_limit"}).what();
  return std::stoll(message.substr(message.find_first_of("0123456789")));
}

template <class T>
std::unique_ptr<MetaMat<T>> limited(const Config<T>& config, const Problem& A, Index limit) {
  auto K = config.assemble(A);
  Settings settings = config.settings;
  settings.memory_limit = limit;
  K->configure(settings);
  return K;
}

bool can_stream(const Choice& choice) {
  return !choice.is_band() && choice.settings.kernels == Kernels::tuned && choice.is_explicit();
}

}  // namespace

TEST_SUITE("cuda") {
  TEST_CASE("streamed factors keep within memory_limit, and solve as whole ones do") {
    for_each({.backend = "cuda", .only = can_stream, .cases = 2}, [](const auto& config) {
      const Problem A = too_large(config);
      const Dense B = loads(A.n);
      auto whole = config.assemble(A);
      solve(*whole, B);
      const Index needed = whole->report().peak_bytes;
      const int steps = whole->report().iterations;
      const bool own_factors = config.settings.precision == (config.is_float ? Precision::single : Precision::double_);
      const double log_det = own_factors ? whole->log_det() : 0;
      const int sign = own_factors ? whole->sign_det() : 0;
      whole.reset();

      const Index limit =
          config.index == 0 ? least_limit([&](Index bytes) { solve(*limited(config, A, bytes), B); }) : needed * 9 / 10;
      const Index before = detail::device_bytes_in_use();
      detail::take_peak_device_bytes();
      const auto K = limited(config, A, limit);
      const Dense X = solve(*K, B);
      REQUIRE(streams(K->report()));
      REQUIRE(K->report().peak_bytes <= limit);
      REQUIRE(detail::take_peak_device_bytes() - before <= limit);
      REQUIRE(K->report().iterations <= steps + 1);
      REQUIRE(residual(A, X, B) / config.epsilon() < 30);
      require_solves_transposed(config, *K, A, loads(A.n, 19));
      if (!own_factors) return;
      REQUIRE(K->log_det() == doctest::Approx(log_det).epsilon(1000 * config.epsilon()));
      REQUIRE(K->sign_det() == sign);
      if (A.kind != Kind::general) REQUIRE(K->inertia() == diagonal_signs(A));
    });
  }

  TEST_CASE("streamed complex factors solve in every form") {
    using Complex = std::complex<double>;
    for (const Storage storage : {Storage::sparse, Storage::full})
      for (const Symmetry symmetry : {Symmetry::positive_definite, Symmetry::symmetric, Symmetry::general})
        for (const Precision precision : {Precision::double_, Precision::mixed}) {
          if (quick() && (symmetry == Symmetry::general) != (precision == Precision::mixed)) continue;
          INFO(std::string(to_string(storage)) << ", " << std::string(to_string(symmetry)));
          const Kind kind = symmetry == Symmetry::general ? Kind::general : Kind::definite;
          const Problem A = storage == Storage::full ? dominant_band(kind, 500, 499) : lattice(kind, 19);
          Settings settings{"cuda", storage, symmetry, precision};
          const auto K = make_matrix<Complex>(A.pattern, settings);
          std::vector<Complex> x(A.n), b(A.n);
          for (Index i = 0; i < A.n; ++i) x[i] = {1, double(i % 3)};
          for (const auto& [i, j, value] : A.entries) {
            const double turn = symmetry != Symmetry::positive_definite ? 0.25 : 0.25 * ((i > j) - (i < j));
            K->add(i, j, value * Complex(1, turn));
            b[i] += value * Complex(1, turn) * x[j];
          }
          K->factorize();
          settings.memory_limit = K->report().peak_bytes * 7 / 8;
          K->configure(settings);
          K->solve({b.data(), A.n, 1}, {b.data(), A.n, 1});
          REQUIRE((streams(K->report()) && K->report().precision == precision));
          for (Index i = 0; i < A.n; ++i) REQUIRE(std::abs(b[i] - x[i]) < 1e-13);
        }
  }

  TEST_CASE("streamed factors give the same bits again, outlive their matrix in clones, and name a bad pivot") {
    for (const Storage storage : {Storage::sparse, Storage::full}) {
      const Config<double> config{{{"cuda", storage, Symmetry::positive_definite, Precision::double_}}};
      const Problem A = too_large(config);
      const Dense B = loads(A.n, 2);
      const Index limit = least_limit([&](Index bytes) { limited(config, A, bytes)->factorize(); }) * 5 / 4;
      auto K = limited(config, A, limit);
      const Dense X = solve(*K, B);
      REQUIRE(solve(*limited(config, A, limit), B) == X);

      const auto first = K->clone(), second = K->clone();
      *K *= 2;
      Dense halved = solve(*K, B);
      for (double& value : halved.values) value *= 2;
      REQUIRE(residual(A, halved, B) / config.epsilon() < 30);
      K->set(A.n / 2, A.n / 2, -1);
      require_error<InputError>([&] { K->factorize(); }, {"equation " + std::to_string(A.n / 2), "is negative"});
      K.reset();
      auto beside = std::async(std::launch::async, [&] { return solve(*first, B); });
      REQUIRE(residual(A, solve(*second, B), B) / config.epsilon() < 30);
      REQUIRE(residual(A, beside.get(), B) / config.epsilon() < 30);
      REQUIRE((streams(first->report()) && first->report().factorizations == 1));
    }
  }

  TEST_CASE("a singular model is refused, or solved if balanced, while its factors stream") {
    const Problem A = Block{9, 9, 9}.stiffness({});
    Config<double> config{{{"cuda", Storage::sparse, Symmetry::automatic, Precision::double_}}};
    config.settings.singular = Singular::balanced;
    const auto whole = config.assemble(A);
    const Dense B = multiply(*whole, loads(A.n));
    solve(*whole, B);
    const Index limit = whole->report().peak_bytes * 4 / 5;
    const auto K = limited(config, A, limit);
    CHECK(residual(A, solve(*K, B), B) / config.epsilon() < 100);
    CHECK((streams(K->report()) && K->report().nullity == 6));
    config.settings.singular = Singular::refuse;
    require_singular(*limited(config, A, limit), B);
  }
}

TEST_SUITE("cuda-load") {
  TEST_CASE("a device failure while factors stream leaks nothing and leaves the matrix usable") {
    for (const Storage storage : {Storage::sparse, Storage::full}) {
      const Config<double> config{{{"cuda", storage, Symmetry::general, Precision::double_}, Kind::general}};
      const Problem A = too_large(config);
      const Dense B = loads(A.n);
      const Index limit = least_limit([&](Index bytes) { solve(*limited(config, A, bytes), B); }) * 3 / 2;
      const Index bytes = detail::device_bytes_in_use();
      bool fired = true;
      for (long fault = 0; fired; fault += 1 + fault / (quick() ? 1 : 8)) {
        INFO("fault " << fault);
        auto K = limited(config, A, limit);
        fired = with_fault(fault, [&] { solve(*K, B); });
        REQUIRE(residual(A, solve(*K, B), B) / config.epsilon() < 30);
        REQUIRE(streams(K->report()));
        K.reset();
        REQUIRE(detail::device_bytes_in_use() == bytes);
      }
    }
  }

  TEST_CASE("on a card that is too small, auto streams if that beats the CPU") {
    const Problem A = dominant_band(Kind::indefinite, 4000, 3);
    const Dense B = loads(A.n);
    for (const int threads : {1, 64}) {
      Card card = ada;
      card.memory = threads == 1 ? 180e6 : 80e6;
      const ImposedCard imposed(card);
      solve(*Config<double>{{.settings = {"cuda"}}}.assemble(lattice(Kind::definite, 2)), loads(8));  // starts CUDA
      const auto K = Config<double>{{.settings = {.storage = Storage::full, .threads = threads}}}.assemble(A);
      CHECK(residual(A, solve(*K, B), B) < 30 * 0x1p-53);
      CHECK(K->report().backend == (threads == 1 ? "cuda" : "cpu"));
      CHECK(streams(K->report()) == (threads == 1));
      CHECK(K->inertia() == diagonal_signs(A));
    }
  }
}

}  // namespace gusset::test
