// Reading tokens, keys and certificates. An error names the file and the fault,
// and never shows what the file holds. gRPC would only log that TLS has failed.

#ifndef CROUPIER_BASE_SECRETS_H_
#define CROUPIER_BASE_SECRETS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// Reads one token from each line, skipping blank lines and lines that start
// with #. Fails if the file holds no token.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// Returns the text of a PEM file, which must hold at least one certificate.
absl::StatusOr<std::string> ReadCertificates(const std::string& path);

struct KeyPair {
  std::string certificates;
  std::string key;
};

// Reads two PEM files. Fails unless the key belongs to the first certificate
// and has no passphrase.
absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path);

// Returns whether the TokenDigest of `token` is in `digests`. The time that the
// check takes reveals nothing about the accepted tokens.
bool IsAmong(std::string_view token, const std::vector<std::string>& digests);
std::string TokenDigest(std::string_view token);

// Returns whether the two are equal, in a time that depends only on their
// sizes.
bool SameSecret(std::string_view one, std::string_view other);

}  // namespace croupier

#endif  // CROUPIER_BASE_SECRETS_H_
