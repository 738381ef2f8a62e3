#include "engine/testing.h"

#include <string_view>

#include "base/status.h"
#include "base/testing.h"
#include "samples/testing.h"
#include "sources/mixture.h"

namespace croupier {

char* PlainSink::Extend(Buffer buffer, int field, int64_t bytes) {
  std::string& memory = buffers_[{buffer, field}];
  memory.resize(memory.size() + bytes);
  return &memory[memory.size() - bytes];
}

bool PlainSink::MatchesKeys(const v1::Schema& schema) const {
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
       !reader.done();)
    Must(reader.Next(sink));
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
