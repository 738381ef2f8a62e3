// croupier-train.

#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

#include "absl/log/initialize.h"
#include "base/names.h"
#include "base/status.h"
#include "base/version.h"
#include "client/flags.h"
#include "trainer/cpu_device.h"
#include "trainer/cuda_loader.h"
#include "trainer/launch.h"
#include "trainer/train.h"

namespace croupier {
namespace {

// An interrupted job exits with the status that a shell reports for SIGTERM, so
// that a scheduler does not take the job as done.
constexpr int kInterrupted = 128 + SIGTERM;

enum class DeviceKind : uint8_t { kAuto, kCpu, kCuda };

struct Flags {
  TrainConfig config;
  RankOptions rank = {.client = {.connect_timeout = absl::Seconds(10)}};
  bool linear = false;
  DeviceKind device = DeviceKind::kAuto;
  std::optional<int64_t> nproc;
  std::optional<int64_t> threads;
  double timeout = 300;
  double retry_timeout = 60;
};

std::atomic<bool> stop_asked = false;

void AddCadence(CLI::App& app, const std::string& name, const std::string& help,
                Cadence& cadence) {
  AddNumber(app, "--" + name + "-every-n-steps", cadence.steps, help);
  AddNumber(app, "--" + name + "-every-n-epochs", cadence.epochs, "");
  AddReal(app, "--" + name + "-every-n-secs", cadence.secs, "", "SECONDS");
}

void AddDataFlags(CLI::App& app, Flags& flags) {
  TrainConfig& config = flags.config;
  AddText(app, "--source", config.source, "NAME",
          "What to train on; pipeline:ID follows a pipeline")
      ->required();
  AddNumber(app, "--batch-size", config.batch_size,
            "Samples that a rank works on at once")
      ->required();
  AddText(app, "--validation-source", config.validation_source, "NAME",
          "What to measure accuracy on");
  AddText(app, "--run", config.run, "NAME",
          "Name the job, for `croupier status`");
  AddSeed(app, "--seed", config.seed,
          "Of the shuffle and the initial weights [0]");
  app.add_flag_callback(
      "--no-shuffle", [&config] { config.shuffle = false; },
      "Keep the order of ingest");
  AddNumber(
      app, "--window", config.window,
      "Partitions that are shuffled together [256, or as `describe` says]");
  AddTailFlag(app, config.tail);
  AddNumber(app, "--workers", config.workers, "Streams for each rank [1]");
  AddText(app, "--field", config.fields, "NAME",
          "The inputs; repeat it for more [every tensor field]");
  AddReal(app, "--mean", config.mean,
          "Subtracted from the inputs, after uint8 is divided by 255 [0]");
  AddReal(app, "--std", config.deviation, "Then divides them [1]");
  AddReal(app, "--retry-timeout", flags.retry_timeout,
          "How long to wait for a lost server [60]", "SECONDS")
      ->check(CLI::Range(0.0, 1e9).description(""));
}

void AddModelFlags(CLI::App& app, Flags& flags) {
  TrainConfig& config = flags.config;
  AddChoice<bool, bool>(app, "--model", flags.linear,
                        {{"mlp", false}, {"linear", true}}, "[mlp]");
  AddNumber(app, "--hidden", config.hidden,
            "The MLP's hidden widths, as in 512,256 [256]")
      ->delimiter(',');
  AddNumber(app, "--classes", config.classes, "[the largest label + 1]");
  AddChoice<Optimizer::Kind, Optimizer::Kind>(
      app, "--optimizer", config.optimizer.kind,
      {{"adamw", Optimizer::Kind::kAdamW}, {"sgd", Optimizer::Kind::kSgd}},
      "[adamw]");
  AddReal(app, "--lr", config.rate,
          "The peak learning rate [0.002; for sgd 0.05]");
  AddReal(app, "--momentum", config.optimizer.momentum, "For sgd [0.9]");
  AddReal(app, "--weight-decay", config.optimizer.weight_decay, "[0]");
  AddChoice<Decay, Decay>(app, "--lr-schedule", config.decay,
                          {{"cosine", Decay::kCosine},
                           {"linear", Decay::kLinear},
                           {"constant", Decay::kNone}},
                          "After the warm-up [cosine]");
  AddNumber(app, "--warmup-steps", config.warmup_steps, "[5% of the steps]");
}

void AddLoopFlags(CLI::App& app, Flags& flags) {
  TrainConfig& config = flags.config;
  AddNumber(app, "--update-freq", config.update_freq,
            "Batches in one update [1]");
  AddNumber(app, "--max-train-steps", config.max_train_steps,
            "Stop after so many updates");
  AddNumber(app, "--num-epochs", config.num_epochs,
            "[10, if nothing else ends the training]");
  AddReal(app, "--max-train-time", config.max_train_time,
          "Counts the runs that this one resumes", "SECONDS");
  AddCadence(app, "log", "[100]", config.log);
  AddCadence(app, "validation", "[at the end alone]", config.validation);
  AddCadence(app, "checkpoint", "[every 60 seconds]", config.checkpoint);
  AddText(app, "--metrics", flags.rank.metrics, "FILE",
          "Write JSON lines of loss and accuracy");
  AddText(
      app, "--record", flags.rank.record, "FILE",
      "Add a line with each batch's keys and hash; {rank} stands for the rank");
  AddText(app, "--checkpoint-dir", flags.rank.checkpoint_dir, "DIR",
          "Save here, and resume from here");
}

void AddRankFlags(CLI::App& app, Flags& flags) {
  AddNumber(app, "--nproc", flags.nproc,
            "Start so many ranks here [those of torchrun, Slurm or mpirun]");
  AddChoice<DeviceKind, DeviceKind>(app, "--device", flags.device,
                                    {{"auto", DeviceKind::kAuto},
                                     {"cpu", DeviceKind::kCpu},
                                     {"cuda", DeviceKind::kCuda}},
                                    "[auto]");
  AddChoice<Summing, Summing>(app, "--collectives", flags.rank.summing,
                              {{"auto", Summing::kAuto},
                               {"nccl", Summing::kNccl},
                               {"host", Summing::kHost}},
                              "[nccl where each rank has its own GPU]");
  AddNumber(app, "--threads", flags.threads,
            "For each rank on the CPU [half its share of the cores]")
      ->check(CLI::Range(1, 1024).description(""));
  AddReal(app, "--timeout", flags.timeout,
          "How long to wait for another rank [300]", "SECONDS")
      ->check(CLI::Range(0.001, 1e9).description(""));
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const Flags& flags,
                                                   const Topology& local) {
  if (flags.device != DeviceKind::kCpu) {
    auto gpu = OpenCudaDevice(local.rank);
    if (flags.device == DeviceKind::kCuda)
      return Annotate(std::move(gpu), "--device cuda");
    if (!absl::IsNotFound(gpu.status())) return gpu;
  }
  // A rank computes on half its share of the cores. The other half is for the
  // streams, and for a server on the same machine.
  const int64_t share =
      std::thread::hardware_concurrency() / local.world_size / 2;
  return MakeCpuDevice(static_cast<int>(
      flags.threads.value_or(std::clamp<int64_t>(share, 1, 8))));
}

absl::StatusOr<TrainOutcome> TrainRank(const Flags& flags,
                                       const Placement& placement) {
  CROUPIER_ASSIGN_OR_RETURN(const auto group,
                            Group::Join(placement.topology, placement.address,
                                        absl::Seconds(flags.timeout)));
  const auto device = OpenDevice(flags, placement.local);
  if (device.ok()) return Train(flags.config, flags.rank, **device, *group);
  group->Fail(device.status());
  return device.status();
}

int Complain(const absl::Status& status, std::string_view who = "") {
  // One write, since the ranks share the terminal.
  std::cerr << absl::StrCat("croupier-train", who, ": ", status.message(),
                            "\n");
  return 1;
}

int RankMain(const Flags& flags, const Placement& placement) {
  const auto outcome = TrainRank(flags, placement);
  if (outcome.ok()) return outcome->interrupted ? kInterrupted : 0;
  // A job that follows a pipeline is mostly waiting when it is asked to stop,
  // and so has no step in which the ranks could agree to end.
  const bool waiting = absl::IsCancelled(outcome.status()) ||
                       absl::IsUnavailable(outcome.status()) ||
                       absl::IsAborted(outcome.status());
  if (stop_asked && waiting && NamesPipeline(flags.config.source))
    return kInterrupted;
  const auto [rank, ranks] = placement.topology;
  return Complain(outcome.status(),
                  ranks > 1 ? absl::StrCat(" (rank ", rank, ")") : "");
}

// A second Ctrl-C ends the process at once.
void HandleSignals() {
  for (const int signal : {SIGTERM, SIGINT}) {
    struct sigaction action = {};
    action.sa_handler = [](int) { stop_asked = true; };
    action.sa_flags =
        static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    sigaction(signal, &action, nullptr);
  }
}

absl::Status CheckNoneIsIdle(const CLI::App& app, const Flags& flags) {
  if (flags.linear && app.count("--hidden") > 0)
    return Invalid("--hidden is for --model mlp");
  if (flags.config.optimizer.kind != Optimizer::Kind::kSgd &&
      app.count("--momentum") > 0) {
    return Invalid("--momentum is for --optimizer sgd");
  }
  if (flags.rank.checkpoint_dir.empty() && !flags.config.checkpoint.never()) {
    return Invalid("--checkpoint-every-n-... needs a --checkpoint-dir");
  }
  return absl::OkStatus();
}

int Main(const CLI::App& app, Flags flags) {
  if (const absl::Status idle = CheckNoneIsIdle(app, flags); !idle.ok())
    return Complain(idle);
  if (flags.linear) flags.config.hidden.clear();
  flags.rank.client.retry_timeout = absl::Seconds(flags.retry_timeout);
  flags.rank.progress = &std::cout;
  flags.rank.stop = [] { return stop_asked.load(); };
  if (const auto config = Resolve(flags.config); !config.ok())
    return Complain(config.status());
  absl::InitializeLog();
  HandleSignals();
  if (flags.nproc) {
    const auto status =
        RunRanks(*flags.nproc, std::bind_front(RankMain, flags));
    return status.ok() ? *status : Complain(status.status());
  }
  const auto placement = FindPlacement();
  return placement.ok() ? RankMain(flags, *placement)
                        : Complain(placement.status());
}

}  // namespace
}  // namespace croupier

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag throws.
int main(int argc, char** argv) {
  croupier::Flags flags;
  CLI::App app(
      "Trains a classifier from a Croupier source, on one rank or many.");
  app.set_version_flag("--version", croupier::kVersion);
  croupier::AddDataFlags(*app.add_option_group("Data"), flags);
  croupier::AddServerFlags(*app.add_option_group("Connection"),
                           flags.rank.client);
  croupier::AddModelFlags(*app.add_option_group("Model"), flags);
  croupier::AddLoopFlags(*app.add_option_group("Loop"), flags);
  croupier::AddRankFlags(*app.add_option_group("Ranks"), flags);
  CLI11_PARSE(app, argc, argv);
  return croupier::Main(app, std::move(flags));
}
