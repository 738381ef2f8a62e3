#ifndef CROUPIER_FORMATS_EXPORT_H_
#define CROUPIER_FORMATS_EXPORT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/croupier.pb.h"
#include "samples/sample_set.h"

namespace croupier::ingest {

// Returns the next of a source's samples in the order of ingest, or nothing
// after the last.
using NextSamples =
    absl::FunctionRef<absl::StatusOr<std::optional<SampleSet>>()>;

// Writes a source as a Parquet file that `croupier ingest` takes back with no
// flags. Samples past the length in `source` are left out. The file is written
// as PATH.partial, and replaces PATH once it is whole and synced. Returns the
// number of samples.
absl::StatusOr<int64_t> Export(const v1::SourceInfo& source, NextSamples next,
                               const std::string& path,
                               absl::FunctionRef<void(double done)> progress);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_EXPORT_H_
