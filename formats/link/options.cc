#include "formats/link/options.h"

#include <algorithm>

#include "base/text.h"
#include "formats/formats.h"

namespace croupier::ingest {

std::string NameOf(Format format) {
  // Of the two names of JSON Lines, the second is the usual one.
  if (format == Format::kJsonLines) return "jsonl";
  const auto names = FormatNames();
  return std::ranges::find(names, format,
                           [](const auto& entry) { return entry.second; })
      ->first;
}

v1::LinkOptions OptionsOf(const Settings& settings) {
  v1::LinkOptions options;
  if (settings.format) options.set_format(NameOf(*settings.format));
  options.set_ignore_signature(settings.ignore_signature);
  options.mutable_label_names()->Add(settings.label_names.begin(),
                                     settings.label_names.end());

  const ColumnSettings& columns = settings.columns;
  options.set_key_column(columns.key_column);
  options.set_label_column(columns.label_column);
  options.set_timestamp_column(columns.timestamp_column);
  options.set_weight_column(columns.weight_column);
  options.set_vector(columns.vector);
  options.set_keys_only(columns.keys_only);
  options.set_nullable(columns.nullable);
  options.set_timestamp_format(columns.timestamp_format);
  options.mutable_text_columns()->Add(columns.text_columns.begin(),
                                      columns.text_columns.end());
  options.mutable_tensor_columns()->Add(columns.tensor_columns.begin(),
                                        columns.tensor_columns.end());
  options.mutable_drop_columns()->Add(columns.drop_columns.begin(),
                                      columns.drop_columns.end());
  if (columns.timestamp_unit != "s")
    options.set_timestamp_unit(columns.timestamp_unit);

  const RecordSettings& records = settings.records;
  if (records.record_size) options.set_record_size(*records.record_size);
  options.set_label_size(records.label_size);
  options.set_big_endian(records.big_endian);
  options.set_unsigned_labels(records.unsigned_labels);

  const TokenSettings& tokens = settings.tokens;
  if (tokens.sequence_length)
    options.set_sequence_length(*tokens.sequence_length);
  if (tokens.type) options.set_token_type(*tokens.type);

  const CsvSettings& csv = settings.csv;
  if (csv.delimiter) options.set_delimiter(std::string(1, *csv.delimiter));
  if (csv.decimal_mark)
    options.set_decimal_mark(std::string(1, *csv.decimal_mark));
  if (csv.header_row) options.set_header_row(*csv.header_row);
  if (csv.quotes) options.set_quotes(*csv.quotes);
  return options;
}

absl::Status ApplyOptions(const v1::LinkOptions& options, Settings& settings) {
  for (const auto& [name, format] : FormatNames()) {
    if (name == options.format()) settings.format = format;
  }
  if (!options.format().empty() && !settings.format)
    return Invalid("the format ", Quote(options.format()), " is unknown");
  settings.ignore_signature = options.ignore_signature();
  settings.label_names.assign(options.label_names().begin(),
                              options.label_names().end());

  ColumnSettings& columns = settings.columns;
  columns.key_column = options.key_column();
  columns.label_column = options.label_column();
  columns.timestamp_column = options.timestamp_column();
  columns.weight_column = options.weight_column();
  columns.vector = options.vector();
  columns.keys_only = options.keys_only();
  columns.nullable = options.nullable();
  columns.timestamp_format = options.timestamp_format();
  columns.text_columns.assign(options.text_columns().begin(),
                              options.text_columns().end());
  columns.tensor_columns.assign(options.tensor_columns().begin(),
                                options.tensor_columns().end());
  columns.drop_columns.assign(options.drop_columns().begin(),
                              options.drop_columns().end());
  if (!options.timestamp_unit().empty())
    columns.timestamp_unit = options.timestamp_unit();
  if (std::ranges::count(std::array{"s", "ms", "us", "ns"},
                         columns.timestamp_unit) == 0)
    return Invalid("--timestamp-unit is none of s, ms, us and ns");

  RecordSettings& records = settings.records;
  if (options.has_record_size()) records.record_size = options.record_size();
  records.label_size = options.label_size();
  records.big_endian = options.big_endian();
  records.unsigned_labels = options.unsigned_labels();

  if (options.has_sequence_length())
    settings.tokens.sequence_length = options.sequence_length();
  if (options.token_type() != v1::DTYPE_UNSPECIFIED) {
    if (options.token_type() < v1::DTYPE_INT8 ||
        options.token_type() > v1::DTYPE_UINT64)
      return Invalid("--token-type is no type of integer");
    settings.tokens.type = options.token_type();
  }

  CsvSettings& csv = settings.csv;
  if (options.delimiter().size() > 1 || options.decimal_mark().size() > 1)
    return Invalid("--delimiter and --decimal-mark each take one character");
  if (!options.delimiter().empty()) csv.delimiter = options.delimiter()[0];
  if (!options.decimal_mark().empty())
    csv.decimal_mark = options.decimal_mark()[0];
  if (options.has_header_row()) csv.header_row = options.header_row();
  if (options.has_quotes()) csv.quotes = options.quotes();
  return CheckRange("--header-row", options.header_row(), 0, 10'000);
}

}  // namespace croupier::ingest
