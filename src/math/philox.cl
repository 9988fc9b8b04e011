// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four random words for each counter and key.
PORTABLE Quad philox(Quad counter, u32 key_low, u32 key_high) {
  u32 a = counter.x;
  u32 b = counter.y;
  u32 c = counter.z;
  u32 d = counter.w;
  UNROLL for (u32 turn = 0; turn < 10; turn++) {
    const u32 next_a = multiply_high(c, 0xCD9E8D57) ^ b ^ (key_low + turn * 0x9E3779B9);
    const u32 next_c = multiply_high(a, 0xD2511F53) ^ d ^ (key_high + turn * 0xBB67AE85);
    b = c * 0xCD9E8D57;
    d = a * 0xD2511F53;
    a = next_a;
    c = next_c;
  }
  return make_quad(a, b, c, d);
}
