#include "selector/inspect/text_tally.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "selector/inspect/distribution.h"

namespace croupier {
namespace {

// Returns the text, or its start up to the end of a character and an ellipsis.
std::string Shortened(std::string_view text) {
  constexpr size_t kShownBytes = 80;
  std::string_view start = text.substr(0, kShownBytes);
  while (!IsUtf8(start)) start.remove_suffix(1);
  return absl::StrCat(start, start.size() < text.size() ? "…" : "");
}

}  // namespace

void TextTally::Add(std::string_view text) {
  const auto [entry, added] = entries_.try_emplace(Fingerprint::Of(text));
  ++entry->second.count;
  if (!added) return;
  entry->second.missed = most_missed_;
  entry->second.shown = Shortened(text);
  if (std::ssize(entries_) > kMaxCountedValues) DropRarerHalf();
}

void TextTally::DropRarerHalf() {
  std::vector<int64_t> bounds;
  bounds.reserve(entries_.size());
  for (const auto& [hash, entry] : entries_)
    bounds.push_back(entry.count + entry.missed);
  const auto middle = bounds.begin() + std::ssize(bounds) / 2;
  std::ranges::nth_element(bounds, middle);
  most_missed_ = *middle;
  absl::erase_if(entries_, [this](const auto& one) {
    return one.second.count + one.second.missed <= most_missed_;
  });
}

void TextTally::Summarize(v1::ColumnStats& stats) const {
  if (most_missed_ == 0) stats.set_distinct(std::ssize(entries_));
  // Only a text that is surely commoner than all the dropped ones is listed.
  std::vector<const Entry*> common;
  for (const auto& [hash, entry] : entries_) {
    if (entry.count > most_missed_) common.push_back(&entry);
  }
  const auto end = common.begin() + std::min(kCommonValues, std::ssize(common));
  std::partial_sort(
      common.begin(), end, common.end(), [](const Entry* a, const Entry* b) {
        return std::tie(b->count, a->shown) < std::tie(a->count, b->shown);
      });
  common.erase(end, common.end());
  for (const Entry* entry : common) {
    v1::ColumnStats::Common& listed = *stats.add_common();
    listed.set_value(entry->shown);
    listed.set_count(entry->count);
  }
}

}  // namespace croupier
