#include "selector/select_call.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/bytes.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "selector/draw.h"
#include "selector/making.h"
#include "selector/proportional.h"

namespace croupier {
namespace {

using ByScore = v1::SelectRequest::ByScore;

absl::Status CheckByScore(const v1::SelectRequest& request) {
  const ByScore& by = request.by_score();
  CROUPIER_RETURN_IF_ERROR(CheckName("name of the scores", by.name()));
  if (!ByScore::Draw_IsValid(by.draw()))
    return Invalid("the kind of draw is unknown");
  if (!std::isfinite(by.default_score()))
    return Invalid("the default score must be finite");
  if (request.balance_labels())
    return Invalid("a draw goes by scores or balances labels, not both");
  if (!request.has_limit() && !request.has_ratio())
    return Invalid("a draw by scores needs a limit or a ratio");
  if (by.draw() != ByScore::WITH_REPLACEMENT) return absl::OkStatus();
  return CheckRange("limit", request.limit(), 0, kMaxScannedSamples);
}

absl::Status CheckSettings(const v1::SelectRequest& request) {
  if (request.has_by_score()) CROUPIER_RETURN_IF_ERROR(CheckByScore(request));
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("selection name", request.name(), request.request_id()));
  CROUPIER_RETURN_IF_ERROR(CheckRange("limit", request.limit(), 0, INT64_MAX));
  if (!(request.ratio() >= 0 && request.ratio() <= 1)) {
    return Invalid("the ratio ", request.ratio(),
                   " is out of range: it must be from 0 to 1");
  }
  if (request.has_since() && request.has_until() &&
      request.since() > request.until()) {
    return Invalid("since (", request.since(), ") is after until (",
                   request.until(), ")");
  }
  const v1::SelectRequest::Split& split = request.split();
  if (request.has_split() &&
      !(0 <= split.from() && split.from() < split.to() && split.to() <= 1)) {
    return Invalid(
        "a split runs from one fraction to a larger one, as from 0 to 0.9, and "
        "not from ",
        split.from(), " to ", split.to());
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::flat_hash_set<int64_t>> FindLabels(
    const PartitionedSource& dataset, const v1::SelectRequest& request) {
  const std::vector<std::string>& names = dataset.label_names();
  absl::flat_hash_map<std::string_view, int64_t> numbers;
  for (const std::string& name : names) numbers.emplace(name, numbers.size());
  absl::flat_hash_set<int64_t> labels;
  for (const std::string& text : request.labels()) {
    int64_t label = 0;
    if (const auto named = numbers.find(text); named != numbers.end()) {
      label = named->second;
    } else if (!absl::SimpleAtoi(text, &label) ||
               (!names.empty() && (label < 0 || label >= std::ssize(names)))) {
      const std::span shown =
          std::span(names).first(std::min<size_t>(names.size(), 20));
      return Error(absl::StatusCode::kNotFound, dataset.DisplayName(),
                   " has no label ", Quote(text),
                   names.empty() ? ", and no label names" : "; it has ",
                   absl::StrJoin(shown, ", "),
                   shown.size() < names.size() ? ", ..." : "");
    }
    labels.insert(label);
  }
  return labels;
}

// Returns `total` times `ratio`, rounded down as the decimal that was written
// would be: 0.29 of 100 is 29, though the product of the doubles is just below.
int64_t ShareOf(int64_t total, double ratio) {
  if (ratio == 1 || total == 0) return total;
  const auto whole = static_cast<double>(total);
  const int64_t nearest = std::llround(whole * ratio);
  return static_cast<double>(nearest) / whole <= ratio ? nearest : nearest - 1;
}

// Only a draw with replacement can take more than the `total`.
int64_t SizeOf(const v1::SelectRequest& settings, int64_t total) {
  int64_t size = settings.has_limit() ? settings.limit() : total;
  if (settings.has_ratio())
    size = std::min(size, ShareOf(total, settings.ratio()));
  return settings.by_score().draw() == ByScore::WITH_REPLACEMENT
             ? size
             : std::min(size, total);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindDataset(
    const Store& store, std::string_view name) {
  CROUPIER_ASSIGN_OR_RETURN(auto source, store.catalog().FindPartitioned(name));
  if (source->kind() == v1::SourceInfo::DATASET) return source;
  return Conflict(Quote(name), " is a ", source->KindName(), ": name its ",
                  source->dataset().DisplayName());
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>> SelectCall::Handle(
    v1::SelectRequest request) {
  if (!settings_) CROUPIER_RETURN_IF_ERROR(Begin(request));
  if (!earlier_) {
    CROUPIER_RETURN_IF_ERROR(AddKeys(request));
    CROUPIER_RETURN_IF_ERROR(AddExceptKeys(request));
  }
  const bool more = request.more();
  if (!request.keys().empty() || !request.except_keys().empty())
    arguments_ = arguments_.Then(AsBytes(request.keys()))
                     .Then(AsBytes(request.weights()))
                     .Then(AsBytes(request.except_keys()));
  if (!settings_) {
    request.clear_keys();
    request.clear_weights();
    request.clear_except_keys();
    settings_ = request;
  }
  if (more) return nullptr;
  v1::SelectRequest bare = *settings_;
  bare.clear_request_id();
  bare.clear_exist_ok();
  bare.clear_more();
  arguments_ = arguments_.Then(bare.SerializeAsString());
  if (!earlier_) return Finish();
  const Source::Facts& made = earlier_->facts();
  if (made.arguments == arguments_.bytes() ||
      (!made.request_id.empty() && made.request_id == settings_->request_id()))
    return earlier_->AsPartitioned();
  return Error(absl::StatusCode::kAlreadyExists, earlier_->DisplayName(),
               " exists already, and was made with other arguments: delete it, "
               "or choose another name");
}

absl::Status SelectCall::Begin(const v1::SelectRequest& request) {
  CROUPIER_RETURN_IF_ERROR(CheckSettings(request));
  const auto made = store_.catalog().Find(request.name());
  if (made.ok() && (request.exist_ok() ||
                    (!request.request_id().empty() &&
                     (*made)->facts().request_id == request.request_id()))) {
    earlier_ = *made;
    return absl::OkStatus();
  }
  candidates_.store = &store_;
  CROUPIER_ASSIGN_OR_RETURN(candidates_.dataset,
                            FindDataset(store_, request.dataset()));
  const PartitionedSource& dataset = *candidates_.dataset;
  candidates_.end = dataset.samples();
  if (request.has_since()) candidates_.since = request.since();
  if (request.has_until()) candidates_.until = request.until();
  if (candidates_.filtered() && !dataset.schema().timestamps())
    return Conflict(dataset.DisplayName(), " has no timestamps");
  if (!request.labels().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(candidates_.labels, FindLabels(dataset, request));
  }
  if (request.has_split())
    candidates_.split = {request.split().from(), request.split().to(),
                         request.split().seed()};
  storage::SelectionRecord record;
  record.set_name(request.name());
  record.set_request_id(request.request_id());
  auto writer = store_.selections().Begin(candidates_.dataset, record);
  // Another rank may have made it meanwhile.
  if (absl::IsAlreadyExists(writer.status()) && request.exist_ok())
    return Begin(request);
  CROUPIER_ASSIGN_OR_RETURN(writer_, std::move(writer));
  if (request.only_keys()) only_ = std::make_shared<Sorter>(store_.database());
  return absl::OkStatus();
}

absl::Status SelectCall::AddKeys(const v1::SelectRequest& request) {
  const bool weighted = !request.weights().empty();
  if (request.keys().empty() && !weighted) return absl::OkStatus();
  if (weighted_.value_or(weighted) != weighted ||
      (weighted && request.weights_size() != request.keys_size())) {
    return Invalid("give a weight for every key, or for none");
  }
  weighted_ = weighted;
  if (!only_) only_ = std::make_shared<Sorter>(store_.database());
  std::vector<int64_t> samples(request.keys().begin(), request.keys().end());
  CROUPIER_RETURN_IF_ERROR(candidates_.dataset->LookUp(samples));
  for (int i = 0; i < request.keys_size(); ++i) {
    const float weight = weighted ? request.weights(i) : 0;
    if (!std::isfinite(weight) || weight < 0) {
      return Invalid("key ", request.keys(i), " has the weight ", weight,
                     ": weights must be finite and not negative");
    }
    CROUPIER_RETURN_IF_ERROR(only_->Add(
        {samples[i], request.keys(i), std::bit_cast<uint32_t>(weight)}));
  }
  return absl::OkStatus();
}

absl::Status SelectCall::AddExceptKeys(const v1::SelectRequest& request) {
  std::vector<int64_t> samples(request.except_keys().begin(),
                               request.except_keys().end());
  CROUPIER_RETURN_IF_ERROR(candidates_.dataset->TryLookUp(samples));
  unknown_except_keys_ += static_cast<int64_t>(std::erase(samples, kNoSample));
  if (!samples.empty() && !except_)
    except_ = std::make_shared<Sorter>(store_.database());
  for (const int64_t sample : samples)
    CROUPIER_RETURN_IF_ERROR(except_->Add({sample}));
  return absl::OkStatus();
}

absl::Status SelectCall::TakeByScore(const v1::SelectRequest& settings) {
  const ByScore& by = settings.by_score();
  CROUPIER_ASSIGN_OR_RETURN(
      auto scores, store_.scores().Read(*candidates_.dataset, by.name()));
  CROUPIER_ASSIGN_OR_RETURN(const Counts all, Count(candidates_, By::kNothing));
  candidates_.scores = std::move(scores);
  if (by.has_default_score()) candidates_.default_score = by.default_score();
  CROUPIER_ASSIGN_OR_RETURN(const Counts scored,
                            Count(candidates_, By::kNothing));
  unscored_ = Total(all) - Total(scored);
  const int64_t size = SizeOf(settings, Total(scored));
  if (by.draw() != ByScore::TOP) {
    return TakeInProportion(candidates_, size,
                            by.draw() == ByScore::WITH_REPLACEMENT,
                            settings.seed(), *writer_);
  }
  CROUPIER_ASSIGN_OR_RETURN(const Draw draw, DrawTop(candidates_, size));
  return Take(candidates_, draw, settings.seed(), *writer_);
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>> SelectCall::Finish() {
  for (const auto& list : {only_, except_}) {
    if (list) CROUPIER_RETURN_IF_ERROR(list->Finish());
  }
  candidates_.only = only_;
  candidates_.except = except_;
  candidates_.only_has_weights = weighted_.value_or(false);
  writer_->record().set_arguments(arguments_.bytes());
  writer_->record().set_own_weights(candidates_.only_has_weights);

  const v1::SelectRequest& settings = *settings_;
  if (settings.has_by_score()) {
    CROUPIER_RETURN_IF_ERROR(TakeByScore(settings));
    return writer_->Commit();
  }
  const bool sized = settings.has_limit() || settings.has_ratio();
  Draw draw;
  if (sized || settings.balance_labels()) {
    const By by = settings.balance_labels() ? By::kLabel : By::kNothing;
    CROUPIER_ASSIGN_OR_RETURN(const Counts counts, Count(candidates_, by));
    const int64_t total = Total(counts);
    const int64_t size = SizeOf(settings, total);
    if (size < total || !sized) {
      draw = DrawFair(by, counts, size,
                      sized ? Fairness::kToppedUp : Fairness::kEqual,
                      settings.seed());
    }
  }
  CROUPIER_RETURN_IF_ERROR(Take(candidates_, draw, settings.seed(), *writer_));
  return writer_->Commit();
}

}  // namespace croupier
