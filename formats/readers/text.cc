#include "formats/readers/text.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "formats/arrow_status.h"
#include "formats/cells.h"
#include "formats/files/lines.h"
#include "formats/table/row_builder.h"

namespace croupier::ingest {
namespace {

class TextFile {
 public:
  TextFile(InputFile input, RowBuilder rows)
      : input_(std::move(input)), rows_(std::move(rows)) {}

  absl::Status Read(TextUnit unit) {
    CROUPIER_RETURN_IF_ERROR(unit == TextUnit::kFile ? ReadWhole()
                                                     : ReadLines(unit));
    if (more_) CROUPIER_RETURN_IF_ERROR(EndSample());
    return more_ ? rows_.Flush().status() : absl::OkStatus();
  }

  // The blank lines or files that would have been samples.
  int64_t blanks() const { return blanks_; }

 private:
  absl::Status ReadWhole() {
    for (int64_t read = kMiB; read == kMiB;) {
      CROUPIER_ASSIGN_OR_RETURN(read, input_.Read(kMiB, sample_));
      CROUPIER_RETURN_IF_ERROR(CheckSize());
    }
    if (sample_.starts_with(kByteOrderMark))
      sample_.erase(0, kByteOrderMark.size());
    if (!Trim(sample_).empty()) return absl::OkStatus();
    ++blanks_;
    sample_.clear();
    return absl::OkStatus();
  }

  absl::Status ReadLines(TextUnit unit) {
    int64_t number = 0;
    return ForEachLine(
        input_, [&](std::string_view lines, int64_t) -> absl::StatusOr<bool> {
          // A CR alone ends a line too.
          for (const std::string_view line : absl::StrSplit(lines, '\r')) {
            ++number;
            const bool blank = Trim(line).empty();
            if (blank && unit == TextUnit::kLine) ++blanks_;
            if (sample_.empty()) first_line_ = number;
            if (!blank)
              absl::StrAppend(&sample_, sample_.empty() ? "" : "\n", line);
            CROUPIER_RETURN_IF_ERROR(CheckSize());
            if (blank || unit == TextUnit::kLine)
              CROUPIER_RETURN_IF_ERROR(EndSample());
            if (!more_) break;
          }
          return more_;
        });
  }

  absl::Status CheckSize() const {
    if (std::ssize(sample_) <= kMaxSampleBytes) return absl::OkStatus();
    return OverLimit("the sample from line ", first_line_,
                     " on is larger than the limit of ",
                     FormatBytes(kMaxSampleBytes));
  }

  absl::Status EndSample() {
    if (sample_.empty()) return absl::OkStatus();
    // Text in UTF-16 with no byte-order mark may well be valid UTF-8.
    if (absl::StrContains(sample_, '\0'))
      return Invalid("the sample from line ", first_line_,
                     " on has a zero byte; save the text as UTF-8");
    CROUPIER_RETURN_IF_ERROR(rows_.AddString(0, sample_));
    CROUPIER_ASSIGN_OR_RETURN(
        more_, rows_.EndRow(absl::StrCat("line ", first_line_),
                            std::ssize(sample_), input_.position()));
    sample_.clear();
    return absl::OkStatus();
  }

  InputFile input_;
  RowBuilder rows_;
  std::string sample_;
  int64_t first_line_ = 1;
  int64_t blanks_ = 0;
  bool more_ = true;
};

}  // namespace

absl::StatusOr<TableOpener> OpenText(const Settings& settings) {
  const auto schema =
      arrow::schema({arrow::field("text", arrow::large_utf8())});
  const TextUnit unit = settings.text_unit.value_or(TextUnit::kLine);
  return [&settings, schema, unit,
          blanks = std::make_shared<int64_t>()](size_t index) {
    auto read = [=, &settings](const std::set<std::string>&,
                               const RowVisitor& visit) -> absl::Status {
      CROUPIER_ASSIGN_OR_RETURN(InputFile input,
                                InputFile::Open(settings.files[index]));
      CROUPIER_ASSIGN_OR_RETURN(RowBuilder rows,
                                RowBuilder::Make(schema, visit));
      TextFile file(std::move(input), std::move(rows));
      CROUPIER_RETURN_IF_ERROR(file.Read(unit));
      *blanks = (index == 0 ? 0 : *blanks) + file.blanks();
      if (index + 1 == settings.files.size() && *blanks > 0)
        settings.note(absl::StrCat("blank ",
                                   unit == TextUnit::kFile ? "files" : "lines",
                                   " left out: ", *blanks));
      return absl::OkStatus();
    };
    return Table{schema, read, [](const Column&) { return false; }};
  };
}

}  // namespace croupier::ingest
