#include "storage/outcomes.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

int64_t DayOf(absl::Time time) {
  return std::max<int64_t>((time - absl::UnixEpoch()) / absl::Hours(24), 1);
}

}  // namespace

absl::StatusOr<std::optional<int64_t>> Outcomes::Find(
    std::string_view request_id, absl::Time now) const {
  if (request_id.empty()) return std::nullopt;
  CROUPIER_RETURN_IF_ERROR(CheckName("request id", request_id));
  CROUPIER_ASSIGN_OR_RETURN(const auto today, database_.GetNumber(keys::Outcome(
                                                  DayOf(now), request_id)));
  return today ? today
               : database_.GetNumber(keys::Outcome(DayOf(now) - 1, request_id));
}

rocksdb::WriteBatch Outcomes::Note(std::string_view request_id, int64_t number,
                                   absl::Time now) {
  rocksdb::WriteBatch batch;
  if (request_id.empty()) return batch;
  const int64_t day = DayOf(now);
  if (swept_.exchange(day) != day)
    batch.DeleteRange(keys::Outcome(0, ""), keys::Outcome(day - 1, ""));
  batch.Put(keys::Outcome(day, request_id), keys::Number(number));
  return batch;
}

}  // namespace croupier
