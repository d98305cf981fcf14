// Takes CalculiX's systems from SPOOLES. The first thing that CalculiX asks about a finished matrix is its graph.
// Gusset factors it then, and leaves a tridiagonal one in its place, so that SPOOLES goes through its usual steps at
// next to no cost. The solves that follow are Gusset's. A matrix that Gusset does not take is simply left where it is.
#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "solver/plugin/calculix/offer.hpp"

namespace gusset::calculix {
namespace {

void say(const std::string& message) {
  std::fflush(stdout);
  fmt::print(stderr, "gusset: {}\n", message);
}

/// No exception can pass through CalculiX, so an error ends it, with the exit code of the gusset program.
template <class Call>
auto or_exit(const Call& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    say(fmt::format("error: {}", error.what()));
    if (dynamic_cast<const InputError*>(&error) != nullptr) std::exit(2);
    std::exit(dynamic_cast<const SolveError*>(&error) != nullptr ? 3 : 4);
  }
}

void replace_by_chain(InpMtx* A, int n) {
  InpMtx_init(A, INPMTX_BY_ROWS, SPOOLES_REAL, 2 * n, 0);
  for (int i = 0; i < n; ++i) {
    InpMtx_inputRealEntry(A, i, i, 4);
    if (i + 1 < n) InpMtx_inputRealEntry(A, i, i + 1, 1);
  }
}

class Session {
 public:
  static Session& get() {
    static Session* const session = [] {  // never destroyed: an error may end the process from inside a call
      auto* const made = new Session;
      std::atexit([] { get().summarise(); });
      return made;
    }();
    return *session;
  }

  void offer(InpMtx* A) {
    pending_.reset();
    std::unique_ptr<SparseSystem> system = spare_ ? std::move(spare_) : std::make_unique<SparseSystem>(settings_);
    const bool may_decline = settings_.backend == "auto" && settings_.storage == Storage::automatic;
    try {
      Offer offer(A);
      MetaMat<double>& matrix = offer.assign_to(*system);
      if (may_decline && band_would_lose(A, system->pattern(), settings_))
        return decline("its band would be much slower than sparse factors");
      matrix.factorize();
      replace_by_chain(A, int(offer.size()));
      pending_ = {A, std::move(offer), {std::move(system)}};
      ++taken_count_;
    } catch (const Error& error) {
      if (!may_decline) throw;
      decline(error.what());
    }
  }

  void permute(InpMtx* A, const int* new_of_old) {
    if (pending_ && pending_->from == A)
      pending_->taken.new_of_old.assign(new_of_old, new_of_old + pending_->offer.size());
  }

  void begin(FrontMtx* factors, bool symmetric) {
    if (!pending_) return;
    if (std::exchange(pending_->offer.symmetric, symmetric) != symmetric)
      pending_->offer.assign_to(*pending_->taken.system);
    if (std::ssize(pending_->taken.new_of_old) != pending_->offer.size())
      throw InputError("this CalculiX does not call SPOOLES in the way that gusset-ccx knows");
    taken_[factors] = std::move(pending_->taken);
    pending_.reset();
  }

  /// X and B are in SPOOLES's order. False if these factors are SPOOLES's own.
  bool solve(FrontMtx* factors, DenseMtx* X, DenseMtx* B) {
    const auto found = taken_.find(factors);
    if (found == taken_.end()) return false;
    const auto& [system, new_of_old] = found->second;
    const Index n = std::ssize(new_of_old);
    std::vector<double> storage(n * B->ncol);
    const MatrixView<double> columns{storage.data(), n, B->ncol};
    const auto entry = [&, &order = new_of_old](DenseMtx* M, Index i, Index j) -> double& {
      return M->entries[Index{order[i]} * M->inc1 + j * M->inc2];
    };
    for (Index at = 0; at < std::ssize(storage); ++at) storage[at] = entry(B, at % n, at / n);
    try {
      system->matrix().solve(columns, columns);
      const Report report = system->matrix().report();
      paths_.insert(
          fmt::format("{} {} {}", report.backend, to_string(report.storage), to_string(report.factorization)));
      if (!report.warnings.empty() && !std::exchange(warned_, true))
        say(fmt::format("warning: {}", fmt::join(report.warnings, "; ")));
    } catch (const InputError& error) {  // iterations that have diverged, which CalculiX cuts back once it sees NaN
      say_once(error.what());
      std::ranges::fill(storage, NAN);
    }
    for (Index at = 0; at < std::ssize(storage); ++at) entry(X, at % n, at / n) = storage[at];
    return true;
  }

  /// The next matrix is most often the same one with new values.
  void release(FrontMtx* factors) {
    if (const auto node = taken_.extract(factors)) spare_ = std::move(node.mapped().system);
  }

  std::mutex mutex;

 private:
  struct Taken {
    std::unique_ptr<SparseSystem> system;
    std::vector<int> new_of_old = {};
  };
  struct Pending {
    InpMtx* from;
    Offer offer;
    Taken taken;
  };

  void decline(const std::string& reason) {
    ++declined_count_;
    say_once("a system is left to SPOOLES, unchecked: " + reason);
  }

  /// A nonlinear run would say much the same at every iteration.
  void say_once(const std::string& message) {
    constexpr std::size_t most = 10;
    if (said_.size() < most && said_.insert(message).second) say(message);
  }

  void summarise() const {
    say(fmt::format("took {} of {} systems{}{}", taken_count_, taken_count_ + declined_count_,
                    paths_.empty() ? "" : ": ", fmt::join(paths_, ", ")));
  }

  Settings settings_ = default_settings();
  std::optional<Pending> pending_;
  std::map<FrontMtx*, Taken> taken_;
  std::unique_ptr<SparseSystem> spare_;
  Index taken_count_ = 0;
  Index declined_count_ = 0;
  bool warned_ = false;
  std::set<std::string> paths_;
  std::set<std::string> said_;
};

template <class Method, class... Arguments>
auto in_session(Method method, Arguments... arguments) {
  return or_exit([&] {
    const std::lock_guard lock(Session::get().mutex);
    return (Session::get().*method)(arguments...);
  });
}

}  // namespace

// Here SPOOLES's names are its own functions again, since this library is bound to its dependencies first.
extern "C" {

GUSSET_API IVL* gusset_InpMtx_fullAdjacency(InpMtx* A) {
  in_session(&Session::offer, A);
  return InpMtx_fullAdjacency(A);
}

GUSSET_API void gusset_InpMtx_permute(InpMtx* A, int rows[], int columns[]) {
  in_session(&Session::permute, A, rows);
  InpMtx_permute(A, rows, columns);
}

GUSSET_API void gusset_FrontMtx_init(FrontMtx* factors, ETree* tree, IVL* fill, int type, int symmetry, int sparsity,
                                     int pivoting, int lock, int rank, IV* owners, SubMtxManager* manager, int level,
                                     FILE* log) {
  in_session(&Session::begin, factors, symmetry != SPOOLES_NONSYMMETRIC);
  FrontMtx_init(factors, tree, fill, type, symmetry, sparsity, pivoting, lock, rank, owners, manager, level, log);
}

GUSSET_API void gusset_FrontMtx_solve(FrontMtx* factors, DenseMtx* X, DenseMtx* B, SubMtxManager* manager,
                                      double times[], int level, FILE* log) {
  if (!in_session(&Session::solve, factors, X, B)) FrontMtx_solve(factors, X, B, manager, times, level, log);
}

GUSSET_API void gusset_FrontMtx_MT_solve(FrontMtx* factors, DenseMtx* X, DenseMtx* B, SubMtxManager* manager,
                                         SolveMap* map, double times[], int level, FILE* log) {
  if (!in_session(&Session::solve, factors, X, B)) FrontMtx_MT_solve(factors, X, B, manager, map, times, level, log);
}

GUSSET_API void gusset_FrontMtx_free(FrontMtx* factors) {
  in_session(&Session::release, factors);
  FrontMtx_free(factors);
}
}

}  // namespace gusset::calculix
