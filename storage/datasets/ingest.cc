#include "storage/datasets/ingest.h"

#include <numeric>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/pieces.h"
#include "storage/datasets/stored_dataset.h"
#include "storage/records.pb.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {

namespace {

// A smaller chunk is written again when it grows.
constexpr int64_t kLeastExtendedBytes = 4 * kKiB;

Sections SectionsOf(const ColumnSpec& spec, const Chunk& chunk,
                    int64_t samples) {
  return {chunk.Offset(spec, samples), spec.variable ? 4 * samples : 0,
          spec.nullable ? samples : 0};
}

}  // namespace

absl::Status JoinUploaded(const v1::Schema& schema, v1::Samples piece,
                          v1::Samples& whole) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of samples", piece.count(), 0, kMaxSamples));
  Join(std::move(piece), whole);
  // The count needs a limit of its own, since default keys cost the server work
  // and the client no bytes.
  const bool too_many = !schema.range() && whole.count() > kMaxAppendCount;
  if (!too_many && PayloadBytes(whole) <= kMaxSampleBytes)
    return absl::OkStatus();
  return OverLimit(
      "a sample, or one message of samples with its pieces, is past the limit "
      "of ",
      FormatBytes(kMaxSampleBytes), " and ", kMaxAppendCount, " samples");
}

Ingest::Ingest(Database& database, std::unique_ptr<Catalog::Claim> claim,
               const PartitionedSource& dataset, std::string request_id)
    : claim_(std::move(claim)),
      database_(database),
      request_id_(std::move(request_id)),
      dataset_(dataset.facts()),
      table_(dataset.table()),
      old_samples_(dataset_.samples),
      columns_(dataset_.schema),
      first_partition_(table_.size()),
      labels_(dataset_.label_names),
      builder_(columns_),
      index_(database, dataset_.id),
      write_(database) {}

absl::StatusOr<std::unique_ptr<Ingest>> Ingest::Begin(
    Database& database, std::unique_ptr<Catalog::Claim> claim,
    const PartitionedSource& dataset, bool is_new,
    const std::string& request_id) {
  std::unique_ptr<Ingest> ingest(
      new Ingest(database, std::move(claim), dataset, request_id));
  ingest->creates_dataset_ = is_new;
  const auto receipt = database.Get(keys::Receipt(dataset.id(), request_id));
  if (!absl::IsNotFound(receipt.status())) {
    CROUPIER_RETURN_IF_ERROR(receipt.status());
    CROUPIER_ASSIGN_OR_RETURN(const auto record,
                              ParseRecord<storage::ReceiptRecord>(**receipt));
    ingest->earlier_ = {record.appended(), record.samples()};
    return ingest;
  }
  // A client takes the lack of a receipt as proof that nothing was stored.
  CROUPIER_RETURN_IF_ERROR(database.Resume());
  // The ingest goes on filling the last partition, if that may have room.
  const int64_t last = dataset.table().size() - 1;
  if (last >= 0 && dataset.Size(last) != dataset.uniform_size()) {
    CROUPIER_ASSIGN_OR_RETURN(const auto partition,
                              dataset.Read(ingest->columns_, last));
    ingest->first_partition_ = last;
    ingest->builder_.Restore(*partition, dataset.Size(last));
    for (size_t i = 0; i < partition->chunks.size(); ++i) {
      const ColumnSpec& spec = ingest->columns_.specs()[i];
      const Chunk& chunk = partition->chunks[i];
      const Sections sections = SectionsOf(spec, chunk, dataset.Size(last));
      // Keys that count up have no values to extend.
      if (chunk.values != nullptr &&
          sections[0] + sections[1] >= kLeastExtendedBytes)
        ingest->reopened_[spec.id] = sections;
    }
  }
  return ingest;
}

absl::Status Ingest::DeclareLabel(std::string_view name) {
  if (dataset_.schema.labels() != v1::Schema::NAMED_LABELS) {
    return Invalid("label names need a schema with named labels");
  }
  return labels_.Declare(name);
}

absl::Status Ingest::Add(v1::Samples piece) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of samples", piece.count(), 0,
                 kMaxSamples - dataset_.samples - pieces_.count()));
  CROUPIER_RETURN_IF_ERROR(
      JoinUploaded(dataset_.schema, std::move(piece), pieces_));
  if (pieces_.more()) return absl::OkStatus();
  v1::Samples samples = std::exchange(pieces_, {});
  CROUPIER_RETURN_IF_ERROR(CheckShape(dataset_.schema, samples));
  if (dataset_.schema.range()) {
    if (!samples.keys().empty())
      return Invalid("a range dataset takes no keys");
    dataset_.samples += samples.count();
    return absl::OkStatus();
  }
  if (dataset_.schema.labels() == v1::Schema::NAMED_LABELS) {
    CROUPIER_RETURN_IF_ERROR(labels_.Translate(absl::MakeSpan(
        samples.mutable_labels()->mutable_data(), samples.labels_size())));
  }
  for (int i = 0; i < samples.fields_size(); ++i) {
    dataset_.field_bytes[i] += std::ssize(samples.fields(i).values());
  }
  return AddWhole(samples);
}

absl::Status Ingest::AddWhole(const v1::Samples& samples) {
  const v1::PartitionRule& rule = dataset_.rule;
  for (SampleCutter cutter(dataset_.schema, samples); !cutter.done();) {
    v1::Samples run = cutter.Take(rule.max_samples() - builder_.samples(),
                                  rule.max_bytes() - builder_.bytes());
    if (run.count() == 0 && builder_.samples() > 0) {
      CROUPIER_RETURN_IF_ERROR(FinishPartition());
      continue;
    }
    if (run.count() == 0) run = cutter.Take(1, kMaxSampleBytes);
    if (run.keys().empty()) {
      auto& keys = *run.mutable_keys();
      keys.Resize(static_cast<int>(run.count()), 0);
      std::iota(keys.begin(), keys.end(), dataset_.samples);
    }
    CROUPIER_RETURN_IF_ERROR(index_.Add(run.keys(), dataset_.samples));
    CROUPIER_RETURN_IF_ERROR(builder_.Add(run));
    dataset_.samples += run.count();
  }
  return absl::OkStatus();
}

absl::Status Ingest::ExtendChunk(int column, std::string_view chunk) {
  const ColumnSpec& spec =
      *std::ranges::find(columns_.specs(), column, &ColumnSpec::id);
  CROUPIER_ASSIGN_OR_RETURN(const Chunk grown,
                            DecodeChunk(spec, builder_.samples(), chunk));
  return write_.Extend(
      keys::Chunk(dataset_.id, first_partition_, column),
      EncodeExtension(reopened_[column],
                      SectionsOf(spec, grown, builder_.samples()), chunk));
}

absl::Status Ingest::FinishPartition(bool last) {
  const int64_t partition = first_partition_ + std::ssize(written_);
  if (partition >= kMaxPartitions) {
    return OverLimit(
        "a dataset may have ", kMaxPartitions,
        " partitions: create it with a higher --partition-samples");
  }
  PartitionEnd end = written_.empty() ? EndBefore(dataset_, table_, partition)
                                      : written_.back();
  end.samples += builder_.samples();
  end.variable_bytes += builder_.variable_bytes();
  // A reopened partition that had no room is stored already.
  const bool changed = end.samples > old_samples_;
  auto put = [&](int column, std::string_view chunk) {
    if (!changed) return absl::OkStatus();
    // A partition that has filled is written whole, so that reading it joins
    // nothing.
    if (last && written_.empty() &&
        builder_.samples() != dataset_.rule.max_samples() &&
        reopened_.contains(column))
      return ExtendChunk(column, chunk);
    return write_.Put(keys::Chunk(dataset_.id, partition, column), chunk);
  };
  CROUPIER_ASSIGN_OR_RETURN(Fingerprint hash,
                            builder_.Finish(dataset_.label_names, put));
  end.identity = end.identity.Then(hash);
  written_.push_back(end);
  return absl::OkStatus();
}

absl::StatusOr<Receipt> Ingest::Commit() {
  if (pieces_.more()) return Invalid("the last sample's pieces are incomplete");
  if (builder_.samples() > 0)
    CROUPIER_RETURN_IF_ERROR(FinishPartition(/*last=*/true));
  CROUPIER_RETURN_IF_ERROR(index_.Finish(write_));

  CROUPIER_RETURN_IF_ERROR(
      PutTable(dataset_.id, first_partition_, written_, table_, write_));

  const Receipt receipt = {dataset_.samples - old_samples_, dataset_.samples};
  if (!request_id_.empty()) {
    storage::ReceiptRecord record;
    record.set_appended(receipt.appended);
    record.set_samples(receipt.samples);
    CROUPIER_RETURN_IF_ERROR(write_.Put(keys::Receipt(dataset_.id, request_id_),
                                        record.SerializeAsString()));
  }

  CROUPIER_RETURN_IF_ERROR(
      write_.Put(keys::Catalog() + keys::Number(dataset_.id),
                 RecordOf(dataset_).SerializeAsString()));
  CROUPIER_RETURN_IF_ERROR(write_.Commit());
  claim_->Publish(MakeDataset(database_, dataset_, table_));
  return receipt;
}

}  // namespace croupier
