// What a back end implements. Scaling, refinement, fallback and the report are written once, on top of this.
//
// This interface is outside the compatibility promise. Any change to it raises the number in the modules' entry
// point, so that a module built for another version is refused rather than run.
#pragma once

#include <functional>
#include <string>

#include "matrix/backend/columns.hpp"
#include "matrix/backend/engine.hpp"

/// A module libgusset_NAME.so exports `extern "C" gusset::detail::Backend* GUSSET_BACKEND_ENTRY()`.
#define GUSSET_BACKEND_ENTRY gusset_backend_v3

#define GUSSET_QUOTE(name) #name
#define GUSSET_NAME_OF(macro) GUSSET_QUOTE(macro)

namespace gusset::detail {

/// Sparse matrices that lie in shares have the first two in any case.
struct Capabilities {
  bool ldlt = true;  ///< otherwise LU takes indefinite matrices
  bool complex = true;
  bool vendor_hermitian_ldlt = true;  ///< otherwise it has one only under tuned kernels
};

/// For a back end that takes the host's device memory. Each call notes how far the views' streams have got, and
/// throws InputError for memory that is not on the settings' device.
class GUSSET_API DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual std::shared_ptr<const ForeignEntries> borrow(const DeviceArray& A, const Settings& settings) = 0;
  virtual std::unique_ptr<Columns> columns(const DeviceArray& X, const DeviceArray& B, const Settings& settings) = 0;
};

/// For a back end of several processes. All of them make each call, but for the first four.
class GUSSET_API Ranks {
 public:
  virtual ~Ranks() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual double largest_share(Index n) const = 0;
  virtual std::shared_ptr<Ranks> held() = 0;

  /// As the public `on_all_ranks`. The calls below belong inside it.
  virtual void together(const std::function<void()>& work) = 0;

  virtual void broadcast(void* data, Index bytes, int from) = 0;
  virtual void keep_least(std::span<Position> places) = 0;

  /// Rank r has written items starts[r] to starts[r + 1] - 1. Then all have all.
  virtual void complete(void* items, std::span<const Index> starts, Index item_bytes) = 0;

  /// Takes a parcel for each rank, and returns one from each.
  virtual std::vector<std::vector<std::byte>> exchange(std::span<const std::span<const std::byte>> parcels) = 0;

  bool on_any_rank(bool found) {
    Position none[] = {found ? 0U : 1U};
    keep_least(none);
    return none[0] == 0;
  }

  /// Throws InputError unless all ranks give the same fingerprint.
  void require_same(const std::string& complaint, std::uint64_t fingerprint, const std::string& advice = {}) {
    Position extremes[] = {fingerprint, ~fingerprint};
    keep_least(extremes);
    if (extremes[0] != ~extremes[1])
      throw InputError(complaint + " between the ranks, which must all make the same calls" + advice);
  }

  /// Throws MemoryShortage unless each node has this much for each of its ranks.
  virtual void require(std::string_view what, Bytes needed) = 0;

  virtual std::shared_ptr<const Distribution> distribution(Index n) = 0;
};

class GUSSET_API Backend {
 public:
  virtual ~Backend() = default;

  /// Describes each device. Throws ResourceError, with the reason, if there is none.
  virtual std::vector<std::string> devices() = 0;

  /// Throws ResourceError if the settings' device is not there.
  virtual std::unique_ptr<Engine> engine(const Settings& settings) = 0;

  virtual Capabilities capabilities() const { return {}; }
  virtual DeviceMemory* device_memory() { return nullptr; }
  virtual Ranks* ranks(const Settings& /*settings*/) { return nullptr; }

  /// Whether the one-off cost of starting has been paid.
  virtual bool started() const { return true; }
};

// ---- The registry ----

/// The two that `auto` chooses between. The second is also the one that reaches device memory.
inline constexpr const char* host_backend = "cpu";
inline constexpr const char* gpu_backend = "cuda";

/// Adds a back end under a name that settings can then use. It must live until the process ends.
GUSSET_API void register_backend(const std::string& name, Backend& backend);

/// The back end of that name, loaded first if it is a module. Throws ResourceError, with the reason, if it cannot be.
GUSSET_API Backend& find_backend(const std::string& name);

/// Another entry point of that back end's module; null if it has none.
GUSSET_API void* module_entry(const std::string& name, const char* entry);

/// Null unless the settings name a back end of several processes.
Ranks* ranks_of(const Settings& settings);

/// Whether the GPU's back end can run here, which loads it; and whether it has started, which loads nothing.
GUSSET_API bool gpu_present();
bool gpu_started();

/// Every name that the `backend` setting accepts besides "auto".
std::vector<std::string> backend_names();

}  // namespace gusset::detail
