#include "formats/manifests.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/readers/parquet.h"

namespace croupier::ingest {
namespace {

struct Log {
  // The folder that holds the log, and the ending of a name that must be in it.
  std::string_view folder;
  std::string_view ending;
  std::string_view what;
};

constexpr Log kLogs[] = {
    {"_delta_log", "", "a Delta Lake table"},
    {".hoodie", "", "a Hudi table"},
    {"metadata", ".metadata.json", "an Iceberg table"},
    {"_spark_metadata", "", "the output of a Spark stream"},
    {"_versions", ".manifest", "a Lance dataset"},
    {"snapshot", "LATEST", "a Paimon table"},
};

absl::Status Unreadable(std::string_view what) {
  return Invalid(
      "it is ", what,
      ", whose files alone do not give its current rows: read it with "
      "its own library, and use Client.append or write it to plain Parquet");
}

bool HoldsLog(const File& entry, const Log& log) {
  if (!entry.is_folder || entry.base_name() != log.folder) return false;
  if (log.ending.empty()) return true;
  const auto inside = ListFolder(entry, [&](const std::string& name) {
    return name.ends_with(log.ending);
  });
  return inside.ok() && !inside->empty();
}

absl::Status CheckReadable(const std::vector<File>& entries) {
  auto has = [&](std::string_view start, std::string_view end = "") {
    return std::ranges::any_of(entries, [&](const File& entry) {
      return entry.base_name().starts_with(start) && entry.name.ends_with(end);
    });
  };
  for (const Log& log : kLogs) {
    if (std::ranges::any_of(
            entries, [&](const File& entry) { return HoldsLog(entry, log); }))
      return Unreadable(log.what);
  }
  if (has("_committed_"))
    return Unreadable("a table with Databricks' commit files");
  if (has("_orc_acid_version") || has("delete_delta_"))
    return Unreadable("a transactional Hive table");
  if (has(".zarray") || has("zarr.json")) return Unreadable("a Zarr store");
  if (!has("index.json")) return absl::OkStatus();
  if (has("shard.0")) return Unreadable("a dataset of Mosaic Streaming");
  return has("chunk-", ".bin") ? Unreadable("a dataset of LitData")
                               : absl::OkStatus();
}

// Returns the strings in the array under `key`, or under `inner` in each of
// that array's objects. Returns none if the file is no JSON with that key.
absl::StatusOr<std::set<std::string>> ListedIn(const File& file,
                                               const char* key,
                                               const char* inner) {
  if (file.size > kMaxManifestBytes)
    return OverLimit("it is larger than the limit of ",
                     FormatBytes(kMaxManifestBytes), " for a manifest");
  CROUPIER_ASSIGN_OR_RETURN(const std::string text, ReadAt(file, 0, file.size));
  std::set<std::string> names;
  if (!absl::StrContains(text, absl::StrCat("\"", key, "\""))) return names;
  const auto root =
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!root.contains(key) || !root[key].is_array())
    return Invalid("it is damaged or truncated");
  for (const nlohmann::json& item : root[key]) {
    const nlohmann::json& name = item.contains(inner) ? item[inner] : item;
    if (!name.is_string()) return Invalid("it is damaged");
    names.insert(name.get<std::string>());
  }
  return names;
}

}  // namespace

absl::Status Manifests::Read(const File& folder, const File& entry) {
  Listing listing = {entry.inner};
  if (entry.base_name() == "state.json") {
    listing.ending = ".arrow";
    CROUPIER_ASSIGN_OR_RETURN(listing.paths,
                              ListedIn(entry, "_data_files", "filename"));
  } else if (entry.base_name() == "dataset_dict.json") {
    listing.ending = "/";
    CROUPIER_ASSIGN_OR_RETURN(listing.paths, ListedIn(entry, "splits", ""));
  } else if (entry.base_name() == "_metadata" &&
             ReadAt(entry, 0, 4).value_or("") == "PAR1") {
    listing.ending = ".parquet";
    CROUPIER_ASSIGN_OR_RETURN(listing.paths, FilesInSummary(entry));
  }
  if (!listing.paths.empty())
    listings_.emplace(folder.inner.empty() ? "" : folder.inner + "/",
                      std::move(listing));
  return absl::OkStatus();
}

bool Manifests::IsStale(const File& entry) {
  bool stale = false;
  for (size_t start = 0; start != std::string::npos;) {
    const std::string path = entry.inner.substr(start);
    const size_t slash = path.find('/');
    const auto [first, last] =
        listings_.equal_range(entry.inner.substr(0, start));
    for (auto& [folder, listing] : std::ranges::subrange(first, last)) {
      // Only Parquet's summary lists files in subfolders.
      const bool covered =
          (slash == path.npos || listing.ending == ".parquet") &&
          (entry.is_folder ? path + "/" : path).ends_with(listing.ending);
      stale |= listing.paths.erase(path) == 0 && covered;
    }
    start = slash == path.npos ? slash : start + slash + 1;
  }
  return stale;
}

absl::Status Manifests::Sift(const File& folder, std::vector<File>& entries,
                             LeftOut& stale) {
  CROUPIER_RETURN_IF_ERROR(CheckReadable(entries));
  for (const File& entry : entries) {
    if (entry.is_folder) continue;
    if (const absl::Status status = Read(folder, entry); !status.ok())
      return Annotate(status, Quote(entry.base_name()));
  }
  if (!listings_.empty())
    stale.Remove(entries, [this](const File& entry) { return IsStale(entry); });
  return absl::OkStatus();
}

absl::Status Manifests::CheckComplete() const {
  for (const auto& [folder, listing] : listings_) {
    if (!listing.paths.empty())
      return Invalid(Quote(listing.manifest), " lists ",
                     Quote(*listing.paths.begin()), ", which is missing");
  }
  return absl::OkStatus();
}

std::set<std::string> UnlistedArrowFiles(const std::string& folder) {
  std::set<std::string> names;
  const absl::StatusOr<File> state = FindFile(folder + "state.json");
  const auto listed =
      state.ok() ? ListedIn(*state, "_data_files", "filename").value_or(names)
                 : names;
  const absl::StatusOr<File> parent = FindFile(folder.empty() ? "." : folder);
  if (listed.empty() || !parent.ok()) return names;
  std::ignore = ListFolder(*parent, [&](const std::string& name) {
    if (name.ends_with(".arrow") && !listed.contains(name))
      names.insert(folder + name);
    return false;
  });
  return names;
}

absl::Status CheckOutsideTables(const File& named) {
  if (named.copy) return absl::OkStatus();
  std::error_code ignored;
  std::string path =
      named.bucket ? named.name
                   : std::filesystem::canonical(named.name, ignored).native();
  // A table's files lie in its own folder, in "data", or in folders that are
  // named for a column's value.
  for (bool inside = !named.is_folder; absl::StrContains(path, '/');
       inside = false) {
    const std::string last = path.substr(path.rfind('/') + 1);
    if (!inside && last != "data" && !absl::StrContains(last, '=')) break;
    path.erase(path.rfind('/'));
    for (const Log& log : kLogs) {
      const absl::StatusOr<File> entry =
          FindFile(absl::StrCat(path, "/", log.folder));
      if (entry.ok() && HoldsLog(*entry, log))
        return Annotate(Unreadable(log.what),
                        absl::StrCat("it lies in ", Quote(path)));
    }
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
