#include "storage/rocks/atomic_write.h"

#include "base/limits.h"
#include "base/status.h"
#include "rocksdb/sst_file_writer.h"
#include "storage/rocks/database.h"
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
  bytes_ += std::ssize(key) + std::ssize(value);
  if (bytes_ <= kMostThroughLog) {
    buffered_.emplace_back(key, value);
    return absl::OkStatus();
  }
  for (const auto& [early_key, early_value] : std::exchange(buffered_, {})) {
    CROUPIER_RETURN_IF_ERROR(Stage(early_key, early_value));
  }
  return Stage(key, value);
}

absl::Status AtomicWrite::Stage(std::string_view key, std::string_view value) {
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
    writer_ = std::make_unique<rocksdb::SstFileWriter>(
        rocksdb::EnvOptions(database_.options()), database_.options(), nullptr,
        /*invalidate_page_cache=*/false);
    files_.push_back(database_.StagingPath());
    CROUPIER_RETURN_IF_ERROR(FromRocks(writer_->Open(files_.back())));
  }
  return FromRocks(writer_->Put(key, value));
}

absl::Status AtomicWrite::AwaitFinished() {
  return finishing_.valid() ? finishing_.get() : absl::OkStatus();
}

absl::Status AtomicWrite::Commit() {
  CROUPIER_RETURN_IF_ERROR(AwaitFinished());
  if (writer_) {
    CROUPIER_RETURN_IF_ERROR(FromRocks(writer_->Finish()));
    CROUPIER_RETURN_IF_ERROR(database_.CheckRoom(0));
    return database_.Ingest(files_);
  }
  CROUPIER_RETURN_IF_ERROR(database_.CheckRoom(bytes_));
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : buffered_) batch.Put(key, value);
  return database_.Write(batch);
}

}  // namespace croupier
