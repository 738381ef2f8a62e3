// The flags of `croupier ingest`, `croupier link` and `croupier export`.

#include <memory>

#include "base/flags.h"
#include "cli/csv_flags.h"
#include "cli/ingest.h"
#include "formats/formats.h"

namespace croupier::cli {
namespace {

void AddColumnFlags(CLI::App& app, ingest::ColumnSettings& columns) {
  app.option_defaults()->group("Columns");
  AddText(app, "--key-column", columns.key_column, "C",
          "The keys [0, 1, 2...]");
  AddText(app, "--label-column", columns.label_column, "C",
          "The labels: integers or text");
  AddText(app, "--timestamp-column", columns.timestamp_column, "C",
          "The timestamps: integers or dates");
  AddText(app, "--weight-column", columns.weight_column, "C", "The weights");
  AddText(app, "--vector,--pack", columns.vector, "NAME",
          "Join the other numeric columns into one float32 vector");
  app.add_flag("--keys-only", columns.keys_only, "Leave the other columns out");
  AddColumnListFlags(app, columns);
  app.add_flag("--nullable", columns.nullable,
               "Let the fields hold nulls; with --vector, store them as NaN");
  AddText(app, "--timestamp-format", columns.timestamp_format, "F",
          "How dates are written, as in %d/%m/%Y");
  AddTimeUnitFlag(app, columns);
}

void AddRecordFlags(CLI::App& app, ingest::RecordSettings& records) {
  app.option_defaults()->group("Binary records");
  AddNumber(app, "--record-size", records.record_size,
            "Bytes in a record, with its label");
  AddNumber(app, "--label-size", records.label_size,
            "Bytes in the leading label, a signed integer [0]");
  AddChoice<bool, bool>(app, "--byte-order", records.big_endian,
                        {{"little", false}, {"big", true}},
                        "Of the label [little]");
  app.add_flag("--unsigned-labels", records.unsigned_labels,
               "Read labels as unsigned");
}

void AddTokenFlags(CLI::App& app, ingest::TokenSettings& tokens) {
  app.option_defaults()->group("Tokens");
  AddNumber(app, "--sequence-length", tokens.sequence_length,
            "Tokens in a sample");
  AddChoice<std::optional<v1::DType>, v1::DType>(app, "--token-type",
                                                 tokens.type,
                                                 {{"uint8", v1::DTYPE_UINT8},
                                                  {"int16", v1::DTYPE_INT16},
                                                  {"uint16", v1::DTYPE_UINT16},
                                                  {"int32", v1::DTYPE_INT32},
                                                  {"uint32", v1::DTYPE_UINT32},
                                                  {"int64", v1::DTYPE_INT64}},
                                                 "Little-endian [uint16]");
}

// Adds the flags that `ingest` and `link` share.
void AddFileFlags(CLI::App& app, IngestFlags& flags) {
  ingest::Settings& settings = flags.settings;
  app.add_flag("--dry-run", flags.dry_run,
               "Show the schema and the first samples, and store nothing");
  AddNumber(app, "--partition-samples", flags.partition_samples,
            "Samples in each partition of a new dataset [about 1 MiB of them]");
  AddText(app, "--request-id", flags.request_id, "ID",
          "Do nothing if the dataset has had a call with this id");
  AddFormatFlags(app, settings);

  app.option_defaults()->group("Classes");
  CLI::Option* names =
      AddText(app, "--label-names", settings.label_names, "A,B,...",
              "The classes, in the order of their numbers; or repeat it, once "
              "for each")
          ->allow_extra_args(false);
  AddText(app, "--labels-like", flags.labels_like, "DATASET",
          "Number the classes as this dataset does")
      ->excludes(names);
  AddColumnFlags(app, settings.columns);

  AddCsvFlags(app, settings.csv);

  app.option_defaults()->group("IDX and NumPy");
  AddText(app, "--labels-file", flags.labels_files, "FILE",
          "The samples' labels; once for each file")
      ->allow_extra_args(false);
  AddRecordFlags(app, settings.records);
  AddTokenFlags(app, settings.tokens);
}

}  // namespace

void AddFormatFlags(CLI::App& app, ingest::Settings& settings) {
  AddChoice<std::optional<ingest::Format>, ingest::Format>(
      app, "--format", settings.format, ingest::FormatNames(),
      "The files' format [found from the first]");
  app.add_flag("--ignore-signature", settings.ignore_signature,
               "Read a file even if it starts like one of another format");
}

void AddColumnListFlags(CLI::App& app, ingest::ColumnSettings& columns) {
  AddText(app, "--text-column", columns.text_columns, "C",
          "Keep a column as text; may be repeated")
      ->allow_extra_args(false);
  AddText(app, "--tensor-column", columns.tensor_columns, "C",
          "Its lists are equally long; may be repeated")
      ->allow_extra_args(false);
  AddText(app, "--drop-column", columns.drop_columns, "C",
          "Leave a column out; may be repeated")
      ->allow_extra_args(false);
}

void AddTimeUnitFlag(CLI::App& app, ingest::ColumnSettings& columns) {
  AddText(app, "--timestamp-unit", columns.timestamp_unit, "{s ms us ns}",
          "The unit of dates [s]")
      ->check(CLI::IsMember({"s", "ms", "us", "ns"}).description(""));
}

void AddCsvFlags(CLI::App& app, ingest::CsvSettings& csv) {
  app.option_defaults()->group("CSV and TSV");
  AddCsvLayoutFlags(app, csv);
  app.add_flag("--quotes,!--no-quotes", csv.quotes,
               "Quotes enclose cells, or are ordinary characters");
}

void AddIngest(CLI::App& app, const AddCommand& add) {
  auto flags = std::make_shared<IngestFlags>();
  ingest::Settings& settings = flags->settings;
  CLI::App& ingest =
      add(app, "ingest", "Add files to a dataset, all or nothing",
          [flags](const Client& client) { return Ingest(client, *flags); });
  AddText(ingest, "DATASET", flags->dataset, "", "Created, or appended to")
      ->required();
  AddText(ingest, "FILE", flags->files, "",
          "Files, folders, patterns, s3://BUCKET/KEY, or - for standard input; "
          "read in this order");
  AddNumber(ingest, "--range", flags->range,
            "In place of files: the keys 0 to N-1");
  AddFileFlags(ingest, *flags);

  ingest.option_defaults()->group("Plain text");
  AddChoice<std::optional<ingest::TextUnit>, ingest::TextUnit>(
      ingest, "--text-unit", settings.text_unit,
      {{"line", ingest::TextUnit::kLine},
       {"paragraph", ingest::TextUnit::kParagraph},
       {"file", ingest::TextUnit::kFile}},
      "What a sample is [line]");

  ingest.option_defaults()->group("Modyn's layouts");
  AddText(ingest, "--file-ending", settings.modyn.file_ending, "E",
          "Of a folder's data files [.csv, .bin]");
  AddText(ingest, "--label-ending", settings.modyn.label_ending, "E",
          "Of the file beside each sample's [.label]");
  AddNumber(ingest, "--label-index", settings.modyn.label_index,
            "The label's column, from 0");
}

void AddLink(CLI::App& app, const AddCommand& add) {
  auto flags = std::make_shared<LinkFlags>();
  CLI::App& link =
      add(app, "link", "Add files to a dataset that reads them where they lie",
          [flags](const Client& client) { return Link(client, *flags); });
  AddText(link, "DATASET", flags->ingest.dataset, "", "Created, or appended to")
      ->required();
  AddText(link, "FILE", flags->ingest.files, "",
          "Files, folders, patterns or s3://BUCKET/KEY, under a --link-root of "
          "the server")
      ->required();
  link.add_flag("--checksum", flags->checksum,
                "Read every value once, and check it at each later read");
  CLI::Option* exist_ok = link.add_flag(
      "--exist-ok", flags->exist_ok,
      "Do nothing if the same call has made the dataset, and refuse any other");
  link.add_flag("--moved", flags->moved,
                "These are all of the dataset's files, where they lie now")
      ->excludes(exist_ok);
  AddFileFlags(link, flags->ingest);
}

void AddExport(CLI::App& app, const AddCommand& add) {
  auto names = std::make_shared<std::pair<std::string, std::string>>();
  CLI::App& command = add(app, "export", "Write a source to a Parquet file",
                          [names](const Client& client) {
                            return Export(client, names->first, names->second);
                          });
  AddText(command, "SOURCE", names->first, "", "")->required();
  AddText(command, "FILE", names->second, "",
          "Its name ends in .parquet; it is replaced if it exists")
      ->required();
}

}  // namespace croupier::cli
