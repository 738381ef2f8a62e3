#include "engine/partition_cache.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "base/status.h"

namespace croupier {
namespace {

constexpr int kRemoteThreads = 48;

// Rows that have been used are kept only for a while, in case a frame has taken
// part of one. Their memory is then still warm for the next rows.
constexpr int64_t kMostSpentBytes = 16 * kMiB;
constexpr size_t kLeastSpentRows = 16;

bool IsRemote(const SourceView& view) {
  const auto& linked = view.source->facts().linked;
  return linked && linked->remote;
}

// Returns what tells the view from the others of its source.
Fingerprint IdOf(const SourceView& view) {
  const auto& linked = view.source->facts().linked;
  return linked ? view.columns->id().Then(*linked->generation)
                : view.columns->id();
}

template <typename Read>
absl::StatusOr<std::shared_ptr<const Partition>> Metered(LoadMeter& meter,
                                                         Read read) {
  meter.Start();
  auto partition = read();
  meter.Finish(partition.ok() ? (*partition)->bytes : 0);
  return partition;
}

template <typename Release>
PartitionCache::Hold MakeHold(Release release) {
  return {nullptr, [release = std::move(release)](const void*) { release(); }};
}

}  // namespace

struct PartitionCache::Entry {
  Key key;
  Load load;
  int64_t overhead = 0;
  int64_t bytes = 0;
  int pins = 0;
  // Whether the entry goes to `spent_`, and not to `idle_`, once it is
  // unpinned.
  bool spent = false;
  // The entry's place in `idle_`, `spent_` or `busy_`.
  std::list<Entry*>::iterator place;
  std::atomic<bool> started = false;
  bool done = false;
  absl::StatusOr<std::shared_ptr<const Partition>> result;
};

PartitionCache::PartitionCache(int64_t budget, int read_threads)
    : budget_(budget), pool_(read_threads) {}

PartitionCache::~PartitionCache() = default;

PartitionCache::Stats PartitionCache::stats() const {
  absl::MutexLock lock(mutex_);
  return {partition_bytes_ + frame_bytes_, frame_bytes_, loads_.Read().started,
          hits_, misses_};
}

int64_t PartitionCache::Cost(const SourceView& view, int64_t partition) {
  if (view.source->computed()) return 0;
  return Overhead(view) + view.source->LikelyBytes(*view.columns, partition);
}

PartitionCache::Need PartitionCache::NeedOf(const SourceView& view,
                                            int64_t partition) {
  if (view.source->computed()) return {&view, partition};
  return {&view, partition,
          Overhead(view) + view.source->MostBytes(*view.columns, partition)};
}

PartitionCache::Need PartitionCache::NeedOfRow(const SourceView& view,
                                               int64_t partition, int64_t row) {
  return {&view, partition,
          Overhead(view) + view.source->LikelyBytes(*view.columns, partition) /
                               view.source->Size(partition),
          Fingerprint().Then(view.source->Start(partition) + row),
          [this, view, partition, row] {
            return Metered(loads_, [&] {
              return view.source->ReadRow(*view.columns, partition, row);
            });
          },
          // The system's own cache has the rows of a file on a disk.
          !IsRemote(view) ||
              view.source->Bytes(*view.columns) > partition_budget()};
}

void PartitionCache::Measure(std::span<Need> needs) const {
  absl::MutexLock lock(mutex_);
  for (Need& need : needs) {
    if (need.make || need.cost == 0) continue;
    const auto found = entries_.find(Want(*need.view, need.partition).key);
    if (found != entries_.end() && found->second->done)
      need.cost = std::min(need.cost, found->second->bytes);
  }
}

PartitionCache::Wanted PartitionCache::Want(const SourceView& view,
                                            int64_t partition) {
  return {
      {view.source->id(), partition, view.source->Size(partition), IdOf(view)},
      Cost(view, partition),
      Overhead(view)};
}

PartitionCache::Load PartitionCache::LoadOf(const SourceView& view,
                                            int64_t partition) {
  return [this, view, partition] {
    return Metered(loads_,
                   [&] { return view.source->Read(*view.columns, partition); });
  };
}

PartitionCache::Wanted PartitionCache::Want(const Need& need) {
  const SourceView& view = *need.view;
  if (!need.make) return Want(view, need.partition);
  return {{view.source->id(), -1, 0, IdOf(view).Then(need.name)},
          need.cost,
          Overhead(view)};
}

PartitionCache::Load PartitionCache::LoadOf(const Need& need) {
  return need.make ? need.make : LoadOf(*need.view, need.partition);
}

bool PartitionCache::HasRoom(std::span<const Wanted> wanted) const {
  if (pinned_bytes_ == 0) return true;
  int64_t more = 0;
  for (const auto& [key, cost, overhead] : wanted) {
    auto found = entries_.find(key);
    if (found == entries_.end() || found->second->pins == 0) more += cost;
  }
  return more == 0 || pinned_bytes_ + more + frame_bytes_ <= budget_;
}

std::shared_ptr<PartitionCache::Entry> PartitionCache::Insert(
    const Wanted& wanted, Load load) {
  auto entry = std::make_shared<Entry>();
  entry->key = wanted.key;
  entry->load = std::move(load);
  entry->overhead = wanted.overhead;
  entry->bytes = wanted.cost;
  entry->place = idle_.insert(idle_.end(), entry.get());
  partition_bytes_ += entry->bytes;
  entries_.emplace(entry->key, entry);
  AddPin(*entry);
  return entry;
}

void PartitionCache::AddPin(Entry& entry) {
  if (entry.pins++ > 0) return;
  busy_.splice(busy_.end(), entry.spent ? spent_ : idle_, entry.place);
  if (entry.spent) spent_bytes_ -= entry.bytes;
  pinned_bytes_ += entry.bytes;
}

void PartitionCache::RemovePin(Entry& entry) {
  if (--entry.pins > 0) return;
  std::list<Entry*>& list = entry.spent ? spent_ : idle_;
  list.splice(list.end(), busy_, entry.place);
  if (entry.spent) spent_bytes_ += entry.bytes;
  pinned_bytes_ -= entry.bytes;
  if (!entry.result.ok()) {
    // A failed load is not kept, so that the next caller tries again.
    Entries evicted;
    Evict(entry, evicted);
  }
}

void PartitionCache::Evict(Entry& entry, Entries& evicted) {
  (entry.spent ? spent_ : idle_).erase(entry.place);
  if (entry.spent) spent_bytes_ -= entry.bytes;
  partition_bytes_ -= entry.bytes;
  evicted.push_back(std::move(entries_.extract(entry.key).mapped()));
}

void PartitionCache::Trim(Entries& evicted) {
  while (!spent_.empty() &&
         (partition_bytes_ + frame_bytes_ > budget_ ||
          (spent_bytes_ > kMostSpentBytes && spent_.size() > kLeastSpentRows)))
    Evict(*spent_.front(), evicted);
  while (partition_bytes_ + frame_bytes_ > budget_ && !idle_.empty()) {
    Evict(*idle_.front(), evicted);
  }
}

absl::StatusOr<PartitionCache::Pinned> PartitionCache::Pin(
    std::span<const Need> needs) {
  std::vector<const Need*> stored;
  for (const Need& need : needs) {
    if (!need.view->source->computed()) stored.push_back(&need);
  }
  CROUPIER_ASSIGN_OR_RETURN(Pinned pinned,
                            stored.empty() ? Pinned() : PinStored(stored));
  if (stored.size() == needs.size()) return pinned;
  std::vector<std::shared_ptr<const Partition>> all;
  all.reserve(needs.size());
  auto next = pinned.partitions.begin();
  for (const Need& need : needs) {
    const auto& [source, columns] = *need.view;
    CROUPIER_ASSIGN_OR_RETURN(
        all.emplace_back(),
        source->computed() ? source->Read(*columns, need.partition) : *next++);
  }
  pinned.partitions = std::move(all);
  return pinned;
}

absl::StatusOr<std::shared_ptr<const Partition>> PartitionCache::Read(
    const SourceView& view, int64_t partition) {
  {
    absl::MutexLock lock(mutex_);
    auto found = entries_.find(Want(view, partition).key);
    if (found != entries_.end() && found->second->done) {
      return found->second->result;
    }
  }
  return LoadOf(view, partition)();
}

absl::StatusOr<PartitionCache::Pinned> PartitionCache::PinStored(
    std::span<const Need* const> needs) {
  std::vector<Wanted> wanted;
  wanted.reserve(needs.size());
  for (const Need* need : needs) wanted.push_back(Want(*need));

  Pinned pinned;
  pinned.partitions.reserve(wanted.size());
  auto entries = std::make_shared<Entries>();
  Entries unread;
  {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    const int64_t ticket = next_ticket_++;
    while (ticket != now_serving_ || !HasRoom(wanted)) changed_.Wait(&mutex_);
    ++now_serving_;
    changed_.SignalAll();
    for (size_t i = 0; i < wanted.size(); ++i) {
      auto found = entries_.find(wanted[i].key);
      entries->push_back(found != entries_.end()
                             ? found->second
                             : Insert(wanted[i], LoadOf(*needs[i])));
      AddPin(*entries->back());
      entries->back()->spent = needs[i]->once;
      if (!entries->back()->done) unread.push_back(entries->back());
    }
    misses_ += std::ssize(unread);
    hits_ += std::ssize(wanted) - std::ssize(unread);
    Trim(evicted);
  }
  pinned.hold = MakeHold([this, entries] {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    for (const auto& entry : *entries) RemovePin(*entry);
    Trim(evicted);
    changed_.SignalAll();
  });

  FillInBackground(
      unread, std::ssize(unread) - 1,
      unread.size() > 1 && std::ranges::any_of(needs, [](const Need* need) {
        return IsRemote(*need->view);
      }));
  for (const auto& entry : unread) Fill(*entry);
  for (const auto& entry : unread) {
    absl::MutexLock lock(mutex_, absl::Condition(&entry->done));
  }
  for (const auto& entry : *entries) {
    CROUPIER_RETURN_IF_ERROR(entry->result.status());
    pinned.partitions.push_back(*entry->result);
  }
  return pinned;
}

void PartitionCache::ReadAhead(const SourceView& view,
                               std::span<const int64_t> partitions) {
  if (view.source->computed()) return;
  std::vector<Need> needs;
  needs.reserve(partitions.size());
  for (const int64_t partition : partitions)
    needs.push_back({&view, partition});
  ReadAhead(needs);
}

void PartitionCache::ReadAhead(std::span<const Need> needs) {
  if (needs.empty()) return;
  Entries unread;
  {
    Entries evicted;
    absl::MutexLock lock(mutex_);
    for (const Need& need : needs) {
      const Wanted wanted = Want(need);
      if (next_ticket_ != now_serving_ ||
          pinned_bytes_ + wanted.cost > partition_budget())
        break;
      auto found = entries_.find(wanted.key);
      if (found == entries_.end()) {
        unread.push_back(Insert(wanted, LoadOf(need)));
      } else if (found->second->pins == 0 && !found->second->spent) {
        idle_.splice(idle_.end(), idle_, found->second->place);
      }
    }
    Trim(evicted);
  }
  FillInBackground(unread, std::ssize(unread), IsRemote(*needs[0].view));
}

void PartitionCache::FillInBackground(const Entries& entries, int64_t threads,
                                      bool remote) {
  if (remote)
    absl::call_once(remote_started_, [this] {
      remote_pool_ = std::make_unique<ThreadPool>(kRemoteThreads);
    });
  ThreadPool& pool = remote ? *remote_pool_ : pool_;
  for (int64_t i = 0; i < std::min(threads, pool.threads()); ++i) {
    // The task may start late, and must not keep evicted partitions alive.
    std::vector<std::weak_ptr<Entry>> wanted(entries.begin(), entries.end());
    pool.Schedule([this, wanted = std::move(wanted)] {
      for (const auto& weak : wanted) {
        if (auto entry = weak.lock()) Fill(*entry);
      }
    });
  }
}

void PartitionCache::Fill(Entry& entry) {
  if (entry.started.exchange(true)) return;
  auto result = std::exchange(entry.load, nullptr)();
  const int64_t bytes = entry.overhead + (result.ok() ? (*result)->bytes : 0);
  absl::MutexLock lock(mutex_);
  partition_bytes_ += bytes - entry.bytes;
  pinned_bytes_ += bytes - entry.bytes;
  entry.bytes = bytes;
  entry.result = std::move(result);
  entry.done = true;
  RemovePin(entry);
  changed_.SignalAll();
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

void PartitionCache::Forget(std::span<const uint64_t> sources) {
  const absl::flat_hash_set<uint64_t> gone(sources.begin(), sources.end());
  Entries evicted;
  absl::MutexLock lock(mutex_);
  for (auto it = idle_.begin(); it != idle_.end();) {
    Entry& entry = **it++;
    if (gone.contains(std::get<0>(entry.key))) Evict(entry, evicted);
  }
}

}  // namespace croupier
