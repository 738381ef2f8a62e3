#include "storage/replica/original.h"

#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "storage/replica/files.h"
#include "storage/replica/history.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

absl::Status AddFiles(rocksdb::DB& db, v1::FolderListing& listing) {
  std::vector<rocksdb::LiveFileStorageInfo> files;
  // A flush could otherwise delete a log that the listed manifest still needs.
  CROUPIER_RETURN_IF_ERROR(FromRocks(db.DisableFileDeletions()));
  absl::Status status = FromRocks(
      db.GetLiveFilesStorageInfo({.wal_size_for_flush = UINT64_MAX}, &files));
  status.Update(FromRocks(db.EnableFileDeletions()));
  CROUPIER_RETURN_IF_ERROR(status);
  for (const rocksdb::LiveFileStorageInfo& file : files) {
    auto fill = [&](v1::FolderFile& listed, v1::FolderFile::Kind kind) {
      listed.set_kind(kind);
      listed.set_number(file.file_number);
      listed.set_bytes(static_cast<int64_t>(file.size));
    };
    if (file.file_type == rocksdb::kTableFile)
      fill(*listing.add_tables(), v1::FolderFile::TABLE);
    if (file.file_type == rocksdb::kWalFile)
      fill(*listing.add_logs(), v1::FolderFile::LOG);
    if (file.file_type == rocksdb::kDescriptorFile)
      fill(*listing.mutable_manifest(), v1::FolderFile::MANIFEST);
  }
  return absl::OkStatus();
}

absl::Status CheckPrimary(const Database& database) {
  if (!database.read_only()) return absl::OkStatus();
  return Conflict("this server is itself a replica, and cannot be followed");
}

}  // namespace

absl::StatusOr<v1::FolderListing> Original::List(
    const v1::ListFilesRequest& request) {
  CROUPIER_RETURN_IF_ERROR(CheckPrimary(database_));
  if (request.has_position())
    CROUPIER_RETURN_IF_ERROR(CheckHasBeenAt(database_, request.position()));
  v1::FolderListing listing;
  listing.set_session(database_.session());
  const bool same_session = request.session() == database_.session();
  if (same_session &&
      request.position().sequence() == database_.LastSequence()) {
    listing.set_unchanged(true);
    return listing;
  }
  CROUPIER_ASSIGN_OR_RETURN(*listing.mutable_database(), database_.Identity());
  CROUPIER_RETURN_IF_ERROR(database_.WhileStill(
      [&](rocksdb::DB& db, const Database::Activity& activity) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                                  database_.Get(keys::Version()));
        if (int version = 0; absl::SimpleAtoi(*stored, &version))
          listing.set_folder_version(version);
        listing.set_sequence(db.GetLatestSequenceNumber());
        listing.set_changes(activity.changes);
        listing.set_removals(activity.removals);
        return AddFiles(db, listing);
      }));
  if (same_session && SameLength(request.manifest(), listing.manifest()))
    listing.clear_tables();
  else
    CROUPIER_RETURN_IF_ERROR(AddStamps(listing));
  return listing;
}

absl::Status Original::AddStamps(v1::FolderListing& listing) {
  absl::MutexLock lock(mutex_);
  std::map<uint64_t, std::string> listed;
  for (v1::FolderFile& table : *listing.mutable_tables()) {
    std::string& stamp = stamps_[table.number()];
    if (stamp.empty()) {
      CROUPIER_ASSIGN_OR_RETURN(
          stamp,
          StampOf(database_.path() + "/" + FileName(table), table.bytes()));
    }
    table.set_stamp(listed[table.number()] = stamp);
  }
  stamps_ = std::move(listed);
  return absl::OkStatus();
}

absl::StatusOr<v1::FilePiece> Original::Read(
    const v1::ReadFileRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckPrimary(database_));
  CROUPIER_RETURN_IF_ERROR(CheckRange("kind of file", request.kind(),
                                      v1::FolderFile::TABLE,
                                      v1::FolderFile::MANIFEST));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("size of piece", request.bytes(), 1, kMostFilePieceBytes));
  CROUPIER_RETURN_IF_ERROR(CheckRange("offset", request.offset(), 0,
                                      INT64_MAX - kMostFilePieceBytes));
  if (request.session() != database_.session())
    return absl::NotFoundError("the primary has restarted since the listing");
  v1::FilePiece piece;
  CROUPIER_ASSIGN_OR_RETURN(
      *piece.mutable_data(),
      ReadPiece(
          database_.path() + "/" + FileName(request.kind(), request.number()),
          request.offset(), request.bytes()));
  piece.set_checksum(Fingerprint::Of(piece.data()).bytes());
  return piece;
}

}  // namespace croupier
