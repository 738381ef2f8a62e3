#include "formats/readers/webdataset.h"

#include <arrow/array/builder_primitive.h>

#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/fingerprint.h"
#include "formats/arrow_status.h"
#include "formats/files/folder.h"
#include "formats/link/references.h"
#include "formats/readers/tar.h"
#include "formats/table/row_builder.h"

namespace croupier::ingest {
namespace {

constexpr char kNameColumn[] = "__key__";
constexpr char kLabelEnding[] = "cls";

struct Member {
  std::string sample;
  // Everything after the first dot of the file's base name, in lower case.
  std::string ending;
};

// Splits a file's name into sample and ending. Returns nullopt for a file that
// is hidden, has no ending, or is WebDataset's metadata.
std::optional<Member> MemberOf(std::string_view name) {
  absl::ConsumePrefix(&name, "./");
  const size_t base = name.rfind('/') + 1;
  const size_t dot = name.find('.', base);
  const std::string_view top = name.substr(0, name.find('/'));
  if (dot == std::string_view::npos || dot == base || dot + 1 == name.size() ||
      (top.starts_with("__") && top.ends_with("__")))
    return std::nullopt;
  for (const std::string_view part : absl::StrSplit(name, '/')) {
    if (IsDropping(part)) return std::nullopt;
  }
  return Member{std::string(name.substr(0, dot)),
                absl::AsciiStrToLower(name.substr(dot + 1))};
}

std::optional<int64_t> ClassNumber(std::string_view contents) {
  int64_t number = 0;
  return absl::SimpleAtoi(absl::StripPrefix(contents, "\ufeff"), &number)
             ? std::optional(number)
             : std::nullopt;
}

using FileCounts = absl::flat_hash_map<Fingerprint, int32_t>;

struct Shards {
  int64_t samples = 0;
  // How many samples have each ending.
  std::map<std::string, int64_t> endings;
  // The names of the first label file that holds a number, and of the first
  // that does not.
  std::string numbered;
  std::string worded;
  // For each shard in which a sample's files do not lie together, the number of
  // files of each sample.
  std::map<size_t, FileCounts> scattered;
  std::shared_ptr<arrow::Schema> schema;
  // The endings of the files that a link leaves where they are.
  std::set<std::string> referenced;
};

absl::Status Scan(const Settings& settings, size_t index, InputFile& file,
                  Shards& shards) {
  FileCounts counts;
  LeftOut others;
  std::string sample;
  int64_t bytes = 0;
  bool scattered = false;
  CROUPIER_RETURN_IF_ERROR(
      ReadTar(file, [&](const TarEntry& entry) -> absl::StatusOr<bool> {
        const std::optional<Member> member = MemberOf(entry.name);
        if (!member) {
          others.Add(entry.name);
          return true;
        }
        const int32_t before = counts[Fingerprint::Of(member->sample)]++;
        if (std::exchange(sample, member->sample) != member->sample) {
          scattered |= before > 0;
          bytes = 0;
        }
        bytes += entry.size;
        if (bytes > kMaxSampleBytes)
          return OverLimit("sample ", Quote(sample),
                           " is larger than the limit of ",
                           FormatBytes(kMaxSampleBytes));
        ++shards.endings[member->ending];
        if (std::ssize(shards.endings) > kMaxFields)
          return OverLimit(
              "its files have more endings than the limit of ", kMaxFields,
              " fields; a sample's name ends at its first dot, as in ",
              Quote(entry.name));
        if (member->ending != kLabelEnding) return true;
        CROUPIER_ASSIGN_OR_RETURN(const std::string label, entry.read());
        std::string& first =
            ClassNumber(label) ? shards.numbered : shards.worded;
        if (first.empty()) first = entry.name;
        return true;
      }));
  others.Note(settings, settings.files[index],
              "hidden files and those with no ending");
  shards.samples += std::ssize(counts);
  if (scattered) shards.scattered[index] = std::move(counts);
  return absl::OkStatus();
}

absl::Status MakeSchema(const Settings& settings, Shards& shards) {
  if (shards.samples == 0)
    return Invalid(Quote(settings.files[0].name), " has no samples");
  const ColumnSettings& flags = settings.columns;
  const bool as_text = IsListed(flags.text_columns, kLabelEnding) ||
                       IsListed(flags.drop_columns, kLabelEnding);
  if (!shards.numbered.empty() && !shards.worded.empty() && !as_text) {
    return Invalid(Quote(shards.numbered), " holds a number, but ",
                   Quote(shards.worded),
                   " does not: correct it, or give --text-column cls");
  }
  arrow::FieldVector fields = {arrow::field(kNameColumn, arrow::large_utf8())};
  for (const auto& [ending, count] : shards.endings) {
    const bool text = ending == "txt" || ending == "json" ||
                      ending.ends_with(".txt") || ending.ends_with(".json");
    auto field = arrow::field(
        ending, text ? arrow::large_utf8() : arrow::large_binary());
    if (ending == kLabelEnding) {
      v1::ExportedColumn hint;
      hint.set_role(v1::ExportedColumn::LABEL);
      field = WithHint(field->WithType(shards.worded.empty() && !as_text
                                           ? arrow::int64()
                                           : arrow::large_utf8()),
                       hint);
    } else if (settings.link != nullptr && !HasRole(flags, ending)) {
      field = AsReferences(settings, field);
      shards.referenced.insert(ending);
    }
    fields.push_back(field);
    if (count < shards.samples && ending != kLabelEnding &&
        !IsListed(flags.drop_columns, ending))
      settings.note(absl::StrCat(shards.samples - count, " of the ",
                                 shards.samples, " samples have no ",
                                 Quote("." + ending), " file, and get a null"));
  }
  shards.schema = arrow::schema(fields);
  return absl::OkStatus();
}

// Gathers each sample's files, and passes the sample on once its last file has
// arrived.
class Gatherer {
 public:
  Gatherer(const Shards& shards, const FileCounts* counts,
           const InputFile& file, RowBuilder rows)
      : schema_(*shards.schema),
        referenced_(shards.referenced),
        counts_(counts),
        file_(file),
        rows_(std::move(rows)) {}

  absl::StatusOr<bool> Add(const TarEntry& entry) {
    const std::optional<Member> member = MemberOf(entry.name);
    if (!member) return true;
    if (counts_ == nullptr && !waiting_.contains(member->sample))
      CROUPIER_RETURN_IF_ERROR(GiveAll());
    const int column = schema_.GetFieldIndex(member->ending);
    if (column <= 0) return Invalid("it has changed while it was read");
    Files& files = waiting_[member->sample];
    if (files.contains(column))
      return Invalid(Quote(entry.name), " is in the archive twice");
    CROUPIER_ASSIGN_OR_RETURN(files[column], ContentsOf(entry, *member));
    bytes_ += std::ssize(files[column]);
    if (bytes_ > kMaxWaitingBytes) {
      return OverLimit("the files of its samples lie more than ",
                       FormatBytes(kMaxWaitingBytes),
                       " apart: make it with tar --sort=name");
    }
    if (counts_ != nullptr) {
      const auto count = counts_->find(Fingerprint::Of(member->sample));
      if (count != counts_->end() && count->second == std::ssize(files))
        CROUPIER_RETURN_IF_ERROR(Give(waiting_.find(member->sample)));
    }
    return more_;
  }

  absl::Status Finish() {
    if (!more_) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(GiveAll());
    return rows_.Flush().status();
  }

 private:
  // The contents of one sample's files, by column.
  using Files = std::map<int, std::string>;

  absl::StatusOr<std::string> ContentsOf(const TarEntry& entry,
                                         const Member& member) const {
    if (!referenced_.contains(member.ending)) return entry.read();
    if (entry.offset) return ReferenceTo(*entry.offset, entry.size);
    return Invalid(
        Quote(entry.name),
        " is a sparse file, and cannot be read in place: ingest the archive");
  }

  absl::Status GiveAll() {
    while (!waiting_.empty()) CROUPIER_RETURN_IF_ERROR(Give(waiting_.begin()));
    return absl::OkStatus();
  }

  absl::Status Give(std::map<std::string, Files>::iterator sample) {
    const auto node = waiting_.extract(sample);
    CROUPIER_RETURN_IF_ERROR(rows_.AddString(0, node.key()));
    const int64_t before = bytes_;
    for (const auto& [column, contents] : node.mapped()) {
      bytes_ -= std::ssize(contents);
      if (schema_.field(column)->type()->id() != arrow::Type::INT64) {
        CROUPIER_RETURN_IF_ERROR(rows_.AddString(column, contents));
      } else if (const std::optional<int64_t> label = ClassNumber(contents)) {
        CROUPIER_RETURN_IF_ERROR(
            FromArrow(static_cast<arrow::Int64Builder&>(rows_.column(column))
                          .Append(*label)));
      }
    }
    CROUPIER_ASSIGN_OR_RETURN(
        more_, rows_.EndRow("sample " + Quote(node.key()), before - bytes_,
                            file_.position()));
    return absl::OkStatus();
  }

  const arrow::Schema& schema_;
  const std::set<std::string>& referenced_;
  // The number of files of each sample, or null if each sample's files lie
  // together.
  const FileCounts* counts_;
  const InputFile& file_;
  RowBuilder rows_;
  std::map<std::string, Files> waiting_;
  int64_t bytes_ = 0;
  bool more_ = true;
};

absl::Status Read(const File& file, const Shards& shards, size_t index,
                  const RowVisitor& visit) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  CROUPIER_ASSIGN_OR_RETURN(RowBuilder rows,
                            RowBuilder::Make(shards.schema, visit));
  const auto counts = shards.scattered.find(index);
  Gatherer gatherer(
      shards, counts == shards.scattered.end() ? nullptr : &counts->second,
      input, std::move(rows));
  CROUPIER_RETURN_IF_ERROR(ReadTar(
      input, [&](const TarEntry& entry) { return gatherer.Add(entry); }));
  return gatherer.Finish();
}

}  // namespace

absl::StatusOr<TableOpener> OpenWebDataset(const Settings& settings) {
  auto shards = std::make_shared<Shards>();
  CROUPIER_RETURN_IF_ERROR(
      ForEachFile(settings, "scanning", [&](size_t index, InputFile& file) {
        return Scan(settings, index, file, *shards);
      }));
  CROUPIER_RETURN_IF_ERROR(MakeSchema(settings, *shards));
  return [&settings, shards](size_t index) {
    return Table{shards->schema,
                 [&settings, shards, index](const std::set<std::string>&,
                                            const RowVisitor& visit) {
                   return Read(settings.files[index], *shards, index, visit);
                 },
                 [shards](const Column& column) {
                   const auto found = shards->endings.find(column.top);
                   return found != shards->endings.end() &&
                          found->second < shards->samples;
                 }};
  };
}

}  // namespace croupier::ingest
