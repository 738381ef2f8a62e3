#ifndef CROUPIER_TESTS_SUPPORT_FIXTURE_H_
#define CROUPIER_TESTS_SUPPORT_FIXTURE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/testing.h"
#include "client/client.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "server/server.h"

namespace croupier {

using KeyList = std::vector<int64_t>;

// A real server in this process, and a client of it.
class ServiceTest : public testing::Test {
 protected:
  ServiceTest() { Restart(); }

  // Starts the server anew on the same folder and port, with `options_`.
  void Restart();

  // Appends `count` samples, with the keys from `first` on.
  void Fill(int64_t count, int64_t partition_samples = 0,
            const v1::Schema& schema = SchemaOf({}), int64_t first = 0,
            const std::string& dataset = "d");
  void FillRange(int64_t count, const std::string& dataset = "d");

  // Opens a reader. Unless `options` says otherwise, the source is "d" and the
  // world has one rank.
  absl::StatusOr<std::unique_ptr<Reader>> Open(ReaderOptions options) const;

  // Returns all the batches, each checked with ExpectMatchesKeys.
  std::vector<Batch> Read(const ReaderOptions& options) const;

  v1::Stats Stats() const { return Must(client_.GetStats()); }

  ServerOptions options_ = {.data = TestPath("data"),
                            .listen = {"127.0.0.1:0"}};
  std::unique_ptr<Server> server_;
  Client client_;
};

// Expects every column to be what SamplesFor gives for its key.
void ExpectMatchesKeys(const SampleSet& samples);

// Reads up to `limit` batches, and checks each.
std::vector<Batch> Drain(Reader& reader, int64_t limit = INT64_MAX);

// Returns the batches' keys, without padding.
KeyList RealKeys(const std::vector<Batch>& batches);
KeyList Sizes(const std::vector<Batch>& batches);
KeyList Sorted(KeyList keys);

}  // namespace croupier

#endif  // CROUPIER_TESTS_SUPPORT_FIXTURE_H_
