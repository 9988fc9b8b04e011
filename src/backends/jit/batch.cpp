#include "backends/jit/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/jit/module.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::jit {

int64_t Batch::group_threads(int64_t wanted) const {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(wanted, context_->limits().group_threads)));
}

void Batch::add(const KernelName& name, int64_t groups, const Arguments& arguments) {
  const auto kernel = context_->built_in(name);
  const Interface& interface = kernel->interface;
  const Limits& limits = context_->limits();
  Bytes block(interface.block_bytes);
  const auto store = [&](int64_t offset, uint64_t bits, int64_t bytes) {
    std::memcpy(&block[offset], &bits, bytes);
  };

  std::vector<const void*> addresses(interface.buffers.size());
  for (const Argument& argument : arguments) {
    const auto is_named = [&](const Interface::Field& field) { return field.name == argument.name; };
    if (const auto field = std::ranges::find_if(interface.parameters, is_named);
        field != interface.parameters.end()) {
      std::memcpy(&block[field->offset], argument.address ? argument.address : &argument.bits, field->bytes);
    } else if (const auto buffer = std::ranges::find_if(interface.buffers, is_named);
               buffer != interface.buffers.end()) {
      addresses[buffer - interface.buffers.begin()] = argument.address;
    } else if (std::ranges::find(interface.unused, argument.name) == interface.unused.end()) {
      throw BackendError(fmt::format("{} declares no {}", name.file, argument.name));
    }
  }

  Launch launch{.program = kernel->program, .arguments = {}, .group_threads = interface.group_threads};
  for (size_t k = 0; k < addresses.size(); ++k) {
    if (addresses[k] == nullptr && placeholder_ == nullptr) placeholder_ = scratch(0);
    const auto [span, skipped] = context_->bind(addresses[k] != nullptr ? addresses[k] : placeholder_);
    launch.arguments.emplace_back(span);
    store(interface.buffers[k].offset, skipped / interface.buffers[k].bytes, sizeof(uint64_t));
  }
  for (int64_t first = 0; first < groups; first += limits.groups) {
    store(find_named(interface.parameters, kFirstGroup)->offset, first, sizeof(uint32_t));
    launch.threads = std::min(limits.groups, groups - first) * interface.group_threads;
    launches_.emplace_back(launch).arguments.emplace_back(block);
  }
}

void Batch::submit() {
  if (!launches_.empty()) context_->runtime().submit(launches_);
  launches_.clear();
}

}  // namespace isokern::detail::jit
