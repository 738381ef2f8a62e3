#include "trainer/launch.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

// After one rank has failed, the others get this long to say why they end
// before they are killed.
constexpr absl::Duration kGrace = absl::Seconds(10);

// Returns the value of the first of the environment variables that is set.
absl::StatusOr<int64_t> Number(std::initializer_list<const char*> names,
                               int64_t otherwise, int64_t low, int64_t high) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value))
      return Invalid(name, " is ", Quote(text),
                     ", which is not a whole number");
    CROUPIER_RETURN_IF_ERROR(CheckRange(name, value, low, high));
    return value;
  }
  return otherwise;
}

absl::StatusOr<std::string> FindAddress(int64_t rank, bool one_machine) {
  CROUPIER_ASSIGN_OR_RETURN(int64_t port,
                            Number({"MASTER_PORT"}, 29500, 1, 65533));
  // torchrun's own store listens on MASTER_PORT. The offset is 2 because Linux
  // gives outgoing connections the ports of the other parity.
  if (std::getenv("TORCHELASTIC_RUN_ID") != nullptr) port += 2;
  const char* given = std::getenv("MASTER_ADDR");
  std::string host = given == nullptr || one_machine ? "127.0.0.1" : given;
  if (absl::StrContains(host, ':') && !host.starts_with('['))
    host = "[" + host + "]";
  const bool loopback =
      host == "localhost" || host == "[::1]" || host.starts_with("127.");
  // Rank 0 listens on every interface, since there the name may resolve to an
  // address that the others cannot reach.
  return absl::StrCat(rank == 0 && !loopback ? "[::]" : host, ":", port);
}

int Supervise(std::map<pid_t, int64_t> children, const sigset_t& signals,
              absl::Time deadline) {
  int result = 0;
  while (!children.empty()) {
    const timespec slice = {.tv_nsec = 200'000'000};
    const int signal = sigtimedwait(&signals, nullptr, &slice);
    for (const auto& [child, rank] : children) {
      if (signal == SIGTERM || signal == SIGINT) kill(child, SIGTERM);
      if (absl::Now() > deadline) kill(child, SIGKILL);
    }
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;
         children.erase(child)) {
      if (WIFSIGNALED(status)) {
        std::cerr << absl::StrCat("croupier-train: rank ", children[child],
                                  " was ended by signal ", WTERMSIG(status),
                                  "\n");
      }
      if (result == 0) result = WIFSIGNALED(status) ? 1 : WEXITSTATUS(status);
      if (result != 0) deadline = std::min(deadline, absl::Now() + kGrace);
    }
  }
  return result;
}

}  // namespace

absl::StatusOr<Placement> FindPlacement() {
  Placement placement;
  CROUPIER_ASSIGN_OR_RETURN(placement.topology, FindTopology());
  const auto [rank, size] = placement.topology;
  CROUPIER_ASSIGN_OR_RETURN(
      placement.local.rank,
      Number({"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"},
             rank, 0, INT32_MAX));
  CROUPIER_ASSIGN_OR_RETURN(
      const int64_t here,
      Number({"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}, 0, 1,
             INT32_MAX));
  CROUPIER_ASSIGN_OR_RETURN(const int64_t nodes,
                            Number({"SLURM_STEP_NUM_NODES"}, 0, 1, INT32_MAX));
  placement.local.world_size =
      here > 0 ? here
               : std::max<int64_t>(size / std::max<int64_t>(nodes, 1), 1);
  if (size == 1) return placement;
  const bool one_machine = here > 0 ? here == size : nodes == 1;
  if (!one_machine && (here > 0 || nodes > 0) &&
      std::getenv("MASTER_ADDR") == nullptr) {
    return Invalid(
        "the job spans machines, so set MASTER_ADDR to the name of rank 0's");
  }
  CROUPIER_ASSIGN_OR_RETURN(placement.address, FindAddress(rank, one_machine));
  return placement;
}

absl::StatusOr<int> RunRanks(
    int64_t ranks, const std::function<int(const Placement&)>& rank_main) {
  CROUPIER_RETURN_IF_ERROR(CheckRange("--nproc", ranks, 1, 1024));
  CROUPIER_ASSIGN_OR_RETURN(
      const int64_t launched,
      Number({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}, 1,
             0, INT32_MAX));
  if (launched > 1)
    return Invalid("a launcher has started ", launched,
                   " ranks already, so leave out --nproc");
  if (ranks == 1) return rank_main({});

  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGCHLD})
    sigaddset(&signals, signal);
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  // An abstract socket needs no free port, and leaves no file behind.
  const std::string address = absl::StrCat("unix-abstract:croupier-train-",
                                           parent, "-", std::random_device()());
  std::map<pid_t, int64_t> children;
  for (int64_t rank = 0; rank < ranks; ++rank) {
    const pid_t child = fork();
    if (child < 0) {
      absl::Status failure = absl::ErrnoToStatus(errno, "cannot start a rank");
      Supervise(children, signals, absl::InfinitePast());
      return failure;
    }
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(1);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      return rank_main({{rank, ranks}, {rank, ranks}, address});
    }
    children[child] = rank;
  }
  return Supervise(children, signals, absl::InfiniteFuture());
}

}  // namespace croupier
