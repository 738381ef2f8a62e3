#include "formats/raw/modyn.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/files/folder.h"
#include "formats/files/input_file.h"
#include "formats/files/lines.h"
#include "formats/raw/records.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Gathers samples, and writes them about a mebibyte at a time.
class Batcher {
 public:
  explicit Batcher(const Sink& sink) : sink_(sink) {}

  absl::Status Add(const File& file, int64_t label, std::string_view data) {
    if (samples_.count() == 0) samples_.add_fields();
    samples_.set_count(samples_.count() + 1);
    samples_.add_labels(label);
    samples_.add_timestamps(file.modified.value_or(0));
    samples_.mutable_fields(0)->add_lengths(data.size());
    values_.append(data);
    return std::ssize(values_) + 32 * samples_.count() < kMiB ? absl::OkStatus()
                                                              : Flush();
  }

  absl::Status Flush() {
    if (samples_.count() == 0) return absl::OkStatus();
    samples_.mutable_fields(0)->set_values(
        absl::Cord(std::exchange(values_, {})));
    return sink_.write(std::exchange(samples_, {}));
  }

 private:
  const Sink& sink_;
  v1::Samples samples_;
  std::string values_;
};

absl::Status TooLarge(std::string_view what) {
  return OverLimit(what, " is larger than the limit of ",
                   FormatBytes(kMaxSampleBytes), " for a sample");
}

std::string WithDot(std::string_view ending) {
  return absl::StrCat(".", absl::StripPrefix(ending, "."));
}

// Returns a copy of the settings whose files are in order of time.
absl::StatusOr<std::shared_ptr<Settings>> ByTime(const Settings& settings) {
  for (const File& file : settings.files) {
    if (!file.modified)
      return Invalid(
          Quote(file.name),
          " has no time of change, which would be its samples' timestamp");
  }
  auto sorted = std::make_shared<Settings>(settings);
  std::ranges::stable_sort(sorted->files, {}, &File::modified);
  return sorted;
}

absl::StatusOr<Input> OpenBytes(const Settings& settings,
                                absl::Status (*read)(const Settings&,
                                                     const File&, Batcher&)) {
  CROUPIER_ASSIGN_OR_RETURN(const auto sorted, ByTime(settings));
  Input input;
  input.schema.set_labels(v1::Schema::INTEGER_LABELS);
  input.schema.set_timestamps(true);
  *input.schema.add_fields() = BytesField("data");
  input.read = [sorted, read](const Sink& sink) -> absl::Status {
    Batcher batcher(sink);
    CROUPIER_RETURN_IF_ERROR(ForEachFile(
        *sorted, "ingesting", [&](size_t index, const Report& report) {
          report(0);
          return read(*sorted, sorted->files[index], batcher);
        }));
    return batcher.Flush();
  };
  return input;
}

absl::StatusOr<int64_t> ReadLabel(const std::string& name) {
  constexpr int64_t kMostBytes = 256;
  CROUPIER_ASSIGN_OR_RETURN(const File file, FindFile(name));
  if (file.size > kMostBytes)
    return Invalid("it is too long to be one integer");
  CROUPIER_ASSIGN_OR_RETURN(const std::string text, ReadAt(file, 0, file.size));
  return ParseInteger(
      absl::StripAsciiWhitespace(absl::StripPrefix(text, kByteOrderMark)), '.');
}

absl::Status ReadSampleFile(const Settings& settings, const File& file,
                            Batcher& batcher) {
  if (file.size > kMaxSampleBytes) return TooLarge("it");
  const std::string name = std::filesystem::path(file.name).replace_extension(
      WithDot(settings.modyn.label_ending));
  if (name == file.name)
    return Invalid("it is a label's file, and not a sample's");
  CROUPIER_ASSIGN_OR_RETURN(
      const int64_t label,
      Annotate(ReadLabel(name), "its label's file " + Quote(name)));
  CROUPIER_ASSIGN_OR_RETURN(const std::string data, ReadAt(file, 0, file.size));
  return batcher.Add(file, label, data);
}

absl::Status AddLine(const Settings& settings, const File& file,
                     std::string_view line, Batcher& batcher) {
  const std::string delimiter(1, settings.csv.delimiter.value_or(','));
  const int64_t index = settings.modyn.label_index.value_or(0);
  std::vector<std::string_view> cells = absl::StrSplit(line, delimiter);
  const absl::StatusOr<int64_t> label =
      index < std::ssize(cells) && cells.size() > 1
          ? ParseInteger(cells[index], '.')
          : Invalid("it has too few cells: ", cells.size());
  if (!label.ok())
    return Invalid(label.status().message(),
                   "; check --label-index, --delimiter and --header-row");
  cells.erase(cells.begin() + index);
  return batcher.Add(file, *label, absl::StrJoin(cells, delimiter));
}

absl::Status ReadLines(const Settings& settings, const File& file,
                       Batcher& batcher) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  const std::string blank = {' ', '\t', settings.csv.delimiter.value_or(',')};
  return ForEachLine(
      input,
      [&](std::string_view line, int64_t number) -> absl::StatusOr<bool> {
        if (number <= settings.csv.header_row.value_or(0) ||
            line.find_first_not_of(blank) == line.npos)
          return true;
        const absl::Status status =
            absl::StrContains(line, '\r')
                ? Invalid(
                      "it has a carriage return within it: lines must end in "
                      "LF or CRLF")
                : AddLine(settings, file, line, batcher);
        if (status.ok()) return true;
        return Annotate(status, absl::StrCat("line ", number));
      });
}

}  // namespace

absl::Status AddModynFolder(const File& folder, Settings& settings) {
  std::string ending = settings.modyn.file_ending;
  if (ending.empty() && settings.format == Format::kModynFiles)
    return Invalid("give --file-ending, the ending of the samples' files");
  if (ending.empty())
    ending = settings.format == Format::kModynCsv ? "csv" : "bin";
  ending = WithDot(ending);
  const size_t before = settings.files.size();
  LeftOut others;
  CROUPIER_RETURN_IF_ERROR(WalkFolder(
      folder,
      [&](const File& file) {
        if (absl::EndsWithIgnoreCase(file.name, ending)) {
          settings.files.push_back(file);
        } else if (!file.name.ends_with(WithDot(settings.modyn.label_ending))) {
          others.Add(file.inner);
        }
        return absl::OkStatus();
      },
      std::bind_front(&LeftOut::RemoveHidden, &others)));
  if (settings.files.size() == before)
    return Invalid("the folder has no file whose name ends in ", Quote(ending));
  others.Note(settings, folder, "hidden and other files");
  return absl::OkStatus();
}

absl::StatusOr<Input> OpenModynFiles(const Settings& settings) {
  return OpenBytes(settings, ReadSampleFile);
}

absl::StatusOr<Input> OpenModynCsv(const Settings& settings) {
  if (settings.modyn.label_index.value_or(-1) < 0)
    return Invalid(
        "modyn-csv needs --label-index, the label's column, counted from 0");
  if (settings.csv.decimal_mark)
    return Invalid(
        "modyn-csv keeps a line as it is, so --decimal-mark does not apply");
  return OpenBytes(settings, ReadLines);
}

absl::StatusOr<Input> OpenModynBinary(const Settings& settings) {
  if (settings.records.label_size == 0)
    return Invalid("modyn-binary needs --label-size");
  CROUPIER_ASSIGN_OR_RETURN(const auto sorted, ByTime(settings));
  // Modyn takes eight bytes as an int64, and fewer as unsigned.
  sorted->records.unsigned_labels = settings.records.label_size < 8;
  CROUPIER_ASSIGN_OR_RETURN(Input input, OpenRecords(*sorted));
  input.schema.set_timestamps(true);
  input.read = [sorted](const Sink& sink) {
    return ForEachFile(*sorted, "ingesting",
                       [&](size_t index, InputFile& file) {
                         auto stamp = [&](v1::Samples samples) {
                           samples.mutable_timestamps()->Resize(
                               samples.labels_size(),
                               sorted->files[index].modified.value_or(0));
                           return sink.write(samples);
                         };
                         return ReadRecords(sorted->records, file, {stamp});
                       });
  };
  return input;
}

}  // namespace croupier::ingest
