// `croupier link`.

#include <iostream>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/ingest.h"
#include "cli/progress.h"
#include "formats/link/options.h"

namespace croupier::cli {

absl::Status Link(const Client& client, const LinkFlags& flags) {
  const IngestFlags& given = flags.ingest;
  // A link has the schema and the samples that an ingest would have.
  if (given.dry_run) return Ingest(client, given);
  ingest::Settings settings = given.settings;
  settings.label_names = LabelNames(settings.label_names);
  v1::LinkRequest request;
  request.set_dataset(given.dataset);
  request.set_request_id(given.request_id);
  request.mutable_paths()->Add(given.files.begin(), given.files.end());
  request.mutable_labels_files()->Add(given.labels_files.begin(),
                                      given.labels_files.end());
  if (flags.exist_ok) request.set_mode(v1::LinkRequest::EXIST_OK);
  if (flags.moved) request.set_mode(v1::LinkRequest::MOVED);
  v1::LinkOptions& options = *request.mutable_options() =
      ingest::OptionsOf(settings);
  options.set_labels_like(given.labels_like);
  options.set_checksum(flags.checksum);
  if (given.partition_samples)
    options.set_partition_samples(*given.partition_samples);

  Progress progress;
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::LinkResponse response,
      client.Link(request, std::bind_front(&Progress::Show, &progress)));
  progress.Wipe();
  PrintNotes(response.notes());
  const v1::AppendReceipt& receipt = response.receipt();
  if (receipt.repeated()) {
    std::cout << "nothing added: an earlier call has linked these "
              << receipt.appended() << " samples to " << Quote(given.dataset)
              << '\n';
  } else {
    std::cout << (flags.moved ? "found the files again, and linked "
                              : "linked ")
              << receipt.appended() << (flags.moved ? " more" : "")
              << " samples to " << Quote(given.dataset) << ", which now has "
              << receipt.samples() << '\n';
  }
  return absl::OkStatus();
}

}  // namespace croupier::cli
