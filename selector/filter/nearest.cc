#include "selector/filter/nearest.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "absl/strings/ascii.h"

namespace croupier::filter {
namespace {

// Only this much of each name is compared, since there may be a million names.
constexpr size_t kMostBytes = 48;

// Returns Levenshtein's distance, or `enough` if it is at least that.
size_t Distance(std::string_view one, std::string_view other, size_t enough) {
  std::array<size_t, kMostBytes + 1> row;
  std::iota(row.begin(), row.end(), 0);
  for (const char byte : one) {
    size_t diagonal = row[0]++;
    size_t least = row[0];
    for (size_t i = 1; i <= other.size(); ++i) {
      const bool same =
          absl::ascii_tolower(byte) == absl::ascii_tolower(other[i - 1]);
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
      least = std::min(least, row[i]);
    }
    if (least >= enough) return enough;
  }
  return std::min(row[other.size()], enough);
}

}  // namespace

const std::string& Nearest(std::string_view given,
                           std::span<const std::string> names) {
  const std::string* nearest = names.data();
  size_t least = kMostBytes + 1;
  for (const std::string& name : names) {
    const size_t distance =
        Distance(given.substr(0, kMostBytes),
                 std::string_view(name).substr(0, kMostBytes), least);
    if (distance == least) continue;
    least = distance;
    nearest = &name;
  }
  return *nearest;
}

}  // namespace croupier::filter
