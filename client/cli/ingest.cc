#include <unistd.h>

#include <functional>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands.h"
#include "client/ingest/formats.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

// Draws on standard error if that is a terminal, and wipes its line at the end.
class Progress {
 public:
  ~Progress() { Wipe(); }

  void Show(std::string_view pass, double done) {
    const auto percent = static_cast<size_t>(done * 100);
    // The bar would end the line at 100.
    if (!terminal_ || percent >= 100 || (drawn_ && percent == bar_.current()))
      return;
    bar_.set_option(indicators::option::PrefixText(absl::StrCat(pass, " ")));
    bar_.set_progress(percent);
    drawn_ = true;
  }

  void Wipe() {
    if (std::exchange(drawn_, false)) std::cerr << "\r\033[K";
  }

 private:
  const bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool drawn_ = false;
  indicators::ProgressBar bar_{indicators::option::BarWidth(40),
                               indicators::option::ShowPercentage(true),
                               indicators::option::ShowElapsedTime(true),
                               indicators::option::Stream(std::cerr)};
};

absl::StatusOr<ingest::Input> RangeInput(const IngestFlags& flags,
                                         int64_t count) {
  const ingest::Settings& settings = flags.settings;
  if (!settings.files.empty() || settings.format ||
      !settings.labels_files.empty() || settings.csv != ingest::CsvSettings() ||
      settings.records != ingest::RecordSettings()) {
    return Invalid("--range takes no files, and none of their flags");
  }
  CROUPIER_RETURN_IF_ERROR(CheckRange("--range", count, 0, kMaxSamples));
  ingest::Input input;
  input.schema.set_range(true);
  input.read = [count](const ingest::Sink& sink) {
    v1::Samples samples;
    samples.set_count(count);
    return sink.write(samples);
  };
  return input;
}

// Columns take a role only by flag, which is easy to forget.
void HintAtRoles(const IngestFlags& flags, const v1::Schema& schema) {
  const ingest::CsvSettings& csv = flags.settings.csv;
  for (auto [role, column] :
       {std::pair{"key", &csv.key_column}, {"label", &csv.label_column}}) {
    if (column->empty() && FindField(schema, role).ok()) {
      flags.settings.note(
          absl::StrCat("the column \"", role, "\" is an ordinary field; --",
                       role, "-column ", role, " would make it the ", role));
    }
  }
}

}  // namespace

absl::Status Ingest(const Client& client, IngestFlags flags) {
  Progress progress;
  ingest::Settings& settings = flags.settings;
  settings.progress = std::bind_front(&Progress::Show, &progress);
  settings.note = [&progress](std::string_view text) {
    progress.Wipe();
    std::cerr << "note: " << text << '\n';
  };
  AppendOptions options = {.dataset = flags.dataset,
                           .request_id = flags.request_id};
  if (flags.partition_samples) {
    CROUPIER_RETURN_IF_ERROR(CheckRange(
        "--partition-samples", *flags.partition_samples, 1, kMaxSamples));
    options.partition_rule.set_max_samples(*flags.partition_samples);
  }

  const absl::StatusOr<v1::SourceInfo> existing =
      client.Describe(flags.dataset);
  if (existing.ok()) {
    settings.existing = existing->schema();
    settings.existing_labels.assign(existing->label_names().begin(),
                                    existing->label_names().end());
    const int64_t kept = existing->partition_rule().max_samples();
    if (flags.partition_samples.value_or(kept) != kept) {
      settings.note(
          "the dataset exists and keeps its partition rule, so "
          "--partition-samples has no effect");
    }
  } else if (!absl::IsNotFound(existing.status())) {
    return existing.status();
  }

  CROUPIER_ASSIGN_OR_RETURN(const ingest::Input input,
                            flags.range ? RangeInput(flags, *flags.range)
                                        : ingest::OpenInput(settings));
  options.schema = input.schema;
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::AppendReceipt receipt,
      client.Append(options, [&](Appender& appender) {
        return input.read({std::bind_front(&Appender::Write, &appender),
                           std::bind_front(&Appender::NameLabels, &appender)});
      }));
  if (!existing.ok()) HintAtRoles(flags, input.schema);
  progress.Wipe();
  if (receipt.repeated()) {
    std::cout << "nothing added: this request id has already put "
              << receipt.appended() << " samples into " << Quote(flags.dataset)
              << '\n';
  } else {
    std::cout << "ingested " << receipt.appended() << " samples into "
              << Quote(flags.dataset) << ", which now has " << receipt.samples()
              << '\n';
  }
  return absl::OkStatus();
}

}  // namespace croupier::cli
