// Links, selections, pipelines, packs, mixtures and scores. Their messages
// cross as protobuf's JSON.

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>

#include "client/client.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

template <typename T>
using Array =
    std::optional<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>;

template <typename T, typename List>
void Copy(const Array<T>& array, List* list) {
  if (array) list->Add(array->data(), array->data() + array->size());
}

// Returns how many of `except` the dataset lacks, and how many had no score.
nb::tuple Select(const Client& client, const std::string& json,
                 const Array<int64_t>& keys, const Array<float>& weights,
                 const Array<int64_t>& except) {
  auto request = FromJson<v1::SelectRequest>(json);
  Copy(keys, request.mutable_keys());
  Copy(weights, request.mutable_weights());
  Copy(except, request.mutable_except_keys());
  const v1::SelectResponse made =
      Wait([&](Unlocked&) { return client.Select(request); });
  return nb::make_tuple(made.unknown_except_keys(), made.unscored());
}

// Returns the receipt's three numbers, and the notes.
nb::tuple Link(const Client& client, const std::string& json,
               const nb::callable& progress) {
  const auto request = FromJson<v1::LinkRequest>(json);
  const v1::LinkResponse response = Wait([&](Unlocked& unlocked) {
    return client.Link(request, [&](std::string_view pass, double done) {
      unlocked.Locked([&] { progress(std::string(pass), done); });
    });
  });
  nb::list notes;
  for (const std::string& note : response.notes())
    notes.append(nb::bytes(note.data(), note.size()));
  const v1::AppendReceipt& receipt = response.receipt();
  return nb::make_tuple(
      nb::make_tuple(receipt.appended(), receipt.samples(), receipt.repeated()),
      notes);
}

void BindScores(nb::module_& module) {
  using Text = const std::string&;
  module.def(
      "report_scores",
      [](const Client& client, Text source, Text name,
         const Array<int64_t>& keys, const Array<float>& scores,
         const Array<int32_t>& sources) {
        v1::ScoreReport report;
        report.set_source(source);
        report.set_name(name);
        Copy(keys, report.mutable_keys());
        Copy(scores, report.mutable_scores());
        Copy(sources, report.mutable_sources());
        Wait([&](Unlocked&) { return client.ReportScores(report); });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("scores", [](const Client& client, Text source, Text name,
                          const Array<int64_t>::value_type& keys) {
    return ToPython(Wait([&](Unlocked&) {
      return client.GetScores(source, name, {keys.data(), keys.size()});
    }));
  });
  module.def("score_names", [](const Client& client, Text source) {
    return Wait([&](Unlocked&) { return client.ListScores(source); });
  });
  module.def("delete_scores", [](const Client& client, Text source, Text name) {
    Wait([&](Unlocked&) { return client.DeleteScores(source, name); });
  });
}

}  // namespace

void BindSelector(nb::module_& module) {
  BindScores(module);
  module.def("link", &Link);
  module.def("mix", [](const Client& client, const std::string& json) {
    const auto request = FromJson<v1::MixRequest>(json);
    Wait([&](Unlocked&) { return client.Mix(request); });
  });
  module.def("pack", [](const Client& client, const std::string& json) {
    const auto request = FromJson<v1::PackRequest>(json);
    return ToJson(Wait([&](Unlocked&) { return client.Pack(request); }));
  });
  module.def("bucket", [](const Client& client, const std::string& json) {
    const auto request = FromJson<v1::BucketRequest>(json);
    return ToJson(Wait([&](Unlocked&) { return client.Bucket(request); }));
  });
  module.def("select", &Select, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none());
  module.def(
      "create_pipeline", [](const Client& client, const std::string& json) {
        const auto settings = FromJson<v1::PipelineSettings>(json);
        return ToJson(
            Wait([&](Unlocked&) { return client.CreatePipeline(settings); }));
      });
  module.def("describe_pipeline", [](const Client& client,
                                     const std::string& pipeline) {
    return ToJson(
        Wait([&](Unlocked&) { return client.DescribePipeline(pipeline); }));
  });
  module.def("pipelines", [](const Client& client) {
    nb::list pipelines;
    for (const v1::PipelineInfo& info :
         Wait([&](Unlocked&) { return client.ListPipelines(); })) {
      pipelines.append(ToJson(info));
    }
    return pipelines;
  });
  module.def("delete_pipeline",
             [](const Client& client, const std::string& pipeline) {
               Wait([&](Unlocked&) { return client.DeletePipeline(pipeline); });
             });
  module.def("trigger", [](const Client& client, const std::string& pipeline,
                           const std::string& request_id) {
    return ToJson(
        Wait([&](Unlocked&) { return client.Trigger(pipeline, request_id); }));
  });
  module.def("wait_for_trigger", [](const Client& client,
                                    const std::string& pipeline,
                                    int64_t trigger, double timeout) {
    return ToJson(Wait([&](Unlocked&) {
      return client.WaitForTrigger(pipeline, trigger, absl::Seconds(timeout));
    }));
  });
}

}  // namespace croupier::python
