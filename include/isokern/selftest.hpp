#pragma once

#include <string>
#include <vector>

#include "isokern/device.hpp"

#pragma GCC visibility push(default)

namespace isokern {

struct SelftestResult {
  std::string name;
  std::string digest;
  std::string expected;  ///< The digest that every device, and every later release, must give.
  /// Whether the bits may differ on this device, and the result is within the operation's error bound.
  bool within_bound = false;

  bool passed() const { return digest == expected || within_bound; }
};

/// A check that the device cannot run, and which therefore neither passes nor fails.
struct SkippedCheck {
  std::string name;
  std::string reason;
};

/// The results of the checks that ran. With the skipped ones, every device has the same checks.
struct SelftestReport : std::vector<SelftestResult> {
  std::vector<SkippedCheck> skipped;
};

/// Runs every operation on generated input, and compares the results' bits with pinned digests.
SelftestReport selftest(const Device& device);

}  // namespace isokern

#pragma GCC visibility pop
