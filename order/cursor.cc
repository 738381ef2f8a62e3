#include "order/cursor.h"

#include <optional>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/cursor.pb.h"

namespace croupier {
namespace {

constexpr std::string_view kPrefix = "cr1";
constexpr uint32_t kOrderVersion = 1;
constexpr std::string_view kChangeFeature = "change";

std::string Seal(std::string record) {
  AppendValue(static_cast<uint32_t>(absl::ComputeCrc32c(record)), record);
  return absl::StrCat(kPrefix, absl::WebSafeBase64Escape(record));
}

absl::Status Damaged(std::string_view why) {
  return Invalid("the cursor is damaged: ", why);
}

absl::StatusOr<v1::CursorRecord> Unseal(std::string_view text) {
  if (std::ssize(text) > kMaxCursorBytes) return Damaged("it is too long");
  if (!text.starts_with(kPrefix)) {
    return Damaged(absl::StrCat(Quote(text), " does not start with ", kPrefix));
  }
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(text.substr(kPrefix.size()), &bytes) ||
      bytes.size() < sizeof(uint32_t)) {
    return Damaged("it is cut short or has stray characters");
  }
  bytes.resize(bytes.size() - sizeof(uint32_t));
  v1::CursorRecord record;
  // Comparing the text also catches a change in base64's unused last bits.
  if (Seal(bytes) != text || !record.ParseFromString(bytes)) {
    return Damaged("its checksum does not match");
  }
  return record;
}

}  // namespace

std::string Cursor::Encode() const {
  v1::CursorRecord record;
  record.set_order_version(kOrderVersion);
  record.set_identity(identity.bytes());
  record.set_length(length);
  record.set_seed(shuffle.seed);
  record.set_shuffle(shuffle.enabled);
  record.set_window(shuffle.window);
  record.set_epoch(epoch);
  record.set_position(position);
  record.set_step(step);
  record.set_global_step(global_step);
  if (change) {
    record.add_required_features(kChangeFeature);
    record.set_change(change.bytes());
  }
  return Seal(record.SerializeAsString());
}

absl::Status Cursor::CheckNotBeforeChange() const {
  if (!change ||
      std::pair(epoch, position) >= std::pair(change->epoch, change->position))
    return absl::OkStatus();
  return Conflict("the job's weights or sources changed at position ",
                  change->position, " of epoch ", change->epoch,
                  ", so it cannot go back to position ", position, " of epoch ",
                  epoch, ": load a state from before the change");
}

absl::StatusOr<Cursor> Cursor::Decode(std::string_view text) {
  // A cursor read back from a file often has a line ending.
  CROUPIER_ASSIGN_OR_RETURN(v1::CursorRecord record,
                            Unseal(absl::StripAsciiWhitespace(text)));
  if (record.order_version() != kOrderVersion) {
    return Error(absl::StatusCode::kUnimplemented,
                 "the cursor has order version ", record.order_version(),
                 ", and this release knows version ", kOrderVersion);
  }
  Change change;
  for (const std::string& feature : record.required_features()) {
    if (feature != kChangeFeature) {
      return Error(absl::StatusCode::kUnimplemented,
                   "the cursor needs the feature ", Quote(feature),
                   ", which this release lacks");
    }
    if (change) return Damaged("it names a feature twice");
    const absl::StatusOr<Change> parsed = Change::Parse(record.change());
    if (!parsed.ok()) return Damaged(parsed.status().message());
    change = *parsed;
    if (change->position >= record.length())
      return Damaged("its change lies past the epoch's end");
  }
  std::optional<Fingerprint> identity =
      Fingerprint::FromBytes(record.identity());
  if (!identity || record.window() < 1) return Damaged("a setting is missing");
  for (const absl::Status& status :
       {CheckRange("length", record.length(), 1, kMaxSamples),
        CheckRange("epoch", record.epoch(), 0, kMaxEpoch),
        CheckRange("position", record.position(), 0, record.length()),
        CheckRange("step", record.step(), 0, record.position()),
        CheckRange("global step", record.global_step(), 0, kMaxGlobalStep)}) {
    if (!status.ok()) return Damaged(status.message());
  }
  return Cursor{
      .identity = *identity,
      .length = record.length(),
      .shuffle = {record.seed(), record.shuffle(), record.window()},
      .epoch = record.epoch(),
      .position = record.position(),
      .step = record.step(),
      .global_step = record.global_step(),
      .change = change,
  };
}

}  // namespace croupier
