#include "storage/scores/score_log.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

constexpr int64_t kBlockSamples = 4096;
constexpr char kPairs = 1;
constexpr size_t kPairBytes = sizeof(uint16_t) + sizeof(float);
// A fragment's key costs about as much as this many scores.
constexpr int64_t kFragmentCost = 32;

absl::Status Damaged() {
  return absl::DataLossError("its stored scores are damaged");
}

void AddPair(int64_t row, float score, std::string& fragment) {
  AppendValue(static_cast<uint16_t>(row), fragment);
  AppendValue(score, fragment);
}

// Reads a block's scores by applying its fragments in the order that they were
// written. If `merged` is given, the fragments' deletions are added to it.
absl::Status ReadBlock(const PrefixIterator& it, const std::string& block,
                       std::vector<float>& scores,
                       rocksdb::WriteBatch* merged = nullptr) {
  scores.assign(kBlockSamples, NAN);
  for (it->Seek(block); it->Valid() && it->key().starts_with(block);
       it->Next()) {
    const std::string_view fragment = it->value().ToStringView();
    if (fragment.size() % kPairBytes != 1 || fragment.back() != kPairs)
      return Damaged();
    for (size_t at = 0; at + 1 < fragment.size(); at += kPairBytes) {
      const auto row = Load<uint16_t>(&fragment[at]);
      if (row >= kBlockSamples) return Damaged();
      scores[row] = Load<float>(&fragment[at + sizeof(row)]);
    }
    if (merged != nullptr) merged->Delete(it->key());
  }
  return FromRocks(it->status());
}

absl::Status Add(const Database& database, const std::string& prefix,
                 std::vector<ScoreLog::Score>& scores,
                 rocksdb::WriteBatch& batch) {
  // The number of reports so far is stored under the prefix itself.
  CROUPIER_ASSIGN_OR_RETURN(const auto count, database.GetNumber(prefix));
  const std::string number = keys::Number(count.value_or(0) + 1);
  batch.Put(prefix, number);

  auto block_of = [](const ScoreLog::Score& one) {
    return one.sample / kBlockSamples;
  };
  std::ranges::stable_sort(scores, {}, block_of);
  std::vector<float> whole;
  for (auto first = scores.begin(); first != scores.end();) {
    const std::span fresh(
        first, std::ranges::upper_bound(first, scores.end(), block_of(*first),
                                        {}, block_of));
    const std::string block = prefix + keys::Number(block_of(*first));
    const std::string key = block + number;
    first += std::ssize(fresh);
    std::string fragment;
    // A block is merged by chance, so that its fragments need not be counted.
    // That happens about once for each block's worth of fragments.
    const int64_t chance =
        Load<uint16_t>(Fingerprint::Of(key).bytes().data()) % kBlockSamples;
    if (chance >= std::ssize(fresh) + kFragmentCost) {
      for (const auto [sample, score] : fresh)
        AddPair(sample % kBlockSamples, score, fragment);
    } else {
      CROUPIER_RETURN_IF_ERROR(
          ReadBlock(database.Iterate(block), block, whole, &batch));
      for (const auto [sample, score] : fresh)
        whole[sample % kBlockSamples] = score;
      for (int64_t row = 0; row < kBlockSamples; ++row) {
        if (!std::isnan(whole[row])) AddPair(row, whole[row], fragment);
      }
    }
    batch.Put(key, fragment += kPairs);
  }
  return absl::OkStatus();
}

}  // namespace

ScoreReader::ScoreReader(std::unique_ptr<PrefixIterator> stored,
                         std::string prefix)
    : stored_(std::move(stored)), prefix_(std::move(prefix)) {}

ScoreReader::~ScoreReader() = default;

absl::StatusOr<float> ScoreReader::Of(int64_t sample) {
  if (const int64_t block = sample / kBlockSamples; block != block_) {
    block_ = -1;
    CROUPIER_RETURN_IF_ERROR(
        ReadBlock(*stored_, prefix_ + keys::Number(block), scores_));
    block_ = block;
  }
  return scores_[sample % kBlockSamples];
}

absl::Status ScoreLog::Put(std::string_view name, std::span<Report> reports) {
  CROUPIER_RETURN_IF_ERROR(database_.CheckWritable());
  absl::MutexLock lock(mutex_);
  rocksdb::WriteBatch batch;
  for (auto& [dataset, scores] : reports) {
    CROUPIER_RETURN_IF_ERROR(dataset->CheckExists());
    CROUPIER_RETURN_IF_ERROR(Annotate(
        Add(database_, keys::Scores(dataset->id(), name), scores, batch),
        dataset->DisplayName()));
  }
  CROUPIER_RETURN_IF_ERROR(
      database_.CheckRoom(static_cast<int64_t>(batch.GetDataSize())));
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(FolderVersion::kSelections));
  return database_.Write(batch, Database::Touches::kRunsOrScores);
}

absl::StatusOr<std::unique_ptr<ScoreReader>> ScoreLog::Read(
    const Source& dataset, std::string_view name) const {
  const std::string prefix = keys::Scores(dataset.id(), name);
  // A PrefixIterator cannot be moved, so make_unique would not do.
  std::unique_ptr<PrefixIterator> stored(
      new PrefixIterator(database_.Iterate(prefix)));
  (*stored)->SeekToFirst();
  CROUPIER_RETURN_IF_ERROR(FromRocks((*stored)->status()));
  if ((*stored)->Valid())
    return std::make_unique<ScoreReader>(std::move(stored), prefix);
  CROUPIER_ASSIGN_OR_RETURN(std::vector<std::string> names,
                            List(dataset, "", 10));
  for (std::string& other : names) other = Quote(other);
  return Error(absl::StatusCode::kNotFound, dataset.DisplayName(),
               " has no scores named ", Quote(name),
               names.empty() ? "" : "; it has ", absl::StrJoin(names, ", "));
}

absl::Status ScoreLog::Delete(const Source& dataset, std::string_view name,
                              rocksdb::WriteBatch batch) {
  CROUPIER_RETURN_IF_ERROR(database_.CheckWritable());
  const std::string prefix = keys::Scores(dataset.id(), name);
  absl::MutexLock lock(mutex_);
  CROUPIER_RETURN_IF_ERROR(Read(dataset, name).status());
  batch.DeleteRange(prefix, keys::After(prefix));
  return database_.Write(batch, Database::Touches::kRunsOrScores);
}

absl::StatusOr<std::vector<std::string>> ScoreLog::List(const Source& dataset,
                                                        std::string_view after,
                                                        size_t limit) const {
  const PrefixIterator it = database_.Iterate(keys::Scores(dataset.id()));
  std::vector<std::string> names;
  for (it->Seek(keys::After(keys::Scores(dataset.id(), after)));
       it->Valid() && names.size() < limit;
       it->Seek(keys::After(keys::Scores(dataset.id(), names.back())))) {
    const std::string_view rest =
        it->key().ToStringView().substr(keys::kSectionBytes);
    names.emplace_back(rest.substr(0, rest.find('\0')));
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  return names;
}

}  // namespace croupier
