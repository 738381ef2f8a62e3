#include "base/text.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "base/limits.h"
#include "base/status.h"
#include "utf8_validity.h"

namespace croupier {

bool IsUtf8(std::string_view text) {
  return utf8_range::IsStructurallyValid(text);
}

std::string Quote(std::string_view text) {
  std::string_view shown = text.substr(0, kMaxNameBytes);
  return absl::StrCat(
      "\"", IsUtf8(shown) ? absl::Utf8SafeCEscape(shown) : absl::CEscape(shown),
      shown.size() < text.size() ? "...\"" : "\"");
}

std::string QuotePath(std::string_view path) {
  constexpr size_t kShown = 200;
  if (path.size() <= kShown) return Quote(path);
  path.remove_prefix(path.size() - kShown);
  return Quote(
      absl::StrCat("...", path.substr(std::min(path.find('/'), kShown / 2))));
}

absl::Status CheckName(std::string_view what, std::string_view name) {
  if (name.empty()) return Invalid("the ", what, " is empty");
  if (std::ssize(name) > kMaxNameBytes) {
    return Invalid("the ", what, " is too long: it has ", name.size(),
                   " bytes, and the limit is ", kMaxNameBytes);
  }
  if (!IsUtf8(name) || std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return Invalid("the ", what, " ", Quote(name),
                   " must be UTF-8 with no control characters");
  }
  return absl::OkStatus();
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < kKiB) return absl::StrCat(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (int64_t left = bytes / kKiB; left >= kKiB; left /= kKiB) {
    value /= kKiB;
    ++unit;
  }
  return absl::StrFormat("%.4g %s", value, kUnits[unit]);
}

}  // namespace croupier
