// The dialect's types and primitives in WGSL.
alias U64 = vec2<u32>;
alias Quad = vec4<u32>;
alias c64 = vec2<f32>;
alias atomic_u32 = atomic<u32>;

var<private> thread_index: u32;
var<private> group_index: u32;

fn as_float(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn as_uint(value: f32) -> u32 { return bitcast<u32>(value); }

fn multiply_high(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xFFFFu) + (((a & 0xFFFFu) * (b & 0xFFFFu)) >> 16u);
  let other_middle = (a & 0xFFFFu) * (b >> 16u) + (middle & 0xFFFFu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other_middle >> 16u);
}
