#ifndef CROUPIER_FORMATS_RAW_RECORDS_H_
#define CROUPIER_FORMATS_RAW_RECORDS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/files/input_file.h"
#include "formats/input.h"

namespace croupier::ingest {

// Opens files of fixed-size records. Each record is a label and then the uint8
// field "data". The settings must outlive the input.
absl::StatusOr<Input> OpenRecords(const Settings& settings);

// Reads one file, with settings that OpenRecords has accepted.
absl::Status ReadRecords(const RecordSettings& settings, InputFile& file,
                         const Sink& sink);

// Decodes an integer of 1 to 8 bytes.
int64_t DecodeInteger(std::string_view bytes, bool big_endian, bool is_signed);

// How many records of `size` bytes to read at a time.
int64_t RecordsAtOnce(int64_t size);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_RECORDS_H_
