#include "client/text_ids.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::StatusOr<std::string> IdFieldOf(const Client& client,
                                      std::string_view source,
                                      std::string_view named) {
  v1::FindKeysRequest request;
  request.set_source(source);
  request.set_field(named);
  CROUPIER_ASSIGN_OR_RETURN(const auto found, client.FindKeys(request));
  return found.field();
}

absl::Status ListIds(const Client& client, const std::string& source,
                     const std::string& field,
                     absl::FunctionRef<absl::Status(
                         int64_t key, std::optional<std::string_view>)>
                         take) {
  CROUPIER_ASSIGN_OR_RETURN(const auto info, client.Describe(source));
  if (info.samples() == 0) return absl::OkStatus();
  v1::Columns columns;
  columns.add_fields(field);
  CROUPIER_ASSIGN_OR_RETURN(
      const auto reader,
      client.Read({.source = source,
                   .batch_size = info.schema().buckets() ? 1 : 1024,
                   .tail = Tail::kExact,
                   .shuffle = false,
                   .window = 1,
                   .rank = 0,
                   .world_size = 1,
                   .columns = columns}));
  for (std::optional<int64_t> last;;) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch) return absl::OkStatus();
    const FieldView ids = batch->field(0);
    for (int64_t row = 0; row < batch->size(); ++row) {
      const int64_t key = batch->keys()[row];
      if (std::exchange(last, key) == key) continue;
      CROUPIER_RETURN_IF_ERROR(take(key, ids.is_null(row)
                                             ? std::nullopt
                                             : std::optional(ids.bytes(row))));
    }
  }
}

absl::StatusOr<int64_t> FindKeyToExplain(const Client& client,
                                         std::string source,
                                         std::string_view run,
                                         std::string_view id,
                                         std::string_view field) {
  if (!run.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const auto runs, client.ListRuns());
    const auto found = std::ranges::find(runs, run, &v1::RunInfo::name);
    if (found == runs.end())
      return Error(absl::StatusCode::kNotFound, "run ", Quote(run),
                   " was not found");
    source = found->source();
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto info, client.Describe(source));
  if (info.kind() == v1::SourceInfo::MIXTURE) {
    return Conflict(Quote(source),
                    " is a mixture, whose sources each have their own ids: "
                    "find the id's key in one of them, and give that");
  }
  v1::FindKeysRequest request;
  request.set_source(info.has_packing() ? info.packing().parent()
                     : info.kind() == v1::SourceInfo::PIPELINE ? info.dataset()
                                                               : source);
  request.set_field(field);
  request.add_ids(id);
  CROUPIER_ASSIGN_OR_RETURN(const auto found, client.FindKeys(request));
  return found.keys(0);
}

}  // namespace croupier
