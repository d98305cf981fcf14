// Patterns that exercise the ordering and the layout of the band.
#include <array>
#include <cmath>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

Sweep bands(const std::string& backend, Index cases, double share) {
  const auto only = [](const Choice& choice) { return choice.is_band() && choice.is_explicit(); };
  return {.backend = backend, .only = only, .cases = cases, .share = share};
}

Problem shuffled(const Problem& A) { return A.renumbered(Random(7).permutation(A.n)); }

/// Solves a dominant matrix, whose inertia is known and whose factors need no refinement.
template <class T>
Report check_dominant(const Config<T>& config, const Problem& A) {
  const auto K = config.assemble(A);
  require_solves(config, *K, A, loads(A.n, 3));
  Report report = K->report();
  REQUIRE(report.iterations <= (report.precision == Precision::mixed ? 5 : 1));
  require_solves_transposed(config, *K, A, loads(A.n));
  const Inertia signs = diagonal_signs(A);
  REQUIRE(K->sign_det() == (signs.negative % 2 == 0 ? 1 : -1));
  if (config.kind != Kind::general && config.has_inertia()) REQUIRE(K->inertia() == signs);
  return report;
}

}  // namespace

BACKEND_TEST("long shuffled bands are reordered and solved") {
  struct Shape {
    Index n;
    Index half_bandwidth;
  };
  static constexpr std::array<Shape, 6> shapes{
      {{4097, 1}, {3000, 31}, {2048, 33}, {2500, 64}, {1921, 129}, {700, 257}}};
  for_each(bands(backend, shapes.size(), 0.15), [](const auto& config) {
    const Index n = shapes[config.index].n;
    const Index half_bandwidth = shapes[config.index].half_bandwidth;
    INFO("n = " << n << ", half bandwidth " << half_bandwidth);
    const Report report = check_dominant(config, shuffled(dominant_band(config.kind, n, half_bandwidth)));
    REQUIRE(report.half_bandwidth >= half_bandwidth);
    REQUIRE(report.half_bandwidth <= 2 * half_bandwidth);
  });
}

// In a dominant matrix the coupling dies away within a few rows. In a solid it reaches from end to end, so a mistake
// where the two halves of a long band meet cannot hide.
BACKEND_TEST("a long solid solves without refinement and keeps its determinant when shuffled") {
  const Block block{3, 3, 63};
  std::vector<Index> supports;
  for (const Index z : {0, 16, 40, 63}) {
    for (Index i = 3 * block.node(0, 0, z); i < 3 * block.node(0, 0, z + 1); i += z == 0 ? 1 : 2) supports.push_back(i);
  }
  const std::array both{block.stiffness(supports), shuffled(block.stiffness(supports))};
  Sweep sweep = bands(backend, 1, 1);
  sweep.kind = Kind::definite;
  sweep.whole_when_quick = true;
  for_each_accurate(sweep, [&](const auto& config) {
    std::vector<double> log_dets;
    for (const Problem& A : both) {
      const auto K = config.assemble(A);
      const Dense B = loads(A.n, 2);
      const Dense X = solve(*K, B);
      require_path(config, A.kind, K->report());
      REQUIRE(scaled_backward_error(A, X, B) < 4 * K->report().tolerance);
      if (config.settings.precision == Precision::double_) REQUIRE(K->report().iterations <= 1);
      log_dets.push_back(K->log_det());
      if (quick()) return;
    }
    REQUIRE(std::abs(log_dets[0] / log_dets[1] - 1) < 1e-12);
  });
}

BACKEND_TEST("disconnected parts, arrowheads and ragged profiles") {
  constexpr Index n = 600;
  std::array<Couplings, 4> shapes;
  Random random(3);
  for (Index i = 1; i < n; ++i) {
    if (i % 150 > 2) shapes[0].insert(shapes[0].end(), {{i, i - 1}, {i, i - 2}});  // four parts and lone equations
    shapes[1].emplace_back(i, 0);
    shapes[2].emplace_back(n - 1, i - 1);
    shapes[3].emplace_back(i, i - 1 - random.below(i % 97 == 0 ? i : std::min<Index>(i, 5)));
  }
  for_each(bands(backend, 3 * shapes.size(), 0.4), [&](auto config) {
    const Problem A = dominant(config.kind, n, shapes[config.index / 3]);
    if (config.index % 3 == 0) config.settings.ordering = Ordering::natural;
    check_dominant(config, config.index % 3 == 2 ? shuffled(A) : A);
  });
}

BACKEND_TEST("a band with different widths below and above the diagonal") {
  static constexpr std::array<std::pair<Index, Index>, 4> widths{{{0, 3}, {5, 0}, {70, 2}, {1, 40}}};
  Sweep sweep = bands(backend, widths.size(), 1);
  sweep.kind = Kind::general;
  for_each(sweep, [](const auto& config) {
    const Index lower = widths[config.index].first;
    const Index upper = widths[config.index].second;
    Problem A = dominant_band(Kind::general, 300, std::max(lower, upper));
    std::erase_if(A.entries, [&](const Entry& at) { return at.row - at.col > lower || at.col - at.row > upper; });
    A.pattern = Pattern::band(A.n, lower, upper);
    check_dominant(config, A);
    require_error<InputError>([&] { config.zeros(A.pattern)->add(lower + 1, 0, 1); });
    require_error<InputError>([&] { config.zeros(A.pattern)->add(0, upper + 1, 1); });
  });
}

BACKEND_TEST("band LU exchanges rows across tiles") {
  // A dominant band whose rows are reversed in groups of 50, which puts the pivots up to 49 rows from the diagonal.
  constexpr Index n = 2050;
  const Problem sound = dominant_band(Kind::general, n, 6);
  std::vector<Entry> list = sound.entries;
  for (Entry& entry : list) entry.row += 49 - 2 * (entry.row % 50);
  const Problem A(Kind::general, n, list);
  const Index exchanges = n / 2;
  for_each({.backend = backend, .kind = A.kind, .only = &Choice::is_band, .share = 0.5}, [&](const auto& config) {
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(n, 2));
    if (K->report().precision != Precision::mixed) REQUIRE(K->report().iterations <= 1);
    require_solves_transposed(config, *K, A, loads(n));
    REQUIRE(K->sign_det() == ((diagonal_signs(sound).negative + exchanges) % 2 == 0 ? 1 : -1));
  });
}

BACKEND_TEST("each ordering is honoured, and auto never widens a good numbering") {
  static constexpr std::array orderings{Ordering::automatic, Ordering::natural, Ordering::rcm,
                                        Ordering::sloan,     Ordering::levels,  Ordering::coordinates};
  constexpr Index n = 500;
  const std::vector<Index> numbers = Random(2).permutation(n);
  Dense positions(n, 1);
  for (Index i = 0; i < n; ++i) positions(numbers[i]) = static_cast<double>(i);
  for_each(bands(backend, orderings.size(), 0.3), [&](auto config) {
    const Problem tidy = dominant_band(config.kind, n, 7);
    Problem A = tidy.renumbered(numbers);
    A.pattern.set_coordinates({positions.values.data(), n, 1});
    const Ordering ordering = config.settings.ordering = orderings[config.index];
    const Report report = check_dominant(config, A);
    REQUIRE((report.half_bandwidth <= 21) == (ordering != Ordering::natural));
    if (ordering != Ordering::automatic) {
      REQUIRE(report.ordering == ordering);
    } else {
      REQUIRE(check_dominant(config, tidy).half_bandwidth == 7);
    }
  });
}

BACKEND_TEST("a symmetric band whose pivots lie in other tiles is solved, by LU if need be") {
  // [[d I, I], [I, d I]] has the eigenvalues d + 1 and d - 1, and needs 2 x 2 pivots that span 200 rows.
  constexpr Index half = 200;
  const auto only = [](const Choice& choice) {
    return choice.is_band() && choice.settings.symmetry != Symmetry::general;
  };
  for_each({.backend = backend, .kind = Kind::indefinite, .only = only, .cases = 2, .share = 0.5}, [](auto config) {
    std::vector<Entry> list;
    for (Index i = 0; i < 2 * half; ++i) {
      list.insert(list.end(), {{i, i, config.index == 0 ? 0 : 0x1p-70}, {i, (i + half) % (2 * half), 1}});
    }
    const Problem A(Kind::indefinite, 2 * half, list);
    config.settings.ordering = Ordering::natural;
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(A.n), {.band_lu = true, .double_factors = true});
    if (config.has_inertia()) REQUIRE(K->inertia() == Inertia{half, half});
    REQUIRE(K->sign_det() == 1);
  });
}

}  // namespace gusset::test
