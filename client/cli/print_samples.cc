// The commands that print samples as JSON lines.

#include <bit>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "base/bytes.h"
#include "base/status.h"
#include "client/cli/commands.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

using Json = nlohmann::ordered_json;

// Through its shortest decimal, so that 0.1 does not print as 0.10000000149.
double Widen(float value) {
  std::array<char, 32> text;
  const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
  double wide = value;
  std::from_chars(text.begin(), end, wide);
  return wide;
}

// JSON has no numbers for these, and null means a null.
Json Real(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

Json Element(v1::DType dtype, const char* data) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
      return *data != 0;
    case v1::DTYPE_INT8:
      return Load<int8_t>(data);
    case v1::DTYPE_INT16:
      return Load<int16_t>(data);
    case v1::DTYPE_INT32:
      return Load<int32_t>(data);
    case v1::DTYPE_INT64:
      return Load<int64_t>(data);
    case v1::DTYPE_FLOAT16:
      return Real(static_cast<double>(Load<_Float16>(data)));
    case v1::DTYPE_BFLOAT16:
      return Real(std::bit_cast<float>(uint32_t{Load<uint16_t>(data)} << 16));
    case v1::DTYPE_FLOAT32:
      return Real(Widen(Load<float>(data)));
    case v1::DTYPE_FLOAT64:
      return Real(Load<double>(data));
    default:
      uint64_t value = 0;
      std::memcpy(&value, data, DTypeBytes(dtype));
      return value;
  }
}

// A scalar, a flat list of a tensor's elements, text, or bytes in base64.
Json Value(const FieldView& view, int64_t sample) {
  const v1::Field& field = view.field();
  const std::string_view bytes = view.bytes(sample);
  if (view.is_null(sample)) return nullptr;
  if (field.kind() == v1::Field::TEXT) return bytes;
  if (field.kind() == v1::Field::BYTES) return absl::Base64Escape(bytes);
  if (!IsVariable(field) && field.shape().empty()) {
    return Element(field.dtype(), bytes.data());
  }
  Json elements = Json::array();
  for (size_t at = 0; at < bytes.size(); at += DTypeBytes(field.dtype())) {
    elements.push_back(Element(field.dtype(), &bytes[at]));
  }
  return elements;
}

void AddSamples(const SampleSet& samples, Json& line) {
  const v1::Schema& schema = samples.schema();
  line["keys"] = samples.keys();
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

}  // namespace

absl::Status Stream(const Client& client, ReaderOptions options,
                    std::optional<int64_t> max_steps,
                    const FieldFlags& fields) {
  options.columns = ColumnsFor(fields);
  options.max_steps = max_steps.value_or(0);
  CROUPIER_ASSIGN_OR_RETURN(const auto reader, client.Read(options));
  if (max_steps == 0) return absl::OkStatus();
  if (reader->steps() == 0) {
    std::cerr << "note: no step is left in epoch " << reader->epoch()
              << "; the next starts at the cursor " << reader->cursor() << '\n';
  }
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch) return absl::OkStatus();
    Json line = {{"epoch", batch->epoch()},
                 {"step", batch->step()},
                 {"global_step", batch->global_step()}};
    AddSamples(*batch, line);
    line["padding"] = batch->padding();
    line["cursor"] = batch->cursor();
    CROUPIER_RETURN_IF_ERROR(Print(line));
  }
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
