#include "selector/select_settings.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "selector/making.h"

namespace croupier {
namespace {

// A ratio up to this one keeps any size within 64 bits.
constexpr int64_t kMaxRepeatingRatio = 1'000'000;

using ByScore = v1::SelectRequest::ByScore;

absl::Status CheckByScore(const v1::SelectRequest& request) {
  const ByScore& by = request.by_score();
  CROUPIER_RETURN_IF_ERROR(CheckName("name of the scores", by.name()));
  if (!ByScore::Draw_IsValid(by.draw()))
    return Invalid("the kind of draw is unknown");
  if (!std::isfinite(by.default_score()))
    return Invalid("the default score must be finite");
  if (Balances(request))
    return Invalid("a draw goes by scores or balances classes, not both");
  if (!IsSized(request))
    return Invalid("a draw by scores needs a limit or a ratio");
  if (by.draw() != ByScore::WITH_REPLACEMENT) return absl::OkStatus();
  return CheckRange("limit", request.limit(), 0, kMaxScannedSamples);
}

absl::Status CheckBalance(const v1::SelectRequest& request) {
  if (request.balance_labels() && !request.balance_by().empty())
    return Invalid("a balance goes by the labels or by a field, not both");
  if (!request.balance_by().empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("field name", request.balance_by()));
  if (!Repeats(request)) return absl::OkStatus();
  if (!Balances(request))
    return Invalid(request.repeat() ? "repeating" : "a temperature",
                   " needs a balance, by the label or by a field");
  if (request.has_temperature() &&
      !(request.temperature() >= 1 && std::isfinite(request.temperature()))) {
    return Invalid(
        "the temperature ", request.temperature(),
        " is out of range: 1 keeps the classes' shares, and a larger "
        "finite number evens them out; for an exponent such as 0.5, "
        "give its inverse");
  }
  return absl::OkStatus();
}

// Returns `total` times `ratio`, rounded down as the decimal that was written
// would be: 0.29 of 100 is 29, though the product of the doubles is just below.
int64_t ShareOf(int64_t total, double ratio) {
  if (ratio == 1 || total == 0) return total;
  const auto whole = static_cast<double>(total);
  const int64_t nearest = std::llround(whole * ratio);
  return static_cast<double>(nearest) / whole <= ratio ? nearest : nearest - 1;
}

}  // namespace

absl::Status CheckSelectSettings(const v1::SelectRequest& request) {
  if (request.has_by_score()) CROUPIER_RETURN_IF_ERROR(CheckByScore(request));
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("selection name", request.name(), request.request_id()));
  CROUPIER_RETURN_IF_ERROR(CheckRange("limit", request.limit(), 0, INT64_MAX));
  CROUPIER_RETURN_IF_ERROR(CheckBalance(request));
  const int64_t most = Repeats(request) ? kMaxRepeatingRatio : 1;
  if (!(request.ratio() >= 0 && request.ratio() <= static_cast<double>(most))) {
    return Invalid("the ratio ", request.ratio(),
                   " is out of range: it must be from 0 to ", most);
  }
  if (request.has_where() && request.where().empty())
    return Invalid("the filter is empty: leave it out to keep every sample");
  if (request.has_since() && request.has_until() &&
      request.since() > request.until()) {
    return Invalid("since (", request.since(), ") is after until (",
                   request.until(), ")");
  }
  const v1::SelectRequest::Split& split = request.split();
  if (request.has_split() &&
      !(0 <= split.from() && split.from() < split.to() && split.to() <= 1)) {
    return Invalid(
        "a split runs from one fraction to a larger one, as from 0 to 0.9, and "
        "not from ",
        split.from(), " to ", split.to());
  }
  return absl::OkStatus();
}

int64_t SizeOf(const v1::SelectRequest& settings, int64_t total) {
  if (!IsSized(settings)) return total;
  int64_t size = settings.has_limit() ? settings.limit() : INT64_MAX;
  if (settings.has_ratio())
    size = std::min(size, ShareOf(total, settings.ratio()));
  return Repeats(settings) ||
                 settings.by_score().draw() == ByScore::WITH_REPLACEMENT
             ? size
             : std::min(size, total);
}

}  // namespace croupier
