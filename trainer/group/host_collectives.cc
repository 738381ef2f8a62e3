#include "trainer/group/host_collectives.h"

#include <cstring>
#include <string>

#include "base/bytes.h"
#include "trainer/await.h"

namespace croupier {
namespace {

absl::StatusOr<std::string> Sum(std::span<const std::string_view> parts) {
  std::string sum(parts[0]);
  auto* total = reinterpret_cast<float*>(sum.data());
  const size_t count = sum.size() / sizeof(float);
  for (const std::string_view part : parts.subspan(1)) {
    if (part.size() != sum.size()) {
      return Error(absl::StatusCode::kInternal,
                   "the ranks are out of step: they sum ", sum.size(), " and ",
                   part.size(), " bytes");
    }
    for (size_t i = 0; i < count; ++i) total[i] += Load<float>(part.data(), i);
  }
  return sum;
}

struct HostCollectives final : Collectives {
  HostCollectives(Device& device, Group& group)
      : device(device), group(group) {}

  absl::Status AllReduce(float* values, int64_t count) override {
    const size_t bytes = count * sizeof(float);
    device.Copy(Stream::kCollective, staging.get(), values, bytes);
    device.Record(Stream::kCollective, *copied);
    CROUPIER_RETURN_IF_ERROR(Await([&] { return device.Reached(*copied); },
                                   group.timeout(), "the gradients"));
    CROUPIER_ASSIGN_OR_RETURN(
        const std::string sum,
        group.Meet("the gradients",
                   {reinterpret_cast<char*>(staging.get()), bytes}, Sum));
    std::memcpy(staging.get(), sum.data(), std::min(bytes, sum.size()));
    device.Copy(Stream::kCollective, values, staging.get(), bytes);
    return absl::OkStatus();
  }

  Device& device;
  Group& group;
  std::shared_ptr<float[]> staging;
  std::unique_ptr<Event> copied;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collectives>> MakeHostCollectives(Device& device,
                                                                 Group& group,
                                                                 int64_t most) {
  auto collectives = std::make_unique<HostCollectives>(device, group);
  CROUPIER_ASSIGN_OR_RETURN(collectives->staging,
                            Allocate<float>(device, most, Memory::kPinned));
  CROUPIER_ASSIGN_OR_RETURN(collectives->copied, device.MakeEvent());
  return collectives;
}

}  // namespace croupier
