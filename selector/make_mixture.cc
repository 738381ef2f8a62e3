#include "selector/make_mixture.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/numeric/int128.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "order/interleave.h"
#include "samples/schema.h"
#include "selector/making.h"
#include "selector/weights.h"

namespace croupier {
namespace {

using Sources = PartitionedSources;

// These bound the space and the time that former identities take. They leave
// room for the nearest former identity of each of the most sources.
constexpr int kMostFormerIdentities = 4 * kMaxMixedSources;
constexpr int64_t kMostFormerHashes = kMaxMixedSources * kMaxMixedSources;

absl::Status CheckSettings(const v1::MixRequest& request) {
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("mixture name", request.name(), request.request_id()));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of samples", request.samples(), 1, kMaxMixedSamples));
  CROUPIER_RETURN_IF_ERROR(CheckRange(
      "number of sources", request.sources_size(), 1, kMaxMixedSources));
  return CheckRange("number of sets of weights", request.weightings_size(), 1,
                    kMaxMixedWeights / request.sources_size());
}

absl::StatusOr<std::vector<Weighting>> WeightingsOf(
    const v1::MixRequest& request, const Sources& sources) {
  std::vector<Weighting> all;
  for (const v1::Weighting& given : request.weightings()) {
    const int64_t from = given.position();
    if (all.empty() ? from != 0
                    : from <= all.back().from || from >= request.samples()) {
      return Invalid("weights cannot change at position ", from,
                     ": the first are for position 0, and the others ascend "
                     "within the epoch's ",
                     request.samples(), " samples");
    }
    CROUPIER_ASSIGN_OR_RETURN(
        all.emplace_back(),
        Normalise(
            sources,
            {given.weights().data(), static_cast<size_t>(given.weights_size())},
            from));
  }
  return all;
}

absl::StatusOr<Sources> FindSources(const Catalog& catalog,
                                    const v1::MixRequest& request) {
  Sources sources;
  absl::flat_hash_set<std::string_view> names;
  for (const std::string& name : request.sources()) {
    if (!names.insert(name).second)
      return Invalid("the source ", Quote(name), " is given twice");
    CROUPIER_ASSIGN_OR_RETURN(sources.emplace_back(),
                              FindLasting(catalog, name));
  }
  return sources;
}

// Widens the schema, which started as that of `first`, to hold `other` too.
absl::Status Merge(const PartitionedSource& first,
                   const PartitionedSource& other, v1::Schema& schema) {
  auto mismatch = [&](const auto&... what) {
    return Conflict("schema mismatch between ", first.DisplayName(), " and ",
                    other.DisplayName(), ": ", what...);
  };
  if (schema.buckets() != other.schema().buckets())
    return mismatch("only one of them is dealt in buckets");
  if (schema.has_overlap() != other.schema().has_overlap())
    return mismatch("only one of them is packed");
  if (schema.overlap() != other.schema().overlap())
    return mismatch("their packs overlap by ", schema.overlap(), " and ",
                    other.schema().overlap(), " tokens");
  for (const auto& [has, lacks] :
       {std::pair(&first, &other), {&other, &first}}) {
    for (const v1::Field& field : has->schema().fields()) {
      if (!FindField(lacks->schema(), field.name()).ok())
        return mismatch(Quote(lacks->name()), " has no field ",
                        Quote(field.name()));
    }
  }
  for (v1::Field& field : *schema.mutable_fields()) {
    v1::Field theirs = other.schema().fields(
        FindField(other.schema(), field.name()).value_or(0));
    field.set_nullable(field.nullable() || theirs.nullable());
    theirs.set_nullable(field.nullable());
    if (DescribeType(field) != DescribeType(theirs)) {
      return mismatch("the field ", Quote(field.name()), " is ",
                      DescribeType(field), " and ", DescribeType(theirs));
    }
  }
  if (!HasLabels(other.schema())) schema.clear_labels();
  if (HasLabels(schema) && schema.labels() != other.schema().labels())
    return mismatch("one has labels with names, and the other plain numbers");
  schema.set_timestamps(schema.timestamps() && other.schema().timestamps());
  schema.set_weights(schema.weights() || other.schema().weights());
  return absl::OkStatus();
}

absl::Status SetSchema(const Sources& sources, storage::MixtureRecord& record) {
  v1::Schema& schema = *record.mutable_schema() = sources[0]->schema();
  schema.clear_range();
  schema.set_sources(true);
  for (const auto& source : sources)
    CROUPIER_RETURN_IF_ERROR(Merge(*sources[0], *source, schema));
  return absl::OkStatus();
}

// The names that annotations have added come after those of all the datasets,
// so that a new class does not renumber the others. Returns the number of names
// after the datasets, and after each annotation that adds any.
absl::StatusOr<std::vector<int>> SetLabelNames(const Catalog& catalog,
                                               const Sources& sources,
                                               storage::MixtureRecord& record) {
  if (record.schema().labels() != v1::Schema::NAMED_LABELS)
    return std::vector{0};
  absl::flat_hash_set<std::string> names;
  auto add = [&](const Source& source) {
    for (const std::string& name : source.label_names()) {
      if (names.insert(name).second) record.add_label_names(name);
    }
  };
  for (const auto& source : sources) {
    // The label names come from the dataset as it is in the catalog, since a
    // selection's own copy of them depends on when the server started.
    CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                              catalog.Find(source->dataset().name()));
    add(*dataset);
  }
  std::vector<int> counts = {record.label_names_size()};
  for (const auto& source : sources) {
    std::vector<const Source*> annotations;
    for (const auto* one = source.get(); one != nullptr; one = one->parent()) {
      if (one->kind() == v1::SourceInfo::ANNOTATION) annotations.push_back(one);
    }
    for (const Source* annotation : std::views::reverse(annotations)) {
      add(*annotation);
      if (record.label_names_size() > counts.back())
        counts.push_back(record.label_names_size());
    }
  }
  return counts;
}

absl::Status SetSizes(const Sources& sources, storage::MixtureRecord& record) {
  absl::int128 total =
      absl::int128(record.samples()) * FixedSampleBytes(record.schema());
  for (const v1::Field& field : record.schema().fields()) {
    absl::int128 bytes = 0;
    for (int i = 0; i < record.parts_size(); ++i) {
      const PartitionedSource& source = *sources[i];
      bytes += absl::int128(
                   source.facts().field_bytes
                       [FindField(source.schema(), field.name()).value_or(0)]) *
               record.parts(i).epoch_samples() /
               source.LayoutOf(source.samples()).samples();
    }
    record.add_field_bytes(static_cast<int64_t>(bytes));
    total += bytes;
  }
  if (total > INT64_MAX)
    return OverLimit("an epoch of the mixture would pass 2^63 bytes");
  return absl::OkStatus();
}

// Computes a mixture's identity, and those that it would have with other
// members. The formula is a stored format.
class Identities {
 public:
  // `name_counts` ascend, and end with the number of the record's label names.
  Identities(const storage::MixtureRecord& record, std::vector<int> name_counts)
      : record_(record), name_counts_(std::move(name_counts)) {
    for (const auto& phase : record.phases())
      shares_.push_back(Fingerprint::Of(AsBytes(phase.shares())));
    for (const std::string& name : record.label_names())
      names_.push_back(Fingerprint::Of(name));
  }

  // Returns the hash that the members extend.
  Fingerprint Start() const {
    return Fingerprint::Of(record_.shuffle_turns()
                               ? "croupier mixture with shuffled turns 1"
                               : "croupier mixture 1")
        .Then(record_.samples());
  }

  // Extends `hash` by the remaining members. Returns an identity for each count
  // of label names.
  std::vector<Fingerprint> Finish(Fingerprint hash,
                                  std::span<const Fingerprint> members) {
    for (const Fingerprint& member : members) hash = hash.Then(member);
    for (int i = 0; i < record_.phases_size(); ++i)
      hash = hash.Then(record_.phases(i).from()).Then(shares_[i]);
    std::vector<Fingerprint> all;
    int named = 0;
    for (const int count : name_counts_) {
      while (named < count) hash = hash.Then(names_[named++]);
      all.push_back(hash);
    }
    hashes_ += std::ssize(members) + 2 * std::ssize(shares_) + named;
    return all;
  }

  // Returns how many hashes Finish has computed.
  int64_t hashes() const { return hashes_; }

 private:
  const storage::MixtureRecord& record_;
  const std::vector<int> name_counts_;
  std::vector<Fingerprint> shares_;
  std::vector<Fingerprint> names_;
  int64_t hashes_ = 0;
};

// Sets the identity, and the former ones: with every member at its oldest, and
// with one member at a former identity. If those pass the limits, the nearest
// ones are kept. A former mixture may lack the label names that came last.
absl::Status SetIdentities(const Sources& sources, std::vector<int> name_counts,
                           storage::MixtureRecord& record) {
  std::vector<std::vector<Fingerprint>> lines;
  std::vector<Fingerprint> present;
  std::vector<Fingerprint> oldest;
  size_t longest = 0;
  for (const auto& source : sources) {
    CROUPIER_ASSIGN_OR_RETURN(lines.emplace_back(),
                              source->IdentitiesAt(source->length()));
    present.push_back(source->identity());
    oldest.push_back(lines.back().back());
    longest = std::max(longest, lines.back().size());
  }
  Identities identities(record, std::move(name_counts));
  const Fingerprint own = identities.Finish(identities.Start(), present).back();
  record.set_identity(own.bytes());
  if (longest == 1) return absl::OkStatus();

  absl::flat_hash_set<Fingerprint> known = {own};
  auto add = [&](Fingerprint hash, std::span<const Fingerprint> rest) {
    if (record.former_size() >= kMostFormerIdentities ||
        identities.hashes() >= kMostFormerHashes)
      return;
    for (const Fingerprint& former : identities.Finish(hash, rest)) {
      if (known.insert(former).second) record.add_former(former.bytes());
    }
  };
  add(identities.Start(), oldest);
  for (size_t age = 1; age < longest; ++age) {
    Fingerprint before = identities.Start();
    for (size_t i = 0; i < lines.size(); ++i) {
      if (age < lines[i].size())
        add(before.Then(lines[i][age]), std::span(present).subspan(i + 1));
      before = before.Then(present[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Source>> MakeMixture(
    Store& store, const v1::MixRequest& request) {
  CROUPIER_RETURN_IF_ERROR(CheckSettings(request));
  auto earlier = [&] {
    return MadeEarlier(store.catalog(), request, v1::SourceInfo::MIXTURE);
  };
  if (auto made = earlier()) return made;
  CROUPIER_ASSIGN_OR_RETURN(Sources sources,
                            FindSources(store.catalog(), request));
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Weighting> weightings,
                            WeightingsOf(request, sources));
  std::vector<Weighting> of_samples = weightings;
  for (Weighting& weighting : of_samples) {
    if (!request.weights_in_tokens()) break;
    CROUPIER_ASSIGN_OR_RETURN(weighting, FromTokens(sources, weighting));
  }

  storage::MixtureRecord record;
  record.set_name(request.name());
  record.set_request_id(request.request_id());
  record.set_arguments(HashArguments(request));
  record.set_weights_in_tokens(request.weights_in_tokens());
  record.set_shuffle_turns(request.shuffle_turns());
  record.set_samples(request.samples());
  CROUPIER_RETURN_IF_ERROR(SetSchema(sources, record));
  CROUPIER_ASSIGN_OR_RETURN(std::vector<int> name_counts,
                            SetLabelNames(store.catalog(), sources, record));
  const std::vector<Phase> phases = MakePhases(of_samples, request.samples());
  for (size_t i = 0; i < phases.size(); ++i) {
    storage::MixtureRecord::Phase& phase = *record.add_phases();
    phase.set_from(phases[i].from);
    phase.set_total(weightings[i].total);
    phase.mutable_shares()->Add(phases[i].shares.begin(),
                                phases[i].shares.end());
    phase.mutable_weights()->Add(weightings[i].weights.begin(),
                                 weightings[i].weights.end());
  }
  const Interleave interleave(phases, request.samples());
  for (int i = 0; i < request.sources_size(); ++i) {
    storage::MixtureRecord::Part& part = *record.add_parts();
    part.set_samples(sources[i]->samples());
    part.set_epoch_samples(interleave.Count(i));
  }
  CROUPIER_RETURN_IF_ERROR(SetSizes(sources, record));
  // The limit ensures that the mixture's description fits in one message.
  if (record.ByteSizeLong() + request.ByteSizeLong() > size_t{4 * kMiB})
    return OverLimit(
        "the mixture's names, weights and label names pass the limit of 4 MiB");
  CROUPIER_RETURN_IF_ERROR(
      SetIdentities(sources, std::move(name_counts), record));
  auto made = store.mixtures().Create(std::move(record), sources);
  if (!absl::IsAlreadyExists(made.status()) || !request.exist_ok()) return made;
  // Another rank may have made it meanwhile.
  if (auto same = earlier()) return same;
  return Annotate(made.status(), "it was made with other arguments");
}

}  // namespace croupier
