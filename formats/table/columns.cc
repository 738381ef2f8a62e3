#include "formats/table/columns.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "formats/arrow_status.h"
#include "formats/column_names.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace croupier::ingest {
namespace {

constexpr char kHintKey[] = "croupier";
constexpr int kHintVersion = 1;
constexpr char kReferenceKey[] = "croupier:reference";

thread_local arrow::MemoryPool* scoped_pool = nullptr;

std::string Metadata(
    const std::shared_ptr<const arrow::KeyValueMetadata>& metadata,
    std::string_view key) {
  return metadata ? metadata->Get(key).ValueOr("") : "";
}

absl::StatusOr<v1::ExportedColumn> HintOf(const arrow::Field& field) {
  v1::ExportedColumn hint;
  const std::string json = Metadata(field.metadata(), kHintKey);
  if (json.empty()) return hint;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (google::protobuf::util::JsonStringToMessage(json, &hint, options).ok() &&
      hint.version() == kHintVersion)
    return hint;
  return Invalid("column ", Quote(field.name()),
                 " was exported by a later release, or is damaged");
}

using Json = google::protobuf::Value;

// Returns the JSON that another library has put into the schema's metadata, or
// an empty value.
Json NotesOf(const arrow::Schema& schema, std::string_view library) {
  Json notes;
  if (!google::protobuf::util::JsonStringToMessage(
           Metadata(schema.metadata(), library), &notes)
           .ok())
    notes.Clear();
  return notes;
}

const Json& Inside(const Json& root, std::initializer_list<const char*> keys) {
  const Json* value = &root;
  for (const char* key : keys) {
    const auto& fields = value->struct_value().fields();
    const auto found = fields.find(key);
    value = found == fields.end() ? &Json::default_instance() : &found->second;
  }
  return *value;
}

// Copies the names of Hugging Face's ClassLabel into the hints, and marks the
// columns of pandas' index.
void AddNotes(const arrow::Schema& schema, std::vector<Column>& columns) {
  const Json features = NotesOf(schema, "huggingface");
  const Json pandas = NotesOf(schema, "pandas");
  for (Column& column : columns) {
    for (const Json& name :
         Inside(features, {"info", "features", column.name.c_str(), "names"})
             .list_value()
             .values())
      column.hint.add_label_names(name.string_value());
    column.is_index |= column.name.starts_with("__index_level_");
    for (const Json& index :
         Inside(pandas, {"index_columns"}).list_value().values())
      column.is_index |= index.string_value() == column.top;
  }
}

// Hugging Face's Array2D to Array5D are nested lists, and their shape is JSON.
bool IsFixedArray(const arrow::Field& field) {
  return Metadata(field.metadata(), "ARROW:extension:name")
             .starts_with("datasets.features.features.Array") &&
         !Metadata(field.metadata(), "ARROW:extension:metadata")
              .starts_with("[[null");
}

// Returns whether a flag leaves the column out. A column with a role is no
// field in any case, and stays.
bool IsDropped(const ColumnSettings& settings, const std::string& name) {
  return IsListed(settings.drop_columns, name) && !HasRole(settings, name);
}

using TensorType = arrow::extension::FixedShapeTensorType;

std::vector<int64_t> LogicalShape(const TensorType& type) {
  std::vector<int64_t> shape = type.shape();
  for (size_t i = 0; i < type.permutation().size(); ++i)
    shape[i] = type.shape()[type.permutation()[i]];
  return shape;
}

int64_t Product(std::span<const int64_t> shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

// Moves the elements of `count` permuted tensors into their logical order.
absl::StatusOr<ArrayPtr> Transpose(const ArrayPtr& elements, int64_t count,
                                   const TensorType& type) {
  std::vector<int64_t> places(count);
  for (int64_t i = 0; i < count; ++i) places[i] = i * Product(type.shape());
  for (const int64_t axis : type.permutation()) {
    const int64_t stride = Product(std::span(type.shape()).subspan(axis + 1));
    for (const int64_t outer : std::exchange(places, {})) {
      for (int64_t i = 0; i < type.shape()[axis]; ++i)
        places.push_back(outer + i * stride);
    }
  }
  arrow::compute::ExecContext context(Pool());
  return Unwrap(arrow::compute::Take(
      *elements,
      arrow::Int64Array(std::ssize(places), arrow::Buffer::Wrap(places)),
      arrow::compute::TakeOptions::Defaults(), &context));
}

absl::StatusOr<ArrayPtr> NestTensors(const arrow::FixedSizeListArray& flat,
                                     const TensorType& type) {
  ArrayPtr elements = flat.values()->Slice(flat.value_offset(0),
                                           flat.length() * flat.value_length());
  if (!std::ranges::is_sorted(type.permutation())) {
    CROUPIER_ASSIGN_OR_RETURN(elements,
                              Transpose(elements, flat.length(), type));
  }
  const auto nested =
      Nest(elements, flat.length(), LogicalShape(type))->data()->Copy();
  if (flat.null_count() > 0) {
    CROUPIER_ASSIGN_OR_RETURN(
        nested->buffers[0],
        Unwrap(arrow::internal::CopyBitmap(Pool(), flat.null_bitmap_data(),
                                           flat.offset(), flat.length())));
    nested->null_count = flat.null_count();
  }
  return arrow::MakeArray(nested);
}

// Returns the type if it is Arrow's tensor, with at least one dimension.
const TensorType* AsTensor(const arrow::DataType& type) {
  const auto* tensor = dynamic_cast<const TensorType*>(&type);
  return tensor != nullptr && tensor->ndim() > 0 ? tensor : nullptr;
}

// Adds the field to `columns`, or its parts if it is a struct. The name, top,
// path and leaf of `column` must already be set.
absl::Status Add(const arrow::Field& field, Column column,
                 const ColumnSettings& settings, std::vector<Column>& columns) {
  const auto bare = Bare(field.type());
  const arrow::DataType& type = *bare;
  column.as_text = IsListed(settings.text_columns, column.name);
  if (type.id() != arrow::Type::STRUCT || type.num_fields() == 0 ||
      column.as_text) {
    column.type = field.type();
    column.as_tensor =
        IsFixedArray(field) || IsListed(settings.tensor_columns, column.name);
    CROUPIER_ASSIGN_OR_RETURN(column.hint, HintOf(field));
    column.is_index = !Metadata(field.metadata(), kIndexKey).empty();
    column.is_period =
        Metadata(field.metadata(), "ARROW:extension:name") == "pandas.period";
    column.never_null = !Metadata(field.metadata(), kNeverNullKey).empty();
    column.is_reference = !Metadata(field.metadata(), kReferenceKey).empty();
    if (!IsDropped(settings, column.name)) columns.push_back(std::move(column));
    return absl::OkStatus();
  }
  if (IsListed(settings.drop_columns, column.name)) return absl::OkStatus();
  const auto& parts = static_cast<const arrow::StructType&>(type);
  const bool file = IsFileType(type);
  for (int i = 0; i < parts.num_fields(); ++i) {
    const arrow::Field& inner = *parts.field(i);
    Column part = column;
    part.is_file = file && inner.name() == "bytes";
    part.is_file_path = file && !part.is_file;
    if (!part.is_file) absl::StrAppend(&part.name, ".", inner.name());
    part.path.push_back(i);
    CROUPIER_RETURN_IF_ERROR(Add(inner, std::move(part), settings, columns));
    column.leaf += CountLeaves(*inner.type());
  }
  return absl::OkStatus();
}

}  // namespace

bool IsFileType(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT || type.num_fields() != 2) return false;
  const auto& parts = static_cast<const arrow::StructType&>(type);
  return parts.GetFieldByName("bytes") && parts.GetFieldByName("path");
}

absl::Status PathWithoutBytes() {
  return Invalid(
      "it has a file's path and not its bytes: save the dataset with "
      "save_to_disk, which embeds them, or keep the paths with --text-column");
}

arrow::MemoryPool* Pool() {
  static absl::NoDestructor<arrow::CappedMemoryPool> pool(
      arrow::default_memory_pool(), kMaxDecodedBytes);
  return scoped_pool != nullptr ? scoped_pool : pool.get();
}

PoolScope::PoolScope(int64_t most_bytes) : outer_(scoped_pool) {
  // The server's own allocator passes what one read frees on to the next.
  struct Pools {
    explicit Pools(int64_t most) : capped(&counted, most) {}
    arrow::ProxyMemoryPool counted{arrow::system_memory_pool()};
    arrow::CappedMemoryPool capped;
  };
  const auto pools = std::make_shared<Pools>(most_bytes);
  pool_ = {pools, &pools->capped};
  scoped_pool = pool_.get();
}

PoolScope::~PoolScope() { scoped_pool = outer_; }

std::shared_ptr<arrow::Field> AsReferences(
    const Settings& settings, const std::shared_ptr<arrow::Field>& field) {
  if (settings.link == nullptr) return field;
  return field->WithMetadata(arrow::key_value_metadata({kReferenceKey}, {"1"}));
}

bool HasRole(const ColumnSettings& settings, std::string_view name) {
  return IsListed({settings.key_column, settings.label_column,
                   settings.timestamp_column, settings.weight_column},
                  name);
}

absl::StatusOr<std::vector<Column>> ColumnsOf(const arrow::Schema& schema,
                                              const ColumnSettings& settings) {
  std::vector<Column> columns;
  int leaf = 0;
  for (const auto& field : schema.fields()) {
    CROUPIER_RETURN_IF_ERROR(
        Add(*field,
            {.name = field->name().empty() ? absl::StrCat("column_", leaf + 1)
                                           : field->name(),
             .top = field->name(),
             .leaf = leaf},
            settings, columns));
    leaf += CountLeaves(*field->type());
  }
  absl::flat_hash_set<std::string_view> names;
  for (const Column& column : columns) {
    if (!names.insert(column.name).second ||
        schema.GetFieldIndex(column.top) < 0)
      return Invalid("two columns are named ", Quote(column.name));
  }
  AddNotes(schema, columns);
  return columns;
}

std::string UnstoredIndex(const arrow::Schema& schema) {
  const Json pandas = NotesOf(schema, "pandas");
  const auto& indices = Inside(pandas, {"index_columns"}).list_value().values();
  return indices.empty() ? "" : Inside(indices[0], {"name"}).string_value();
}

bool IsListed(const std::vector<std::string>& list, std::string_view name) {
  return !list.empty() &&
         std::ranges::count(list, ColumnName(name), ColumnName) > 0;
}

int CountLeaves(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return CountLeaves(
        *static_cast<const arrow::ExtensionType&>(type).storage_type());
  int leaves = 0;
  for (const auto& field : type.fields()) leaves += CountLeaves(*field->type());
  return std::max(leaves, 1);
}

std::shared_ptr<arrow::DataType> Bare(std::shared_ptr<arrow::DataType> type) {
  if (const TensorType* tensor = AsTensor(*type)) {
    const std::vector<int64_t> shape = LogicalShape(*tensor);
    auto nested = tensor->value_type();
    for (size_t axis = shape.size(); axis-- > 0;)
      nested =
          arrow::fixed_size_list(nested, static_cast<int32_t>(shape[axis]));
    return nested;
  }
  if (type->id() == arrow::Type::DICTIONARY)
    return Bare(static_cast<const arrow::DictionaryType&>(*type).value_type());
  if (type->id() == arrow::Type::EXTENSION)
    return Bare(static_cast<const arrow::ExtensionType&>(*type).storage_type());
  return type;
}

ArrayPtr Nest(ArrayPtr elements, int64_t length,
              std::span<const int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    elements = std::make_shared<arrow::FixedSizeListArray>(
        arrow::fixed_size_list(elements->type(),
                               static_cast<int32_t>(shape[axis])),
        length * Product(shape.first(axis)), elements);
  }
  return elements;
}

absl::StatusOr<ArrayPtr> Bare(const ArrayPtr& array) {
  if (array->type_id() == arrow::Type::EXTENSION) {
    const ArrayPtr& stored =
        static_cast<const arrow::ExtensionArray&>(*array).storage();
    const TensorType* tensor = AsTensor(*array->type());
    return tensor == nullptr
               ? Bare(stored)
               : NestTensors(
                     static_cast<const arrow::FixedSizeListArray&>(*stored),
                     *tensor);
  }
  if (array->type_id() != arrow::Type::DICTIONARY) return array;
  const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr values, Bare(coded.dictionary()));
  arrow::compute::ExecContext context(Pool());
  return Unwrap(arrow::compute::Take(*values, *coded.indices(),
                                     arrow::compute::TakeOptions::Defaults(),
                                     &context));
}

absl::StatusOr<ArrayPtr> ValuesOf(const arrow::RecordBatch& batch,
                                  const Column& column) {
  if (column.absent)
    return std::make_shared<arrow::NullArray>(batch.num_rows());
  ArrayPtr array = batch.GetColumnByName(column.top);
  if (!array) return Invalid("it has changed while it was read");
  for (int part : column.path) {
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
    CROUPIER_ASSIGN_OR_RETURN(
        array,
        Unwrap(static_cast<const arrow::StructArray&>(*array).GetFlattenedField(
            part, Pool())));
  }
  return array;
}

absl::StatusOr<ArrayPtr> Cast(const ArrayPtr& array,
                              const std::shared_ptr<arrow::DataType>& type,
                              bool round) {
  if (array->type()->Equals(type)) return array;
  arrow::compute::ExecContext context(Pool());
  return Unwrap(arrow::compute::Cast(
      *array, type, arrow::compute::CastOptions(/*safe=*/!round), &context));
}

std::shared_ptr<arrow::Field> WithHint(
    const std::shared_ptr<arrow::Field>& field, v1::ExportedColumn hint) {
  hint.set_version(kHintVersion);
  std::string json;
  std::ignore = google::protobuf::util::MessageToJsonString(hint, &json);
  return field->WithMetadata(arrow::key_value_metadata({kHintKey}, {json}));
}

}  // namespace croupier::ingest
