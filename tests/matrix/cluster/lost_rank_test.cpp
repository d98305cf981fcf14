// A job that loses a rank ends. Each case is a job of its own, and CTest expects the right last words, in time.
#include <sys/time.h>

#include <csignal>
#include <cstdlib>

#include <gusset/cluster.hpp>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

const Settings on_ranks{.backend = "cluster", .storage = Storage::sparse, .precision = Precision::double_};

bool is_last_rank() {
  const Rank rank = rank_of(on_ranks);
  return rank.number == rank.count - 1;
}

std::unique_ptr<MetaMat<double>> factored_block() {
  const Problem A = Block{10, 10, 10}.clamped();
  auto K = make_matrix<double>(A.pattern, on_ranks);
  for (const Entry& entry : A.entries) K->add(entry.row, entry.col, entry.value);
  K->factorize();
  return K;
}

}  // namespace

TEST_SUITE("cluster-lost") {
  TEST_CASE("a rank that is killed ends the job") {
    const auto K = factored_block();
    if (is_last_rank()) {
      std::signal(SIGALRM, [](int) { std::raise(SIGKILL); });
      const itimerval soon{.it_interval = {}, .it_value = {0, 200'000}};
      setitimer(ITIMER_REAL, &soon, nullptr);
    }
    for (int round = 0; round < 10'000; ++round) (*K *= 1).factorize();
    FAIL("the job went on");
  }

  // As a Fortran library does on an error of its own, while the other ranks wait for its messages.
  TEST_CASE("a rank that exits within a call ends the job") {
    const auto K = factored_block();
    add_own_elements(*K, [](const AddElement<double>& /*add*/) {
      if (is_last_rank()) std::exit(7);
    });
    FAIL("the job went on");
  }

  TEST_CASE("a rank that exits between calls is an error on the others") {
    const auto K = factored_block();
    if (is_last_rank()) std::exit(0);
    const std::string rank = "on rank " + std::to_string(rank_of(on_ranks).count - 1);
    for (int again = 0; again < 2; ++again)
      require_error<InputError>([&] { (*K *= 1).factorize(); }, {rank, "has exited"});
    require_error<InputError>([&] { (void)(*K)(0, 0); }, {rank, "has exited"});
  }
}

}  // namespace gusset::test
