#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "io/events/decoder.hpp"
#include "io/events/encoder.hpp"
#include "io/events/guesses.hpp"

namespace isokern::detail {
namespace {

class NpyDecoder final : public Decoder {
 public:
  explicit NpyDecoder(Recording& recording)
      : file_(&recording.file), rules_{parse_time_unit(recording.options.time_unit)} {
    const NpyHeader header = read_npy_header(recording.file);
    const Shape& shape = header.shape;
    const bool is_table = header.fields.empty() ? shape.size() == 2 && shape[1] == 4 : shape.size() == 1;
    if (!is_table)
      file_->refuse(fmt::format("has the shape {}; events are a vector of records, or of shape (N, 4)",
                                format_shape(shape)));
    rows_ = shape[0];
    if (header.fields.empty()) {
      find_plain_columns(header, recording.options.order);
    } else {
      find_named_columns(header);
    }
    const int64_t last = std::ranges::max(offsets_) + itemsize(fields_[0].dtype);
    const int64_t bytes = file_->size() - file_->position();
    const int64_t present =
        is_by_column_ ? std::max<int64_t>(bytes - last + row_bytes_, 0) / row_bytes_ : bytes / row_bytes_;
    if (present < rows_)
      recording.warn(fmt::format("is cut off; {} of its {} events are whole", present, rows_));
    rows_ = std::min(rows_, present);
    const auto sample = [&](EventBuffer& buffer, int64_t first, int64_t count) {
      append(buffer, first, count);
    };
    if (const auto doubt = doubt_about_table(rows_, fields_[kT].dtype, rules_, sample)) file_->refuse(*doubt);
  }

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<NpyDecoder>(*this); }

  bool decode(EventBuffer& buffer) override {
    const int64_t count = std::min(events_left(), std::max<int64_t>((256 << 10) / row_bytes_, 1));
    if (count > 0) append(buffer, row_, count);
    row_ += count;
    return count > 0;
  }

  double progress() const override { return share_of(row_, rows_); }
  int64_t events_left() const override { return rows_ - row_; }

 private:
  void append(EventBuffer& buffer, int64_t first, int64_t count) const {
    std::array<std::vector<char>, 4> pieces;
    std::array<Field, 4> fields = fields_;
    for (const Role role : {kT, kX, kY, kP}) {
      if (is_by_column_ || role == kT)
        pieces.at(role) = read_rows(is_by_column_ ? offsets_.at(role) : 0, first, count);
      fields.at(role).data = is_by_column_ ? pieces.at(role).data() : pieces[kT].data() + offsets_.at(role);
    }
    if (const auto problem = append_rows(buffer, fields, count, first, rules_)) file_->refuse(*problem);
  }

  void find_plain_columns(const NpyHeader& header, const std::optional<std::string>& order) {
    const int64_t bytes = itemsize(header.element.dtype);
    if (rows_ > INT64_MAX / 32) file_->refuse("has a damaged header, with no valid shape");
    is_by_column_ = header.fortran_order;
    row_bytes_ = is_by_column_ ? bytes : 4 * bytes;
    rules_.order_is_assumed = !order;
    fields_.fill({nullptr, row_bytes_, header.element.dtype, header.element.is_big_endian});
    std::ranges::transform(parse_column_order(order), offsets_.begin(),
                           [&](int column) { return column * bytes * (is_by_column_ ? rows_ : 1); });
  }

  void find_named_columns(const NpyHeader& header) {
    std::vector<std::string> names(header.fields.size());
    std::ranges::transform(header.fields, names.begin(), &NpyField::name);
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns) file_->refuse(fmt::format("needs one field of each of these names: {}", kColumnNames));
    row_bytes_ = header.record_bytes;
    for (const Role role : {kT, kX, kY, kP}) {
      const NpyField& field = header.fields[columns->at(role)];
      if (!field.element)
        file_->refuse(fmt::format("has no plain number in its field {}", detail::quoted(field.name)));
      fields_.at(role) = {nullptr, row_bytes_, field.element->dtype, field.element->is_big_endian};
      offsets_.at(role) = field.offset;
    }
    // Our own records hold microseconds, whatever their size.
    constexpr std::array kOwnDtypes = {DType::int64, DType::uint16, DType::uint16, DType::int8};
    if (names == std::vector<std::string>{"x", "y", "t", "p"} &&
        std::ranges::equal(fields_, kOwnDtypes, {}, &Field::dtype))
      rules_.time_unit = rules_.time_unit.value_or(0);
  }

  std::vector<char> read_rows(int64_t offset, int64_t first, int64_t count) const {
    std::vector<char> bytes(count * row_bytes_);
    if (file_->read_at(file_->position() + offset + first * row_bytes_, bytes.data(), std::ssize(bytes)) <
        std::ssize(bytes))
      file_->refuse("was cut off while it was read");
    return bytes;
  }

  const InputFile* file_;
  TableRules rules_;
  std::array<Field, 4> fields_;
  std::array<int64_t, 4> offsets_{};
  bool is_by_column_ = false;
  int64_t row_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t row_ = 0;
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

std::unique_ptr<Decoder> open_npy(Recording& recording) { return std::make_unique<NpyDecoder>(recording); }

std::unique_ptr<Encoder> npy_encoder(const std::filesystem::path& path) {
  return std::make_unique<NpyEncoder>(path);
}

}  // namespace isokern::detail
