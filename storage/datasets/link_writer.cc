#include "storage/datasets/link_writer.h"

#include <numeric>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/pieces.h"
#include "storage/datasets/stored_location.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

Source::Facts FactsAt(const LinkedDataset& dataset, LinkWriter::Start start) {
  Source::Facts facts = dataset.facts();
  if (start == LinkWriter::Start::kAtEnd) return facts;
  facts.samples = 0;
  std::ranges::fill(facts.field_bytes, 0);
  if (start == LinkWriter::Start::kAfresh) facts.label_names.clear();
  return facts;
}

template <typename... Parts>
absl::Status OtherSamples(const Parts&... parts) {
  absl::Status status = Conflict(
      parts...,
      "; name all of its files, in their order and with their options, or if "
      "the samples have changed, delete the dataset and link it again");
  status.SetPayload(kOtherSamples, absl::Cord());
  return status;
}

}  // namespace

LinkWriter::LinkWriter(Database& database, const FieldReader& reader,
                       Catalog::Claim& claim, const LinkedDataset& dataset,
                       Start start)
    : database_(database),
      reader_(reader),
      claim_(claim),
      old_(dataset),
      dataset_(FactsAt(dataset, start)),
      columns_(IndexedColumns(dataset.schema())),
      first_partition_(start == Start::kAtEnd ? dataset.partitions() : 0),
      first_file_(start == Start::kAtEnd ? dataset.record().files() : 0),
      labels_(dataset_.label_names),
      builder_(columns_),
      index_(database, dataset_.id),
      write_(database) {}

absl::Status LinkWriter::Add(const linked::Location& location,
                             v1::Samples samples,
                             std::span<const int64_t> field_bytes) {
  const int64_t partition = first_partition_ + std::ssize(written_);
  if (partition >= kMaxPartitions)
    return OverLimit(
        "a dataset may have ", kMaxPartitions,
        " partitions: create it with a higher --partition-samples");
  if (samples.keys().empty()) {
    auto& keys = *samples.mutable_keys();
    keys.Resize(static_cast<int>(samples.count()), 0);
    std::iota(keys.begin(), keys.end(), dataset_.samples);
  }
  CROUPIER_RETURN_IF_ERROR(CheckShape(columns_.schema(), samples));
  if (dataset_.schema.labels() == v1::Schema::NAMED_LABELS)
    CROUPIER_RETURN_IF_ERROR(labels_.Translate(absl::MakeSpan(
        samples.mutable_labels()->mutable_data(), samples.labels_size())));
  const bool known = partition < old_.partitions();
  if (!known)
    CROUPIER_RETURN_IF_ERROR(index_.Add(samples.keys(), dataset_.samples));
  CROUPIER_RETURN_IF_ERROR(builder_.Add(samples));
  CROUPIER_ASSIGN_OR_RETURN(
      const Fingerprint hash,
      builder_.Finish(dataset_.label_names, [&](int column,
                                                std::string_view chunk) {
        return known ? absl::OkStatus()
                     : write_.Put(keys::Chunk(dataset_.id, partition, column),
                                  chunk);
      }));
  PartitionEnd end = written_.empty()
                         ? EndBefore(dataset_, old_.table(), partition)
                         : written_.back();
  end.samples = dataset_.samples += samples.count();
  end.variable_bytes += location.variable_bytes();
  end.identity = end.identity.Then(hash).Then(HashLocation(location));
  if (known && end.identity != old_.table()[partition].identity)
    return OtherSamples(QuotePath(location.file().name()),
                        " does not hold the samples that ", old_.DisplayName(),
                        " has from number ", old_.Start(partition), " on");
  written_.push_back(end);
  for (size_t i = 0; i < field_bytes.size(); ++i)
    dataset_.field_bytes[i] += field_bytes[i];
  return write_.Put(keys::Chunk(dataset_.id, partition, keys::kLocationColumn),
                    EncodeLocation(location));
}

absl::StatusOr<storage::ReceiptRecord> LinkWriter::Commit(
    const std::string& recipe, storage::LinkRecord record,
    const std::set<std::string>& receipts) {
  if (dataset_.samples < old_.samples())
    return OtherSamples("the files hold ", dataset_.samples, " of the ",
                        old_.samples(), " samples of ", old_.DisplayName());
  const uint64_t id = dataset_.id;
  CROUPIER_RETURN_IF_ERROR(
      write_.Put(keys::Recipe(id, Fingerprint::Of(recipe).bytes()), recipe));
  int64_t number = first_file_;
  for (const linked::LinkedFile& file : files_)
    CROUPIER_RETURN_IF_ERROR(write_.Put(
        keys::Files(id) + keys::Number(number++), file.SerializeAsString()));
  record.set_files(number);
  record.set_relinks(old_.record().relinks() +
                     (first_partition_ == 0 && old_.partitions() > 0 ? 1 : 0));
  CROUPIER_RETURN_IF_ERROR(index_.Finish(write_));
  PartitionTable table = old_.table();
  CROUPIER_RETURN_IF_ERROR(
      PutTable(id, first_partition_, written_, table, write_));

  storage::ReceiptRecord receipt;
  receipt.set_appended(dataset_.samples - old_.samples());
  receipt.set_samples(dataset_.samples);
  receipt.set_listing(record.listing());
  for (const std::string& name : receipts)
    CROUPIER_RETURN_IF_ERROR(
        write_.Put(keys::Receipt(id, name), receipt.SerializeAsString()));
  storage::DatasetRecord stored = RecordOf(dataset_);
  *stored.mutable_link() = record;
  CROUPIER_RETURN_IF_ERROR(write_.Put(keys::Catalog() + keys::Number(id),
                                      stored.SerializeAsString()));
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(FolderVersion::kLinks));
  CROUPIER_RETURN_IF_ERROR(write_.Commit());
  if (first_partition_ == 0 && dataset_.linked) ++*dataset_.linked->generation;
  claim_.Publish(std::make_shared<const LinkedDataset>(
      database_, reader_, dataset_, table, record));
  return receipt;
}

}  // namespace croupier
