// Passes everything on to the real Vulkan loader, except the calls that a test has made fail.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace {

// The calls below take at most four words, and return a VkResult.
using Call = int32_t (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
using Lookup = void* (*)(void*, const char*);

struct Hook {
  std::string_view prefix;
  Call real = nullptr;
  std::atomic<int32_t> result{0};
  std::atomic<void (*)()> before{nullptr};
};

std::array<Hook, 3> hooks = {{{"vkQueueSubmit"}, {"vkGetSemaphoreCounterValue"}, {"vkAllocateMemory"}}};
Lookup real_device_lookup = nullptr;

template <int Index>
int32_t hooked(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  if (const auto before = hooks[Index].before.load()) before();
  const int32_t result = hooks[Index].result;
  return result != 0 ? result : hooks[Index].real(a, b, c, d);
}

void* device_lookup(void* device, const char* name) {
  constexpr std::array kHooked = {hooked<0>, hooked<1>, hooked<2>};
  void* real = real_device_lookup(device, name);
  for (size_t k = 0; k < hooks.size(); ++k) {
    const std::string_view asked = name;
    if (real == nullptr || !asked.starts_with(hooks[k].prefix) || asked.find('2') != std::string_view::npos)
      continue;
    hooks[k].real = reinterpret_cast<Call>(real);
    return reinterpret_cast<void*>(kHooked[k]);
  }
  return real;
}

}  // namespace

/// From now on the call returns `result`; with 0 it works again.
extern "C" void make_fail(const char* name, int32_t result) {
  for (Hook& hook : hooks) {
    if (hook.prefix == name) hook.result = result;
  }
}

/// From now on the call starts with `callback`, unless that is null.
extern "C" void call_before(const char* name, void (*callback)()) {
  for (Hook& hook : hooks) {
    if (hook.prefix == name) hook.before = callback;
  }
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* vkGetInstanceProcAddr(void* instance, const char* name) {
  static const auto lookup =
      reinterpret_cast<Lookup>(dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr"));
  void* real = lookup(instance, name);
  if (std::string_view(name) != "vkGetDeviceProcAddr") return real;
  real_device_lookup = reinterpret_cast<Lookup>(real);
  return reinterpret_cast<void*>(device_lookup);
}
