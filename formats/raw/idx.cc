#include "formats/raw/idx.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/raw/records.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

v1::DType DTypeOf(char code) {
  switch (code) {
    case 0x08:
      return v1::DTYPE_UINT8;
    case 0x09:
      return v1::DTYPE_INT8;
    case 0x0b:
      return v1::DTYPE_INT16;
    case 0x0c:
      return v1::DTYPE_INT32;
    case 0x0d:
      return v1::DTYPE_FLOAT32;
    case 0x0e:
      return v1::DTYPE_FLOAT64;
    default:
      return v1::DTYPE_UNSPECIFIED;
  }
}

// Reads the items of one IDX file, whose numbers are big-endian.
class IdxFile {
 public:
  static absl::StatusOr<IdxFile> Open(InputFile file) {
    std::string header;
    CROUPIER_RETURN_IF_ERROR(file.Read(4, header).status());
    if (!IsIdxMagic(header)) {
      return Invalid("it is not an IDX file; a gzipped one must be named *.gz");
    }
    const int64_t size = 4 * int64_t{static_cast<uint8_t>(header[3])};
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(size, header));
    if (read < size) return Invalid("the file is truncated within its header");
    auto extent = [&](int64_t at) {
      return DecodeInteger(std::string_view(header).substr(at, 4), true, false);
    };
    v1::Schema schema;
    v1::Field& field = *schema.add_fields() =
        TensorField("image", DTypeOf(header[2]));
    for (int64_t at = 8; at <= size; at += 4) field.add_shape(extent(at));
    CROUPIER_RETURN_IF_ERROR(CheckSchema(schema));
    return IdxFile(std::move(file), field, extent(4));
  }

  const v1::Field& field() const { return field_; }
  int64_t items() const { return items_; }

  // Returns the next `count` items, converted to little-endian.
  absl::StatusOr<std::string> Read(int64_t count) {
    std::string values;
    const int64_t size = count * RowBytes(field_);
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file_.Read(size, values));
    done_ += read / RowBytes(field_);
    if (read < size) {
      return Invalid("the file is truncated: it holds ", done_, " of the ",
                     items_, " items that its header announces");
    }
    const int64_t width = DTypeBytes(field_.dtype());
    for (int64_t at = 0; width > 1 && at < size; at += width) {
      std::reverse(values.begin() + at, values.begin() + at + width);
    }
    return values;
  }

  // Reading past the last item also makes gzip verify its checksum.
  absl::Status CheckEnd() {
    std::string extra;
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file_.Read(1, extra));
    if (read == 0) return absl::OkStatus();
    return Invalid("the file goes on after the ", items_,
                   " items that its header announces");
  }

 private:
  IdxFile(InputFile file, v1::Field field, int64_t items)
      : file_(std::move(file)), field_(std::move(field)), items_(items) {}

  InputFile file_;
  v1::Field field_;
  int64_t items_;
  int64_t done_ = 0;
};

absl::StatusOr<IdxFile> OpenLabels(const File& path, int64_t images) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  CROUPIER_ASSIGN_OR_RETURN(IdxFile labels, IdxFile::Open(std::move(file)));
  const v1::Field& field = labels.field();
  if (RowBytes(field) != DTypeBytes(field.dtype()) ||
      field.dtype() == v1::DTYPE_FLOAT32 ||
      field.dtype() == v1::DTYPE_FLOAT64) {
    return Invalid("each item is ", DescribeType(field),
                   ", and not one integer");
  }
  if (labels.items() != images) {
    return Invalid("it has ", labels.items(), " labels for ", images,
                   " images");
  }
  return labels;
}

absl::Status AddLabels(IdxFile& labels, v1::Samples& samples) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string values,
                            labels.Read(samples.count()));
  const size_t width = RowBytes(labels.field());
  for (size_t at = 0; at < values.size(); at += width) {
    samples.add_labels(
        DecodeInteger(std::string_view(values).substr(at, width), false,
                      labels.field().dtype() != v1::DTYPE_UINT8));
  }
  return absl::OkStatus();
}

// Opens one file and its labels and, given a sink, reads them.
absl::StatusOr<v1::Field> Visit(const Settings& settings, size_t index,
                                InputFile file, const Sink* sink) {
  CROUPIER_ASSIGN_OR_RETURN(IdxFile images, IdxFile::Open(std::move(file)));
  std::optional<IdxFile> labels;
  std::string context;
  if (!settings.labels_files.empty()) {
    const File& path = settings.labels_files[index];
    context = "labels file " + Quote(path.name);
    CROUPIER_ASSIGN_OR_RETURN(
        labels, Annotate(OpenLabels(path, images.items()), context));
  }
  if (sink == nullptr) return images.field();

  const int64_t at_once = RecordsAtOnce(RowBytes(images.field()));
  for (int64_t done = 0; done < images.items(); done += at_once) {
    v1::Samples samples;
    samples.set_count(std::min(at_once, images.items() - done));
    CROUPIER_ASSIGN_OR_RETURN(std::string values, images.Read(samples.count()));
    samples.add_fields()->set_values(absl::Cord(std::move(values)));
    if (labels)
      CROUPIER_RETURN_IF_ERROR(Annotate(AddLabels(*labels, samples), context));
    CROUPIER_RETURN_IF_ERROR(sink->write(samples));
  }
  CROUPIER_RETURN_IF_ERROR(images.CheckEnd());
  if (labels) CROUPIER_RETURN_IF_ERROR(Annotate(labels->CheckEnd(), context));
  return images.field();
}

}  // namespace

bool IsIdxMagic(std::string_view magic) {
  return magic.size() == 4 && magic[0] == 0 && magic[1] == 0 &&
         DTypeOf(magic[2]) != v1::DTYPE_UNSPECIFIED && magic[3] != 0;
}

absl::StatusOr<Input> OpenIdx(const Settings& settings) {
  Input input;
  if (!settings.labels_files.empty())
    input.schema.set_labels(v1::Schema::INTEGER_LABELS);
  CROUPIER_RETURN_IF_ERROR(ForEachFile(
      settings, "checking", [&](size_t index, InputFile& file) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(
            const v1::Field field,
            Visit(settings, index, std::move(file), nullptr));
        if (index == 0) *input.schema.add_fields() = field;
        const std::string first = DescribeType(input.schema.fields(0));
        if (DescribeType(field) == first) return absl::OkStatus();
        return Conflict("schema mismatch: its images are ", DescribeType(field),
                        ", but those of the first file are ", first,
                        "; labels go in --labels-file");
      }));
  input.read = [&settings](const Sink& sink) {
    return ForEachFile(
        settings, "ingesting", [&](size_t index, InputFile& file) {
          return Visit(settings, index, std::move(file), &sink).status();
        });
  };
  return input;
}

}  // namespace croupier::ingest
