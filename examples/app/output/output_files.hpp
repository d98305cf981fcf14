#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <list>
#include <ostream>
#include <span>
#include <streambuf>
#include <vector>

namespace app {

/// The files that one command writes. They grow under temporary names in their own folders, and take their real names
/// only in commit(), so a command that fails or is interrupted leaves earlier results as they were.
///
/// A path that cannot be written is a gusset::InputError; a full disk is a gusset::ResourceError.
class OutputFiles {
 public:
  /// `inputs` will not be overwritten.
  explicit OutputFiles(std::span<const std::filesystem::path> inputs) : inputs_(inputs.begin(), inputs.end()) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Makes the folder if it must. The stream lives as long as this object, and throws when a write fails.
  std::ostream& create(const std::filesystem::path& path);

  /// Writes and closes one of many files that another file names, on a thread of its own, so `write` must own what may
  /// change. A failure is thrown by a later call or by commit(), which does not list the file.
  void write_part(const std::filesystem::path& path, std::function<void(std::ostream&)> write);

  /// Renames the files once all of them are whole and on the disk, and returns their paths.
  std::vector<std::filesystem::path> commit();

 private:
  /// Unlike std::ofstream, it tells why a write failed, and can be forced to the disk.
  class File : std::streambuf {
   public:
    File(const std::filesystem::path& path, const std::filesystem::path& destination);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() override;

    std::ostream& stream() { return stream_; }
    bool is_open() const { return descriptor_ >= 0; }
    void finish();
    const std::filesystem::path& publish();

   private:
    int sync() override;
    int overflow(int c) override;

    std::filesystem::path path_;         ///< as the user gave it
    std::filesystem::path destination_;  ///< with links followed
    std::filesystem::path temporary_;
    int descriptor_ = -1;
    std::vector<char> buffer_ = std::vector<char>(1 << 16);
    std::ostream stream_{this};
  };

  void wait_for_all_but(std::size_t parts);

  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> folders_;
  std::list<File> files_;
  std::list<File> parts_;
  std::list<std::future<void>> writing_;
};

/// From now on nothing is written, as befits all ranks of a cluster but the first.
void discard_output_files();

/// From now on SIGINT, SIGTERM and SIGHUP remove the temporary files before they end the process, or wait for a commit
/// in progress; and a write beyond the limit on file sizes, or into a closed pipe, fails like any other.
void remove_temporaries_on_signals();

}  // namespace app
