#ifndef CROUPIER_SOURCES_PARTITION_TABLE_H_
#define CROUPIER_SOURCES_PARTITION_TABLE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/fingerprint.h"

namespace croupier {

// The totals and the identity of a dataset up to the end of one partition. The
// struct is stored on disk byte for byte as it lies in memory.
struct PartitionEnd {
  int64_t samples = 0;
  // The size of the values of variable fields.
  int64_t variable_bytes = 0;
  Fingerprint identity;
};
static_assert(sizeof(PartitionEnd) == 32);

// An array whose copies share their pages, so that a small append to a large
// table stays cheap while readers keep the table that they opened.
template <typename Entry>
class PagedTable {
 public:
  int64_t size() const { return size_; }

  const Entry& operator[](int64_t index) const {
    return (*pages_[index / kPageSize])[index % kPageSize];
  }

  // Replaces the entries from `first` on, which is at most size().
  void ReplaceFrom(int64_t first, std::span<const Entry> entries) {
    Page page;
    for (int64_t i = first - first % kPageSize; i < first; ++i) {
      page.push_back((*this)[i]);
    }
    pages_.resize(first / kPageSize);
    auto seal = [&] {
      pages_.push_back(std::make_shared<const Page>(std::move(page)));
      page = {};
    };
    for (const Entry& entry : entries) {
      page.push_back(entry);
      if (page.size() == kPageSize) seal();
    }
    if (!page.empty()) seal();
    size_ = first + std::ssize(entries);
  }

 private:
  static constexpr int64_t kPageSize = 1024;
  using Page = std::vector<Entry>;

  std::vector<std::shared_ptr<const Page>> pages_;
  int64_t size_ = 0;
};

// A partition table has an entry for each partition.
using PartitionTable = PagedTable<PartitionEnd>;

inline PartitionTable TableOf(std::span<const PartitionEnd> ends) {
  PartitionTable table;
  table.ReplaceFrom(0, ends);
  return table;
}

}  // namespace croupier

#endif  // CROUPIER_SOURCES_PARTITION_TABLE_H_
