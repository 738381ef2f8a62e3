#include "client/connection/roster.h"

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace croupier {
namespace {

constexpr absl::Duration kLookupInterval = absl::Seconds(2);
// A lookup is given up after this time. A forked child lacks its thread.
constexpr absl::Duration kLongestLookup = absl::Seconds(20);

constexpr absl::Duration kTrialInterval = absl::Seconds(2);
constexpr absl::Duration kShortestPause = absl::Seconds(1);
constexpr absl::Duration kShortestSlowPause = absl::Seconds(10);
constexpr absl::Duration kLongestPause = absl::Minutes(5);
// A server that has served for this long has its earlier absences forgotten.
constexpr absl::Duration kProven = absl::Minutes(1);

constexpr char kUnknownName[] = "DNS has no address for it";

// A fork waits for these mutexes, since its child would lack their holders.
struct ForkLocks {
  // A lookup holds locks of the C library.
  std::mutex lookups;
  std::mutex rosters;
};

ForkLocks& Locks() {
  static ForkLocks* const locks = [] {
    const auto lock = [] {
      Locks().lookups.lock();
      Locks().rosters.lock();
    };
    const auto unlock = [] {
      Locks().rosters.unlock();
      Locks().lookups.unlock();
    };
    pthread_atfork(lock, unlock, unlock);
    return new ForkLocks;
  }();
  return *locks;
}

bool IsIpv6(const Endpoint& server) { return server.address.starts_with('['); }

}  // namespace

struct Roster::Lookup {
  void Run(const std::vector<std::string>& addresses) {
    const std::scoped_lock lock(Locks().lookups);
    for (const std::string& address : addresses)
      found.push_back(Resolve(address));
    done = true;
  }

  // This has the servers of each listed address.
  std::vector<std::vector<Endpoint>> found;
  std::atomic<bool> done = false;
};

void Roster::Refresh() {
  {
    const std::scoped_lock lock(Locks().rosters);
    if (lookup_ && lookup_->done) Adopt(*std::exchange(lookup_, nullptr));
    if (!entries_.empty()) {
      if (absl::AbsDuration(absl::Now() - looked_up_) <
              (lookup_ ? kLongestLookup : kLookupInterval) ||
          std::ranges::none_of(addresses_, IsName))
        return;
      looked_up_ = absl::Now();
      lookup_ = std::make_shared<Lookup>();
      std::thread([lookup = lookup_, addresses = addresses_] {
        lookup->Run(addresses);
      }).detach();
      return;
    }
  }
  Lookup lookup;
  lookup.Run(addresses_);
  const std::scoped_lock lock(Locks().rosters);
  looked_up_ = absl::Now();
  Adopt(lookup);
}

void Roster::Adopt(const Lookup& lookup) {
  const bool first = entries_.empty();
  std::set<std::string> named;
  int64_t size = 0;
  for (size_t listed = 0; listed < lookup.found.size(); ++listed) {
    std::vector<Endpoint> own;
    for (const Endpoint& endpoint : lookup.found[listed]) {
      if (!named.insert(endpoint.address).second) continue;
      own.push_back(endpoint);
      if (Entry* known = Find(endpoint)) {
        known->listed = listed;
        continue;
      }
      Entry& entry = entries_.emplace_back(endpoint, listed);
      if (!first) entry.records[""] = {Absence::kNew, "it is joining"};
    }
    Listing& listing = listings_[listed];
    listing.unknown = lookup.found[listed].empty();
    const int64_t servers =
        own.empty() && !listing.unknown ? 0 : CountServers(own);
    listing.most_servers = std::max(listing.most_servers, servers);
    size += servers;
  }
  full_size_ = std::max(full_size_.load(), size);
  // DNS may lose a name for a moment, so a server stays while it serves.
  std::erase_if(entries_, [&](Entry& entry) {
    return !named.contains(entry.endpoint.address) &&
           AbsenceOf(entry, "") != nullptr;
  });
  std::ranges::stable_sort(entries_, {}, &Entry::listed);
}

Roster::Entry* Roster::Find(const Endpoint& server) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.endpoint.address == server.address;
  });
  return found == entries_.end() ? nullptr : &*found;
}

std::vector<std::string> Roster::UnknownNames() const {
  std::vector<std::string> names;
  for (size_t listed = 0; listed < listings_.size(); ++listed) {
    if (listings_[listed].unknown &&
        std::ranges::count(entries_, listed, &Entry::listed) == 0)
      names.push_back(addresses_[listed]);
  }
  return names;
}

// A name may have addresses of a family that its servers do not listen on.
bool Roster::IsOfUnusedFamily(const Entry& entry) const {
  return entry.id == 0 &&
         std::ranges::any_of(entries_, [&](const Entry& other) {
           return other.listed == entry.listed && other.id != 0 &&
                  IsIpv6(other.endpoint) != IsIpv6(entry.endpoint);
         });
}

bool Roster::AreAll(const std::set<std::string>& addresses) const {
  const std::scoped_lock lock(Locks().rosters);
  for (size_t listed = 0; listed < listings_.size(); ++listed) {
    std::vector<Endpoint> given;
    for (const Entry& entry : entries_) {
      if (entry.listed == listed && addresses.contains(entry.endpoint.address))
        given.push_back(entry.endpoint);
    }
    if ((given.empty() ? 0 : CountServers(given)) <
        listings_[listed].most_servers)
      return false;
  }
  return true;
}

Roster::Record* Roster::AbsenceOf(Entry& entry, const std::string& source) {
  for (const std::string& scope : {std::string(), source}) {
    const auto found = entry.records.find(scope);
    if (found != entry.records.end() && found->second.absence != Absence::kNone)
      return &found->second;
  }
  return nullptr;
}

std::vector<Roster::Server> Roster::Servers(const std::string& source) {
  Refresh();
  const std::scoped_lock lock(Locks().rosters);
  std::vector<Server> servers;
  for (Entry& entry : entries_) {
    Server& server =
        servers.emplace_back(entry.endpoint, entry.id, entry.replica);
    if (const Record* record = AbsenceOf(entry, source)) {
      server.absence = record->absence;
      server.why = record->why;
    }
  }
  return servers;
}

std::vector<PoolMember> Roster::Describe(const std::string& source) {
  std::vector<PoolMember> members;
  std::map<uint64_t, std::string> in_use;
  for (const Server& server : Servers(source)) {
    PoolMember& member =
        members.emplace_back(server.endpoint.address, server.why);
    if (server.absence != Absence::kNone) {
      if (member.absence.empty()) member.absence = "its call has failed";
    } else if (server.id == 0) {
      member.absence = "it has not been asked yet";
    } else if (!in_use.emplace(server.id, member.address).second) {
      member.absence = "it is the same server as " + in_use[server.id];
    }
  }
  const std::scoped_lock lock(Locks().rosters);
  for (std::string& name : UnknownNames())
    members.emplace_back(std::move(name), kUnknownName);
  return members;
}

void Roster::Identify(const Endpoint& server, uint64_t id, bool replica) {
  const std::scoped_lock lock(Locks().rosters);
  Entry* entry = Find(server);
  if (entry == nullptr) return;
  entry->replica = replica;
  if (std::exchange(entry->id, id) != id) ++version_;
}

void Roster::LeaveOut(const Endpoint& server, const std::string& source,
                      Absence absence, std::string why) {
  const std::scoped_lock lock(Locks().rosters);
  Entry* entry = Find(server);
  if (entry == nullptr) return;
  const bool refuses = absence == Absence::kRefuses;
  // A server that refuses has at least been reached.
  if (refuses) entry->records[""].absence = Absence::kNone;
  Record& record = entry->records[refuses ? source : ""];
  // A server that was cut off would hold up a call that tried it first.
  if (record.absence == Absence::kSilent && absence == Absence::kUnreachable)
    return;
  record.why = std::move(why);
  if (std::exchange(record.absence, absence) != Absence::kNone) return;
  const absl::Time now = absl::Now();
  const bool relapse =
      now - std::exchange(record.returned, absl::InfinitePast()) < kProven;
  record.pause = std::clamp(
      relapse ? 2 * record.pause : absl::ZeroDuration(),
      absence == Absence::kSlow ? kShortestSlowPause : kShortestPause,
      kLongestPause);
  record.due = now + record.pause;
  ++version_;
}

bool Roster::ClaimTrial(const Endpoint& server, const std::string& source) {
  const std::scoped_lock lock(Locks().rosters);
  Entry* entry = Find(server);
  Record* record = entry == nullptr ? nullptr : AbsenceOf(*entry, source);
  if (record == nullptr || absl::Now() < record->due) return false;
  record->due = absl::Now() + kTrialInterval;
  return true;
}

void Roster::TakeBack(const Endpoint& server, const std::string& source,
                      bool tried) {
  const std::scoped_lock lock(Locks().rosters);
  Entry* entry = Find(server);
  if (entry == nullptr) return;
  while (Record* record = AbsenceOf(*entry, source)) {
    record->absence = Absence::kNone;
    if (tried) record->returned = absl::Now();
  }
  ++version_;
}

void Roster::Warn(const std::string& source) {
  std::string text;
  {
    const std::scoped_lock lock(Locks().rosters);
    const auto warn = [&](std::string_view address, std::string_view cause,
                          std::string_view why) {
      if (warned_.insert(absl::StrCat(address, " ", cause)).second)
        absl::StrAppend(&text, "croupier: warning: the pool goes on without ",
                        address, ": ", why, "\n");
    };
    for (Entry& entry : entries_) {
      const Record* record = AbsenceOf(entry, source);
      if (record == nullptr || record->absence == Absence::kNew) continue;
      const bool refuses = record->absence == Absence::kRefuses;
      if (!refuses && IsOfUnusedFamily(entry)) continue;
      warn(entry.endpoint.address,
           absl::StrCat(static_cast<int>(record->absence),
                        refuses ? source : ""),
           record->why);
    }
    for (const std::string& name : UnknownNames()) warn(name, "", kUnknownName);
  }
  if (!text.empty()) std::ignore = std::fputs(text.c_str(), stderr);
}

}  // namespace croupier
