#include "server/modyn/inform.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// Begins an ingest, and waits up to ten seconds if the dataset is busy. Another
// pipeline may be appending, and Modyn's clients do not try again.
absl::StatusOr<std::unique_ptr<Ingest>> AwaitIngest(
    Store& store, const std::string& dataset,
    const Pipelines::Cancelled& cancelled) {
  for (const absl::Time deadline = absl::Now() + absl::Seconds(10);;
       absl::SleepFor(absl::Milliseconds(5))) {
    auto ingest = store.datasets().BeginIngest({dataset});
    if (!absl::IsAborted(ingest.status()) || cancelled() ||
        absl::Now() > deadline)
      return ingest;
  }
}

// Returns the indices of the keys that are new to a pipeline that has the
// dataset's first `next` samples. `samples` has each key's sample. Modyn's
// online mode tells some keys again.
std::vector<int> NewKeys(const selector::DataInformRequest& request,
                         const std::vector<int64_t>& samples, int64_t next) {
  std::vector<int> fresh;
  absl::flat_hash_set<int64_t> seen;
  for (int i = 0; i < request.keys_size(); ++i) {
    if ((samples[i] == kNoSample || samples[i] >= next) &&
        seen.insert(request.keys(i)).second)
      fresh.push_back(i);
  }
  return fresh;
}

// Appends the keys that the dataset lacks. Returns how many of the dataset's
// samples the pipeline has then been told of.
absl::StatusOr<int64_t> TakeKeys(Store& store, const Pipeline& pipeline,
                                 int64_t next,
                                 const selector::DataInformRequest& request,
                                 const Pipelines::Cancelled& cancelled) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto ingest,
      AwaitIngest(store, pipeline.record.dataset(), cancelled));
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset, store.catalog().FindPartitioned(
                                                    pipeline.record.dataset()));
  std::vector<int64_t> samples(request.keys().begin(), request.keys().end());
  CROUPIER_RETURN_IF_ERROR(dataset->TryLookUp(samples));
  std::vector<int> unknown = NewKeys(request, samples, next);
  auto known = [&](int i) { return samples[i] != kNoSample; };
  // The keys that the dataset has must be its next samples.
  const int64_t told = next + std::ranges::count_if(unknown, known);
  for (const int i : unknown) {
    if (samples[i] < told) continue;
    return Conflict("key ", request.keys(i),
                    " is not among the next samples of ",
                    dataset->DisplayName(),
                    ": to inform of keys in any order, create the pipeline "
                    "on a new dataset of its own");
  }
  std::erase_if(unknown, known);
  if (unknown.empty()) return told;

  const v1::Schema& schema = dataset->schema();
  if (schema.range() || schema.weights() || !schema.fields().empty() ||
      schema.labels() == v1::Schema::NAMED_LABELS) {
    return Conflict(
        dataset->DisplayName(), " has no key ", request.keys(unknown[0]),
        ", and needs more of a sample than this call has: ingest it first");
  }
  // A pipeline's samples are the first of its dataset, with no gaps.
  if (told != dataset->samples()) {
    return Conflict(dataset->DisplayName(),
                    " has samples that the pipeline has not been told of, and "
                    "they come before key ",
                    request.keys(unknown[0]),
                    ": create the pipeline on a new dataset of its own");
  }
  v1::Samples added;
  for (const int i : unknown) {
    added.add_keys(request.keys(i));
    if (HasLabels(schema)) added.add_labels(request.labels(i));
    if (schema.timestamps()) added.add_timestamps(request.timestamps(i));
    added.set_count(added.keys_size());
    if (added.count() == kMaxAppendCount || i == unknown.back()) {
      CROUPIER_RETURN_IF_ERROR(ingest->Add(std::exchange(added, {})));
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(const Receipt receipt, ingest->Commit());
  return receipt.samples;
}

}  // namespace

absl::StatusOr<int64_t> Inform(Store& store, Pipelines& pipelines,
                               const selector::DataInformRequest& request,
                               bool trigger,
                               const Pipelines::Cancelled& cancelled) {
  if (request.timestamps_size() != request.keys_size() ||
      request.labels_size() != request.keys_size()) {
    return Invalid("there are ", request.keys_size(), " keys, ",
                   request.timestamps_size(), " timestamps and ",
                   request.labels_size(), " labels: give as many of each");
  }
  const std::string name = absl::StrCat(request.pipeline_id());

  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            store.catalog().FindPipeline(name));
  Pipeline pipeline = *stored;
  storage::PipelineRecord& record = pipeline.record;
  const int64_t fired = pipeline.triggers.size();
  const Fingerprint call = Fingerprint::Of(AsBytes(request.keys()))
                               .Then(AsBytes(request.timestamps()))
                               .Then(AsBytes(request.labels()))
                               .Then(trigger ? 1 : 0);
  if (call.bytes() == record.last_call())
    return record.triggers_after_last_call();

  int64_t arrived = std::max(record.informed(), pipeline.Start(fired));
  if (!request.keys().empty()) {
    // After a crash between these two writes, a retry finds the keys in place.
    CROUPIER_ASSIGN_OR_RETURN(
        arrived, TakeKeys(store, pipeline, arrived, request, cancelled));
    record.set_informed(arrived);
    record.set_last_call(call.bytes());
    record.set_triggers_after_last_call(fired + (trigger ? 1 : 0));
  }
  CROUPIER_RETURN_IF_ERROR(
      trigger ? pipelines.Fire(std::move(pipeline), arrived, "", cancelled)
              : store.pipelines().Update(std::move(pipeline)));
  return fired + (trigger ? 1 : 0);
}

}  // namespace croupier
