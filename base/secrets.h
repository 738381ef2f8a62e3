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

// The text of the PEM files that one side of a TLS connection has.
struct TlsFiles {
  // The authorities that may sign the other side's certificate.
  std::string ca;
  std::string certificates;
  std::string key;

  friend bool operator==(const TlsFiles&, const TlsFiles&) = default;
};

// Reads the files whose paths are not empty. Fails unless the first two hold
// whole certificates, and the key belongs to the first certificate and has no
// passphrase.
absl::StatusOr<TlsFiles> ReadTlsFiles(const std::string& ca_path,
                                      const std::string& certificate_path,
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
