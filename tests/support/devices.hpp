#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/isokern.hpp"

namespace isokern::testing {

/// Skips the test with `reason`, or fails it if ISOKERN_REQUIRE names `need`.
void report_missing(std::string_view need, const std::string& reason);

/// A test that runs once on each device.
class DeviceTest : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// `dtype`, or float32 in place of a float64 that the device lacks.
  DType computable(DType dtype) const { return is_available(device.name(), dtype) ? dtype : DType::float32; }
  /// The 32- and 64-bit dtypes that the device computes in.
  std::vector<DType> wide_dtypes() const;

  Device device;
};

#define ISOKERN_ON(Suite, ...)                                        \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return std::string(test.param); })

#define ISOKERN_ON_EVERY_DEVICE(Suite) ISOKERN_ON(Suite, "serial", "cpu", "cuda", "opencl", "webgpu")

/// A TEST_P whose body may hold ISOKERN_LAMBDAs: nvcc wants those in a function that it can name.
#define ISOKERN_LOOP_TEST(Suite, name)            \
  void Suite##_##name(const Device& device);      \
  TEST_P(Suite, name) { Suite##_##name(device); } \
  void Suite##_##name(const Device& device)

/// The folder ISOKERN_TEST_DATA, by default ../shared.
std::filesystem::path data_folder();

#define ISOKERN_NEEDS_DATA()                                                     \
  if (!std::filesystem::exists(::isokern::testing::data_folder() / "reference")) \
  return ::isokern::testing::report_missing("data", "set ISOKERN_TEST_DATA to the folder of reference data")

#define ISOKERN_NEEDS_CUDA()            \
  if (!::isokern::is_available("cuda")) \
  return ::isokern::testing::report_missing("cuda", ::isokern::availability("cuda").reason)

#define EXPECT_ERROR(statement, Type, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<Type>(::testing::HasSubstr(text)))

/// Sets a variable, and puts the old value back.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> saved_;
};

}  // namespace isokern::testing
