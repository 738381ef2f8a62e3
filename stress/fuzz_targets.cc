#include "stress/fuzz_targets.h"

#include "absl/crc/crc32c.h"
#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "base/limits.h"
#include "base/testing.h"
#include "client/batch.h"
#include "engine/gather.h"
#include "order/request.h"
#include "samples/block.h"
#include "samples/partition_builder.h"
#include "samples/pieces.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "selector/make_mixture.h"
#include "selector/strategy_config.h"
#include "server/append_call.h"
#include "server/runs/explain.h"
#include "server/runs/rank_progress.h"
#include "server/streams/get_frames.h"
#include "server/streams/message_sink.h"
#include "server/streams/stream_frames.h"
#include "storage/deletion.h"
#include "storage/selections/row_list.h"
#include "stress/fuzz_files.h"
#include "stress/fuzz_filters.h"

namespace croupier {
namespace {

Cursor SomeCursor() {
  return {Fingerprint::Of("d"), 1000, {7, true, 4}, 2, 30, 3, 203};
}

// Reads every byte, so that a sanitizer sees a view that is out of bounds.
void Touch(std::string_view bytes) { Fingerprint::Of(std::string(bytes)); }

std::string RecordOf(const Cursor& cursor) {
  std::string record;
  CHECK(absl::WebSafeBase64Unescape(cursor.Encode().substr(3), &record));
  return record.substr(0, record.size() - sizeof(uint32_t));
}

// Tries the input as a cursor's text, and then as a record with a good
// checksum, which no fuzzer would guess.
bool TryCursor(std::string_view input) {
  std::string sealed(input);
  AppendValue(static_cast<uint32_t>(absl::ComputeCrc32c(input)), sealed);
  absl::StatusOr<Cursor> cursor = Cursor::Decode(input);
  if (!cursor.ok())
    cursor = Cursor::Decode("cr1" + absl::WebSafeBase64Escape(sealed));
  if (!cursor.ok()) return false;
  CHECK(Must(Cursor::Decode(cursor->Encode())) == *cursor);
  const auto deal =
      Deal::Resume(*cursor, {.batch_size = 5, .world_size = 3, .rank = 2});
  if (deal.ok() && deal->steps() > 0) {
    CHECK_LE(deal->HandAt(deal->steps() - 1).size, 5);
    CHECK_EQ(deal->After(deal->steps()).epoch, cursor->epoch + 1);
  }
  return true;
}

std::string FrameSeed() {
  v1::StreamResponse frame;
  *frame.mutable_header()->mutable_schema() = RichSchema();
  *frame.mutable_samples() = SamplesFor(RichSchema(), Keys(0, 4));
  frame.set_batches(2);
  return frame.SerializeAsString();
}

// Does what a client does with a header and a frame.
bool TryFrame(std::string_view input) {
  v1::StreamResponse frame;
  if (!frame.ParseFromString(input) ||
      !CheckSchema(frame.header().schema()).ok())
    return false;
  v1::Samples samples;
  for (int piece = 0; piece < (frame.samples().more() ? 2 : 1); ++piece)
    Join(frame.samples(), samples);
  const auto block = Block::Make(
      std::make_shared<v1::Schema>(frame.header().schema()), std::move(samples),
      frame.batches(), *std::make_shared<BufferPool>());
  if (!block.ok()) return false;
  for (int64_t batch = 0; batch < (*block)->batches; ++batch) {
    const SampleSet set(*block, batch);
    for (std::string_view column :
         {AsBytes(set.keys()), AsBytes(set.labels()), AsBytes(set.timestamps()),
          AsBytes(set.weights())}) {
      Touch(column);
    }
    for (int field = 0; field < set.schema().fields_size(); ++field) {
      Touch(AsBytes(set.field(field).nulls()));
      for (int64_t i = 0; i < set.size(); ++i) Touch(set.field(field).bytes(i));
    }
  }
  return true;
}

constexpr int64_t kChunkSamples = 3;

// Each seed is a column's index, and then its chunk.
std::vector<std::string> ChunkSeeds() {
  const ColumnSet columns(RichSchema());
  PartitionBuilder builder(columns);
  Must(builder.Add(SamplesFor(RichSchema(), Keys(0, kChunkSamples))));
  std::vector<std::string> seeds;
  Must(builder.Finish({}, [&](int column, std::string_view chunk) {
    seeds.push_back(static_cast<char>(column) + std::string(chunk));
    return absl::OkStatus();
  }));
  return seeds;
}

// Tries the input as a selection's rows. Failing that, it takes it as one
// stored column among sound ones, and gathers them into a frame.
bool TryChunk(std::string_view input) {
  static const ColumnSet columns(RichSchema());
  static const std::vector<std::string> sound = ChunkSeeds();
  if (const auto rows = DecodeRows(input, 1000); rows.ok()) {
    CHECK(Must(DecodeRows(EncodeRows(*rows), 1000)) == *rows);
    return true;
  }
  if (input.empty()) return false;
  const size_t chosen = static_cast<uint8_t>(input[0]) % sound.size();
  const auto partition = std::make_shared<Partition>();
  for (size_t i = 0; i < sound.size(); ++i) {
    const std::string_view stored = i == chosen ? input : sound[i];
    const auto chunk =
        DecodeChunk(columns.specs()[i], kChunkSamples, stored.substr(1));
    if (!chunk.ok()) return false;
    partition->chunks.push_back(*chunk);
  }
  HashSamples(columns, partition->chunks, kChunkSamples, {});
  const std::shared_ptr<const Partition> gathered = partition;
  v1::Samples samples;
  MessageSink sink(columns.schema(), samples);
  const std::array<Place, 3> places = {{{0, 2}, {0, 0}, {0, 1}}};
  Gather({columns, {&gathered, 1}, places}, /*may_borrow=*/false, sink);
  sink.Finish(std::ssize(places));
  Touch(samples.SerializeAsString());
  return true;
}

// Runs the server's handlers without gRPC. An input's first byte says which
// call it is.
class Requests {
 public:
  explicit Requests(const std::string& folder)
      : store_(Must(Store::Open(folder))) {
    v1::Schema range;
    range.set_range(true);
    v1::Samples many;
    many.set_count(int64_t{1} << 50);
    v1::PartitionRule rule;
    rule.set_max_bytes(2000);
    Add({"d", RichSchema(), rule}, SamplesFor(RichSchema(), Keys(0, 300)));
    Add({"r", range}, many);
    Add({"e", RichSchema(), rule}, SamplesFor(RichSchema(), Keys(5, 3)));
    Must(MakeMixture(*store_, MixSeed("m")));
  }

  std::vector<std::string> Seeds() {
    v1::StreamRequest stream;
    stream.set_source("r");
    SetSeat({.batch_size = 7,
             .world_size = 3,
             .rank = 1,
             .workers = 2,
             .worker = 1},
            stream);
    stream.set_window(3);
    stream.set_seed(1);
    stream.set_epoch(1);
    stream.set_position(9);
    std::vector<std::string> seeds = {'\0' + stream.SerializeAsString()};
    stream.set_source("d");
    stream.mutable_columns()->add_fields("tokens");
    seeds.push_back('\0' + stream.SerializeAsString());
    stream.set_cursor(Must(planner_.Plan(stream)).deal.After(1).Encode());
    seeds.push_back('\0' + stream.SerializeAsString());

    stream.set_source("m");
    stream.clear_cursor();
    seeds.push_back('\0' + stream.SerializeAsString());
    v1::ExplainRequest explain;
    explain.set_key(6);
    *explain.mutable_stream() = stream;
    seeds.push_back('\5' + explain.SerializeAsString());
    seeds.push_back('\6' + MixSeed("new").SerializeAsString());

    v1::GetRequest get;
    get.set_source("d");
    get.add_keys(17);
    seeds.push_back('\1' + get.SerializeAsString());

    v1::GetResponse append;
    *append.mutable_schema() = RichSchema();
    *append.mutable_samples() = SamplesFor(RichSchema(), Keys(0, 2));
    seeds.push_back('\2' + append.SerializeAsString());

    v1::Progress progress;
    progress.set_run("job");
    progress.set_source("d");
    progress.set_world_size(2);
    progress.set_batch_size(5);
    progress.set_cursor(SomeCursor().Encode());
    seeds.push_back('\3' + progress.SerializeAsString());
    seeds.push_back(
        '\4' +
        std::string(R"({"name":"CoresetStrategy","limit":9,"tail_triggers":1,
        "presampling_config":{"strategy":"LabelBalanced","ratio":5},"downsampling_config":{"downsampling_list":[
        {"strategy":"RS2","ratio":5},{"strategy":"Loss","ratio":5}],"downsampling_thresholds":[2]}})"));
    return seeds;
  }

  bool Try(std::string_view input) {
    if (input.empty()) return false;
    constexpr std::array kCalls = {&Requests::Stream,   &Requests::Get,
                                   &Requests::Append,   &Requests::Report,
                                   &Requests::Strategy, &Requests::Locate,
                                   &Requests::Mix};
    return (this->*kCalls[static_cast<uint8_t>(input[0]) % kCalls.size()])(
        input.substr(1));
  }

 private:
  void Add(const IngestOptions& options, const v1::Samples& samples) {
    const auto ingest = Must(store_->datasets().BeginIngest(options));
    Must(ingest->Add(samples));
    Must(ingest->Commit());
  }

  static v1::MixRequest MixSeed(const std::string& name) {
    v1::MixRequest request;
    request.set_name(name);
    request.set_samples(1000);
    request.add_sources("d");
    request.add_sources("e");
    for (const int position : {0, 20}) {
      v1::Weighting& weighting = *request.add_weightings();
      weighting.set_position(position);
      weighting.add_weights(position);
      weighting.add_weights(1);
    }
    return request;
  }

  template <typename Message>
  static bool FirstFrames(FrameSource<Message>& frames) {
    for (int i = 0; i < 3; ++i) {
      const auto frame = frames.Next();
      if (!frame.ok() || !frame->has_value()) return frame.ok();
      CHECK_LT(static_cast<int64_t>((*frame)->message.ByteSizeLong()),
               4 * kMiB);
    }
    return true;
  }

  bool Stream(std::string_view input) {
    v1::StreamRequest request;
    if (!request.ParseFromString(input)) return false;
    auto opened = planner_.Open(request);
    if (!opened.ok()) return false;
    StreamFrames frames(cache_, usage_, std::move(opened->plan));
    return FirstFrames(frames);
  }

  bool Get(std::string_view input) {
    v1::GetRequest request;
    if (!request.ParseFromString(input)) return false;
    const auto frames = GetFrames::Open(store_->catalog(), cache_, request);
    return frames.ok() && FirstFrames(**frames);
  }

  // The input has a schema and samples. It is never committed.
  bool Append(std::string_view input) {
    v1::GetResponse parts;
    if (!parts.ParseFromString(input)) return false;
    AppendCall call(*store_);
    v1::AppendRequest request;
    request.mutable_begin()->set_dataset("new");
    *request.mutable_begin()->mutable_schema() = parts.schema();
    if (!call.Handle(request).ok()) return false;
    *request.mutable_samples() = parts.samples();
    return call.Handle(request).ok() && call.Handle(request).ok();
  }

  bool Report(std::string_view input) {
    v1::Progress progress;
    RankProgress rank_progress;
    v1::ListRanksResponse ranks;
    return progress.ParseFromString(input) &&
           rank_progress.Report(progress, absl::UnixEpoch()).ok() &&
           rank_progress.List({}, absl::UnixEpoch(), ranks).ok();
  }

  bool Locate(std::string_view input) {
    v1::ExplainRequest request;
    v1::Explanation answer;
    return request.ParseFromString(input) &&
           Explain(
               *store_, planner_, request, [] { return false; }, answer)
               .ok();
  }

  bool Mix(std::string_view input) {
    v1::MixRequest request;
    if (!request.ParseFromString(input) || !MakeMixture(*store_, request).ok())
      return false;
    v1::StreamRequest stream;
    stream.set_source(request.name());
    stream.set_batch_size(30);
    CHECK(Stream(stream.SerializeAsString()));
    return DeleteSource(*store_, request.name()).ok();
  }

  bool Strategy(std::string_view input) {
    const absl::StatusOr<StrategyConfig> config = StrategyConfig::Parse(input);
    const Candidates candidates = {
        .store = store_.get(),
        .dataset = Must(store_->catalog().FindPartitioned("d")),
        .end = 300,
        .pipeline = std::make_shared<Pipeline>()};
    return config.ok() && config->DownsamplerAt(3).from <= 3 &&
           config->strategy({candidates, 3, config->limit, 0}).ok();
  }

  const std::unique_ptr<Store> store_;
  PartitionCache cache_{16 * kMiB, 1};
  WindowUsage usage_;
  Planner planner_{*store_, cache_};
};

}  // namespace

std::map<std::string, FuzzTarget> MakeFuzzTargets(const std::string& folder) {
  const auto requests = std::make_shared<Requests>(folder);
  return {
      {"cursors", {TryCursor, {RecordOf(SomeCursor()), SomeCursor().Encode()}}},
      {"files", FileTarget(folder + "/files")},
      {"filters", FilterTarget()},
      {"frames", {TryFrame, {FrameSeed()}}},
      {"partitions", {TryChunk, ChunkSeeds()}},
      {"requests",
       {std::bind_front(&Requests::Try, requests), requests->Seeds()}}};
}

}  // namespace croupier
