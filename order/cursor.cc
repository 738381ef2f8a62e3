#include "order/cursor.h"

#include <optional>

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
  return Seal(record.SerializeAsString());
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
  if (!record.required_features().empty()) {
    return Error(
        absl::StatusCode::kUnimplemented, "the cursor needs the feature ",
        Quote(record.required_features(0)), ", which this release lacks");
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
  };
}

}  // namespace croupier
