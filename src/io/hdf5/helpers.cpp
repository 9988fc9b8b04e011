#include "io/hdf5/helpers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/backend.hpp"
#include "core/process_local.hpp"
#include "io/file.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::hdf5 {
namespace {

/// With more files open than this, readers take each other's helpers.
constexpr size_t kMostRestingHelpers = 32;

void end_helpers();

struct RestingHelpers {
  RestingHelpers() {
    release_on_shutdown(end_helpers);
    // Orphans would stay as zombies in a container that has no init.
    std::atexit(end_helpers);
  }

  template <class Condition>
  std::unique_ptr<Helper> take(const Condition& is_wanted) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find_if(helpers, [&](const auto& each) { return is_wanted(*each); });
    if (found == helpers.end()) return nullptr;
    std::unique_ptr<Helper> helper = std::move(*found);
    helpers.erase(found);
    return helper;
  }

  std::mutex mutex;
  /// The one that has rested longest comes first.
  std::vector<std::unique_ptr<Helper>> helpers;
};

void end_helpers() {
  while (process_local<RestingHelpers>().take([](const Helper&) { return true; })) {
  }
}

std::filesystem::path helper_program() { return platform::own_folder() / "isokern-hdf5-" ISOKERN_VERSION; }

[[noreturn]] void refuse_start(std::string_view reason) {
  throw BackendError(fmt::format("cannot start {}, which reads and writes HDF5 files: {}",
                                 helper_program().string(), reason));
}

}  // namespace

Helper::Helper(Job job) try
    : job_(job),
      memory_(platform::SharedMemory::create(kSharedBytes)),
      process_({helper_program().string(), std::to_string(memory_.number())}) {
  result([] {});
} catch (const std::system_error& error) {
  refuse_start(error.code().message());
} catch (const platform::PeerLost&) {
  refuse_start("it ended at once; run it to see why");
}

Message Helper::ask(const Message& request, std::span<const uint8_t> data) {
  send(process_, request, [] {});
  process_.send(data, [] {});
  return result([] {});
}

Message Helper::ask_interruptibly(const Message& request) {
  send(process_, request, [] {});
  return result([] { InterruptScope::poll(); });
}

Message Helper::result(FunctionRef<void()> while_waiting) {
  Message reply = receive(process_, while_waiting);
  if (reply.contains("problem")) throw Problem(reply["problem"].get<std::string>());
  for (const Message& file : reply["files"]) note_input(file.get<std::string>());
  return std::move(reply["result"]);
}

std::unique_ptr<Helper> take_helper_of(uint64_t reader) {
  return process_local<RestingHelpers>().take([&](const Helper& each) { return each.reader == reader; });
}

std::unique_ptr<Helper> take_spare_helper(Job job) {
  auto& resting = process_local<RestingHelpers>();
  if (auto free = resting.take([&](const Helper& each) { return each.job() == job && each.reader == 0; }))
    return free;
  return resting.take(
      [&](const Helper& each) { return each.job() == job && resting.helpers.size() >= kMostRestingHelpers; });
}

void rest(std::unique_ptr<Helper> helper) {
  auto& resting = process_local<RestingHelpers>();
  const std::scoped_lock lock(resting.mutex);
  resting.helpers.push_back(std::move(helper));
}

}  // namespace isokern::detail::hdf5
