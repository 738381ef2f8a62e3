#ifndef CROUPIER_CLIENT_CONNECTION_PEERS_H_
#define CROUPIER_CLIENT_CONNECTION_PEERS_H_

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace croupier {

// The servers that have answered a connection, by address. Thread-safe.
class Peers {
 public:
  void Add(std::string peer) {
    absl::MutexLock lock(mutex_);
    peers_.insert(std::move(peer));
  }

  int64_t size() const {
    absl::MutexLock lock(mutex_);
    return std::ssize(peers_);
  }

 private:
  mutable absl::Mutex mutex_;
  std::set<std::string> peers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_PEERS_H_
