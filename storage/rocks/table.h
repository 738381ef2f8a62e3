// A table is a range of keys whose values are structs, byte for byte as they
// lie in memory.

#ifndef CROUPIER_STORAGE_ROCKS_TABLE_H_
#define CROUPIER_STORAGE_ROCKS_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {

inline absl::Status DamagedTable() {
  return absl::DataLossError("its table is damaged");
}

// Reads the entries whose keys start with `prefix`. `numbers`, if given, gets
// the number that ends each entry's key.
template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTable(
    const Database& database, std::string prefix,
    std::vector<uint32_t>* numbers = nullptr) {
  std::vector<Entry> entries;
  CROUPIER_RETURN_IF_ERROR(database.Scan(
      std::move(prefix), [&](std::string_view key, std::string_view entry) {
        if (entry.size() != sizeof(Entry)) return DamagedTable();
        entries.push_back(Load<Entry>(entry.data()));
        if (numbers != nullptr) numbers->push_back(keys::LastNumber(key));
        return absl::OkStatus();
      }));
  return entries;
}

// Reads the entries of a table that is numbered from 0, from `first` on.
template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTableFrom(const Database& database,
                                                 const std::string& prefix,
                                                 int64_t first) {
  std::vector<Entry> entries;
  const PrefixIterator it = database.Iterate(prefix);
  for (it->Seek(prefix + keys::Number(first)); it->Valid(); it->Next()) {
    if (it->value().size() != sizeof(Entry)) return DamagedTable();
    entries.push_back(Load<Entry>(it->value().data()));
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(it->status()));
  return entries;
}

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_TABLE_H_
