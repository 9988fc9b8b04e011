// A FirJob (kernels.hpp) as a kernel gets it. Lengths count samples, of one part or two.
typedef struct {
  u32 signal_length;
  u32 signal_parts;
  u32 out_length;
  u32 out_parts;
  u32 tap_count;
  u32 tap_parts;
  u32 tap_pitch;
  u32 up;
  u32 down;
  // Output 0 is number `first_phase` of its period, whose first output has the first tap `first_tap` at the
  // sample `first_sample`.
  u32 first_phase;
  u32 first_tap;
  u32 first_sample;
  // down and 1024 down, each as a multiple of `up` and a remainder, keep products within 32 bits.
  u32 step_samples;
  u32 step_taps;
  u32 leap_samples;
  u32 leap_taps;
} Fir;
