#include "selector/make_packing.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/lookahead.h"
#include "selector/making.h"
#include "sources/changed_order.h"
#include "sources/documents.h"
#include "sources/packed_source.h"

namespace croupier {
namespace {

// A group ends with the partition that brings it to so many packs or buckets,
// bytes or documents. These numbers decide the order, and so are a stored
// format. With 256, a group wastes at most 0.4% at its end.
constexpr int64_t kUnitsInGroup = 256;
constexpr int64_t kGroupBytes = 64 * kMiB;
constexpr int64_t kGroupDocuments = int64_t{1} << 22;

using Parent = std::shared_ptr<const PartitionedSource>;
using Lengths = std::span<const uint32_t>;

// What differs between making packs and making buckets.
struct Grouping {
  // A pack's length, or a bucket's budget.
  int64_t unit;
  // Sees each partition, and returns the bytes that it adds to its group.
  absl::FunctionRef<absl::StatusOr<int64_t>(int64_t number, const Partition&,
                                            Lengths, int64_t tokens)>
      inspect;
  absl::FunctionRef<absl::Status(int64_t first, int64_t end, Lengths)> add;
};

absl::Status ForEachGroup(const PartitionedSource& parent,
                          const ColumnSet& columns, const Grouping& grouping,
                          const std::function<bool()>& cancelled) {
  Lookahead<std::shared_ptr<const Partition>> reads(
      parent, 0, parent.partitions(),
      [&](int64_t number) { return parent.Read(columns, number); });
  std::vector<uint32_t> lengths;
  int64_t first = 0;
  int64_t tokens = 0;
  int64_t bytes = 0;
  for (int64_t number = 0; number < parent.partitions(); ++number) {
    if (cancelled()) return absl::CancelledError("the call was cancelled");
    CROUPIER_ASSIGN_OR_RETURN(const auto read, reads.Next());
    CROUPIER_RETURN_IF_ERROR(
        AppendLengths(*read, columns, parent.Size(number), lengths));
    const Lengths own = Lengths(lengths).last(parent.Size(number));
    const int64_t sum = std::accumulate(own.begin(), own.end(), int64_t{0});
    CROUPIER_ASSIGN_OR_RETURN(const int64_t size,
                              grouping.inspect(number, *read, own, sum));
    tokens += sum;
    bytes += size;
    if (tokens < kUnitsInGroup * grouping.unit && bytes < kGroupBytes &&
        std::ssize(lengths) < kGroupDocuments &&
        number + 1 < parent.partitions())
      continue;
    CROUPIER_RETURN_IF_ERROR(grouping.add(first, number + 1, lengths));
    first = number + 1;
    tokens = bytes = 0;
    lengths.clear();
  }
  return absl::OkStatus();
}

absl::StatusOr<Parent> FindParent(const Catalog& catalog,
                                  const std::string& name) {
  CROUPIER_ASSIGN_OR_RETURN(Parent parent, FindLasting(catalog, name));
  if (parent->packing() != nullptr)
    return Conflict(Quote(name), " is a ", parent->KindName(), ": name its ",
                    parent->parent()->DisplayName());
  CROUPIER_RETURN_IF_ERROR(CheckCountable(*parent));
  return parent;
}

template <typename Request>
absl::StatusOr<std::unique_ptr<PackingStore::Writer>> Begin(
    PackingStore& store, const Parent& parent, const Request& request,
    const v1::Packing& packing) {
  storage::PackingRecord record;
  record.set_name(request.name());
  record.set_request_id(request.request_id());
  record.set_arguments(HashArguments(request));
  *record.mutable_packing() = packing;
  auto writer = store.Begin(parent, std::move(record));
  if (!absl::IsAlreadyExists(writer.status()) || !request.exist_ok())
    return writer;
  return Annotate(writer.status(), "it was made with other arguments");
}

v1::PackResponse ResponseOf(const Source& made) {
  v1::PackResponse response;
  made.Describe(*response.mutable_source());
  return response;
}

// Warns of the parent's columns that would have changed the loss.
void NoteLeftOut(const Source& parent, const v1::Schema& packs,
                 v1::PackResponse& response) {
  if (parent.schema().weights())
    response.add_notes(absl::StrCat("the weights of ", parent.DisplayName(),
                                    " are left out, since a pack has none"));
  for (const v1::Field& field : parent.schema().fields()) {
    const bool list = field.kind() == v1::Field::ROWS || !field.shape().empty();
    if (list && NamesMask(field.name()) && !FindField(packs, field.name()).ok())
      response.add_notes(absl::StrCat(
          "the field ", Quote(field.name()),
          " is left out, so it masks no token: pack it too, after the tokens"));
  }
}

// Counts the documents whose last token is `eos`.
int64_t CountEnded(const Partition& read, const ColumnSet& columns,
                   Lengths lengths, int64_t eos) {
  const int64_t width = TokenBytes(columns.schema().fields(0));
  const Chunk& tokens = read.chunks[1];
  int64_t count = 0;
  for (int64_t row = 0; row < std::ssize(lengths); ++row) {
    const char* end =
        tokens.values + tokens.Offset(columns.specs()[1], row + 1);
    if (lengths[row] > 0 && std::memcmp(end - width, &eos, width) == 0) ++count;
  }
  return count;
}

}  // namespace

absl::StatusOr<v1::PackResponse> MakePacks(
    Store& store, const v1::PackRequest& request,
    const std::function<bool()>& cancelled) {
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("source name", request.name(), request.request_id()));
  if (const auto made =
          MadeEarlier(store.catalog(), request, v1::SourceInfo::PACKED))
    return ResponseOf(*made);
  CROUPIER_ASSIGN_OR_RETURN(const Parent parent,
                            FindParent(store.catalog(), request.source()));
  v1::Packing packing;
  *packing.mutable_fields() = request.fields();
  packing.set_length(request.length());
  packing.set_mode(request.mode());
  packing.set_overlap(request.overlap());
  if (request.has_eos()) packing.set_eos(request.eos());
  packing.set_seed(request.seed());
  CROUPIER_ASSIGN_OR_RETURN(const v1::Schema schema,
                            PackedSchema(*parent, packing));
  CROUPIER_ASSIGN_OR_RETURN(
      const ColumnSet columns,
      NamedColumns(*parent, std::vector(request.fields().begin(),
                                        request.fields().end())));
  CROUPIER_ASSIGN_OR_RETURN(const auto writer,
                            Begin(store.packed(), parent, request, packing));

  const int64_t token_bytes = FixedSampleBytes(schema) / request.length();
  int64_t ended = 0;
  auto inspect = [&](int64_t /*number*/, const Partition& read, Lengths lengths,
                     int64_t tokens) -> absl::StatusOr<int64_t> {
    // A partition's document keys must stay within 4 GiB.
    if (2 * (tokens / request.length() + std::ssize(lengths)) > 1 << 28)
      return OverLimit(
          "a partition would have too many packs: raise the length");
    if (request.has_eos())
      ended += CountEnded(read, columns, lengths, request.eos());
    return tokens * token_bytes;
  };
  auto add = [&](int64_t first, int64_t end, Lengths lengths) {
    writer->AddPacks(first, end, lengths);
    return absl::OkStatus();
  };
  CROUPIER_RETURN_IF_ERROR(ForEachGroup(
      *parent, columns, {request.length(), inspect, add}, cancelled));
  CROUPIER_ASSIGN_OR_RETURN(const auto made, writer->Commit());

  v1::PackResponse response = ResponseOf(*made);
  if (ended > 0)
    response.add_notes(absl::StrCat(ended, " of the documents end with ",
                                    request.eos(),
                                    " already, and now have it twice"));
  if (request.has_eos() && !IsVariable(columns.schema().fields(0)))
    response.add_notes(
        "every sample has the same length, and gets the eos even if it is only "
        "a piece of a longer text");
  NoteLeftOut(*parent, schema, response);
  return response;
}

absl::StatusOr<v1::PackResponse> MakeBuckets(
    Store& store, const v1::BucketRequest& request,
    const std::function<bool()>& cancelled) {
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("source name", request.name(), request.request_id()));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("budget", request.budget(), 1, kMaxBucketBudget));
  if (const auto made =
          MadeEarlier(store.catalog(), request, v1::SourceInfo::BUCKETED))
    return ResponseOf(*made);
  CROUPIER_ASSIGN_OR_RETURN(const Parent parent,
                            FindParent(store.catalog(), request.source()));
  CROUPIER_ASSIGN_OR_RETURN(const ColumnSet columns,
                            NamedColumns(*parent, {&request.field(), 1}));
  const v1::Field& field = columns.schema().fields(0);
  if (IsScalar(field))
    return Invalid("the field ", Quote(field.name()),
                   " is one number, and so has no length to sort by");
  v1::Packing packing;
  packing.add_fields(request.field());
  packing.set_budget(request.budget());
  CROUPIER_ASSIGN_OR_RETURN(const auto writer,
                            Begin(store.bucketed(), parent, request, packing));

  const ColumnSet all(parent->schema());
  auto inspect = [&](int64_t number, const Partition& read, Lengths lengths,
                     int64_t /*tokens*/) -> absl::StatusOr<int64_t> {
    const auto longest = std::ranges::max_element(lengths);
    if (*longest <= request.budget()) return parent->LikelyBytes(all, number);
    return Conflict("key ", read.chunks[0].Key(longest - lengths.begin()),
                    " has the length ", *longest, ", and the budget is ",
                    request.budget(),
                    ": raise the budget, or select the other samples");
  };
  auto add = [&](int64_t first, int64_t end, Lengths lengths) {
    return writer->AddBuckets(first, end, lengths);
  };
  CROUPIER_RETURN_IF_ERROR(ForEachGroup(
      *parent, columns, {request.budget(), inspect, add}, cancelled));
  CROUPIER_ASSIGN_OR_RETURN(const auto made, writer->Commit());
  return ResponseOf(*made);
}

}  // namespace croupier
