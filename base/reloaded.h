#ifndef CROUPIER_BASE_RELOADED_H_
#define CROUPIER_BASE_RELOADED_H_

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"

namespace croupier {

// How often the files of tokens and certificates are read again.
inline constexpr absl::Duration kReloadInterval = absl::Seconds(1);

// Holds what some files say, and follows them as they change. Not thread-safe.
template <typename Value>
class Reloaded {
 public:
  using Read = std::function<absl::StatusOr<Value>()>;

  // Holds an empty value, and reads nothing.
  Reloaded() = default;

  // `paths` are those that `read` reads, or empty. If one is no regular file,
  // such as a pipe, they are read only this once.
  static absl::StatusOr<Reloaded> From(const std::vector<std::string>& paths,
                                       Read read) {
    absl::StatusOr<Value> first = read();
    if (!first.ok()) return first.status();
    Reloaded made;
    if (std::ranges::all_of(paths, [](const std::string& path) {
          std::error_code unknown;
          return path.empty() ||
                 std::filesystem::is_regular_file(path, unknown);
        }))
      made.read_ = std::move(read);
    made.last_ = made.value_ = *std::move(first);
    return made;
  }

  const Value& operator*() const { return value_; }
  const Value* operator->() const { return &value_; }

  // Reads the files again, and returns whether the value has changed. A fault
  // is logged once, and the old value stays.
  bool Refresh() {
    if (!read_) return false;
    absl::StatusOr<Value> now = read_();
    if (now == last_) return false;
    // A file that is still being written may look whole.
    absl::SleepFor(absl::Milliseconds(50));
    if (read_() != now) return false;
    last_ = now;
    if (!now.ok()) {
      std::cerr << "warning: " + std::string(now.status().message()) +
                       "; what was read before stays in force\n";
      return false;
    }
    return std::exchange(value_, *now) != *now;
  }

 private:
  Read read_;
  Value value_;
  absl::StatusOr<Value> last_;
};

}  // namespace croupier

#endif  // CROUPIER_BASE_RELOADED_H_
