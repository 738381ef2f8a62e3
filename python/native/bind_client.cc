#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "client/fork.h"
#include "client/launcher.h"
#include "client/transport_name.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

using nb::literals::operator""_a;

// How many forks lie between this process and the one that loaded the module.
int generation = 0;

// A Reader that is harmless in a forked child. One thread uses it at a time,
// but any thread may call SetTimes.
class OwnedReader {
 public:
  explicit OwnedReader(std::unique_ptr<Reader> reader)
      : reader_(std::move(reader)) {}
  OwnedReader(OwnedReader&&) = default;
  ~OwnedReader() {
    if (generation_ != generation) std::ignore = reader_.release();
  }

  Reader& get() const {
    if (generation_ != generation) {
      Check(
          Conflict("this iterator was made before the process was forked; "
                   "call iter() again in the child"));
    }
    return *reader_;
  }

  nb::object Next() const {
    const std::optional<Batch> batch =
        Wait([&reader = get()](Unlocked&) { return reader.Next(); });
    if (!batch) return nb::none();
    return ToPython(*batch);
  }

  nb::object Keys(int64_t steps) const {
    return ToPython(
        Wait([&, &reader =
                     get()](Unlocked&) -> absl::StatusOr<std::vector<int64_t>> {
          std::vector<int64_t> keys;
          for (; steps > 0; --steps) {
            CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch,
                                      reader.Next());
            if (!batch) break;
            keys.insert(keys.end(), batch->keys().begin(), batch->keys().end());
          }
          return keys;
        }));
  }

  void SetTimes(double waiting, double transforming, double stepping) const {
    v1::TimeSplit seconds;
    seconds.set_waiting(waiting);
    seconds.set_transforming(transforming);
    seconds.set_stepping(stepping);
    get().SetTimes(seconds);
  }

 private:
  std::unique_ptr<Reader> reader_;
  int generation_ = generation;
};

ReaderOptions OptionsOf(const std::string& source, const Seat& seat,
                        std::optional<std::string> cursor,
                        std::optional<uint64_t> seed,
                        std::optional<bool> shuffle,
                        std::optional<int64_t> window,
                        std::optional<int64_t> epoch, const std::string& run,
                        bool follow, const FieldNames& fields, bool keys_only,
                        int64_t prefetch, bool probe) {
  return {.source = source,
          .batch_size = seat.batch_size,
          .tail = seat.tail,
          .seed = seed,
          .epoch = epoch,
          .shuffle = shuffle,
          .window = window,
          .cursor = std::move(cursor),
          .rank = seat.rank,
          .world_size = seat.world_size,
          .workers = seat.workers,
          .worker = seat.worker,
          .prefetch = prefetch,
          .max_steps = probe ? 1 : 0,
          .run = run,
          .follow = follow,
          .columns = ColumnsOf(fields, keys_only),
          .recorded = !probe};
}

OwnedReader Read(const Client& client, const ReaderOptions& options) {
  return OwnedReader(Wait([&](Unlocked&) { return client.Read(options); }));
}

nb::tuple Get(
    const Client& client, const std::string& source,
    const nb::ndarray<const int64_t, nb::c_contig, nb::device::cpu>& keys,
    const FieldNames& fields) {
  const SampleSet samples = Wait([&](Unlocked&) {
    return client.Get(source, {keys.data(), keys.size()}, ColumnsOf(fields));
  });
  return nb::make_tuple(ToPython(samples.schema()), ToPython(samples));
}

nb::tuple Summary(const v1::SourceInfo& info) {
  return nb::make_tuple(info.name(), info.samples(), info.partitions(),
                        info.bytes(), info.identity(),
                        static_cast<int>(info.kind()), info.dataset(),
                        info.parent());
}

nb::tuple Describe(const Client& client, const std::string& source) {
  const v1::SourceInfo info =
      Wait([&](Unlocked&) { return client.DescribeWithCounts(source); });
  nb::dict counts;
  for (const auto& count : info.label_counts())
    counts[nb::int_(count.label())] = count.samples();
  v1::SourceInfo mixture;
  *mixture.mutable_sources() = info.sources();
  *mixture.mutable_weightings() = info.weightings();
  mixture.set_weights_in_tokens(info.weights_in_tokens());
  mixture.set_shuffle_turns(info.shuffle_turns());
  if (info.has_annotation()) *mixture.mutable_annotation() = info.annotation();
  if (info.has_packing()) *mixture.mutable_packing() = info.packing();
  if (info.has_link()) *mixture.mutable_link() = info.link();
  if (info.has_default_window())
    mixture.set_default_window(info.default_window());
  return nb::make_tuple(
      Summary(info), ToPython(info.schema()),
      std::vector(info.label_names().begin(), info.label_names().end()), counts,
      info.epoch_samples(), ToJson(mixture));
}

nb::dict DescribePool(const Client& client, const std::string& source) {
  nb::dict members;
  for (const PoolMember& member :
       Wait([&](Unlocked&) -> absl::StatusOr<std::vector<PoolMember>> {
         return client.DescribePool(source);
       }))
    members[member.address.c_str()] =
        member.absence.empty() ? "in use" : member.absence;
  return members;
}

nb::list List(const Client& client) {
  nb::list sources;
  for (const v1::SourceInfo& info :
       Wait([&](Unlocked&) { return client.List(); })) {
    sources.append(Summary(info));
  }
  return sources;
}

}  // namespace

void BindClient(nb::module_& module) {
  nb::class_<OwnedReader>(module, "Reader")
      .def_prop_ro(
          "cursor",
          [](const OwnedReader& reader) { return reader.get().cursor(); })
      .def_prop_ro("schema",
                   [](const OwnedReader& reader) {
                     return ToPython(reader.get().schema());
                   })
      .def_prop_ro("transport",
                   [](const OwnedReader& reader) {
                     return TransportName(reader.get().transport());
                   })
      .def_prop_ro(
          "notes",
          [](const OwnedReader& reader) { return reader.get().notes(); })
      .def_prop_ro("mixed",
                   [](const OwnedReader& reader) {
                     return reader.get().schema().sources();
                   })
      .def("next", &OwnedReader::Next)
      .def("keys", &OwnedReader::Keys)
      .def("set_times", &OwnedReader::SetTimes, "waiting"_a, "transforming"_a,
           "stepping"_a);

  module.def("check_one_host",
             [](int64_t world_size) { Check(CheckOneHost(world_size)); });

  const nb::class_<ReaderOptions> opaque(module, "ReaderOptions");
  module.def("reader_options", &OptionsOf, "source"_a, "seat"_a,
             "cursor"_a.none(), "seed"_a.none(), "shuffle"_a.none(),
             "window"_a.none(), "epoch"_a.none(), "run"_a, "follow"_a,
             "fields"_a.none(), "keys_only"_a, "prefetch"_a, "probe"_a);

  nb::class_<Client>(module, "Client")
      .def(
          "__init__",
          [](Client* client, const std::string& server, double retry_timeout,
             double connect_timeout,
             const std::array<std::string, 5>& credentials,
             std::optional<int> transport, std::optional<bool> pool) {
            const auto& [ca, cert, key, name, token_file] = credentials;
            ClientOptions options = {server,
                                     absl::Seconds(retry_timeout),
                                     absl::Seconds(connect_timeout),
                                     {ca, cert, key, name, token_file}};
            if (transport)
              options.transport = static_cast<TransportChoice>(*transport);
            options.pool = pool;
            new (client) Client(options);
          },
          "server"_a, "retry_timeout"_a, "connect_timeout"_a, "credentials"_a,
          "transport"_a = nb::none(), "pool"_a = nb::none())
      .def("describe_pool", &DescribePool)
      .def("read", &Read)
      .def("get", &Get)
      .def("describe", &Describe)
      .def("sources", &List)
      .def("delete",
           [](const Client& client, const std::string& source, bool force) {
             Wait([&](Unlocked&) {
               return force ? client.ForceDelete(source)
                            : client.Delete(source);
             });
           })
      .def("delete_run", [](const Client& client, const std::string& run) {
        Wait([&](Unlocked&) { return client.DeleteRun(run); });
      });

  // The fork hooks keep the GIL. That is safe, since no thread wants the GIL
  // while it holds a client's lock.
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function(&BeforeFork),
      "after_in_parent"_a = nb::cpp_function(&AfterForkInParent),
      "after_in_child"_a = nb::cpp_function([] {
        ++generation;
        AfterForkInChild();
      }));
}

}  // namespace croupier::python
