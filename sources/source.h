#ifndef CROUPIER_SOURCES_SOURCE_H_
#define CROUPIER_SOURCES_SOURCE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "order/cursor.h"
#include "proto/croupier.pb.h"
#include "samples/column_set.h"
#include "sources/source_order.h"

namespace croupier {

class PartitionedSource;

// Anything that a job can stream, as it was at one moment. A source never
// changes, and an append makes a new one, so all methods are thread-safe with
// no lock. It is always owned by a shared_ptr.
//
// docs/architecture.md says how to add a kind.
class Source : public std::enable_shared_from_this<Source> {
 public:
  // What a source knows if its values lie in linked files.
  struct Linked {
    // Whether one row can be read without the rest of its partition.
    bool reads_rows = false;
    // Whether a read mostly waits for the network.
    bool remote = false;
    // Counts the times that the files have been linked again, which outdates
    // what was read before. A dataset's lengths and selections share it.
    std::shared_ptr<std::atomic<int64_t>> generation;
  };

  // What every kind of source knows of itself.
  struct Facts {
    // The id is unique among the sources and pipelines of this process.
    uint64_t id = 0;
    std::string name;
    v1::Schema schema;
    v1::PartitionRule rule;
    int64_t samples = 0;
    std::vector<std::string> label_names;
    // The size of all the values of each field. It is exact for a dataset, and
    // an estimate for other kinds.
    std::vector<int64_t> field_bytes;
    // Sources with equal identities give equal batches.
    Fingerprint identity;
    // The identities that the source would have without some of the annotations
    // under it. A source that really has one of them has the same order.
    std::vector<Fingerprint> former;
    // Whether a key can stand for several samples, which are then consecutive.
    bool repeats = false;
    // The id of the request that made the source, if there was one.
    std::string request_id;
    // A hash of that request's arguments.
    std::string arguments;
    // The pipeline whose trigger made the source, if there was one.
    std::string pipeline;
    std::optional<Linked> linked;
    // All the lengths of a dataset share this flag.
    std::shared_ptr<std::atomic<bool>> deleted =
        std::make_shared<std::atomic<bool>>(false);
  };

  explicit Source(Facts facts) : facts_(std::move(facts)) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const Facts& facts() const { return facts_; }
  uint64_t id() const { return facts_.id; }
  const std::string& name() const { return facts_.name; }
  const v1::Schema& schema() const { return facts_.schema; }
  const v1::PartitionRule& rule() const { return facts_.rule; }
  int64_t samples() const { return facts_.samples; }
  const Fingerprint& identity() const { return facts_.identity; }

  // The kind is for messages, listings and stored records. Reading never
  // depends on it.
  virtual v1::SourceInfo::Kind kind() const = 0;

  virtual const std::vector<std::string>& label_names() const {
    return facts_.label_names;
  }

  // Returns the number of samples in one epoch, or of buckets if it has those.
  virtual int64_t length() const { return samples(); }

  // Returns the identity that the source had when an epoch had `length`
  // samples, or one that no source has if it never had that length. `length`
  // is at most samples(). May block on the disk.
  virtual absl::StatusOr<Fingerprint> IdentityAt(int64_t length) const;

  // Returns IdentityAt(length), and then the former identities at that length.
  // A job that has any of them can go on in this source.
  virtual absl::StatusOr<std::vector<Fingerprint>> IdentitiesAt(
      int64_t length) const;

  // Returns the order of the epoch that `start` is in. The cursor's identity
  // and length must be this source's. `first_epoch` is the epoch at which the
  // job came to this source, which is 0 unless the job follows a pipeline.
  // Fails if the cursor's window is too large. `orders` outlives the result.
  // It ignores the cursor's change, which ChangedOrder applies.
  virtual absl::StatusOr<SourceOrder> Order(OrderCache& orders,
                                            const Cursor& start,
                                            int64_t first_epoch) const = 0;

  // Returns the window of a stream that asks for none. It depends only on what
  // the identity covers, and is a stored format.
  int64_t default_window() const;

  // Returns the sources whose partitions hold this one's samples, in the order
  // that SourceOrder::parts() has.
  virtual std::vector<std::shared_ptr<const PartitionedSource>> Parts()
      const = 0;

  // Returns this source for work by key or by partition. FAILED_PRECONDITION,
  // with what to name in its place, if it has no keys of its own.
  virtual absl::StatusOr<std::shared_ptr<const PartitionedSource>>
  AsPartitioned() const = 0;

  // Returns whether this source draws, directly or not, on another with that
  // id.
  virtual bool Uses(uint64_t /*source*/) const { return false; }

  // Fills in what a listing shows of the source.
  virtual void Summarize(v1::SourceInfo& info) const;
  // Fills in everything but the label counts.
  virtual void Describe(v1::SourceInfo& info) const;

  // Returns the size of `columns` over all the samples.
  int64_t Bytes(const ColumnSet& columns) const;
  // Returns the mean size of `columns` in one sample, which is above 0.
  int64_t MeanSampleBytes(const ColumnSet& columns) const;

  // NOT_FOUND once MarkDeleted has been called on any length of the source.
  absl::Status CheckExists() const;
  void MarkDeleted() const { *facts_.deleted = true; }

  // Returns the kind as a word, such as `dataset`.
  std::string KindName() const;
  // Returns the kind and the name for a message, such as `dataset "images"`.
  std::string DisplayName() const;

 protected:
  virtual int64_t ComputeDefaultWindow() const = 0;

 private:
  const Facts facts_;
  mutable absl::once_flag window_computed_;
  mutable int64_t default_window_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_SOURCE_H_
