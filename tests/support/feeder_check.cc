#include "tests/support/feeder_check.h"

#include <vector>

#include "base/bytes.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "trainer/await.h"
#include "trainer/feeder.h"

namespace croupier {
namespace {

constexpr int64_t kSamples = 101;
constexpr int64_t kBatch = 4;
constexpr int64_t kFields = 12;

// Each field holds the pair (key mod 2, 1), as its own type has them.
void Ingest(const Client& client, const std::string& name) {
  AppendOptions options = {.dataset = name};
  options.schema.set_labels(v1::Schema::INTEGER_LABELS);
  v1::Samples samples;
  samples.set_count(kSamples);
  for (int64_t key = 0; key < kSamples; ++key) samples.add_labels(key + 7);
  auto add = [&]<typename T>(v1::DType dtype, T one) {
    *options.schema.add_fields() = TensorField(DTypeName(dtype), dtype, {2});
    std::vector<T> values;
    for (int64_t key = 0; key < kSamples; ++key)
      values.insert(values.end(), {key % 2 ? one : T{}, one});
    samples.add_fields()->set_values(AsBytes(values));
  };
  add(v1::DTYPE_BOOL, uint8_t{1});
  add(v1::DTYPE_UINT8, uint8_t{255});
  add(v1::DTYPE_INT8, int8_t{1});
  add(v1::DTYPE_INT16, int16_t{1});
  add(v1::DTYPE_UINT16, uint16_t{1});
  add(v1::DTYPE_INT32, int32_t{1});
  add(v1::DTYPE_UINT32, uint32_t{1});
  add(v1::DTYPE_INT64, int64_t{1});
  add(v1::DTYPE_FLOAT16, uint16_t{0x3c00});
  add(v1::DTYPE_BFLOAT16, uint16_t{0x3f80});
  add(v1::DTYPE_FLOAT32, 1.0F);
  add(v1::DTYPE_FLOAT64, 1.0);
  options.request_id = "once";
  Must(client.Append(options, samples));
}

struct Arrived {
  float inputs[kBatch][2 * kFields];
  int64_t labels[kBatch];
  float weights[kBatch];
};

void AwaitCompute(Device& device) {
  const auto done = Must(device.MakeEvent());
  device.Record(Stream::kCompute, *done);
  Must(Await([&] { return device.Reached(*done); }, absl::Minutes(1),
             "the copies"));
}

// These batches are large enough to be copied straight from shared memory, and
// so many that its slots are used again.
void CheckLargeBatches(const Client& client, Device& device) {
  constexpr int64_t kRows = 40;
  constexpr int64_t kRowBytes = 1'100'000;
  AppendOptions options = {.dataset = "large", .request_id = "once"};
  *options.schema.add_fields() = TensorField("x", v1::DTYPE_UINT8, {kRowBytes});
  v1::Samples samples;
  samples.set_count(kRows);
  std::string values;
  for (int64_t key = 0; key < kRows; ++key)
    values.append(kRowBytes, static_cast<char>(key));
  samples.add_fields()->set_values(values);
  Must(client.Append(options, samples));

  const auto arrived =
      Must(Allocate<char>(device, kRows * kRowBytes, Memory::kPinned));
  const auto feeder = Must(Feeder::Make(
      device,
      Must(client.Read({.source = "large", .batch_size = 1, .world_size = 1})),
      {.batch_size = 1, .convert = false}));
  while (const DeviceBatch* batch = Must(feeder->Next())) {
    device.Copy(Stream::kCompute, &arrived[batch->host.keys()[0] * kRowBytes],
                batch->fields[0], kRowBytes);
  }
  AwaitCompute(device);
  EXPECT_TRUE(std::string_view(arrived.get(), values.size()) == values);
}

}  // namespace

void CheckFeeder(const Client& client, Device& device) {
  CheckLargeBatches(client, device);
  Ingest(client, "types");
  const auto arrived =
      Must(Allocate<Arrived>(device, kSamples, Memory::kPinned));
  auto reader = Must(client.Read(
      {.source = "types", .batch_size = kBatch, .rank = 1, .world_size = 2}));
  const auto feeder = Must(Feeder::Make(
      device, std::move(reader),
      {.batch_size = kBatch, .mean = 3, .deviation = 2, .depth = 2}));
  // The test does not wait for these copies until the end, so the ring must
  // wait before it reuses a buffer.
  std::vector<Batch> batches;
  while (const DeviceBatch* batch = Must(feeder->Next())) {
    Arrived& to = arrived[std::ssize(batches)];
    device.Copy(Stream::kCompute, to.inputs, batch->inputs, sizeof(to.inputs));
    device.Copy(Stream::kCompute, to.labels, batch->labels, sizeof(to.labels));
    device.Copy(Stream::kCompute, to.weights, batch->weights,
                sizeof(to.weights));
    batches.push_back(batch->host);
  }
  AwaitCompute(device);

  ASSERT_EQ(batches.size(), 13U);
  EXPECT_EQ(batches.back().padding(), 1);
  for (const Batch& batch : batches) {
    const Arrived& got = arrived[batch.step()];
    for (int64_t row = 0; row < batch.size(); ++row) {
      const int64_t key = batch.keys()[row];
      EXPECT_EQ(got.labels[row], key + 7);
      EXPECT_EQ(got.weights[row], row < batch.size() - batch.padding() ? 1 : 0);
      for (int64_t column = 0; column < 2 * kFields; ++column) {
        ASSERT_NEAR(got.inputs[row][column], column % 2 || key % 2 ? -1 : -1.5,
                    1e-6)
            << "column " << column;
      }
    }
  }
}

}  // namespace croupier
