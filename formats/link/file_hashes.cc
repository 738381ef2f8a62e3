#include "formats/link/file_hashes.h"

#include <atomic>
#include <thread>

#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/files/folder.h"
#include "formats/files/ranges.h"
#include "formats/files/roots.h"
#include "formats/files/stamps.h"

namespace croupier::ingest {
namespace {

constexpr int64_t kBlocks = 8;
constexpr int64_t kBlockBytes = 4 * kKiB;

absl::StatusOr<linked::LinkedFile> Sample(const File& file) {
  linked::LinkedFile sampled;
  *sampled.mutable_stamp() = StampOf(file);
  Fingerprint hash;
  if (!file.is_folder) {
    CROUPIER_ASSIGN_OR_RETURN(*sampled.mutable_stamp()->mutable_etag(),
                              EtagOf(file));
    std::string blocks(std::min(file.size, kBlocks * kBlockBytes), '\0');
    std::vector<RangeRead> reads = {{0, file.size, blocks.data()}};
    if (file.size > std::ssize(blocks)) {
      reads.clear();
      for (int64_t i = 0; i < kBlocks; ++i)
        reads.push_back({(file.size - kBlockBytes) * i / (kBlocks - 1),
                         kBlockBytes, &blocks[i * kBlockBytes]});
    }
    CROUPIER_RETURN_IF_ERROR(ReadRanges(file, std::move(reads)));
    hash = hash.Then(file.size).Then(blocks);
  }
  // Folders named COLUMN=VALUE hold values.
  const std::string_view folders =
      std::string_view(file.inner).substr(0, file.inner.rfind('/') + 1);
  for (const std::string_view folder : absl::StrSplit(folders, '/')) {
    if (absl::StrContains(folder, '=')) hash = hash.Then(folder);
  }
  sampled.set_content(hash.bytes());
  return sampled;
}

}  // namespace

absl::StatusOr<std::vector<linked::LinkedFile>> SampleFiles(
    const Settings& settings) {
  const std::vector<File>& files = settings.files;
  CROUPIER_ASSIGN_OR_RETURN(const Roots* roots, RootScope::Current());
  std::vector<absl::StatusOr<linked::LinkedFile>> results(files.size(),
                                                          linked::LinkedFile());
  std::atomic<size_t> next = 0;
  auto work = [&](bool reports) {
    for (size_t i = next++; i < files.size(); i = next++) {
      results[i] = Annotate(Sample(files[i]), QuotePath(files[i].name));
      if (!results[i].ok()) next = files.size();
      if (reports)
        settings.progress("checking", static_cast<double>(i) /
                                          static_cast<double>(files.size()));
    }
  };
  {
    std::vector<std::jthread> helpers(std::min<size_t>(files.size() / 2, 15));
    for (std::jthread& helper : helpers) {
      helper = std::jthread([&] {
        const RootScope scope(*roots);
        work(false);
      });
    }
    work(true);
  }
  std::vector<linked::LinkedFile> sampled;
  for (auto& result : results) {
    CROUPIER_ASSIGN_OR_RETURN(sampled.emplace_back(), std::move(result));
  }
  return sampled;
}

absl::StatusOr<Fingerprint> HashListing(const Settings& settings) {
  Fingerprint hash;
  auto add = [&](const File& file) {
    hash = hash.Then(file.name).Then(file.size).Then(StampOf(file).modified());
    return absl::OkStatus();
  };
  for (const File& file : settings.labels_files)
    CROUPIER_RETURN_IF_ERROR(add(file));
  for (const File& file : settings.files) {
    CROUPIER_RETURN_IF_ERROR(add(file));
    if (settings.format == Format::kMegatron) {
      const auto index =
          FindFile(file.name.substr(0, file.name.size() - 3) + "idx");
      if (index.ok()) CROUPIER_RETURN_IF_ERROR(add(*index));
    }
    if (!file.is_folder && !settings.media) continue;
    CROUPIER_ASSIGN_OR_RETURN(const File folder,
                              file.is_folder ? file : FindFile(file.folder()));
    LeftOut hidden;
    CROUPIER_RETURN_IF_ERROR(
        Annotate(WalkFolder(folder, add,
                            std::bind_front(&LeftOut::RemoveHidden, &hidden)),
                 QuotePath(folder.name)));
  }
  return hash;
}

}  // namespace croupier::ingest
