// Explaining, replaying and reweighting. The answers cross as protobuf's JSON.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "client/client.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

nb::tuple Replay(const Client& client, const std::string& run, int64_t step,
                 std::optional<int64_t> rank, std::optional<int64_t> leg,
                 const FieldNames& fields) {
  std::vector<Batch> batches;
  const v1::FoundStep found = Wait([&](Unlocked&) {
    return client.Replay({run, step, rank, leg, ColumnsOf(fields)},
                         [&](int64_t, const Batch& batch) {
                           batches.push_back(batch);
                           return absl::OkStatus();
                         });
  });
  nb::list records;
  for (const Batch& batch : batches) records.append(ToPython(batch));
  return nb::make_tuple(
      found.stream().cursor(), found.unreported(),
      found.has_doubted_by() ? std::optional(found.doubted_by()) : std::nullopt,
      found.stream().world_size(), ToPython(batches[0].schema()), records);
}

}  // namespace

void BindHistory(nb::module_& module) {
  module.def("explain", [](const Client& client, const ReaderOptions& options,
                           int64_t key) {
    return ToJson(
        Wait([&](Unlocked&) { return client.Explain(options, key); }));
  });
  module.def("explain_run", [](const Client& client, const std::string& run,
                               int64_t key) {
    return ToJson(Wait([&](Unlocked&) { return client.ExplainRun(run, key); }));
  });
  module.def("legs", [](const Client& client, const std::string& run) {
    nb::list legs;
    for (const v1::Leg& leg :
         Wait([&](Unlocked&) { return client.ListLegs(run); }))
      legs.append(ToJson(leg));
    return legs;
  });
  module.def("replay", &Replay, nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("reweight", [](const Client& client, const std::string& json) {
    const auto request = FromJson<v1::ReweightRequest>(json);
    return ToJson(Wait([&](Unlocked&) { return client.Reweight(request); }));
  });
  module.def("describe_cursor", [](const Client& client,
                                   const std::string& source,
                                   const std::string& cursor) {
    return ToJson(
        Wait([&](Unlocked&) { return client.DescribeCursor(source, cursor); }));
  });
  module.def("skip", [](const Client& client, const ReaderOptions& options,
                        int64_t steps) {
    return Wait([&](Unlocked&) { return client.Skip(options, steps); });
  });
}

}  // namespace croupier::python
