#ifndef CROUPIER_CLIENT_STREAM_LAGGARDS_H_
#define CROUPIER_CLIENT_STREAM_LAGGARDS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/stream/member_calls.h"

namespace croupier {

// Finds out whether a server that a stream is waiting for is frozen or slow.
//
// The wait alone does not say so. Some server is always the last, and a cold
// window keeps all of them busy. So the stream pings every member, and holds
// against a server only what the others do far better. Not thread-safe.
class Laggards {
 public:
  struct Verdict {
    Roster::Absence absence;
    std::string why;
  };

  explicit Laggards(Connection& connection) : connection_(connection) {}

  // Returns how long the caller may wait before it calls Examine again.
  absl::Duration patience(int64_t streams) const;

  // Call this whenever a wait for `suspect` has lasted that long. `members` are
  // the servers in use, and the job has `streams` streams in all.
  std::optional<Verdict> Examine(const Endpoint& suspect,
                                 const std::vector<Roster::Server>& members,
                                 int64_t streams);

  // Drops all the evidence. Call it when the members change.
  void Reset();

 private:
  struct Answer {
    std::unique_ptr<Ping> ping;
    std::optional<absl::Duration> delay;
  };

  // What the last rounds of pings have shown of the suspect.
  struct Evidence {
    std::string suspect;
    int late_answers = 0;
    // The suspect has been loading since this time, when it had loaded so much.
    std::optional<absl::Time> loading_since;
    int64_t loaded_bytes = 0;
  };

  // `others` are the members that have answered too.
  std::optional<Verdict> Judge(const Answer& suspect,
                               const std::vector<const Answer*>& others,
                               int64_t stretch);

  Connection& connection_;
  // The present round of pings, by address.
  std::map<std::string, Answer> round_;
  // The round's age counts only the time in which it was being polled.
  absl::Duration age_;
  absl::Time polled_;
  absl::Time next_round_;
  Evidence evidence_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_LAGGARDS_H_
