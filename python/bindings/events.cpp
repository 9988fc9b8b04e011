#include "core/dtypes.hpp"
#include "event_batches.hpp"
#include "io/events/guesses.hpp"
#include "isokern/events/table.hpp"
#include "ops/events/columns.hpp"
#include "ops/events/windows/search.hpp"

namespace isokern::python {
namespace {

using Text = std::optional<std::string>;
using Times = std::optional<std::vector<int64_t>>;

/// The column in its stored form: itself, if it has that form already.
nb::object stored_column(Given column, Given t, char name) {
  Call call;
  const Array given = call.read(column);
  const detail::EventColumnPlan plan = detail::check_event_column(name, given, call.read(t));
  if (detail::is_stored_event_column(name, given)) return nb::borrow(column);
  return call.fill(plan.result, [&](const Array& output) { plan.run(given, output); });
}

/// Host vectors of one length and any dtype, by the rules of files.
LentEvents convert_table(const Columns& columns, const Text& time_unit, bool order_is_assumed) {
  Call call;
  std::array<detail::Field, 4> fields;
  std::ranges::transform(columns, fields.begin(), [&](nb::handle given) {
    const Array column = call.read(given);
    return detail::Field{column.raw_data(), column.strides()[0] * itemsize(column.dtype()), column.dtype()};
  });
  const auto count = static_cast<int64_t>(nb::len(columns[0]));
  detail::EventBuffer buffer(count);
  call.run([&] {
    const detail::TableRules rules{detail::parse_time_unit(time_unit), 0, order_is_assumed};
    if (const auto problem = detail::append_rows(buffer, fields, count, 0, rules))
      throw InvalidArgument("events: " + *problem);
    detail::GuessCheck check(rules, !detail::is_float(fields[detail::kT].dtype));
    check.add(buffer);
    if (const auto doubt = check.doubt()) throw InvalidArgument("events: the array " + *doubt);
  });
  return lend(buffer.events({1, 1}), numpy::share);
}

detail::ColumnOrder named_columns(const std::vector<std::string>& names) {
  if (const auto columns = detail::find_columns(names)) return *columns;
  throw InvalidArgument("events: the records need one field of each of these names: " +
                        std::string(detail::kColumnNames));
}

template <bool kIsMask>
nb::object chosen_rows(const GivenEvents& stream, Given rows) {
  Call call;
  const events::Events whole = read_events(call, stream);
  const Array chooser = call.read(rows);
  return call.compute_several(
      [&] { return columns_of(kIsMask ? events::compress(chooser, whole) : events::take(whole, chooser)); });
}

std::pair<nb::object, nb::object> cut_windows(const GivenEvents& stream, bool is_sorted,
                                              const events::WindowOptions& options) {
  Call call;
  const events::Events whole = read_events(call, stream);
  if (is_sorted) detail::TimeOrder::note(whole);
  const events::Batch batch = call.made([&] { return events::windows(whole, options); });
  return {lend_pairs(batch.rows()), options.count ? nb::none() : lend_pairs(batch.edges())};
}

}  // namespace

void bind_events(nb::module_& module) {
  module.def("check_sensor", [](const Size& size) { sensor_of(size); });
  module.def("stored_column", stored_column);
  module.def("convert_table", convert_table);
  module.def("named_columns", named_columns);
  module.def("column_order", detail::parse_column_order);

  nb::class_<events::WindowOptions>(module, "WindowOptions")
      .def(nb::init<Time, Time, Time, Times, Times, Time, Time>());
  module.def("cut_windows", cut_windows);
  module.def("compress_events", chosen_rows<true>);
  module.def("take_events", chosen_rows<false>);
  module.def("sorted_events", [](const GivenEvents& stream) {
    Call call;
    const events::Events whole = read_events(call, stream);
    return call.compute_several([&] { return columns_of(events::sorted(whole)); });
  });
  module.def("concatenate_events", [](const std::vector<GivenEvents>& streams) {
    Call call;
    const std::vector<events::Events> parts = read_streams(call, streams);
    return call.compute_several([&] { return columns_of(events::concatenate(parts)); });
  });
  module.def("event_records", [](const GivenEvents& stream) {
    Call call;
    const events::Events whole = read_events(call, stream);
    return numpy::share(call.made([&] { return events::to_array(whole); }));
  });
}

}  // namespace isokern::python
