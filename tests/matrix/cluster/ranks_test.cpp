// What only several ranks can show: shared assembly, shared errors, and the host's own communicator.
#include <mpi.h>

#include <cmath>

#include <gusset/cluster.hpp>
#include <gusset/modes.hpp>
#include <gusset/pending_solve.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

const Settings on_cluster{.backend = "cluster"};

Rank here() { return rank_of(on_cluster); }
bool is_last() { return here().number == here().count - 1; }

/// Unit springs that hang from a wall.
std::unique_ptr<MetaMat<double>> hanging_chain(Index n, const Settings& settings) {
  auto K = make_matrix<double>(Pattern::band(n, 1, 1), settings);
  const Rank rank = rank_of(settings);
  add_own_elements(*K, [&](const AddElement<double>& add) {
    constexpr std::array spring{1.0, -1.0, -1.0, 1.0};
    for (Index k = rank.number; k < n; k += rank.count) add({k - 1, k}, {spring.data(), 2, 2});
  });
  return K;
}

void require_hangs(MetaMat<double>& K) {
  Dense pull(K.size(), 1);
  pull(K.size() - 1, 0) = 1;
  REQUIRE(solve(K, pull)(K.size() - 1, 0) == doctest::Approx(double(K.size())).epsilon(1e-9));
}

}  // namespace

TEST_SUITE("cluster-cpu") {
  TEST_CASE("each rank adds its own elements, and keeps only a share of the factors") {
    for (const Storage storage : {Storage::full, Storage::band, Storage::sparse}) {
      const auto K = hanging_chain(1536, {.backend = "cluster", .storage = storage, .precision = Precision::double_});
      require_hangs(*K);
      if (storage == Storage::full) CHECK(K->report().factor_bytes == 8 * 1536 * 1536 / here().count);
    }
  }

  TEST_CASE("ranks may have any number of large elements") {
    FullMatCluster<double> K(600);
    std::vector<Index> all(600);
    for (Index i = 0; i < 600; ++i) all[i] = i;
    const std::vector<double> ones(600 * 600, 1);
    add_own_elements(K, [&](const AddElement<double>& add) {
      for (int k = 0; k < 4 * here().number; ++k) add(all, {ones.data(), 600, 600});
    });
    CHECK(K(599, 130) == 2 * here().count * (here().count - 1));
  }

  TEST_CASE("an error on one rank is raised on all, and they can go on") {
    const auto K = hanging_chain(300, {.backend = "cluster", .storage = Storage::full});
    Dense B(300, 1);
    B(7, 0) = is_last() ? NAN : 1;
    require_error<InputError>([&] { solve(*K, B); }, {"NaN"});
    require_error<InputError>([&] { solve(*K, Dense(is_last() ? 299 : 300, 1)); }, {"300"});
    const auto fail_in_assembly = [&](const AddElement<double>&) {
      if (is_last()) throw InputError("an inverted element");
    };
    require_error<InputError>([&] { add_own_elements(*K, fail_in_assembly); }, {"an inverted element"});
    const auto fail_before_solving = [&] {
      if (is_last()) throw ResourceError("a full disk");
      require_hangs(*K);
    };
    require_error<ResourceError>([&] { on_all_ranks(on_cluster, fail_before_solving); }, {"a full disk"});
    require_hangs(*K);
  }

  TEST_CASE("ranks that disagree are refused, and one that is alone is not") {
    const auto K = hanging_chain(300, {.backend = "cluster", .storage = Storage::band});
    Dense B(300, 1);
    B(here().number, 0) = 1;
    if (here().count == 1) return require_hangs(*K);
    require_error<InputError>([&] { solve(*K, B); }, {"right-hand sides differ"});
    K->add(5, 5, here().number);
    require_error<InputError>([&] { K->factorize(); }, {"entries differ"});
    K->zeros();
    for (Index i = 0; i < 300; ++i) K->add(i, i, 2);
    if (is_last()) K->add(0, 0, 1);  // a row that the last rank does not keep
    require_error<InputError>([&] { K->factorize(); }, {"entries differ"});
    if (!is_last()) K->add(0, 0, 1);
    CHECK(K->log_det() == doctest::Approx(std::log(3) + 299 * std::log(2)));
    require_error<InputError>([] { make_matrix<double>(Pattern::band(300, 1, is_last() ? 2 : 1), on_cluster); },
                              {"patterns differ"});
  }

  TEST_CASE("halves of the ranks solve different matrices on their own communicators") {
    const int half = here().number % 2;
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, half, 0, &own);
    const Settings settings{
        .backend = "cluster", .storage = half == 0 ? Storage::full : Storage::band, .communicator = MPI_Comm_c2f(own)};
    CHECK(rank_of(settings).count == (here().count + 1 - half) / 2);
    require_hangs(*hanging_chain(400 + 100 * half, settings));
    MPI_Comm_free(&own);
  }

  TEST_CASE("a communicator that the host frees takes Gusset's own with it") {
    MPI_Fint first_free_handle = 0;
    for (int round = 0; round < 4; ++round) {
      MPI_Comm own = MPI_COMM_NULL;
      MPI_Comm_dup(MPI_COMM_WORLD, &own);
      const Storage storage = round % 2 == 0 ? Storage::full : Storage::band;
      const auto K = hanging_chain(400, {.backend = "cluster", .storage = storage, .communicator = MPI_Comm_c2f(own)});
      require_hangs(*K);
      MPI_Comm_free(&own);

      std::array<MPI_Comm, 2> next{};  // MPI gives out its lowest free handles
      for (MPI_Comm& one : next) MPI_Comm_dup(MPI_COMM_SELF, &one);
      if (round == 1) first_free_handle = MPI_Comm_c2f(next[1]);
      if (round > 1) CHECK(MPI_Comm_c2f(next[1]) == first_free_handle);
      for (MPI_Comm& one : next) MPI_Comm_free(&one);
    }
  }

  TEST_CASE("what ScaLAPACK lacks is refused with its cause") {
    const auto full = hanging_chain(300, {.backend = "cluster", .storage = Storage::full});
    CHECK(full->inertia() == Inertia{300, 0});
    CHECK(std::abs(full->log_det()) < 1e-9);
    require_error<InputError>([&] { lowest_modes(*full, *full, 1); }, {"storage = \"sparse\""});
    full->add(0, 0, -5);
    CHECK(full->sign_det() == -1);
    require_error<InputError>([&] { full->inertia(); }, {"no LDLT"});
    require_error<InputError>([&] { full->configure({.backend = "cpu"}); }, {"cannot change"});
    full->configure({.backend = "cluster", .symmetry = Symmetry::symmetric});
    require_error<InputError>([&] { full->factorize(); }, {"no LDLT"});
    require_error<InputError>([] { FullMat<std::complex<double>>(2, on_cluster).factorize(); }, {"no complex"});

    Dense B(300, 1);
    const MatrixView<double> column{B.values.data(), 300, 1};
    require_error<InputError>([&] { return full->solve_async(column, column); }, {"solve_async"});
  }
}

}  // namespace gusset::test
