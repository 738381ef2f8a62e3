#ifndef CROUPIER_CLIENT_CONNECTION_ROSTER_H_
#define CROUPIER_CLIENT_CONNECTION_ROSTER_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/connection/addresses.h"
#include "client/options.h"

namespace croupier {

// What one connection knows of the servers of its pool: where they are, and
// which are left out. All the connection's streams go by it. Thread-safe.
class Roster {
 public:
  enum class Absence : uint8_t {
    kNone,
    kNew,  // DNS has named the server since the pool was first used.
    kUnreachable,
    kSilent,
    kSlow,
    kRefuses,  // This absence holds for one source only.
  };

  struct Server {
    Endpoint endpoint;
    // This is 0 until the server has answered.
    uint64_t id = 0;
    bool replica = false;
    Absence absence = Absence::kNone;
    std::string why;
  };

  // `addresses` are those that the user has listed.
  explicit Roster(std::vector<std::string> addresses)
      : addresses_(std::move(addresses)) {}

  // Returns the servers as they stand for `source`, in the listed order. The
  // first call waits for DNS, and later ones have it asked in the background.
  std::vector<Server> Servers(const std::string& source);

  // Returns the same for a user.
  std::vector<PoolMember> Describe(const std::string& source);

  // Returns how many members the pool has when none is away.
  int64_t full_size() const { return full_size_; }

  // Returns a number that changes whenever a server comes or goes.
  int64_t version() const { return version_; }

  // The id 0 has the next stream ask the server who it is.
  void Identify(const Endpoint& server, uint64_t id, bool replica);

  // A server that is left out again soon after its return stays out for twice
  // as long as before.
  void LeaveOut(const Endpoint& server, const std::string& source,
                Absence absence, std::string why);

  // Returns whether an absent server is due for a trial, which the caller then
  // makes. It will not be due again for a while.
  bool ClaimTrial(const Endpoint& server, const std::string& source);
  void TakeBack(const Endpoint& server, const std::string& source);

  // Tells the user of each server that is left out, once for each cause.
  void Warn(const std::string& source);

 private:
  struct Record {
    Absence absence = Absence::kNone;
    std::string why;
    absl::Duration pause;
    absl::Time due;
    absl::Time returned = absl::InfinitePast();
  };

  struct Entry {
    Endpoint endpoint;
    // The index of the address that stands for the server.
    size_t listed = 0;
    uint64_t id = 0;
    bool replica = false;
    // The key is a source's name, or is empty for what holds for all sources.
    std::map<std::string, Record> records;
  };

  struct Lookup;

  // Returns null unless the server is left out for the source.
  static Record* AbsenceOf(Entry& entry, const std::string& source);
  Entry* Find(const Endpoint& server) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Refresh() ABSL_LOCKS_EXCLUDED(mutex_);
  void Adopt(const Lookup& lookup) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::vector<std::string> addresses_;
  std::atomic<int64_t> version_ = 0;
  std::atomic<int64_t> full_size_ = 1;

  absl::Mutex mutex_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Lookup> lookup_ ABSL_GUARDED_BY(mutex_);
  absl::Time looked_up_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::set<std::string> warned_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_ROSTER_H_
