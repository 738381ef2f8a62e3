#include "storage/verify.h"

#include "absl/time/clock.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/rocks_options.h"
#include "storage/selections/selection.h"

namespace croupier {
namespace {

constexpr size_t kMostFindings = 100;

absl::Status CheckRecords(Database& database, const Dataset& dataset) {
  const std::string id = keys::Number(dataset.id);
  const std::string record = dataset.RecordKey();
  CROUPIER_RETURN_IF_ERROR(database.CheckFiles(id, id + '\xff'));
  CROUPIER_RETURN_IF_ERROR(database.CheckFiles(record, record + '\0'));
  const PastTheCache past_the_cache;
  CROUPIER_RETURN_IF_ERROR(database.Get(record).status());
  // A selection's chunks include its pipeline's state.
  for (const std::string& prefix :
       {keys::Table(dataset.id), keys::Scores(dataset.id),
        dataset.selection ? id + 'd' : keys::Receipt(dataset.id, "")}) {
    CROUPIER_RETURN_IF_ERROR(
        database.Scan(prefix, [](auto, auto) { return absl::OkStatus(); }));
  }
  return absl::OkStatus();
}

absl::Status CheckPartition(const Store& store, const Dataset& dataset,
                            const ColumnSet& columns, int64_t partition) {
  const PastTheCache past_the_cache;
  if (dataset.selection) return CheckRows(store.database(), dataset, partition);
  CROUPIER_ASSIGN_OR_RETURN(const auto read,
                            store.Read(dataset, columns, partition));
  const std::string name =
      absl::StrCat(dataset.Label(), ", partition ", partition);
  const int64_t size = dataset.Size(partition);
  if (dataset.Before(partition).identity.Then(
          HashSamples(columns, read->chunks, size, dataset.label_names)) !=
      dataset.Before(partition + 1).identity) {
    return absl::DataLossError(name + ": its samples do not match their hash");
  }

  std::vector<int64_t> samples(size);
  for (int64_t row = 0; row < size; ++row) {
    samples[row] = read->chunks[0].Key(row);
  }
  CROUPIER_RETURN_IF_ERROR(Annotate(
      LookUpKeys(store.database(), dataset.id, dataset.samples, samples),
      name + ": in the key index"));
  for (int64_t row = 0; row < size; ++row) {
    if (samples[row] != dataset.Start(partition) + row) {
      return absl::DataLossError(
          name + ": in the key index, a key is missing or points elsewhere");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Findings> VerifySome(const Store& store, const Dataset& dataset,
                                    int64_t first) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("first partition", first, 0, dataset.partitions()));
  Findings findings = {.end = first};
  auto note = [&](const absl::Status& status) {
    if (!status.ok()) findings.damage.emplace_back(status.message());
  };
  if (first == 0) {
    note(Annotate(CheckRecords(store.database(), dataset), dataset.Label()));
  }
  if (dataset.schema.range() ||
      (dataset.selection && dataset.selection->record.prefix()))
    findings.end = dataset.partitions();
  const ColumnSet columns(dataset.schema);
  const absl::Time deadline = absl::Now() + absl::Seconds(1);
  while (findings.end < dataset.partitions() &&
         findings.damage.size() < kMostFindings) {
    note(CheckPartition(store, dataset, columns, findings.end++));
    if (absl::Now() > deadline) break;
  }
  CROUPIER_RETURN_IF_ERROR(dataset.CheckExists());
  return findings;
}

absl::Status VerifyAll(Store& store, absl::FunctionRef<bool()> cancelled) {
  for (const auto& dataset : store.catalog().List("", SIZE_MAX)) {
    Findings findings;
    do {
      if (cancelled()) return absl::CancelledError("the check was cancelled");
      CROUPIER_ASSIGN_OR_RETURN(findings,
                                VerifySome(store, *dataset, findings.end));
      if (!findings.damage.empty()) {
        return absl::DataLossError(findings.damage.front());
      }
    } while (findings.end < dataset->partitions());
  }
  return store.runs().List("", SIZE_MAX).status();
}

}  // namespace croupier
