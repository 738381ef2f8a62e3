#include "server/runs/change_agreement.h"

#include <algorithm>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

constexpr absl::Duration kKept = absl::Minutes(30);
constexpr size_t kMostKept = 1024;

}  // namespace

absl::Status ChangeAgreement::Check(const v1::ReweightRequest& request,
                                    const Cursor& before, const Cursor& after,
                                    absl::Time now) {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("world size", request.world_size(), 1, kMaxWorldSize));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("rank", request.rank(), 0, request.world_size() - 1));
  absl::MutexLock lock(mutex_);
  if (made_.size() >= kMostKept) {
    made_.erase(std::ranges::min_element(
        made_, {}, [](const auto& entry) { return entry.second.time; }));
  }
  Made& made = made_[{request.run(), request.world_size(),
                      before.identity.Then(before.change.id()).Hex()}];
  if (made.ranks.empty() || made.ranks.contains(request.rank()) ||
      now - made.time > kKept)
    made = {now, after.change.id(), after.global_step};
  if (made.change == after.change.id()) {
    made.ranks.insert(request.rank());
    return absl::OkStatus();
  }
  return Conflict("rank ", *made.ranks.begin(), " of run ",
                  Quote(request.run()), " has changed its weights at step ",
                  made.global_step, ", and rank ", request.rank(),
                  " asks for another change, at step ", after.global_step,
                  ": every rank must give the same weights at the same step");
}

}  // namespace croupier
