#include "storage/selections/row_list.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/bytes.h"

namespace croupier {
namespace {

constexpr char kRun = 1;
constexpr char kBitmap = 2;
constexpr char kList = 3;
constexpr char kListWithRepeats = 4;

}  // namespace

std::string EncodeRows(std::span<const uint32_t> rows) {
  std::string stored;
  if (std::ranges::adjacent_find(rows) != rows.end())
    return stored.assign(AsBytes(rows)) += kListWithRepeats;
  if (!rows.empty() && rows.back() - rows.front() + 1 == rows.size()) {
    AppendValue(rows.front(), stored);
    AppendValue(rows.back(), stored);
    return stored += kRun;
  }
  const size_t words = rows.empty() ? 0 : rows.back() / 64 + 1;
  if (2 * words >= rows.size()) return stored.assign(AsBytes(rows)) += kList;
  std::vector<uint64_t> bitmap(words);
  for (const uint32_t row : rows) bitmap[row / 64] |= uint64_t{1} << row % 64;
  return stored.assign(AsBytes(bitmap)) += kBitmap;
}

absl::StatusOr<RowList> DecodeRows(std::string_view stored, int64_t limit) {
  absl::Status damaged =
      absl::DataLossError("a stored list of rows is damaged");
  if (stored.empty()) return damaged;
  const int64_t size = std::ssize(stored) - 1;
  RowList rows;
  if (stored.back() == kRun && size == 8) {
    const auto first = Load<uint32_t>(stored.data(), 0);
    const auto last = Load<uint32_t>(stored.data(), 1);
    if (first > last || last >= limit) return damaged;
    rows.resize(last - first + 1);
    std::iota(rows.begin(), rows.end(), first);
  } else if (stored.back() == kBitmap && size % 8 == 0 &&
             size / 8 <= CeilDiv(limit, 64)) {
    for (int64_t i = 0; i < size / 8; ++i) {
      for (auto word = Load<uint64_t>(stored.data(), i); word != 0;
           word &= word - 1) {
        rows.push_back(64 * i + std::countr_zero(word));
      }
    }
  } else if ((stored.back() == kList || stored.back() == kListWithRepeats) &&
             size % 4 == 0) {
    rows.resize(size / 4);
    for (int64_t i = 0; i < size / 4; ++i)
      rows[i] = Load<uint32_t>(stored.data(), i);
    if (!std::ranges::is_sorted(rows) ||
        (std::ranges::adjacent_find(rows) == rows.end()) !=
            (stored.back() == kList))
      return damaged;
  } else {
    return damaged;
  }
  if (!rows.empty() && rows.back() >= limit) return damaged;
  return rows;
}

}  // namespace croupier
