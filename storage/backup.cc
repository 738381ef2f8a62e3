#include "storage/backup.h"

#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "rocksdb/utilities/backup_engine.h"
#include "storage/rocks/database.h"
#include "storage/rocks/folder.h"
#include "storage/verify.h"

namespace croupier {
namespace {

namespace fs = std::filesystem;

// A backup's metadata is this text, followed by the database's identity.
constexpr char kVersion[] = "croupier backup 1 of ";

std::string NameOf(const std::string& backups) {
  return "the backup folder " + Quote(backups);
}

// A path that cannot be examined does not count as absent, so that the attempt
// to use it reports the cause.
bool IsAbsent(const std::string& path) {
  std::error_code error;
  return !fs::exists(path, error) && !error;
}

absl::Status NoBackup(const std::string& backups) {
  return Error(absl::StatusCode::kNotFound, NameOf(backups),
               IsAbsent(backups) ? " does not exist" : " holds no backup");
}

Backup Summary(const rocksdb::BackupInfo& info) {
  return {info.backup_id, info.timestamp, static_cast<int64_t>(info.size)};
}

template <typename Engine>
struct Folder {
  std::unique_ptr<FolderLock> lock;
  std::unique_ptr<Engine> engine;
};

template <typename Engine>
absl::StatusOr<Folder<Engine>> OpenFolder(const std::string& backups) {
  Folder<Engine> folder;
  constexpr bool kWrites = std::is_same_v<Engine, rocksdb::BackupEngine>;
  CROUPIER_ASSIGN_OR_RETURN(
      folder.lock,
      FolderLock::Take(backups, NameOf(backups),
                       kWrites ? FolderLock::kSole : FolderLock::kShared));
  // A backup opens as a database only under an absolute path.
  std::error_code error;
  rocksdb::BackupEngineOptions options(fs::canonical(backups, error));
  if (error)
    return Conflict("cannot open ", NameOf(backups), ": ", error.message());
  options.schema_version = 1;
  Engine* engine = nullptr;
  CROUPIER_RETURN_IF_ERROR(Annotate(
      FromRocks(Engine::Open(options, rocksdb::Env::Default(), &engine)),
      "cannot open " + NameOf(backups)));
  folder.engine.reset(engine);
  return folder;
}

// Opens a copy and verifies all of it. BackupEngine's checksums find damage
// from the copying, but not damage that the original already had.
absl::Status VerifyCopy(const std::string& path, rocksdb::Env* env,
                        absl::FunctionRef<bool()> cancelled) {
  CROUPIER_ASSIGN_OR_RETURN(auto database, Database::OpenCopy(path, env));
  CROUPIER_ASSIGN_OR_RETURN(const auto store, Store::Open(std::move(database)));
  return VerifyAll(*store, cancelled);
}

absl::StatusOr<rocksdb::BackupInfo> Choose(
    const rocksdb::BackupEngineReadOnly& engine,
    const RestoreOptions& options) {
  std::vector<rocksdb::BackupInfo> infos;
  std::vector<rocksdb::BackupID> damaged;
  engine.GetBackupInfo(&infos);
  engine.GetCorruptedBackups(&damaged);
  if (infos.empty() && damaged.empty()) return NoBackup(options.backups);
  // If the newest backup is damaged, an older one must not be restored in its
  // place.
  const int64_t id =
      options.id.value_or(std::max(infos.empty() ? 0 : infos.back().backup_id,
                                   damaged.empty() ? 0 : damaged.back()));
  const auto found =
      std::ranges::find(infos, id, &rocksdb::BackupInfo::backup_id);
  if (found == infos.end()) {
    const bool lost = std::ranges::count(damaged, id) > 0;
    return Error(
        lost ? absl::StatusCode::kDataLoss : absl::StatusCode::kNotFound,
        "backup ", id,
        lost ? " is damaged: its files are missing or unreadable"
             : " was not found",
        infos.empty() ? ", and there is no other" : "; --backup can be: ",
        absl::StrJoin(infos, ", ", [](std::string* out, const auto& info) {
          absl::StrAppend(out, info.backup_id);
        }));
  }
  if (!found->app_metadata.starts_with(kVersion)) {
    return Conflict("backup ", id, " has the format ",
                    Quote(found->app_metadata),
                    ", which this release cannot read");
  }
  return *found;
}

}  // namespace

absl::StatusOr<Backup> CreateBackup(Store& store, const std::string& backups,
                                    int64_t keep,
                                    absl::FunctionRef<bool()> cancelled,
                                    std::string_view request_id) {
  CROUPIER_RETURN_IF_ERROR(CheckRange("keep", keep, 0, INT32_MAX));
  CROUPIER_RETURN_IF_ERROR(store.database().CheckWritable());
  CROUPIER_ASSIGN_OR_RETURN(const auto made, store.outcomes().Find(request_id));
  CROUPIER_RETURN_IF_ERROR(MakeFolder(backups, NameOf(backups)));
  CROUPIER_ASSIGN_OR_RETURN(const auto folder,
                            OpenFolder<rocksdb::BackupEngine>(backups));
  rocksdb::BackupEngine& engine = *folder.engine;
  CROUPIER_ASSIGN_OR_RETURN(const std::string identity,
                            store.database().Identity());
  // A server on the wrong folder, or an empty one, must not push good backups
  // out.
  if (rocksdb::BackupInfo last; engine.GetLatestBackupInfo(&last).ok() &&
                                last.app_metadata != kVersion + identity) {
    return Conflict(
        NameOf(backups),
        " holds backups of another data folder: restore one, or give "
        "the server another --backup-dir");
  }
  auto finish = [&](const rocksdb::BackupInfo& info) -> absl::StatusOr<Backup> {
    if (keep > 0) {
      CROUPIER_RETURN_IF_ERROR(
          FromRocks(engine.PurgeOldBackups(static_cast<uint32_t>(keep))));
    }
    return Summary(info);
  };
  if (rocksdb::BackupInfo info;
      made &&
      engine.GetBackupInfo(static_cast<rocksdb::BackupID>(*made), &info).ok())
    return finish(info);

  rocksdb::CreateBackupOptions options;
  options.progress_callback = [&] {
    if (cancelled()) engine.StopBackup();
  };
  rocksdb::BackupID id = 0;
  CROUPIER_RETURN_IF_ERROR(
      Annotate(FromRocks(engine.CreateNewBackupWithMetadata(
                   options, store.database().ForBackup().get(),
                   kVersion + identity, &id)),
               "cannot write to " + NameOf(backups)));

  rocksdb::BackupInfo info;
  absl::Status status =
      Annotate(FromRocks(engine.VerifyBackup(id, true)),
               "a file in " + NameOf(backups) +
                   " is damaged, and earlier backups may share it; move that "
                   "folder away, and back up again");
  status.Update(FromRocks(engine.GetBackupInfo(id, &info, true)));
  if (status.ok()) {
    status = VerifyCopy(info.name_for_open, info.env_for_open.get(), cancelled);
  }
  if (!status.ok()) {
    engine.DeleteBackup(id).PermitUncheckedError();
    return Annotate(status, "the backup failed its check, and was removed");
  }
  // A full disk is no reason to have no backup.
  if (rocksdb::WriteBatch note = store.outcomes().Note(request_id, id);
      !request_id.empty())
    store.database().Write(note).IgnoreError();
  return finish(info);
}

absl::StatusOr<std::vector<Backup>> ListBackups(const std::string& backups) {
  std::vector<Backup> list;
  if (IsAbsent(backups + "/meta")) return list;
  CROUPIER_ASSIGN_OR_RETURN(const auto folder,
                            OpenFolder<rocksdb::BackupEngineReadOnly>(backups));
  std::vector<rocksdb::BackupInfo> infos;
  folder.engine->GetBackupInfo(&infos);
  std::ranges::transform(infos, std::back_inserter(list), Summary);
  return list;
}

absl::StatusOr<Backup> Restore(const RestoreOptions& options) {
  if (IsAbsent(options.backups + "/meta")) return NoBackup(options.backups);
  CROUPIER_ASSIGN_OR_RETURN(
      auto folder, OpenFolder<rocksdb::BackupEngineReadOnly>(options.backups));
  CROUPIER_ASSIGN_OR_RETURN(const rocksdb::BackupInfo info,
                            Choose(*folder.engine, options));

  const std::string name = "the data folder " + Quote(options.data);
  CROUPIER_RETURN_IF_ERROR(MakeFolder(options.data, name));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto lock, FolderLock::Take(options.data, name, FolderLock::kSole));
  const std::string path = Database::PathIn(options.data);
  const std::string old = path + ".old";
  auto move = [&](const std::string& from, const std::string& to) {
    return Annotate(Move(from, to), "cannot swap the copy into " + name);
  };
  CROUPIER_RETURN_IF_ERROR(EndReplica(options.data));
  // An earlier restore may have been cut short between its two moves.
  if (IsAbsent(path) && !IsAbsent(old))
    CROUPIER_RETURN_IF_ERROR(move(old, path));
  const bool empty = IsAbsent(path);
  if (!empty && !options.replace) {
    return Conflict(name,
                    " holds data: give --replace to lose it, or restore "
                    "to another folder");
  }

  const std::string partial = path + ".partial";
  auto clear = [&] {
    std::error_code ignored;
    fs::remove_all(partial, ignored);
    if (!IsAbsent(path)) fs::remove_all(old, ignored);
  };
  clear();
  const absl::Cleanup clear_after = clear;
  absl::Status status = FromRocks(
      folder.engine->RestoreDBFromBackup(info.backup_id, partial, partial));
  // After a failure, the engine's threads may still be writing.
  folder.engine.reset();
  if (status.ok()) status = VerifyCopy(partial, nullptr, [] { return false; });
  CROUPIER_RETURN_IF_ERROR(
      Annotate(status, absl::StrCat("cannot restore backup ", info.backup_id)));
  // NFS cannot exchange two names in one step.
  if (!empty) CROUPIER_RETURN_IF_ERROR(move(path, old));
  CROUPIER_RETURN_IF_ERROR(move(partial, path));
  return Summary(info);
}

}  // namespace croupier
