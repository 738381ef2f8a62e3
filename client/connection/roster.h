#ifndef CROUPIER_CLIENT_CONNECTION_ROSTER_H_
#define CROUPIER_CLIENT_CONNECTION_ROSTER_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/connection/addresses.h"
#include "client/options.h"

namespace croupier {

// What one connection knows of the servers of its pool: where they are, and
// which are left out. All the connection's streams go by it. Thread-safe, and a
// forked child may use it whatever its parent's threads were doing.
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
      : addresses_(std::move(addresses)), listings_(addresses_.size()) {}

  // Returns the servers as they stand for `source`, in the listed order. The
  // first call waits for DNS, and later ones have it asked in the background.
  std::vector<Server> Servers(const std::string& source);

  // Returns the same for a user, with the names that DNS has no address for.
  std::vector<PoolMember> Describe(const std::string& source);

  // Returns how many members the pool has when none is away.
  int64_t full_size() const { return full_size_; }

  // Returns whether the servers at these addresses are the whole pool. They are
  // not while a name stands for fewer servers than it has, or for none.
  bool AreAll(const std::set<std::string>& addresses) const;

  // Returns a number that changes whenever a server comes or goes.
  int64_t version() const { return version_; }

  // The id 0 has the next stream ask the server who it is.
  void Identify(const Endpoint& server, uint64_t id, bool replica);

  // A server that is left out again soon after it has passed a trial stays out
  // for twice as long as before.
  void LeaveOut(const Endpoint& server, const std::string& source,
                Absence absence, std::string why);

  // Returns whether an absent server is due for a trial, which the caller then
  // makes. It will not be due again for a while.
  bool ClaimTrial(const Endpoint& server, const std::string& source);
  // `tried` is false if the server is taken back for want of any other.
  void TakeBack(const Endpoint& server, const std::string& source, bool tried);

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

  // What DNS has said of one listed address.
  struct Listing {
    // The most servers that it has stood for, without those of earlier ones.
    int64_t most_servers = 0;
    bool unknown = false;
  };

  struct Lookup;

  // Returns null unless the server is left out for the source.
  static Record* AbsenceOf(Entry& entry, const std::string& source);
  void Refresh();
  // These need the lock.
  Entry* Find(const Endpoint& server);
  void Adopt(const Lookup& lookup);
  std::vector<std::string> UnknownNames() const;
  bool IsOfUnusedFamily(const Entry& entry) const;

  const std::vector<std::string> addresses_;
  std::atomic<int64_t> version_ = 0;
  std::atomic<int64_t> full_size_ = 1;

  // One lock guards these in all rosters, so that a fork can wait for it.
  std::vector<Listing> listings_;
  std::vector<Entry> entries_;
  std::shared_ptr<Lookup> lookup_;
  absl::Time looked_up_ = absl::InfinitePast();
  std::set<std::string> warned_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_ROSTER_H_
