#include "tests/support/fixture.h"

#include <algorithm>

namespace croupier {

void ServiceTest::Restart() {
  server_.reset();
  server_ = Must(Server::Start(options_));
  options_.listen = server_->addresses();
  client_ = Client({.server = options_.listen[0]});
}

void ServiceTest::Fill(int64_t count, int64_t partition_samples,
                       const v1::Schema& schema, int64_t first,
                       const std::string& dataset) {
  AppendOptions options = {dataset, schema};
  options.partition_rule.set_max_samples(partition_samples);
  Must(client_.Append(options, SamplesFor(schema, Keys(first, count))));
}

void ServiceTest::FillRange(int64_t count, const std::string& dataset) {
  AppendOptions options = {dataset};
  options.schema.set_range(true);
  v1::Samples samples;
  samples.set_count(count);
  Must(client_.Append(options, samples));
}

absl::StatusOr<std::unique_ptr<Reader>> ServiceTest::Open(
    ReaderOptions options) const {
  if (options.source.empty()) options.source = "d";
  if (!options.world_size) options.world_size = 1;
  return client_.Read(options);
}

std::vector<Batch> ServiceTest::Read(const ReaderOptions& options) const {
  return Drain(*Must(Open(options)));
}

void ExpectMatchesKeys(const SampleSet& samples) {
  const v1::Schema& schema = samples.schema();
  for (int64_t i = 0; i < samples.size(); ++i) {
    const int64_t key = samples.keys()[i];
    ASSERT_TRUE(!HasLabels(schema) || samples.labels()[i] == LabelFor(key));
    ASSERT_TRUE(!schema.timestamps() ||
                samples.timestamps()[i] == TimestampFor(key));
    ASSERT_TRUE(!schema.weights() || samples.weights()[i] == WeightFor(key));
    for (int index = 0; index < schema.fields_size(); ++index) {
      const FieldView view = samples.field(index);
      const std::optional<std::string> value = ValueFor(view.field(), key);
      ASSERT_EQ(view.is_null(i), !value) << "key " << key;
      ASSERT_TRUE(!value || view.bytes(i) == *value) << "key " << key;
    }
  }
}

std::vector<Batch> Drain(Reader& reader, int64_t limit) {
  std::vector<Batch> batches;
  while (std::ssize(batches) < limit) {
    std::optional<Batch> batch = Must(reader.Next());
    if (!batch) break;
    ExpectMatchesKeys(*batch);
    batches.push_back(*std::move(batch));
  }
  return batches;
}

KeyList RealKeys(const std::vector<Batch>& batches) {
  KeyList keys;
  for (const Batch& batch : batches) {
    keys.insert(keys.end(), batch.keys().begin(),
                batch.keys().end() - batch.padding());
  }
  return keys;
}

KeyList Sizes(const std::vector<Batch>& batches) {
  KeyList sizes;
  for (const Batch& batch : batches) sizes.push_back(batch.size());
  return sizes;
}

KeyList Sorted(KeyList keys) {
  std::ranges::sort(keys);
  return keys;
}

}  // namespace croupier
