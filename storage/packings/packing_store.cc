#include "storage/packings/packing_store.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "sources/packed_source.h"
#include "storage/former.h"
#include "storage/garbage.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {
namespace {

// The parent's name is left out, so that a copy elsewhere has the same
// identity.
Fingerprint HashSettings(const Fingerprint& parent,
                         const v1::Packing& packing) {
  Fingerprint hash = Fingerprint::Of("croupier packing 1")
                         .Then(parent)
                         .Then(packing.length())
                         .Then(packing.mode())
                         .Then(packing.overlap())
                         .Then(packing.has_eos() ? packing.eos() : -1)
                         .Then(static_cast<int64_t>(packing.seed()))
                         .Then(packing.budget());
  for (const std::string& field : packing.fields()) hash = hash.Then(field);
  return hash;
}

}  // namespace

PackingStore::Writer::Writer(PackingStore& store,
                             std::unique_ptr<Catalog::Claim> claim,
                             std::shared_ptr<const PartitionedSource> parent,
                             storage::PackingRecord record)
    : store_(store),
      claim_(std::move(claim)),
      id_(store.catalog_.NewId()),
      parent_(std::move(parent)),
      record_(std::move(record)),
      write_(store.database_) {
  record_.set_parent(parent_->id());
  packing_.set_parent(parent_->name());
  packing_.set_documents(parent_->samples());
}

// `group.end` has the group's own counts.
void PackingStore::Writer::AddGroup(PartitionGroup group,
                                    const Fingerprint& contents) {
  const PartitionEnd before =
      groups_.empty() ? PartitionEnd() : groups_.back().end;
  group.end.samples += before.samples;
  group.end.variable_bytes += before.variable_bytes;
  group.end.identity = group.Extend(before.identity, contents);
  groups_.push_back(group);
}

void PackingStore::Writer::AddPacks(int64_t first, int64_t end,
                                    std::span<const uint32_t> lengths) {
  const Packs packs = FormPacks(lengths, RuleOf(packing_), std::ssize(groups_));
  packing_.set_empty_documents(packing_.empty_documents() +
                               std::ranges::count(lengths, 0));
  if (packs.size() == 0) return;
  packing_.set_tokens(packing_.tokens() + packs.tokens);
  packing_.set_padded_tokens(packing_.padded_tokens() +
                             packs.size() * packing_.length());
  packing_.set_split_documents(packing_.split_documents() +
                               packs.split_documents);
  const int64_t key_bytes = std::ssize(packs.spans) * int64_t{sizeof(int64_t)};
  AddGroup({first, end, {packs.size(), key_bytes}}, HashLengths(lengths));
}

absl::Status PackingStore::Writer::AddBuckets(
    int64_t first, int64_t end, std::span<const uint32_t> lengths) {
  Buckets buckets = FormBuckets(lengths, packing_.budget());
  packing_.set_empty_documents(packing_.empty_documents() +
                               std::ranges::count(lengths, 0));
  packing_.set_tokens(packing_.tokens() + buckets.tokens);
  packing_.set_padded_tokens(packing_.padded_tokens() + buckets.padded_tokens);
  packing_.set_buckets(packing_.buckets() + std::ssize(buckets.ends));
  const int64_t number = std::ssize(groups_);
  CROUPIER_RETURN_IF_ERROR(write_.Put(keys::Chunk(id_, number, keys::kMembers),
                                      AsBytes(buckets.members)));
  CROUPIER_RETURN_IF_ERROR(write_.Put(
      keys::Chunk(id_, number, keys::kBucketEnds), AsBytes(buckets.ends)));
  const ColumnSet columns(parent_->schema());
  int64_t variable_bytes = -std::ssize(lengths) * columns.fixed_bytes();
  for (int64_t partition = first; partition < end; ++partition)
    variable_bytes += parent_->LikelyBytes(columns, partition);
  AddGroup({first, end, {std::ssize(lengths), variable_bytes}},
           HashBuckets(AsBytes(buckets.members), AsBytes(buckets.ends)));
  ends_.push_back(std::move(buckets.ends));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Source>> PackingStore::Writer::Commit() {
  if (packing_.tokens() == 0)
    return Conflict(parent_->DisplayName(), " has no token in ",
                    Quote(packing_.fields(0)));
  // The groups' hash covers the lengths, so the packs of an annotation accept
  // the cursors of its parent's packs only if no length has changed.
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Fingerprint> parents,
                            parent_->IdentitiesAt(parent_->samples()));
  SetIdentities(
      parents,
      [this](const Fingerprint& parent) {
        return HashSettings(parent, packing_).Then(groups_.back().end.identity);
      },
      record_);
  for (size_t i = 0; i < groups_.size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(write_.Put(keys::Table(id_) + keys::Number(i),
                                        AsBytes(std::span(&groups_[i], 1))));
  }
  CROUPIER_RETURN_IF_ERROR(
      write_.Put(store_.RecordKey(id_), record_.SerializeAsString()));
  CROUPIER_ASSIGN_OR_RETURN(
      auto made,
      store_.Make(id_, record_, parent_, std::move(groups_), std::move(ends_)));

  absl::MutexLock lock(store_.catalog_.links_mutex());
  CROUPIER_RETURN_IF_ERROR(parent_->CheckExists());
  CROUPIER_RETURN_IF_ERROR(
      store_.database_.RaiseVersion(FolderVersion::kPackings));
  CROUPIER_RETURN_IF_ERROR(write_.Commit());
  claim_->Publish(made);
  return made;
}

PackingStore::PackingStore(Database& database, Catalog& catalog,
                           v1::SourceInfo::Kind kind)
    : SourceStore(database, catalog,
                  kind == v1::SourceInfo::BUCKETED ? keys::BucketedSources()
                                                   : keys::PackedSources()),
      buckets_(kind == v1::SourceInfo::BUCKETED) {}

absl::StatusOr<std::unique_ptr<PackingStore::Writer>> PackingStore::Begin(
    std::shared_ptr<const PartitionedSource> parent,
    storage::PackingRecord record) {
  CROUPIER_ASSIGN_OR_RETURN(auto claim, ClaimNewName(record.name()));
  return std::make_unique<Writer>(*this, std::move(claim), std::move(parent),
                                  std::move(record));
}

absl::StatusOr<std::shared_ptr<const Source>> PackingStore::Make(
    uint64_t id, const storage::PackingRecord& record,
    std::shared_ptr<const PartitionedSource> parent,
    std::vector<PartitionGroup> groups, BucketedSource::Ends ends) const {
  GroupedSource::Recipe recipe = {
      {.id = id,
       .name = record.name(),
       .identity =
           Fingerprint::FromBytes(record.identity()).value_or(Fingerprint()),
       .former = FormerOf(record),
       .request_id = record.request_id(),
       .arguments = record.arguments()},
      record.packing(),
      std::move(parent),
      std::move(groups)};
  if (!buckets_) return PackedSource::Make(std::move(recipe));
  return std::make_shared<const BucketedSource>(database_, recipe,
                                                std::move(ends));
}

absl::StatusOr<std::shared_ptr<const Source>> PackingStore::Load(
    uint64_t id, std::string_view record, const Loaded& loaded) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::PackingRecord>(record));
  const std::string name = "source " + Quote(stored.name());
  auto parent =
      FindLoaded(loaded, stored.parent(), stored.packing().documents());
  if (!parent) return absl::DataLossError(name + ": its parent is missing");
  CROUPIER_ASSIGN_OR_RETURN(
      auto groups,
      Annotate(ReadTable<PartitionGroup>(database_, keys::Table(id)), name));
  if (groups.empty()) return Annotate(DamagedTable(), name);
  BucketedSource::Ends ends(buckets_ ? groups.size() : 0);
  for (int64_t i = 0; i < std::ssize(ends); ++i) {
    const auto list = database_.Get(keys::Chunk(id, i, keys::kBucketEnds));
    if (absl::IsNotFound(list.status())) return Annotate(DamagedTable(), name);
    CROUPIER_RETURN_IF_ERROR(Annotate(list.status(), name));
    ends[i].resize((*list)->size() / sizeof(uint32_t));
    std::memcpy(ends[i].data(), (*list)->data(), AsBytes(ends[i]).size());
  }
  return Make(id, stored, std::move(parent), std::move(groups),
              std::move(ends));
}

void PackingStore::EraseData(uint64_t id, rocksdb::WriteBatch& batch) const {
  Garbage::Mark(id, batch);
}

std::vector<std::string> PackingStore::OtherKeys(uint64_t id) const {
  return {keys::Table(id), keys::Chunks(id)};
}

}  // namespace croupier
