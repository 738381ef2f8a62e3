// `./dev demo`. It takes the paths of croupier-server and croupier-train, and
// then any more flags for the trainer.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "absl/log/initialize.h"
#include "base/status.h"
#include "demo/drill.h"
#include "demo/patterns.h"
#include "demo/synthetic.h"

namespace croupier {
namespace {

// The number of samples is prime, so that the last step is uneven at every
// world size.
constexpr int64_t kSamples = 500'009;
constexpr int64_t kBytes = 160;

// `command` is the trainer's path and flags.
absl::Status Train(const std::string& server, std::span<char*> command) {
  const Client client({.server = server});
  CROUPIER_RETURN_IF_ERROR(
      IngestPatterns(client, "patterns", 30'011, /*seed=*/1));
  CROUPIER_RETURN_IF_ERROR(
      IngestPatterns(client, "patterns-test", 5003, /*seed=*/2));
  std::cout << "\nTraining on 2 ranks to tell ten noisy patterns apart.\n"
            << std::flush;
  std::vector<std::string> flags = {
      "--server=" + server, "--nproc=2",
      "--source=patterns",  "--validation-source=patterns-test",
      "--batch-size=64",    "--num-epochs=3",
      "--mean=0.5",         "--std=0.3"};
  std::vector<char*> arguments(command.begin(), command.end());
  for (std::string& flag : flags) arguments.push_back(flag.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, command[0], nullptr, nullptr,
                                    arguments.data(), environ)) {
    return absl::ErrnoToStatus(error, command[0]);
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0)
    return absl::OkStatus();
  return absl::InternalError("the training failed");
}

absl::Status Demo(std::span<char*> arguments) {
  if (arguments.size() < 2)
    return Invalid("give the paths of croupier-server and croupier-train");
  CROUPIER_ASSIGN_OR_RETURN(auto server, ServerProcess::Start(arguments[0]));
  std::cout << "Started a server on " << server->address()
            << " with a scratch folder.\n";
  CROUPIER_RETURN_IF_ERROR(IngestSynthetic(
      Client({.server = server->address()}), "demo", kSamples, kBytes));
  std::cout << "Ingested " << kSamples << " samples of " << kBytes
            << " bytes.\n";
  CROUPIER_RETURN_IF_ERROR(RunDrill(*server, "demo", IsSynthetic, std::cout));
  return Train(server->address(), arguments.subspan(1));
}

}  // namespace
}  // namespace croupier

int main(int argc, char** argv) {
  absl::InitializeLog();
  const absl::Status status = croupier::Demo(std::span(argv, argc).subspan(1));
  if (!status.ok()) std::cerr << "demo: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
