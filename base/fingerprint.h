// A 128-bit hash that is the same in every build, so that it can be stored.

#ifndef CROUPIER_BASE_FINGERPRINT_H_
#define CROUPIER_BASE_FINGERPRINT_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace croupier {

class Fingerprint {
 public:
  Fingerprint() = default;

  // XXH3-128 of `data`.
  static Fingerprint Of(std::string_view data);
  // The inverse of bytes(). Returns nullopt unless given exactly 16 bytes.
  static std::optional<Fingerprint> FromBytes(std::string_view bytes);

  // Returns the hash of this fingerprint followed by `next`.
  Fingerprint Then(const Fingerprint& next) const;
  Fingerprint Then(std::string_view data) const { return Then(Of(data)); }
  Fingerprint Then(int64_t number) const;

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  std::string Hex() const;

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Fingerprint& fingerprint) {
    return H::combine(std::move(state), fingerprint.bytes());
  }

 private:
  std::array<char, 16> bytes_ = {};
};

}  // namespace croupier

#endif  // CROUPIER_BASE_FINGERPRINT_H_
