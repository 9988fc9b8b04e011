#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "isokern/detail/function_ref.hpp"
#include "isokern/device.hpp"
#include "isokern/dsp/design.hpp"
#include "isokern/dtype.hpp"

// Keeps what signal operations compute from their options alone, on the device that uses it.
namespace isokern::detail {

struct CachedTables {
  virtual ~CachedTables() = default;
  virtual int64_t bytes() const = 0;
};

struct TablesKey {
  int64_t length;
  DType dtype;
  /// None for a transform's tables.
  std::optional<dsp::Window> window{};
  /// Of a filter that is designed with the window, else 0.
  int64_t gain = 0;
  /// Of a recursive filter's sections.
  int64_t order = 0;
  /// Their bits, since the sign of a zero matters.
  std::vector<uint64_t> weights{};

  bool operator==(const TablesKey&) const = default;
};

/// From a cache of the latest ones. Any stream may use the result.
std::shared_ptr<const CachedTables> cached_tables(const Device& device, const TablesKey& key,
                                                  FunctionRef<std::unique_ptr<CachedTables>()> make);

size_t cached_plans();

}  // namespace isokern::detail
