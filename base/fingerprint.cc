#include "base/fingerprint.h"

#include <xxhash.h>

#include <bit>

#include "absl/strings/escaping.h"
#include "base/bytes.h"

namespace croupier {

Fingerprint Fingerprint::Of(std::string_view data) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(data.data(), data.size()));
  return std::bit_cast<Fingerprint>(hash);
}

std::optional<Fingerprint> Fingerprint::FromBytes(std::string_view bytes) {
  if (bytes.size() != sizeof(Fingerprint)) return std::nullopt;
  return Load<Fingerprint>(bytes.data());
}

Fingerprint Fingerprint::Then(const Fingerprint& next) const {
  return Of(AsBytes(std::array{*this, next}));
}

Fingerprint Fingerprint::Then(int64_t number) const {
  return Then(AsBytes(std::array{number}));
}

std::string Fingerprint::Hex() const { return absl::BytesToHexString(bytes()); }

}  // namespace croupier
