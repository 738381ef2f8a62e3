#include "engine/window_usage.h"

#include <algorithm>

#include "absl/time/clock.h"

namespace croupier {
namespace {

constexpr absl::Duration kRecount = absl::Milliseconds(20);
constexpr absl::Duration kStalled = absl::Seconds(10);

}  // namespace

struct WindowUsage::Claim {
  int64_t bytes;
  Fingerprint view;
  int64_t view_bytes;
  absl::Time renewed;
};

std::shared_ptr<WindowUsage::Claim> WindowUsage::Enter(
    const Fingerprint& window, int64_t bytes, const SourceView& view,
    int64_t view_bytes) {
  const Fingerprint id =
      view.columns->id().Then(static_cast<int64_t>(view.source->id()));
  absl::MutexLock lock(mutex_);
  std::weak_ptr<Claim>& known = claims_[id.Then(window)];
  std::shared_ptr<Claim> claim = known.lock();
  if (!claim) {
    known = claim = std::make_shared<Claim>(bytes, id, view_bytes, absl::Now());
  }
  counted_ = absl::InfinitePast();
  return claim;
}

WindowUsage::Total WindowUsage::Renew(Claim& claim) {
  {
    absl::MutexLock lock(mutex_);
    claim.renewed = absl::Now();
  }
  return Count();
}

WindowUsage::Total WindowUsage::Count() {
  absl::MutexLock lock(mutex_);
  const absl::Time now = absl::Now();
  if (now - counted_ < kRecount) return total_;
  counted_ = now;
  total_ = {};
  absl::flat_hash_map<Fingerprint, int64_t> taken;
  absl::erase_if(claims_,
                 [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [window, known] : claims_) {
    const std::shared_ptr<Claim> other = known.lock();
    if (!other || now - other->renewed > kStalled) continue;
    int64_t& of_view = taken[other->view];
    const int64_t more =
        std::clamp<int64_t>(other->view_bytes - of_view, 0, other->bytes);
    of_view += more;
    total_.bytes += more;
    ++total_.windows;
  }
  return total_;
}

}  // namespace croupier
