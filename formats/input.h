// Files as samples: what every format has in common.

#ifndef CROUPIER_FORMATS_INPUT_H_
#define CROUPIER_FORMATS_INPUT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/status.h"
#include "formats/files/file.h"
#include "proto/locations.pb.h"
#include "proto/samples.pb.h"

namespace croupier::ingest {

// The fields below are the flags of `croupier ingest`: see
// docs/reference/ingest.md.

// What the columns of any table become.
struct ColumnSettings {
  std::string key_column;
  std::string label_column;
  std::string timestamp_column;
  std::string weight_column;
  std::vector<std::string> text_columns;
  std::vector<std::string> tensor_columns;
  std::vector<std::string> drop_columns;
  std::string vector;
  bool keys_only = false;
  bool nullable = false;
  std::string timestamp_format;
  std::string timestamp_unit = "s";

  friend bool operator==(const ColumnSettings&,
                         const ColumnSettings&) = default;
};

struct CsvSettings {
  // Whether quotes enclose cells. By default they do, unless that is in doubt.
  std::optional<bool> quotes;
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  // Counted from 1; 0 means that there is no header.
  std::optional<int64_t> header_row;

  friend bool operator==(const CsvSettings&, const CsvSettings&) = default;
};

// What a sample of a plain text file is.
enum class TextUnit : uint8_t { kLine, kParagraph, kFile };

struct TokenSettings {
  std::optional<int64_t> sequence_length;
  std::optional<v1::DType> type;

  friend bool operator==(const TokenSettings&, const TokenSettings&) = default;
};

struct RecordSettings {
  std::optional<int64_t> record_size;
  int64_t label_size = 0;
  bool big_endian = false;
  bool unsigned_labels = false;

  friend bool operator==(const RecordSettings&,
                         const RecordSettings&) = default;
};

// The layouts of Modyn's storage.
struct ModynSettings {
  // The ending of the names of a folder's data files.
  std::string file_ending;
  std::string label_ending = ".label";
  // The label's column in a CSV file, counted from 0.
  std::optional<int64_t> label_index;

  friend bool operator==(const ModynSettings&, const ModynSettings&) = default;
};

enum class Format : uint8_t {
  kArrow,
  kCsv,
  kIdx,
  kImages,
  kJsonLines,
  kMegatron,
  kModynBinary,
  kModynCsv,
  kModynFiles,
  kNumpy,
  kParquet,
  kRecords,
  kText,
  kTokens,
  kWebDataset,
};

inline bool IsModyn(Format format) {
  return format == Format::kModynBinary || format == Format::kModynCsv ||
         format == Format::kModynFiles;
}

// The images, sounds or videos that a folder's metadata tables name.
struct Media {
  // The name of their field: "image", "audio" or "video".
  std::string field;
  int64_t files = 0;
};

// How a file that is being linked falls into partitions.
struct FileLayout {
  // Each location has its rows, its unit or cells and, as `variable_bytes`, the
  // size of all its columns. There are none if the reader gives references.
  std::vector<linked::Location> locations;
  // If this is set, the locations' one Cells holds a field of this type.
  std::optional<v1::Field> raw;
  // Whether one row of a partition can be read by itself.
  bool reads_rows = true;
  // The top-level columns' shares of the bytes, if they are known.
  std::map<std::string, int64_t> shares;
  // See linked::Location.
  std::vector<File> beside;
  // What the file says of itself, such as the hash of its footer.
  std::string summary;
  // See linked::Recipe.
  std::string arrow_schema;
};

// What the readers need to make an index in place of an ingest. The samples
// that they give then have no fields, or else `by_reference` is set.
struct Linking {
  v1::PartitionRule rule;
  // Whether the values are small ones that the index keeps, and references to
  // large ones: see link/references.h.
  bool by_reference = false;
  // Called before the samples of each file.
  std::function<absl::Status(size_t file, FileLayout layout)> begin_file;
};

struct Settings {
  std::vector<File> files;
  std::optional<Format> format;
  // Whether the format was found from the files, and not given.
  bool format_guessed = false;
  bool ignore_signature = false;
  std::optional<TextUnit> text_unit;
  // If this is set, `files` are metadata tables.
  std::optional<Media> media;
  ColumnSettings columns;
  CsvSettings csv;
  RecordSettings records;
  TokenSettings tokens;
  ModynSettings modyn;
  // For IDX and NumPy: a labels file for each of `files`, or none at all.
  std::vector<File> labels_files;
  // The classes, in the order of the numbers that they are to have.
  std::vector<std::string> label_names;

  // Whether the tables are a program's own, and come from no file. Their labels
  // are then taken as they are spelled, and their types may differ as much
  // between tables as between rows.
  bool in_memory = false;
  // The types that the program has given to some of the fields.
  std::vector<v1::Field> declared;
  // Whether `label_names` say what integer labels stand for even where a table
  // has other names for them. Otherwise a table's classes go by their names.
  bool renames_classes = false;

  // The schema of the dataset, if it exists. Loosely typed formats adopt it.
  std::optional<v1::Schema> existing;
  std::vector<std::string> existing_labels;
  // This is set if the files are being linked.
  const Linking* link = nullptr;

  // Called with how far a pass over the files has got, from 0 to 1.
  std::function<void(std::string_view pass, double done)> progress =
      [](std::string_view, double) {};
  // Called with anything that the user should know and that is not an error.
  std::function<void(std::string_view)> note = [](std::string_view) {};
};

// Returns the name of the pass that gives the samples.
inline const char* LastPass(const Settings& settings) {
  return settings.link != nullptr ? "linking" : "ingesting";
}

// Returns the error for values that do not fit a field's type.
template <typename... Parts>
absl::Status Mismatch(const Settings& settings, const Parts&... parts) {
  return settings.in_memory ? Invalid("schema mismatch: ", parts...)
                            : Conflict("schema mismatch: ", parts...);
}

// Receives an input's samples, and the names of their labels.
struct Sink {
  std::function<absl::Status(const v1::Samples&)> write;
  std::function<absl::Status(std::span<const std::string>)> name_labels =
      [](std::span<const std::string>) { return absl::OkStatus(); };
};

// Writes samples that have no columns.
inline absl::Status WriteCount(int64_t count, const Sink& sink) {
  v1::Samples samples;
  samples.set_count(count);
  return sink.write(samples);
}

// The samples of some files, in order.
struct Input {
  v1::Schema schema;
  // Reads the samples from the start on each call, in bounded memory.
  std::function<absl::Status(const Sink&)> read;
  // If the files are an export, the partition rule of the exported source.
  v1::PartitionRule partition_rule;
  // For a link of tables: the columns that the fields come from, and whether
  // only reading the values can show that they fit an existing dataset.
  linked::Recipe recipe;
  bool needs_trial = false;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_INPUT_H_
