#ifndef CROUPIER_ORDER_SHUFFLE_H_
#define CROUPIER_ORDER_SHUFFLE_H_

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/limits.h"

namespace croupier {

// The shuffle settings. The order depends on these settings, the source and the
// epoch, and on nothing else.
struct Shuffle {
  uint64_t seed = 0;
  bool enabled = true;
  // The most partitions whose samples are shuffled together.
  int64_t window = kDefaultWindow;

  friend bool operator==(const Shuffle&, const Shuffle&) = default;

  // Describes the first setting that differs from `other`, as in "seed 1, but
  // OWNER has seed 2". Returns "" if none differs.
  std::string Contradiction(const Shuffle& other,
                            std::string_view owner) const {
    auto both = [owner](std::string_view what, auto mine, auto theirs) {
      return absl::StrCat(what, " ", mine, ", but ", owner, " has ", what, " ",
                          theirs);
    };
    if (seed != other.seed) return both("seed", seed, other.seed);
    if (enabled != other.enabled) {
      return both("shuffle", enabled ? "on" : "off", enabled ? "off" : "on");
    }
    if (window != other.window) return both("window", window, other.window);
    return "";
  }
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_SHUFFLE_H_
