// The trainer beside its limits, on a GPU if there is one. The method and the
// current figures are in docs/reference/performance.md.

#include <unistd.h>

#include <cstdlib>
#include <future>
#include <iostream>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/log/initialize.h"
#include "bench/series.h"
#include "demo/patterns.h"
#include "demo/server_process.h"
#include "demo/synthetic.h"
#include "trainer/await.h"
#include "trainer/cpu_device.h"
#include "trainer/cuda_loader.h"
#include "trainer/train.h"

ABSL_FLAG(std::string, server, "", "The path of croupier-server");
ABSL_FLAG(int, rounds, 5, "How often each figure is measured");
ABSL_FLAG(double, seconds, 1, "How long each measurement takes");

namespace croupier {
namespace {

constexpr int64_t kRecordBytes = 110'000;

using Rate = absl::StatusOr<double>;

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(int64_t rank) {
  auto gpu = OpenCudaDevice(rank);
  return absl::IsNotFound(gpu.status()) ? MakeCpuDevice() : std::move(gpu);
}

absl::Status Drain(Device& device, Stream stream, Event& event) {
  device.Record(stream, event);
  return Await([&] { return device.Reached(event); }, absl::Minutes(1),
               "the device");
}

// Repeats `call` for --seconds, and returns the calls per second.
Rate Repeat(absl::FunctionRef<absl::Status()> call) {
  const absl::Time start = absl::Now();
  for (int64_t calls = 1;; ++calls) {
    CROUPIER_RETURN_IF_ERROR(call());
    const double elapsed = absl::ToDoubleSeconds(absl::Now() - start);
    if (elapsed >= absl::GetFlag(FLAGS_seconds)) return calls / elapsed;
  }
}

struct Entrant {
  std::string_view name;
  absl::FunctionRef<Rate()> measure;
};

// Measures the two entrants in turn, after a round that warms both up.
absl::Status Compare(std::string_view title, const Entrant& ours,
                     const Entrant& peer, double unit = 1) {
  std::cout << title << '\n' << std::flush;
  std::array<Series, 3> series;
  for (int round = 0; round <= absl::GetFlag(FLAGS_rounds); ++round) {
    CROUPIER_ASSIGN_OR_RETURN(const double limit, peer.measure());
    CROUPIER_ASSIGN_OR_RETURN(const double rate, ours.measure());
    if (round == 0) continue;
    series[0].Add(rate);
    series[1].Add(limit);
    series[2].Add(rate / limit);
  }
  std::cout << absl::StrFormat(
      "  %s: %s\n  %s: %s\n  %s: %s\n", ours.name, series[0].Describe(unit),
      peer.name, series[1].Describe(unit), "the first as % of the second",
      series[2].Describe(0.01));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Feeder>> Feed(const Client& client,
                                             Device& device,
                                             const std::string& source,
                                             const FeederOptions& options) {
  CROUPIER_ASSIGN_OR_RETURN(auto reader,
                            client.Read({.source = source,
                                         .batch_size = options.batch_size,
                                         .tail = Tail::kWhole,
                                         .world_size = 1,
                                         .epochs = 0}));
  return Feeder::Make(device, std::move(reader), options);
}

absl::Status MeasureCopies(const Client& client, Device& device) {
  constexpr int64_t kBytes = 64 * kRecordBytes;
  CROUPIER_ASSIGN_OR_RETURN(
      const auto feeder,
      Feed(client, device, "records", {.batch_size = 64, .convert = false}));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto packer,
      Feed(client, device, "records",
           {.batch_size = 64, .convert = false, .direct = false}));
  CROUPIER_ASSIGN_OR_RETURN(const auto pinned,
                            Allocate<char>(device, kBytes, Memory::kPinned));
  CROUPIER_ASSIGN_OR_RETURN(const auto target, Allocate<char>(device, kBytes));
  CROUPIER_ASSIGN_OR_RETURN(const auto event, device.MakeEvent());
  std::fill_n(pinned.get(), kBytes, 1);
  auto rate_of = [&](Feeder& fed) {
    return Repeat([&] {
      CROUPIER_RETURN_IF_ERROR(fed.Next().status());
      return Drain(device, Stream::kCompute, *event);
    });
  };
  auto bare = [&] {
    device.Copy(Stream::kCompute, target.get(), pinned.get(), kBytes);
    return Drain(device, Stream::kCompute, *event);
  };
  CROUPIER_RETURN_IF_ERROR(
      Compare("The feeder's two ways, 110 KB records, batch 64, GB/s",
              {"straight from shared memory", [&] { return rate_of(*feeder); }},
              {"packed into pinned memory", [&] { return rate_of(*packer); }},
              1e9 / kBytes));
  return Compare(
      "Host to device, 110 KB records, batch 64, GB/s",
      {"from the server, through the ring", [&] { return rate_of(*feeder); }},
      {"a bare pinned copy", [&] { return Repeat(bare); }}, 1e9 / kBytes);
}

absl::Status MeasureSteps(const Client& client, Device& device) {
  const ModelShape shape = {256, 784, 10};
  const std::vector<int64_t> hidden(2, device.kind() == "cpu" ? 512 : 4096);
  CROUPIER_ASSIGN_OR_RETURN(const auto group,
                            Group::Join({}, "", absl::Minutes(1)));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto feeder,
      Feed(client, device, "patterns", {.batch_size = shape.rows}));
  CROUPIER_ASSIGN_OR_RETURN(auto model, MakeMlp(device, shape, hidden));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto learner,
      Learner::Make(device, *group, nullptr, std::move(model), shape, {}));
  CROUPIER_RETURN_IF_ERROR(learner->Initialise(0));
  CROUPIER_ASSIGN_OR_RETURN(const DeviceBatch* batch, feeder->Next());
  auto resident = [&] {
    // With a learning rate of 0, both entrants do the same arithmetic
    // throughout.
    CROUPIER_RETURN_IF_ERROR(learner->Step(*batch, 1, /*rate=*/0, {}));
    return learner->in_flight() < Learner::kMostInFlight
               ? absl::OkStatus()
               : learner->Collect().status();
  };
  auto fed = [&] {
    CROUPIER_ASSIGN_OR_RETURN(batch, feeder->Next());
    return resident();
  };
  return Compare(
      absl::StrCat("Steps/s of an MLP with 2 x ", hidden[0],
                   " hidden units, batch 256; target 97%"),
      {"fed from the server", [&] { return Repeat(fed); }},
      {"on a batch that is on the device", [&] { return Repeat(resident); }});
}

// Times the steps, each of which is one all-reduce. The first steps, in which
// NCCL connects, are left out.
struct Pace {
  static constexpr int64_t kUntimed = 3;
  int64_t steps = 0;
  absl::Time first;
  absl::Time last;
};

// Collectives that time the steps. If `flags` is set, they also agree on the
// clock in the usual way: by another all-reduce each step, whose result the
// host waits for.
struct Timed final : Collectives {
  absl::Status AllReduce(float* values, int64_t count) override {
    (++pace->steps <= Pace::kUntimed ? pace->first : pace->last) = absl::Now();
    CROUPIER_RETURN_IF_ERROR(inner->AllReduce(values, count));
    if (!flags) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(inner->AllReduce(flags.get(), 3));
    return Drain(*device, Stream::kCollective, *event);
  }
  absl::Status Check() override { return inner->Check(); }
  void Abort() override { inner->Abort(); }

  Pace* pace = nullptr;
  Device* device = nullptr;
  std::shared_ptr<float[]> flags;
  std::unique_ptr<Event> event;
  std::unique_ptr<Collectives> inner;
};

Rate TrainRank(const std::string& server, const std::string& address,
               int64_t rank, TrainConfig config, bool exchange) {
  CROUPIER_ASSIGN_OR_RETURN(const auto group,
                            Group::Join({rank, 2}, address, absl::Minutes(1)));
  CROUPIER_ASSIGN_OR_RETURN(const auto device, OpenDevice(rank));
  Pace pace;
  auto timed = std::make_unique<Timed>();
  timed->pace = &pace;
  timed->device = device.get();
  if (exchange) {
    CROUPIER_ASSIGN_OR_RETURN(timed->flags, Allocate<float>(*device, 3));
    CROUPIER_ASSIGN_OR_RETURN(timed->event, device->MakeEvent());
  }
  RankOptions options = {.client = {.server = server}};
  options.wrap_collectives = [&](std::unique_ptr<Collectives> inner) {
    timed->inner = std::move(inner);
    return std::move(timed);
  };
  config.max_train_time =
      absl::GetFlag(FLAGS_seconds) + (device->kind() == "cpu" ? 0 : 2);
  CROUPIER_RETURN_IF_ERROR(Train(config, options, *device, *group).status());
  if (pace.steps <= Pace::kUntimed)
    return Invalid("there were too few steps to time: raise --seconds");
  return (pace.steps - Pace::kUntimed) /
         absl::ToDoubleSeconds(pace.last - pace.first);
}

absl::Status MeasureVotes(const std::string& server, const char* name,
                          const std::vector<int64_t>& hidden) {
  const TrainConfig config = {
      .source = "patterns", .batch_size = 32, .classes = 10, .hidden = hidden};
  auto train = [&](bool exchange) -> Rate {
    const std::string address =
        absl::StrCat("unix-abstract:croupier-bench-", getpid(),
                     absl::ToUnixNanos(absl::Now()));
    auto other = std::async(std::launch::async, TrainRank, server, address, 1,
                            config, exchange);
    Rate rate = TrainRank(server, address, 0, config, exchange);
    return rate.ok() ? other.get() : rate;
  };
  return Compare(
      absl::StrCat("Steps/s of ", name,
                   " under a time limit, 2 ranks x batch 32"),
      {"flags in the gradients' all-reduce", [&] { return train(false); }},
      {"an extra collective each step", [&] { return train(true); }});
}

absl::Status Run() {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--rounds", absl::GetFlag(FLAGS_rounds), 1, 1000));
  CROUPIER_ASSIGN_OR_RETURN(const auto server,
                            ServerProcess::Start(absl::GetFlag(FLAGS_server)));
  const Client client({.server = server->address()});
  CROUPIER_RETURN_IF_ERROR(IngestPatterns(client, "patterns", 60'000, 1));
  CROUPIER_RETURN_IF_ERROR(
      IngestSynthetic(client, "records", 4096, kRecordBytes));
  CROUPIER_ASSIGN_OR_RETURN(const auto device, OpenDevice(0));
  std::cout << "The trainer on " << device->name()
            << ". Each figure is a median, with the range of the rounds.\n";
  CROUPIER_RETURN_IF_ERROR(MeasureCopies(client, *device));
  CROUPIER_RETURN_IF_ERROR(MeasureSteps(client, *device));
  CROUPIER_RETURN_IF_ERROR(
      MeasureVotes(server->address(), "the default MLP", {256}));
  return MeasureVotes(server->address(), "softmax regression", {});
}

}  // namespace
}  // namespace croupier

int main(int argc, char** argv) {
  // Load every kernel up front. Ranks are threads here, and a rank that loads a
  // kernel later could wait for the other rank's all-reduce.
  setenv("CUDA_MODULE_LOADING", "EAGER", /*replace=*/1);
  absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  const absl::Status status = croupier::Run();
  if (!status.ok()) std::cerr << "train_bench: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
