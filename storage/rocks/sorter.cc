#include "storage/rocks/sorter.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/status.h"
#include "storage/rocks/database.h"

namespace croupier {
namespace {

void Sort(std::vector<Sorter::Record>& records) {
  std::ranges::sort(records, {},
                    [](const Sorter::Record& record) { return record[0]; });
}

}  // namespace

Sorter::Sorter(Database& database, int64_t in_memory)
    : database_(database), in_memory_(in_memory) {}

Sorter::~Sorter() {
  if (!path_.empty())
    database_.options().env->DeleteFile(path_).PermitUncheckedError();
}

absl::Status Sorter::Add(const Record& record) {
  if (std::ssize(records_) == in_memory_) CROUPIER_RETURN_IF_ERROR(Spill());
  records_.push_back(record);
  return absl::OkStatus();
}

absl::Status Sorter::Spill() {
  if (!writing_) {
    path_ = database_.StagingPath();
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        database_.options().env->NewWritableFile(path_, &writing_, {})));
  }
  Sort(records_);
  CROUPIER_RETURN_IF_ERROR(FromRocks(writing_->Append(AsBytes(records_))));
  spilled_ += std::ssize(records_);
  records_.clear();
  return absl::OkStatus();
}

absl::Status Sorter::Finish() {
  if (!writing_) {
    Sort(records_);
    return absl::OkStatus();
  }
  CROUPIER_RETURN_IF_ERROR(Spill());
  CROUPIER_RETURN_IF_ERROR(FromRocks(writing_->Close()));
  return FromRocks(
      database_.options().env->NewRandomAccessFile(path_, &reading_, {}));
}

absl::StatusOr<Sorter::Reader> Sorter::Read() const {
  Reader reader(*this);
  for (int64_t begin = 0; begin < spilled_; begin += in_memory_) {
    reader.stretches_.push_back(
        {begin, std::min(begin + in_memory_, spilled_)});
    CROUPIER_RETURN_IF_ERROR(reader.Refill(reader.stretches_.size() - 1));
  }
  return reader;
}

absl::Status Sorter::Reader::Refill(size_t index) {
  auto& [next, end, block] = stretches_[index];
  if (block.empty() && next < end) {
    block.resize(std::min<int64_t>(end - next, 1024));
    const size_t bytes = AsBytes(block).size();
    rocksdb::Slice read;
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        sorter_->reading_->Read(next * sizeof(Record), bytes, &read,
                                reinterpret_cast<char*>(block.data()))));
    if (read.size() != bytes) return absl::DataLossError("lost staged keys");
    next += std::ssize(block);
    std::ranges::reverse(block);
  }
  if (!block.empty()) heads_.emplace(block.back()[0], index);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Sorter::Record>> Sorter::Reader::Next() {
  if (next_in_memory_ < sorter_->records_.size())
    return sorter_->records_[next_in_memory_++];
  if (heads_.empty()) return std::nullopt;
  const size_t index = heads_.top().second;
  heads_.pop();
  const Record record = stretches_[index].block.back();
  stretches_[index].block.pop_back();
  CROUPIER_RETURN_IF_ERROR(Refill(index));
  return record;
}

}  // namespace croupier
