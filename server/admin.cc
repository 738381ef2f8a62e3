#include "server/admin.h"

#include "absl/time/clock.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"
#include "samples/schema.h"
#include "storage/backup.h"
#include "storage/deletion.h"
#include "storage/verify.h"

namespace croupier {
namespace {

constexpr size_t kPageSize = 1000;
constexpr size_t kMostCounted = 16;

void DescribeBackup(const Backup& backup, v1::BackupInfo& info) {
  info.set_id(backup.id);
  info.set_time(backup.time);
  info.set_bytes(backup.bytes);
}

}  // namespace

absl::Status Admin::Answer(const v1::CreateDatasetRequest& request,
                           v1::SourceInfo& response) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::PartitionRule rule,
                            ResolveRule(request.partition_rule()));
  CROUPIER_ASSIGN_OR_RETURN(auto ingest,
                            store_.datasets().BeginIngest(
                                {request.dataset(), request.schema(), rule}));
  if (ingest->creates_dataset())
    CROUPIER_RETURN_IF_ERROR(ingest->Commit().status());
  CROUPIER_ASSIGN_OR_RETURN(auto dataset,
                            store_.catalog().Find(request.dataset()));
  if (dataset->samples() > 0 ||
      dataset->rule().max_samples() != rule.max_samples() ||
      dataset->rule().max_bytes() != rule.max_bytes()) {
    return Error(
        absl::StatusCode::kAlreadyExists, dataset->DisplayName(),
        " exists already, with samples or with another partition rule");
  }
  dataset->Describe(response);
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::ListSourcesRequest& request,
                           v1::ListSourcesResponse& response) {
  const auto page = store_.catalog().List(request.page_token(), kPageSize);
  for (const auto& source : page) source->Summarize(*response.add_sources());
  if (page.size() == kPageSize)
    response.set_next_page_token(page.back()->name());
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::DescribeSourceRequest& request,
                           v1::SourceInfo& response) {
  const std::string& name = request.source();
  auto source = store_.catalog().Find(name);
  if (!source.ok() && NamesPipeline(name)) {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto pipeline,
        store_.catalog().FindPipeline(name.substr(kPipelinePrefix.size())));
    source = store_.catalog().Find(pipeline->record.dataset());
    CROUPIER_RETURN_IF_ERROR(source.status());
    (*source)->Describe(response);
    response.set_name(name);
    response.set_kind(v1::SourceInfo::PIPELINE);
    response.set_dataset(pipeline->record.dataset());
    return absl::OkStatus();
  }
  CROUPIER_RETURN_IF_ERROR(source.status());
  (*source)->Describe(response);
  const bool countable = (*source)->kind() == v1::SourceInfo::SELECTION &&
                         HasLabels((*source)->schema());
  if (!request.label_counts() || !countable) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const auto selection, (*source)->AsPartitioned());
  CROUPIER_ASSIGN_OR_RETURN(const Counts counts, CountLabels(selection));
  for (const auto& [label, samples] : counts) {
    v1::SourceInfo::LabelCount& count = *response.add_label_counts();
    count.set_label(label);
    count.set_samples(samples);
  }
  return absl::OkStatus();
}

// The counts are not stored with the selection, since selecting a whole dataset
// must not read its samples.
absl::StatusOr<Counts> Admin::CountLabels(
    const std::shared_ptr<const PartitionedSource>& selection) {
  {
    absl::MutexLock lock(counted_mutex_);
    if (const auto found = counted_.find(selection->id());
        found != counted_.end())
      return found->second;
  }
  auto counts = Count(
      {.store = &store_, .dataset = selection, .end = selection->samples()},
      By::kLabel, kMaxLabelCounts);
  if (absl::IsResourceExhausted(counts.status())) counts = Counts();
  CROUPIER_RETURN_IF_ERROR(counts.status());
  absl::MutexLock lock(counted_mutex_);
  if (counted_.size() == kMostCounted) counted_.erase(counted_.begin());
  return counted_[selection->id()] = *std::move(counts);
}

absl::Status Admin::Answer(const v1::DeleteSourceRequest& request,
                           v1::DeleteSourceResponse& /*response*/) {
  if (store_.catalog().MeansPipeline(request.source())) {
    return Invalid(Quote(request.source()),
                   " is a pipeline: see `croupier pipeline delete`");
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const auto ids, DeleteSource(store_, request.source(), request.force(),
                                   request.request_id()));
  cache_.Forget(ids);
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::ListRunsRequest& request,
                           v1::ListRunsResponse& response) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto page, store_.runs().List(request.page_token(), kPageSize));
  for (const storage::RunRecord& record : page) {
    v1::RunInfo& run = *response.add_runs();
    run.set_name(record.run());
    run.set_source(record.source());
    run.set_seed(record.seed());
    run.set_shuffle(record.shuffle());
    run.set_window(record.window());
    run.set_epoch(record.epoch());
    run.set_samples(record.length());
  }
  if (page.size() == kPageSize) response.set_next_page_token(page.back().run());
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::DeleteRunRequest& request,
                           v1::DeleteRunResponse& /*response*/) {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  CROUPIER_ASSIGN_OR_RETURN(const auto done,
                            store_.outcomes().Find(request.request_id()));
  if (done) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(store_.runs().Delete(
      request.run(), store_.outcomes().Note(request.request_id())));
  ranks_.Forget(request.run());
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::Progress& request,
                           v1::ReportProgressResponse& /*response*/) {
  return ranks_.Report(request, absl::Now());
}

absl::Status Admin::Answer(const v1::ListRanksRequest& request,
                           v1::ListRanksResponse& response) {
  return ranks_.List(request, absl::Now(), response);
}

absl::Status Admin::Answer(const v1::VerifyRequest& request,
                           v1::VerifyResponse& response) {
  CROUPIER_ASSIGN_OR_RETURN(auto source,
                            store_.catalog().Find(request.source()));
  CROUPIER_ASSIGN_OR_RETURN(
      const Findings findings,
      VerifySome(store_, *source, request.first_partition()));
  response.set_partitions(findings.end - request.first_partition());
  response.mutable_damage()->Add(findings.damage.begin(),
                                 findings.damage.end());
  if (findings.more) response.set_next_partition(findings.end);
  return absl::OkStatus();
}

absl::Status Admin::CheckBackups() const {
  if (!backups_.empty()) return absl::OkStatus();
  if (store_.read_only())
    return Conflict(
        "this server is a read-only replica: backups need the primary");
  return Conflict(
      "the server has no place for backups: start it with --backup-dir DIR");
}

absl::Status Admin::Answer(const v1::ListBackupsRequest& /*request*/,
                           v1::ListBackupsResponse& response) {
  CROUPIER_RETURN_IF_ERROR(CheckBackups());
  CROUPIER_ASSIGN_OR_RETURN(const auto backups, ListBackups(backups_));
  for (const Backup& backup : backups)
    DescribeBackup(backup, *response.add_backups());
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::CreateBackupRequest& request,
                           v1::BackupInfo& response,
                           const std::function<bool()>& cancelled) {
  CROUPIER_RETURN_IF_ERROR(CheckBackups());
  CROUPIER_ASSIGN_OR_RETURN(const Backup backup,
                            CreateBackup(store_, backups_, request.keep(),
                                         cancelled, request.request_id()));
  DescribeBackup(backup, response);
  return absl::OkStatus();
}

}  // namespace croupier
