#ifndef CROUPIER_SERVER_SERVER_SECRETS_H_
#define CROUPIER_SERVER_SERVER_SECRETS_H_

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "base/reloaded.h"
#include "base/secrets.h"
#include "server/options.h"

namespace croupier {

// What the files of a server's tokens and certificates hold at present. A
// thread of its own reads them again, so that no call waits for a file.
// Thread-safe.
class ServerSecrets {
 public:
  // The TokenDigest of each token.
  struct Tokens {
    std::vector<std::string> readers;
    std::vector<std::string> writers;
    std::vector<std::string> replicas;

    friend bool operator==(const Tokens&, const Tokens&) = default;
  };

  static absl::StatusOr<std::shared_ptr<const ServerSecrets>> Load(
      const AccessOptions& options);

  ServerSecrets(Reloaded<TlsFiles> tls, Reloaded<Tokens> tokens, bool watch);
  ~ServerSecrets();

  // Each gives the same pointer until the files change.
  std::shared_ptr<const TlsFiles> tls() const;
  std::shared_ptr<const Tokens> tokens() const;

 private:
  void Watch(Reloaded<TlsFiles> tls, Reloaded<Tokens> tokens);

  mutable absl::Mutex mutex_;
  std::shared_ptr<const TlsFiles> tls_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Tokens> tokens_ ABSL_GUARDED_BY(mutex_);

  absl::Notification stopped_;
  std::jthread watcher_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVER_SECRETS_H_
