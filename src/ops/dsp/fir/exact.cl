// One part of one output, by the definition in kernels.hpp.
BUFFER(real, signal);
BUFFER(real, taps);
BUFFER(real, destination);
PARAMETER(Fir, fir);

PORTABLE real exact_output(u32 row, u32 index, u32 part) {
  const u32 phase = (fir.first_phase + index) % fir.up;
  const u32 leaps = phase / 1024;
  const u32 steps = phase % 1024;
  const u32 past = fir.first_tap + leaps * fir.leap_taps + steps * fir.step_taps;
  const u32 first_tap = past % fir.up;
  const u32 newest = fir.first_sample + (fir.first_phase + index) / fir.up * fir.down +
                     leaps * fir.leap_samples + steps * fir.step_samples + past / fir.up;
  const u32 end = min((fir.tap_count + fir.up - 1 - first_tap) / fir.up, newest + 1);
  real sum = literal(0.0);
  for (u32 tap_part = 0; tap_part < fir.tap_parts; tap_part++) {
    if ((part ^ tap_part) >= fir.signal_parts) continue;
    const u32 samples = (row * fir.signal_length + newest) * fir.signal_parts + (part ^ tap_part);
    const u32 weights = (row * fir.tap_pitch + first_tap) * fir.tap_parts + tap_part;
    for (u32 i = max(newest + 1, fir.signal_length) - fir.signal_length; i < end; i++) {
      real tap = taps[weights + i * fir.up * fir.tap_parts];
      if (tap_part > part) tap = -tap;
      sum = fma(tap, signal[samples - i * fir.signal_parts], sum);
    }
  }
  return sum + literal(0.0);
}
