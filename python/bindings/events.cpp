#include "core/dtypes.hpp"
#include "event_streams.hpp"
#include "io/events/guesses.hpp"
#include "ops/events/columns.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
using Text = std::optional<std::string>;
using Times = std::optional<std::vector<int64_t>>;

/// The column in its stored form, or None if it has that form already.
nb::object stored_column(const GpuContext* gpu, const Borrowed& column, const Borrowed& t, char name) {
  const Array given = borrow(column);
  detail::check_event_column(name, given, borrow(t));
  if (detail::is_stored_event_column(name, given)) return nb::none();
  return compute(gpu, {}, [&] { return detail::stored_event_column(name, given); });
}

/// Host columns of any dtype, by the rules of files.
LentEvents convert_table(const Columns& columns, const Text& time_unit, bool order_is_assumed) {
  std::array<detail::Field, 4> fields;
  std::ranges::transform(columns, fields.begin(), [](const Borrowed& borrowed) {
    const Array column = borrow(borrowed);
    return detail::Field{column.raw_data(), column.strides()[0] * itemsize(column.dtype()), column.dtype()};
  });
  const auto count = static_cast<int64_t>(columns[0].size());
  detail::EventBuffer buffer(count);
  run_released(nullptr, [&] {
    const detail::TableRules rules{detail::parse_time_unit(time_unit), 0, order_is_assumed};
    if (const auto problem = detail::append_rows(buffer, fields, count, 0, rules))
      throw InvalidArgument("events: " + *problem);
    detail::GuessCheck check(rules, !detail::is_float(fields[detail::kT].dtype));
    check.add(buffer);
    if (const auto doubt = check.doubt()) throw InvalidArgument("events: the array " + *doubt);
  });
  return lend(buffer.events({1, 1}));
}

detail::ColumnOrder named_columns(const std::vector<std::string>& names) {
  if (const auto columns = detail::find_columns(names)) return *columns;
  throw InvalidArgument("events: the records need one field of each of these names: " +
                        std::string(detail::kColumnNames));
}

/// Rows or edges as int64 of shape (windows, 2).
template <class Pair>
nb::object lend_pairs(const std::vector<Pair>& pairs) {
  const Array table = Array::empty({std::ssize(pairs), 2}, DType::int64);
  std::ranges::copy(pairs, static_cast<Pair*>(table.raw_data()));
  return lend(table);
}

std::pair<nb::object, nb::object> cut_windows(const GpuContext* gpu, const Columns& columns,
                                              const events::WindowOptions& options) {
  const events::Batch batch =
      made_released(gpu, [&] { return events::windows(events_of(columns, {1, 1}), options); });
  return {lend_pairs(batch.rows()), options.count ? nb::none() : lend_pairs(batch.edges())};
}

}  // namespace

void bind_events(nb::module_& module) {
  module.def("check_sensor", [](const Size& size) { sensor_of(size); }, "size"_a);
  module.def("stored_column", stored_column, "gpu"_a.none(), "column"_a.noconvert(), "t"_a.noconvert(),
             "name"_a);
  module.def("convert_table", convert_table, "columns"_a.noconvert(), "time_unit"_a.none(),
             "order_is_assumed"_a);
  module.def("named_columns", named_columns, "names"_a);
  module.def("column_order", detail::parse_column_order, "order"_a.none());

  nb::class_<events::WindowOptions>(module, "WindowOptions")
      .def(nb::init<Time, Time, Time, Times, Times, Time, Time>(), "span_us"_a.none(), "step_us"_a.none(),
           "start_us"_a.none(), "starts_us"_a.none(), "edges_us"_a.none(), "count"_a.none(), "step"_a.none());
  module.def("cut_windows", cut_windows, "gpu"_a.none(), "columns"_a.noconvert(), "options"_a);
}

}  // namespace isokern::python
