#include "python/native/arrow_export.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <utility>

namespace croupier::python {
namespace {

template <typename T>
T* Inside(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<T*>(pointer);
}

// Python owns all the memory, so there is nothing to free.
template <typename T>
void Release(T* part) {
  part->release = nullptr;
}

}  // namespace

ExportedTable::ExportedTable(nb::object table) : table_(std::move(table)) {
  if (PyCapsule_CheckExact(table_.ptr())) {
    stream_ = Inside<ArrowArrayStream>(table_, "arrow_array_stream");
    return;
  }
  own_ = {.get_schema =
              [](ArrowArrayStream* self, ArrowSchema* out) {
                *out = static_cast<Node*>(self->private_data)->schema;
                return 0;
              },
          .get_next =
              [](ArrowArrayStream* self, ArrowArray* out) {
                *out = std::exchange(
                    static_cast<Node*>(self->private_data)->array, {});
                return 0;
              },
          .get_last_error = [](ArrowArrayStream*) { return ""; },
          .release = Release,
          .private_data = &Add("", table_)};
}

ExportedTable::Node& ExportedTable::Add(std::string name, nb::handle column) {
  Node& node = nodes_.emplace_back();
  node.name = std::move(name);
  if (!nb::hasattr(column, "format")) {
    // The capsules go on owning their parts, since Arrow releases no child.
    node.schema = *Inside<ArrowSchema>(column[0], "arrow_schema");
    node.array = *Inside<ArrowArray>(column[1], "arrow_array");
    node.schema.name = node.name.c_str();
    return node;
  }
  node.format = nb::cast<std::string>(column.attr("format"));
  for (const nb::handle buffer : nb::cast<nb::tuple>(column.attr("buffers"))) {
    node.buffers.push_back(
        buffer.is_none()
            ? nullptr
            : nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(
                  buffer, /*convert=*/false)
                  .data());
  }
  for (const auto [part, child] : nb::cast<nb::dict>(column.attr("children"))) {
    Node& added = Add(nb::cast<std::string>(part), child);
    node.schemas.push_back(&added.schema);
    node.arrays.push_back(&added.array);
  }
  const nb::object values = column.attr("dictionary");
  Node* dictionary = values.is_none() ? nullptr : &Add("", values);
  const nb::object metadata = column.attr("metadata");
  node.schema = {
      .format = node.format.c_str(),
      .name = node.name.c_str(),
      .metadata =
          metadata.is_none() ? nullptr : nb::cast<nb::bytes>(metadata).c_str(),
      .flags = ARROW_FLAG_NULLABLE,
      .n_children = std::ssize(node.schemas),
      .children = node.schemas.data(),
      .dictionary = dictionary != nullptr ? &dictionary->schema : nullptr,
      .release = Release};
  const auto length = nb::cast<int64_t>(column.attr("length"));
  node.array = {
      .length = length,
      .null_count = node.buffers.empty()         ? length
                    : node.buffers[0] != nullptr ? -1
                                                 : 0,
      .n_buffers = std::ssize(node.buffers),
      .n_children = std::ssize(node.arrays),
      .buffers = node.buffers.data(),
      .children = node.arrays.data(),
      .dictionary = dictionary != nullptr ? &dictionary->array : nullptr,
      .release = Release};
  return node;
}

}  // namespace croupier::python
