#include "backends/opencl/api.hpp"
#include "ops/selftest/signal_samples.hpp"
#include "support/arrays.hpp"
#include "support/limits.hpp"

namespace isokern::testing {
namespace {

using detail::opencl::api;

/// Each test makes some of the driver's functions fail, and then mends them.
class FailingOpencl : public DeviceTest {
 protected:
  void TearDown() override {
    mend();
    DeviceTest::TearDown();
  }

  void mend() const { api() = real_; }
  int64_t small_sum() const { return sum(Array::from<int32_t>({1, 2}).to(device)).item<int64_t>(); }

 private:
  detail::opencl::Api real_ = api();
};
ISOKERN_ON(FailingOpencl, "opencl");

TEST_P(FailingOpencl, ReportsAFullDeviceAndKeepsItsArrays) {
  const Array kept = Array::from<int32_t>({7}).to(device);
  api().clEnqueueFillBuffer = [](auto...) -> cl_int { return CL_MEM_OBJECT_ALLOCATION_FAILURE; };
  EXPECT_ERROR(Array::empty({123 << 20}, DType::uint8, device), OutOfMemory,
               "CL_MEM_OBJECT_ALLOCATION_FAILURE");
  mend();
  EXPECT_EQ(sum(kept).item<int64_t>(), 7);
}

TEST_P(FailingOpencl, ReportsAFailedLaunch) {
  api().clEnqueueNDRangeKernel = [](auto...) -> cl_int { return CL_OUT_OF_RESOURCES; };
  EXPECT_ERROR(small_sum(), BackendError,
               "could not launch a kernel on " + device.name() + ": CL_OUT_OF_RESOURCES");
  mend();
  EXPECT_EQ(small_sum(), 3);
}

TEST_P(FailingOpencl, ReopensALostDevice) {
  const Array doomed = Array::zeros({4}, DType::int32, device);
  api().clFinish = [](auto...) -> cl_int { return CL_INVALID_COMMAND_QUEUE; };
  EXPECT_ERROR(fence(device), BackendError, "CL_INVALID_COMMAND_QUEUE");
  mend();
  EXPECT_EQ(small_sum(), 3);
  EXPECT_ERROR(sum(doomed), BackendError, "contents were lost");
}

class LooseDivision : public PretendingDevice {
 protected:
  void change(Limits& limits) const override { limits.divides_exactly = false; }
};
ISOKERN_ON(LooseDivision, "opencl");

TEST_P(LooseDivision, StopsOnlyWhatDivides) {
  for (const auto& sample : detail::signal_samples(DType::float32)) {
    if (sample.name == "istft") {
      EXPECT_ERROR(sample.compute(device), Unsupported, "lacks correctly rounded division");
    } else {
      EXPECT_TRUE(same_bits(sample.compute(device), sample.compute("serial"))) << sample.name;
    }
  }
  const Array half = Array::from<float>({0.5});
  EXPECT_ERROR(copula::gaussian_pair(half, half, 0.7), Unsupported, "lacks correctly rounded division");
}

}  // namespace
}  // namespace isokern::testing
