#ifndef CROUPIER_TRAINER_GROUP_GROUP_H_
#define CROUPIER_TRAINER_GROUP_GROUP_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/launcher.h"

namespace croupier {

// The ranks of one job, each connected to rank 0 by gRPC. The first failure or
// loss of any rank is final, and every rank learns of it.
class Group {
 public:
  // Runs on rank 0, with each rank's part in order of rank.
  using Combine = absl::FunctionRef<absl::StatusOr<std::string>(
      std::span<const std::string_view>)>;

  // Rank 0 listens at `address`, and the other ranks connect to it there. A
  // lone rank does neither. Join does not wait for the other ranks; the first
  // Meet does.
  static absl::StatusOr<std::unique_ptr<Group>> Join(Topology topology,
                                                     const std::string& address,
                                                     absl::Duration timeout);
  virtual ~Group() = default;

  int64_t rank() const { return topology_.rank; }
  int64_t size() const { return topology_.world_size; }
  // Returns the time limit for each wait on other ranks.
  absl::Duration timeout() const { return timeout_; }

  // Waits for every rank to bring a part, and gives them all the same answer.
  // Ranks that come with different topics are out of step, and fail.
  virtual absl::StatusOr<std::string> Meet(std::string_view topic,
                                           std::string_view part,
                                           Combine combine) = 0;

  // Gives every rank what `make` returns on rank 0.
  absl::StatusOr<std::string> Broadcast(
      std::string_view topic,
      absl::FunctionRef<absl::StatusOr<std::string>()> make) {
    return Meet(topic, "", [&](auto) { return make(); });
  }

  absl::Status Barrier(std::string_view topic) {
    return Broadcast(topic, [] { return ""; }).status();
  }

  // Gives every rank the ranks' numbers, folded in order of rank.
  absl::StatusOr<int64_t> Reduce(
      std::string_view topic, int64_t number,
      absl::FunctionRef<int64_t(int64_t, int64_t)> fold);

  // Returns the group's failure, or OK. Does not block, and is thread-safe.
  virtual absl::Status Check() = 0;

  // Ends the other ranks' waits with this rank's error.
  virtual void Fail(const absl::Status& failure) = 0;

 protected:
  Group(Topology topology, absl::Duration timeout)
      : topology_(topology), timeout_(timeout) {}

 private:
  const Topology topology_;
  const absl::Duration timeout_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_GROUP_H_
