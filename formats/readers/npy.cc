#include "formats/readers/npy.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <numeric>
#include <utility>

#include "formats/arrow_status.h"
#include "formats/link/cuts.h"
#include "formats/raw/npy_header.h"
#include "formats/raw/records.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<ArrayPtr> Texts(std::string_view values,
                               const NpyHeader& header) {
  arrow::StringBuilder texts(Pool());
  for (size_t at = 0; at < values.size(); at += header.element_bytes) {
    std::string text(values.substr(at, header.element_bytes));
    if (header.wide) {
      std::u32string wide(text.size() / 4, 0);
      std::memcpy(wide.data(), text.data(), text.size());
      if (std::ranges::any_of(wide, [](char32_t c) {
            return c > 0x10ffff || c >> 11 == 0xd800 >> 11;
          }))
        return Invalid("its text is not Unicode");
      text = std::filesystem::path(wide).string();
    }
    text.erase(text.find_last_not_of('\0') + 1);
    CROUPIER_RETURN_IF_ERROR(FromArrow(texts.Append(text)));
  }
  return Unwrap(texts.Finish());
}

// The items of one file, along its first axis.
class Items {
 public:
  // With `seeks`, no byte is fetched before it is wanted.
  static absl::StatusOr<Items> Open(const File& file, bool seeks) {
    Items items;
    items.file_ = &file;
    items.seeks_ = seeks;
    CROUPIER_ASSIGN_OR_RETURN(
        items.input_, InputFile::Open(file, seeks ? 4 * kKiB : 8 * kMiB));
    CROUPIER_ASSIGN_OR_RETURN(items.header_, ReadNpyHeader(items.input_));
    const NpyHeader& header = items.header_;
    items.elements_ = std::reduce(header.shape.begin() + 1, header.shape.end(),
                                  int64_t{1}, std::multiplies());
    items.header_.fortran &= items.elements_ > 1;
    const std::optional<int64_t> size = items.input_.size();
    if (header.fortran && !size)
      return Invalid("an array in Fortran order cannot be read compressed");
    if (size && (*size - header.size) / items.bytes() < items.count())
      return items.Truncated((*size - header.size) / items.bytes());
    return items;
  }

  int64_t count() const { return header_.shape[0]; }
  int64_t elements() const { return elements_; }
  int64_t position() const {
    return header_.size + (input_.size() ? done_ * bytes() : input_.position());
  }
  // Batches in Fortran order are larger, since each element of the item takes a
  // separate read for every batch.
  int64_t at_once() const {
    return std::min(RecordsAtOnce(bytes()) * (header_.fortran ? 64 : 1),
                    kBatchRows);
  }

  // Makes Read return each item as a scalar. Requires items of one element.
  void Squeeze() { header_.shape.resize(1); }

  // Requires items that were opened with `seeks`.
  void Seek(int64_t item) { done_ = item; }

  absl::StatusOr<FileLayout> Cut(const v1::PartitionRule& rule) const {
    v1::Field field = TensorField("data", header_.dtype);
    field.mutable_shape()->Add(header_.shape.begin() + 1, header_.shape.end());
    if (header_.dtype != v1::DTYPE_UNSPECIFIED &&
        header_.dtype != v1::DTYPE_BOOL && !header_.swapped && !header_.fortran)
      return CutStrides(rule, field, count(), header_.size);
    // Any other array is cut alike, and is converted at each read.
    CROUPIER_ASSIGN_OR_RETURN(
        FileLayout layout,
        CutStrides(rule, TensorField("", v1::DTYPE_UINT8, {bytes()}), count(),
                   0));
    layout.raw.reset();
    return layout;
  }

  absl::StatusOr<ArrayPtr> Read(int64_t count) {
    std::string values;
    if (header_.fortran) {
      CROUPIER_ASSIGN_OR_RETURN(values, ReadTransposed(count));
    } else if (seeks_ && count > 0) {
      CROUPIER_ASSIGN_OR_RETURN(values,
                                ReadAt(*file_, position(), count * bytes()));
      if (std::ssize(values) < count * bytes()) return Truncated(done_);
    } else {
      CROUPIER_ASSIGN_OR_RETURN(const int64_t read,
                                input_.Read(count * bytes(), values));
      if (read < count * bytes()) return Truncated(done_ + read / bytes());
    }
    done_ += count;
    if (header_.dtype == v1::DTYPE_UNSPECIFIED) return Texts(values, header_);
    const int64_t width = header_.element_bytes;
    for (auto at = values.begin(); header_.swapped && at != values.end();
         at += width)
      std::reverse(at, at + width);
    const auto type = ArrowType(header_.dtype);
    ArrayPtr array = arrow::MakeArray(arrow::ArrayData::Make(
        header_.dtype == v1::DTYPE_BOOL ? arrow::uint8() : type,
        count * elements_,
        {nullptr, arrow::Buffer::FromString(std::move(values))}, 0));
    CROUPIER_ASSIGN_OR_RETURN(array, Cast(array, type));
    return Nest(array, count, std::span(header_.shape).subspan(1));
  }

  // Reading past the last item also verifies a compressed file's checksum.
  absl::Status CheckEnd() {
    std::string extra;
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, input_.Read(1, extra));
    if (header_.fortran || seeks_
            ? file_->size == header_.size + count() * bytes()
            : read == 0)
      return absl::OkStatus();
    return Invalid("the file goes on after the ", count(),
                   " items that its header announces");
  }

 private:
  int64_t bytes() const { return elements_ * header_.element_bytes; }

  absl::Status Truncated(int64_t held) const {
    return Invalid("the file is truncated: it holds ", held, " of the ",
                   count(), " items that its header announces");
  }

  absl::StatusOr<std::string> ReadTransposed(int64_t rows) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(*file_));
    const int64_t width = header_.element_bytes;
    std::string values(rows * bytes(), '\0');
    std::string run(rows * width, '\0');
    for (int64_t stored = 0; stored < elements_ && rows > 0; ++stored) {
      int64_t place = 0;
      int64_t rest = stored;
      for (int64_t extent : std::span(header_.shape).subspan(1)) {
        place = place * extent + rest % extent;
        rest /= extent;
      }
      CROUPIER_ASSIGN_OR_RETURN(
          const int64_t read,
          Unwrap(
              opened->ReadAt(header_.size + (stored * count() + done_) * width,
                             rows * width, run.data())));
      if (read < rows * width) return Truncated(done_);
      for (int64_t row = 0; row < rows; ++row)
        std::memcpy(&values[(row * elements_ + place) * width],
                    &run[row * width], width);
    }
    return values;
  }

  const File* file_ = nullptr;
  InputFile input_;
  NpyHeader header_;
  // The number of elements in each item.
  int64_t elements_ = 1;
  int64_t done_ = 0;
  bool seeks_ = false;
};

// A data file and, if there is one, its labels file.
struct Pair {
  Items data;
  std::optional<Items> labels;
  std::string context;

  absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> Read(
      int64_t count, bool with_data = true) {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    if (with_data) {
      CROUPIER_ASSIGN_OR_RETURN(arrays.emplace_back(), data.Read(count));
      fields.push_back(arrow::field("data", arrays[0]->type()));
    }
    if (labels) {
      CROUPIER_ASSIGN_OR_RETURN(arrays.emplace_back(),
                                Annotate(labels->Read(count), context));
      v1::ExportedColumn hint;
      hint.set_role(v1::ExportedColumn::LABEL);
      fields.push_back(
          WithHint(arrow::field("label", arrays.back()->type()), hint));
    }
    return arrow::RecordBatch::Make(arrow::schema(fields), count, arrays);
  }

  absl::Status Visit(bool with_data, const RowVisitor& visit) {
    const int64_t at_once = with_data ? data.at_once() : kBatchRows;
    for (int64_t done = 0; done < data.count(); done += at_once) {
      CROUPIER_ASSIGN_OR_RETURN(
          const auto batch,
          Read(std::min(at_once, data.count() - done), with_data));
      CROUPIER_ASSIGN_OR_RETURN(
          const bool more, visit({batch, NumberedRows(done), data.position()}));
      if (!more) return absl::OkStatus();
    }
    CROUPIER_RETURN_IF_ERROR(data.CheckEnd());
    return labels ? Annotate(labels->CheckEnd(), context) : absl::OkStatus();
  }
};

// The returned table can be read only once.
absl::StatusOr<Table> Open(const Settings& settings, size_t index) {
  auto pair = std::make_shared<Pair>();
  const bool linking = settings.link != nullptr;
  CROUPIER_ASSIGN_OR_RETURN(pair->data,
                            Items::Open(settings.files[index], linking));
  if (!settings.labels_files.empty()) {
    const File& file = settings.labels_files[index];
    pair->context = "labels file " + Quote(file.name);
    CROUPIER_ASSIGN_OR_RETURN(
        pair->labels,
        Annotate(Items::Open(file, /*seeks=*/false), pair->context));
    if (pair->labels->elements() != 1)
      return Invalid(pair->context, ": it has ", pair->labels->elements(),
                     " values for each sample, and not one label");
    if (pair->labels->count() != pair->data.count())
      return Invalid(pair->context, ": it has ", pair->labels->count(),
                     " labels for ", pair->data.count(), " samples");
    pair->labels->Squeeze();
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto empty, pair->Read(0));
  return Table{empty->schema(),
               [pair, linking](const std::set<std::string>& wanted,
                               const RowVisitor& visit) {
                 return pair->Visit(!linking || wanted.contains("data"), visit);
               },
               [](const Column&) { return false; },
               [&settings, index, pair]() -> absl::StatusOr<FileLayout> {
                 CROUPIER_RETURN_IF_ERROR(pair->data.CheckEnd());
                 CROUPIER_ASSIGN_OR_RETURN(FileLayout layout,
                                           pair->data.Cut(settings.link->rule));
                 if (pair->labels)
                   layout.beside = {settings.labels_files[index]};
                 return layout;
               }};
}

}  // namespace

absl::StatusOr<Table> OpenNpyRows(const File& file,
                                  const linked::Location& location) {
  Pair pair;
  CROUPIER_ASSIGN_OR_RETURN(pair.data, Items::Open(file, /*seeks=*/true));
  pair.data.Seek(location.first_row());
  CROUPIER_ASSIGN_OR_RETURN(const auto batch, pair.Read(location.rows()));
  return TableOfBatch(batch, location.first_row());
}

absl::StatusOr<TableOpener> OpenNpy(const Settings& settings) {
  return [&settings](size_t index) { return Open(settings, index); };
}

}  // namespace croupier::ingest
