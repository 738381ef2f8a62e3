// Appending a program's tables, which go through the planner of `croupier
// ingest`.

#include <nanobind/stl/string.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "formats/label_mixing.h"
#include "formats/label_names.h"
#include "python/native/bindings.h"
#include "python/native/request_tables.h"
#include "samples/schema.h"

namespace croupier::python {
namespace {

using Names = std::vector<std::string>;

// One append of a request. It is made and destroyed with the GIL, and runs
// without it.
class TableAppend {
 public:
  explicit TableAppend(nb::handle request)
      : tables_(request),
        settings_(tables_.settings()),
        labels_like_(nb::cast<std::string>(request.attr("labels_like"))),
        class_names_(tables_.class_names()) {}

  absl::StatusOr<v1::AppendReceipt> Run(const Client& client,
                                        AppendOptions options,
                                        Unlocked& unlocked) {
    tables_.Begin(unlocked);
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
    if (options.partition_rule.max_samples() == 0)
      options.partition_rule = input.partition_rule;
    input = ingest::WatchMixing(
        settings_, input,
        existing.ok() ? existing->partition_rule() : options.partition_rule);
    return tables_.Append(client, std::move(options), input);
  }

 private:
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
    CROUPIER_ASSIGN_OR_RETURN(ingest::Input input, tables_.Open(settings_));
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

  RequestTables tables_;
  ingest::Settings& settings_;
  const std::string labels_like_;
  const Names& class_names_;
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
