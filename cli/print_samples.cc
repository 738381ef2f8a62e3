// The commands that print samples.

#include <iostream>

#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/values.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

// Summarises a value in a few characters.
std::string Glimpse(const FieldView& view, int64_t sample) {
  constexpr size_t kLetters = 40;
  constexpr int64_t kElements = 4;
  const v1::Field& field = view.field();
  const std::string_view bytes = view.bytes(sample);
  if (view.is_null(sample)) return "null";
  if (field.kind() == v1::Field::BYTES)
    return absl::StrCat("<", FormatBytes(std::ssize(bytes)), ">");
  if (field.kind() == v1::Field::TEXT) {
    std::string_view start = bytes.substr(0, kLetters);
    while (!IsUtf8(start)) start.remove_suffix(1);
    return Quote(start) + (start.size() < bytes.size() ? "..." : "");
  }
  if (IsScalar(field)) return Value(view, sample).dump();
  const int64_t width = DTypeBytes(field.dtype());
  const int64_t count = std::ssize(bytes) / width;
  std::string text = "[";
  for (int64_t i = 0; i < std::min(count, kElements); ++i)
    absl::StrAppend(&text, i > 0 ? ", " : "",
                    Element(field.dtype(), &bytes[i * width]).dump());
  return text +
         (count > kElements ? absl::StrCat(", ... ", count, " in all]") : "]");
}

void AddSamples(const SampleSet& samples, Json& line) {
  const v1::Schema& schema = samples.schema();
  line["keys"] = samples.keys();
  if (schema.sources()) line["sources"] = samples.sources();
  if (HasLabels(schema)) line["labels"] = samples.labels();
  if (schema.timestamps()) line["timestamps"] = samples.timestamps();
  if (schema.weights()) {
    Json& weights = line["weights"] = Json::array();
    for (float weight : samples.weights()) weights.push_back(Widen(weight));
  }
  for (int i = 0; i < schema.fields_size(); ++i) {
    const FieldView view = samples.field(i);
    Json& values = line["fields"][view.field().name()] = Json::array();
    for (int64_t row = 0; row < samples.size(); ++row)
      values.push_back(Value(view, row));
  }
}

v1::Columns ColumnsFor(const FieldFlags& fields) {
  v1::Columns columns;
  columns.set_labels(true);
  columns.set_timestamps(true);
  columns.set_weights(true);
  columns.set_all_fields(fields.all);
  columns.mutable_fields()->Add(fields.names.begin(), fields.names.end());
  return columns;
}

// Each line is flushed, so that a reader of the pipe never sees half a cursor.
absl::Status Print(const Json& line) {
  if (std::cout << line.dump() + '\n' << std::flush) return absl::OkStatus();
  return absl::InternalError("cannot write to standard output");
}

absl::Status PrintBatch(const Batch& batch, Json line) {
  line["epoch"] = batch.epoch();
  line["step"] = batch.step();
  line["global_step"] = batch.global_step();
  AddSamples(batch, line);
  if (batch.schema().buckets()) line["bucket_offsets"] = batch.bucket_offsets();
  line["padding"] = batch.padding();
  line["cursor"] = batch.cursor();
  return Print(line);
}

}  // namespace

absl::Status Stream(const Client& client, ReaderOptions options,
                    std::optional<int64_t> max_steps,
                    const FieldFlags& fields) {
  options.columns = ColumnsFor(fields);
  options.max_steps = max_steps.value_or(0);
  CROUPIER_ASSIGN_OR_RETURN(const auto reader, client.Read(options));
  PrintNotes({reader->notes().begin(), reader->notes().end()});
  if (max_steps == 0) return absl::OkStatus();
  if (reader->steps() == 0) {
    std::cerr << "note: no step is left in epoch " << reader->epoch()
              << "; the next starts at the cursor " << reader->cursor() << '\n';
  }
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(PrintBatch(*batch, Json::object()));
  }
}

absl::StatusOr<v1::FoundStep> ReplayBatches(
    const Client& client, ReplayOptions options, const FieldFlags& fields,
    const std::function<absl::Status(int64_t rank, const Batch&)>& take) {
  options.columns = ColumnsFor(fields);
  options.columns->set_document_keys(true);
  CROUPIER_ASSIGN_OR_RETURN(v1::FoundStep found, client.Replay(options, take));
  if (found.has_doubted_by())
    std::cerr << "note: leg " << found.doubted_by()
              << " may have dealt other batches in this step later, but no "
                 "rank has reported that\n";
  if (found.unreported())
    std::cerr << "note: no rank has reported this step, so the job may not "
                 "have got to it\n";
  return found;
}

absl::Status Replay(const Client& client, const ReplayOptions& options,
                    const FieldFlags& fields) {
  return ReplayBatches(client, options, fields,
                       [](int64_t rank, const Batch& batch) {
                         return PrintBatch(batch, {{"rank", rank}});
                       })
      .status();
}

void PrintRows(const SampleSet& samples,
               const std::vector<std::string>& label_names) {
  Table table(samples.size() + 1);
  auto add = [&](std::string name, auto cell) {
    table[0].push_back(std::move(name));
    for (int64_t row = 0; row < samples.size(); ++row)
      table[row + 1].push_back(cell(row));
  };
  const v1::Schema& schema = samples.schema();
  add("KEY", [&](int64_t row) { return absl::StrCat(samples.keys()[row]); });
  if (schema.sources())
    add("SOURCE",
        [&](int64_t row) { return absl::StrCat(samples.sources()[row]); });
  if (HasLabels(schema)) {
    add("LABEL", [&](int64_t row) {
      const int64_t label = samples.labels()[row];
      return label >= 0 && label < std::ssize(label_names)
                 ? label_names[label]
                 : absl::StrCat(label);
    });
  }
  if (schema.timestamps())
    add("TIMESTAMP",
        [&](int64_t row) { return absl::StrCat(samples.timestamps()[row]); });
  if (schema.weights())
    add("WEIGHT",
        [&](int64_t row) { return absl::StrCat(samples.weights()[row]); });
  for (int i = 0; i < schema.fields_size(); ++i)
    add(schema.fields(i).name(),
        [&](int64_t row) { return Glimpse(samples.field(i), row); });
  PrintTable(table);
}

absl::Status Head(const Client& client, const std::string& source,
                  int64_t count, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo info,
                            DescribeFixed(client, source));
  if (info.samples() == 0) {
    std::cerr << Quote(source) << " has no samples\n";
    return json ? Print({{"keys", Json::array()}}) : absl::OkStatus();
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const auto reader,
      client.Read({.source = source,
                   .batch_size = info.schema().buckets() ? 1 : count,
                   .tail = Tail::kExact,
                   .shuffle = false,
                   .window = 1,
                   .rank = 0,
                   .world_size = 1,
                   .max_steps = 1}));
  CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
  if (info.schema().buckets()) std::cerr << "note: this is the first bucket\n";
  if (!json) {
    PrintRows(*batch, {info.label_names().begin(), info.label_names().end()});
    return absl::OkStatus();
  }
  Json line;
  AddSamples(*batch, line);
  return Print(line);
}

absl::Status Get(const Client& client, const std::string& source,
                 const std::vector<int64_t>& keys, const FieldFlags& fields) {
  CROUPIER_ASSIGN_OR_RETURN(
      const SampleSet samples,
      client.Get(source, keys,
                 ColumnsFor({fields.names, fields.names.empty()})));
  Json line;
  AddSamples(samples, line);
  return Print(line);
}

}  // namespace croupier::cli
