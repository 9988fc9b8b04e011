#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "isokern/isokern.hpp"

namespace isokern::testing {

/// Each is t, x, y, p.
using Rows = std::vector<std::array<int64_t, 4>>;

events::Events events_of(const Rows& rows, events::Sensor sensor);
Rows rows_of(const events::Events& stream);

/// The representation that a record of the reference data names.
Array render(const events::Input& input, const nlohmann::json& record);

/// A record for each rule and each kind of output.
std::vector<nlohmann::json> every_representation();

std::string sha256_of(const Array& array);

/// Events in memory that come in two chunks, as from a file.
class Halves final : public events::Source {
 public:
  explicit Halves(const events::Events& events) : events_(events) {}

  events::Sensor sensor() const override { return events_.sensor(); }
  std::optional<events::Events> next() override;
  void rewind() override { taken_ = 0; }

 private:
  events::Events events_;
  int taken_ = 0;
};

}  // namespace isokern::testing
