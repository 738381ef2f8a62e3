#include "storage/annotations/row_spool.h"

#include <algorithm>

#include "base/status.h"
#include "storage/rocks/database.h"

namespace croupier {

RowSpool::RowSpool(Database& database, int64_t in_memory)
    : database_(database), in_memory_(in_memory), index_(database) {}

RowSpool::~RowSpool() {
  if (!path_.empty())
    database_.options().env->DeleteFile(path_).PermitUncheckedError();
}

absl::Status RowSpool::Add(int64_t sample, std::string_view row) {
  CROUPIER_RETURN_IF_ERROR(
      index_.Add({sample, spilled_ + std::ssize(tail_), std::ssize(row)}));
  tail_ += row;
  if (std::ssize(tail_) < in_memory_) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(database_.CheckRoom(std::ssize(tail_)));
  if (!writing_) {
    path_ = database_.StagingPath();
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        database_.options().env->NewWritableFile(path_, &writing_, {})));
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(writing_->Append(tail_)));
  spilled_ += std::ssize(tail_);
  tail_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> RowSpool::Fetch(int64_t offset, int64_t size) {
  if (size == 0) return "";
  if (offset >= spilled_)
    return std::string_view(tail_).substr(offset - spilled_, size);
  const int64_t end = window_offset_ + std::ssize(window_);
  if (offset < window_offset_ || offset + size > end) {
    // The reads grow for as long as the rows follow each other.
    const bool follows = offset >= window_offset_ && offset <= end;
    const int64_t ahead = follows ? std::min(2 * std::ssize(window_), kMiB) : 0;
    window_.resize(std::clamp(ahead, size, spilled_ - offset));
    window_offset_ = offset;
    rocksdb::Slice read;
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        reading_->Read(offset, window_.size(), &read, window_.data())));
    if (read.size() != window_.size())
      return absl::DataLossError("lost staged values");
  }
  return std::string_view(window_).substr(offset - window_offset_, size);
}

absl::Status RowSpool::Drain(
    absl::FunctionRef<absl::Status(int64_t, std::string_view)> visit) {
  if (writing_) {
    CROUPIER_RETURN_IF_ERROR(FromRocks(writing_->Close()));
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        database_.options().env->NewRandomAccessFile(path_, &reading_, {})));
  }
  CROUPIER_RETURN_IF_ERROR(index_.Finish());
  CROUPIER_ASSIGN_OR_RETURN(Sorter::Reader reader, index_.Read());
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const auto record, reader.Next());
    if (!record) return absl::OkStatus();
    const auto [sample, offset, size] = *record;
    CROUPIER_ASSIGN_OR_RETURN(const std::string_view row, Fetch(offset, size));
    CROUPIER_RETURN_IF_ERROR(visit(sample, row));
  }
}

}  // namespace croupier
