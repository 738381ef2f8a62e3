#ifndef CROUPIER_CLIENT_CONNECTION_CLIENT_SECRETS_H_
#define CROUPIER_CLIENT_CONNECTION_CLIENT_SECRETS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/reloaded.h"
#include "base/secrets.h"
#include "client/options.h"

namespace croupier {

// What the files of a client's credentials hold at present. Not thread-safe:
// the Transport's lock guards it, so that a fork finds no read under way.
class ClientSecrets {
 public:
  // Reads the files for the first time.
  absl::Status Read(Credentials files);

  // Reads them again, unless that was done a moment ago. Returns whether new
  // connections need other certificates.
  bool Refresh();

  const TlsFiles& tls() const { return *tls_; }
  // Returns the bearer token, which is empty if there is none.
  const std::string& token() const { return *token_; }

 private:
  Reloaded<TlsFiles> tls_;
  Reloaded<std::string> token_;
  absl::Time read_at_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CLIENT_SECRETS_H_
