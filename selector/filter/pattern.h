#ifndef CROUPIER_SELECTOR_FILTER_PATTERN_H_
#define CROUPIER_SELECTOR_FILTER_PATTERN_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier::filter {

// A pattern of LIKE. A match never goes back over a `%`, so its time is linear
// in the length of the text.
class Pattern {
 public:
  // The limit on the bytes between two `%`, if a `_` is among them.
  static constexpr size_t kMostLooseBytes = 256;

  // `escape` is one character, or empty for none. Both are UTF-8.
  static absl::StatusOr<Pattern> Parse(std::string_view pattern,
                                       std::string_view escape);

  bool Matches(std::string_view text) const;

 private:
  Pattern() = default;

  // What lies before, between and after the `%`. There is at least one piece.
  std::vector<std::string> pieces_;
};

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_PATTERN_H_
