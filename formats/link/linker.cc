#include "formats/link/linker.h"

#include <set>

#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/find_input.h"
#include "formats/formats.h"
#include "formats/link/file_hashes.h"
#include "formats/link/options.h"

namespace croupier::ingest {
namespace {

absl::Status CheckInPlace(const Settings& settings) {
  const Format format = settings.format.value_or(Format::kCsv);
  if (!settings.media && (IsModyn(format) || format == Format::kCsv ||
                          format == Format::kText || format == Format::kIdx))
    return Invalid(QuotePath(settings.files[0].name), " has the format ",
                   NameOf(format),
                   ", which cannot be read in place: ingest it");
  std::set<std::string> names;
  for (const File& file : settings.files) {
    if (!file.is_folder && IsCompressed(file.name))
      return Invalid(QuotePath(file.name),
                     " is compressed as a whole, and so cannot be read in "
                     "place: ingest it, or unpack it");
    if (!names.insert(RealName(file.name)).second)
      return Invalid(QuotePath(file.name),
                     " is named twice, which would repeat its samples");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Fingerprint> Linker::Find(const v1::LinkRequest& request,
                                         const v1::LinkOptions& options) {
  if (request.paths().empty()) return Invalid("give files to link");
  options_ = options;
  CROUPIER_RETURN_IF_ERROR(ApplyOptions(options, settings_));
  settings_.progress("listing", 0);
  CROUPIER_RETURN_IF_ERROR(FindInput(
      std::vector(request.paths().begin(), request.paths().end()),
      std::vector(request.labels_files().begin(), request.labels_files().end()),
      settings_));
  CROUPIER_RETURN_IF_ERROR(CheckInPlace(settings_));
  linking_.by_reference = settings_.media ||
                          settings_.format == Format::kImages ||
                          settings_.format == Format::kWebDataset;
  settings_.link = &linking_;
  return HashListing(settings_);
}

std::string Linker::format() const {
  return settings_.media ? "media"
                         : NameOf(settings_.format.value_or(Format::kCsv));
}

absl::StatusOr<v1::Schema> Linker::Plan(const v1::SourceInfo* existing,
                                        const v1::PartitionRule& rule,
                                        const Catalog& catalog) {
  linking_.rule = rule;
  if (existing != nullptr) {
    settings_.existing = existing->schema();
    settings_.existing_labels.assign(existing->label_names().begin(),
                                     existing->label_names().end());
  }
  if (!options_.labels_like().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(settings_.label_names,
                              LabelsLike(catalog, options_.labels_like()));
  }
  // The stamps are taken first, so that any later change is noticed.
  CROUPIER_ASSIGN_OR_RETURN(sampled_, SampleFiles(settings_));
  CROUPIER_ASSIGN_OR_RETURN(input_, OpenInput(settings_));
  CROUPIER_ASSIGN_OR_RETURN(input_, NumberClasses(settings_, input_, catalog));
  v1::LinkOptions& kept = *input_.recipe.mutable_options() = options_;
  kept.set_format(NameOf(settings_.format.value_or(Format::kCsv)));
  kept.clear_label_names();
  return input_.schema;
}

absl::StatusOr<std::string> Linker::Run(const IndexSink& sink) {
  Indexer indexer(settings_, input_, sampled_, reader_, sink);
  linking_.begin_file = std::bind_front(&Indexer::BeginFile, &indexer);
  CROUPIER_RETURN_IF_ERROR(input_.read(
      {std::bind_front(&Indexer::Write, &indexer), sink.name_labels}));
  reads_rows_ = indexer.reads_rows();
  return indexer.Finish();
}

}  // namespace croupier::ingest
