// This file must be the first to include the functions' headers, so it is compiled by itself.
#define ISOKERN_REGISTER_FUNCTION(name, arity, domain, summary)                                 \
  /* NOLINTNEXTLINE(bugprone-throwing-static-initialization): the lambda is not called here. */ \
  static const bool has_##name =                                                                \
      detail::enter<arity, detail::math::Domain::domain>(#name, summary, [](auto... operands) { \
        using detail::math::name;                                                               \
        return name(operands...);                                                               \
      });

#include "ops/functions/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/functions/values.hpp"

namespace isokern::detail {
namespace {

using math::Domain;

std::vector<Function>& entries() {
  static auto& all = *new std::vector<Function>();
  return all;
}

template <class T>
constexpr bool works_in(Domain domain) {
  if (std::is_same_v<T, bool>) return domain == Domain::bits || domain == Domain::logic;
  if (math::needs_floats(domain)) return std::is_floating_point_v<T>;
  if (domain == Domain::integers || domain == Domain::bits) return std::is_integral_v<T>;
  return domain == Domain::draws ? std::is_same_v<T, uint64_t> : domain != Domain::logic;
}

template <class Place, class T, Domain kDomain, class Body, size_t... k>
auto applied(const typename Place::Handle* operands) {
  return Body()(Place::template value<std::conditional_t<kDomain == Domain::choice && k == 0, bool, T>>(
      operands[k])...);
}

template <class T, Domain kDomain, class Body, size_t... k>
void add_form(Function& function, std::index_sequence<k...> /*operands*/) {
  if constexpr (works_in<T>(kDomain)) {
    function.forms[static_cast<size_t>(dtype_of<T>())] = {
        dtype_of<decltype(applied<OnHost, T, kDomain, Body, k...>(nullptr))>(),
        [](const uint64_t* bits) { return OnHost::handle(applied<OnHost, T, kDomain, Body, k...>(bits)); },
        [](const codegen::Id* ids) { return applied<InKernel, T, kDomain, Body, k...>(ids).id(); }};
  }
}

template <int kArity, Domain kDomain, class Body>
bool enter(const char* name, const char* summary, Body /*body*/) noexcept {
  static_assert(kArity <= Function::kMostOperands);
  Function& function = entries().emplace_back(Function{name, kArity, kDomain, summary});
  [&]<class... T>(T...) { (add_form<T, kDomain, Body>(function, std::make_index_sequence<kArity>()), ...); }(
      bool{}, int32_t{}, uint32_t{}, int64_t{}, uint64_t{}, float{}, double{});
  return true;
}

}  // namespace

std::span<const Function> all_functions() { return entries(); }

const Function& function_named(std::string_view name) {
  const auto found = std::ranges::find(entries(), name, &Function::name);
  if (found == entries().end()) throw InvalidArgument(fmt::format("there is no function {}", quoted(name)));
  return *found;
}

}  // namespace isokern::detail

#include "isokern/math.hpp"
#include "ops/copula/vine/uniform.hpp"
#include "ops/functions/operators.hpp"
#include "ops/random/functions.hpp"
