#include "samples/shared_samples.h"

#include <span>

namespace croupier {
namespace {

template <typename T>
void Copy(std::string_view bytes, google::protobuf::RepeatedField<T>* list) {
  const auto* first = reinterpret_cast<const T*>(bytes.data());
  const std::span<const T> values(first, bytes.size() / sizeof(T));
  list->Add(values.data(), values.data() + values.size());
}

}  // namespace

absl::StatusOr<SampleBuffers> BuffersIn(std::string_view slot,
                                        const v1::SharedSamples& frame) {
  bool inside = true;
  auto view = [&](const v1::SharedSamples::Extent& extent) {
    const uint64_t offset = extent.offset();
    const uint64_t bytes = extent.bytes();
    inside &= offset % BufferPool::kAlignment == 0 && offset <= slot.size() &&
              bytes <= slot.size() - offset;
    return inside ? slot.substr(offset, bytes) : std::string_view();
  };
  SampleBuffers buffers = {frame.count(),         view(frame.keys()),
                           view(frame.labels()),  view(frame.timestamps()),
                           view(frame.weights()), view(frame.sources())};
  for (const v1::SharedSamples::Column& column : frame.fields()) {
    buffers.fields.push_back(
        {view(column.values()), view(column.lengths()), view(column.nulls())});
  }
  if (inside) return buffers;
  return absl::DataLossError("the server placed a column outside its slot");
}

v1::Samples ToMessage(const SampleBuffers& buffers,
                      const std::shared_ptr<const void>& memory) {
  v1::Samples samples;
  samples.set_count(buffers.count);
  Copy(buffers.keys, samples.mutable_keys());
  Copy(buffers.labels, samples.mutable_labels());
  Copy(buffers.timestamps, samples.mutable_timestamps());
  Copy(buffers.weights, samples.mutable_weights());
  Copy(buffers.sources, samples.mutable_sources());
  for (const SampleBuffers::Field& field : buffers.fields) {
    v1::Column& column = *samples.add_fields();
    column.set_values(
        memory ? absl::MakeCordFromExternal(field.values, [memory] {})
               : absl::Cord(std::string(field.values)));
    Copy(field.lengths, column.mutable_lengths());
    column.set_nulls(field.nulls);
  }
  return samples;
}

}  // namespace croupier
