#include "storage/catalog.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace croupier {

Catalog::Claim::~Claim() {
  absl::MutexLock lock(catalog_.mutex_);
  catalog_.claimed_.erase(name_);
}

void Catalog::Claim::Publish(std::shared_ptr<const Dataset> dataset) {
  absl::MutexLock lock(catalog_.mutex_);
  if (dataset) {
    catalog_.datasets_[name_] = std::move(dataset);
  } else {
    catalog_.datasets_.erase(name_);
  }
}

absl::StatusOr<std::shared_ptr<const Dataset>> Catalog::Find(
    std::string_view name) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", name));
  absl::MutexLock lock(mutex_);
  auto found = datasets_.find(name);
  if (found != datasets_.end()) return found->second;
  return Error(absl::StatusCode::kNotFound, "source ", Quote(name),
               " was not found");
}

std::vector<std::shared_ptr<const Dataset>> Catalog::List(
    std::string_view after, size_t limit) const {
  absl::MutexLock lock(mutex_);
  std::vector<std::shared_ptr<const Dataset>> page;
  for (auto it = datasets_.upper_bound(after);
       it != datasets_.end() && page.size() < limit; ++it) {
    page.push_back(it->second);
  }
  return page;
}

absl::StatusOr<std::unique_ptr<Catalog::Claim>> Catalog::ClaimName(
    std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", name));
  absl::MutexLock lock(mutex_);
  if (!claimed_.emplace(name).second) {
    return Error(absl::StatusCode::kAborted, "dataset ", Quote(name),
                 " is being written by another call; try again when it ends");
  }
  return std::make_unique<Claim>(*this, name);
}

}  // namespace croupier
