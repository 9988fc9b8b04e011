#include "backends/jit/loop_probe.hpp"

#include <fmt/format.h>

#include "isokern/error.hpp"

namespace isokern::detail::jit {

std::string LoopProbe::declaration(size_t binding) {
  return fmt::format("@group(0) @binding({}) var<storage, read_write> isokern_ran_out: array<u32>;\n",
                     binding);
}

LoopProbe::LoopProbe(Context& context)
    : context_(context),
      memory_(context.allocate(sizeof(uint64_t))),
      flag_(context.locate(memory_.get(), sizeof(uint64_t))) {
  context.runtime().zero(flag_);
}

void LoopProbe::check(std::string_view operation) const {
  uint64_t ran_out = 0;
  context_.runtime().download(&ran_out, flag_);
  if (ran_out == 0) return;
  throw Unsupported(fmt::format(
      "{}: the software adapter {} ended the kernel's loops after 65,535 turns, so what it wrote is "
      "wrong; use another device",
      operation, context_.info().name));
}

}  // namespace isokern::detail::jit
