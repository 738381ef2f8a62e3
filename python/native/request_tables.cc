#include "python/native/request_tables.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <utility>

#include "base/status.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

using Names = std::vector<std::string>;

absl::Status Raised() {
  return absl::UnknownError("the samples could not be read");
}

template <typename T>
T Get(nb::handle request, const char* name) {
  return nb::cast<T>(request.attr(name));
}

}  // namespace

RequestTables::RequestTables(nb::handle request)
    : request_(request), class_names_(Get<Names>(request, "class_names")) {
  ingest::ColumnSettings& columns = settings_.columns;
  for (const auto& [name, text] : {std::pair{"keys", &columns.key_column},
                                   {"labels", &columns.label_column},
                                   {"timestamps", &columns.timestamp_column},
                                   {"weights", &columns.weight_column}})
    *text =
        nb::cast<std::string>(request.attr("columns").attr("get")(name, ""));
  columns.timestamp_unit = Get<std::string>(request, "timestamp_unit");
  columns.vector = Get<std::string>(request, "vector");
  columns.text_columns = Get<Names>(request, "text_columns");
  columns.tensor_columns = Get<Names>(request, "tensor_columns");
  columns.drop_columns = Get<Names>(request, "drop_columns");
  for (const nb::handle field : Get<nb::list>(request, "fields"))
    settings_.declared.push_back(FieldFromPython(field));
  const auto names = Get<std::optional<Names>>(request, "label_names");
  settings_.in_memory = true;
  settings_.renames_classes = names.has_value();
  settings_.label_names = names.value_or(Names());
  streams_.repeatable = Get<bool>(request, "repeatable");
  streams_.rows = Get<std::optional<int64_t>>(request, "rows");
}

void RequestTables::Begin(Unlocked& unlocked) {
  unlocked_ = &unlocked;
  settings_.note = [this](std::string_view text) {
    unlocked_->Locked(
        [&] { request_.attr("note")(nb::bytes(text.data(), text.size())); });
  };
  streams_.next = [this](bool restart) -> absl::StatusOr<ArrowArrayStream*> {
    if (!unlocked_->Locked([&] { Advance(restart); })) return Raised();
    return table_ ? table_->stream() : nullptr;
  };
}

absl::StatusOr<ingest::Input> RequestTables::Open(
    const ingest::Settings& settings) {
  if (!unlocked_->Locked([&] {
        if (nb::object beside = request_.attr("beside"); !beside.is_none())
          streams_.beside = beside_.emplace(std::move(beside)).stream();
      }))
    return Raised();
  return ingest::OpenCStreams(settings, streams_);
}

absl::Status RequestTables::CheckNotRaised() const {
  return unlocked_->Locked([] {}) ? absl::OkStatus() : Raised();
}

absl::StatusOr<v1::AppendReceipt> RequestTables::Append(
    const Client& client, AppendOptions options,
    const ingest::Input& input) const {
  options.schema = input.schema;
  options.repeatable = streams_.repeatable;
  return client.Append(options, [&](Appender& appender) -> absl::Status {
    CROUPIER_RETURN_IF_ERROR(
        input.read({std::bind_front(&Appender::Write, &appender),
                    std::bind_front(&Appender::NameLabels, &appender)}));
    return CheckNotRaised();
  });
}

void RequestTables::Advance(bool restart) {
  table_.reset();
  if (restart)
    tables_ = nb::iter(request_.attr("tables")(
        settings_.existing ? nb::object(ToPython(*settings_.existing))
                           : nb::none()));
  nb::object table = nb::steal(PyIter_Next(tables_.ptr()));
  if (PyErr_Occurred()) throw nb::python_error();
  if (table.is_valid()) table_.emplace(std::move(table));
}

}  // namespace croupier::python
