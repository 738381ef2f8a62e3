#include "storage/key_index.h"

#include <algorithm>
#include <array>
#include <optional>
#include <queue>
#include <utility>

#include "base/bytes.h"
#include "base/status.h"
#include "storage/atomic_write.h"
#include "storage/database.h"
#include "storage/keys.h"

namespace croupier {
namespace {

// The stored run that holds `key`, or else the first after it.
absl::StatusOr<std::optional<KeyRun>> SeekRun(const PrefixIterator& it,
                                              uint64_t dataset, int64_t key) {
  it->Seek(keys::Index(dataset, key));
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  if (!it->Valid()) return std::nullopt;
  if (it->value().size() != 2 * sizeof(int64_t)) {
    return absl::DataLossError("the key index is damaged");
  }
  const uint64_t last =
      keys::LastNumber(it->key().ToStringView()) ^ keys::kSignBit;
  return KeyRun{Load<int64_t>(it->value().data(), 0),
                static_cast<int64_t>(last),
                Load<int64_t>(it->value().data(), 1)};
}

// Reads one sorted stretch of the spill file, a block at a time.
class Stretch {
 public:
  Stretch(const rocksdb::RandomAccessFile& file, int64_t begin, int64_t end)
      : file_(&file), next_(begin), end_(end) {}

  bool done() const { return block_.empty() && next_ == end_; }

  absl::StatusOr<KeyRun> Pop() {
    if (block_.empty()) {
      block_.resize(std::min<int64_t>(end_ - next_, 1024));
      const size_t bytes = AsBytes(block_).size();
      rocksdb::Slice read;
      CROUPIER_RETURN_IF_ERROR(
          FromRocks(file_->Read(next_ * sizeof(KeyRun), bytes, &read,
                                reinterpret_cast<char*>(block_.data()))));
      if (read.size() != bytes) return absl::DataLossError("lost staged keys");
      next_ += std::ssize(block_);
      std::ranges::reverse(block_);
    }
    const KeyRun run = block_.back();
    block_.pop_back();
    return run;
  }

 private:
  const rocksdb::RandomAccessFile* file_;
  int64_t next_;
  int64_t end_;
  std::vector<KeyRun> block_;
};

absl::Status Duplicate(int64_t key, std::string_view where) {
  return Error(absl::StatusCode::kAlreadyExists, "duplicate key ", key, ": ",
               where);
}

}  // namespace

absl::Status LookUpKeys(const Database& database, uint64_t dataset,
                        int64_t samples, std::span<int64_t> keys) {
  const PrefixIterator it = database.Iterate(keys::Index(dataset));
  std::optional<KeyRun> run;
  for (int64_t& key : keys) {
    if (!run || key < run->first || key > run->last) {
      CROUPIER_ASSIGN_OR_RETURN(run, SeekRun(it, dataset, key));
    }
    if (!run || key < run->first ||
        run->sample + (key - run->first) >= samples) {
      return Error(absl::StatusCode::kNotFound, "there is no key ", key);
    }
    key = run->sample + (key - run->first);
  }
  return absl::OkStatus();
}

KeyIndexBuilder::KeyIndexBuilder(Database& database, uint64_t dataset,
                                 int64_t runs_in_memory)
    : database_(database), dataset_(dataset), runs_in_memory_(runs_in_memory) {}

KeyIndexBuilder::~KeyIndexBuilder() {
  if (spill_path_.empty()) return;
  database_.options().env->DeleteFile(spill_path_).PermitUncheckedError();
}

absl::Status KeyIndexBuilder::Add(absl::Span<const int64_t> keys,
                                  int64_t first_sample) {
  int64_t sample = first_sample;
  for (int64_t key : keys) {
    if (!runs_.empty() && key > runs_.back().last &&
        key - 1 == runs_.back().last) {
      runs_.back().last = key;
    } else {
      if (std::ssize(runs_) == runs_in_memory_)
        CROUPIER_RETURN_IF_ERROR(Spill());
      runs_.push_back({key, key, sample});
    }
    ++sample;
  }
  return absl::OkStatus();
}

absl::Status KeyIndexBuilder::Spill() {
  if (!spill_) {
    spill_path_ = database_.StagingPath();
    CROUPIER_RETURN_IF_ERROR(FromRocks(
        database_.options().env->NewWritableFile(spill_path_, &spill_, {})));
  }
  std::ranges::sort(runs_, {}, &KeyRun::first);
  CROUPIER_RETURN_IF_ERROR(FromRocks(spill_->Append(AsBytes(runs_))));
  spilled_ += std::ssize(runs_);
  runs_.clear();
  return absl::OkStatus();
}

absl::Status KeyIndexBuilder::VisitSorted(
    absl::FunctionRef<absl::Status(const KeyRun&)> visit) {
  if (!spill_) {
    std::ranges::sort(runs_, {}, &KeyRun::first);
    for (const KeyRun& run : runs_) CROUPIER_RETURN_IF_ERROR(visit(run));
    return absl::OkStatus();
  }
  CROUPIER_RETURN_IF_ERROR(Spill());
  CROUPIER_RETURN_IF_ERROR(FromRocks(spill_->Close()));
  std::unique_ptr<rocksdb::RandomAccessFile> file;
  CROUPIER_RETURN_IF_ERROR(FromRocks(
      database_.options().env->NewRandomAccessFile(spill_path_, &file, {})));

  using Head = std::pair<KeyRun, size_t>;
  auto later = [](const Head& a, const Head& b) {
    return a.first.first > b.first.first;
  };
  std::priority_queue<Head, std::vector<Head>, decltype(later)> heads;
  std::vector<Stretch> stretches;
  auto advance = [&](size_t index) -> absl::Status {
    if (stretches[index].done()) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(KeyRun run, stretches[index].Pop());
    heads.emplace(run, index);
    return absl::OkStatus();
  };
  for (int64_t begin = 0; begin < spilled_; begin += runs_in_memory_) {
    stretches.emplace_back(*file, begin,
                           std::min(begin + runs_in_memory_, spilled_));
    CROUPIER_RETURN_IF_ERROR(advance(stretches.size() - 1));
  }
  while (!heads.empty()) {
    const auto [run, index] = heads.top();
    heads.pop();
    CROUPIER_RETURN_IF_ERROR(visit(run));
    CROUPIER_RETURN_IF_ERROR(advance(index));
  }
  return absl::OkStatus();
}

absl::Status KeyIndexBuilder::Finish(AtomicWrite& write) {
  const PrefixIterator it = database_.Iterate(keys::Index(dataset_));
  std::optional<KeyRun> previous;
  // The first stored run that does not end before the new one starts.
  std::optional<KeyRun> stored;
  return VisitSorted([&](const KeyRun& run) -> absl::Status {
    if (previous && run.first <= previous->last) {
      return Duplicate(run.first, "the input has it more than once");
    }
    if (!previous || (stored && stored->last < run.first)) {
      CROUPIER_ASSIGN_OR_RETURN(stored, SeekRun(it, dataset_, run.first));
    }
    if (stored && stored->first <= run.last) {
      return Duplicate(std::max(run.first, stored->first),
                       "the dataset has it already");
    }
    previous = run;
    return write.Put(keys::Index(dataset_, run.last),
                     AsBytes(std::array{run.first, run.sample}));
  });
}

}  // namespace croupier
