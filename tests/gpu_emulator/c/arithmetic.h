/* The arithmetic that translated instructions call. It follows NVIDIA's "Parallel Thread Execution ISA". */
#pragma once
#include <fenv.h>

#include "types.h"

/* ---- Floats and their bits. A NaN narrower than float64 always comes out as all ones but the sign. */

#define REINTERPRET(From, To, x) ((union { From from; To to; }){.from = (x)}.to)

INLINE double from_f64(u64 bits) { return REINTERPRET(u64, double, bits); }
INLINE float from_f32(u32 bits) { return REINTERPRET(u32, float, bits); }
INLINE double from_bf16(u16 bits) { return from_f32((u32)bits << 16); }
static inline double from_f16(u16 bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = exponent == 31  ? (fraction ? __builtin_nan("") : __builtin_inf())
                     : exponent == 0 ? fraction * 0x1p-24
                                     : (1024 + fraction) * 0x1p-25 * (1 << exponent);
  return bits >> 15 ? -magnitude : magnitude;
}

INLINE u64 to_f64(double x) { return REINTERPRET(double, u64, x); }
INLINE u32 to_f32(float x) { return x != x ? 0x7fffffff : REINTERPRET(float, u32, x); }
/* These two take a value that `round_to` has made exact. */
INLINE u16 to_bf16(double x) { return to_f32(x) >> 16; }
static inline u16 to_f16(double x) {
  if (x != x) return 0x7fff;
  u16 sign = to_f64(x) >> 63 << 15;
  double magnitude = __builtin_fabs(x);
  if (magnitude > 65504) return sign | 0x7c00;
  if (magnitude < 0x1p-14) return sign | (u16)(magnitude * 0x1p24);
  return sign | (to_f32(magnitude * 0x1p-112) >> 13);
}

/* These turn a subnormal into the zero of its sign. */
INLINE u64 flush_f64(u64 bits) { return bits & 0x7ffull << 52 ? bits : bits & 1ull << 63; }
INLINE u32 flush_f32(u32 bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }
INLINE u16 flush_bf16(u16 bits) { return bits & 0x7f80 ? bits : bits & 0x8000; }
INLINE u16 flush_f16(u16 bits) { return bits & 0x7c00 ? bits : bits & 0x8000; }

/* ---- Rounding */

/* TO_ODD gives an inexact result an odd last bit. Rounding that to a narrower format is then
   the same as rounding the exact value to it. */
enum mode { RN = FE_TONEAREST, RZ = FE_TOWARDZERO, RM = FE_DOWNWARD, RP = FE_UPWARD, TO_ODD = -1 };

struct format { int precision, min_exponent; double largest; };
#define F16 ((struct format){11, -14, 65504})
#define BF16 ((struct format){8, -126, 0x1.fep127})
#define F32 ((struct format){24, -126, 0x1.fffffep127})

static inline double round_to(double x, struct format format, enum mode mode) {
  if (!__builtin_isfinite(x)) return x;
  int exponent = (int)(to_f64(x) >> 52 & 0x7ff) - 1023;
  if (exponent < format.min_exponent) exponent = format.min_exponent;
  double ulp = from_f64((u64)(exponent - format.precision + 1 + 1023) << 52), ulps = x / ulp;
  double rounded = ulp * (mode == RN   ? __builtin_rint(ulps)
                          : mode == RZ ? __builtin_trunc(ulps)
                          : mode == RM ? __builtin_floor(ulps)
                                       : __builtin_ceil(ulps));
  if (__builtin_fabs(rounded) <= format.largest) return rounded;
  int overflows = mode == RN || mode == (x > 0 ? RP : RM);
  return __builtin_copysign(overflows ? __builtin_inf() : format.largest, x);
}

/* This rounds `nearest + error` to a double, given the nearest one. */
static inline double round_from_nearest(double nearest, double error, enum mode mode) {
  if (!(error < 0 || error > 0)) return nearest;
  int is_outward = (error > 0) == (nearest > 0);
  int moves = mode == TO_ODD ? !(to_f64(nearest) & 1)
              : mode == RZ   ? !is_outward
                             : mode == (error > 0 ? RP : RM);
  return moves ? from_f64(to_f64(nearest) + (is_outward ? 1 : -1)) : nearest;
}

/* The mode decides only the sign of a zero. The error is found by Knuth's two-sum. */
static inline double sum_to_odd(double a, double b, enum mode mode) {
  double sum = a + b, b_part = sum - a;
  if (sum == 0 && mode == RM) return __builtin_signbit(a) || __builtin_signbit(b) ? -0.0 : 0.0;
  return round_from_nearest(sum, (a - (sum - b_part)) + (b - b_part), TO_ODD);
}

static inline double integer_to_double(s128 x, enum mode mode) {
  double nearest = x;
  return round_from_nearest(nearest, x - (s128)nearest, mode);
}

/* Nothing wider holds a float64 result, so there the host itself rounds in the mode. */
INLINE double opaque(double x) { volatile double held = x; return held; }
#define IN_MODE(mode, value) \
  ({ fesetround(mode); double result = opaque(value); fesetround(RN); result; })

#define FMA(a, b, c) _Generic((a), float: __builtin_fmaf, double: __builtin_fma)(a, b, c)

/* ---- Limits. `minimum` and `maximum` pass over a NaN, and take -0 to be below +0. */

INLINE double minimum(double a, double b) {
  return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}
INLINE double maximum(double a, double b) {
  return b != b || a > b || (a == b && __builtin_signbit(b)) ? a : b;
}
INLINE double saturate(double x) { return x > 1 ? 1 : x > 0 ? x : 0; }
INLINE s128 clamp(s128 x, s128 low, s128 high) { return x < low ? low : x > high ? high : x; }
INLINE s128 float_to_integer(double x, s128 low, s128 high, s128 for_nan) {
  if (x != x) return for_nan;
  return x <= (double)low ? low : x >= (double)high ? high : x < 0 ? (s128)(s64)x : (s128)(u64)x;
}

/* ---- Bits */

INLINE int bit_length(u64 x) { return x ? 64 - __builtin_clzll(x) : 0; }

static inline u64 reverse_bits(u64 x) {
  u64 reversed = 0;
  for (int i = 0; i < 64; i++) reversed |= (x >> i & 1) << (63 - i);
  return reversed;
}

/* `x` comes extended by its own sign, which is what lies beyond its width. */
INLINE u64 extract_field(s128 x, u32 start, u32 length, int is_signed) {
  if (length == 0) return 0;
  u64 field = x >> (start < 64 ? start : 64);
  int spare = length < 64 ? 64 - length : 0;
  return is_signed ? (u64)((s64)(field << spare) >> spare) : field << spare >> spare;
}

INLINE u64 insert_field(u64 field, u64 into, u32 start, u32 length, u32 width) {
  if (start >= width) return into;
  u64 mask = (length < 64 ? (1ull << length) - 1 : ~0ull) << start;
  return (into & ~mask) | (field << start & mask);
}

/* Bit `4a + 2b + c` of the table is the result for the bits a, b and c. */
static inline u32 lookup_logic(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

/* Each four bits of the selectors choose one of eight bytes, or with their top bit its sign. */
static inline u32 permute_bytes(u32 low, u32 high, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; i++) {
    u32 selector = selectors >> 4 * i;
    u8 byte = ((u64)high << 32 | low) >> 8 * (selector & 7);
    result |= (u32)(selector & 8 ? (byte & 128 ? 255 : 0) : byte) << 8 * i;
  }
  return result;
}
