#ifndef CROUPIER_FORMATS_LINK_INDEXER_H_
#define CROUPIER_FORMATS_LINK_INDEXER_H_

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "formats/input.h"
#include "formats/link/location_reader.h"

namespace croupier::ingest {

// Receives the index of some files.
struct IndexSink {
  // Takes a partition: where its fields are, its samples without their fields,
  // and the size of each field's values.
  std::function<absl::Status(const linked::Location&, v1::Samples,
                             std::span<const int64_t> field_bytes)>
      add_partition;
  // Takes a file, after its partitions.
  std::function<void(linked::LinkedFile)> add_file;
  std::function<absl::Status(std::span<const std::string>)> name_labels;
};

// Pairs the samples that the readers give with the layouts of their files, and
// so makes partitions. The arguments must outlive it.
class Indexer {
 public:
  // `input` has been opened with `settings`. Its recipe must have its options.
  Indexer(const Settings& settings, const Input& input,
          std::vector<linked::LinkedFile> files, const LocationReader& reader,
          const IndexSink& sink);

  absl::Status BeginFile(size_t index, FileLayout layout);
  absl::Status Write(v1::Samples samples);
  // Ends the last file, and returns the recipe that the partitions name.
  absl::StatusOr<std::string> Finish();

  // Returns whether every file so far can be read by row.
  bool reads_rows() const { return reads_rows_; }

 private:
  absl::Status EndFile();
  absl::Status FindRawField();
  bool IsReference(int field) const;

  absl::Status WriteByLayout(const v1::Samples& samples);
  absl::Status WriteByReference(const v1::Samples& samples);
  absl::Status EndReferences();

  // Completes the location of the pending samples, and passes them on.
  absl::Status EndPartition(linked::Location location);
  std::vector<int64_t> FieldBytes(const linked::Location& location) const;
  absl::Status ReadThrough(linked::Location& location, int64_t bytes) const;

  const Settings& settings_;
  const Input& input_;
  const LocationReader& reader_;
  const IndexSink& sink_;
  std::vector<linked::LinkedFile> files_;
  linked::Recipe recipe_;
  Fingerprint recipe_hash_;
  // The schema of the samples that are written.
  v1::Schema schema_;
  bool reads_rows_ = true;

  // These describe the present file. `common_` has what its locations share.
  std::optional<size_t> file_;
  FileLayout layout_;
  linked::Location common_;
  std::optional<int> raw_field_;
  size_t next_location_ = 0;
  int64_t rows_ = 0;

  v1::Samples pending_;
  int64_t pending_bytes_ = 0;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_INDEXER_H_
