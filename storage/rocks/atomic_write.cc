#include "storage/rocks/atomic_write.h"

#include "base/limits.h"
#include "base/status.h"
#include "rocksdb/sst_file_writer.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

constexpr int64_t kMostThroughLog = 4 * kMiB;
constexpr int64_t kFileBytes = 256 * kMiB;

}  // namespace

AtomicWrite::AtomicWrite(Database& database) : database_(database) {}

AtomicWrite::~AtomicWrite() {
  AwaitFinished().IgnoreError();
  writer_.reset();
  for (const std::string& file : files_) {
    // A failure is ignored: a commit has moved the files already, and
    // Database::Open removes any that stay.
    database_.options().env->DeleteFile(file).PermitUncheckedError();
  }
}

absl::Status AtomicWrite::Put(std::string_view key, std::string_view value) {
  return Add(key, value, /*extends=*/false);
}

absl::Status AtomicWrite::Extend(std::string_view key,
                                 std::string_view extension) {
  version_ = FolderVersion::kExtensions;
  return Add(key, extension, /*extends=*/true);
}

absl::Status AtomicWrite::Add(std::string_view key, std::string_view value,
                              bool extends) {
  bytes_ += std::ssize(key) + std::ssize(value);
  if (bytes_ <= kMostThroughLog) {
    buffered_.push_back({std::string(key), std::string(value), extends});
    return absl::OkStatus();
  }
  for (const Entry& early : std::exchange(buffered_, {}))
    CROUPIER_RETURN_IF_ERROR(Stage(early.key, early.value, early.extends));
  return Stage(key, value, extends);
}

absl::Status AtomicWrite::Stage(std::string_view key, std::string_view value,
                                bool extends) {
  // A file that spanned sections would overlap others and be compacted.
  const std::string_view section = key.substr(0, keys::kSectionBytes);
  if (section != section_ || writer_->FileSize() >= kFileBytes) {
    CROUPIER_RETURN_IF_ERROR(AwaitFinished());
    if (writer_) {
      finishing_ = std::async(std::launch::async, [full = std::move(writer_)] {
        return FromRocks(full->Finish());
      });
    }
    section_ = section;
    rocksdb::EnvOptions file_options(database_.options());
    // A chunk that is larger than this buffer is written with no copy into it.
    file_options.writable_file_max_buffer_size = 64 * kKiB;
    writer_ = std::make_unique<rocksdb::SstFileWriter>(
        file_options, database_.options(), nullptr,
        /*invalidate_page_cache=*/false);
    files_.push_back(database_.StagingPath());
    CROUPIER_RETURN_IF_ERROR(FromRocks(writer_->Open(files_.back())));
  }
  return FromRocks(extends ? writer_->Merge(key, value)
                           : writer_->Put(key, value));
}

absl::Status AtomicWrite::AwaitFinished() {
  return finishing_.valid() ? finishing_.get() : absl::OkStatus();
}

absl::Status AtomicWrite::Commit() {
  CROUPIER_RETURN_IF_ERROR(AwaitFinished());
  if (writer_) CROUPIER_RETURN_IF_ERROR(FromRocks(writer_->Finish()));
  CROUPIER_RETURN_IF_ERROR(database_.CheckRoom(writer_ ? 0 : bytes_));
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(version_));
  if (writer_) return database_.Ingest(files_);
  rocksdb::WriteBatch batch;
  for (const auto& [key, value, extends] : buffered_) {
    if (extends) {
      batch.Merge(key, value);
    } else {
      batch.Put(key, value);
    }
  }
  return database_.Write(batch);
}

}  // namespace croupier
