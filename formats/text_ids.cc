#include "formats/text_ids.h"

#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/status.h"

namespace croupier::ingest {
namespace {

constexpr size_t kIdBytesAtOnce = 32 * kMiB;
constexpr int64_t kMostIds = kMaxAnnotationBytes / sizeof(int64_t);

// Each call of `find_keys` scans the source, and so gets as many ids as it can
// take.
absl::StatusOr<std::vector<int64_t>> FindAll(const Input& input,
                                             v1::FindKeysRequest request,
                                             const KeyFinder& find_keys) {
  std::vector<int64_t> keys;
  size_t bytes = 0;
  auto ask = [&]() -> absl::Status {
    if (std::ssize(keys) + request.ids_size() > kMostIds)
      return OverLimit("one call may have ", kMostIds, " ids");
    CROUPIER_ASSIGN_OR_RETURN(const v1::FoundKeys found, find_keys(request));
    keys.insert(keys.end(), found.keys().begin(), found.keys().end());
    request.clear_ids();
    bytes = 0;
    return absl::OkStatus();
  };
  CROUPIER_RETURN_IF_ERROR(
      input.read({[&](const v1::Samples& samples) -> absl::Status {
        for (std::string& id : TextsOf(*samples.fields().rbegin())) {
          if (request.ids_size() == kMaxFoundIds || bytes >= kIdBytesAtOnce)
            CROUPIER_RETURN_IF_ERROR(ask());
          bytes += id.size();
          request.add_ids(std::move(id));
        }
        return absl::OkStatus();
      }}));
  if (!request.ids().empty()) CROUPIER_RETURN_IF_ERROR(ask());
  return keys;
}

}  // namespace

std::vector<std::string> TextsOf(const v1::Column& column) {
  const std::string values(column.values());
  std::vector<std::string> texts;
  size_t start = 0;
  for (const uint32_t length : column.lengths()) {
    texts.push_back(values.substr(start, length));
    start += length;
  }
  return texts;
}

absl::StatusOr<Input> WithKeysOfIds(Input input, std::string_view source,
                                    std::string_view id_field,
                                    const KeyFinder& find_keys) {
  v1::FindKeysRequest request;
  request.set_source(source);
  request.set_field(id_field);
  const auto keys = std::make_shared<std::vector<int64_t>>();
  CROUPIER_ASSIGN_OR_RETURN(*keys,
                            FindAll(input, std::move(request), find_keys));
  input.schema.mutable_fields()->RemoveLast();
  input.read = [read = input.read, keys](const Sink& sink) -> absl::Status {
    const auto changed = [] {
      return Invalid("the ids have changed while read");
    };
    std::span<const int64_t> left = *keys;
    auto write = [&](v1::Samples samples) -> absl::Status {
      if (samples.count() > std::ssize(left)) return changed();
      samples.mutable_fields()->RemoveLast();
      samples.mutable_keys()->Assign(left.begin(),
                                     left.begin() + samples.count());
      left = left.subspan(samples.count());
      return sink.write(samples);
    };
    CROUPIER_RETURN_IF_ERROR(read({write, sink.name_labels}));
    return left.empty() ? absl::OkStatus() : changed();
  };
  return input;
}

}  // namespace croupier::ingest
