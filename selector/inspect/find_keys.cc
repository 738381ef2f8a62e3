#include "selector/inspect/find_keys.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/inspect/read_through.h"

namespace croupier {
namespace {

// Tar shards have "__key__", folders of images have "path", and media with a
// table have "image.path" or the like. The others are usual in tables.
bool NamesIds(std::string_view field) {
  constexpr std::array<std::string_view, 7> kNames = {
      "__key__", "path", "id", "uid", "uuid", "file_name", "filename"};
  const std::string name = absl::AsciiStrToLower(field);
  return name.ends_with(".path") ||
         std::ranges::find(kNames, name) != kNames.end();
}

absl::StatusOr<int> ChooseField(const v1::Schema& schema,
                                std::string_view named) {
  if (!named.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const int index, FindField(schema, named));
    if (schema.fields(index).kind() == v1::Field::TEXT) return index;
    return Invalid("ids are text, and the field ", Quote(named), " is ",
                   DescribeType(schema.fields(index)));
  }
  std::vector<int> texts;
  std::vector<int> likely;
  for (int i = 0; i < schema.fields_size(); ++i) {
    const v1::Field& field = schema.fields(i);
    if (field.kind() != v1::Field::TEXT || field.encoding() != v1::Field::PLAIN)
      continue;
    texts.push_back(i);
    if (NamesIds(field.name())) likely.push_back(i);
  }
  const std::vector<int>& candidates = likely.empty() ? texts : likely;
  if (candidates.size() == 1) return candidates[0];
  if (candidates.empty())
    return Conflict("it has no text field to hold ids: go by its keys");
  constexpr size_t kListed = 8;
  std::string names;
  for (size_t i = 0; i < std::min(candidates.size(), kListed); ++i)
    absl::StrAppend(&names, i > 0 ? ", " : "",
                    Quote(schema.fields(candidates[i]).name()));
  return Invalid("say with --id-field or id_field which field holds the ids: ",
                 names, candidates.size() > kListed ? ", ..." : "");
}

// Calls `visit(id, key)` for each sample that has an id, until it fails.
template <typename Visit>
absl::Status ForEachId(const PartitionedSource& source, int field,
                       const std::function<bool()>& cancelled, Visit visit) {
  const ColumnSet columns(source.schema(), false, false, false, {&field, 1});
  const ColumnSpec& spec = columns.specs()[1];
  return ReadThrough(
      source, columns, cancelled,
      [&](const Partition& partition, int64_t rows) {
        const Chunk& ids = partition.chunks[1];
        for (int64_t row = 0; row < rows; ++row) {
          if (IsNullAt(ids, spec, row)) continue;
          CROUPIER_RETURN_IF_ERROR(visit(ValuesOfRows(ids, spec, row, row + 1),
                                         partition.chunks[0].Key(row)));
        }
        return absl::OkStatus();
      });
}

// An id that is read as a file's path.
struct PathParts {
  explicit PathParts(std::string_view id) {
    const size_t slash = id.find_last_of("/\\");
    folder = id.substr(0, slash == std::string_view::npos ? 0 : slash);
    name = id.substr(slash + 1);
    const size_t dot = name.rfind('.');
    const bool has_ending =
        dot != std::string_view::npos && dot > 0 &&
        std::ranges::any_of(name.substr(dot), absl::ascii_isalpha);
    stem = has_ending ? name.substr(0, dot) : name;
  }

  bool NamedLike(const PathParts& other) const {
    return absl::EqualsIgnoreCase(stem, other.stem) ||
           absl::EqualsIgnoreCase(name, other.stem) ||
           absl::EqualsIgnoreCase(stem, other.name);
  }

  bool PlacedLike(const PathParts& other) const {
    return absl::EndsWithIgnoreCase(folder, other.folder) ||
           absl::EndsWithIgnoreCase(other.folder, folder);
  }

  std::string_view folder;
  std::string_view name;
  std::string_view stem;
};

// Returns a remark on a stored id that differs from `id` only by its folder,
// its ending or its case, or else on what the ids look like. This takes another
// pass, so that a search that succeeds pays nothing for it.
std::string HintFor(const PartitionedSource& source, int field,
                    std::string_view id,
                    const std::function<bool()>& cancelled) {
  const PathParts wanted(id);
  std::optional<std::string> first;
  std::optional<std::string> similar;
  ForEachId(source, field, cancelled, [&](std::string_view stored, int64_t) {
    if (!first) first = Quote(stored);
    const PathParts parts(stored);
    if (!wanted.NamedLike(parts)) return absl::OkStatus();
    const bool best = wanted.PlacedLike(parts);
    if (best || !similar) similar = Quote(stored);
    return best ? absl::CancelledError() : absl::OkStatus();
  }).IgnoreError();
  if (similar) return absl::StrCat("; did you mean ", *similar, "?");
  return first ? absl::StrCat("; its first id is ", *first) : "";
}

}  // namespace

absl::StatusOr<v1::FoundKeys> FindKeys(const Catalog& catalog,
                                       const v1::FindKeysRequest& request,
                                       const std::function<bool()>& cancelled) {
  if (request.ids_size() > kMaxFoundIds) {
    return Invalid("the request has ", request.ids_size(),
                   " ids, and the limit is ", kMaxFoundIds);
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto source,
                            FindReadable(catalog, request.source()));
  CROUPIER_ASSIGN_OR_RETURN(
      const int field, Annotate(ChooseField(source->schema(), request.field()),
                                source->DisplayName()));
  v1::FoundKeys found;
  found.set_field(source->schema().fields(field).name());
  if (request.ids().empty()) return found;

  absl::flat_hash_map<std::string_view, std::optional<int64_t>> keys;
  keys.reserve(request.ids_size());
  for (const std::string& id : request.ids()) keys.try_emplace(id);
  CROUPIER_RETURN_IF_ERROR(ForEachId(
      *source, field, cancelled, [&](std::string_view id, int64_t key) {
        const auto entry = keys.find(id);
        if (entry == keys.end()) return absl::OkStatus();
        if (entry->second.value_or(key) != key) {
          return Conflict(source->DisplayName(), ": the keys ", *entry->second,
                          " and ", key, " both have the id ", Quote(id),
                          " in the field ", Quote(found.field()));
        }
        entry->second = key;
        return absl::OkStatus();
      }));

  for (int i = 0; i < request.ids_size(); ++i) {
    if (const std::optional<int64_t> key = keys.at(request.ids(i))) {
      found.add_keys(*key);
    } else {
      found.add_missing(i);
    }
  }
  if (found.missing().empty() || request.missing_ok()) return found;
  const std::string& id = request.ids(found.missing(0));
  const int others = found.missing_size() - 1;
  return Error(
      absl::StatusCode::kNotFound, source->DisplayName(), ": there is no id ",
      Quote(id), " in the field ", Quote(found.field()),
      others > 0 ? absl::StrCat(", nor ", others, " more of those given") : "",
      HintFor(*source, field, id, cancelled));
}

}  // namespace croupier
