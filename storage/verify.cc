#include "storage/verify.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/rocks_options.h"

namespace croupier {
namespace {

constexpr size_t kMostFindings = 100;

absl::Status CheckRecords(const Store& store, const Source& source) {
  Database& database = store.database();
  const SourceStore& kind = store.StoreOf(source);
  const std::string id = keys::Number(source.id());
  const std::string record = kind.RecordKey(source.id());
  CROUPIER_RETURN_IF_ERROR(database.CheckFiles(id, id + '\xff'));
  CROUPIER_RETURN_IF_ERROR(database.CheckFiles(record, record + '\0'));
  const PastTheCache past_the_cache;
  CROUPIER_RETURN_IF_ERROR(database.Get(record).status());
  for (const std::string& prefix : kind.OtherKeys(source.id())) {
    CROUPIER_RETURN_IF_ERROR(
        database.Scan(prefix, [](auto, auto) { return absl::OkStatus(); }));
  }
  const auto partitioned = source.AsPartitioned();
  return partitioned.ok() ? (*partitioned)->CheckIndex() : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Findings> VerifySome(const Store& store, const Source& source,
                                    int64_t first, bool linked_files) {
  const auto partitioned = source.AsPartitioned().value_or(nullptr);
  const int64_t partitions = partitioned ? partitioned->partitions() : 0;
  CROUPIER_RETURN_IF_ERROR(CheckRange("first partition", first, 0, partitions));
  Findings findings = {.end = first};
  // An error that may pass is no damage. A second EIO is taken for a bad
  // sector.
  absl::Status passing;
  auto note = [&](absl::FunctionRef<absl::Status()> check) {
    absl::Status status = check();
    if (absl::IsUnavailable(status)) status = check();
    if (absl::IsUnavailable(status) &&
        !absl::StrContains(status.message(),
                           std::generic_category().message(EIO)))
      passing.Update(status);
    // A linked file that has changed is reported once.
    if (!status.ok() &&
        (findings.damage.empty() || findings.damage.back() != status.message()))
      findings.damage.emplace_back(status.message());
  };
  if (first == 0)
    note([&] {
      return Annotate(CheckRecords(store, source), source.DisplayName());
    });
  if (partitioned && !partitioned->stores_partitions())
    findings.end = partitions;
  const absl::Time deadline = absl::Now() + absl::Seconds(1);
  while (findings.end < partitions && findings.damage.size() < kMostFindings) {
    const PastTheCache past_the_cache;
    note([&] {
      const absl::Status stored = partitioned->CheckPartition(findings.end);
      return stored.ok() && linked_files ? partitioned->CheckFiles(findings.end)
                                         : stored;
    });
    ++findings.end;
    if (absl::Now() > deadline) break;
  }
  findings.more = findings.end < partitions;
  CROUPIER_RETURN_IF_ERROR(passing);
  CROUPIER_RETURN_IF_ERROR(source.CheckExists());
  return findings;
}

absl::Status VerifyAll(Store& store, absl::FunctionRef<bool()> cancelled) {
  for (const auto& source : store.catalog().List("", SIZE_MAX)) {
    Findings findings;
    do {
      if (cancelled()) return absl::CancelledError("the check was cancelled");
      CROUPIER_ASSIGN_OR_RETURN(
          findings,
          VerifySome(store, *source, findings.end, /*linked_files=*/false));
      if (!findings.damage.empty()) {
        return absl::DataLossError(findings.damage.front());
      }
    } while (findings.more);
  }
  return store.runs().List("", SIZE_MAX).status();
}

}  // namespace croupier
