#include "formats/csv/csv_header.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/column_names.h"

namespace croupier::ingest {
namespace {

using Lines = std::span<const CsvLine>;

int64_t Filled(const CsvLine& line) {
  return std::ranges::count_if(line.cells,
                               [](auto& cell) { return !cell.empty(); });
}

// Returns the number of cells up to the line's last cell that is not empty.
size_t Reach(const CsvLine& line) {
  size_t reach = line.cells.size();
  while (reach > 0 && line.cells[reach - 1].empty()) --reach;
  return reach;
}

bool IsNumber(const std::string& cell) {
  return ParseNumber(cell, '.') || ParseNumber(cell, ',');
}

int64_t Numbers(const CsvLine& line) {
  return std::ranges::count_if(line.cells, IsNumber);
}

// Returns whether a would-be header is all numbers, or has a number above a
// column with numbers.
bool LooksLikeData(const CsvLine& line, Lines below) {
  for (size_t i = 0; i < line.cells.size(); ++i) {
    auto has_number = [i](const CsvLine& row) {
      return i < row.cells.size() && IsNumber(row.cells[i]);
    };
    if (has_number(line) && std::ranges::any_of(below, has_number)) return true;
  }
  return Numbers(line) == Filled(line);
}

struct Shape {
  // The commonest width, and how many rows have that width.
  size_t width = 0;
  int64_t rows = 0;
  // Whether the first row of that width has no numbers, and so could be a
  // header.
  bool worded = false;

  auto Merit() const {
    return std::tuple(width > 1, width > 1 && worded, width > 1 ? rows : 0);
  }
};

Shape ShapeOf(Lines lines) {
  std::map<size_t, Shape> shapes;
  Shape best;
  for (const CsvLine& line : lines) {
    if (Filled(line) == 0) continue;
    Shape& shape = shapes[line.cells.size()];
    if (shape.rows++ == 0) shape = {line.cells.size(), 1, Numbers(line) == 0};
    if (std::tie(shape.rows, shape.width) > std::tie(best.rows, best.width))
      best = shape;
  }
  // Titles may outnumber the rows of a short table.
  if (best.width == 1 && shapes.size() == 2 &&
      shapes.rbegin()->second.rows > 1 && lines.back().cells.size() > 1) {
    return shapes.rbegin()->second;
  }
  return best;
}

absl::StatusOr<char> FindDelimiter(
    const std::map<char, std::vector<CsvLine>>& readings, size_t first) {
  std::vector<std::pair<Shape, char>> ranked;
  ranked.reserve(readings.size());
  for (const auto& [delimiter, lines] : readings) {
    ranked.emplace_back(
        ShapeOf(Lines(lines).subspan(std::min(first, lines.size()))),
        delimiter);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
    return std::tuple(entry.first.Merit(), entry.second == ',');
  });
  if (ranked.size() > 1 && ranked[0].first.width > 1 &&
      ranked[0].first.Merit() == ranked[1].first.Merit()) {
    return Invalid("both ", Quote({&ranked[0].second, 1}), " and ",
                   Quote({&ranked[1].second, 1}),
                   " could part the columns: choose with --delimiter");
  }
  return ranked[0].second;
}

// The header is the first row that is neither blank nor a title. A title has
// one cell, or stops short of a table that has numbers.
absl::StatusOr<int64_t> FindHeaderRow(Lines lines) {
  size_t reach = 0;
  const size_t width = ShapeOf(lines).width;
  for (const CsvLine& line : lines) {
    if (line.cells.size() == width) reach = std::max(reach, Reach(line));
  }
  auto is_title = [&](size_t row) {
    if (Filled(lines[row]) == 0) return true;
    if (Reach(lines[row]) >= reach) return false;
    if (Filled(lines[row]) == 1) return true;
    const Lines below = lines.subspan(row + 1);
    const auto full = std::ranges::find(below, reach, Reach);
    return full != below.end() && Numbers(*full) == 0 &&
           full + 1 != below.end() && Numbers(full[1]) > 0;
  };
  size_t row = 0;
  while (row < lines.size() && is_title(row)) ++row;
  if (row == lines.size()) {
    return Invalid("it has no header: it is empty, or a quote is left open");
  }
  const Lines data = lines.subspan(row + 1);
  if (LooksLikeData(lines[row], data)) {
    return Invalid(
        "row ", row + 1,
        " has numbers where the columns' names should be: give the "
        "header's row with --header-row, or --header-row 0 for none");
  }
  // A single column of text with stray delimiters looks the same as a title
  // above a table.
  if (row == 1 && lines[0].cells.size() == 1 && Filled(lines[0]) == 1 &&
      !lines[0].cells[0].starts_with("sep=") &&
      std::ranges::none_of(data, Numbers)) {
    return Invalid(
        "row 1 may be a title or the header: give --header-row, and "
        "for a single column also a --delimiter that it lacks");
  }
  return row + 1;
}

}  // namespace

absl::StatusOr<CsvHeader> FindHeader(
    const std::map<char, std::vector<CsvLine>>& readings,
    std::optional<int64_t> header_row) {
  CsvHeader header;
  CROUPIER_ASSIGN_OR_RETURN(
      header.delimiter,
      FindDelimiter(readings,
                    std::max<int64_t>(header_row.value_or(1) - 1, 0)));
  const Lines lines = readings.at(header.delimiter);
  CROUPIER_ASSIGN_OR_RETURN(header.row,
                            header_row ? *header_row : FindHeaderRow(lines));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--header-row", header.row, 0, std::ssize(lines)));

  const size_t data_width = ShapeOf(lines.subspan(header.row)).width;
  if (header.row == 0) {
    if (data_width == 0) return Invalid("it is empty, or a quote is left open");
    for (size_t i = 1; i <= data_width; ++i) {
      header.names.push_back(absl::StrCat("column_", i));
    }
  } else {
    const CsvLine& line = lines[header.row - 1];
    header.spaced = line.spaced;
    header.titled = std::ranges::any_of(lines.first(header.row - 1), Filled);
    for (const std::string& cell : line.cells)
      header.names.push_back(ColumnName(cell));
    // The header or the rows may end in an extra delimiter.
    const bool spare = std::ranges::all_of(
        lines.subspan(header.row),
        [&](auto& row) { return Reach(row) <= line.cells.size(); });
    if (spare && data_width >= std::max<size_t>(Reach(line), 1))
      header.names.resize(data_width);
  }
  return header;
}

}  // namespace croupier::ingest
