#include "formats/readers/ipc_messages.h"

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "formats/files/ranges.h"

namespace croupier::ingest {
namespace {

absl::Status Damaged() { return Invalid("the file is damaged or truncated"); }

// Reads FlatBuffers. A place outside the bytes reads as 0, and clears `ok`.
struct Flat {
  std::string_view bytes;
  bool ok = true;

  template <typename T>
  int64_t At(int64_t place) {
    if (place >= 0 && place + int64_t{sizeof(T)} <= std::ssize(bytes))
      return Load<T>(&bytes[place]);
    ok = false;
    return 0;
  }
  int64_t Follow(int64_t place) { return place + At<uint32_t>(place); }

  // Returns the place of a table's field, or 0 if the field is left out.
  int64_t Field(int64_t table, int64_t number) {
    const int64_t list = table - At<int32_t>(table);
    if (4 + 2 * number >= At<uint16_t>(list)) return 0;
    const int64_t offset = At<uint16_t>(list + 4 + 2 * number);
    return offset == 0 ? 0 : table + offset;
  }
  template <typename T>
  int64_t Number(int64_t table, int64_t number) {
    const int64_t place = Field(table, number);
    return place == 0 ? 0 : At<T>(place);
  }

  // Returns the place of each struct in a table's vector.
  std::vector<int64_t> Structs(int64_t table, int64_t number, int64_t size) {
    std::vector<int64_t> places;
    if (Field(table, number) == 0) return places;
    const int64_t start = Follow(Field(table, number));
    const int64_t count = At<uint32_t>(start);
    ok &= start + 4 + count * size <= std::ssize(bytes);
    for (int64_t i = 0; ok && i < count; ++i)
      places.push_back(start + 4 + i * size);
    return places;
  }
};

// The numbers of the kinds and the fields are those of Arrow's Message.fbs and
// File.fbs.
enum Kind : uint8_t {
  kEnd = 0,
  kSchema = 1,
  kDictionary = 2,
  kRecordBatch = 3
};

struct Message {
  int64_t kind = kEnd;
  IpcBatch batch;
  int64_t end = 0;
};

// A compressed buffer starts with its full size. Only the larger buffers are
// looked at, since each takes a read.
absl::StatusOr<int64_t> FullSize(const File& file, Flat& flat, int64_t header,
                                 int64_t body_start, int64_t body) {
  if (flat.Field(header, 3) == 0) return body;
  std::vector<std::array<char, 8>> sizes(64);
  std::vector<RangeRead> reads;
  for (const int64_t buffer : flat.Structs(header, 2, 16)) {
    const int64_t offset = flat.At<int64_t>(buffer);
    if (reads.size() < sizes.size() && offset >= 0 && offset < body &&
        flat.At<int64_t>(buffer + 8) >= std::max<int64_t>(body / 64, 8))
      reads.push_back({body_start + offset, 8, sizes[reads.size()].data()});
  }
  CROUPIER_RETURN_IF_ERROR(ReadRanges(file, reads));
  int64_t total = 0;
  for (const auto& size : sizes)
    total +=
        std::clamp<int64_t>(Load<int64_t>(size.data()), 0, kMaxDecodedBytes);
  return std::max(total, body);
}

absl::StatusOr<Message> ReadMessage(const File& file, int64_t offset) {
  if (offset < 0 || offset > file.size) return Damaged();
  CROUPIER_ASSIGN_OR_RETURN(
      std::string bytes,
      ReadAt(file, offset, std::min(4 * kKiB, file.size - offset)));
  if (bytes.empty())
    return Invalid(
        "the stream has no end mark: it is truncated, or its writer was not "
        "closed");
  // Old writers put no mark before the size.
  Flat prefix = {bytes};
  const int64_t start = prefix.At<int32_t>(0) == -1 ? 8 : 4;
  const int64_t size = prefix.At<int32_t>(start - 4);
  if (!prefix.ok || size < 0 ||
      size > std::min(kMaxManifestBytes, file.size - offset - start))
    return Damaged();
  if (size == 0) return Message();
  if (start + size > std::ssize(bytes)) {
    CROUPIER_ASSIGN_OR_RETURN(bytes, ReadAt(file, offset, start + size));
  }
  Flat flat = {std::string_view(bytes).substr(
      std::min<size_t>(start, bytes.size()), size)};
  const int64_t root = flat.Follow(0);
  const int64_t body = flat.Number<int64_t>(root, 3);
  Message message = {.kind = flat.Number<uint8_t>(root, 1)};
  if (message.kind == kRecordBatch) {
    const int64_t header = flat.Follow(flat.Field(root, 2));
    message.batch.rows = flat.Number<int64_t>(header, 0);
    message.batch.compressed = flat.Field(header, 3) != 0;
    for (const int64_t node : flat.Structs(header, 1, 16))
      message.batch.has_nulls.push_back(flat.At<int64_t>(node + 8) != 0);
  }
  if (!flat.ok || message.kind < kSchema || message.kind > kRecordBatch ||
      body < 0 || body > file.size - offset - start - size ||
      message.batch.rows < 0 || message.batch.rows > INT32_MAX)
    return Damaged();
  if (message.kind == kRecordBatch) {
    CROUPIER_ASSIGN_OR_RETURN(
        message.batch.bytes,
        FullSize(file, flat, flat.Follow(flat.Field(root, 2)),
                 offset + start + size, body));
  }
  *message.batch.place.mutable_metadata() = RangeOf(offset + start, size);
  message.batch.place.set_body_bytes(body);
  message.end = offset + start + size + body;
  return message;
}

absl::StatusOr<std::vector<IpcBatch>> ListFile(const File& file) {
  // The footer is followed by its size and the mark.
  const int64_t end = std::max<int64_t>(file.size - 10, 0);
  CROUPIER_ASSIGN_OR_RETURN(const std::string last, ReadAt(file, end, 10));
  const int64_t size = Flat{last}.At<int32_t>(0);
  if (size <= 0 || size > std::min(end, kMaxManifestBytes)) return Damaged();
  CROUPIER_ASSIGN_OR_RETURN(const std::string bytes,
                            ReadAt(file, end - size, size));
  Flat footer = {bytes};
  std::vector<IpcBatch> batches;
  for (const int64_t block : footer.Structs(footer.Follow(0), 3, 24)) {
    CROUPIER_ASSIGN_OR_RETURN(Message message,
                              ReadMessage(file, footer.At<int64_t>(block)));
    if (message.kind != kRecordBatch) return Damaged();
    message.batch.place.set_number(static_cast<int>(batches.size()));
    batches.push_back(std::move(message.batch));
  }
  if (!footer.ok) return Damaged();
  return batches;
}

}  // namespace

absl::StatusOr<IpcArrays> FindIpcArrays(const File& file,
                                        const linked::ArrowBatch& place) {
  const linked::Range& metadata = place.metadata();
  CROUPIER_ASSIGN_OR_RETURN(const std::string bytes,
                            ReadAt(file, metadata.offset(), metadata.size()));
  Flat flat = {bytes};
  const int64_t header = flat.Follow(flat.Field(flat.Follow(0), 2));
  IpcArrays arrays;
  for (const int64_t node : flat.Structs(header, 1, 16))
    arrays.nodes.push_back(
        {flat.At<int64_t>(node), flat.At<int64_t>(node + 8)});
  for (const int64_t buffer : flat.Structs(header, 2, 16)) {
    const int64_t offset = flat.At<int64_t>(buffer);
    const int64_t size = flat.At<int64_t>(buffer + 8);
    if (offset < 0 || size < 0 || size > place.body_bytes() - offset)
      return Damaged();
    arrays.buffers.push_back(
        RangeOf(metadata.offset() + metadata.size() + offset, size));
  }
  if (!flat.ok || flat.Field(header, 3) != 0) return Damaged();
  return arrays;
}

absl::StatusOr<std::vector<IpcBatch>> ListIpcBatches(const File& file) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string magic, ReadAt(file, 0, 6));
  if (magic == "ARROW1") return ListFile(file);
  std::vector<IpcBatch> batches;
  linked::ArrowBatch before;
  for (int64_t offset = 0;;) {
    CROUPIER_ASSIGN_OR_RETURN(Message message, ReadMessage(file, offset));
    if (message.kind == kEnd) return batches;
    if ((message.kind == kSchema) != (offset == 0)) return Damaged();
    if (message.kind == kRecordBatch) {
      message.batch.place.MergeFrom(before);
      batches.push_back(std::move(message.batch));
    } else if (before.preamble_size() > 256) {
      return Invalid(
          "its dictionaries change too often to be read in place: ingest it");
    } else {
      *before.add_preamble() = RangeOf(offset, message.end - offset);
    }
    offset = message.end;
  }
}

}  // namespace croupier::ingest
