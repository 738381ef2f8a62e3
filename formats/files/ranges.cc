#include "formats/files/ranges.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

// Ranges that one read covers.
struct Run {
  int64_t offset;
  int64_t end;
  std::span<const RangeRead> ranges;
  // Whether the ranges lie end to end in memory as they do in the file.
  bool direct = true;

  void Scatter(const char* bytes) const {
    for (const RangeRead& range : ranges)
      std::memcpy(range.out, bytes + (range.offset - offset), range.size);
  }
};

constexpr int64_t kRequestBytes = 8 * kMiB;

// A read of a disk costs about as much as copying this many bytes twice.
constexpr int64_t kSmallRange = 2 * kKiB;

std::vector<Run> Merge(std::span<const RangeRead> ranges, bool remote) {
  std::vector<Run> runs;
  for (const RangeRead& range : ranges) {
    if (!runs.empty()) {
      Run& run = runs.back();
      const RangeRead& last = run.ranges.back();
      const int64_t gap = range.offset - run.end;
      const bool direct =
          run.direct && gap == 0 && last.out + last.size == range.out;
      const bool near =
          remote ? gap <= 16 * kKiB : gap + range.size <= kSmallRange;
      if ((direct || near) &&
          range.offset + range.size - run.offset <= kRequestBytes) {
        run = {run.offset,
               std::max(run.end, range.offset + range.size),
               {run.ranges.data(), run.ranges.size() + 1},
               direct};
        continue;
      }
    }
    runs.push_back({range.offset, range.offset + range.size, {&range, 1}});
  }
  return runs;
}

absl::Status EndsEarly() { return Invalid("the file ends early"); }

absl::Status ReadInParallel(arrow::io::RandomAccessFile& file,
                            std::span<const Run> runs) {
  std::vector<arrow::Future<std::shared_ptr<arrow::Buffer>>> reads;
  reads.reserve(runs.size());
  for (const Run& run : runs)
    reads.push_back(file.ReadAsync(run.offset, run.end - run.offset));
  absl::Status status;
  for (const Run& run : runs) {
    const auto bytes = Unwrap(reads[&run - runs.data()].MoveResult());
    status.Update(bytes.status());
    if (!status.ok()) continue;
    if ((*bytes)->size() < run.end - run.offset) {
      status = EndsEarly();
    } else {
      run.Scatter((*bytes)->data_as<char>());
    }
  }
  return status;
}

}  // namespace

absl::Status ReadRanges(const File& file, std::vector<RangeRead> ranges) {
  std::vector<RangeRead> parts;
  std::ranges::sort(ranges, {}, &RangeRead::offset);
  for (const auto& [offset, size, out] : ranges) {
    if (offset < 0 || size < 0 || size > file.size - offset) return EndsEarly();
    for (int64_t at = 0; at < size; at += kRequestBytes)
      parts.push_back(
          {offset + at, std::min(kRequestBytes, size - at), out + at});
  }
  if (parts.empty()) return absl::OkStatus();
  // Ranges of a damaged file may overlap.
  std::ranges::stable_sort(parts, {}, &RangeRead::offset);
  CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
  const std::vector<Run> runs = Merge(parts, file.bucket != nullptr);
  if (file.bucket && runs.size() > 1) return ReadInParallel(*opened, runs);
  for (const Run& run : runs) {
    const int64_t size = run.end - run.offset;
    const auto spare =
        std::make_unique_for_overwrite<char[]>(run.direct ? 0 : size);
    CROUPIER_ASSIGN_OR_RETURN(
        const int64_t read,
        Unwrap(opened->ReadAt(run.offset, size,
                              run.direct ? run.ranges[0].out : spare.get())));
    if (read < size) return EndsEarly();
    if (!run.direct) run.Scatter(spare.get());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<arrow::Buffer>> ReadRange(
    const File& file, const linked::Range& range, arrow::MemoryPool* pool) {
  if (range.size() < 0 || range.size() > file.size) return EndsEarly();
  CROUPIER_ASSIGN_OR_RETURN(std::shared_ptr<arrow::Buffer> bytes,
                            Unwrap(arrow::AllocateBuffer(range.size(), pool)));
  CROUPIER_RETURN_IF_ERROR(ReadRanges(
      file, {{range.offset(), range.size(), bytes->mutable_data_as<char>()}}));
  return bytes;
}

}  // namespace croupier::ingest
