#include "storage/runs/run_log.h"

#include "base/status.h"
#include "base/text.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {

using storage::RunRecord;

namespace {

absl::Status VisitLegs(const PrefixIterator& it, bool back,
                       RunLog::LegVisitor visit) {
  for (; it->Valid(); back ? it->Prev() : it->Next()) {
    CROUPIER_ASSIGN_OR_RETURN(
        auto leg, ParseRecord<storage::LegRecord>(it->value().ToStringView()));
    CROUPIER_ASSIGN_OR_RETURN(const bool more, visit(leg));
    if (!more) break;
  }
  return FromRocks(it->status());
}

}  // namespace

absl::StatusOr<std::optional<RunRecord>> RunLog::Nearest(std::string_view run,
                                                         int64_t epoch) const {
  const PrefixIterator it = database_.Iterate(keys::Run(run));
  it->SeekForPrev(keys::Run(run) + keys::Number(epoch));
  if (!it->Valid() && it->status().ok()) it->SeekToFirst();
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  if (!it->Valid()) return std::nullopt;
  return ParseRecord<RunRecord>(it->value().ToStringView());
}

absl::Status RunLog::Put(std::string_view run,
                         std::span<const RunRecord> records,
                         std::span<const storage::LegRecord> legs) {
  rocksdb::WriteBatch batch;
  for (const RunRecord& record : records)
    batch.Put(keys::Run(run) + keys::Number(record.epoch()),
              record.SerializeAsString());
  for (const storage::LegRecord& leg : legs)
    batch.Put(keys::Legs(run) + keys::Number(leg.number()),
              leg.SerializeAsString());
  return batch.Count() == 0
             ? absl::OkStatus()
             : database_.Write(batch, Database::Touches::kRunsOrScores);
}

absl::StatusOr<std::vector<RunRecord>> RunLog::List(std::string_view after,
                                                    size_t limit) const {
  const PrefixIterator it = database_.Iterate(keys::Runs());
  std::vector<RunRecord> runs;
  it->Seek(keys::After(keys::Run(after)));
  while (it->Valid() && runs.size() < limit) {
    const std::string key = it->key().ToString();
    it->SeekForPrev(keys::After(key.substr(0, key.size() - sizeof(int64_t))));
    if (!it->Valid()) break;
    CROUPIER_ASSIGN_OR_RETURN(
        runs.emplace_back(),
        ParseRecord<RunRecord>(it->value().ToStringView()));
    it->Next();
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  return runs;
}

absl::Status RunLog::LegsFrom(std::string_view run, int64_t number,
                              LegVisitor visit) const {
  const PrefixIterator it = database_.Iterate(keys::Legs(run));
  it->Seek(keys::Legs(run) + keys::Number(number));
  return VisitLegs(it, /*back=*/false, visit);
}

absl::Status RunLog::LegsBack(std::string_view run, LegVisitor visit,
                              int64_t end) const {
  if (end <= 0) return absl::OkStatus();
  const PrefixIterator it = database_.Iterate(keys::Legs(run));
  it->SeekForPrev(keys::Legs(run) + keys::Number(end - 1));
  return VisitLegs(it, /*back=*/true, visit);
}

absl::Status RunLog::CheckExists(std::string_view run) const {
  CROUPIER_ASSIGN_OR_RETURN(const std::optional<RunRecord> any,
                            Nearest(run, 0));
  if (any) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, "run ", Quote(run),
               " was not found");
}

absl::Status RunLog::Delete(std::string_view run, rocksdb::WriteBatch batch) {
  CROUPIER_RETURN_IF_ERROR(database_.CheckWritable());
  CROUPIER_RETURN_IF_ERROR(CheckExists(run));
  batch.DeleteRange(keys::Run(run), keys::After(keys::Run(run)));
  batch.DeleteRange(keys::Legs(run), keys::After(keys::Legs(run)));
  return database_.Write(batch, Database::Touches::kRunsOrScores);
}

}  // namespace croupier
