#include "support/devices.hpp"

#include <cstdlib>

#include "core/text.hpp"

namespace isokern::testing {
namespace {

// Tests neither fill the user's cache of programs nor depend on what it holds.
[[maybe_unused]] const int kCacheIsOff = setenv("ISOKERN_CACHE_DIR", "off", 1);

}  // namespace

void report_missing(std::string_view need, const std::string& reason) {
  const char* required = std::getenv("ISOKERN_REQUIRE");
  if (required != nullptr && detail::folded(required).find(need) != std::string::npos) {
    FAIL() << "ISOKERN_REQUIRE names " << need << ": " << reason;
  }
  GTEST_SKIP() << reason;
}

void DeviceTest::SetUp() {
  const Availability present = availability(GetParam());
  if (!present) return report_missing(GetParam(), present.reason);
  device = GetParam();
  set_default_device(device);
  // An odd count gives uneven shares on any machine.
  set_threads(3);
}

void DeviceTest::TearDown() {
  set_default_device(std::nullopt);
  set_threads(std::nullopt);
}

std::vector<DType> DeviceTest::wide_dtypes() const {
  std::vector<DType> dtypes = {DType::int32, DType::uint32, DType::int64, DType::uint64, DType::float32};
  if (is_available(device.name(), DType::float64)) dtypes.push_back(DType::float64);
  return dtypes;
}

std::filesystem::path data_folder() {
  const char* folder = std::getenv("ISOKERN_TEST_DATA");
  return folder != nullptr ? folder : "../shared";
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* old = std::getenv(name)) saved_ = old;
  setenv(name, value, 1);
}

ScopedVariable::~ScopedVariable() {
  if (saved_) {
    setenv(name_, saved_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace isokern::testing
