// The records of mixtures.

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/store.h"

namespace croupier {
namespace {

Dataset MakeMixture(uint64_t id, Mixture mixture) {
  const storage::MixtureRecord& record = mixture.record;
  absl::flat_hash_map<std::string_view, int64_t> numbers;
  for (const std::string& name : record.label_names())
    numbers.emplace(name, numbers.size());
  for (const auto& source : mixture.sources) {
    std::vector<int64_t>& labels = mixture.labels.emplace_back();
    // A name that it lacks came after the pinned samples, and is never read.
    for (const std::string& name : source->base().label_names) {
      const auto found = numbers.find(name);
      labels.push_back(found == numbers.end() ? -1 : found->second);
    }
    if (record.label_names().empty() ||
        std::ranges::equal(labels,
                           std::views::iota(int64_t{0}, std::ssize(labels))))
      labels = std::vector<int64_t>();
  }
  Dataset made = {
      .id = id,
      .name = record.name(),
      .schema = record.schema(),
      .rule = mixture.sources[0]->rule,
      .samples = record.samples(),
      .label_names = {record.label_names().begin(), record.label_names().end()},
      .field_bytes = {record.field_bytes().begin(),
                      record.field_bytes().end()}};
  made.mixture = std::make_shared<const Mixture>(std::move(mixture));
  return made;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Dataset>> Store::CreateMixture(
    storage::MixtureRecord record,
    std::vector<std::shared_ptr<const Dataset>> sources) {
  absl::MutexLock lock(links_mutex_);
  CROUPIER_ASSIGN_OR_RETURN(const auto claim, ClaimNewName(record.name()));
  for (int i = 0; i < record.parts_size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(sources[i]->CheckExists());
    record.mutable_parts(i)->set_source(sources[i]->id);
  }
  const std::string stored = record.SerializeAsString();
  auto made = std::make_shared<const Dataset>(
      MakeMixture(next_id_++, {std::move(record), std::move(sources)}));
  rocksdb::WriteBatch batch;
  batch.Put(made->RecordKey(), stored);
  batch.Put(keys::Version(), kVersionWithSelections);
  CROUPIER_RETURN_IF_ERROR(database_->CheckRoom(std::ssize(stored)));
  CROUPIER_RETURN_IF_ERROR(database_->Write(batch));
  claim->Publish(made);
  return made;
}

absl::StatusOr<Dataset> Store::LoadMixture(
    uint64_t id, std::string_view stored,
    const std::map<uint64_t, std::shared_ptr<const Dataset>>& sources) {
  Mixture mixture;
  CROUPIER_ASSIGN_OR_RETURN(mixture.record,
                            ParseRecord<storage::MixtureRecord>(stored));
  for (const auto& part : mixture.record.parts()) {
    const auto found = sources.find(part.source());
    if (found == sources.end() || found->second->samples < part.samples()) {
      return Error(absl::StatusCode::kDataLoss, "mixture ",
                   Quote(mixture.record.name()),
                   ": one of its sources is missing");
    }
    mixture.sources.push_back(found->second);
  }
  return MakeMixture(id, std::move(mixture));
}

}  // namespace croupier
