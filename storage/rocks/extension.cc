#include "storage/rocks/extension.h"

#include <optional>
#include <vector>

#include "base/bytes.h"

namespace croupier {
namespace {

constexpr size_t kSections = std::tuple_size_v<Sections>;

// An extension starts with one of these for each section.
struct Growth {
  uint32_t before;
  uint32_t added;
};

std::optional<std::string> Extend(
    std::string_view value, const std::vector<rocksdb::Slice>& extensions) {
  std::array<std::vector<std::string_view>, kSections> pieces;
  std::array<size_t, kSections> sizes = {};
  size_t total = 0;
  auto move = [&](std::string_view& from, size_t bytes, size_t section) {
    if (bytes > from.size()) return false;
    pieces[section].push_back(from.substr(0, bytes));
    from.remove_prefix(bytes);
    sizes[section] += bytes;
    total += bytes;
    return true;
  };
  std::string_view rest;
  for (const rocksdb::Slice& extension : extensions) {
    if (extension.size() < kSections * sizeof(Growth)) return std::nullopt;
    rest = extension.ToStringView().substr(kSections * sizeof(Growth));
    for (size_t i = 0; i < kSections; ++i) {
      const auto [before, added] = Load<Growth>(extension.data(), i);
      if (pieces[i].empty() && !move(value, before, i)) return std::nullopt;
      if (sizes[i] != before || !move(rest, added, i)) return std::nullopt;
    }
    // All that is left of the value is its trailer.
    if (rest.size() != value.size()) return std::nullopt;
  }
  std::string joined;
  joined.reserve(total + rest.size());
  for (const auto& section : pieces) {
    for (const std::string_view piece : section) joined.append(piece);
  }
  joined.append(rest);
  return joined;
}

class Extender : public rocksdb::MergeOperator {
 public:
  const char* Name() const override { return "CroupierExtender"; }

  // This never fails, since a compaction that fails stops all writes for good.
  bool FullMergeV2(const MergeOperationInput& input,
                   MergeOperationOutput* output) const override {
    const rocksdb::Slice* value = input.existing_value;
    output->new_value = Extend(value == nullptr ? "" : value->ToStringView(),
                               input.operand_list)
                            .value_or("");
    return true;
  }
};

}  // namespace

std::string EncodeExtension(const Sections& before, const Sections& after,
                            std::string_view grown) {
  std::string extension;
  for (size_t i = 0; i < kSections; ++i) {
    AppendValue(Growth{static_cast<uint32_t>(before[i]),
                       static_cast<uint32_t>(after[i] - before[i])},
                extension);
  }
  for (size_t i = 0; i < kSections; ++i) {
    extension.append(grown.substr(before[i], after[i] - before[i]));
    grown.remove_prefix(after[i]);
  }
  return extension.append(grown);
}

std::shared_ptr<rocksdb::MergeOperator> MakeExtender() {
  return std::make_shared<Extender>();
}

}  // namespace croupier
