#include "backends/opencl/api.hpp"
#include "ops/selftest/signal_samples.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"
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

TEST_P(FailingOpencl, KeepsAGpusBinariesAndCompilesOneThatIsRefused) {
  const TemporaryFolder folder;
  const ScopedVariable cache("ISOKERN_CACHE_DIR", (folder.path() / "programs").c_str());
  static const detail::opencl::Api real = api();
  api().clGetDeviceInfo = [](cl_device_id id, cl_device_info question, size_t size, void* answer,
                             size_t* used) {
    const cl_int status = real.clGetDeviceInfo(id, question, size, answer, used);
    if (question == CL_DEVICE_TYPE) *static_cast<cl_device_type*>(answer) = CL_DEVICE_TYPE_GPU;
    return status;
  };
  const auto context = detail::jit::Context::of(device);
  const auto compile_and_run = [&] {
    const Array answer = Array::zeros({1}, DType::int32, device);
    const detail::jit::Launch launch{
        .program = context->runtime().compile("kernel void run(global int* x) { *x = 7; }", "run",
                                              detail::jit::Author::library),
        .arguments = {context->bind(answer.raw_data()).span},
        .threads = 1};
    context->runtime().submit({&launch, 1});
    return answer.to_vector<int32_t>()[0];
  };
  const auto refuse = [](cl_context, auto... rest) -> cl_program {
    *std::get<sizeof...(rest) - 1>(std::tuple(rest...)) = CL_INVALID_VALUE;
    return nullptr;
  };
  EXPECT_EQ(compile_and_run(), 7);
  api().clCreateProgramWithSource = refuse;
  EXPECT_EQ(compile_and_run(), 7);
  api().clCreateProgramWithSource = real.clCreateProgramWithSource;
  api().clCreateProgramWithBinary = refuse;
  EXPECT_EQ(compile_and_run(), 7);
}

class LooseDivision : public PretendingDevice {
 protected:
  void change(Limits& limits) const override { limits.divides_exactly = false; }
};
ISOKERN_ON(LooseDivision, "opencl");

TEST_P(LooseDivision, StopsOnlyWhatDivides) {
  for (const auto& sample : detail::signal_samples(DType::float32)) {
    if (sample.name == "istft" || sample.name == "welch") {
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
