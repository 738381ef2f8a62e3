#include "trainer/group/group.h"

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "base/status.h"
#include "trainer/group/group_ranks.h"

namespace croupier {

absl::StatusOr<std::unique_ptr<Group>> Group::Join(Topology topology,
                                                   const std::string& address,
                                                   absl::Duration timeout) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("world size", topology.world_size, 1, kMaxWorldSize));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("rank", topology.rank, 0, topology.world_size - 1));
  if (topology.rank > 0) return FollowGroup(topology, address, timeout);
  return LeadGroup(topology, address, timeout);
}

absl::StatusOr<int64_t> Group::Reduce(
    std::string_view topic, int64_t number,
    absl::FunctionRef<int64_t(int64_t, int64_t)> fold) {
  auto parse = [](std::string_view text, int64_t& value) {
    return absl::SimpleAtoi(text, &value)
               ? absl::OkStatus()
               : absl::DataLossError("a rank has sent no number");
  };
  auto combine = [&](std::span<const std::string_view> parts)
      -> absl::StatusOr<std::string> {
    int64_t total = number;
    for (const std::string_view part : parts.subspan(1)) {
      int64_t value = 0;
      CROUPIER_RETURN_IF_ERROR(parse(part, value));
      total = fold(total, value);
    }
    return absl::StrCat(total);
  };
  CROUPIER_ASSIGN_OR_RETURN(const std::string total,
                            Meet(topic, absl::StrCat(number), combine));
  CROUPIER_RETURN_IF_ERROR(parse(total, number));
  return number;
}

}  // namespace croupier
