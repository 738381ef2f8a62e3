#include "client/launcher.h"

#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

struct Variables {
  const char* rank;
  const char* world_size;
};

// A Slurm step may have fewer tasks than its job.
constexpr std::array<Variables, 4> kLaunchers = {{
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
}};

absl::Status FillFrom(const char* variable, std::optional<int64_t>& value) {
  if (value) return absl::OkStatus();
  const char* text = std::getenv(variable);
  if (text == nullptr) {
    return Invalid("the launcher gives a world size, but ", variable,
                   " is not set");
  }
  if (absl::SimpleAtoi(text, &value.emplace())) return absl::OkStatus();
  return Invalid(variable, " is ", Quote(text),
                 ", which is not a whole number");
}

}  // namespace

absl::StatusOr<Topology> FindTopology(std::optional<int64_t> rank,
                                      std::optional<int64_t> world_size) {
  if (world_size == 1 && !rank) return Topology();
  for (const Variables& launcher : kLaunchers) {
    if (std::getenv(launcher.world_size) == nullptr) continue;
    CROUPIER_RETURN_IF_ERROR(FillFrom(launcher.rank, rank));
    CROUPIER_RETURN_IF_ERROR(FillFrom(launcher.world_size, world_size));
    break;
  }
  if (!rank && world_size > 1) {
    return Invalid("the world size is ", *world_size,
                   ", but neither the caller nor a launcher gives a rank");
  }
  return Topology{rank.value_or(0), world_size.value_or(1)};
}

absl::Status CheckOneHost(int64_t world_size) {
  auto value = [](const char* variable) {
    const char* text = std::getenv(variable);
    return std::string(text != nullptr ? text : "");
  };
  if (world_size == 1) return absl::OkStatus();
  for (const auto& [local, all] :
       {std::pair{"LOCAL_WORLD_SIZE", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"},
        {"SLURM_JOB_NUM_NODES", ""}}) {
    if (value(local).empty()) continue;
    const std::string due = *all == '\0'         ? "1"
                            : value(all).empty() ? absl::StrCat(world_size)
                                                 : value(all);
    if (value(local) == due) return absl::OkStatus();
    break;
  }
  return Conflict(
      "to follow a dataset or a pipeline, all ranks need one server, and each "
      "host has its own "
      "`local`: give the address of a shared server or, if the job has one "
      "host, set "
      "LOCAL_WORLD_SIZE to its number of ranks");
}

absl::StatusOr<Topology> DataParallel(const Topology& all, int64_t replication,
                                      int64_t outer_replication) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("replication", replication, 1, kMaxWorldSize));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("outer replication", outer_replication, 1, kMaxWorldSize));
  const int64_t copies = replication * outer_replication;
  if (copies == 1) return all;
  if (all.world_size < 1 || all.world_size % copies != 0) {
    return Invalid("the world size ", all.world_size, " is no multiple of the ",
                   copies, " ranks that get the same batches");
  }
  CROUPIER_RETURN_IF_ERROR(CheckRange("rank", all.rank, 0, all.world_size - 1));
  const int64_t size = all.world_size / copies;
  return Topology{all.rank / replication % size, size};
}

}  // namespace croupier
