#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/backend.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

constexpr int64_t kLength = (int64_t{1} << 32) + 12'345;
constexpr int64_t kPeriod = 1 << 22;

/// kLength uint32 in little memory: all whole periods are one piece of a file, and the rest is another.
Array aliased_array() {
  constexpr int64_t kBytes = kPeriod * sizeof(uint32_t);
  constexpr int64_t kPeriods = kLength / kPeriod + 1;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  EXPECT_EQ(ftruncate(fileno(file.get()), 2 * kBytes), 0);
  auto* start =
      static_cast<char*>(mmap(nullptr, kPeriods * kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int64_t period = 0; period < kPeriods; ++period) {
    EXPECT_NE(mmap(start + period * kBytes, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                   fileno(file.get()), period + 1 < kPeriods ? 0 : kBytes),
              MAP_FAILED);
  }
  return Array::wrap(start, {kLength}, DType::uint32, {}, {},
                     {start, [](void* all) { munmap(all, kPeriods * kBytes); }});
}

class PastFourBillion : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(PastFourBillion);

TEST_P(PastFourBillion, IndicesDoNotWrap) {
  const bool is_cuda = device.kind() == DeviceKind::cuda;
  if (device.is_gpu() && detail::describe(device).software)
    GTEST_SKIP() << "a software device takes too long";
  // Other back ends have no buffer of this size, and stream the array from the host.
  const bool resident = is_cuda && detail::describe(device).memory_bytes >= 10 * kLength;
  const Array host = aliased_array();
  auto* values = host.data<uint32_t>();
  // A period adds up to an odd number, so that no two periods start from the same sum.
  std::fill_n(values, kPeriod - 1, 3U);
  std::fill(values + (int64_t{1} << 32), values + kLength, 3U);
  values[kLength - 2] = 10;
  const uint64_t whole = 3 * (kLength - kLength / kPeriod) + 7;
  const auto total = static_cast<uint32_t>(whole);

  const Array input = resident ? host.to(device) : host;
  EXPECT_EQ(argmax(input).item<int64_t>(), kLength - 2);
  EXPECT_EQ(sum(input, {.exact = true}).item<uint64_t>(), whole);
  const Array output = resident ? Array::empty({kLength}, DType::uint32, device) : aliased_array();
  scan(input, {.out = output});
  EXPECT_THAT(output.slice(kLength - 3, kLength).to_vector<uint32_t>(),
              ::testing::ElementsAre(total - 13, total - 3, total));
}

TEST(HugeViews, CopyFromPastFourBillion) {
  const View<uint8_t, 2> table(Device(), {3, kLength / 2}, {.zeroed = false});
  const auto column = subview(table, All{}, kLength / 2 - 1);
  for (int row = 0; row < 3; ++row) column(row) = row + 7;
  const View<uint8_t, 1> copied(Device(), 3);
  deep_copy(copied, column);
  EXPECT_THAT(Array(copied).to_vector<uint8_t>(), ::testing::ElementsAre(7, 8, 9));
}

}  // namespace
}  // namespace isokern::testing
