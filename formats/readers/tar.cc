#include "formats/readers/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

constexpr int64_t kBlockBytes = 64 * kKiB;

// What libarchive reads from.
struct Feed {
  InputFile& file;
  std::string block;
  absl::Status failure;
  // After a skip, most likely only the next header is wanted.
  bool skipped = false;

  static la_ssize_t Read(archive*, void* self, const void** data) {
    Feed& feed = *static_cast<Feed*>(self);
    feed.block.clear();
    feed.failure.Update(
        feed.file
            .Read(std::exchange(feed.skipped, false) ? 4 * kKiB : kBlockBytes,
                  feed.block)
            .status());
    *data = feed.block.data();
    return feed.failure.ok() ? std::ssize(feed.block) : -1;
  }

  static la_int64_t Skip(archive*, void* self, la_int64_t size) {
    Feed& feed = *static_cast<Feed*>(self);
    size = feed.file.Skip(size);
    feed.skipped = size > 0;
    return size;
  }

  absl::Status Fault(archive* tar) const {
    if (!failure.ok()) return failure;
    const char* cause = archive_error_string(tar);
    return Invalid("it is damaged, truncated, or no tar file: ",
                   cause != nullptr ? cause : "it ends early");
  }
};

}  // namespace

absl::Status ReadTar(
    InputFile& file,
    absl::FunctionRef<absl::StatusOr<bool>(const TarEntry&)> visit) {
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(),
                                                          archive_read_free);
  archive* tar = owner.get();
  Feed feed = {file};
  archive_read_support_format_tar(tar);
  // Read on past an end mark, for archives that were joined with cat.
  archive_read_set_options(tar, "read_concatenated_archives");
  if (archive_read_open2(tar, &feed, nullptr, Feed::Read, Feed::Skip,
                         nullptr) != ARCHIVE_OK)
    return feed.Fault(tar);
  // Where the last file's contents end.
  int64_t end = 0;
  while (true) {
    archive_entry* header = nullptr;
    const int outcome = archive_read_next_header(tar, &header);
    if (outcome == ARCHIVE_EOF) break;
    // A warning means that the locale cannot represent the name. The name keeps
    // its bytes.
    if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN)
      return feed.Fault(tar);
    const char* name = archive_entry_pathname(header);
    TarEntry entry = {name != nullptr ? name : "", archive_entry_size(header)};
    if (entry.size > kMaxSampleBytes) {
      return OverLimit(Quote(entry.name), " is larger than the limit of ",
                       FormatBytes(kMaxSampleBytes), " for a sample");
    }
    if (archive_entry_filetype(header) != AE_IFDIR) {
      if (archive_entry_filetype(header) != AE_IFREG ||
          archive_entry_hardlink_is_set(header) != 0)
        return Invalid(Quote(entry.name),
                       " is a link or a device: make the archive with tar "
                       "--dereference --hard-dereference");
      if (archive_entry_sparse_count(header) == 0)
        entry.offset = archive_filter_bytes(tar, 0);
      entry.read = [&]() -> absl::StatusOr<std::string> {
        std::string contents(entry.size, '\0');
        if (archive_read_data(tar, contents.data(), contents.size()) !=
            entry.size)
          return feed.Fault(tar);
        return contents;
      };
      CROUPIER_ASSIGN_OR_RETURN(const bool more, visit(entry));
      if (!more) return absl::OkStatus();
    }
    if (archive_read_data_skip(tar) != ARCHIVE_OK) return feed.Fault(tar);
    end = archive_filter_bytes(tar, 0);
  }
  CROUPIER_RETURN_IF_ERROR(feed.failure);
  // libarchive treats an archive that was cut between two files as complete.
  if (archive_filter_bytes(tar, 0) > end) return absl::OkStatus();
  return Invalid(
      "the archive has no end mark: it is truncated, or its writer was not "
      "closed");
}

}  // namespace croupier::ingest
