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

// A fork waits for this mutex, since a lookup holds locks of the C library.
std::mutex& LookupMutex() {
  static std::mutex* const mutex = [] {
    const auto unlock = [] { LookupMutex().unlock(); };
    pthread_atfork([] { LookupMutex().lock(); }, unlock, unlock);
    return new std::mutex;
  }();
  return *mutex;
}

}  // namespace

struct Roster::Lookup {
  void Run(const std::vector<std::string>& addresses) {
    const std::scoped_lock lock(LookupMutex());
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
    absl::MutexLock lock(mutex_);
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
  absl::MutexLock lock(mutex_);
  looked_up_ = absl::Now();
  Adopt(lookup);
}

void Roster::Adopt(const Lookup& lookup) {
  const bool first = entries_.empty();
  std::set<std::string> named;
  int64_t size = 0;
  for (size_t listed = 0; listed < lookup.found.size(); ++listed) {
    size += CountServers(lookup.found[listed]);
    for (const Endpoint& endpoint : lookup.found[listed]) {
      named.insert(endpoint.address);
      if (Find(endpoint) != nullptr) continue;
      Entry& entry = entries_.emplace_back(endpoint, listed);
      if (!first) entry.records[""] = {Absence::kNew, "it is joining"};
    }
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
  absl::MutexLock lock(mutex_);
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
  return members;
}

void Roster::Identify(const Endpoint& server, uint64_t id, bool replica) {
  absl::MutexLock lock(mutex_);
  Entry* entry = Find(server);
  if (entry == nullptr) return;
  entry->replica = replica;
  if (std::exchange(entry->id, id) != id) ++version_;
}

void Roster::LeaveOut(const Endpoint& server, const std::string& source,
                      Absence absence, std::string why) {
  absl::MutexLock lock(mutex_);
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
  record.pause = std::clamp(
      now - record.returned < kProven ? 2 * record.pause : absl::ZeroDuration(),
      absence == Absence::kSlow ? kShortestSlowPause : kShortestPause,
      kLongestPause);
  record.due = now + record.pause;
  ++version_;
}

bool Roster::ClaimTrial(const Endpoint& server, const std::string& source) {
  absl::MutexLock lock(mutex_);
  Entry* entry = Find(server);
  Record* record = entry == nullptr ? nullptr : AbsenceOf(*entry, source);
  if (record == nullptr || absl::Now() < record->due) return false;
  record->due = absl::Now() + kTrialInterval;
  return true;
}

void Roster::TakeBack(const Endpoint& server, const std::string& source) {
  absl::MutexLock lock(mutex_);
  Entry* entry = Find(server);
  if (entry == nullptr) return;
  while (Record* record = AbsenceOf(*entry, source)) {
    record->absence = Absence::kNone;
    record->returned = absl::Now();
  }
  ++version_;
}

void Roster::Warn(const std::string& source) {
  std::string text;
  {
    absl::MutexLock lock(mutex_);
    for (Entry& entry : entries_) {
      const Record* record = AbsenceOf(entry, source);
      if (record == nullptr || record->absence == Absence::kNew) continue;
      const bool refuses = record->absence == Absence::kRefuses;
      // A name may have an address of a family that its server does not use.
      if (!refuses && entry.id == 0 && !entry.endpoint.name.empty()) continue;
      const std::string& address = entry.endpoint.address;
      if (warned_
              .insert(absl::StrCat(address, " ",
                                   static_cast<int>(record->absence),
                                   refuses ? source : ""))
              .second)
        absl::StrAppend(&text, "croupier: warning: the pool goes on without ",
                        address, ": ", record->why, "\n");
    }
  }
  if (!text.empty()) std::ignore = std::fputs(text.c_str(), stderr);
}

}  // namespace croupier
