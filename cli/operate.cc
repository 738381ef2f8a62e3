// The commands that watch, check and back up a server.

#include <cmath>
#include <iostream>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "client/transport_name.h"
#include "proto/replica.pb.h"
#include "proto/run_id.h"

namespace croupier::cli {
namespace {

// Returns nullopt unless the server has --replica-of.
std::optional<v1::ReplicaInfo> ReplicaOf(const v1::Stats& stats) {
  v1::ReplicaStats more;
  if (more.ParseFromString(stats.SerializeAsString()) && more.has_replica())
    return more.replica();
  return std::nullopt;
}

std::string Role(const v1::Stats& stats) {
  const auto replica = ReplicaOf(stats);
  if (!replica) return stats.read_only() ? "read-only replica" : "primary";
  return absl::StrCat(
      "replica of ", replica->primary(),
      replica->has_copy()
          ? absl::StrFormat("; lag: %.1f s", replica->lag_seconds())
          : "; no copy yet");
}

Json ToJson(const v1::ReplicaInfo& replica) {
  return {{"primary", replica.primary()},
          {"has_copy", replica.has_copy()},
          {"connected", replica.connected()},
          {"lag_seconds", replica.lag_seconds()},
          {"problem",
           replica.problem().empty() ? Json() : Json(replica.problem())}};
}

std::string StateOf(const v1::RankInfo& rank) {
  return absl::AsciiStrToLower(v1::RankInfo::State_Name(rank.state()));
}

Json ToJson(const v1::TimeSplit& shares) {
  return {{"waiting", shares.waiting()},
          {"transforming", shares.transforming()},
          {"stepping", shares.stepping()}};
}

Json ToJson(const v1::RankInfo& rank) {
  const auto transport = TransportName(rank.transport());
  return {{"run", rank.run()},
          {"source", rank.source()},
          {"rank", rank.rank()},
          {"state", StateOf(rank)},
          {"epoch", rank.epoch()},
          {"position", rank.position()},
          {"samples", rank.samples()},
          {"global_step", rank.global_step()},
          {"samples_per_second", rank.samples_per_second()},
          {"seconds_since_report", rank.seconds_since_report()},
          {"straggler", rank.straggler()},
          {"transport", transport ? Json(*transport) : Json()},
          {"time_shares",
           rank.has_time_shares() ? ToJson(rank.time_shares()) : Json()},
          {"slowest", rank.slowest()},
          {"run_id", RunId(rank.run())}};
}

const char* MarksOf(const v1::RankInfo& rank) {
  if (!rank.slowest()) return rank.straggler() ? "  <- straggler" : "";
  return rank.straggler() ? "  <- straggler, slowest" : "  <- slowest";
}

std::vector<std::string> ToRow(const v1::RankInfo& rank) {
  auto known = [&](const auto&... parts) {
    return rank.state() == v1::RankInfo::ABSENT ? "-" : absl::StrCat(parts...);
  };
  auto percent = [&](double share) {
    return rank.has_time_shares() ? absl::StrCat(std::llround(100 * share), "%")
                                  : "-";
  };
  return {rank.run(),
          rank.source(),
          absl::StrCat(rank.rank()),
          known(rank.epoch()),
          known(rank.position(), "/", rank.samples()),
          known(rank.global_step()),
          known(std::llround(rank.samples_per_second())),
          StateOf(rank),
          TransportName(rank.transport()).value_or("-"),
          percent(rank.time_shares().waiting()),
          percent(rank.time_shares().transforming()),
          percent(rank.time_shares().stepping()) + MarksOf(rank)};
}

Json ToJson(const v1::BackupInfo& backup) {
  return {
      {"id", backup.id()},
      {"time", absl::FormatTime("%FT%TZ", absl::FromUnixSeconds(backup.time()),
                                absl::UTCTimeZone())},
      {"bytes", backup.bytes()}};
}

}  // namespace

absl::Status ShowStatus(const Client& client, const std::string& run,
                        bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::Stats stats, client.GetStats());
  const auto replica = ReplicaOf(stats);
  std::vector<v1::RankInfo> ranks;
  if (!replica || replica->has_copy()) {
    CROUPIER_ASSIGN_OR_RETURN(ranks, client.ListRanks(run));
  }
  if (json) {
    Json list = Json::array();
    for (const v1::RankInfo& rank : ranks) list.push_back(ToJson(rank));
    std::cout << Json({{"read_only", stats.read_only()},
                       {"replica", replica ? ToJson(*replica) : Json()},
                       {"open_streams", stats.open_streams()},
                       {"cache_bytes", stats.cache_bytes()},
                       {"cache_budget_bytes", stats.cache_budget_bytes()},
                       {"partition_loads", stats.partition_loads()},
                       {"shared_streams", stats.shared_streams()},
                       {"shared_memory_bytes", stats.shared_memory_bytes()},
                       {"shared_memory_budget_bytes",
                        stats.shared_memory_budget_bytes()},
                       {"ranks", list}})
                     .dump()
              << '\n';
    return absl::OkStatus();
  }
  std::cout << Role(stats) << "; open streams: " << stats.open_streams()
            << "; cache: " << FormatBytes(stats.cache_bytes()) << " of "
            << FormatBytes(stats.cache_budget_bytes())
            << "; streams on shared memory: " << stats.shared_streams()
            << ", with " << FormatBytes(stats.shared_memory_bytes()) << " of "
            << FormatBytes(stats.shared_memory_budget_bytes()) << '\n';
  if (replica && !replica->problem().empty())
    std::cout << "cannot follow the primary: " << replica->problem() << '\n';
  if (ranks.empty()) {
    std::cerr << "no rank" << (run.empty() ? "" : " of run " + Quote(run))
              << " has reported in the last hour; ranks do once they read with "
                 "--run NAME\n";
    return absl::OkStatus();
  }
  Table table = {{"RUN", "SOURCE", "RANK", "EPOCH", "POSITION", "STEP",
                  "SAMPLES/S", "STATE", "TRANSPORT", "WAITING", "TRANSFORMING",
                  "STEPPING"}};
  for (const v1::RankInfo& rank : ranks) table.push_back(ToRow(rank));
  PrintTable(table);
  return absl::OkStatus();
}

absl::Status Health(const Client& client) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::Stats stats, client.GetStats());
  if (const auto replica = ReplicaOf(stats); replica && !replica->has_copy()) {
    return Conflict(
        "the replica has no copy of ", replica->primary(), " yet: ",
        replica->problem().empty() ? "it is copying" : replica->problem());
  }
  std::cout << "serving as " << Role(stats) << '\n';
  return absl::OkStatus();
}

absl::Status Verify(const Client& client, std::vector<std::string> sources) {
  const bool all = sources.empty();
  if (all) {
    CROUPIER_ASSIGN_OR_RETURN(const auto listed, client.List());
    for (const v1::SourceInfo& source : listed)
      sources.push_back(source.name());
    if (sources.empty()) std::cerr << "no sources to check\n";
  }
  std::vector<std::string> damaged;
  for (const std::string& source : sources) {
    const absl::StatusOr<v1::VerifyResponse> checked = client.Verify(source);
    // The source was deleted after it was listed.
    if (all && absl::IsNotFound(checked.status())) continue;
    CROUPIER_RETURN_IF_ERROR(checked.status());
    for (const std::string& fault : checked->damage())
      std::cout << fault << '\n';
    if (!checked->damage().empty()) damaged.push_back(Quote(source));
    std::cout << source << ": "
              << (checked->damage().empty() ? "sound" : "DAMAGED")
              << "; partitions checked: " << checked->partitions() << '\n'
              << std::flush;
  }
  if (damaged.empty()) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "found damage in ",
               absl::StrJoin(damaged, ", "),
               ": restore a backup, or delete and ingest again; for a linked "
               "file, follow the advice above");
}

absl::Status Backup(const Client& client, int64_t keep, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::BackupInfo backup,
                            client.CreateBackup(keep));
  std::cout << (json ? ToJson(backup).dump()
                     : absl::StrCat("made and verified backup ", backup.id(),
                                    " (", FormatBytes(backup.bytes()), ")"))
            << '\n';
  return absl::OkStatus();
}

absl::Status ListBackups(const Client& client, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const auto answer, client.ListBackups());
  Json list = Json::array();
  for (const v1::BackupInfo& backup : answer.backups())
    list.push_back(ToJson(backup));
  PrintList(list, json, "no backups yet: make one with `croupier backup`");
  return absl::OkStatus();
}

}  // namespace croupier::cli
