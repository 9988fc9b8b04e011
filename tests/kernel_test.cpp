#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

using ::testing::ElementsAre;

Kernel axpy() {
  return {"axpy",
          {.opencl = R"(
             kernel void axpy(global int* y, global const int* x, int a) {
               y[get_global_id(0)] += a * x[get_global_id(0)];
             })",
           .wgsl = R"(
             @binding(2) @group(0) var<uniform> a: i32;  /* In any /* nested */ order; @binding(7) var b: u32; */
             @group(0) @binding(0) var<storage, read_write> y: array<i32>;
             @group(0) @binding(1u) var<storage> x: array<i32>;
             fn axpy(i: u32) { y[i] += a * x[i]; })"}};
}

class UsersKernel : public DeviceTest {
 protected:
  Array integers(const std::vector<int32_t>& values) const { return Array::from(values).to(device); }
};
ISOKERN_ON(UsersKernel, "opencl", "webgpu");

TEST_P(UsersKernel, RunsOnceForEachIndex) {
  const Array x = random_array({5'000'011}, DType::int32, 1);
  const Array y = Array::zeros(x.shape(), DType::int32, device);
  axpy().run(Range(device, 2, x.size() - 1), {y, x.to(device), 1});
  axpy().run(Range(device, 0), {y.slice(0, 0), x.slice(0, 0), 1});
  x.data<int32_t>()[0] = x.data<int32_t>()[1] = x.data<int32_t>()[x.size() - 1] = 0;
  EXPECT_TRUE(same_bits(y, x));
  EXPECT_EQ(last_device(), device);
}

TEST_P(UsersKernel, TakesSlicesStridesAndHostArrays) {
  const Array both = integers({1, 2, 3, 10, 20, 30});
  axpy().run(Range(device, 3), {both.slice(0, 3), both.slice(3, 6), -2});
  axpy().run(Range(device, 2), {both.slice(4, 6), both.slice(0, 2), 1.0});
  EXPECT_THAT(both.to_vector<int32_t>(), ElementsAre(-19, -38, -57, 10, 1, -8));
  axpy().run(Range(device, 6), {both, both, -1});
  EXPECT_THAT(both.to_vector<int32_t>(), ::testing::Each(0));

  const Array host = Array::from<int32_t>({1, 2, 3, 4});
  axpy().run(Range(device, 2),
             {Array::wrap(host.raw_data(), {2}, DType::int32, {}, {2}), integers({5, 6}), 10});
  EXPECT_THAT(host.to_vector<int32_t>(), ElementsAre(51, 2, 63, 4));
}

TEST_P(UsersKernel, WritesAnArrayThatItIsGivenTwice) {
  const Kernel next(
      "next", {.opencl = "kernel void next(global int* y, global int* x) { y[0] = x[0] + 1; }", .wgsl = R"(
                               @group(0) @binding(0) var<storage, read_write> y: array<i32>;
                               @group(0) @binding(1) var<storage, read_write> x: array<i32>;
                               fn next(i: u32) { y[0] = x[0] + 1; })"});
  const Array host = Array::zeros({3}, DType::int32);
  next.run(Range(device, 1), {host, host});
  EXPECT_THAT(host.to_vector<int32_t>(), ElementsAre(1, 0, 0));
  EXPECT_ERROR(next.run(Range(device, 1), {host.slice(0, 2), host.slice(1, 3)}), InvalidArgument,
               "overlaps another array");
}

TEST_P(UsersKernel, LeavesOtherWorkAloneWhenItCannotLaunch) {
  if (device.kind() != DeviceKind::webgpu) GTEST_SKIP() << "OpenCL C does not declare the sizes of arrays";
  const Kernel wide(
      "f",
      {.wgsl =
           "@group(0) @binding(0) var<storage, read_write> y: array<i32, 16>; fn f(i: u32) { y[i] = 1; }"});
  const Array sums = scan(integers({1, 2, 3}), {.dtype = DType::int32});
  EXPECT_ERROR(wide.run(Range(device, 1), {integers({0})}), BackendError, "could not launch");
  wide.run(Range(device, 1), {integers({})});
  EXPECT_THAT(sums.to_vector<int32_t>(), ElementsAre(1, 3, 6));
}

TEST_P(UsersKernel, ChecksItsArguments) {
  const Array x = integers({1});
  const Range one(device, 1);
  EXPECT_ERROR(axpy().run(one, {x, x}), InvalidArgument, "axpy: the kernel takes 3 arguments, not 2");
  EXPECT_ERROR(axpy().run(one, {x, 1, 1}), InvalidArgument, "x must be an array");
  EXPECT_ERROR(axpy().run(one, {x, x, x}), InvalidArgument, "a must be a number");
  EXPECT_ERROR(axpy().run(one, {x, x, 0.5}), InvalidArgument, "int32 cannot hold a = 0.5");
  EXPECT_ERROR(axpy().run(one, {x, Array::zeros({1}, DType::float32), 1}), InvalidArgument,
               "x must be int32, not float32");
  EXPECT_ERROR(axpy().run(one, {Array::wrap(x.raw_data(), {2}, DType::int32, device, {0}), x, 1}),
               InvalidArgument, "broadcast");
  EXPECT_ERROR(axpy().run(Range(device, -1, 1), {x, x, 1}), InvalidArgument, "below 0");
  EXPECT_ERROR(axpy().run(Range("cpu", 1), {x, x, 1}), Unsupported, "use opencl or webgpu");
  EXPECT_ERROR(Kernel("a(); b", {.wgsl = " "}), InvalidArgument, "that of its function");
  EXPECT_ERROR(Kernel("a", {}), InvalidArgument, "give the kernel's");
  int32_t on_host = 0;
  EXPECT_ERROR(sum(Array::wrap(&on_host, {1}, DType::int32, device)), InvalidArgument,
               "memory that isokern allocated");
}

TEST_P(UsersKernel, ReportsTheCompilersTextAndGoesOn) {
  const Kernel broken("f", {.opencl = "kernel void f() { misspelt(); misspelt = 1; }",
                            .wgsl = "fn f(i: u32) { misspelt(); }"});
  EXPECT_ERROR(broken.run(Range(device, 1), {}), BackendError, "misspelt");
  const Array y = integers({1});
  axpy().run(Range(device, 1), {y, y, 2});
  EXPECT_EQ(y.item<int32_t>(), 3);
}

TEST_P(UsersKernel, IsWhatALambdaIsSentTo) {
  EXPECT_ERROR(parallel_for(Range(device, 1), [](int64_t) {}), Unsupported, "write it as an isokern::Kernel");
}

}  // namespace
}  // namespace isokern::testing
