#pragma once

#include <cstdint>

#include "isokern/device.hpp"
#include "math/dialect.hpp"

namespace isokern::detail {

enum class Stage : uint8_t { measure, settle, expose, count_digits, move_by_digit, unpack };

namespace dialect {

/// The arguments and the code of the stages.
struct PixelModel {
#include "ops/events/simulator/pixel.cl"

  PORTABLE void run(Stage stage, u32 index) {
    switch (stage) {
      case Stage::measure: return measure(index);
      case Stage::settle: return settle(index);
      case Stage::expose: return expose(index);
      case Stage::count_digits: return count_digits(index);
      case Stage::move_by_digit: return move_by_digit(index);
      case Stage::unpack: return unpack(index);
    }
  }
};

}  // namespace dialect

struct SimulatorKernels {
  void (*run)(const Device& device, Stage stage, const dialect::PixelModel& model, int64_t indices);

  static SimulatorKernels cpu();
  static SimulatorKernels cuda();
  static SimulatorKernels jit();
};

}  // namespace isokern::detail
