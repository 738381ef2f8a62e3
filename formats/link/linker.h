#ifndef CROUPIER_FORMATS_LINK_LINKER_H_
#define CROUPIER_FORMATS_LINK_LINKER_H_

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "formats/label_names.h"
#include "formats/link/indexer.h"
#include "proto/link.pb.h"

namespace croupier::ingest {

// Makes the index of some files, with the readers and the planner of an ingest.
// Call Find, Plan and Run in that order, within a RootScope. Run may be called
// again.
class Linker {
 public:
  // `settings` has the callbacks for progress and notes. `reader` must outlive
  // the linker.
  Linker(Settings settings, const LocationReader& reader)
      : settings_(std::move(settings)), reader_(reader) {}
  Linker(const Linker&) = delete;
  Linker& operator=(const Linker&) = delete;

  // Finds the request's files, and refuses those that cannot be read in place.
  // Returns a hash that changes when any of them does.
  absl::StatusOr<Fingerprint> Find(const v1::LinkRequest& request,
                                   const v1::LinkOptions& options);

  // Settles the schema. `existing` is the dataset, if the files are to fit it.
  absl::StatusOr<v1::Schema> Plan(const v1::SourceInfo* existing,
                                  const v1::PartitionRule& rule,
                                  const Catalog& catalog);

  // Gives the index to `sink`, and returns the recipe that it names.
  absl::StatusOr<std::string> Run(const IndexSink& sink);

  const std::vector<File>& files() const { return settings_.files; }
  // A folder whose metadata tables name its files has the format "media".
  std::string format() const;
  // Returns whether Run has found that all the files can be read by row.
  bool reads_rows() const { return reads_rows_; }

 private:
  Settings settings_;
  const LocationReader& reader_;
  v1::LinkOptions options_;
  Linking linking_;
  std::vector<linked::LinkedFile> sampled_;
  Input input_;
  bool reads_rows_ = false;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_LINKER_H_
