#include "bench/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "bench/inputs.hpp"
#include "bench/suite.hpp"
#include "isokern/parallel_for.hpp"

namespace isokern::bench {
namespace {

/// Of host arrays whose numbers, or their parts, are `T`.
template <class T>
bool are_parts_close(const Array& actual, const Array& expected, double tolerance) {
  const auto* wanted = static_cast<const T*>(expected.raw_data());
  const auto* got = static_cast<const T*>(actual.raw_data());
  const int64_t count = expected.size_bytes() / sizeof(T);
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = std::max<double>(largest, std::abs(wanted[i]));
  return std::equal(got, got + count, wanted,
                    [&](T a, T b) { return std::abs(a - b) <= tolerance * largest; });
}

bool is_close(const Array& actual, const Array& expected, double tolerance) {
  const DType dtype = expected.dtype();
  if (tolerance > 0 && (dtype == DType::float32 || dtype == DType::complex64))
    return are_parts_close<float>(actual.to(Device()), expected, tolerance);
  if (tolerance > 0 && dtype == DType::float64)
    return are_parts_close<double>(actual.to(Device()), expected, tolerance);
  return digest(actual) == digest(expected);
}

/// Checks a contender's output, and counts the different results of several runs by their last elements.
int check(const std::string& row, const Workload& work, const Contender& contender, double tolerance) {
  constexpr int kRuns = 20;
  const Array& output = work.output;
  copy(output, Array::zeros(output.shape(), output.dtype(), output.device()));
  contender.run();
  if (!is_close(output, work.expected, tolerance)) {
    throw std::runtime_error(fmt::format("{} gave a wrong output for {}", contender.name, row));
  }
  const Array tail =
      output.reshape({output.size()}).slice(std::max<int64_t>(output.size() - 4096, 0), output.size());
  std::set<std::string> digests;
  for (int run = 0; run < kRuns; ++run) {
    contender.run();
    digests.insert(digest(tail));
  }
  return static_cast<int>(digests.size());
}

/// Reads and writes `bytes` in all, with the threads that the device has.
Contender plain_copy(const Device& device, int64_t bytes) {
  const Array from = random_array({bytes / 16 + 1}, DType::uint64, 0).to(device);
  const Array to = Array::zeros(from.shape(), from.dtype(), device);
  if (device.is_gpu()) return {"copy", [=] { copy(to, from); }};
  constexpr int64_t kLeastBytesOfShare = 1 << 19;
  const int64_t shares =
      std::clamp<int64_t>(bytes / kLeastBytesOfShare, 1, device.kind() == DeviceKind::cpu ? threads() : 1);
  return {"copy", [=] {
            parallel_for(Range(device, shares), [&](int64_t share) {
              const int64_t first = from.size() * share / shares;
              std::copy_n(from.data<uint64_t>() + first, from.size() * (share + 1) / shares - first,
                          to.data<uint64_t>() + first);
            });
          }};
}

Row measure(const Device& device, const Case& row_case) {
  const Workload work = row_case.prepare(device);
  std::vector<Contender> contenders = {{"isokern", work.ours}, plain_copy(device, work.bytes)};
  Row row{row_case.name,
          device.name(),
          work.bytes,
          0,
          {"isokern", 0, check(row_case.name, work, contenders[0], work.own_tolerance)},
          {}};
  for (const Contender& peer : work.peers) {
    row.peers.push_back({peer.name, 0, check(row.name, work, peer, work.peer_tolerance)});
    contenders.push_back(peer);
  }
  if (const std::optional<Device> twin = cuda_twin(device)) {
    const Workload same = row_case.prepare(*twin);
    contenders.push_back({"isokern on cuda", [ours = same.ours, twin = *twin] {
                            ours();
                            fence(twin);
                          }});
    row.peers.push_back({contenders.back().name, 0, check(row.name, same, contenders.back(), 0)});
  }
  for (const Contender& yardstick : work.yardsticks) {
    row.peers.push_back({yardstick.name});
    contenders.push_back(yardstick);
  }
  const std::vector<double> milliseconds = time_in_turns(device, contenders);
  row.ours.milliseconds = milliseconds[0];
  row.copy_milliseconds = milliseconds[1];
  for (size_t k = 0; k < row.peers.size(); ++k) row.peers[k].milliseconds = milliseconds[k + 2];
  return row;
}

}  // namespace

bool is_real_gpu(const Device& device) {
  return device.is_gpu() && std::ranges::any_of(devices(), [&](const DeviceInfo& info) {
           return info.name == device.name() && !info.software;
         });
}

void run(const Device& device, const std::string& filter, const std::function<void(const Row&)>& report) {
  // Peers need one kind of device, and for host arrays `auto` is the CPU.
  const Device timed = device.kind() == DeviceKind::automatic ? Device() : device;
  const auto selected = peers_on<Peers>(timed).select(timed);
  for (const auto& family : {array_cases, event_cases, signal_cases, copula_cases, loop_cases}) {
    for (const Case& row_case : family(timed)) {
      if (row_case.name.find(filter) != std::string::npos) report(measure(timed, row_case));
    }
  }
}

}  // namespace isokern::bench
