#pragma once

#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/tuning.hpp"
#include "isokern/member.hpp"

#pragma GCC visibility push(default)

// A team is a block, with its lanes along x and its threads along y.
namespace isokern::detail {

template <class Body>
__global__ void for_each_team(TeamPlan plan, int64_t first_team, char* large_scratch, Body body) {
  extern __shared__ uint4 team_memory[];
  char* fast_scratch = reinterpret_cast<char*>(team_memory);
  char* const scratch[2] = {fast_scratch, large_scratch + blockIdx.x * plan.scratch_bytes(1)};
  TeamState state = TeamState::start(plan, first_team + blockIdx.x, static_cast<int>(threadIdx.y), scratch);
  state.mailboxes = reinterpret_cast<uint64_t*>(fast_scratch + plan.scratch_bytes(0));
  body(Member(state));
}

/// A body that needs many registers lowers it.
template <class Body>
int most_block_threads(const CudaScope& /*scope*/) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, for_each_team<Body>), "describe a kernel");
  return attributes.maxThreadsPerBlock;
}

template <class Body>
void cuda_teams(const Team& team, const Body& body) {
  // Any kernel can have this many threads, and this much shared memory without asking.
  constexpr int kSafeThreads = 256;
  constexpr int64_t kSafeSharedBytes = 32 << 10;

  const CudaScope scope(team.device());
  const bool is_large =
      team.team_size() * int64_t{team.vector_length() == kAuto ? kMostLanes : team.vector_length()} >
      kSafeThreads;
  const TeamPlan plan = plan_team(team, is_large ? most_block_threads<Body>(scope) : kSafeThreads);
  const int64_t shared_bytes = plan.scratch_bytes(0) + plan.team_size * int64_t{sizeof(uint64_t)};
  if (shared_bytes > kSafeSharedBytes) {
    const auto most = static_cast<int>(team.max_scratch_bytes(0) + kMostTeamThreads * sizeof(uint64_t));
    check_cuda(cudaFuncSetAttribute(for_each_team<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
               "reserve shared memory");
  }
  const int64_t large_bytes = plan.scratch_bytes(1);
  const int64_t at_once = std::min(
      plan.league_size,
      large_bytes > 0 ? std::max<int64_t>(tuning::engines::kTeamScratchBytes / large_bytes, 1) : INT32_MAX);
  const auto large = large_bytes > 0 ? scratch<char>(team.device(), at_once * large_bytes) : nullptr;
  for (int64_t first = 0; first < plan.league_size; first += at_once) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(std::min(at_once, plan.league_size - first)));
    config.blockDim = dim3(plan.vector_length, plan.team_size);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = scope.stream();
    check_cuda(cudaLaunchKernelEx(&config, for_each_team<Body>, plan, first, large.get(), body),
               "launch a kernel");
  }
}

}  // namespace isokern::detail

#pragma GCC visibility pop
