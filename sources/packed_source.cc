#include "sources/packed_source.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "sources/documents.h"

namespace croupier {
namespace {

// These follow the packed fields in a pack's schema.
enum AddedField : uint8_t { kSegmentIds, kPositionIds, kDocumentKeys };
constexpr std::array kAddedNames = {"segment_ids", "position_ids",
                                    "document_keys"};

absl::Status CheckSettings(const v1::Packing& packing) {
  if (packing.fields().empty()) return Invalid("name a field to pack");
  if (packing.fields_size() > 1 && NamesMask(packing.fields(0)))
    return Invalid("name the tokens first, and ", Quote(packing.fields(0)),
                   " after them");
  for (const std::string& name : packing.fields()) {
    if (std::ranges::count(kAddedNames, name) > 0)
      return Invalid("packs make their own field ", Quote(name),
                     ": leave it out");
  }
  if (!v1::Packing::Mode_IsValid(packing.mode()))
    return Invalid("the mode of packing is unknown");
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("length", packing.length(), 1, kMaxPackLength));
  if (packing.mode() == v1::Packing::FIT && packing.overlap() != 0)
    return Invalid("packs of the mode fit have no overlap: use concat");
  return CheckRange("overlap", packing.overlap(), 0, packing.length());
}

absl::Status CheckEos(const v1::Field& tokens, const v1::Packing& packing) {
  const std::string type = DTypeName(tokens.dtype());
  const bool is_signed = type.starts_with("int");
  if ((!is_signed && !type.starts_with("uint")) ||
      TokenBytes(tokens) != DTypeBytes(tokens.dtype()))
    return Invalid("eos needs a first field of integer tokens, and ",
                   Quote(tokens.name()), " is ", DescribeType(tokens));
  const absl::int128 end = absl::int128(1) << static_cast<int>(
                               8 * TokenBytes(tokens) - (is_signed ? 1 : 0));
  if (packing.eos() < 0 || packing.eos() >= end)
    return Invalid("eos ", packing.eos(), " is no token that ",
                   Quote(tokens.name()), " can hold, since it is ", type);
  if (std::ranges::count(packing.fields(), "labels") > 0 &&
      tokens.name() != "labels")
    return Invalid(
        "eos cannot be added to the field \"labels\": pack a loss mask in its "
        "place, or add the token when you tokenize");
  return absl::OkStatus();
}

// Writes segment_ids or position_ids. Holding both would take twice the memory
// of int32 tokens.
class IdWriter : public RowWriter {
 public:
  IdWriter(Packs packs, int64_t length, AddedField field)
      : packs_(std::move(packs)), length_(length), field_(field) {}

  int64_t bytes() const {
    return std::ssize(AsBytes(packs_.spans)) +
           std::ssize(AsBytes(packs_.starts));
  }

  void Write(int64_t row, char* out) const override {
    char* const end = out + length_ * sizeof(int32_t);
    const int32_t step = field_ == kPositionIds ? 1 : 0;
    int32_t segment = 0;
    for (const TokenSpan& span : packs_[row]) {
      int32_t id = field_ == kPositionIds ? 0 : ++segment;
      for (uint32_t left = span.size; left > 0; --left, id += step) {
        std::memcpy(out, &id, sizeof(id));
        out += sizeof(id);
      }
    }
    std::fill(out, end, 0);
  }

 private:
  const Packs packs_;
  const int64_t length_;
  const AddedField field_;
};

}  // namespace

bool NamesMask(std::string_view field) {
  constexpr std::array kNames = {"loss_mask",       "completion_mask",
                                 "assistant_masks", "assistant_mask",
                                 "attention_mask",  "labels"};
  return std::ranges::count(kNames, field) > 0;
}

absl::StatusOr<v1::Schema> PackedSchema(const Source& parent,
                                        const v1::Packing& packing) {
  CROUPIER_RETURN_IF_ERROR(CheckSettings(packing));
  const int64_t length = packing.length() + packing.overlap();
  CROUPIER_ASSIGN_OR_RETURN(
      const ColumnSet columns,
      NamedColumns(parent, std::vector(packing.fields().begin(),
                                       packing.fields().end())));
  v1::Schema schema;
  schema.set_overlap(packing.overlap());
  for (const v1::Field& field : columns.schema().fields()) {
    if (field.kind() != v1::Field::ROWS && field.shape().empty())
      return Invalid(
          "the field ", Quote(field.name()), " is ", DescribeType(field),
          ", and only plain lists of numbers can be packed",
          field.encoding() != v1::Field::PLAIN ? ": flatten its nested lists"
          : field.kind() == v1::Field::TEXT    ? ": tokenize it"
                                               : "");
    v1::Field& packed = *schema.add_fields() =
        TensorField(field.name(), field.dtype(), {length});
    packed.mutable_shape()->Add(
        field.shape().begin() + (IsVariable(field) ? 0 : 1),
        field.shape().end());
  }
  if (packing.has_eos())
    CROUPIER_RETURN_IF_ERROR(CheckEos(columns.schema().fields(0), packing));
  *schema.add_fields() =
      TensorField(kAddedNames[kSegmentIds], v1::DTYPE_INT32, {length});
  *schema.add_fields() =
      TensorField(kAddedNames[kPositionIds], v1::DTYPE_INT32, {length});
  *schema.add_fields() = RowsField(kAddedNames[kDocumentKeys], v1::DTYPE_INT64);
  CROUPIER_RETURN_IF_ERROR(Annotate(CheckSchema(schema), "in a pack"));
  return schema;
}

PackRule RuleOf(const v1::Packing& packing) {
  return {packing.length(), packing.mode() == v1::Packing::FIT,
          packing.overlap(), packing.has_eos(), packing.seed()};
}

Fingerprint HashLengths(std::span<const uint32_t> lengths) {
  return Fingerprint::Of(AsBytes(lengths));
}

struct PackedSource::Formed {
  // Calls `visit` with each document's partition and row, in order.
  template <typename Visit>
  void ForEachDocument(Visit visit) const {
    for (const auto& [partition, rows] : partitions) {
      for (int64_t row = 0; row < rows; ++row) visit(*partition, row);
    }
  }

  ColumnSet columns;
  std::vector<std::pair<std::shared_ptr<const Partition>, int64_t>> partitions;
  std::vector<uint32_t> lengths;
  Packs packs;
};

absl::StatusOr<std::shared_ptr<const PackedSource>> PackedSource::Make(
    Recipe recipe) {
  CROUPIER_ASSIGN_OR_RETURN(v1::Schema schema,
                            PackedSchema(*recipe.parent, recipe.packing));
  const PartitionEnd& end = recipe.groups.back().end;
  std::vector<int64_t> field_bytes;
  for (const v1::Field& field : schema.fields())
    field_bytes.push_back(IsVariable(field) ? end.variable_bytes
                                            : end.samples * RowBytes(field));
  return std::shared_ptr<const PackedSource>(new PackedSource(
      std::move(recipe), std::move(schema), std::move(field_bytes)));
}

absl::StatusOr<PackedSource::Formed> PackedSource::Form(
    std::vector<std::string> fields, int64_t partition) const {
  if (fields.empty()) fields.push_back(packing()->fields(0));
  CROUPIER_ASSIGN_OR_RETURN(ColumnSet columns, NamedColumns(*parent(), fields));
  Formed formed = {std::move(columns)};
  for (int64_t i = group(partition).first_partition;
       i < group(partition).end_partition; ++i) {
    CROUPIER_ASSIGN_OR_RETURN(auto read, parent()->Read(formed.columns, i));
    const int64_t rows = PinnedSize(*parent(), packing()->documents(), i);
    CROUPIER_RETURN_IF_ERROR(
        AppendLengths(*read, formed.columns, rows, formed.lengths));
    formed.partitions.emplace_back(std::move(read), rows);
  }
  formed.packs = FormPacks(formed.lengths, RuleOf(*packing()), partition);
  if (Matches(partition, HashLengths(formed.lengths)) &&
      formed.packs.size() == Size(partition))
    return formed;
  return Error(absl::StatusCode::kDataLoss, PartitionName(partition),
               ": the documents of ", parent()->DisplayName(),
               " no longer have the lengths that they were packed with");
}

// Beside the first field's eos, the other fields repeat their last value. A
// loss mask then covers the eos if it covers the document's end.
void PackedSource::WriteTokens(const Formed& formed, int field,
                               char* out) const {
  const v1::Field& type = formed.columns.schema().fields(field);
  const ColumnSpec& spec = formed.columns.specs()[field + 1];
  std::vector<const char*> starts;
  starts.reserve(formed.lengths.size());
  formed.ForEachDocument([&](const Partition& partition, int64_t row) {
    const Chunk& chunk = partition.chunks[field + 1];
    starts.push_back(chunk.values + chunk.Offset(spec, row));
  });
  const int64_t width = TokenBytes(type);
  const int64_t eos = packing()->eos();
  const bool is_first = type.name() == packing()->fields(0);
  for (int64_t pack = 0; pack < formed.packs.size(); ++pack) {
    char* const end =
        out + (packing()->length() + packing()->overlap()) * width;
    for (const TokenSpan& span : formed.packs[pack]) {
      const char* document = starts[span.document];
      const int64_t length = formed.lengths[span.document];
      const int64_t own = std::min<int64_t>(span.size, length - span.offset);
      std::memcpy(out, document + span.offset * width, own * width);
      if (own < span.size) {
        std::memcpy(out + own * width,
                    is_first ? reinterpret_cast<const char*>(&eos)
                             : document + (length - 1) * width,
                    width);
      }
      out += span.size * width;
    }
    std::fill(out, end, 0);
    out = end;
  }
}

absl::StatusOr<std::shared_ptr<const Partition>> PackedSource::Read(
    const ColumnSet& columns, int64_t partition) const {
  auto made = std::make_shared<Partition>();
  made->chunks.push_back({.first_key = Start(partition)});
  const auto specs = std::span(columns.specs()).subspan(1);
  if (specs.empty()) return made;

  const int first_added = ColumnSpec::kFirstField + packing()->fields_size();
  std::vector<std::string> wanted;
  for (const ColumnSpec& spec : specs) {
    if (spec.id < first_added)
      wanted.push_back(packing()->fields(spec.id - ColumnSpec::kFirstField));
  }
  CROUPIER_ASSIGN_OR_RETURN(const Formed formed,
                            Form(std::move(wanted), partition));
  const Packs& packs = formed.packs;
  auto allocate = [&](int64_t bytes) {
    const std::shared_ptr<char[]> memory =
        std::make_unique_for_overwrite<char[]>(bytes);
    made->memory.push_back(memory);
    made->bytes += bytes;
    return memory.get();
  };
  int next_field = 0;
  for (const ColumnSpec& spec : specs) {
    if (spec.id >= first_added && spec.id - first_added != kDocumentKeys) {
      const auto writer = std::make_shared<const IdWriter>(
          packs, packing()->length() + packing()->overlap(),
          static_cast<AddedField>(spec.id - first_added));
      made->memory.push_back(writer);
      made->bytes += writer->bytes();
      made->chunks.push_back({.writer = writer.get()});
      continue;
    }
    const int64_t rows = spec.variable ? std::ssize(packs.spans) : packs.size();
    char* const out = allocate(rows * spec.row_bytes);
    Chunk& chunk = made->chunks.emplace_back(Chunk{.values = out});
    if (spec.id < first_added) {
      WriteTokens(formed, next_field++, out);
    } else {
      std::vector<int64_t> keys;
      formed.ForEachDocument([&](const Partition& read, int64_t row) {
        keys.push_back(read.chunks[0].Key(row));
      });
      std::ranges::transform(
          packs.spans, reinterpret_cast<int64_t*>(out),
          [&](const TokenSpan& span) { return keys[span.document]; });
      char* const ends = allocate(packs.size() * int64_t{sizeof(uint32_t)});
      std::ranges::transform(std::span(packs.starts).subspan(1),
                             reinterpret_cast<uint32_t*>(ends),
                             [](int64_t end) { return end * sizeof(int64_t); });
      chunk.ends = ends;
    }
  }
  for (const auto& [read, rows] : formed.partitions)
    made->watches.insert(made->watches.end(), read->watches.begin(),
                         read->watches.end());
  return made;
}

absl::Status PackedSource::TryLookUp(std::span<int64_t> keys) const {
  for (int64_t& key : keys) {
    if (key < 0 || key >= samples()) key = kNoSample;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<EntryRun>> PackedSource::FindDealt(
    int64_t key) const {
  CROUPIER_ASSIGN_OR_RETURN(const Found found, FindInParent(key));
  const auto [first, count] = found.documents;
  std::vector<EntryRun> packs;
  if (count == 0) return packs;
  CROUPIER_ASSIGN_OR_RETURN(const Formed formed, Form({}, found.partition));
  for (int64_t pack = 0; pack < formed.packs.size(); ++pack) {
    if (std::ranges::any_of(formed.packs[pack], [&](const TokenSpan& span) {
          return span.document >= first && span.document < first + count;
        }))
      packs.push_back({Start(found.partition) + pack, 1});
  }
  return packs;
}

absl::Status PackedSource::CheckFiles(int64_t partition) const {
  return Form({packing()->fields().begin(), packing()->fields().end()},
              partition)
      .status();
}

}  // namespace croupier
