// Text ids, and statistics of a source's values.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "client/text_ids.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

nb::tuple FindKeys(const Client& client, const std::string& json,
                   std::vector<std::string> ids) {
  auto request = FromJson<v1::FindKeysRequest>(json);
  for (std::string& id : ids) request.add_ids(std::move(id));
  const v1::FoundKeys found =
      Wait([&](Unlocked&) { return client.FindKeys(request); });
  auto array = [](const auto& numbers) {
    return ToPython(std::vector<int64_t>(numbers.begin(), numbers.end()));
  };
  return nb::make_tuple(found.field(), array(found.keys()),
                        array(found.missing()));
}

nb::tuple Ids(const Client& client, const std::string& source,
              const std::string& named) {
  std::vector<int64_t> keys;
  std::vector<std::optional<std::string>> ids;
  const v1::SourceInfo info =
      Wait([&](Unlocked&) -> absl::StatusOr<v1::SourceInfo> {
        CROUPIER_ASSIGN_OR_RETURN(const std::string field,
                                  IdFieldOf(client, source, named));
        CROUPIER_RETURN_IF_ERROR(
            ListIds(client, source, field,
                    [&](int64_t key, std::optional<std::string_view> id) {
                      keys.push_back(key);
                      ids.emplace_back(id);
                      return absl::OkStatus();
                    }));
        return client.Describe(source);
      });
  return nb::make_tuple(ToPython(std::move(keys)), ids,
                        info.epoch_samples() > 0);
}

nb::tuple DescribeValues(const Client& client, const std::string& source,
                         const FieldNames& fields) {
  const v1::ValueStats stats = Wait([&](Unlocked&) {
    return client.DescribeValues(source, ColumnsOf(fields));
  });
  const v1::SourceInfo info =
      Wait([&](Unlocked&) { return client.Describe(source); });
  return nb::make_tuple(ToJson(stats), ToPython(info.schema()));
}

}  // namespace

void BindInspect(nb::module_& module) {
  module.def("find_keys", &FindKeys);
  module.def("list_ids", &Ids);
  module.def("key_to_explain",
             [](const Client& client, const std::string& source,
                const std::string& run, const std::string& id,
                const std::string& field) {
               return Wait([&](Unlocked&) {
                 return FindKeyToExplain(client, source, run, id, field);
               });
             });
  module.def("describe_values", &DescribeValues, nb::arg(), nb::arg(),
             nb::arg().none());
}

}  // namespace croupier::python
