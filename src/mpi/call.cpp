#include "mpi/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "isokern/error.hpp"

namespace isokern::detail::distributed {
namespace {

enum class Fault : uint8_t { none, argument, device, unsupported, memory, format, backend, foreign };

struct Status {
  Fault fault;
  uint8_t operation[7];  ///< The start of its name.
};

using Message = std::array<char, 1024>;

Fault classify(const std::exception_ptr& error, Message& message) {
  const auto noting = [&](const char* text, Fault fault) {
    fmt::format_to_n(message.data(), message.size() - 1, "{}", text);
    return fault;
  };
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& caught) {
    return noting(caught.what(), Fault::argument);
  } catch (const DeviceUnavailable& caught) {
    return noting(caught.what(), Fault::device);
  } catch (const Unsupported& caught) {
    return noting(caught.what(), Fault::unsupported);
  } catch (const OutOfMemory& caught) {
    return noting(caught.what(), Fault::memory);
  } catch (const FormatError& caught) {
    return noting(caught.what(), Fault::format);
  } catch (const Error& caught) {
    return noting(caught.what(), Fault::backend);
  } catch (const std::bad_alloc&) {
    return noting("there is not enough memory", Fault::memory);
  } catch (const std::exception& caught) {
    return noting(caught.what(), Fault::foreign);
  } catch (...) {
    return noting("the call was interrupted", Fault::foreign);
  }
}

[[noreturn]] void raise(Fault fault, const std::string& message) {
  switch (fault) {
    case Fault::argument: throw InvalidArgument(message);
    case Fault::device: throw DeviceUnavailable(message);
    case Fault::unsupported: throw Unsupported(message);
    case Fault::memory: throw OutOfMemory(message);
    case Fault::format: throw FormatError(message);
    default: throw BackendError(message);
  }
}

std::span<std::byte> bytes_of(const Array& host) {
  return {static_cast<std::byte*>(host.raw_data()), static_cast<size_t>(host.size_bytes())};
}

}  // namespace

uint64_t hash_of(std::string_view bytes) {
  const Array array = Array::wrap(const_cast<char*>(bytes.data()), {std::ssize(bytes)}, DType::uint8);
  return std::strtoull(digest(array).c_str(), nullptr, 16);
}

Call::Call(const Ranks& ranks, std::string_view operation) : ranks_(ranks), operation_(operation) {}

Array Call::run(const Ranks& ranks, std::string_view operation, FunctionRef<Array(Call&)> body) {
  Call call(ranks, operation);
  Array result;
  std::exception_ptr error;
  try {
    result = body(call);
  } catch (...) {
    if (call.is_over_) throw;
    error = std::current_exception();
  }
  call.agree(error);
  return result;
}

void Call::agree(const std::exception_ptr& own_error) {
  is_over_ = true;
  Message message{};
  Status own{own_error ? classify(own_error, message) : Fault::none, {}};
  std::ranges::copy(operation_.substr(0, sizeof(own.operation)), own.operation);
  std::vector<Status> all(size());
  ranks_.gather_all(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));

  const auto failed = std::ranges::find_if(all, [](const Status& each) { return each.fault != Fault::none; });
  if (failed != all.end()) {
    std::vector<Message> messages(size());
    ranks_.gather_all(std::as_bytes(std::span(message)), std::as_writable_bytes(std::span(messages)));
    // Such as an interrupt, which must stay what it is.
    if (own.fault == Fault::foreign) std::rethrow_exception(own_error);
    raise(failed->fault,
          fmt::format("rank {}: {}", failed - all.begin(), messages[failed - all.begin()].data()));
  }
  const auto other = std::ranges::find_if(
      all, [&](const Status& each) { return !std::ranges::equal(each.operation, all[0].operation); });
  if (other != all.end()) {
    throw InvalidArgument(
        fmt::format("{}: rank {} called another operation than rank 0", operation_, other - all.begin()));
  }
  is_over_ = false;
}

void Call::communicate(FunctionRef<void()> collective) {
  agree(nullptr);
  is_over_ = true;
  collective();
  is_over_ = false;
}

void Call::expect_alike(std::initializer_list<Setting> settings) {
  std::vector<uint64_t> own;
  for (const Setting& setting : settings) own.push_back(setting.value);
  const std::vector<uint64_t> all = gather_all(own);
  for (size_t i = own.size(); i < all.size(); ++i) {
    if (all[i] == all[i % own.size()]) continue;
    is_over_ = true;
    throw InvalidArgument(fmt::format("{}: ranks 0 and {} differ in {}", operation_, i / own.size(),
                                      settings.begin()[i % own.size()].name));
  }
}

std::vector<int64_t> Call::starts_of(int64_t count) {
  std::vector<int64_t> starts = {0};
  for (const int64_t each : gather_all(std::vector{count})) {
    if (each < 0 || each > (int64_t{1} << 62) - starts.back()) {
      is_over_ = true;
      throw InvalidArgument(
          fmt::format("{}: rank {} has the count {}; counts are not negative, and add up to 2^62 at most",
                      operation_, starts.size() - 1, each));
    }
    starts.push_back(starts.back() + each);
  }
  return starts;
}

void Call::exchange(const Array& sent, std::span<const int> sent_bytes, const Array& received,
                    std::span<const int> received_bytes) {
  communicate([&] { ranks_.exchange(bytes_of(sent), sent_bytes, bytes_of(received), received_bytes); });
}

void Call::combine(std::span<int64_t> numbers, bool maximum) {
  constexpr size_t kMostAtOnce = 1 << 24;
  communicate([&] {
    for (size_t first = 0; first < numbers.size(); first += kMostAtOnce)
      ranks_.combine(numbers.subspan(first, std::min(kMostAtOnce, numbers.size() - first)), maximum);
  });
}

Device device(const Ranks& ranks, std::string_view name) {
  Device found;
  Call::run(ranks, "device", [&](Call&) {
    found = Device(name);
    return Array();
  });
  return found;
}

void abandon(const Ranks& ranks, const std::exception_ptr& error) {
  Call::run(ranks, "", [&](Call&) -> Array { std::rethrow_exception(error); });
  std::rethrow_exception(error);
}

}  // namespace isokern::detail::distributed
