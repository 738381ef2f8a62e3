// Appending a program's tables, which go through the planner of `croupier
// ingest`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "formats/label_mixing.h"
#include "formats/label_names.h"
#include "formats/readers/c_streams.h"
#include "python/native/arrow_export.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "samples/schema.h"

namespace croupier::python {
namespace {

using Names = std::vector<std::string>;

absl::Status Raised() {
  return absl::UnknownError("the samples could not be read");
}

// One append of a croupier._append.request.Request. It is made and destroyed
// with the GIL, and runs without it.
class TableAppend {
 public:
  explicit TableAppend(nb::handle request) : request_(request) {
    ingest::ColumnSettings& columns = settings_.columns;
    for (const auto& [name, text] : {std::pair{"keys", &columns.key_column},
                                     {"labels", &columns.label_column},
                                     {"timestamps", &columns.timestamp_column},
                                     {"weights", &columns.weight_column}})
      *text =
          nb::cast<std::string>(request.attr("columns").attr("get")(name, ""));
    columns.timestamp_unit = Get<std::string>("timestamp_unit");
    columns.vector = Get<std::string>("vector");
    columns.text_columns = Get<Names>("text_columns");
    columns.tensor_columns = Get<Names>("tensor_columns");
    columns.drop_columns = Get<Names>("drop_columns");
    for (const nb::handle field : Get<nb::list>("fields"))
      settings_.declared.push_back(FieldFromPython(field));
    const auto names = Get<std::optional<Names>>("label_names");
    settings_.in_memory = true;
    settings_.renames_classes = names.has_value();
    settings_.label_names = names.value_or(Names());
    labels_like_ = Get<std::string>("labels_like");
    class_names_ = Get<Names>("class_names");
    streams_.repeatable = Get<bool>("repeatable");
    streams_.rows = Get<std::optional<int64_t>>("rows");
    if (nb::object beside = request.attr("beside"); !beside.is_none())
      streams_.beside = beside_.emplace(std::move(beside)).stream();
  }

  absl::StatusOr<v1::AppendReceipt> Run(const Client& client,
                                        AppendOptions options,
                                        Unlocked& unlocked) {
    settings_.note = [&](std::string_view text) {
      unlocked.Locked(
          [&] { request_.attr("note")(nb::bytes(text.data(), text.size())); });
    };
    streams_.next = [&](bool restart) -> absl::StatusOr<ArrowArrayStream*> {
      if (!unlocked.Locked([&] { Advance(restart); })) return Raised();
      return table_ ? table_->stream() : nullptr;
    };
    const absl::StatusOr<v1::SourceInfo> existing =
        client.Describe(options.dataset);
    if (existing.ok()) {
      settings_.existing = existing->schema();
      settings_.existing_labels.assign(existing->label_names().begin(),
                                       existing->label_names().end());
    } else if (!absl::IsNotFound(existing.status())) {
      return existing.status();
    }
    CROUPIER_ASSIGN_OR_RETURN(ingest::Input input, Open(client));
    options.schema = input.schema;
    options.repeatable = streams_.repeatable;
    if (options.partition_rule.max_samples() == 0)
      options.partition_rule = input.partition_rule;
    input = ingest::WatchMixing(
        settings_, input,
        existing.ok() ? existing->partition_rule() : options.partition_rule);
    return client.Append(options, [&](Appender& appender) -> absl::Status {
      CROUPIER_RETURN_IF_ERROR(
          input.read({std::bind_front(&Appender::Write, &appender),
                      std::bind_front(&Appender::NameLabels, &appender)}));
      // A warning may have been turned into an exception.
      return unlocked.Locked([] {}) ? absl::OkStatus() : Raised();
    });
  }

 private:
  template <typename T>
  T Get(const char* name) const {
    return nb::cast<T>(request_.attr(name));
  }

  void Advance(bool restart) {
    table_.reset();
    if (restart)
      tables_ = nb::iter(request_.attr("tables")(
          settings_.existing ? nb::object(ToPython(*settings_.existing))
                             : nb::none()));
    nb::object table = nb::steal(PyIter_Next(tables_.ptr()));
    if (PyErr_Occurred()) throw nb::python_error();
    if (table.is_valid()) table_.emplace(std::move(table));
  }

  // Returns the names that integer labels stand for, unless the settings' do.
  Names OwnNames() const {
    const std::set<std::string> asked(settings_.label_names.begin(),
                                      settings_.label_names.end());
    if (settings_.renames_classes &&
        !std::ranges::all_of(class_names_, [&](const std::string& name) {
          return asked.contains(name);
        }))
      return {};
    if (settings_.existing &&
        settings_.existing->labels() != v1::Schema::NAMED_LABELS)
      return {};
    return class_names_.empty() && asked.empty() && !settings_.renames_classes
               ? settings_.existing_labels
               : class_names_;
  }

  absl::StatusOr<ingest::Input> Open(const Client& client) {
    const ingest::Catalog catalog = {
        [&client](const std::string& name) { return client.Describe(name); },
        [&client] { return client.List(); }};
    if (!labels_like_.empty()) {
      CROUPIER_ASSIGN_OR_RETURN(settings_.label_names,
                                ingest::LabelsLike(catalog, labels_like_));
    }
    CROUPIER_ASSIGN_OR_RETURN(ingest::Input input,
                              ingest::OpenCStreams(settings_, streams_));
    if (HasLabels(input.schema)) {
      const Names own = OwnNames();
      if (settings_.renames_classes &&
          input.schema.labels() == v1::Schema::INTEGER_LABELS &&
          std::ranges::mismatch(own, settings_.label_names).in1 != own.end())
        settings_.note(
            "the data names its classes, so each keeps its name and gets its "
            "number from label_names");
      CROUPIER_ASSIGN_OR_RETURN(input,
                                ingest::WithLabelNames(settings_, input, own));
    }
    return ingest::NumberClasses(settings_, input, catalog);
  }

  const nb::handle request_;
  ingest::Settings settings_;
  std::string labels_like_;
  // The names that the program's own object has for its classes.
  Names class_names_;
  ingest::CStreams streams_;
  nb::object tables_;
  std::optional<ExportedTable> table_;
  std::optional<ExportedTable> beside_;
};

AppendOptions OptionsOf(const std::string& dataset, int64_t partition_samples,
                        const std::string& request_id) {
  AppendOptions options = {.dataset = dataset, .request_id = request_id};
  options.partition_rule.set_max_samples(partition_samples);
  return options;
}

nb::tuple ReceiptOf(const v1::AppendReceipt& receipt) {
  return nb::make_tuple(receipt.appended(), receipt.samples(),
                        receipt.repeated());
}

nb::tuple Append(const Client& client, const std::string& dataset,
                 nb::handle request, int64_t partition_samples,
                 const std::string& request_id) {
  TableAppend append(request);
  return ReceiptOf(Wait([&](Unlocked& unlocked) {
    return append.Run(client, OptionsOf(dataset, partition_samples, request_id),
                      unlocked);
  }));
}

// `fault`, if it is not empty, fails the append unless the server already knows
// the request id.
nb::tuple AppendRange(const Client& client, const std::string& dataset,
                      int64_t count, const std::string& fault,
                      int64_t partition_samples,
                      const std::string& request_id) {
  AppendOptions options = OptionsOf(dataset, partition_samples, request_id);
  options.schema.set_range(true);
  v1::Samples samples;
  samples.set_count(count);
  return ReceiptOf(Wait([&](Unlocked&) {
    return client.Append(options, [&](Appender& appender) {
      return fault.empty() ? appender.Write(samples) : Invalid(fault);
    });
  }));
}

}  // namespace

void BindAppend(nb::module_& module) {
  module.def("append", &Append).def("append_range", &AppendRange);
}

}  // namespace croupier::python
