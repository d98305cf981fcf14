// An instance of MUMPS. Controls and results have the numbers of its users' guide, which count from one.
#pragma once

#include <cmumps_c.h>
#include <dmumps_c.h>
#include <smumps_c.h>
#include <zmumps_c.h>

#include <tuple>

#include <fmt/format.h>

#include "matrix/cluster/communicator.hpp"

namespace gusset::detail::cluster {

/// What is known of an instance whatever its arithmetic.
class Instance {
 public:
  virtual ~Instance() = default;

  std::uint64_t analysed = 0;  ///< the fingerprint of all that its analysis has read
  int first_margin = 0;        ///< ICNTL(14) in the analysis
  Bytes held = 0;              ///< by this rank
};

template <class F>
class Mumps final : public Instance {
  static constexpr auto arithmetic = std::size_t(scalar_of<F>);
  static constexpr auto routine = std::get<arithmetic>(std::tuple(&smumps_c, &dmumps_c, &cmumps_c, &zmumps_c));
  using Parameters =
      std::tuple_element_t<arithmetic, std::tuple<SMUMPS_STRUC_C, DMUMPS_STRUC_C, CMUMPS_STRUC_C, ZMUMPS_STRUC_C>>;

 public:
  enum class Job { end = -2, start = -1, analyse = 1, factor = 2, solve = 3 };
  enum class Form { unsymmetric, definite, symmetric };

  /// Every rank works, and none prints.
  Mumps(Communicator& ranks, Form form) : ranks_(ranks.shared_from_this()) {
    id_.sym = int(form);
    id_.par = 1;
    id_.comm_fortran = ranks.handle();
    run(Job::start);
    require_own_version();
    for (const int stream : {1, 2, 3}) icntl(stream) = 0;
    // Not 0: MUMPS 5.5 then reports a send buffer that is too small on unit -1, which ends the process.
    icntl(4) = 1;
  }

  Mumps(const Mumps&) = delete;
  Mumps& operator=(const Mumps&) = delete;

  /// Ranks destroy their matrices at different times, as when an exception unwinds only one of them, so this must not
  /// wait for the others. The last job only frees memory and handles, and it can do that on a communicator of one.
  ~Mumps() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) return;
    id_.comm_fortran = MPI_Comm_c2f(MPI_COMM_SELF);
    id_.job = int(Job::end);
    routine(&id_);
  }

  /// Returns INFOG(1), which is the same on all ranks, and negative after an error.
  int run(Job job) {
    ranks_->meet();
    id_.job = int(job);
    routine(&id_);
    return infog(1);
  }

  void require(Job job) {
    if (run(job) < 0) raise();
  }

  [[noreturn]] void raise() const {
    const int code = infog(1);
    const std::string detail = fmt::format("MUMPS gave INFOG(1) = {} and INFOG(2) = {}", code, infog(2));
    if (code == -5 || code == -7 || code == -13 || lacks_workspace())
      throw ResourceError(fmt::format("a rank is out of memory: {}", detail));
    throw Error(fmt::format("{}, which is a fault in Gusset", detail));
  }

  /// Whether the error is one that `enlarge_workspace` mends.
  bool lacks_workspace() const { return std::ranges::count(std::array{-8, -9, -11, -14, -17, -19, -20}, infog(1)) > 0; }

  void enlarge_workspace() {
    icntl(14) = 2 * icntl(14) + 50;
    icntl(23) = 0;
  }

  /// After the analysis, for factors without delayed pivots. MUMPS fills its workspace before it compacts it, so the
  /// largest estimate sets the peak, and that rank does with 5% less. A smaller ICNTL(14) would also take from the
  /// others, whose margin the dynamic scheduling uses up. The sizes are in whole megabytes.
  void cap_largest_workspace() {
    const int cap = int(0.95 * infog(16));
    if (ranks_->size() > 1 && cap >= 100 && size(15) > cap) icntl(23) = cap;
  }

  Parameters* operator->() { return &id_; }
  MUMPS_INT& icntl(int number) { return id_.icntl[number - 1]; }
  auto& cntl(int number) { return id_.cntl[number - 1]; }
  int infog(int number) const { return id_.infog[number - 1]; }
  double rinfog(int number) const { return id_.rinfog[number - 1]; }

  /// INFO(number), for a size: one that is negative is in millions.
  double size(int number) const { return id_.info[number - 1] * (id_.info[number - 1] < 0 ? -1e6 : 1); }

  static auto* native(F* values) { return reinterpret_cast<decltype(Parameters::a)>(values); }
  Communicator& ranks() const { return *ranks_; }

 private:
  /// A host that has loaded a MUMPS of its own, as PETSc does, supplies the routines. Any build of the same release
  /// serves, since Gusset brings the order. Another release has other parameters.
  void require_own_version() const {
    constexpr std::string_view version = MUMPS_VERSION, release = version.substr(0, version.rfind('.') + 1);
    if (!std::string_view(id_.version_number, sizeof id_.version_number).starts_with(release))
      throw ResourceError(fmt::format(
          "the cluster back end was built for MUMPS {}, but the host has loaded another; build it with the host's",
          version));
  }

  std::shared_ptr<Communicator> ranks_;
  Parameters id_{};
  [[maybe_unused]] std::array<std::byte, sizeof(Parameters)> room_for_another_release_{};
};

}  // namespace gusset::detail::cluster
