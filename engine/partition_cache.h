// The partitions in memory, shared by all streams under one budget.

#ifndef CROUPIER_ENGINE_PARTITION_CACHE_H_
#define CROUPIER_ENGINE_PARTITION_CACHE_H_

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "engine/load_meter.h"
#include "samples/partition.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Some columns of a source.
struct SourceView {
  std::shared_ptr<const PartitionedSource> source;
  std::shared_ptr<const ColumnSet> columns;
};

// Thread-safe. The least recently used partitions make way for new ones.
//
// Partitions are pinned only while a frame is being made, and all at once. So
// whoever waits for room waits for work that ends by itself, and never for a
// client: there is no deadlock, and a stalled stream delays nobody.
class PartitionCache {
 public:
  using Load =
      std::function<absl::StatusOr<std::shared_ptr<const Partition>>()>;

  // A hold undoes a Pin or a ChargeFrame when it is destroyed. It must be
  // destroyed before the cache is.
  using Hold = std::shared_ptr<const void>;

  struct Pinned {
    std::vector<std::shared_ptr<const Partition>> partitions;
    Hold hold;
  };

  // Asks for one partition of a view. If `make` is set, it asks instead for the
  // excerpt that `make` puts together by calling Read. Callers that give the
  // same `name` share one excerpt.
  struct Need {
    const SourceView* view;
    int64_t partition = 0;
    // The most bytes that the partition can take, or those that making the
    // excerpt takes.
    int64_t cost = 0;
    Fingerprint name;
    Load make;
    // Whether it is unlikely to be wanted again after this frame.
    bool once = false;
    // Whether another member of a pool sends these samples. Such a need must
    // not be given to the cache.
    bool elsewhere = false;
  };

  struct Stats {
    int64_t bytes;
    int64_t frame_bytes;
    int64_t loads;
    // These count the partitions that Pin found in memory, and those that it
    // had to wait for.
    int64_t hits;
    int64_t misses;
  };

  PartitionCache(int64_t budget, int read_threads);
  ~PartitionCache();

  int64_t budget() const { return budget_; }
  // Frames should keep within frame_budget(), and partitions get the rest.
  int64_t frame_budget() const { return budget_ / 4; }
  int64_t partition_budget() const { return budget_ - frame_budget(); }
  // In a pool, the shares of a window differ by chance. One that has the cache
  // to itself may therefore take some of the frames' part too.
  int64_t share_budget() const { return budget_ - frame_budget() / 2; }
  // Returns a budget whose partition_budget() is at least `bytes`.
  static int64_t BudgetFor(int64_t bytes) { return bytes + bytes / 3 + 1; }
  Stats stats() const;
  LoadMeter::Reading loads() const { return loads_.Read(); }

  // Returns the bytes that a partition counts for against the budget, until it
  // has been read and its size is known.
  static int64_t Cost(const SourceView& view, int64_t partition);
  // Returns the part of Cost that is for bookkeeping, which can outweigh a tiny
  // partition.
  static int64_t Overhead(const SourceView& view) {
    return 512 + 256 * std::ssize(view.columns->specs());
  }

  // `view` must outlive the result.
  static Need NeedOf(const SourceView& view, int64_t partition);

  // Asks for one row of a partition, as a partition of its own.
  Need NeedOfRow(const SourceView& view, int64_t partition, int64_t row);

  // Lowers the cost of each need that is in memory to its real size.
  void Measure(std::span<Need> needs) const;

  // Blocks until the partitions are in memory. A partition that several callers
  // want is read once. Hold the result briefly, and only one at a time.

  absl::StatusOr<Pinned> Pin(std::span<const Need> needs);

  // Returns the partition from memory if it is there. Otherwise reads it from
  // disk, and does not keep it.
  absl::StatusOr<std::shared_ptr<const Partition>> Read(const SourceView& view,
                                                        int64_t partition);

  // Starts to read the partitions, as far as there is room. Never blocks.
  void ReadAhead(const SourceView& view, std::span<const int64_t> partitions);

  // The same for needs of one view. A `make` must own all that it refers to.
  void ReadAhead(std::span<const Need> needs);

  // Counts a queued frame against the budget. Never blocks.
  Hold ChargeFrame(int64_t bytes);

  // Frees the partitions of deleted sources that are not in use.
  void Forget(std::span<const uint64_t> sources);

 private:
  // A key has the source's id, the partition's number, its count of samples
  // (since the last partition can grow), and the columns' id. An excerpt has
  // the number -1 and the count 0, and its name is mixed into the columns' id.
  using Key = std::tuple<uint64_t, int64_t, int64_t, Fingerprint>;
  struct Wanted {
    Key key;
    int64_t cost;
    int64_t overhead;
  };
  struct Entry;
  using Entries = std::vector<std::shared_ptr<Entry>>;

  static Wanted Want(const SourceView& view, int64_t partition);
  static Wanted Want(const Need& need);
  Load LoadOf(const SourceView& view, int64_t partition);
  Load LoadOf(const Need& need);
  // Like Pin, but none of the needs may be of a computed source.
  absl::StatusOr<Pinned> PinStored(std::span<const Need* const> needs);
  bool HasRoom(std::span<const Wanted> wanted) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The new entry is pinned until it has been loaded.
  std::shared_ptr<Entry> Insert(const Wanted& wanted, Load load)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AddPin(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemovePin(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // These move entries to `evicted`, to be freed outside the lock.
  void Evict(Entry& entry, Entries& evicted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Trim(Entries& evicted) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Loads the entry, unless another thread has started to.
  void Fill(Entry& entry);
  void FillInBackground(const Entries& entries, int64_t threads, bool remote);

  const int64_t budget_;

  LoadMeter loads_;

  mutable absl::Mutex mutex_;
  absl::CondVar changed_;
  absl::flat_hash_map<Key, std::shared_ptr<Entry>> entries_
      ABSL_GUARDED_BY(mutex_);
  // `idle_` has the unpinned entries, least recently used first, and `busy_`
  // has the pinned ones.
  std::list<Entry*> idle_ ABSL_GUARDED_BY(mutex_);
  std::list<Entry*> busy_ ABSL_GUARDED_BY(mutex_);
  // These unpinned entries were needed once, and go first.
  std::list<Entry*> spent_ ABSL_GUARDED_BY(mutex_);
  int64_t spent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t partition_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t pinned_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t frame_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t hits_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t misses_ ABSL_GUARDED_BY(mutex_) = 0;
  // Callers of Pin get room in the order they came, so that none starves.
  int64_t next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t now_serving_ ABSL_GUARDED_BY(mutex_) = 0;

  // The pools are declared last, so that their tasks end before the other
  // members are destroyed. Reads over the network mostly wait, and so have many
  // threads, which start when they are first needed.
  ThreadPool pool_;
  absl::once_flag remote_started_;
  std::unique_ptr<ThreadPool> remote_pool_;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_PARTITION_CACHE_H_
