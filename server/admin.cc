#include "server/admin.h"

#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"

namespace croupier {
namespace {

constexpr size_t kPageSize = 1000;

void Summarize(const Dataset& dataset, v1::SourceInfo& info) {
  info.set_name(dataset.name);
  info.set_samples(dataset.samples);
  info.set_partitions(dataset.partitions());
  info.set_bytes(dataset.Bytes(ColumnSet(dataset.schema)));
  info.set_identity(dataset.identity().Hex());
}

void Describe(const Dataset& dataset, v1::SourceInfo& info) {
  Summarize(dataset, info);
  *info.mutable_schema() = dataset.schema;
  *info.mutable_partition_rule() = dataset.rule;
  info.mutable_label_names()->Add(dataset.label_names.begin(),
                                  dataset.label_names.end());
}

}  // namespace

absl::Status Admin::Answer(const v1::CreateDatasetRequest& request,
                           v1::SourceInfo& response) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::PartitionRule rule,
                            ResolveRule(request.partition_rule()));
  CROUPIER_ASSIGN_OR_RETURN(
      auto ingest,
      store_.BeginIngest({request.dataset(), request.schema(), rule}));
  if (ingest->creates_dataset())
    CROUPIER_RETURN_IF_ERROR(ingest->Commit().status());
  CROUPIER_ASSIGN_OR_RETURN(auto dataset,
                            store_.catalog().Find(request.dataset()));
  if (dataset->samples > 0 ||
      dataset->rule.max_samples() != rule.max_samples() ||
      dataset->rule.max_bytes() != rule.max_bytes()) {
    return Error(
        absl::StatusCode::kAlreadyExists, dataset->Label(),
        " exists already, with samples or with another partition rule");
  }
  Describe(*dataset, response);
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::ListSourcesRequest& request,
                           v1::ListSourcesResponse& response) {
  const auto page = store_.catalog().List(request.page_token(), kPageSize);
  for (const auto& dataset : page) Summarize(*dataset, *response.add_sources());
  if (page.size() == kPageSize) response.set_next_page_token(page.back()->name);
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::DescribeSourceRequest& request,
                           v1::SourceInfo& response) {
  CROUPIER_ASSIGN_OR_RETURN(auto dataset,
                            store_.catalog().Find(request.source()));
  Describe(*dataset, response);
  return absl::OkStatus();
}

absl::Status Admin::Answer(const v1::DeleteSourceRequest& request,
                           v1::DeleteSourceResponse& /*response*/) {
  CROUPIER_ASSIGN_OR_RETURN(const uint64_t id, store_.Delete(request.source()));
  cache_.Forget(id);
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
  return store_.runs().Delete(request.run());
}

}  // namespace croupier
