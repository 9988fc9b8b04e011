#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "io/events/encoder.hpp"
#include "io/events/guesses.hpp"
#include "io/events/npy_table.hpp"

namespace isokern::detail {
namespace {

class NpyDecoder final : public Decoder {
 public:
  NpyDecoder(EventFile& recording, std::vector<StoredArray> arrays, bool may_be_ours,
             std::shared_ptr<const ZipArchive> archive)
      : file_(&recording.file),
        archive_(std::move(archive)),
        rules_{parse_time_unit(recording.options.time_unit)} {
    if (arrays.size() > 1) {
      take_vectors(arrays);
    } else if (arrays[0].header.fields.empty()) {
      take_matrix(arrays[0], recording.options.order);
    } else {
      take_records(arrays[0]);
    }
    if (may_be_ours && has_our_names_ && std::ranges::equal(fields_, kOwnColumnDtypes, {}, &Field::dtype))
      rules_.time_unit = rules_.time_unit.value_or(0);
    int64_t present = rows_;
    for (const Part& part : parts_)
      present = std::clamp<int64_t>((part.bytes.size - part.start) / part.row_bytes, 0, present);
    if (present < rows_) {
      if (archive_) file_->refuse("has an array that is shorter than its header says");
      recording.warn(fmt::format("is cut off; {} of its {} events are whole", present, rows_));
    }
    end_ = rows_ = present;
    // The far end of a deflated array is a whole pass away.
    is_judged_ = !parts_[0].bytes.is_deflated;
    if (is_judged_) judge_guesses();
  }

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<NpyDecoder>(*this); }

  bool decode(EventBuffer& buffer) override {
    const int64_t count = std::min(events_left(), std::max<int64_t>((256 << 10) / parts_[0].row_bytes, 1));
    if (count == 0) return false;
    append(buffer, row_, count);
    row_ += count;
    if (row_ == rows_ && !is_resumed_) conclude();
    return true;
  }

  double progress() const override { return share_of(row_, rows_); }
  int64_t events_left() const override { return end_ - row_; }
  Bookmark bookmark() const override { return {row_}; }

  void resume(const Bookmark& place, int64_t rows) override {
    row_ = std::min(place.position, rows_);
    end_ = std::min(row_ + rows, rows_);
    is_resumed_ = true;
  }

  std::string notes() const override { return archive_ ? archive_->notes() : ""; }

 private:
  /// Rows of all roles, or of one.
  struct Part {
    ByteRange bytes;
    int64_t start;
    int64_t row_bytes;
  };

  void append(EventBuffer& buffer, int64_t first, int64_t count) {
    std::array<std::vector<char>, 4> pieces;
    std::array<Field, 4> fields = fields_;
    for (const Role role : {kT, kX, kY, kP}) {
      if (role < parts_.size()) {
        Part& part = parts_[role];
        pieces.at(role).resize(count * part.row_bytes);
        part.bytes.read(part.start + first * part.row_bytes, pieces.at(role));
      }
      fields.at(role).data = pieces.at(role % parts_.size()).data() + offsets_.at(role);
    }
    if (const auto problem = append_rows(buffer, fields, count, first, rules_)) file_->refuse(*problem);
  }

  void judge_guesses() const {
    NpyDecoder sampler = *this;
    const auto sample = [&](EventBuffer& buffer, int64_t first, int64_t count) {
      sampler.append(buffer, first, count);
    };
    if (const auto doubt = doubt_about_table(rows_, fields_[kT].dtype, rules_, sample)) file_->refuse(*doubt);
  }

  /// After the last row of a pass.
  void conclude() const {
    if (!is_judged_) judge_guesses();
    if (!unchecked_) return;
    Part whole = *unchecked_;
    std::vector<char> piece;
    for (; whole.start < whole.bytes.size; whole.start += std::ssize(piece)) {
      piece.resize(std::min<int64_t>(whole.bytes.size - whole.start, 256 << 10));
      whole.bytes.read(whole.start, piece);
    }
  }

  [[noreturn]] void refuse_shape(const Shape& shape) const {
    file_->refuse(fmt::format("has the shape {}; events are a vector of records, or of shape (N, 4)",
                              format_shape(shape)));
  }

  void take_vectors(const std::vector<StoredArray>& arrays) {
    for (const Role role : {kT, kX, kY, kP}) {
      const auto& [bytes, start, header] = arrays[role];
      const Shape& shape = header.shape;
      if (!header.fields.empty() || shape.empty() || (shape.size() > 1 && shape != Shape{shape[0], 1}))
        file_->refuse(fmt::format("has a column {} of shape {}, which must be a vector of numbers",
                                  "txyp"[role], format_shape(shape)));
      if (role == kT) rows_ = shape[0];
      if (shape[0] != rows_)
        file_->refuse(
            fmt::format("has {} rows of {}, where the times have {}", shape[0], "txyp"[role], rows_));
      const auto [dtype, is_big_endian] = header.element;
      fields_.at(role) = {nullptr, itemsize(dtype), dtype, is_big_endian};
      parts_.push_back({bytes, start, itemsize(dtype)});
    }
    has_our_names_ = true;
  }

  void take_matrix(const StoredArray& array, const std::optional<std::string>& order) {
    const auto& [bytes, start, header] = array;
    if (header.shape.size() != 2 || header.shape[1] != 4) refuse_shape(header.shape);
    rows_ = header.shape[0];
    if (rows_ > INT64_MAX / 128) file_->refuse("has a damaged header, with no valid shape");
    const auto [dtype, is_big_endian] = header.element;
    const int64_t item = itemsize(dtype);
    const ColumnOrder columns = parse_column_order(order);
    rules_.order_is_assumed = !order;
    fields_.fill({nullptr, header.fortran_order ? item : 4 * item, dtype, is_big_endian});
    if (header.fortran_order) {
      for (const int column : columns) parts_.push_back({bytes, start + column * item * rows_, item});
      if (archive_) unchecked_ = Part{bytes, start, item};
    } else {
      parts_.push_back({bytes, start, 4 * item});
      std::ranges::transform(columns, offsets_.begin(), [&](int column) { return column * item; });
    }
  }

  void take_records(const StoredArray& array) {
    const auto& [bytes, start, header] = array;
    if (header.shape.size() != 1) refuse_shape(header.shape);
    rows_ = header.shape[0];
    std::vector<std::string> names(header.fields.size());
    std::ranges::transform(header.fields, names.begin(), &NpyField::name);
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns) file_->refuse(fmt::format("needs one field of each of these names: {}", kColumnNames));
    for (const Role role : {kT, kX, kY, kP}) {
      const NpyField& field = header.fields[columns->at(role)];
      if (!field.element)
        file_->refuse(fmt::format("has no plain number in its field {}", detail::quoted(field.name)));
      fields_.at(role) = {nullptr, header.record_bytes, field.element->dtype, field.element->is_big_endian};
      offsets_.at(role) = field.offset;
    }
    parts_.push_back({bytes, start, header.record_bytes});
    has_our_names_ = names == std::vector<std::string>{"x", "y", "t", "p"};
  }

  const InputFile* file_;
  std::shared_ptr<const ZipArchive> archive_;
  TableRules rules_;
  std::vector<Part> parts_;
  /// A member that is read a column at a time, which leaves its checksum unchecked.
  std::optional<Part> unchecked_;
  std::array<Field, 4> fields_;
  std::array<int64_t, 4> offsets_{};
  bool has_our_names_ = false;
  bool is_judged_ = false;
  bool is_resumed_ = false;
  int64_t rows_ = 0;
  int64_t row_ = 0;
  int64_t end_ = 0;
};

/// Records with tonic's fields.
class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(const std::filesystem::path& path)
      : file_(path, "[('x', '<u2'), ('y', '<u2'), ('t', '<i8'), ('p', '|i1')]", {}) {}

  void write(const events::Events& events, int64_t) override {
    struct __attribute__((packed)) Record {
      uint16_t x;
      uint16_t y;
      int64_t t;
      bool p;
    };
    const auto* t = events.t().data<int64_t>();
    const auto* x = events.x().data<uint16_t>();
    const auto* y = events.y().data<uint16_t>();
    const auto* p = events.p().data<int8_t>();
    const Array bytes = Array::empty({events.size(), sizeof(Record)}, DType::uint8);
    for (int64_t row = 0; row < events.size(); ++row)
      static_cast<Record*>(bytes.raw_data())[row] = {x[row], y[row], t[row], p[row] > 0};
    file_.append(bytes);
  }

  void commit() override { file_.commit(); }

 private:
  NpyStack file_;
};

}  // namespace

StoredArray::StoredArray(const InputFile& file, ByteRange stored) : bytes(std::move(stored)) {
  header = read_npy_header(file, [&](int64_t count) {
    std::string text(std::min(count, bytes.size - data_start), '\0');
    bytes.read(data_start, text);
    data_start += std::ssize(text);
    return text;
  });
}

std::unique_ptr<Decoder> open_npy_table(EventFile& recording, std::vector<StoredArray> arrays,
                                        bool may_be_ours, std::shared_ptr<const ZipArchive> archive) {
  return std::make_unique<NpyDecoder>(recording, std::move(arrays), may_be_ours, std::move(archive));
}

std::unique_ptr<Decoder> open_npy(EventFile& recording) {
  const InputFile& file = recording.file;
  const auto read = [&file](int64_t position, std::span<char> bytes) {
    if (file.read_at(position, bytes.data(), std::ssize(bytes)) < std::ssize(bytes))
      file.refuse("was cut off while it was read");
  };
  return open_npy_table(recording, {StoredArray(file, {file.size(), read})}, true);
}

std::unique_ptr<Encoder> npy_encoder(const std::filesystem::path& path) {
  return std::make_unique<NpyEncoder>(path);
}

}  // namespace isokern::detail
