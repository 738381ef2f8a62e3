#include "storage/replica/downloads.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "base/descriptor.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "base/text.h"
#include "rocksdb/sst_file_reader.h"
#include "storage/replica/files.h"
#include "storage/rocks/database.h"

namespace croupier {

namespace fs = std::filesystem;

absl::Status DiskError(std::string_view action, const std::string& path) {
  const int error = errno;
  const std::string failure = absl::StrCat(
      "cannot ", action, " ", Quote(fs::path(path).filename().string()), ": ",
      std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG)
    return OverLimit("the replica's disk is full (", failure, ")");
  return absl::InternalError(failure);
}

absl::Status ExtendFile(
    const std::string& path, int64_t offset, int64_t bytes,
    const std::function<absl::StatusOr<std::string>(int64_t, int64_t)>& piece) {
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (!file) return DiskError("create", path);
  for (const int64_t end = offset + bytes; offset < end;) {
    CROUPIER_ASSIGN_OR_RETURN(
        const std::string data,
        piece(offset, std::min(end - offset, kMostFilePieceBytes)));
    for (std::string_view left = data; !left.empty();) {
      const ssize_t done = pwrite(file.get(), left.data(), left.size(), offset);
      if (done < 0) return DiskError("write", path);
      left.remove_prefix(done);
      offset += done;
    }
  }
  return fdatasync(file.get()) == 0 ? absl::OkStatus()
                                    : DiskError("sync", path);
}

absl::Status Download(Primary& primary, const std::string& session,
                      const v1::FolderFile& file, int64_t offset,
                      const std::string& path) {
  v1::ReadFileRequest request;
  request.set_session(session);
  request.set_kind(file.kind());
  request.set_number(file.number());
  return ExtendFile(
      path, offset, file.bytes() - offset,
      [&](int64_t at, int64_t bytes) -> absl::StatusOr<std::string> {
        request.set_offset(at);
        request.set_bytes(bytes);
        CROUPIER_ASSIGN_OR_RETURN(v1::FilePiece piece, primary.Read(request));
        if (std::ssize(piece.data()) == bytes &&
            Fingerprint::Of(piece.data()).bytes() == piece.checksum())
          return std::move(*piece.mutable_data());
        return absl::DataLossError(FileName(file) +
                                   " was damaged on its way from the primary");
      });
}

std::string TableShelf::PathOf(const v1::FolderFile& table) const {
  return folder_ + "/" + absl::BytesToHexString(table.stamp());
}

absl::Status TableShelf::Open(const std::string& copy) {
  std::error_code error;
  fs::create_directories(folder_, error);
  errno = error.value();
  if (error) return DiskError("create", folder_);
  for (const auto& entry : fs::directory_iterator(copy, error)) {
    if (entry.path().extension() != ".sst") continue;
    // A table that cannot be read is fetched again.
    const auto bytes = static_cast<int64_t>(entry.file_size(error));
    if (error) continue;
    v1::FolderFile table;
    table.set_stamp(StampOf(entry.path(), bytes).value_or("unreadable"));
    if (link(entry.path().c_str(), PathOf(table).c_str()) != 0 &&
        errno != EEXIST)
      return DiskError("make a hard link to", entry.path());
  }
  for (const auto& entry : fs::directory_iterator(folder_, error))
    paths_.insert(entry.path());
  return absl::OkStatus();
}

absl::Status TableShelf::Stock(Primary& primary,
                               const v1::FolderListing& listing) {
  std::set<std::string> listed;
  std::vector<const v1::FolderFile*> missing;
  int64_t needed = 0;
  for (const v1::FolderFile& table : listing.tables()) {
    if (!listed.insert(PathOf(table)).second || paths_.contains(PathOf(table)))
      continue;
    missing.push_back(&table);
    needed += table.bytes();
  }
  std::erase_if(paths_, [&](const std::string& path) {
    return !listed.contains(path) && unlink(path.c_str()) == 0;
  });
  std::error_code error;
  if (const uintmax_t free = fs::space(folder_, error).available;
      !error && std::cmp_less(free, needed)) {
    return OverLimit(
        "the replica's disk is full (", FormatBytes(static_cast<int64_t>(free)),
        " is free, and the new files need ", FormatBytes(needed), ")");
  }
  // The newest tables are the first that a compaction replaces.
  std::ranges::sort(missing, std::greater(), &v1::FolderFile::number);
  absl::Status dropped;
  for (const v1::FolderFile* table : missing) {
    absl::Status status = Fetch(primary, listing.session(), *table);
    if (status.ok()) paths_.insert(PathOf(*table));
    if (!status.ok() && !absl::IsNotFound(status)) return status;
    dropped.Update(status);
  }
  return dropped;
}

absl::Status TableShelf::Fetch(Primary& primary, const std::string& session,
                               const v1::FolderFile& table) const {
  const std::string partial = folder_ + "/partial";
  auto remove = [&] { unlink(partial.c_str()); };
  remove();
  const absl::Cleanup remove_after = remove;
  CROUPIER_RETURN_IF_ERROR(Download(primary, session, table, 0, partial));
  rocksdb::SstFileReader reader(options_);
  rocksdb::Status sound = reader.Open(partial);
  if (sound.ok()) sound = reader.VerifyChecksum();
  CROUPIER_RETURN_IF_ERROR(Annotate(
      FromRocks(sound),
      absl::StrCat("the primary's ", FileName(table),
                   " fails its check, so run `croupier verify` there")));
  if (rename(partial.c_str(), PathOf(table).c_str()) == 0)
    return absl::OkStatus();
  return DiskError("move", partial);
}

}  // namespace croupier
