#include "storage/datasets/stored_location.h"

#include <zlib.h>

#include "base/bytes.h"
#include "base/limits.h"

namespace croupier {
namespace {

// A shorter message is stored as it is.
constexpr size_t kLeastDeflatedBytes = 512;

}  // namespace

// The last four bytes are the size of the message if it is deflated, or else 0.
std::string EncodeLocation(const linked::Location& location) {
  std::string message = location.SerializeAsString();
  uint32_t size = 0;
  if (message.size() >= kLeastDeflatedBytes) {
    uLongf length = compressBound(message.size());
    std::string deflated(length, '\0');
    if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &length,
                  reinterpret_cast<const Bytef*>(message.data()),
                  message.size(), Z_BEST_SPEED) == Z_OK) {
      size = message.size();
      message = deflated.substr(0, length);
    }
  }
  AppendValue(size, message);
  return message;
}

absl::StatusOr<linked::Location> DecodeLocation(std::string_view stored) {
  linked::Location location;
  if (stored.size() >= 4) {
    uLongf size = Load<uint32_t>(&stored[stored.size() - 4]);
    stored.remove_suffix(4);
    if (size == 0 && location.ParseFromString(stored)) return location;
    std::string message(
        std::min<int64_t>(static_cast<int64_t>(size), kMaxBatchBytes), '\0');
    size = message.size();
    if (uncompress(reinterpret_cast<Bytef*>(message.data()), &size,
                   reinterpret_cast<const Bytef*>(stored.data()),
                   stored.size()) == Z_OK &&
        location.ParseFromString(message))
      return location;
  }
  return absl::DataLossError("a stored location is damaged");
}

// Protobuf's encoding is not canonical, so the parts are hashed one by one.
Fingerprint HashLocation(const linked::Location& location) {
  Fingerprint hash = Fingerprint::Of(location.content())
                         .Then(location.rows())
                         .Then(location.first_row())
                         .Then(location.variable_bytes())
                         .Then(AsBytes(location.checksums()));
  for (const linked::Cells& cells : location.cells())
    hash = hash.Then(cells.field())
               .Then(cells.first())
               .Then(cells.gap())
               .Then(AsBytes(cells.sizes()))
               .Then(AsBytes(cells.offsets()));
  for (const linked::KeptField& kept : location.kept())
    hash = hash.Then(kept.field())
               .Then(std::string(kept.values().values()))
               .Then(AsBytes(kept.values().lengths()))
               .Then(kept.values().nulls());
  return hash;
}

}  // namespace croupier
