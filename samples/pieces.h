// Fitting Samples into messages, and putting them back together.

#ifndef CROUPIER_SAMPLES_PIECES_H_
#define CROUPIER_SAMPLES_PIECES_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "proto/samples.pb.h"

namespace croupier {

// Checks that each column has the size that `count` and the schema imply, and
// that no sample passes the limit. Keys and null flags may be left out.
absl::Status CheckShape(const v1::Schema& schema, const v1::Samples& samples);

// Returns the total size of all the columns.
int64_t PayloadBytes(const v1::Samples& samples);

// Cuts a Samples message into runs of whole samples. The samples must pass
// CheckShape, and both they and the schema must outlive the cutter.
class SampleCutter {
 public:
  SampleCutter(const v1::Schema& schema, const v1::Samples& samples);

  bool done() const { return next_ == samples_.count(); }

  // Takes the longest next run of samples that is within both limits. The run
  // may be empty. Field values are shared, not copied.
  v1::Samples Take(int64_t max_samples, int64_t max_bytes);

 private:
  const v1::Schema& schema_;
  const v1::Samples& samples_;
  const int64_t fixed_bytes_;
  std::vector<int> variable_fields_;
  std::vector<int64_t> row_bytes_;
  std::vector<int64_t> offsets_;
  int64_t next_ = 0;
};

// Returns the piece of a single sample that starts `offset` bytes into its
// fields' values and holds up to `max_bytes` bytes of those values. Advances
// `offset`.
v1::Samples CutPiece(const v1::Samples& sample, int64_t max_bytes,
                     int64_t& offset);

// Calls `send` with messages that fit the wire: runs of whole samples, or the
// pieces of a large one.
absl::Status ForEachMessage(const v1::Schema& schema,
                            const v1::Samples& samples,
                            absl::FunctionRef<absl::Status(v1::Samples)> send);

// Appends `piece` to `whole`, and copies the piece's `more` flag to `whole`.
void Join(v1::Samples piece, v1::Samples& whole);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_PIECES_H_
