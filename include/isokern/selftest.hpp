#pragma once

#include <string>
#include <vector>

#include "isokern/device.hpp"

namespace isokern {

struct SelftestResult {
  std::string name;
  std::string digest;
  std::string expected;  ///< The digest that every device, and every later release, must give.
  /// Whether the bits may differ on this device, and the result is within the operation's error bound.
  bool within_bound = false;

  bool passed() const { return digest == expected || within_bound; }
};

/// Runs every operation on generated input, and compares the results' bits with pinned digests.
std::vector<SelftestResult> selftest(const Device& device);

}  // namespace isokern
