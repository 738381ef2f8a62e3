#ifndef CROUPIER_ORDER_SHUFFLE_H_
#define CROUPIER_ORDER_SHUFFLE_H_

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"

namespace croupier {

// With a source and an epoch, these decide the order. Nothing else does.
struct Shuffle {
  uint64_t seed = 0;
  bool enabled = true;
  // The most partitions whose samples are shuffled together.
  int64_t window = 256;

  friend bool operator==(const Shuffle&, const Shuffle&) = default;

  // The first setting that differs, as "seed 1, but OWNER has seed 2", or "".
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
