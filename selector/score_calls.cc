#include "selector/score_calls.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

constexpr size_t kPageSize = 1000;

// A pack's key would be taken for that of a document.
absl::Status CheckNotPacked(const Source& source) {
  if (!source.schema().has_overlap()) return absl::OkStatus();
  return Conflict(source.DisplayName(),
                  " deals packs, and scores are for documents: name the "
                  "dataset, and give its keys from document_keys");
}

// Returns the dataset whose scores a source shares, at its present length.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> ScoredDataset(
    const Catalog& catalog, std::string_view name) {
  if (catalog.MeansPipeline(name)) {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto pipeline,
        catalog.FindPipeline(name.substr(kPipelinePrefix.size())));
    return catalog.FindPartitioned(pipeline->record.dataset());
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto source, catalog.FindPartitioned(name));
  CROUPIER_RETURN_IF_ERROR(CheckNotPacked(*source));
  return catalog.FindPartitioned(source->dataset().name());
}

template <typename Request>
absl::Status CheckKeys(const Request& request) {
  CROUPIER_RETURN_IF_ERROR(CheckName("name of the scores", request.name()));
  return CheckRange("number of keys", request.keys_size(), 0, kMaxGetKeys);
}

// Returns the report's entries by the name of the dataset that each belongs to.
// `mixture` is null unless the report's source is a mixture.
absl::StatusOr<std::map<std::string_view, std::vector<int>>> EntriesOf(
    const v1::ScoreReport& request, const Source* mixture) {
  if (request.scores_size() != request.keys_size())
    return Invalid("there are ", request.keys_size(), " keys and ",
                   request.scores_size(), " scores");
  if (request.sources_size() !=
      (mixture != nullptr ? request.keys_size() : 0)) {
    return Invalid(Quote(request.source()),
                   mixture != nullptr
                       ? " is a mixture, so give each key's source"
                       : " is no mixture, so its keys have no sources");
  }
  std::map<std::string_view, std::vector<int>> entries;
  std::vector<std::shared_ptr<const PartitionedSource>> parts;
  if (mixture == nullptr) {
    entries[request.source()];
  } else {
    CROUPIER_RETURN_IF_ERROR(CheckNotPacked(*mixture));
    parts = mixture->Parts();
  }
  for (int i = 0; i < request.keys_size(); ++i) {
    if (!std::isfinite(request.scores(i))) {
      return Invalid("key ", request.keys(i), " has the score ",
                     request.scores(i), ": scores must be finite");
    }
    if (mixture == nullptr) {
      entries.begin()->second.push_back(i);
      continue;
    }
    CROUPIER_RETURN_IF_ERROR(
        CheckRange("source", request.sources(i), 0, std::ssize(parts) - 1));
    entries[parts[request.sources(i)]->dataset().name()].push_back(i);
  }
  return entries;
}

}  // namespace

absl::Status Answer(Store& store, const v1::ScoreReport& request,
                    v1::ReportScoresResponse& /*response*/) {
  CROUPIER_RETURN_IF_ERROR(CheckKeys(request));
  const auto source = store.catalog().Find(request.source());
  if (!NamesPipeline(request.source()))
    CROUPIER_RETURN_IF_ERROR(source.status());
  CROUPIER_ASSIGN_OR_RETURN(
      const auto entries,
      EntriesOf(request, source.ok() && (*source)->schema().sources()
                             ? source->get()
                             : nullptr));
  std::vector<ScoreLog::Report> reports;
  for (const auto& [name, indices] : entries) {
    CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                              ScoredDataset(store.catalog(), name));
    if (indices.empty()) continue;
    std::vector<int64_t> samples(indices.size());
    std::ranges::transform(indices, samples.begin(),
                           [&](int i) { return request.keys(i); });
    CROUPIER_RETURN_IF_ERROR(dataset->LookUp(samples));
    reports.push_back({dataset});
    for (size_t i = 0; i < samples.size(); ++i)
      reports.back().scores.push_back({samples[i], request.scores(indices[i])});
  }
  return reports.empty() || request.check_only()
             ? absl::OkStatus()
             : store.scores().Put(request.name(), reports);
}

absl::Status Answer(Store& store, const v1::GetScoresRequest& request,
                    v1::Scores& response) {
  CROUPIER_RETURN_IF_ERROR(CheckKeys(request));
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                            ScoredDataset(store.catalog(), request.source()));
  std::vector<int64_t> samples(request.keys().begin(), request.keys().end());
  CROUPIER_RETURN_IF_ERROR(dataset->LookUp(samples));
  CROUPIER_ASSIGN_OR_RETURN(const auto scores,
                            store.scores().Read(*dataset, request.name()));
  // The samples are read in order, so that each block of scores is read once.
  std::vector<int> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return samples[i]; });
  response.mutable_scores()->Resize(request.keys_size(), 0);
  for (const int i : order) {
    CROUPIER_ASSIGN_OR_RETURN(
        *response.mutable_scores()->Mutable(i),
        Annotate(scores->Of(samples[i]), dataset->DisplayName()));
  }
  return absl::OkStatus();
}

absl::Status Answer(Store& store, const v1::ListScoresRequest& request,
                    v1::ScoreNames& response) {
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                            ScoredDataset(store.catalog(), request.source()));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto names,
      store.scores().List(*dataset, request.page_token(), kPageSize));
  response.mutable_names()->Add(names.begin(), names.end());
  if (names.size() == kPageSize) response.set_next_page_token(names.back());
  return absl::OkStatus();
}

absl::Status Answer(Store& store, const v1::DeleteScoresRequest& request,
                    v1::DeleteScoresResponse& /*response*/) {
  CROUPIER_RETURN_IF_ERROR(CheckName("name of the scores", request.name()));
  CROUPIER_ASSIGN_OR_RETURN(const auto done,
                            store.outcomes().Find(request.request_id()));
  if (done) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                            ScoredDataset(store.catalog(), request.source()));
  return store.scores().Delete(*dataset, request.name(),
                               store.outcomes().Note(request.request_id()));
}

}  // namespace croupier
