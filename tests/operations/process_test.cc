// The client library against a server in another process.

#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>

#include "base/limits.h"
#include "base/testing.h"
#include "demo/drill.h"
#include "demo/synthetic.h"
#include "formats/formats.h"

namespace croupier {
namespace {

class ProcessTest : public testing::Test {
 protected:
  const std::unique_ptr<ServerProcess> server_ =
      Must(ServerProcess::Start("server/croupier-server"));
  const Client client_{{.server = server_->address()}};
};

// Decompresses with zlib, so that the product's own reader is not the judge of
// itself.
std::string Gunzip(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  std::string contents(64 * kMiB, '\0');
  contents.resize(std::max(gzread(file, contents.data(), contents.size()), 0));
  gzclose(file);
  return contents;
}

TEST_F(ProcessTest, FashionMnistSurvivesTheDrill) {
  const char* folder = std::getenv("FASHION_MNIST");
  if (folder == nullptr || *folder == '\0') {
    GTEST_SKIP() << "Debian's dataset-fashion-mnist could not be fetched";
  }
  const ingest::Settings settings = {
      .files = {Must(ingest::FindFile(std::string(folder) +
                                      "/train-images-idx3-ubyte.gz"))},
      .format = ingest::Format::kIdx,
      .labels_files = {Must(ingest::FindFile(std::string(folder) +
                                             "/train-labels-idx1-ubyte.gz"))}};
  const ingest::Input input = Must(ingest::OpenInput(settings));
  const auto receipt =
      Must(client_.Append({"fashion", input.schema}, [&](Appender& to) {
        return input.read({std::bind_front(&Appender::Write, &to)});
      }));
  ASSERT_EQ(receipt.samples(), 60'000);

  const std::string images = Gunzip(settings.files[0].name);
  const std::string labels = Gunzip(settings.labels_files[0].name);
  auto is_in_the_files = [&](int64_t key, int64_t label,
                             std::string_view image) {
    return label == labels.at(8 + key) &&
           image == images.substr(16 + key * 784, 784);
  };
  EXPECT_EQ(RunDrill(*server_, "fashion", is_in_the_files, std::cout),
            absl::OkStatus());
}

TEST_F(ProcessTest, TheDrillNoticesAWrongSample) {
  Must(IngestSynthetic(client_, "d", 5000, 16));
  EXPECT_EQ(RunDrill(*server_, "d", IsSynthetic, std::cout), absl::OkStatus());
  EXPECT_TRUE(
      Fails(RunDrill(
                *server_, "d", [](int64_t key, auto...) { return key != 4321; },
                std::cout),
            Code::kDataLoss, "key 4321"));
}

TEST_F(ProcessTest, ReadersOutliveKillsInTheMiddleOfLargeBatches) {
  Must(IngestSynthetic(client_, "d", 1500, 100'000));
  const auto reader = Must(client_.Read({.source = "d",
                                         .batch_size = 50,
                                         .world_size = 1,
                                         .workers = 2,
                                         .prefetch = 1}));
  std::vector<int> seen(1500);
  while (const std::optional<Batch> batch = Must(reader->Next())) {
    if (batch->step() % 7 == 0) Must(server_->Restart());
    for (int64_t i = 0; i < batch->size(); ++i) {
      ++seen.at(batch->keys()[i]);
      ASSERT_TRUE(IsSynthetic(batch->keys()[i], batch->labels()[i],
                              batch->field(0).bytes(i)));
    }
  }
  EXPECT_EQ(seen, std::vector(1500, 1));
}

TEST_F(ProcessTest, ClientMemoryDoesNotGrowWithTheDataset) {
  if (std::getenv("CROUPIER_SANITIZED") != nullptr) {
    GTEST_SKIP() << "a sanitizer keeps freed memory";
  }
  AppendOptions range = {"d"};
  range.schema.set_range(true);
  v1::Samples samples;
  samples.set_count(180'000'000);
  Must(client_.Append(range, samples));

  // Writing 5 here starts the peak afresh.
  std::ofstream("/proc/self/clear_refs") << 5;
  const int64_t before = PeakBytesOf(getpid());
  const auto reader = Must(client_.Read(
      {.source = "d", .batch_size = 4096, .rank = 3, .world_size = 8}));
  int64_t keys = 0;
  while (const std::optional<Batch> batch = Must(reader->Next()))
    keys += batch->size();
  EXPECT_EQ(keys, 180'000'000 / 8);
  // This rank's keys alone would take 180 MB.
  EXPECT_LT(PeakBytesOf(getpid()) - before, 80 * kMiB);
}

}  // namespace
}  // namespace croupier
