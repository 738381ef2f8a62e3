// Annotating a source with a program's tables, at once or through a draft.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "formats/label_names.h"
#include "formats/new_values.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "python/native/request_tables.h"
#include "samples/block.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::python {
namespace {

// Opens the tables as new values for `annotating.source`.
absl::StatusOr<ingest::Input> Open(const Client& client, RequestTables& tables,
                                   ingest::Annotating annotating) {
  annotating.open = std::bind_front(&RequestTables::Open, &tables);
  annotating.find_keys = std::bind_front(&Client::FindKeys, &client);
  CROUPIER_ASSIGN_OR_RETURN(
      ingest::Input input,
      ingest::OpenNewValues(tables.settings(), annotating));
  // The names in the program's object say what its integers stand for, and give
  // the classes their order if the source has none.
  const v1::Schema::Labels kept = annotating.source.schema().labels();
  if (!HasLabels(input.schema) || kept == v1::Schema::INTEGER_LABELS ||
      kept == input.schema.labels())
    return input;
  return ingest::WithLabelNames(tables.settings(), std::move(input),
                                tables.class_names());
}

std::string Annotate(const Client& client, const std::string& settings,
                     nb::handle values, const std::string& id_field) {
  auto request = FromJson<v1::AnnotateRequest>(settings);
  RequestTables tables(values);
  return ToJson(
      Wait([&](Unlocked& unlocked) -> absl::StatusOr<v1::AnnotateResponse> {
        tables.Begin(unlocked);
        ingest::Annotating annotating = {.id_field = id_field};
        CROUPIER_ASSIGN_OR_RETURN(annotating.source,
                                  client.Describe(request.source()));
        CROUPIER_ASSIGN_OR_RETURN(const ingest::Input input,
                                  Open(client, tables, std::move(annotating)));
        *request.mutable_schema() = input.schema;
        return client.Annotate(
            request, [&](const Client::ValueSink& send) -> absl::Status {
              CROUPIER_RETURN_IF_ERROR(ingest::SendNewValues(input, send));
              return tables.CheckNotRaised();
            });
      }));
}

std::string AnnotateFromDraft(const Client& client,
                              const std::string& settings) {
  const auto request = FromJson<v1::AnnotateRequest>(settings);
  return ToJson(Wait([&](Unlocked&) { return client.Annotate(request); }));
}

// The values take the draft's types or, if this call creates the draft, the
// source's. Returns the draft's length.
int64_t AppendToDraft(const Client& client, const std::string& draft,
                      const std::string& source, nb::handle values) {
  RequestTables tables(values);
  return Wait([&](Unlocked& unlocked) -> absl::StatusOr<v1::AppendReceipt> {
           tables.Begin(unlocked);
           absl::StatusOr<v1::SourceInfo> like = client.Describe(draft);
           if (absl::IsNotFound(like.status())) like = client.Describe(source);
           CROUPIER_RETURN_IF_ERROR(like.status());
           CROUPIER_ASSIGN_OR_RETURN(
               const ingest::Input input,
               Open(client, tables,
                    {.source = *std::move(like), .nullable_additions = true}));
           return tables.Append(client, {.dataset = draft}, input);
         })
      .samples();
}

absl::StatusOr<SampleSet> ReadWhole(const ingest::Input& input,
                                    std::vector<std::string>& label_names) {
  v1::Samples all;
  auto write = [&](v1::Samples samples) {
    for (int i = 0; i < samples.fields_size(); ++i) {
      if (input.schema.fields(i).nullable())
        samples.mutable_fields(i)->mutable_nulls()->resize(samples.count());
    }
    Join(std::move(samples), all);
    return absl::OkStatus();
  };
  CROUPIER_RETURN_IF_ERROR(input.read(
      {write, [&](std::span<const std::string> names) {
         label_names.insert(label_names.end(), names.begin(), names.end());
         return absl::OkStatus();
       }}));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto block,
      Block::Make(std::make_shared<v1::Schema>(input.schema), std::move(all), 1,
                  *std::make_shared<BufferPool>()));
  return SampleSet(block, 0);
}

// Returns the values as the source would hold them, and stores nothing.
nb::tuple ConvertValues(const Client& client, const std::string& source,
                        nb::handle values) {
  RequestTables tables(values);
  std::vector<std::string> label_names;
  const SampleSet samples =
      Wait([&](Unlocked& unlocked) -> absl::StatusOr<SampleSet> {
        tables.Begin(unlocked);
        ingest::Annotating annotating;
        CROUPIER_ASSIGN_OR_RETURN(annotating.source, client.Describe(source));
        CROUPIER_ASSIGN_OR_RETURN(const ingest::Input input,
                                  Open(client, tables, std::move(annotating)));
        return ReadWhole(input, label_names);
      });
  return nb::make_tuple(ToPython(samples.schema()), ToPython(samples),
                        label_names);
}

}  // namespace

void BindAnnotate(nb::module_& module) {
  module.def("annotate", &Annotate)
      .def("annotate_from_draft", &AnnotateFromDraft)
      .def("append_to_draft", &AppendToDraft)
      .def("convert_values", &ConvertValues);
}

}  // namespace croupier::python
