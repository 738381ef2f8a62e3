#include "client/score_reporter.h"

#include <chrono>
#include <cmath>
#include <functional>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"

namespace croupier {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr int kMostPending = 1 << 22;

}  // namespace

ScoreReporter::ScoreReporter(Client client, std::string_view source,
                             std::string_view name)
    : client_(std::move(client)), sent_(absl::InfinitePast()) {
  pending_.set_source(source);
  pending_.set_name(name);
}

absl::Status ScoreReporter::Report(const SampleSet& batch,
                                   std::span<const float> scores) {
  if (std::ssize(scores) != batch.size())
    return Invalid("there are ", batch.size(), " samples and ", scores.size(),
                   " scores");
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!std::isfinite(scores[i])) {
      ++skipped_;
      continue;
    }
    pending_.add_keys(batch.keys()[i]);
    pending_.add_scores(scores[i]);
    if (batch.schema().sources()) pending_.add_sources(batch.sources()[i]);
  }
  const bool due =
      absl::Now() - sent_ >= kInterval &&
      (!sending_.valid() ||
       sending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
  return due || pending_.keys_size() >= kMostPending ? Send()
                                                     : absl::OkStatus();
}

absl::Status ScoreReporter::Send() {
  if (sending_.valid()) {
    const bool unwatched =
        sending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    const absl::Status status = sending_.get();
    // The server may have come back since the send gave up.
    resending_ = !resending_ && unwatched && absl::IsUnavailable(status);
    if (resending_) {
      sent_report_.MergeFrom(pending_);
      pending_.Swap(&sent_report_);
    } else {
      CROUPIER_RETURN_IF_ERROR(status);
    }
  }
  if (pending_.keys().empty()) return absl::OkStatus();
  sent_report_.Clear();
  sent_report_.set_source(pending_.source());
  sent_report_.set_name(pending_.name());
  sent_report_.Swap(&pending_);
  sent_ = absl::Now();
  sending_ = std::async(std::launch::async, &Client::ReportScores, client_,
                        std::cref(sent_report_));
  return absl::OkStatus();
}

absl::Status ScoreReporter::Flush() {
  while (sending_.valid() || !pending_.keys().empty())
    CROUPIER_RETURN_IF_ERROR(Send());
  return absl::OkStatus();
}

}  // namespace croupier
