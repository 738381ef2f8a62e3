#include "selector/select_call.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/making.h"
#include "selector/oversample.h"
#include "selector/proportional.h"
#include "selector/select_settings.h"
#include "sources/changed_order.h"

namespace croupier {
namespace {

using ByScore = v1::SelectRequest::ByScore;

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

// Finds a source that can be selected from. Only a dataset may be empty.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindParent(
    const Catalog& catalog, const std::string& name) {
  const auto found = catalog.Find(name);
  if (found.ok() && (*found)->kind() == v1::SourceInfo::DATASET)
    return (*found)->AsPartitioned();
  CROUPIER_ASSIGN_OR_RETURN(auto parent, FindLasting(catalog, name));
  if (parent->packing() != nullptr)
    return Conflict(Quote(name), " is a ", parent->KindName(),
                    ": select from its ", parent->parent()->DisplayName(),
                    ", and pack or bucket the selection");
  CROUPIER_RETURN_IF_ERROR(CheckCountable(*parent));
  CROUPIER_RETURN_IF_ERROR(CheckChainCanGrow(*parent));
  return parent;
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
  CROUPIER_RETURN_IF_ERROR(CheckSelectSettings(request));
  const auto made = store_.catalog().Find(request.name());
  if (made.ok() && (request.exist_ok() ||
                    (!request.request_id().empty() &&
                     (*made)->facts().request_id == request.request_id()))) {
    earlier_ = *made;
    return absl::OkStatus();
  }
  CROUPIER_RETURN_IF_ERROR(SetCandidates(request));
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

absl::Status SelectCall::SetCandidates(const v1::SelectRequest& request) {
  candidates_.store = &store_;
  CROUPIER_ASSIGN_OR_RETURN(candidates_.dataset,
                            FindParent(store_.catalog(), request.dataset()));
  const PartitionedSource& parent = *candidates_.dataset;
  candidates_.end = parent.samples();
  if (request.has_since()) candidates_.since = request.since();
  if (request.has_until()) candidates_.until = request.until();
  if ((request.has_since() || request.has_until()) &&
      !parent.schema().timestamps())
    return Conflict(parent.DisplayName(), " has no timestamps");
  if (!request.labels().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(candidates_.labels, FindLabels(parent, request));
  }
  if (request.has_where()) {
    CROUPIER_ASSIGN_OR_RETURN(
        candidates_.where,
        Filter::Parse(request.where(), parent.schema(), parent.label_names()));
  }
  if (request.has_split()) {
    const v1::SelectRequest::Split& split = request.split();
    candidates_.split = {split.from(), split.to(), split.seed()};
    if (!split.by().empty()) {
      CROUPIER_ASSIGN_OR_RETURN(candidates_.split->by,
                                GroupColumn::Find(parent, split.by(), "split"));
    }
  }
  if (Balances(request)) {
    // A field that is named "label" stands in only if there are no labels.
    const std::string label =
        HasLabels(parent.schema()) ? "sample.label" : "label";
    CROUPIER_ASSIGN_OR_RETURN(
        candidates_.groups,
        GroupColumn::Find(
            parent, request.balance_labels() ? label : request.balance_by(),
            "balance"));
    // Labels are balanced by their numbers, whether or not they have names.
    classes_ = candidates_.groups.id() == ColumnSpec::kLabels ? By::kLabel
                                                              : By::kGroup;
  }
  // Any draw passes over the candidates more than once.
  if (IsSized(request) || Balances(request))
    candidates_.passed = std::make_shared<PassedRows>();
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
      auto scores,
      store_.scores().Read(candidates_.dataset->dataset(), by.name()));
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

absl::StatusOr<Draw> SelectCall::PlanDraw(
    const v1::SelectRequest& settings) const {
  const bool sized = IsSized(settings);
  if (!sized && !Balances(settings)) return Draw();
  CROUPIER_ASSIGN_OR_RETURN(const Counts counts, Count(candidates_, classes_));
  const int64_t total = Total(counts);
  const int64_t size = SizeOf(settings, total);
  if (!Repeats(settings)) {
    if (sized && size >= total) return Draw();
    return DrawFair(classes_, counts, size,
                    sized ? Fairness::kToppedUp : Fairness::kEqual,
                    settings.seed());
  }
  const Counts sizes =
      ClassSizes(counts, sized ? std::optional(size) : std::nullopt,
                 settings.has_temperature() ? settings.temperature() : HUGE_VAL,
                 settings.seed());
  if (Total(sizes) <= kMaxScannedSamples)
    return DrawRepeating(classes_, counts, sizes);
  return OverLimit("with its repeats, the selection would have more than ",
                   kMaxScannedSamples, " samples: give a limit below that");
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
  CROUPIER_ASSIGN_OR_RETURN(const Draw draw, PlanDraw(settings));
  CROUPIER_RETURN_IF_ERROR(Take(candidates_, draw, settings.seed(), *writer_));
  return writer_->Commit();
}

}  // namespace croupier
