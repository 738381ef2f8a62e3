#include "storage/replica/copy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/replica/files.h"
#include "storage/replica/history.h"
#include "storage/rocks/folder.h"

namespace croupier {
namespace {

namespace fs = std::filesystem;

constexpr char kShelf[] = "tables";

void Remove(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

absl::Status NewFolder(const std::string& path) {
  if (mkdir(path.c_str(), 0755) == 0) return absl::OkStatus();
  return DiskError("create", path);
}

absl::Status Link(const std::string& from, const std::string& to) {
  if (link(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  return DiskError("make a hard link to", from);
}

// Makes a new folder with a hard link to each file of another.
absl::Status LinkAll(const std::string& from, const std::string& to) {
  CROUPIER_RETURN_IF_ERROR(NewFolder(to));
  std::error_code error;
  for (fs::directory_iterator it(from, error), end; !error && it != end;
       it.increment(error)) {
    if (std::error_code ignored; it->is_directory(ignored)) continue;
    CROUPIER_RETURN_IF_ERROR(Link(it->path(), to / it->path().filename()));
  }
  errno = error.value();
  return error ? DiskError("list", from) : absl::OkStatus();
}

void SetModified(const std::string& path, absl::Time time) {
  const timespec stamp = absl::ToTimespec(time);
  utimensat(AT_FDCWD, path.c_str(), std::array{stamp, stamp}.data(), 0);
}

// Returns how much of a log or a manifest an earlier listing had.
int64_t BytesIn(const v1::FolderListing& earlier, const v1::FolderFile& file) {
  if (file.kind() == v1::FolderFile::MANIFEST &&
      earlier.manifest().number() == file.number())
    return earlier.manifest().bytes();
  const auto log =
      std::ranges::find(earlier.logs(), file.number(), &v1::FolderFile::number);
  return log != earlier.logs().end() ? log->bytes() : 0;
}

// RocksDB takes some damage to a log for its end, and reports no error.
absl::Status CheckWhole(const Database& copy,
                        const v1::FolderListing& listing) {
  if (copy.LastSequence() == listing.sequence()) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "the primary's files end at write ",
               copy.LastSequence(), ", and it has made ", listing.sequence());
}

}  // namespace

Copy::Copy(std::string folder, std::unique_ptr<Store> store)
    : folder_(std::move(folder)),
      store_(std::move(store)),
      shelf_(ReplicaWorkIn(folder_) + "/" + kShelf, database_.options()) {}

absl::StatusOr<std::unique_ptr<Copy>> Copy::Open(const std::string& folder) {
  CROUPIER_ASSIGN_OR_RETURN(auto database, Database::OpenReplica(folder));
  CROUPIER_ASSIGN_OR_RETURN(auto store, Store::Open(std::move(database)));
  std::unique_ptr<Copy> copy(new Copy(folder, std::move(store)));
  const std::string work = ReplicaWorkIn(folder);
  std::error_code error;
  fs::create_directory(work, error);
  for (const auto& entry : fs::directory_iterator(work, error)) {
    if (entry.path().filename() != kShelf) Remove(entry.path());
  }
  if (fs::exists(Database::PathIn(folder) + "/CURRENT", error) || error) {
    CROUPIER_RETURN_IF_ERROR(Annotate(
        copy->OpenOwn(), "cannot open the data folder " + Quote(folder)));
  }
  return copy;
}

std::string Copy::NewViewPath() {
  return absl::StrCat(ReplicaWorkIn(folder_), "/", ++views_);
}

absl::Status Copy::OpenOwn() {
  const std::string own = Database::PathIn(folder_);
  const std::string view = NewViewPath();
  // A disk with no room for a view must still be served.
  const bool linked = LinkAll(own, view).ok();
  CROUPIER_ASSIGN_OR_RETURN(
      const auto next,
      database_.OpenNext(linked ? view : own, /*will_catch_up=*/false,
                         std::bind_front(Remove, view)));
  CROUPIER_ASSIGN_OR_RETURN(identity_, next->Identity());
  database_.Adopt(*next);
  return store_->Load();
}

std::optional<absl::Time> Copy::UpdatedAt() const {
  struct stat own = {};
  if (stat(Database::PathIn(folder_).c_str(), &own) != 0) return std::nullopt;
  return absl::TimeFromTimespec(own.st_mtim);
}

absl::Status Copy::Update(Primary& primary, std::vector<uint64_t>& deleted) {
  begun_ = absl::Now();
  v1::ListFilesRequest request;
  if (database_.has_data()) {
    CROUPIER_ASSIGN_OR_RETURN(*request.mutable_position(),
                              PositionOf(database_, identity_));
  }
  if (listing_) {
    request.set_session(listing_->session());
    *request.mutable_manifest() = listing_->manifest();
  }
  CROUPIER_ASSIGN_OR_RETURN(v1::FolderListing listing, primary.List(request));
  if (!listing.unchanged())
    CROUPIER_RETURN_IF_ERROR(CopyFiles(primary, std::move(listing), deleted));
  if (catalog_outdated_) CROUPIER_RETURN_IF_ERROR(store_->Load());
  catalog_outdated_ = false;
  SetModified(Database::PathIn(folder_), begun_);
  return absl::OkStatus();
}

absl::Status Copy::CopyFiles(Primary& primary, v1::FolderListing listing,
                             std::vector<uint64_t>& deleted) {
  CROUPIER_RETURN_IF_ERROR(Annotate(
      Database::CheckKnownVersion(absl::StrCat(listing.folder_version())),
      "upgrade this replica, which cannot read the primary's folder"));
  if (listing_ && listing_->session() != listing.session()) listing_.reset();
  const bool same_tables =
      listing_ && SameLength(listing_->manifest(), listing.manifest());
  if (same_tables) *listing.mutable_tables() = listing_->tables();
  const bool changed = !listing_ || listing_->changes() != listing.changes();
  // Readers must learn of a deletion before they can miss a partition, and only
  // a new view can be looked at before they see it.
  const bool in_place =
      same_tables && listing_->removals() == listing.removals() &&
      std::ranges::equal(listing_->logs(), listing.logs(), {},
                         &v1::FolderFile::number, &v1::FolderFile::number);
  CROUPIER_RETURN_IF_ERROR(in_place ? ExtendLogs(primary, listing)
                                    : Replace(primary, listing, deleted));
  catalog_outdated_ |= changed;
  listing_ = std::move(listing);
  return absl::OkStatus();
}

// The view shares its logs with the data folder. With no new table, any part of
// what a log has gained is a state that the primary has had.
absl::Status Copy::ExtendLogs(Primary& primary,
                              const v1::FolderListing& listing) {
  const std::string view = database_.path() + "/";
  absl::Status status;
  for (const v1::FolderFile& log : listing.logs()) {
    if (const int64_t had = BytesIn(*listing_, log);
        status.ok() && had < log.bytes())
      status =
          Download(primary, listing.session(), log, had, view + FileName(log));
  }
  bool reusable = !status.ok();
  if (status.ok()) status = database_.CatchUp();
  if (status.ok()) status = CheckWhole(database_, listing);
  if (status.ok()) return status;
  // A damaged log would keep the folder from opening.
  for (const v1::FolderFile& log : listing_->logs())
    reusable &= truncate((view + FileName(log)).c_str(), log.bytes()) == 0;
  if (!reusable) listing_.reset();
  return status;
}

absl::Status Copy::Replace(Primary& primary, const v1::FolderListing& listing,
                           std::vector<uint64_t>& deleted) {
  if (!shelf_open_)
    CROUPIER_RETURN_IF_ERROR(shelf_.Open(Database::PathIn(folder_)));
  shelf_open_ = true;
  const std::string view = NewViewPath();
  absl::Cleanup remove_view = std::bind_front(Remove, view);
  CROUPIER_RETURN_IF_ERROR(FillView(primary, listing, view));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto next,
      Annotate(database_.OpenNext(view, /*will_catch_up=*/true,
                                  std::bind_front(Remove, view)),
               "cannot open the primary's files"));
  std::move(remove_view).Cancel();
  CROUPIER_RETURN_IF_ERROR(CheckWhole(*next, listing));
  // From here on, the old view's logs may no longer be the data folder's.
  listing_.reset();
  CROUPIER_RETURN_IF_ERROR(Commit(view));
  CROUPIER_ASSIGN_OR_RETURN(deleted, store_->MarkDeletedIn(*next));
  identity_ = listing.database();
  database_.Adopt(*next);
  return absl::OkStatus();
}

absl::Status Copy::FillView(Primary& primary, const v1::FolderListing& listing,
                            const std::string& view) {
  CROUPIER_RETURN_IF_ERROR(NewFolder(view));
  auto add = [&](const v1::FolderFile& file) -> absl::Status {
    const std::string name = "/" + FileName(file);
    const int64_t had =
        listing_ ? std::min(BytesIn(*listing_, file), file.bytes()) : 0;
    if (had > 0) {
      CROUPIER_RETURN_IF_ERROR(
          ExtendFile(view + name, 0, had,
                     std::bind_front(ReadPiece, database_.path() + name)));
    }
    return Download(primary, listing.session(), file, had, view + name);
  };
  // The logs come first, since the primary drops them soonest. The tables are
  // worth having even if it has.
  absl::Status status;
  for (const v1::FolderFile& log : listing.logs()) status.Update(add(log));
  if (status.ok()) status = add(listing.manifest());
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  CROUPIER_RETURN_IF_ERROR(shelf_.Stock(primary, listing));
  CROUPIER_RETURN_IF_ERROR(status);
  for (const v1::FolderFile& table : listing.tables()) {
    CROUPIER_RETURN_IF_ERROR(
        Link(shelf_.PathOf(table), view + "/" + FileName(table)));
  }
  const std::string current = FileName(listing.manifest()) + "\n";
  return ExtendFile(view + "/CURRENT", 0, std::ssize(current),
                    [&](int64_t, int64_t) { return std::string(current); });
}

// NFS cannot exchange two names in one step. If a crash comes between the last
// two moves, whoever opens the folder next makes the second.
absl::Status Copy::Commit(const std::string& view) const {
  const std::string own = Database::PathIn(folder_);
  const std::string staged = ReplicaWorkIn(folder_) + "/staged";
  const std::string old = ReplicaWorkIn(folder_) + "/old";
  const absl::Cleanup clear = [&] {
    Remove(staged);
    Remove(old);
  };
  CROUPIER_RETURN_IF_ERROR(SettleNextCopy(folder_));
  CROUPIER_RETURN_IF_ERROR(LinkAll(view, staged));
  SetModified(staged, begun_);
  CROUPIER_RETURN_IF_ERROR(SyncFolder(staged));
  CROUPIER_RETURN_IF_ERROR(Move(staged, NextCopyIn(folder_)));
  if (std::error_code error; fs::exists(own, error))
    CROUPIER_RETURN_IF_ERROR(Move(own, old));
  return Move(NextCopyIn(folder_), own);
}

}  // namespace croupier
