#include "trainer/loop/report.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

using Json = nlohmann::ordered_json;

int64_t BytesUpTo(const std::string& path, int64_t step) {
  std::ifstream file(path);
  int64_t bytes = 0;
  // A line with no end was torn by a crash.
  for (std::string text; step > 0 && std::getline(file, text) && !file.eof();
       bytes += std::ssize(text) + 1) {
    Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (line.is_object() && line["step"].is_number() && line["step"] > step)
      break;
  }
  return bytes;
}

absl::Status CannotWrite(int error, const std::string& path) {
  return absl::ErrnoToStatus(error,
                             "cannot write the metrics file " + Quote(path));
}

}  // namespace

absl::StatusOr<Report> Report::Open(std::ostream* out,
                                    const std::string& metrics, int64_t step) {
  Report report;
  report.out_ = out;
  report.path_ = metrics;
  if (metrics.empty()) return report;
  report.file_.open(metrics, std::ios::app);
  if (!report.file_) return CannotWrite(errno, metrics);
  std::error_code error;
  if (std::filesystem::is_regular_file(metrics, error)) {
    std::filesystem::resize_file(metrics, BytesUpTo(metrics, step), error);
  }
  if (error) return CannotWrite(error.value(), metrics);
  return report;
}

void Report::Say(std::string_view text) {
  if (out_ != nullptr) *out_ << text << '\n' << std::flush;
}

absl::Status Report::Loss(const LossLine& line) {
  Say(absl::StrFormat(
      "step %d  epoch %d  loss %.4f  %.0f samples/s  %.1f%% waiting for data",
      line.step, line.epoch, line.loss, line.samples_per_second,
      100 * line.data_wait));
  return Write(Json({{"step", line.step},
                     {"loss", line.loss},
                     {"epoch", line.epoch},
                     {"lr", line.rate},
                     {"samples_per_second", line.samples_per_second},
                     {"data_wait", line.data_wait}})
                   .dump());
}

absl::Status Report::Validation(int64_t step, int64_t hits, int64_t samples) {
  const double accuracy =
      static_cast<double>(hits) / static_cast<double>(samples);
  Say(absl::StrFormat("step %d  validation accuracy %.4f (%d of %d)", step,
                      accuracy, hits, samples));
  return Write(Json({{"step", step},
                     {"validation_accuracy", accuracy},
                     {"validation_samples", samples}})
                   .dump());
}

absl::Status Report::Write(const std::string& line) {
  if (path_.empty() || file_ << line << '\n' << std::flush)
    return absl::OkStatus();
  return CannotWrite(errno, path_);
}

}  // namespace croupier
