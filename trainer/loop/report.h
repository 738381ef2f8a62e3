#ifndef CROUPIER_TRAINER_LOOP_REPORT_H_
#define CROUPIER_TRAINER_LOOP_REPORT_H_

#include <cstdint>
#include <fstream>
#include <ostream>
#include <string>

#include "absl/status/statusor.h"

namespace croupier {

// The figures of one line of loss, which covers the steps since the previous
// line.
struct LossLine {
  int64_t step = 0;
  int64_t epoch = 0;
  double loss = 0;
  double rate = 0;
  double samples_per_second = 0;
  // The share of the time that this rank waited for batches.
  double data_wait = 0;
};

// Writes progress for people to a stream, and metrics to a file. Either output
// may be absent.
class Report {
 public:
  Report() = default;

  // Keeps the metrics file's lines up to `step` and drops the later ones, which
  // a resumed job writes again.
  static absl::StatusOr<Report> Open(std::ostream* out,
                                     const std::string& metrics, int64_t step);

  // Stops writing to the metrics file. Later lines go only to the stream.
  void CloseFile() { path_.clear(); }

  void Say(std::string_view text);
  absl::Status Loss(const LossLine& line);
  absl::Status Validation(int64_t step, int64_t hits, int64_t samples);

 private:
  absl::Status Write(const std::string& line);

  std::ostream* out_ = nullptr;
  std::string path_;
  std::ofstream file_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_REPORT_H_
