#pragma once

#include <memory>

#include "backends/jit/context.hpp"
#include "support/devices.hpp"

namespace isokern::testing {

/// A test of an OpenCL or WebGPU device that may be given other limits than its own.
class PretendingDevice : public DeviceTest {
 protected:
  using Limits = detail::jit::Limits;

  /// What holds from the start of each test.
  virtual void change(Limits& limits) const = 0;

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    context_ = detail::jit::Context::of(device);
    pretend([this](Limits& limits) { change(limits); });
  }

  void TearDown() override {
    if (context_) context_->pretend(context_->runtime().limits());
    DeviceTest::TearDown();
  }

  template <class Edit>
  void pretend(const Edit& edit) {
    Limits limits = context_->limits();
    edit(limits);
    context_->pretend(limits);
  }

 private:
  std::shared_ptr<detail::jit::Context> context_;
};

}  // namespace isokern::testing
