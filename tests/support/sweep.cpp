#include "tests/support/sweep.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include <fmt/format.h>

namespace gusset::test {
namespace {

std::vector<std::pair<Symmetry, Kind>> symmetries(std::optional<Kind> kind) {
  if (!kind) {
    return {{Symmetry::positive_definite, Kind::definite},
            {Symmetry::symmetric, Kind::indefinite},
            {Symmetry::general, Kind::general},
            {Symmetry::automatic, Kind::definite},
            {Symmetry::automatic, Kind::indefinite},
            {Symmetry::automatic, Kind::general}};
  }
  std::vector<std::pair<Symmetry, Kind>> accepting{{Symmetry::automatic, *kind}, {Symmetry::general, *kind}};
  if (kind != Kind::general) accepting.emplace_back(Symmetry::symmetric, *kind);
  if (kind == Kind::definite) accepting.emplace_back(Symmetry::positive_definite, *kind);
  return accepting;
}

std::vector<Choice> configurations(const Sweep& sweep) {
  std::vector<Choice> all;
  for (const bool is_float : {false, true}) {
    for (const Storage storage : {Storage::full, Storage::band, Storage::sparse}) {
      for (const auto& [symmetry, kind] : symmetries(sweep.kind)) {
        for (const auto precision : {Precision::double_, Precision::mixed, Precision::single, Precision::automatic}) {
          for (const Kernels kernels : {Kernels::tuned, Kernels::vendor}) {
            const Choice choice{
                {sweep.backend, storage, symmetry, precision, Ordering::automatic, kernels}, kind, is_float};
            if (symmetry == Symmetry::symmetric && !choice.has_ldlt()) continue;
            if (kernels == Kernels::vendor && (choice.is_cluster() || storage == Storage::sparse)) continue;
            if (sweep.only(choice)) all.push_back(choice);
          }
        }
      }
    }
  }
  return all;
}

bool passes(const Choice& choice, const std::function<void(const Choice&)>& body) {
  using Log = doctest::IReporter;
  INFO(choice.describe());
  const int earlier_notes = Log::get_num_stringified_contexts();
  try {
    body(choice);
    return true;
  } catch (const std::exception& error) {
    std::string notes;  // the INFO scopes that the exception passed through
    for (int at = earlier_notes; at < Log::get_num_stringified_contexts(); ++at) {
      notes += fmt::format("\n  while: {}", Log::get_stringified_contexts()[at].c_str());
    }
    FAIL_CHECK("unexpected exception: " << std::string(error.what()) << notes);
  } catch (const doctest::detail::TestFailureException&) {
    return false;  // a REQUIRE, which has said why
  }
  return false;
}

}  // namespace

bool quick() {
  const char* value = std::getenv("GUSSET_TEST_QUICK");
  return value != nullptr && std::string_view(value) == "1";
}

std::string Choice::describe() const {
  constexpr std::array kinds{"definite", "indefinite", "general"};
  return fmt::format("{} {}<{}> symmetry={} precision={} kernels={}, {} matrix, case {}", settings.backend,
                     to_string(settings.storage), is_float ? "float" : "double", to_string(settings.symmetry),
                     to_string(settings.precision), to_string(settings.kernels), kinds[static_cast<int>(kind)], index);
}

void run(const Sweep& sweep, const std::function<void(const Choice&)>& body) {
  std::vector<Choice> choices = configurations(sweep);
  double share = sweep.backend == "cuda" ? sweep.cuda_share : sweep.share;
  if (quick() && !sweep.whole_when_quick) {
    share = std::max(share / 30, std::min(share, 4.0 / static_cast<double>(std::ssize(choices) * sweep.cases)));
  }
  double step = 0;
  for (const char letter : current_test()) step = std::fmod(31 * step + letter, 10'007);
  int runs = 0;
  int failures = 0;
  for (Choice& choice : choices) {
    for (choice.index = 0; choice.index < sweep.cases; ++choice.index) {
      // Multiples of the golden ratio fill [0, 1) evenly, and fall into step with none of the loops above.
      if (std::fmod(++step * std::numbers::phi, 1.0) >= share) continue;
      ++runs;
      if (passes(choice, body)) continue;
      if (++failures == 3) return;
      break;
    }
  }
  REQUIRE(runs > 0);
}

}  // namespace gusset::test
