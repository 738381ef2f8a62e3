#include "storage/partition_cache.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

template <typename Release>
PartitionCache::Hold MakeHold(Release release) {
  return {nullptr, [release = std::move(release)](const void*) { release(); }};
}

}  // namespace

struct PartitionCache::Entry {
  Key key;
  int64_t bytes = 0;
  int pins = 0;
  // In idle_ or busy_.
  std::list<Entry*>::iterator place;
  std::atomic<bool> started = false;
  bool done = false;
  absl::StatusOr<std::shared_ptr<const Partition>> result;
};

PartitionCache::PartitionCache(int64_t budget, int read_threads, Reader reader)
    : budget_(budget),
      read_threads_(read_threads),
      reader_(std::move(reader)),
      pool_(read_threads) {}

PartitionCache::~PartitionCache() = default;

PartitionCache::Stats PartitionCache::stats() const {
  absl::MutexLock lock(mutex_);
  return {partition_bytes_ + frame_bytes_, frame_bytes_, loads_};
}

int64_t PartitionCache::Cost(const DatasetView& view, int64_t partition) {
  if (view.dataset->schema.range()) return 0;
  return Overhead(view) + view.dataset->MostBytes(*view.columns, partition);
}

PartitionCache::Key PartitionCache::KeyOf(const DatasetView& view,
                                          int64_t partition) {
  return {view.dataset->id, partition, view.dataset->Size(partition),
          view.columns->id()};
}

bool PartitionCache::HasRoom(const DatasetView& view,
                             std::span<const int64_t> partitions) const {
  if (pinned_bytes_ == 0) return true;
  int64_t more = 0;
  for (int64_t partition : partitions) {
    auto found = entries_.find(KeyOf(view, partition));
    if (found == entries_.end() || found->second->pins == 0) {
      more += Cost(view, partition);
    }
  }
  return more == 0 || pinned_bytes_ + more + frame_bytes_ <= budget_;
}

std::shared_ptr<PartitionCache::Entry> PartitionCache::Insert(
    const DatasetView& view, int64_t partition) {
  auto entry = std::make_shared<Entry>();
  entry->key = KeyOf(view, partition);
  entry->bytes = Cost(view, partition);
  entry->place = idle_.insert(idle_.end(), entry.get());
  partition_bytes_ += entry->bytes;
  entries_.emplace(entry->key, entry);
  AddPin(*entry);
  return entry;
}

void PartitionCache::AddPin(Entry& entry) {
  if (entry.pins++ > 0) return;
  busy_.splice(busy_.end(), idle_, entry.place);
  pinned_bytes_ += entry.bytes;
}

void PartitionCache::RemovePin(Entry& entry) {
  if (--entry.pins > 0) return;
  idle_.splice(idle_.end(), busy_, entry.place);
  pinned_bytes_ -= entry.bytes;
  if (!entry.result.ok()) {
    // The next caller tries again.
    Entries evicted;
    Evict(entry, evicted);
  }
}

void PartitionCache::Evict(Entry& entry, Entries& evicted) {
  idle_.erase(entry.place);
  partition_bytes_ -= entry.bytes;
  evicted.push_back(std::move(entries_.extract(entry.key).mapped()));
}

void PartitionCache::Trim(Entries& evicted) {
  while (partition_bytes_ + frame_bytes_ > budget_ && !idle_.empty()) {
    Evict(*idle_.front(), evicted);
  }
}

absl::StatusOr<PartitionCache::Pinned> PartitionCache::Pin(
    const DatasetView& view, std::span<const int64_t> partitions) {
  Pinned pinned;
  pinned.partitions.reserve(partitions.size());
  if (view.dataset->schema.range()) {
    for (int64_t partition : partitions) {
      CROUPIER_ASSIGN_OR_RETURN(
          pinned.partitions.emplace_back(),
          reader_(*view.dataset, *view.columns, partition));
    }
    return pinned;
  }

  auto entries = std::make_shared<Entries>();
  Entries unread;
  {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    const int64_t ticket = next_ticket_++;
    while (ticket != now_serving_ || !HasRoom(view, partitions)) {
      changed_.Wait(&mutex_);
    }
    ++now_serving_;
    changed_.SignalAll();
    for (int64_t partition : partitions) {
      auto found = entries_.find(KeyOf(view, partition));
      entries->push_back(found != entries_.end() ? found->second
                                                 : Insert(view, partition));
      AddPin(*entries->back());
      if (!entries->back()->done) unread.push_back(entries->back());
    }
    Trim(evicted);
  }
  pinned.hold = MakeHold([this, entries] {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    for (const auto& entry : *entries) RemovePin(*entry);
    Trim(evicted);
    changed_.SignalAll();
  });

  ReadInBackground(view, unread, std::ssize(unread) - 1);
  Read(view, unread);
  for (const auto& entry : unread) {
    absl::MutexLock lock(mutex_, absl::Condition(&entry->done));
  }
  for (const auto& entry : *entries) {
    CROUPIER_RETURN_IF_ERROR(entry->result.status());
    pinned.partitions.push_back(*entry->result);
  }
  return pinned;
}

void PartitionCache::ReadAhead(const DatasetView& view,
                               std::span<const int64_t> partitions) {
  if (view.dataset->schema.range() || partitions.empty()) return;
  Entries unread;
  {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    for (int64_t partition : partitions) {
      if (next_ticket_ != now_serving_ ||
          pinned_bytes_ + Cost(view, partition) > partition_budget()) {
        break;
      }
      auto found = entries_.find(KeyOf(view, partition));
      if (found == entries_.end()) {
        unread.push_back(Insert(view, partition));
      } else if (found->second->pins == 0) {
        idle_.splice(idle_.end(), idle_, found->second->place);
      }
    }
    Trim(evicted);
  }
  ReadInBackground(view, unread, std::ssize(unread));
}

void PartitionCache::ReadInBackground(const DatasetView& view,
                                      const Entries& entries, int64_t threads) {
  for (int64_t i = 0; i < std::min<int64_t>(threads, read_threads_); ++i) {
    // The task may start late, and must not keep evicted partitions alive.
    std::vector<std::weak_ptr<Entry>> wanted(entries.begin(), entries.end());
    pool_.Schedule([this, view, wanted = std::move(wanted)] {
      for (const auto& weak : wanted) {
        if (auto entry = weak.lock()) Read(view, {entry});
      }
    });
  }
}

void PartitionCache::Read(const DatasetView& view, const Entries& entries) {
  for (const auto& entry : entries) {
    if (entry->started.exchange(true)) continue;
    auto result =
        reader_(*view.dataset, *view.columns, std::get<1>(entry->key));
    const int64_t bytes = Overhead(view) + (result.ok() ? (*result)->bytes : 0);
    absl::MutexLock lock(mutex_);
    ++loads_;
    partition_bytes_ += bytes - entry->bytes;
    pinned_bytes_ += bytes - entry->bytes;
    entry->bytes = bytes;
    entry->result = std::move(result);
    entry->done = true;
    RemovePin(*entry);
    changed_.SignalAll();
  }
}

PartitionCache::Hold PartitionCache::ChargeFrame(int64_t bytes) {
  Entries evicted;
  absl::MutexLock lock(mutex_);
  frame_bytes_ += bytes;
  Trim(evicted);
  return MakeHold([this, bytes] {
    absl::MutexLock lock(mutex_);
    frame_bytes_ -= bytes;
    changed_.SignalAll();
  });
}

void PartitionCache::Forget(uint64_t dataset) {
  Entries evicted;
  absl::MutexLock lock(mutex_);
  for (auto it = idle_.begin(); it != idle_.end();) {
    Entry& entry = **it++;
    if (std::get<0>(entry.key) == dataset) Evict(entry, evicted);
  }
}

}  // namespace croupier
