#include "storage/annotations/annotation.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "base/status.h"
#include "samples/schema.h"
#include "storage/annotations/overlay.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

// Returns the index in the annotation's schema of each field that it stores.
// New fields follow the parent's.
std::vector<int> PlacesOf(const v1::Schema& parent, const v1::Schema& stored) {
  absl::flat_hash_map<std::string_view, int> places;
  for (const v1::Field& field : parent.fields())
    places.emplace(field.name(), places.size());
  std::vector<int> found;
  for (const v1::Field& field : stored.fields())
    found.push_back(places.emplace(field.name(), places.size()).first->second);
  return found;
}

int64_t Scaled(int64_t bytes, int64_t part, int64_t whole) {
  return static_cast<int64_t>(absl::int128(bytes) * part / whole);
}

Source::Facts FactsOf(uint64_t id, const storage::AnnotationRecord& record,
                      const PartitionedSource& parent) {
  Source::Facts facts = {
      .id = id,
      .name = record.name(),
      .schema = AnnotatedSchema(parent.schema(), record),
      .rule = parent.rule(),
      .samples = record.samples(),
      .label_names = {record.label_names().begin(), record.label_names().end()},
      .identity =
          Fingerprint::FromBytes(record.identity()).value_or(Fingerprint()),
      .repeats = parent.facts().repeats,
      .request_id = record.request_id(),
      .linked = parent.facts().linked};
  for (const int64_t bytes : parent.facts().field_bytes)
    facts.field_bytes.push_back(Scaled(bytes, facts.samples, parent.samples()));
  facts.field_bytes.resize(facts.schema.fields_size());
  int stored = 0;
  for (const int place : PlacesOf(parent.schema(), record.schema())) {
    int64_t& bytes = facts.field_bytes[place];
    bytes = Scaled(bytes, facts.samples - record.listed(), facts.samples) +
            record.field_bytes(stored++);
  }
  return facts;
}

}  // namespace

ColumnSet BlockColumns(v1::Schema stored) {
  for (v1::Field& field : *stored.mutable_fields()) field.set_nullable(true);
  return ColumnSet(stored);
}

v1::Schema AnnotatedSchema(const v1::Schema& parent,
                           const storage::AnnotationRecord& record) {
  const v1::Schema& stored = record.schema();
  v1::Schema schema = parent;
  schema.clear_range();
  if (HasLabels(stored)) schema.set_labels(stored.labels());
  if (stored.weights()) schema.set_weights(true);
  const std::vector<int> places = PlacesOf(parent, stored);
  for (int i = 0; i < stored.fields_size(); ++i) {
    const bool is_new = places[i] >= parent.fields_size();
    if (is_new) *schema.add_fields() = stored.fields(i);
    if (stored.fields(i).nullable() ||
        (is_new && record.listed() < record.samples()))
      schema.mutable_fields(places[i])->set_nullable(true);
  }
  return schema;
}

Fingerprint AnnotatedIdentity(const Fingerprint& parent,
                              const storage::AnnotationRecord& record) {
  // The parent has never had that length.
  if (parent == Fingerprint()) return parent;
  return parent.Then("annotation 1").Then(record.contents());
}

// Each partition is taken to have all of its block's bytes. A block of several
// partitions is small.
PartitionTable Annotation::TableWith(const PartitionedSource& parent,
                                     const storage::AnnotationRecord& record,
                                     std::span<const AnnotationBlock> blocks) {
  if (!HasVariableField(record.schema()))
    return TableUpTo(parent, record.samples());
  std::vector<PartitionEnd> ends(parent.PartitionOf(record.samples() - 1) + 1);
  int64_t bytes = 0;
  auto block = blocks.begin();
  for (int64_t i = 0; i < std::ssize(ends); ++i) {
    const int64_t end = std::min(parent.Start(i + 1), record.samples());
    bytes += parent.VariableBytes(i);
    if (block != blocks.end() && block->first_sample < end) {
      bytes += block->variable_bytes;
      if (block->last_sample < end) ++block;
    }
    ends[i] = {end, bytes};
  }
  return TableOf(ends);
}

Annotation::Annotation(const Database& database, uint64_t id,
                       const storage::AnnotationRecord& record,
                       const std::shared_ptr<const PartitionedSource>& parent,
                       std::vector<AnnotationBlock> blocks)
    : PartitionedSource(FactsOf(id, record, *parent), parent->uniform_size(),
                        TableWith(*parent, record, blocks)),
      database_(database),
      record_(record),
      parent_(parent),
      blocks_(std::move(blocks)),
      parent_columns_(parent->schema()),
      block_columns_(BlockColumns(record.schema())),
      origins_(ColumnSpec::kFirstField + schema().fields_size()) {
  for (const ColumnSpec& spec : parent_columns_.specs())
    origins_[spec.id].in_parent = &spec;
  const std::vector<int> places = PlacesOf(parent->schema(), record.schema());
  for (const ColumnSpec& spec : std::span(block_columns_.specs()).subspan(1)) {
    const int field = spec.id - ColumnSpec::kFirstField;
    origins_[field < 0 ? spec.id : ColumnSpec::kFirstField + places[field]]
        .in_block = &spec;
  }
}

int64_t Annotation::length() const {
  return std::min(parent_->length(), samples());
}

absl::StatusOr<Fingerprint> Annotation::IdentityAt(int64_t length) const {
  if (length == this->length()) return identity();
  CROUPIER_ASSIGN_OR_RETURN(const Fingerprint parent,
                            parent_->IdentityAt(length));
  return AnnotatedIdentity(parent, record_);
}

absl::StatusOr<std::vector<Fingerprint>> Annotation::IdentitiesAt(
    int64_t length) const {
  CROUPIER_ASSIGN_OR_RETURN(auto all, parent_->IdentitiesAt(length));
  if (all[0] != Fingerprint())
    all.insert(all.begin(), AnnotatedIdentity(all[0], record_));
  return all;
}

absl::StatusOr<SourceOrder> Annotation::Order(OrderCache& orders,
                                              const Cursor& start,
                                              int64_t first_epoch) const {
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder order,
                            parent_->Order(orders, start, first_epoch));
  auto parts = std::make_shared<std::vector<SourceOrder::Part>>(order.parts());
  parts->front().source = Shared();
  return SourceOrder::Make(orders, order.shared_interleave(), std::move(parts));
}

int64_t Annotation::LikelyVariableBytes(int64_t partition) const {
  const int64_t of_parent =
      parent_->LikelyBytes(parent_columns_, partition) -
      parent_->Size(partition) * parent_columns_.fixed_bytes();
  return of_parent + VariableBytes(partition) -
         parent_->VariableBytes(partition);
}

absl::Status Annotation::ReadChunk(int64_t block, const ColumnSpec& spec,
                                   Partition& out) const {
  auto stored = database_.Get(keys::Chunk(id(), block, spec.id));
  CROUPIER_RETURN_IF_ERROR(CheckExists());
  if (absl::IsNotFound(stored.status()))
    stored = absl::DataLossError("a stored column is missing");
  const absl::StatusOr<Chunk> chunk =
      stored.ok() ? DecodeChunk(spec, blocks_[block].samples, **stored)
                  : stored.status();
  if (!chunk.ok())
    return Annotate(chunk.status(),
                    PartitionName(PartitionOf(blocks_[block].first_sample)));
  out.chunks.push_back(*chunk);
  out.bytes += std::ssize(**stored);
  out.memory.push_back(*std::move(stored));
  return absl::OkStatus();
}

int64_t Annotation::BlockFrom(int64_t sample) const {
  return std::ranges::lower_bound(blocks_, sample, {},
                                  &AnnotationBlock::last_sample) -
         blocks_.begin();
}

absl::StatusOr<Annotation::Listed> Annotation::ListedAmong(int64_t start,
                                                           int64_t size) const {
  Listed listed = {.block = BlockFrom(start)};
  if (listed.block == std::ssize(blocks_) ||
      blocks_[listed.block].first_sample >= start + size)
    return listed;
  Partition read;
  CROUPIER_RETURN_IF_ERROR(
      ReadChunk(listed.block, block_columns_.specs()[0], read));
  const Chunk& numbers = read.chunks[0];
  const int64_t count = blocks_[listed.block].samples;
  listed.first = *std::ranges::partition_point(
      std::views::iota(int64_t{0}, count),
      [&](int64_t i) { return numbers.Key(i) < start; });
  for (int64_t i = listed.first; i < count; ++i) {
    const auto row = static_cast<uint64_t>(numbers.Key(i)) - start;
    if (std::cmp_greater_equal(row, size)) break;
    listed.rows.push_back(row);
  }
  return listed;
}

absl::StatusOr<std::shared_ptr<const Partition>> Annotation::ReadSamples(
    const ColumnSet& columns, int64_t start, int64_t size,
    ParentRead read) const {
  const std::span wanted = std::span(columns.specs()).subspan(1);
  Listed listed;
  if (std::ranges::any_of(wanted, [&](const ColumnSpec& spec) {
        return origins_[spec.id].in_block != nullptr;
      })) {
    CROUPIER_ASSIGN_OR_RETURN(listed, ListedAmong(start, size));
  }
  const bool all_listed = std::ssize(listed.rows) == size;
  const auto unchanged = [&](const ColumnSpec& spec) {
    const auto [in_parent, in_block] = origins_[spec.id];
    return in_block == nullptr ||
           (listed.rows.empty() && in_parent != nullptr &&
            in_parent->nullable == spec.nullable);
  };
  const auto overlaid = [&](const ColumnSpec& spec) {
    return !all_listed && origins_[spec.id].in_parent != nullptr;
  };
  std::vector<int> kept_ids;
  std::vector<int> old_ids;
  for (const ColumnSpec& spec : wanted) {
    if (unchanged(spec)) {
      kept_ids.push_back(spec.id);
    } else if (overlaid(spec)) {
      old_ids.push_back(spec.id);
    }
  }

  // The values that get replaced are read apart, so that the result does not
  // hold their memory.
  CROUPIER_ASSIGN_OR_RETURN(
      auto kept, read(ColumnSet::OfIds(parent_->schema(), kept_ids)));
  if (kept_ids.size() == wanted.size()) return kept;
  auto made = std::make_shared<Partition>(*kept);
  made->chunks.resize(1);
  std::shared_ptr<const Partition> old;
  if (!old_ids.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(
        old, read(ColumnSet::OfIds(parent_->schema(), old_ids)));
    made->watches.insert(made->watches.end(), old->watches.begin(),
                         old->watches.end());
  }
  int next_kept = 1;
  int next_old = 1;
  for (const ColumnSpec& spec : wanted) {
    const auto [in_parent, in_block] = origins_[spec.id];
    if (unchanged(spec)) {
      made->chunks.push_back(kept->chunks[next_kept++]);
    } else if (all_listed && blocks_[listed.block].samples == size) {
      CROUPIER_RETURN_IF_ERROR(ReadChunk(listed.block, *in_block, *made));
    } else {
      Partition own;
      if (!listed.rows.empty())
        CROUPIER_RETURN_IF_ERROR(ReadChunk(listed.block, *in_block, own));
      own.chunks.resize(1);
      const Chunk* under = overlaid(spec) ? &old->chunks[next_old++] : nullptr;
      AppendOverlaid(spec, size, under, under != nullptr && in_parent->nullable,
                     {own.chunks[0], listed.first, listed.rows}, *made);
    }
  }
  return made;
}

absl::StatusOr<std::shared_ptr<const Partition>> Annotation::Read(
    const ColumnSet& columns, int64_t partition) const {
  return ReadSamples(
      columns, Start(partition), Size(partition),
      [&](const ColumnSet& some) { return parent_->Read(some, partition); });
}

absl::StatusOr<std::shared_ptr<const Partition>> Annotation::ReadRow(
    const ColumnSet& columns, int64_t partition, int64_t row) const {
  return ReadSamples(columns, Start(partition) + row, 1,
                     [&](const ColumnSet& some) {
                       return parent_->ReadRow(some, partition, row);
                     });
}

absl::Status Annotation::TryLookUp(std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(parent_->TryLookUp(keys));
  std::ranges::replace_if(
      keys, [this](int64_t sample) { return sample >= samples(); }, kNoSample);
  return absl::OkStatus();
}

absl::Status Annotation::CheckPartition(int64_t partition) const {
  const int64_t block = BlockFrom(Start(partition));
  if (block == std::ssize(blocks_) ||
      PartitionOf(blocks_[block].first_sample) != partition)
    return absl::OkStatus();
  Partition read;
  for (const ColumnSpec& spec : block_columns_.specs())
    CROUPIER_RETURN_IF_ERROR(ReadChunk(block, spec, read));
  if (HashSamples(block_columns_, read.chunks, blocks_[block].samples,
                  label_names()) == blocks_[block].hash)
    return absl::OkStatus();
  return absl::DataLossError(PartitionName(partition) +
                             ": its new values do not match their hash");
}

void Annotation::Summarize(v1::SourceInfo& info) const {
  PartitionedSource::Summarize(info);
  info.set_dataset(dataset().name());
  info.set_parent(parent_->name());
  if (length() < samples()) info.set_epoch_samples(length());
}

void Annotation::Describe(v1::SourceInfo& info) const {
  PartitionedSource::Describe(info);
  v1::AnnotationInfo& own = *info.mutable_annotation();
  own.set_samples(record_.listed());
  own.set_labels(HasLabels(record_.schema()));
  own.set_weights(record_.schema().weights());
  for (const v1::Field& field : record_.schema().fields())
    own.add_fields(field.name());
  int64_t bytes = record_.listed() * block_columns_.fixed_bytes();
  for (const AnnotationBlock& block : blocks_) bytes += block.variable_bytes;
  own.set_bytes(bytes);
}

}  // namespace croupier
