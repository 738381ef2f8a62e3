#ifndef CROUPIER_SOURCES_PARTITIONED_SOURCE_H_
#define CROUPIER_SOURCES_PARTITIONED_SOURCE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/status/statusor.h"
#include "order/layout.h"
#include "samples/partition.h"
#include "sources/partition_table.h"
#include "sources/source.h"

namespace croupier {

// TryLookUp gives this for a key that the source lacks.
inline constexpr int64_t kNoSample = -1;

// Some consecutive entries of one partition of a Layout.
struct EntryRun {
  int64_t first = 0;
  int64_t count = 0;
};

// A source whose samples have distinct places: they are numbered from 0, lie in
// consecutive partitions, and can be found by key. Every kind but the mixture
// is one, and the engine reads nothing else.
class PartitionedSource : public Source {
 public:
  // With a `uniform_size` above 0, every partition but the last has that many
  // samples, and `table` may be empty if no field is variable.
  PartitionedSource(Facts facts, int64_t uniform_size, PartitionTable table)
      : Source(std::move(facts)),
        uniform_size_(uniform_size),
        table_(std::move(table)) {}

  int64_t uniform_size() const { return uniform_size_; }
  const PartitionTable& table() const { return table_; }

  int64_t partitions() const;
  // Returns the number of samples before a partition. Start(partitions()) is
  // samples().
  int64_t Start(int64_t partition) const;
  int64_t Size(int64_t partition) const {
    return Start(partition + 1) - Start(partition);
  }
  int64_t PartitionOf(int64_t sample) const;
  // Returns the layout of the first `length` samples or, if the schema has
  // buckets, of the buckets. It keeps this alive.
  virtual Layout LayoutOf(int64_t length) const;
  // If the schema has buckets, returns the row at which each of a partition's
  // buckets ends.
  virtual std::span<const uint32_t> BucketEnds(int64_t /*partition*/) const {
    return {};
  }

  // Returns the size of the values of all the variable fields in a partition.
  // A source that takes only some of a dataset's rows gives an upper bound.
  int64_t VariableBytes(int64_t partition) const;
  // Returns an upper bound on the size of `columns` in a partition. One
  // variable field counts as all of them.
  int64_t MostBytes(const ColumnSet& columns, int64_t partition) const;
  // Like MostBytes, but takes the rows of a source that has only some of a
  // dataset's to be of the usual size.
  int64_t LikelyBytes(const ColumnSet& columns, int64_t partition) const {
    return BytesOf(columns,
                   {Size(partition),
                    columns.variable() ? LikelyVariableBytes(partition) : 0});
  }
  // Returns a bound on LikelyBytes over all partitions. Only the first call
  // passes over them.
  int64_t LargestLikelyBytes(const ColumnSet& columns) const;

  // Returns whether Read computes its answer in constant time and memory. Such
  // partitions are neither cached nor read ahead.
  virtual bool computed() const { return false; }

  // Returns the dataset that holds the samples and their scores. A dataset
  // returns itself.
  virtual const PartitionedSource& dataset() const { return *this; }

  // Returns how the source packs or buckets its parent, or null if it does not.
  virtual const v1::Packing* packing() const { return nullptr; }
  // Returns the source that this one is made of, or null for a dataset.
  virtual const PartitionedSource* parent() const { return nullptr; }
  bool Uses(uint64_t source) const final;

  // Reads one partition, with a chunk for each of `columns`. It blocks on the
  // disk each time: streams go through a PartitionCache. DATA_LOSS for damage.
  virtual absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const = 0;

  // Returns a partition that has just one row of another. It is cheaper than
  // Read only if Facts::linked says that rows can be read.
  virtual absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const;

  // Returns whether the default window follows from the partitions' sizes.
  bool sizes_window() const { return facts().linked || packing() != nullptr; }
  // Returns the default window of the source's first `samples` samples.
  virtual int64_t DefaultWindowOf(int64_t samples) const;

  // Replaces each key by the number of its first sample, or by kNoSample.
  virtual absl::Status TryLookUp(std::span<int64_t> keys) const = 0;
  // Does the same, but NOT_FOUND names a missing key.
  absl::Status LookUp(std::span<int64_t> keys) const;
  // Returns how many consecutive samples, from one that a lookup gave, have
  // its key.
  virtual absl::StatusOr<int64_t> CountRepeats(int64_t /*sample*/) const {
    return 1;
  }

  // Returns the entries of the layout that deal a key: its samples, or else the
  // packs or buckets that have it.
  virtual absl::StatusOr<std::vector<EntryRun>> FindDealt(int64_t key) const;

  // Returns whether the source stores anything of its own for each partition.
  virtual bool stores_partitions() const { return false; }
  // DATA_LOSS unless what it stores for the partition matches its hash.
  virtual absl::Status CheckPartition(int64_t /*partition*/) const {
    return absl::OkStatus();
  }

  // Fails unless the files that hold the partition's values can be read, and
  // are as they were linked.
  virtual absl::Status CheckFiles(int64_t /*partition*/) const {
    return absl::OkStatus();
  }

  // DATA_LOSS unless the source's own index of keys, if it has one, matches its
  // samples.
  virtual absl::Status CheckIndex() const { return absl::OkStatus(); }

  absl::StatusOr<SourceOrder> Order(OrderCache& orders, const Cursor& start,
                                    int64_t first_epoch) const override;
  std::vector<std::shared_ptr<const PartitionedSource>> Parts() const final {
    return {Shared()};
  }
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> AsPartitioned()
      const final {
    return Shared();
  }
  void Summarize(v1::SourceInfo& info) const override;

 protected:
  int64_t ComputeDefaultWindow() const final {
    return DefaultWindowOf(samples());
  }

  virtual int64_t LikelyVariableBytes(int64_t partition) const {
    return VariableBytes(partition);
  }

  // Returns the order of an epoch that starts `offset` positions into the
  // shuffle number `pass` of the first `samples` samples.
  absl::StatusOr<SourceOrder> OrderFrom(OrderCache& orders, const Cursor& start,
                                        int64_t samples, int64_t pass,
                                        int64_t offset) const;

  // Returns the table of `whole`'s first `samples` samples.
  static PartitionTable TableUpTo(const PartitionedSource& whole,
                                  int64_t samples);

  // Returns the name of a partition for a message.
  std::string PartitionName(int64_t partition) const;

  std::shared_ptr<const PartitionedSource> Shared() const {
    return {shared_from_this(), this};
  }

 private:
  struct Extent {
    int64_t samples = 0;
    int64_t variable_bytes = 0;
  };

  static int64_t BytesOf(const ColumnSet& columns, const Extent& extent) {
    return extent.samples * columns.fixed_bytes() +
           (columns.variable() ? extent.variable_bytes : 0);
  }

  const int64_t uniform_size_;
  const PartitionTable table_;
  mutable absl::once_flag measured_;
  mutable Extent largest_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_PARTITIONED_SOURCE_H_
