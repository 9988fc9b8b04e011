#include "io/hdf5/event_table.hpp"

#include <algorithm>

#include "isokern/detail/threads.hpp"

namespace isokern::detail::hdf5 {
namespace {

/// The roles after the first `roles` are filled with zeros, as are those that the table lacks.
void append_roles(const EventTable& table, size_t roles, EventBuffer& buffer, int64_t first, int64_t end) {
  const auto parts = std::span(table.parts).first(std::min(roles, table.parts.size()));
  const uint8_t zero = 0;
  std::array<Field, 4> fields;
  fields.fill({&zero, 0, DType::uint8});
  for (int64_t row = first, count = 0; row < end; row += count) {
    InterruptScope::poll();
    count = std::min(end - row, Input::most_rows(parts));
    table.file->read(parts, row, count, [&](std::span<const uint8_t* const> pieces) {
      for (size_t role = 0; role < roles; ++role) {
        if (table.fields.at(role).stride == 0) continue;
        fields.at(role) = table.fields.at(role);
        fields.at(role).data = pieces[role % pieces.size()] + table.offsets.at(role);
      }
      if (const auto problem = append_rows(buffer, fields, count, row, table.rules))
        table.file->refuse(*problem);
    });
  }
}

}  // namespace

void EventTable::append(EventBuffer& buffer, int64_t first, int64_t end) const {
  append_roles(*this, fields.size(), buffer, first, end);
}

void EventTable::append_times(EventBuffer& buffer, int64_t first, int64_t end) const {
  append_roles(*this, 1, buffer, first, end);
}

}  // namespace isokern::detail::hdf5
