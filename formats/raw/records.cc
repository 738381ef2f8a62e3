#include "formats/raw/records.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "formats/files/input_file.h"
#include "formats/link/cuts.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::Status CheckWhole(int64_t bytes, int64_t record_size) {
  if (bytes % record_size == 0) return absl::OkStatus();
  return Invalid("the file is truncated, or --record-size is wrong: its ",
                 bytes, " bytes are ", bytes / record_size, " records of ",
                 record_size, " bytes and ", bytes % record_size, " more");
}

}  // namespace

absl::Status ReadRecords(const RecordSettings& settings, InputFile& file,
                         const Sink& sink) {
  const int64_t size = settings.record_size.value_or(1);
  const int64_t label_size = settings.label_size;
  const int64_t data_size = size - label_size;
  for (int64_t done = 0;;) {
    std::string block;
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read,
                              file.Read(RecordsAtOnce(size) * size, block));
    if (read == 0) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(CheckWhole(done * size + read, size));
    v1::Samples samples;
    samples.set_count(read / size);
    for (int64_t i = 0; label_size > 0 && i < samples.count(); ++i) {
      const char* record = block.data() + i * size;
      const int64_t label =
          DecodeInteger(std::string_view(record, label_size),
                        settings.big_endian, !settings.unsigned_labels);
      if (label < 0 && settings.unsigned_labels) {
        return Invalid("the label of record ", done + i,
                       " does not fit an int64");
      }
      samples.add_labels(label);
      std::memmove(block.data() + i * data_size, record + label_size,
                   data_size);
    }
    block.resize(samples.count() * data_size);
    if (data_size > 0)
      samples.add_fields()->set_values(absl::Cord(std::move(block)));
    CROUPIER_RETURN_IF_ERROR(sink.write(samples));
    done += samples.count();
  }
}

int64_t DecodeInteger(std::string_view bytes, bool big_endian, bool is_signed) {
  // The value is built in the high bytes, so that shifting it down extends the
  // sign.
  uint64_t high = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const uint8_t byte = bytes[big_endian ? bytes.size() - 1 - i : i];
    high = (high >> 8) | (uint64_t{byte} << 56);
  }
  const size_t shift = 64 - 8 * bytes.size();
  return is_signed ? static_cast<int64_t>(high) >> shift
                   : static_cast<int64_t>(high >> shift);
}

int64_t RecordsAtOnce(int64_t size) {
  return std::max<int64_t>(kMiB / std::max<int64_t>(size, 16), 1);
}

absl::StatusOr<Input> OpenRecords(const Settings& settings) {
  const RecordSettings& records = settings.records;
  if (!records.record_size) return Invalid("binary records need --record-size");
  const int64_t size = *records.record_size;
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--record-size", size, 1, kMaxSampleBytes));
  CROUPIER_RETURN_IF_ERROR(CheckRange("--label-size", records.label_size, 0,
                                      std::min<int64_t>(size, 8)));
  CROUPIER_RETURN_IF_ERROR(
      ForEachFile(settings, "checking", [size](size_t, InputFile& file) {
        return CheckWhole(file.size().value_or(0), size);
      }));

  Input input;
  if (records.label_size > 0)
    input.schema.set_labels(v1::Schema::INTEGER_LABELS);
  if (size > records.label_size) {
    *input.schema.add_fields() =
        TensorField("data", v1::DTYPE_UINT8, {size - records.label_size});
  }
  input.read = [&settings](const Sink& sink) {
    return ForEachFile(
        settings, LastPass(settings),
        [&](size_t index, InputFile& file) -> absl::Status {
          if (settings.link != nullptr) {
            const int64_t size = settings.records.record_size.value_or(1);
            const int64_t label_size = settings.records.label_size;
            const int64_t rows = settings.files[index].size / size;
            CROUPIER_ASSIGN_OR_RETURN(
                FileLayout layout,
                CutStrides(
                    settings.link->rule,
                    TensorField("data", v1::DTYPE_UINT8, {size - label_size}),
                    rows, label_size, label_size));
            CROUPIER_RETURN_IF_ERROR(
                settings.link->begin_file(index, std::move(layout)));
            if (label_size == 0) return WriteCount(rows, sink);
          }
          return ReadRecords(settings.records, file, sink);
        });
  };
  return input;
}

}  // namespace croupier::ingest
