#pragma once

#include "isokern/detail/team_state.hpp"
#include "isokern/detail/tree.hpp"

#pragma GCC visibility push(default)

// The tree of tree.hpp across a team's threads or a thread's lanes. A *group* has a `rank`, a `size` and
// `from(value, source, block)`, which all its members call: it returns the value of member `source`, who is
// in the caller's aligned block of `block` members.
namespace isokern::detail {

#ifdef __CUDACC__
template <class Value>
__device__ __forceinline__ Value shuffled(unsigned mask, const Value& value, int lane, int width) {
  uint32_t words[(sizeof(Value) + 3) / 4] = {};
  memcpy(words, &value, sizeof(Value));
  ISOKERN_UNROLL
  for (uint32_t& word : words) word = __shfl_sync(mask, word, lane, width);
  Value received = value;
  memcpy(&received, words, sizeof(Value));
  return received;
}

/// A thread's lanes are neighbours in a warp.
struct LaneGroup {
  int rank;
  int size;

  __device__ unsigned mask() const { return ~0U >> (32 - size) << (threadIdx.y * size % 32); }

  template <class Value>
  __device__ __forceinline__ Value from(const Value& value, int source, int /*block*/) const {
    return shuffled(mask(), value, source, size);
  }
};

__device__ inline LaneGroup lanes_of(const TeamState& state) {
  return {static_cast<int>(threadIdx.x), state.vector_length};
}
#endif

/// On a GPU a thread's value is that of its first lane, and all its lanes receive.
struct ThreadGroup {
  const TeamState& state;
  int rank = state.team_rank;
  int size = state.team_size;

  template <class Value>
  ISOKERN_INLINE Value from(const Value& value, int source, [[maybe_unused]] int block) const {
    Value received = value;
#ifdef __CUDA_ARCH__
    const int lanes = state.vector_length;
    if (::min(block, size) * lanes <= 32) {
      const int present = ::min(size * lanes - rank * lanes / 32 * 32, 32);
      return shuffled(~0U >> (32 - present), value, source * lanes % 32, 32);
    }
    uint64_t words[(sizeof(Value) + 7) / 8] = {};
    memcpy(words, &value, sizeof(Value));
    for (uint64_t& word : words) {
      if (threadIdx.x == 0) state.mailboxes[rank] = word;
      __syncthreads();
      word = state.mailboxes[source];
      __syncthreads();
    }
    memcpy(&received, words, sizeof(Value));
#else
    if (size > 1) host_exchange(*state.host, rank, &value, source, &received, sizeof(Value));
#endif
    return received;
  }
};

/// Returns the total of the largest block that ends at this member.
template <class Group, class Op, class Value>
ISOKERN_INLINE Value group_sweep_up(const Group& group, const Op& op, Value node) {
  for (int half = 1; 2 * half <= group.size; half *= 2) {
    const bool ends_block = ((group.rank + 1) & (2 * half - 1)) == 0;
    const Value earlier = group.from(node, ends_block ? group.rank - half : group.rank, 2 * half);
    if (ends_block) node = op(earlier, node);
  }
  return node;
}

/// The total of all, in every member, from the swept nodes.
template <class Group, class Op, class Value>
ISOKERN_INLINE Value group_total(const Group& group, const Op& op, const Value& node) {
  Value total = group.from(node, group.size - 1, group.size);
  for (int rest = group.size & (group.size - 1); rest != 0; rest &= rest - 1)
    total = op(group.from(node, rest - 1, group.size), total);
  return total;
}

/// `prefix`, extended over the members before this one.
template <class Group, class Op, class Value>
ISOKERN_INLINE Value group_prefix(const Group& group, const Op& op, const Value& node, Value prefix) {
  for (int half = 1 << highest_bit(group.size); half > 0; half /= 2) {
    const bool follows_block = (group.rank & half) != 0;
    const Value block = group.from(node, follows_block ? (group.rank & -half) - 1 : group.rank, 2 * half);
    if (follows_block) prefix = op(prefix, block);
  }
  return prefix;
}

/// The members before this one as a Carry holds them: `totals[k]` covers 2^k, where bit k of its rank is set.
template <class Group, class Value>
ISOKERN_INLINE void group_blocks(const Group& group, const Value& node, Value* totals) {
  for (int half = 1; half < group.size; half *= 2)
    *totals++ = group.from(node, (group.rank & half) != 0 ? (group.rank & -half) - 1 : group.rank, 2 * half);
}

/// The same for the lanes of a CPU thread, which holds all their values. Their count is a power of two.
template <class Op, class Value>
void lanes_sweep_up(const Op& op, Value* nodes, int lanes) {
  for (int half = 1; half < lanes; half *= 2) {
    for (int lane = 2 * half - 1; lane < lanes; lane += 2 * half)
      nodes[lane] = op(nodes[lane - half], nodes[lane]);
  }
}

template <class Op, class Value>
Value lane_prefix(const Op& op, const Value* nodes, int lane, Value prefix) {
  for (int half = kMostLanes / 2; half > 0; half /= 2) {
    if ((lane & half) != 0) prefix = op(prefix, nodes[(lane & -half) - 1]);
  }
  return prefix;
}

}  // namespace isokern::detail

#pragma GCC visibility pop
