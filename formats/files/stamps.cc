#include "formats/files/stamps.h"

#include <string>

#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

// Returns how the file differs from the stamp, or "" if it does not.
absl::StatusOr<std::string> Difference(const linked::Stamp& stamp) {
  if (!stamp.etag().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const File file,
                              KnownFile(stamp.name(), stamp.size()));
    CROUPIER_ASSIGN_OR_RETURN(const std::string etag, EtagOf(file));
    return etag == stamp.etag() ? "" : "its ETag differs";
  }
  CROUPIER_ASSIGN_OR_RETURN(const File file, FindFile(stamp.name()));
  if (file.size != stamp.size())
    return absl::StrCat("it has ", file.size, " bytes, and had ", stamp.size());
  return StampOf(file).modified() == stamp.modified()
             ? ""
             : "its modification time differs";
}

}  // namespace

linked::Stamp StampOf(const File& file) {
  linked::Stamp stamp;
  stamp.set_name(file.name);
  stamp.set_size(file.size);
  stamp.set_modified(
      static_cast<int64_t>(uint64_t{1'000'000'000} * file.modified.value_or(0) +
                           file.modified_nanos));
  return stamp;
}

absl::Status CheckUnchanged(const linked::Stamp& stamp) {
  const absl::StatusOr<std::string> difference = Difference(stamp);
  if (difference.ok() && difference->empty()) return absl::OkStatus();
  const std::string file = "the linked file " + QuotePath(stamp.name());
  if (difference.ok())
    return Conflict(file, " has changed: ", *difference,
                    "; if it holds the same samples, link it with --moved, and "
                    "otherwise delete the dataset and link it again; a new "
                    "loader on croupier.Files does either by itself");
  if (absl::IsNotFound(difference.status()))
    return Conflict(file, " has gone; if it has moved, link it with --moved");
  // A store that does not answer may come back.
  if (stamp.name().starts_with("s3://") &&
      absl::IsInvalidArgument(difference.status()))
    return Error(absl::StatusCode::kUnavailable, file, ": ",
                 difference.status().message());
  return Annotate(difference.status(), file);
}

}  // namespace croupier::ingest
