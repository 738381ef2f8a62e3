#include "storage/catalog.h"

#include <utility>

#include "base/names.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

template <typename Map>
void Replace(Map& map, const std::string& name,
             typename Map::mapped_type value) {
  if (value) {
    map[name] = std::move(value);
  } else {
    map.erase(name);
  }
}

template <typename Map>
auto Page(const Map& map, std::string_view after, size_t limit) {
  std::vector<typename Map::mapped_type> page;
  for (auto it = map.upper_bound(after); it != map.end() && page.size() < limit;
       ++it) {
    page.push_back(it->second);
  }
  return page;
}

}  // namespace

Catalog::Claim::~Claim() {
  absl::MutexLock lock(catalog_.mutex_);
  catalog_.claimed_.erase(name_);
}

void Catalog::Claim::Publish(std::shared_ptr<const Source> source) {
  absl::MutexLock lock(catalog_.mutex_);
  Replace(catalog_.sources_, name_, std::move(source));
  if (catalog_.changed_) catalog_.changed_();
}

void Catalog::PublishPipeline(const std::string& name,
                              std::shared_ptr<const Pipeline> pipeline) {
  absl::MutexLock lock(mutex_);
  Replace(pipelines_, name, std::move(pipeline));
  if (changed_) changed_();
}

void Catalog::PublishAll(
    const std::vector<std::shared_ptr<const Source>>& sources,
    const std::vector<std::shared_ptr<const Pipeline>>& pipelines) {
  decltype(sources_) new_sources;
  decltype(pipelines_) new_pipelines;
  for (const auto& source : sources) new_sources[source->name()] = source;
  for (const auto& pipeline : pipelines)
    new_pipelines[pipeline->record.name()] = pipeline;
  absl::MutexLock lock(mutex_);
  sources_.swap(new_sources);
  pipelines_.swap(new_pipelines);
  if (changed_) changed_();
}

void Catalog::Watch(std::function<void()> changed) {
  absl::MutexLock lock(mutex_);
  changed_ = std::move(changed);
}

bool Catalog::MeansPipeline(std::string_view name) const {
  return NamesPipeline(name) && !Find(name).ok();
}

absl::StatusOr<std::shared_ptr<const Pipeline>> Catalog::FindPipeline(
    std::string_view name) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("pipeline id", name));
  absl::MutexLock lock(mutex_);
  auto found = pipelines_.find(name);
  if (found != pipelines_.end()) return found->second;
  return Error(absl::StatusCode::kNotFound, "pipeline ", Quote(name),
               " was not found; `croupier pipeline create` makes one");
}

std::vector<std::shared_ptr<const Pipeline>> Catalog::ListPipelines(
    std::string_view after, size_t limit) const {
  absl::MutexLock lock(mutex_);
  return Page(pipelines_, after, limit);
}

absl::StatusOr<std::shared_ptr<const Source>> Catalog::Find(
    std::string_view name) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", name));
  absl::MutexLock lock(mutex_);
  auto found = sources_.find(name);
  if (found != sources_.end()) return found->second;
  return Error(absl::StatusCode::kNotFound, "source ", Quote(name),
               " was not found");
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>>
Catalog::FindPartitioned(std::string_view name) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto source, Find(name));
  return source->AsPartitioned();
}

std::vector<std::shared_ptr<const Source>> Catalog::List(std::string_view after,
                                                         size_t limit) const {
  absl::MutexLock lock(mutex_);
  return Page(sources_, after, limit);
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
