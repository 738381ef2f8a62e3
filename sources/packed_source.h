#ifndef CROUPIER_SOURCES_PACKED_SOURCE_H_
#define CROUPIER_SOURCES_PACKED_SOURCE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "order/packs.h"
#include "sources/grouped_source.h"

namespace croupier {

// Returns whether models take a field of this name to say which tokens count.
// python/croupier/_language.py applies the same ones.
bool NamesMask(std::string_view field);

// Returns the schema of a parent's packs. Fails, naming the cause, if a field
// or a setting cannot be packed.
absl::StatusOr<v1::Schema> PackedSchema(const Source& parent,
                                        const v1::Packing& packing);

PackRule RuleOf(const v1::Packing& packing);

// Returns what a group of packs adds to the identity.
Fingerprint HashLengths(std::span<const uint32_t> lengths);

// A parent's documents, cut into samples of one length. A pack's key is its
// number.
class PackedSource final : public GroupedSource {
 public:
  static absl::StatusOr<std::shared_ptr<const PackedSource>> Make(
      Recipe recipe);

  v1::SourceInfo::Kind kind() const override { return v1::SourceInfo::PACKED; }
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
  // Takes a document's key.
  absl::StatusOr<std::vector<EntryRun>> FindDealt(int64_t key) const override;
  absl::Status CheckFiles(int64_t partition) const override;

 private:
  struct Formed;

  using GroupedSource::GroupedSource;

  // Reads the keys and the named fields of a group, and forms its packs.
  absl::StatusOr<Formed> Form(std::vector<std::string> fields,
                              int64_t partition) const;
  // Writes one packed field of all the packs. It is the field number `field` of
  // those that were read.
  void WriteTokens(const Formed& formed, int field, char* out) const;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_PACKED_SOURCE_H_
