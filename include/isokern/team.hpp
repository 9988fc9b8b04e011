#pragma once

#include <cstdint>

#include "isokern/range.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// A team size or vector length that isokern chooses: 1 on the CPU, and what fills a block on a GPU.
inline constexpr int kAuto = -1;

/// The scratch memory of one level. A team gets `per_team + team size * per_thread` bytes.
struct ScratchBytes {
  int64_t per_team = 0;
  int64_t per_thread = 0;
};

/// A league of teams, each of several threads, each of several vector lanes. Every thread runs the body.
/// Teams may run one after another, so none may wait for another.
class Team {
 public:
  /// The vector length is rounded down to a power of two, at most 32. Throws InvalidArgument for a
  /// negative league, or a size below 1 that is not kAuto.
  Team(const Device& device, int64_t league_size, int team_size = kAuto, int vector_length = 1);

  /// This policy with scratch memory. Level 0 is small and fast, and level 1 large.
  Team with_scratch(int level, const ScratchBytes& bytes) const;
  /// This policy, shared in another way. A chunk counts teams.
  Team shared(const Sharing& sharing) const;

  const Device& device() const { return league_.device(); }
  const Range& league() const { return league_; }
  /// As given, so either may be kAuto.
  int team_size() const { return team_size_; }
  int vector_length() const { return vector_length_; }
  const ScratchBytes& scratch(int level) const { return scratch_[level == 0 ? 0 : 1]; }

  /// The most scratch memory that a team on this device may have.
  int64_t max_scratch_bytes(int level) const;

 private:
  Range league_;
  int team_size_;
  int vector_length_;
  ScratchBytes scratch_[2];
};

}  // namespace isokern

#pragma GCC visibility pop
