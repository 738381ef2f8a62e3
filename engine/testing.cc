#include "engine/testing.h"

#include <string_view>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "sources/mixture.h"

namespace croupier {
namespace {

template <typename Size>
std::vector<std::vector<int64_t>> Split(const std::vector<int64_t>& keys,
                                        const std::vector<Size>& sizes) {
  std::vector<std::vector<int64_t>> lists;
  auto next = keys.begin();
  for (const Size size : sizes) {
    lists.emplace_back(next, next + size);
    next += size;
  }
  return lists;
}

}  // namespace

char* PlainSink::Extend(Buffer buffer, int field, int64_t bytes) {
  std::string& memory = buffers_[{buffer, field}];
  memory.resize(memory.size() + bytes);
  return &memory[memory.size() - bytes];
}

std::vector<std::vector<int64_t>> PlainSink::Dealt() const {
  return Split(keys(), bucket_sizes.empty()
                           ? std::vector<int64_t>(keys().size(), 1)
                           : bucket_sizes);
}

std::vector<std::vector<int64_t>> PlainSink::Documents(
    const v1::Schema& schema) const {
  if (!schema.has_overlap()) return Dealt();
  const int last = schema.fields_size() - 1;
  return Split(Numbers<int64_t>(Buffer::kValues, last),
               Numbers<uint32_t>(Buffer::kLengths, last));
}

bool PlainSink::SpansMatchKeys(const v1::Schema& schema) const {
  const v1::Field field = RowsField(schema.fields(0).name(), v1::DTYPE_INT32);
  const auto tokens = Numbers<int32_t>(Buffer::kValues, 0);
  const auto segments = Numbers<int32_t>(Buffer::kValues, 1);
  const int64_t length = schema.fields(0).shape(0);
  int64_t start = 0;
  for (const std::vector<int64_t>& documents : Documents(schema)) {
    std::vector<std::string> spans(documents.size() + 1);
    for (int64_t i = start; i < start + length; ++i)
      AppendValue(tokens.at(i), spans.at(segments.at(i)));
    for (size_t i = 0; i < documents.size(); ++i) {
      if (spans[i + 1].empty() ||
          !absl::StrContains(ValueFor(field, documents[i]).value_or(""),
                             spans[i + 1]))
        return false;
    }
    start += length;
  }
  return start == std::ssize(tokens);
}

bool PlainSink::MatchesKeys(const v1::Schema& schema) const {
  if (schema.has_overlap()) return SpansMatchKeys(schema);
  auto holds = [this](Buffer buffer, int field, std::string_view expected) {
    const auto found = buffers_.find({buffer, field});
    return found == buffers_.end() ? expected.empty()
                                   : found->second == expected;
  };
  const v1::Samples samples = SamplesFor(schema, keys());
  bool all = holds(Buffer::kLabels, 0, AsBytes(samples.labels())) &&
             holds(Buffer::kTimestamps, 0, AsBytes(samples.timestamps()));
  for (int i = 0; i < samples.fields_size(); ++i) {
    const v1::Column& column = samples.fields(i);
    all = all && holds(Buffer::kNulls, i, column.nulls()) &&
          holds(Buffer::kLengths, i, AsBytes(column.lengths())) &&
          holds(Buffer::kValues, i, std::string(column.values()));
  }
  return all;
}

absl::StatusOr<StreamPlan> TestEngine::Plan(
    const std::shared_ptr<const Source>& source, const Cursor& start,
    const Seat& seat) {
  CROUPIER_ASSIGN_OR_RETURN(const Deal deal, Deal::Resume(start, seat));
  return PlanStream(cache, orders, source,
                    std::make_shared<const ColumnSet>(source->schema()), deal,
                    deal.Batches());
}

PlainSink TestEngine::Read(const std::shared_ptr<const Source>& source,
                           const Cursor& start, const Seat& seat) {
  PlainSink sink;
  for (BatchReader reader(cache, usage, Must(Plan(source, start, seat)));
       !reader.done();) {
    for (const int64_t size : Must(reader.Next(sink)).bucket_sizes)
      sink.bucket_sizes.push_back(size);
  }
  return sink;
}

Cursor StartOfEpoch(const Source& source, int64_t epoch, int64_t window,
                    uint64_t seed) {
  return {source.identity(), source.length(), {seed, true, window}, epoch};
}

std::shared_ptr<const Source> MixtureOf(
    const std::vector<
        std::pair<std::shared_ptr<const PartitionedSource>, int64_t>>& draws) {
  Source::Facts facts = draws[0].first->facts();
  facts.name = "mixture";
  facts.samples = 0;
  facts.schema.clear_range();
  facts.schema.set_sources(true);
  std::vector<Mixture::Member> members;
  Phase phase;
  for (const auto& [source, count] : draws) {
    members.push_back({source, source->samples(), count});
    phase.shares.push_back(count);
    facts.samples += count;
    facts.identity = facts.identity.Then(source->identity()).Then(count);
    if (source->schema().weights()) facts.schema.set_weights(true);
  }
  return std::make_shared<const Mixture>(std::move(facts), std::move(members),
                                         std::vector{phase},
                                         std::vector<Weighting>(1));
}

}  // namespace croupier
