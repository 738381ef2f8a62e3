// `./dev bench`: speed against a bare socket, resume time, and memory. The
// method and the current figures are in docs/reference/performance.md.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/status.h"
#include "bench/series.h"
#include "bench/socket_limit.h"
#include "client/client.h"
#include "demo/server_process.h"
#include "demo/synthetic.h"

ABSL_FLAG(std::string, server, "", "The path of croupier-server");
ABSL_FLAG(double, gigabytes, 2.2, "The size of each dataset");
ABSL_FLAG(int, rounds, 5, "How often each figure is measured");
ABSL_FLAG(
    int, scale, 10,
    "Measure memory again with so many times the samples; 0 leaves it out");

namespace croupier {
namespace {

constexpr double kGiga = 1e9;
constexpr double kMega = 1e6;

struct Work {
  const char* name;
  int64_t record_bytes;
  int64_t batch_size;
  double target;
};

constexpr Work kSmall = {"160-byte records, batch 4,096", 160, 4096, 0.30};
constexpr Work kLarge = {"110 KB records, batch 64", 110'000, 64, 0.40};

// One benchmark's own server, with one dataset.
class Bench {
 public:
  static absl::StatusOr<Bench> Start(const Work& work, int scale) {
    Bench bench;
    bench.work_ = work;
    bench.samples_ =
        static_cast<int64_t>(absl::GetFlag(FLAGS_gigabytes) * kGiga) * scale /
        work.record_bytes;
    CROUPIER_ASSIGN_OR_RETURN(
        bench.server_, ServerProcess::Start(absl::GetFlag(FLAGS_server)));
    CROUPIER_RETURN_IF_ERROR(IngestSynthetic(
        bench.Connect(), "bench", bench.samples_, work.record_bytes));
    return bench;
  }

  int64_t bytes() const { return samples_ * work_.record_bytes; }

  // Returns the record bytes per second over a whole epoch, timed from opening
  // the reader. Keys and labels travel too, but are not counted.
  absl::StatusOr<double> Epoch(
      int64_t epoch, TransportChoice transport = TransportChoice::kAuto) const {
    const absl::Time start = absl::Now();
    CROUPIER_ASSIGN_OR_RETURN(auto reader, Open(Connect(transport), epoch, 0));
    int64_t samples = 0;
    while (true) {
      CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch,
                                reader->Next());
      if (!batch) break;
      samples += batch->size();
      if (!IsSynthetic(batch->keys()[0], batch->labels()[0],
                       batch->field(0).bytes(0))) {
        return absl::DataLossError("a record came with another's key");
      }
    }
    if (samples != samples_) return absl::DataLossError("samples were lost");
    return static_cast<double>(bytes()) /
           absl::ToDoubleSeconds(absl::Now() - start);
  }

  // Seconds to the first batch from a fraction of an epoch, on a server that
  // has just started and so has an empty cache.
  absl::StatusOr<double> FirstBatch(int64_t epoch, int64_t percent) {
    CROUPIER_RETURN_IF_ERROR(server_->Restart());
    const Client client = Connect();
    CROUPIER_RETURN_IF_ERROR(client.GetStats().status());
    const absl::Time start = absl::Now();
    CROUPIER_ASSIGN_OR_RETURN(auto reader,
                              Open(client, epoch, samples_ * percent / 100));
    CROUPIER_RETURN_IF_ERROR(reader->Next().status());
    return absl::ToDoubleSeconds(absl::Now() - start);
  }

  absl::Status ReportMemory() const {
    CROUPIER_ASSIGN_OR_RETURN(const v1::Stats stats, Connect().GetStats());
    std::cout << absl::StrFormat(
        "  server's peak memory with %.1f GB: cache budget %+.0f MB; target "
        "+300\n",
        static_cast<double>(bytes()) / kGiga,
        static_cast<double>(server_->PeakBytes() - stats.cache_budget_bytes()) /
            kMega);
    return absl::OkStatus();
  }

 private:
  Client Connect(TransportChoice transport = TransportChoice::kAuto) const {
    return Client({.server = server_->address(), .transport = transport});
  }

  absl::StatusOr<std::unique_ptr<Reader>> Open(const Client& client,
                                               int64_t epoch,
                                               int64_t position) const {
    return client.Read({.source = "bench",
                        .batch_size = work_.batch_size,
                        .epoch = epoch,
                        .position = position,
                        .world_size = 1});
  }

  Work work_ = {};
  int64_t samples_ = 0;
  std::unique_ptr<ServerProcess> server_;
};

absl::Status MeasureSpeed(const Work& work) {
  std::cout << "The C++ client on " << work.name << '\n' << std::flush;
  CROUPIER_ASSIGN_OR_RETURN(Bench bench, Bench::Start(work, 1));
  const int rounds = absl::GetFlag(FLAGS_rounds);
  // Epochs follow in order, so each finds just its first window in the cache.
  int64_t epoch = 1;
  CROUPIER_RETURN_IF_ERROR(bench.Epoch(epoch).status());
  // NOLINTNEXTLINE(readability-isolate-declaration)
  Series socket, tcp, shared, of_socket, of_tcp;
  for (int round = 0; round < rounds; ++round) {
    CROUPIER_ASSIGN_OR_RETURN(const double limit, MeasureSocket(bench.bytes()));
    CROUPIER_ASSIGN_OR_RETURN(const double sent,
                              bench.Epoch(++epoch, TransportChoice::kGrpc));
    CROUPIER_ASSIGN_OR_RETURN(const double mapped, bench.Epoch(++epoch));
    socket.Add(limit);
    tcp.Add(sent);
    shared.Add(mapped);
    of_socket.Add(sent / limit);
    of_tcp.Add(mapped / sent);
  }
  std::cout << "  socket, GB/s: " << socket.Describe(kGiga) << '\n'
            << "  Croupier over TCP, GB/s: " << tcp.Describe(kGiga) << '\n'
            << "    % of the socket: " << of_socket.Describe(0.01)
            << "; target " << work.target * 100 << '\n'
            << "  Croupier, GB/s: " << shared.Describe(kGiga) << '\n'
            << "    times that over TCP: " << of_tcp.Describe(1)
            << "; target 2\n";
  CROUPIER_RETURN_IF_ERROR(bench.ReportMemory());

  Series fresh, resumed;  // NOLINT(readability-isolate-declaration)
  for (int round = 0; round < rounds; ++round) {
    CROUPIER_ASSIGN_OR_RETURN(const double at_start,
                              bench.FirstBatch(round, 0));
    CROUPIER_ASSIGN_OR_RETURN(const double at_end, bench.FirstBatch(round, 99));
    fresh.Add(at_start);
    resumed.Add(at_end);
  }
  std::cout << "  first batch at 0%, ms:  " << fresh.Describe(1e-3) << '\n'
            << "  first batch at 99%, ms: " << resumed.Describe(1e-3)
            << absl::StrFormat("; %.2f x; target 1.5 x\n",
                               resumed.median() / fresh.median());
  return absl::OkStatus();
}

absl::Status Run() {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--rounds", absl::GetFlag(FLAGS_rounds), 1, 1000));
  std::cout << "Each figure is a median, with the range of the rounds.\n";
  CROUPIER_RETURN_IF_ERROR(MeasureSpeed(kSmall));
  CROUPIER_RETURN_IF_ERROR(MeasureSpeed(kLarge));
  const int scale = absl::GetFlag(FLAGS_scale);
  if (scale <= 0) return absl::OkStatus();
  std::cout << "The C++ client on " << kSmall.name << ", " << scale
            << " times the samples\n"
            << std::flush;
  CROUPIER_ASSIGN_OR_RETURN(const Bench bench, Bench::Start(kSmall, scale));
  CROUPIER_RETURN_IF_ERROR(bench.Epoch(0).status());
  return bench.ReportMemory();
}

}  // namespace
}  // namespace croupier

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "measures speed and memory, with scratch data in $TMPDIR");
  absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  const absl::Status status = croupier::Run();
  if (!status.ok()) std::cerr << "bench: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
