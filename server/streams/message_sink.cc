#include "server/streams/message_sink.h"

#include <string>
#include <utility>

namespace croupier {
namespace {

template <typename T>
char* ExtendList(google::protobuf::RepeatedField<T>& list, int64_t bytes) {
  const auto count = static_cast<int>(bytes / sizeof(T));
  list.Reserve(list.size() + count);
  return reinterpret_cast<char*>(list.AddNAlreadyReserved(count));
}

}  // namespace

MessageSink::MessageSink(const v1::Schema& schema, v1::Samples& out)
    : out_(out), values_(schema.fields_size()) {
  for (int i = 0; i < schema.fields_size(); ++i) out.add_fields();
}

char* MessageSink::Extend(Buffer buffer, int field, int64_t bytes) {
  switch (buffer) {
    case Buffer::kKeys:
      return ExtendList(*out_.mutable_keys(), bytes);
    case Buffer::kLabels:
      return ExtendList(*out_.mutable_labels(), bytes);
    case Buffer::kTimestamps:
      return ExtendList(*out_.mutable_timestamps(), bytes);
    case Buffer::kWeights:
      return ExtendList(*out_.mutable_weights(), bytes);
    case Buffer::kSources:
      return ExtendList(*out_.mutable_sources(), bytes);
    case Buffer::kLengths:
      return ExtendList(*out_.mutable_fields(field)->mutable_lengths(), bytes);
    case Buffer::kNulls: {
      std::string& nulls = *out_.mutable_fields(field)->mutable_nulls();
      nulls.resize(nulls.size() + bytes);
      return &nulls[nulls.size() - bytes];
    }
    case Buffer::kValues:
      break;
  }
  char* data = new char[bytes];
  values_[field].push_back(absl::MakeCordFromExternal(
      std::string_view(data, bytes), [data] { delete[] data; }));
  return data;
}

bool MessageSink::Borrow(int field, std::string_view value,
                         const std::shared_ptr<const Partition>& owner) {
  values_[field].push_back(absl::MakeCordFromExternal(value, [owner] {}));
  return true;
}

void MessageSink::Finish(int64_t count) {
  out_.set_count(count);
  for (int field = 0; field < std::ssize(values_); ++field) {
    absl::Cord values;
    for (absl::Cord& stretch : values_[field])
      values.Append(std::move(stretch));
    out_.mutable_fields(field)->set_values(values);
  }
}

}  // namespace croupier
