#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/launcher.h"
#include "client/range_order.h"
#include "order/sample_seed.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace croupier::python {
namespace {

void BindCursor(nb::module_& module) {
  nb::class_<Cursor>(module, "Cursor")
      .def_static(
          "decode",
          [](const std::string& text) { return Check(Cursor::Decode(text)); })
      .def_static("of_range",
                  [](int64_t length, uint64_t seed, bool shuffle,
                     std::optional<int64_t> window) {
                    return Cursor{
                        RangeOrder::Identity(length),
                        length,
                        {seed, shuffle, window.value_or(Shuffle().window)}};
                  })
      .def("encode", &Cursor::Encode)
      .def("check",
           [](const Cursor& cursor, std::optional<uint64_t> seed,
              std::optional<bool> shuffle, std::optional<int64_t> window) {
             Check(Start{.seed = seed,
                         .shuffle = shuffle,
                         .window = window,
                         .cursor = cursor}
                       .Resolve());
           })
      .def("check_start_of",
           [](Cursor cursor, int64_t epoch) {
             cursor.epoch = epoch;
             cursor.position = 0;
             Check(cursor.CheckNotBeforeChange());
           })
      .def_prop_ro(
          "changed",
          [](const Cursor& cursor) { return static_cast<bool>(cursor.change); })
      .def_prop_ro("first_position", &Cursor::first_position)
      .def_prop_ro("seed",
                   [](const Cursor& cursor) { return cursor.shuffle.seed; })
      .def_prop_ro("shuffle",
                   [](const Cursor& cursor) { return cursor.shuffle.enabled; })
      .def_ro("length", &Cursor::length)
      .def_rw("epoch", &Cursor::epoch)
      .def_rw("position", &Cursor::position)
      .def_rw("step", &Cursor::step)
      .def_rw("global_step", &Cursor::global_step);
}

void BindDeal(nb::module_& module) {
  nb::class_<Seat>(module, "Seat")
      .def("__init__",
           [](Seat* seat, int64_t batch_size, int64_t world_size, int64_t rank,
              int64_t workers, int64_t worker, uint8_t tail) {
             new (seat) Seat{batch_size, world_size, rank,
                             workers,    worker,     static_cast<Tail>(tail)};
             Check(seat->Check());
           })
      .def_ro("batch_size", &Seat::batch_size)
      .def_ro("world_size", &Seat::world_size)
      .def_ro("rank", &Seat::rank)
      .def_ro("workers", &Seat::workers)
      .def_ro("worker", &Seat::worker);

  nb::class_<Deal>(module, "Deal")
      .def_static("resume",
                  [](const Cursor& start, const Seat& seat) {
                    return Check(Deal::Resume(start, seat));
                  })
      .def_static("seek",
                  [](const Cursor& start, const Seat& seat) {
                    return Check(Deal::Seek(start, seat));
                  })
      .def_prop_ro("start", &Deal::start, nb::rv_policy::copy)
      .def_prop_ro("seat", &Deal::seat, nb::rv_policy::copy)
      .def_prop_ro("steps", &Deal::steps)
      .def("after", &Deal::After)
      .def("skip", [](const Deal& deal, int64_t steps) {
        return Check(deal.Skip(steps));
      });
}

// With `members`, each position is a bucket that has so many samples.
nb::object SampleSeeds(const std::string& cursor, int64_t position,
                       int64_t count,
                       const std::optional<std::vector<int64_t>>& members) {
  const Cursor start = Check(Cursor::Decode(cursor));
  std::vector<int64_t> seeds;
  seeds.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t seed =
        SampleSeed(start.shuffle.seed, start.epoch, start.Wrap(position + i));
    if (!members) seeds.push_back(seed);
    for (int64_t member = 0; members && member < members->at(i); ++member)
      seeds.push_back(MemberSeed(seed, member));
  }
  return ToPython(std::move(seeds));
}

}  // namespace

void BindOrder(nb::module_& module) {
  BindCursor(module);
  BindDeal(module);
  nb::class_<RangeOrder>(module, "RangeOrder")
      .def("__init__",
           [](RangeOrder* order, const Deal& deal) {
             new (order) RangeOrder(Check(RangeOrder::Make(deal)));
           })
      .def("keys", [](RangeOrder& order, int64_t first, int64_t steps) {
        return ToPython(order.Keys(first, steps));
      });
  module.def("sample_seeds", &SampleSeeds, nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.attr("most_cursor_bytes") = kMaxCursorBytes;
  module.def("find_topology", [](std::optional<int64_t> rank,
                                 std::optional<int64_t> world_size) {
    const Topology found = Check(FindTopology(rank, world_size));
    return nb::make_tuple(found.rank, found.world_size);
  });
}

}  // namespace croupier::python
