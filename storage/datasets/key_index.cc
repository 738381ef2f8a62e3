#include "storage/datasets/key_index.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "order/permutation.h"
#include "storage/rocks/atomic_write.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

absl::StatusOr<KeyRun> ParseRun(std::string_view key, std::string_view value) {
  if (value.size() != 2 * sizeof(int64_t))
    return absl::DataLossError("the key index is damaged");
  return KeyRun{Load<int64_t>(value.data(), 0),
                static_cast<int64_t>(keys::LastNumber(key) ^ keys::kSignBit),
                Load<int64_t>(value.data(), 1)};
}

// Returns the stored run that holds `key`, or else the first run after `key`.
absl::StatusOr<std::optional<KeyRun>> SeekRun(const PrefixIterator& it,
                                              uint64_t dataset, int64_t key) {
  it->Seek(keys::Index(dataset, key));
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  if (!it->Valid()) return std::nullopt;
  return ParseRun(it->key().ToStringView(), it->value().ToStringView());
}

absl::Status Duplicate(int64_t key, std::string_view where) {
  return Error(absl::StatusCode::kAlreadyExists, "duplicate key ", key, ": ",
               where);
}

}  // namespace

absl::Status LookUpKeys(const Database& database, uint64_t dataset,
                        int64_t samples, std::span<int64_t> keys) {
  const PrefixIterator it = database.Iterate(keys::Index(dataset));
  // The keys are taken in order, so that no block of the index is read twice.
  std::vector<std::pair<int64_t, int64_t*>> sorted;
  sorted.reserve(keys.size());
  for (int64_t& key : keys) sorted.emplace_back(key, &key);
  if (!std::ranges::is_sorted(keys)) std::ranges::sort(sorted);
  // The first stored run that does not end before the key, if there is one.
  std::optional<KeyRun> run;
  for (const auto [key, answer] : sorted) {
    if (answer == sorted.front().second || (run && key > run->last)) {
      CROUPIER_ASSIGN_OR_RETURN(run, SeekRun(it, dataset, key));
    }
    const bool found =
        run && key >= run->first && run->sample + (key - run->first) < samples;
    *answer = found ? run->sample + (key - run->first) : kNoSample;
  }
  return absl::OkStatus();
}

uint64_t IndexTerm(int64_t key, int64_t sample) {
  return HashKey({static_cast<uint64_t>(key), static_cast<uint64_t>(sample)});
}

absl::StatusOr<uint64_t> SumIndex(const Database& database, uint64_t dataset,
                                  int64_t samples) {
  uint64_t sum = 0;
  CROUPIER_RETURN_IF_ERROR(database.Scan(
      keys::Index(dataset),
      [&](std::string_view key, std::string_view value) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const KeyRun run, ParseRun(key, value));
        if (run.sample < 0)
          return absl::DataLossError("the key index is damaged");
        for (int64_t i = 0; i < samples - run.sample; ++i) {
          sum += IndexTerm(run.first + i, run.sample + i);
          if (run.first + i >= run.last) break;
        }
        return absl::OkStatus();
      }));
  return sum;
}

KeyIndexBuilder::KeyIndexBuilder(Database& database, uint64_t dataset,
                                 int64_t runs_in_memory)
    : database_(database), dataset_(dataset), runs_(database, runs_in_memory) {}

absl::Status KeyIndexBuilder::Add(absl::Span<const int64_t> keys,
                                  int64_t first_sample) {
  int64_t sample = first_sample;
  for (int64_t key : keys) {
    if (run_ && key > run_->last && key - 1 == run_->last) {
      run_->last = key;
    } else {
      CROUPIER_RETURN_IF_ERROR(EndRun());
      run_ = {key, key, sample};
    }
    ++sample;
  }
  return absl::OkStatus();
}

absl::Status KeyIndexBuilder::EndRun() {
  return run_ ? runs_.Add({run_->first, run_->last, run_->sample})
              : absl::OkStatus();
}

absl::Status KeyIndexBuilder::Finish(AtomicWrite& write) {
  CROUPIER_RETURN_IF_ERROR(EndRun());
  CROUPIER_RETURN_IF_ERROR(runs_.Finish());
  CROUPIER_ASSIGN_OR_RETURN(Sorter::Reader sorted, runs_.Read());
  const PrefixIterator it = database_.Iterate(keys::Index(dataset_));
  std::optional<int64_t> previous_last;
  // The first stored run that does not end before the new one starts.
  std::optional<KeyRun> stored;
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const auto run, sorted.Next());
    if (!run) return absl::OkStatus();
    const auto [first, last, sample] = *run;
    if (previous_last >= first)
      return Duplicate(first, "the input has it more than once");
    if (!previous_last || (stored && stored->last < first)) {
      CROUPIER_ASSIGN_OR_RETURN(stored, SeekRun(it, dataset_, first));
    }
    if (stored && stored->first <= last) {
      return Duplicate(std::max(first, stored->first),
                       "the dataset has it already");
    }
    previous_last = last;
    CROUPIER_RETURN_IF_ERROR(write.Put(keys::Index(dataset_, last),
                                       AsBytes(std::array{first, sample})));
  }
}

}  // namespace croupier
