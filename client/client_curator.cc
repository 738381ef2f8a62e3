// The Client methods that call croupier.v1.Curator.

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "client/client.h"
#include "client/connection/exchange.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

constexpr int kNamesInMessage = 4096;
constexpr size_t kIdBytesInMessage = 32 * kMiB;

template <typename T>
absl::StatusOr<T> UnlessTooOld(absl::StatusOr<T> answer) {
  if (!absl::IsUnimplemented(answer.status())) return answer;
  return Annotate(answer.status(), "the server is too old for this call");
}

// Passes the label names and then the samples to `send`, in parts that fit a
// message.
absl::Status ForEachPart(
    const v1::Schema& schema, const v1::AnnotateRequest& values,
    absl::FunctionRef<absl::Status(v1::AnnotateRequest)> send) {
  v1::AnnotateRequest names;
  for (int i = 0; i < values.label_names_size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(CheckName("label name", values.label_names(i)));
    names.add_label_names(values.label_names(i));
    if (names.label_names_size() == kNamesInMessage ||
        i + 1 == values.label_names_size())
      CROUPIER_RETURN_IF_ERROR(send(std::exchange(names, {})));
  }
  if (!values.has_samples()) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(CheckShape(schema, values.samples()));
  return ForEachMessage(schema, values.samples(), [&](v1::Samples samples) {
    v1::AnnotateRequest part;
    *part.mutable_samples() = std::move(samples);
    return send(std::move(part));
  });
}

}  // namespace

absl::StatusOr<v1::AnnotateResponse> Client::Annotate(
    const v1::AnnotateRequest& request,
    const std::function<absl::Status(const ValueSink&)>& write) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.source()));
  CROUPIER_RETURN_IF_ERROR(CheckName("annotation name", request.name()));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(request.schema()));
  v1::AnnotateRequest first;
  first.set_source(request.source());
  first.set_name(request.name());
  first.set_request_id(request.request_id().empty() ? RandomId()
                                                    : request.request_id());
  first.set_exist_ok(request.exist_ok());
  first.set_draft(request.draft());
  *first.mutable_schema() = request.schema();
  first.set_more(true);
  for (Retrier retrier(*connection_);;) {
    const std::unique_ptr<Call> call =
        connection_->Start("Curator/Annotate", retrier.route());
    bool open = call->Write(first);
    // The first error is kept, so that a writer that overlooks it stores
    // nothing.
    absl::Status written;
    const ValueSink send = [&](const v1::AnnotateRequest& values) {
      written.Update(
          ForEachPart(first.schema(), values, [&](v1::AnnotateRequest part) {
            part.set_more(true);
            open = open && call->Write(part);
            return open ? absl::OkStatus()
                        : absl::CancelledError("the call has ended");
          }));
      return written;
    };
    if (send(request).ok() && write) written.Update(write(send));
    // If the call is still open, any error is the caller's own. Returning
    // cancels the call, which then stores nothing.
    if (open) CROUPIER_RETURN_IF_ERROR(written);
    v1::AnnotateResponse response;
    if (open && call->WriteLast(v1::AnnotateRequest())) call->Read(response);
    const absl::Status status = call->Finish();
    if (status.ok()) return response;
    if (absl::Status failed = retrier.After(status); !failed.ok())
      return UnlessTooOld<v1::AnnotateResponse>(std::move(failed));
  }
}

absl::StatusOr<v1::FoundKeys> Client::FindKeys(
    const v1::FindKeysRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.source()));
  if (!request.field().empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("field name", request.field()));
  v1::FoundKeys all;
  int next = 0;
  do {
    v1::FindKeysRequest part;
    part.set_source(request.source());
    part.set_field(request.field());
    part.set_missing_ok(request.missing_ok());
    const int first = next;
    for (size_t bytes = 0;
         next < request.ids_size() && next - first < kMaxFoundIds &&
         bytes < kIdBytesInMessage;
         ++next) {
      const std::string& id = request.ids(next);
      if (!IsUtf8(id)) return Invalid("the id ", Quote(id), " is not UTF-8");
      part.add_ids(id);
      bytes += id.size();
    }
    CROUPIER_ASSIGN_OR_RETURN(const auto found,
                              UnlessTooOld(Ask<v1::FoundKeys>(
                                  *connection_, "Curator/FindKeys", part)));
    all.set_field(found.field());
    all.mutable_keys()->MergeFrom(found.keys());
    for (const int index : found.missing()) all.add_missing(first + index);
  } while (next < request.ids_size());
  return all;
}

absl::StatusOr<v1::ValueStats> Client::DescribeValues(
    std::string_view source, const std::optional<v1::Columns>& columns) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  v1::DescribeValuesRequest request;
  request.set_source(source);
  if (columns) *request.mutable_columns() = *columns;
  return UnlessTooOld(
      Ask<v1::ValueStats>(*connection_, "Curator/DescribeValues", request));
}

}  // namespace croupier
